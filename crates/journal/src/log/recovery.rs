//! Settling what a crash left in a task. Nothing is run again, and no process is signalled.

use std::path::Path;
use std::{fs, io};

use onputer_base::id::OperationId;
use onputer_workspace::change::{Batch, Rollback};
use onputer_workspace::store::Contents;

use super::draft::Draft;
use super::event::Event;
use super::state::{OperationState, TaskState};
use super::task::Task;
use super::undo_file::ChangeList;

/// Takes a batch back in the workspace with that root.
pub type RollBack<'a> = &'a (dyn Fn(&Path, CutShort) -> Rollback + Sync);

/// A write that a crash has cut short.
pub struct CutShort {
    pub batch: Batch<String>,
    /// Only an undo can have written a private file.
    pub is_undo: bool,
}

/// Does nothing to a task that was not cut short. What cannot be written now is written when there is room.
pub fn recover(task: &Task, roll_back: RollBack<'_>) -> io::Result<()> {
    let mut log = task.lock();
    let truncated_bytes = log.torn_bytes;
    if truncated_bytes == 0 && !log.state.is_busy() && log.state.automatic_closing().is_none() {
        return Ok(());
    }
    let operation_ids: Vec<_> = log.state.operations_in(OperationState::Pending).collect();
    let process_ids: Vec<_> = log.state.processes_in(|state| !state.is_finished()).collect();
    let mut draft = Draft::default();
    for &id in &operation_ids {
        let is_planned = log.state.plans_of(id).next().is_some();
        let is_committed = log.state.plans_of(id).any(|plan| plan.confirmed);
        if is_planned && !is_committed {
            roll_back_write(task, &log.state, id, roll_back, &mut draft);
        } else if !is_committed || log.state.has_temporary_undo_file(id) {
            let _ = fs::remove_file(task.folder.undo_file(id, 0));
        }
    }
    if truncated_bytes > 0 {
        draft.push(Event::TaskRecovered { operation_ids: Vec::new(), process_ids: Vec::new(), truncated_bytes });
    }
    if !operation_ids.is_empty() || !process_ids.is_empty() {
        draft.push(Event::TaskRecovered { operation_ids, process_ids, truncated_bytes: 0 });
    }
    task.append_or_defer(&mut log, draft)?;
    drop(log);
    task.sync()
}

/// The writes whose rollback found the workspace's folder away.
pub fn waiting_rollbacks(task: &Task) -> Vec<OperationId> {
    let state = &task.lock().state;
    let waiting = state.rollbacks.iter().filter(|report| report.paths.waiting).map(|report| report.operation_id);
    waiting.filter(|id| task.folder.undo_file(*id, 0).exists()).collect()
}

pub fn retry_rollbacks(task: &Task, roll_back: RollBack<'_>) {
    for id in waiting_rollbacks(task) {
        let mut draft = Draft::default();
        let was_tried = roll_back_write(task, &task.lock().state, id, roll_back, &mut draft);
        if was_tried {
            // If the new report cannot be written now, it is written when there is room.
            let _ = task.append_or_defer(&mut task.lock(), draft);
            let _ = task.sync();
        }
    }
}

/// Adds the report to the draft, and says whether the rollback could be tried.
fn roll_back_write(
    task: &Task,
    state: &TaskState,
    id: OperationId,
    roll_back: RollBack<'_>,
    draft: &mut Draft,
) -> bool {
    let undo_file = task.folder.undo_file(id, 0);
    // Originals that cannot be read never reached their barrier, so no file was touched.
    let Ok(write) = saved_batch(task, state, id) else {
        let _ = fs::remove_file(undo_file);
        return true;
    };
    let mut paths = roll_back(Path::new(&state.workspace_path), write);
    let is_waiting = paths.waiting;
    // This comes before the record, which a full disk may hold up: a second rollback could undo later work.
    if paths.failed.is_empty() && !is_waiting {
        let _ = fs::remove_file(undo_file);
    }
    for path in paths.restored.iter_mut().chain(&mut paths.left_alone).chain(&mut paths.failed) {
        *path = task.context.mask(path);
    }
    draft.push_for(id, Event::FileRolledBack(paths.into()));
    !is_waiting
}

fn saved_batch(task: &Task, state: &TaskState, id: OperationId) -> io::Result<CutShort> {
    let ChangeList { root, changes, reversals, .. } =
        task.folder.read_change_list(id, 0, state.undo_file_seal(id, 0))?;
    let mut contents = Contents::backed_by(task.context.store.clone());
    task.folder.read_inline_contents(id, 0, |hash, bytes| contents.insert(hash, bytes))?;
    Ok(CutShort { batch: Batch { id, root, changes, contents }, is_undo: !reversals.is_empty() })
}
