//! Line endings. Only LF ends a line; a CR directly before it belongs to the ending. A text whose lines end in CR alone
//! has those turned into LF as it is decoded.

use schemars::JsonSchema;
use serde::Serialize;

use super::SAMPLE_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LineEnding {
    Lf,
    Crlf,
    Cr,
    Mixed,
    None,
}

impl LineEnding {
    pub fn of(text: &str) -> Self {
        if ends_lines_with_cr(text.as_bytes()) { Self::Cr } else { EndingCounter::of(text).style() }
    }
}

/// Whether a text's lines end in CR alone, as old programs on a Mac save them, going by its start. A CR among lines that
/// end in LF is a progress bar's, and ends no line.
pub(super) fn ends_lines_with_cr(text: &[u8]) -> bool {
    match &text[..text.len().min(SAMPLE_BYTES)] {
        [before_last @ .., last] => {
            *last != b'\n' && memchr::memchr(b'\n', before_last).is_none() && before_last.contains(&b'\r')
        }
        [] => false,
    }
}

/// Counts endings in text that arrives in pieces.
#[derive(Default)]
pub struct EndingCounter {
    all: usize,
    crlf: usize,
    last_byte: Option<u8>,
}

impl EndingCounter {
    pub fn of(text: &str) -> Self {
        let mut counter = Self::default();
        counter.feed(text.as_bytes());
        counter
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.all += memchr::memchr_iter(b'\n', bytes).count();
        self.crlf += memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) == Some(&b'\n')).count();
        self.crlf += usize::from(self.last_byte == Some(b'\r') && bytes.first() == Some(&b'\n'));
        self.last_byte = bytes.last().copied().or(self.last_byte);
    }

    pub fn count(&self) -> usize {
        self.all
    }

    /// The empty line after a final newline does not count, and an empty text has none.
    pub fn lines(&self) -> usize {
        self.all + usize::from(self.last_byte.is_some_and(|byte| byte != b'\n'))
    }

    pub fn ends_with_newline(&self) -> bool {
        self.last_byte == Some(b'\n')
    }

    pub fn style(&self) -> LineEnding {
        match (self.all, self.crlf) {
            (0, _) => LineEnding::None,
            (_, 0) => LineEnding::Lf,
            (all, crlf) if all == crlf => LineEnding::Crlf,
            _ => LineEnding::Mixed,
        }
    }

    /// The ending that most lines have.
    pub fn usual(&self) -> &'static str {
        if self.crlf * 2 > self.all { "\r\n" } else { "\n" }
    }
}

/// A line's text, and its ending: CRLF, LF or nothing.
pub fn split_ending(line: &str) -> (&str, &str) {
    line.split_at(line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line).len())
}
