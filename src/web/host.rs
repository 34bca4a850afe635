//! The Host header of a request.

use axum::extract::Request;
use http::header;
use http::uri::Authority;

pub fn host(request: &Request) -> Option<Authority> {
    let authority = Authority::try_from(request.headers().get(header::HOST)?.as_bytes()).ok()?;
    if authority.as_str().contains('@') { None } else { Some(authority) }
}

pub fn host_name(request: &Request) -> Option<String> {
    host(request).map(|authority| authority.host().to_ascii_lowercase())
}

pub fn is_loopback(request: &Request) -> bool {
    matches!(host_name(request).as_deref(), Some("localhost" | "127.0.0.1" | "[::1]"))
}
