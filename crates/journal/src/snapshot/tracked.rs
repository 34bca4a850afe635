//! Each workspace's tracker behind its lock, with what can be known or done without waiting for that lock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use onputer_workspace::Workspace;
use onputer_workspace::store::Store;
use parking_lot::{Mutex, RwLock};

use super::copier;
use super::cover::{Cover, FilledFolders, Shared};
use super::gaps::Gap;
use super::overlap::{Overlap, overlaps};
use super::pulse::Pulse;
use super::tracker::Tracker;

/// The tracker of each workspace, by the workspace's id. Clones share them.
#[derive(Clone)]
pub struct Trackers {
    store: Arc<Store>,
    by_id: Arc<Mutex<BTreeMap<usize, Arc<Tracked>>>>,
}

pub struct Tracked {
    pub workspace: Workspace,
    pub tracker: RwLock<Tracker>,
    pub pulse: Arc<Pulse>,
    pub filled_folders: Arc<FilledFolders>,
    store: Arc<Store>,
    gaps: Mutex<Option<Vec<Gap>>>,
    /// Whether the last look at the baseline found files to copy, and whether a thread is copying them.
    has_work: AtomicBool,
    is_copying: AtomicBool,
}

impl Trackers {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, by_id: Arc::default() }
    }

    pub fn add_if_new(&self, workspace_id: usize, make: impl FnOnce() -> Tracked) {
        self.by_id.lock().entry(workspace_id).or_insert_with(|| Arc::new(make()));
    }

    pub fn get(&self, workspace_id: usize) -> Arc<Tracked> {
        self.by_id.lock()[&workspace_id].clone()
    }

    pub fn all(&self) -> BTreeMap<usize, Arc<Tracked>> {
        self.by_id.lock().clone()
    }

    /// Holds the store and locks the trackers that overlap a workspace. `work` is given the index of the workspace's own
    /// tracker among them.
    pub fn with_overlap<T>(&self, workspace_id: usize, work: impl FnOnce(&mut Overlap<'_>, usize) -> T) -> T {
        let _held = self.store.hold();
        let all = self.all();
        let mut overlap = Overlap::default();
        let mut own = 0;
        for (id, other) in &all {
            if *id == workspace_id {
                own = overlap.trackers.len();
            }
            if overlaps(&all[&workspace_id].workspace, &other.workspace) {
                overlap.trackers.push(other.tracker.write());
            }
        }
        work(&mut overlap, own)
    }
}

impl Tracked {
    pub fn new(workspace: &Workspace, shared: &Arc<Shared>) -> Self {
        let pulse = Arc::new(Pulse::new(&shared.store, workspace.clone()));
        let filled_folders = Arc::<FilledFolders>::default();
        let cover = Cover::new(workspace.clone(), shared.clone(), filled_folders.clone());
        Self {
            workspace: workspace.clone(),
            tracker: RwLock::new(Tracker::new(cover, pulse.clone())),
            pulse,
            filled_folders,
            store: shared.store.clone(),
            gaps: Mutex::default(),
            has_work: AtomicBool::new(false),
            is_copying: AtomicBool::new(false),
        }
    }

    pub fn gaps(&self) -> Option<Vec<Gap>> {
        self.gaps.lock().clone()
    }

    /// `tracker` is this one's own, which the caller has locked.
    pub fn note_gaps(&self, tracker: &mut Tracker) -> io::Result<Vec<Gap>> {
        let gaps = tracker.cover.gaps()?;
        self.has_work.store(!tracker.cover.next_batch()?.is_empty(), Ordering::SeqCst);
        *self.gaps.lock() = Some(gaps.clone());
        Ok(gaps)
    }

    pub fn note_gaps_and_copy(self: Arc<Self>) -> io::Result<Vec<Gap>> {
        let gaps = self.note_gaps(&mut self.tracker.write());
        self.copy_in_background();
        gaps
    }

    /// Copies the uncopied files that there is room for, if `note_gaps` has found any.
    pub fn copy_in_background(self: Arc<Self>) {
        if !self.has_work.load(Ordering::SeqCst) || self.is_copying.swap(true, Ordering::SeqCst) {
            return;
        }
        let copier = self.clone();
        let spawned = thread::Builder::new().spawn(move || {
            let copied = copier.copy_all();
            copier.is_copying.store(false, Ordering::SeqCst);
            match copied {
                // A scan may have found more just as this thread found nothing.
                Ok(()) => copier.copy_in_background(),
                Err(error) => tracing::warn!("files of {} cannot be copied for undo: {error}", copier.workspace.name()),
            }
        });
        if spawned.is_err() {
            self.is_copying.store(false, Ordering::SeqCst);
        }
    }

    /// The tracker is locked only between the batches, so no command waits for a copy.
    fn copy_all(&self) -> io::Result<()> {
        while self.has_work.load(Ordering::SeqCst) {
            let _held = self.store.hold();
            let jobs = self.tracker.write().cover.next_batch()?;
            let outcomes = copier::copy_in_turn(&self.workspace, &self.store, &jobs);
            let mut tracker = self.tracker.write();
            tracker.cover.adopt(outcomes)?;
            tracker.cover.save()?;
            self.note_gaps(&mut tracker)?;
        }
        Ok(())
    }
}
