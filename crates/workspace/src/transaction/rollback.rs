//! Taking back whatever part of a batch was carried out.

use std::{
    collections::{HashMap, HashSet},
    io,
};

use super::placement::{AttributeSource, Progress, Schedule, Staged};
use crate::{
    Batch, Workspace, WorkspacePath,
    change::{Node, Rollback, Step},
    relative,
};

impl Workspace {
    /// Takes back a batch that a crash cut short, touching only files that still hold what the batch wrote. It can be
    /// cut short itself, and run again.
    pub fn roll_back(&self, batch: &Batch) -> Rollback {
        let everything =
            Progress { reached_paths: batch.steps().map(|step| step.path).collect(), has_reached_folders: true };
        self.roll_back_reached(batch, &everything)
    }

    /// As `roll_back`, for a commit that knows how far it came.
    pub(super) fn roll_back_reached(&self, batch: &Batch, progress: &Progress<'_>) -> Rollback {
        let Schedule { mut deletions, folders, placements } = Schedule::of(batch);
        let is_reached = |staged: &Staged<'_>| progress.reached_paths.contains(staged.step.path);
        deletions.retain(is_reached);
        let folders: Vec<_> =
            folders.iter().map(|step| Step { path: step.path, before: step.after, after: step.before }).collect();
        for step in &folders {
            if let Ok(Some(Node::Folder { mode })) = self.node(step.path) {
                self.make_folder_writable(step.path, mode);
            }
        }
        let folder_paths: HashSet<_> = folders.iter().map(|step| step.path).collect();
        let mut report = Rollback::default();
        // A moved file's attributes are now on its new copy alone, so it is staged again before that goes.
        let by_path: HashMap<_, _> = placements.iter().map(|staged| (staged.step.path, staged)).collect();
        let is_restaged = |old: &Staged<'_>| {
            old.move_counterpart.and_then(|new| by_path.get(new)).is_some_and(|new| self.stage_moved(old, new, batch))
        };
        let ready: Vec<_> = deletions.iter().map(is_restaged).collect();
        for staged in placements.iter().rev() {
            if is_reached(staged) {
                self.roll_back_step(staged, false, batch, &folder_paths, &mut report);
            } else {
                self.remove_temporary(staged);
            }
        }
        if progress.has_reached_folders {
            // A folder that cannot be made again shows in the files that were in it.
            let _ = self.apply_folder_steps(&folders);
        }
        for (staged, is_restaged) in deletions.iter().zip(ready).rev() {
            self.roll_back_step(staged, is_restaged, batch, &folder_paths, &mut report);
        }
        let _ = self.set_folder_modes(&folders);
        let _ = self.sync_folders(batch);
        for list in [&mut report.restored, &mut report.left_alone, &mut report.failed] {
            list.reverse();
        }
        report
    }

    /// Stages the old half of a move again, and says whether it now waits beside its place.
    fn stage_moved(&self, old: &Staged<'_>, new: &Staged<'_>, batch: &Batch) -> bool {
        let (Some(node), Ok(None)) = (old.step.before, self.node(old.step.path)) else { return false };
        let waiting = self.join(new.staging_folder).join(&new.temporary);
        let attribute_source = if waiting.is_file() { waiting } else { self.absolute(new.step.path) };
        self.remove_temporary(old);
        let parent = relative::split(old.step.path.as_str()).0;
        self.stage(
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
        &self,
        staged: &Staged<'_>,
        is_restaged: bool,
        batch: &Batch,
        folders: &HashSet<&WorkspacePath>,
        report: &mut Rollback,
    ) {
        let Staged { step, temporary, .. } = staged;
        let parent = relative::split(step.path.as_str()).0;
        if is_restaged && matches!(self.node(step.path), Ok(None)) && self.place(step.path, parent, temporary).is_ok() {
            report.restored.push(step.path.to_string());
            return;
        }
        self.remove_temporary(staged);
        let list = match self.node(step.path) {
            Ok(current) if Node::matches(current.as_ref(), step.before) => return,
            // The file was to replace this folder, and has not come.
            Ok(Some(Node::Folder { .. })) if step.before.is_none() && folders.contains(step.path) => return,
            Ok(current) if Node::matches(current.as_ref(), step.after) => {
                let restored = self.restore(staged, batch);
                self.remove_temporary(staged);
                if restored.is_ok() { &mut report.restored } else { &mut report.failed }
            }
            Ok(Some(Node::Folder { .. })) | Err(_) => &mut report.failed,
            Ok(_) => &mut report.left_alone,
        };
        list.push(step.path.to_string());
    }

    /// Gives a path what it held before the batch.
    fn restore(&self, Staged { step, temporary, .. }: &Staged<'_>, batch: &Batch) -> io::Result<()> {
        let Some(before) = step.before else { return self.delete(step.path) };
        let parent = relative::split(step.path.as_str()).0;
        let attribute_source = AttributeSource { path: &self.absolute(step.path), keeps_modified_time: false };
        self.stage(attribute_source, before, &batch.contents, parent, temporary)?;
        self.place(step.path, parent, temporary)
    }

    /// Removes a step's temporary file, wherever it may be.
    fn remove_temporary(&self, staged: &Staged<'_>) {
        for folder in staged.possible_folders() {
            let _ = self.open_folder(folder).and_then(|folder| folder.remove_file(&staged.temporary));
        }
    }

    /// Whether the root is the folder in which the batch was begun, and not an empty mount point or another drive.
    /// Some file systems number their folders anew at each mount, so traces of the batch count as well.
    pub fn is_home_of(&self, batch: &Batch) -> bool {
        let is_same_root = match batch.root {
            Some(identity) => identity != Default::default() && self.root_identity().is_ok_and(|root| root == identity),
            None => !self.would_be_empty(&WorkspacePath::default(), |_| false),
        };
        let Schedule { deletions, placements, .. } = Schedule::of(batch);
        is_same_root || deletions.iter().chain(&placements).any(|staged| self.has_trace(staged))
    }

    fn has_trace(&self, staged: &Staged<'_>) -> bool {
        let holds_temporary =
            |folder| self.open_folder(folder).and_then(|folder| folder.symlink_metadata(&staged.temporary)).is_ok();
        if staged.possible_folders().into_iter().any(holds_temporary) {
            return true;
        }
        let Ok(Some(current)) = self.node(staged.step.path) else { return false };
        [staged.step.before, staged.step.after].into_iter().flatten().any(|node| node.has_content_of(&current))
    }
}

impl Staged<'_> {
    /// The folders in which the temporary file may be. A commit uses the staging folder, but a rollback stages beside
    /// the path, and so did onputer 0.4.
    fn possible_folders(&self) -> [&str; 2] {
        [self.staging_folder, relative::split(self.step.path.as_str()).0]
    }
}
