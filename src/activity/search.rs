//! Which calls the owner is looking for.

use std::ops::Range;

use jiff::Timestamp;
use unicode_normalization::UnicodeNormalization;

use super::Line;
use crate::hash::ContentHash;

const MAX_WORDS: usize = 8;

/// Each part that is given narrows it.
#[derive(Default)]
pub struct Search {
    words: Vec<String>,
    pub workspace: Option<ContentHash>,
    pub who: Option<Who>,
    pub during: Option<Range<Timestamp>>,
    pub only_failures: bool,
}

#[derive(PartialEq)]
pub enum Who {
    OwnersToken,
    Connection(String),
}

/// Case, the composition of Hangul and the direction of slashes make no difference to a search.
pub(super) fn fold(text: &str) -> String {
    text.nfc().collect::<String>().to_lowercase().replace('\\', "/")
}

impl Search {
    /// Each word has to be in a call's command, in one of its changed paths, or in its task's title.
    pub fn for_words(text: &str) -> Self {
        // Windows puts quotes around a copied path.
        let words = fold(text).replace('"', " ").split_whitespace().take(MAX_WORDS).map(str::to_owned).collect();
        Self { words, ..Self::default() }
    }

    pub fn has_words(&self) -> bool {
        !self.words.is_empty()
    }

    pub fn finds(&self, line: &Line) -> bool {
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

    /// Whether it is found by its own command or paths, and so worth pointing out.
    pub fn points_at(&self, line: &Line) -> bool {
        self.finds(line) && self.words.iter().any(|word| line.words.contains(word))
    }
}
