//! Which files other programs have open, going by libproc. It shows another user's programs only to root.

use std::collections::HashSet;
use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const PROC_ALL_PIDS: u32 = 1;
/// Leaves out the programs that only watch the file for changes.
const EXCLUDE_EVENT_ONLY: u32 = 2;
const MAX_PROCESSES: usize = 64;

// The libc crate does not declare this call.
unsafe extern "C" {
    fn proc_listpidspath(kind: u32, of: u32, path: *const c_char, flags: u32, ids: *mut c_void, bytes: c_int) -> c_int;
}

/// Those of these files that another program has open.
pub fn open_in_other_programs(files: &HashSet<PathBuf>) -> HashSet<PathBuf> {
    files.iter().filter(|file| is_open_elsewhere(file)).cloned().collect()
}

fn is_open_elsewhere(file: &Path) -> bool {
    let Ok(path) = CString::new(file.as_os_str().as_bytes()) else { return false };
    let mut ids = [0_u32; MAX_PROCESSES];
    let bytes = size_of_val(&ids) as c_int;
    // SAFETY: the path ends in a NUL, and the buffer has the size that is given.
    let filled = unsafe {
        proc_listpidspath(PROC_ALL_PIDS, 0, path.as_ptr(), EXCLUDE_EVENT_ONLY, ids.as_mut_ptr().cast(), bytes)
    };
    let count = usize::try_from(filled).unwrap_or_default() / size_of::<u32>();
    ids.iter().take(count).any(|id| *id != std::process::id())
}
