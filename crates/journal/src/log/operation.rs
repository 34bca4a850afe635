//! Recording one call: its request and its outcome; and answering a repeat of it.

use std::{io, sync::Arc};

use serde::Deserialize;
use serde_json::Value;

use onputer_base::{access::Connection, hash::ContentHash, id::OperationId};

use super::{
    artifact::{Image, OtherForms},
    canonical,
    event::{ArtifactKind, ContextKind, Event, RecordedCaller},
    old_formats,
    state::{OperationRecord, OperationState},
    task::{Draft, Log},
};
use crate::history::{HistoryError, Task};

/// Past either of these a task takes no new call. Whatever is under way can always be recorded to its end.
const MAX_EVENTS: u64 = 50_000;
const MAX_LOG_BYTES: u64 = 32 * 1024 * 1024;
const MAX_PENDING_CALLS: usize = 256;

pub struct Request<'a> {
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
    pub image: Option<Image>,
}

/// The other forms of a result, which are kept only if a repeat of the call could ask for them.
#[derive(Default)]
pub struct ForReplays<'a> {
    pub text: Option<&'a str>,
    pub image: Option<&'a Image>,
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

impl Log {
    fn check_takes_more(&self) -> Result<(), HistoryError> {
        if self.state.closing.is_some() {
            return Err(HistoryError::TaskClosed);
        }
        if self.state.event_count >= MAX_EVENTS || self.bytes >= MAX_LOG_BYTES {
            return Err(HistoryError::TaskFull);
        }
        Ok(())
    }
}

impl Task {
    /// Records a request, unless its key has been seen. Nothing is synced yet: a call with an effect has a barrier
    /// of its own before that effect.
    pub fn begin(self: &Arc<Self>, request: &Request<'_>) -> Result<Begun, HistoryError> {
        let hash = |identity: &Value| canonical::hash(&identity.to_string(), None).map_err(io::Error::from);
        let input_hash = hash(request.identity)?;
        let other_hash = request.other_identity.map(hash).transpose()?;
        let id = OperationId::random();
        let mut draft = Draft::of(id);
        let input = self.shared.redactor.mask_json(request.input).to_string();
        let (input_ref, _) = draft.artifact(self, ArtifactKind::Input, input);
        let name = request.name.to_owned();
        let idempotency_key = request.idempotency_key.map(|key| self.storable_key(key));
        let caller = Some(RecordedCaller::new(request.connection));
        draft.push(Event::ToolRequested { name, input_hash, input_ref, idempotency_key, caller });

        let mut log = self.lock();
        if let Some(first) = request.idempotency_key.and_then(|key| first_with_key(&log.state.operations, key)).cloned()
        {
            let first_other = log.other_hashes.iter().find(|(id, _)| *id == first.operation_id).map(|(_, hash)| *hash);
            drop(log);
            let first_hash = first.idempotency.as_ref().map(|key| key.1);
            let forms = [Some(input_hash), other_hash];
            let is_same = first.name == request.name
                && forms.contains(&first_hash)
                && (first_other.is_none() || forms.contains(&first_other));
            return if is_same {
                self.replay(&first).map(Begun::Replay)
            } else {
                Err(HistoryError::IdempotencyConflict)
            };
        }
        log.check_takes_more()?;
        if log.state.operations_in(OperationState::Pending).count() >= MAX_PENDING_CALLS {
            return Err(HistoryError::TooManyPendingCalls(MAX_PENDING_CALLS));
        }
        self.append(&mut log, &draft)?;
        if let (Some(_), Some(hash)) = (request.idempotency_key, other_hash) {
            log.other_hashes.push((id, hash));
        }
        Ok(Begun::New(Operation { task: self.clone(), id }))
    }

    pub fn has_key(&self, key: &str) -> bool {
        first_with_key(&self.lock().state.operations, key).is_some()
    }

    pub fn check_open(&self) -> Result<(), HistoryError> {
        self.lock().check_takes_more()
    }

    /// The note is durable when this returns. An empty one clears the last.
    pub fn note(&self, note: &str) -> Result<(), HistoryError> {
        let noted = Event::TaskNoted { note: self.shared.redactor.mask(note).into_owned() };
        let mut log = self.lock();
        log.check_takes_more()?;
        self.append(&mut log, &Draft::default().with(noted))?;
        drop(log);
        self.sync().map_err(HistoryError::OutcomeNotRecorded)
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
        let stored = self.lock().state.artifact_of(id, ArtifactKind::Replay);
        let OtherForms { text, image } = match stored {
            Some(artifact) => OtherForms::deserialize(self.folder.read_json_artifact(artifact)?)
                .map_err(|_| HistoryError::ArtifactDamaged(artifact.id))?,
            None => old_formats::other_forms(&self.folder, id),
        };
        Ok(Replay {
            first: Operation { task: self.clone(), id },
            has_succeeded: first.state == OperationState::Completed,
            result: self.read_json_artifact(result_ref)?,
            text,
            image,
        })
    }
}

impl Operation {
    /// The barrier before an effect that has no plan and no process.
    pub fn make_durable(&self) -> io::Result<()> {
        self.task.sync()
    }

    /// Records the result, durably.
    pub fn succeed(&self, result: &Value, for_replays: ForReplays<'_>, contexts: Vec<Context>) -> io::Result<()> {
        let mut draft = Draft::of(self.id);
        if self.has_key() {
            let text = for_replays.text.map(|text| self.task.shared.redactor.mask(text).into_owned());
            let forms = OtherForms { text, image: for_replays.image.cloned() };
            draft.artifact(&self.task, ArtifactKind::Replay, serde_json::to_string(&forms)?);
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
        if task.lock().state.has_temporary_undo_file(self.id) {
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
