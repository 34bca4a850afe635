//! Files that OneDrive or iCloud lists but has not downloaded. Reading such a placeholder downloads it, so one is read
//! only when a caller names it, and never because a walk has come upon it.

use onputer_base::platform;

use crate::{FileError, Version, Workspace, WorkspacePath};

impl Workspace {
    pub fn is_placeholder(&self, path: &WorkspacePath) -> bool {
        platform::is_placeholder_at(&self.absolute(path))
    }

    /// As `read`, for a file that the caller has not named.
    pub fn read_if_downloaded(&self, path: &WorkspacePath, max_bytes: u64) -> Result<Version, FileError> {
        if self.is_placeholder(path) {
            return Err(FileError::CloudPlaceholder(path.to_string()));
        }
        self.read(path, max_bytes)
    }
}
