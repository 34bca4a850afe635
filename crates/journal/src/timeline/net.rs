//! The net changes in a part of the timeline: each run of changes to one file, as one.

use std::collections::HashMap;

use onputer_workspace::Workspace;
use onputer_workspace::change::{Change, Node, Side};

use super::{FoundChain, RecordedChange};

/// Changes to one file, each of which began where the last ended, and which are all in effect or all undone.
pub struct ChangeRun {
    pub change: Change<String>,
    /// The changes of the run, oldest first.
    pub entries: Vec<RecordedChange>,
    pub is_undone: bool,
    /// What the file would hold now, and where, if nothing else had touched it.
    pub expected: Option<Side<String>>,
}

impl ChangeRun {
    /// Whether the file is no longer as the run, or its undo, left it.
    pub fn has_changed_since(&self, workspace: &Workspace) -> bool {
        let (path, expected) = match (&self.expected, self.change.path()) {
            (Some(side), _) => (&side.path, Some(&side.node)),
            (None, Some(path)) => (path, None),
            (None, None) => return true,
        };
        match workspace.stored_path(path).and_then(|path| workspace.node(&path)) {
            Ok(present) => !Node::matches(present.as_ref(), expected),
            Err(_) => true,
        }
    }
}

/// Joins chains, which must come oldest first, into runs. A run that ends as it began is left out.
pub fn runs(found: Vec<FoundChain>) -> Vec<ChangeRun> {
    let mut runs = Vec::<ChangeRun>::new();
    // The last run that left something, or nothing, at each path. A folder never continues a file's run.
    let mut open = HashMap::<(String, bool), usize>::new();
    for found in found {
        let is_undone = !found.is_in_effect();
        let FoundChain { first, head } = found;
        let change = first.details.change.clone();
        let Some(start) = change.sides().next() else { continue };
        let is_folder = change.is_about_folder();
        let continued = open.remove(&(start.path.clone(), is_folder)).filter(|index| {
            let run = &runs[*index];
            run.is_undone == is_undone && Node::matches(node_of(&run.change.after), node_of(&change.before))
        });
        open.insert((first.details.path.clone(), is_folder), continued.unwrap_or(runs.len()));
        let expected = head.details.change.after;
        let Some(run) = continued.map(|index| &mut runs[index]) else {
            runs.push(ChangeRun { change, entries: vec![first], is_undone, expected });
            continue;
        };
        run.change.after = change.after;
        run.entries.push(first);
        // An undone run keeps what its first change expects, since an undo reverses the earliest change last.
        if !is_undone {
            run.expected = expected;
        }
    }
    runs.retain(|run| match (&run.change.before, &run.change.after) {
        (Some(before), Some(after)) => {
            before.path != after.path || !Node::matches(Some(&before.node), Some(&after.node))
        }
        (before, after) => before != after,
    });
    runs
}

fn node_of(side: &Option<Side<String>>) -> Option<&Node> {
    side.as_ref().map(|side| &side.node)
}
