//! The HTTP server: accepting connections, the checks that every request passes, and the routes outside the console.

mod accept;
mod approvals;
mod auth;
mod calls;
mod guard;
mod handover;
mod oauth;
mod sign_in_link;
mod site;

use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::routing::{any, get, post};
use axum::{Json, Router, middleware};
use http::{HeaderValue, StatusCode, header};
use serde_json::json;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

use crate::console;
use crate::web::page;
use crate::web::server::{Shared, error};

pub use site::{Setup, Site};

/// The `code` beside the `error` of a request whose Host is not allowed, by which `onputer doctor` knows it.
pub const FOREIGN_HOST: &str = "foreign_host";
/// How long an upload may pause.
const STALL_TIME: Duration = Duration::from_secs(20);
fn router(server: &Shared) -> Router {
    let sign_in = match &server.authority {
        Some(authority) => oauth::routes(server, authority.clone()),
        None => Router::new(),
    };
    let owners_only = Router::new()
        .route("/approvals", get(approvals::list))
        .route("/approvals/{id}", post(approvals::answer))
        .route("/sign-in-links", post(sign_in_link::issue))
        .route("/handover", post(handover::make_way))
        .route_layer(middleware::from_fn_with_state(server.clone(), auth::require_owner))
        .layer(DefaultBodyLimit::max(page::MAX_FORM_BYTES));
    sign_in
        .merge(console::routes(server))
        .merge(owners_only)
        .merge(page::assets())
        .route("/mcp", any(calls::handle))
        .route("/health", any(async || Json(json!({"name": "onputer", "status": "ok"}))))
        // A 401 here would send a client that has the token URL off to look for OAuth.
        .route("/.well-known/{*rest}", any(async || error(StatusCode::NOT_FOUND, "not found")))
        .fallback(calls::handle)
        .layer(guard::cors())
        .layer(middleware::from_fn_with_state(server.clone(), guard::check))
        .layer(RequestBodyTimeoutLayer::new(STALL_TIME))
        .layer(CatchPanicLayer::custom(|_| {
            error(StatusCode::INTERNAL_SERVER_ERROR, "a fault in onputer ended this request")
        }))
        .layer(SetResponseHeaderLayer::overriding(header::CACHE_CONTROL, HeaderValue::from_static("no-store")))
        .with_state(server.clone())
}
