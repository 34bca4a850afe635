//! One task: appending to its log, making that durable, and what callers ask of it.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, mem};

use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::{ArtifactId, OperationId, ProcessId, TaskId};
use onputer_base::{parallel, platform};
use onputer_workspace::change::RecordId;
use onputer_workspace::command_changes::CommandChanges;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde_json::Value;

use super::artifact::{ArtifactPage, Tail};
use super::chain::Chain;
use super::context::{LogContext, TaskWorkspace};
use super::draft::Draft;
use super::error::{HistoryError, OpenError};
use super::event::{ArtifactKind, Event, OWNER, RecordedCaller, Reporter, TaskOutcome, Time};
use super::folder::{LoadedLog, TaskFolder};
use super::state::{ProcessRecord, TaskState};
use super::summary::{CallRecord, StoredEvent, TaskSummary};
use super::undo_file::ChangeList;
use super::{canonical, clock, old_formats};

/// Past either of these a task takes no new call. Whatever is under way can always be recorded to its end.
const MAX_EVENTS: u64 = 50_000;
const MAX_LOG_BYTES: u64 = 32 * 1024 * 1024;

pub struct Task {
    pub(crate) folder: TaskFolder,
    workspace_key: ContentHash,
    pub(super) context: Arc<LogContext>,
    log: Mutex<OpenLog>,
    /// Held through a sync, because a second caller's files may be among those that the first is syncing.
    syncing: Mutex<()>,
}

pub(super) struct OpenLog {
    pub state: TaskState,
    chain: Chain,
    bytes: u64,
    /// How much of a line a crash left past `bytes`.
    pub torn_bytes: u64,
    /// A crash or a failed append may have left bytes past `bytes`.
    has_torn_end: bool,
    unsynced: Vec<Unsynced>,
    /// Outcomes that could not be written when they happened, as on a full disk.
    deferred: Vec<Draft>,
    /// For a keyed call that was recorded in one of two forms, the hash of the other. It is never stored.
    pub other_hashes: Vec<(OperationId, ContentHash)>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Unsynced {
    File(PathBuf),
    Folder(PathBuf),
}

impl OpenLog {
    pub fn check_takes_more(&self) -> Result<(), HistoryError> {
        if self.state.closing.is_some() {
            return Err(HistoryError::TaskClosed);
        }
        if self.state.event_count >= MAX_EVENTS || self.bytes >= MAX_LOG_BYTES {
            return Err(HistoryError::TaskFull);
        }
        Ok(())
    }

    /// The number of a command's last part of observed changes, written or deferred; 0 if it has none.
    pub fn last_part(&self, id: OperationId) -> u32 {
        let deferred = self.deferred.iter().flat_map(|draft| &draft.entries).filter_map(|entry| match entry.event {
            Event::FileObserved { part, .. } if entry.operation_id == Some(id) => Some(part),
            _ => None,
        });
        let written = self.state.watch(id).and_then(|watch| watch.parts.last()).map(|record| record.part);
        deferred.chain(written).max().unwrap_or_default()
    }

    pub fn sync_later(&mut self, item: Unsynced) {
        if !self.unsynced.contains(&item) {
            self.unsynced.push(item);
        }
    }

    fn created(&mut self, file: PathBuf) {
        if let Some(folder) = file.parent() {
            self.sync_later(Unsynced::Folder(folder.to_owned()));
        }
        self.unsynced.push(Unsynced::File(file));
    }
}

impl Task {
    /// Reads and verifies a task. `None` if it was never acknowledged to anyone. There must be only one of a task that
    /// is written to.
    pub(crate) fn read(context: &Arc<LogContext>, id: TaskId) -> Result<Option<Self>, OpenError> {
        let folder = TaskFolder::new(&context.settings.folder, id);
        let Some(loaded) = old_formats::load(&folder)? else { return Ok(None) };
        Ok(Some(Self::from_loaded(context.clone(), folder, loaded)))
    }

    fn from_loaded(context: Arc<LogContext>, folder: TaskFolder, loaded: LoadedLog) -> Self {
        let LoadedLog { state, chain, bytes, torn_bytes } = loaded;
        let workspace_key = state.workspace_key.expect("the chain takes no log that does not begin with task/opened");
        let log = OpenLog {
            state,
            chain,
            bytes,
            torn_bytes,
            has_torn_end: torn_bytes > 0,
            unsynced: Vec::new(),
            deferred: Vec::new(),
            other_hashes: Vec::new(),
        };
        Self { folder, workspace_key, context, log: log.into(), syncing: Mutex::new(()) }
    }

    pub(crate) fn create(
        context: Arc<LogContext>,
        place: TaskWorkspace<'_>,
        title: &str,
        automatic: bool,
    ) -> io::Result<Self> {
        let folder = TaskFolder::new(&context.settings.folder, TaskId::random());
        let opened = Event::TaskOpened {
            title: context.mask(title),
            workspace_key: place.key,
            workspace_path: place.root.to_string_lossy().into_owned(),
            automatic,
            owner: OWNER.to_owned(),
            caller: if automatic { None } else { Some(RecordedCaller::new(place.connection)) },
        };
        let mut empty = LoadedLog::empty(folder.id);
        empty.state.workspace_key = Some(place.key);
        let task = Self::from_loaded(context, folder, empty);
        task.write_first_event(opened).inspect_err(|_| drop(fs::remove_dir_all(&task.folder.path)))?;
        Ok(task)
    }

    fn write_first_event(&self, opened: Event) -> io::Result<()> {
        platform::create_private_folder(&self.folder.path)?;
        platform::create_private_folder(&self.folder.artifacts())?;
        platform::create_private_file(&self.folder.log())?;
        let mut log = self.lock();
        log.sync_later(Unsynced::Folder(self.context.settings.folder.clone()));
        log.created(self.folder.log());
        self.append(&mut log, &Draft::default().with(opened))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, OpenLog> {
        self.log.lock()
    }

    /// Writes a draft, or leaves the log and its state as they were.
    pub(super) fn append(&self, log: &mut OpenLog, draft: &Draft) -> io::Result<()> {
        let time = Time(clock::now());
        let mut chain = log.chain;
        let lines = draft.entries.iter().map(|entry| chain.write(time, entry)).collect::<Result<String, _>>()?;
        if let Err(error) = self.write(log, draft, &lines) {
            for (path, _) in &draft.files {
                let _ = fs::remove_file(path);
            }
            return Err(error);
        }
        log.chain = chain;
        log.bytes += lines.len() as u64;
        log.has_torn_end = false;
        for (path, _) in &draft.files {
            log.created(path.clone());
        }
        log.sync_later(Unsynced::File(self.folder.log()));
        for entry in &draft.entries {
            log.state.apply(self.id(), time, entry.clone());
        }
        self.context.changed_tasks.lock().insert(self.id());
        Ok(())
    }

    fn write(&self, log: &mut OpenLog, draft: &Draft, lines: &str) -> io::Result<()> {
        // A copy of a task may have lost its empty folder, as ZIP archives and Git do.
        if !draft.files.is_empty() && log.state.artifacts.is_empty() {
            platform::create_private_folder(&self.folder.artifacts())?;
        }
        for (path, bytes) in &draft.files {
            platform::create_private_file(path)?.write_all(bytes)?;
        }
        let mut file = fs::OpenOptions::new().write(true).open(self.folder.log())?;
        if mem::replace(&mut log.has_torn_end, true) {
            file.set_len(log.bytes)?;
        }
        file.seek(SeekFrom::Start(log.bytes))?;
        file.write_all(lines.as_bytes()).inspect_err(|_| log.has_torn_end = file.set_len(log.bytes).is_err())
    }

    /// Appends the record of something that has already happened. If that fails, it is kept for `write_deferred`.
    pub(super) fn append_or_defer(&self, log: &mut OpenLog, draft: Draft) -> io::Result<()> {
        log.deferred.push(draft);
        self.append_deferred(log)
    }

    /// Tries again to write the outcomes that could not be written when they happened.
    pub(crate) fn write_deferred(&self) -> io::Result<()> {
        self.append_deferred(&mut self.lock())
    }

    /// Writes the deferred outcomes in order, and then closes an automatic task if nothing in it is under way.
    fn append_deferred(&self, log: &mut OpenLog) -> io::Result<()> {
        while !log.deferred.is_empty() {
            let draft = log.deferred.remove(0);
            self.append(log, &draft).inspect_err(|_| log.deferred.insert(0, draft))?;
            if log.deferred.is_empty()
                && let Some(closing) = log.state.automatic_closing()
            {
                log.deferred.push(Draft::default().with(closing));
            }
        }
        Ok(())
    }

    /// A barrier: everything appended so far is on the disk when this returns. The syncs run side by side.
    pub(crate) fn sync(&self) -> io::Result<()> {
        let _alone = self.syncing.lock();
        let unsynced = mem::take(&mut self.lock().unsynced);
        let synced = parallel::overlapped(&unsynced, |item| {
            let synced = match item {
                Unsynced::File(path) => platform::sync_file(path),
                Unsynced::Folder(path) => platform::sync_folder(path),
            };
            // Originals are deleted when their batch is rolled back.
            synced.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
        });
        synced.inspect_err(|_| self.lock().unsynced.extend(unsynced))
    }

    /// The note is durable when this returns. An empty one clears the last.
    pub fn note(&self, note: &str) -> Result<(), HistoryError> {
        let noted = Event::TaskNoted { note: self.context.mask(note) };
        let mut log = self.lock();
        log.check_takes_more()?;
        self.append(&mut log, &Draft::default().with(noted))?;
        drop(log);
        self.sync().map_err(HistoryError::OutcomeNotRecorded)
    }

    /// Closes the task on the caller's word. A command that still runs goes on, and is recorded here to its end.
    pub fn finish(&self, outcome: TaskOutcome, summary: &str) -> Result<(), HistoryError> {
        let summary = self.context.mask(summary);
        let mut log = self.lock();
        if log.state.closing.is_some() {
            return Err(HistoryError::TaskClosed);
        }
        if log.state.has_pending_call() {
            return Err(HistoryError::TaskBusy);
        }
        if outcome == TaskOutcome::Completed && log.state.unknown_outcomes() > 0 {
            return Err(HistoryError::UnknownOutcomes);
        }
        let closed = Event::TaskClosed { outcome, summary, reported_by: Reporter::Client };
        self.append(&mut log, &Draft::default().with(closed))?;
        drop(log);
        self.sync().map_err(HistoryError::OutcomeNotRecorded)
    }

    pub fn check_open(&self) -> Result<(), HistoryError> {
        self.lock().check_takes_more()
    }

    /// The state, and the hash of the last line that went into it.
    pub(crate) fn state_and_last_hash(&self) -> (MappedMutexGuard<'_, TaskState>, ContentHash) {
        let log = self.lock();
        let last_hash = log.chain.prev_hash.expect("a task is handed out only once its first line is written");
        (MutexGuard::map(log, |log| &mut log.state), last_hash)
    }

    pub(crate) fn last_hash(&self) -> ContentHash {
        self.state_and_last_hash().1
    }

    /// Whether nothing in it is under way or was cut short, and its log holds all that the memory does. Such a task
    /// need not stay in memory, and a start need not read it.
    pub(crate) fn is_at_rest(&self) -> bool {
        let OpenLog { state, has_torn_end, deferred, other_hashes, .. } = &*self.lock();
        let is_written = deferred.is_empty() && other_hashes.is_empty() && !has_torn_end;
        let is_watched = state.watches.iter().any(|watch| watch.goes_on);
        is_written
            && !is_watched
            && !state.is_busy()
            && state.unknown_outcomes() == 0
            && state.automatic_closing().is_none()
    }

    /// What its events add up to. Nothing is appended while the guard lives, and no other method may be called.
    pub fn state(&self) -> MappedMutexGuard<'_, TaskState> {
        MutexGuard::map(self.lock(), |log| &mut log.state)
    }

    pub fn id(&self) -> TaskId {
        self.folder.id
    }

    pub fn workspace_key(&self) -> ContentHash {
        self.workspace_key
    }

    /// The connection that opened it. `None` stands for the owner, who also has every automatic task.
    pub fn opener(&self) -> Option<Connection> {
        self.lock().state.opener.as_ref()?.connection()
    }

    /// The connection that made a call. `None` stands for the owner.
    pub fn caller(&self, id: OperationId) -> Option<Connection> {
        self.lock().state.operation(id)?.connection()
    }

    /// Lists only the last `most` processes and file changes.
    pub fn summary(&self, most: usize) -> TaskSummary {
        TaskSummary::new(self.id(), &self.state(), most)
    }

    /// A part of its calls, oldest first.
    pub fn calls(&self, part: Range<usize>) -> Vec<CallRecord> {
        let state = &self.lock().state;
        state
            .operations
            .iter()
            .skip(part.start)
            .take(part.len())
            .map(|operation| CallRecord::new(state, operation))
            .collect()
    }

    pub fn calls_among(&self, ids: &[OperationId]) -> Vec<CallRecord> {
        let state = &self.lock().state;
        let wanted = state.operations.iter().filter(|operation| ids.contains(&operation.operation_id));
        wanted.map(|operation| CallRecord::new(state, operation)).collect()
    }

    pub fn process(&self, id: ProcessId) -> Result<ProcessRecord, HistoryError> {
        let record = self.lock().state.processes.iter().rfind(|process| process.process_id == id).cloned();
        record.ok_or(HistoryError::ProcessNotFound(id))
    }

    /// Stored envelopes, from sequence number `offset` on.
    pub fn events(&self, offset: usize, limit: usize) -> Result<Vec<StoredEvent>, HistoryError> {
        let committed_bytes = self.lock().bytes;
        let mut log = BufReader::new(self.folder.open(&self.folder.log())?.take(committed_bytes));
        for _ in 0..offset {
            if log.skip_until(b'\n')? == 0 {
                break;
            }
        }
        let mut events = Vec::new();
        for line in log.lines().take(limit) {
            events.push(serde_json::from_str(&canonical::without_lone_surrogates(&line?)).map_err(io::Error::from)?);
        }
        Ok(events)
    }

    /// `None` until the command has ended, and if it was not watched.
    pub fn command_changes(&self, id: OperationId) -> Option<CommandChanges> {
        self.state().command_changes(id)
    }

    /// Whole characters from `offset` on: at most `limit` bytes.
    pub fn read_artifact(&self, id: ArtifactId, offset: u64, limit: u64) -> Result<ArtifactPage, HistoryError> {
        let record = self.state().artifact(id)?;
        ArtifactPage::read(&self.folder, record, offset, limit)
    }

    /// The present size of an artifact.
    pub fn artifact_bytes(&self, id: ArtifactId) -> Result<u64, HistoryError> {
        Ok(self.read_artifact(id, 0, 0)?.bytes)
    }

    /// An input or a result, checked against its seal.
    pub fn read_json_artifact(&self, id: ArtifactId) -> Result<Value, HistoryError> {
        let record = self.state().artifact(id)?;
        self.folder.read_json_artifact(record)
    }

    /// The end of an output, and whether some of it was lost to the size limit.
    pub fn output_tail(&self, id: ArtifactId) -> Result<(Tail, bool), HistoryError> {
        let log = self.lock();
        let saved = match log.state.artifact_of(log.state.artifact(id)?.operation_id, ArtifactKind::Tail) {
            Some(tail) => {
                let bytes = self.folder.read(&self.folder.artifact(tail.id)).unwrap_or_default();
                serde_json::from_slice(&bytes).ok()
            }
            None => old_formats::tail(&self.folder, id),
        };
        drop(log);
        if let Some(tail) = saved {
            return Ok((tail, true));
        }
        Ok((Tail::of_artifact(&self.folder, id)?, false))
    }

    /// Whether what an undo of one of its records needs was kept. Only the undo can tell whether that is whole.
    pub fn has_originals(&self, id: OperationId, part: u32) -> bool {
        self.folder.undo_file(id, part).is_file()
    }

    pub(crate) fn change_list(&self, RecordId { operation_id, part, .. }: RecordId) -> io::Result<ChangeList> {
        let seal = self.state().undo_file_seal(operation_id, part);
        self.folder.read_change_list(operation_id, part, seal)
    }

    /// Hands over the contents that a record holds itself, and not in the store.
    pub fn read_contents(&self, id: RecordId, take: impl FnMut(ContentHash, Vec<u8>)) -> Result<(), HistoryError> {
        let read = self.folder.read_inline_contents(id.operation_id, id.part, take);
        read.map_err(|_| HistoryError::OriginalsUnavailable(id.operation_id))
    }
}
