//! The variables that Windows gives to a program which the user starts from the desktop.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::{io, ptr};

use windows::Win32::Foundation::HANDLE;
use windows::Win32::Security::{TOKEN_DUPLICATE, TOKEN_QUERY};
use windows::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows::core::PCWSTR;

/// The system's variables and the user's, as the registry has them now. Nothing of this process's is among them.
pub fn variables_at_login() -> io::Result<Vec<(OsString, OsString)>> {
    let mut token = HANDLE::default();
    // SAFETY: the pointer is valid, and on success the handle is a new one that nothing else closes.
    let _owned_token = unsafe {
        OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY | TOKEN_DUPLICATE, &mut token)?;
        OwnedHandle::from_raw_handle(token.0)
    };
    let mut block = ptr::null_mut();
    let mut variables = Vec::new();
    // SAFETY: on success the block is a row of strings, each ended by a zero, and the last of them is empty. Each is
    // copied before the block is released.
    unsafe {
        CreateEnvironmentBlock(&mut block, Some(token), false)?;
        let mut next = PCWSTR(block.cast());
        while !next.is_empty() {
            variables.extend(name_and_value(next.as_wide()));
            next = PCWSTR(next.0.add(next.len() + 1));
        }
        let _ = DestroyEnvironmentBlock(block);
    }
    Ok(variables)
}

/// Gives `None` for an entry that starts with `=`, in which Windows keeps a drive's current folder.
fn name_and_value(entry: &[u16]) -> Option<(OsString, OsString)> {
    match entry.iter().position(|unit| *unit == u16::from(b'=')) {
        None | Some(0) => None,
        Some(equals) => Some((OsString::from_wide(&entry[..equals]), OsString::from_wide(&entry[equals + 1..]))),
    }
}
