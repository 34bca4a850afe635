//! The list of tasks.

use askama::Template;
use axum::{Extension, extract::Query, response::Response};
use http::StatusCode;
use serde::Deserialize;

use onputer_journal::{activity::Standing, history::Summary};

use super::{call_row::CallRow, digest::Verdict, frame::Frame, pager::Pager, places::Places};
use crate::web::server::blocking;

const TASKS_PER_PAGE: usize = 50;

#[derive(Deserialize)]
pub struct PageQuery {
    page: Option<usize>,
}

struct TaskRow {
    summary: Summary,
    folder: String,
    /// An automatic task is shown as its one call.
    call: Option<CallRow>,
    verdict: Option<Verdict>,
    file_count: usize,
    standing: Standing,
}

#[derive(Template)]
#[template(path = "console/tasks.html")]
struct Page<'a> {
    frame: &'a Frame,
    tasks: Vec<TaskRow>,
    pager: Pager,
}

pub async fn show(Extension(frame): Extension<Frame>, Query(PageQuery { page }): Query<PageQuery>) -> Response {
    blocking(move || render(&frame, Pager::new("page", page, TASKS_PER_PAGE))).await
}

fn render(frame: &Frame, mut pager: Pager) -> Response {
    let services = frame.services();
    let ledger = services.ledger();
    let part = pager.fit(services.history.task_count().saturating_sub(ledger.previews.len()));
    let (ids, _) = services.history.latest_tasks(part, |task| !ledger.previews.contains(&task.id));
    let tasks: Vec<_> = ids.into_iter().filter_map(|id| services.history.any_task(id)).collect();
    let works = ledger.tasks(&Vec::from_iter(tasks.iter().map(|task| task.id())));
    let places = Places::new(services, &ledger);
    drop(ledger);
    let mut rows = Vec::new();
    for (task, work) in tasks.iter().zip(works) {
        let Some(key) = task.workspace_key() else { continue };
        let summary = task.summary(0);
        let place = places.get(key);
        let call = match work.lines.first() {
            Some(line) if summary.automatic => Some(CallRow::new(services, &place, &work, line)),
            _ => None,
        };
        rows.push(TaskRow {
            summary,
            folder: place.name,
            call,
            verdict: Verdict::of(&work),
            file_count: work.files().len(),
            standing: work.standing(),
        });
    }
    frame.render(StatusCode::OK, &Page { frame, tasks: rows, pager })
}
