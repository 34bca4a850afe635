//! Long texts, a part at a time: diffs, inputs, results, and a command's output as it grows.

use askama::Template;
use axum::{
    Extension, Json,
    extract::{Path, Query, State},
    response::{IntoResponse, Redirect},
};
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Problem, Shown, session::Session};
use crate::tools::StopProcess;
use crate::{
    history::{ArtifactKind, ArtifactPage, HistoryError, ProcessRecord, Task},
    http::{Shared, blocking, page},
    id::{ArtifactId, ProcessId, TaskId},
};

const PART_BYTES: u64 = 64 * 1024;

#[derive(Template)]
#[template(path = "console/diff.html")]
pub struct Diff {
    lines: Vec<String>,
    pub is_cut: bool,
}

impl Diff {
    pub fn new(text: &str, is_cut: bool) -> Self {
        // The rule and the two names say nothing that the page does not.
        let header = if text.starts_with("=====") { 3 } else { 0 };
        Self { lines: text.lines().skip(header).map(str::to_owned).collect(), is_cut }
    }
}

#[derive(Deserialize)]
pub struct Place {
    offset: Option<u64>,
}

struct Part {
    offset: u64,
    page: ArtifactPage,
}

impl Part {
    /// From the first whole character at `offset` or, without one, the last part.
    fn read(task: &Task, id: ArtifactId, offset: Option<u64>) -> Result<Self, HistoryError> {
        let bytes = task.read_artifact(id, 0, 0)?.bytes;
        let start = offset.unwrap_or(bytes.saturating_sub(PART_BYTES)).min(bytes);
        let from = |offset| Ok(Self { offset, page: task.read_artifact(id, offset, PART_BYTES)? });
        (start..start + 3).find_map(|offset| from(offset).ok()).map_or_else(|| from(start + 3), Ok)
    }

    fn earlier(&self) -> u64 {
        self.offset.saturating_sub(PART_BYTES - 4)
    }
}

#[derive(Template)]
#[template(path = "console/artifact.html")]
struct ArtifactView {
    csrf: String,
    task_id: TaskId,
    title: &'static str,
    diff: Option<Diff>,
    part: Part,
}

pub async fn show_artifact(
    State(server): State<Shared>,
    Extension(session): Extension<Session>,
    Path((task_id, id)): Path<(TaskId, ArtifactId)>,
    Query(place): Query<Place>,
) -> Shown {
    let task = server.task(task_id)?;
    let part = blocking(move || Part::read(&task, id, place.offset.or(Some(0)))).await?;
    let diff = (part.page.kind == ArtifactKind::Diff).then(|| Diff::new(&part.page.content, false));
    let title = match part.page.kind {
        ArtifactKind::Input => "Arguments",
        ArtifactKind::Result => "Result",
        ArtifactKind::Output => "Output",
        ArtifactKind::Diff => "Diff",
    };
    Ok(page::render(StatusCode::OK, &ArtifactView { csrf: session.csrf, task_id, title, diff, part }))
}

#[derive(Template)]
#[template(path = "console/process.html")]
struct ProcessView {
    csrf: String,
    process: ProcessRecord,
    can_be_stopped: bool,
    /// Whether the page shows the end, and should keep doing so.
    follows: bool,
    part: Part,
    /// The last of an output that outgrew its artifact.
    lost_end: Option<String>,
}

impl ProcessView {
    async fn read(
        server: Shared,
        csrf: String,
        (task_id, id): (TaskId, ProcessId),
        offset: Option<u64>,
    ) -> Result<Self, Problem> {
        let task = server.task(task_id)?;
        let read = move || {
            // The state first, so that a finished one comes with all of the output.
            let (can_be_stopped, process) = (server.services.supervisor.active().contains(&id), task.process(id)?);
            let (part, (tail, is_lost)) =
                (Part::read(&task, process.output_ref, offset)?, task.output_tail(process.output_ref)?);
            let follows = offset.is_none() && !process.status.state.is_finished();
            Ok(Self {
                csrf,
                lost_end: (is_lost && !part.page.has_more).then_some(tail.text),
                process,
                can_be_stopped,
                follows,
                part,
            })
        };
        blocking(read).await
    }
}

pub async fn show_process(
    State(server): State<Shared>,
    Extension(session): Extension<Session>,
    Path(ids): Path<(TaskId, ProcessId)>,
    Query(place): Query<Place>,
) -> Shown {
    Ok(page::render(StatusCode::OK, &ProcessView::read(server, session.csrf, ids, place.offset).await?))
}

#[derive(Serialize)]
struct More {
    text: String,
    next_offset: u64,
    /// The script reloads the page if the command has ended, or has run too far ahead to catch up with.
    must_reload: bool,
    lost_end: Option<String>,
}

pub async fn more(
    State(server): State<Shared>,
    Path(ids): Path<(TaskId, ProcessId)>,
    Query(place): Query<Place>,
) -> Shown {
    let ProcessView { process, part: Part { page, .. }, lost_end, .. } =
        ProcessView::read(server, String::new(), ids, place.offset).await?;
    let must_reload = process.status.state.is_finished() || page.bytes - page.next_offset > PART_BYTES;
    Ok(Json(More { text: page.content, next_offset: page.next_offset, must_reload, lost_end }).into_response())
}

pub async fn stop(State(server): State<Shared>, Path((task_id, id)): Path<(TaskId, ProcessId)>) -> Shown {
    let stopped = server.act(&*server.task(task_id)?, StopProcess { process_id: id, wait_seconds: 6 }).await;
    stopped.map_err(|message| Problem(StatusCode::CONFLICT, message))?;
    Ok(Redirect::to(&format!("/console/tasks/{task_id}/processes/{id}")).into_response())
}
