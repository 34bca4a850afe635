//! The route by which a server with no window makes way for another.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

use crate::web::server::{Shared, error};

pub async fn make_way(State(server): State<Shared>) -> Response {
    let Some(leave) = &server.fixed.make_way else {
        return error(StatusCode::CONFLICT, "another onputer is running with this config; use that one");
    };
    if !server.services.supervisor.active().is_empty() {
        let message = format!(
            "onputer is running with no window, as it does from login or for Claude Desktop, and has a command under \
             way; stop that at {}/console, and start again",
            server.config.local_origin()
        );
        return error(StatusCode::CONFLICT, &message);
    }
    leave.cancel();
    Json(json!({})).into_response()
}
