//! From what a scan found to changes that can be undone, and those that cannot.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    baseline::{self, Entry, State},
    scan::{self, Difference},
};
use crate::{
    change::{Change, Identity, Node, Observation, Side},
    command_changes::Uncovered,
    hash::ContentHash,
    workspace::EntryKind,
};

#[derive(Default)]
pub struct Observed {
    pub saved: Observation,
    pub not_saved: BTreeMap<String, Uncovered>,
}

/// `since` is when the baseline last had all of the workspace, if that is known.
pub fn observe(differences: BTreeMap<String, Difference>, since: Option<i64>) -> Observed {
    let mut observed = Observed::default();
    let origins = Origins::of(&differences, since);
    let now = scan::now();
    let mut deleted = Vec::new();
    let mut updated = Vec::new();
    let mut created = Vec::new();
    for (path, Difference { before, after }) in differences {
        if let Some((reason, kind)) = after.iter().chain(&before).find_map(uncovered) {
            if let (Some(old), Some(new)) = (&before, &after)
                && let Some(node) = destroyed(old, new)
            {
                deleted.push((Side { path: path.clone(), node: node.clone() }, old.stamp.identity));
            }
            if before.map(|entry| entry.stamp) != after.map(|entry| entry.stamp) {
                observed.not_saved.insert(if kind == EntryKind::Directory { path + "/" } else { path }, reason);
            }
            continue;
        }
        // What it replaced may have gone at any time, so a file that became a folder, or the reverse, is not dated.
        if let (Some(after), Some(since)) = (&after, since)
            && before.as_ref().is_none_or(|before| before.kind == after.kind)
            && let Some(nanoseconds) = baseline::done_by(&after.stamp, since, now)
        {
            observed.saved.done_by.insert(path.clone(), nanoseconds / 1000);
        }
        let [before, after] = [before, after].map(|entry| Some((entry.as_ref()?.node()?.clone(), entry?)));
        let is_moved_in = after.as_ref().is_some_and(|(_, entry)| origins.is_moved_in(entry));
        if is_moved_in {
            let is_folder = after.as_ref().is_some_and(|(node, _)| node.is_folder());
            observed.not_saved.insert(if is_folder { format!("{path}/") } else { path.clone() }, Uncovered::MovedIn);
        }
        match (before, after) {
            (None, Some(_)) if is_moved_in => {}
            (Some((old, _)), Some((new, _))) if old == new => {}
            (Some((old, _)), Some((new, _))) if old.is_folder() == new.is_folder() => {
                updated.push(Change::at(path, Some(old), Some(new)))
            }
            (before, after) => {
                let side = |(node, entry): (Node, Entry)| (Side { path: path.clone(), node }, entry.stamp.identity);
                deleted.extend(before.map(side));
                created.extend(after.map(side));
            }
        }
    }

    // A file that is the same one under a new name has moved, and an undo takes its later edits back with it.
    let key = |(side, identity): &(Side<String>, Identity)| {
        if *identity == Identity::default() { None } else { Some((side.node.content()?, *identity)) }
    };
    let mut sources: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, gone) in deleted.iter().enumerate().rev() {
        if let Some(key) = key(gone) {
            sources.entry(key).or_default().push(index);
        }
    }
    let mut deleted: Vec<_> = deleted.into_iter().map(|(side, _)| Some(side)).collect();
    let mut creations = Vec::new();
    for new in created {
        let source = key(&new).and_then(|key| sources.get_mut(&key)?.pop()).and_then(|index| deleted[index].take());
        if source.is_some() {
            // On Windows a move changes none of a file's times.
            observed.saved.done_by.remove(&new.0.path);
        }
        let list = if source.is_some() { &mut updated } else { &mut creations };
        list.push(Change { before: source, after: Some(new.0) });
    }
    observed
        .saved
        .changes
        .extend(deleted.into_iter().rev().flatten().map(|side| Change { before: Some(side), after: None }));
    observed.saved.changes.extend(updated);
    observed.saved.changes.extend(creations);
    observed
}

/// What was saved of a path, if something that cannot be saved has taken its place. That counts as a deletion, so an undo
/// brings it back once the place is free.
fn destroyed<'a>(old: &'a Entry, new: &Entry) -> Option<&'a Node> {
    let is_same_folder = old.kind == EntryKind::Directory && new.kind == EntryKind::Directory;
    let content = |entry: &Entry| (entry.kind, entry.stamp.size, entry.stamp.modified);
    // A file that was only locked, or left to a cloud to keep, still has its content.
    if is_same_folder || content(old) == content(new) { None } else { old.node() }
}

fn uncovered(entry: &Entry) -> Option<(Uncovered, EntryKind)> {
    match entry.state {
        State::Uncovered(reason) => Some((reason, entry.kind)),
        State::Saved { .. } => None,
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
            origins.saved_contents.extend(old.node().and_then(Node::content));
            let files = if old.node().is_some() { &mut origins.saved_files } else { &mut origins.uncovered_files };
            // Without its birth, a number says little: a new file often gets that of one just deleted.
            if old.stamp.identity.born != 0 {
                files.insert(old.stamp.identity);
            }
        }
        origins
    }

    fn is_moved_in(&self, new: &Entry) -> bool {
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
