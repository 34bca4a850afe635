//! Some calls in one workspace, and what they add up to.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use onputer_base::id::TaskId;

use super::line::{Line, Outcome};

/// A stretch, a task or a single call.
#[derive(Default)]
pub struct Work {
    /// The calls, oldest first.
    pub lines: Vec<Arc<Line>>,
}

/// What has become of some changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// There are no changes, or the same work undid them, so there is nothing to take back or to redo.
    Void,
    InEffect,
    PartlyUndone,
    Undone,
}

/// The last failed run of a command.
pub struct Failure {
    pub line: Arc<Line>,
    pub has_passed_since: bool,
}

impl Standing {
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

impl Work {
    pub fn of_one(line: &Arc<Line>) -> Self {
        Self { lines: vec![line.clone()] }
    }

    /// Each changed path, with what has become of the work's changes to it.
    pub fn files(&self) -> BTreeMap<&str, Standing> {
        let chains = self.standings_of_chains();
        let mut files = BTreeMap::new();
        for line in &self.lines {
            let mut reversed = HashMap::new();
            for link in &line.links {
                reversed.extend(link.paths.iter().map(|path| (path.as_str(), chains[&link.chain])));
            }
            for path in &line.paths {
                let standing = files.entry(path.as_str()).or_insert(Standing::Void);
                *standing = standing.and(reversed.get(path.as_str()).copied().unwrap_or(Standing::InEffect));
            }
        }
        files
    }

    /// What has become of the work as a whole. Folders count only if no file has changed, since an undo leaves a folder
    /// that something else has been put in.
    pub fn standing(&self) -> Standing {
        let files = self.files();
        if !files.is_empty() {
            files.into_values().fold(Standing::Void, Standing::and)
        } else if self.changing_lines().any(|line| line.links.is_empty()) {
            self.standings_of_chains().into_values().fold(Standing::InEffect, Standing::and)
        } else {
            self.standings_of_chains().into_values().fold(Standing::Void, Standing::and)
        }
    }

    /// Whether a call is an undo that only reversed other undos.
    pub fn is_redo(&self, line: &Line) -> bool {
        let links = &line.links;
        !links.is_empty() && links.iter().all(|link| link.depth > 0 && link.depth.is_multiple_of(2))
    }

    /// The standing of each chain that the work has a link in. As in an undo, the first of those links decides.
    fn standings_of_chains(&self) -> HashMap<i64, Standing> {
        let mut standings = HashMap::new();
        for link in self.lines.iter().flat_map(|line| &line.links) {
            let is_in_effect = link.later_links.is_multiple_of(2);
            let standing =
                standings.entry(link.chain).or_insert(if is_in_effect { Standing::InEffect } else { Standing::Undone });
            if link.later_links == 0 && *standing == Standing::Undone {
                *standing = Standing::Void;
            }
        }
        standings
    }

    /// What commands changed that no undo can bring back, in order.
    pub fn unsaved_paths(&self) -> BTreeSet<&str> {
        self.lines.iter().flat_map(|line| &line.unsaved_paths).map(String::as_str).collect()
    }

    pub fn changing_lines(&self) -> impl DoubleEndedIterator<Item = &Arc<Line>> {
        self.lines.iter().filter(|line| line.has_changes())
    }

    /// Each command that failed. Those that have not passed since come first, and within each group the latest.
    pub fn failures(&self) -> Vec<Failure> {
        let mut failures = Vec::new();
        let mut passed = HashSet::new();
        let mut failed = HashSet::new();
        for line in self.lines.iter().rev() {
            let Some(command) = line.command.as_deref() else { continue };
            if line.outcome == Outcome::Completed {
                passed.insert(command);
            } else if line.outcome.is_failure() && failed.insert(command) {
                failures.push(Failure { line: line.clone(), has_passed_since: passed.contains(command) });
            }
        }
        failures.sort_by_key(|failure| failure.has_passed_since);
        failures
    }

    /// The last command that came to its own end. One that still runs or was stopped, such as a dev server, does not
    /// count.
    pub fn last_command(&self) -> Option<&Arc<Line>> {
        let has_come_to_its_end = |line: &Line| !matches!(line.outcome, Outcome::Running | Outcome::Stopped);
        self.lines.iter().rfind(|line| line.command.is_some() && has_come_to_its_end(line))
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.lines.iter().filter(|line| line.outcome == outcome).count()
    }

    /// The tasks that a model opened, the latest first.
    pub fn named_tasks(&self) -> Vec<TaskId> {
        let mut seen = HashSet::new();
        let named = self.lines.iter().rev().filter(|line| line.title.is_some());
        named.map(|line| line.call.task_id).filter(|id| seen.insert(*id)).collect()
    }
}
