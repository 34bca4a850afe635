//! What the sandbox and its trial need of Windows. A named pipe stands where Unix has a socket.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Component, Path, Prefix};

use tokio::net::windows::named_pipe::ServerOptions;
use windows::Win32::Foundation::HANDLE;
use windows::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_READ, FILE_SHARE_WRITE, GetVolumeInformationByHandleW,
};
use windows::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows::Win32::System::Threading::{OpenProcess, PROCESS_VM_READ};
use windows::core::BOOL;

pub fn system_call_filter() -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_administrator() -> bool {
    false
}

pub fn is_live_socket(_: &Path) -> bool {
    false
}

/// The pipe takes two clients, one after the other, until the result is dropped.
pub fn listen_on_socket(path: &Path) -> io::Result<impl Sized + use<>> {
    let instance = || ServerOptions::new().create(pipe_name(path));
    Ok([instance()?, instance()?])
}

pub fn connects_to_socket(path: &Path) -> bool {
    File::options().read(true).write(true).open(pipe_name(path)).is_ok()
}

fn pipe_name(path: &Path) -> String {
    format!(r"\\.\pipe\{}", path.to_string_lossy().replace(['\\', '/', ':'], "-"))
}

/// Gives `None` unless the process's memory can be read. A number means the same process inside a sandbox as outside.
pub fn describe_process(pid: u32) -> Option<Vec<u8>> {
    // SAFETY: the new handle has no other owner.
    drop(unsafe { OwnedHandle::from_raw_handle(OpenProcess(PROCESS_VM_READ, false, pid).ok()?.0) });
    Some(Vec::new())
}

pub fn become_in_foreground(_: &OsStr, _: impl Iterator<Item = OsString>) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

/// Keeps this process alive at a Ctrl+C that is meant for its child. The child would inherit a flag, but not a handler.
pub fn outlast_interrupts() -> io::Result<()> {
    extern "system" fn ignore(event: u32) -> BOOL {
        (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT).into()
    }
    // SAFETY: the handler touches nothing, and lasts as long as the process.
    Ok(unsafe { SetConsoleCtrlHandler(Some(ignore), true) }?)
}

/// No one can move or remove the folder until the result is dropped.
pub fn hold_in_place(folder: &Path) -> io::Result<File> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE;
    File::options().read(true).share_mode(sharing.0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS.0).open(folder)
}

/// The trial proves the sandbox on a local NTFS drive, which says nothing of a network share or a memory stick.
pub fn can_confine_on_drive_of(folder: &Path) -> bool {
    let is_local = |prefix: Prefix<'_>| matches!(prefix, Prefix::Disk(_) | Prefix::VerbatimDisk(_));
    let has_letter = matches!(folder.components().next(), Some(Component::Prefix(prefix)) if is_local(prefix.kind()));
    has_letter && file_system_of(folder).is_ok_and(|name| name == "NTFS")
}

fn file_system_of(folder: &Path) -> io::Result<String> {
    let folder = File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS.0).open(folder)?;
    let mut name = [0; 32];
    // SAFETY: the handle is open, and the buffer's length is passed with it.
    unsafe { GetVolumeInformationByHandleW(HANDLE(folder.as_raw_handle()), None, None, None, None, Some(&mut name)) }?;
    Ok(String::from_utf16_lossy(&name).trim_end_matches('\0').to_owned())
}

pub fn inode_number(_: &std::fs::Metadata) -> u64 {
    0
}
