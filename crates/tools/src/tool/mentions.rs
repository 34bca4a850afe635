//! What a call's arguments name that belongs to one workspace: paths, tasks, calls and processes.

use onputer_base::id::{OperationId, ProcessId, TaskId};
use onputer_journal::history::History;
use onputer_journal::log::HistoryError;
use onputer_workspace::Workspace;
use onputer_workspace::patch::Patch;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::ToolError;

/// The arguments that hold a path or a list of paths. A path may end in a line or a range of lines.
const PATH_ARGUMENTS: [&str; 5] = ["path", "paths", "cwd", "at", "namesakes_defined_at"];
/// The arguments that say best what a call was about.
pub const SUBJECTS: [&str; 4] = ["command", "query", "path", "title"];

pub struct Mentions {
    /// The paths as the caller wrote them.
    pub paths: Vec<String>,
    /// The id that says most about where the call belongs comes first.
    pub ids: Vec<MentionedId>,
}

#[derive(Clone, Copy)]
pub enum MentionedId {
    Task(TaskId),
    Operation(OperationId),
    Process(ProcessId),
}

impl Mentions {
    pub fn in_arguments(arguments: &Value) -> Self {
        let mut ids = Vec::new();
        ids.extend(parsed(arguments, "task_id").map(MentionedId::Task));
        ids.extend(parsed(arguments, "process_id").map(MentionedId::Process));
        ids.extend(parsed(arguments, "target_task_id").map(MentionedId::Task));
        ids.extend(parsed(arguments, "target_operation_id").map(MentionedId::Operation));
        ids.extend(parsed(arguments, "since").map(MentionedId::Operation));
        Self { paths: paths_in(arguments), ids }
    }
}

fn parsed<T: DeserializeOwned>(arguments: &Value, key: &str) -> Option<T> {
    T::deserialize(arguments.get(key)?).ok()
}

fn paths_in(arguments: &Value) -> Vec<String> {
    let mut values = Vec::new();
    for key in PATH_ARGUMENTS {
        match &arguments[key] {
            Value::Array(items) => values.extend(items),
            // This is the default of several arguments, and says nothing of where the call belongs.
            value if value == "." => {}
            value => values.push(value),
        }
    }
    if let Value::Array(operations) = &arguments["operations"] {
        for operation in operations {
            values.extend([&operation["path"], &operation["to"]]);
        }
    }
    let mut paths: Vec<_> = values.into_iter().filter_map(Value::as_str).map(str::to_owned).collect();
    // A patch that cannot be parsed is for apply_patch to report.
    if let Some(Ok(patch)) = arguments["patch"].as_str().map(Patch::parse) {
        paths.extend(patch.into_names());
    }
    paths
}

impl MentionedId {
    pub fn is_in(self, workspace: &Workspace, history: &History) -> bool {
        match self {
            Self::Task(id) => history.workspace_of(id) == Some(workspace.key()),
            Self::Operation(id) => history.operation_task(workspace.key(), id).is_ok(),
            Self::Process(id) => history.process_task(workspace.key(), id).is_ok(),
        }
    }

    /// Whether the workspace can list and undo its changes, although it may belong to another.
    pub fn is_in_timeline_of(self, workspace: &Workspace, history: &History) -> bool {
        match self {
            Self::Task(id) => history.task_in_timeline(workspace.key(), id).is_ok(),
            Self::Operation(id) => history.operation_task_in_timeline(workspace.key(), id).is_ok(),
            Self::Process(_) => false,
        }
    }

    pub fn not_found(self) -> ToolError {
        match self {
            Self::Task(id) => HistoryError::TaskNotFound(id).into(),
            Self::Operation(id) => HistoryError::OperationNotFoundAnywhere(id).into(),
            Self::Process(id) => HistoryError::ProcessNotFound(id).into(),
        }
    }
}
