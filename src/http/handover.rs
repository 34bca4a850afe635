//! The route by which a server that was started for stdio clients makes way for one with a window.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

use crate::web::server::{Shared, error};

pub async fn make_way(State(server): State<Shared>) -> Response {
    let Some(leave) = &server.make_way else {
        return error(StatusCode::CONFLICT, "another onputer is running with this config; use that one");
    };
    if !server.services.supervisor.active().is_empty() {
        let message = format!(
            "onputer is running for a stdio client, such as Claude Desktop, and has a command under way; stop that at \
             {}/console, or quit the client, and start again",
            server.config.local_origin()
        );
        return error(StatusCode::CONFLICT, &message);
    }
    leave.cancel();
    Json(json!({})).into_response()
}
