//! Which files other programs have open, going by `/proc`. It shows another user's programs only to root.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

const OWNER_MAY_WRITE: u32 = 0o200;

/// Those of these files, given by their real paths, that another program has open for writing.
pub fn open_in_other_programs(files: &HashSet<PathBuf>) -> HashSet<PathBuf> {
    let mut open = HashSet::new();
    if files.is_empty() {
        return open;
    }
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let id = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
        if id.is_none_or(|id| id == std::process::id()) {
            continue;
        }
        for descriptor in fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
            // Reading the link never touches the file, which may be on a share that does not answer. The link's own
            // mode says how the file was opened.
            if let Ok(file) = fs::read_link(descriptor.path())
                && files.contains(&file)
                && descriptor.metadata().is_ok_and(|link| link.mode() & OWNER_MAY_WRITE != 0)
            {
                open.insert(file);
            }
        }
    }
    open
}
