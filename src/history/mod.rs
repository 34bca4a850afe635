//! The hash-chained record of what was done, in format v1. Knows no tool, and touches no workspace file.

mod artifact;
mod caller;
mod canonical;
mod error;
mod event;
mod feed;
mod folder;
mod image;
pub mod inspect;
mod operation;
mod originals;
mod outline;
mod output;
mod planning;
mod prefixes;
mod records;
mod recovery;
mod retention;
mod state;
mod summary;
mod task;
#[cfg(test)]
mod tests;
mod watching;

use std::{
    cmp::Reverse,
    collections::HashMap,
    fs::{self, File},
    ops::Range,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

pub use artifact::ArtifactPage;
pub use error::{Damage, HistoryError, OpenError};
pub use event::{ArtifactKind, ContextKind, Outcome, Time};
pub use feed::Unindexed;
pub use image::Image;
use jiff::Timestamp;
pub use operation::{Begun, Context, ForReplays, Operation, Replay, Request};
pub use originals::Manifest;
pub use outline::OutlinedCall;
pub use output::ProcessLog;
use parking_lot::{Mutex, RwLock};
pub use records::{OldUndo, RecordHead};
pub use recovery::is_in_use;
pub use state::{OperationState, ProcessRecord, TaskStatus};
pub use summary::{CallRecord, Summary};
pub use task::Task;

use crate::{
    access::Connection,
    hash::ContentHash,
    id::{OperationId, ProcessId, TaskId},
    parallel,
    redact::Redactor,
    store::Store,
};

pub struct Settings {
    pub folder: PathBuf,
    /// Whether originals outlive their write, for undo.
    pub keep_originals: bool,
    pub limits: Mutex<Limits>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub artifact_max_bytes: usize,
    /// 0 keeps everything.
    pub retention_days: u32,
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
    store: Arc<Store>,
    last_order: AtomicI64,
    with_new_records: feed::Feed,
    with_new_events: feed::Feed,
}

impl Shared {
    fn limits(&self) -> Limits {
        *self.settings.limits.lock()
    }

    /// The time in microseconds, but always later than the last one given, even if the clock is set back.
    fn next_order(&self) -> i64 {
        let now = Timestamp::now().as_microsecond();
        let next = |last: i64| now.max(last + 1);
        next(self.last_order.update(Ordering::SeqCst, Ordering::SeqCst, next))
    }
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
    unreadable: Vec<OpenError>,
    /// The tasks with a rollback that waits for its folder.
    waiting: Mutex<Vec<Arc<Task>>>,
    opened_order: i64,
    _lock: File,
}

impl History {
    pub fn open(
        settings: Settings,
        redactor: Arc<Redactor>,
        store: Arc<Store>,
        roll_back: recovery::RollBack<'_>,
    ) -> Result<Self, OpenError> {
        let lock = recovery::lock(&settings.folder)?;
        let shared = Arc::new(Shared {
            settings,
            redactor,
            processes: Mutex::default(),
            store,
            last_order: AtomicI64::new(0),
            with_new_records: feed::Feed::default(),
            with_new_events: feed::Feed::default(),
        });
        // Every log is verified before any is touched.
        let results = recovery::load_all(&shared.settings.folder, |folder, stored| {
            let stored = stored?;
            let torn_bytes = Task::needs_recovery(&stored).then_some(stored.torn_bytes);
            Ok((Arc::new(Task::from_stored(shared.clone(), folder, stored)), torn_bytes))
        })?;
        let mut loaded = Vec::new();
        let mut unreadable = Vec::new();
        for result in results {
            match result {
                Ok(task) => loaded.push(task),
                Err(error @ OpenError::Unreadable(_)) => unreadable.push(error),
                Err(error) => return Err(error),
            }
        }
        // The log keeps times to the millisecond.
        let last_update = loaded.iter().map(|(task, _)| task.updated_microseconds() + 1000).max();
        shared.last_order.store(last_update.unwrap_or_default(), Ordering::SeqCst);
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
        let tasks: HashMap<_, _> = loaded.into_iter().map(|(task, _)| (task.id(), task)).collect();
        let waiting = tasks.values().filter(|task| !task.waiting_rollbacks().is_empty()).cloned().collect();
        let opened_order = shared.next_order();
        let history =
            Self { shared, tasks: tasks.into(), unreadable, waiting: Mutex::new(waiting), opened_order, _lock: lock };
        history.retry_rollbacks(roll_back);
        Ok(history)
    }

    /// The output of a running command keeps the limit that it began with.
    pub fn set_limits(&self, limits: Limits) {
        *self.shared.settings.limits.lock() = limits;
    }

    /// Carries out the rollbacks whose folders have come back. It costs nothing if none is waiting.
    pub fn retry_rollbacks(&self, roll_back: recovery::RollBack<'_>) {
        self.waiting.lock().retain(|task| task.retry_rollbacks(roll_back));
    }

    pub fn has_waiting_rollbacks(&self) -> bool {
        !self.waiting.lock().is_empty()
    }

    /// Why each task that the start had to leave out cannot be read.
    pub fn unreadable(&self) -> &[OpenError] {
        &self.unreadable
    }

    /// Every record of this run of the server has a later order than this.
    pub fn opened_order(&self) -> i64 {
        self.opened_order
    }

    fn all_tasks(&self) -> Vec<Arc<Task>> {
        self.tasks.read().values().cloned().collect()
    }

    /// The task that holds a call.
    pub fn operation_task(&self, workspace_key: ContentHash, id: OperationId) -> Result<Arc<Task>, HistoryError> {
        let mut tasks = self.all_tasks().into_iter().filter(|task| task.belongs_to(workspace_key));
        tasks.find(|task| task.has_operation(id)).ok_or(HistoryError::OperationNotFoundAnywhere(id))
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
        let id = task.id();
        self.tasks.write().insert(id, task);
        // A reader that came in between could not find the task yet.
        self.shared.with_new_events.note(id);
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

    /// Makes a last try at the outcomes that a full disk held up.
    pub fn close(&self) {
        self.tasks.read().values().for_each(|task| drop(task.sync()));
    }
}
