//! The route by which a server that was started for stdio clients makes way for one with a window.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router, middleware};
use http::StatusCode;
use serde_json::json;

use super::auth;
use crate::web::server::{Shared, error};

pub fn routes(server: &Shared) -> Router<Shared> {
    let owners_only = middleware::from_fn_with_state(server.clone(), auth::require_owner);
    Router::new().route("/handover", post(make_way)).route_layer(owners_only)
}

async fn make_way(State(server): State<Shared>) -> Response {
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
