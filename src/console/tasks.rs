//! The list of tasks.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use http::StatusCode;
use onputer_journal::activity::UndoState;
use onputer_journal::index::TaskFilter;
use onputer_journal::log::TaskSummary;
use serde::Deserialize;

use super::call_row::CallRow;
use super::digest::Highlight;
use super::frame::Frame;
use super::pager::Pager;
use super::places::Places;
use super::problem::Shown;
use crate::web::server::blocking;

const TASKS_PER_PAGE: usize = 50;

#[derive(Deserialize)]
pub struct PageQuery {
    page: Option<usize>,
}

struct TaskRow {
    summary: TaskSummary,
    folder: String,
    /// An automatic task is shown as its one call.
    call: Option<CallRow>,
    highlight: Option<Highlight>,
    file_count: usize,
    undo_state: UndoState,
}

#[derive(Template)]
#[template(path = "console/tasks.html")]
struct TasksPage<'a> {
    frame: &'a Frame,
    tasks: Vec<TaskRow>,
    pager: Pager,
}

pub async fn show(Extension(frame): Extension<Frame>, Query(PageQuery { page }): Query<PageQuery>) -> Shown {
    blocking(move || render(&frame, Pager::new("page", page, TASKS_PER_PAGE))).await
}

fn render(frame: &Frame, mut pager: Pager) -> Shown {
    let services = frame.services();
    let filter = TaskFilter { without_previews: true, ..TaskFilter::default() };
    let ids = services.history.latest_tasks(filter, pager.fit(services.history.count_tasks(filter)?))?;
    let places = Places::new(services)?;
    let mut rows = Vec::new();
    for task in ids.into_iter().filter_map(|id| services.history.any_task(id)) {
        let work = services.history.calls(|view| view.task(task.id()))?;
        let summary = task.summary(0);
        let place = places.get(task.workspace_key());
        let call = match work.calls.first() {
            Some(listed) if summary.automatic => Some(CallRow::new(services, &place, &work, listed)),
            _ => None,
        };
        rows.push(TaskRow {
            summary,
            folder: place.name,
            call,
            highlight: Highlight::of(&work),
            file_count: work.files().len(),
            undo_state: work.undo_state(),
        });
    }
    Ok(frame.render(StatusCode::OK, &TasksPage { frame, tasks: rows, pager }))
}
