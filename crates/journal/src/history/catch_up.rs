//! Bringing the index up to date with the logs. A log is verified whenever it is read.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_base::parallel;
use onputer_workspace::Stamp;

use crate::index::{Index, IndexError, IndexedLog, TaskRows};
use crate::log::{LogContext, OpenError, Task, TaskFolder};

/// A smaller history is verified whole in a few milliseconds, which finds even damage that leaves a stamp as it was.
const MIN_TASKS_TO_TRUST_STAMPS: usize = 200;
/// So many tasks are read side by side, and are in memory at once.
const TASKS_PER_BATCH: usize = 256;

/// The tasks that are in memory. There is never more than one of each, so they can be written to.
pub type LoadedTasks = HashMap<TaskId, Arc<Task>>;

#[derive(Default)]
pub struct FolderScan {
    /// The tasks that were read from the disk, and in which something is under way or was cut short.
    pub unsettled: Vec<Arc<Task>>,
    /// The tasks that had to be left out.
    pub problems: Vec<(TaskId, OpenError)>,
}

/// A log as it is on the disk now.
pub struct VerifiedLog {
    pub task: Task,
    /// Given if the task is at rest, and any later change is sure to show in the stamp.
    pub stamp: Option<i64>,
}

/// `None` if the task was never acknowledged to anyone.
pub fn verify_log(context: &Arc<LogContext>, id: TaskId) -> Result<Option<VerifiedLog>, OpenError> {
    let now = Stamp::now();
    let stamp = log_stamp(context, id).filter(|stamp| stamp.is_settled(now));
    let Some(task) = Task::read(context, id)? else { return Ok(None) };
    let stamp = if task.is_at_rest() { stamp.as_ref().map(digest) } else { None };
    Ok(Some(VerifiedLog { task, stamp }))
}

fn log_stamp(context: &LogContext, id: TaskId) -> Option<Stamp> {
    Stamp::at(&TaskFolder::new(&context.settings.folder, id).log()).ok()
}

fn digest(stamp: &Stamp) -> i64 {
    stamp.digest().cast_signed()
}

/// Adds what this server has appended since the last call.
pub fn add_new_events(
    index: &Index,
    context: &LogContext,
    loaded: impl Fn(TaskId) -> Option<Arc<Task>>,
) -> Result<(), IndexError> {
    let changed = mem::take(&mut *context.changed_tasks.lock());
    if changed.is_empty() {
        return Ok(());
    }
    let mut intake = index.intake()?;
    for task in changed.into_iter().filter_map(loaded) {
        let known_events = index.tasks().log(task.id())?.map_or(0, |log| log.events);
        intake.add(TaskRows::new(&task, known_events, context.settings.role_of))?;
    }
    Ok(intake.commit()?)
}

/// Makes the index agree with the task folders `ids`, which are in order. It reads each log whose stamp has changed,
/// and writes to none. The tasks in `loaded` are taken from the memory.
pub fn scan_folders(
    index: &Index,
    context: &Arc<LogContext>,
    ids: &[TaskId],
    loaded: &LoadedTasks,
) -> Result<FolderScan, IndexError> {
    for id in index.tasks().damaged_records()? {
        if let Ok(Some(task)) = Task::read(context, id.task_id)
            && task.change_list(id).is_ok()
        {
            return Err(IndexError::OutOfStep);
        }
    }
    let stamps = index.tasks().stamps()?;
    let mut intake = index.intake()?;
    for id in stamps.keys().filter(|id| ids.binary_search(id).is_err() && !loaded.contains_key(id)) {
        intake.remove(*id)?;
    }
    let trusts_stamps = ids.len() >= MIN_TASKS_TO_TRUST_STAMPS;
    let unchanged = parallel::map(ids, |id| match stamps.get(id) {
        Some(Some(verified)) if trusts_stamps => log_stamp(context, *id).is_some_and(|now| digest(&now) == *verified),
        _ => false,
    });
    let mut to_read = Vec::new();
    for (id, is_unchanged) in ids.iter().zip(unchanged) {
        if !is_unchanged {
            to_read.push((*id, index.tasks().log(*id)?));
        }
    }

    let mut scan = FolderScan::default();
    let latest_undo = if to_read.is_empty() { None } else { intake.latest_undo()? };
    for batch in to_read.chunks(TASKS_PER_BATCH) {
        let readings = parallel::map(batch, |(id, indexed)| read(context, *id, *indexed, loaded));
        for (&(id, indexed), reading) in batch.iter().zip(readings) {
            let Reading { rows, last_hash, stamp, unsettled } = match reading {
                Ok(Some(reading)) => reading,
                Ok(None) => {
                    intake.remove(id)?;
                    continue;
                }
                Err(problem) => {
                    intake.remove(id)?;
                    scan.problems.push((id, problem));
                    continue;
                }
            };
            match rows {
                NewRows::None => {}
                NewRows::Some(rows) if indexed.is_none() && is_before(&rows, latest_undo) => {
                    return Err(IndexError::OutOfStep);
                }
                NewRows::Some(rows) => intake.add(rows)?,
                NewRows::OfAnotherLog => return Err(IndexError::OutOfStep),
            }
            if let Some(stamp) = stamp {
                intake.set_stamp(id, last_hash, stamp)?;
            }
            scan.unsettled.extend(unsettled);
        }
    }
    intake.commit()?;
    Ok(scan)
}

/// What one task adds to the index.
struct Reading {
    rows: NewRows,
    last_hash: ContentHash,
    stamp: Option<i64>,
    unsettled: Option<Arc<Task>>,
}

enum NewRows {
    None,
    Some(TaskRows),
    /// The log is not a continuation of the one that the index has.
    OfAnotherLog,
}

fn read(
    context: &Arc<LogContext>,
    id: TaskId,
    indexed: Option<IndexedLog>,
    loaded: &LoadedTasks,
) -> Result<Option<Reading>, OpenError> {
    let (task, stamp) = match loaded.get(&id) {
        Some(task) => (task.clone(), None),
        None => match verify_log(context, id)? {
            Some(VerifiedLog { task, stamp }) => (Arc::new(task), stamp),
            None => return Ok(None),
        },
    };
    let last_hash = task.last_hash();
    let events = task.state().event_count;
    let rows = match indexed {
        Some(indexed) if indexed.last_hash == last_hash => NewRows::None,
        Some(indexed) if indexed.events >= events => NewRows::OfAnotherLog,
        _ => NewRows::Some(TaskRows::new(&task, indexed.map_or(0, |log| log.events), context.settings.role_of)),
    };
    let unsettled = if task.is_at_rest() || loaded.contains_key(&id) { None } else { Some(task) };
    Ok(Some(Reading { rows, last_hash, stamp, unsettled }))
}

fn is_before(rows: &TaskRows, order: Option<i64>) -> bool {
    rows.earliest_order().zip(order).is_some_and(|(earliest, order)| earliest < order)
}
