//! A task as callers see it.

use std::{
    io::{self, BufRead, BufReader, Read},
    ops::Range,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use onputer_base::{
    hash::ContentHash,
    id::{OperationId, ProcessId, TaskId},
    omit::is_zero,
    process_status::ProcessState,
};

use super::{
    canonical,
    event::{FileChange, Reporter, Time},
    state::{OperationRecord, OperationState, ProcessRecord, RollbackReport, State, TaskStatus},
};
use crate::history::{HistoryError, Task};

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    pub task_id: TaskId,
    pub title: String,
    pub workspace_key: Option<ContentHash>,
    pub status: TaskStatus,
    pub automatic: bool,
    pub created_at: Time,
    pub updated_at: Time,
    pub as_of_seq: u64,
    pub outcome_source: Option<Reporter>,
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub operation_count: usize,
    pub failed_operations: usize,
    pub unknown_outcomes: usize,
    pub failed_processes: usize,
    pub processes: Vec<ProcessRecord>,
    pub file_changes: Vec<FileChange>,
    pub artifact_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub processes_omitted: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub file_changes_omitted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollbacks: Vec<RollbackReport>,
}

/// A line of the log, for showing.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct StoredEvent {
    pub operation_id: Option<OperationId>,
    pub envelope: Value,
}

impl TryFrom<Value> for StoredEvent {
    type Error = serde_json::Error;

    fn try_from(envelope: Value) -> serde_json::Result<Self> {
        Ok(Self { operation_id: Deserialize::deserialize(&envelope["operation_id"])?, envelope })
    }
}

/// A call with its effects.
pub struct CallRecord {
    pub operation: OperationRecord,
    pub changes: Vec<FileChange>,
    pub process: Option<ProcessRecord>,
}

/// The last `most` items, and how many come before them.
fn latest<'a, T: Clone + 'a>(items: impl Iterator<Item = &'a T> + Clone, most: usize) -> (Vec<T>, usize) {
    let omitted = items.clone().count().saturating_sub(most);
    (items.skip(omitted).cloned().collect(), omitted)
}

impl State {
    fn call(&self, operation: &OperationRecord) -> CallRecord {
        let plans = self.plans.iter().filter(|plan| plan.confirmed && plan.operation_id == operation.operation_id);
        CallRecord {
            operation: operation.clone(),
            changes: plans.flat_map(|plan| plan.changes.iter().cloned()).collect(),
            process: self.processes.iter().find(|process| process.operation_id == operation.operation_id).cloned(),
        }
    }

    /// Lists only the last `most` processes and file changes.
    pub(crate) fn summary(&self, task_id: TaskId, most: usize) -> Summary {
        let (processes, processes_omitted) = latest(self.processes.iter(), most);
        let confirmed = self.plans.iter().filter(|plan| plan.confirmed);
        let (file_changes, file_changes_omitted) = latest(confirmed.flat_map(|plan| &plan.changes), most);
        let has_failed = |state| matches!(state, ProcessState::Failed | ProcessState::TimedOut | ProcessState::Unknown);
        Summary {
            task_id,
            title: self.title.clone(),
            workspace_key: self.workspace_key,
            status: self.status(),
            automatic: self.automatic,
            created_at: self.created_at,
            updated_at: self.updated_at,
            as_of_seq: self.event_count.saturating_sub(1),
            outcome_source: self.closing.as_ref().map(|closing| closing.reported_by),
            summary: self.closing.as_ref().map(|closing| closing.summary.clone()),
            note: self.note.as_deref().map(str::to_owned),
            operation_count: self.operations.len(),
            failed_operations: self.operations_in(OperationState::Failed).count(),
            unknown_outcomes: self.unknown_outcomes(),
            failed_processes: self.processes_in(has_failed).count(),
            processes,
            file_changes,
            artifact_count: self.artifacts.len(),
            processes_omitted,
            file_changes_omitted,
            rollbacks: self.rollbacks.clone(),
        }
    }
}

impl Task {
    pub fn summary(&self, most: usize) -> Summary {
        self.lock().state.summary(self.id(), most)
    }

    pub fn workspace_key(&self) -> Option<ContentHash> {
        self.workspace_key
    }

    pub fn belongs_to(&self, workspace_key: ContentHash) -> bool {
        self.workspace_key == Some(workspace_key)
    }

    pub fn workspace_path(&self) -> String {
        self.lock().state.workspace_path.clone()
    }

    /// A part of its calls, oldest first.
    pub fn calls(&self, part: Range<usize>) -> Vec<CallRecord> {
        let state = &self.lock().state;
        state.operations.iter().skip(part.start).take(part.len()).map(|operation| state.call(operation)).collect()
    }

    pub fn calls_among(&self, ids: &[OperationId]) -> Vec<CallRecord> {
        let state = &self.lock().state;
        let wanted = state.operations.iter().filter(|operation| ids.contains(&operation.operation_id));
        wanted.map(|operation| state.call(operation)).collect()
    }

    pub fn is_open(&self) -> bool {
        let state = &self.lock().state;
        state.closing.is_none() && !state.automatic
    }

    pub fn is_automatic(&self) -> bool {
        self.lock().state.automatic
    }

    pub fn ran_commands(&self) -> bool {
        !self.lock().state.processes.is_empty()
    }

    pub fn process(&self, id: ProcessId) -> Result<ProcessRecord, HistoryError> {
        let record = self.lock().state.processes.iter().rfind(|process| process.process_id == id).cloned();
        record.ok_or(HistoryError::ProcessNotFound(id))
    }

    /// Stored envelopes, from sequence number `offset` on.
    pub fn events(&self, offset: usize, limit: usize) -> Result<Vec<StoredEvent>, HistoryError> {
        let committed_bytes = self.lock().bytes;
        let mut log = BufReader::new(self.folder.open(&self.folder.log())?.take(committed_bytes));
        for _ in 0..offset {
            if log.skip_until(b'\n')? == 0 {
                break;
            }
        }
        let mut events = Vec::new();
        for line in log.lines().take(limit) {
            events.push(serde_json::from_str(&canonical::without_lone_surrogates(&line?)).map_err(io::Error::from)?);
        }
        Ok(events)
    }
}
