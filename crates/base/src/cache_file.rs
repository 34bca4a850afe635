//! Rows by key in a SQLite file that may be deleted at any time. It holds only what can be worked out again, so any
//! fault in it is answered by deleting it.

use std::{
    fs,
    marker::PhantomData,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, OpenFlags};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::platform;

/// Each row has a checksum, so nothing is spent on surviving a power cut. The file is read once from start to end, so a
/// large cache of its pages would only take memory.
const SETUP: &str =
    "PRAGMA page_size = 16384; PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -512";
const SCHEMA: &str = "CREATE TABLE rows (key BLOB NOT NULL UNIQUE, checksum INTEGER NOT NULL, row BLOB NOT NULL)";

/// The file is opened only for each use, so an idle server holds nothing of it.
pub struct CacheFile<Row> {
    path: PathBuf,
    version: i32,
    rows: PhantomData<Row>,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Encoding(#[from] postcard::Error),
    #[error("it has another version")]
    OtherVersion,
    #[error("a row is damaged")]
    DamagedRow,
}

impl<Row: Serialize + DeserializeOwned> CacheFile<Row> {
    /// `version` must not be 0, which is what SQLite gives a new file.
    pub fn new(path: PathBuf, version: i32) -> Self {
        Self { path, version, rows: PhantomData }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A file that turns out to be damaged is deleted. The rows that were taken before that are sound.
    pub fn read(&self, take: impl FnMut(&[u8], Row)) {
        if self.path.exists() && self.try_read(take).is_err() {
            let _ = fs::remove_file(&self.path);
        }
    }

    /// A key that comes without a row is removed.
    pub fn update<'k>(&self, rows: impl Iterator<Item = (&'k [u8], Option<Row>)>) {
        if let Err(fault) = self.try_update(rows) {
            tracing::warn!("the cache in {} cannot be written, and is dropped: {fault}", self.path.display());
            let _ = fs::remove_file(&self.path);
        }
    }

    fn try_read(&self, mut take: impl FnMut(&[u8], Row)) -> Result<(), Fault> {
        let database = self.open()?;
        let mut query = database.prepare("SELECT key, checksum, row FROM rows")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let (Ok(key), Ok(bytes)) = (row.get_ref(0)?.as_blob(), row.get_ref(2)?.as_blob()) else {
                return Err(Fault::DamagedRow);
            };
            if row.get::<_, i64>(1)? != checksum(key, bytes) {
                return Err(Fault::DamagedRow);
            }
            take(key, postcard::from_bytes(bytes)?);
        }
        Ok(())
    }

    fn try_update<'k>(&self, rows: impl Iterator<Item = (&'k [u8], Option<Row>)>) -> Result<(), Fault> {
        if !self.path.exists() {
            // If this fails, so does the next step.
            let _ = platform::create_private_file(&self.path);
        }
        let mut database = self.open()?;
        let change = database.transaction()?;
        for (key, row) in rows {
            if let Some(row) = row {
                let bytes = postcard::to_allocvec(&row)?;
                change.prepare_cached("REPLACE INTO rows VALUES (?, ?, ?)")?.execute((
                    key,
                    checksum(key, &bytes),
                    bytes,
                ))?;
            } else {
                change.prepare_cached("DELETE FROM rows WHERE key = ?")?.execute([key])?;
            }
        }
        Ok(change.commit()?)
    }

    fn open(&self) -> Result<Connection, Fault> {
        let database = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.execute_batch(SETUP)?;
        let stored_version: i32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if stored_version == 0 {
            database.execute_batch(&format!("BEGIN; {SCHEMA}; PRAGMA user_version = {}; COMMIT", self.version))?;
        } else if stored_version != self.version {
            return Err(Fault::OtherVersion);
        }
        Ok(database)
    }
}

fn checksum(key: &[u8], row: &[u8]) -> i64 {
    xxh3_64_with_seed(row, xxh3_64(key)).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(file: &CacheFile<u32>) -> Vec<(Vec<u8>, u32)> {
        let mut rows = Vec::new();
        file.read(|key, row| rows.push((key.to_vec(), row)));
        rows
    }

    #[test]
    fn rows_are_replaced_and_removed_and_another_version_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let file = CacheFile::new(folder.path().join("a.db"), 1);
        file.update([(&b"a"[..], Some(1)), (b"b", Some(2))].into_iter());
        file.update([(&b"a"[..], None), (b"b", Some(3))].into_iter());
        assert_eq!(rows(&file), [(b"b".to_vec(), 3)]);

        assert_eq!(rows(&CacheFile::new(file.path().to_owned(), 2)), []);
        assert!(!file.path().exists());
    }
}
