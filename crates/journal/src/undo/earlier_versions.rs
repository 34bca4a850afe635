//! What a file held whenever a given set of its changes was in effect.
//!
//! A merge can only guess the order of lines that were changed side by side. But if an undo leaves just the changes in
//! effect that were in effect once before, and nobody else has touched the file since, what it held then is the answer.

use std::collections::HashMap;

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Node, RecordId, Side};

use crate::index::ChangeView;
use crate::timeline::{ChangePosition, RecordedChange};

/// The chains that have been switched an odd number of times, as the XOR of a hash of each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Switched(u128);

impl Switched {
    fn switch(&mut self, entry: &RecordedChange) {
        let hash = ContentHash::of(entry.chain.to_le_bytes());
        self.0 ^= hash.as_bytes().iter().fold(0, |number, byte| (number << 8) | u128::from(*byte));
    }
}

/// A file as it once was, and the record that has its content.
#[derive(Clone)]
pub struct EarlierVersion {
    pub node: Node,
    pub source: RecordId,
}

/// One file's past, and how far the undo has taken the file. Both are counted from where the undo began.
#[derive(Default)]
pub struct EarlierVersions {
    states: HashMap<Switched, EarlierVersion>,
    reversed: Switched,
}

impl EarlierVersions {
    /// Follows a file back from a moment, through moves and restorations, until something that is not on record.
    pub fn trace(view: &ChangeView<'_>, mut file: Side<String>, mut moment: ChangePosition) -> rusqlite::Result<Self> {
        let mut past = Self::default();
        let mut switched = Switched::default();
        let mut at_path = HashMap::new();
        loop {
            if !at_path.contains_key(&file.path) {
                at_path.insert(file.path.clone(), view.file_changes(&file.path)?);
            }
            let entries = &at_path[&file.path];
            let mut earlier = entries[..entries.partition_point(|entry| entry.moment() < moment)].iter().rev();
            let Some(mut entry) = earlier.find(|entry| entry.details.change.path() == Some(&file.path)) else { break };
            if !entry.details.change.after.as_ref().is_some_and(|after| after.node.has_content_of(&file.node)) {
                break;
            }
            if entry.details.change.before.is_some() {
                switched.switch(entry);
            } else {
                // A restoration and the deletion that it reversed cancel out.
                let Some(deletion) = earlier.find(|other| Some(other.id()) == entry.details.reverses) else { break };
                entry = deletion;
            }
            let Some(before) = &entry.details.change.before else { break };
            past.states.entry(switched).or_insert(EarlierVersion { node: before.node.clone(), source: entry.source() });
            (file, moment) = (before.clone(), entry.moment());
        }
        Ok(past)
    }

    /// Counts a head as reversed, and gives what the file held when things last stood so.
    pub fn reverse(&mut self, head: &RecordedChange) -> Option<EarlierVersion> {
        self.reversed.switch(head);
        self.states.get(&self.reversed).cloned()
    }
}
