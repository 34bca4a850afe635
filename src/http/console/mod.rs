//! The owner's console. It reads the history directly, and acts only through the dispatcher.

mod approvals;
mod connections;
mod output;
mod overview;
mod session;
mod task;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware,
    response::Response,
    routing::{get, post},
};
use http::{StatusCode, header};
use serde::Serialize;
pub use session::Sessions;

use super::{Server, Shared, page};
use crate::{
    access::{Caller, Connection},
    history::Task,
    id::TaskId,
    tools::{Performed, Tool},
};

pub fn routes(server: &Shared) -> Router<Shared> {
    let script = ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], include_str!("console.js"));
    Router::new()
        .route("/console", get(overview::show).post(overview::reveal))
        .route("/console/", get(overview::show))
        .route("/console/tasks", get(overview::list_tasks))
        .route("/console/tasks/{task}", get(task::show))
        .route("/console/tasks/{task}/undo", post(task::undo))
        .route("/console/tasks/{task}/artifacts/{artifact}", get(output::show_artifact))
        .route("/console/tasks/{task}/processes/{process}", get(output::show_process).post(output::stop))
        .route("/console/tasks/{task}/processes/{process}/more", get(output::more))
        .route("/console/approvals", get(approvals::show))
        .route("/console/approvals/{id}", post(approvals::answer))
        .route("/console/approvals/{id}/withdraw", post(approvals::withdraw))
        .route("/console/connections", get(connections::show).post(connections::pair))
        .route("/console/connections/{id}/revoke", post(connections::revoke))
        .route("/console/sign-out", post(session::sign_out))
        .route("/console/console.js", get(script))
        .layer(middleware::from_fn_with_state(server.clone(), session::require))
        .route("/console/sign-in", get(session::sign_in_by_link).post(session::sign_in_by_token))
        .layer(middleware::from_fn_with_state(server.clone(), page::protect))
        .layer(middleware::from_fn_with_state(server.clone(), session::require_loopback))
        .layer(DefaultBodyLimit::max(page::MAX_FORM_BYTES))
}

/// A page, or a notice in its place.
type Shown = Result<Response, Problem>;

struct Problem(StatusCode, String);

impl axum::response::IntoResponse for Problem {
    fn into_response(self) -> Response {
        page::notice(self.0, if self.0 == StatusCode::NOT_FOUND { "Not found" } else { "That did not work" }, &self.1)
    }
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(StatusCode::NOT_FOUND, error.to_string())
    }
}

impl Server {
    fn task(&self, id: TaskId) -> Result<Arc<Task>, Problem> {
        let task = self.services.history.any_task(id);
        task.ok_or_else(|| {
            Problem(
                StatusCode::NOT_FOUND,
                "There is no such task. Old ones are deleted after historyRetentionDays.".to_owned(),
            )
        })
    }

    /// Calls a tool in a task's workspace. An error is its message.
    async fn act<T: Tool + Serialize>(&self, task: &Task, arguments: T) -> Result<Performed<T::Output>, String> {
        let workspace = self.services.workspaces.iter().position(|workspace| task.belongs_to(workspace.key()));
        let workspace = workspace.ok_or("This task's folder is no longer a workspace; add it again first.")?;
        let caller = Caller {
            connection: Some(Connection { id: "console".to_owned(), name: "Console".to_owned() }),
            ..Caller::OWNER
        };
        self.dispatcher.perform(caller, workspace, arguments).await.map_err(|error| error.to_string())
    }
}

/// Where a list stands.
struct Pager {
    number: usize,
    size: usize,
    total: usize,
}

#[derive(serde::Deserialize)]
struct PageQuery {
    page: Option<usize>,
}

impl Pager {
    fn new(PageQuery { page }: PageQuery, size: usize, total: usize) -> Self {
        let pager = Self { number: 1, size, total };
        Self { number: page.unwrap_or(1).clamp(1, pager.last()), ..pager }
    }

    fn last(&self) -> usize {
        self.total.div_ceil(self.size).max(1)
    }

    fn range(&self) -> std::ops::Range<usize> {
        (self.number - 1) * self.size..self.number * self.size
    }
}
