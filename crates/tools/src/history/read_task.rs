//! The `read_task` tool.

use std::collections::BTreeMap;

use onputer_base::access::Connection;
use onputer_base::id::TaskId;
use onputer_journal::log::{Task, TaskSummary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::task_calls::ListedCall;
use super::task_summary::{SUMMARY_BYTES, summarize};
use super::visibility::HistoryView;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, short_id};
use crate::tool::call::Format;
use crate::tool::schema::number;
use crate::tool::{Call, Profile, Tool, ToolError};

const CALLS_BYTES: usize = 8000;
const CONNECTIONS_BYTES: usize = 3000;

/// A task's note, its report, and its calls with their outcomes, oldest first. The ids of inputs, results and outputs
/// are for read_artifact.
#[derive(Deserialize, JsonSchema)]
pub struct ReadTask {
    task_id: TaskId,
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskPage {
    #[serde(flatten)]
    summary: TaskSummary,
    /// The calls that the events belong to.
    calls: Vec<ListedCall>,
    events: Vec<Value>,
    /// By operation id, or by the task's id for its opening. A call that is not here came with the owner's token.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    connections: BTreeMap<String, Connection>,
    has_more: bool,
    next_offset: usize,
}

impl Tool for ReadTask {
    const NAME: &'static str = "read_task";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = TaskPage;

    fn run(self, call: &mut Call<'_>) -> Result<TaskPage, ToolError> {
        let task = call.services.history.task(call.workspace.key(), self.task_id)?;
        let view = HistoryView::of(call);
        let summary = summarize(view, &task, SUMMARY_BYTES);
        match call.format {
            Format::Json => self.page_of_events(view, &task, summary),
            Format::Compact => Ok(self.page_of_calls(view, &task, summary)),
        }
    }
}

impl ReadTask {
    fn page_of_events(&self, view: HistoryView<'_>, task: &Task, summary: TaskSummary) -> Result<TaskPage, ToolError> {
        let total = summary.as_of_seq as usize + 1;
        let mut stored = task.events(self.offset, self.limit.min(total.saturating_sub(self.offset)))?;
        for event in &mut stored {
            if let Some(id) = event.operation_id {
                view.withhold_from_event(task, id, &mut event.envelope);
            }
        }
        let (call_of_each_event, events): (Vec<_>, Vec<_>) =
            stored.into_iter().map(|event| (event.operation_id, event.envelope)).unzip();
        let calls_of_first =
            |events: usize| -> Vec<_> { call_of_each_event[..events].iter().flatten().copied().collect() };

        // The calls take their room first. Those whose events then do not fit on the page are dropped again.
        let records = task.calls_among(&calls_of_first(events.len()));
        let calls_room = CALLS_BYTES.min(PAGE_BYTES.saturating_sub(budget::serialized_bytes(&summary)) / 2);
        let mut calls: Vec<_> =
            budget::take_json(records.iter().map(|call| ListedCall::of(view, task, call)), calls_room).collect();
        let room = PAGE_BYTES.saturating_sub(budget::serialized_bytes(&(&summary, &calls)) + CONNECTIONS_BYTES);
        let (events, _) = budget::page(events, self.limit, room);
        let shown_ids = calls_of_first(events.len());
        calls.retain(|call| shown_ids.contains(&call.operation_id));

        let mut connections = BTreeMap::new();
        if let Some(opener) = task.opener() {
            connections.insert(task.id().to_string(), opener);
        }
        for id in shown_ids {
            if let Some(caller) = task.caller(id) {
                connections.insert(id.to_string(), caller);
            }
        }
        let next_offset = total.min(self.offset + events.len());
        Ok(TaskPage { summary, calls, events, connections, has_more: next_offset < total, next_offset })
    }

    /// The text has no events, so there `offset` and `limit` count calls.
    fn page_of_calls(&self, view: HistoryView<'_>, task: &Task, summary: TaskSummary) -> TaskPage {
        let records = task.calls(self.offset..self.offset + self.limit);
        let calls: Vec<_> = records.iter().map(|call| ListedCall::of(view, task, call)).collect();
        let (calls, _) = budget::page(calls, self.limit, PAGE_BYTES.saturating_sub(budget::serialized_bytes(&summary)));
        let next_offset = summary.operation_count.min(self.offset + calls.len());
        let has_more = next_offset < summary.operation_count;
        TaskPage { summary, calls, events: Vec::new(), connections: BTreeMap::new(), has_more, next_offset }
    }
}

impl Show for TaskPage {
    fn show(&self, page: &mut Page) {
        self.summary.show(page);
        for (heading, text) in [("latest note", &self.summary.note), ("final report", &self.summary.summary)] {
            if let Some(text) = text.as_ref().filter(|text| !text.is_empty()) {
                page.heading(heading);
                page.quote(text);
            }
        }
        if !self.calls.is_empty() {
            page.heading("calls, each after its operation_id");
        }
        for call in &self.calls {
            call.show(page);
        }
        for report in &self.summary.rollbacks {
            page.warn(format!(
                "Call {} was cut short, and this is what became of its files:",
                short_id(report.operation_id)
            ));
            serde_json::json!(report.paths).show(page);
        }
        page.more(self.has_more, self.next_offset);
    }
}
