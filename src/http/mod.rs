//! The HTTP server: the only user of axum.

mod accept;
mod access_form;
mod approvals;
mod auth;
mod calls;
mod console;
mod guard;
mod handover;
mod oauth;
mod page;
mod reader;
mod refusals;
mod site;

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::Request,
    middleware,
    response::{IntoResponse, Redirect, Response},
    routing::any,
};
use http::{HeaderValue, StatusCode, header};
use http_body_util::BodyExt;
use serde_json::json;
pub use site::{Fixtures, Setup, Site};
use tokio_util::sync::CancellationToken;
use tower_http::{catch_panic::CatchPanicLayer, set_header::SetResponseHeaderLayer, timeout::RequestBodyTimeoutLayer};

use onputer_base::{locale::Phrase, text};
use onputer_tools::{
    Dispatcher,
    config::Config,
    connections::{Authority, PairingNotice},
    services::Services,
};

use crate::mcp;

/// The `code` beside the `error` of a request whose Host is not allowed, by which `onputer doctor` knows it.
pub const FOREIGN_HOST: &str = "foreign_host";
/// How long an upload may pause.
const STALL_TIME: Duration = Duration::from_secs(20);
/// How long the body of a refused request is read and thrown away. Closing on a client that is still sending resets the
/// connection, and the client would never see why it was refused.
const DISCARD_TIME: Duration = Duration::from_secs(2);

/// All that is needed to answer a request, under one state of the settings. A change of the settings makes another.
struct Server {
    config: Config,
    services: Arc<Services>,
    dispatcher: Arc<Dispatcher>,
    warnings: Vec<Phrase>,
    tunnel: Option<Phrase>,
    mcp: mcp::Endpoint,
    request_budget: mcp::limits::Budget,
    /// The OAuth server, which exists only while there is a public address.
    authority: Option<Arc<Authority>>,
    announce_pairing: Option<fn(&PairingNotice)>,
    sessions: Arc<console::Sessions>,
    refusals: Arc<refusals::Refusals>,
    make_way: Option<CancellationToken>,
    closing: CancellationToken,
}

type Shared = Arc<Server>;

fn router(server: &Shared) -> Router {
    let sign_in = match &server.authority {
        Some(authority) => oauth::routes(server, authority.clone()),
        None => Router::new(),
    };
    sign_in
        .merge(console::routes(server))
        .merge(approvals::routes(server))
        .merge(handover::routes(server))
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

/// Runs work that may wait for the disk on a blocking thread. If the work panics, so does the request.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
}

fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": message}))).into_response()
}

impl Server {
    /// Answers with the cause and its fix, and logs them. The path is never logged: it may hold the token.
    fn refuse(&self, request: Request, status: StatusCode, message: &str) -> Response {
        if !page::is_navigation(&request) {
            return error(status, &self.note_refusal(request, status, message));
        }
        let frame = &reader::Reader::of(&request);
        let message = Phrase::verbatim(self.note_refusal(request, status, message));
        page::Notice { frame, title: Phrase::new("refused-title"), message, way_on: None }.respond(status)
    }

    /// Answers a person who has opened, in a browser, an address that is not a page.
    fn no_such_page(&self, request: &Request) -> Response {
        let has_console = self.config.console && guard::is_loopback(request);
        let path = request.uri().path();
        if has_console && path == "/" {
            return Redirect::to("/console").into_response();
        }
        let message = match auth::endpoint(path) {
            Some(_) => Phrase::new("address-for-chats"),
            None if has_console => Phrase::new("address-unknown"),
            None if self.config.console => Phrase::new("address-not-local").with("port", self.config.port),
            None => Phrase::new("address-console-off"),
        };
        let way_on = if has_console {
            Some(page::Button { address: "/console", label: Phrase::new("open-console") })
        } else {
            None
        };
        let notice =
            page::Notice { frame: &reader::Reader::of(request), title: Phrase::new("no-page"), message, way_on };
        notice.respond(StatusCode::NOT_FOUND)
    }

    /// Logs a refusal and discards the request's body. Gives the message with its secrets masked, so that it can be
    /// shown.
    fn note_refusal(&self, request: Request, status: StatusCode, message: &str) -> String {
        let message = text::printable(&self.services.redactor.mask(message));
        self.refusals.note(status, &message);
        // A client that sent `Expect` waits before it uploads, and reading the body would tell it to begin.
        if !request.headers().contains_key(header::EXPECT) {
            let mut body = request.into_body();
            let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(tokio::time::timeout(DISCARD_TIME, discard));
        }
        message
    }
}
