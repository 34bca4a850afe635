//! What a volume has room for.

use std::fs::File;
use std::io;
use std::path::Path;

use windows::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;
use windows::core::HSTRING;

/// What this user may still write on the volume of a folder.
pub fn free_disk_bytes(folder: &Path) -> io::Result<u64> {
    let mut bytes = 0;
    // The name of a share must end with a backslash.
    let folder = HSTRING::from(folder.join("").as_path());
    // SAFETY: the string and the pointer are valid for the call.
    unsafe { GetDiskFreeSpaceExW(&folder, Some(&mut bytes), None, None)? };
    Ok(bytes)
}

/// NTFS cannot make a file that shares another's blocks.
pub fn clone_file(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
