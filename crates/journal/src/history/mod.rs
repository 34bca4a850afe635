//! The hash-chained record of what was done, in format v1. Knows no tool, and touches no workspace file.

mod catalog;
mod feed;
pub mod inspect;
mod prefixes;
mod retention;
mod shelf;
mod shelving;
#[cfg(test)]
mod tests;

use std::{
    cmp::Reverse,
    fs::{self, File},
    ops::Range,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

pub use crate::log::artifact::{ArtifactPage, Image};
pub use crate::log::error::{Damage, HistoryError, OpenError};
pub use crate::log::event::{ArtifactKind, ContextKind, Outcome, Time};
pub use crate::log::old_formats::OldUndo;
pub use crate::log::operation::{Begun, Context, ForReplays, Operation, Replay, Request};
pub use crate::log::originals::Manifest;
pub use crate::log::outline::OutlinedCall;
pub use crate::log::output::ProcessLog;
pub use crate::log::records::RecordHead;
use crate::log::recovery;
pub use crate::log::recovery::is_in_use;
pub use crate::log::state::{ArtifactRecord, OperationState, ProcessRecord, TaskStatus};
pub use crate::log::summary::{CallRecord, Summary};
pub use crate::log::task::Task;
pub use catalog::records_digest;
pub use feed::Unindexed;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
pub use shelf::Gist;
use shelf::Shelf;
use shelving::Found;

use onputer_base::{
    access::Connection,
    hash::ContentHash,
    id::{OperationId, ProcessId, TaskId},
    parallel,
    redact::Redactor,
};
use onputer_workspace::store::Store;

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

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) redactor: Arc<Redactor>,
    /// These are in the order in which they started.
    pub(crate) processes: Mutex<Vec<ProcessEntry>>,
    pub(crate) store: Arc<Store>,
    last_order: AtomicI64,
    pub(crate) with_new_records: feed::Feed,
    pub(crate) with_new_events: feed::Feed,
}

impl Shared {
    pub(crate) fn limits(&self) -> Limits {
        *self.settings.limits.lock()
    }

    /// The time in microseconds, but always later than the last one given, even if the clock is set back.
    pub(crate) fn next_order(&self) -> i64 {
        let now = Timestamp::now().as_microsecond();
        let next = |last: i64| now.max(last + 1);
        next(self.last_order.update(Ordering::SeqCst, Ordering::SeqCst, next))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ProcessEntry {
    process_id: ProcessId,
    task_id: TaskId,
    workspace_key: Option<ContentHash>,
}

impl ProcessEntry {
    pub(crate) fn new(process_id: ProcessId, task: &Task) -> Self {
        Self { process_id, task_id: task.id(), workspace_key: task.workspace_key }
    }
}

pub struct History {
    shared: Arc<Shared>,
    shelf: RwLock<Shelf>,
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
        let Found { shelf, mut processes, interrupted, unreadable } = shelving::find_tasks(&shared)?;
        // The log keeps times to the millisecond.
        let last_update = shelf.gists().map(|gist| gist.traits.updated_microseconds + 1000).max();
        shared.last_order.store(last_update.unwrap_or_default(), Ordering::SeqCst);
        parallel::overlapped(&interrupted, |(task, torn_bytes)| {
            if let Err(error) = task.recover(*torn_bytes, roll_back) {
                tracing::warn!("task {} was interrupted, and that cannot be recorded yet: {error}", task.id());
            }
            Ok::<_, OpenError>(())
        })?;

        for task in shelf.in_memory.values() {
            let entry = |process: &ProcessRecord| {
                (process.started_at.0.as_microsecond(), ProcessEntry::new(process.process_id, task))
            };
            processes.extend(task.lock().state.processes.iter().map(entry));
        }
        processes.sort_by_key(|(started_at, _)| *started_at);
        *shared.processes.lock() = processes.into_iter().map(|(_, entry)| entry).collect();
        let waiting = shelf.in_memory.values().filter(|task| !task.waiting_rollbacks().is_empty()).cloned().collect();
        let opened_order = shared.next_order();
        let history =
            Self { shared, shelf: shelf.into(), unreadable, waiting: Mutex::new(waiting), opened_order, _lock: lock };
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

    pub(crate) fn tasks_in_memory(&self) -> Vec<Arc<Task>> {
        self.shelf.read().in_memory.values().cloned().collect()
    }

    pub(crate) fn gists(&self, is_wanted: impl Fn(&Gist) -> bool) -> Vec<Gist> {
        self.shelf.read().gists().filter(is_wanted).collect()
    }

    /// The task that holds a call.
    pub fn operation_task(&self, workspace_key: ContentHash, id: OperationId) -> Result<Arc<Task>, HistoryError> {
        let found = self.shelf.read().operations(workspace_key, |other| other == id);
        let (_, task_id) = found.first().ok_or(HistoryError::OperationNotFoundAnywhere(id))?;
        self.task(workspace_key, *task_id)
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
        self.shelf.write().in_memory.insert(id, task);
        // A reader that came in between could not find the task yet.
        self.shared.with_new_events.note(id);
        Ok(result)
    }

    pub fn task(&self, workspace_key: ContentHash, id: TaskId) -> Result<Arc<Task>, HistoryError> {
        if self.workspace_of(id) != Some(workspace_key) {
            return Err(HistoryError::TaskNotFound(id));
        }
        self.task_anywhere(id)
    }

    /// This finds a task of any workspace, so it is only for the owner.
    pub fn task_anywhere(&self, id: TaskId) -> Result<Arc<Task>, HistoryError> {
        match self.fetch(id) {
            Ok(Some(task)) => Ok(task),
            Ok(None) => Err(HistoryError::TaskNotFound(id)),
            Err(error) => {
                tracing::error!("{error}");
                Err(HistoryError::TaskDamaged(id))
            }
        }
    }

    /// As `task_anywhere`, for a caller that can do without a task that is gone or damaged.
    pub fn any_task(&self, id: TaskId) -> Option<Arc<Task>> {
        self.task_anywhere(id).ok()
    }

    /// This does not read the task, so it answers for a damaged one too.
    pub fn workspace_of(&self, id: TaskId) -> Option<ContentHash> {
        self.shelf.read().workspace_key(id)
    }

    pub fn task_count(&self) -> usize {
        self.shelf.read().len()
    }

    /// A part of the wanted tasks, the one that changed last first, and how many are wanted in all.
    pub fn latest_tasks(&self, part: Range<usize>, is_wanted: impl Fn(&Gist) -> bool) -> (Vec<TaskId>, usize) {
        let rank = |gist: Gist| Reverse((gist.traits.updated_microseconds, gist.id));
        let mut ranked: Vec<_> = self.shelf.read().gists().filter(is_wanted).map(rank).collect();
        let total = ranked.len();
        if part.end < total {
            ranked.select_nth_unstable(part.end);
            ranked.truncate(part.end);
        }
        ranked.sort_unstable();
        (ranked.into_iter().skip(part.start).map(|Reverse((_, id))| id).collect(), total)
    }

    /// The task that holds a process.
    pub fn process_task(&self, workspace_key: ContentHash, id: ProcessId) -> Result<Arc<Task>, HistoryError> {
        match self.process_entry(id).map(|entry| self.task(workspace_key, entry.task_id)) {
            None | Some(Err(HistoryError::TaskNotFound(_))) => Err(HistoryError::ProcessNotFound(id)),
            Some(found) => found,
        }
    }

    pub fn any_process_task(&self, id: ProcessId) -> Option<Arc<Task>> {
        self.any_task(self.process_entry(id)?.task_id)
    }

    fn process_entry(&self, id: ProcessId) -> Option<ProcessEntry> {
        self.shared.processes.lock().iter().rfind(|entry| entry.process_id == id).copied()
    }

    /// A workspace's processes, the latest first.
    pub fn latest_processes(
        &self,
        workspace_key: ContentHash,
        skip: usize,
        count: usize,
    ) -> Result<Vec<ProcessRecord>, HistoryError> {
        let is_here = |entry: &&ProcessEntry| entry.workspace_key == Some(workspace_key);
        let entries: Vec<_> =
            self.shared.processes.lock().iter().rev().filter(is_here).skip(skip).take(count).copied().collect();
        let record = |entry: ProcessEntry| self.task(workspace_key, entry.task_id)?.process(entry.process_id);
        entries.into_iter().map(record).collect()
    }

    /// Makes a last try at the outcomes that a full disk held up.
    pub fn close(&self) {
        self.tasks_in_memory().iter().for_each(|task| drop(task.sync()));
    }
}
