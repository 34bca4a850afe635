//! The route by which the command line gets a link that signs the owner in to the console.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

use crate::web::server::{Shared, error};

pub async fn issue(State(server): State<Shared>) -> Response {
    if !server.config.console {
        return error(StatusCode::NOT_FOUND, "the console is off; set \"console\" to true to use it");
    }
    Json(json!({"code": server.fixed.sign_in_links.issue_briefly()})).into_response()
}
