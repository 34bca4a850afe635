//! Which changes an undo is to reverse.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use onputer_base::id::OperationId;
use onputer_workspace::change::{Doubt, RecordId};
use onputer_workspace::{databases, is_denied_name, is_within, parents, split};
use unicode_normalization::UnicodeNormalization;

use super::file_moves::FileMoves;
use super::folders::FolderPast;
use super::interleaved_chains::InterleavedChains;
use super::mixed_changes::{Entanglement, MixedChanges};
use crate::index::ChangeView;
use crate::repository::GitPath;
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
    pub includes_uncertain: bool,
    /// Files whose changes are reversed even if they are uncertain, beside the rest.
    pub ticked: Vec<String>,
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
        self.left_out.contains(path)
            || self.left_out.contains(databases::main_file(path))
            || parents(path).any(|folder| self.left_out.contains(folder))
    }

    fn is_uncertain(&self, first: &RecordedChange) -> bool {
        match &first.details.doubt {
            None => false,
            // Whichever of these commands made the change, it is to be undone.
            Some(Doubt::Shared(calls)) => {
                !calls.iter().all(|call| self.filter.admits_call(call.task_id, call.operation_id))
            }
            Some(Doubt::Unexplained { .. }) => true,
        }
    }

    fn mixed_changes<'a>(&self, found: &'a [FoundChain]) -> MixedChanges<'a> {
        let mut mixed = MixedChanges::default();
        if found.iter().any(|found| self.is_uncertain(&found.first)) {
            for first in found.iter().map(|found| &found.first).filter(|first| first.depth == 0) {
                mixed.add(first, self.is_uncertain(first));
            }
        }
        mixed
    }

    /// Why a chain stays, if it does. `is_named` says that its file was asked for by name.
    fn hesitation(&self, first: &RecordedChange, mixed: &MixedChanges<'_>, is_named: bool) -> Option<Hesitation> {
        let since = self.filter.since.map_or(i64::MIN, |since| since.order);
        let is_uncertain = self.is_uncertain(first);
        match mixed.entanglement(first) {
            _ if self.includes_uncertain => None,
            // To reverse all of its changes would do nothing, so whoever names it wants what it held in between.
            Some(Entanglement::ChangedBack) if is_named && !is_uncertain => None,
            Some(Entanglement::ChangedBack) if is_named => Some(Hesitation::Uncertain),
            Some(Entanglement::ChangedBack) => Some(Hesitation::ChangedBack),
            _ if is_named => None,
            _ if is_uncertain && mixed.is_deleted_in_doubt(first) => Some(Hesitation::UncertainDeletion),
            Some(Entanglement::Inseparable) => Some(Hesitation::Uncertain),
            None if is_uncertain => Some(Hesitation::Uncertain),
            None if first.details.not_before.is_some_and(|order| order < since) => Some(Hesitation::MayBeOlder),
            None => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hesitation {
    Uncertain,
    /// The file was there before the command, and it may have been the owner who deleted it.
    UncertainDeletion,
    /// The file is as the command found it, though it held something else in between.
    ChangedBack,
    /// A command was running at the moment that the undo goes back to, and nobody knows what the file held then.
    MayBeOlder,
}

/// Whether a path names a file itself, and not a folder above it. A database is named with its journals, and a
/// private folder, such as `.git`, with all that is in it.
fn names_exactly(path: &str, file: &str) -> bool {
    path == file || path == databases::main_file(file) || (is_denied_name(split(path).1) && is_within(file, path))
}

/// Keeps only what the latest of the undos took, and adds what that undo swept out of a repository on its own account.
fn keep_latest_undo(view: &ChangeView<'_>, found: &mut Vec<FoundChain>) -> rusqlite::Result<()> {
    let Some(latest) = found.iter().map(|found| &found.head.record).max_by_key(|record| record.order) else {
        return Ok(());
    };
    let latest = latest.id;
    found.retain(|found| found.head.record.id == latest);
    let git_folder = |found: &FoundChain| Some(GitPath::of(&found.first.details.path)?.git_folder.to_owned());
    let moved_from =
        |found: &FoundChain| Some(GitPath::of(found.first.details.change.moved_from()?)?.git_folder.to_owned());
    let git_folders: HashSet<_> =
        found.iter().flat_map(|found| [git_folder(found), moved_from(found)]).flatten().collect();
    if !git_folders.is_empty() {
        let of_undo = ChangeFilter {
            task_id: Some(latest.task_id),
            operation_id: Some(latest.operation_id),
            ..ChangeFilter::default()
        };
        let mut swept = view.find(&of_undo)?;
        swept.retain(|found| {
            found.first.depth == 0 && git_folder(found).is_some_and(|folder| git_folders.contains(&folder))
        });
        found.append(&mut swept);
    }
    Ok(())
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
    /// Changes that are in effect, and stay since they were not asked for by name.
    pub left_in_doubt: Vec<(Hesitation, RecordedChange)>,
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
        let mut found = request.chains(view)?;
        let earliest = found.iter().map(|found| found.head.record.order).min().unwrap_or(i64::MAX);
        for entry in view.relocations(earliest)? {
            selection.moves.add(Some(entry.id()), entry.moment(), &entry.details.change, entry.details.reverses);
        }
        let doubted = view.doubted_calls()?;
        let wanted = request.wanted_names(&found);
        let mut matched = HashSet::new();
        let mut named = HashSet::new();
        let has_reversed_links = found.iter().any(|found| found.first.id() != found.head.id());
        if let Some(wanted) = &wanted {
            found.retain(|found| {
                let names: Vec<String> = selection.names(&found.head).map(|name| name.nfc().collect()).collect();
                let mut is_wanted = false;
                for (path, name) in wanted.iter().flat_map(|path| names.iter().map(move |name| (path, name))) {
                    if names_exactly(path, name) {
                        named.insert(found.first.chain);
                    } else if !is_within(name, path) {
                        continue;
                    }
                    matched.insert(path);
                    is_wanted = true;
                }
                is_wanted
            });
        }
        if request.is_redo {
            keep_latest_undo(view, &mut found)?;
        }
        let mixed = request.mixed_changes(&found);
        let mut hesitations = Vec::new();
        for FoundChain { first, .. } in &found {
            let is_ticked = request.ticked.iter().any(|path| names_exactly(path, &first.details.path));
            hesitations.push(request.hesitation(first, &mixed, is_ticked || named.contains(&first.chain)));
        }
        let mut chains = Vec::new();
        for (found, hesitation) in found.into_iter().zip(hesitations) {
            if selection.names(&found.head).any(|name| request.leaves_out(name)) {
                continue;
            }
            if doubted.contains(&found.head.record.id.operation_id) {
                selection.doubted_call = Some(found.head.record.id.operation_id);
            }
            let is_left = found.head.details.is_of_command && !request.includes_commands;
            if has_reversed_links && !is_left && hesitation.is_none() {
                let links = view.links(&found)?;
                if !links.iter().any(|link| link.details.change.is_about_folder()) {
                    chains.push(links);
                }
            }
            if !found.is_in_effect() {
                selection.already_undone += 1;
            } else if is_left {
                selection.left_of_commands.push(found.head);
            } else if let Some(hesitation) = hesitation {
                selection.left_in_doubt.push((hesitation, found.head));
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
    pub(super) fn names<'a>(&'a self, entry: &'a RecordedChange) -> impl Iterator<Item = &'a str> {
        let path = entry.details.path.as_str();
        let old_path = entry.details.change.moved_from().map_or(path, String::as_str);
        [path, old_path, self.moves.locate(path, entry.moment())].into_iter()
    }

    fn folders_above(&self, view: &ChangeView<'_>) -> rusqlite::Result<HashMap<String, FolderPast>> {
        let mut folders: HashSet<_> = self.paths().into_iter().flat_map(parents).collect();
        for head in self.heads.iter().filter(|head| head.details.change.is_about_folder()) {
            folders.remove(head.details.path.as_str());
        }
        let mut pasts = HashMap::new();
        for folder in folders {
            if let Some(last) = view.folder_changes(folder)?.last() {
                pasts.insert(folder.to_owned(), FolderPast::after(last));
            }
        }
        Ok(pasts)
    }
}
