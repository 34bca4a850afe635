//! Choosing files by a pattern.

use globset::{GlobBuilder, GlobMatcher};
use unicode_normalization::UnicodeNormalization;

use super::{FileError, relative};

/// A pattern for file names, or for paths if it holds a `/`. A leading `!` turns it round.
#[derive(Clone)]
pub struct Glob {
    matcher: GlobMatcher,
    matches_paths: bool,
    negated: bool,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, FileError> {
        let negated = pattern.starts_with('!');
        let pattern: String = pattern.trim_start_matches('!').nfc().collect();
        let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_start_matches('/'))
            .literal_separator(true)
            .build()
            .map_err(|error| FileError::InvalidPattern(error.to_string()))?;
        // Unlike `compile_matcher`, building a set reports a pattern that is too large instead of panicking.
        globset::GlobSet::new([&glob]).map_err(|error| FileError::InvalidPattern(error.to_string()))?;
        Ok(Self { matcher: glob.compile_matcher(), matches_paths: pattern.contains('/'), negated })
    }

    /// A path pattern may be written from the root or from where the walk starts.
    pub(super) fn admits(&self, path: &str, start: &str) -> bool {
        let matches = |text: &str| match text.is_ascii() {
            true => self.matcher.is_match(text),
            false => self.matcher.is_match(text.nfc().collect::<String>()),
        };
        self.negated
            != match self.matches_paths {
                true => matches(path) || matches(path[start.len()..].trim_start_matches('/')),
                false => matches(relative::split(path).1),
            }
    }
}
