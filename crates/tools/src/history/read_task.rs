//! Tasks, and reading the history.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use onputer_base::{
    access::Connection,
    hash::ContentHash,
    id::{ArtifactId, TaskId},
};
use onputer_journal::history::{ArtifactKind, Gist, Outcome, Summary, Task, TaskStatus};

use super::{
    task_calls::{ListedCall, one_line},
    visibility::HistoryView,
};
use crate::{
    commands::process_report::outcome,
    output::{
        budget::{self, PAGE_BYTES},
        page::{Page, Show, count, short_id, short_time},
    },
    tool::{
        call::{Call, Format, Tool},
        error::ToolError,
        profile::Profile,
        schema::{number, yes},
    },
};

/// The size of each of a summary's two lists, where many tasks are listed.
const LISTED_SUMMARY_BYTES: usize = 1000;
/// The size of each of those lists where one task is shown.
const SUMMARY_BYTES: usize = 6000;
const CALLS_BYTES: usize = 8000;
const CONNECTIONS_BYTES: usize = 3000;

/// A summary with the latest processes and file changes, each list within `list_bytes`.
fn summarize(view: HistoryView<'_>, task: &Task, list_bytes: usize) -> Summary {
    // No entry of either list is shorter than this.
    const ENTRY_BYTES: usize = 100;
    let mut summary = task.summary(list_bytes / ENTRY_BYTES);
    view.withhold_from_summary(task, &mut summary);
    summary.processes_omitted += budget::keep_last(&mut summary.processes, list_bytes);
    summary.file_changes_omitted += budget::keep_last(&mut summary.file_changes, list_bytes);
    summary
}

/// A task in one line, without its note or report.
fn headline(task: &Summary) -> String {
    let mut text = if task.automatic { automatic_headline(task) } else { started_headline(task) };
    add_count(&mut text, task.unknown_outcomes, "unknown outcome");
    text
}

/// An automatic task holds one call, so it is described by what that call ran or changed.
fn automatic_headline(task: &Summary) -> String {
    let (subject, state) = match (task.processes.last(), task.file_changes.last()) {
        (Some(process), _) => (one_line(&process.command), outcome(&process.status, process.guard)),
        (None, Some(change)) => (one_line(&change.path), task.status.to_string()),
        (None, None) => (String::new(), task.status.to_string()),
    };
    format!("{} automatic {} `{subject}`, {state}, {}", short_id(task.task_id), task.title, short_time(task.updated_at))
}

fn started_headline(task: &Summary) -> String {
    let mut text =
        format!("{} {:?}, {}, {}", short_id(task.task_id), task.title, task.status, short_time(task.updated_at));
    add_count(&mut text, task.operation_count, "call");
    add_count(&mut text, task.failed_operations, "failed call");
    add_count(&mut text, task.failed_processes, "failed command");
    text
}

fn add_count(text: &mut String, number: usize, noun: &str) {
    if number > 0 {
        *text += &format!(", {}", count(number, noun));
    }
}

/// This is all that finish_task shows. The report is left out, since the caller has just written it.
impl Show for Summary {
    fn show(&self, page: &mut Page) {
        page.line(format!("task {}", headline(self)));
    }
}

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
        let Summary { task_id, title, status, .. } =
            call.services.history.start_task(call.place(), &self.title)?.summary(0);
        Ok(Started { task_id, workspace_key: call.workspace.key(), title, status })
    }
}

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

    fn changed_task(&self) -> Option<TaskId> {
        Some(self.task_id)
    }

    fn run(self, call: &mut Call<'_>) -> Result<Noted, ToolError> {
        call.services.history.task(call.workspace.key(), self.task_id)?.note(self.note.trim())?;
        Ok(Noted { task_id: self.task_id })
    }
}

/// Close a task with your report, once nothing in it is running.
#[derive(Deserialize, JsonSchema)]
pub struct FinishTask {
    task_id: TaskId,
    #[serde(default)]
    outcome: Claim,
    #[serde(default)]
    #[schemars(length(max = 2000))]
    summary: String,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Claim {
    #[default]
    Completed,
    Failed,
}

impl Tool for FinishTask {
    const NAME: &'static str = "finish_task";
    const PROFILE: Profile = Profile::TASK;
    type Output = Summary;

    fn changed_task(&self) -> Option<TaskId> {
        Some(self.task_id)
    }

    fn run(self, call: &mut Call<'_>) -> Result<Summary, ToolError> {
        let task = call.services.history.task(call.workspace.key(), self.task_id)?;
        let outcome = match self.outcome {
            Claim::Completed => Outcome::Completed,
            Claim::Failed => Outcome::Failed,
        };
        task.finish(outcome, &self.summary)?;
        Ok(summarize(HistoryView::of(call), &task, SUMMARY_BYTES))
    }
}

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
    tasks: Vec<Summary>,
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
        let is_wanted = |task: &Gist| {
            task.belongs_to(call.workspace.key()) && (self.include_automatic || !task.traits.is_automatic)
        };
        let (latest, total) = call.services.history.latest_tasks(self.offset..self.offset + self.limit, is_wanted);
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
    summary: Summary,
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
    fn page_of_events(&self, view: HistoryView<'_>, task: &Task, summary: Summary) -> Result<TaskPage, ToolError> {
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
        calls.retain(|call| shown_ids.contains(&call.id()));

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
    fn page_of_calls(&self, view: HistoryView<'_>, task: &Task, summary: Summary) -> TaskPage {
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

/// Read a recorded input, result, diff or command output, with secrets masked. Offsets count bytes.
#[derive(Deserialize, JsonSchema)]
pub struct ReadArtifact {
    task_id: TaskId,
    artifact_id: ArtifactId,
    #[serde(default)]
    offset: u64,
    #[serde(default = "number::<16000>")]
    #[schemars(range(min = 4, max = 32000))]
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Artifact {
    task_id: TaskId,
    artifact_id: ArtifactId,
    kind: ArtifactKind,
    content: String,
    offset: u64,
    next_offset: u64,
    has_more: bool,
    bytes: u64,
    sealed: bool,
    truncated: Option<bool>,
    incomplete_tail: bool,
}

impl Show for Artifact {
    fn show(&self, page: &mut Page) {
        if self.content.is_empty() {
            page.line("empty");
        }
        // A small input or result is JSON, in which code would be escaped.
        match serde_json::from_str::<Value>(&self.content) {
            Ok(whole @ Value::Object(_)) if matches!(self.kind, ArtifactKind::Input | ArtifactKind::Result) => {
                whole.show(page)
            }
            _ => page.quote(&self.content),
        }
        if self.truncated == Some(true) {
            page.warn("It was too long, so only its start was kept.");
        }
        if !self.sealed {
            page.warn("It is not complete yet, or was cut short.");
        }
        page.more(self.has_more, self.next_offset);
    }
}

impl Tool for ReadArtifact {
    const NAME: &'static str = "read_artifact";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = Artifact;

    fn run(self, call: &mut Call<'_>) -> Result<Artifact, ToolError> {
        let Self { task_id, artifact_id, offset, limit } = self;
        let task = call.services.history.task(call.workspace.key(), task_id)?;
        HistoryView::of(call).check_artifact(&task, artifact_id)?;
        let page = budget::fit_artifact(task.read_artifact(artifact_id, offset, limit as u64)?, PAGE_BYTES);
        Ok(Artifact {
            task_id,
            artifact_id,
            kind: page.kind,
            content: page.content,
            offset,
            next_offset: page.next_offset,
            has_more: page.has_more,
            bytes: page.bytes,
            sealed: page.seal.is_some(),
            truncated: page.seal.map(|seal| seal.truncated),
            incomplete_tail: page.incomplete_tail,
        })
    }
}
