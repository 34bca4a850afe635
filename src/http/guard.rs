//! The checks that every request passes first. They keep out web pages that the owner happens to visit.

use axum::Json;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderName, Method, StatusCode, header};
use onputer_base::text::first_chars;
use serde_json::json;
use tower_http::cors::{AllowOrigin, CorsLayer};
use url::Url;

use super::oauth;
use crate::web::host::{host, host_name, is_loopback};
use crate::web::page;
use crate::web::server::{Server, Shared, endpoint, error, is_own_origin};

const HTTPS_PORT: u16 = 443;
const MAX_SHOWN_CHARS: usize = 255;
/// The chats' own servers may send these origins with their requests.
const CHAT_ORIGINS: [&str; 2] = ["https://claude.ai", "https://chatgpt.com"];
const ALLOWED_HEADERS: [&str; 7] =
    ["authorization", "content-type", "mcp-protocol-version", "mcp-session-id", "accept", "mcp-method", "mcp-name"];

pub async fn check(State(server): State<Shared>, request: Request, next: Next) -> Response {
    if server.fixed.closing.is_cancelled() {
        return error(StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down");
    }
    if let Some(problem) = foreign_host(&server, &request) {
        if page::is_navigation(&request) {
            return server.refuse(request, StatusCode::FORBIDDEN, &problem);
        }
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

/// This layer allows whatever origin asks, so it must lie inside [`check`], which has refused the foreign ones.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods([Method::POST, Method::GET, Method::DELETE, Method::OPTIONS])
        .allow_headers(ALLOWED_HEADERS.map(HeaderName::from_static))
        .expose_headers([header::WWW_AUTHENTICATE])
        .vary([header::ORIGIN])
}

fn foreign_host(server: &Server, request: &Request) -> Option<String> {
    let (Some(authority), Some(name)) = (host(request), host_name(request)) else {
        return Some("the Host header is missing or malformed; check the proxy's settings".to_owned());
    };
    if server.config.allows_host(&name) {
        return None;
    }
    let name = first_chars(&name, MAX_SHOWN_CHARS);
    let address = match authority.port_u16() {
        Some(HTTPS_PORT) => name.to_owned(),
        Some(port) => format!("{name}:{port}"),
        // Some proxies leave the port out of the header.
        None => format!("{name} (with its :port, if the tunnel's address has one)"),
    };
    let mut advice = format!(
        "the host {name} is not allowed; if it is your tunnel, set publicUrl in the config, or start with \
         --public-url https://{address}"
    );
    // Without a public URL there is no OAuth, so `allowedHosts` alone would let a chat in only to fail at its sign-in.
    if let Some(public) = &server.config.public_url {
        advice += &format!("; only if your proxy sends this name for requests to {public}, add it to allowedHosts");
    }
    Some(advice)
}

/// Whether the request came through the tunnel, to a route that chats call. Anyone on the internet can reach such a
/// route, and no cookie counts there, so a chat's page gains nothing by calling it from the owner's browser.
fn is_for_chats(server: &Server, request: &Request) -> bool {
    let path = request.uri().path();
    let is_public = server.config.public_url.is_some() && !is_loopback(request);
    is_public && (endpoint(path).is_some() || oauth::is_for_programs(path))
}

fn foreign_origin(server: &Server, request: &Request) -> Option<String> {
    let mut origins =
        request.headers().get_all(header::ORIGIN).iter().map(|origin| String::from_utf8_lossy(origin.as_bytes()));
    let is_listed = |origin: &str| {
        server.config.allowed_origins.iter().any(|allowed| allowed == origin)
            || (CHAT_ORIGINS.contains(&origin) && is_for_chats(server, request))
    };
    let foreign =
        origins.find(|origin| !origin.is_empty() && !is_listed(origin) && !is_own_origin(server, request, origin))?;
    let shown = first_chars(&foreign, MAX_SHOWN_CHARS);
    let is_own_tunnel = Url::parse(&foreign)
        .is_ok_and(|url| url.scheme() == "https" && url.host_str() == host_name(request).as_deref());
    Some(if is_own_tunnel {
        format!(
            "the origin {shown} is not the public URL; if it is your tunnel, set publicUrl in the config, or start \
             with --public-url {shown}"
        )
    } else {
        format!("the origin {shown} is not allowed; if you trust that site with your token, add it to allowedOrigins")
    })
}
