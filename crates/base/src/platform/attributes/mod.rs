//! What a file has beside its content: who may use it, and what is attached to it. A write makes a new file, which has
//! to be given all that, and so has a file that an undo brings back.

#[cfg(target_os = "macos")]
mod macos_access_list;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// An attribute or stream above this size is not saved for undo.
const MAX_SAVED_ATTACHMENT_BYTES: u64 = 64 * 1024;

/// What a file or a folder had at one moment. Each system fills in the parts that it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attributes {
    #[serde(flatten)]
    access: Access,
    /// In nanoseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    modified: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<i64>,
    /// The file's inode, if it had more than one hard link.
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_inode: Option<u64>,
}

/// The attributes that change only when somebody means them to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Access {
    /// Unix's user and group.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<(u32, u32)>,
    /// The text form of the list on Windows and macOS. On Linux the list is among `attachments`.
    #[serde(skip_serializing_if = "Option::is_none")]
    access_list: Option<String>,
    /// Extended attributes or alternate streams, in hex. One that was too large or could not be read is `None`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attachments: BTreeMap<String, Option<String>>,
    /// Windows' hidden, read-only and like flags.
    #[serde(skip_serializing_if = "Option::is_none")]
    flags: Option<u32>,
}

impl Attributes {
    /// What to save for an undo. `path` is that of the open file.
    pub fn to_save(file: &File, metadata: &Metadata, path: &Path) -> Self {
        read(file, metadata, path, MAX_SAVED_ATTACHMENT_BYTES)
    }

    /// All that the file at a path has, for one that is to replace it. `None` if no file is there.
    pub fn of_replaced(path: &Path) -> io::Result<Option<Self>> {
        if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Ok(None);
        }
        let file = super::open_without_waiting(path)?;
        Ok(Some(read(&file, &file.metadata()?, path, u64::MAX)))
    }

    pub fn has_access_of(&self, other: &Self) -> bool {
        self.access == other.access
    }

    pub fn has_time_of(&self, metadata: &Metadata) -> bool {
        self.modified == nanoseconds(metadata.modified())
    }

    /// Whether all that the file had attached is here.
    pub fn is_whole(&self) -> bool {
        self.access.attachments.values().all(Option::is_some)
    }

    pub fn shared_inode(&self) -> Option<u64> {
        self.shared_inode
    }

    /// Call this once the content is written. Some shares refuse it, which is no reason to give a write up.
    pub fn restore_modified_time(&self, file: &File) {
        if let Some(modified) = self.modified {
            let _ = file.set_modified(system_time(modified));
        }
    }
}

fn nanoseconds(time: io::Result<SystemTime>) -> Option<i64> {
    match time.ok()?.duration_since(UNIX_EPOCH) {
        Ok(after) => i64::try_from(after.as_nanos()).ok(),
        Err(before) => Some(-i64::try_from(before.duration().as_nanos()).ok()?),
    }
}

fn system_time(nanoseconds: i64) -> SystemTime {
    let distance = Duration::from_nanos(nanoseconds.unsigned_abs());
    if nanoseconds < 0 { UNIX_EPOCH - distance } else { UNIX_EPOCH + distance }
}

/// Something that a new file could not be given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Loss {
    #[cfg(unix)]
    Owner,
    #[cfg(unix)]
    Group,
    #[strum(to_string = "attribute {0:?}")]
    Attribute(String),
}

/// What matters about a file before it is replaced or deleted.
pub struct WriteConstraints {
    pub write_bar: Option<WriteBar>,
    /// How many names the file has.
    pub link_count: u64,
}

/// Why the user may not write a file. A rename would replace it all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum WriteBar {
    #[strum(to_string = "is read-only")]
    ReadOnly,
    #[strum(to_string = "may not be written by the user that onputer runs as")]
    NoPermission,
}
