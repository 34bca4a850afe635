//! Who is calling.

use axum::extract::Request;
use http::header;

use crate::{config::Config, secret};

/// What follows `/mcp/`, less a trailing slash; empty for `/mcp` itself, and `None` for any other path.
pub fn mcp_path_rest(path: &str) -> Option<&str> {
    let rest = path.strip_prefix("/mcp")?;
    let rest = rest.strip_suffix('/').unwrap_or(rest);
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// A bearer header, if there is one, is the credential, and the path is not consulted.
pub fn authenticate(config: &Config, request: &Request) -> Result<(), &'static str> {
    let header = request.headers().get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
    let bearer =
        header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")).map(|(_, token)| token.trim_ascii());
    match bearer.or_else(|| mcp_path_rest(request.uri().path()).map(str::as_bytes)) {
        None | Some([]) => {
            Err("no token; send `Authorization: Bearer <token>` or use the token URL, both in connection.txt")
        }
        Some(token) if secret::is_same(token, config.token.as_bytes()) => Ok(()),
        Some(_) => Err("wrong token; copy the current one from connection.txt"),
    }
}
