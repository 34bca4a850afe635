//! Deleting old tasks, and finding what the others still need of the store.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
};

use jiff::Timestamp;

use onputer_base::{hash::ContentHash, id::TaskId, platform};
use onputer_workspace::change::RecordId;

use super::History;
use crate::{
    index::{BelievedTime, Index},
    log::{HistoryError, Task, TaskFolder, clock, old_formats},
};

const DAY_MICROSECONDS: i64 = 24 * 60 * 60 * 1_000_000;
/// A longer step of the clock may be a wrong date as well as a time away.
const MAX_BELIEVED_STEP: i64 = 2 * DAY_MICROSECONDS;
/// A wrong date is put right sooner than this, since little on the web works with one.
const CONFIRMATION_TIME: i64 = DAY_MICROSECONDS;

/// Deletes the tasks that ended, with a known outcome, longer ago than the retention period. Says how many went.
pub fn delete_expired(history: &History) -> Result<usize, HistoryError> {
    delete_expired_at(history, clock::now())
}

pub(super) fn delete_expired_at(history: &History, now: Timestamp) -> Result<usize, HistoryError> {
    let retention_days = history.context.limits().retention_days;
    let believed = history.with_index(|index| note_time(index, now.as_microsecond()))?;
    if retention_days == 0 {
        return Ok(0);
    }
    let oldest = believed.saturating_sub(DAY_MICROSECONDS.saturating_mul(retention_days.into()));
    let ended = history.with_index(|index| index.tasks().ended_before(oldest))?;
    let folder = &history.context.settings.folder;
    // Each expired task, with those that it reversed. One that is damaged is left for the owner to look at.
    let mut expired = HashMap::new();
    for id in &ended {
        if let Ok(Some(task)) = Task::read(&history.context, *id) {
            expired.insert(*id, undone_tasks(&task));
        }
    }
    // An undo stays as long as what it reversed, which would otherwise seem to be in effect again.
    loop {
        let stays = |id: &TaskId| !expired.contains_key(id) && TaskFolder::new(folder, *id).path.exists();
        let kept: Vec<_> = expired.iter().filter(|(_, undone)| undone.iter().any(stays)).map(|(id, _)| *id).collect();
        if kept.is_empty() {
            break;
        }
        for id in kept {
            expired.remove(&id);
        }
    }

    // A task leaves in one step, so that a crash cannot leave half of it to look damaged.
    let bin = folder.join(".expired");
    let mut deleted = Vec::new();
    for id in ended.into_iter().filter(|id| expired.contains_key(id)) {
        let _ = platform::create_private_folder(&bin);
        if fs::rename(TaskFolder::new(folder, id).path, bin.join(id.to_string())).is_ok() {
            deleted.push(id);
        }
    }
    history.forget(&deleted)?;
    if bin.exists() {
        let _ = std::thread::Builder::new().spawn(|| fs::remove_dir_all(bin));
    }
    Ok(deleted.len())
}

/// Notes a reading of the clock, and gives the time that ages are counted up to.
fn note_time(index: &Index, now: i64) -> rusqlite::Result<i64> {
    let before = match index.tasks().believed_time()? {
        Some(noted) => noted,
        None => BelievedTime { believed: index.tasks().latest_update()?.unwrap_or(now), unconfirmed: None },
    };
    let after = with_reading(before, now);
    let intake = index.intake()?;
    intake.set_believed_time(after)?;
    intake.commit()?;
    Ok(after.believed)
}

/// A jump of the clock is believed only once the clock has gone on from there for a day.
fn with_reading(BelievedTime { mut believed, mut unconfirmed }: BelievedTime, now: i64) -> BelievedTime {
    if let Some(reading) = unconfirmed {
        if now >= reading + CONFIRMATION_TIME {
            believed = reading;
            unconfirmed = None;
        } else if now < reading {
            unconfirmed = None;
        }
    }
    if now <= believed + MAX_BELIEVED_STEP {
        BelievedTime { believed: now, unconfirmed: None }
    } else {
        BelievedTime { believed, unconfirmed: unconfirmed.or(Some(now)) }
    }
}

/// The tasks whose changes this one has reversed.
fn undone_tasks(task: &Task) -> Vec<TaskId> {
    let state = task.state();
    let mut tasks = Vec::new();
    for call in state.operations.iter().filter(|call| !state.records_of(call.operation_id).is_empty()) {
        tasks.extend(state.reversed_by(call.operation_id).map(|reversed| reversed.task_id));
        tasks.extend(old_formats::old_undo(&state, &task.folder, call).map(|undo| undo.target_task_id));
    }
    tasks
}

/// Every content that an `.undo` file names. Fails if one cannot be read, since it may name more. It asks the logs and
/// not the index, since what it leaves out is deleted.
pub fn needed_contents(history: &History) -> io::Result<HashSet<ContentHash>> {
    let mut needed = HashSet::new();
    for task_id in TaskFolder::ids(&history.context.settings.folder)? {
        let task = match history.peek(task_id) {
            Ok(task) => task,
            Err(HistoryError::TaskNotFound(_)) if history.unreadable().is_empty() => continue,
            Err(error) => return Err(io::Error::other(error)),
        };
        let state = task.state();
        // A write that is under way, or waits to be rolled back, needs its contents too.
        let mut files: HashSet<_> = state.plans.iter().map(|plan| (plan.operation_id, 0)).collect();
        files.extend(state.records().map(|record| (record.operation_id, record.part)));
        drop(state);
        for (operation_id, part) in files {
            match task.change_list(RecordId { task_id, operation_id, part }) {
                Ok(change_list) => needed.extend(change_list.contents()),
                // What is missing or damaged can never be undone.
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof
                    ) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(needed)
}
