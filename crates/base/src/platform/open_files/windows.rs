//! Which files other programs have open, going by Windows' rules for sharing a file.

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use windows::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};

/// Those of these files that a program has open for writing.
pub fn open_in_other_programs(files: &HashSet<PathBuf>) -> HashSet<PathBuf> {
    files.iter().filter(|file| is_open_for_writing(file)).cloned().collect()
}

/// An open that allows no writer fails if there is one already.
fn is_open_for_writing(file: &Path) -> bool {
    let opened = OpenOptions::new().read(true).share_mode((FILE_SHARE_READ | FILE_SHARE_DELETE).0).open(file);
    opened.is_err_and(|error| error.raw_os_error() == Some(ERROR_SHARING_VIOLATION.0.cast_signed()))
}
