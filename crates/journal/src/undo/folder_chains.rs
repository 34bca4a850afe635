//! Folders that were made and removed several times, and whose changes were undone out of order.
//!
//! Say that a folder is made, removed and made again, and that the first of these is undone, which removes it. Reversing
//! the other two would then bring it back, although none of the three is in effect. Once that is so, the folder should
//! be as it was before all of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use onputer_workspace::change::Node;
use onputer_workspace::{Change, FileError, PlannedFiles, Workspace, WorkspacePath};

use crate::history::History;
use crate::log::HistoryError;
use crate::timeline::RecordedChange;

/// For each such path, the folder that was there before those changes, or `None` if there was none.
pub type FirstStates = BTreeMap<WorkspacePath, Option<Node>>;

/// Looks at the folders that reversing `heads` would make or remove.
pub fn first_states(
    workspace: &Workspace,
    history: &History,
    heads: &[RecordedChange],
) -> Result<FirstStates, HistoryError> {
    let folder_heads: Vec<_> = heads.iter().filter(|head| head.details.change.is_about_folder()).collect();
    if folder_heads.is_empty() {
        return Ok(FirstStates::new());
    }
    let reversed_chains: HashSet<_> = folder_heads.iter().map(|head| head.chain).collect();
    let paths: HashSet<_> = folder_heads.iter().map(|head| head.details.path.as_str()).collect();
    history.changes(workspace.key(), |view| {
        let mut states = FirstStates::new();
        for path in &paths {
            if let Some(first) = first_of_undone_run(&view.folder_changes(path)?, &reversed_chains)
                && let Ok(path) = workspace.stored_path(path)
            {
                states.insert(path, first.details.change.before.as_ref().map(|side| side.node.clone()));
            }
        }
        Ok(states)
    })
}

/// The change from which on none of a folder's changes will be in effect, if it was undone or redone out of order:
/// after a later change was made that is only reversed now. `links` come oldest first.
fn first_of_undone_run<'a>(links: &'a [RecordedChange], reversed_chains: &HashSet<i64>) -> Option<&'a RecordedChange> {
    let last_links: HashMap<_, _> = links.iter().map(|link| (link.chain, link)).collect();
    let mut earliest_reversed = None;
    let mut first = None;
    for change in links.iter().rev().filter(|link| link.depth == 0) {
        let last_link = last_links[&change.chain];
        let is_reversed_now = reversed_chains.contains(&change.chain);
        let will_be_in_effect = (last_link.depth + u32::from(is_reversed_now)).is_multiple_of(2);
        if will_be_in_effect {
            break;
        }
        if earliest_reversed.is_some_and(|reversed| last_link.moment() > reversed) {
            first = Some(change);
        } else if is_reversed_now {
            first = None;
        }
        if is_reversed_now {
            earliest_reversed = Some(change.moment());
        }
    }
    first
}

/// Plans each folder as it was at first, unless a file is to be in its place.
pub fn restore(files: &mut PlannedFiles<'_>, first_states: &FirstStates) -> Result<(), FileError> {
    for (path, first_state) in first_states {
        match (files.get(path)?, first_state) {
            (folder @ Some(Node::Folder { .. }), None) => files.apply(&Change::at(path.clone(), folder, None)),
            (None, Some(_)) => files.apply(&Change::at(path.clone(), None, first_state.clone())),
            _ => {}
        }
    }
    Ok(())
}
