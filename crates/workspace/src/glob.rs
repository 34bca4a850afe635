//! Choosing files by a pattern.

use globset::{GlobBuilder, GlobMatcher};
use unicode_normalization::UnicodeNormalization;

use crate::{FileError, relative};

/// A pattern for file names, or for paths if it holds a `/`. A leading `!` turns it round.
#[derive(Clone)]
pub struct Glob {
    /// The ways to read its brackets, the most literal first. `app/[id]` is a folder in many web projects, while
    /// `*.[ch]` has a class.
    readings: Vec<GlobMatcher>,
    /// Why the brackets cannot be classes, if they cannot.
    class_problem: Option<String>,
    matches_paths: bool,
    negated: bool,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self, FileError> {
        let negated = pattern.starts_with('!');
        let pattern: String = pattern.trim_start_matches('!').nfc().collect();
        let pattern = if cfg!(windows) { pattern.replace('\\', "/") } else { pattern };
        let matches_paths = pattern.contains('/');
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        let mut glob = Self { readings: Vec::new(), class_problem: None, matches_paths, negated };
        if pattern.contains('[') {
            let names =
                pattern.split('/').map(|name| if name.starts_with('[') { escaped(name) } else { name.to_owned() });
            let mut literal = vec![escaped(pattern), names.collect::<Vec<_>>().join("/")];
            literal.dedup();
            glob.readings.extend(literal.iter().filter(|text| *text != pattern).filter_map(|text| compile(text).ok()));
        }
        match compile(pattern) {
            Ok(matcher) => glob.readings.push(matcher),
            Err(problem) if glob.readings.is_empty() => return Err(FileError::InvalidPattern(problem)),
            Err(problem) => glob.class_problem = Some(problem),
        }
        Ok(glob)
    }

    /// Keeps the first reading for whose literal names the walk `finds` something, or else the one with classes.
    pub(super) fn settle(&mut self, finds: impl Fn(Self) -> bool) -> Result<(), FileError> {
        // The reading with classes, if there is one, is the last, and needs no trial.
        let class_readings = usize::from(self.class_problem.is_none());
        while self.readings.len() > class_readings {
            // A folder of that name settles it, even if nothing in it matches the rest.
            let whole = self.readings[0].glob().glob();
            let last_literal = whole.rfind("[[]").unwrap_or_default();
            let names = whole[last_literal..].find('/').map_or(whole, |end| &whole[..last_literal + end]);
            let readings = vec![compile(names).unwrap_or_else(|_| self.readings[0].clone())];
            if finds(Self { readings, class_problem: None, negated: false, ..*self }) {
                return Ok(());
            }
            self.readings.remove(0);
        }
        self.class_problem.clone().map_or(Ok(()), |problem| Err(FileError::InvalidPattern(problem)))
    }

    /// A path pattern may be written from the root or from where the walk starts.
    pub(super) fn admits(&self, path: &str, start: &str) -> bool {
        let Some(matcher) = self.readings.first() else { return false };
        let matches = |text: &str| {
            if text.is_ascii() { matcher.is_match(text) } else { matcher.is_match(text.nfc().collect::<String>()) }
        };
        let is_match = if self.matches_paths {
            matches(path) || matches(path[start.len()..].trim_start_matches('/'))
        } else {
            matches(relative::split(path).1)
        };
        is_match != self.negated
    }
}

/// A `]` that closes nothing stands for itself already.
fn escaped(pattern: &str) -> String {
    pattern.replace('[', "[[]")
}

fn compile(pattern: &str) -> Result<GlobMatcher, String> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(|error| error.to_string())?;
    // Unlike `compile_matcher`, building a set reports a pattern that is too large instead of panicking.
    globset::GlobSet::new([&glob]).map_err(|error| error.to_string())?;
    Ok(glob.compile_matcher())
}
