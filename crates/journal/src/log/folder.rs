//! The files of one task, and reading its log.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use onputer_base::hash::{ContentHash, Hasher};
use onputer_base::id::{ArtifactId, OperationId, TaskId};
use serde_json::Value;

use super::canonical;
use super::chain::Chain;
use super::error::{HistoryError, OpenError, TaskDamage};
use super::event::UndoFileSeal;
use super::state::{ArtifactRecord, TaskState};
use super::undo_file::{self, ChangeList};

#[derive(Clone)]
pub struct TaskFolder {
    pub id: TaskId,
    pub path: PathBuf,
}

/// A log as far as its last complete line.
pub struct LoadedLog {
    pub state: TaskState,
    pub chain: Chain,
    pub bytes: u64,
    /// What follows the last LF.
    pub torn_bytes: u64,
}

impl LoadedLog {
    pub fn empty(id: TaskId) -> Self {
        Self { state: TaskState::default(), chain: Chain::new(id), bytes: 0, torn_bytes: 0 }
    }
}

impl TaskFolder {
    pub fn new(history: &Path, id: TaskId) -> Self {
        Self { id, path: history.join(id.to_string()) }
    }

    /// Only real directories that are named as lowercase UUIDs are tasks. They come in order.
    pub fn ids(history: &Path) -> io::Result<Vec<TaskId>> {
        let mut ids = Vec::new();
        for entry in fs::read_dir(history)? {
            let entry = entry?;
            let name = entry.file_name();
            if let Some(Ok(id)) = name.to_str().map(str::parse::<TaskId>)
                && name == id.to_string().as_str()
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
            {
                ids.push(id);
            }
        }
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn log(&self) -> PathBuf {
        self.path.join("events.jsonl")
    }

    pub fn artifacts(&self) -> PathBuf {
        self.path.join("artifacts")
    }

    pub fn artifact(&self, id: ArtifactId) -> PathBuf {
        self.artifacts().join(format!("{id}.txt"))
    }

    pub fn undo_file(&self, operation_id: OperationId, part: u32) -> PathBuf {
        match part {
            0 => self.path.join(format!("{operation_id}.undo")),
            _ => self.path.join(format!("{operation_id}.{part}.undo")),
        }
    }

    /// Opens a file of this task for reading. A link could lead anywhere, and a FIFO would hang the call.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let is_in_real_folder = || path.parent() == Some(&self.path) || !self.artifacts().is_symlink();
        if !fs::symlink_metadata(path)?.is_file() || !is_in_real_folder() {
            return Err(io::Error::other(format!("{} is not a regular file", path.display())));
        }
        File::open(path)
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut self.open(path)?, &mut bytes)?;
        Ok(bytes)
    }

    /// The first line of an `.undo` file, checked against the log's seal. Earlier releases sealed none.
    pub fn read_change_list(&self, call: OperationId, part: u32, seal: Option<UndoFileSeal>) -> io::Result<ChangeList> {
        let mut line = Vec::new();
        BufReader::new(self.open(&self.undo_file(call, part))?).read_until(b'\n', &mut line)?;
        if seal.is_some_and(|seal| seal.sha256 != ContentHash::of(&line)) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it does not match its hash in the log"));
        }
        ChangeList::decode(&line)
    }

    /// Hands over the contents that follow that line.
    pub fn read_inline_contents(
        &self,
        call: OperationId,
        part: u32,
        take: impl FnMut(ContentHash, Vec<u8>),
    ) -> io::Result<()> {
        undo_file::decode_contents(&self.read(&self.undo_file(call, part))?, take)
    }

    /// An artifact that holds JSON, checked against its seal.
    pub fn read_json_artifact(&self, ArtifactRecord { id, seal, .. }: ArtifactRecord) -> Result<Value, HistoryError> {
        let bytes = self.read(&self.artifact(id)).map_err(|error| HistoryError::of_artifact(id, error))?;
        let damaged = || HistoryError::ArtifactDamaged(id);
        if seal.is_none_or(|seal| seal.sha256 != ContentHash::of(&bytes)) {
            return Err(damaged());
        }
        let text = str::from_utf8(&bytes).map_err(|_| damaged())?;
        serde_json::from_str(&canonical::without_lone_surrogates(text)).map_err(|_| damaged())
    }

    pub fn hash_artifact(&self, id: ArtifactId) -> io::Result<ContentHash> {
        let mut hasher = Hasher::default();
        io::copy(&mut self.open(&self.artifact(id))?, &mut hasher)?;
        Ok(hasher.finish())
    }

    /// A task's first line is written before its first artifact.
    fn check_never_used(&self) -> Result<(), OpenError> {
        if fs::read_dir(self.artifacts()).is_ok_and(|mut artifacts| artifacts.next().is_some()) {
            let problem = "it is empty or missing".to_owned();
            return Err(OpenError::LogLost(TaskDamage { task_id: self.id, file: self.log(), line: None, problem }));
        }
        Ok(())
    }

    /// Verifies the log. `None` if it has no complete line and seals no file: the task was never acknowledged to anyone.
    pub fn load(&self) -> Result<Option<LoadedLog>, OpenError> {
        let path = self.log();
        let damage = |line, problem| TaskDamage { task_id: self.id, file: path.clone(), line, problem };
        let mut log = match self.open(&path) {
            Ok(file) => BufReader::new(file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return self.check_never_used().map(|()| None),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Err(OpenError::Unreadable(damage(None, format!("it cannot be read ({error})"))));
            }
            Err(error) if error.kind() == io::ErrorKind::Other => return Err(damage(None, error.to_string()).into()),
            Err(error) => return Err(OpenError::io(&path)(error)),
        };
        let mut loaded = LoadedLog::empty(self.id);
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = log.read_until(b'\n', &mut line).map_err(OpenError::io(&path))? as u64;
            if line.pop() != Some(b'\n') {
                if loaded.bytes == 0 {
                    return self.check_never_used().map(|()| None);
                }
                return Ok(Some(LoadedLog { torn_bytes: length, ..loaded }));
            }
            let number = Some(loaded.chain.seq + 1);
            let (time, entry) = loaded.chain.read(&line).map_err(|problem| damage(number, problem))?;
            loaded.state.apply(self.id, time, entry);
            loaded.bytes += length;
        }
    }
}
