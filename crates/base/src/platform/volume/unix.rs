//! What a volume has room for, and copies that take none.

use std::fs::File;
use std::io;
use std::path::Path;

/// What this user may still write on the volume of a folder.
pub fn free_disk_bytes(folder: &Path) -> io::Result<u64> {
    let volume = rustix::fs::statvfs(folder)?;
    Ok(volume.f_bavail.saturating_mul(volume.f_frsize))
}

/// Makes a new file that shares the blocks of `source` until either is changed. Btrfs and XFS can do that.
#[cfg(target_os = "linux")]
pub fn clone_file(source: &File, new: &Path) -> io::Result<()> {
    let clone = super::create_secret_file(new)?;
    let cloned = rustix::fs::ioctl_ficlone(&clone, source);
    if cloned.is_err() {
        std::fs::remove_file(new)?;
    }
    Ok(cloned?)
}

/// Makes a new file that shares the blocks of `source` until either is changed. APFS can do that.
#[cfg(target_os = "macos")]
pub fn clone_file(source: &File, new: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, CloneFlags};
    Ok(rustix::fs::fclonefileat(source, CWD, new, CloneFlags::NOOWNERCOPY)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn clone_file(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
