//! Counting the values in a text of JSON before it is parsed. A parsed value takes up to a hundred times the memory of
//! its text, so a limit on bytes alone bounds too little.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The call with the most values is `manage_files` with 500 steps, which has about 2,000.
pub const MAX_VALUES: usize = 20_000;
/// serde_json takes an object with this key for the JSON in its string, where any number of values could hide.
const RAW_VALUE_KEY: &str = "$serde_json::private::RawValue";

#[derive(Debug, thiserror::Error)]
#[error("more than {MAX_VALUES} JSON values")]
pub struct TooManyValues;

/// A number of values. Each object, array, string, number, boolean and null is one, and a key is none.
#[derive(Clone, Copy, Default)]
pub struct ValueCount(pub usize);

impl ValueCount {
    pub fn of(json: &[u8]) -> Result<Self, TooManyValues> {
        let mut count = Self::default();
        count.add(json)?;
        Ok(count)
    }

    /// Adds the values of another text. A text that is not JSON is counted up to its fault, which is as far as a parser
    /// gets, and the fault is left for that parser to report.
    pub fn add(&mut self, json: &[u8]) -> Result<(), TooManyValues> {
        let _ = Counter(&mut self.0).deserialize(&mut serde_json::Deserializer::from_slice(json));
        if self.0 > MAX_VALUES { Err(TooManyValues) } else { Ok(()) }
    }
}

/// Walks over a value, and keeps nothing of it.
struct Counter<'a>(&'a mut usize);

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        *self.0 += 1;
        if *self.0 > MAX_VALUES {
            return Err(D::Error::custom(TooManyValues));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Counter(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            if key == RAW_VALUE_KEY {
                *self.0 = MAX_VALUES;
            }
            members.next_value_seed(Counter(self.0))?;
        }
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_counts_once() {
        assert_eq!(ValueCount::of(br#"[{"a": "[1, 2]", "b": -1}, 1, 1.5, true, null, []]"#).unwrap().0, 9);
    }

    #[test]
    fn the_limit_is_the_last_count_that_passes() {
        let passes = |items| ValueCount::of(format!("[{}]", vec!["0"; items].join(",")).as_bytes()).is_ok();
        assert_eq!([MAX_VALUES - 1, MAX_VALUES].map(passes), [true, false]);
    }
}
