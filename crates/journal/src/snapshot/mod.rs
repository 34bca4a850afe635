//! Finding out what commands do to files, and saving what it takes to undo that. The changes are recorded in
//! the command's [`Operation`]. It never uses Git: filters change bytes, and the user's index is theirs.
//!
//! A workspace is scanned before a command and after it. Whatever differs from the baseline while a command runs is
//! charged to a command, except what onputer's own tools write.
//!
//! The store is always taken hold of before a tracker's lock, because a collection locks them in that order too.

mod baseline;
mod changes;
mod command_totals;
mod interruption;
mod overlap;
mod scan;
mod tracker;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::hash::ContentHash;
use onputer_workspace::store::{Needed, Store};
use onputer_workspace::{Workspace, WorkspacePath};
use parking_lot::{Mutex, RwLock};

use crate::log::Operation;
use baseline::Baseline;
use overlap::{Overlap, focus, overlaps};
use tracker::Tracker;

pub use interruption::Interruption;

/// The scan before a command may take this long. With the syncs that follow, a command waits at most ten seconds.
const PREPARATION_TIME: Duration = Duration::from_secs(8);
/// The first commands after a start each spend this long on checking the store, until all of it has been checked.
const STORE_CHECK_TIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Snapshots {
    store: Arc<Store>,
    trackers: Arc<Mutex<Trackers>>,
}

/// The tracker of each workspace, by the workspace's id.
#[derive(Clone, Default)]
struct Trackers(BTreeMap<usize, Arc<Tracked>>);

struct Tracked {
    /// The tracker has this too. With a copy outside the lock, overlaps can be found without waiting for a scan.
    workspace: Workspace,
    tracker: RwLock<Tracker>,
}

impl Trackers {
    fn iter(&self) -> impl Iterator<Item = &Tracked> {
        self.0.values().map(Arc::as_ref)
    }

    /// Locks the trackers that overlap a workspace, and gives the index of the workspace's own tracker among them.
    fn lock(&self, workspace_id: usize) -> (Overlap<'_>, usize) {
        let workspace = &self.0[&workspace_id].workspace;
        let mut overlap = Overlap::default();
        let mut own = 0;
        for (id, other) in &self.0 {
            if *id == workspace_id {
                own = overlap.trackers.len();
            }
            if overlaps(workspace, &other.workspace) {
                overlap.trackers.push(other.tracker.write());
            }
        }
        (overlap, own)
    }
}

/// A command's claim on the changes in its workspace.
#[derive(Clone)]
pub struct Watch {
    snapshots: Snapshots,
    workspace_id: usize,
    number: u64,
}

impl Watch {
    /// Looks at the workspace once more, and reports. A second call does nothing.
    pub fn end(&self) {
        let _held = self.snapshots.store.hold();
        let trackers = self.snapshots.trackers();
        let (mut overlap, own) = trackers.lock(self.workspace_id);
        overlap.charge(own, |tracker| tracker.end(self.number));
    }
}

impl Snapshots {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, trackers: Arc::default() }
    }

    /// Takes every workspace with its id, and adds those that are new.
    pub fn track<'a>(&self, workspaces: impl Iterator<Item = (usize, &'a Workspace)>) {
        let Trackers(trackers) = &mut *self.trackers.lock();
        for (id, workspace) in workspaces {
            trackers.entry(id).or_insert_with(|| {
                let tracker = Tracker::new(workspace.clone(), self.store.clone());
                Arc::new(Tracked { workspace: workspace.clone(), tracker: RwLock::new(tracker) })
            });
        }
    }

    fn trackers(&self) -> Trackers {
        self.trackers.lock().clone()
    }

    /// Saves what a command could destroy, and begins to watch. Once this returns the command may start, and its watch
    /// must be ended.
    pub fn watch(&self, workspace_id: usize, operation: Operation) -> io::Result<Watch> {
        let _held = self.store.hold();
        let started = Instant::now();
        // Damage is mended where it is met, and any other fault of the store shows in the scan.
        let _ = self.store.check_for(STORE_CHECK_TIME);
        let deadline = started + preparation_time();
        let trackers = self.trackers();
        let (mut overlap, own) = trackers.lock(workspace_id);
        overlap.catch_up();
        let number = overlap.trackers[own].begin(operation, deadline)?;
        overlap.flag_concurrent_commands();
        Ok(Watch { snapshots: self.clone(), workspace_id, number })
    }

    /// Records what running commands have changed so far.
    pub fn catch_up(&self, workspace_id: usize) {
        let _held = self.store.hold();
        self.trackers().lock(workspace_id).0.catch_up();
    }

    /// Takes up the watch of a command that was running when the server last stopped. `None` if the workspace's folder
    /// is away.
    pub fn resume(&self, workspace_id: usize, operation: Operation, interruption: Interruption) -> Option<Watch> {
        let _held = self.store.hold();
        let trackers = self.trackers();
        let (mut overlap, own) = trackers.lock(workspace_id);
        if !overlap.trackers[own].is_root_as_scanned() {
            return None;
        }
        let number = overlap.trackers[own].resume(operation, interruption);
        overlap.flag_concurrent_commands();
        Some(Watch { snapshots: self.clone(), workspace_id, number })
    }

    /// Runs a write of onputer's own so that no command is charged with it, in this workspace or one that overlaps it.
    /// What a running command has done to the same paths is recorded first.
    pub fn around_write<T>(&self, workspace: &Workspace, paths: &[WorkspacePath], write: impl FnOnce() -> T) -> T {
        let _held = self.store.hold();
        let trackers = self.trackers();
        let mut idle = Vec::new();
        let mut watching = Overlap::default();
        for Tracked { tracker, .. } in trackers.iter().filter(|other| overlaps(workspace, &other.workspace)) {
            // Writes run side by side, but a command cannot start in the middle of one.
            let shared = tracker.read();
            if shared.is_watching() {
                drop(shared);
                watching.trackers.push(tracker.write());
            } else {
                idle.push(shared);
            }
        }
        let focuses: Vec<_> =
            watching.trackers.iter().map(|other| focus(workspace, paths, other.workspace())).collect();
        for (index, focus) in focuses.iter().enumerate() {
            watching.charge(index, |tracker| tracker.charge_latest(Some(focus)));
        }
        let result = write();
        for (tracker, focus) in watching.trackers.iter_mut().zip(&focuses) {
            tracker.absorb(focus);
        }
        result
    }

    /// Adds what the baselines need, and those of the workspaces with the keys `also`. Only a collection may call this.
    pub fn name_needed(&self, also: &[ContentHash], needed: &mut Needed) -> io::Result<()> {
        for key in also {
            needed.workspaces.insert(*key);
            needed.contents.extend(Baseline::load(&self.store, *key)?.contents());
        }
        for Tracked { workspace, tracker } in self.trackers().iter() {
            needed.workspaces.insert(workspace.key());
            needed.contents.extend(tracker.write().needed_contents()?);
        }
        Ok(())
    }
}

/// How long the scan before a command may take. A test cannot afford a folder that takes `PREPARATION_TIME` to scan, so
/// a debug build lets it give a time in milliseconds.
fn preparation_time() -> Duration {
    #[cfg(debug_assertions)]
    if let Some(milliseconds) = std::env::var("ONPUTER_TEST_FAULT_SCAN_MS").ok().and_then(|text| text.parse().ok()) {
        return Duration::from_millis(milliseconds);
    }
    PREPARATION_TIME
}
