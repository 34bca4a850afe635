//! Workspaces that lie inside one another. Each has its own timeline, and a change that was on two would be undone
//! twice.

use std::cmp::Reverse;
use std::collections::HashSet;

use onputer_workspace::{Workspace, fold, parents};
use parking_lot::RwLockWriteGuard;

use super::scan::Purpose;
use super::tracker::{Exit, Tracker};

/// The trackers of overlapping workspaces, locked in the order of their ids.
#[derive(Default)]
pub struct Overlap<'a> {
    pub trackers: Vec<RwLockWriteGuard<'a, Tracker>>,
}

impl Overlap<'_> {
    /// Has one tracker record what has changed. The other trackers take those paths into their baselines, so that none
    /// of them charges those again.
    pub fn charge(&mut self, index: usize, purpose: Purpose, paths: Option<&HashSet<String>>, exit: Option<Exit>) {
        if !self.trackers[index].is_watching() {
            return;
        }
        let others = self.trackers.iter().enumerate().filter(|(other, _)| *other != index);
        let elsewhere: Vec<_> = others.flat_map(|(_, tracker)| tracker.commands()).cloned().collect();
        let charged = self.trackers[index].charge(purpose, paths, exit, &elsewhere);
        self.trackers[index].save();
        let workspace = self.trackers[index].workspace().clone();
        for (other_index, other) in self.trackers.iter_mut().enumerate() {
            if other_index != index && other.is_watching() && !charged.is_empty() {
                let focus = focus(&workspace, &charged, other.workspace());
                other.absorb(&focus);
            }
        }
    }

    /// Records what the running commands have changed so far. The command that began last is the likeliest to be at
    /// work, so its workspace goes first.
    pub fn catch_up(&mut self, purpose: Purpose) {
        let mut indexes = Vec::from_iter(0..self.trackers.len());
        indexes.sort_by_key(|index| Reverse(self.trackers[*index].latest_start()));
        for index in indexes {
            self.charge(index, purpose, None, None);
        }
    }

    pub fn flag_concurrent_commands(&mut self) {
        if self.trackers.iter().map(|tracker| tracker.watch_count()).sum::<usize>() > 1 {
            self.trackers.iter_mut().for_each(|tracker| tracker.flag_as_overlapped());
        }
    }
}

pub fn overlaps(left: &Workspace, right: &Workspace) -> bool {
    left.root().starts_with(right.root()) || right.root().starts_with(left.root())
}

/// The paths of one workspace as `other` names them, folded, with the folders above them.
pub fn focus(workspace: &Workspace, paths: &[impl AsRef<str>], other: &Workspace) -> HashSet<String> {
    let mut focus = HashSet::new();
    for path in paths {
        if let Some(path) = other.strip_root(&workspace.join(path.as_ref())) {
            let path = fold(&path);
            focus.extend(parents(&path).map(str::to_owned));
            focus.insert(path);
        }
    }
    focus
}
