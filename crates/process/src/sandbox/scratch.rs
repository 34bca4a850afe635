//! A private folder that is removed when it is dropped.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use onputer_base::{platform, secret};

#[derive(Debug)]
pub struct ScratchFolder(PathBuf);

impl ScratchFolder {
    /// On Unix the folder is in `/tmp`, since the path of a socket in it must be short.
    pub fn new() -> io::Result<Self> {
        let parent = if cfg!(windows) { env::temp_dir() } else { PathBuf::from("/tmp") };
        let path = dunce::canonicalize(parent)?.join(format!("onputer-{}", secret::generate_short()));
        platform::create_private_folder(&path)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        // The system clears what is left among temporary files.
        let _ = fs::remove_dir_all(&self.0);
    }
}
