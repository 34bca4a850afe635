//! `oauth.json`. The server and `onputer connections` share it, so it is read at every use and changed under a lock.

use std::{fs, io, path::PathBuf, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Client, Grant};
use crate::{hash::ContentHash, platform};

const FORMAT_VERSION: u32 = 1;
/// Only the owner can add one. Past this the least recently used goes.
const MAX_GRANTS: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct StoreError {
    path: PathBuf,
    problem: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Those that the owner has approved. One outlives its connections, since its app will come back with the same id.
    pub(super) clients: Vec<Client>,
    #[serde(rename = "connections")]
    pub(super) grants: Vec<Grant>,
    pub(super) pairing: Option<Pairing>,
}

/// The pairing code that is valid now.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pairing {
    pub hash: ContentHash,
    pub expires_at: Timestamp,
    pub guesses_left: u8,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Clone)]
pub struct Store {
    path: PathBuf,
    /// The bytes last seen, and what they say.
    parsed: Arc<Mutex<(Vec<u8>, Arc<State>)>>,
}

impl Store {
    pub fn in_folder(folder: &std::path::Path) -> Self {
        Self { path: folder.join("oauth.json"), parsed: Arc::default() }
    }

    /// The state, and its lock.
    pub fn files(&self) -> [PathBuf; 2] {
        [self.path.clone(), self.path.with_extension("lock")]
    }

    fn error(&self, problem: impl ToString) -> StoreError {
        StoreError { path: self.path.clone(), problem: problem.to_string() }
    }

    pub(super) fn read(&self) -> Result<Arc<State>, StoreError> {
        let mut parsed = self.parsed.lock();
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Arc::default()),
            bytes => bytes.map_err(|error| self.error(error))?,
        };
        if bytes != parsed.0 || bytes.is_empty() {
            let damaged = |error: serde_json::Error| {
                self.error(format!("is damaged at line {}; delete it, and sign each chat in again", error.line()))
            };
            let version = serde_json::from_slice::<Versioned<()>>(&bytes).map_err(damaged)?.version;
            if version != FORMAT_VERSION {
                return Err(self.error(format!("has format version {version}, which needs a newer onputer")));
            }
            *parsed = (bytes.clone(), serde_json::from_slice::<State>(&bytes).map_err(damaged)?.into());
        }
        Ok(parsed.1.clone())
    }

    /// The change is on the disk when this returns.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T, StoreError> {
        let lock = platform::create_private_file(&self.files()[1]).and_then(|file| file.lock().map(|()| file));
        let (_lock, old) = (lock.map_err(|error| self.error(error))?, self.read()?);
        let mut content = State::clone(&old);
        let result = change(&mut content);
        if content != *old {
            let bytes = serde_json::to_vec_pretty(&Versioned { version: FORMAT_VERSION, content })
                .map_err(|error| self.error(error))?;
            // Windows may refuse to replace a file that is being read.
            let _no_reader = self.parsed.lock();
            platform::replace_file(&self.path, &bytes, platform::create_secret_file)
                .map_err(|error| self.error(error))?;
        }
        Ok(result)
    }

    /// Those that can still be used, oldest first.
    pub fn connections(&self, now: Timestamp) -> Result<Vec<Grant>, StoreError> {
        Ok(self.read()?.grants.iter().filter(|grant| grant.is_alive(now)).cloned().collect())
    }

    /// Says whether there was such a connection.
    pub fn revoke(&self, id: &str) -> Result<bool, StoreError> {
        self.update(|state| state.grants.extract_if(.., |grant| grant.id == id).count() > 0)
    }
}

impl State {
    pub(super) fn remember(&mut self, client: &Client) {
        self.clients.retain(|known| known.id != client.id);
        if self.clients.len() >= 2 * MAX_GRANTS {
            let idle =
                self.clients.iter().position(|known| self.grants.iter().all(|grant| grant.client_id != known.id));
            idle.map(|index| self.clients.remove(index));
        }
        self.clients.push(client.clone());
    }

    pub(super) fn add(&mut self, grant: Grant, now: Timestamp) {
        self.grants.retain(|known| known.is_alive(now));
        let least_used = (0..self.grants.len()).min_by_key(|index| self.grants[*index].last_used_at);
        least_used.filter(|_| self.grants.len() >= MAX_GRANTS).map(|index| self.grants.remove(index));
        self.grants.push(grant);
    }
}
