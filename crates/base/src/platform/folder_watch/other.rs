//! Only Linux's sandbox needs to hear of changes in folders, so elsewhere each wait takes its full time.

use std::path::Path;
use std::time::Duration;

pub struct FolderWatch;

impl FolderWatch {
    pub fn new<'a>(_: impl IntoIterator<Item = &'a Path>) -> Self {
        Self
    }

    pub fn wait(&self, longest: Duration) {
        std::thread::sleep(longest);
    }
}
