//! Looking up a selection's changes by their files. An undo may have as many conflicts as changes, and asks about each.

use std::collections::{BTreeMap, HashMap, HashSet};

use onputer_base::hash::ContentHash;
use onputer_workspace::{databases, is_within, parents};

use super::selection::Selection;
use crate::timeline::RecordedChange;

/// Has each change under its file's names, the folders above those, and their database. Each list keeps its order.
type ChangesByPath<'a> = HashMap<&'a str, Vec<&'a RecordedChange>>;

pub struct SelectedFiles<'a> {
    selection: &'a Selection,
    heads: ChangesByPath<'a>,
    left_in_doubt: ChangesByPath<'a>,
    /// The paths at which the heads left each content.
    paths_by_content: HashMap<ContentHash, Vec<&'a str>>,
}

impl<'a> SelectedFiles<'a> {
    pub fn of(selection: &'a Selection) -> Self {
        let mut paths_by_content = HashMap::<_, Vec<_>>::new();
        for after in selection.heads.iter().filter_map(|head| head.details.change.after.as_ref()) {
            if let Some(content) = after.node.content() {
                paths_by_content.entry(content).or_default().push(after.path.as_str());
            }
        }
        Self {
            selection,
            heads: by_path(selection, selection.heads.iter()),
            left_in_doubt: by_path(selection, selection.left_in_doubt.iter().map(|(_, change)| change)),
            paths_by_content,
        }
    }

    /// Whether one command has both a change to this file that is to be reversed, and one that stays. Its log is such a
    /// file, which it began and then went on writing. If the former cannot be reversed alone, it stays too.
    pub fn is_partly_in_doubt(&self, path: &str) -> bool {
        let is_of_file =
            |change: &&RecordedChange| self.selection.names(change).any(|name| databases::main_file(name) == path);
        let in_doubt = under(&self.left_in_doubt, path).filter(is_of_file);
        let commands: HashSet<_> = in_doubt.map(|change| change.record.id.operation_id).collect();
        let may_stay =
            |head: &RecordedChange| commands.contains(&head.record.id.operation_id) && !self.is_moved_on(head);
        !commands.is_empty() && under(&self.heads, path).filter(is_of_file).all(may_stay)
    }

    /// Whether what a file held went to another path, as by a move over another file. The undo takes it away there, so
    /// it has to come back here.
    fn is_moved_on(&self, head: &RecordedChange) -> bool {
        let Some(before) = &head.details.change.before else { return false };
        let Some(paths) = before.node.content().and_then(|content| self.paths_by_content.get(&content)) else {
            return false;
        };
        before.node.size() > 0 && paths.iter().any(|path| *path != before.path)
    }

    /// For the file at a path, or each file in the folder there, the earliest change that is to be reversed. Each is
    /// given with the rest of its path, which is empty for the file itself.
    pub(super) fn earliest_changes(&self, path: &str) -> BTreeMap<&'a str, &'a RecordedChange> {
        let mut earliest = BTreeMap::new();
        for head in under(&self.heads, path).filter(|head| !head.details.change.is_about_folder()) {
            if let Some(name) = self.selection.names(head).find(|name| is_within(name, path)) {
                earliest.insert(&name[path.len()..], head);
            }
        }
        earliest
    }
}

fn by_path<'a>(selection: &'a Selection, changes: impl Iterator<Item = &'a RecordedChange>) -> ChangesByPath<'a> {
    let mut by_path = ChangesByPath::new();
    for change in changes {
        let mut paths = HashSet::new();
        for name in selection.names(change) {
            paths.extend([name, databases::main_file(name)]);
            paths.extend(parents(name));
        }
        for path in paths {
            by_path.entry(path).or_default().push(change);
        }
    }
    by_path
}

fn under<'a>(changes: &ChangesByPath<'a>, path: &str) -> impl Iterator<Item = &'a RecordedChange> {
    let found: &[&RecordedChange] = match changes.get(path) {
        Some(found) => found,
        None => &[],
    };
    found.iter().copied()
}
