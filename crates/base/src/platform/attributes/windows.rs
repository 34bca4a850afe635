//! Access lists, attributes, the time of creation, and alternate streams such as the mark of a downloaded file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, FileTimes, Metadata, OpenOptions};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::{FileTimesExt, MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows::Win32::Foundation::HANDLE;
use windows::Win32::Storage::FileSystem::*;
use windows::core::HSTRING;

use super::{Access, Attributes, Loss, WriteBar, WriteConstraints, nanoseconds, system_time};
use crate::platform::access_list;
use crate::platform::windows_security::{open_for_access_list, read_access_list, write_access_list};

const KEPT_ATTRIBUTES: u32 = FILE_ATTRIBUTE_READONLY.0
    | FILE_ATTRIBUTE_HIDDEN.0
    | FILE_ATTRIBUTE_SYSTEM.0
    | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED.0;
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
    Ok(WriteConstraints { write_bar, link_count: information.nNumberOfLinks.into() })
}

pub(super) fn read(file: &File, metadata: &Metadata, path: &Path, max_attachment_bytes: u64) -> Attributes {
    let mut attachments = BTreeMap::new();
    for (stream, bytes) in alternate_streams(path) {
        let mut value = None;
        if bytes <= max_attachment_bytes {
            value = fs::read(OsString::from_iter([path.as_os_str(), &stream])).ok().map(hex::encode);
        }
        attachments.insert(stream.to_string_lossy().into_owned(), value);
    }
    // FAT and some shares have no lists, and fail to give one.
    let access_list = read_access_list(file).ok().filter(|list| access_list::is_customised(list));
    let flags = metadata.file_attributes() & (KEPT_ATTRIBUTES | FILE_ATTRIBUTE_ENCRYPTED.0);
    Attributes {
        access: Access { owner: None, access_list, attachments, flags: if flags == 0 { None } else { Some(flags) } },
        modified: nanoseconds(metadata.modified()),
        created: nanoseconds(metadata.created()),
        shared_inode: None,
    }
}

/// Gives the new file or folder at `path` its attributes. Failing to set its access list is an error.
pub fn apply(file: &File, path: &Path, attributes: Option<&Attributes>, _: Option<u32>) -> io::Result<Vec<Loss>> {
    let mut losses = Vec::new();
    let Some(Attributes { access, created, .. }) = attributes else { return Ok(losses) };
    for (stream, value) in &access.attachments {
        let target = OsString::from_iter([path.as_os_str(), stream.as_ref()]);
        let value = value.as_ref().and_then(|value| hex::decode(value).ok());
        if value.is_none_or(|value| fs::write(target, value).is_err()) {
            losses.push(Loss::Attribute(stream.clone()));
        }
    }
    if let Some(created) = created {
        // Not every file system has this time.
        let _ = file.set_times(FileTimes::new().set_created(system_time(*created)));
    }
    let (flags, present) = (access.flags.unwrap_or_default(), file.metadata()?.file_attributes());
    let kept = flags & KEPT_ATTRIBUTES;
    // SAFETY: the string is valid for the call.
    if kept & !present != 0
        && unsafe { SetFileAttributesW(&wide(path), FILE_FLAGS_AND_ATTRIBUTES(present | kept)) }.is_err()
    {
        losses.push(Loss::Attribute("read-only, hidden, system or not indexed".to_owned()));
    }
    if flags & !present & FILE_ATTRIBUTE_ENCRYPTED.0 != 0 {
        losses.push(Loss::Attribute("encrypted".to_owned()));
    }
    if let Some(list) = &access.access_list {
        write_access_list(&open_for_access_list(path, true)?, list)?;
    }
    Ok(losses)
}

/// Opens a folder so that its attributes can be read, and set too if `may_change`.
pub fn open_folder(path: &Path, may_change: bool) -> io::Result<File> {
    let mut rights = READ_CONTROL | FILE_READ_ATTRIBUTES;
    if may_change {
        rights |= FILE_WRITE_ATTRIBUTES;
    }
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    OpenOptions::new().access_mode(rights.0).custom_flags(flags.0).open(path)
}

/// Gives the path in the `\\?\` form, without which Windows takes no path of more than 260 characters.
fn wide(path: &Path) -> HSTRING {
    HSTRING::from(path.canonicalize().as_deref().unwrap_or(path))
}

/// Gives each stream as `:name:$DATA`, which can be added to the file's path, with its size.
fn alternate_streams(path: &Path) -> Vec<(OsString, u64)> {
    let (mut streams, mut found) = (Vec::new(), WIN32_FIND_STREAM_DATA::default());
    // SAFETY: each call fills in `found`, which is what this level of information takes. The handle is closed once.
    unsafe {
        let first = FindFirstStreamW(&wide(path), FindStreamInfoStandard, (&raw mut found).cast(), None);
        let Ok(search) = first else { return streams };
        loop {
            let name = found.cStreamName.split(|unit| *unit == 0).next().unwrap_or_default();
            streams.push((OsString::from_wide(name), found.StreamSize.unsigned_abs()));
            if FindNextStreamW(search, (&raw mut found).cast()).is_err() {
                break;
            }
        }
        let _ = FindClose(search);
    }
    streams.retain(|(name, _)| name != MAIN_STREAM);
    streams
}
