//! Appending to one task's log, and making what was appended durable.

use std::{
    fs,
    io::{self, Seek, SeekFrom, Write},
    mem,
    path::PathBuf,
    sync::Arc,
};

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use onputer_base::{
    access::Connection,
    hash::ContentHash,
    id::{ArtifactId, OperationId, TaskId},
    parallel, platform,
};

use super::{
    event::{ArtifactKind, Chain, Entry, Event, OWNER, Outcome, RecordedCaller, Reporter, Time},
    folder::{Stored, TaskFolder},
    state::State,
};
use crate::history::{HistoryError, Shared};

pub struct Task {
    pub(crate) folder: TaskFolder,
    pub(crate) workspace_key: Option<ContentHash>,
    pub(crate) shared: Arc<Shared>,
    log: Mutex<Log>,
    /// Held through a sync, because a second caller's files may be among those that the first is syncing.
    syncing: Mutex<()>,
}

pub(crate) struct Log {
    pub state: State,
    chain: Chain,
    pub bytes: u64,
    /// A failed append may have left bytes past `bytes`.
    has_torn_end: bool,
    unsynced: Vec<Unsynced>,
    /// Outcomes that could not be written when they happened. They are tried again at each touch.
    owed: Vec<Draft>,
    /// For a keyed call that was recorded in one of two forms, the hash of the other. It is never stored.
    pub other_hashes: Vec<(OperationId, ContentHash)>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Unsynced {
    File(PathBuf),
    Folder(PathBuf),
}

/// Files and events that are written together.
#[derive(Default)]
pub(crate) struct Draft {
    operation_id: Option<OperationId>,
    pub files: Vec<(PathBuf, Vec<u8>)>,
    entries: Vec<Entry>,
}

impl Draft {
    pub fn of(operation_id: OperationId) -> Self {
        Self { operation_id: Some(operation_id), ..Self::default() }
    }

    pub fn with(mut self, event: Event) -> Self {
        self.push(event);
        self
    }

    pub fn push(&mut self, event: Event) {
        self.entries.push(Entry { operation_id: self.operation_id, event });
    }

    /// Adds an event of one call to a draft that is about the whole task.
    pub fn push_for(&mut self, call: OperationId, event: Event) {
        self.entries.push(Entry { operation_id: Some(call), event });
    }

    /// Adds a sealed artifact of masked text. Returns its id, and whether all of the text was kept.
    pub fn artifact(&mut self, task: &Task, kind: ArtifactKind, mut text: String) -> (ArtifactId, bool) {
        let artifact_id = ArtifactId::random();
        let total_bytes = text.len();
        // A replay is of no use in part, and the limit on a result's size bounds it.
        if kind != ArtifactKind::Replay {
            text.truncate(text.floor_char_boundary(task.shared.limits().artifact_max_bytes));
        }
        let is_whole = text.len() == total_bytes;
        self.push(Event::ArtifactCreated { artifact_id, kind });
        self.write_and_seal(&task.folder, artifact_id, text, total_bytes as u64);
        (artifact_id, is_whole)
    }

    /// `text` is what is kept of `total_bytes`.
    pub fn write_and_seal(&mut self, folder: &TaskFolder, artifact_id: ArtifactId, text: String, total_bytes: u64) {
        let bytes = text.len() as u64;
        let sha256 = ContentHash::of(&text);
        self.push(Event::ArtifactSealed { artifact_id, bytes, total_bytes, truncated: bytes < total_bytes, sha256 });
        self.files.push((folder.artifact(artifact_id), text.into_bytes()));
    }
}

impl Log {
    /// The number of a command's last part of observed changes, written or owed; 0 if it has none.
    pub fn last_part(&self, id: OperationId) -> u32 {
        let owed = self.owed.iter().flat_map(|draft| &draft.entries).filter_map(|entry| match entry.event {
            Event::FileObserved { part, .. } if entry.operation_id == Some(id) => Some(part),
            _ => None,
        });
        let written = self.state.watch(id).and_then(|watch| watch.parts.last()).map(|(_, part, _)| *part);
        owed.chain(written).max().unwrap_or_default()
    }

    pub fn sync_later(&mut self, item: Unsynced) {
        if !self.unsynced.contains(&item) {
            self.unsynced.push(item);
        }
    }

    pub fn created(&mut self, file: PathBuf) {
        if let Some(folder) = file.parent() {
            self.sync_later(Unsynced::Folder(folder.to_owned()));
        }
        self.unsynced.push(Unsynced::File(file));
    }
}

impl Task {
    pub(crate) fn from_stored(shared: Arc<Shared>, folder: TaskFolder, stored: Stored) -> Self {
        let Stored { state, chain, bytes, torn_bytes } = stored;
        let workspace_key = state.workspace_key;
        let log = Log {
            state,
            chain,
            bytes,
            has_torn_end: torn_bytes > 0,
            unsynced: Vec::new(),
            owed: Vec::new(),
            other_hashes: Vec::new(),
        };
        Self { folder, workspace_key, shared, log: log.into(), syncing: Mutex::new(()) }
    }

    pub(crate) fn create(
        shared: Arc<Shared>,
        place: crate::history::Place<'_>,
        title: &str,
        automatic: bool,
    ) -> io::Result<Self> {
        let folder = TaskFolder::new(&shared.settings.folder, TaskId::random());
        let opened = Draft::default().with(Event::TaskOpened {
            title: shared.redactor.mask(title).into_owned(),
            workspace_key: place.key,
            workspace_path: place.root.to_string_lossy().into_owned(),
            automatic,
            owner: OWNER.to_owned(),
            caller: if automatic { None } else { Some(RecordedCaller::new(place.connection)) },
        });
        let empty = Stored { state: State::default(), chain: Chain::new(folder.id), bytes: 0, torn_bytes: 0 };
        let task = Self { workspace_key: Some(place.key), ..Self::from_stored(shared, folder, empty) };
        let begin = || {
            platform::create_private_folder(&task.folder.path)?;
            platform::create_private_folder(&task.folder.artifacts())?;
            platform::create_private_file(&task.folder.log())?;
            let mut log = task.lock();
            log.sync_later(Unsynced::Folder(task.shared.settings.folder.clone()));
            log.created(task.folder.log());
            task.append(&mut log, &opened)
        };
        begin().inspect_err(|_| drop(fs::remove_dir_all(&task.folder.path)))?;
        Ok(task)
    }

    pub fn id(&self) -> TaskId {
        self.folder.id
    }

    /// The connection that opened it. `None` stands for the owner, who also has every automatic task.
    pub fn opener(&self) -> Option<Connection> {
        self.lock().state.opener.as_ref()?.connection()
    }

    /// The connection that made a call. `None` stands for the owner.
    pub fn caller(&self, id: OperationId) -> Option<Connection> {
        self.lock().state.operation(id)?.caller.as_ref()?.connection()
    }

    pub(crate) fn updated_microseconds(&self) -> i64 {
        self.lock().state.updated_at.0.as_microsecond()
    }

    /// The hash of its last line.
    pub(crate) fn end_of_chain(&self) -> Option<ContentHash> {
        self.lock().chain.prev_hash
    }

    /// Whether its log holds all that the memory does.
    pub(crate) fn is_at_rest(&self) -> bool {
        let log = self.lock();
        log.owed.is_empty() && log.other_hashes.is_empty() && !log.has_torn_end
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Log> {
        let mut log = self.log.lock();
        if !log.owed.is_empty() {
            let _ = self.pay(&mut log);
        }
        log
    }

    /// Writes a draft, or leaves the log and its state as they were.
    pub(crate) fn append(&self, log: &mut Log, draft: &Draft) -> io::Result<()> {
        let time = Time(Timestamp::now());
        let mut chain = log.chain;
        let lines = draft.entries.iter().map(|entry| chain.write(time, entry)).collect::<Result<String, _>>()?;
        let mut write = || {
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
        };
        write().inspect_err(|_| draft.files.iter().for_each(|(path, _)| drop(fs::remove_file(path))))?;

        log.chain = chain;
        log.bytes += lines.len() as u64;
        log.has_torn_end = false;
        for (path, _) in &draft.files {
            log.created(path.clone());
        }
        log.sync_later(Unsynced::File(self.folder.log()));
        for entry in &draft.entries {
            log.state.apply(self.id(), time, entry.clone());
            if matches!(entry.event, Event::FileChanged { .. } | Event::FileObserved { .. }) {
                self.shared.with_new_records.note(self.id());
            }
        }
        self.shared.with_new_events.note(self.id());
        Ok(())
    }

    /// Appends the record of something that has already happened. If that fails, it is kept for later.
    pub(crate) fn append_outcome(&self, log: &mut Log, draft: Draft) -> io::Result<()> {
        log.owed.push(draft);
        self.pay(log)
    }

    /// Writes the outcomes that are owed, in order, and then closes an automatic task if nothing in it is under way.
    fn pay(&self, log: &mut Log) -> io::Result<()> {
        while !log.owed.is_empty() {
            let draft = log.owed.remove(0);
            self.append(log, &draft).inspect_err(|_| log.owed.insert(0, draft))?;
            if log.owed.is_empty()
                && let Some(closing) = log.state.automatic_closing()
            {
                log.owed.push(Draft::default().with(closing));
            }
        }
        // The emptied list would keep its room, in each of many tasks.
        log.owed = Vec::new();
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
        synced.inspect_err(|_| self.log.lock().unsynced.extend(unsynced))
    }

    /// Closes the task on the caller's word.
    pub fn finish(&self, outcome: Outcome, summary: &str) -> Result<(), HistoryError> {
        let summary = self.shared.redactor.mask(summary).into_owned();
        let mut log = self.lock();
        if log.state.closing.is_some() {
            return Err(HistoryError::TaskClosed);
        }
        if log.state.is_busy() {
            return Err(HistoryError::TaskBusy);
        }
        if outcome == Outcome::Completed && log.state.unknown_outcomes() > 0 {
            return Err(HistoryError::UnknownOutcomes);
        }
        let closed = Event::TaskClosed { outcome, summary, reported_by: Reporter::Client };
        self.append(&mut log, &Draft::default().with(closed))?;
        drop(log);
        self.sync().map_err(HistoryError::OutcomeNotRecorded)
    }
}
