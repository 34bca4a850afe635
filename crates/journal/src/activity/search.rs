//! Which calls the owner is looking for.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use jiff::Timestamp;
use onputer_base::hash::ContentHash;

use super::listed_call::{ListedCall, fold};

const MAX_WORDS: usize = 8;

/// Each field that is set narrows the search.
#[derive(Default)]
pub struct CallSearch {
    pub(crate) words: Vec<String>,
    pub workspace: Option<ContentHash>,
    pub who: Option<CallerFilter>,
    pub during: Option<Range<Timestamp>>,
    pub only_failures: bool,
}

pub enum CallerFilter {
    OwnersToken,
    Connection(String),
}

impl CallSearch {
    /// Each word has to be in a call's command, in one of its changed paths, or in its task's title.
    pub fn for_words<'a>(text: &str, roots: impl Iterator<Item = &'a Path>) -> Self {
        // A path that is copied from a file manager is whole, and on Windows in quotes.
        let mut text = fold(text).replace('"', " ");
        let mut roots: Vec<_> = roots.map(|root| fold(&root.to_string_lossy())).collect();
        roots.sort_by_key(|root| Reverse(root.len()));
        for root in roots.iter().map(|root| root.trim_end_matches('/')).filter(|root| !root.is_empty()) {
            text = text.replace(&format!("{root}/"), "");
        }
        let words = text.split_whitespace().take(MAX_WORDS).map(|word| word.trim_start_matches("./").to_owned());
        Self { words: words.collect(), ..Self::default() }
    }

    pub fn has_words(&self) -> bool {
        !self.words.is_empty()
    }

    /// Whether a call is found by its own command or paths, and not only by its task's title, and so is worth pointing
    /// out.
    pub fn points_at(&self, listed: &ListedCall) -> bool {
        listed.is_sought && self.words.iter().any(|word| listed.words.contains(word))
    }

    /// Whether a call is found by its task's title alone.
    pub fn points_at_task_of(&self, listed: &ListedCall) -> bool {
        let title = fold(listed.title.as_deref().unwrap_or_default());
        listed.is_sought && self.words.iter().all(|word| title.contains(word))
    }

    /// Those of a call's changed paths that have the most of the words, if any has one.
    pub fn paths_found<'a>(&self, listed: &'a ListedCall) -> Vec<&'a str> {
        let words_in = |path: &str| {
            let path = fold(path);
            self.words.iter().filter(|word| path.contains(*word)).count()
        };
        let paths = listed.paths.iter().map(String::as_str);
        let most = paths.clone().map(words_in).max().unwrap_or_default();
        paths.filter(|path| most > 0 && words_in(path) == most).collect()
    }
}
