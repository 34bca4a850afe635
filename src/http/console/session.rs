//! The owner's sessions, and the check that every page and form passes. A loopback Host is not enough, because a proxy
//! can rewrite it.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::{self, Body},
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, Method, StatusCode, uri::PathAndQuery};
use parking_lot::Mutex;
use serde::Deserialize;

use onputer_base::{hash::ContentHash, locale::Phrase, secret};

use super::{HOME, frame::Frame, problem::Problem, repeats::Repeats, sign_in};
use crate::http::{
    Server, Shared, blocking, guard, page,
    reader::{Reader, cookies},
};

pub const NOTICE_PARAMETER: &str = "notice";
const SESSION_TIME: Duration = Duration::from_secs(12 * 60 * 60);
const MAX_SESSIONS: usize = 32;
/// A notice may hold a secret, which a reload shows again for this long.
const NOTICE_TIME: Duration = Duration::from_secs(10 * 60);
const MAX_NOTICES: usize = 32;

/// The sessions are kept in memory, so they end with the server.
pub struct Sessions {
    /// The code in the banner's link, until it is used.
    link_code: Mutex<Option<String>>,
    open: Mutex<Vec<Session>>,
    repeats: Repeats,
}

#[derive(Clone)]
pub struct Session {
    cookie_hash: ContentHash,
    /// Every form carries this secret, which another site cannot know.
    pub csrf: String,
    expires_at: Instant,
    notices: Arc<Mutex<VecDeque<KeptNotice>>>,
}

/// What a form has to say on the page that it leads to. The address holds only its id.
#[derive(Clone)]
pub enum Notice {
    Done(Phrase),
    Warning(Phrase),
    PairingCode(String),
    NewToken { name: String, token: String },
    ShowSecrets,
}

struct KeptNotice {
    id: String,
    expires_at: Instant,
    notice: Notice,
}

/// The hidden fields of every form.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    csrf: String,
    showing: Option<String>,
    /// The address of the page that held the form.
    from: Option<String>,
}

impl Sessions {
    pub fn new(link_code: Option<String>) -> Self {
        Self { link_code: link_code.into(), open: Mutex::default(), repeats: Repeats::default() }
    }

    pub(super) fn spend_link(&self, given: &str) -> bool {
        self.link_code.lock().take_if(|code| secret::is_same(given.as_bytes(), code.as_bytes())).is_some()
    }

    /// Opens a session, and gives it with the value for its cookie. Only the hash of that value is kept.
    pub(super) fn begin(&self) -> (Session, String) {
        let cookie = secret::generate();
        let session = Session {
            cookie_hash: ContentHash::of(&cookie),
            csrf: secret::generate(),
            expires_at: Instant::now() + SESSION_TIME,
            notices: Arc::default(),
        };
        let mut open = self.open.lock();
        open.insert(0, session.clone());
        open.truncate(MAX_SESSIONS);
        (session, cookie)
    }

    pub(super) fn end(&self, session: &Session) {
        self.open.lock().retain(|open| open.cookie_hash != session.cookie_hash);
    }
}

impl Session {
    pub fn find(server: &Server, headers: &HeaderMap) -> Option<Self> {
        let name = cookie_name(server);
        let open = server.sessions.open.lock();
        let is_valid = |hash, session: &Self| session.cookie_hash == hash && Instant::now() < session.expires_at;
        let mut hashes = cookies(headers, &name).map(ContentHash::of);
        hashes.find_map(|hash| open.iter().find(|session| is_valid(hash, session))).cloned()
    }

    pub fn address_with(&self, address: &str, notice: Notice) -> String {
        let id = hex::encode(secret::random::<4>());
        let mut notices = self.notices.lock();
        notices.push_front(KeptNotice { id: id.clone(), expires_at: Instant::now() + NOTICE_TIME, notice });
        notices.truncate(MAX_NOTICES);
        format!("{address}{}{NOTICE_PARAMETER}={id}", if address.contains('?') { '&' } else { '?' })
    }

    pub fn notice(&self, id: &str) -> Option<Notice> {
        let mut notices = self.notices.lock();
        notices.retain(|kept| Instant::now() < kept.expires_at);
        notices.iter().find(|kept| kept.id == id).map(|kept| kept.notice.clone())
    }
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
    if server.config.console && guard::is_loopback(&request) {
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
    let reader = Reader::of(&request);
    let path = request.uri().path().to_owned();
    let is_form = request.method() == Method::POST;
    let form = body::to_bytes(std::mem::take(request.body_mut()), page::MAX_FORM_BYTES).await.unwrap_or_default();
    let envelope: Envelope = serde_html_form::from_bytes(&form).unwrap_or_default();
    let Some(session) = Session::find(&server, request.headers()) else {
        return match envelope.from {
            Some(from) if path != sign_in::SIGN_OUT => sign_in::after_lost_form(&from),
            _ if is_form => sign_in::ask(&reader, HOME),
            _ => sign_in::ask(&reader, &format!("{path}{}", reader.query())),
        };
    };
    let mut frame = blocking(move || Frame::new(server, session, reader, &path)).await;
    if is_form {
        frame.here = local_address(envelope.from.as_deref());
        if !secret::is_same(envelope.csrf.as_bytes(), frame.session.csrf.as_bytes()) {
            return Problem::new(StatusCode::FORBIDDEN, Phrase::new("form-out-of-date")).page(&frame);
        }
    }
    let fingerprint = ContentHash::of([request.uri().to_string().as_bytes(), b" ", &form].concat());
    *request.body_mut() = Body::from(form);
    request.extensions_mut().insert(frame.clone());
    let response = match envelope.showing {
        Some(_) => frame.server.sessions.repeats.run_once(fingerprint, next.run(request)).await,
        None => next.run(request).await,
    };
    Problem::dress(response, &frame)
}
