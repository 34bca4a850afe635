//! All that is known of one call, beyond its row.

use onputer_base::id::ProcessId;
use onputer_base::locale::Phrase;
use onputer_journal::activity::ListedCall;
use onputer_journal::log::{CallRecord, OperationState, Task};
use onputer_tools::ToolError;
use onputer_tools::task_calls::small_json;
use onputer_workspace::change::Rollback;
use onputer_workspace::command_changes::CommandChanges;

use super::call_errors;
use super::fields::Fields;

const MAX_STORED_DIFFS: usize = 30;
const STORED_DIFF_BYTES: u64 = 16 * 1024;

pub struct CallDetail {
    pub record: CallRecord,
    /// The address of the call's task, which the addresses of its artifacts begin with.
    pub base: String,
    pub seconds: Option<String>,
    /// If the call failed, the reason for the owner, and what the model was told.
    pub error: Option<(Phrase, String)>,
    /// `None` if the arguments are too large to show here.
    pub arguments: Option<Fields>,
    pub output_end: String,
    pub command_changes: CommandChanges,
    pub rollback: Option<Rollback>,
    pub stored_diffs: Vec<StoredDiff>,
}

/// The history's own diff of a write, which is all that is left if its originals were not kept.
pub struct StoredDiff {
    pub path: String,
    pub address: String,
    pub text: String,
}

pub fn output_end(task: &Task, id: Option<ProcessId>) -> String {
    let tail = id.and_then(|id| task.output_tail(task.process(id).ok()?.output_ref).ok());
    tail.map(|(tail, _)| tail.text).unwrap_or_default()
}

impl CallDetail {
    pub fn new(task: &Task, listed: &ListedCall) -> Option<Self> {
        let id = listed.call.operation_id;
        let record = task.calls_among(&[id]).pop()?;
        let base = format!("/console/tasks/{}", task.id());
        let call = &record.operation;
        // A command may run on after the call that started it has answered.
        let ended_at = record.process.as_ref().map_or(call.ended_at, |process| process.ended_at);
        let error = match call.result_ref {
            Some(result) if call.state == OperationState::Failed => {
                small_json(task, result).as_ref().map(ToolError::from_stored)
            }
            _ => None,
        };
        let mut stored_diffs = Vec::new();
        if !task.has_originals(id, 0) {
            for change in record.changes.iter().take(MAX_STORED_DIFFS) {
                let text = task
                    .read_artifact(change.diff_ref, 0, STORED_DIFF_BYTES)
                    .map(|page| page.content)
                    .unwrap_or_default();
                let address = format!("{base}/artifacts/{}", change.diff_ref);
                stored_diffs.push(StoredDiff { path: change.path.clone(), address, text });
            }
        }
        let rollback = task.summary(0).rollbacks.into_iter().find(|report| report.operation_id == id);
        Some(Self {
            seconds: ended_at.map(|end| format!("{:.2}", end.0.duration_since(call.started_at.0).as_secs_f64())),
            error: error.map(|error| (call_errors::explanation(&error), error.message)),
            arguments: small_json(task, call.input_ref).map(|input| Fields::of(&input)),
            output_end: output_end(task, record.process.as_ref().map(|process| process.process_id)),
            command_changes: task.command_changes(id).unwrap_or_default(),
            rollback: rollback.map(|report| report.paths),
            stored_diffs,
            record,
            base,
        })
    }
}
