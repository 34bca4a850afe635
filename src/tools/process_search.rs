//! Looking for `wait_for` in output that arrives in pieces.

use regex::{Regex, RegexBuilder};

use super::error::ToolError;
use crate::{
    error_code::ErrorCode,
    text::{first_chars, last_bytes},
};

/// So much of the text that has been searched is searched again with the next piece, since a match may span them.
const OVERLAP_BYTES: usize = 8 * 1024;
const MAX_MATCH_CHARS: usize = 300;

pub struct Search {
    pattern: Regex,
    window: String,
}

impl Search {
    pub fn new(pattern: &str) -> Result<Self, ToolError> {
        let invalid =
            |error| ToolError::new(ErrorCode::InvalidPattern, format!("`wait_for` is not a usable regex: {error}"));
        let pattern = RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(invalid)?;
        Ok(Self { pattern, window: String::new() })
    }

    /// Takes the next piece of the output, and gives the match if there is one by now.
    pub fn take(&mut self, text: &str) -> Option<String> {
        let kept = last_bytes(&self.window, OVERLAP_BYTES);
        // Half a line would let `^` match in the middle of it.
        let kept = match kept.split_once('\n') {
            Some((_, whole_lines)) if kept.len() < self.window.len() => whole_lines,
            _ => kept,
        };
        self.window = format!("{kept}{text}");
        self.peek("")
    }

    /// As `take`, for text that may yet be replaced.
    pub fn peek(&self, unfinished: &str) -> Option<String> {
        self.find_in(&format!("{}{unfinished}", self.window))
    }

    /// Gives the match with the rest of its line.
    pub fn find_in(&self, text: &str) -> Option<String> {
        if text.is_empty() {
            return None;
        }
        let found = self.pattern.find(text)?;
        let rest_of_line = text[found.end()..].lines().next().filter(|_| !found.as_str().ends_with('\n'));
        let end = found.end() + rest_of_line.map_or(0, str::len);
        Some(first_chars(&text[found.start()..end], MAX_MATCH_CHARS).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(pattern: &str, pieces: &[&str]) -> Option<String> {
        let mut search = Search::new(pattern).unwrap();
        pieces.iter().find_map(|piece| search.take(piece))
    }

    #[test]
    fn a_match_may_span_pieces_and_anchors_are_those_of_lines() {
        assert_eq!(found("준비 완료", &["a\n준비", " 완료: 3000\nb"]).unwrap(), "준비 완료: 3000");
        assert_eq!(found("^done$", &["not done\r\n", "done\r\nb"]).unwrap(), "done");
        assert_eq!(found("^a", &[&"baaaaaaaaa\n".repeat(1000), "b"]), None);
        assert_eq!(found(".*", &[""]), None);
    }
}
