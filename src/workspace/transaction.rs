//! The one way files are changed: check, journal, stage, sync, rename, journal; and back again if that fails.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    panic::{self, AssertUnwindSafe},
};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, OpenOptions};

use super::{
    Batch, Change, FileError, MAX_WRITE_BYTES, Version, Workspace, WorkspacePath, WriteLocks, fault, fold, lock::Held,
    path::if_present, relative,
};
use crate::{
    change::{Rollback, Step},
    hash::ContentHash,
    id::OperationId,
    parallel, platform,
    text::brief_list,
};

/// Both sides of every file in a batch are in memory at once.
const MAX_BATCH_BYTES: u64 = 256 * 1024 * 1024;

/// Where a commit reports to.
pub trait Journal {
    /// Makes the batch durable, so that a later start can roll it back. No file has been touched yet.
    fn planned(&mut self, batch: &Batch) -> io::Result<()>;
    /// Every file is in place and synced.
    fn changed(&mut self) -> io::Result<()>;
    /// Every file is as it was.
    fn rolled_back(&mut self);
}

/// The right to change certain paths. Hold it from the first read to the commit, or another call could change a
/// file that has just been checked.
pub struct Writer<'a> {
    workspace: &'a Workspace,
    held: Held<'a>,
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// Folders to remove if the changes leave them empty.
    pub prune: BTreeSet<WorkspacePath>,
}

impl Workspace {
    pub fn lock<'a, 'p>(
        &'a self,
        locks: &'a WriteLocks,
        paths: impl IntoIterator<Item = &'p WorkspacePath>,
    ) -> Writer<'a> {
        let keys = paths.into_iter().map(|path| self.lock_key(path)).collect();
        Writer { workspace: self, held: locks.acquire(keys) }
    }

    fn lock_key(&self, path: &WorkspacePath) -> String {
        fold(&self.absolute(path).to_string_lossy())
    }
}

impl Writer<'_> {
    pub fn read(&self, path: &WorkspacePath) -> Result<Option<Version>, FileError> {
        self.workspace.read_if_present(path, MAX_WRITE_BYTES)
    }

    /// As `read`, for a name that may differ from `other` only by case. Where case does not count, both names
    /// open the same file, and it belongs to the one that the disk spells.
    pub fn read_beside(
        &self,
        path: &WorkspacePath,
        other: Option<&WorkspacePath>,
    ) -> Result<Option<Version>, FileError> {
        let is_twin = other.is_some_and(|other| fold(other.as_str()) == fold(path.as_str()));
        if is_twin && !self.workspace.is_spelt_so(path) { Ok(None) } else { self.read(path) }
    }

    /// Reads a file that must exist and be the one the caller saw.
    pub fn read_expecting(&self, path: &WorkspacePath, expected: Option<ContentHash>) -> Result<Version, FileError> {
        let version = self.workspace.read(path, MAX_WRITE_BYTES)?;
        match expected {
            None => Err(FileError::HashRequired(path.to_string())),
            Some(hash) if hash != ContentHash::of(&version.bytes) => Err(FileError::StaleHash(path.to_string())),
            Some(_) => Ok(version),
        }
    }

    /// The checks that a dry run shares with a commit.
    pub fn check(&self, plan: &Plan) -> Result<(), FileError> {
        let sides = plan.changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
        FileError::check_size("the batch", sides.map(|side| side.bytes.len() as u64).sum(), MAX_BATCH_BYTES)?;
        let mut written = plan.changes.iter().filter_map(|change| change.after.as_ref());
        written
            .try_for_each(|after| FileError::check_size(after.path.as_str(), after.bytes.len() as u64, MAX_WRITE_BYTES))
    }

    pub fn commit(self, id: OperationId, plan: Plan, journal: &mut dyn Journal) -> Result<(), FileError> {
        self.check(&plan)?;
        let workspace = self.workspace;
        let mut parents = BTreeSet::new();
        for step in plan.changes.iter().flat_map(Change::steps) {
            assert!(
                self.held.covers(&workspace.lock_key(step.path)),
                "a plan may change only the paths that were locked"
            );
            if step.before.is_none() {
                parents.extend(step.path.parents());
            }
        }
        let is_missing =
            |folder: &WorkspacePath| matches!(if_present(workspace.open_folder(folder.as_str())), Ok(None));
        let new_folders = parents.into_iter().filter(is_missing).collect();
        let batch = Batch { id, changes: plan.changes, new_folders };
        fault::step().and_then(|()| journal.planned(&batch)).map_err(FileError::HistoryUnavailable)?;

        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            workspace.carry_out(&batch, &plan.prune)?;
            fault::step().and_then(|()| journal.changed()).map_err(FileError::HistoryUnavailable)
        }));
        if let Ok(Ok(())) = outcome {
            return Ok(());
        }
        let Rollback { failed, .. } = workspace.roll_back(&batch);
        if failed.is_empty() {
            journal.rolled_back();
        }
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)).map_err(|cause| match failed.is_empty() {
            true => cause,
            false => FileError::RollbackIncomplete { cause: cause.into(), paths: brief_list(&failed, 50) },
        })
    }
}

/// A step, and the name under which its new content waits beside it.
struct Staged<'a> {
    step: Step<'a, WorkspacePath>,
    temporary: String,
}

/// Deletions come first, because where case does not count `a` has to go before `A` can come.
fn in_commit_order(batch: &Batch) -> Vec<Staged<'_>> {
    let staged = |(index, step)| Staged { step, temporary: format!(".onputer-{}-{index}.tmp", batch.id) };
    let mut steps: Vec<_> = batch.steps().enumerate().map(staged).collect();
    steps.sort_by_key(|staged| staged.step.after.is_some());
    steps
}

impl Workspace {
    fn carry_out(&self, batch: &Batch, prune: &BTreeSet<WorkspacePath>) -> Result<(), FileError> {
        let steps = in_commit_order(batch);
        parallel::overlapped(&steps, |Staged { step, temporary }| {
            let staged = step.after.map_or(Ok(()), |after| fault::step().and_then(|()| self.stage(after, temporary)));
            staged.map_err(FileError::io(step.path.as_str()))
        })?;
        for Staged { step, temporary } in &steps {
            // As late as possible: the lock keeps out our own writes, but not the user's editor.
            match (self.current(step.path)?, step.before) {
                (Some(_), None) => return Err(FileError::AlreadyExists(step.path.to_string())),
                (current, before) if !holds(current.as_ref(), before) => {
                    return Err(FileError::StaleHash(step.path.to_string()));
                }
                _ => {}
            }
            let placed =
                fault::step().and_then(|()| self.place(step.path.as_str(), step.after.map(|_| temporary.as_str())));
            placed.map_err(FileError::io(step.path.as_str()))?;
        }
        self.remove_empty_folders(prune.iter().map(WorkspacePath::as_str));
        fault::step().and_then(|()| self.sync_folders(batch)).map_err(FileError::io("the changed folders"))
    }

    /// Undoes whatever part of a batch was carried out, touching only files that still hold what it wrote.
    /// It can be cut short and run again.
    pub fn roll_back(&self, batch: &Batch) -> Rollback {
        let mut report = Rollback::default();
        for Staged { step, temporary } in in_commit_order(batch).iter().rev() {
            let discard = || {
                self.open_folder(relative::split(step.path.as_str()).0).and_then(|folder| folder.remove_file(temporary))
            };
            let _ = discard();
            let list = match self.current(step.path) {
                Ok(current) if holds(current.as_ref(), step.before) => continue,
                Ok(current) if holds(current.as_ref(), step.after) => {
                    let staged = step.before.map_or(Ok(()), |before| self.stage(before, temporary));
                    let placed =
                        staged.and_then(|()| self.place(step.path.as_str(), step.before.map(|_| temporary.as_str())));
                    let _ = discard();
                    if placed.is_ok() { &mut report.restored } else { &mut report.failed }
                }
                Ok(_) => &mut report.left_alone,
                Err(_) => &mut report.failed,
            };
            list.insert(0, step.path.to_string());
        }
        self.remove_empty_folders(batch.new_folders.iter().map(WorkspacePath::as_str));
        let _ = self.sync_folders(batch);
        report
    }

    fn current(&self, path: &WorkspacePath) -> Result<Option<Version>, FileError> {
        platform::retry(
            || self.read_if_present(path, MAX_WRITE_BYTES),
            |error| matches!(error, FileError::FileInUse(_)),
        )
    }

    fn create_folder(&self, path: &str) -> io::Result<Dir> {
        relative::names(path).try_fold(self.open_folder("")?, |folder, name| {
            if let Some(existing) = if_present(folder.open_dir_nofollow(name))? {
                return Ok(existing);
            }
            match folder.create_dir(name) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => folder.open_dir_nofollow(name),
            }
        })
    }

    fn stage(&self, version: &Version, temporary: &str) -> io::Result<()> {
        let create = || {
            let folder = self.create_folder(relative::split(version.path.as_str()).0)?;
            folder.open_with(temporary, OpenOptions::new().write(true).create_new(true))
        };
        // Another write may prune the folder in the instant that it is empty.
        let mut file = if_present(create())?.map_or_else(create, Ok)?.into_std();
        let replaced = self.absolute(&version.path);
        // Before the content goes in, so that a private file is never readable by others.
        platform::take_over_access(&file, &replaced.with_file_name(temporary), &replaced, version.mode)?;
        file.write_all(&version.bytes)?;
        file.sync_all()
    }

    /// Renames a staged file into place or, without one, deletes the path.
    fn place(&self, path: &str, temporary: Option<&str>) -> io::Result<()> {
        let (parent, name) = relative::split(path);
        let folder = self.open_folder(parent)?;
        let attempt =
            || temporary.map_or_else(|| folder.remove_file(name), |staged| folder.rename(staged, &folder, name));
        platform::retry(attempt, platform::is_in_use)
    }

    /// Takes the folders parents first.
    fn remove_empty_folders<'a>(&self, folders: impl DoubleEndedIterator<Item = &'a str>) {
        for (parent, name) in folders.rev().filter(|folder| !folder.is_empty()).map(relative::split) {
            let _ = self.open_folder(parent).and_then(|folder| folder.remove_dir(name));
        }
    }

    fn sync_folders(&self, batch: &Batch) -> io::Result<()> {
        let paths =
            batch.steps().map(|step| step.path.as_str()).chain(batch.new_folders.iter().map(WorkspacePath::as_str));
        let holders =
            paths.filter_map(|path| relative::parents(path).map(|parent| self.join(parent)).find(|at| at.is_dir()));
        let folders: Vec<_> = holders.collect::<BTreeSet<_>>().into_iter().collect();
        parallel::overlapped(&folders, |folder| if_present(platform::sync_folder(folder)).map(drop))
    }
}

fn holds(current: Option<&Version>, wanted: Option<&Version>) -> bool {
    match (current, wanted) {
        (Some(current), Some(wanted)) => {
            current.bytes == wanted.bytes && current.mode.zip(wanted.mode).is_none_or(|(has, wants)| has == wants)
        }
        (current, wanted) => current.is_none() && wanted.is_none(),
    }
}
