//! One workspace's baseline, and the commands to which its changes are charged.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Change, Observation};
use onputer_workspace::store::{Contents, Store};
use onputer_workspace::survey::Folder;
use onputer_workspace::{Stamp, Workspace};

use super::baseline::Baseline;
use super::changes::{self, Observed};
use super::command_totals::CommandTotals;
use super::interruption::{self, Interruption};
use super::scan::{self, Purpose, ScanRequest, ScanResult};
use crate::log::Operation;

/// A comparison reads no new file after this long, since a command may write more than can be saved before its caller
/// gives up waiting.
const COMPARISON_TIME: Duration = Duration::from_secs(20);

pub struct Tracker {
    workspace: Workspace,
    store: Arc<Store>,
    /// The baseline is loaded at its first use.
    baseline: Option<Baseline>,
    /// When the last scan of everything began, if that is known.
    scanned_at: Option<i64>,
    /// Recorded changes that the stored baseline may have missed in a crash. The next comparison uses them up.
    perhaps_missed: Vec<Change<String>>,
    /// The commands that are running, oldest first.
    watched: Vec<Watched>,
    last_number: u64,
}

struct Watched {
    number: u64,
    operation: Operation,
    totals: CommandTotals,
}

impl Tracker {
    pub fn new(workspace: Workspace, store: Arc<Store>) -> Self {
        Self {
            workspace,
            store,
            baseline: None,
            scanned_at: None,
            perhaps_missed: Vec::new(),
            watched: Vec::new(),
            last_number: 0,
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn watch_count(&self) -> usize {
        self.watched.len()
    }

    pub fn is_watching(&self) -> bool {
        !self.watched.is_empty()
    }

    /// Saves all that a command could destroy, durably, and gives the number of its watch. What other commands have
    /// changed must have been charged to them.
    pub fn begin(&mut self, operation: Operation, deadline: Instant) -> io::Result<u64> {
        let generation = self.store.generation();
        let mut prepared = self.prepare(deadline);
        // The store has met damage on the way and mended itself, so some of what was saved is gone.
        if self.store.generation() != generation {
            prepared = self.prepare(deadline);
        }
        Ok(self.add(operation, prepared?))
    }

    fn prepare(&mut self, deadline: Instant) -> io::Result<CommandTotals> {
        let store = self.store.clone();
        self.baseline()?.forget_lost_contents(&store)?;
        let scanned = self.scan(ScanRequest { purpose: Purpose::Prepare, deadline, focus: None })?;
        let mut totals = CommandTotals::after(&scanned);
        if let Err(error) = self.save() {
            totals.warn(format!(
                "If onputer had been killed while it ran, its changes would have been lost to undo: {error}"
            ));
        }
        Ok(totals)
    }

    /// Takes up the watch of a command that an earlier run of the server began.
    pub fn resume(&mut self, operation: Operation, interruption: Interruption) -> u64 {
        let Interruption { began, recorded, charged } = interruption;
        // The stored baseline was whole when the last of the interrupted commands began.
        self.scanned_at = self.scanned_at.max(began.map(|microseconds| microseconds.saturating_mul(1000)));
        self.perhaps_missed = recorded;
        let mut totals = CommandTotals::default();
        let saved = Observation { changes: charged, ..Observation::default() };
        totals.add(&Observed { saved, ..Observed::default() }, &Contents::backed_by(self.store.clone()));
        totals
            .warn("onputer stopped while it ran, so this includes whatever else changed until onputer started again.");
        self.add(operation, totals)
    }

    fn add(&mut self, operation: Operation, totals: CommandTotals) -> u64 {
        self.last_number += 1;
        self.watched.push(Watched { number: self.last_number, operation, totals });
        self.last_number
    }

    pub fn flag_as_overlapped(&mut self) {
        for watched in &mut self.watched {
            watched.totals.has_overlapped = true;
        }
    }

    /// Charges what has changed to this command, and reports its sum. A second call does nothing.
    pub fn end(&mut self, number: u64) -> Vec<String> {
        let Some(index) = self.watched.iter().position(|watched| watched.number == number) else { return Vec::new() };
        let charged = self.charge(index, None);
        let Watched { operation, totals, .. } = self.watched.remove(index);
        operation.record_report(totals.into_report());
        charged
    }

    /// Charges what has changed to the command that began last, which of several is the likeliest to be at work.
    pub fn charge_latest(&mut self, focus: Option<&HashSet<String>>) -> Vec<String> {
        match self.watched.len().checked_sub(1) {
            Some(index) => self.charge(index, focus),
            None => Vec::new(),
        }
    }

    /// Takes the present state of these paths into the baseline, and charges it to nobody.
    pub fn absorb(&mut self, focus: &HashSet<String>) {
        // If the root cannot be read, the next comparison will say so.
        let _ = self.compare(Some(focus));
        self.save_if_watching();
    }

    /// With no command running, the next one's scan saves the baseline.
    pub fn save_if_watching(&mut self) {
        if self.is_watching()
            && let Err(error) = self.save()
        {
            tracing::warn!("the state of {} cannot be saved: {error}", self.workspace.name());
        }
    }

    /// Charges what has changed to the command at `index`, and gives the paths of those changes.
    fn charge(&mut self, index: usize, focus: Option<&HashSet<String>>) -> Vec<String> {
        let since = self.scanned_at;
        let scanned = self.compare(focus);
        let Watched { operation, totals, .. } = &mut self.watched[index];
        let observed = match scanned {
            Ok(scanned) => changes::observe(scanned.differences, since),
            Err(error) => {
                totals.warn(format!("What changed while it ran could not be found out: {error}"));
                return Vec::new();
            }
        };
        totals.add(&observed, &Contents::backed_by(self.store.clone()));
        let charged = observed.saved.changes.iter().flat_map(Change::steps).map(|step| step.path.clone()).collect();
        if !observed.saved.changes.is_empty()
            && let Err(error) = operation.record_observed(observed.saved)
        {
            totals.warn(format!("Its changes cannot be undone until the history can be written again: {error}"));
        }
        charged
    }

    fn compare(&mut self, focus: Option<&HashSet<String>>) -> io::Result<ScanResult> {
        let deadline = Instant::now() + COMPARISON_TIME;
        let mut scanned = self.scan(ScanRequest { purpose: Purpose::Compare, deadline, focus })?;
        if focus.is_none() && !self.perhaps_missed.is_empty() {
            let recorded = mem::take(&mut self.perhaps_missed);
            let store = self.store.clone();
            interruption::discount(&mut scanned.differences, &recorded, self.baseline()?, &store);
        }
        Ok(scanned)
    }

    fn scan(&mut self, request: ScanRequest<'_>) -> io::Result<ScanResult> {
        let started = Stamp::now();
        let is_whole = request.focus.is_none();
        let workspace = self.workspace.clone();
        let store = self.store.clone();
        let scanned = scan::scan(&workspace, self.baseline()?, &store, request)?;
        if is_whole {
            self.scanned_at = Some(started);
        }
        Ok(scanned)
    }

    fn save(&mut self) -> io::Result<()> {
        match &mut self.baseline {
            Some(baseline) => baseline.save(&self.store, self.workspace.key()),
            None => Ok(()),
        }
    }

    fn baseline(&mut self) -> io::Result<&mut Baseline> {
        let baseline = match self.baseline.take() {
            Some(baseline) => baseline,
            None => Baseline::load(&self.store, self.workspace.key())?,
        };
        Ok(self.baseline.insert(baseline))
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
            None => Ok(Baseline::load(&self.store, self.workspace.key())?.contents().collect()),
        }
    }
}
