//! Some calls in one workspace, and what they add up to.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use super::{Line, Outcome};
use crate::{id::TaskId, timeline::UndonePaths};

/// A stretch, a task or a single call.
#[derive(Default)]
pub struct Work {
    /// Oldest first.
    pub lines: Vec<Arc<Line>>,
    pub(super) undone_paths: Arc<UndonePaths>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Undone {
    Not,
    Partly,
    Wholly,
}

/// The last failed run of a command.
pub struct Failure {
    pub line: Arc<Line>,
    pub has_passed_since: bool,
}

impl Work {
    pub fn part(&self, line: &Arc<Line>) -> Self {
        Self { lines: vec![line.clone()], undone_paths: self.undone_paths.clone() }
    }

    /// Each changed path in order, and whether all that was done to it is undone.
    pub fn files(&self) -> BTreeMap<&str, bool> {
        let mut files = BTreeMap::new();
        for line in &self.lines {
            let undone = self.undone_paths.get(&line.call.operation_id);
            for path in &line.paths {
                *files.entry(path.as_str()).or_insert(true) &= undone.is_some_and(|undone| undone.contains(path));
            }
        }
        files
    }

    pub fn undone(&self) -> Undone {
        let mut states = self.changing_lines().map(|line| self.undone_of(line));
        match states.next() {
            None => Undone::Not,
            Some(first) if states.all(|state| state == first) => first,
            Some(_) => Undone::Partly,
        }
    }

    pub fn undone_of(&self, line: &Line) -> Undone {
        match self.undone_paths.get(&line.call.operation_id) {
            None => Undone::Not,
            Some(undone) if line.paths.iter().all(|path| undone.contains(path)) => Undone::Wholly,
            Some(_) => Undone::Partly,
        }
    }

    pub fn changing_lines(&self) -> impl DoubleEndedIterator<Item = &Arc<Line>> {
        self.lines.iter().filter(|line| line.has_changes())
    }

    /// Those that have not passed since come first, and among them the latest.
    pub fn failures(&self) -> Vec<Failure> {
        let (mut failures, mut passed, mut failed) = (Vec::new(), HashSet::new(), HashSet::new());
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

    /// A server that still runs, or was stopped, does not count.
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
