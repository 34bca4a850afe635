//! Listing and showing tasks from outside the server.

use std::path::Path;

use onputer_base::id::TaskId;
use onputer_base::parallel;
use onputer_workspace::command_changes::CommandChanges;
use serde::Serialize;

use crate::log::{LoadedLog, OpenError, OperationRecord, TaskDamage, TaskFolder, TaskState, TaskSummary, old_formats};

#[derive(Serialize)]
pub struct TaskOverview {
    #[serde(flatten)]
    pub summary: TaskSummary,
    pub workspace_path: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<OperationRecord>,
    /// What each command changed. The summary has only the changes of the file tools.
    #[serde(skip)]
    pub command_changes: Vec<CommandChanges>,
}

fn command_changes(state: &TaskState) -> Vec<CommandChanges> {
    state.watches.iter().filter_map(|watch| watch.report.as_deref().cloned()).collect()
}

/// Applies `view` to each sound task. A store that does not exist is an empty one.
pub(super) fn survey<T: Send>(
    history: &Path,
    view: impl Fn(&TaskFolder, LoadedLog) -> Result<T, TaskDamage> + Sync,
) -> Result<(Vec<T>, Vec<TaskDamage>), OpenError> {
    let (mut sound, mut damaged) = (Vec::new(), Vec::new());
    if !history.exists() {
        return Ok((sound, damaged));
    }
    let ids = TaskFolder::ids(history).map_err(OpenError::io(history))?;
    let look_at = |id: &TaskId| {
        let folder = TaskFolder::new(history, *id);
        let loaded = match old_formats::load(&folder) {
            // A server may have been making the task just then.
            Err(OpenError::LogLost(_)) => old_formats::load(&folder),
            loaded => loaded,
        };
        match loaded? {
            Some(stored) => Ok(Some(view(&folder, stored)?)),
            None => Ok(None),
        }
    };
    for result in parallel::map(&ids, look_at) {
        match result {
            Ok(Some(item)) => sound.push(item),
            Ok(None) => {}
            Err(OpenError::Damaged(damage) | OpenError::LogLost(damage) | OpenError::Unreadable(damage)) => {
                damaged.push(damage)
            }
            Err(error) => return Err(error),
        }
    }
    damaged.sort_by_key(|damage| damage.task_id);
    Ok((sound, damaged))
}

/// Every sound task, the latest first and without its lists; and the damaged ones.
pub fn list(history: &Path) -> Result<(Vec<TaskOverview>, Vec<TaskDamage>), OpenError> {
    let (mut tasks, damaged) = survey(history, |folder, LoadedLog { state, .. }| {
        Ok(TaskOverview {
            summary: TaskSummary::new(folder.id, &state, 0),
            command_changes: command_changes(&state),
            workspace_path: state.workspace_path,
            operations: Vec::new(),
        })
    })?;
    tasks.sort_by_key(|task| std::cmp::Reverse((task.summary.updated_at, task.summary.task_id)));
    Ok((tasks, damaged))
}

/// The ids that begin with `prefix`.
pub fn find(history: &Path, prefix: &str) -> Result<Vec<TaskId>, OpenError> {
    let ids = if history.exists() { TaskFolder::ids(history).map_err(OpenError::io(history))? } else { Vec::new() };
    Ok(ids.into_iter().filter(|id| id.to_string().starts_with(prefix)).collect())
}

pub fn show(history: &Path, id: TaskId) -> Result<Option<TaskOverview>, OpenError> {
    let folder = TaskFolder::new(history, id);
    Ok(old_formats::load(&folder)?.map(|LoadedLog { state, .. }| TaskOverview {
        summary: TaskSummary::new(id, &state, usize::MAX),
        command_changes: command_changes(&state),
        workspace_path: state.workspace_path,
        operations: state.operations,
    }))
}
