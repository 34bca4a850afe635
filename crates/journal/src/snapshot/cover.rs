//! One workspace's baseline, with the copies and the holds that stand behind it. It knows nothing of commands.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{io, mem};

use onputer_base::hash::ContentHash;
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::store::{LARGE_FILE_BYTES, Store};
use onputer_workspace::survey::Folder;
use onputer_workspace::{Workspace, fold, is_within};
use parking_lot::Mutex;

use super::baseline::{Baseline, ScannedEntry};
use super::copier::{self, CopyJob, CopyOutcome};
use super::gaps::{self, Gap, GapReason};
use super::last_reads::WrittenFiles;
use super::room::Room;
use super::scan::{self, Differences, Purpose, ScanRequest};
use super::{last_reads, uncopied_sides};
use crate::history::History;
use crate::timeline::ChangeFilter;

/// A comparison saves no new file after this long. It still hashes each, so that its change is on record.
const COMPARISON_TIME: Duration = Duration::from_secs(10);
/// A comparison enters no new folder after this long.
const COMPARISON_LISTING_TIME: Duration = Duration::from_secs(120);
/// A comparison spends this long on hashing large files that are new, while every other call in the workspace waits.
const NEW_FILE_HASHING_TIME: Duration = Duration::from_secs(20);
const HOLDING_TIME: Duration = Duration::from_secs(4);
/// What the background copies between two looks at the baseline.
const BATCH_BYTES: u64 = 128 * 1024 * 1024;
const BATCH_FILES: usize = 2000;

/// What all workspaces share.
pub struct Shared {
    pub store: Arc<Store>,
    pub history: Arc<History>,
    pub workspace_count: AtomicUsize,
    pub written_files: WrittenFiles,
}

/// Remembers which folders have held work: a file tool has put something into them, or a command's change to them
/// is on record, which shows that they were covered.
#[derive(Default)]
pub struct FilledFolders(Mutex<HashMap<String, bool>>);

pub struct Cover {
    pub workspace: Workspace,
    /// Whether another workspace lies in this one, or around it.
    pub is_overlapped: bool,
    /// Whether the last scan before a command has failed.
    pub has_scan_failed: bool,
    shared: Arc<Shared>,
    filled_folders: Arc<FilledFolders>,
    /// The baseline is loaded at its first use.
    baseline: Option<Baseline>,
    /// The paths whose holds can go once the baseline has been saved.
    spent_holds: Vec<String>,
}

/// How long a scan before a command may take.
#[derive(Clone, Copy)]
pub struct Patience {
    pub for_copies: Duration,
    pub for_listing: Duration,
}

impl FilledFolders {
    /// A tool is about to write at these paths.
    pub fn forget(&self, paths: &HashSet<String>) {
        self.0.lock().retain(|folder, _| !paths.contains(&fold(folder)));
    }

    /// A scan has found these folders gone.
    fn forget_removed(&self, differences: &Differences) {
        self.0.lock().retain(|folder, _| differences.get(folder).is_none_or(|difference| difference.after.is_some()));
    }

    /// If the history cannot say, the folder counts as filled, so that it is covered.
    fn contains(&self, history: &History, workspace: ContentHash, folder: &str) -> bool {
        if let Some(is_filled) = self.0.lock().get(folder) {
            return *is_filled;
        }
        let filter = ChangeFilter { path: Some(folder.to_owned()), ..ChangeFilter::default() };
        let Ok(found) = history.changes(workspace, |view| view.find(&filter)) else { return true };
        let is_filled = found.iter().map(|found| &found.first.details).any(|details| {
            let is_arrival = details.change.before.is_none() || details.change.moved_from().is_some();
            let was_covered = details.is_of_command && details.path == folder && details.change.is_about_folder();
            was_covered || (!details.is_of_command && is_arrival && is_within(&details.path, folder))
        });
        self.0.lock().insert(folder.to_owned(), is_filled);
        is_filled
    }
}

impl Cover {
    pub fn new(workspace: Workspace, shared: Arc<Shared>, filled_folders: Arc<FilledFolders>) -> Self {
        Self {
            workspace,
            is_overlapped: false,
            has_scan_failed: false,
            shared,
            filled_folders,
            baseline: None,
            spent_holds: Vec::new(),
        }
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.shared.store
    }

    pub fn baseline(&mut self) -> io::Result<&mut Baseline> {
        let baseline = match self.baseline.take() {
            Some(baseline) => baseline,
            None => Baseline::load(&self.shared.store, self.workspace.key())?,
        };
        Ok(self.baseline.insert(baseline))
    }

    /// Brings the baseline up to date, and reads only what cannot wait. Whatever has changed is charged to nobody.
    pub fn survey(&mut self, patience: Patience) -> io::Result<()> {
        let store = self.store().clone();
        self.baseline()?.forget_lost_contents(&store)?;
        let started = Instant::now();
        self.scan(Purpose::Prepare, started + patience.for_copies, started + patience.for_listing, None)?;
        self.has_scan_failed = false;
        Ok(())
    }

    /// A clone needs no room, so where clones can be made the lack of room is no gap.
    pub fn clone_if_room_is_short(&mut self) -> io::Result<()> {
        let (_, without_room) = self.pending_jobs()?;
        let Some(job) = without_room.iter().find(|job| job.hold().is_none()) else { return Ok(()) };
        let Ok(open) = copier::open(&self.workspace, &job.path) else { return Ok(()) };
        if self.store().holds(self.workspace.key()).can_clone(&open.file) {
            self.take_holds(HOLDING_TIME)?;
        }
        Ok(())
    }

    /// Covers all that a command could destroy, as far as that can be done in time. `save` makes it durable.
    pub fn prepare(&mut self, patience: Patience, command: &str) -> io::Result<()> {
        let deadline = Instant::now() + patience.for_copies;
        self.survey(patience)?;
        let (mut jobs, _) = self.pending_jobs()?;
        jobs.retain(|job| !job.is_object());
        self.copy_now(&copier::awaited(jobs, command), deadline)?;
        self.take_holds(patience.for_listing.min(HOLDING_TIME))?;
        let (mut objects, _) = self.pending_jobs()?;
        objects.retain(|job| job.is_object() && job.hold().is_none());
        self.copy_now(&copier::awaited(objects, command), deadline)
    }

    /// Finds what differs from the baseline, with a hash for each side that can still be read. The differences must be
    /// recorded before the baseline is saved.
    pub fn compare(&mut self, purpose: Purpose, focus: Option<&HashSet<String>>) -> io::Result<Differences> {
        let started = Instant::now();
        let deadline = started + COMPARISON_TIME;
        let mut differences = self.scan(purpose, deadline, started + COMPARISON_LISTING_TIME, focus)?;
        let has_uncopied = |difference: &scan::Difference| {
            difference.before.iter().chain(&difference.after).any(|entry| entry.uncopied().is_some())
        };
        if !differences.values().any(has_uncopied) {
            return Ok(differences);
        }
        let (workspace, store) = (self.workspace.clone(), self.store().clone());
        let holds = store.holds(workspace.key());
        let unconfirmed = last_reads::unconfirmed_files(&differences);
        uncopied_sides::read_held_files(&mut differences, &workspace, &holds);
        holds.sync()?;
        uncopied_sides::recognize_moved_files(&mut differences);

        let (mut jobs, _) = self.pending_jobs()?;
        let after_of = |path: &str| differences.get(path)?.after.as_ref();
        jobs.retain(|job| after_of(&job.path).is_some_and(|after| after.uncopied().is_some()));
        self.copy_now(&copier::awaited(jobs, ""), deadline)?;
        let room = self.room()?;
        let baseline = self.baseline()?;
        for (path, difference) in &mut differences {
            if let Some(copied) = baseline.get(path).filter(|entry| entry.node().is_some()) {
                difference.after = Some(copied.clone());
            }
        }
        let hashing_deadline = Instant::now() + time_in_tests().unwrap_or(NEW_FILE_HASHING_TIME);
        uncopied_sides::read_remaining_files(&mut differences, &workspace, hashing_deadline, |path, lost| {
            let job = CopyJob { path: path.to_owned(), entry: lost.clone() };
            let had_room = job.size() <= room.for_file(job.is_media(), job.size());
            if had_room { Uncovered::NotScannedYet } else { Uncovered::StoreFull }
        });
        last_reads::adopt_hashes(baseline, &differences, &unconfirmed, &store);
        Ok(differences)
    }

    fn scan(
        &mut self,
        purpose: Purpose,
        reading_deadline: Instant,
        listing_deadline: Instant,
        focus: Option<&HashSet<String>>,
    ) -> io::Result<Differences> {
        let (workspace, shared, filled) = (self.workspace.clone(), self.shared.clone(), self.filled_folders.clone());
        let has_held_work = &|folder: &str| filled.contains(&shared.history, workspace.key(), folder);
        let request = ScanRequest { purpose, reading_deadline, listing_deadline, focus, has_held_work };
        let saver = shared.store.saver_leaving(self.room()?.reserved);
        let differences = scan::scan(&workspace, self.baseline()?, saver, &request)?;
        filled.forget_removed(&differences);
        last_reads::carry_over(self.baseline()?, &differences);
        shared.written_files.tell(self.baseline()?, &differences, &workspace, &shared.store);
        retire_clones(self.baseline()?, &differences, &shared.store);
        for (path, difference) in &differences {
            if difference.before.as_ref().is_some_and(|before| before.uncopied().is_some()) {
                self.spent_holds.push(path.clone());
            }
        }
        Ok(differences)
    }

    fn room(&mut self) -> io::Result<Room> {
        let shared = self.shared.clone();
        Ok(Room::new(&shared.store, self.baseline()?, shared.workspace_count.load(Ordering::Relaxed)))
    }

    /// The uncopied files that there is room for, and the others.
    fn pending_jobs(&mut self) -> io::Result<(Vec<CopyJob>, Vec<CopyJob>)> {
        let room = self.room()?;
        Ok(copier::pending_jobs(self.baseline()?, &room))
    }

    fn copy_now(&mut self, jobs: &[CopyJob], deadline: Instant) -> io::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let outcomes = copier::copy_until(&self.workspace, self.store(), jobs, deadline);
        self.adopt(outcomes)
    }

    /// The files for the background to copy next. There are none if all that has room is copied.
    pub fn next_batch(&mut self) -> io::Result<Vec<CopyJob>> {
        if self.has_scan_failed {
            return Ok(Vec::new());
        }
        let (jobs, _) = self.pending_jobs()?;
        let mut bytes = 0;
        let fits = |job: &CopyJob| {
            let had_room = bytes < BATCH_BYTES;
            bytes += job.size();
            had_room
        };
        Ok(jobs.into_iter().take(BATCH_FILES).take_while(fits).collect())
    }

    pub fn adopt(&mut self, outcomes: Vec<CopyOutcome>) -> io::Result<()> {
        let spent_holds = copier::adopt(self.baseline()?, outcomes);
        self.spent_holds.extend(spent_holds);
        Ok(())
    }

    /// Takes hold of the uncopied files. A new hold replaces the one at the same path, so the baseline is saved first.
    pub fn take_holds(&mut self, time: Duration) -> io::Result<()> {
        if !self.spent_holds.is_empty() {
            self.save()?;
        }
        let (workspace, store) = (self.workspace.clone(), self.store().clone());
        let holds = store.holds(workspace.key());
        let is_overlapped = self.is_overlapped;
        if copier::take_holds(&workspace, self.baseline()?, &holds, is_overlapped, Instant::now() + time) {
            holds.sync()?;
        }
        Ok(())
    }

    /// Keeps the workspace covered for a command that goes on running.
    pub fn renew(&mut self) -> io::Result<()> {
        self.take_holds(HOLDING_TIME)?;
        self.save()
    }

    /// Makes sure that a scan after a crash would start from the same contents, and then lets go of the spent holds.
    pub fn save(&mut self) -> io::Result<()> {
        let Some(baseline) = &mut self.baseline else { return Ok(()) };
        let (store, key) = (&self.shared.store, self.workspace.key());
        baseline.save(store, key)?;
        if !self.spent_holds.is_empty() {
            copier::release(&self.workspace, baseline, &store.holds(key), mem::take(&mut self.spent_holds));
            baseline.save(store, key)?;
        }
        Ok(())
    }

    pub fn has_spent_holds(&self) -> bool {
        !self.spent_holds.is_empty()
    }

    /// A link would keep a file that the owner deletes from freeing its room, so none is kept while no command runs.
    pub fn release_holds(&mut self) {
        self.store().holds(self.workspace.key()).release_all();
        let Some(baseline) = &mut self.baseline else { return };
        let paths: Vec<_> = baseline.exposed().map(|(path, _)| path.to_owned()).collect();
        for path in paths {
            if let Some(uncopied) = baseline.uncopied_mut(&path) {
                uncopied.hold = None;
                uncopied.has_hold_failed = false;
                uncopied.has_copy_failed = false;
            }
        }
    }

    pub fn gaps(&mut self) -> io::Result<Vec<Gap>> {
        if self.has_scan_failed {
            return Ok(vec![Gap::empty(GapReason::ScanFailed)]);
        }
        let (with_room, without_room) = self.pending_jobs()?;
        let root = self.workspace.root().to_owned();
        Ok(gaps::find(&root, self.baseline()?, &with_room, &without_room))
    }

    /// Whether the root is the folder that the baseline describes, and not an empty mount point or another drive.
    /// Some file systems number their folders anew at each mount, so a file that is as it was counts as well.
    pub fn is_root_as_scanned(&mut self) -> bool {
        let workspace = self.workspace.clone();
        let Some(root) = self.baseline().ok().and_then(|baseline| baseline.listings.get("")) else { return false };
        let Ok(identity) = workspace.root_identity() else { return false };
        if root.identity == Some(identity) {
            return true;
        }
        let listed =
            Folder::open(&workspace, "").and_then(|folder| folder.list(|name| root.entries.contains_key(name)));
        listed.is_ok_and(|listed| {
            listed.iter().any(|seen| root.entries[&seen.name].stamp.modified == seen.stamp.modified)
        })
    }

    /// The contents that the baseline needs, stored and in memory alike.
    pub fn needed_contents(&mut self) -> io::Result<Vec<ContentHash>> {
        self.save()?;
        match &self.baseline {
            Some(baseline) => Ok(baseline.contents().collect()),
            None => Ok(Baseline::load(self.store(), self.workspace.key())?.contents().collect()),
        }
    }
}

/// Tells the store of the large contents that a scan has found gone.
fn retire_clones(baseline: &Baseline, differences: &Differences, store: &Store) {
    let mut gone: HashSet<_> = scan::entries_before(differences)
        .filter(|before| before.stamp.size > LARGE_FILE_BYTES)
        .filter_map(ScannedEntry::stored_content)
        .collect();
    if gone.is_empty() {
        return;
    }
    for present in differences.keys().filter_map(|path| baseline.get(path)?.stored_content()) {
        gone.remove(&present);
    }
    for hash in gone {
        store.retire_clone(hash);
    }
}

/// A test cannot afford a folder that takes the usual time to scan, so a debug build lets it give a time in milliseconds.
pub fn time_in_tests() -> Option<Duration> {
    #[cfg(debug_assertions)]
    if let Some(milliseconds) = std::env::var("ONPUTER_TEST_FAULT_SCAN_MS").ok().and_then(|text| text.parse().ok()) {
        return Some(Duration::from_millis(milliseconds));
    }
    None
}
