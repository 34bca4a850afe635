//! The `list_tasks` tool.

use onputer_journal::index::TaskFilter;
use onputer_journal::log::TaskSummary;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task_summary::{headline, summarize};
use super::visibility::HistoryView;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show};
use crate::tool::schema::{number, yes};
use crate::tool::{Call, Profile, Tool, ToolError};

/// The size of each of a summary's two lists, where many tasks are listed.
const LISTED_SUMMARY_BYTES: usize = 1000;
/// Earlier tasks, the latest first. A write or command without a task_id gets an automatic task.
#[derive(Deserialize, JsonSchema)]
pub struct ListTasks {
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
    /// False leaves the automatic tasks out.
    #[serde(default = "yes")]
    include_automatic: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Tasks {
    tasks: Vec<TaskSummary>,
    total: usize,
    has_more: bool,
    next_offset: usize,
}

impl Show for Tasks {
    fn show(&self, page: &mut Page) {
        if self.tasks.is_empty() {
            page.none("tasks", self.next_offset);
        }
        for task in &self.tasks {
            page.item(headline(task));
        }
        page.more_of(self.total, self.next_offset);
    }
}

impl Tool for ListTasks {
    const NAME: &'static str = "list_tasks";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = Tasks;

    fn run(self, call: &mut Call<'_>) -> Result<Tasks, ToolError> {
        let filter = TaskFilter {
            workspace: Some(call.workspace.key()),
            without_automatic: !self.include_automatic,
            ..TaskFilter::default()
        };
        let latest = call.services.history.latest_tasks(filter, self.offset..self.offset + self.limit)?;
        let total = call.services.history.count_tasks(filter)?;
        let mut summaries = Vec::new();
        for id in latest {
            summaries.push(summarize(
                HistoryView::of(call),
                &*call.services.history.task_anywhere(id)?,
                LISTED_SUMMARY_BYTES,
            ));
        }
        let (tasks, _) = budget::page(summaries, self.limit, PAGE_BYTES);
        let next_offset = total.min(self.offset + tasks.len());
        Ok(Tasks { tasks, total, has_more: next_offset < total, next_offset })
    }
}
