//! File contents by hash, compressed and shared, in one SQLite file of bounded size. The store knows nothing of what
//! they are for.
//!
//! A small file is one piece. A large one is a list of pieces that are cut where the content suggests, so that its
//! versions share all but the pieces around an edit.

mod contents;
mod saver;

use std::{
    collections::HashSet,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

pub use contents::Contents;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use rusqlite::{Connection, OptionalExtension, params};
pub use saver::Saver;

use onputer_base::{
    hash::{ContentHash, Hasher},
    platform,
};

const FORMAT_VERSION: u32 = 1;
/// No file that is larger than this is saved.
pub const MAX_CONTENT_BYTES: u64 = 64 * 1024 * 1024;
/// How often, and how far apart, a collection looks for a moment in which nobody holds the store.
const COLLECTION_TRIES: usize = 20;
const COLLECTION_PAUSE: Duration = Duration::from_millis(100);
/// What SQLite adds to a piece: its hash twice, and the headers of a row and an index entry.
const ROW_BYTES: u64 = 100;

/// The locking is exclusive, since the history's lock keeps other processes out anyway. There is no write-ahead log,
/// which would write all of the first scan twice.
const SETUP: &str = "
    PRAGMA page_size = 8192;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = FAST;";
const SCHEMA: &str = "
    CREATE TABLE pieces (hash BLOB PRIMARY KEY, is_list INTEGER NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE TABLE listings (workspace BLOB, folder TEXT, data BLOB NOT NULL, PRIMARY KEY (workspace, folder));";

pub struct Store {
    path: PathBuf,
    max_bytes: AtomicU64,
    /// The database is opened at its first use, so that a server that runs no command never pays for it.
    database: Mutex<Option<Connection>>,
    used_bytes: AtomicU64,
    in_use: RwLock<()>,
}

/// A row of `pieces`. `data` is `size` bytes, compressed; those of a list are the hashes of its pieces.
struct Piece {
    hash: ContentHash,
    is_list: bool,
    size: u32,
    data: Vec<u8>,
}

/// What a collection must leave.
#[derive(Default)]
pub struct Needed {
    pub contents: HashSet<ContentHash>,
    /// The keys of the workspaces whose listings stay.
    pub workspaces: HashSet<ContentHash>,
}

impl Store {
    pub fn new(folder: &Path, max_bytes: u64) -> Self {
        Self {
            path: folder.join("contents.db"),
            max_bytes: AtomicU64::new(max_bytes),
            database: Mutex::new(None),
            used_bytes: AtomicU64::new(0),
            in_use: RwLock::new(()),
        }
    }

    /// What is stored already stays, even above the new limit.
    pub fn set_max_bytes(&self, max_bytes: u64) {
        self.max_bytes.store(max_bytes, Ordering::Relaxed);
    }

    fn max_bytes(&self) -> u64 {
        self.max_bytes.load(Ordering::Relaxed)
    }

    fn free_bytes(&self) -> u64 {
        self.max_bytes().saturating_sub(self.used_bytes.load(Ordering::Relaxed))
    }

    pub fn exists(&self) -> bool {
        self.database.lock().is_some() || self.path.exists()
    }

    pub fn is_half_full(&self) -> bool {
        self.path.metadata().is_ok_and(|metadata| metadata.len() >= self.max_bytes() / 2)
    }

    /// Nothing is collected while this guard lives. Keep it from finding or saving a content until a record names that
    /// content.
    pub fn hold(&self) -> RwLockReadGuard<'_, ()> {
        self.in_use.read()
    }

    pub fn has(&self, hash: ContentHash) -> bool {
        let query = |database: &mut Connection| {
            database.prepare_cached("SELECT 1 FROM pieces WHERE hash = ?")?.exists([hash.as_bytes()])
        };
        self.exists() && self.with(query).unwrap_or(false)
    }

    /// Whether a content of that size would fit even if it did not compress.
    pub fn has_room(&self, bytes: u64) -> bool {
        stored_size(bytes) <= self.free_bytes()
    }

    /// Writes a content out a piece at a time. It is checked against its hash, but only once all is written.
    pub fn copy(&self, hash: ContentHash, output: &mut dyn Write) -> io::Result<()> {
        let mut hasher = Hasher::default();
        let mut pass = |bytes: &[u8]| {
            hasher.update(bytes);
            output.write_all(bytes)
        };
        let first = self.piece(hash)?;
        if first.is_list {
            for part in first.parts()? {
                pass(&self.piece(part)?.bytes()?)?;
            }
        } else {
            pass(&first.bytes()?)?;
        }
        if hasher.finish() == hash { Ok(()) } else { Err(io::Error::other("its saved content is damaged")) }
    }

    /// The snapshot's record of each folder of a workspace.
    pub fn listings(&self, workspace: ContentHash) -> io::Result<Vec<(String, Vec<u8>)>> {
        self.with(|database| {
            let mut query = database.prepare("SELECT folder, data FROM listings WHERE workspace = ?")?;
            query.query_map([workspace.as_bytes()], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        })
    }

    /// Saves the listings of these folders durably, either all or none. The listing of a folder without data is
    /// removed.
    pub fn save_listings(&self, workspace: ContentHash, listings: &[(&str, Option<Vec<u8>>)]) -> io::Result<()> {
        self.change(|database| {
            let mut put = database.prepare_cached("INSERT OR REPLACE INTO listings VALUES (?, ?, ?)")?;
            let mut remove = database.prepare_cached("DELETE FROM listings WHERE workspace = ? AND folder = ?")?;
            for (folder, data) in listings {
                match data {
                    Some(data) => put.execute(params![workspace.as_bytes(), folder, data])?,
                    None => remove.execute(params![workspace.as_bytes(), folder])?,
                };
            }
            Ok(())
        })
    }

    /// Deletes all that `needed` does not name, and gives the room back to the disk. `needed` is called once nobody
    /// holds the store. If somebody goes on holding it, nothing is done.
    pub fn collect(&self, needed: impl FnOnce() -> io::Result<Needed>) -> io::Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let Some(_alone) = self.wait_until_unheld() else { return Ok(()) };
        let Needed { mut contents, workspaces } = needed()?;
        for list in self.hashes("SELECT hash FROM pieces WHERE is_list")? {
            if contents.contains(&list) {
                contents.extend(self.piece(list)?.parts()?);
            }
        }
        let pieces = self.hashes("SELECT hash FROM pieces")?;
        let listed = self.hashes("SELECT DISTINCT workspace FROM listings")?;
        self.change(|database| {
            for hash in pieces.iter().filter(|hash| !contents.contains(hash)) {
                database.prepare_cached("DELETE FROM pieces WHERE hash = ?")?.execute([hash.as_bytes()])?;
            }
            for key in listed.iter().filter(|key| !workspaces.contains(key)) {
                database.execute("DELETE FROM listings WHERE workspace = ?", [key.as_bytes()])?;
            }
            // This statement frees one page at each step, so it must be stepped to its end.
            let mut vacuum = database.prepare("PRAGMA incremental_vacuum")?;
            let mut steps = vacuum.query([])?;
            while steps.next()?.is_some() {}
            Ok(())
        })
    }

    /// Keeps everyone from holding the store, or gives up after a while. This never queues for the lock, since that
    /// would block a user who holds the store and takes hold once more.
    fn wait_until_unheld(&self) -> Option<RwLockWriteGuard<'_, ()>> {
        for _ in 0..COLLECTION_TRIES {
            if let Some(alone) = self.in_use.try_write() {
                return Some(alone);
            }
            std::thread::sleep(COLLECTION_PAUSE);
        }
        None
    }

    fn hashes(&self, query: &str) -> io::Result<Vec<ContentHash>> {
        self.with(|database| {
            database.prepare(query)?.query_map([], |row| row.get::<_, [u8; 32]>(0).map(Into::into))?.collect()
        })
    }

    fn piece(&self, hash: ContentHash) -> io::Result<Piece> {
        let found = self.with(|database| {
            let mut query = database.prepare_cached("SELECT is_list, size, data FROM pieces WHERE hash = ?")?;
            let piece = |row: &rusqlite::Row<'_>| {
                Ok(Piece { hash, is_list: row.get(0)?, size: row.get(1)?, data: row.get(2)? })
            };
            query.query_row([hash.as_bytes()], piece).optional()
        })?;
        found.ok_or_else(|| io::Error::other("its content was not saved"))
    }

    /// Runs `work` in one durable transaction, and then measures the room that is in use.
    fn change<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        self.with(|database| {
            let transaction = database.transaction()?;
            let result = work(&transaction)?;
            transaction.commit()?;
            self.measure(database)?;
            Ok(result)
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        let result = self.database().and_then(|mut database| work(&mut database).map_err(io::Error::other));
        result.map_err(|error| io::Error::other(format!("{}: {error}", self.path.display())))
    }

    fn database(&self) -> io::Result<MappedMutexGuard<'_, Connection>> {
        let mut slot = self.database.lock();
        let database = match slot.take() {
            Some(database) => database,
            None => self.open()?,
        };
        Ok(MutexGuard::map(slot, |slot| slot.insert(database)))
    }

    fn open(&self) -> io::Result<Connection> {
        // SQLite gives its journal the mode of the database.
        if !self.path.exists() {
            platform::create_private_file(&self.path)?;
            platform::sync_folder(self.path.parent().unwrap_or(Path::new(".")))?;
        }
        let connect = || {
            let database = Connection::open(&self.path)?;
            let mut version: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version <= FORMAT_VERSION {
                database.execute_batch(SETUP)?;
            }
            if version == 0 {
                version = FORMAT_VERSION;
                database.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {version}; COMMIT;"))?;
            }
            self.measure(&database)?;
            Ok::<_, rusqlite::Error>((database, version))
        };
        match connect().map_err(io::Error::other)? {
            (database, FORMAT_VERSION) => Ok(database),
            (_, version) => {
                Err(io::Error::other(format!("it has format version {version}, which needs a newer onputer")))
            }
        }
    }

    fn measure(&self, database: &Connection) -> rusqlite::Result<()> {
        let query = "SELECT (page_count - freelist_count) * page_size \
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        let bytes: i64 = database.prepare_cached(query)?.query_row([], |row| row.get(0))?;
        self.used_bytes.store(bytes.unsigned_abs(), Ordering::Relaxed);
        Ok(())
    }
}

impl Piece {
    fn bytes(&self) -> io::Result<Vec<u8>> {
        zstd::bulk::decompress(&self.data, self.size.min(saver::MAX_PIECE_BYTES as u32) as usize)
    }

    fn parts(&self) -> io::Result<Vec<ContentHash>> {
        Ok(self.bytes()?.as_chunks::<32>().0.iter().copied().map(ContentHash::from).collect())
    }
}

/// The room that data of this size may take. A row that does not fit in the rest of a page leaves that rest empty.
fn stored_size(bytes: u64) -> u64 {
    bytes + bytes.min(8192) + bytes / 64 + ROW_BYTES
}
