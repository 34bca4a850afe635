//! Looking for `wait_for` in output that arrives in pieces.

use std::collections::VecDeque;

use onputer_base::error_code::ErrorCode;
use onputer_base::text::{first_chars, last_bytes};
use regex::{Regex, RegexBuilder};

use crate::tool::ToolError;

/// So much of the text that has been searched is searched again with the next piece, since a match may span them.
const OVERLAP_BYTES: usize = 8 * 1024;
const MAX_MATCH_CHARS: usize = 300;

pub struct Search {
    pattern: Regex,
    window: String,
    /// Typed lines that match the pattern themselves, and whose echo is still to come. They have no blanks, since a
    /// terminal shows a tab as spaces.
    echoes: VecDeque<String>,
}

impl Search {
    pub fn new(pattern: &str) -> Result<Self, ToolError> {
        let invalid =
            |error| ToolError::new(ErrorCode::InvalidPattern, format!("`wait_for` is not a usable regex: {error}"));
        let pattern = RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(invalid)?;
        Ok(Self { pattern, window: String::new(), echoes: VecDeque::new() })
    }

    /// Keeps `print("ready")` from being taken for the "ready" that it is to print.
    pub fn pass_over_echo_of(&mut self, typed: &str) {
        // A key with no Enter after it is a command to a program that will not echo it.
        let Some((entered, _)) = typed.rsplit_once(['\r', '\n']) else { return };
        let matches = |line: &&str| !line.is_empty() && self.find_in(&format!("{}\n", line.trim())).is_some();
        let lines = entered.split(['\r', '\n']).filter(matches);
        self.echoes = lines.map(without_blanks).collect();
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
        remove_echoes(&mut self.window, &mut self.echoes);
        self.peek("")
    }

    /// Searches as `take` does, but keeps nothing of the text, since that may yet be redrawn.
    pub fn peek(&self, unfinished: &str) -> Option<String> {
        let mut text = format!("{}{unfinished}", self.window);
        let mut echoes = self.echoes.clone();
        remove_echoes(&mut text, &mut echoes);
        // An echo arrives a key at a time.
        if let Some(echo) = echoes.front() {
            let last_line = text.rfind('\n').map_or(0, |at| at + 1);
            let so_far = without_blanks(&text[last_line..]);
            if echo.char_indices().any(|(at, key)| so_far.ends_with(&echo[..at + key.len_utf8()])) {
                text.truncate(last_line);
            }
        }
        self.find_in(&text)
    }

    /// Gives the match with the rest of its line.
    pub fn find_in(&self, text: &str) -> Option<String> {
        if text.is_empty() {
            return None;
        }
        let found = self.pattern.find(text)?;
        let mut end = found.end();
        if !found.as_str().ends_with('\n') {
            let rest_of_line = text[end..].lines().next().unwrap_or_default();
            end += rest_of_line.len();
        }
        Some(first_chars(&text[found.start()..end], MAX_MATCH_CHARS).to_owned())
    }
}

fn without_blanks(line: &str) -> String {
    line.split_whitespace().collect()
}

/// An echo is a finished line that ends with what was typed, after a prompt or not.
fn remove_echoes(text: &mut String, echoes: &mut VecDeque<String>) {
    let mut kept = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let is_echo = |echo: &mut String| line.ends_with('\n') && without_blanks(line).ends_with(echo.as_str());
        if echoes.pop_front_if(is_echo).is_none() {
            kept.push_str(line);
        }
    }
    *text = kept;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(pattern: &str, pieces: &[&str]) -> Option<String> {
        let mut search = Search::new(pattern).unwrap();
        pieces.iter().find_map(|piece| search.take(piece))
    }

    #[test]
    fn the_echo_of_what_was_typed_is_no_match() {
        let mut search = Search::new("준비").unwrap();
        search.pass_over_echo_of("a = 1\nprint('준비')\n");
        assert_eq!(
            [search.take("a = 1\n>>> "), search.peek("print('준비"), search.take("print('준비')\n")],
            [None, None, None]
        );
        assert_eq!(search.take("준비\n").unwrap(), "준비");
    }

    #[test]
    fn an_echo_is_known_without_its_tabs_and_is_not_looked_for_inside_other_text() {
        for (typed, pattern, output, expected) in [
            ("a;\techo end\n", "end", "$ a;    echo end\n", None),
            ("echo end\n", "end\n", "$ echo end\n", None),
            ("r", "r", "r", Some("r")),
            ("r\n", "r", "ready\n", Some("ready")),
        ] {
            let mut search = Search::new(pattern).unwrap();
            search.pass_over_echo_of(typed);
            assert_eq!(search.take(output).as_deref(), expected, "{typed:?}");
        }
    }

    #[test]
    fn a_match_may_span_pieces_and_anchors_are_those_of_lines() {
        assert_eq!(found("준비 완료", &["a\n준비", " 완료: 3000\nb"]).unwrap(), "준비 완료: 3000");
        assert_eq!(found("^done$", &["not done\r\n", "done\r\nb"]).unwrap(), "done");
        assert_eq!(found("^a", &[&"baaaaaaaaa\n".repeat(1000), "b"]), None);
        assert_eq!(found(".*", &[""]), None);
    }
}
