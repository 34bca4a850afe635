//! Keeping hold of a file without reading it, by a clone or a hard link in the store's folder.
//!
//! A clone protects the content from everything. A link protects it from being deleted or replaced, but not from being
//! written in place. Both need the file to be on the store's volume.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use onputer_base::hash::ContentHash;
use onputer_base::platform;

use super::whole_files::{Origin, WholeFiles};
use crate::{Dir, Stamp, nearly_canonical};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Clone,
    Link,
}

/// The holds of one user, such as a workspace's snapshot. Each is named by the absolute path of its file.
pub struct Holds<'a> {
    whole_files: &'a WholeFiles,
    folder: PathBuf,
    home: Option<PathBuf>,
    /// Once a clone has failed, no more are tried, since each try makes and deletes a file.
    has_clone_failed: AtomicBool,
}

impl<'a> Holds<'a> {
    pub(super) fn new(whole_files: &'a WholeFiles, user: &str) -> Self {
        Self {
            whole_files,
            folder: folder_of_all(whole_files).join(user),
            home: std::env::home_dir().map(|home| nearly_canonical(&home)),
            has_clone_failed: AtomicBool::new(false),
        }
    }

    /// Takes hold of the file that is open as `file`, and is `name` in `folder`. `None` if that cannot be done.
    pub(crate) fn take(&self, folder: &Dir, name: &str, file: &File, absolute: &Path) -> Option<Hold> {
        platform::create_private_folder(&self.folder).ok()?;
        self.release(absolute);
        let held = self.path(absolute);
        if !self.has_clone_failed.load(Ordering::Relaxed) {
            let modified = file.metadata().and_then(|metadata| metadata.modified()).ok()?;
            if platform::clone_file(file, &held).and_then(|()| File::open(&held)?.set_modified(modified)).is_ok() {
                return Some(Hold::Clone);
            }
            self.has_clone_failed.store(true, Ordering::Relaxed);
        }
        if !self.may_link(absolute) {
            return None;
        }
        folder.hard_link(name, &Dir::open_root(&self.folder).ok()?, &name_of(absolute)).ok()?;
        Some(Hold::Link)
    }

    /// A cloud's client takes a new link for a change, and cannot free the room of a linked file.
    pub(crate) fn may_link(&self, absolute: &Path) -> bool {
        self.home.as_ref().is_none_or(|home| platform::syncing_service(absolute, home).is_none())
    }

    /// Opens a held file, unless it has been written since it had that stamp.
    pub fn open(&self, absolute: &Path, stamp: &Stamp) -> Option<File> {
        // What was linked may have become a symbolic link at the last moment.
        let held = self.path(absolute);
        if !held.symlink_metadata().ok()?.is_file() {
            return None;
        }
        File::open(held).ok().filter(|file| stamp.describes_content_of(file))
    }

    /// The stamp that a held file has now.
    pub fn stamp(&self, absolute: &Path) -> Option<Stamp> {
        Stamp::at(&self.path(absolute)).ok()
    }

    /// Makes a held file that is gone from its workspace one of the store's contents, which is durable once `sync` has
    /// been called. The hold stays.
    pub fn keep_deleted(&self, absolute: &Path, hash: ContentHash, bytes: u64) -> io::Result<()> {
        self.whole_files.link_in(&self.path(absolute), Origin::Linked, hash, bytes)
    }

    /// As `keep_deleted`, for the clone of a file that is still there.
    pub fn keep_clone(&self, absolute: &Path, hash: ContentHash, bytes: u64) -> io::Result<()> {
        self.whole_files.link_in(&self.path(absolute), Origin::Cloned, hash, bytes)
    }

    /// Whether a hold on this file would be a clone.
    pub fn can_clone(&self, file: &File) -> bool {
        let trial = self.folder.join("trial");
        let cloned = platform::create_private_folder(&self.folder).and_then(|()| platform::clone_file(file, &trial));
        let _ = fs::remove_file(trial);
        cloned.is_ok()
    }

    pub fn sync(&self) -> io::Result<()> {
        if self.folder.exists() {
            platform::sync_folder(&self.folder)?;
        }
        self.whole_files.sync()
    }

    pub fn release(&self, absolute: &Path) {
        // Usually there is none.
        let _ = fs::remove_file(self.path(absolute));
    }

    pub fn release_all(&self) {
        // What cannot be deleted now is tried again at the next release.
        let _ = fs::remove_dir_all(&self.folder);
    }

    fn path(&self, absolute: &Path) -> PathBuf {
        self.folder.join(name_of(absolute))
    }
}

/// How many of a file's hard links are holds.
pub(super) fn count_links(whole_files: &WholeFiles, absolute: &Path) -> u64 {
    let name = name_of(absolute);
    let is_link = |user: &fs::DirEntry| same_file::is_same_file(user.path().join(&name), absolute).unwrap_or(false);
    fs::read_dir(folder_of_all(whole_files)).into_iter().flatten().flatten().filter(is_link).count() as u64
}

/// Releases the holds of every user but these.
pub(super) fn release_others(whole_files: &WholeFiles, users: &[String]) {
    for entry in fs::read_dir(folder_of_all(whole_files)).into_iter().flatten().flatten() {
        if !users.iter().any(|user| entry.file_name() == user.as_str()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn folder_of_all(whole_files: &WholeFiles) -> PathBuf {
    whole_files.folder.join("held")
}

fn name_of(absolute: &Path) -> String {
    ContentHash::of(absolute.as_os_str().as_encoded_bytes()).to_string()
}
