//! What the system says of a file without opening it.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use cap_std::fs::Metadata;
use cap_std::time::SystemTime;
use onputer_base::platform;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::change::Identity;

/// FAT keeps times to two seconds. A file written twice within that can have one time for both contents.
pub const TICK_NANOSECONDS: i64 = 2_000_000_000;

/// Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: i64,
    /// When anything about the file last changed. No program can set this, but Windows does not list it.
    pub changed: i64,
    pub identity: Identity,
    pub mode: Option<u32>,
}

impl Stamp {
    /// The present, as a stamp would have it.
    pub fn now() -> i64 {
        nanoseconds(Ok(SystemTime::from_std(std::time::SystemTime::now())))
    }

    /// The stamp of a file outside every workspace. For a link, it describes the link and not its target.
    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self::of(&Metadata::from_just_metadata(fs::symlink_metadata(path)?)))
    }

    /// The stamp of an open file. Windows gives `changed` only for a file that is open.
    pub fn of_open(file: &File, metadata: &fs::Metadata) -> Self {
        let stamp = Self::of(&Metadata::from_just_metadata(metadata.clone()));
        Self { changed: platform::change_time(file).unwrap_or(stamp.changed), ..stamp }
    }

    /// Whether a file that was read from `read_at` on can be trusted to be unchanged for as long as its stamp is.
    pub fn is_settled(&self, read_at: i64) -> bool {
        self.modified.max(self.changed) < read_at.saturating_sub(TICK_NANOSECONDS)
    }

    /// Whether the two have the same size and time of modification. A new link, name or mode changes neither.
    pub fn has_size_and_time_of(&self, other: &Self) -> bool {
        (self.size, self.modified) == (other.size, other.modified)
    }

    /// Whether an open file still has this size and time of modification.
    pub fn describes_content_of(&self, file: &File) -> bool {
        file.metadata()
            .is_ok_and(|metadata| self.has_size_and_time_of(&Self::of(&Metadata::from_just_metadata(metadata))))
    }

    pub fn digest(&self) -> u64 {
        let parts = [self.size, self.modified.cast_unsigned(), self.changed.cast_unsigned(), self.identity.inode];
        xxh3_64(parts.map(u64::to_le_bytes).as_flattened())
    }

    pub(super) fn of(metadata: &Metadata) -> Self {
        let stamp = Self {
            size: metadata.len(),
            modified: nanoseconds(metadata.modified()),
            changed: 0,
            identity: Identity { inode: 0, born: nanoseconds(metadata.created()) },
            mode: None,
        };
        stamp.with_system_parts(metadata)
    }

    #[cfg(unix)]
    fn with_system_parts(mut self, metadata: &Metadata) -> Self {
        use cap_std::fs::MetadataExt;
        self.changed = metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec());
        self.identity.inode = metadata.ino();
        self.mode = Some(metadata.mode() & 0o7777);
        self
    }

    #[cfg(windows)]
    fn with_system_parts(self, _: &Metadata) -> Self {
        self
    }
}

fn nanoseconds(time: io::Result<SystemTime>) -> i64 {
    let Ok(time) = time else { return 0 };
    match time.into_std().duration_since(UNIX_EPOCH) {
        Ok(after) => i64::try_from(after.as_nanos()).unwrap_or(i64::MAX),
        Err(before) => i64::try_from(before.duration().as_nanos()).map_or(i64::MIN, |nanoseconds| -nanoseconds),
    }
}
