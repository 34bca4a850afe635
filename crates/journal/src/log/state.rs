//! What a task's events add up to.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::{ArtifactId, OperationId, ProcessId, TaskId};
use onputer_base::process_status::{Guard, ProcessState, ProcessStatus, StopReason};
use onputer_workspace::change::Rollback;
use onputer_workspace::command_changes::CommandChanges;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clock::TimelinePoint;
use super::error::HistoryError;
use super::event::{
    ArtifactKind, ContextKind, Event, FileChange, LogEntry, RecordedCaller, Reporter, ReversedCall, TaskOutcome, Time,
    UndoFileSeal,
};

#[derive(Default)]
pub struct TaskState {
    pub title: String,
    pub workspace_key: Option<ContentHash>,
    pub workspace_path: String,
    pub automatic: bool,
    pub opener: Option<RecordedCaller>,
    pub created_at: Time,
    pub updated_at: Time,
    pub event_count: u64,
    pub note: Option<Box<str>>,
    pub closing: Option<Closing>,
    pub operations: Vec<OperationRecord>,
    pub processes: Vec<ProcessRecord>,
    pub artifacts: Vec<ArtifactRecord>,
    pub plans: Vec<PlanRecord>,
    pub watches: Vec<WatchRecord>,
    /// By call and part. Earlier releases sealed none.
    undo_files: HashMap<(OperationId, u32), UndoFileSeal>,
    pub rollbacks: Vec<RollbackReport>,
    /// Each undo, with a call that it reversed.
    reversed: Vec<(OperationId, ReversedCall)>,
    pub contexts: Vec<(ContextKind, String, ContentHash)>,
}

pub struct Closing {
    pub outcome: TaskOutcome,
    pub summary: String,
    pub reported_by: Reporter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum OperationState {
    Pending,
    Completed,
    Failed,
    Unknown,
}

#[derive(Clone, Serialize)]
pub struct OperationRecord {
    pub operation_id: OperationId,
    pub name: String,
    pub state: OperationState,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub input_ref: ArtifactId,
    pub result_ref: Option<ArtifactId>,
    #[serde(skip)]
    pub idempotency: Option<(String, ContentHash)>,
    #[serde(skip)]
    pub caller: Option<RecordedCaller>,
    /// The sequence number of the last event that concerns it, other than one of an artifact.
    #[serde(skip)]
    pub last_seq: u64,
}

impl OperationRecord {
    /// The connection that made the call. `None` stands for the owner.
    pub fn connection(&self) -> Option<Connection> {
        self.caller.as_ref()?.connection()
    }
}

/// What a start did about a batch that a crash had cut short.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct RollbackReport {
    pub operation_id: OperationId,
    #[serde(flatten)]
    pub paths: Rollback,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct ProcessRecord {
    pub process_id: ProcessId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    pub output_ref: ArtifactId,
    pub command: String,
    pub cwd: String,
    pub task_id: TaskId,
    pub operation_id: OperationId,
    #[serde(flatten)]
    pub status: ProcessStatus,
    #[serde(flatten)]
    pub guard: Guard,
    pub started_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Time>,
    /// Why it was told to stop, if it was.
    #[serde(skip)]
    pub stop_reason: Option<StopReason>,
}

impl ProcessRecord {
    /// Whether the server stopped while it ran.
    fn was_interrupted(&self) -> bool {
        self.status.state == ProcessState::Unknown && self.ended_at.is_none()
    }
}

#[derive(Clone, Copy)]
pub struct ArtifactRecord {
    pub id: ArtifactId,
    pub operation_id: OperationId,
    pub kind: ArtifactKind,
    pub seal: Option<Seal>,
}

#[derive(Clone, Copy)]
pub struct Seal {
    pub bytes: u64,
    pub total_bytes: u64,
    pub truncated: bool,
    pub sha256: ContentHash,
}

/// What was seen of the files while a command ran.
pub struct WatchRecord {
    pub operation_id: OperationId,
    /// When it began. It is `None` until then, though changes may be charged to the command a moment earlier.
    pub began: Option<TimelinePoint>,
    pub parts: Vec<LoggedRecord>,
    pub report: Option<Box<CommandChanges>>,
    /// The report is not the last, since the command's children were still running.
    pub goes_on: bool,
    /// The spans of `Event::FileExplained`.
    pub explained: Vec<RangeInclusive<i64>>,
}

/// What the log says of a record of changes: a write that took place, or a part of what a command was seen to do.
#[derive(Clone, Copy)]
pub struct LoggedRecord {
    pub operation_id: OperationId,
    /// As in `RecordId`.
    pub part: u32,
    pub time: Time,
}

pub struct WatchedCommand {
    pub operation_id: OperationId,
    /// The order at which it started.
    pub began: i64,
    /// `None` until it has ended.
    pub changes: Option<CommandChanges>,
    pub has_ended_by_itself: bool,
}

pub struct PlanRecord {
    pub seq: u64,
    pub time: Time,
    pub operation_id: OperationId,
    pub changes: Vec<FileChange>,
    pub confirmed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Open,
    Running,
    NeedsReview,
    Completed,
    Failed,
    Unknown,
}

impl TaskState {
    pub fn apply(&mut self, task_id: TaskId, time: Time, entry: LogEntry) {
        self.updated_at = time;
        match (entry.event, entry.operation_id) {
            (Event::TaskOpened { title, workspace_key, workspace_path, automatic, caller, .. }, _) => {
                self.opener = caller;
                self.title = title;
                self.workspace_key = Some(workspace_key);
                self.workspace_path = workspace_path;
                self.automatic = automatic;
                self.created_at = time;
            }
            (Event::TaskNoted { note }, _) => self.note = if note.is_empty() { None } else { Some(note.into()) },
            (Event::TaskRecovered { operation_ids, process_ids, .. }, _) => {
                for id in operation_ids {
                    self.update_operation(id, |operation| operation.state = OperationState::Unknown);
                    self.touch_operation(id);
                }
                for id in process_ids {
                    self.update_process(id, |process| process.status.state = ProcessState::Unknown);
                    if let Some(process) = self.processes.iter().rfind(|process| process.process_id == id) {
                        self.touch_operation(process.operation_id);
                    }
                }
            }
            (Event::TaskClosed { outcome, summary, reported_by }, _) => {
                self.closing = Some(Closing { outcome, summary, reported_by });
            }
            (event, Some(operation_id)) => self.apply_to_call(task_id, operation_id, time, event),
            // The chain refuses any other event that lacks its call.
            (_, None) => {}
        }
        self.event_count += 1;
    }

    fn apply_to_call(&mut self, task_id: TaskId, operation_id: OperationId, time: Time, event: Event) {
        let seq = self.event_count;
        if !matches!(event, Event::ToolRequested { .. } | Event::ArtifactCreated { .. } | Event::ArtifactSealed { .. })
        {
            self.touch_operation(operation_id);
        }
        match event {
            Event::TaskOpened { .. }
            | Event::TaskNoted { .. }
            | Event::TaskRecovered { .. }
            | Event::TaskClosed { .. } => {}
            Event::ToolRequested { name, input_hash, input_ref, idempotency_key, caller } => {
                let record = OperationRecord {
                    operation_id,
                    name,
                    state: OperationState::Pending,
                    started_at: time,
                    ended_at: None,
                    input_ref,
                    result_ref: None,
                    idempotency: idempotency_key.map(|key| (key, input_hash)),
                    caller,
                    last_seq: seq,
                };
                self.operations.push(record);
            }
            Event::ToolCompleted { ok, result_ref } => self.update_operation(operation_id, |operation| {
                operation.state = if ok { OperationState::Completed } else { OperationState::Failed };
                (operation.result_ref, operation.ended_at) = (Some(result_ref), Some(time));
            }),
            Event::ProcessStarted { process_id, pid, output_ref, command, cwd, sandboxed, approved, allowed_by } => {
                let record = ProcessRecord {
                    process_id,
                    pid,
                    output_ref,
                    command,
                    cwd,
                    task_id,
                    operation_id,
                    status: ProcessStatus::of(ProcessState::Running),
                    guard: Guard { sandboxed, approved, allowed_by },
                    started_at: time,
                    ended_at: None,
                    stop_reason: None,
                };
                self.processes.push(record);
            }
            Event::ProcessStopping { process_id, reason } => self.update_process(process_id, |process| {
                process.stop_reason = Some(reason);
                if process.status.state == ProcessState::Running {
                    process.status.state = ProcessState::Stopping;
                }
            }),
            Event::ProcessExited { process_id, state, exit_code, signal, recording_error, not_ended, .. } => {
                self.update_process(process_id, |process| {
                    process.status = ProcessStatus { state, exit_code, signal, recording_error, not_ended };
                    process.ended_at = Some(time);
                });
            }
            Event::ArtifactCreated { artifact_id: id, kind } => {
                self.artifacts.push(ArtifactRecord { id, operation_id, kind, seal: None });
            }
            Event::ArtifactSealed { artifact_id, bytes, total_bytes, truncated, sha256 } => {
                if let Some(artifact) = self.artifacts.iter_mut().rfind(|artifact| artifact.id == artifact_id) {
                    artifact.seal = Some(Seal { bytes, total_bytes, truncated, sha256 });
                }
            }
            Event::FilePlanned { changes, undo_file } => {
                if let Some(seal) = undo_file {
                    self.undo_files.insert((operation_id, 0), seal);
                }
                self.plans.push(PlanRecord { seq, time, operation_id, changes, confirmed: false });
            }
            Event::FileChanged { plan_seq } => {
                if let Some(plan) = self.plans.iter_mut().rfind(|plan| plan.seq == plan_seq) {
                    plan.confirmed = true;
                }
            }
            Event::FileReversed { calls } => self.reversed.extend(calls.into_iter().map(|call| (operation_id, call))),
            Event::FileWatched { order } => self.watch_mut(operation_id).began = Some(TimelinePoint::new(order, time)),
            Event::FileObserved { part, undo_file, .. } => {
                if let Some(seal) = undo_file {
                    self.undo_files.insert((operation_id, part), seal);
                }
                self.watch_mut(operation_id).parts.push(LoggedRecord { operation_id, part, time });
            }
            Event::FileRolledBack(paths) => {
                self.rollbacks.retain(|report| report.operation_id != operation_id);
                self.rollbacks.push(RollbackReport { operation_id, paths: *paths });
            }
            Event::FileReported(report) => {
                let watch = self.watch_mut(operation_id);
                watch.report = Some(report);
                watch.goes_on = false;
            }
            Event::FileStillWatched {} => self.watch_mut(operation_id).goes_on = true,
            Event::FileExplained { from, until } => self.watch_mut(operation_id).explained.push(from..=until),
            Event::ContextProvided { kind, path, sha256, .. } => {
                self.contexts.retain(|(known_kind, known_path, _)| (*known_kind, known_path) != (kind, &path));
                self.contexts.push((kind, path, sha256));
            }
        }
    }

    fn watch_mut(&mut self, operation_id: OperationId) -> &mut WatchRecord {
        let index = self.watches.iter().rposition(|watch| watch.operation_id == operation_id).unwrap_or_else(|| {
            self.watches.push(WatchRecord {
                operation_id,
                began: None,
                parts: Vec::new(),
                report: None,
                goes_on: false,
                explained: Vec::new(),
            });
            self.watches.len() - 1
        });
        &mut self.watches[index]
    }

    pub fn watch(&self, id: OperationId) -> Option<&WatchRecord> {
        self.watches.iter().rfind(|watch| watch.operation_id == id)
    }

    fn update_operation(&mut self, id: OperationId, update: impl FnOnce(&mut OperationRecord)) {
        if let Some(operation) = self.operations.iter_mut().rfind(|operation| operation.operation_id == id) {
            update(operation);
        }
    }

    fn touch_operation(&mut self, id: OperationId) {
        let seq = self.event_count;
        self.update_operation(id, |operation| operation.last_seq = seq);
    }

    fn update_process(&mut self, id: ProcessId, update: impl FnOnce(&mut ProcessRecord)) {
        if let Some(process) = self.processes.iter_mut().rfind(|process| process.process_id == id) {
            update(process);
        }
    }

    pub fn operation(&self, id: OperationId) -> Option<&OperationRecord> {
        self.operations.iter().rfind(|operation| operation.operation_id == id)
    }

    pub fn artifact(&self, id: ArtifactId) -> Result<ArtifactRecord, HistoryError> {
        self.artifacts.iter().rfind(|artifact| artifact.id == id).copied().ok_or(HistoryError::ArtifactNotFound(id))
    }

    /// The call's last artifact of that kind.
    pub fn artifact_of(&self, call: OperationId, kind: ArtifactKind) -> Option<ArtifactRecord> {
        self.artifacts.iter().rfind(|artifact| artifact.operation_id == call && artifact.kind == kind).copied()
    }

    /// Whether the call's write left an `.undo` file that is not meant to outlive it.
    pub fn has_temporary_undo_file(&self, call: OperationId) -> bool {
        self.undo_files.get(&(call, 0)).is_some_and(|seal| !seal.kept)
    }

    pub fn undo_file_seal(&self, call: OperationId, part: u32) -> Option<UndoFileSeal> {
        self.undo_files.get(&(call, part)).copied()
    }

    /// Whether the log says that a record has an `.undo` file. An earlier release did not say whether it kept a write's,
    /// but it always kept an undo's and a command's.
    pub fn expects_undo_file(&self, call: OperationId, part: u32) -> bool {
        match self.undo_file_seal(call, part) {
            Some(seal) => seal.kept,
            None => part > 0 || self.reversed_by(call).next().is_some(),
        }
    }

    /// The file whose change an artifact is the diff of.
    pub fn path_of_diff(&self, id: ArtifactId) -> Option<String> {
        let change = self.plans.iter().flat_map(|plan| &plan.changes).find(|change| change.diff_ref == id)?;
        Some(change.path.clone())
    }

    /// Earlier versions stored every key as it was given, so both forms are looked for.
    pub fn first_with_key(&self, key: &str) -> Option<&OperationRecord> {
        let digest = key_digest(key);
        self.operations
            .iter()
            .find(|known| known.idempotency.as_ref().is_some_and(|(stored, _)| stored == key || *stored == digest))
    }

    pub fn process_of(&self, call: OperationId) -> Option<&ProcessRecord> {
        self.processes.iter().rfind(|process| process.operation_id == call)
    }

    pub fn plans_of(&self, call: OperationId) -> impl Iterator<Item = &PlanRecord> {
        self.plans.iter().filter(move |plan| plan.operation_id == call)
    }

    /// What the call's own write changed. The paths are masked.
    pub fn written_by(&self, call: OperationId) -> impl Iterator<Item = &FileChange> {
        self.plans_of(call).filter(|plan| plan.confirmed).flat_map(|plan| &plan.changes)
    }

    pub fn records_of(&self, operation_id: OperationId) -> Vec<LoggedRecord> {
        let mut records = Vec::new();
        if let Some(plan) = self.plans_of(operation_id).find(|plan| plan.confirmed) {
            records.push(LoggedRecord { operation_id, part: 0, time: plan.time });
        }
        if let Some(watch) = self.watch(operation_id) {
            records.extend(&watch.parts);
        }
        records
    }

    pub fn records(&self) -> impl Iterator<Item = LoggedRecord> {
        self.operations.iter().flat_map(|operation| self.records_of(operation.operation_id))
    }

    /// `None` until the command has ended, and if it was not watched.
    pub fn command_changes(&self, call: OperationId) -> Option<CommandChanges> {
        match &self.watch(call)?.report {
            Some(report) => Some((**report).clone()),
            None if self.process_of(call)?.ended_at.is_some() => Some(CommandChanges::default()),
            None => None,
        }
    }

    /// Whether the server stopped before the command's changes had been looked at for the last time. In the run of
    /// the server that started the command, that also holds while its children are watched.
    pub fn is_watch_interrupted(&self, call: OperationId) -> bool {
        let was_cut_off = match self.process_of(call) {
            Some(process) => process.was_interrupted(),
            None => self.operation(call).is_some_and(|operation| operation.state == OperationState::Unknown),
        };
        self.watch(call).is_some_and(|watch| watch.goes_on || (was_cut_off && watch.report.is_none()))
    }

    /// The watched commands that came to start.
    pub fn watched_commands(&self) -> Vec<WatchedCommand> {
        let mut commands = Vec::new();
        for &WatchRecord { operation_id, began, .. } in &self.watches {
            if let (Some(began), Some(process)) = (began, self.process_of(operation_id)) {
                commands.push(WatchedCommand {
                    operation_id,
                    began: began.order,
                    changes: self.command_changes(operation_id),
                    has_ended_by_itself: matches!(process.status.state, ProcessState::Completed | ProcessState::Failed),
                });
            }
        }
        commands
    }

    pub fn ran_unwatched_commands(&self) -> bool {
        self.processes.iter().any(|process| self.watch(process.operation_id).is_none_or(|watch| watch.began.is_none()))
    }

    /// Whether a caller opened it, and has not closed it.
    pub fn is_open(&self) -> bool {
        self.closing.is_none() && !self.automatic
    }

    pub fn reversed_by(&self, undo: OperationId) -> impl Iterator<Item = &ReversedCall> {
        self.reversed.iter().filter(move |(id, _)| *id == undo).map(|(_, call)| call)
    }

    pub fn operations_in(&self, state: OperationState) -> impl Iterator<Item = OperationId> {
        self.operations.iter().filter(move |operation| operation.state == state).map(|operation| operation.operation_id)
    }

    pub fn processes_in(&self, is_wanted: impl Fn(ProcessState) -> bool) -> impl Iterator<Item = ProcessId> {
        self.processes.iter().filter(move |process| is_wanted(process.status.state)).map(|process| process.process_id)
    }

    /// The commands of which something still runs, if only a background child.
    pub fn running_processes(&self) -> impl Iterator<Item = ProcessId> {
        let is_running = |process: &&ProcessRecord| {
            !process.status.state.is_finished() || self.watch(process.operation_id).is_some_and(|watch| watch.goes_on)
        };
        self.processes.iter().filter(is_running).map(|process| process.process_id)
    }

    pub fn has_pending_call(&self) -> bool {
        self.operations_in(OperationState::Pending).next().is_some()
    }

    pub fn is_busy(&self) -> bool {
        self.has_pending_call() || self.processes_in(|state| !state.is_finished()).next().is_some()
    }

    pub fn unknown_outcomes(&self) -> usize {
        self.operations_in(OperationState::Unknown).count()
            + self.processes_in(|state| state == ProcessState::Unknown).count()
    }

    pub fn status(&self) -> TaskStatus {
        match self.closing.as_ref().map(|closing| closing.outcome) {
            Some(TaskOutcome::Completed) => TaskStatus::Completed,
            Some(TaskOutcome::Failed) => TaskStatus::Failed,
            Some(TaskOutcome::Unknown) => TaskStatus::Unknown,
            None if self.is_busy() => TaskStatus::Running,
            None if self.unknown_outcomes() > 0 => TaskStatus::NeedsReview,
            None => TaskStatus::Open,
        }
    }

    /// The event that closes an automatic task, once nothing in it is under way.
    pub fn automatic_closing(&self) -> Option<Event> {
        if !self.automatic || self.closing.is_some() || self.is_busy() {
            return None;
        }
        let has_failures = self.operations_in(OperationState::Failed).next().is_some()
            || self.processes_in(|state| state != ProcessState::Completed).next().is_some();
        let outcome = if self.unknown_outcomes() > 0 {
            TaskOutcome::Unknown
        } else if self.operations.is_empty() || has_failures {
            TaskOutcome::Failed
        } else {
            TaskOutcome::Completed
        };
        Some(Event::TaskClosed { outcome, summary: String::new(), reported_by: Reporter::Server })
    }
}

pub fn key_digest(key: &str) -> String {
    format!("sha256:{}", ContentHash::of(key))
}
