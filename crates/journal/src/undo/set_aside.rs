//! A path that has been both a file and a folder.
//!
//! An undo passes over what has been undone already, and so it may come to restore a file where its plan has a folder,
//! or the reverse. Often the next reversal removes it again. So what is in the way is set aside, and there is a
//! conflict only if both are still there at the end.

use std::collections::{BTreeMap, HashMap};

use onputer_workspace::change::Node;
use onputer_workspace::{Change, FileError, PlannedFiles, Workspace, WorkspacePath};

use super::folder_chains::FirstStates;
use super::folders::FolderPast;
use crate::timeline::RecordedChange;

/// What has been taken out of the plan for now.
#[derive(Default)]
pub struct SetAside(BTreeMap<WorkspacePath, Node>);

impl SetAside {
    /// Sets a folder aside if reversing `link` would bring a file back in its place, or the reverse.
    pub fn make_way(&mut self, workspace: &Workspace, files: &mut PlannedFiles<'_>, link: &RecordedChange) {
        let change = &link.details.change;
        let Some(restored) = &change.before else { return };
        if change.after.is_some() && change.moved_from().is_none() {
            return;
        }
        // If the path cannot be read, the reversal reports that.
        let Ok(path) = workspace.stored_path(&restored.path) else { return };
        let Ok(Some(present)) = files.get(&path) else { return };
        if present.is_folder() != restored.node.is_folder() && !self.0.contains_key(&path) {
            files.apply(&Change::at(path.clone(), Some(present.clone()), None));
            self.0.insert(path, present);
        }
    }

    /// Puts back everything whose path is free again.
    pub fn put_back(&mut self, files: &mut PlannedFiles<'_>) -> Result<(), FileError> {
        for (path, node) in std::mem::take(&mut self.0) {
            if files.get(&path)?.is_none() {
                files.apply(&Change::at(path, None, Some(node)));
            } else {
                self.0.insert(path, node);
            }
        }
        Ok(())
    }

    /// Where a file and a folder still claim one path, the file gets it if the folder is no longer wanted. Gives the
    /// other such paths.
    pub fn settle(
        self,
        files: &mut PlannedFiles<'_>,
        first_states: &FirstStates,
        past: &HashMap<WorkspacePath, FolderPast>,
    ) -> Result<Vec<WorkspacePath>, FileError> {
        let mut obstacles = Vec::new();
        for (path, node) in self.0 {
            let is_folder_unwanted = match first_states.get(&path) {
                Some(first_state) => first_state.is_none(),
                None => past.get(&path).is_some_and(|past| past.is_unwanted),
            };
            if !is_folder_unwanted {
                obstacles.push(path);
            } else if !node.is_folder() {
                let folder = files.get(&path)?;
                files.apply(&Change::at(path, folder, Some(node)));
            }
        }
        Ok(obstacles)
    }
}
