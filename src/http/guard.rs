//! The checks that every request passes first. They keep out web pages that the owner happens to visit.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderName, Method, StatusCode, header, uri::Authority};
use serde_json::json;
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::Server;
use crate::text::first_chars;

const ALLOWED_HEADERS: [&str; 7] =
    ["authorization", "content-type", "mcp-protocol-version", "mcp-session-id", "accept", "mcp-method", "mcp-name"];

pub async fn check(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    if server.closing.is_cancelled() {
        return super::error(StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down");
    }
    if let Some(problem) = foreign_host(&server, &request) {
        let message = server.note_refusal(request, StatusCode::FORBIDDEN, &problem);
        return (StatusCode::FORBIDDEN, Json(json!({"error": message, "code": super::FOREIGN_HOST}))).into_response();
    }
    if let Some(problem) = foreign_origin(&server, &request) {
        return server.refuse(request, StatusCode::FORBIDDEN, &problem);
    }
    let is_preflight = request.method() == Method::OPTIONS;
    let mut response = next.run(request).await;
    if is_preflight {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    response
}

/// For inside [`check`], which has refused every origin that is not allowed.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods([Method::POST, Method::GET, Method::DELETE, Method::OPTIONS])
        .allow_headers(ALLOWED_HEADERS.map(HeaderName::from_static))
        .expose_headers([header::WWW_AUTHENTICATE])
        .vary([header::ORIGIN])
}

pub fn host_name(request: &Request) -> Option<String> {
    let authority = Authority::try_from(request.headers().get(header::HOST)?.as_bytes()).ok()?;
    (!authority.as_str().contains('@')).then(|| authority.host().to_ascii_lowercase())
}

fn foreign_host(server: &Server, request: &Request) -> Option<String> {
    match host_name(request) {
        Some(host) if server.config.allows_host(&host) => None,
        Some(host) => Some(format!(
            "the host {host} is not allowed; if it is your tunnel, restart with --public-url https://{host} (or add it to allowedHosts)",
            host = first_chars(&host, 255)
        )),
        None => Some("the Host header is missing or malformed; check the proxy's settings".to_owned()),
    }
}

/// Only our own pages have it, since the host has been checked. A proxy may rewrite the host, but not the origin.
pub fn is_own_origin(server: &Server, request: &Request, origin: &str) -> bool {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    server.config.public_url.as_deref() == Some(origin)
        || origin.strip_prefix("http://").is_some_and(|own| Some(own) == host)
}

fn foreign_origin(server: &Server, request: &Request) -> Option<String> {
    let mut origins =
        request.headers().get_all(header::ORIGIN).iter().map(|origin| String::from_utf8_lossy(origin.as_bytes()));
    let is_listed = |origin: &str| server.config.allowed_origins.iter().any(|allowed| allowed == origin);
    let foreign =
        origins.find(|origin| !origin.is_empty() && !is_listed(origin) && !is_own_origin(server, request, origin))?;
    Some(format!(
        "the origin {} is not allowed; if you trust that site with your token, add it to allowedOrigins",
        first_chars(&foreign, 255)
    ))
}
