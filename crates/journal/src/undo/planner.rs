//! Reversing one change after another, on top of what the plan has so far.

use std::collections::{BTreeMap, HashMap, HashSet};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Node, RecordId, Reversal, Side};
use onputer_workspace::{Change, FileError, PlannedFiles, Workspace, WorkspacePath, is_media_name};

use super::earlier_copies::{EarlierCopy, IGNORE_ALL};
use super::earlier_versions::EarlierVersions;
use super::error::Cause;
use super::file_moves::FileMoves;
use super::interleaved_chains::InterleavedChains;
use super::{Conflict, UndoError, merge};
use crate::history::History;
use crate::log::HistoryError;
use crate::repository::packed_refs::PackedRefs;
use crate::repository::{GitFile, GitPath, PACKED_REFS, staged_digest};
use crate::timeline::{ChangePosition, RecordedChange};

/// An order that is later than that of every record. The undo's own changes have it, since they are not recorded yet.
const NOW: i64 = i64::MAX;

/// A larger file is not merged, since all three of its versions would be in memory.
const MAX_MERGED_BYTES: u64 = 64 * 1024 * 1024;

pub struct UndoPlanner<'a> {
    workspace: &'a Workspace,
    history: &'a History,
    pub files: PlannedFiles<'a>,
    moves: FileMoves,
    /// The past of each file that has been traced, by the path that the file has in the plan so far.
    versions: HashMap<WorkspacePath, EarlierVersions>,
    /// When each file that the plan brings back was deleted.
    restored: HashMap<WorkspacePath, ChangePosition>,
    /// The records whose own contents have been read.
    loaded: HashSet<RecordId>,
    /// The files whose content is the result of a merge.
    pub merged: HashSet<WorkspacePath>,
    pub reversals: Vec<Reversal>,
    pub conflicts: BTreeMap<String, Conflict>,
}

enum ReversalOutcome {
    Reversed(Change),
    /// The path already holds what the reversal would give.
    AsBefore(WorkspacePath, Option<Node>),
    Conflict(Conflict),
}

impl<'a> UndoPlanner<'a> {
    pub fn new(workspace: &'a Workspace, history: &'a History, files: PlannedFiles<'a>, moves: &FileMoves) -> Self {
        Self {
            workspace,
            history,
            files,
            moves: moves.clone(),
            versions: HashMap::new(),
            restored: HashMap::new(),
            loaded: HashSet::new(),
            merged: HashSet::new(),
            reversals: Vec::new(),
            conflicts: BTreeMap::new(),
        }
    }

    /// Reads the files that have taken one another's places, as in a swap. The store may have no copy of a large one,
    /// and its content is then known only where it is now.
    pub fn read_displaced_files(&mut self, heads: &[RecordedChange]) {
        let replaced: HashSet<_> = heads.iter().filter_map(replaced_contents).map(|[old, _]| old).collect();
        for head in heads {
            if let Some([_, new]) = replaced_contents(head)
                && replaced.contains(&new)
                && !self.files.plan.contents.has(new)
                && let Ok(path) = self.workspace.stored_path(self.moves.locate(&head.details.path, head.moment()))
            {
                // If it cannot be read, its own reversal says so.
                let _ = self.files.get(&path);
            }
        }
    }

    /// Whether it is known what a group's paths held at first, and reversing the heads has not come to that.
    pub fn has_missed_beginning_of(&mut self, group: &InterleavedChains) -> bool {
        let Some(beginning) = group.beginning(self.workspace, &mut self.files) else { return false };
        beginning.iter().any(|(path, node)| match self.files.get(path) {
            _ if self.conflicts.contains_key(path.as_str()) => true,
            // A folder's changes are no part of a group, so one may have come where no file is.
            Ok(Some(Node::Folder { .. })) => node.is_some(),
            Ok(planned) => !Node::matches(planned.as_ref(), node.as_ref()),
            Err(_) => false,
        })
    }

    /// Reverses a link word for word, if its files are as it left them.
    pub fn retrace(&mut self, link: &RecordedChange) -> Result<(), UndoError> {
        let recorded = link.details.change.convert(|path| self.workspace.stored_path(path))?;
        for step in recorded.steps() {
            if !Node::matches(self.files.get(step.path)?.as_ref(), step.after) {
                return self.reverse(link);
            }
        }
        let mut change = Change { before: recorded.after, after: recorded.before };
        if let Some(left) = &mut change.before {
            // The plan's node is used, since it has the mode, which a record may lack.
            left.node = self.files.get(&left.path)?.unwrap_or(left.node.clone());
        }
        if let Some(restored) = &mut change.after {
            self.load(link.source(), &restored.node)?;
            if let Node::File { mode: mode @ None, .. } = &mut restored.node {
                *mode = change.before.as_ref().and_then(|left| left.node.mode());
            }
        }
        self.files.apply(&change);
        let path = change.path().map_or_else(|| link.details.path.clone(), ToString::to_string);
        self.record(link, path, &change);
        Ok(())
    }

    pub fn reverse(&mut self, head: &RecordedChange) -> Result<(), UndoError> {
        let recorded = &head.details.change;
        let mut location = head.details.path.as_str();
        if recorded.after.is_some() && !recorded.is_about_folder() {
            location = self.moves.locate(location, head.moment());
        }
        let location = self.workspace.stored_path(location)?;
        // Once a file is in conflict, its earlier changes are passed over: they would not find it as they left it
        // either.
        if self.conflicts.contains_key(location.as_str()) {
            return Ok(());
        }
        let current = match self.files.get(&location) {
            Ok(current) => current,
            Err(FileError::FileTooLarge { path, .. } | FileError::NotAFile { path, .. })
                if path == location.as_str() =>
            {
                self.conflicts.insert(path.clone(), Conflict::new(&path, Cause::NotSaved));
                return Ok(());
            }
            Err(error) => return Err(error.into()),
        };
        // Git's bookkeeping may have grown since, and then stays as it is.
        let is_bookkeeping =
            matches!(GitFile::of(location.as_str()), Some(GitFile::Incidental | GitFile::Remote | GitFile::Object));
        let left_as_it_is = ReversalOutcome::AsBefore(location.clone(), current.clone());
        let mut outcome = match (&recorded.before, &recorded.after) {
            _ if recorded.is_idle() => ReversalOutcome::AsBefore(location, current),
            (None, Some(after)) => self.reverse_creation(head, location, current, &after.node)?,
            (Some(before), None) => self.reverse_deletion(head, location, current, &before.node)?,
            (Some(before), Some(after)) => self.reverse_update(head, location, current, before, after)?,
            (None, None) => ReversalOutcome::AsBefore(location, current),
        };
        if matches!(outcome, ReversalOutcome::Conflict(_))
            && let Some(change) = self.reverse_in_packed_refs(head)?
        {
            outcome = ReversalOutcome::Reversed(change);
        }
        if is_bookkeeping && matches!(outcome, ReversalOutcome::Conflict(_)) {
            outcome = left_as_it_is;
        }
        let (path, change) = match outcome {
            ReversalOutcome::Conflict(conflict) => {
                self.conflicts.insert(conflict.path.clone(), conflict);
                return Ok(());
            }
            ReversalOutcome::AsBefore(path, node) => (path.to_string(), Change::at(path, node.clone(), node)),
            ReversalOutcome::Reversed(change) => {
                self.files.apply(&change);
                (change.path().map(ToString::to_string).unwrap_or_default(), change)
            }
        };
        self.record(head, path, &change);
        Ok(())
    }

    /// Reverses a change to `packed-refs` ref by ref, since Git may have packed others there. `None` for any other
    /// file, and if that cannot be done.
    fn reverse_in_packed_refs(&mut self, head: &RecordedChange) -> Result<Option<Change>, UndoError> {
        let recorded = &head.details.change;
        let is_packed_refs = GitPath::of(&head.details.path).is_some_and(|git| git.own_part() == PACKED_REFS);
        if !is_packed_refs || recorded.moved_from().is_some() {
            return Ok(None);
        }
        let path = self.workspace.stored_path(&head.details.path)?;
        let Some(current) = self.files.get(&path)? else { return Ok(None) };
        let [before, after] = recorded.nodes();
        let sides = [Some(&current), before, after].map(|node| match node {
            Some(node) => PackedRefs::parse(&self.bytes(head, node).ok()?),
            None => Some(PackedRefs::default()),
        });
        let [Some(present), Some(old), Some(new)] = sides else { return Ok(None) };
        let Some(reversed) = present.reversed(&old, &new) else { return Ok(None) };
        let mut node = self.keep(reversed.to_bytes())?;
        if let Node::File { mode, .. } = &mut node {
            *mode = current.mode();
        }
        Ok(Some(Change::at(path, Some(current), Some(node))))
    }

    /// Plans an earlier version as a new file. That reverses nothing, so the change that it is from stays in effect.
    pub fn restore_as_copy(
        &mut self,
        EarlierCopy { source, path, ignore_file }: &EarlierCopy,
    ) -> Result<(), UndoError> {
        let Some(Side { node, .. }) = &source.details.change.before else { return Ok(()) };
        if self.files.get(path)?.is_some() {
            return Ok(());
        }
        // A large file that was only moved has its content where it is now. If it cannot be read, `load` says so.
        let _ = self.files.get(&self.workspace.stored_path(self.moves.locate(&source.details.path, source.moment()))?);
        self.load(source.source(), node)?;
        let change = Change::at(path.clone(), None, Some(node.clone()));
        self.files.apply(&change);
        let is_of_command = source.details.is_of_command;
        self.reversals.push(Reversal { of: None, is_of_command, path: path.to_string(), change: change.plain() });
        if let Some(path) = ignore_file
            && self.files.get(path)?.is_none()
        {
            let change = self.files.write(path.clone(), IGNORE_ALL.to_vec(), None)?.plain();
            self.reversals.push(Reversal { of: None, is_of_command, path: path.to_string(), change });
        }
        Ok(())
    }

    /// Whether a file holds what a change left there. Git writes its index anew without changing what it says.
    fn is_as_left(&mut self, head: &RecordedChange, current: &Node, left: &Node) -> bool {
        if current.has_content_of(left) {
            return true;
        }
        if GitFile::of(&head.details.path) != Some(GitFile::Index) || self.load(head.source(), left).is_err() {
            return false;
        }
        let staged = |node: &Node| Some(staged_digest(node.content()?, &self.files.plan.contents));
        staged(current) == staged(left)
    }

    fn record(&mut self, reversed: &RecordedChange, path: String, change: &Change) {
        let change = change.plain();
        if !change.is_about_folder() {
            self.moves.add(None, (NOW, self.reversals.len() as u32), &change, Some(reversed.id()));
        }
        self.reversals.push(Reversal {
            of: Some(reversed.id()),
            is_of_command: reversed.details.is_of_command,
            path,
            change,
        });
    }

    fn reverse_creation(
        &mut self,
        head: &RecordedChange,
        path: WorkspacePath,
        current: Option<Node>,
        created: &Node,
    ) -> Result<ReversalOutcome, UndoError> {
        Ok(match current {
            None => ReversalOutcome::AsBefore(path, None),
            Some(current) if self.is_as_left(head, &current, created) => {
                ReversalOutcome::Reversed(Change::at(path, Some(current), None))
            }
            Some(current) if created.is_folder() => ReversalOutcome::AsBefore(path, Some(current)),
            Some(current) if !can_be_merged(&path, [created, &current]) => {
                ReversalOutcome::Conflict(Conflict::new(path.as_str(), Cause::Changed))
            }
            Some(current) => {
                let lines = match (self.bytes(head, created), self.bytes(head, &current)) {
                    (Ok(old), Ok(new)) => merge::changed_lines(&old, &new),
                    _ => Vec::new(),
                };
                ReversalOutcome::Conflict(Conflict::in_lines(path.as_str(), lines))
            }
        })
    }

    fn reverse_deletion(
        &mut self,
        head: &RecordedChange,
        path: WorkspacePath,
        current: Option<Node>,
        deleted: &Node,
    ) -> Result<ReversalOutcome, UndoError> {
        Ok(match current {
            None => {
                self.load(head.source(), deleted)?;
                self.versions.remove(&path);
                self.restored.insert(path.clone(), head.moment());
                ReversalOutcome::Reversed(Change::at(path, None, Some(deleted.clone())))
            }
            Some(current) if current.has_content_of(deleted) => ReversalOutcome::AsBefore(path, Some(current)),
            Some(_) => ReversalOutcome::Conflict(Conflict::new(path.as_str(), Cause::Occupied)),
        })
    }

    /// Reverses a change that has both a before and an after, which may be a move.
    fn reverse_update(
        &mut self,
        head: &RecordedChange,
        path: WorkspacePath,
        current: Option<Node>,
        before: &Side<String>,
        after: &Side<String>,
    ) -> Result<ReversalOutcome, UndoError> {
        let conflict = |path: &str, cause| Ok(ReversalOutcome::Conflict(Conflict::new(path, cause)));
        let mut home = path.clone();
        if before.path != after.path {
            if path.as_str() != after.path {
                return conflict(path.as_str(), Cause::Moved);
            }
            home = self.workspace.stored_path(&before.path)?;
            match (self.files.get(&home)?, &current) {
                (None, _) => {}
                (Some(at_home), None) if at_home.has_content_of(&before.node) => {
                    return Ok(ReversalOutcome::AsBefore(home, Some(at_home)));
                }
                (Some(_), _) => return conflict(home.as_str(), Cause::Occupied),
            }
        }
        let current = match current {
            Some(current) if current.is_folder() == after.node.is_folder() => current,
            // The mode of a folder that is gone matters to nobody.
            current if after.node.is_folder() => return Ok(ReversalOutcome::AsBefore(path, current)),
            Some(_) => return conflict(path.as_str(), Cause::Occupied),
            None => return conflict(path.as_str(), Cause::Deleted),
        };
        let mut node = if let Some(version) = self.version(head, &path, &home, &current)? {
            version
        } else if current.has_content_of(&before.node) || before.node.has_content_of(&after.node) {
            current.clone()
        } else if self.is_as_left(head, &current, &after.node) {
            self.load(head.source(), &before.node)?;
            before.node.clone()
        } else if can_be_merged(&path, [&before.node, &after.node, &current]) {
            // What a command wrote may not have been saved, for lack of room.
            let Ok(base) = self.bytes(head, &after.node) else { return conflict(path.as_str(), Cause::Changed) };
            let ours = self.bytes(head, &current)?;
            let theirs = self.bytes(head, &before.node)?;
            match merge::merge(&base, &ours, &theirs) {
                Ok(bytes) => {
                    self.merged.insert(home.clone());
                    self.keep(bytes)?
                }
                Err(lines) => return Ok(ReversalOutcome::Conflict(Conflict::in_lines(path.as_str(), lines))),
            }
        } else {
            return conflict(path.as_str(), Cause::Changed);
        };
        if let Node::File { mode, .. } | Node::Folder { mode, .. } = &mut node {
            let is_mode_as_left = after.node.mode().is_none_or(|left| current.mode() == Some(left));
            *mode = if is_mode_as_left { before.node.mode().or(current.mode()) } else { current.mode() };
        }
        // Without attributes of its own, the file keeps those that it has now.
        let is_access_as_left = after.node.attributes().is_some() && current.has_access_of(&after.node);
        node.set_attributes(if is_access_as_left { before.node.attributes().cloned() } else { None });
        Ok(ReversalOutcome::Reversed(Change {
            before: Some(Side { path, node: current }),
            after: Some(Side { path: home, node }),
        }))
    }

    /// What a file held when the same changes were in effect as will be once `head` is reversed, if that is known. The
    /// file's past is filed under `home` from here on, since the reversal takes the file there.
    fn version(
        &mut self,
        head: &RecordedChange,
        path: &WorkspacePath,
        home: &WorkspacePath,
        current: &Node,
    ) -> Result<Option<Node>, HistoryError> {
        if current.is_folder() {
            return Ok(None);
        }
        let mut past = match self.versions.remove(path) {
            Some(past) => past,
            None => {
                let moment = self.restored.remove(path).unwrap_or((NOW, 0));
                let file = Side { path: path.to_string(), node: current.clone() };
                self.history.changes(self.workspace.key(), |view| EarlierVersions::trace(view, file.clone(), moment))?
            }
        };
        let version = past.reverse(head);
        self.versions.insert(home.clone(), past);
        match version {
            Some(version) if self.load(version.source, &version.node).is_ok() => Ok(Some(version.node)),
            _ => Ok(None),
        }
    }

    fn keep(&mut self, bytes: Vec<u8>) -> Result<Node, FileError> {
        let sha256 = ContentHash::of(&bytes);
        let size = bytes.len() as u64;
        self.files.plan.contents.keep(sha256, bytes);
        self.files.plan.check_size()?;
        Ok(Node::File { sha256, size, mode: None, attributes: None })
    }

    /// Makes sure that the plan has a content that this record names.
    fn load(&mut self, source: RecordId, node: &Node) -> Result<(), UndoError> {
        let Some(hash) = node.content() else { return Ok(()) };
        let plan = &mut self.files.plan;
        if !plan.contents.has(hash)
            && self.loaded.insert(source)
            && let Some(task) = self.history.any_task(source.task_id)
        {
            task.read_contents(source, |hash, bytes| plan.contents.keep(hash, bytes))?;
            plan.check_size()?;
        }
        if plan.contents.has(hash) {
            Ok(())
        } else {
            Err(HistoryError::OriginalsUnavailable(source.operation_id).into())
        }
    }

    fn bytes(&mut self, head: &RecordedChange, node: &Node) -> Result<Vec<u8>, UndoError> {
        self.load(head.source(), node)?;
        let bytes = Node::bytes(Some(node), &self.files.plan.contents);
        Ok(bytes.map_err(|_| HistoryError::OriginalsUnavailable(head.source().operation_id))?.into_owned())
    }
}

/// The contents before and after a change that put one in the place of another.
fn replaced_contents(recorded: &RecordedChange) -> Option<[ContentHash; 2]> {
    let change = &recorded.details.change;
    let (old, new) = (change.before.as_ref()?.node.content()?, change.after.as_ref()?.node.content()?);
    if old == new { None } else { Some([old, new]) }
}

/// Of a repository's files only the config and the hooks are text that people edit.
fn can_be_merged<const N: usize>(path: &WorkspacePath, versions: [&Node; N]) -> bool {
    versions.iter().all(|node| node.content().is_some() && node.size() <= MAX_MERGED_BYTES)
        && GitFile::of(path.as_str()).is_none_or(|kind| kind == GitFile::Setting)
        && !is_media_name(path.name())
}
