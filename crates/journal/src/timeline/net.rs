//! The net changes in a part of the timeline: each run of changes to one file, as one.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use onputer_workspace::change::{Change, Node, Side};
use onputer_workspace::{ListedChange, MAX_WRITE_BYTES, Workspace, list_changes};

use super::{FoundChain, RecordedChange};

/// Changes to one file, each of which began where the last ended, and which are all in effect or all undone, and
/// all certain or all uncertain.
pub struct ChangeRun {
    pub change: Change<String>,
    /// The changes of the run, oldest first.
    pub entries: Vec<RecordedChange>,
    pub is_undone: bool,
    pub is_uncertain: bool,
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
        let Ok(path) = workspace.stored_path(path) else { return true };
        // Reading a folder of videos would take minutes, so a large file goes by its size and its time.
        if let Some(Node::File { size, attributes: Some(saved), .. }) = expected
            && *size > MAX_WRITE_BYTES
        {
            return !workspace
                .open_file(&path, u64::MAX)
                .is_ok_and(|(_, now)| now.len() == *size && saved.has_time_of(&now));
        }
        match workspace.node(&path) {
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
        let is_uncertain = first.details.doubt.is_some();
        let change = first.details.change.clone();
        let Some(start) = change.sides().next() else { continue };
        let is_folder = change.is_about_folder();
        let continued = open.remove(&(start.path.clone(), is_folder)).filter(|index| {
            let run = &runs[*index];
            (run.is_undone, run.is_uncertain) == (is_undone, is_uncertain)
                && Node::matches(node_of(&run.change.after), node_of(&change.before))
        });
        open.insert((first.details.path.clone(), is_folder), continued.unwrap_or(runs.len()));
        let expected = head.details.change.after;
        let Some(run) = continued.map(|index| &mut runs[index]) else {
            runs.push(ChangeRun { change, entries: vec![first], is_undone, is_uncertain, expected });
            continue;
        };
        run.change.after = change.after;
        run.entries.push(first);
        // An undone run keeps what its first change expects, since an undo reverses the earliest change last.
        if !is_undone {
            run.expected = expected;
        }
    }
    runs.retain(|run| !run.change.is_idle());
    runs
}

/// The runs as a list shows them, by name. What is in a private folder is one line for each state that its runs have.
pub fn listed<'a>(root: &Path, runs: &'a [ChangeRun]) -> Vec<ListedChange<'a, ChangeRun>> {
    let mut listed = Vec::new();
    for line in list_changes(root, runs, |run| &run.change) {
        let mut by_state = BTreeMap::<_, Vec<_>>::new();
        for run in &line.items {
            by_state.entry((run.is_undone, run.is_uncertain)).or_default().push(*run);
        }
        for items in by_state.into_values() {
            listed.push(ListedChange { name: line.name.clone(), old_name: line.old_name.clone(), items, ..line });
        }
    }
    listed.sort_by(|left, right| left.name.cmp(&right.name));
    listed
}

fn node_of(side: &Option<Side<String>>) -> Option<&Node> {
    side.as_ref().map(|side| &side.node)
}
