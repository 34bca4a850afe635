//! A workspace's parsed facts on the disk, so that a restart need not parse again. The file holds offsets and the names
//! of imports, but no source. All of it can be worked out again, so the file is deleted at any fault.

use std::cmp::Reverse;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use onputer_base::platform;
use onputer_workspace::{Stamp, Workspace};
use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::facts::Facts;

const MAX_SAVED_WORKSPACES: usize = 32;
/// Each row has a checksum, so nothing is spent on surviving a power cut.
const SETUP: &str = "PRAGMA page_size = 16384; PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY";
const SCHEMA: &str = "CREATE TABLE rows (path TEXT NOT NULL UNIQUE, checksum INTEGER NOT NULL, row BLOB NOT NULL)";

/// Any other build may parse differently, so the build stands for the version. It is never 0.
static FORMAT_VERSION: LazyLock<Option<i32>> =
    LazyLock::new(|| Some(xxh3_64(platform::build_identity().ok()?.as_bytes()) as i32 | 1));

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub hash: u128,
    pub size: u64,
    pub stamp: Option<Stamp>,
    pub facts: Arc<Facts>,
}

pub struct SavedIndex<'a> {
    folder: &'a Path,
    path: PathBuf,
    version: i32,
}

impl<'a> SavedIndex<'a> {
    /// `None` if this build cannot be told from another, in which case nothing is saved.
    pub fn of(workspace: &Workspace, folder: &'a Path) -> Option<Self> {
        Some(Self { folder, path: folder.join(format!("{}.db", workspace.key())), version: (*FORMAT_VERSION)? })
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// A file that turns out to be damaged is deleted. The rows that were taken before that are sound.
    pub fn read(&self, take: impl FnMut(&str, Row)) {
        if self.exists() && self.try_read(take).is_err() {
            let _ = fs::remove_file(&self.path);
        }
    }

    /// A path that comes without a row is removed.
    pub fn update<'p>(&self, rows: impl Iterator<Item = (&'p str, Option<Row>)>) {
        if let Err(fault) = self.try_update(rows) {
            tracing::warn!("the cache in {} cannot be written, and is dropped: {fault}", self.path.display());
            let _ = fs::remove_file(&self.path);
        }
    }

    fn try_read(&self, mut take: impl FnMut(&str, Row)) -> Result<(), Box<dyn Error>> {
        let database = self.open()?;
        let mut query = database.prepare("SELECT path, checksum, row FROM rows")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let (path, stored_checksum, bytes): (String, i64, Vec<u8>) = row.try_into()?;
            if stored_checksum != checksum(&path, &bytes) {
                return Err("a row is damaged".into());
            }
            take(&path, postcard::from_bytes(&bytes)?);
        }
        Ok(())
    }

    fn try_update<'p>(&self, rows: impl Iterator<Item = (&'p str, Option<Row>)>) -> Result<(), Box<dyn Error>> {
        if !self.exists() {
            self.make_room();
            platform::create_private_folder(self.folder)?;
            platform::create_private_file(&self.path)?;
        }
        let mut database = self.open()?;
        let change = database.transaction()?;
        for (path, row) in rows {
            if let Some(row) = row {
                let bytes = postcard::to_allocvec(&row)?;
                let values = (path, checksum(path, &bytes), bytes);
                change.prepare_cached("REPLACE INTO rows VALUES (?, ?, ?)")?.execute(values)?;
            } else {
                change.prepare_cached("DELETE FROM rows WHERE path = ?")?.execute([path])?;
            }
        }
        Ok(change.commit()?)
    }

    fn open(&self) -> Result<Connection, Box<dyn Error>> {
        let database = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.execute_batch(SETUP)?;
        let stored_version: i32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
        // SQLite gives a new file the version 0.
        if stored_version == 0 {
            database.execute_batch(&format!("BEGIN; {SCHEMA}; PRAGMA user_version = {}; COMMIT", self.version))?;
        } else if stored_version != self.version {
            return Err("it has another version".into());
        }
        Ok(database)
    }

    /// Deletes the files of the workspaces that were parsed longest ago.
    fn make_room(&self) {
        let Ok(entries) = fs::read_dir(self.folder) else { return };
        let mut others: Vec<_> = entries.flatten().collect();
        others.sort_by_cached_key(|other| Reverse(other.metadata().and_then(|metadata| metadata.modified()).ok()));
        for other in others.iter().skip(MAX_SAVED_WORKSPACES - 1) {
            let _ = fs::remove_file(other.path());
        }
    }
}

fn checksum(path: &str, row: &[u8]) -> i64 {
    xxh3_64_with_seed(row, xxh3_64(path.as_bytes())).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_of_another_build_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let saved = SavedIndex { folder: folder.path(), path: folder.path().join("a.db"), version: 1 };
        saved.update([("a.rs", None)].into_iter());
        saved.read(|_, _| {});
        assert!(saved.exists());

        let saved = SavedIndex { version: 2, ..saved };
        saved.read(|_, _| {});
        assert!(!saved.exists());
    }
}
