//! From what a scan found to changes that can be undone, and those that cannot.

use std::collections::{BTreeMap, HashMap, HashSet};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Change, Identity, Node, Observation, Side};
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::{EntryKind, Stamp};

use super::baseline::{self, Coverage, ScannedEntry};
use super::scan::Difference;

#[derive(Default)]
pub struct Observed {
    pub saved: Observation,
    pub not_saved: BTreeMap<String, Uncovered>,
}

/// One side of a change, with the identity by which a move can be told from a deletion and a creation.
struct Identified {
    side: Side<String>,
    identity: Identity,
}

impl Identified {
    /// `None` for an entry that is not covered.
    fn of(path: &str, entry: &ScannedEntry) -> Option<Self> {
        Some(Self { side: Side { path: path.to_owned(), node: entry.node()?.clone() }, identity: entry.stamp.identity })
    }

    /// What both halves of a move have in common. Only a file whose identity the system gives can be seen to move.
    fn move_key(&self) -> Option<(ContentHash, Identity)> {
        if self.identity == Identity::default() { None } else { Some((self.side.node.content()?, self.identity)) }
    }
}

/// Sorts the differences of one scan into changes.
struct Observer {
    origins: Origins,
    since: Option<i64>,
    now: i64,
    deleted: Vec<Identified>,
    updated: Vec<Change<String>>,
    created: Vec<Identified>,
    observed: Observed,
}

/// `since` is when the baseline last had all of the workspace, if that is known.
pub fn observe(differences: BTreeMap<String, Difference>, since: Option<i64>) -> Observed {
    let mut observer = Observer {
        origins: Origins::of(&differences, since),
        since,
        now: Stamp::now(),
        deleted: Vec::new(),
        updated: Vec::new(),
        created: Vec::new(),
        observed: Observed::default(),
    };
    for (path, difference) in differences {
        match difference.after.iter().chain(&difference.before).find_map(uncovered) {
            Some((reason, kind)) => observer.add_uncovered(&path, &difference, reason, kind),
            None => observer.add_covered(&path, &difference),
        }
    }
    observer.finish()
}

impl Observer {
    /// Takes a difference of which at least one side is not saved. `reason` and `kind` are those of that side.
    fn add_uncovered(
        &mut self,
        path: &str,
        Difference { before, after }: &Difference,
        reason: Uncovered,
        kind: EntryKind,
    ) {
        // A file that a cloud has only downloaded, or has taken back to keep, is as it was.
        if let (Some(old), Some(new), Uncovered::CloudPlaceholder) = (before, after, reason)
            && has_same_size_and_time(old, new)
        {
            return;
        }
        if let (Some(old), Some(new)) = (before, after)
            && is_destroyed(old, new)
            && let Some(old) = Identified::of(path, old)
        {
            self.deleted.push(old);
        }
        if before.as_ref().map(|entry| entry.stamp) != after.as_ref().map(|entry| entry.stamp) {
            self.note_not_saved(path, kind == EntryKind::Directory, reason);
        }
    }

    fn add_covered(&mut self, path: &str, Difference { before, after }: &Difference) {
        // A file that became a folder, or the reverse, is not dated, since the old one may have gone at any time.
        if let (Some(after), Some(since)) = (after, self.since)
            && before.as_ref().is_none_or(|before| before.kind == after.kind)
            && let Some(nanoseconds) = baseline::done_by(&after.stamp, since, self.now)
        {
            self.observed.saved.done_by.insert(path.to_owned(), nanoseconds / 1000);
        }
        if let Some(after) = after
            && self.origins.is_moved_in(after)
        {
            self.note_not_saved(path, after.is_listed_folder(), Uncovered::MovedIn);
            if before.is_none() {
                return;
            }
        }
        let old = before.as_ref().and_then(|entry| Identified::of(path, entry));
        let new = after.as_ref().and_then(|entry| Identified::of(path, entry));
        match (old, new) {
            (Some(old), Some(new)) if old.side == new.side => {}
            (Some(old), Some(new)) if old.side.node.is_folder() == new.side.node.is_folder() => {
                self.updated.push(Change { before: Some(old.side), after: Some(new.side) });
            }
            (old, new) => {
                if let Some(old) = old {
                    self.deleted.push(old);
                }
                if let Some(new) = new {
                    self.created.push(new);
                }
            }
        }
    }

    fn note_not_saved(&mut self, path: &str, is_folder: bool, reason: Uncovered) {
        let name = if is_folder { format!("{path}/") } else { path.to_owned() };
        self.observed.not_saved.insert(name, reason);
    }

    /// Pairs deletions with creations. A file that is the same one under a new name has moved, and an undo takes its
    /// later edits back with it.
    fn finish(self) -> Observed {
        let Self { deleted, mut updated, created, mut observed, .. } = self;
        let mut sources: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, gone) in deleted.iter().enumerate().rev() {
            if let Some(key) = gone.move_key() {
                sources.entry(key).or_default().push(index);
            }
        }
        let mut deleted: Vec<_> = deleted.into_iter().map(|gone| Some(gone.side)).collect();
        let mut creations = Vec::new();
        for new in created {
            match new.move_key().and_then(|key| sources.get_mut(&key)?.pop()) {
                Some(source) => {
                    // On Windows a move changes none of a file's times, so they do not say when it happened.
                    observed.saved.done_by.remove(&new.side.path);
                    updated.push(Change { before: deleted[source].take(), after: Some(new.side) });
                }
                None => creations.push(Change { before: None, after: Some(new.side) }),
            }
        }
        // The paths are sorted, so in reverse what a folder held is deleted before the folder.
        let deletions = deleted.into_iter().rev().flatten().map(|side| Change { before: Some(side), after: None });
        observed.saved.changes = deletions.chain(updated).chain(creations).collect();
        observed
    }
}

/// Whether something that cannot be saved has taken the place of `old`. That counts as a deletion, so an undo brings
/// `old` back once the place is free.
fn is_destroyed(old: &ScannedEntry, new: &ScannedEntry) -> bool {
    let is_same_folder = old.kind == EntryKind::Directory && new.kind == EntryKind::Directory;
    // A file that was only locked still has its content.
    !is_same_folder && !has_same_size_and_time(old, new)
}

fn has_same_size_and_time(old: &ScannedEntry, new: &ScannedEntry) -> bool {
    (old.kind, old.stamp.size, old.stamp.modified) == (new.kind, new.stamp.size, new.stamp.modified)
}

fn uncovered(entry: &ScannedEntry) -> Option<(Uncovered, EntryKind)> {
    match entry.state {
        Coverage::Uncovered(reason) => Some((reason, entry.kind)),
        Coverage::Saved { .. } => None,
    }
}

/// Tells something new from what was moved here from a place that is not covered. An undo could not move that back, and
/// deleting it would take the only copy.
struct Origins {
    since: Option<i64>,
    saved_contents: HashSet<ContentHash>,
    saved_files: HashSet<Identity>,
    uncovered_files: HashSet<Identity>,
}

impl Origins {
    fn of(differences: &BTreeMap<String, Difference>, since: Option<i64>) -> Self {
        let mut origins = Self {
            since,
            saved_contents: HashSet::new(),
            saved_files: HashSet::new(),
            uncovered_files: HashSet::new(),
        };
        for old in differences.values().filter_map(|difference| difference.before.as_ref()) {
            if let Some(content) = old.node().and_then(Node::content) {
                origins.saved_contents.insert(content);
            }
            let files = if old.node().is_some() { &mut origins.saved_files } else { &mut origins.uncovered_files };
            // Without a time of birth, an inode number says little: a new file often gets the number of one just
            // deleted.
            if old.stamp.identity.born != 0 {
                files.insert(old.stamp.identity);
            }
        }
        origins
    }

    fn is_moved_in(&self, new: &ScannedEntry) -> bool {
        let content = new.node().and_then(Node::content);
        let identity = new.stamp.identity;
        if content.is_some_and(|content| self.saved_contents.contains(&content)) || self.saved_files.contains(&identity)
        {
            return false;
        }
        self.uncovered_files.contains(&identity)
            || self.since.is_some_and(|since| baseline::was_born_before(&new.stamp, since))
    }
}
