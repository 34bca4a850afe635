//! Workspaces that lie inside one another. Each has its own timeline, and a change that was on two would be undone
//! twice.

use std::collections::HashSet;

use onputer_workspace::{Workspace, fold, parents};
use parking_lot::RwLockWriteGuard;

use super::tracker::Tracker;

/// The trackers of overlapping workspaces, locked in the order of their ids.
#[derive(Default)]
pub struct Overlap<'a> {
    pub trackers: Vec<RwLockWriteGuard<'a, Tracker>>,
}

impl Overlap<'_> {
    /// Runs `charge` on one tracker. The other trackers take the paths that it gives into their baselines, so that none
    /// of them charges those again.
    pub fn charge(&mut self, index: usize, charge: impl FnOnce(&mut Tracker) -> Vec<String>) {
        let charged = charge(&mut self.trackers[index]);
        self.trackers[index].save_if_watching();
        let workspace = self.trackers[index].workspace().clone();
        for (other_index, other) in self.trackers.iter_mut().enumerate() {
            if other_index != index && other.is_watching() && !charged.is_empty() {
                let focus = focus(&workspace, &charged, other.workspace());
                other.absorb(&focus);
            }
        }
    }

    /// Records what the running commands have changed so far.
    pub fn catch_up(&mut self) {
        for index in 0..self.trackers.len() {
            self.charge(index, |tracker| tracker.charge_latest(None));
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
        if let Ok(below) = workspace.join(path.as_ref()).strip_prefix(other.root()) {
            let path = fold(&below.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/"));
            focus.extend(parents(&path).map(str::to_owned));
            focus.insert(path);
        }
    }
    focus
}
