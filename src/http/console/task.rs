//! A task's calls, and undoing them.

use askama::Template;
use axum::{
    Extension, Form,
    extract::{Path, Query, State},
};
use http::StatusCode;
use serde::Deserialize;

use super::{PageQuery, Pager, Shown, output::Diff, session::Session};
use crate::command_changes::CommandChanges;
use crate::tools::{
    Action, Performed, UndoChanges, Undone,
    task_calls::{small_json, subject},
};
use crate::{
    history::{CallRecord, OperationState, Summary, Task},
    http::{Shared, blocking, page},
    id::{OperationId, TaskId},
};

const CALLS_PER_PAGE: usize = 30;
/// Of each call's files. The others, and the rest of a long diff, are a link away.
const DIFFS_PER_CALL: usize = 10;
const DIFF_BYTES: u64 = 8 * 1024;

#[derive(Template)]
#[template(path = "console/task.html")]
struct TaskPage {
    csrf: String,
    task: Summary,
    has_changes: bool,
    workspace_path: String,
    calls: Vec<CallView>,
    pager: Pager,
}

struct CallView {
    record: CallRecord,
    subject: String,
    duration: String,
    connection: Option<String>,
    error: Option<String>,
    /// One for each of the first changes.
    diffs: Vec<Diff>,
    output_end: String,
    command_changes: CommandChanges,
}

impl CallView {
    fn new(task: &Task, record: CallRecord) -> Self {
        let call = &record.operation;
        let ended_at = record.process.as_ref().map_or(call.ended_at, |process| process.ended_at);
        let duration = ended_at.map(|end| match end.0.duration_since(call.started_at.0) {
            short if short.as_secs() == 0 => format!("{} ms", short.as_millis()),
            long => format!("{:.1} s", long.as_secs_f64()),
        });
        let failure =
            call.result_ref.filter(|_| call.state == OperationState::Failed).and_then(|id| small_json(task, id));
        let diff = |id| {
            task.read_artifact(id, 0, DIFF_BYTES).map_or_else(
                |error| Diff::new(&error.to_string(), false),
                |page| Diff::new(&page.content, page.has_more),
            )
        };
        Self {
            subject: subject(task, &record),
            duration: duration.unwrap_or_default(),
            connection: task.caller(call.operation_id).map(|connection| connection.name),
            error: failure.and_then(|result| result["error"].as_str().map(str::to_owned)),
            diffs: record.changes.iter().take(DIFFS_PER_CALL).map(|change| diff(change.diff_ref)).collect(),
            output_end: record
                .process
                .iter()
                .flat_map(|process| task.output_tail(process.output_ref))
                .map(|(tail, _)| tail.text)
                .collect(),
            command_changes: task.command_changes(call.operation_id).unwrap_or_default(),
            record,
        }
    }
}

pub async fn show(
    State(server): State<Shared>,
    Extension(session): Extension<Session>,
    Path(id): Path<TaskId>,
    Query(query): Query<PageQuery>,
) -> Shown {
    let task = server.task(id)?;
    let render = move || {
        let summary = task.summary(0);
        let pager = Pager::new(query, CALLS_PER_PAGE, summary.operation_count);
        let calls = task.calls(pager.range()).into_iter().map(|record| CallView::new(&task, record)).collect();
        page::render(
            StatusCode::OK,
            &TaskPage {
                csrf: session.csrf,
                task: summary,
                has_changes: task.has_changes(),
                workspace_path: task.workspace_path(),
                calls,
                pager,
            },
        )
    };
    Ok(blocking(render).await)
}

#[derive(Deserialize)]
pub struct UndoForm {
    operation: Option<OperationId>,
    #[serde(default)]
    confirmed: bool,
    /// Of the preview that is being confirmed.
    plan: Option<String>,
}

#[derive(Template)]
#[template(path = "console/undo.html")]
struct UndoPage {
    csrf: String,
    task: Summary,
    operation: Option<OperationId>,
    outcome: Result<Performed<Undone>, String>,
}

pub async fn undo(
    State(server): State<Shared>,
    Extension(session): Extension<Session>,
    Path(id): Path<TaskId>,
    Form(form): Form<UndoForm>,
) -> Shown {
    let task = server.task(id)?;
    let arguments = UndoChanges {
        target_task_id: Some(id),
        target_operation_id: form.operation,
        dry_run: !form.confirmed,
        include_commands: Some(true),
        expected_plan: form.plan,
        ..UndoChanges::default()
    };
    let outcome = server.act(&task, arguments).await;
    let status = if outcome.is_ok() { StatusCode::OK } else { StatusCode::CONFLICT };
    Ok(page::render(
        status,
        &UndoPage { csrf: session.csrf, task: task.summary(0), operation: form.operation, outcome },
    ))
}
