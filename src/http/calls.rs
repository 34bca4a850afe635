//! The MCP endpoints, which also answer for every path that has no route. A request is authenticated and read whole
//! here, before the `mcp` adapter sees it.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use http_body_util::BodyExt;
use onputer_tools::Sender;
use tokio_util::sync::CancellationToken;

use super::auth;
use crate::mcp;
use crate::mcp::limits::{Budget, Excess, MAX_LIGHT_BYTES, MAX_REQUEST_BYTES, Share, Weight};
use crate::web::page;
use crate::web::refusals::RefusalKind;
use crate::web::server::{Shared, discard_body, endpoint, error};

/// An upload holds its share of the budget, so it may not trickle in for ever.
const UPLOAD_TIME: Duration = Duration::from_mins(5);
/// No result is this large. A larger answer can only be quoting its request, such as the id, and would stay in
/// memory for as long as the client put off reading it.
const MAX_ANSWER_BYTES: u64 = 4 * 1024 * 1024;

/// Why a request's body was not taken.
#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error(transparent)]
    Excess(#[from] Excess),
    #[error("the upload stalled or broke off; send it again")]
    BrokenOff,
}

impl BodyError {
    fn status(&self) -> StatusCode {
        match self {
            Self::Excess(Excess::Bytes | Excess::Values(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Excess(Excess::Busy) => StatusCode::TOO_MANY_REQUESTS,
            Self::BrokenOff => StatusCode::REQUEST_TIMEOUT,
        }
    }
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
        Err(auth::Refusal::SignInBegins { message, challenge }) => {
            tracing::info!("asked a client to sign in: {message}");
            discard_body(request);
            return ([(header::WWW_AUTHENTICATE, challenge)], error(StatusCode::UNAUTHORIZED, message)).into_response();
        }
        Err(auth::Refusal::Unauthorized { message, challenge }) => {
            let refusal = server.refuse(request, StatusCode::UNAUTHORIZED, message);
            return ([(header::WWW_AUTHENTICATE, challenge)], refusal).into_response();
        }
    };
    let format = match endpoint(request.uri().path()) {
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
    let upload = tokio::time::timeout(UPLOAD_TIME, read_body(&mut request, &server.request_budget)).await;
    let (mut body, share) = match upload.unwrap_or(Err(BodyError::BrokenOff)) {
        Ok(read) => read,
        Err(problem) => return server.refuse(request, problem.status(), &problem.to_string()),
    };
    mcp::fill_null_arguments(&mut body);
    *request.body_mut() = body.into();
    remove_token(&mut request);
    accept_event_streams(request.headers_mut());

    // This future is dropped if the client goes, and the guard then tells the call.
    let has_left = CancellationToken::new();
    let _while_it_waits = has_left.clone().drop_guard();
    request.extensions_mut().insert(Arc::new(Sender { caller, format, has_left }));
    // A call goes on when its client leaves, so it is spawned to keep its share for that long.
    let answer = tokio::spawn(answer(server, request, share)).await;
    answer.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
}

async fn answer(server: Shared, request: Request, _share: Share) -> Response {
    let mut response = server.mcp.handle(request).await.map(Body::new);
    if response.body().size_hint().lower() > MAX_ANSWER_BYTES {
        response = error(StatusCode::BAD_REQUEST, "the request's id, or a name in it, is too long to be sent back");
    }
    if response.status().is_client_error() {
        let fix =
            "the client must POST one JSON-RPC message as application/json, in a protocol revision that the server has";
        server.refusals.note(RefusalKind::Request, response.status(), fix);
    }
    response
}

/// Reads a body that is within the limits. A large one gets its share of the budget before most of it is read.
async fn read_body(request: &mut Request, budget: &Budget) -> Result<(Vec<u8>, Share), BodyError> {
    let declared_bytes =
        request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    let most_bytes = declared_bytes.unwrap_or(MAX_REQUEST_BYTES);
    if most_bytes > MAX_REQUEST_BYTES {
        return Err(Excess::Bytes.into());
    }
    let mut body = Vec::new();
    let mut share = None;
    while let Some(frame) = request.body_mut().frame().await {
        let Ok(data) = frame.map_err(|_| BodyError::BrokenOff)?.into_data() else { continue };
        if body.len() + data.len() > most_bytes {
            return Err(Excess::Bytes.into());
        }
        body.extend_from_slice(&data);
        if body.len() > MAX_LIGHT_BYTES && share.is_none() {
            share = Some(budget.take(Weight::at_most(most_bytes)).await?);
        }
    }
    let weight = Weight::of(&body)?;
    let mut share = match share {
        Some(share) => share,
        None => budget.take(weight).await?,
    };
    share.shrink_to(weight);
    Ok((body, share))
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
