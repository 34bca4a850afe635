//! Turning the start of an id into the id, before a tool sees it.

use std::sync::Arc;

use onputer_base::access::Caller;
use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_base::id::{IdPrefix, TaskId};
use onputer_base::text::brief_list;
use onputer_journal::history::History;
use onputer_journal::log::{HistoryError, Task};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::services::Services;
use crate::tool::ToolError;

const MAX_NAMED_CANDIDATES: usize = 5;

#[derive(Clone, Copy)]
enum Kind {
    Task,
    Operation,
    Process,
    Artifact,
}

/// Tasks come first, since they narrow the search for the others.
const ARGUMENTS: [(&str, Kind); 6] = [
    ("task_id", Kind::Task),
    ("target_task_id", Kind::Task),
    ("target_operation_id", Kind::Operation),
    ("since", Kind::Operation),
    ("process_id", Kind::Process),
    ("artifact_id", Kind::Artifact),
];

/// The workspace that the call names is searched first. An id of another of the caller's workspaces is completed too,
/// so that it can choose the workspace, or the error can say where it belongs.
pub fn complete(values: &mut Map<String, Value>, services: &Services, caller: &Caller) -> Result<(), ToolError> {
    for (argument, kind) in ARGUMENTS {
        let Some(given) = values.get(argument).and_then(Value::as_str) else { continue };
        let Some(prefix) = IdPrefix::parse(given) else { continue };
        let mut candidates = Vec::new();
        for (id, workspace) in services.workspaces_of(caller) {
            let found = kind.find(&services.history, workspace.key(), prefix, values)?;
            if !found.is_empty() && values.get("workspace") == Some(&Value::from(id)) {
                candidates = found;
                break;
            }
            candidates.extend(found);
        }
        // A root that is listed twice gives each of its ids twice.
        candidates.sort_unstable();
        candidates.dedup();
        let id = match &candidates[..] {
            [] => return Err(kind.not_found(argument, given)),
            [only] => only.clone(),
            several => {
                let listed = brief_list(several, MAX_NAMED_CANDIDATES);
                return Err(ToolError::invalid_argument(format!(
                    "`{argument}` {given} is the start of several ids; pass one of {listed}"
                )));
            }
        };
        values.insert(argument.to_owned(), id.into());
    }
    Ok(())
}

/// The task that an unchecked `task_id` names, if it names just one of the caller's.
pub fn task_named_by(given: &Value, services: &Services, caller: &Caller) -> Option<TaskId> {
    let mut values = Map::from_iter([("task_id".to_owned(), given.as_str()?.into())]);
    complete(&mut values, services, caller).ok()?;
    let id = TaskId::deserialize(&values["task_id"]).ok()?;
    let key = services.history.workspace_of(id)?;
    if services.workspaces_of(caller).any(|(_, workspace)| workspace.key() == key) { Some(id) } else { None }
}

impl Kind {
    fn find(
        self,
        history: &History,
        workspace: ContentHash,
        prefix: IdPrefix,
        values: &Map<String, Value>,
    ) -> Result<Vec<String>, HistoryError> {
        let task = |argument: &str| -> Option<Arc<Task>> {
            history.task(workspace, TaskId::deserialize(values.get(argument)?).ok()?).ok()
        };
        let mut ids = Vec::new();
        match (self, task("target_task_id"), task("task_id")) {
            (Self::Task, ..) => ids = written(history.tasks_starting(workspace, prefix)?),
            (Self::Operation, None, _) => ids = written(history.operations_starting(workspace, prefix)?),
            (Self::Process, ..) => ids = written(history.processes_starting(workspace, prefix)?),
            (Self::Operation, Some(task), _) => {
                for call in task.state().operations.iter().filter(|call| call.operation_id.starts_with(prefix)) {
                    ids.push(call.operation_id.to_string());
                }
            }
            (Self::Artifact, _, Some(task)) => {
                for artifact in task.state().artifacts.iter().filter(|artifact| artifact.id.starts_with(prefix)) {
                    ids.push(artifact.id.to_string());
                }
            }
            (Self::Artifact, _, None) => {}
        }
        Ok(ids)
    }

    fn not_found(self, argument: &str, given: &str) -> ToolError {
        let (code, what, advice) = match self {
            Self::Task => (ErrorCode::TaskNotFound, "task", "see list_tasks, or call start_task"),
            Self::Operation => {
                (ErrorCode::OperationNotFound, "call", "read_task and list_changes have the operation ids")
            }
            Self::Process => (ErrorCode::ProcessNotFound, "process", "see list_processes"),
            Self::Artifact => (ErrorCode::ArtifactNotFound, "artifact of that task", "read_task lists them"),
        };
        ToolError::new(code, format!("`{argument}`: no {what} has an id that starts with {given}; {advice}"))
    }
}

fn written(ids: Vec<impl ToString>) -> Vec<String> {
    ids.iter().map(ToString::to_string).collect()
}
