//! Files in which some of the chosen changes have been undone, or redone, between the others.
//!
//! An undo reverses only the heads, and so passes through states that such a file never had. That can conflict, or
//! merge wrongly. If nobody else has touched the file, every link can be retraced instead. That is not done unless it
//! is needed, since each step is recorded, and the next undo would have twice as many.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use onputer_workspace::change::Node;
use onputer_workspace::{PlannedFiles, Workspace, WorkspacePath};

use crate::timeline::RecordedChange;

/// All the chosen links at some paths that moves or chains tie together.
pub struct InterleavedChains {
    /// The links are sorted with the latest first.
    pub links: Vec<RecordedChange>,
}

/// What each path of a group held before its first link.
pub type InitialNodes = BTreeMap<WorkspacePath, Option<Node>>;

impl InterleavedChains {
    /// Sorts chains into groups. Each chain is given as its chosen links, and none may be about a folder. A group
    /// with nothing in effect is left out.
    pub fn find(chains: Vec<Vec<RecordedChange>>) -> Vec<Self> {
        let mut at_path = HashMap::<&str, Vec<usize>>::new();
        for (index, chain) in chains.iter().enumerate() {
            for path in chain.iter().flat_map(paths) {
                at_path.entry(path).or_default().push(index);
            }
        }
        let mut is_taken = vec![false; chains.len()];
        let mut interleaved = Vec::new();
        for start in (0..chains.len()).filter(|index| chains[*index].len() > 1) {
            let mut members = Vec::new();
            let mut waiting = vec![start];
            while let Some(index) = waiting.pop() {
                if is_taken[index] {
                    continue;
                }
                is_taken[index] = true;
                members.push(&chains[index]);
                for path in chains[index].iter().flat_map(paths) {
                    waiting.append(&mut at_path.remove(path).unwrap_or_default());
                }
            }
            let mut links: Vec<_> = members.iter().flat_map(|chain| chain.iter().cloned()).collect();
            let has_change_in_effect = members.iter().any(|chain| chain.len() % 2 == 1);
            if has_change_in_effect && links.iter().all(|link| link.record.is_saved) {
                links.sort_by_key(|link| Reverse(link.moment()));
                interleaved.push(Self { links });
            }
        }
        interleaved
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.links.iter().flat_map(paths)
    }

    /// What the paths held before the first link. `None` unless the links lead, each from where the last ended, to what
    /// is on the disk.
    pub fn beginning(&self, workspace: &Workspace, files: &mut PlannedFiles<'_>) -> Option<InitialNodes> {
        let mut nodes = InitialNodes::new();
        for path in self.paths() {
            let path = workspace.stored_path(path).ok()?;
            files.get(&path).ok()?;
            // A folder's changes are no part of a group, so to its links a folder is a path without a file.
            nodes.insert(path.clone(), files.on_disk(&path).filter(|node| !node.is_folder()).cloned());
        }
        for step in self.links.iter().flat_map(|link| link.details.change.steps()) {
            let node = nodes.get_mut(&workspace.stored_path(step.path).ok()?)?;
            if !Node::matches(node.as_ref(), step.after) {
                return None;
            }
            *node = step.before.cloned();
        }
        Some(nodes)
    }
}

fn paths(link: &RecordedChange) -> impl Iterator<Item = &str> {
    let old_path = link.details.change.moved_from().map(String::as_str);
    [link.details.path.as_str()].into_iter().chain(old_path)
}
