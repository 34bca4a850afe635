//! One workspace's memory of its source files: what they held when they were last read, and what was parsed of that.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use onputer_workspace::{Stamp, Workspace, WorkspacePath};
use parking_lot::{Mutex, RwLock};
use xxhash_rust::xxh3::xxh3_128;

use super::facts::Facts;
use super::graph::LinkCache;
use super::saved::{Row, SavedIndex};

/// A smaller project is parsed again in less time than it is worth a file.
const MIN_FILES_TO_SAVE: usize = 100;
/// After this long without a scan, the memory is freed. What was saved comes back in a moment.
const IDLE_TIME: Duration = Duration::from_secs(10 * 60);

/// Facts, or why there are none.
pub type Parsed = Result<Arc<Facts>, &'static str>;

#[derive(Default)]
pub struct Index {
    files: RwLock<HashMap<WorkspacePath, Arc<IndexedFile>>>,
    pub(super) links: Mutex<Option<LinkCache>>,
    /// `None` until the first scan, which loads what was saved. It is held while that file is used.
    last_scan: Mutex<Option<Instant>>,
    /// The paths at which the saved index differs from this one.
    unsaved: Mutex<HashSet<WorkspacePath>>,
}

/// What one file held.
pub struct IndexedFile {
    hash: u128,
    pub size: u64,
    /// While the file has this stamp, it holds the same. `None` if it was read too soon after a change to tell that.
    stamp: Mutex<Option<Stamp>>,
    /// Two calls that need it at once share one parse.
    pub parsed: OnceLock<Parsed>,
    /// Whether an earlier parse of the same bytes ran out of time.
    has_timed_out: bool,
}

impl IndexedFile {
    fn new(hash: u128, size: u64) -> Self {
        Self { hash, size, stamp: Mutex::default(), parsed: OnceLock::new(), has_timed_out: false }
    }

    pub fn is_current(&self, present: impl FnOnce() -> Option<Stamp>) -> bool {
        let known = *self.stamp.lock();
        known.is_some() && known == present()
    }
}

impl Index {
    /// Notes that the index is in use. The first scan loads what was saved.
    pub(super) fn begin_scan(&self, workspace: &Workspace, folder: &Path) {
        let mut last_scan = self.last_scan.lock();
        if last_scan.replace(Instant::now()).is_some() {
            return;
        }
        let Some(saved) = SavedIndex::of(workspace, folder) else { return };
        saved.read(|path, Row { hash, size, stamp, facts }| {
            let Ok(path) = workspace.stored_path(path) else { return };
            let version =
                IndexedFile { stamp: Mutex::new(stamp), parsed: Ok(facts).into(), ..IndexedFile::new(hash, size) };
            self.files.write().entry(path).or_insert(Arc::new(version));
        });
    }

    pub(super) fn get(&self, path: &WorkspacePath) -> Option<Arc<IndexedFile>> {
        self.files.read().get(path).cloned()
    }

    /// The version that has these bytes, which is made if the last had others.
    pub(super) fn version(&self, path: &WorkspacePath, bytes: &[u8]) -> Arc<IndexedFile> {
        let hash = xxh3_128(bytes);
        if let Some(known) = self.get(path)
            && known.hash == hash
        {
            return known;
        }
        let fresh = Arc::new(IndexedFile::new(hash, bytes.len() as u64));
        self.files.write().insert(path.clone(), fresh.clone());
        fresh
    }

    /// A parse may have run out of time only because the computer was busy, so the next call tries it once more.
    pub(super) fn note_timeout(&self, path: &WorkspacePath, version: &Arc<IndexedFile>) {
        if !version.has_timed_out
            && let Some(known) = self.files.write().get_mut(path)
            && Arc::ptr_eq(known, version)
        {
            *known = Arc::new(IndexedFile { has_timed_out: true, ..IndexedFile::new(version.hash, version.size) });
        }
    }

    /// `stamp` is from before the bytes were read.
    pub(super) fn note_stamp(&self, path: &WorkspacePath, version: &IndexedFile, stamp: Option<Stamp>) {
        if mem::replace(&mut *version.stamp.lock(), stamp) != stamp && version.parsed.get().is_some() {
            self.note_unsaved(path);
        }
    }

    pub(super) fn note_unsaved(&self, path: &WorkspacePath) {
        self.unsaved.lock().insert(path.clone());
    }

    /// Forgets the files that are gone, after a scan of everything.
    pub(super) fn keep_only(&self, is_present: impl Fn(&WorkspacePath) -> bool) {
        let mut files = self.files.write();
        self.unsaved.lock().extend(files.extract_if(|path, _| !is_present(path)).map(|(path, _)| path));
    }

    pub(super) fn save(&self, workspace: &Workspace, folder: &Path) {
        let _alone = self.last_scan.lock();
        let Some(saved) = SavedIndex::of(workspace, folder) else { return };
        let mut paths = mem::take(&mut *self.unsaved.lock());
        if paths.is_empty() {
            return;
        }
        // The file may have been deleted or damaged, and then it lacks more than what is new.
        if !saved.exists() {
            let files = self.files.read();
            paths =
                files.iter().filter(|(_, known)| known.parsed.get().is_some()).map(|(path, _)| path.clone()).collect();
            if paths.len() < MIN_FILES_TO_SAVE {
                return;
            }
        }
        saved.update(paths.iter().map(|path| (path.as_str(), self.row(path))));
    }

    /// `None` for a file that is gone, or has not been parsed.
    fn row(&self, path: &WorkspacePath) -> Option<Row> {
        let version = self.get(path)?;
        let facts = version.parsed.get()?.clone().ok()?;
        Some(Row { hash: version.hash, size: version.size, stamp: *version.stamp.lock(), facts })
    }

    pub fn free_if_idle(&self) {
        // A lock that is held means that it is in use.
        let Some(mut last_scan) = self.last_scan.try_lock() else { return };
        if last_scan.take_if(|time| time.elapsed() >= IDLE_TIME).is_some() {
            *self.files.write() = HashMap::default();
            *self.links.lock() = None;
            *self.unsaved.lock() = HashSet::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parse_that_ran_out_of_time_is_tried_once_more() {
        let (index, path) = (Index::default(), WorkspacePath::default());
        let is_tried_again = [(); 2].map(|()| {
            let version = index.version(&path, b"slow");
            version.parsed.get_or_init(|| Err("too slow"));
            index.note_timeout(&path, &version);
            index.version(&path, b"slow").parsed.get().is_none()
        });
        assert_eq!(is_tried_again, [true, false]);
    }
}
