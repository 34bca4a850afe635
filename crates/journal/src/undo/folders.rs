//! Making the folders agree with the files, once every change has been reversed.
//!
//! Changes share their folders, so no folder is ever in conflict for holding something. One that is still needed stays,
//! and goes with the undo that takes the last thing out of it.

use std::collections::{BTreeSet, HashMap};

use onputer_workspace::change::Node;
use onputer_workspace::{Change, FileError, PlannedFiles, WorkspacePath};

use crate::timeline::RecordedChange;

/// What the timeline says of a folder.
#[derive(Clone, Copy)]
pub struct FolderPast {
    /// Whether the last thing done to the folder was to remove it, whether or not it could go then.
    pub is_unwanted: bool,
    mode: Option<u32>,
}

impl FolderPast {
    pub fn after(last: &RecordedChange) -> Self {
        let change = &last.details.change;
        Self { is_unwanted: change.after.is_none(), mode: change.sides().last().and_then(|side| side.node.mode()) }
    }
}

/// Plans the folders that the files need, and the removal of those that are no longer wanted. `past` must leave out the
/// folders whose own changes the undo reverses. Gives the paths at which a file and a folder would be in each other's
/// way.
pub fn settle(
    files: &mut PlannedFiles<'_>,
    past: &HashMap<WorkspacePath, FolderPast>,
) -> Result<Vec<WorkspacePath>, FileError> {
    let mut needed = BTreeSet::new();
    let mut emptied = BTreeSet::new();
    for (path, _, planned) in files.differences() {
        let above = if planned.is_some() { &mut needed } else { &mut emptied };
        above.extend(path.parents().filter(|folder| !folder.as_str().is_empty()));
    }
    let mut obstacles = Vec::new();
    for path in &needed {
        match files.get(path)? {
            Some(Node::Folder { .. }) => {}
            Some(_) => obstacles.push(path.clone()),
            None => {
                let new = Node::folder(past.get(path).and_then(|past| past.mode));
                let folder = files.on_disk(path).filter(|node| node.is_folder()).cloned().unwrap_or(new);
                files.apply(&Change::at(path.clone(), None, Some(folder)));
            }
        }
    }
    for path in emptied.difference(&needed) {
        // The folder is looked at only so that the plan knows it: the plan opens up the read-only folders among those
        // that it has seen.
        files.get(path)?;
    }
    for path in emptied.difference(&needed).filter(|path| past.get(*path).is_some_and(|past| past.is_unwanted)) {
        if let folder @ Some(Node::Folder { .. }) = files.get(path)? {
            files.apply(&Change::at(path.clone(), folder, None));
        }
    }
    obstacles.append(&mut keep_occupied_folders(files));
    Ok(obstacles)
}

/// Puts back into the plan each folder that is to go but would still hold something. Gives the paths at which that
/// cannot be done, because a file is to take the folder's place.
fn keep_occupied_folders(files: &mut PlannedFiles<'_>) -> Vec<WorkspacePath> {
    struct Going {
        path: WorkspacePath,
        folder: Option<Node>,
        is_replaced: bool,
    }
    let mut going = Vec::new();
    for (path, on_disk, planned) in files.differences() {
        if on_disk.is_some_and(Node::is_folder) && !planned.is_some_and(Node::is_folder) {
            going.push(Going { path: path.clone(), folder: on_disk.cloned(), is_replaced: planned.is_some() });
        }
    }
    let mut obstacles = Vec::new();
    // The innermost folders come first, since one that stays keeps those above it too.
    for Going { path, folder, is_replaced } in going.into_iter().rev() {
        if files.would_be_empty(&path) {
            continue;
        }
        if is_replaced {
            obstacles.push(path);
        } else {
            files.apply(&Change::at(path, None, folder));
        }
    }
    obstacles
}
