//! The commands that are running in one workspace, to which its changes are charged.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;
use std::{io, mem};

use onputer_base::id::OperationId;
use onputer_workspace::change::{Change, Doubt, Observation, ObservedFacts};
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::store::Contents;
use onputer_workspace::survey::Folder;
use onputer_workspace::{Stamp, TICK_NANOSECONDS, Workspace, databases};

use super::active_times::{ActiveTimes, BEFORE_EXIT};
use super::attribution::{self, DatedChange, Party, Rival};
use super::change_times::{ChangeTimes, When};
use super::changes::{self, Observed, UnsavedChange};
use super::command_totals::CommandTotals;
use super::cover::Cover;
use super::git_changes::{self, OutsideChange, OutsideLogs};
use super::interruption::{self, Interruption};
use super::pulse::Pulse;
use super::scan::{Differences, Purpose};
use super::strays::{Arrival, Strays};
use crate::log::Operation;

/// A command that fails after this long may be a server that an edit of the owner's has brought down, so what changed
/// just before is not charged to it.
const SHORT_FAILURE_NANOSECONDS: i64 = 30_000_000_000;

/// How a command, or the last of its background children, has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Failed,
    /// It did not end by itself.
    Stopped,
}

/// The end of a command, which is what a scan is made for.
#[derive(Clone, Copy)]
pub struct Exit {
    pub operation_id: OperationId,
    pub ending: Ending,
    /// In nanoseconds since 1970.
    pub time: i64,
    /// Some of its children go on, so it stays watched.
    pub has_children: bool,
}

pub struct Tracker {
    pub cover: Cover,
    pulse: Arc<Pulse>,
    /// When the last scan of everything began, as a time in nanoseconds and as an order.
    scanned_at: i64,
    scanned_order: Option<i64>,
    /// Recorded changes that the stored baseline may have missed in a crash. The next comparison uses them up.
    perhaps_missed: Vec<Change<String>>,
    outside_logs: Option<OutsideLogs>,
    /// The commands that are running, oldest first.
    watched: Vec<Watched>,
    /// When the baseline was last needed for a command. `None` once the holds have been released.
    pub last_used: Option<Instant>,
}

struct Watched {
    operation: Operation,
    /// In nanoseconds since 1970.
    began: i64,
    command: Rival,
    totals: CommandTotals,
    strays: Strays,
}

/// One scan's changes, before they are charged.
struct Findings {
    observed: Observed,
    /// The time of each change, and of each path that is not saved.
    change_times: Vec<When>,
    unsaved_times: Vec<When>,
    facts: ObservedFacts,
    now: i64,
}

impl Tracker {
    pub fn new(cover: Cover, pulse: Arc<Pulse>) -> Self {
        Self {
            cover,
            pulse,
            scanned_at: 0,
            scanned_order: None,
            perhaps_missed: Vec::new(),
            outside_logs: None,
            watched: Vec::new(),
            last_used: Some(Instant::now()),
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.cover.workspace
    }

    pub fn watch_count(&self) -> usize {
        self.watched.len()
    }

    pub fn is_watching(&self) -> bool {
        !self.watched.is_empty()
    }

    pub fn is_watching_call(&self, operation_id: OperationId) -> bool {
        self.watched.iter().any(|watched| watched.operation.id == operation_id)
    }

    pub fn latest_start(&self) -> Option<i64> {
        self.watched.last().map(|watched| watched.began)
    }

    pub fn commands(&self) -> impl Iterator<Item = &Rival> {
        self.watched.iter().map(|watched| &watched.command)
    }

    /// Begins to watch a command, with the baseline as it was at `scanned_at`. That is durable before the command starts.
    pub fn begin(&mut self, operation: Operation, scanned_at: i64, warnings: Vec<String>) -> io::Result<()> {
        self.scanned_order = Some(operation.record_watch()?);
        self.scanned_at = scanned_at;
        self.pulse.note_scan(scanned_at);
        self.outside_logs = OutsideLogs::of(self.workspace().root());
        let began = Stamp::now();
        let mut totals = CommandTotals::default();
        warnings.into_iter().for_each(|warning| totals.warn(warning));
        let command = Rival { party: Party::of(&operation), active_times: ActiveTimes::starting_at(began) };
        self.watched.push(Watched { operation, began, command, totals, strays: Strays::default() });
        Ok(())
    }

    /// Takes up the watch of a command that an earlier run of the server began.
    pub fn resume(&mut self, operation: Operation, interruption: Interruption) {
        let Interruption { began, recorded, charged } = interruption;
        let began_order = began.map(|began| began.order);
        let began = began.map_or(0, |began| began.time).saturating_mul(1000);
        let beat = self.pulse.last_beat();
        // The stored baseline was whole when the last of the interrupted commands began.
        self.scanned_at = self.scanned_at.max(began).max(beat.as_ref().map_or(0, |beat| beat.scanned_at));
        self.scanned_order = began_order.max(Some(self.scanned_at / 1000));
        self.perhaps_missed = recorded;
        let mut active_times = ActiveTimes::starting_at(began);
        // An earlier release left no beat, and a power cut may have lost the last ones. It was alive when it began.
        active_times.note_death(beat.map_or(0, |beat| beat.alive_at).max(self.scanned_at + 1));
        if let Some(last) = charged.iter().rfind(|entry| entry.details.doubt.is_none()) {
            active_times.note_change(last.details.done_by.unwrap_or(last.record.time).saturating_mul(1000));
        }
        let mut totals = CommandTotals::default();
        for details in charged.into_iter().map(|entry| entry.details) {
            let doubts = BTreeMap::from_iter(details.doubt.map(|doubt| (details.path, doubt)));
            totals.add(&[details.change], &doubts);
        }
        let command = Rival { party: Party::of(&operation), active_times };
        self.watched.push(Watched { operation, began, command, totals, strays: Strays::default() });
    }

    pub fn note_input(&mut self, operation_id: OperationId) {
        for watched in self.watched.iter_mut().filter(|watched| watched.operation.id == operation_id) {
            watched.command.active_times.note_start_of_work(self.scanned_at, Stamp::now());
        }
    }

    pub fn flag_as_overlapped(&mut self) {
        for watched in &mut self.watched {
            watched.totals.has_overlapped = true;
        }
    }

    /// Takes the present state of these paths into the baseline, and charges it to nobody.
    pub fn absorb(&mut self, focus: &HashSet<String>) {
        // If the root cannot be read, the next comparison will say so.
        let _ = self.cover.compare(Purpose::Compare, Some(focus));
        self.save();
    }

    /// With no command running, the next one's scan saves the baseline.
    pub fn save(&mut self) {
        self.last_used = Some(Instant::now());
        let saved = if self.is_watching() {
            self.cover.renew().map(|()| self.pulse.note_scan(self.scanned_at))
        } else if self.cover.has_spent_holds() {
            self.cover.save()
        } else {
            Ok(())
        };
        if let Err(error) = saved {
            tracing::warn!("the state of {} cannot be saved: {error}", self.workspace().name());
        }
    }

    /// Records what has changed under the running commands, and gives the paths of those changes. `elsewhere` are the
    /// commands of the workspaces that overlap this one. With an `exit`, that command's sum is reported too.
    pub fn charge(
        &mut self,
        purpose: Purpose,
        focus: Option<&HashSet<String>>,
        exit: Option<Exit>,
        elsewhere: &[Rival],
    ) -> Vec<String> {
        let Some(latest) = self.watched.len().checked_sub(1) else { return Vec::new() };
        let exiting = exit.and_then(|exit| self.watched.iter().position(|each| each.operation.id == exit.operation_id));
        let charged = match self.find(purpose, focus) {
            Ok(findings) => self.record(findings, exiting.zip(exit), elsewhere),
            Err(error) => {
                let warning = format!("What changed while it ran could not be found out: {error}");
                self.watched[exiting.unwrap_or(latest)].totals.warn(warning);
                Vec::new()
            }
        };
        if let Some((index, exit)) = exiting.zip(exit) {
            let Watched { operation, totals, command, .. } = &mut self.watched[index];
            if exit.ending != Ending::Stopped {
                totals.admit_doubted_losses();
            }
            operation.record_report(totals.report(self.cover.workspace.root()), exit.has_children);
            if exit.has_children {
                command.active_times.note_start_of_work(self.scanned_at, Stamp::now());
            } else {
                self.watched.remove(index);
            }
        }
        charged
    }

    fn find(&mut self, purpose: Purpose, focus: Option<&HashSet<String>>) -> io::Result<Findings> {
        let (since, not_before) = (self.scanned_at, self.scanned_order);
        let started = Stamp::now();
        let order = self.watched[0].operation.next_order();
        let mut differences = self.cover.compare(purpose, focus)?;
        let now = Stamp::now();
        if focus.is_none() {
            (self.scanned_at, self.scanned_order) = (started, Some(order));
            self.discount_recorded(&mut differences)?;
        }
        let mut observed = changes::observe(&differences, self.watched.first().map(|watched| watched.began));
        let contents = Contents::backed_by(self.cover.store().clone());
        let workspace = self.workspace().clone();
        let baseline = self.cover.baseline()?;
        let repository_states = git_changes::sift(&mut observed, baseline, &contents);
        let outside_change = self.outside_logs.as_mut().and_then(OutsideLogs::take_change);
        for watched in &mut self.watched {
            watched.totals.has_outside_git_changed |= outside_change.is_some();
        }
        if outside_change == Some(OutsideChange::DroppedRef) {
            let unsaved = UnsavedChange { reason: Uncovered::OutsideWorkspace, is_folder: true, is_loss: false };
            observed.not_saved.insert(".git".to_owned(), unsaved);
        }
        let root = Folder::open(&workspace, "").and_then(|root| root.stamp()).ok();
        let times = ChangeTimes { baseline, root, since, now };
        Ok(Findings {
            change_times: observed.changes.iter().map(|change| times.of_change(change)).collect(),
            unsaved_times: observed.not_saved.keys().map(|path| times.of_path(path)).collect(),
            observed,
            facts: ObservedFacts { not_before, repository_states, ..ObservedFacts::default() },
            now,
        })
    }

    fn discount_recorded(&mut self, differences: &mut Differences) -> io::Result<()> {
        if !self.perhaps_missed.is_empty() {
            let recorded = mem::take(&mut self.perhaps_missed);
            let store = self.cover.store().clone();
            interruption::discount(differences, &recorded, self.cover.baseline()?, &store);
        }
        Ok(())
    }

    fn record(&mut self, findings: Findings, exiting: Option<(usize, Exit)>, elsewhere: &[Rival]) -> Vec<String> {
        let Findings { observed, change_times, unsaved_times, mut facts, now } = findings;
        let dated: Vec<_> =
            observed.changes.iter().zip(change_times).map(|(change, when)| DatedChange { change, when }).collect();
        for watched in &mut self.watched {
            watched.note_new_changes(&dated);
        }
        if let Some((index, exit)) = exiting {
            self.watched[index].note_exit(exit, now);
        }
        let index = self.likeliest_author(&dated, exiting.map(|(index, _)| index));
        let others = self.commands().enumerate().filter(|(other, _)| *other != index).map(|(_, command)| command);
        let rivals: Vec<_> = others.chain(elsewhere).cloned().collect();
        // It may be the command itself that has a database open, but no system says so cheaply.
        let updated = dated.iter().filter(|dated| dated.change.after.is_some());
        let mut of_others = open_databases(self.workspace(), updated.map(|dated| dated.change));
        let own_exit = exiting.filter(|(exiting, _)| *exiting == index).map(|(_, exit)| exit);
        of_others.append(&mut self.watched[index].find_strays(&dated, own_exit));

        let root = self.cover.workspace.root().to_owned();
        let contents = Contents::backed_by(self.cover.store().clone());
        let Watched { operation, command, totals, .. } = &mut self.watched[index];
        facts.doubts = attribution::doubts(&dated, command, &rivals, &of_others);
        facts.done_by = done_by(&dated, now);
        for ((path, unsaved), when) in observed.not_saved.iter().zip(unsaved_times) {
            let is_explained =
                !matches!(attribution::doubt(command, &rivals, when, true), Some(Doubt::Unexplained { .. }));
            totals.add_unsaved(&root, path, *unsaved, is_explained);
        }
        totals.deleted_rebuilt_folders.extend(observed.deleted_rebuilt_folders);
        totals.add(&observed.changes, &facts.doubts);
        let is_certain = |change: &&Change<String>| change.path().is_some_and(|path| !facts.doubts.contains_key(path));
        totals.look_for_damage(&root, observed.changes.iter().filter(is_certain), &contents);

        let changes = observed.changes;
        let charged = changes.iter().flat_map(Change::steps).map(|step| step.path.clone()).collect();
        let root = self.cover.baseline().ok().and_then(|baseline| baseline.root_identity());
        if !changes.is_empty()
            && let Err(error) = operation.record_observed(Observation { changes, root, facts })
        {
            totals.warn(format!("Its changes cannot be undone until the history can be written again: {error}"));
        }
        charged
    }

    /// The command that explains the most of the changes. Among equals it is the one that is ending, or else the latest.
    fn likeliest_author(&self, changes: &[DatedChange<'_>], exiting: Option<usize>) -> usize {
        let likelihood = |index: &usize| {
            let active_times = &self.watched[*index].command.active_times;
            let explained = changes.iter().filter(|dated| dated.is_explained_by(active_times)).count();
            let is_latest = index + 1 == self.watched.len();
            (explained, explained > 0 && is_latest, exiting == Some(*index))
        };
        (0..self.watched.len()).max_by_key(likelihood).unwrap_or_default()
    }
}

impl Watched {
    fn note_new_changes(&mut self, changes: &[DatedChange<'_>]) {
        let is_new = |dated: &&DatedChange<'_>| dated.change.path().is_some_and(|path| !self.totals.has_changed(path));
        let times: Vec<_> = changes.iter().filter(is_new).map(|dated| dated.when).collect();
        self.command.active_times.note_new_changes(&times);
    }

    fn find_strays<'a>(&mut self, changes: &[DatedChange<'a>], exit: Option<Exit>) -> BTreeSet<&'a str> {
        let mut arrivals = Vec::new();
        for DatedChange { change, when } in changes {
            // A folder's time, and that of a change with none of its own, say nothing of where the work is.
            let is_dated_file = when.earliest == when.latest && !change.is_about_folder();
            if let Some(path) = change.path().filter(|path| is_dated_file && !self.totals.is_charged_with(path)) {
                let time = when.latest;
                let is_beyond_doubt = self.command.active_times.has_just_started_work(time)
                    || exit.is_some_and(|exit| exit.ending != Ending::Stopped && time >= exit.time - BEFORE_EXIT);
                arrivals.push(Arrival { path, time, is_beyond_doubt });
            }
        }
        self.strays.find(arrivals)
    }

    /// The way in which a command ends may explain changes that have been recorded as uncertain.
    fn note_exit(&mut self, exit: Exit, now: i64) {
        let is_short_failure = exit.ending == Ending::Failed && exit.time - self.began < SHORT_FAILURE_NANOSECONDS;
        if exit.ending != Ending::Succeeded && !is_short_failure {
            return;
        }
        let span = self.command.active_times.note_exit(exit.time, now);
        let span = span.start() / 1000..=span.end() / 1000;
        if self.totals.explain(&span) {
            self.operation.record_explained(span);
        }
    }
}

fn open_databases<'a>(workspace: &Workspace, changes: impl Iterator<Item = &'a Change<String>>) -> BTreeSet<&'a str> {
    let paths = changes.filter(|change| !change.is_about_folder()).filter_map(Change::path).map(String::as_str);
    databases::open_databases(&workspace.for_the_owner(), paths)
}

/// For the changes that were made well before the scan, a time by which they had been, in microseconds.
fn done_by(changes: &[DatedChange<'_>], now: i64) -> BTreeMap<String, i64> {
    let mut done_by = BTreeMap::new();
    for DatedChange { change, when } in changes {
        let time = when.latest + TICK_NANOSECONDS;
        if let Some(path) = change.path() {
            let known = done_by.entry(path.clone()).or_insert(time);
            *known = time.max(*known);
        }
    }
    done_by.into_iter().filter(|(_, time)| *time < now).map(|(path, time)| (path, time / 1000)).collect()
}
