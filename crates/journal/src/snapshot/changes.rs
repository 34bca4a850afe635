//! From what a scan found to changes that can be undone, and those that cannot.

use std::collections::{BTreeMap, HashMap, HashSet};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Change, Identity, Node, Side};
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::{EntryKind, Stamp, TICK_NANOSECONDS, databases, split};

use super::baseline::{Coverage, ScannedEntry};
use super::scan::{Difference, Differences, entries_before};

#[derive(Default)]
pub struct Observed {
    /// Deletions, then updates and moves, then creations, so that a path is emptied before it is filled.
    pub changes: Vec<Change<String>>,
    /// By path, without a folder's slash.
    pub not_saved: BTreeMap<String, UnsavedChange>,
    pub deleted_rebuilt_folders: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct UnsavedChange {
    pub reason: Uncovered,
    pub is_folder: bool,
    /// Something was there that is now gone, and was not saved.
    pub is_loss: bool,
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
struct Observer<'a> {
    differences: &'a Differences,
    origins: Origins,
    deleted: Vec<Identified>,
    updated: Vec<Change<String>>,
    created: Vec<Identified>,
    observed: Observed,
}

/// No side may be `Coverage::Uncopied`. `began` is when the first of the running commands began, if that is known.
pub fn observe(differences: &Differences, began: Option<i64>) -> Observed {
    let mut observer = Observer {
        differences,
        origins: Origins::of(differences, began),
        deleted: Vec::new(),
        updated: Vec::new(),
        created: Vec::new(),
        observed: Observed::default(),
    };
    for (path, difference) in differences {
        match difference.after.iter().chain(&difference.before).find_map(uncovered) {
            Some((reason, kind)) => observer.add_uncovered(path, difference, reason, kind),
            None => observer.add_covered(path, difference),
        }
    }
    observer.finish()
}

impl Observer<'_> {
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
        if reason == Uncovered::Rebuilt {
            if after.is_none() && split(path).1 != "__pycache__" {
                self.observed.deleted_rebuilt_folders.push(format!("{path}/"));
            }
            return;
        }
        let is_unchanged = before.as_ref().zip(after.as_ref()).is_some_and(|(old, new)| old.stamp == new.stamp);
        if is_unchanged || self.is_journal_of_a_database(path, reason) {
            return;
        }
        let is_loss = match (before, after) {
            // A FIFO or a socket holds nothing, but on Windows a link is of this kind too.
            (Some(old), _) if old.node().is_some() || old.kind == EntryKind::Special => false,
            (Some(_), None) => true,
            (Some(old), Some(new)) => reason != Uncovered::InUse && is_destroyed(old, new),
            (None, _) => false,
        };
        // What is lost is told by why it was not saved, whatever has taken its place.
        let reason = before.as_ref().and_then(uncovered).map_or(reason, |(reason, _)| reason);
        let is_folder = kind == EntryKind::Directory;
        self.observed.not_saved.insert(path.to_owned(), UnsavedChange { reason, is_folder, is_loss });
    }

    /// A journal comes and goes with the work on its database, and is not worth a word. Its name alone is no proof.
    fn is_journal_of_a_database(&self, path: &str, reason: Uncovered) -> bool {
        let main_file = databases::main_file(path);
        main_file != path
            && (reason == Uncovered::InUse
                || databases::has_database_name(main_file)
                || self.differences.contains_key(main_file))
    }

    fn add_covered(&mut self, path: &str, Difference { before, after }: &Difference) {
        // After a crash, the stored baseline may have an earlier identity for a folder that an undo has made again.
        let is_still_a_folder =
            [before, after].iter().all(|side| side.as_ref().is_some_and(ScannedEntry::is_listed_folder));
        if let Some(after) = after
            && !is_still_a_folder
            && self.origins.is_moved_in(after)
        {
            let unsaved =
                UnsavedChange { reason: Uncovered::MovedIn, is_folder: after.is_listed_folder(), is_loss: false };
            self.observed.not_saved.insert(path.to_owned(), unsaved);
            if before.is_none() {
                return;
            }
        }
        let old = before.as_ref().and_then(|entry| Identified::of(path, entry));
        let new = after.as_ref().and_then(|entry| Identified::of(path, entry));
        match (old, new) {
            (Some(old), Some(new)) if Node::matches(Some(&old.side.node), Some(&new.side.node)) => {}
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
                Some(source) => updated.push(Change { before: deleted[source].take(), after: Some(new.side) }),
                None => creations.push(Change { before: None, after: Some(new.side) }),
            }
        }
        // The paths are sorted, so in reverse what a folder held is deleted before the folder.
        let deletions = deleted.into_iter().rev().flatten().map(|side| Change { before: Some(side), after: None });
        observed.changes = deletions.chain(updated).chain(creations).collect();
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
    old.kind == new.kind && old.stamp.has_size_and_time_of(&new.stamp)
}

fn uncovered(entry: &ScannedEntry) -> Option<(Uncovered, EntryKind)> {
    match entry.state {
        Coverage::Uncovered(reason) => Some((reason, entry.kind)),
        Coverage::Uncopied(_) => Some((Uncovered::NotScannedYet, entry.kind)),
        Coverage::Saved { .. } => None,
    }
}

/// Tells something new from what was moved here from a place that is not covered. An undo could not move that back, and
/// deleting it would take the only copy.
struct Origins {
    began: Option<i64>,
    saved_contents: HashSet<ContentHash>,
    saved_files: HashSet<Identity>,
    uncovered_files: HashSet<Identity>,
}

impl Origins {
    fn of(differences: &Differences, began: Option<i64>) -> Self {
        let mut origins = Self {
            began,
            saved_contents: HashSet::new(),
            saved_files: HashSet::new(),
            uncovered_files: HashSet::new(),
        };
        for old in entries_before(differences) {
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
        self.uncovered_files.contains(&identity) || self.began.is_some_and(|began| was_born_before(&new.stamp, began))
    }
}

/// Whether a file was made well before that time, as far as the system says.
fn was_born_before(stamp: &Stamp, time: i64) -> bool {
    // macOS moves a file's birth back when its modification time is set, as `tar` and `cp -p` do.
    !cfg!(target_os = "macos")
        && stamp.identity.born != 0
        && stamp.identity.born < time.saturating_sub(TICK_NANOSECONDS)
}
