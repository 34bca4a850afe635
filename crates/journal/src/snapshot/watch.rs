//! A command's claim on the changes in its workspace, and the threads that follow it while it runs.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use onputer_base::id::OperationId;
use onputer_workspace::Stamp;
use parking_lot::{Condvar, Mutex};

use super::active_times::AFTER_START;
use super::scan::Purpose;
use super::tracked::Trackers;
use super::tracker::{Ending, Exit};

/// The scans of a running command keep the owner's edit of a file apart from the command's later one. They grow rarer
/// as it goes on, and take no more than a small share of the time.
const SHORTEST_SCAN_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_SCAN_PAUSE: Duration = Duration::from_secs(60);
const AGE_PER_PAUSE: u32 = 30;
const PAUSE_PER_SCAN_TIME: u32 = 20;
/// What a command changed after its last sign of life is uncertain, and it changes the most when it has just begun.
const FIRST_BEAT_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_BEAT_PAUSE: Duration = Duration::from_secs(1);
const AGE_PER_BEAT: u32 = 300;

#[derive(Clone)]
pub struct Watch {
    trackers: Trackers,
    workspace_id: usize,
    operation_id: OperationId,
    end: Arc<End>,
}

#[derive(Default)]
struct End {
    has_come: Mutex<bool>,
    signal: Condvar,
}

impl End {
    fn comes_within(&self, time: Duration) -> bool {
        let mut has_come = self.has_come.lock();
        self.signal.wait_while_for(&mut has_come, |has_come| !*has_come, time);
        *has_come
    }
}

impl Watch {
    pub(super) fn new(trackers: Trackers, workspace_id: usize, operation_id: OperationId) -> Self {
        Self { trackers, workspace_id, operation_id, end: Arc::default() }
    }

    /// Starts the scans and the signs of life. Without a thread for them, more changes are uncertain.
    pub(super) fn follow(&self) {
        let (scanner, beater) = (self.clone(), self.clone());
        let _ = thread::Builder::new().spawn(move || scanner.scan_until_the_end());
        let _ = thread::Builder::new().spawn(move || beater.beat_until_the_end());
    }

    fn scan_until_the_end(&self) {
        let began = Instant::now();
        let mut pause = Duration::from_nanos(AFTER_START.unsigned_abs());
        while !self.end.comes_within(pause) {
            let scan_time = self.trackers.with_overlap(self.workspace_id, |overlap, _| {
                let started = Instant::now();
                overlap.catch_up(Purpose::Glance);
                started.elapsed()
            });
            let by_age = (began.elapsed() / AGE_PER_PAUSE).clamp(SHORTEST_SCAN_PAUSE, LONGEST_SCAN_PAUSE);
            pause = by_age.max(scan_time * PAUSE_PER_SCAN_TIME);
            // A failure here shows in the next scan.
            let _ = self.trackers.get(self.workspace_id).note_gaps_and_copy();
        }
    }

    fn beat_until_the_end(&self) {
        let began = Instant::now();
        let pulse = self.trackers.get(self.workspace_id).pulse.clone();
        let mut file = None;
        while !self.end.comes_within((began.elapsed() / AGE_PER_BEAT).clamp(FIRST_BEAT_PAUSE, LONGEST_BEAT_PAUSE)) {
            // A beat that is missing only makes more changes uncertain.
            let _ = pulse.beat(&mut file);
        }
    }

    /// The command has ended, but some of its children have not. This reports what it has changed, and goes on watching.
    pub fn report_and_go_on(&self, ending: Ending) {
        self.charge_exit(ending, true);
    }

    /// Looks at the workspace once more, and reports. A second call does nothing.
    pub fn end(&self, ending: Ending) {
        // The beats go on through the last scan, since a crash may cut that short.
        self.charge_exit(ending, false);
        *self.end.has_come.lock() = true;
        self.end.signal.notify_all();
    }

    fn charge_exit(&self, ending: Ending, has_children: bool) {
        let exit = Exit { operation_id: self.operation_id, ending, time: Stamp::now(), has_children };
        let tracked = self.trackers.get(self.workspace_id);
        self.trackers.with_overlap(self.workspace_id, |overlap, own| {
            if overlap.trackers[own].is_watching_call(self.operation_id) {
                overlap.charge(own, Purpose::Compare, None, Some(exit));
                // A failure here shows in the next scan.
                let _ = tracked.note_gaps(&mut overlap.trackers[own]);
            }
        });
        tracked.copy_in_background();
    }
}
