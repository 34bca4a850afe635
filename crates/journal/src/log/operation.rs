//! Recording one call: its request, its effects and its outcome; and answering a repeat of it.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::{ArtifactId, OperationId};
use onputer_workspace::change::{Batch, Change, Observation, Reversal};
use onputer_workspace::command_changes::CommandChanges;
use onputer_workspace::store::Contents;
use serde::Deserialize;
use serde_json::Value;

use super::artifact::{Image, OtherForms};
use super::draft::Draft;
use super::error::HistoryError;
use super::event::{ArtifactKind, ContextKind, Event, RecordedCaller, UndoFileSeal};
use super::plan_events::{self, TextOf};
use super::state::{OperationRecord, OperationState, key_digest};
use super::task::{OpenLog, Task};
use super::undo_file::ChangeList;
use super::{canonical, old_formats};

const MAX_PENDING_CALLS: usize = 256;
/// A larger content goes into the store, where its versions share their bytes. That is worth the syncs that it costs.
const MAX_INLINE_BYTES: usize = 64 * 1024;

pub struct CallRequest<'a> {
    pub name: &'a str,
    /// The arguments to store.
    pub input: &'a Value,
    /// The arguments that decide whether two calls are the same.
    pub identity: &'a Value,
    /// Another form in which the same call may have been recorded. Nothing of it is stored.
    pub other_identity: Option<&'a Value>,
    pub idempotency_key: Option<&'a str>,
    pub connection: Option<&'a Connection>,
}

pub enum Begun {
    New(Operation),
    Replay(Replay),
}

/// What the first call with an idempotency key gave.
pub struct Replay {
    pub first: Operation,
    pub has_succeeded: bool,
    pub result: Value,
    /// The text for the compact route. Earlier versions kept none.
    pub text: Option<String>,
    pub images: Vec<Image>,
}

/// The other forms of a result, which are kept only if a repeat of the call could ask for them.
#[derive(Default)]
pub struct ReplayForms<'a> {
    pub text: Option<&'a str>,
    pub images: &'a [Image],
}

/// An instruction or skill file that a result handed to the caller.
pub struct ProvidedFile {
    pub kind: ContextKind,
    pub path: String,
    pub sha256: ContentHash,
    pub partial: bool,
}

#[derive(Clone)]
pub struct Operation {
    pub task: Arc<Task>,
    pub id: OperationId,
}

impl Operation {
    /// Records a request, unless its key has been seen. Nothing is synced yet: a call with an effect has a barrier
    /// of its own before that effect.
    pub fn begin(task: &Arc<Task>, request: &CallRequest<'_>) -> Result<Begun, HistoryError> {
        let input_hash = hash_of(request.identity)?;
        let other_hash = request.other_identity.map(hash_of).transpose()?;
        let operation = Self { task: task.clone(), id: OperationId::random() };
        let mut draft = Draft::of(operation.id);
        let input_ref = operation.push_json_artifact(&mut draft, ArtifactKind::Input, request.input);
        draft.push(Event::ToolRequested {
            name: request.name.to_owned(),
            input_hash,
            input_ref,
            idempotency_key: request.idempotency_key.map(|key| operation.storable_key(key)),
            caller: Some(RecordedCaller::new(request.connection)),
        });

        let mut log = task.lock();
        if let Some(first) = request.idempotency_key.and_then(|key| log.state.first_with_key(key)).cloned() {
            if first.name != request.name || !has_same_input(&log, &first, [Some(input_hash), other_hash]) {
                return Err(HistoryError::IdempotencyConflict);
            }
            drop(log);
            return Self { task: task.clone(), id: first.operation_id }.replay(&first).map(Begun::Replay);
        }
        log.check_takes_more()?;
        if log.state.operations_in(OperationState::Pending).count() >= MAX_PENDING_CALLS {
            return Err(HistoryError::TooManyPendingCalls(MAX_PENDING_CALLS));
        }
        task.append(&mut log, &draft)?;
        if let (Some(_), Some(hash)) = (request.idempotency_key, other_hash) {
            log.other_hashes.push((operation.id, hash));
        }
        Ok(Begun::New(operation))
    }

    /// A key that looks like a secret is stored as its digest, which matches a repeat just as well.
    fn storable_key(&self, key: &str) -> String {
        if self.task.context.mask(key) == key { key.to_owned() } else { key_digest(key) }
    }

    fn push_json_artifact(&self, draft: &mut Draft, kind: ArtifactKind, value: &Value) -> ArtifactId {
        let Task { context, folder, .. } = &*self.task;
        let text = context.redactor.mask_json(value).to_string();
        draft.artifact(folder, kind, text, context.limits().artifact_max_bytes).0
    }

    fn replay(self, first: &OperationRecord) -> Result<Replay, HistoryError> {
        let Self { task, id } = self;
        let result_ref = match (first.state, first.result_ref) {
            (OperationState::Pending, _) => return Err(HistoryError::OperationPending(id)),
            (OperationState::Unknown, _) | (_, None) => return Err(HistoryError::OutcomeUnknown(id)),
            (OperationState::Completed | OperationState::Failed, Some(result_ref)) => result_ref,
        };
        // The first call may still be on its way to the disk, and this reply acknowledges it just as well.
        task.sync().map_err(HistoryError::OutcomeNotRecorded)?;
        let stored = task.lock().state.artifact_of(id, ArtifactKind::Replay);
        let OtherForms { text, images } = match stored {
            Some(artifact) => OtherForms::deserialize(task.folder.read_json_artifact(artifact)?)
                .map_err(|_| HistoryError::ArtifactDamaged(artifact.id))?,
            None => old_formats::other_forms(&task.folder, id),
        };
        Ok(Replay {
            has_succeeded: first.state == OperationState::Completed,
            result: task.read_json_artifact(result_ref)?,
            text,
            images,
            first: Self { task, id },
        })
    }

    /// The barrier before an effect that has no plan and no process.
    pub fn make_durable(&self) -> io::Result<()> {
        self.task.sync()
    }

    /// Saves the originals and the diffs of a batch, durably.
    pub fn plan<P: AsRef<str> + PartialEq>(
        &self,
        batch: &Batch<P>,
        reversals: Vec<Reversal>,
        root: &Path,
        text_of: TextOf<'_>,
    ) -> io::Result<()> {
        let task = &self.task;
        let mut draft = Draft::of(self.id);
        let described = plan_events::push_diffs(&task.context, &task.folder, batch, root, text_of, &mut draft);
        let change_list = ChangeList {
            order: Some(task.context.orders.next()),
            root: batch.root,
            changes: batch.changes.iter().map(Change::plain).collect(),
            reversals,
            ..ChangeList::default()
        };
        let _held = task.context.store.hold();
        let (file, sha256) = change_list.encode(&self.store_large_contents(&change_list, &batch.contents))?;
        draft.files.push((task.folder.undo_file(self.id, 0), file));
        // An undo's file stays even with `"undo": false`, since it is what keeps a repeat from running again.
        let kept = task.context.settings.keep_originals || !change_list.reversals.is_empty();
        plan_events::push_plan_events(described, UndoFileSeal { sha256, kept }, &mut draft);
        plan_events::push_reversed_events(&change_list.reversals, &mut draft);
        task.append(&mut task.lock(), &draft)?;
        task.sync()
    }

    /// Gives the contents that have to go into the `.undo` file.
    fn store_large_contents<'a>(
        &self,
        change_list: &ChangeList,
        contents: &'a Contents,
    ) -> Vec<(ContentHash, &'a [u8])> {
        let mut seen = HashSet::new();
        let distinct = change_list.contents().filter(|hash| seen.insert(*hash));
        let mut inline: Vec<_> = distinct.filter_map(|hash| Some((hash, contents.in_memory(hash)?))).collect();
        if self.task.context.settings.keep_originals {
            let saver = self.task.context.store.saver();
            for (hash, bytes) in inline.iter().filter(|(_, bytes)| bytes.len() > MAX_INLINE_BYTES) {
                saver.add(*hash, bytes);
            }
            let refused = saver.finish();
            inline.retain(|(hash, bytes)| bytes.len() <= MAX_INLINE_BYTES || refused.contains(hash));
        }
        inline
    }

    /// Records that the planned batch is in place. From here on a start no longer rolls it back.
    pub fn confirm(&self) -> io::Result<()> {
        let mut log = self.task.lock();
        let mut draft = Draft::of(self.id);
        for plan in log.state.plans_of(self.id) {
            draft.push(Event::FileChanged { plan_seq: plan.seq });
        }
        self.task.append(&mut log, &draft)
    }

    pub fn discard_originals(&self) {
        let _ = fs::remove_file(self.task.folder.undo_file(self.id, 0));
    }

    /// It becomes durable with the rest of the request, before the command starts. Gives its order.
    pub fn record_watch(&self) -> io::Result<i64> {
        let order = self.next_order();
        self.task.append(&mut self.task.lock(), &Draft::of(self.id).with(Event::FileWatched { order }))?;
        Ok(order)
    }

    /// An order that is later than that of every record so far.
    pub fn next_order(&self) -> i64 {
        self.task.context.orders.next()
    }

    /// It becomes durable with the command's exit. If it cannot be written now, it is written when there is room.
    pub fn record_explained(&self, span: RangeInclusive<i64>) {
        let explained = Event::FileExplained { from: *span.start(), until: *span.end() };
        let _ = self.task.append_or_defer(&mut self.task.lock(), Draft::of(self.id).with(explained));
    }

    /// The record is durable when this returns. If it cannot be written now, it is written when there is room.
    pub fn record_observed(&self, Observation { changes, root, facts }: Observation) -> io::Result<()> {
        let task = &self.task;
        let count = changes.len() as u64;
        let (change_list, sha256) =
            ChangeList { order: Some(self.next_order()), root, changes, reversals: Vec::new(), observed: facts }
                .encode(&[])?;
        let mut log = task.lock();
        let part = log.last_part(self.id) + 1;
        let undo_file = Some(UndoFileSeal { sha256, kept: true });
        let mut draft = Draft::of(self.id).with(Event::FileObserved { part, changes: count, undo_file });
        draft.files.push((task.folder.undo_file(self.id, part), change_list));
        task.append_or_defer(&mut log, draft)?;
        drop(log);
        task.sync()
    }

    /// It becomes durable with the command's exit. If it cannot be written now, it is written when there is room.
    /// `goes_on` says that the command's children are still watched, so that another report will follow.
    pub fn record_report(&self, mut report: CommandChanges, goes_on: bool) {
        let task = &self.task;
        let paths = report
            .changed_files
            .iter_mut()
            .map(|file| &mut file.path)
            .chain(report.not_saved.iter_mut().map(|entry| &mut entry.path));
        for text in paths.chain(&mut report.deleted_rebuilt_folders).chain(&mut report.warnings) {
            *text = task.context.mask(text);
        }
        let mut log = task.lock();
        let is_interrupted = log.state.is_watch_interrupted(self.id);
        if report != CommandChanges::default() || is_interrupted || goes_on {
            let mut draft = Draft::of(self.id).with(Event::FileReported(report.into()));
            if goes_on {
                draft.push(Event::FileStillWatched {});
            }
            let _ = task.append_or_defer(&mut log, draft);
        }
        drop(log);
        if is_interrupted {
            let _ = task.sync();
        }
    }

    /// Records the result, durably.
    pub fn succeed(&self, result: &Value, for_replays: ReplayForms<'_>, contexts: Vec<ProvidedFile>) -> io::Result<()> {
        let mut draft = Draft::of(self.id);
        if self.has_key() {
            let text = for_replays.text.map(|text| self.task.context.mask(text));
            let forms = OtherForms { text, images: for_replays.images.to_vec() };
            // It is of no use in part, and the limit on a result's size bounds it.
            draft.artifact(&self.task.folder, ArtifactKind::Replay, serde_json::to_string(&forms)?, usize::MAX);
        }
        self.complete(draft, true, result, contexts)
    }

    /// Records the failure, durably.
    pub fn fail(&self, failure: &Value) -> io::Result<()> {
        self.complete(Draft::of(self.id), false, failure, Vec::new())
    }

    fn has_key(&self) -> bool {
        self.task.lock().state.operation(self.id).is_some_and(|known| known.idempotency.is_some())
    }

    fn complete(&self, mut draft: Draft, ok: bool, result: &Value, contexts: Vec<ProvidedFile>) -> io::Result<()> {
        let task = &self.task;
        let result_ref = self.push_json_artifact(&mut draft, ArtifactKind::Result, result);
        draft.push(Event::ToolCompleted { ok, result_ref });
        let mut log = task.lock();
        for ProvidedFile { kind, path, sha256, partial } in contexts {
            let version = (kind, task.context.mask(&path), sha256);
            if !log.state.contexts.contains(&version) {
                draft.push(Event::ContextProvided { kind, path: version.1, sha256, partial, result_ref });
            }
        }
        task.append_or_defer(&mut log, draft)?;
        drop(log);
        task.sync()?;
        if task.lock().state.has_temporary_undo_file(self.id) {
            self.discard_originals();
        }
        Ok(())
    }
}

fn hash_of(identity: &Value) -> io::Result<ContentHash> {
    Ok(canonical::hash(&identity.to_string(), None)?)
}

/// `forms` are the hashes of a repeat's input, with and without what may be a password.
fn has_same_input(log: &OpenLog, first: &OperationRecord, forms: [Option<ContentHash>; 2]) -> bool {
    let stored = first.idempotency.as_ref().map(|(_, hash)| *hash);
    let other = log.other_hashes.iter().find(|(id, _)| *id == first.operation_id);
    forms.contains(&stored) && other.is_none_or(|(_, hash)| forms.contains(&Some(*hash)))
}
