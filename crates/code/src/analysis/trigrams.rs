//! Which runs of three bytes a file holds, whatever their case. It tells that a name is not in a file without reading
//! it.

use serde::{Deserialize, Serialize};

/// With a bit for each byte of the source, about one bit in six is set, so a name of five letters passes one file in
/// 200.
const MIN_BITS: usize = 256;
const MAX_BITS: usize = 1 << 16;
/// The Kelvin sign and the long s, which match `k` and `s` where case does not count.
const LOOKALIKES: [&str; 2] = ["\u{212a}", "\u{17f}"];
const UTF_16_MARKS: [[u8; 2]; 2] = [[0xff, 0xfe], [0xfe, 0xff]];

/// A Bloom filter whose length is a power of two. An empty one rules nothing out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trigrams(Box<[u64]>);

impl Trigrams {
    pub fn of(source: &[u8]) -> Self {
        let is_unusual = UTF_16_MARKS.iter().any(|mark| source.starts_with(mark))
            || LOOKALIKES.iter().any(|letter| memchr::memmem::find(source, letter.as_bytes()).is_some());
        if is_unusual {
            return Self(Box::default());
        }
        let mut filter = Self(vec![0; source.len().next_power_of_two().clamp(MIN_BITS, MAX_BITS) / 64].into());
        for run in source.array_windows() {
            let (word, bit) = filter.place(run);
            filter.0[word] |= bit;
        }
        filter
    }

    /// Letters beyond ASCII may have another case with other bytes, so they rule nothing out.
    pub fn may_hold(&self, name: &str) -> bool {
        let is_set = |run| {
            let (word, bit) = self.place(run);
            self.0[word] & bit != 0
        };
        self.0.is_empty() || name.as_bytes().array_windows().filter(|run| run.is_ascii()).all(is_set)
    }

    fn place(&self, run: &[u8; 3]) -> (usize, u64) {
        // This bit makes a letter lower case. It merges some other signs too, which only costs a needless read.
        let folded = u32::from_le_bytes([run[0], run[1], run[2], 0]) | 0x20_2020;
        let hash = (folded.wrapping_mul(0x9e37_79b1) >> 16) as usize;
        ((hash / 64) & (self.0.len() - 1), 1 << (hash % 64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_search_would_match_may_be_held() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["a", "K", "k", "s", "S", "_", "1", " ", "한", "É", "é", "\u{212a}", "ſ", "::"];
        let mut text = |most| String::from_iter((0..random.usize(1..most)).filter_map(|_| random.choice(pieces)));
        let names: Vec<_> = (0..150).map(|_| text(5)).collect();
        let sources: Vec<_> =
            (0..300).map(|_| text(20)).map(|source| (Trigrams::of(source.as_bytes()), source)).collect();
        for name in names {
            let pattern = regex::Regex::new(&format!("(?i){name}")).unwrap();
            for (filter, source) in sources.iter().filter(|(_, source)| pattern.is_match(source)) {
                assert!(filter.may_hold(&name), "{name:?} in {source:?}");
            }
        }
    }

    #[test]
    fn an_absent_name_is_ruled_out() {
        let filter = Trigrams::of(include_bytes!("facts.rs"));
        assert_eq!(["DEFINITION", "QuerySet", "zz"].map(|name| filter.may_hold(name)), [true, false, true]);
    }
}
