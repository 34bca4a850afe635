//! A task, its calls and its events, as callers see them.

use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, ProcessId, TaskId};
use onputer_base::omit::is_zero;
use onputer_base::process_status::ProcessState;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::event::{FileChange, Reporter, Time};
use super::state::{OperationRecord, OperationState, ProcessRecord, RollbackReport, TaskState, TaskStatus};

#[derive(Serialize, JsonSchema)]
pub struct TaskSummary {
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
    /// The commands that still run, which they can after the task has closed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub running_processes: Vec<ProcessId>,
    pub file_changes: Vec<FileChange>,
    pub artifact_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub processes_omitted: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub file_changes_omitted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollbacks: Vec<RollbackReport>,
}

impl TaskSummary {
    /// Lists only the last `most` processes and file changes.
    pub fn new(task_id: TaskId, state: &TaskState, most: usize) -> Self {
        let (processes, processes_omitted) = latest(state.processes.iter(), most);
        let confirmed = state.plans.iter().filter(|plan| plan.confirmed);
        let (file_changes, file_changes_omitted) = latest(confirmed.flat_map(|plan| &plan.changes), most);
        let has_failed =
            |ending| matches!(ending, ProcessState::Failed | ProcessState::TimedOut | ProcessState::Unknown);
        Self {
            task_id,
            title: state.title.clone(),
            workspace_key: state.workspace_key,
            status: state.status(),
            automatic: state.automatic,
            created_at: state.created_at,
            updated_at: state.updated_at,
            as_of_seq: state.event_count.saturating_sub(1),
            outcome_source: state.closing.as_ref().map(|closing| closing.reported_by),
            summary: state.closing.as_ref().map(|closing| closing.summary.clone()),
            note: state.note.as_deref().map(str::to_owned),
            operation_count: state.operations.len(),
            failed_operations: state.operations_in(OperationState::Failed).count(),
            unknown_outcomes: state.unknown_outcomes(),
            failed_processes: state.processes_in(has_failed).count(),
            processes,
            running_processes: state.running_processes().collect(),
            file_changes,
            artifact_count: state.artifacts.len(),
            processes_omitted,
            file_changes_omitted,
            rollbacks: state.rollbacks.clone(),
        }
    }
}

/// A call with its effects.
pub struct CallRecord {
    pub operation: OperationRecord,
    pub changes: Vec<FileChange>,
    pub process: Option<ProcessRecord>,
}

impl CallRecord {
    pub fn new(state: &TaskState, operation: &OperationRecord) -> Self {
        Self {
            operation: operation.clone(),
            changes: state.written_by(operation.operation_id).cloned().collect(),
            process: state.process_of(operation.operation_id).cloned(),
        }
    }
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

/// The last `most` items, and how many come before them.
fn latest<'a, T: Clone + 'a>(items: impl Iterator<Item = &'a T> + Clone, most: usize) -> (Vec<T>, usize) {
    let omitted = items.clone().count().saturating_sub(most);
    (items.skip(omitted).cloned().collect(), omitted)
}
