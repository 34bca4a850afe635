//! The `finish_task` tool.

use onputer_base::id::TaskId;
use onputer_journal::log::{TaskOutcome, TaskSummary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task_summary::{SUMMARY_BYTES, summarize};
use super::visibility::HistoryView;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Close a task with your report. Its running commands go on.
#[derive(Deserialize, JsonSchema)]
pub struct FinishTask {
    task_id: TaskId,
    #[serde(default)]
    outcome: ReportedOutcome,
    #[serde(default)]
    #[schemars(length(max = 2000))]
    summary: String,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReportedOutcome {
    #[default]
    Completed,
    Failed,
}

impl Tool for FinishTask {
    const NAME: &'static str = "finish_task";
    const PROFILE: Profile = Profile::TASK;
    type Output = TaskSummary;

    fn effects(&self) -> Effects {
        Effects::ChangesTask(self.task_id)
    }

    fn run(self, call: &mut Call<'_>) -> Result<TaskSummary, ToolError> {
        let task = call.services.history.task(call.workspace.key(), self.task_id)?;
        let outcome = match self.outcome {
            ReportedOutcome::Completed => TaskOutcome::Completed,
            ReportedOutcome::Failed => TaskOutcome::Failed,
        };
        task.finish(outcome, &self.summary)?;
        Ok(summarize(HistoryView::of(call), &task, SUMMARY_BYTES))
    }
}
