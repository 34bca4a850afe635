//! The owner's pause of all chats. It has a file of its own, so that it works while the config is broken.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use onputer_base::platform;

/// Only the file's presence counts, so a later format that says more still pauses.
const FILE_CONTENT: &[u8] = b"{\"version\":1}\n";

pub struct Pause {
    is_on: AtomicBool,
    file: PathBuf,
}

impl Pause {
    pub fn file_in(config_folder: &Path) -> PathBuf {
        config_folder.join("paused.json")
    }

    /// A pause lasts through a restart, which may come unasked at the next login.
    pub fn in_folder(config_folder: &Path) -> Self {
        let file = Self::file_in(config_folder);
        Self { is_on: file.exists().into(), file }
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::SeqCst)
    }

    /// It takes effect even if it cannot be saved.
    pub(super) fn set(&self, is_on: bool) -> io::Result<()> {
        self.is_on.store(is_on, Ordering::SeqCst);
        if is_on {
            return platform::replace_file(&self.file, FILE_CONTENT, platform::create_secret_file);
        }
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}
