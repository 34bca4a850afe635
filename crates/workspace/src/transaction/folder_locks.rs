//! Keeps the writes of two servers apart. Two configs can name one folder, as a launcher's and the bundle's do.
//!
//! A commit checks that a file is as the caller read it, and then replaces it. It holds the lock of the file's folder
//! from the one to the other, so of two servers that read the same file, the second finds it stale. The locks are taken
//! only once the new files are synced, so that no write waits for another's disk.

use std::collections::BTreeMap;
use std::time::Duration;

use cap_fs_ext::MetadataExt;
use onputer_base::platform::FolderLock;

use crate::{FileError, Workspace};

/// Each lock is an open file. A batch in more folders than this holds one lock at a time.
const MAX_HELD: usize = 64;
/// Another server holds a lock only while it renames its files. Whatever holds one for longer is no server.
const PATIENCE: Duration = Duration::from_secs(10);

/// The same under all of a folder's names. No time is part of it, since other programs can set a folder's times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FolderIdentity {
    device: u64,
    inode: u64,
}

pub(super) struct FolderLocks<'a> {
    workspace: &'a Workspace,
    /// A folder that cannot be locked has `None`. It is written all the same, since the check of each file still holds.
    held: BTreeMap<FolderIdentity, Option<FolderLock>>,
    keeps_all: bool,
}

impl<'a> FolderLocks<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, held: BTreeMap::new(), keeps_all: false }
    }

    /// Locks those of a batch's folders that exist, and keeps them, so that no other server builds on half of a batch
    /// that is then rolled back. Every server locks in the order of the identities, which rules out deadlock.
    pub fn lock_all<'p>(&mut self, folders: impl ExactSizeIterator<Item = &'p str>) -> Result<(), FileError> {
        if folders.len() > MAX_HELD {
            return Ok(());
        }
        self.keeps_all = true;
        let existing: BTreeMap<_, _> = folders.filter_map(|folder| Some((self.identity_of(folder)?, folder))).collect();
        existing.into_values().try_for_each(|folder| self.lock(folder))
    }

    /// Locks one folder, unless it is locked already or does not exist.
    pub fn lock(&mut self, folder: &str) -> Result<(), FileError> {
        let Some(identity) = self.identity_of(folder) else { return Ok(()) };
        if self.held.contains_key(&identity) {
            return Ok(());
        }
        if !self.keeps_all {
            self.release_all();
        }
        let path = self.workspace.join(folder);
        let lock = match FolderLock::wait_for(&path, &format!("{}-{}", identity.device, identity.inode), PATIENCE) {
            Ok(Some(lock)) => Some(lock),
            Ok(None) => return Err(FileError::FileInUse(format!("the folder {}", path.display()))),
            Err(_) => None,
        };
        self.held.insert(identity, lock);
        Ok(())
    }

    pub fn release_all(&mut self) {
        self.held.clear();
    }

    fn identity_of(&self, folder: &str) -> Option<FolderIdentity> {
        let metadata = self.workspace.open_folder(folder).and_then(|folder| folder.dir_metadata()).ok()?;
        Some(FolderIdentity { device: metadata.dev(), inode: metadata.ino() })
    }
}
