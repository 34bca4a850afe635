//! All the tasks in a history's folder: opening it, finding a task or a change, and keeping it in order.

mod catch_up;
pub mod inspect;
mod lock;
pub mod quarantine;
mod related_roots;
pub mod retention;
#[cfg(test)]
mod tests;
pub mod verify;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use onputer_base::hash::ContentHash;
use onputer_base::id::{IdPrefix, OperationId, ProcessId, TaskId};
use onputer_base::parallel;
use onputer_base::redact::Redactor;
use onputer_workspace::Workspace;
use onputer_workspace::change::{CallId, Node, RecordId};
use onputer_workspace::store::{Contents, Store};
use parking_lot::{Mutex, RwLock};

use crate::index::{CallView, ChangeView, Index, IndexError, RelatedRoot, Relation, ResolvedSince, TaskFilter};
use crate::log::recovery::{self, RollBack};
use crate::log::{
    Begun, CallRequest, HistoryError, HistoryLimits, HistorySettings, LogContext, LoggedRecord, OpenError, Operation,
    ProcessRecord, Task, TaskFolder, TaskWorkspace, Time, TimelinePoint, clock, old_formats,
};
use crate::timeline::{ChangeFilter, RecordedChange};
use catch_up::{FolderScan, LoadedTasks, VerifiedLog};

pub use lock::is_in_use;

/// An open task is likely to be used again, and may be long, so it stays in memory for this long after its last event.
const OPEN_TASK_LOADED_FOR: SignedDuration = SignedDuration::from_hours(1);

/// The locks are taken in the order of the fields, and a task's own lock last.
pub struct History {
    context: Arc<LogContext>,
    index: Mutex<IndexSlot>,
    /// Held for reading while a task is loaded, so that the same task cannot be loaded, written to and unloaded
    /// meanwhile.
    unloading: RwLock<()>,
    loaded: Mutex<LoadedTasks>,
    unreadable: Vec<OpenError>,
    /// The tasks with a rollback that waits for its folder.
    waiting: Mutex<Vec<Arc<Task>>>,
    /// The configured workspaces. No other lock is taken while this one is held.
    workspaces: Mutex<Arc<[Workspace]>>,
    opened_order: i64,
    _lock: File,
}

struct IndexSlot {
    /// `None` if it has failed, and could not be built anew.
    index: Option<Index>,
    /// The tasks that it lacks, because their logs were damaged when it had to be built anew.
    damaged: Vec<TaskId>,
}

impl History {
    /// A damaged log stops this before any task is written to.
    pub fn open(
        settings: HistorySettings,
        redactor: Arc<Redactor>,
        store: Arc<Store>,
        roll_back: RollBack<'_>,
    ) -> Result<Self, OpenError> {
        let folder = settings.folder.clone();
        let lock = lock::lock(&folder)?;
        for name in old_formats::DERIVED_FILES {
            let _ = fs::remove_file(folder.join(name));
        }
        let context = Arc::new(LogContext {
            settings,
            redactor,
            store,
            orders: Default::default(),
            changed_tasks: Mutex::default(),
        });
        let (index, scan) = open_index(&context, &LoadedTasks::new()).map_err(OpenError::io(&folder))?;
        let mut unreadable = Vec::new();
        let mut without_log = Vec::new();
        for (id, problem) in scan.problems {
            match problem {
                OpenError::Unreadable(_) => unreadable.push(problem),
                OpenError::LogLost(_) => without_log.push(id),
                _ => return Err(problem),
            }
        }
        for id in without_log {
            let aside = quarantine::move_aside(&folder, id).map_err(OpenError::io(&folder))?;
            tracing::warn!("task {id} has lost its log, so the rest of it is now in {}", aside.display());
        }
        // The log keeps times to the millisecond.
        let last_update = index.tasks().latest_update().unwrap_or_default().map(|time| time + 1000);
        let last_order = index.tasks().latest_order().unwrap_or_default();
        context.orders.go_on_after(last_order.max(last_update).unwrap_or_default());
        parallel::overlapped(&scan.unsettled, |task| {
            if let Err(error) = recovery::recover(task, roll_back) {
                tracing::warn!("task {} was interrupted, and that cannot be recorded yet: {error}", task.id());
            }
            Ok::<_, OpenError>(())
        })?;
        let history = Self {
            index: Mutex::new(IndexSlot { index: Some(index), damaged: Vec::new() }),
            unloading: RwLock::default(),
            loaded: Mutex::new(scan.unsettled.iter().map(|task| (task.id(), task.clone())).collect()),
            unreadable,
            waiting: Mutex::new(scan.unsettled),
            workspaces: Mutex::default(),
            opened_order: context.orders.next(),
            context,
            _lock: lock,
        };
        history.retry_rollbacks(roll_back);
        Ok(history)
    }

    /// Makes a last try at the outcomes that a full disk held up.
    pub fn close(&self) {
        for task in self.loaded_tasks() {
            let _ = task.write_deferred();
            let _ = task.sync();
        }
    }

    /// The output of a running command keeps the limit that it began with.
    pub fn set_limits(&self, limits: HistoryLimits) {
        *self.context.settings.limits.lock() = limits;
    }

    /// Says where the workspaces are. Without that, one that has no record of its own could not find those of the roots
    /// in and around it.
    pub fn set_workspaces<'a>(&self, workspaces: impl Iterator<Item = &'a Workspace>) {
        *self.workspaces.lock() = workspaces.cloned().collect();
    }

    /// Carries out the rollbacks whose folders have come back. It costs nothing if none is waiting.
    pub fn retry_rollbacks(&self, roll_back: RollBack<'_>) {
        self.waiting.lock().retain(|task| {
            recovery::retry_rollbacks(task, roll_back);
            !recovery::waiting_rollbacks(task).is_empty()
        });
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

    /// The commands that were running when the server last stopped, and whose changes have not been looked at since.
    /// The oldest comes first.
    pub fn interrupted_watches(&self) -> Vec<Operation> {
        let mut interrupted = Vec::new();
        // A task with an unknown outcome is never unloaded.
        for task in self.loaded_tasks() {
            let state = task.state();
            for watch in state.watches.iter().filter(|watch| state.is_watch_interrupted(watch.operation_id)) {
                let order = watch.began.map(|began| began.order);
                interrupted.push((order, Operation { task: task.clone(), id: watch.operation_id }));
            }
        }
        interrupted.sort_by_key(|(order, _)| *order);
        interrupted.into_iter().map(|(_, operation)| operation).collect()
    }

    /// Opens a task that the caller will close.
    pub fn start_task(&self, place: TaskWorkspace<'_>, title: &str) -> Result<Arc<Task>, HistoryError> {
        self.add_task(place, title, false, |task| Ok(task.sync().map(|()| task.clone())?))
    }

    /// Records a call in a task of its own, which closes itself.
    pub fn begin_automatic(&self, place: TaskWorkspace<'_>, request: &CallRequest<'_>) -> Result<Begun, HistoryError> {
        self.add_task(place, request.name, true, |task| Operation::begin(task, request))
    }

    fn add_task<T>(
        &self,
        place: TaskWorkspace<'_>,
        title: &str,
        automatic: bool,
        first_use: impl FnOnce(&Arc<Task>) -> Result<T, HistoryError>,
    ) -> Result<T, HistoryError> {
        let task = Arc::new(Task::create(self.context.clone(), place, title, automatic)?);
        let result = first_use(&task).inspect_err(|_| drop(fs::remove_dir_all(&task.folder.path)))?;
        let id = task.id();
        self.loaded.lock().insert(id, task);
        // The index may have caught up in between, when it could not find the task yet.
        self.context.changed_tasks.lock().insert(id);
        Ok(result)
    }

    pub fn task(&self, workspace_key: ContentHash, id: TaskId) -> Result<Arc<Task>, HistoryError> {
        match self.workspace_of(id) {
            Some(key) if key == workspace_key => self.task_anywhere(id),
            None if self.index.lock().damaged.contains(&id) => Err(HistoryError::TaskDamaged(id)),
            _ => Err(HistoryError::TaskNotFound(id)),
        }
    }

    /// This finds a task of any workspace, so it is only for the owner. If the task has outcomes that could not be
    /// written when they happened, they are tried again.
    pub fn task_anywhere(&self, id: TaskId) -> Result<Arc<Task>, HistoryError> {
        let task = match self.loaded_task(id) {
            Some(task) => task,
            None => {
                let known_events = self.known_events(id)?;
                let _stays_loaded = self.unloading.read();
                let task = self.read_unless_loaded(id, known_events)?;
                self.loaded.lock().entry(id).or_insert(task).clone()
            }
        };
        let _ = task.write_deferred();
        Ok(task)
    }

    /// As `task_anywhere`, for a caller that can do without a task that is gone or damaged.
    pub fn any_task(&self, id: TaskId) -> Option<Arc<Task>> {
        self.task_anywhere(id).ok()
    }

    /// For reading only: a task that is not in memory is read, and not kept.
    fn peek(&self, id: TaskId) -> Result<Arc<Task>, HistoryError> {
        self.read_unless_loaded(id, self.known_events(id)?)
    }

    fn known_events(&self, id: TaskId) -> Result<u64, HistoryError> {
        match self.with_index(|index| index.tasks().log(id))? {
            Some(log) => Ok(log.events),
            None if self.index.lock().damaged.contains(&id) => Err(HistoryError::TaskDamaged(id)),
            None => Err(HistoryError::TaskNotFound(id)),
        }
    }

    fn read_unless_loaded(&self, id: TaskId, known_events: u64) -> Result<Arc<Task>, HistoryError> {
        if let Some(task) = self.loaded_task(id) {
            return Ok(task);
        }
        match Task::read(&self.context, id) {
            Ok(Some(task)) if task.state().event_count >= known_events => return Ok(Arc::new(task)),
            Ok(None) if !TaskFolder::new(&self.context.settings.folder, id).path.exists() => {
                return Err(HistoryError::TaskNotFound(id));
            }
            Ok(_) => tracing::error!("the log of task {id} has lost some of its lines"),
            Err(error) => tracing::error!("{error}"),
        }
        Err(HistoryError::TaskDamaged(id))
    }

    fn loaded_task(&self, id: TaskId) -> Option<Arc<Task>> {
        self.loaded.lock().get(&id).cloned()
    }

    fn loaded_tasks(&self) -> Vec<Arc<Task>> {
        self.loaded.lock().values().cloned().collect()
    }

    /// This does not read the task, so it answers for a damaged one too.
    pub fn workspace_of(&self, id: TaskId) -> Option<ContentHash> {
        match self.loaded_task(id) {
            Some(task) => Some(task.workspace_key()),
            None => Some(self.with_index(|index| index.tasks().log(id)).ok()??.workspace),
        }
    }

    /// The task that holds a call.
    pub fn operation_task(&self, workspace_key: ContentHash, id: OperationId) -> Result<Arc<Task>, HistoryError> {
        match self.with_index(|index| index.tasks().of_call(id))? {
            Some(task_id) if self.workspace_of(task_id) == Some(workspace_key) => self.task_anywhere(task_id),
            _ => Err(HistoryError::OperationNotFoundAnywhere(id)),
        }
    }

    /// A task whose changes can be listed or undone in this workspace. It may be another root's, so it must not be added
    /// to, and nothing of it may be shown that the workspace's own view of the changes does not give.
    pub fn task_in_timeline(&self, workspace_key: ContentHash, id: TaskId) -> Result<Arc<Task>, HistoryError> {
        if self.is_in_timeline(workspace_key, id, None)? {
            self.task_anywhere(id)
        } else {
            self.task(workspace_key, id)
        }
    }

    /// As `task_in_timeline`, for the task that holds a call.
    pub fn operation_task_in_timeline(
        &self,
        workspace_key: ContentHash,
        id: OperationId,
    ) -> Result<Arc<Task>, HistoryError> {
        match self.with_index(|index| index.tasks().of_call(id))? {
            Some(task_id) if self.is_in_timeline(workspace_key, task_id, Some(id))? => self.task_anywhere(task_id),
            _ => Err(HistoryError::OperationNotFoundAnywhere(id)),
        }
    }

    /// Whether a task, or one call of it, was made within the workspace's folder or has changed something in it.
    fn is_in_timeline(
        &self,
        workspace_key: ContentHash,
        task_id: TaskId,
        operation_id: Option<OperationId>,
    ) -> Result<bool, HistoryError> {
        let Some(task_key) = self.workspace_of(task_id) else { return Ok(false) };
        if task_key == workspace_key {
            return Ok(true);
        }
        if let Some(Relation::Same | Relation::Inner(_)) = self.relations(workspace_key)?.get(&task_key) {
            return Ok(true);
        }
        let filter = ChangeFilter { task_id: Some(task_id), operation_id, ..ChangeFilter::default() };
        let roots = self.related_roots(workspace_key)?;
        Ok(!self.with_index(|index| index.changes(&roots).find(&filter))?.is_empty())
    }

    /// How each workspace that shares files with this one lies to it, by their keys. It includes the workspace itself.
    pub fn relations(&self, workspace_key: ContentHash) -> Result<HashMap<ContentHash, Relation>, HistoryError> {
        let recorded = self.with_index(Index::roots)?;
        let configured = self.workspaces.lock().clone();
        Ok(related_roots::relations(workspace_key, &configured, &recorded))
    }

    /// This looks at the disk, and so does not hold the index meanwhile.
    fn related_roots(&self, workspace_key: ContentHash) -> Result<Vec<RelatedRoot>, HistoryError> {
        let recorded = self.with_index(Index::roots)?;
        let configured = self.workspaces.lock().clone();
        Ok(related_roots::find(workspace_key, &configured, &recorded))
    }

    /// The task that holds a process.
    pub fn process_task(&self, workspace_key: ContentHash, id: ProcessId) -> Result<Arc<Task>, HistoryError> {
        match self.with_index(|index| index.tasks().of_process(id))? {
            Some(task_id) if self.workspace_of(task_id) == Some(workspace_key) => self.task_anywhere(task_id),
            _ => Err(HistoryError::ProcessNotFound(id)),
        }
    }

    pub fn any_process_task(&self, id: ProcessId) -> Option<Arc<Task>> {
        self.any_task(self.with_index(|index| index.tasks().of_process(id)).ok()??)
    }

    /// A part of the tasks, the one that changed last first.
    pub fn latest_tasks(&self, filter: TaskFilter, part: Range<usize>) -> Result<Vec<TaskId>, HistoryError> {
        self.with_index(|index| index.tasks().latest(filter, part.clone()))
    }

    pub fn count_tasks(&self, filter: TaskFilter) -> Result<usize, HistoryError> {
        self.with_index(|index| index.tasks().count(filter))
    }

    /// The tasks of a workspace and of those that share files with it. `since` is in microseconds. A task that is damaged is left out.
    pub fn tasks_updated_since(&self, workspace_key: ContentHash, since: i64) -> Result<Vec<Arc<Task>>, HistoryError> {
        let mut ids = Vec::new();
        for key in self.relations(workspace_key)?.into_keys() {
            ids.append(&mut self.with_index(|index| index.tasks().updated_since(key, since))?);
        }
        Ok(ids.into_iter().filter_map(|id| self.any_task(id)).collect())
    }

    /// A workspace's processes, the latest first.
    pub fn latest_processes(
        &self,
        workspace_key: ContentHash,
        skip: usize,
        count: usize,
    ) -> Result<Vec<ProcessRecord>, HistoryError> {
        let part = skip..skip.saturating_add(count);
        let found = self.with_index(|index| index.tasks().latest_processes(workspace_key, part.clone()))?;
        found.into_iter().map(|(task_id, id)| self.task_anywhere(task_id)?.process(id)).collect()
    }

    /// The tasks in a workspace's timeline whose ids start so.
    pub fn tasks_starting(&self, workspace_key: ContentHash, prefix: IdPrefix) -> Result<Vec<TaskId>, HistoryError> {
        let mut ids = Vec::new();
        for id in self.with_index(|index| index.tasks().tasks_starting(prefix))? {
            if self.is_in_timeline(workspace_key, id, None)? {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    /// The calls in a workspace's timeline whose ids start so.
    pub fn operations_starting(
        &self,
        workspace_key: ContentHash,
        prefix: IdPrefix,
    ) -> Result<Vec<OperationId>, HistoryError> {
        let mut ids = Vec::new();
        for CallId { task_id, operation_id } in self.with_index(|index| index.tasks().calls_starting(prefix))? {
            if self.is_in_timeline(workspace_key, task_id, Some(operation_id))? {
                ids.push(operation_id);
            }
        }
        Ok(ids)
    }

    pub fn processes_starting(
        &self,
        workspace_key: ContentHash,
        prefix: IdPrefix,
    ) -> Result<Vec<ProcessId>, HistoryError> {
        self.with_index(|index| index.tasks().processes_starting(workspace_key, prefix))
    }

    /// Asks about calls, for the owner. `ask` may be run again, and must not use the history.
    pub fn calls<T>(&self, mut ask: impl FnMut(&CallView<'_>) -> rusqlite::Result<T>) -> Result<T, HistoryError> {
        self.with_index(|index| ask(&index.calls()))
    }

    /// Asks about the changes of a workspace's files, through whichever root they were made. `ask` may be run again, and
    /// must not use the history.
    pub fn changes<T>(
        &self,
        workspace: ContentHash,
        mut ask: impl FnMut(&ChangeView<'_>) -> rusqlite::Result<T>,
    ) -> Result<T, HistoryError> {
        let mut slot = self.index.lock();
        if !slot.damaged.is_empty() {
            // The owner may have mended the logs since.
            slot.index = None;
        }
        drop(slot);
        let roots = self.related_roots(workspace)?;
        let mut slot = self.index.lock();
        let answer = self.ask_index(&mut slot, |index| ask(&index.changes(&roots)))?;
        // An index that lacks a task could take an undone change for one in effect.
        match slot.damaged.first() {
            Some(id) => Err(HistoryError::TaskDamaged(*id)),
            None => Ok(answer),
        }
    }

    /// Where the changes begin that were made from that time on.
    pub fn since_time(&self, workspace: ContentHash, time: Timestamp) -> Result<ResolvedSince, HistoryError> {
        self.changes(workspace, |view| view.resolve_since(time.as_microsecond(), clock::now().as_microsecond()))
    }

    /// Where the changes begin that are those of this call, or later ones.
    pub fn since_call(&self, workspace: ContentHash, operation_id: OperationId) -> Result<ResolvedSince, HistoryError> {
        let task = self.operation_task_in_timeline(workspace, operation_id)?;
        let state = task.state();
        let started = state.operation(operation_id).ok_or(HistoryError::OperationNotFound(operation_id))?.started_at;
        let watch_began = state.watch(operation_id).and_then(|watch| watch.began);
        let first_record = state.records_of(operation_id).first().copied();
        drop(state);
        let point = match (watch_began, first_record) {
            (Some(began), _) => began,
            (None, Some(LoggedRecord { part, time, .. })) => {
                let change_list = task.change_list(RecordId { task_id: task.id(), operation_id, part }).ok();
                let order = change_list.and_then(|change_list| change_list.order);
                TimelinePoint::new(order.unwrap_or(time.0.as_microsecond()), time)
            }
            (None, None) => {
                // The log cuts a time to the millisecond, in which an earlier call may have written.
                let microseconds = started.0.as_millisecond() * 1000 + 999;
                return self.since_time(workspace, Timestamp::from_microsecond(microseconds).unwrap_or(started.0));
            }
        };
        Ok(ResolvedSince { point, left_out: Vec::new() })
    }

    /// The bytes that a diff compares for `node`, which is one of the entry's sides. `None` if they were not saved.
    pub fn bytes_of(&self, entry: &RecordedChange, node: &Node) -> Option<Vec<u8>> {
        let mut contents = Contents::backed_by(self.context.store.clone());
        if let Some(wanted) = node.content()
            && !contents.has(wanted)
        {
            let source = entry.source();
            let keep_wanted = |hash, bytes| {
                if hash == wanted {
                    contents.insert(hash, bytes);
                }
            };
            self.any_task(source.task_id)?.read_contents(source, keep_wanted).ok()?;
        }
        Some(Node::bytes(Some(node), &contents).ok()?.into_owned())
    }

    /// Frees the memory of the tasks that nothing uses, and spares the next start their logs. Each is verified first,
    /// since the memory does not show whether something else has changed its file.
    pub fn unload_unused(&self) -> Result<(), HistoryError> {
        let rested = Time(clock::now() - OPEN_TASK_LOADED_FOR);
        let unused: Vec<_> = self.loaded.lock().values().filter(|task| Arc::strong_count(task) == 1).cloned().collect();
        let mut verified = Vec::new();
        for task in unused {
            let is_likely_used = {
                let state = task.state();
                state.is_open() && state.updated_at >= rested
            };
            if task.write_deferred().is_ok()
                && !is_likely_used
                && task.is_at_rest()
                && task.sync().is_ok()
                && let Ok(Some(VerifiedLog { task: stored, stamp: Some(stamp) })) =
                    catch_up::verify_log(&self.context, task.id())
            {
                verified.push((task.id(), stored.last_hash(), stamp));
            }
        }
        let indexed = self.with_index(|index| {
            let intake = index.intake()?;
            let mut indexed = Vec::new();
            for &(id, last_hash, stamp) in &verified {
                if intake.set_stamp(id, last_hash, stamp)? {
                    indexed.push((id, last_hash));
                }
            }
            intake.commit().map(|()| indexed)
        })?;

        let _none_is_being_loaded = self.unloading.write();
        let mut loaded = self.loaded.lock();
        for (id, last_hash) in indexed {
            if let Some(task) = loaded.get(&id)
                && Arc::strong_count(task) == 1
                && task.is_at_rest()
                && task.last_hash() == last_hash
            {
                loaded.remove(&id);
            }
        }
        Ok(())
    }

    /// Drops tasks whose folders have been deleted.
    fn forget(&self, ids: &[TaskId]) -> Result<(), HistoryError> {
        let mut loaded = self.loaded.lock();
        for id in ids {
            loaded.remove(id);
        }
        drop(loaded);
        self.with_index(|index| {
            let intake = index.intake()?;
            ids.iter().try_for_each(|id| intake.remove(*id))?;
            intake.remove_unused_roots()?;
            intake.commit()
        })
    }

    fn was_left_out_at_start(&self, id: TaskId) -> bool {
        self.unreadable.iter().any(|problem| matches!(problem, OpenError::Unreadable(damage) if damage.task_id == id))
    }

    fn with_index<T>(&self, ask: impl FnMut(&Index) -> rusqlite::Result<T>) -> Result<T, HistoryError> {
        self.ask_index(&mut self.index.lock(), ask)
    }

    /// Brings the index up to date and asks it. One that fails is built anew, and asked again.
    fn ask_index<T>(
        &self,
        slot: &mut IndexSlot,
        mut ask: impl FnMut(&Index) -> rusqlite::Result<T>,
    ) -> Result<T, HistoryError> {
        let mut catch_up_and_ask = |index: &Index| -> Result<T, IndexError> {
            catch_up::add_new_events(index, &self.context, |id| self.loaded_task(id))?;
            Ok(ask(index)?)
        };
        if let Some(index) = slot.index.take() {
            match catch_up_and_ask(&index) {
                Ok(answer) => {
                    slot.index = Some(index);
                    return Ok(answer);
                }
                Err(error) => {
                    drop(index);
                    discard_index(&self.context, &error);
                }
            }
        }
        let loaded = self.loaded.lock().clone();
        let (index, scan) = open_index(&self.context, &loaded)?;
        slot.damaged.clear();
        for (id, problem) in scan.problems {
            if !self.was_left_out_at_start(id) {
                tracing::error!("{problem}");
                slot.damaged.push(id);
            }
        }
        let answer = catch_up_and_ask(&index).map_err(io::Error::other)?;
        slot.index = Some(index);
        Ok(answer)
    }
}

/// Opens the index and makes it agree with the task folders. One that fails is built anew on the disk, and if that
/// fails too, as on a full disk, in memory.
fn open_index(context: &Arc<LogContext>, loaded: &LoadedTasks) -> io::Result<(Index, FolderScan)> {
    let folder = &context.settings.folder;
    let ids = TaskFolder::ids(folder)?;
    let scan_into = |index: Result<Index, IndexError>| {
        let index = index?;
        let scan = catch_up::scan_folders(&index, context, &ids, loaded)?;
        Ok((index, scan))
    };
    for _ in 0..2 {
        match scan_into(Index::open(folder)) {
            Ok(opened) => return Ok(opened),
            Err(error) => discard_index(context, &error),
        }
    }
    scan_into(Index::in_memory()).map_err(io::Error::other)
}

fn discard_index(context: &LogContext, error: &IndexError) {
    tracing::warn!("the history's index is built anew: {error}");
    Index::delete(&context.settings.folder);
}
