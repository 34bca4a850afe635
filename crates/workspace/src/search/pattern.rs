//! What a search looks for.

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::FileError;

pub struct Pattern {
    pub(super) matcher: RegexMatcher,
    pub(super) is_regex: bool,
    /// Whether it looks only for ASCII, which can be found without knowing a file's encoding.
    pub(super) is_ascii: bool,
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
        let names_characters =
            is_regex && [r"\w", r"\p", r"\P", r"\u", r"\U", r"\x"].iter().any(|escape| query.contains(escape));
        Ok(Self { matcher, is_regex, is_ascii: query.is_ascii() && !names_characters })
    }

    /// Paths are matched in their composed form, with `/`.
    pub fn for_paths(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, FileError> {
        let query: String = query.nfc().collect();
        Self::new(&if cfg!(windows) && !is_regex { query.replace('\\', "/") } else { query }, is_regex, case_sensitive)
    }

    pub fn matches_path(&self, path: &str) -> bool {
        self.matcher.is_match(path.nfc().collect::<String>().as_bytes()).unwrap_or(false)
    }
}
