//! The contents that the store keeps as files of their own, each named by its hash, in the folder `contents`.

use std::fs::{self, File};
use std::io::{self, Read, Take};
use std::path::{Path, PathBuf};

use onputer_base::hash::{ContentHash, copy_and_hash};
use onputer_base::id::OperationId;
use onputer_base::platform;
use parking_lot::Mutex;

use crate::Stamp;

/// The folder of the copies that are being written.
const UNFINISHED: &str = "unfinished";
/// The extension of the note beside a linked file, which says how long the file was when it was kept.
const SIZE_NOTE: &str = "size";

/// How a file came into the store, which is also the name of its folder.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Origin {
    #[strum(serialize = "copies")]
    Copied,
    /// It shares its blocks with the workspace's file, and so took no room.
    #[strum(serialize = "clones")]
    Cloned,
    /// It is the very file that was deleted, kept by a hard link, or a clone that has outlived its original. The former
    /// can still change, through another link or in a program that has it open.
    #[strum(serialize = "deleted")]
    Linked,
}

const ORIGINS: [Origin; 3] = [Origin::Copied, Origin::Cloned, Origin::Linked];

pub struct WholeFiles {
    pub folder: PathBuf,
    /// `None` until the folders are first looked at.
    known: Mutex<Option<KnownState>>,
}

struct KnownState {
    copied_bytes: u64,
    /// The stamps of the folders when this process last changed them.
    stamps: [Option<Stamp>; 3],
}

impl WholeFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, known: Mutex::default() }
    }

    pub fn has(&self, hash: ContentHash) -> bool {
        ORIGINS.iter().any(|origin| self.path(*origin, hash).exists())
    }

    /// Whether it has the content in a form that no write in a workspace can reach.
    pub fn has_own_copy(&self, hash: ContentHash) -> bool {
        self.path(Origin::Copied, hash).exists() || self.path(Origin::Cloned, hash).exists()
    }

    pub fn open(&self, hash: ContentHash) -> Option<Take<File>> {
        ORIGINS.iter().find_map(|origin| self.open_from(*origin, hash).ok())
    }

    /// What has been appended to a linked file is no part of its content.
    fn open_from(&self, origin: Origin, hash: ContentHash) -> io::Result<Take<File>> {
        let path = self.path(origin, hash);
        let file = File::open(&path)?;
        let noted_size = fs::read_to_string(path.with_extension(SIZE_NOTE)).ok().and_then(|text| text.parse().ok());
        Ok(file.take(noted_size.unwrap_or(u64::MAX)))
    }

    pub fn hashes(&self) -> impl Iterator<Item = ContentHash> {
        ORIGINS.into_iter().flat_map(|origin| self.list(origin)).map(|(hash, _)| hash)
    }

    /// The room that the copies take. The other files took none when they came, and are not counted.
    pub fn copied_bytes(&self) -> u64 {
        self.known.lock().get_or_insert_with(|| self.look()).copied_bytes
    }

    /// The folder and the size of the deleted files that are kept.
    pub fn linked_files(&self) -> (PathBuf, u64) {
        (self.folder_of(Origin::Linked), self.list(Origin::Linked).map(|(_, bytes)| bytes).sum())
    }

    /// Says once whether something else has added or deleted a file.
    pub fn has_changed_from_outside(&self) -> bool {
        self.known.lock().take_if(|known| known.stamps != self.stamps()).is_some()
    }

    /// The copy is durable once `sync` has been called.
    pub fn copy_in(&self, source: impl Read) -> io::Result<ContentHash> {
        let folder = self.folder.join(UNFINISHED);
        platform::create_private_folder(&folder)?;
        let unfinished = folder.join(OperationId::random().to_string());
        let copy_and_add = || {
            let mut copy = platform::create_private_file(&unfinished)?;
            let hash = copy_and_hash(source, &mut copy)?;
            platform::sync_content(&copy)?;
            drop(copy);
            self.add(Origin::Copied, hash, |path| fs::rename(&unfinished, path)).map(|()| hash)
        };
        copy_and_add().inspect_err(|_| drop(fs::remove_file(&unfinished)))
    }

    /// Adds a file on the same volume, which has that hash and size, by a hard link.
    pub fn link_in(&self, file: &Path, origin: Origin, hash: ContentHash, bytes: u64) -> io::Result<()> {
        self.add(origin, hash, |path| {
            fs::hard_link(file, path)?;
            if origin == Origin::Linked {
                // Without the note the file is read to its end, which is right unless it has grown.
                let _ = fs::write(path.with_extension(SIZE_NOTE), bytes.to_string());
            }
            Ok(())
        })
    }

    /// Moves a clone among the deleted files, if there is one with that hash.
    pub fn retire_clone(&self, hash: ContentHash) -> io::Result<()> {
        let clone = self.path(Origin::Cloned, hash);
        if clone.exists() { self.add(Origin::Linked, hash, |path| fs::rename(&clone, path)) } else { Ok(()) }
    }

    /// A file that is there already is replaced, since it may be damaged.
    fn add(&self, origin: Origin, hash: ContentHash, put_at: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let mut known = self.known.lock();
        let known = known.get_or_insert_with(|| self.look());
        let path = self.path(origin, hash);
        let is_new_copy = origin == Origin::Copied && !path.exists();
        platform::create_private_folder(&self.folder_of(origin))?;
        if origin != Origin::Copied {
            let _ = fs::remove_file(&path);
        }
        put_at(&path)?;
        if is_new_copy {
            known.copied_bytes += path.metadata()?.len();
        }
        known.stamps = self.stamps();
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        let folders = ORIGINS.map(|origin| self.folder_of(origin));
        folders
            .iter()
            .chain([&self.folder])
            .filter(|folder| folder.exists())
            .try_for_each(|folder| platform::sync_folder(folder))
    }

    /// Deletes the files that do not match their hashes, and says how many those were.
    pub fn delete_damaged(&self) -> usize {
        let mut deleted = 0;
        for origin in ORIGINS {
            for (hash, _) in self.list(origin) {
                let found = self.open_from(origin, hash).and_then(|file| copy_and_hash(file, &mut io::sink()));
                if found.is_ok_and(|found| found != hash) && self.remove(origin, hash).is_ok() {
                    deleted += 1;
                }
            }
        }
        deleted
    }

    /// Nobody may be adding a file meanwhile.
    pub fn retain(&self, is_needed: impl Fn(ContentHash) -> bool) {
        let mut known = self.known.lock();
        let _ = fs::remove_dir_all(self.folder.join(UNFINISHED));
        for origin in ORIGINS {
            for (hash, _) in self.list(origin) {
                if !is_needed(hash) || (origin == Origin::Linked && self.has_own_copy(hash)) {
                    // One that cannot be deleted now is tried again at the next collection.
                    let _ = self.remove(origin, hash);
                }
            }
        }
        *known = Some(self.look());
    }

    fn remove(&self, origin: Origin, hash: ContentHash) -> io::Result<()> {
        let path = self.path(origin, hash);
        fs::remove_file(&path)?;
        // Only a linked file has one.
        let _ = fs::remove_file(path.with_extension(SIZE_NOTE));
        Ok(())
    }

    fn look(&self) -> KnownState {
        KnownState { stamps: self.stamps(), copied_bytes: self.list(Origin::Copied).map(|(_, bytes)| bytes).sum() }
    }

    fn stamps(&self) -> [Option<Stamp>; 3] {
        ORIGINS.map(|origin| Stamp::at(&self.folder_of(origin)).ok())
    }

    /// Each file's hash and size.
    fn list(&self, origin: Origin) -> impl Iterator<Item = (ContentHash, u64)> + use<> {
        let entries = fs::read_dir(self.folder_of(origin)).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.metadata().ok()?.len())))
    }

    fn folder_of(&self, origin: Origin) -> PathBuf {
        self.folder.join(<&str>::from(origin))
    }

    fn path(&self, origin: Origin, hash: ContentHash) -> PathBuf {
        self.folder_of(origin).join(hash.to_string())
    }
}
