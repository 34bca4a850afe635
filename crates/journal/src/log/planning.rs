//! Recording a write: its plan, with the originals and the diffs, and then that it took place.

use std::{
    collections::{BTreeMap, HashSet},
    fs, io,
};

use onputer_base::{hash::ContentHash, id::ArtifactId, redact, text::diff};
use onputer_workspace::{
    change::{Batch, Change, Node, Reversal, Step},
    store::Contents,
};

use super::{
    event::{ArtifactKind, Event, FileChange, ReversedCall, UndoFileSeal},
    originals::Manifest,
    task::Draft,
};
use crate::history::Operation;

/// A larger plan is split over several events, so that read_task can show each of them whole.
const PLAN_EVENT_BYTES: usize = 12_000;
const CHANGE_OVERHEAD_BYTES: usize = 260;
const CALLS_PER_EVENT: usize = 100;
/// A larger content goes into the store, where its versions share their bytes. That is worth the syncs that it costs.
const MAX_INLINE_BYTES: usize = 64 * 1024;
/// An undo or a move may take a whole tree. A write gets diffs for this many files, or until they have covered this
/// much content, and no more. A patch, which has at most 500 files, each with two sides at most, stays within the
/// first.
const MAX_DIFFS: usize = 1000;
const MAX_DIFF_BYTES: u64 = 64 * 1024 * 1024;

/// Gives the text of a content, or why it has none.
pub type TextOf<'a> = &'a dyn Fn(&[u8]) -> Result<String, String>;

impl Operation {
    /// Saves the originals and the diffs of a batch, durably.
    pub fn plan<P: AsRef<str> + PartialEq>(
        &self,
        batch: &Batch<P>,
        reversals: Vec<Reversal>,
        text_of: TextOf<'_>,
    ) -> io::Result<()> {
        let task = &self.task;
        let mut draft = Draft::of(self.id);
        let described = self.describe_all(batch, text_of, &mut draft);
        let reversed = reversed_calls(&reversals);
        let changes = batch.changes.iter().map(Change::plain).collect();
        let manifest = Manifest {
            order: Some(task.shared.next_order()),
            root: batch.root,
            changes,
            reversals,
            ..Manifest::default()
        };
        let _held = task.shared.store.hold();
        let inline = self.store_large_contents(&manifest, &batch.contents);
        let (file, sha256) = manifest.encode(&inline)?;
        draft.files.push((task.folder.originals(self.id, 0), file));
        // An undo's file stays even with `"undo": false`, since it is what keeps a repeat from running again.
        let kept = task.shared.settings.keep_originals || !reversed.is_empty();
        push_plan_events(described, UndoFileSeal { sha256, kept }, &mut draft);
        for calls in reversed.chunks(CALLS_PER_EVENT) {
            draft.push(Event::FileReversed { calls: calls.to_vec() });
        }
        task.append(&mut task.lock(), &draft)?;
        task.sync()
    }

    /// Records that the planned batch is in place. From here on a start no longer rolls it back.
    pub fn confirm(&self) -> io::Result<()> {
        let mut log = self.task.lock();
        let mut draft = Draft::of(self.id);
        for plan in log.state.plans.iter().filter(|plan| plan.operation_id == self.id) {
            draft.push(Event::FileChanged { plan_seq: plan.seq });
        }
        self.task.append(&mut log, &draft)
    }

    pub fn discard_originals(&self) {
        let _ = fs::remove_file(self.task.folder.originals(self.id, 0));
    }

    /// Gives the contents that have to go into the `.undo` file.
    fn store_large_contents<'a>(&self, manifest: &Manifest, contents: &'a Contents) -> Vec<(ContentHash, &'a [u8])> {
        let mut seen = HashSet::new();
        let distinct = manifest.contents().filter(|hash| seen.insert(*hash));
        let mut inline: Vec<_> = distinct.filter_map(|hash| Some((hash, contents.in_memory(hash)?))).collect();
        if self.task.shared.settings.keep_originals {
            let saver = self.task.shared.store.saver();
            for (hash, bytes) in inline.iter().filter(|(_, bytes)| bytes.len() > MAX_INLINE_BYTES) {
                saver.add(*hash, bytes);
            }
            let refused = saver.finish();
            inline.retain(|(hash, bytes)| bytes.len() <= MAX_INLINE_BYTES || refused.contains(hash));
        }
        inline
    }

    /// Adds a diff artifact for each file and link.
    fn describe_all<P: AsRef<str> + PartialEq>(
        &self,
        batch: &Batch<P>,
        text_of: TextOf<'_>,
        draft: &mut Draft,
    ) -> Vec<FileChange> {
        let redactor = &self.task.shared.redactor;
        let mut described = Vec::new();
        let mut content_bytes = 0;
        let mut no_diff: Option<ArtifactId> = None;
        for step in batch.steps().filter(|step| !step.is_about_folder()) {
            content_bytes += step.before.map_or(0, Node::size) + step.after.map_or(0, Node::size);
            let (diff_ref, diff_complete) = if described.len() >= MAX_DIFFS || content_bytes > MAX_DIFF_BYTES {
                let text = "No diff: the write was too large to keep one for every file.\n";
                (
                    *no_diff.get_or_insert_with(|| draft.artifact(&self.task, ArtifactKind::Diff, text.to_owned()).0),
                    false,
                )
            } else {
                let (text, is_text) = describe(&step, &batch.contents, text_of);
                let (id, is_whole) = draft.artifact(&self.task, ArtifactKind::Diff, redactor.mask(&text).into_owned());
                (id, is_text && is_whole)
            };
            described.push(FileChange {
                path: redactor.mask(step.path.as_ref()).into_owned(),
                before_hash: step.before.and_then(hash),
                after_hash: step.after.and_then(hash),
                diff_ref,
                diff_complete,
            });
        }
        described
    }
}

/// There is always one, since it is a confirmed plan that says that a write took place.
fn push_plan_events(described: Vec<FileChange>, seal: UndoFileSeal, draft: &mut Draft) {
    let mut changes = Vec::new();
    let mut bytes = 0;
    for change in described {
        if bytes >= PLAN_EVENT_BYTES {
            draft.push(Event::FilePlanned { changes: std::mem::take(&mut changes), undo_file: None });
            bytes = 0;
        }
        bytes += change.path.len() + CHANGE_OVERHEAD_BYTES;
        changes.push(change);
    }
    draft.push(Event::FilePlanned { changes, undo_file: Some(seal) });
}

fn reversed_calls(reversals: &[Reversal]) -> Vec<ReversedCall> {
    let mut counts = BTreeMap::new();
    for Reversal { of, .. } in reversals {
        *counts.entry((of.record.task_id, of.record.operation_id)).or_default() += 1;
    }
    counts
        .into_iter()
        .map(|((task_id, operation_id), changes)| ReversedCall { task_id, operation_id, changes })
        .collect()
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
