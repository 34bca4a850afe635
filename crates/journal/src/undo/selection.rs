//! Which changes an undo is to reverse.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use onputer_base::id::OperationId;
use onputer_workspace::change::RecordId;
use onputer_workspace::{is_within, parents};
use unicode_normalization::UnicodeNormalization;

use super::file_moves::FileMoves;
use super::folders::FolderPast;
use super::interleaved_chains::InterleavedChains;
use crate::index::ChangeView;
use crate::timeline::{ChangeFilter, FoundChain, RecordedChange};

pub struct UndoRequest {
    pub filter: ChangeFilter,
    /// The files or folders whose changes are to be reversed. `None` is all of them.
    pub paths: Option<Vec<String>>,
    /// Whether `paths` also stand for the other names that those files have had within the filter.
    pub follows_moves: bool,
    /// Files or folders whose changes stay.
    pub left_out: BTreeSet<String>,
    pub includes_commands: bool,
    /// Whether it is the undoing of these changes that is to be reversed.
    pub is_redo: bool,
}

impl UndoRequest {
    /// The chains within the filter, oldest first. For a redo, each is taken to begin at its head, which is the undoing
    /// that is to be reversed.
    fn chains(&self, view: &ChangeView<'_>) -> rusqlite::Result<Vec<FoundChain>> {
        let mut found = view.find(&self.filter)?;
        if self.is_redo {
            // What the same work undid itself was never part of its result.
            let is_undone_from_outside = |found: &FoundChain| {
                let RecordId { task_id, operation_id, .. } = found.head.record.id;
                !found.is_in_effect() && !self.filter.admits_call(task_id, operation_id)
            };
            found.retain(is_undone_from_outside);
            for found in &mut found {
                found.first = found.head.clone();
            }
            found.sort_by_key(|found| found.first.moment());
        }
        Ok(found)
    }

    /// The names that `paths` stand for, in their composed form. `None` is all of them.
    fn wanted_names(&self, found: &[FoundChain]) -> Option<Vec<String>> {
        let mut names: Vec<String> = self.paths.as_ref()?.iter().map(|path| path.nfc().collect()).collect();
        if self.follows_moves {
            add_other_names(&mut names, found);
        }
        Some(names)
    }

    fn leaves_out(&self, path: &str) -> bool {
        self.left_out.contains(path) || parents(path).any(|folder| self.left_out.contains(folder))
    }
}

/// Adds the names that these files were moved from or to, however many moves away. All names are in Unicode's composed
/// form.
fn add_other_names(names: &mut Vec<String>, found: &[FoundChain]) {
    let mut neighbours = HashMap::<String, Vec<String>>::new();
    for details in found.iter().map(|found| &found.head.details) {
        if let Some(old) = details.change.moved_from() {
            let old: String = old.nfc().collect();
            let new: String = details.path.nfc().collect();
            neighbours.entry(old.clone()).or_default().push(new.clone());
            neighbours.entry(new).or_default().push(old);
        }
    }
    let mut next = 0;
    while let Some(name) = names.get(next) {
        for other in neighbours.remove(name).unwrap_or_default() {
            if !names.contains(&other) {
                names.push(other);
            }
        }
        next += 1;
    }
}

#[derive(Default)]
pub struct Selection {
    /// The last link of each chain that is to be reversed, the latest first.
    pub heads: Vec<RecordedChange>,
    /// Changes of commands that are in effect, and were not asked for.
    pub left_of_commands: Vec<RecordedChange>,
    pub already_undone: usize,
    /// Those of the request's paths at which nothing changed.
    pub idle_paths: Vec<String>,
    /// A call of which it is not known how much has been undone.
    pub doubted_call: Option<OperationId>,
    pub(super) moves: FileMoves,
    pub(super) interleaved: Vec<InterleavedChains>,
    /// The folders above the heads' paths.
    pub(super) folders: HashMap<String, FolderPast>,
}

impl Selection {
    pub fn find(view: &ChangeView<'_>, request: &UndoRequest) -> rusqlite::Result<Self> {
        let mut selection = Self::default();
        let found = request.chains(view)?;
        let earliest = found.iter().map(|found| found.head.record.order).min().unwrap_or(i64::MAX);
        for entry in view.relocations(earliest)? {
            selection.moves.add(Some(entry.id()), entry.moment(), &entry.details.change, entry.details.reverses);
        }
        let doubted = view.doubted_calls()?;
        let wanted = request.wanted_names(&found);
        let mut matched = HashSet::new();
        let mut chains = Vec::new();
        let has_reversed_links = found.iter().any(|found| found.first.id() != found.head.id());
        for found in found {
            if selection.names(&found.head).any(|name| request.leaves_out(name)) {
                continue;
            }
            if let Some(wanted) = &wanted {
                let names: Vec<String> = selection.names(&found.head).map(|name| name.nfc().collect()).collect();
                let matching: Vec<_> =
                    wanted.iter().filter(|path| names.iter().any(|name| is_within(name, path))).collect();
                if matching.is_empty() {
                    continue;
                }
                matched.extend(matching);
            }
            if doubted.contains(&found.head.record.id.operation_id) {
                selection.doubted_call = Some(found.head.record.id.operation_id);
            }
            let is_left = found.head.details.is_of_command && !request.includes_commands;
            if has_reversed_links && !is_left {
                let links = view.links(&found)?;
                if !links.iter().any(|link| link.details.change.is_about_folder()) {
                    chains.push(links);
                }
            }
            if !found.is_in_effect() {
                selection.already_undone += 1;
            } else if is_left {
                selection.left_of_commands.push(found.head);
            } else {
                selection.heads.push(found.head);
            }
        }
        selection.idle_paths = wanted.iter().flatten().filter(|path| !matched.contains(path)).cloned().collect();
        selection.heads.sort_by_key(|head| Reverse(head.moment()));
        selection.interleaved = InterleavedChains::find(chains);
        selection.folders = selection.folders_above(view)?;
        Ok(selection)
    }

    /// Every path that reversing the heads could touch, apart from folders above them.
    pub fn paths(&self) -> BTreeSet<&str> {
        let of_heads = self.heads.iter().flat_map(|head| self.names(head));
        of_heads.chain(self.interleaved.iter().flat_map(InterleavedChains::paths)).collect()
    }

    /// The names that an entry's file had then, and the one that it has now.
    fn names<'a>(&'a self, entry: &'a RecordedChange) -> impl Iterator<Item = &'a str> {
        let path = entry.details.path.as_str();
        let old_path = entry.details.change.moved_from().map_or(path, String::as_str);
        [path, old_path, self.moves.locate(path, entry.moment())].into_iter()
    }

    fn folders_above(&self, view: &ChangeView<'_>) -> rusqlite::Result<HashMap<String, FolderPast>> {
        let mut folders: HashSet<_> = self.paths().into_iter().flat_map(parents).collect();
        for head in self.heads.iter().filter(|head| head.details.change.is_about_folder()) {
            folders.remove(head.details.path.as_str());
        }
        let mut versions = HashMap::new();
        for folder in folders {
            if let Some(last) = view.folder_changes(folder)?.last() {
                versions.insert(folder.to_owned(), FolderPast::after(last));
            }
        }
        Ok(versions)
    }
}
