//! Recording a process: its start, its output and its end.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use onputer_base::hash::Hasher;
use onputer_base::id::{ArtifactId, ProcessId};
use onputer_base::platform;
use onputer_base::process_status::{Guard, ProcessStatus, StopReason};
use onputer_base::text::{first_chars, last_bytes};
use parking_lot::Mutex;
use serde_json::json;

use super::artifact::{TAIL_BYTES, Tail};
use super::draft::Draft;
use super::event::{ArtifactKind, Event};
use super::operation::Operation;
use super::state::OperationState;
use super::task::{Task, Unsynced};

const COMMAND_CHARS: usize = 2000;

pub struct ProcessLog {
    operation: Operation,
    pub process_id: ProcessId,
    output_ref: ArtifactId,
    command: String,
    cwd: String,
    guard: Guard,
    max_bytes: usize,
    sink: Mutex<Sink>,
}

struct Sink {
    /// Gone once the artifact is full, broken or sealed.
    file: Option<File>,
    hasher: Hasher,
    bytes: usize,
    tail: Tail,
    /// The artifact that holds the tail, once the output has outgrown its own.
    tail_ref: Option<ArtifactId>,
}

impl Sink {
    fn seal(&mut self, task: &Task, artifact_id: ArtifactId, draft: &mut Draft) {
        self.file = None;
        let bytes = self.bytes as u64;
        let total_bytes = self.tail.total_bytes;
        let sha256 = self.hasher.clone().finish();
        draft.push(Event::ArtifactSealed { artifact_id, bytes, total_bytes, truncated: bytes < total_bytes, sha256 });
        if let Some(tail_ref) = self.tail_ref {
            let text = json!(self.tail).to_string();
            let length = text.len() as u64;
            draft.write_and_seal(&task.folder, tail_ref, text, length);
        }
    }
}

impl ProcessLog {
    /// Creates the output artifact, and makes the request durable. The process may start after this.
    pub fn prepare(operation: &Operation, command: &str, cwd: &Path, guard: Guard) -> io::Result<ProcessLog> {
        let (task, output_ref) = (&operation.task, ArtifactId::random());
        let path = task.folder.artifact(output_ref);
        let file = Some(platform::create_private_file(&path)?);
        let created = Event::ArtifactCreated { artifact_id: output_ref, kind: ArtifactKind::Output };
        let mut log = task.lock();
        log.sync_later(Unsynced::Folder(task.folder.artifacts()));
        task.append(&mut log, &Draft::of(operation.id).with(created))?;
        drop(log);
        task.sync()?;
        let redactor = &task.context.redactor;
        Ok(ProcessLog {
            operation: operation.clone(),
            process_id: ProcessId::random(),
            output_ref,
            command: first_chars(&redactor.mask(command), COMMAND_CHARS).to_owned(),
            cwd: redactor.mask(&cwd.to_string_lossy()).into_owned(),
            guard,
            max_bytes: task.context.limits().artifact_max_bytes,
            sink: Mutex::new(Sink { file, hasher: Hasher::default(), bytes: 0, tail: Tail::default(), tail_ref: None }),
        })
    }

    fn draft(&self, event: Event) -> Draft {
        Draft::of(self.operation.id).with(event)
    }

    pub fn record_start(&self, pid: Option<u32>) -> io::Result<()> {
        let Self { operation: Operation { task, .. }, process_id, output_ref, .. } = self;
        let (process_id, command, cwd) = (*process_id, self.command.clone(), self.cwd.clone());
        let Guard { sandboxed, approved, allowed_by } = self.guard;
        let started = Event::ProcessStarted {
            process_id,
            pid,
            output_ref: *output_ref,
            command,
            cwd,
            sandboxed,
            approved,
            allowed_by,
        };
        task.append(&mut task.lock(), &self.draft(started))
    }

    pub fn record_stop(&self, reason: StopReason) {
        let (task, stopping) = (&self.operation.task, Event::ProcessStopping { process_id: self.process_id, reason });
        // If this fails it is written later, and the stop must go ahead either way.
        let _ = task.append_or_defer(&mut task.lock(), self.draft(stopping));
    }

    /// Takes masked output, which follows `skipped_bytes` that were dropped unseen. Says whether more would be kept.
    pub fn record_output(&self, skipped_bytes: u64, text: &str) -> io::Result<bool> {
        let (task, sink) = (&self.operation.task, &mut *self.sink.lock());
        let before = if skipped_bytes == 0 { &sink.tail.text } else { "" };
        sink.tail.text = last_bytes(&[before, last_bytes(text, TAIL_BYTES)].concat(), TAIL_BYTES).to_owned();
        sink.tail.total_bytes += skipped_bytes + text.len() as u64;
        if let Some(mut file) = sink.file.take() {
            let kept = &text[..text.floor_char_boundary(self.max_bytes - sink.bytes)];
            file.write_all(kept.as_bytes()).inspect_err(|_| drop(file.set_len(sink.bytes as u64)))?;
            sink.hasher.update(kept.as_bytes());
            sink.bytes += kept.len();
            if kept.len() == text.len() {
                sink.file = Some(file);
                return Ok(true);
            }
        }
        // Under the task's lock, so that a reader never meets half of it.
        let mut log = task.lock();
        let is_first = sink.tail_ref.is_none();
        let artifact_id = *sink.tail_ref.get_or_insert_with(ArtifactId::random);
        if is_first {
            task.append_or_defer(
                &mut log,
                self.draft(Event::ArtifactCreated { artifact_id, kind: ArtifactKind::Tail }),
            )?;
        }
        let mut file = platform::create_private_file(&task.folder.artifact(artifact_id))?;
        file.write_all(&serde_json::to_vec(&sink.tail)?).map(|()| false)
    }

    /// The output of a command whose descendants still run stays open until `record_end_of_output`.
    pub fn record_exit(&self, status: &ProcessStatus, has_descendants: bool) -> io::Result<()> {
        let sink = &mut *self.sink.lock();
        let (process_id, output_ref) = (self.process_id, self.output_ref);
        let ProcessStatus { state, exit_code, signal, recording_error, not_ended } = status.clone();
        let mut draft = Draft::of(self.operation.id);
        if !has_descendants {
            sink.seal(&self.operation.task, output_ref, &mut draft);
        }
        draft.push(Event::ProcessExited {
            process_id,
            state,
            exit_code,
            signal,
            output_ref,
            recording_error,
            not_ended,
        });
        self.record_with_output(draft)
    }

    pub fn record_end_of_output(&self) {
        let sink = &mut *self.sink.lock();
        let mut draft = Draft::of(self.operation.id);
        sink.seal(&self.operation.task, self.output_ref, &mut draft);
        // If this fails it is written later, and nobody waits to be told.
        let _ = self.record_with_output(draft);
    }

    /// Makes the draft durable, together with the output so far.
    fn record_with_output(&self, draft: Draft) -> io::Result<()> {
        let task = &self.operation.task;
        let mut log = task.lock();
        log.sync_later(Unsynced::File(task.folder.artifact(self.output_ref)));
        task.append_or_defer(&mut log, draft)?;
        // A launching call that has not replied yet is about to sync all of this with its own outcome.
        let is_awaited = log.state.operations_in(OperationState::Pending).any(|id| id == self.operation.id);
        drop(log);
        if is_awaited { Ok(()) } else { task.sync() }
    }
}
