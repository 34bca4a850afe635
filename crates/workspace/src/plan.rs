//! The changes that a writing tool has decided on.

use std::collections::{BTreeSet, HashSet};

use crate::change::{Node, Side};
use crate::store::Contents;
use crate::{Change, FileError, FileVersion, MAX_DOCUMENT_BYTES, MAX_WRITE_BYTES, Workspace, WorkspacePath};

/// This much of a plan's contents may be in memory at once.
const MAX_BATCH_BYTES: u64 = 256 * 1024 * 1024;

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What every changed file holds before the changes and after them.
    pub contents: Contents,
    /// Folders to remove if the changes leave them empty.
    pub prune: BTreeSet<WorkspacePath>,
    /// The files that may go although there is no room to save them. The caller has been told of each.
    pub discarded: BTreeSet<WorkspacePath>,
    /// If the disk has no room for the new files, the old ones are deleted first. A failure then takes longer to roll
    /// back, so only an undo asks for this: a command may have filled the disk.
    pub may_free_room_first: bool,
}

impl Plan {
    pub fn add(&mut self, before: Option<FileVersion>, after: Option<FileVersion>) -> Result<(), FileError> {
        if let Some(after) = &after {
            FileError::check_size(after.path.as_str(), after.bytes.len() as u64, MAX_WRITE_BYTES)?;
        }
        self.add_of_any_size(before, after)
    }

    pub fn add_document(&mut self, before: Option<FileVersion>, after: FileVersion) -> Result<(), FileError> {
        FileError::check_size(after.path.as_str(), after.bytes.len() as u64, MAX_DOCUMENT_BYTES)?;
        self.add_of_any_size(before, Some(after))
    }

    fn add_of_any_size(&mut self, before: Option<FileVersion>, after: Option<FileVersion>) -> Result<(), FileError> {
        let change = Change { before: before.map(|file| self.side(file)), after: after.map(|file| self.side(file)) };
        self.changes.push(change);
        self.check_size()
    }

    pub fn check_size(&self) -> Result<(), FileError> {
        FileError::check_size("the batch", self.contents.memory_bytes() as u64, MAX_BATCH_BYTES)
    }

    fn side(&mut self, FileVersion { path, bytes, mode }: FileVersion) -> Side<WorkspacePath> {
        let node = Node::file(&bytes, mode);
        if let Some(hash) = node.content() {
            self.contents.insert(hash, bytes);
        }
        Side { path, node }
    }

    /// Turns each change that makes a file smaller into a deletion and a creation, so that its room is free first.
    pub(super) fn split_shrinking_updates(&mut self) {
        let mut creations = Vec::new();
        for change in &mut self.changes {
            let size_before = change.before.as_ref().map_or(0, |before| before.node.size());
            if let Some(after) = change.after.take_if(|after| after.node.size() < size_before) {
                creations.push(Change { before: None, after: Some(after) });
            }
        }
        self.changes.append(&mut creations);
    }

    /// Notes the attributes of each file and folder that leaves its path, so that it can come back as it was.
    pub(super) fn add_attributes(&mut self, workspace: &Workspace) {
        for change in &mut self.changes {
            let leaves_its_path = change.after.is_none() || change.moved_from().is_some();
            if let Some(Side { path, node }) = &mut change.before
                && leaves_its_path
                && node.attributes().is_none()
            {
                node.set_attributes(workspace.attributes(path, node));
            }
        }
    }

    /// Adds the folders that the new files need, and those of `prune` that will be empty, so that an undo knows them.
    pub(super) fn add_folders(&mut self, workspace: &Workspace) -> Result<(), FileError> {
        let mut named = HashSet::new();
        let mut needed = BTreeSet::new();
        let mut going = HashSet::new();
        for step in self.changes.iter().flat_map(Change::steps) {
            named.insert(step.path.clone());
            match (step.before, step.after) {
                (None, _) => needed.extend(step.path.parents()),
                (_, None) => {
                    going.insert(step.path.clone());
                }
                _ => {}
            }
        }
        let is_unplanned = |folder: &&WorkspacePath| !folder.as_str().is_empty() && !named.contains(*folder);
        for folder in needed.iter().filter(is_unplanned) {
            if workspace.folder_if_present(folder.as_str()).map_err(FileError::io(folder.as_str()))?.is_none() {
                self.changes.push(Change::at(folder.clone(), None, Some(Node::folder(None))));
            }
        }
        for folder in self.prune.iter().rev().filter(is_unplanned) {
            if !needed.contains(folder) && workspace.would_be_empty(folder, |path| going.contains(path)) {
                self.changes.push(Change::at(folder.clone(), workspace.node(folder)?, None));
                going.insert(folder.clone());
            }
        }
        Ok(())
    }
}
