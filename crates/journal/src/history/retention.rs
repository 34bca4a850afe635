//! Deleting old tasks, and finding what the others still need of the store.

use std::collections::{HashMap, HashSet};
use std::{fs, io};

use jiff::Timestamp;
use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_base::platform;
use onputer_workspace::change::RecordId;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::History;
use crate::log::{HistoryError, Task, TaskFolder, clock, old_formats};

const DAY_MICROSECONDS: i64 = 24 * 60 * 60 * 1_000_000;
/// A longer step of the clock may be a wrong date as well as a time away.
const MAX_BELIEVED_STEP: i64 = 2 * DAY_MICROSECONDS;
/// A wrong date is put right sooner than this, since little on the web works with one.
const CONFIRMATION_TIME: i64 = DAY_MICROSECONDS;
const CLOCK_FORMAT_VERSION: u32 = 1;

/// `clock.json`: what retention knows of the clock, in microseconds since 1970. It cannot be derived from the logs, whose
/// times may be wrong too.
#[derive(Serialize, Deserialize)]
struct BelievedTime {
    v: u32,
    believed: i64,
    /// A reading that is too far past that to be believed yet.
    unconfirmed: Option<i64>,
}

impl BelievedTime {
    /// A jump of the clock is believed only once the clock has gone on from there for a day.
    fn add_reading(&mut self, now: i64) {
        if let Some(reading) = self.unconfirmed {
            if now >= reading.saturating_add(CONFIRMATION_TIME) {
                self.believed = reading;
                self.unconfirmed = None;
            } else if now < reading {
                self.unconfirmed = None;
            }
        }
        if now <= self.believed.saturating_add(MAX_BELIEVED_STEP) {
            self.believed = now;
            self.unconfirmed = None;
        } else {
            self.unconfirmed.get_or_insert(now);
        }
    }
}

/// Deletes the tasks that ended, with a known outcome, longer ago than the retention period. Says how many went.
pub fn delete_expired(history: &History) -> Result<usize, HistoryError> {
    delete_expired_at(history, clock::now())
}

pub(super) fn delete_expired_at(history: &History, now: Timestamp) -> Result<usize, HistoryError> {
    let retention_days = history.context.limits().retention_days;
    if retention_days == 0 {
        return Ok(0);
    }
    let believed = note_time(history, now.as_microsecond())?;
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
fn note_time(history: &History, now: i64) -> Result<i64, HistoryError> {
    let path = history.context.settings.folder.join("clock.json");
    let mut time = match serde_json::from_slice::<BelievedTime>(&fs::read(&path).unwrap_or_default()) {
        Ok(stored) if stored.v == CLOCK_FORMAT_VERSION => stored,
        _ => {
            let believed = history.with_index(|index| index.tasks().latest_update())?.unwrap_or(now);
            BelievedTime { v: CLOCK_FORMAT_VERSION, believed, unconfirmed: None }
        }
    };
    time.add_reading(now);
    // A full disk must not hold up retention, which may be what frees it.
    if let Err(error) = platform::replace_file(&path, json!(time).to_string().as_bytes(), platform::create_private_file)
    {
        tracing::warn!("{} cannot be written: {error}", path.display());
    }
    Ok(time.believed)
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
