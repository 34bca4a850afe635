//! The events and the diffs that describe a write before it takes place.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::Path;

use onputer_base::hash::ContentHash;
use onputer_base::id::ArtifactId;
use onputer_base::redact;
use onputer_base::text::diff;
use onputer_workspace::change::{Batch, Change, Node, Reversal, Step};
use onputer_workspace::store::Contents;
use onputer_workspace::{listed_name, private_top};

use super::context::LogContext;
use super::draft::Draft;
use super::event::{ArtifactKind, Event, FileChange, ReversedCall, UndoFileSeal};
use super::folder::TaskFolder;

/// A larger plan is split over several events, so that read_task can show each of them whole.
const PLAN_EVENT_BYTES: usize = 12_000;
const CHANGE_OVERHEAD_BYTES: usize = 260;
const CALLS_PER_EVENT: usize = 100;
/// An undo or a move may take a whole tree. A write gets diffs for this many files, or until they have covered this
/// much content, and no more. A patch, which has at most 500 files, each with two sides at most, stays within the
/// first.
const MAX_DIFFS: usize = 1000;
const MAX_DIFF_BYTES: u64 = 64 * 1024 * 1024;

/// Gives the text of a content, or why it has none.
pub type TextOf<'a> = &'a dyn Fn(&[u8]) -> Result<String, String>;

/// Adds a diff artifact for each file and link. A private one is only named, since any reader of the task can see this.
pub fn push_diffs<P: AsRef<str> + PartialEq>(
    context: &LogContext,
    folder: &TaskFolder,
    batch: &Batch<P>,
    root: &Path,
    text_of: TextOf<'_>,
    draft: &mut Draft,
) -> Vec<FileChange> {
    let max_bytes = context.limits().artifact_max_bytes;
    let mut described = Vec::new();
    let mut content_bytes = 0;
    let mut no_diff: Option<ArtifactId> = None;
    let (private, open): (Vec<_>, Vec<_>) = batch
        .changes
        .iter()
        .filter(|change| !change.is_about_folder())
        .partition(|change| change.sides().any(|side| private_top(root, side.path.as_ref()).is_some()));
    for step in open.into_iter().flat_map(Change::steps) {
        content_bytes += step.before.map_or(0, Node::size) + step.after.map_or(0, Node::size);
        let (diff_ref, diff_complete) = if described.len() >= MAX_DIFFS || content_bytes > MAX_DIFF_BYTES {
            let text = "No diff: the write was too large to keep one for every file.\n";
            let id =
                no_diff.get_or_insert_with(|| draft.artifact(folder, ArtifactKind::Diff, text.to_owned(), max_bytes).0);
            (*id, false)
        } else {
            let (text, is_text) = describe(&step, &batch.contents, text_of);
            let (id, is_whole) = draft.artifact(folder, ArtifactKind::Diff, context.mask(&text), max_bytes);
            (id, is_text && is_whole)
        };
        described.push(FileChange {
            path: context.mask(step.path.as_ref()),
            before_hash: step.before.and_then(hash),
            after_hash: step.after.and_then(hash),
            diff_ref,
            diff_complete,
        });
    }
    let private_names: BTreeSet<_> =
        private.into_iter().flat_map(Change::sides).map(|side| listed_name(root, side.path.as_ref())).collect();
    if !private_names.is_empty() {
        let (diff_ref, _) =
            draft.artifact(folder, ArtifactKind::Diff, "No diff: it is private.\n".to_owned(), max_bytes);
        for name in private_names {
            let path = context.mask(&name);
            described.push(FileChange { path, before_hash: None, after_hash: None, diff_ref, diff_complete: false });
        }
    }
    described
}

/// There is always one, since it is a confirmed plan that says that a write took place.
pub fn push_plan_events(described: Vec<FileChange>, seal: UndoFileSeal, draft: &mut Draft) {
    let mut changes = Vec::new();
    let mut bytes = 0;
    for change in described {
        if bytes >= PLAN_EVENT_BYTES {
            draft.push(Event::FilePlanned { changes: mem::take(&mut changes), undo_file: None });
            bytes = 0;
        }
        bytes += change.path.len() + CHANGE_OVERHEAD_BYTES;
        changes.push(change);
    }
    draft.push(Event::FilePlanned { changes, undo_file: Some(seal) });
}

pub fn push_reversed_events(reversals: &[Reversal], draft: &mut Draft) {
    let mut counts = BTreeMap::new();
    for of in reversals.iter().filter_map(|reversal| reversal.of) {
        *counts.entry((of.record.task_id, of.record.operation_id)).or_default() += 1;
    }
    let calls: Vec<_> = counts
        .into_iter()
        .map(|((task_id, operation_id), changes)| ReversedCall { task_id, operation_id, changes })
        .collect();
    for calls in calls.chunks(CALLS_PER_EVENT) {
        draft.push(Event::FileReversed { calls: calls.to_vec() });
    }
}

/// A link counts as a file that holds its target, as in Git.
fn hash(node: &Node) -> Option<ContentHash> {
    match node {
        Node::Link { target } => Some(ContentHash::of(target)),
        Node::File { .. } | Node::Folder { .. } => node.content(),
    }
}

/// A step as a unified diff, and whether both sides could be read as text.
fn describe<P: AsRef<str>>(step: &Step<'_, P>, contents: &Contents, text_of: TextOf<'_>) -> (String, bool) {
    let name =
        |prefix, node: Option<&Node>| node.map(|_| diff::quote(&format!("{prefix}/{}", step.path.as_ref()), true));
    let names = diff::name_lines(name("a", step.before).as_deref(), name("b", step.after).as_deref());
    let text = |node| text_of(&Node::bytes(node, contents).map_err(|_| "its content was not saved")?);
    let (body, is_text) = match (text(step.before), text(step.after)) {
        (Ok(old), Ok(new)) => (redact::hunks_without_keys(&old, &new, 3), true),
        (Err(reason), _) | (_, Err(reason)) => (format!("No diff: {reason}.\n"), false),
    };
    (format!("{}\n{names}{body}", "=".repeat(67)), is_text)
}
