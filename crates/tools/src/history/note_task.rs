//! The `note_task` tool.

use onputer_base::id::TaskId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::page::{Page, Show};
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Keep a task's plan, or what remains, for a later chat: open_workspace shows the latest note of each open task.
#[derive(Deserialize, JsonSchema)]
pub struct NoteTask {
    task_id: TaskId,
    /// Replaces the last one.
    #[schemars(length(max = 4000))]
    note: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Noted {
    task_id: TaskId,
}

impl Show for Noted {
    fn show(&self, page: &mut Page) {
        page.line("noted");
    }
}

impl Tool for NoteTask {
    const NAME: &'static str = "note_task";
    const PROFILE: Profile = Profile::TASK;
    type Output = Noted;

    fn effects(&self) -> Effects {
        Effects::ChangesTask(self.task_id)
    }

    fn run(self, call: &mut Call<'_>) -> Result<Noted, ToolError> {
        call.services.history.task(call.workspace.key(), self.task_id)?.note(self.note.trim())?;
        Ok(Noted { task_id: self.task_id })
    }
}
