//! The canonical JSON that hashes are taken over.
//!
//! onputer 0.3 could store half of a surrogate pair, which no Rust string can hold, so this works on JSON text.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;
use std::sync::LazyLock;

use onputer_base::hash::ContentHash;
use regex::{Captures, Regex};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

/// The hash of the canonical form of `json`, less the top-level key `omitted`.
pub fn hash(json: &str, omitted: Option<&str>) -> serde_json::Result<ContentHash> {
    let mut canonical = Vec::with_capacity(json.len());
    write(json.trim(), omitted, &mut canonical)?;
    Ok(ContentHash::of(canonical))
}

/// Turns each unpaired surrogate escape into U+FFFD, so that the text can be parsed. Never hash the result.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)").expect("the pattern is tested")
    });
    if !json.contains(r"\u") {
        return json.into();
    }
    ESCAPE.replace_all(json, |found: &Captures<'_>| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned())
}

fn write(json: &str, omitted: Option<&str>, output: &mut Vec<u8>) -> serde_json::Result<()> {
    match json.as_bytes().first() {
        Some(b'{') => {
            let Members(mut members) = serde_json::from_str(json)?;
            members.retain(|(key, _)| omitted.is_none_or(|omitted| *key.0 != *omitted.as_bytes()));
            members.sort_by(|(left, _), (right, _)| left.utf16_order().cmp(right.utf16_order()));
            output.push(b'{');
            for (index, (key, value)) in members.iter().enumerate() {
                if index > 0 {
                    output.push(b',');
                }
                key.write(output);
                output.push(b':');
                write(value.get(), None, output)?;
            }
            output.push(b'}');
        }
        Some(b'[') => {
            output.push(b'[');
            for (index, item) in serde_json::from_str::<Vec<&RawValue>>(json)?.iter().enumerate() {
                if index > 0 {
                    output.push(b',');
                }
                write(item.get(), None, output)?;
            }
            output.push(b']');
        }
        Some(b'"') if json.contains('\\') => serde_json::from_str::<Wtf8<'_>>(json)?.write(output),
        // Every number in format v1 is an integer in plain decimal already.
        _ => output.extend_from_slice(json.as_bytes()),
    }
    Ok(())
}

/// UTF-8 that may also hold unpaired surrogates, which is what serde_json makes of a string read as bytes.
#[derive(Deserialize)]
struct Wtf8<'a>(#[serde(borrow)] Cow<'a, [u8]>);

impl Wtf8<'_> {
    /// UTF-16 puts U+E000 to U+FFFF, whose first bytes these are, after the characters above U+FFFF.
    fn utf16_order(&self) -> impl Iterator<Item = u8> {
        self.0.iter().map(|&byte| if matches!(byte, 0xEE | 0xEF) { byte + 0x10 } else { byte })
    }

    fn write(&self, output: &mut Vec<u8>) {
        output.push(b'"');
        let plain = self.0.iter().take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\' | 0xED)).count();
        output.extend_from_slice(&self.0[..plain]);
        let mut rest = &self.0[plain..];
        while let [byte, after @ ..] = rest {
            rest = after;
            match (*byte, after) {
                (0xED, [second @ 0xA0..=0xBF, third, after @ ..]) => {
                    let _ = write!(output, "\\ud{:03x}", u16::from(second & 0x3F) << 6 | u16::from(third & 0x3F));
                    rest = after;
                }
                (b'"' | b'\\', _) => output.extend([b'\\', *byte]),
                (0x08, _) => output.extend(br"\b"),
                (b'\t', _) => output.extend(br"\t"),
                (b'\n', _) => output.extend(br"\n"),
                (0x0C, _) => output.extend(br"\f"),
                (b'\r', _) => output.extend(br"\r"),
                (..0x20, _) => drop(write!(output, "\\u{byte:04x}")),
                _ => output.push(*byte),
            }
        }
        output.push(b'"');
    }
}

struct Members<'a>(Vec<(Wtf8<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(10)))
    }
}

impl<'de> de::Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(json: &str, canonical: &str) {
        assert_eq!(hash(json, Some("hash")).unwrap(), ContentHash::of(canonical));
    }

    #[test]
    fn the_ordering_vector_reproduces() {
        let json = r#"{"～":1,"😀":2,"9":3,"10":4,"a":"\u001F\u007f\/"}"#;
        let expected = "368156a3559520ab8e0d0cb499b4719a1f7fb5182f597cb4d082c0f427c6754e";
        assert_eq!(hash(json, None).unwrap().to_string(), expected);
    }

    #[test]
    fn spelling_does_not_count() {
        check(
            r#" { "b": [1, null], "hash": 0, "\u0061": {"hash": "\ud55c\u000a"} } "#,
            r#"{"a":{"hash":"한\n"},"b":[1,null]}"#,
        );
        check(r#"["\ud83d\ude00", "\b\t\f\r\u000B\"\\"]"#, r#"["😀","\b\t\f\r\u000b\"\\"]"#);
    }

    #[test]
    fn half_a_surrogate_pair_is_hashed_as_its_escape() {
        check(r#"["a\uD83D", "\ude00\n", "\ud83d\n"]"#, r#"["a\ud83d","\ude00\n","\ud83d\n"]"#);
        assert_eq!(without_lone_surrogates(r#""\ud83d \\ud83d \ud83d\ude00""#), r#""\ufffd \\ud83d \ud83d\ude00""#);
    }
}
