//! A workspace's parsed facts on the disk, so that a restart need not parse again. It holds offsets and the names of
//! imports, but no source. It may be deleted at any time, and any fault only costs a parse.

use std::{
    cmp::Reverse,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use rusqlite::{Connection, Error, OpenFlags, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{facts::Facts, trigrams::Trigrams};
use crate::{
    platform,
    workspace::{Stamp, Workspace},
};

const MAX_SAVED_WORKSPACES: usize = 32;
/// Each row has a checksum, so nothing is spent on surviving a power cut.
const SETUP: &str =
    "PRAGMA page_size = 16384; PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -1024";
const SCHEMA: &str = "CREATE TABLE files (path TEXT NOT NULL UNIQUE, checksum INTEGER NOT NULL, row BLOB NOT NULL)";

/// Any other build may parse differently, so the program's own file stands for the version. It is never 0.
static FORMAT_VERSION: LazyLock<Option<i32>> = LazyLock::new(|| {
    let program = platform::own_binary().and_then(fs::metadata).ok()?;
    let identity = format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?);
    Some(xxh3_64(identity.as_bytes()) as i32 | 1)
});

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub hash: u128,
    pub size: u64,
    pub stamp: Option<Stamp>,
    pub trigrams: Trigrams,
    pub facts: Arc<Facts>,
}

pub struct SavedIndex<'a> {
    folder: &'a Path,
    path: PathBuf,
}

impl<'a> SavedIndex<'a> {
    pub fn of(workspace: &Workspace, folder: &'a Path) -> Self {
        Self { folder, path: folder.join(format!("{}.db", workspace.key())) }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// A file that turns out to be damaged is deleted. The rows that were taken before that are sound.
    pub fn read(&self, mut take: impl FnMut(&str, Row)) {
        let mut read = || {
            let database = self.open()?;
            let mut query = database.prepare("SELECT path, checksum, row FROM files")?;
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                let (Ok(path), Ok(bytes)) = (row.get_ref(0)?.as_str(), row.get_ref(2)?.as_blob()) else {
                    return Err(Error::InvalidQuery);
                };
                if row.get::<_, i64>(1)? != checksum(path, bytes) {
                    return Err(Error::InvalidQuery);
                }
                take(path, postcard::from_bytes(bytes).map_err(|_| Error::InvalidQuery)?);
            }
            Ok(())
        };
        if self.exists() && read().is_err() {
            let _ = fs::remove_file(&self.path);
        }
    }

    /// A path without a row is removed.
    pub fn update<'p>(&self, rows: impl Iterator<Item = (&'p str, Option<Row>)>) {
        let update = || {
            if !self.exists() {
                self.make_room();
                // If these fail, so does the next step.
                let _ = platform::create_private_folder(self.folder);
                let _ = platform::create_private_file(&self.path);
            }
            let mut database = self.open()?;
            let change = database.transaction()?;
            for (path, row) in rows {
                match row.and_then(|row| postcard::to_allocvec(&row).ok()) {
                    Some(bytes) => {
                        let mut insert = change.prepare_cached("REPLACE INTO files VALUES (?, ?, ?)")?;
                        insert.execute((path, checksum(path, &bytes), bytes))?
                    }
                    None => change.prepare_cached("DELETE FROM files WHERE path = ?")?.execute([path])?,
                };
            }
            change.commit()
        };
        if let Err(error) = update() {
            tracing::warn!("what was parsed cannot be saved: {error}");
            let _ = fs::remove_file(&self.path);
        }
    }

    /// Deletes those of the workspaces that were parsed longest ago.
    fn make_room(&self) {
        let mut others: Vec<_> = fs::read_dir(self.folder).into_iter().flatten().flatten().collect();
        others.sort_by_cached_key(|other| Reverse(other.metadata().and_then(|metadata| metadata.modified()).ok()));
        for other in others.iter().skip(MAX_SAVED_WORKSPACES - 1) {
            let _ = fs::remove_file(other.path());
        }
    }

    fn open(&self) -> Result<Connection> {
        let version = FORMAT_VERSION.ok_or(Error::InvalidQuery)?;
        let database = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.execute_batch(SETUP)?;
        match database.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0))? {
            0 => database.execute_batch(&format!("BEGIN; {SCHEMA}; PRAGMA user_version = {version}; COMMIT"))?,
            stored if stored == version => {}
            _ => return Err(Error::InvalidQuery),
        }
        Ok(database)
    }
}

fn checksum(path: &str, bytes: &[u8]) -> i64 {
    xxh3_64_with_seed(bytes, xxh3_64(path.as_bytes())).cast_signed()
}
