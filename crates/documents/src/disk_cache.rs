//! The readers' outputs on the disk, so that a restart need not read the documents again. Each is a file of its own.
//! All of them can be made again, so a file that is missing or cannot be written costs only time.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use onputer_base::hash::ContentHash;
use onputer_base::platform;
use parking_lot::Mutex;

use crate::cache::Key;

/// The files take about this much of the disk. They are compressed, and so hold several times as much text.
const MAX_BYTES: u64 = 256 * 1024 * 1024;
/// Even the smallest file takes a block of the disk.
const BLOCK_BYTES: u64 = 4096;
const SWEEP_INTERVAL: Duration = Duration::from_hours(1);

pub struct DiskCache {
    folder: PathBuf,
    /// Every file's name starts with this. Any other build may read differently, so it stands for the build.
    version: String,
    max_bytes: u64,
    since_sweep: Mutex<SinceSweep>,
}

#[derive(Default)]
struct SinceSweep {
    swept_at: Option<Instant>,
    written_bytes: u64,
}

impl DiskCache {
    /// Fails if this build cannot be told from another.
    pub fn in_folder(folder: PathBuf) -> io::Result<Self> {
        let version = format!("{:.16}-", ContentHash::of(platform::build_identity()?).to_string());
        Ok(Self { folder, version, max_bytes: MAX_BYTES, since_sweep: Mutex::default() })
    }

    /// The bytes may be damaged or only partly written, which the caller has to notice.
    pub fn read(&self, key: &Key) -> io::Result<Vec<u8>> {
        let mut file = File::options().read(true).write(true).open(self.path(key)?)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // The time of modification tells a sweep when the file was last used.
        file.set_modified(SystemTime::now())?;
        Ok(bytes)
    }

    pub fn write(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        platform::create_private_folder(&self.folder)?;
        platform::create_private_file(&self.path(key)?)?.write_all(bytes)?;
        self.since_sweep.lock().written_bytes += (bytes.len() as u64).next_multiple_of(BLOCK_BYTES);
        Ok(())
    }

    /// Deletes the files of other builds, those that have not been used for `max_age`, and those that were used longest
    /// ago if the rest takes all the room. It does nothing if it did so lately and little has been written since.
    pub fn sweep_if_due(&self, max_age: Duration) {
        let mut since = self.since_sweep.lock();
        let is_recent = since.swept_at.is_some_and(|time| time.elapsed() < SWEEP_INTERVAL);
        if is_recent && since.written_bytes < self.max_bytes / 16 {
            return;
        }
        *since = SinceSweep { swept_at: Some(Instant::now()), written_bytes: 0 };
        drop(since);

        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if let Ok(metadata) = entry.metadata()
                && let Ok(used_at) = metadata.modified()
            {
                files.push((used_at, metadata.len().next_multiple_of(BLOCK_BYTES), entry));
            }
        }
        files.sort_by_key(|(used_at, ..)| Reverse(*used_at));
        let mut kept_bytes = 0;
        for (used_at, bytes, entry) in files {
            let is_of_this_build = entry.file_name().as_encoded_bytes().starts_with(self.version.as_bytes());
            let is_old = used_at.elapsed().is_ok_and(|age| age > max_age);
            if is_of_this_build && !is_old && kept_bytes + bytes <= self.max_bytes {
                kept_bytes += bytes;
            } else {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn path(&self, key: &Key) -> io::Result<PathBuf> {
        Ok(self.folder.join(format!("{}{}", self.version, ContentHash::of(serde_json::to_vec(key)?))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Job;

    fn key(number: u8) -> Key {
        Key { content: ContentHash::of([number]), job: Job::Notebook }
    }

    #[test]
    fn what_another_build_wrote_is_not_read_and_is_swept_away() {
        let folder = tempfile::tempdir().unwrap();
        let cache = || DiskCache::in_folder(folder.path().to_owned()).unwrap();
        DiskCache { version: "other-".to_owned(), ..cache() }.write(&key(0), b"text").unwrap();
        assert!(cache().read(&key(0)).is_err());
        cache().sweep_if_due(Duration::MAX);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_full_cache_keeps_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache { max_bytes: 2 * BLOCK_BYTES, ..DiskCache::in_folder(folder.path().to_owned()).unwrap() };
        for number in 0..4 {
            cache.write(&key(number), b"text").unwrap();
            let file = File::options().write(true).open(cache.path(&key(number)).unwrap()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_hours(number.into())).unwrap();
        }
        cache.read(&key(0)).unwrap();
        cache.sweep_if_due(Duration::MAX);
        assert_eq!([0, 1, 2, 3].map(|number| cache.read(&key(number)).is_ok()), [true, false, false, true]);
    }
}
