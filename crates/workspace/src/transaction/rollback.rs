//! Taking back whatever part of a batch was carried out.

use std::collections::HashSet;
use std::io;

use super::hard_links;
use super::placement::{
    NewFile, Progress, Schedule, Staged, apply_folder_steps, contents_on_disk, copy_across_volumes, delete_file,
    finish_folders, make_folder_writable, move_into_place, set_aside, stage, sync_folders,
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

/// As `roll_back_batch`, for a commit that knows how far it came.
pub(super) fn roll_back_reached(workspace: &Workspace, batch: &Batch, progress: &Progress<'_>) -> Rollback {
    let Schedule { mut deletions, folders, placements } = Schedule::of(batch);
    let is_reached = |staged: &Staged<'_>| progress.reached_paths.contains(staged.step.path);
    deletions.retain(is_reached);
    let folders: Vec<_> =
        folders.iter().map(|step| Step { path: step.path, before: step.after, after: step.before }).collect();
    for step in &folders {
        if let Ok(Some(Node::Folder { mode, .. })) = workspace.node(step.path) {
            make_folder_writable(workspace, step.path, mode);
        }
    }
    let folder_paths: HashSet<_> = folders.iter().map(|step| step.path).collect();
    let mut report = Rollback::default();
    for staged in placements.iter().rev() {
        if staged.is_rename {
            if is_reached(staged) {
                take_back_arrival(workspace, staged, &mut report);
            }
        } else if is_reached(staged) {
            roll_back_step(workspace, staged, batch, &folder_paths, &mut report);
        } else {
            remove_temporary(workspace, staged);
        }
    }
    if progress.has_reached_folders {
        // A folder that cannot be made again shows in the files that were in it.
        let _ = apply_folder_steps(workspace, &folders);
    }
    for staged in deletions.iter().rev() {
        if !staged.is_rename || !take_back_departure(workspace, staged, &mut report) {
            roll_back_step(workspace, staged, batch, &folder_paths, &mut report);
        }
    }
    let _ = finish_folders(workspace, &folders);
    let _ = sync_folders(workspace, batch);
    for list in [&mut report.restored, &mut report.left_alone, &mut report.failed] {
        list.reverse();
    }
    report
}

/// Gives a renamed file that has reached its new path its temporary name again.
fn take_back_arrival(workspace: &Workspace, staged: &Staged<'_>, report: &mut Rollback) {
    let list = match workspace.node(staged.step.path) {
        _ if is_set_aside(workspace, staged) => return,
        Ok(None | Some(Node::Folder { .. })) => return,
        Ok(current) if !Node::matches(current.as_ref(), staged.step.after) => &mut report.left_alone,
        Ok(_) if set_aside(workspace, staged).is_ok() => &mut report.restored,
        _ => &mut report.failed,
    };
    list.push(staged.step.path.to_string());
}

/// Takes a renamed file from its temporary name back to its old path. Gives false if no such file is needed, and the
/// temporary one may be deleted.
fn take_back_departure(workspace: &Workspace, staged: &Staged<'_>, report: &mut Rollback) -> bool {
    let Staged { step, temporary, staging_folder, move_counterpart, .. } = staged;
    if !is_set_aside(workspace, staged) {
        return false;
    }
    let list = match (workspace.node(step.path), move_counterpart) {
        (Ok(None), _) if return_from_aside(workspace, staged).is_ok() => &mut report.restored,
        (Ok(current), _) if Node::matches(current.as_ref(), step.before) => return false,
        // The old path has been taken meanwhile, and the file must not stay under a name that nobody looks for.
        (_, Some(new_path))
            if matches!(workspace.node(new_path), Ok(None))
                && move_into_place(workspace, new_path, staging_folder, temporary).is_ok() =>
        {
            &mut report.left_alone
        }
        _ => &mut report.failed,
    };
    list.push(step.path.to_string());
    true
}

fn is_set_aside(workspace: &Workspace, staged: &Staged<'_>) -> bool {
    workspace.open_folder(staged.staging_folder).and_then(|folder| folder.symlink_metadata(&staged.temporary)).is_ok()
}

fn return_from_aside(workspace: &Workspace, staged: &Staged<'_>) -> io::Result<()> {
    let Staged { step, temporary, staging_folder, .. } = staged;
    match move_into_place(workspace, step.path, staging_folder, temporary) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let aside = WorkspacePath(relative::join(staging_folder, temporary));
            let _ = workspace.open_folder(staged.parent()).and_then(|folder| folder.remove_file(temporary));
            copy_across_volumes(workspace, &aside, staged.parent(), temporary)?;
            move_into_place(workspace, step.path, staged.parent(), temporary)?;
            delete_file(workspace, &aside)
        }
        moved => moved,
    }
}

/// Takes one step back, and reports how that went.
fn roll_back_step(
    workspace: &Workspace,
    staged: &Staged<'_>,
    batch: &Batch,
    folders: &HashSet<&WorkspacePath>,
    report: &mut Rollback,
) {
    let step = &staged.step;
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
    // If only the mode or the attributes were changed, a large content was not saved.
    let in_place = contents_on_disk(workspace, step.path, before);
    let has_same_content = step.after.is_some_and(|after| after.has_content_of(before));
    let contents = if has_same_content { &in_place } else { &batch.contents };
    let new_file = NewFile { node: before, contents, replaced: step.path, gets_old_time: true };
    stage(workspace, &new_file, parent, temporary)?;
    move_into_place(workspace, step.path, parent, temporary)
}

/// Removes a step's temporary file, wherever it may be.
fn remove_temporary(workspace: &Workspace, staged: &Staged<'_>) {
    for folder in staged.possible_folders() {
        let Ok(folder) = workspace.open_folder(folder) else { continue };
        let _ = folder.remove_file(&staged.temporary);
        let _ = folder.remove_file(&hard_links::waiting_name(&staged.temporary));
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
        [self.staging_folder, self.parent()]
    }
}
