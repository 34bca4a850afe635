//! Windows has no sandbox, so nothing calls these there. Without an administrator, a restricted token confines only
//! writes, and a program that can read the owner's token is not confined at all.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

pub fn system_call_filter() -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_administrator() -> bool {
    false
}

pub fn is_live_socket(_: &Path) -> bool {
    false
}

pub fn listen_on_socket(_: &Path) -> io::Result<impl Sized + use<>> {
    Err::<std::fs::File, _>(io::ErrorKind::Unsupported.into())
}

pub fn connects_to_socket(_: &Path) -> bool {
    false
}

pub fn describe_process(_: u32) -> Option<Vec<u8>> {
    None
}

pub fn become_in_foreground(_: &OsStr, _: impl Iterator<Item = OsString>) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

pub fn inode_number(_: &std::fs::Metadata) -> u64 {
    0
}
