//! A task's calls, each with what it was about and what came of it.

use onputer_base::id::{ArtifactId, OperationId, ProcessId};
use onputer_base::text::{brief_list, first_chars};
use onputer_journal::log::{CallRecord, OperationState, Task};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::visibility::{HistoryView, Visibility, WITHHELD};
use crate::commands::process_report::outcome;
use crate::output::page::{Page, Show, short_id, single_spaced};
use crate::tool::ToolError;
use crate::tool::mentions::SUBJECTS;

/// A larger input is file content, and the changed paths say more about it.
const MAX_SUBJECT_SOURCE_BYTES: u64 = 64 * 1024;
const SUBJECT_CHARS: usize = 200;
const NAMED_PATHS: usize = 3;

#[derive(Serialize, JsonSchema)]
pub struct ListedCall {
    pub operation_id: OperationId,
    tool: String,
    subject: String,
    outcome: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    process_id: Option<ProcessId>,
    /// The JSON leaves the artifacts out, since its events name them.
    #[serde(skip)]
    artifacts: Vec<(&'static str, ArtifactId)>,
    #[serde(skip)]
    connection: Option<String>,
}

/// The JSON that an artifact holds, or `None` if the artifact is large or cannot be read.
pub fn small_json(task: &Task, id: ArtifactId) -> Option<Value> {
    serde_json::from_str(&task.read_artifact(id, 0, MAX_SUBJECT_SOURCE_BYTES).ok()?.content).ok()
}

/// The start of a text, without its line breaks.
pub fn one_line(text: &str) -> String {
    let start = first_chars(text, SUBJECT_CHARS);
    single_spaced(start) + if start.len() < text.len() { "…" } else { "" }
}

/// What a call was about, in a few words.
pub fn subject(task: &Task, call: &CallRecord) -> String {
    let paths: Vec<_> = call.changes.iter().map(|change| &change.path).collect();
    if !paths.is_empty() {
        return one_line(&brief_list(&paths, NAMED_PATHS));
    }
    let input = small_json(task, call.operation.input_ref).unwrap_or_default();
    if let Some(subject) = SUBJECTS.iter().find_map(|key| input[key].as_str()) {
        return one_line(subject);
    }
    if input["dry_run"] == true {
        return "preview".to_owned();
    }
    let Some(named) = input["paths"].as_array() else { return String::new() };
    let named: Vec<_> = named.iter().filter_map(Value::as_str).collect();
    one_line(&brief_list(&named, NAMED_PATHS))
}

impl ListedCall {
    pub(super) fn of(view: HistoryView<'_>, task: &Task, call: &CallRecord) -> Self {
        let operation = &call.operation;
        let visibility = view.visibility_of(task, call);
        let shows_input = visibility >= Visibility::Input;
        let mut artifacts = Vec::new();
        if shows_input {
            artifacts.push(("input", operation.input_ref));
        }
        if visibility == Visibility::Whole {
            match (&call.process, operation.result_ref) {
                (Some(process), _) => artifacts.push(("output", process.output_ref)),
                (None, Some(id)) => artifacts.push(("result", id)),
                (None, None) => {}
            }
        }
        Self {
            operation_id: operation.operation_id,
            tool: operation.name.clone(),
            // The subject of a call that has changed files is their paths.
            subject: if shows_input || !call.changes.is_empty() { subject(task, call) } else { WITHHELD.to_owned() },
            outcome: what_came_of(task, call),
            process_id: call.process.as_ref().map(|process| process.process_id),
            artifacts,
            connection: task.caller(operation.operation_id).map(|connection| connection.name),
        }
    }
}

fn what_came_of(task: &Task, call: &CallRecord) -> String {
    if let Some(process) = &call.process {
        let mut text = outcome(&process.status, process.guard);
        let changes = task.command_changes(call.operation.operation_id).unwrap_or_default();
        let paths: Vec<_> = changes.changed_files.iter().map(|file| &file.path).take(NAMED_PATHS).collect();
        match changes.changed_files.len() + changes.changed_files_omitted - paths.len() {
            0 if paths.is_empty() => {}
            0 => text += &format!(", changed {}", brief_list(&paths, NAMED_PATHS)),
            more => text += &format!(", changed {} and {more} more", brief_list(&paths, NAMED_PATHS)),
        }
        return text;
    }
    match call.operation.state {
        OperationState::Completed => "ok".to_owned(),
        OperationState::Pending => "under way".to_owned(),
        OperationState::Unknown => "outcome unknown".to_owned(),
        OperationState::Failed => match call.operation.result_ref.and_then(|id| small_json(task, id)) {
            Some(stored) => format!("failed with {}", ToolError::from_stored(&stored).code),
            None => "failed".to_owned(),
        },
    }
}

impl Show for ListedCall {
    fn show(&self, page: &mut Page) {
        let mut ids: Vec<_> = self.artifacts.iter().map(|(kind, id)| format!("{kind} {}", short_id(id))).collect();
        if let Some(id) = self.process_id {
            ids.push(format!("process_id {}", short_id(id)));
        }
        let by = self.connection.as_ref().map(|name| format!(" by {name:?}")).unwrap_or_default();
        let subject = if self.subject.is_empty() { String::new() } else { format!(" `{}`", self.subject) };
        let ids = if ids.is_empty() { String::new() } else { format!(" ({})", ids.join(", ")) };
        page.item(format!("{} {}{subject}{by}: {}{ids}", short_id(self.operation_id), self.tool, self.outcome));
    }
}
