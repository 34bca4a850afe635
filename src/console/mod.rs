//! The owner's console. It reads the history directly, and changes files only through the dispatcher.
//!
//! A page is a GET. A form is a POST that answers with a redirect, and is run only once if it is sent twice.

mod activity;
mod approvals;
mod call_detail;
mod call_errors;
mod call_row;
mod comparison;
mod connections;
mod digest;
mod fields;
mod file_diff;
mod file_history;
mod file_tree;
mod findings;
mod first_steps;
mod folders;
mod frame;
mod output;
mod pager;
mod places;
mod problem;
mod session_check;
mod settings;
mod setup;
mod sign_in;
mod subject;
mod tasks;
mod undo;
mod undo_gaps;
mod undo_messages;
mod undo_target;
mod versions;
mod work;
mod workbook_diff;

use axum::extract::DefaultBodyLimit;
use axum::routing::{any, get, post};
use axum::{Router, middleware};

use crate::web::page;
use crate::web::server::{Shared, refuse_other_sites};
use problem::Problem;

const HOME: &str = "/console";
/// What the history records as the connection of the console's own calls.
const CONNECTION_ID: &str = "console";

pub fn routes(server: &Shared) -> Router<Shared> {
    Router::new()
        .route("/console", get(activity::show))
        .route("/console/", get(activity::show))
        .route("/console/activity/{call}", get(work::show_stretch))
        .route("/console/file", get(file_history::show))
        .route("/console/version", get(versions::download))
        .route("/console/version/picture", get(versions::picture))
        .route("/console/undo", get(undo::preview).post(undo::confirm))
        .route("/console/undo/gaps", post(undo_gaps::accept))
        .route("/console/tasks", get(tasks::show))
        .route("/console/tasks/{task}", get(work::show_task))
        .route("/console/tasks/{task}/calls/{call}", get(work::show_call))
        .route("/console/tasks/{task}/artifacts/{artifact}", get(output::show_artifact))
        .route("/console/tasks/{task}/processes/{process}", get(output::show_process).post(output::stop))
        .route("/console/tasks/{task}/processes/{process}/more", get(output::more))
        .route("/console/approvals", get(approvals::show))
        .route("/console/approvals/waiting", get(approvals::waiting))
        .route("/console/approvals/{id}", post(approvals::answer))
        .route("/console/approvals/{id}/withdraw", post(approvals::withdraw))
        .route("/console/connections", get(connections::list))
        .route("/console/connections/pair", post(connections::pair))
        .route("/console/connections/new", get(connections::ask_for_token).post(connections::make_token))
        .route("/console/connections/dead", get(connections::ask_to_prune).post(connections::prune))
        .route("/console/connections/{id}", get(connections::show).post(connections::change))
        .route("/console/connections/{id}/revoke", get(connections::ask_to_revoke).post(connections::revoke))
        .route("/console/connections/{id}/restore", post(connections::restore))
        .route("/console/start", get(first_steps::show))
        .route("/console/folders", get(folders::show).post(folders::choose))
        .route("/console/folders/new", post(folders::make))
        .route("/console/settings", get(settings::show))
        .route("/console/settings/paths/remove", post(settings::remove_path))
        .route("/console/settings/hosts", post(settings::add_host))
        .route("/console/settings/hosts/remove", post(settings::remove_host))
        .route("/console/settings/commands", post(settings::switch_commands))
        .route("/console/settings/sandbox", post(settings::switch_sandbox))
        .route("/console/settings/tunnel", post(settings::choose_tunnel))
        .route("/console/settings/history", post(settings::set_history))
        .route("/console/settings/autostart", post(settings::switch_autostart))
        .route("/console/settings/pause", post(settings::switch_pause))
        .route("/console/settings/quit", post(settings::quit))
        .route("/console/setup", get(setup::show).post(setup::reveal))
        .route("/console/sign-out", post(sign_in::sign_out))
        .route("/console/console.js", get(([page::SCRIPT_TYPE], include_str!("console.js"))))
        .route("/console/{*rest}", any(async || Problem::no_page()))
        .layer(middleware::from_fn_with_state(server.clone(), session_check::require))
        .route("/console/sign-in", get(sign_in::by_link).post(sign_in::by_token))
        .layer(middleware::from_fn_with_state(server.clone(), refuse_other_sites))
        .layer(middleware::from_fn_with_state(server.clone(), session_check::require_loopback))
        .layer(DefaultBodyLimit::max(page::MAX_FORM_BYTES))
}
