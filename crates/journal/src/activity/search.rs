//! Which calls the owner is looking for.

use std::{cmp::Reverse, ops::Range, path::Path};

use jiff::Timestamp;
use unicode_normalization::UnicodeNormalization;

use onputer_base::hash::ContentHash;

use super::Line;

const MAX_WORDS: usize = 8;

/// Each field that is set narrows the search.
#[derive(Default)]
pub struct Search {
    words: Vec<String>,
    pub workspace: Option<ContentHash>,
    pub who: Option<Who>,
    pub during: Option<Range<Timestamp>>,
    pub only_failures: bool,
}

pub enum Who {
    OwnersToken,
    Connection(String),
}

/// Case, the composition of Hangul and the direction of slashes make no difference to a search.
pub(crate) fn fold(text: &str) -> String {
    text.nfc().collect::<String>().to_lowercase().replace('\\', "/")
}

impl Search {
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

    /// Whether `finds` holds for every call.
    pub(crate) fn finds_all(&self) -> bool {
        self.words.is_empty() && self.workspace.is_none() && self.who.is_none() && self.during.is_none()
    }

    pub(crate) fn finds(&self, line: &Line) -> bool {
        let is_theirs = match &self.who {
            None => true,
            Some(Who::OwnersToken) => line.connection.is_none(),
            Some(Who::Connection(id)) => line.connection_id() == Some(id),
        };
        let title = line.title.as_ref().map_or("", |title| &title.words);
        is_theirs
            && self.workspace.is_none_or(|key| key == line.workspace)
            && self.during.as_ref().is_none_or(|during| during.contains(&line.time))
            && self.words.iter().all(|word| line.words.contains(word) || title.contains(word))
    }

    /// Whether a call is found by its own command or paths, and not only by its task's title, and so is worth pointing
    /// out.
    pub fn points_at(&self, line: &Line) -> bool {
        self.finds(line) && self.words.iter().any(|word| line.words.contains(word))
    }
}
