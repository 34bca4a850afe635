//! Signing in. A loopback Host is not enough, because a proxy can rewrite it.

use std::time::{Duration, Instant};

use askama::Template;
use axum::{
    Extension, Form,
    body::{self, Body},
    extract::{Query, Request, State},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use http::{HeaderMap, Method, StatusCode, header};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::{
    hash::ContentHash,
    http::{Server, Shared, guard, page},
    secret,
};

const SESSION_TIME: Duration = Duration::from_secs(12 * 60 * 60);
const MAX_SESSIONS: usize = 32;

/// They end with the server.
pub struct Sessions {
    /// The code in the banner's link, until it is used.
    link_code: Mutex<Option<String>>,
    open: Mutex<Vec<Session>>,
}

#[derive(Clone)]
pub struct Session {
    cookie_hash: ContentHash,
    /// Every form carries it.
    pub csrf: String,
    expires_at: Instant,
}

impl Sessions {
    pub fn new(link_code: Option<String>) -> Self {
        Self { link_code: link_code.into(), open: Mutex::default() }
    }
}

#[derive(Template)]
#[template(path = "console/sign_in.html")]
struct SignIn {
    problem: Option<&'static str>,
}

/// Browsers share cookies between ports, so two servers need two names.
fn cookie_name(server: &Server) -> String {
    format!("onputer_console_{}", server.config.port)
}

fn find(server: &Server, headers: &HeaderMap) -> Option<Session> {
    let (name, open) = (cookie_name(server), server.sessions.open.lock());
    let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let mut hashes = cookies
        .filter_map(|cookie| cookie.trim_ascii().strip_prefix(name.as_bytes())?.strip_prefix(b"="))
        .map(ContentHash::of);
    hashes
        .find_map(|hash| open.iter().find(|session| session.cookie_hash == hash && Instant::now() < session.expires_at))
        .cloned()
}

pub async fn require_loopback(State(server): State<Shared>, request: Request, next: Next) -> Response {
    match guard::host_name(&request).as_deref() {
        _ if !server.config.console => {
            server.refuse(request, StatusCode::NOT_FOUND, "the console is off; set \"console\" to true to use it")
        }
        Some("localhost" | "127.0.0.1" | "[::1]") => next.run(request).await,
        _ => {
            server.refuse(request, StatusCode::NOT_FOUND, "the console opens only on the computer itself, at 127.0.0.1")
        }
    }
}

pub async fn require(State(server): State<Shared>, mut request: Request, next: Next) -> Response {
    #[derive(Deserialize)]
    struct Proof {
        csrf: String,
    }
    let Some(session) = find(&server, request.headers()) else {
        return page::render(StatusCode::UNAUTHORIZED, &SignIn { problem: None });
    };
    if request.method() == Method::POST {
        let form = body::to_bytes(std::mem::take(request.body_mut()), page::MAX_FORM_BYTES).await.unwrap_or_default();
        if !serde_html_form::from_bytes::<Proof>(&form)
            .is_ok_and(|proof| secret::is_same(proof.csrf.as_bytes(), session.csrf.as_bytes()))
        {
            return page::notice(
                StatusCode::FORBIDDEN,
                "This form is out of date",
                "Nothing was done. Go back, reload the page, and try again.",
            );
        }
        *request.body_mut() = Body::from(form);
    }
    request.extensions_mut().insert(session);
    next.run(request).await
}

#[derive(Deserialize)]
pub struct Secret {
    #[serde(default, alias = "code")]
    token: String,
}

pub async fn sign_in_by_link(
    State(server): State<Shared>,
    headers: HeaderMap,
    Query(Secret { token }): Query<Secret>,
) -> Response {
    let is_right =
        server.sessions.link_code.lock().take_if(|code| secret::is_same(token.as_bytes(), code.as_bytes())).is_some();
    match is_right {
        false if find(&server, &headers).is_some() => Redirect::to("/console").into_response(),
        _ => admit(&server, is_right, "That link has been used, or is from an earlier start. Sign in with the token."),
    }
}

pub async fn sign_in_by_token(State(server): State<Shared>, Form(Secret { token }): Form<Secret>) -> Response {
    admit(
        &server,
        secret::is_same(token.trim().as_bytes(), server.config.token.as_bytes()),
        "That is not the token in connection.txt.",
    )
}

fn admit(server: &Server, is_right: bool, problem: &'static str) -> Response {
    if !is_right {
        server.refusals.note(StatusCode::UNAUTHORIZED, &format!("console: {problem}"));
        return page::render(StatusCode::UNAUTHORIZED, &SignIn { problem: Some(problem) });
    }
    let (cookie, mut open) = (secret::generate(), server.sessions.open.lock());
    open.insert(
        0,
        Session {
            cookie_hash: ContentHash::of(&cookie),
            csrf: secret::generate(),
            expires_at: Instant::now() + SESSION_TIME,
        },
    );
    open.truncate(MAX_SESSIONS);
    let cookie = format!("{}={cookie}; Path=/console; HttpOnly; SameSite=Strict", cookie_name(server));
    ([(header::SET_COOKIE, cookie)], Redirect::to("/console")).into_response()
}

pub async fn sign_out(State(server): State<Shared>, Extension(session): Extension<Session>) -> Redirect {
    server.sessions.open.lock().retain(|open| open.cookie_hash != session.cookie_hash);
    Redirect::to("/console")
}
