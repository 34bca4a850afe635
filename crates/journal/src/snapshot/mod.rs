//! Finding out what commands do to files, and saving what it takes to undo that. The changes are recorded in
//! the command's [`Operation`]. It never starts Git: filters change bytes, and the user's index is theirs.
//!
//! A workspace is scanned before a command, after it, and every few seconds while it runs. Whatever differs from the
//! baseline is recorded under a command, except what onputer's own tools write. It is marked as uncertain unless
//! `attribution` finds good reason to charge the command with it.
//!
//! The store is always taken hold of before a tracker's lock, because a collection locks them in that order too.

mod active_times;
mod attribution;
mod baseline;
mod change_times;
mod changes;
mod command_totals;
mod copier;
mod cover;
mod examiner;
mod file_key;
mod gaps;
mod git_changes;
mod interruption;
mod last_reads;
mod overlap;
mod pulse;
mod room;
mod scan;
mod strays;
mod tracked;
mod tracker;
mod uncopied_sides;
mod watch;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use onputer_base::hash::ContentHash;
use onputer_base::id::OperationId;
use onputer_workspace::change::Side;
use onputer_workspace::store::{Needed, Store};
use onputer_workspace::{Stamp, Workspace, WorkspacePath};

use crate::history::History;
use crate::log::Operation;
use baseline::Baseline;
use cover::{Patience, Shared, time_in_tests};
use overlap::{Overlap, focus, overlaps};
use scan::Purpose;
use tracked::{Tracked, Trackers};

pub use gaps::{Gap, GapReason};
pub use interruption::Interruption;
pub use tracker::Ending;
pub use watch::Watch;

/// With the holds and the syncs that follow, a command waits some ten seconds at most.
const BEFORE_A_COMMAND: Patience = Patience { for_copies: Duration::from_secs(4), for_listing: Duration::from_secs(8) };
/// With no command waiting, the copies are left to the background.
const FOR_A_SURVEY: Patience = Patience { for_copies: Duration::from_millis(200), for_listing: Duration::from_secs(3) };
/// The first commands after a start each spend this long on checking the store, until all of it has been checked.
const STORE_CHECK_TIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Snapshots {
    shared: Arc<Shared>,
    trackers: Trackers,
}

/// What came of asking to watch a command.
pub enum Watching {
    Begun(Watch),
    /// The workspace has gaps that were not accepted, so the command must not start.
    Refused,
    /// The workspace cannot be scanned, and that gap has been judged. The command may run unwatched.
    Failed(io::Error),
}

impl Snapshots {
    pub fn new(store: Arc<Store>, history: Arc<History>) -> Self {
        let shared = Arc::new(Shared {
            store: store.clone(),
            history,
            workspace_count: 0.into(),
            written_files: Default::default(),
        });
        Self { shared, trackers: Trackers::new(store) }
    }

    /// Takes every workspace with its id, and adds those that are new. `configured` is how many share the store now.
    pub fn track<'a>(&self, workspaces: impl Iterator<Item = (usize, &'a Workspace)>, configured: usize) {
        self.shared.workspace_count.store(configured, Ordering::Relaxed);
        for (id, workspace) in workspaces {
            self.trackers.add_if_new(id, || Tracked::new(workspace, &self.shared));
        }
    }

    /// The gaps as the last scan or copy left them. `None` if the workspace has not been scanned since the start.
    pub fn known_gaps(&self, workspace_id: usize) -> Option<Vec<Gap>> {
        self.trackers.get(workspace_id).gaps()
    }

    /// Looks for the gaps with little reading, and has the background begin to copy.
    pub fn survey(&self, workspace_id: usize) -> io::Result<Vec<Gap>> {
        self.trackers.with_overlap(workspace_id, |overlap, own| {
            if overlap.trackers[own].is_watching() {
                return Ok(());
            }
            let cover = &mut overlap.trackers[own].cover;
            cover.survey(patience(FOR_A_SURVEY))?;
            cover.clone_if_room_is_short()
        })?;
        let mut gaps = self.trackers.get(workspace_id).note_gaps_and_copy()?;
        // So little is copied before a command starts, if the background has not done it by then.
        gaps.retain(|gap| gap.reason != GapReason::NotCopiedYet || gap.bytes > copier::AWAITED_MEDIA_BYTES);
        Ok(gaps)
    }

    /// Covers all that can be covered before a command, and gives the gaps that are left.
    pub fn prepare(&self, workspace_id: usize) -> io::Result<Vec<Gap>> {
        self.trackers.with_overlap(workspace_id, |overlap, own| {
            overlap.catch_up(Purpose::Compare);
            // A failure shows as a gap.
            let _ = prepare(overlap, own, "");
        });
        self.trackers.get(workspace_id).note_gaps_and_copy()
    }

    /// Saves what a command could destroy, and begins to watch. Once this gives a watch the command may start, and its
    /// watch must be ended. `judge_gaps` gives the warnings for the command's result, or `None` to refuse it. An error
    /// is one of the history.
    pub fn watch(
        &self,
        workspace_id: usize,
        operation: &Operation,
        command: &str,
        judge_gaps: impl FnOnce(&[Gap]) -> Option<Vec<String>>,
    ) -> io::Result<Watching> {
        let tracked = self.trackers.get(workspace_id);
        let watching = self.trackers.with_overlap(workspace_id, |overlap, own| {
            // Damage is mended where it is met, and any other fault of the store shows in the scan.
            let _ = self.shared.store.check_for(STORE_CHECK_TIME);
            overlap.catch_up(Purpose::Compare);
            let scanned_at = Stamp::now();
            let prepared = prepare(overlap, own, command);
            let tracker = &mut overlap.trackers[own];
            let gaps = match tracked.note_gaps(tracker) {
                Ok(gaps) => gaps,
                Err(error) => return Ok(Watching::Failed(error)),
            };
            let Some(mut warnings) = judge_gaps(&gaps) else { return Ok(Watching::Refused) };
            if let Err(error) = prepared {
                return Ok(Watching::Failed(error));
            }
            if let Err(error) = tracker.cover.save() {
                warnings.push(format!(
                    "If onputer had been killed while it ran, its changes would have been lost to undo: {error}"
                ));
            }
            tracker.begin(operation.clone(), scanned_at, warnings)?;
            overlap.flag_concurrent_commands();
            let watch = Watch::new(self.trackers.clone(), workspace_id, operation.id);
            watch.follow();
            Ok(Watching::Begun(watch))
        });
        tracked.copy_in_background();
        watching
    }

    /// Records what running commands have changed so far.
    pub fn catch_up(&self, workspace_id: usize) {
        self.trackers.with_overlap(workspace_id, |overlap, _| overlap.catch_up(Purpose::Glance));
    }

    /// As `catch_up`, but it leaves nothing for later, since an undo is about to be planned.
    pub fn catch_up_wholly(&self, workspace_id: usize) {
        self.trackers.with_overlap(workspace_id, |overlap, _| overlap.catch_up(Purpose::Compare));
    }

    /// A command is about to be given input, so what changes next may be its doing.
    pub fn note_input(&self, workspace_id: usize, operation_id: OperationId) {
        self.trackers.with_overlap(workspace_id, |overlap, own| {
            if overlap.trackers[own].is_watching_call(operation_id) {
                overlap.catch_up(Purpose::Glance);
                overlap.trackers[own].note_input(operation_id);
            }
        });
    }

    /// Takes up the watch of a command that was running when the server last stopped. `None` if the workspace's folder
    /// is away.
    pub fn resume(&self, workspace_id: usize, operation: Operation, interruption: Interruption) -> Option<Watch> {
        self.trackers.with_overlap(workspace_id, |overlap, own| {
            if !overlap.trackers[own].cover.is_root_as_scanned() {
                return None;
            }
            let watch = Watch::new(self.trackers.clone(), workspace_id, operation.id);
            overlap.trackers[own].resume(operation, interruption);
            overlap.flag_concurrent_commands();
            Some(watch)
        })
    }

    /// Runs a write of onputer's own so that no command is charged with it, in this workspace or one that overlaps it.
    /// What a running command has done to the same paths is recorded first.
    pub fn around_write<T, E>(
        &self,
        workspace: &Workspace,
        paths: &[WorkspacePath],
        written: &[Side<WorkspacePath>],
        write: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let _held = self.shared.store.hold();
        let mut overlapping = self.trackers.all();
        overlapping.retain(|_, other| overlaps(workspace, &other.workspace));
        let mut idle = Vec::new();
        let mut watching = Overlap::default();
        for tracked in overlapping.values() {
            // Writes run side by side, but a command cannot start in the middle of one.
            let shared = tracked.tracker.read();
            if shared.is_watching() {
                drop(shared);
                watching.trackers.push(tracked.tracker.write());
            } else {
                idle.push(shared);
            }
        }
        let focuses: Vec<_> =
            watching.trackers.iter().map(|other| focus(workspace, paths, other.workspace())).collect();
        for (index, focus) in focuses.iter().enumerate() {
            watching.charge(index, Purpose::Compare, Some(focus), None);
        }
        let result = write();
        if result.is_ok() {
            self.shared.written_files.note(workspace, written);
        }
        for tracked in overlapping.values() {
            tracked.filled_folders.forget(&focus(workspace, paths, &tracked.workspace));
        }
        for (tracker, focus) in watching.trackers.iter_mut().zip(&focuses) {
            tracker.absorb(focus);
        }
        result
    }

    /// Lets go of the files that are held in each workspace where no command has run for that long, but for those in
    /// `spared`, whose commands are still to be looked into.
    pub fn release_holds(&self, idle_time: Duration, spared: &[ContentHash]) {
        for tracked in self.trackers.all().values().filter(|tracked| !spared.contains(&tracked.workspace.key())) {
            if let Some(mut tracker) = tracked.tracker.try_write()
                && !tracker.is_watching()
                && tracker.last_used.take_if(|last_used| last_used.elapsed() >= idle_time).is_some()
            {
                tracker.cover.release_holds();
            }
        }
    }

    /// Adds what the baselines need, and those of the workspaces with the keys `also`. Only a collection may call this.
    pub fn name_needed(&self, also: &[ContentHash], needed: &mut Needed) -> io::Result<()> {
        for key in also {
            needed.workspaces.insert(*key);
            needed.contents.extend(Baseline::load(&self.shared.store, *key)?.contents());
        }
        for tracked in self.trackers.all().values() {
            needed.workspaces.insert(tracked.workspace.key());
            needed.contents.extend(tracked.tracker.write().cover.needed_contents()?);
        }
        Ok(())
    }
}

fn prepare(overlap: &mut Overlap<'_>, own: usize, command: &str) -> io::Result<()> {
    let is_overlapped = overlap.trackers.len() > 1;
    let tracker = &mut overlap.trackers[own];
    tracker.cover.is_overlapped = is_overlapped;
    tracker.last_used = Some(Instant::now());
    let generation = tracker.cover.store().generation();
    let mut prepared = tracker.cover.prepare(patience(BEFORE_A_COMMAND), command);
    // The store has met damage on the way and mended itself, so some of what was saved is gone.
    if tracker.cover.store().generation() != generation {
        prepared = tracker.cover.prepare(patience(BEFORE_A_COMMAND), command);
    }
    tracker.cover.has_scan_failed = prepared.is_err();
    prepared
}

fn patience(usual: Patience) -> Patience {
    time_in_tests().map_or(usual, |time| Patience { for_copies: time, for_listing: time })
}
