//! What a search looks for.

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::workspace::{FileError, WorkspacePath};

pub struct Pattern {
    pub(super) matcher: RegexMatcher,
    pub(super) is_regex: bool,
}

impl Pattern {
    pub fn new(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, FileError> {
        if query.contains('\n') {
            return Err(FileError::InvalidPattern(
                "a query matches within one line, so it cannot hold a newline".into(),
            ));
        }
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(!is_regex).case_insensitive(!case_sensitive).multi_line(true);
        builder.line_terminator(Some(b'\n')).size_limit(16 << 20).dfa_size_limit(16 << 20);
        if is_regex {
            builder.crlf(true);
        }
        let matcher = builder.build(query).map_err(|error| FileError::InvalidPattern(error.to_string()))?;
        Ok(Self { matcher, is_regex })
    }

    /// Paths are matched in their composed form, with `/`.
    pub fn for_paths(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, FileError> {
        let query: String = query.nfc().collect();
        Self::new(&if cfg!(windows) && !is_regex { query.replace('\\', "/") } else { query }, is_regex, case_sensitive)
    }

    pub fn matches_path(&self, path: &WorkspacePath) -> bool {
        self.matcher.is_match(path.as_str().nfc().collect::<String>().as_bytes()).unwrap_or(false)
    }
}
