//! The MCP endpoints, which also answer for every path that has no route. A request is authenticated and read whole
//! here, before the `mcp` adapter sees it.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio_util::sync::CancellationToken;

use super::{Shared, auth, error, page};
use crate::{mcp, tools::Sender};

/// Why a request's body could not be read.
enum BodyError {
    TooLarge,
    BrokenOff,
}

pub async fn handle(State(server): State<Shared>, mut request: Request) -> Response {
    if request.method() == Method::GET && page::is_navigation(&request) {
        return server.no_such_page(&request);
    }
    let caller = match auth::authenticate(&server, request.headers(), request.uri().path()).await {
        Ok(caller) => caller,
        Err(auth::Refusal::Unavailable) => {
            let message = "the connections cannot be read; run `onputer doctor`";
            return server.refuse(request, StatusCode::SERVICE_UNAVAILABLE, message);
        }
        Err(auth::Refusal::Unauthorized { message, challenge }) => {
            let refusal = server.refuse(request, StatusCode::UNAUTHORIZED, message);
            return ([(header::WWW_AUTHENTICATE, challenge)], refusal).into_response();
        }
    };
    let format = match auth::endpoint(request.uri().path()) {
        Some((format, rest)) if !rest.contains('/') => format,
        _ => {
            let message =
                "there is nothing at this path; the endpoint is /compact/mcp for a chat, and /mcp for a program";
            return server.refuse(request, StatusCode::NOT_FOUND, message);
        }
    };
    if request.method() != Method::POST {
        // This is not logged as a refusal: clients routinely ask for an event stream, and carry on without one.
        let refusal = error(StatusCode::METHOD_NOT_ALLOWED, "this endpoint takes only POST");
        return ([(header::ALLOW, "POST")], refusal).into_response();
    }
    let mut body = match read_body(&mut request).await {
        Ok(body) => body,
        Err(BodyError::TooLarge) => {
            let mebibytes = mcp::MAX_REQUEST_BYTES >> 20;
            let message = format!("the request is above the limit of {mebibytes} MiB; send it in parts");
            return server.refuse(request, StatusCode::PAYLOAD_TOO_LARGE, &message);
        }
        Err(BodyError::BrokenOff) => {
            let message = "the upload stalled or broke off; send it again";
            return server.refuse(request, StatusCode::REQUEST_TIMEOUT, message);
        }
    };
    mcp::fill_null_arguments(&mut body);
    *request.body_mut() = body.into();
    remove_token(&mut request);
    accept_event_streams(request.headers_mut());

    // This future is dropped if the client goes, and the guard then tells the call.
    let has_left = CancellationToken::new();
    let _while_it_waits = has_left.clone().drop_guard();
    request.extensions_mut().insert(Arc::new(Sender { caller, format, has_left }));
    let response = server.mcp.handle(request).await;
    if response.status().is_client_error() {
        let fix =
            "the client must POST one JSON-RPC message as application/json, in a protocol revision that the server has";
        server.refusals.note(response.status(), fix);
    }
    response.map(Body::new)
}

async fn read_body(request: &mut Request) -> Result<Vec<u8>, BodyError> {
    let declared_bytes =
        request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared_bytes.is_some_and(|bytes| bytes > mcp::MAX_REQUEST_BYTES) {
        return Err(BodyError::TooLarge);
    }
    match Limited::new(request.body_mut(), mcp::MAX_REQUEST_BYTES).collect().await {
        Ok(body) => Ok(Vec::from(body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Err(BodyError::TooLarge),
        Err(_) => Err(BodyError::BrokenOff),
    }
}

/// rmcp keeps the URI and the headers, and may log them. Either of them may hold the token.
fn remove_token(request: &mut Request) {
    *request.uri_mut() = Uri::from_static("/mcp");
    request.headers_mut().remove(header::AUTHORIZATION);
}

/// Every reply is JSON, but rmcp insists that a client name event streams too. So they are named for any client that
/// takes JSON.
fn accept_event_streams(headers: &mut HeaderMap) {
    let takes_json = |accept: &HeaderValue| {
        let Ok(accept) = accept.to_str() else { return false };
        ["*/*", "application/*", "application/json"].iter().any(|kind| accept.contains(kind))
    };
    if !headers.contains_key(header::ACCEPT) || headers.get_all(header::ACCEPT).iter().any(takes_json) {
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    }
}
