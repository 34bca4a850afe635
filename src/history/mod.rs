//! The hash-chained record of what was done, in format v1. Knows no tool, and touches no workspace file.

mod artifact;
mod caller;
mod canonical;
mod error;
mod event;
mod folder;
mod image;
pub mod inspect;
mod operation;
mod originals;
mod output;
mod recovery;
mod state;
mod summary;
mod task;
#[cfg(test)]
mod tests;

use std::{
    cmp::Reverse,
    collections::HashMap,
    fs::{self, File},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use artifact::ArtifactPage;
pub use error::{Damage, HistoryError, OpenError};
pub use event::{ArtifactKind, ContextKind, Outcome, Time};
pub use image::Image;
use jiff::{SignedDuration, Timestamp};
pub use operation::{Begun, Context, Operation, Replay, Request};
pub use output::ProcessLog;
use parking_lot::{Mutex, RwLock};
pub use state::{OperationState, ProcessRecord, TaskStatus};
pub use summary::{CallRecord, Summary};
pub use task::Task;

use crate::{
    access::Connection,
    hash::ContentHash,
    id::{ProcessId, TaskId},
    parallel, platform,
    redact::Redactor,
};

pub struct Settings {
    pub folder: PathBuf,
    pub artifact_max_bytes: usize,
    /// 0 keeps everything.
    pub retention_days: u32,
    /// Whether originals outlive their write, for undo.
    pub keep_originals: bool,
}

/// The workspace that a task belongs to.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub key: ContentHash,
    pub root: &'a Path,
    /// Who is opening a task in it, if not the owner.
    pub connection: Option<&'a Connection>,
}

struct Shared {
    settings: Settings,
    redactor: Arc<Redactor>,
    /// In the order they started.
    processes: Mutex<Vec<ProcessEntry>>,
}

#[derive(Clone, Copy)]
struct ProcessEntry {
    process_id: ProcessId,
    task_id: TaskId,
    workspace_key: Option<ContentHash>,
}

impl ProcessEntry {
    fn new(process_id: ProcessId, task: &Task) -> Self {
        Self { process_id, task_id: task.id(), workspace_key: task.workspace_key }
    }
}

pub struct History {
    shared: Arc<Shared>,
    tasks: RwLock<HashMap<TaskId, Arc<Task>>>,
    _lock: File,
}

impl History {
    pub fn open(
        settings: Settings,
        redactor: Arc<Redactor>,
        roll_back: recovery::RollBack<'_>,
    ) -> Result<Self, OpenError> {
        let lock = recovery::lock(&settings.folder)?;
        let shared = Arc::new(Shared { settings, redactor, processes: Mutex::default() });
        // Every log is verified before any is touched.
        let loaded = recovery::load_all(&shared.settings.folder, |folder, stored| {
            let stored = stored?;
            let torn_bytes = Task::needs_recovery(&stored).then_some(stored.torn_bytes);
            Ok((Arc::new(Task::from_stored(shared.clone(), folder, stored)), torn_bytes))
        })?;
        let loaded = loaded.into_iter().collect::<Result<Vec<_>, OpenError>>()?;
        let interrupted: Vec<_> = loaded.iter().filter_map(|(task, torn_bytes)| Some((task, (*torn_bytes)?))).collect();
        parallel::overlapped(&interrupted, |(task, torn_bytes)| {
            if let Err(error) = task.recover(*torn_bytes, roll_back) {
                tracing::warn!("task {} was interrupted, and that cannot be recorded yet: {error}", task.id());
            }
            Ok::<_, OpenError>(())
        })?;

        let mut processes = Vec::new();
        for (task, _) in &loaded {
            let entry = |process: &ProcessRecord| (process.started_at, ProcessEntry::new(process.process_id, task));
            processes.extend(task.lock().state.processes.iter().map(entry));
        }
        processes.sort_by_key(|(started_at, _)| *started_at);
        *shared.processes.lock() = processes.into_iter().map(|(_, entry)| entry).collect();
        let tasks = RwLock::new(loaded.into_iter().map(|(task, _)| (task.id(), task)).collect());
        let history = Self { shared, tasks, _lock: lock };
        history.apply_retention(Timestamp::now());
        Ok(history)
    }

    /// Opens a task that the caller will close.
    pub fn start_task(&self, place: Place<'_>, title: &str) -> Result<Arc<Task>, HistoryError> {
        self.add_task(place, title, false, |task| Ok(task.sync().map(|()| task.clone())?))
    }

    /// Records a call in a task of its own, which closes itself.
    pub fn begin_automatic(&self, place: Place<'_>, request: &Request<'_>) -> Result<Begun, HistoryError> {
        self.add_task(place, request.name, true, |task| task.begin(request))
    }

    fn add_task<T>(
        &self,
        place: Place<'_>,
        title: &str,
        automatic: bool,
        first_use: impl FnOnce(&Arc<Task>) -> Result<T, HistoryError>,
    ) -> Result<T, HistoryError> {
        let task = Arc::new(Task::create(self.shared.clone(), place, title, automatic)?);
        let result = first_use(&task).inspect_err(|_| drop(fs::remove_dir_all(&task.folder.path)))?;
        self.tasks.write().insert(task.id(), task);
        Ok(result)
    }

    pub fn task(&self, workspace_key: ContentHash, id: TaskId) -> Result<Arc<Task>, HistoryError> {
        self.any_task(id).filter(|task| task.belongs_to(workspace_key)).ok_or(HistoryError::TaskNotFound(id))
    }

    /// Of whatever workspace, so only for the owner.
    pub fn any_task(&self, id: TaskId) -> Option<Arc<Task>> {
        self.tasks.read().get(&id).cloned()
    }

    pub fn task_count(&self) -> usize {
        self.tasks.read().len()
    }

    /// A part of the wanted tasks, the one that changed last first, and how many are wanted in all.
    pub fn latest_tasks(&self, part: Range<usize>, is_wanted: impl Fn(&Task) -> bool) -> (Vec<Arc<Task>>, usize) {
        let tasks = self.tasks.read();
        let wanted = tasks.values().filter(|task| is_wanted(task));
        let mut ranked: Vec<_> = wanted.map(|task| (Reverse((task.updated_microseconds(), task.id())), task)).collect();
        let count = part.end;
        let total = ranked.len();
        if count < total {
            ranked.select_nth_unstable_by_key(count, |(rank, _)| *rank);
            ranked.truncate(count);
        }
        ranked.sort_unstable_by_key(|(rank, _)| *rank);
        (ranked.into_iter().skip(part.start).map(|(_, task)| task.clone()).collect(), total)
    }

    /// The task that holds a process.
    pub fn process_task(&self, workspace_key: ContentHash, id: ProcessId) -> Result<Arc<Task>, HistoryError> {
        self.any_process_task(id).filter(|task| task.belongs_to(workspace_key)).ok_or(HistoryError::ProcessNotFound(id))
    }

    pub fn any_process_task(&self, id: ProcessId) -> Option<Arc<Task>> {
        let entry = self.shared.processes.lock().iter().rfind(|entry| entry.process_id == id).copied();
        self.any_task(entry?.task_id)
    }

    /// A workspace's processes, the latest first.
    pub fn latest_processes(&self, workspace_key: ContentHash, skip: usize, count: usize) -> Vec<ProcessRecord> {
        let is_here = |entry: &&ProcessEntry| entry.workspace_key == Some(workspace_key);
        let entries: Vec<_> =
            self.shared.processes.lock().iter().rev().filter(is_here).skip(skip).take(count).copied().collect();
        let record = |entry: ProcessEntry| self.task(workspace_key, entry.task_id)?.process(entry.process_id);
        entries.into_iter().filter_map(|entry| record(entry).ok()).collect()
    }

    /// Deletes the tasks that ended, with a known outcome, longer ago than the retention period.
    pub fn apply_retention(&self, now: Timestamp) {
        let Settings { folder, retention_days, .. } = &self.shared.settings;
        let oldest = (now - SignedDuration::from_hours(24 * i64::from(*retention_days))).as_microsecond();
        let has_expired = |task: &Task| {
            *retention_days > 0
                && task.updated_microseconds() < oldest
                && matches!(task.lock().state.status(), TaskStatus::Completed | TaskStatus::Failed)
        };
        let expired: Vec<_> = self.tasks.read().values().filter(|task| has_expired(task)).cloned().collect();
        // A task leaves in one step, so that a crash cannot leave half of it to look damaged.
        let bin = folder.join(".expired");
        for task in &expired {
            let _ = platform::create_private_folder(&bin);
            if fs::rename(&task.folder.path, bin.join(task.id().to_string())).is_ok() {
                self.tasks.write().remove(&task.id());
            }
        }
        if !expired.is_empty() {
            let tasks = self.tasks.read();
            self.shared.processes.lock().retain(|entry| tasks.contains_key(&entry.task_id));
        }
        if bin.exists() {
            let _ = std::thread::Builder::new().spawn(|| fs::remove_dir_all(bin));
        }
    }

    /// Makes a last try at the outcomes that a full disk held up.
    pub fn close(&self) {
        self.tasks.read().values().for_each(|task| drop(task.sync()));
    }
}
