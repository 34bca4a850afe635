//! Taking back whatever part of a batch was carried out.

use std::collections::{HashMap, HashSet};
use std::io;

use super::placement::{
    AttributeSource, Progress, Schedule, Staged, apply_folder_steps, delete_file, make_folder_writable,
    move_into_place, set_folder_modes, stage, sync_folders,
};
use crate::change::{Node, Rollback, Step};
use crate::{Batch, Workspace, WorkspacePath, relative};

/// Takes back a batch that a crash cut short, touching only files that still hold what the batch wrote. It can be
/// cut short itself, and run again.
pub fn roll_back_batch(workspace: &Workspace, batch: &Batch) -> Rollback {
    let everything =
        Progress { reached_paths: batch.steps().map(|step| step.path).collect(), has_reached_folders: true };
    roll_back_reached(workspace, batch, &everything)
}

/// As `roll_back`, for a commit that knows how far it came.
pub(super) fn roll_back_reached(workspace: &Workspace, batch: &Batch, progress: &Progress<'_>) -> Rollback {
    let Schedule { mut deletions, folders, placements } = Schedule::of(batch);
    let is_reached = |staged: &Staged<'_>| progress.reached_paths.contains(staged.step.path);
    deletions.retain(is_reached);
    let folders: Vec<_> =
        folders.iter().map(|step| Step { path: step.path, before: step.after, after: step.before }).collect();
    for step in &folders {
        if let Ok(Some(Node::Folder { mode })) = workspace.node(step.path) {
            make_folder_writable(workspace, step.path, mode);
        }
    }
    let folder_paths: HashSet<_> = folders.iter().map(|step| step.path).collect();
    let mut report = Rollback::default();
    // A moved file's attributes are now on its new copy alone, so it is staged again before that goes.
    let by_path: HashMap<_, _> = placements.iter().map(|staged| (staged.step.path, staged)).collect();
    let is_restaged = |old: &Staged<'_>| {
        old.move_counterpart.and_then(|new| by_path.get(new)).is_some_and(|new| stage_moved(workspace, old, new, batch))
    };
    let ready: Vec<_> = deletions.iter().map(is_restaged).collect();
    for staged in placements.iter().rev() {
        if is_reached(staged) {
            roll_back_step(workspace, staged, false, batch, &folder_paths, &mut report);
        } else {
            remove_temporary(workspace, staged);
        }
    }
    if progress.has_reached_folders {
        // A folder that cannot be made again shows in the files that were in it.
        let _ = apply_folder_steps(workspace, &folders);
    }
    for (staged, is_restaged) in deletions.iter().zip(ready).rev() {
        roll_back_step(workspace, staged, is_restaged, batch, &folder_paths, &mut report);
    }
    let _ = set_folder_modes(workspace, &folders);
    let _ = sync_folders(workspace, batch);
    for list in [&mut report.restored, &mut report.left_alone, &mut report.failed] {
        list.reverse();
    }
    report
}

/// Stages the old half of a move again, and says whether it now waits beside its place.
fn stage_moved(workspace: &Workspace, old: &Staged<'_>, new: &Staged<'_>, batch: &Batch) -> bool {
    let (Some(node), Ok(None)) = (old.step.before, workspace.node(old.step.path)) else { return false };
    let waiting = workspace.join(new.staging_folder).join(&new.temporary);
    let attribute_source = if waiting.is_file() { waiting } else { workspace.absolute(new.step.path) };
    remove_temporary(workspace, old);
    let parent = relative::split(old.step.path.as_str()).0;
    stage(
        workspace,
        AttributeSource { path: &attribute_source, keeps_modified_time: false },
        node,
        &batch.contents,
        parent,
        &old.temporary,
    )
    .is_ok()
}

/// Takes one step back, and reports how that went. `is_restaged` says that `stage_moved` has staged the old file.
fn roll_back_step(
    workspace: &Workspace,
    staged: &Staged<'_>,
    is_restaged: bool,
    batch: &Batch,
    folders: &HashSet<&WorkspacePath>,
    report: &mut Rollback,
) {
    let Staged { step, temporary, .. } = staged;
    let parent = relative::split(step.path.as_str()).0;
    if is_restaged
        && matches!(workspace.node(step.path), Ok(None))
        && move_into_place(workspace, step.path, parent, temporary).is_ok()
    {
        report.restored.push(step.path.to_string());
        return;
    }
    remove_temporary(workspace, staged);
    let list = match workspace.node(step.path) {
        Ok(current) if Node::matches(current.as_ref(), step.before) => return,
        // The file was to replace this folder, and has not come.
        Ok(Some(Node::Folder { .. })) if step.before.is_none() && folders.contains(step.path) => return,
        Ok(current) if Node::matches(current.as_ref(), step.after) => {
            let restored = restore(workspace, staged, batch);
            remove_temporary(workspace, staged);
            if restored.is_ok() { &mut report.restored } else { &mut report.failed }
        }
        Ok(Some(Node::Folder { .. })) | Err(_) => &mut report.failed,
        Ok(_) => &mut report.left_alone,
    };
    list.push(step.path.to_string());
}

/// Gives a path what it held before the batch.
fn restore(workspace: &Workspace, Staged { step, temporary, .. }: &Staged<'_>, batch: &Batch) -> io::Result<()> {
    let Some(before) = step.before else { return delete_file(workspace, step.path) };
    let parent = relative::split(step.path.as_str()).0;
    let attribute_source = AttributeSource { path: &workspace.absolute(step.path), keeps_modified_time: false };
    stage(workspace, attribute_source, before, &batch.contents, parent, temporary)?;
    move_into_place(workspace, step.path, parent, temporary)
}

/// Removes a step's temporary file, wherever it may be.
fn remove_temporary(workspace: &Workspace, staged: &Staged<'_>) {
    for folder in staged.possible_folders() {
        let _ = workspace.open_folder(folder).and_then(|folder| folder.remove_file(&staged.temporary));
    }
}

/// Whether the root is the folder in which the batch was begun, and not an empty mount point or another drive.
/// Some file systems number their folders anew at each mount, so traces of the batch count as well.
pub fn is_root_of_batch(workspace: &Workspace, batch: &Batch) -> bool {
    let is_same_root = match batch.root {
        Some(identity) => {
            identity != Default::default() && workspace.root_identity().is_ok_and(|root| root == identity)
        }
        None => !workspace.would_be_empty(&WorkspacePath::default(), |_| false),
    };
    let Schedule { deletions, placements, .. } = Schedule::of(batch);
    is_same_root || deletions.iter().chain(&placements).any(|staged| has_trace(workspace, staged))
}

fn has_trace(workspace: &Workspace, staged: &Staged<'_>) -> bool {
    let holds_temporary =
        |folder| workspace.open_folder(folder).and_then(|folder| folder.symlink_metadata(&staged.temporary)).is_ok();
    if staged.possible_folders().into_iter().any(holds_temporary) {
        return true;
    }
    let Ok(Some(current)) = workspace.node(staged.step.path) else { return false };
    [staged.step.before, staged.step.after].into_iter().flatten().any(|node| node.has_content_of(&current))
}

impl Staged<'_> {
    /// The folders in which the temporary file may be. A commit uses the staging folder, but a rollback stages beside
    /// the path, and so did onputer 0.4.
    fn possible_folders(&self) -> [&str; 2] {
        [self.staging_folder, relative::split(self.step.path.as_str()).0]
    }
}
