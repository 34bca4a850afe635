//! A lock on a folder that every process on this computer sees. It is the folder's own `flock`, so it needs no file.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

/// `flock` cannot wait for a limited time. The lock is held for a moment only.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

pub struct FolderLock(File);

impl FolderLock {
    /// Gives `None` if another holder outlasts `patience`. It is an error if the folder cannot be locked at all, as on
    /// some shares. `_identity` is for Windows.
    pub fn wait_for(folder: &Path, _identity: &str, patience: Duration) -> io::Result<Option<Self>> {
        let deadline = Instant::now() + patience;
        // With the dot, whatever has taken the folder's place fails to open. A FIFO would otherwise hang here.
        let folder = File::open(folder.join("."))?;
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(Some(Self(folder))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
                Err(TryLockError::WouldBlock) => thread::sleep(RETRY_INTERVAL),
            }
        }
    }
}

impl Drop for FolderLock {
    /// Closing would not do: a child that is just being started has a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
