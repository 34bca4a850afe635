//! Opening a store: the writer's lock, and settling what a crash left behind.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::Path,
    time::Duration,
};

use onputer_base::{id::OperationId, platform};
use onputer_workspace::change::{Batch, Rollback};

use super::{
    event::Event,
    folder::Stored,
    state::{OperationState, State},
    task::Draft,
};
use crate::history::{OpenError, Task};

/// onputer 0.3 locks with a directory that it touches every five seconds.
const OLD_LOCK_LIFETIME: Duration = Duration::from_secs(15);

/// Takes a batch back in the workspace with that root.
pub type RollBack<'a> = &'a (dyn Fn(&Path, Batch<String>) -> Rollback + Sync);

/// The system releases the lock when the file is closed, however the process ends.
pub fn lock(folder: &Path) -> Result<File, OpenError> {
    if folder.is_symlink() {
        return Err(OpenError::Link(folder.to_owned()));
    }
    platform::create_private_folder(folder).map_err(OpenError::io(folder))?;
    let touched = fs::metadata(folder.join(".writer.lock")).and_then(|metadata| metadata.modified());
    let age = touched.map(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()));
    if age.is_ok_and(|age| age < OLD_LOCK_LIFETIME) {
        return Err(OpenError::Locked(folder.to_owned()));
    }
    let path = folder.join(".lock");
    let file = platform::create_private_file(&path).map_err(OpenError::io(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(OpenError::Locked(folder.to_owned())),
        Err(TryLockError::Error(error)) => Err(OpenError::io(&path)(error)),
    }
}

/// Whether another process has it open. Finding that out takes the lock for an instant.
pub fn is_in_use(folder: &Path) -> bool {
    folder.is_dir() && matches!(lock(folder), Err(OpenError::Locked(_)))
}

impl Task {
    pub(crate) fn needs_recovery(stored: &Stored) -> bool {
        stored.torn_bytes > 0 || stored.state.is_busy() || stored.state.automatic_closing().is_some()
    }

    /// Nothing is run again and no process is signalled. What cannot be written now is written when there is room.
    pub(crate) fn recover(&self, truncated_bytes: u64, roll_back: RollBack<'_>) -> io::Result<()> {
        let mut log = self.lock();
        let operation_ids: Vec<_> = log.state.operations_in(OperationState::Pending).collect();
        let process_ids: Vec<_> = log.state.processes_in(|state| !state.is_finished()).collect();
        let mut draft = Draft::default();
        let committed = log.state.committed_operations();
        for &id in &operation_ids {
            let is_committed = committed.contains(&id);
            if !is_committed && log.state.plans.iter().any(|plan| plan.operation_id == id) {
                self.roll_back(id, &log.state, roll_back, &mut draft);
            } else if !is_committed || log.state.has_temporary_undo_file(id) {
                let _ = fs::remove_file(self.folder.originals(id, 0));
            }
        }
        if truncated_bytes > 0 {
            draft.push(Event::TaskRecovered { operation_ids: Vec::new(), process_ids: Vec::new(), truncated_bytes });
        }
        if !operation_ids.is_empty() || !process_ids.is_empty() {
            draft.push(Event::TaskRecovered { operation_ids, process_ids, truncated_bytes: 0 });
        }
        self.append_outcome(&mut log, draft)?;
        drop(log);
        self.sync()
    }

    /// The writes whose rollback found the workspace's folder away.
    pub(crate) fn waiting_rollbacks(&self) -> Vec<OperationId> {
        let state = &self.lock().state;
        let waiting = state.rollbacks.iter().filter(|report| report.paths.waiting).map(|report| report.operation_id);
        waiting.filter(|id| self.folder.originals(*id, 0).exists()).collect()
    }

    /// Says whether any of them still waits.
    pub(crate) fn retry_rollbacks(&self, roll_back: RollBack<'_>) -> bool {
        for id in self.waiting_rollbacks() {
            let mut draft = Draft::default();
            let was_tried = self.roll_back(id, &self.lock().state, roll_back, &mut draft);
            if was_tried {
                // If the new report cannot be written now, it is written when there is room.
                let _ = self.append_outcome(&mut self.lock(), draft);
                let _ = self.sync();
            }
        }
        !self.waiting_rollbacks().is_empty()
    }

    /// Adds the report to the draft, and says whether the rollback could be tried.
    fn roll_back(&self, operation_id: OperationId, state: &State, roll_back: RollBack<'_>, draft: &mut Draft) -> bool {
        let originals = self.folder.originals(operation_id, 0);
        // Originals that cannot be read never reached their barrier, so no file was touched.
        let Ok(batch) = self.saved_batch(state, operation_id) else {
            let _ = fs::remove_file(originals);
            return true;
        };
        let mut paths = roll_back(Path::new(&state.workspace_path), batch);
        let is_waiting = paths.waiting;
        // This comes before the record, which a full disk may hold up: a second rollback could undo later work.
        if paths.failed.is_empty() && !is_waiting {
            let _ = fs::remove_file(originals);
        }
        for path in paths.restored.iter_mut().chain(&mut paths.left_alone).chain(&mut paths.failed) {
            *path = self.shared.redactor.mask(path).into_owned();
        }
        draft.push_for(operation_id, Event::FileRolledBack(paths.into()));
        !is_waiting
    }
}
