//! `index.db`: the tasks, calls and file changes of all logs, in a form that can be looked up. All of it is derived, so
//! the answer to any fault in it is to build it anew.

mod calls;
mod changes;
mod intake;
mod roots;
mod tasks;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use onputer_base::hash::ContentHash;
use onputer_base::platform;
use rusqlite::types::Type;
use rusqlite::{Connection, Error, ErrorCode, OpenFlags, Result, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

pub use calls::CallView;
pub use changes::{ChangeView, ResolvedSince};
pub(crate) use intake::{Intake, TaskRows};
pub use roots::Relation;
pub(crate) use roots::{RecordedRoot, RelatedRoot};
pub use tasks::TaskFilter;
pub(crate) use tasks::{IndexedLog, TaskView};

/// An index of any other version is built anew.
const FORMAT_VERSION: u32 = 5;

/// With a write-ahead log, a power cut may lose the last rows but damages nothing, and they are simply read again.
const SETUP: &str = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 1000000; PRAGMA foreign_keys = ON;";

/// Times are in microseconds since 1970, and `moment` is an order. `summary`, `about` and `details` are JSON with a
/// checksum. A root's `used` is the order of its last record. `words` and `title` are folded for searching.
const SCHEMA: &str = "
    CREATE TABLE tasks (
        id TEXT PRIMARY KEY, workspace BLOB NOT NULL, workspace_path TEXT NOT NULL, updated INTEGER NOT NULL,
        is_automatic INTEGER NOT NULL, is_open INTEGER NOT NULL, has_ended INTEGER NOT NULL,
        is_preview INTEGER NOT NULL, events INTEGER NOT NULL, last_hash BLOB NOT NULL, stamp INTEGER,
        title TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX tasks_by_time ON tasks (updated, id, workspace, is_automatic, is_open, is_preview);
    CREATE INDEX tasks_by_workspace ON tasks (workspace);
    CREATE TABLE calls (
        id TEXT NOT NULL, task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE, place INTEGER NOT NULL,
        workspace BLOB NOT NULL, connection TEXT, party INTEGER NOT NULL, time INTEGER NOT NULL,
        is_listed INTEGER NOT NULL, is_failure INTEGER NOT NULL, has_links INTEGER NOT NULL DEFAULT 0,
        process TEXT, process_time INTEGER, words TEXT NOT NULL, summary BLOB NOT NULL, UNIQUE (task, place));
    CREATE INDEX calls_by_id ON calls (id);
    CREATE INDEX calls_by_time ON calls (time, task, place, party, is_failure) WHERE is_listed;
    CREATE INDEX calls_by_connection ON calls (connection, time) WHERE connection IS NOT NULL;
    CREATE INDEX calls_by_process ON calls (process) WHERE process IS NOT NULL;
    CREATE INDEX processes_by_time ON calls (workspace, process_time) WHERE process IS NOT NULL;
    CREATE TABLE roots (
        id INTEGER PRIMARY KEY, workspace BLOB NOT NULL, path TEXT NOT NULL, inode INTEGER NOT NULL,
        born INTEGER NOT NULL, used INTEGER NOT NULL);
    CREATE TABLE records (
        id INTEGER PRIMARY KEY AUTOINCREMENT, root INTEGER NOT NULL,
        task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE, operation TEXT NOT NULL, part INTEGER NOT NULL,
        moment INTEGER NOT NULL, time INTEGER NOT NULL, is_undo INTEGER NOT NULL, is_damaged INTEGER NOT NULL,
        connection TEXT, about BLOB NOT NULL, UNIQUE (task, operation, part));
    CREATE INDEX records_by_moment ON records (moment, time);
    CREATE INDEX records_by_root ON records (root, moment);
    CREATE INDEX damaged_records ON records (id) WHERE is_damaged;
    CREATE INDEX records_by_connection ON records (connection);
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
        number INTEGER NOT NULL, chain INTEGER, depth INTEGER NOT NULL, path TEXT NOT NULL, old_path TEXT,
        is_folder INTEGER NOT NULL, relocates INTEGER NOT NULL, done_by INTEGER, details BLOB NOT NULL,
        UNIQUE (record, number));
    CREATE INDEX changes_by_chain ON changes (chain, depth) WHERE chain IS NOT NULL;
    CREATE INDEX changes_by_path ON changes (path);
    CREATE INDEX changes_by_old_path ON changes (old_path) WHERE old_path IS NOT NULL;
    CREATE TABLE doubts (record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE, operation TEXT NOT NULL);";

pub(crate) struct Index(Connection);

#[derive(Debug, thiserror::Error)]
pub(crate) enum IndexError {
    #[error(transparent)]
    Database(#[from] Error),
    #[error("it has another version")]
    OtherVersion,
    /// A log has been cut or rewritten, a list of changes has been mended, or an older task has come back, to which an
    /// undo in the index may belong.
    #[error("the logs have changed in a way that it cannot follow")]
    OutOfStep,
}

impl Index {
    pub fn open(history: &Path) -> std::result::Result<Self, IndexError> {
        let path = path_in(history);
        if !path.exists() {
            Self::delete(history);
            // SQLite gives its log the mode of the database. If this fails, so does the next step.
            let _ = platform::create_private_file(&path);
        }
        Self::prepare(Connection::open(path)?)
    }

    pub fn in_memory() -> std::result::Result<Self, IndexError> {
        Self::prepare(Connection::open_in_memory()?)
    }

    fn prepare(database: Connection) -> std::result::Result<Self, IndexError> {
        database.execute_batch(SETUP)?;
        database.set_prepared_statement_cache_capacity(64);
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => database.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"))?,
            FORMAT_VERSION => {}
            _ => return Err(IndexError::OtherVersion),
        }
        Ok(Self(database))
    }

    pub fn delete(history: &Path) {
        let _ = fs::remove_file(path_in(history));
        let _ = fs::remove_file(path_in(history).with_extension("db-wal"));
    }

    /// Looks at the file from outside the server. One that a server has open is not looked at: that server notices a
    /// fault when it meets one.
    pub fn is_damaged(history: &Path) -> bool {
        match is_intact(&path_in(history)) {
            Ok(is_intact) => !is_intact,
            Err(error) => {
                matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            }
        }
    }

    pub fn tasks(&self) -> TaskView<'_> {
        TaskView(&self.0)
    }

    pub fn calls(&self) -> CallView<'_> {
        CallView(&self.0)
    }

    pub fn roots(&self) -> Result<Vec<RecordedRoot>> {
        roots::recorded_roots(&self.0)
    }

    pub fn changes<'a>(&'a self, roots: &'a [RelatedRoot]) -> ChangeView<'a> {
        ChangeView::new(&self.0, roots)
    }

    pub fn intake(&self) -> Result<Intake<'_>> {
        Ok(Intake::new(self.0.unchecked_transaction()?))
    }
}

fn path_in(history: &Path) -> PathBuf {
    history.join("index.db")
}

fn is_intact(path: &Path) -> Result<bool> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    database.busy_timeout(Duration::ZERO)?;
    database.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    if database.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? != "ok" {
        return Ok(false);
    }
    let mut query = database.prepare(
        "SELECT summary FROM calls UNION ALL SELECT about FROM records UNION ALL SELECT details FROM changes",
    )?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        if checked_json(row, 0).is_err() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Paths are looked up in this form, since files from a Mac have decomposed Hangul.
fn composed(path: &str) -> String {
    path.nfc().collect()
}

/// SQLite does not notice a changed byte within a value, and an undo acts on what these say.
fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value).map_err(|error| Error::ToSqlConversionFailure(error.into()))?;
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    serde_json::from_slice(checked_json(row, column)?).map_err(|error| unreadable(column, error))
}

fn checked_json<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a [u8]> {
    match row.get_ref(column)?.as_blob()?.split_last_chunk() {
        Some((json, checksum)) if xxh3_64(json).to_le_bytes() == *checksum => Ok(json),
        _ => Err(unreadable(column, "it does not match its checksum")),
    }
}

fn parse_id<Id: std::str::FromStr<Err = uuid::Error>>(row: &Row<'_>, column: usize) -> Result<Id> {
    row.get_ref(column)?.as_str()?.parse().map_err(|error| unreadable(column, error))
}

fn get_hash(row: &Row<'_>, column: usize) -> Result<ContentHash> {
    Ok(row.get::<_, [u8; 32]>(column)?.into())
}

fn unreadable(column: usize, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::FromSqlConversionFailure(column, Type::Blob, cause.into())
}
