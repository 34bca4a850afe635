//! File contents by hash, compressed and shared, within a bounded size. The store knows nothing of what they are for.
//!
//! Most are in one SQLite file. A small content is one piece there. A large one is a list of pieces that are cut where
//! the content suggests, so that its versions share all but the pieces around an edit. Large photos and videos would
//! gain nothing by that, and are whole files in a folder beside it, as are the large files that were kept by a link.
//!
//! The store mends itself. A damaged piece is deleted, and a file that SQLite finds damaged is set aside for a new one
//! with the pieces that are still sound. Either begins a new generation, which tells its users to look what is gone.

mod contents;
mod damage;
mod holds;
mod piece;
mod saver;
mod whole_files;

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use onputer_base::hash::{ContentHash, Hasher, copy_and_hash};
use onputer_base::platform;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use crate::Stamp;
use piece::Piece;
use whole_files::WholeFiles;

pub use contents::Contents;
pub use holds::{Hold, Holds};
pub use saver::Saver;

/// Version 2 may have longer lists of pieces, more kinds of entry in its listings, and whole files beside it.
const FORMAT_VERSION: u32 = 2;
/// A file above this size is large: it is never read into memory whole just to save it.
pub const LARGE_FILE_BYTES: u64 = 1024 * 1024;
/// Copies of large files leave this much of the disk free, for the history and for the owner.
const DISK_RESERVE_BYTES: u64 = 512 * 1024 * 1024;
/// Copies of small files leave this much, so that a command and its undo can still be recorded.
const LAST_DISK_RESERVE_BYTES: u64 = 4 * 1024 * 1024;
/// How often, and how far apart, a collection looks for a moment in which nobody holds the store.
const COLLECTION_TRIES: usize = 20;
const COLLECTION_PAUSE: Duration = Duration::from_millis(100);
/// What SQLite adds to a piece: its hash twice, and the headers of a row and an index entry.
const ROW_BYTES: u64 = 100;

/// The locking is not exclusive, so that `history verify` can read beside a server. There is no write-ahead log, which
/// would write all of the first scan twice.
const SETUP: &str = "
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = FAST;";
/// These are set once, since setting them writes to the file.
const FILE_LAYOUT: &str = "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL;";
const SCHEMA: &str = "
    CREATE TABLE pieces (hash BLOB PRIMARY KEY, is_list INTEGER NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE TABLE listings (workspace BLOB, folder TEXT, data BLOB NOT NULL, PRIMARY KEY (workspace, folder));";

pub struct Store {
    path: PathBuf,
    max_bytes: AtomicU64,
    /// Only whoever has the history's lock may move the file.
    may_set_aside: bool,
    file: Mutex<StoreFile>,
    whole_files: WholeFiles,
    /// The room that is in use in the SQLite file.
    used_bytes: AtomicU64,
    in_use: RwLock<()>,
}

struct StoreFile {
    /// The database is opened at its first use, so that a server that runs no command never pays for it.
    database: Option<Connection>,
    /// The file's stamp when this process last opened or changed it.
    stamp: Option<Stamp>,
    generation: u64,
    /// The pieces from this row on have been checked, or were saved by this process.
    checked_from_row: i64,
}

#[derive(Debug, thiserror::Error)]
enum FileFault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error("it has format version {0}, which needs a newer onputer")]
    NewerVersion(u32),
}

/// A content that no longer matches its hash.
#[derive(Debug, thiserror::Error)]
#[error("its saved content is damaged")]
pub(crate) struct DamagedContent;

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
            may_set_aside: true,
            file: Mutex::new(StoreFile { database: None, stamp: None, generation: 0, checked_from_row: i64::MAX }),
            whole_files: WholeFiles::new(folder.join("contents")),
            used_bytes: AtomicU64::new(0),
            in_use: RwLock::new(()),
        }
    }

    /// A store that a server may be using. It takes no new content.
    pub fn beside_a_server(folder: &Path) -> Self {
        Self { may_set_aside: false, ..Self::new(folder, 0) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the last damaged file was put.
    pub fn set_aside_path(&self) -> PathBuf {
        self.path.with_file_name("quarantine").join("contents.db")
    }

    pub fn saver(&self) -> Saver<'_> {
        Saver::new(self, 0)
    }

    /// A saver that refuses whatever would leave less than this much of the store free.
    pub fn saver_leaving(&self, reserved_bytes: u64) -> Saver<'_> {
        Saver::new(self, reserved_bytes)
    }

    /// The holds of a workspace's snapshot.
    pub fn holds(&self, workspace: ContentHash) -> Holds<'_> {
        Holds::new(&self.whole_files, &workspace.to_string())
    }

    /// Holds that last only until their files are kept, within one write.
    pub(crate) fn holds_of_writes(&self) -> Holds<'_> {
        Holds::new(&self.whole_files, "writes")
    }

    /// How many of a file's hard links are the store's.
    pub(crate) fn count_held_links(&self, absolute: &Path) -> u64 {
        holds::count_links(&self.whole_files, absolute)
    }

    /// The history's folder.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    /// The folder and the size of the deleted files that are kept by links. They do not count towards the store's limit.
    pub fn deleted_files(&self) -> (PathBuf, u64) {
        self.whole_files.linked_files()
    }

    /// A content is gone from its workspace, so a clone of it now takes room of its own, and counts as a deleted file.
    pub fn retire_clone(&self, hash: ContentHash) {
        // A clone that stays where it is serves an undo just as well.
        let _ = self.whole_files.retire_clone(hash);
    }

    /// A number that changes whenever the store may have lost something that it had. That includes any change to its
    /// file from outside, which this looks for.
    pub fn generation(&self) -> u64 {
        let mut file = self.file.lock();
        if file.database.is_some() && file.stamp != Stamp::at(&self.path).ok() {
            file.database = None;
            file.generation += 1;
            file.checked_from_row = i64::MAX;
        }
        if self.whole_files.has_changed_from_outside() {
            file.generation += 1;
        }
        file.generation
    }

    /// Checks every piece and whole file against its hash, and deletes those that are damaged. Says how many it deleted.
    pub fn check_all(&self) -> io::Result<usize> {
        self.file.lock().checked_from_row = i64::MAX;
        Ok(self.check_for(Duration::MAX)? + self.whole_files.delete_damaged())
    }

    /// Goes on with the check for at most this long, from the newest piece down. It costs nothing once it is through.
    pub fn check_for(&self, time: Duration) -> io::Result<usize> {
        let started = Instant::now();
        let generation = self.generation();
        let mut row = self.file.lock().checked_from_row;
        let mut damaged_rows = Vec::new();
        while row > 0 && started.elapsed() < time {
            match self.check_piece_below(row)? {
                Some((checked_row, is_sound)) => {
                    if !is_sound {
                        damaged_rows.push(checked_row);
                    }
                    row = checked_row.min(row - 1);
                }
                None => row = 0,
            }
        }
        let mut deleted = 0;
        if !damaged_rows.is_empty() {
            deleted = self.change(generation, |database| damage::delete_if_damaged(database, &damaged_rows))?;
            self.file.lock().generation += 1;
        }
        self.file.lock().checked_from_row = row;
        Ok(deleted)
    }

    /// Gives the piece's row, and whether it is sound.
    fn check_piece_below(&self, row: i64) -> io::Result<Option<(i64, bool)>> {
        if !self.exists() {
            return Ok(None);
        }
        self.with(|database| match damage::piece_below(database, row)? {
            Some((row, piece)) => Ok(Some((row, damage::is_sound(database, &piece)?))),
            None => Ok(None),
        })
    }

    /// The hash of every content and piece.
    pub fn all_hashes(&self) -> io::Result<HashSet<ContentHash>> {
        let mut hashes = if self.exists() { self.hashes("SELECT hash FROM pieces")? } else { HashSet::new() };
        hashes.extend(self.whole_files.hashes());
        Ok(hashes)
    }

    /// What is stored already stays, even above the new limit.
    pub fn set_max_bytes(&self, max_bytes: u64) {
        self.max_bytes.store(max_bytes, Ordering::Relaxed);
    }

    pub fn max_bytes(&self) -> u64 {
        self.max_bytes.load(Ordering::Relaxed)
    }

    pub fn free_bytes(&self) -> u64 {
        self.max_bytes().saturating_sub(self.used_bytes.load(Ordering::Relaxed) + self.whole_files.copied_bytes())
    }

    /// The room that there is for large files, in the store and on its disk.
    pub fn room_for_large_files(&self) -> u64 {
        self.room_leaving_on_disk(DISK_RESERVE_BYTES)
    }

    /// As `room_for_large_files`. Small files may take nearly all of the disk.
    pub fn room_for_small_files(&self) -> u64 {
        self.room_leaving_on_disk(LAST_DISK_RESERVE_BYTES)
    }

    fn room_leaving_on_disk(&self, reserved_bytes: u64) -> u64 {
        let on_disk = platform::free_disk_bytes(self.folder()).unwrap_or(u64::MAX);
        self.free_bytes().min(on_disk.saturating_sub(reserved_bytes))
    }

    pub fn exists(&self) -> bool {
        self.file.lock().database.is_some() || self.path.exists()
    }

    pub fn is_half_full(&self) -> bool {
        let database_bytes = self.path.metadata().map_or(0, |metadata| metadata.len());
        database_bytes + self.whole_files.copied_bytes() + self.deleted_files().1 >= self.max_bytes() / 2
    }

    /// Nothing is collected while this guard lives. Keep it from finding or saving a content until a record names that
    /// content.
    pub fn hold(&self) -> RwLockReadGuard<'_, ()> {
        self.in_use.read()
    }

    pub fn has(&self, hash: ContentHash) -> bool {
        self.has_piece(hash) || self.whole_files.has(hash)
    }

    /// Whether it has the content in a form that no write in a workspace can reach.
    pub fn has_own_copy(&self, hash: ContentHash) -> bool {
        self.has_piece(hash) || self.whole_files.has_own_copy(hash)
    }

    fn has_piece(&self, hash: ContentHash) -> bool {
        self.exists() && self.with(|database| Piece::exists(database, hash)).unwrap_or(false)
    }

    /// Writes a content out a piece at a time. It is checked against its hash, but only once all is written.
    pub fn copy(&self, hash: ContentHash, output: &mut dyn Write) -> io::Result<()> {
        let copied = match self.whole_files.open(hash) {
            Some(file) if !self.has_piece(hash) => copy_and_hash(file, output)?,
            _ => self.copy_pieces(hash, output)?,
        };
        if copied == hash { Ok(()) } else { Err(io::Error::other(DamagedContent)) }
    }

    /// Gives the hash of what it has written.
    fn copy_pieces(&self, hash: ContentHash, output: &mut dyn Write) -> io::Result<ContentHash> {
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
        Ok(hasher.finish())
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
    pub fn save_listings(
        &self,
        generation: u64,
        workspace: ContentHash,
        listings: &[(&str, Option<Vec<u8>>)],
    ) -> io::Result<()> {
        self.change(generation, |database| {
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
        if !self.exists() && !self.whole_files.folder.exists() {
            return Ok(());
        }
        let Some(_alone) = self.wait_until_unheld() else { return Ok(()) };
        let generation = self.generation();
        let Needed { mut contents, workspaces } = needed()?;
        for list in self.hashes("SELECT hash FROM pieces WHERE is_list")? {
            if contents.contains(&list) {
                contents.extend(self.piece(list)?.parts()?);
            }
        }
        self.whole_files.retain(|hash| contents.contains(&hash));
        holds::release_others(&self.whole_files, &Vec::from_iter(workspaces.iter().map(ToString::to_string)));
        let pieces = self.hashes("SELECT hash FROM pieces")?;
        let listed = self.hashes("SELECT DISTINCT workspace FROM listings")?;
        self.change(generation, |database| {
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

    fn hashes(&self, query: &str) -> io::Result<HashSet<ContentHash>> {
        self.with(|database| {
            database.prepare(query)?.query_map([], |row| row.get::<_, [u8; 32]>(0).map(Into::into))?.collect()
        })
    }

    fn piece(&self, hash: ContentHash) -> io::Result<Piece> {
        let found = self.with(|database| {
            let mut query = database.prepare_cached("SELECT hash, is_list, size, data FROM pieces WHERE hash = ?")?;
            query.query_row([hash.as_bytes()], Piece::from_row).optional()
        })?;
        found.ok_or_else(|| io::Error::other("its content was not saved"))
    }

    /// Runs `work` in one durable transaction, and then measures the room that is in use. It fails if the store is no
    /// longer in that generation.
    fn change<T>(&self, generation: u64, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock();
        if file.generation != generation {
            return Err(io::Error::other(format!("{} was mended meanwhile", self.path.display())));
        }
        let result = self.use_file(&mut file, |database| {
            // A transaction that reads first cannot wait for the lock to write.
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            self.measure(database)?;
            Ok(result)
        });
        file.stamp = Stamp::at(&self.path).ok();
        result
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> io::Result<T> {
        self.use_file(&mut self.file.lock(), work)
    }

    /// Work that meets damage fails, and the next finds a new file.
    fn use_file<T>(
        &self,
        file: &mut StoreFile,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> io::Result<T> {
        let error = match self.database(file).and_then(|database| Ok(work(database)?)) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let path = self.path.display();
        if !matches!(&error, FileFault::Database(error) if damage::is_damage(error)) {
            return Err(io::Error::other(format!("{path}: {error}")));
        }
        if self.may_set_aside {
            match self.set_aside(file) {
                Ok(()) => tracing::warn!("{path} was damaged ({error}); what was sound in it is in a new file"),
                Err(error) => tracing::error!("{path} is damaged, and cannot be replaced: {error}"),
            }
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, format!("{path} is damaged: {error}")))
    }

    fn set_aside(&self, file: &mut StoreFile) -> Result<(), FileFault> {
        file.database = None;
        file.generation += 1;
        let aside = self.set_aside_path();
        platform::create_private_folder(aside.parent().unwrap_or(&aside))?;
        fs::rename(&self.path, &aside)?;
        file.checked_from_row = 0;
        let database = self.database(file)?;
        if let Err(error) = damage::salvage(&aside, database) {
            tracing::warn!("nothing can be taken from {}: {error}", aside.display());
        }
        self.measure(database)?;
        file.stamp = Stamp::at(&self.path).ok();
        Ok(())
    }

    fn database<'a>(&self, file: &'a mut StoreFile) -> Result<&'a mut Connection, FileFault> {
        let database = match file.database.take() {
            Some(database) => database,
            None => {
                let database = self.open()?;
                file.stamp = Stamp::at(&self.path).ok();
                database
            }
        };
        Ok(file.database.insert(database))
    }

    fn open(&self) -> Result<Connection, FileFault> {
        // SQLite gives its journal the mode of the database.
        if !self.path.exists() {
            platform::create_private_file(&self.path)?;
            platform::sync_folder(self.folder())?;
        }
        let database = Connection::open(&self.path)?;
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => database.execute_batch(&format!(
                "{FILE_LAYOUT} {SETUP} BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            ))?,
            1 if self.may_set_aside => {
                database.execute_batch(&format!("{SETUP} PRAGMA user_version = {FORMAT_VERSION};"))?
            }
            1..=FORMAT_VERSION => database.execute_batch(SETUP)?,
            version => return Err(FileFault::NewerVersion(version)),
        }
        self.measure(&database)?;
        Ok(database)
    }

    fn measure(&self, database: &Connection) -> rusqlite::Result<()> {
        let query = "SELECT (page_count - freelist_count) * page_size \
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        let bytes: i64 = database.prepare_cached(query)?.query_row([], |row| row.get(0))?;
        self.used_bytes.store(bytes.unsigned_abs(), Ordering::Relaxed);
        Ok(())
    }
}

/// The room that data of this size may take. A row that does not fit in the rest of a page leaves that rest empty.
fn stored_size(bytes: u64) -> u64 {
    bytes + bytes.min(8192) + bytes / 64 + ROW_BYTES
}
