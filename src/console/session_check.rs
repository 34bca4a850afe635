//! The checks that every page and form of the console passes. A loopback Host is not enough, because a proxy can
//! rewrite it.

use axum::body::{self, Body};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::uri::PathAndQuery;
use http::{Method, StatusCode};
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_base::secret;
use serde::Deserialize;

use super::frame::Frame;
use super::problem::Problem;
use super::{HOME, sign_in};
use crate::web::server::{Server, Shared, blocking};
use crate::web::visitor::Visitor;
use crate::web::{host, page};

/// The hidden fields of every form.
#[derive(Default, Deserialize)]
#[serde(default)]
struct HiddenFields {
    csrf: String,
    showing: Option<String>,
    /// The address of the page that held the form.
    from: Option<String>,
}

/// Browsers share cookies between ports, so two servers need two names.
pub fn cookie_name(server: &Server) -> String {
    format!("onputer_console_{}", server.config.port)
}

/// An address that a request names for going back to. Anything outside the console becomes its first page.
pub fn local_address(given: Option<&str>) -> String {
    match given.map(PathAndQuery::try_from) {
        Some(Ok(address)) if address.path() == HOME || address.path().starts_with("/console/") => address.to_string(),
        _ => HOME.to_owned(),
    }
}

pub async fn require_loopback(State(server): State<Shared>, request: Request, next: Next) -> Response {
    if server.config.console && host::is_loopback(&request) {
        next.run(request).await
    } else if page::is_navigation(&request) {
        server.no_such_page(&request)
    } else if server.config.console {
        server.refuse(request, StatusCode::NOT_FOUND, "the console opens only on the computer itself, at 127.0.0.1")
    } else {
        server.refuse(request, StatusCode::NOT_FOUND, "the console is off; set \"console\" to true to use it")
    }
}

/// Lets a request in only with a session, and a form only with that session's CSRF token. The handler is given a
/// `Frame`.
pub async fn require(State(server): State<Shared>, mut request: Request, next: Next) -> Response {
    let visitor = Visitor::of(&request);
    let path = request.uri().path().to_owned();
    let is_form = request.method() == Method::POST;
    let form = body::to_bytes(std::mem::take(request.body_mut()), page::MAX_FORM_BYTES).await.unwrap_or_default();
    let hidden_fields: HiddenFields = serde_html_form::from_bytes(&form).unwrap_or_default();
    let Some(session) = server.sessions.find(request.headers(), &cookie_name(&server)) else {
        return match hidden_fields.from {
            Some(from) if path != sign_in::SIGN_OUT => sign_in::after_lost_form(&from),
            _ if is_form => sign_in::ask(&server, &visitor, HOME),
            _ => sign_in::ask(&server, &visitor, &format!("{path}{}", visitor.query())),
        };
    };
    let mut frame = blocking(move || Frame::new(server, session, visitor, &path)).await;
    if is_form {
        frame.here = local_address(hidden_fields.from.as_deref());
        if !secret::is_same(hidden_fields.csrf.as_bytes(), frame.session.csrf.as_bytes()) {
            return Problem::new(StatusCode::FORBIDDEN, Phrase::new("form-out-of-date")).page(&frame);
        }
    }
    let fingerprint = ContentHash::of([request.uri().to_string().as_bytes(), b" ", &form].concat());
    *request.body_mut() = Body::from(form);
    request.extensions_mut().insert(frame.clone());
    let response = match hidden_fields.showing {
        Some(_) => frame.server.sessions.repeats.run_once(fingerprint, next.run(request)).await,
        None => next.run(request).await,
    };
    Problem::render_refusal(response, &frame)
}
