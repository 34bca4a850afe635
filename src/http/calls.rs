//! The MCP endpoints, which also answer for every path that has no route. A request is authenticated and read whole
//! here, before the `mcp` adapter sees it.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{HeaderValue, Method, StatusCode, Uri, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio_util::sync::CancellationToken;

use super::{Shared, auth, error, page};
use crate::{mcp, tools::Sender};

pub async fn handle(State(server): State<Shared>, mut request: Request) -> Response {
    if request.method() == Method::GET && page::is_navigation(&request) {
        return server.no_such_page(&request);
    }
    let caller = match auth::authenticate(&server, request.headers(), request.uri().path()).await {
        Ok(caller) => caller,
        Err(auth::Refusal::Unavailable) => {
            return server.refuse(
                request,
                StatusCode::SERVICE_UNAVAILABLE,
                "the connections cannot be read; run `onputer doctor`",
            );
        }
        Err(auth::Refusal::Unauthorized(message, challenge)) => {
            return (
                [(header::WWW_AUTHENTICATE, challenge)],
                server.refuse(request, StatusCode::UNAUTHORIZED, message),
            )
                .into_response();
        }
    };
    let Some((format, _)) = auth::endpoint(request.uri().path()).filter(|(_, rest)| !rest.contains('/')) else {
        let message = "there is nothing at this path; the endpoint is /compact/mcp for a chat, and /mcp for a program";
        return server.refuse(request, StatusCode::NOT_FOUND, message);
    };
    if request.method() != Method::POST {
        // Clients routinely ask for an event stream, and carry on without one.
        return ([(header::ALLOW, "POST")], error(StatusCode::METHOD_NOT_ALLOWED, "this endpoint takes only POST"))
            .into_response();
    }
    let too_large =
        || format!("the request is above the limit of {} MiB; send it in parts", mcp::MAX_REQUEST_BYTES >> 20);
    let length =
        request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if length > Some(mcp::MAX_REQUEST_BYTES) {
        return server.refuse(request, StatusCode::PAYLOAD_TOO_LARGE, &too_large());
    }
    let mut message = match Limited::new(request.body_mut(), mcp::MAX_REQUEST_BYTES).collect().await {
        Ok(body) => Vec::from(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            return server.refuse(request, StatusCode::PAYLOAD_TOO_LARGE, &too_large());
        }
        Err(_) => {
            return server.refuse(
                request,
                StatusCode::REQUEST_TIMEOUT,
                "the upload stalled or broke off; send it again",
            );
        }
    };
    mcp::fill_null_arguments(&mut message);
    *request.body_mut() = message.into();
    // rmcp keeps the URI and the headers, and may log them.
    *request.uri_mut() = Uri::from_static("/mcp");
    // This future is dropped if the client goes.
    let has_left = CancellationToken::new();
    let _while_it_waits = has_left.clone().drop_guard();
    request.extensions_mut().insert(Arc::new(Sender { caller, format, has_left }));
    let headers = request.headers_mut();
    headers.remove(header::AUTHORIZATION);
    // Every reply is JSON, but rmcp insists that a client name event streams too.
    let takes_json = |accept: &HeaderValue| {
        ["*/*", "application/*", "application/json"]
            .iter()
            .any(|kind| accept.to_str().is_ok_and(|accept| accept.contains(kind)))
    };
    if !headers.contains_key(header::ACCEPT) || headers.get_all(header::ACCEPT).iter().any(takes_json) {
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    }
    let response = server.mcp.handle(request).await;
    if response.status().is_client_error() {
        let fix =
            "the client must POST one JSON-RPC message as application/json, in a protocol revision that the server has";
        server.refusals.note(response.status(), fix);
    }
    response.map(Body::new)
}
