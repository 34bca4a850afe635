//! The `start_task` tool.

use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_journal::log::{TaskStatus, TaskSummary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::page::{Page, Show, short_id};
use crate::tool::{Call, Profile, Tool, ToolError};

/// Open a task for a job of several steps. Pass its `task_id` to later writes and commands to record them together and undo them as
/// one. A call repeated with the same `idempotency_key` returns the first result and does not run again.
#[derive(Deserialize, JsonSchema)]
pub struct StartTask {
    #[schemars(length(min = 1, max = 200))]
    title: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Started {
    task_id: TaskId,
    workspace_key: ContentHash,
    title: String,
    status: TaskStatus,
}

impl Show for Started {
    fn show(&self, page: &mut Page) {
        page.line(format!("task_id {}", short_id(self.task_id)));
    }
}

impl Tool for StartTask {
    const NAME: &'static str = "start_task";
    const PROFILE: Profile = Profile::TASK;
    type Output = Started;

    fn run(self, call: &mut Call<'_>) -> Result<Started, ToolError> {
        let TaskSummary { task_id, title, status, .. } =
            call.services.history.start_task(call.task_workspace(), &self.title)?.summary(0);
        Ok(Started { task_id, workspace_key: call.workspace.key(), title, status })
    }
}
