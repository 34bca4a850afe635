//! Access lists, attributes, the time of creation, and alternate streams such as the mark of a downloaded file.

use std::ffi::OsString;
use std::fs::{File, FileTimes, OpenOptions};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::{FileTimesExt, MetadataExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows::Win32::Foundation::HANDLE;
use windows::Win32::Storage::FileSystem::*;
use windows::core::HSTRING;

use super::{Loss, WriteBar, WriteConstraints};
use crate::platform::access_list;
use crate::platform::windows_security::{open_for_access_list, read_access_list, write_access_list};

const KEPT_ATTRIBUTES: u32 = FILE_ATTRIBUTE_HIDDEN.0 | FILE_ATTRIBUTE_SYSTEM.0 | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED.0;
/// The stream that is the file's content.
const MAIN_STREAM: &str = "::$DATA";

pub fn write_constraints(path: &Path) -> io::Result<WriteConstraints> {
    let write_bar = if path.symlink_metadata()?.permissions().readonly() {
        Some(WriteBar::ReadOnly)
    } else {
        // A program that holds the file gives another error, which the write itself waits out.
        match OpenOptions::new().write(true).open(path) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Some(WriteBar::NoPermission),
            _ => None,
        }
    };
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    if let Ok(file) = open_for_access_list(path, false) {
        // SAFETY: the handle is open, and the pointer is valid for the call.
        let _ = unsafe { GetFileInformationByHandle(HANDLE(file.as_raw_handle()), &mut information) };
    }
    Ok(WriteConstraints { write_bar, has_other_links: information.nNumberOfLinks > 1 })
}

/// Whether a file has an access list of its own or an alternate stream.
pub fn has_attachments(path: &Path) -> bool {
    own_access_list(path).is_some() || !alternate_streams(path).is_empty()
}

/// Gives a staged file all that `model` has, if that is a file. Failing to set its access list is an error.
pub fn copy_attributes(file: &File, staged: &Path, model: &Path, _: Option<u32>) -> io::Result<Vec<Loss>> {
    let mut losses = Vec::new();
    let Some(old) = model.symlink_metadata().ok().filter(|old| old.is_file()) else { return Ok(losses) };
    for stream in alternate_streams(model) {
        let [from, to] = [model, staged].map(|path| OsString::from_iter([path.as_os_str(), &stream]));
        if File::open(from).and_then(|mut from| io::copy(&mut from, &mut File::create(to)?)).is_err() {
            losses.push(Loss::Attribute(stream.to_string_lossy().into_owned()));
        }
    }
    // Not every file system has this time.
    let _ = old.created().and_then(|created| file.set_times(FileTimes::new().set_created(created)));
    let (kept, present) = (old.file_attributes() & KEPT_ATTRIBUTES, file.metadata()?.file_attributes());
    // SAFETY: the string is valid for the call.
    if kept & !present != 0
        && unsafe { SetFileAttributesW(&wide(staged), FILE_FLAGS_AND_ATTRIBUTES(present | kept)) }.is_err()
    {
        losses.push(Loss::Attribute("hidden, system or not indexed".to_owned()));
    }
    if old.file_attributes() & !present & FILE_ATTRIBUTE_ENCRYPTED.0 != 0 {
        losses.push(Loss::Attribute("encrypted".to_owned()));
    }
    if let Some(list) = own_access_list(model) {
        write_access_list(&open_for_access_list(staged, true)?, &list)?;
    }
    Ok(losses)
}

/// Gives the path in the `\\?\` form, without which Windows takes no path of more than 260 characters.
fn wide(path: &Path) -> HSTRING {
    HSTRING::from(path.canonicalize().as_deref().unwrap_or(path))
}

/// FAT and some shares have no lists, and fail to give one.
fn own_access_list(path: &Path) -> Option<String> {
    let list = open_for_access_list(path, false).and_then(|file| read_access_list(&file)).ok()?;
    if access_list::is_customised(&list) { Some(list) } else { None }
}

/// Gives each stream as `:name:$DATA`, which can be added to the file's path.
fn alternate_streams(path: &Path) -> Vec<OsString> {
    let (mut streams, mut found) = (Vec::new(), WIN32_FIND_STREAM_DATA::default());
    // SAFETY: each call fills in `found`, which is what this level of information takes. The handle is closed once.
    unsafe {
        let first = FindFirstStreamW(&wide(path), FindStreamInfoStandard, (&raw mut found).cast(), None);
        let Ok(search) = first else { return streams };
        loop {
            let name = found.cStreamName.split(|unit| *unit == 0).next().unwrap_or_default();
            streams.push(OsString::from_wide(name));
            if FindNextStreamW(search, (&raw mut found).cast()).is_err() {
                break;
            }
        }
        let _ = FindClose(search);
    }
    streams.retain(|name| name != MAIN_STREAM);
    streams
}
