//! Long texts, a part at a time: diffs, inputs, results, and a command's output as it grows.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use axum::{Extension, Json};
use http::StatusCode;
use onputer_base::id::{ArtifactId, ProcessId, TaskId};
use onputer_base::locale::Phrase;
use onputer_journal::log::{ArtifactKind, ArtifactPage, HistoryError, ProcessRecord, Task};
use onputer_tools::StopProcess;
use onputer_workspace::change::CallId;
use serde::Deserialize;
use serde_json::json;

use super::fields::Fields;
use super::frame::Frame;
use super::problem::{Problem, Shown};
use super::subject::Subject;
use crate::web::console_sessions::Notice;
use crate::web::server::blocking;

const PART_BYTES: u64 = 64 * 1024;
/// Larger arguments and results are shown as they are stored.
const MAX_PARSED_BYTES: u64 = 4 << 20;
const STOP_SECONDS: usize = 6;

#[derive(Deserialize)]
pub struct OutputQuery {
    offset: Option<u64>,
}

struct Part {
    offset: u64,
    page: ArtifactPage,
}

impl Part {
    /// Reads from the first whole character at or after `offset`. Without an offset, it reads the last part.
    fn read(task: &Task, id: ArtifactId, offset: Option<u64>) -> Result<Self, HistoryError> {
        let bytes = task.read_artifact(id, 0, 0)?.bytes;
        let start = offset.unwrap_or(bytes.saturating_sub(PART_BYTES)).min(bytes);
        let from = |offset| Ok(Self { offset, page: task.read_artifact(id, offset, PART_BYTES)? });
        // A read fails if it begins inside a character, and the next character begins within three bytes.
        for offset in start..start + 3 {
            if let Ok(part) = from(offset) {
                return Ok(part);
            }
        }
        from(start + 3)
    }

    /// Where the part before this one begins. The two overlap by a character, so that none falls between them.
    fn earlier(&self) -> u64 {
        self.offset.saturating_sub(PART_BYTES - 4)
    }
}

#[derive(Template)]
#[template(path = "console/artifact.html")]
struct ArtifactView<'a> {
    frame: &'a Frame,
    task_id: TaskId,
    title: Phrase,
    /// `None` where the stored text is shown.
    fields: Option<Fields>,
    part: Part,
}

pub async fn show_artifact(
    Extension(frame): Extension<Frame>,
    Path((task_id, id)): Path<(TaskId, ArtifactId)>,
    Query(OutputQuery { offset }): Query<OutputQuery>,
) -> Shown {
    blocking(move || {
        let task = frame.services().history.task_anywhere(task_id)?;
        let part = Part::read(&task, id, offset.or(Some(0)))?;
        let ArtifactPage { kind, bytes, seal, .. } = part.page;
        let is_json =
            matches!(kind, ArtifactKind::Input | ArtifactKind::Result) && seal.is_some_and(|seal| !seal.truncated);
        let fields = if is_json && offset.is_none() && bytes <= MAX_PARSED_BYTES {
            Some(Fields::of(&task.read_json_artifact(id)?))
        } else {
            None
        };
        let title = frame.say(match kind {
            ArtifactKind::Input => "arguments",
            ArtifactKind::Result | ArtifactKind::Replay => "result",
            ArtifactKind::Output | ArtifactKind::Tail => "output",
            ArtifactKind::Diff => "stored-diff",
        });
        Ok(frame.render(StatusCode::OK, &ArtifactView { frame: &frame, task_id, title, fields, part }))
    })
    .await
}

#[derive(Template)]
#[template(path = "console/process.html")]
struct ProcessView<'a> {
    frame: &'a Frame,
    process: ProcessRecord,
    can_be_stopped: bool,
    /// Whether the page shows the end, and should keep doing so.
    follows: bool,
    part: Part,
    /// The end of an output that outgrew its artifact.
    lost_end: Option<String>,
    /// What follows the stored output and may still be drawn again, such as a progress line or a whole screen.
    unfinished: String,
}

impl<'a> ProcessView<'a> {
    fn read(frame: &'a Frame, (task_id, id): (TaskId, ProcessId), offset: Option<u64>) -> Result<Self, Problem> {
        let task = frame.services().history.task_anywhere(task_id)?;
        // The state is read before the output, so that a finished command is shown with all of its output.
        let can_be_stopped = frame.services().supervisor.active().contains(&id);
        let process = task.process(id)?;
        let part = Part::read(&task, process.output_ref, offset)?;
        let (tail, is_lost) = task.output_tail(process.output_ref)?;
        let follows = offset.is_none() && (can_be_stopped || !process.status.state.is_finished());
        let unfinished = match frame.services().supervisor.find(id) {
            Some(running) if can_be_stopped && !part.page.has_more => {
                let preview = running.output_preview();
                preview.screen.unwrap_or(preview.unfinished)
            }
            _ => String::new(),
        };
        let lost_end = if is_lost && !part.page.has_more { Some(tail.text) } else { None };
        Ok(Self { frame, process, can_be_stopped, follows, part, lost_end, unfinished })
    }

    /// A page that follows the output loads itself anew when this changes.
    fn phase(&self) -> &'static str {
        match (self.process.status.state.is_finished(), self.can_be_stopped) {
            (false, _) => "running",
            (true, true) => "background",
            (true, false) => "over",
        }
    }

    fn call_address(&self) -> String {
        Subject::Call(CallId { task_id: self.process.task_id, operation_id: self.process.operation_id }).address()
    }
}

pub async fn show_process(
    Extension(frame): Extension<Frame>,
    Path(ids): Path<(TaskId, ProcessId)>,
    Query(OutputQuery { offset }): Query<OutputQuery>,
) -> Shown {
    blocking(move || Ok(frame.render(StatusCode::OK, &ProcessView::read(&frame, ids, offset)?))).await
}

pub async fn more(
    Extension(frame): Extension<Frame>,
    Path(ids): Path<(TaskId, ProcessId)>,
    Query(OutputQuery { offset }): Query<OutputQuery>,
) -> Shown {
    blocking(move || {
        let view = ProcessView::read(&frame, ids, offset)?;
        let page = &view.part.page;
        let more = json!({
            "text": page.content,
            "next_offset": page.next_offset,
            "phase": view.phase(),
            // The command has run too far ahead to catch up with part by part.
            "is_behind": page.bytes - page.next_offset > PART_BYTES,
            "lost_end": view.lost_end,
            "unfinished": view.unfinished,
        });
        Ok(Json(more).into_response())
    })
    .await
}

pub async fn stop(Extension(frame): Extension<Frame>, Path((task_id, id)): Path<(TaskId, ProcessId)>) -> Shown {
    let services = frame.services();
    let task = frame.services().history.task_anywhere(task_id)?;
    let workspace_id = services.workspaces.id_of(task.workspace_key());
    let page = format!("/console/tasks/{task_id}/processes/{id}");
    // A command that has ended meanwhile needs no stopping, and its page shows how it ended. One whose workspace has
    // been removed is being ended already.
    if let Some(workspace_id) = workspace_id
        && services.supervisor.active().contains(&id)
    {
        let stopped = frame.call_tool(workspace_id, StopProcess { process_id: id, wait_seconds: STOP_SECONDS });
        if let Err(error) = stopped.await {
            return Ok(frame.redirect(&page, Notice::Explained(Phrase::new("stop-failed"), error.message)));
        }
    }
    Ok(Redirect::to(&page).into_response())
}
