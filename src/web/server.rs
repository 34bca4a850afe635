//! The state that every request is answered from, and the refusal of a request.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use http::{Method, StatusCode, header};
use http_body_util::BodyExt;
use onputer_base::locale::Phrase;
use onputer_base::text;
use onputer_process::Autostart;
use onputer_tools::config::{COMPACT_PATH, Config};
use onputer_tools::connections::{Authority, PairingNotice};
use onputer_tools::services::Services;
use onputer_tools::{Dispatcher, Format};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::config_editor::ConfigEditor;
use super::console_sessions::Sessions;
use super::refusals::{RefusalKind, Refusals};
use super::sign_in_links::SignInLinks;
use super::visitor::Visitor;
use super::{host, page};
use crate::mcp;

/// How long the body of a refused request is read and thrown away. Closing on a client that is still sending resets the
/// connection, and the client would never see why it was refused.
const DISCARD_TIME: Duration = Duration::from_secs(2);

/// All that is needed to answer a request, under one state of the settings. A change of the settings makes another.
#[derive(Clone)]
pub struct Server {
    pub config: Config,
    pub services: Arc<Services>,
    pub dispatcher: Arc<Dispatcher>,
    pub warnings: Vec<Phrase>,
    pub tunnel: Option<Phrase>,
    pub mcp: mcp::Endpoint,
    pub request_budget: mcp::limits::Budget,
    /// The OAuth server, which exists only while there is a public address.
    pub authority: Option<Arc<Authority>>,
    pub sessions: Arc<Sessions>,
    pub refusals: Arc<Refusals>,
    pub fixed: Arc<FixedSetup>,
}

/// What stays the same for as long as the server runs.
pub struct FixedSetup {
    pub sign_in_links: Arc<SignInLinks>,
    /// Shows a pairing code to the owner. `None` if there is no terminal to show it in.
    pub announce_pairing: Option<fn(&PairingNotice)>,
    pub config_editor: ConfigEditor,
    pub autostart: Autostart,
    /// Whether a flag has decided on this run's tunnel, or this run starts none, whatever the config says.
    pub is_tunnel_fixed: bool,
    /// Whether the server has started at login.
    pub is_in_background: bool,
    /// Cancelling this ends the server. Only a server with no window has it.
    pub make_way: Option<CancellationToken>,
    pub closing: CancellationToken,
}

pub type Shared = Arc<Server>;

/// Refuses other sites. Not even one in `allowedOrigins` may frame these pages, read them or post to them.
pub async fn refuse_other_sites(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let says = move |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let is_foreign = says("origin").is_some_and(|origin| !is_own_origin(&server, &request, origin))
        || (request.method() != Method::GET && says("sec-fetch-site").is_some_and(|site| site != "same-origin"))
        || matches!(says("sec-fetch-dest"), Some("iframe" | "frame" | "embed" | "object"));
    if is_foreign {
        let message = "another site tried to frame or post to one of onputer's pages; open the page directly";
        return server.refuse(request, StatusCode::FORBIDDEN, message);
    }
    next.run(request).await
}

/// Whether `origin` is that of our own pages: the public URL, or the request's host, which has been checked already.
/// Both are tried because a proxy may rewrite the host, but does not rewrite the origin.
pub fn is_own_origin(server: &Server, request: &Request, origin: &str) -> bool {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    server.config.public_url.as_deref() == Some(origin)
        || origin.strip_prefix("http://").is_some_and(|own| Some(own) == host)
}

/// Runs work that may wait for the disk on a blocking thread. If the work panics, so does the request.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
}

pub fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": message}))).into_response()
}

impl Server {
    /// The OAuth sign-ins that wait for the owner, the latest first.
    pub fn waiting_sign_ins(&self) -> Vec<PairingNotice> {
        match &self.authority {
            Some(authority) => authority.waiting(jiff::Timestamp::now()),
            None => Vec::new(),
        }
    }

    /// Answers with the cause and its fix, and logs them. The path is never logged: it may hold the token.
    pub fn refuse(&self, request: Request, status: StatusCode, message: &str) -> Response {
        if !page::is_navigation(&request) {
            return error(status, &self.note_refusal(request, status, message));
        }
        let frame = &Visitor::of(&request);
        let message = Phrase::verbatim(self.note_refusal(request, status, message));
        frame.render(
            status,
            &page::Notice { frame, title: Phrase::new("refused-title"), message, cause: None, links_to_console: false },
        )
    }

    /// Answers a person who has opened, in a browser, an address that is not a page.
    pub fn no_such_page(&self, request: &Request) -> Response {
        let has_console = self.config.console && host::is_loopback(request);
        let path = request.uri().path();
        if has_console && path == "/" {
            return Redirect::to("/console").into_response();
        }
        let message = match endpoint(path) {
            Some(_) => Phrase::new("address-for-chats"),
            None if has_console => Phrase::new("address-unknown"),
            None if self.config.console => Phrase::new("address-not-local").with("port", self.config.port),
            None => Phrase::new("address-console-off"),
        };
        let frame = &Visitor::of(request);
        let notice =
            page::Notice { frame, title: Phrase::new("no-page"), message, cause: None, links_to_console: has_console };
        frame.render(StatusCode::NOT_FOUND, &notice)
    }

    /// Logs a refusal and discards the request's body. Gives the message with its secrets masked, so that it can be
    /// shown.
    pub fn note_refusal(&self, request: Request, status: StatusCode, message: &str) -> String {
        let message = text::printable(&self.services.redactor.mask(message));
        self.refusals.note(RefusalKind::Request, status, &message);
        discard_body(request);
        message
    }
}

/// Reads a body that is not wanted, since a client that is still sending it would miss the answer.
pub fn discard_body(request: Request) {
    // A client that sent `Expect` waits before it uploads, and reading the body would tell it to begin.
    if !request.headers().contains_key(header::EXPECT) {
        let mut body = request.into_body();
        let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
        tokio::spawn(tokio::time::timeout(DISCARD_TIME, discard));
    }
}

/// The format of the endpoint that a path belongs to, and the rest of the path without the slashes at its ends.
pub fn endpoint(path: &str) -> Option<(Format, &str)> {
    let (format, rest) = match path.strip_prefix(COMPACT_PATH) {
        Some(rest) => (Format::Compact, rest),
        None => (Format::Json, path.strip_prefix("/mcp")?),
    };
    let rest = rest.strip_suffix('/').unwrap_or(rest);
    if rest.is_empty() {
        return Some((format, ""));
    }
    Some((format, rest.strip_prefix('/')?))
}
