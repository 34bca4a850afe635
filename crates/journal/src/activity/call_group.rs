//! Some calls in one workspace, and what they add up to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use onputer_base::id::TaskId;

use super::listed_call::{CallOutcome, ListedCall};

/// A stretch, a task or a single call.
#[derive(Default)]
pub struct CallGroup {
    /// The calls, oldest first.
    pub calls: Vec<Arc<ListedCall>>,
}

/// What has become of some changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UndoState {
    /// There are no changes, or the same work undid them, so there is nothing to take back or to redo.
    Void,
    InEffect,
    PartlyUndone,
    Undone,
}

/// The last failed run of a command.
pub struct FailedCommand {
    pub listed: Arc<ListedCall>,
    pub has_passed_since: bool,
}

impl UndoState {
    pub fn can_be_undone(self) -> bool {
        matches!(self, Self::InEffect | Self::PartlyUndone)
    }

    pub fn can_be_redone(self) -> bool {
        matches!(self, Self::Undone | Self::PartlyUndone)
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Void, only) | (only, Self::Void) => only,
            _ if self == other => self,
            _ => Self::PartlyUndone,
        }
    }
}

impl CallGroup {
    pub fn of_one(listed: &Arc<ListedCall>) -> Self {
        Self { calls: vec![listed.clone()] }
    }

    /// Each path that the work has changed, with what has become of those changes.
    pub fn files(&self) -> BTreeMap<&str, UndoState> {
        self.files_where(|listed, path| listed.uncertain_paths.binary_search(path).is_err())
    }

    /// As `files`, for the paths that changed while its commands ran, but perhaps not through them.
    pub fn uncertain_files(&self) -> BTreeMap<&str, UndoState> {
        self.files_where(|listed, path| listed.uncertain_paths.binary_search(path).is_ok())
    }

    fn files_where(&self, is_wanted: impl Fn(&ListedCall, &String) -> bool) -> BTreeMap<&str, UndoState> {
        let chains = self.undo_states_of_chains();
        let mut files = BTreeMap::new();
        for listed in &self.calls {
            let mut reversed = BTreeMap::new();
            for link in &listed.links {
                reversed.extend(link.paths.iter().map(|path| (path.as_str(), chains[&link.chain])));
            }
            for path in listed.paths.iter().filter(|path| is_wanted(listed, path)) {
                // A private folder is as the first file in it.
                let is_match = |other: &str| other == path || (path.ends_with('/') && other.starts_with(path));
                let found = reversed.range(path.as_str()..).next().filter(|(other, _)| is_match(other));
                let undo_state = files.entry(path.as_str()).or_insert(UndoState::Void);
                *undo_state = undo_state.and(found.map_or(UndoState::InEffect, |(_, undo_state)| *undo_state));
            }
        }
        files
    }

    /// What has become of the work as a whole. Uncertain files and folders count only if nothing else has changed,
    /// since an undo leaves the former, and a folder that something else has been put in.
    pub fn undo_state(&self) -> UndoState {
        let mut files = self.files();
        if files.is_empty() {
            files = self.uncertain_files();
        }
        if !files.is_empty() {
            files.into_values().fold(UndoState::Void, UndoState::and)
        } else if self.changing_calls().any(|listed| listed.links.is_empty()) {
            self.undo_states_of_chains().into_values().fold(UndoState::InEffect, UndoState::and)
        } else {
            self.undo_states_of_chains().into_values().fold(UndoState::Void, UndoState::and)
        }
    }

    /// The state of each chain that the work has a link in. As in an undo, the first of those links decides.
    fn undo_states_of_chains(&self) -> HashMap<i64, UndoState> {
        let mut undo_states = HashMap::new();
        for link in self.calls.iter().flat_map(|listed| &listed.links) {
            let is_in_effect = link.later_links.is_multiple_of(2);
            let undo_state = undo_states.entry(link.chain).or_insert(if is_in_effect {
                UndoState::InEffect
            } else {
                UndoState::Undone
            });
            if link.later_links == 0 && *undo_state == UndoState::Undone {
                *undo_state = UndoState::Void;
            }
        }
        undo_states
    }

    /// What commands destroyed that no undo can bring back, in order.
    pub fn lost_paths(&self) -> BTreeSet<&str> {
        self.calls.iter().flat_map(|listed| &listed.lost_paths).map(String::as_str).collect()
    }

    /// What else commands changed that was not saved, in order.
    pub fn unsaved_paths(&self) -> BTreeSet<&str> {
        self.calls.iter().flat_map(|listed| &listed.unsaved_paths).map(String::as_str).collect()
    }

    pub fn changing_calls(&self) -> impl DoubleEndedIterator<Item = &Arc<ListedCall>> {
        self.calls.iter().filter(|listed| listed.has_changes())
    }

    /// Each command that failed, once for each folder. Those that have not passed since come first, and within each group the latest.
    pub fn failures(&self) -> Vec<FailedCommand> {
        let mut failures = Vec::new();
        let mut passed = HashSet::new();
        let mut failed = HashSet::new();
        for listed in self.calls.iter().rev() {
            let Some(command) = listed.command_and_folder() else { continue };
            if listed.outcome == CallOutcome::Completed {
                passed.insert(command);
            } else if listed.outcome.is_failure() && failed.insert(command) {
                failures.push(FailedCommand { listed: listed.clone(), has_passed_since: passed.contains(&command) });
            }
        }
        failures.sort_by_key(|failure| failure.has_passed_since);
        failures
    }

    /// The last command that came to its own end. One that still runs, was stopped or reached its timeout, such as a
    /// dev server, does not count.
    pub fn last_command(&self) -> Option<&Arc<ListedCall>> {
        let has_come_to_its_end = |listed: &ListedCall| {
            !matches!(listed.outcome, CallOutcome::Running | CallOutcome::Stopped | CallOutcome::TimedOut)
        };
        self.calls.iter().rfind(|listed| listed.command.is_some() && has_come_to_its_end(listed))
    }

    pub fn count(&self, outcome: CallOutcome) -> usize {
        self.calls.iter().filter(|listed| listed.outcome == outcome).count()
    }

    /// The tasks that a model opened, the latest first.
    pub fn named_tasks(&self) -> Vec<TaskId> {
        let mut seen = HashSet::new();
        let named = self.calls.iter().rev().filter(|listed| listed.title.is_some());
        named.map(|listed| listed.call.task_id).filter(|id| seen.insert(*id)).collect()
    }
}
