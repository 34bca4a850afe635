//! Recording one call: its request, its file changes and its outcome; and answering a repeat of it.

use std::{fs, io, sync::Arc};

use serde_json::Value;

use super::{
    HistoryError, Task, canonical,
    event::{ArtifactKind, ContextKind, Event, FileChange},
    image::Image,
    originals,
    state::{OperationRecord, OperationState},
    task::Draft,
};
use crate::{
    access::Connection,
    change::{Batch, Step, Version},
    hash::ContentHash,
    id::OperationId,
    text::{Charset, Text, diff},
};

/// Past either of these a task takes no new call. Whatever is under way can always be recorded to its end.
const MAX_EVENTS: u64 = 50_000;
const MAX_LOG_BYTES: u64 = 32 * 1024 * 1024;
const MAX_PENDING_CALLS: usize = 256;
/// A larger plan is split over several events, so that read_task can show each of them whole.
const PLAN_EVENT_BYTES: usize = 12_000;
const CHANGE_OVERHEAD_BYTES: usize = 260;

pub struct Request<'a> {
    pub name: &'a str,
    /// The arguments to store.
    pub input: &'a Value,
    /// The arguments that decide whether two calls are the same.
    pub identity: &'a Value,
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
    pub image: Option<Image>,
}

/// An instruction or skill file that a result handed to the caller.
pub struct Context {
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

impl Task {
    /// Records a request, unless its key has been seen. Nothing is synced yet: a call with an effect has a barrier
    /// of its own before that effect.
    pub fn begin(self: &Arc<Self>, request: &Request<'_>) -> Result<Begun, HistoryError> {
        let input_hash = canonical::hash(&request.identity.to_string(), None).map_err(io::Error::from)?;
        let id = OperationId::random();
        let mut draft = Draft::of(id);
        let input = self.shared.redactor.mask_json(request.input).to_string();
        let (input_ref, _) = draft.artifact(self, ArtifactKind::Input, input);
        let name = request.name.to_owned();
        let idempotency_key = request.idempotency_key.map(|key| self.storable_key(key));
        draft.push(Event::ToolRequested { name, input_hash, input_ref, idempotency_key });

        draft.attribute(self.folder.caller(id), request.connection)?;

        let mut log = self.lock();
        if let Some(first) = request.idempotency_key.and_then(|key| first_with_key(&log.state.operations, key)).cloned()
        {
            drop(log);
            let is_same =
                first.name == request.name && first.idempotency.as_ref().is_some_and(|key| key.1 == input_hash);
            return if is_same {
                self.replay(&first).map(Begun::Replay)
            } else {
                Err(HistoryError::IdempotencyConflict)
            };
        }
        if log.state.closing.is_some() {
            return Err(HistoryError::TaskClosed);
        }
        if log.state.event_count >= MAX_EVENTS || log.bytes >= MAX_LOG_BYTES {
            return Err(HistoryError::TaskFull);
        }
        if log.state.operations_in(OperationState::Pending).count() >= MAX_PENDING_CALLS {
            return Err(HistoryError::TooManyPendingCalls(MAX_PENDING_CALLS));
        }
        self.append(&mut log, &draft)?;
        Ok(Begun::New(Operation { task: self.clone(), id }))
    }

    /// A key that looks like a secret is stored as its digest, which matches a repeat just as well.
    fn storable_key(&self, key: &str) -> String {
        if self.shared.redactor.mask(key) == key { key.to_owned() } else { key_digest(key) }
    }

    fn replay(self: &Arc<Self>, first: &OperationRecord) -> Result<Replay, HistoryError> {
        let id = first.operation_id;
        let result_ref = match (first.state, first.result_ref) {
            (OperationState::Pending, _) => return Err(HistoryError::OperationPending(id)),
            (OperationState::Unknown, _) | (_, None) => return Err(HistoryError::OutcomeUnknown(id)),
            (OperationState::Completed | OperationState::Failed, Some(result_ref)) => result_ref,
        };
        // The first call may still be on its way to the disk, and this reply acknowledges it just as well.
        self.sync().map_err(HistoryError::OutcomeNotRecorded)?;
        Ok(Replay {
            first: Operation { task: self.clone(), id },
            has_succeeded: first.state == OperationState::Completed,
            result: self.read_json_artifact(result_ref)?,
            image: self.folder.read(&self.folder.image(id)).ok().and_then(|file| Image::decode(&file)),
        })
    }

    /// The calls that changed files, oldest first: all of them, or `only` that one.
    pub fn changing_operations(&self, only: Option<OperationId>) -> Result<Vec<OperationId>, HistoryError> {
        let state = &self.lock().state;
        if let Some(id) = only.filter(|id| !state.operations.iter().any(|known| known.operation_id == *id)) {
            return Err(HistoryError::OperationNotFound(id));
        }
        Ok(state.committed_operations().into_iter().filter(|id| only.is_none_or(|only| only == *id)).collect())
    }

    pub fn saved_batch(&self, id: OperationId) -> Result<Batch<String>, HistoryError> {
        let file = self.folder.read(&self.folder.originals(id)).ok();
        file.and_then(|file| originals::decode(id, &file)).ok_or(HistoryError::OriginalsUnavailable(id))
    }
}

impl Operation {
    /// The barrier before an effect that has no plan and no process.
    pub fn make_durable(&self) -> io::Result<()> {
        self.task.sync()
    }

    /// Saves the originals and the diffs of a batch, durably. `charset` is what the caller named, if anything.
    pub fn plan<P: AsRef<str> + PartialEq>(&self, batch: &Batch<P>, charset: Option<Charset>) -> io::Result<()> {
        let (task, mut draft) = (&self.task, Draft::of(self.id));
        let (mut plans, mut plan_bytes) = (Vec::<Vec<FileChange>>::new(), PLAN_EVENT_BYTES);
        for step in batch.steps() {
            let (text, is_text) = describe(&step, charset);
            let masked = task.shared.redactor.mask(&text).into_owned();
            let (diff_ref, is_whole) = draft.artifact(task, ArtifactKind::Diff, masked);
            let hash = |version: Option<&Version<P>>| version.map(|version| ContentHash::of(&version.bytes));
            let (before_hash, after_hash) = (hash(step.before), hash(step.after));
            let path = task.shared.redactor.mask(step.path.as_ref()).into_owned();
            if plan_bytes >= PLAN_EVENT_BYTES {
                plans.push(Vec::new());
                plan_bytes = 0;
            }
            plan_bytes += path.len() + CHANGE_OVERHEAD_BYTES;
            let change = FileChange { path, before_hash, after_hash, diff_ref, diff_complete: is_text && is_whole };
            if let Some(plan) = plans.last_mut() {
                plan.push(change);
            }
        }
        plans.into_iter().for_each(|changes| draft.push(Event::FilePlanned { changes }));
        draft.files.push((task.folder.originals(self.id), originals::encode(batch)?));
        task.append(&mut task.lock(), &draft)?;
        task.sync()
    }

    /// Records that the planned batch is in place. From here on a start no longer rolls it back.
    pub fn confirm(&self) -> io::Result<()> {
        let (mut log, mut draft) = (self.task.lock(), Draft::of(self.id));
        for plan in log.state.plans.iter().filter(|plan| plan.operation_id == self.id) {
            draft.push(Event::FileChanged { plan_seq: plan.seq });
        }
        self.task.append(&mut log, &draft)
    }

    pub fn discard_originals(&self) {
        let _ = fs::remove_file(self.task.folder.originals(self.id));
    }

    /// Records the result, durably. An image is kept only if a repeat of the call could ask for it.
    pub fn succeed(&self, result: &Value, image: Option<&Image>, contexts: Vec<Context>) -> io::Result<()> {
        let mut draft = Draft::of(self.id);
        if let Some(image) = image
            && self.has_key()
        {
            draft.files.push((self.task.folder.image(self.id), image.encode()?));
        }
        self.complete(draft, true, result, contexts)
    }

    /// Records the failure, durably.
    pub fn fail(&self, failure: &Value) -> io::Result<()> {
        self.complete(Draft::of(self.id), false, failure, Vec::new())
    }

    fn has_key(&self) -> bool {
        self.task
            .lock()
            .state
            .operations
            .iter()
            .any(|known| known.operation_id == self.id && known.idempotency.is_some())
    }

    fn complete(&self, mut draft: Draft, ok: bool, result: &Value, contexts: Vec<Context>) -> io::Result<()> {
        let task = &self.task;
        let redactor = &task.shared.redactor;
        let (result_ref, _) = draft.artifact(task, ArtifactKind::Result, redactor.mask_json(result).to_string());
        draft.push(Event::ToolCompleted { ok, result_ref });
        let mut log = task.lock();
        for Context { kind, path, sha256, partial } in contexts {
            let version = (kind, redactor.mask(&path).into_owned(), sha256);
            if !log.state.contexts.contains(&version) {
                draft.push(Event::ContextProvided { kind, path: version.1, sha256, partial, result_ref });
            }
        }
        task.append_outcome(&mut log, draft)?;
        drop(log);
        task.sync()?;
        if !task.shared.settings.keep_originals {
            self.discard_originals();
        }
        Ok(())
    }
}

fn key_digest(key: &str) -> String {
    format!("sha256:{}", ContentHash::of(key))
}

/// Earlier versions stored every key as it was given, so both forms are looked for.
fn first_with_key<'a>(operations: &'a [OperationRecord], key: &str) -> Option<&'a OperationRecord> {
    let digest = key_digest(key);
    operations
        .iter()
        .find(|known| known.idempotency.as_deref().is_some_and(|(stored, _)| stored == key || *stored == digest))
}

/// A step as a unified diff, and whether both sides could be read as text.
fn describe<P: AsRef<str>>(step: &Step<'_, P>, charset: Option<Charset>) -> (String, bool) {
    let name = |prefix, version: Option<&Version<P>>| {
        version.map(|_| diff::quote(&format!("{prefix}/{}", step.path.as_ref()), true))
    };
    let names = diff::name_lines(name("a", step.before).as_deref(), name("b", step.after).as_deref());
    let [old, new] =
        [step.before, step.after].map(|version| Text::decode(version.map_or(&[], |file| &file.bytes), charset));
    let hunks = old.and_then(|old| Ok(diff::Diff::between(&old.content, &new?.content, 3).hunks));
    let body = hunks.as_deref().unwrap_or("No diff: the file is not UTF-8 or UTF-16 text.\n");
    (format!("{}\n{names}{body}", "=".repeat(67)), hunks.is_ok())
}
