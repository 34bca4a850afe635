//! Taking up a command's watch after a crash.
//!
//! A change is recorded first, and the baseline is saved afterwards, so that a crash between the two loses nothing. But
//! the next scan then finds that change again, and a move that is on record twice cannot be undone.

use onputer_workspace::change::{Change, Node};
use onputer_workspace::store::Store;
use onputer_workspace::{EntryKind, parents};

use super::baseline::{Baseline, Coverage, ScannedEntry};
use super::scan::{Difference, Differences};
use crate::log::TimelinePoint;
use crate::timeline::RecordedChange;

/// What the history knows of a command that was running when the server last stopped.
#[derive(Default)]
pub struct Interruption {
    pub began: Option<TimelinePoint>,
    /// All that has been recorded in the workspace since then, oldest first.
    pub recorded: Vec<Change<String>>,
    /// The part of `recorded` that was charged to this command.
    pub charged: Vec<RecordedChange>,
}

/// Makes the differences start from what is on record. `present` is the baseline after the scan that found them.
pub fn discount(differences: &mut Differences, recorded: &[Change<String>], present: &Baseline, store: &Store) {
    for step in recorded.iter().flat_map(Change::steps) {
        // Tools also write where no scan looks, and what is there has not gone missing.
        if parents(step.path).any(|folder| present.get(folder).is_some_and(|entry| entry.node().is_none())) {
            continue;
        }
        // A path that is as the baseline had it may still differ from the record.
        let difference = differences.entry(step.path.clone()).or_insert_with(|| {
            let entry = present.get(step.path);
            Difference { before: entry.cloned(), after: entry.cloned() }
        });
        // If the baseline does not hold what this step began with, it already includes the step.
        if !holds(difference.before.as_ref(), step.before) {
            continue;
        }
        if holds(difference.after.as_ref(), step.after) {
            difference.before = difference.after.clone();
            continue;
        }
        match step.after {
            None => difference.before = None,
            Some(node) if node.content().is_none_or(|content| store.has(content)) => {
                difference.before = Some(entry_of(node));
            }
            // What a tool wrote is not in the store, so an undo can only go back to what the baseline has.
            Some(_) => {}
        }
    }
    differences.retain(|_, difference| difference.before != difference.after);
}

fn holds(entry: Option<&ScannedEntry>, node: Option<&Node>) -> bool {
    match entry {
        Some(entry) => entry.node().is_some() && Node::matches(entry.node(), node),
        None => node.is_none(),
    }
}

fn entry_of(node: &Node) -> ScannedEntry {
    let kind = match node {
        Node::File { .. } => EntryKind::File,
        Node::Folder { .. } => EntryKind::Directory,
        Node::Link { .. } => EntryKind::Link,
    };
    ScannedEntry { kind, stamp: Default::default(), state: Coverage::Saved { node: node.clone(), is_settled: false } }
}
