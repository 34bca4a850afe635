//! The lock that lets one server write to a history.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use onputer_base::platform;

use crate::log::OpenError;

/// onputer 0.3 locks with a directory that it touches every five seconds.
const OLD_LOCK_LIFETIME: Duration = Duration::from_secs(15);

/// The system releases the lock when the file is closed, however the process ends.
pub fn lock(folder: &Path) -> Result<File, OpenError> {
    if folder.is_symlink() {
        return Err(OpenError::Link(folder.to_owned()));
    }
    platform::create_private_folder(folder).map_err(OpenError::io(folder))?;
    let touched = fs::metadata(folder.join(".writer.lock")).and_then(|metadata| metadata.modified());
    let age = touched.map(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()));
    if age.is_ok_and(|age| age < OLD_LOCK_LIFETIME) {
        return Err(OpenError::Locked(folder.to_owned()));
    }
    let path = folder.join(".lock");
    let file = platform::create_private_file(&path).map_err(OpenError::io(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(OpenError::Locked(folder.to_owned())),
        Err(TryLockError::Error(error)) => Err(OpenError::io(&path)(error)),
    }
}

/// Whether another process has it open. Finding that out takes the lock for an instant.
pub fn is_in_use(folder: &Path) -> bool {
    folder.is_dir() && matches!(lock(folder), Err(OpenError::Locked(_)))
}
