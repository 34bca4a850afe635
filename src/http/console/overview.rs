//! The first page, and the list of tasks.

use askama::Template;
use axum::{
    Extension,
    extract::{Query, State},
    response::Response,
};
use http::StatusCode;

use super::{PageQuery, Pager, session::Session};
use crate::{
    config::COMPACT_PATH,
    history::{ProcessRecord, Summary},
    http::{Server, Shared, blocking, page, refusals::Refusal},
};

const RECENT_TASKS: usize = 8;
const TASKS_PER_PAGE: usize = 50;
const HIDDEN: &str = "••••••••••••";

struct TaskRow {
    summary: Summary,
    folder: String,
    /// An automatic task's title is only its tool's name.
    subject: String,
}

struct Address {
    label: &'static str,
    value: String,
    is_hidden: bool,
}

#[derive(Template)]
#[template(path = "console/overview.html")]
struct Overview {
    csrf: String,
    is_read_only: bool,
    waiting_approvals: usize,
    workspaces: Vec<String>,
    addresses: Vec<Address>,
    is_revealed: bool,
    has_public_url: bool,
    running: Vec<ProcessRecord>,
    tasks: Vec<TaskRow>,
    total_tasks: usize,
    refusals: Vec<Refusal>,
}

#[derive(Template)]
#[template(path = "console/tasks.html")]
struct Tasks {
    csrf: String,
    tasks: Vec<TaskRow>,
    pager: Pager,
}

fn task_rows(server: &Server, part: std::ops::Range<usize>) -> Vec<TaskRow> {
    let (tasks, _) = server.services.history.latest_tasks(part, |_| true);
    let rows = tasks.iter().map(|task| {
        let summary = task.summary(0);
        let subject = task
            .calls(0..usize::from(summary.automatic))
            .pop()
            .map(|call| crate::tools::task_calls::subject(task, &call))
            .unwrap_or_default();
        let folder =
            std::path::Path::new(&task.workspace_path()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        TaskRow { summary, folder, subject }
    });
    rows.collect()
}

fn overview(server: &Server, csrf: String, is_revealed: bool) -> Response {
    let (config, services) = (&server.config, &server.services);
    let token = if is_revealed { &config.token } else { HIDDEN };
    let address = |label, value: String| Address { label, is_hidden: value.ends_with(HIDDEN), value };
    let (local, public) = (config.local_origin(), config.public_url.as_ref());
    let addresses = [
        public.map(|public| address("Public URL", format!("{public}{COMPACT_PATH}"))),
        public.map(|public| address("Public token URL", format!("{public}{COMPACT_PATH}/{token}"))),
        Some(address("Local URL", format!("{local}{COMPACT_PATH}"))),
        Some(address("Local token URL", format!("{local}{COMPACT_PATH}/{token}"))),
        Some(address("JSON, for programs", format!("{local}/mcp"))),
        Some(address("Bearer token", token.to_owned())),
    ];
    let overview = Overview {
        csrf,
        is_read_only: config.read_only,
        waiting_approvals: services.waiting_approvals().len(),
        workspaces: services.workspaces.iter().map(|workspace| workspace.root().display().to_string()).collect(),
        addresses: addresses.into_iter().flatten().collect(),
        is_revealed,
        has_public_url: public.is_some(),
        running: services
            .supervisor
            .active()
            .into_iter()
            .filter_map(|id| services.history.any_process_task(id)?.process(id).ok())
            .collect(),
        tasks: task_rows(server, 0..RECENT_TASKS),
        total_tasks: services.history.task_count(),
        refusals: server.refusals.latest(),
    };
    page::render(StatusCode::OK, &overview)
}

pub async fn show(State(server): State<Shared>, Extension(session): Extension<Session>) -> Response {
    blocking(move || overview(&server, session.csrf, false)).await
}

/// Until this is asked for, the token is not even in the page's source.
pub async fn reveal(State(server): State<Shared>, Extension(session): Extension<Session>) -> Response {
    blocking(move || overview(&server, session.csrf, true)).await
}

pub async fn list_tasks(
    State(server): State<Shared>,
    Extension(session): Extension<Session>,
    Query(query): Query<PageQuery>,
) -> Response {
    let pager = Pager::new(query, TASKS_PER_PAGE, server.services.history.task_count());
    blocking(move || {
        page::render(StatusCode::OK, &Tasks { csrf: session.csrf, tasks: task_rows(&server, pager.range()), pager })
    })
    .await
}
