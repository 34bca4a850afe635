//! `verified.db`: what each log held when it was last verified, so that a start need not read an unchanged one.
//!
//! It is derived from the logs. If it is missing, damaged or of another version, they are all verified again.

use std::{
    fs,
    hash::BuildHasher,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, Error, OpenFlags, Result};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Task, TaskStatus};
use crate::{
    change::RecordId,
    hash::ContentHash,
    id::{OperationId, ProcessId, TaskId},
    platform,
};

const FORMAT_VERSION: u32 = 1;
const SCHEMA: &str =
    "CREATE TABLE cards (task BLOB PRIMARY KEY, checksum INTEGER NOT NULL, card BLOB NOT NULL) WITHOUT ROWID";

/// All that is needed of a task until it is read.
#[derive(Serialize, Deserialize)]
pub struct Card {
    pub id: TaskId,
    /// Of the log's size, times and identity.
    pub stamp: u64,
    pub workspace_key: ContentHash,
    pub traits: Traits,
    /// As `records_digest` gives it.
    pub records: u64,
    pub operations: Vec<OperationId>,
    /// Each with its start, in microseconds.
    pub processes: Vec<(ProcessId, i64)>,
}

/// What tasks are chosen and ordered by.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Traits {
    pub updated_microseconds: i64,
    pub is_automatic: bool,
    /// A caller opened it, and has not closed it.
    pub is_open: bool,
    /// It has closed with a known outcome.
    pub has_ended: bool,
    pub touches_files: bool,
}

/// The same for the same records, in any order.
pub fn records_digest(records: impl IntoIterator<Item = RecordId>) -> u64 {
    records.into_iter().map(|id| FxBuildHasher.hash_one(id)).fold(0, u64::wrapping_add)
}

impl Task {
    pub(super) fn traits(&self) -> Traits {
        let state = &self.lock().state;
        Traits {
            updated_microseconds: state.updated_at.0.as_microsecond(),
            is_automatic: state.automatic,
            is_open: state.closing.is_none() && !state.automatic,
            has_ended: state.closing.is_some() && matches!(state.status(), TaskStatus::Completed | TaskStatus::Failed),
            touches_files: !state.plans.is_empty() || state.watches.iter().any(|watch| !watch.parts.is_empty()),
        }
    }

    /// False for a task that a start has to look at, because something in it is under way or was cut short.
    pub(super) fn is_settled(&self) -> bool {
        let state = &self.lock().state;
        !state.is_busy() && state.unknown_outcomes() == 0 && state.automatic_closing().is_none()
    }

    /// `None` unless it is settled.
    pub(super) fn card(&self, stamp: u64) -> Option<Card> {
        if !self.is_settled() {
            return None;
        }
        let (traits, records) = (self.traits(), records_digest(self.records().into_iter().map(|head| head.id)));
        let state = &self.lock().state;
        let processes =
            state.processes.iter().map(|process| (process.process_id, process.started_at.0.as_microsecond()));
        Some(Card {
            id: self.id(),
            stamp,
            workspace_key: self.workspace_key?,
            traits,
            records,
            operations: state.operations.iter().map(|operation| operation.operation_id).collect(),
            processes: processes.collect(),
        })
    }
}

/// It is opened only for each use, so that an idle server holds nothing of it.
pub struct Catalog {
    path: PathBuf,
}

impl Catalog {
    pub fn in_folder(history: &Path) -> Self {
        Self { path: history.join("verified.db") }
    }

    /// A catalog that cannot be read to its end is deleted. The cards that came before that are sound.
    pub fn read(&self, mut take: impl FnMut(Card)) {
        if !self.path.exists() {
            return;
        }
        let mut read = || {
            let database = self.open()?;
            let mut query = database.prepare("SELECT checksum, card FROM cards")?;
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                let bytes = row.get_ref(1)?.as_blob().map_err(|_| Error::InvalidQuery)?;
                if row.get::<_, i64>(0)? != checksum(bytes) {
                    return Err(Error::InvalidQuery);
                }
                take(postcard::from_bytes(bytes).map_err(|_| Error::InvalidQuery)?);
            }
            Ok(())
        };
        if read().is_err() {
            let _ = fs::remove_file(&self.path);
        }
    }

    /// If this fails, the next start only has more to verify.
    pub fn update(&self, added: &[Card], removed: &[TaskId]) {
        if added.is_empty() && (removed.is_empty() || !self.path.exists()) {
            return;
        }
        let update = || {
            if !self.path.exists() {
                // If this fails, so does the next step.
                let _ = platform::create_private_file(&self.path);
            }
            let mut database = self.open()?;
            let change = database.transaction()?;
            for id in removed {
                change.prepare_cached("DELETE FROM cards WHERE task = ?")?.execute([id.as_bytes()])?;
            }
            for card in added {
                let bytes = postcard::to_allocvec(card).map_err(|_| Error::InvalidQuery)?;
                let mut insert = change.prepare_cached("REPLACE INTO cards VALUES (?, ?, ?)")?;
                insert.execute((card.id.as_bytes(), checksum(&bytes), bytes))?;
            }
            change.commit()
        };
        if let Err(error) = update() {
            tracing::warn!("{} cannot be written: {error}", self.path.display());
        }
    }

    fn open(&self) -> Result<Connection> {
        let database = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // It is read once from start to end, so a cache of its pages would only take memory.
        database.execute_batch("PRAGMA cache_size = -256")?;
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => database.execute_batch(&format!("BEGIN; {SCHEMA}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"))?,
            FORMAT_VERSION => {}
            _ => return Err(Error::InvalidQuery),
        }
        Ok(database)
    }
}

fn checksum(bytes: &[u8]) -> i64 {
    xxh3_64(bytes).cast_signed()
}
