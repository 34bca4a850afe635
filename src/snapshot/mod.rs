//! Finding out what commands do to files, and saving what it takes to undo that. Reports through [`Witness`], and
//! knows nothing of the history. It never uses Git: filters change bytes, and the user's index is theirs.
//!
//! A workspace is scanned before a command and after it. Whatever differs from the baseline while a command runs is
//! charged to a command, except what onputer's own tools write.
//!
//! The store is always taken hold of before a tracker's lock, because a collection locks them in that order too.

mod account;
mod baseline;
mod changes;
mod scan;
mod tracker;

use std::{
    collections::HashSet,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use baseline::Baseline;
use parking_lot::RwLock;
use tracker::Tracker;

use crate::hash::ContentHash;
use crate::{
    change::Observation,
    command_changes::CommandChanges,
    store::{Needed, Store},
    workspace::{Workspace, WorkspacePath, fold, parents},
};

/// With the syncs that follow, a command waits at most ten seconds.
const PREPARATION_TIME: Duration = Duration::from_secs(8);

/// Where the changes that are charged to one command go.
pub trait Witness: Send + Sync {
    /// Makes the changes durable. Their earlier contents are in the store.
    fn changed(&self, observation: Observation) -> io::Result<()>;
    fn ended(&self, report: CommandChanges);
}

pub struct Snapshots {
    store: Arc<Store>,
    /// By workspace id.
    trackers: Vec<(Workspace, Arc<RwLock<Tracker>>)>,
}

/// A command's claim on the changes in its workspace.
#[derive(Clone)]
pub struct Watch {
    store: Arc<Store>,
    tracker: Arc<RwLock<Tracker>>,
    number: u64,
}

impl Watch {
    /// Looks at the workspace once more, and reports. A second call does nothing.
    pub fn end(&self) {
        let _held = self.store.hold();
        self.tracker.write().end(self.number);
    }
}

impl Snapshots {
    pub fn new(workspaces: &[Workspace], store: Arc<Store>) -> Self {
        let tracker = |workspace: &Workspace| {
            (workspace.clone(), Arc::new(RwLock::new(Tracker::new(workspace.clone(), store.clone()))))
        };
        Self { trackers: workspaces.iter().map(tracker).collect(), store }
    }

    /// Once this returns the command may start, and its watch must be ended.
    pub fn watch(&self, workspace_id: usize, witness: Box<dyn Witness>) -> io::Result<Watch> {
        let deadline = Instant::now() + preparation_time();
        let _held = self.store.hold();
        let tracker = self.trackers[workspace_id].1.clone();
        let number = tracker.write().begin(witness, deadline)?;
        Ok(Watch { store: self.store.clone(), tracker, number })
    }

    /// Records what running commands have changed so far.
    pub fn catch_up(&self, workspace_id: usize) {
        let _held = self.store.hold();
        let mut tracker = self.trackers[workspace_id].1.write();
        tracker.charge_latest(None);
        tracker.save_if_watching();
    }

    /// Ends the watches, oldest first, of the commands that were running when the server last stopped. If the
    /// workspace's folder is away, it does nothing and returns false.
    pub fn recover(&self, workspace_id: usize, witnesses: impl Iterator<Item = Box<dyn Witness>>) -> bool {
        let _held = self.store.hold();
        let mut tracker = self.trackers[workspace_id].1.write();
        if !tracker.is_root_as_scanned() {
            return false;
        }
        let numbers: Vec<_> = witnesses.map(|witness| tracker.resume(witness)).collect();
        for number in numbers.into_iter().rev() {
            tracker.end(number);
        }
        true
    }

    /// Runs a write of onputer's own so that no command is charged with it, in this workspace or one that overlaps it.
    /// What a running command has done to the same paths is recorded first.
    pub fn around_write<T>(&self, workspace: &Workspace, paths: &[WorkspacePath], write: impl FnOnce() -> T) -> T {
        let _held = self.store.hold();
        let mut idle = Vec::new();
        let mut watching = Vec::new();
        for (other, tracker) in &self.trackers {
            if !other.root().starts_with(workspace.root()) && !workspace.root().starts_with(other.root()) {
                continue;
            }
            // Writes run side by side, but a command cannot start in the middle of one.
            let shared = tracker.read();
            if !shared.is_watching() {
                idle.push(shared);
                continue;
            }
            drop(shared);
            let focus = focus(workspace, paths, other);
            let mut tracker = tracker.write();
            tracker.charge_latest(Some(&focus));
            watching.push((tracker, focus));
        }
        let result = write();
        for (tracker, focus) in &mut watching {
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
        for (workspace, tracker) in &self.trackers {
            needed.workspaces.insert(workspace.key());
            needed.contents.extend(tracker.write().needed_contents()?);
        }
        Ok(())
    }
}

/// The paths of one workspace as `other` names them, folded, with the folders above them.
fn focus(workspace: &Workspace, paths: &[WorkspacePath], other: &Workspace) -> HashSet<String> {
    let mut focus = HashSet::new();
    for path in paths {
        if let Ok(below) = workspace.absolute(path).strip_prefix(other.root()) {
            let path = fold(&below.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/"));
            focus.extend(parents(&path).map(str::to_owned));
            focus.insert(path);
        }
    }
    focus
}

/// A test cannot afford a folder that takes this long, so a debug build lets it give a time in milliseconds.
fn preparation_time() -> Duration {
    #[cfg(debug_assertions)]
    if let Some(milliseconds) = std::env::var("ONPUTER_TEST_FAULT_SCAN_MS").ok().and_then(|text| text.parse().ok()) {
        return Duration::from_millis(milliseconds);
    }
    PREPARATION_TIME
}
