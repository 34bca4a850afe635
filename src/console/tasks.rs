//! The list of tasks, and the search among them.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use http::StatusCode;
use onputer_journal::activity::{CallSearch, UndoState};
use onputer_journal::index::TaskFilter;
use onputer_journal::log::TaskSummary;
use serde::Deserialize;

use super::call_row::CallRow;
use super::digest::Highlight;
use super::file_diff::catch_up_with_commands;
use super::frame::Frame;
use super::pager::Pager;
use super::places::Places;
use super::problem::Shown;
use crate::web::server::blocking;

const TASKS_PER_PAGE: usize = 50;

#[derive(Deserialize)]
pub struct TasksQuery {
    #[serde(default)]
    find: String,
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
    find: String,
    tasks: Vec<TaskRow>,
    pager: Pager,
}

pub async fn show(Extension(frame): Extension<Frame>, Query(wanted): Query<TasksQuery>) -> Shown {
    blocking(move || render(&frame, wanted)).await
}

fn render(frame: &Frame, TasksQuery { find, page }: TasksQuery) -> Shown {
    let services = frame.services();
    catch_up_with_commands(services);
    let mut pager = Pager::new("page", page, TASKS_PER_PAGE);
    let search = CallSearch::for_words(&find, services.workspaces.iter().map(|workspace| workspace.root()));
    let ids = if search.has_words() {
        let found = services.history.calls(|view| view.tasks_with_words(&search))?;
        found[pager.fit(found.len())].to_vec()
    } else {
        let filter = TaskFilter { without_previews: true, ..TaskFilter::default() };
        services.history.latest_tasks(filter, pager.fit(services.history.count_tasks(filter)?))?
    };
    let places = Places::new(services)?;
    let mut rows = Vec::new();
    for task in ids.into_iter().filter_map(|id| services.history.any_task(id)) {
        let work = services.history.calls(|view| view.task(task.id()))?;
        let summary = task.summary(0);
        let place = places.get(task.workspace_key());
        let call = match work.calls.first() {
            Some(listed) if summary.automatic => Some(CallRow::new(services, &place, listed)),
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
    Ok(frame.render(StatusCode::OK, &TasksPage { frame, find, tasks: rows, pager }))
}
