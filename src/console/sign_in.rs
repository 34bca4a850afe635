//! Signing in and out. A sign-in leads on to the page that the owner was at.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use http::{HeaderMap, StatusCode, header};
use onputer_base::locale::Phrase;
use onputer_base::secret;
use serde::Deserialize;

use super::frame::Frame;
use super::session_check::{cookie_name, local_address};
use super::{HOME, first_steps};
use crate::web::console_sessions::{Notice, Session};
use crate::web::refusals::RefusalKind;
use crate::web::server::{Server, Shared};
use crate::web::visitor::{Visitor, query};

pub const SIGN_OUT: &str = "/console/sign-out";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attempt {
    #[serde(alias = "code")]
    token: Option<String>,
    next: Option<String>,
    /// Whether a form from the `next` page was dropped because there was no session.
    lost: bool,
}

#[derive(Template)]
#[template(path = "console/sign_in.html")]
struct SignInPage<'a> {
    frame: &'a Visitor,
    token_file: String,
    next: String,
    has_lost_a_form: bool,
    problem: Option<Phrase>,
}

pub fn ask(server: &Server, visitor: &Visitor, next: &str) -> Response {
    Attempt { next: Some(next.to_owned()), ..Attempt::default() }.page(server, visitor, None)
}

pub fn after_lost_form(from: &str) -> Response {
    Redirect::to(&format!("/console/sign-in{}", query([("next", from), ("lost", "true")]))).into_response()
}

pub async fn by_link(
    State(server): State<Shared>,
    visitor: Visitor,
    headers: HeaderMap,
    attempt: Result<Query<Attempt>, axum::extract::rejection::QueryRejection>,
) -> Response {
    let Query(attempt) = attempt.unwrap_or_default();
    if attempt.token.as_ref().is_some_and(|code| server.fixed.sign_in_links.spend(code)) {
        return attempt.admit(&server);
    }
    match (server.sessions.find(&headers, &cookie_name(&server)), &attempt.token) {
        (Some(session), _) => attempt.go_on(&server, &session).into_response(),
        (None, Some(_)) => attempt.refuse(&server, &visitor, Phrase::new("sign-in-link-used")),
        (None, None) => attempt.page(&server, &visitor, None),
    }
}

pub async fn by_token(State(server): State<Shared>, visitor: Visitor, Form(attempt): Form<Attempt>) -> Response {
    let given = attempt.token.as_deref().unwrap_or_default().trim();
    if secret::is_same(given.as_bytes(), server.config.token.as_bytes()) {
        attempt.admit(&server)
    } else {
        attempt.refuse(&server, &visitor, Phrase::new("sign-in-wrong-token"))
    }
}

pub async fn sign_out(Extension(frame): Extension<Frame>) -> Redirect {
    frame.server.sessions.end(&frame.session);
    Redirect::to(HOME)
}

impl Attempt {
    fn page(&self, server: &Server, frame: &Visitor, problem: Option<Phrase>) -> Response {
        let next = local_address(self.next.as_deref());
        frame.render(
            StatusCode::UNAUTHORIZED,
            &SignInPage { frame, token_file: token_file(server), next, has_lost_a_form: self.lost, problem },
        )
    }

    fn refuse(&self, server: &Server, visitor: &Visitor, problem: Phrase) -> Response {
        server.refusals.note(RefusalKind::ConsoleSignIn, StatusCode::UNAUTHORIZED, &problem);
        self.page(server, visitor, Some(problem))
    }

    fn admit(&self, server: &Server) -> Response {
        let (session, cookie) = server.sessions.begin();
        let cookie = format!("{}={cookie}; Path=/console; HttpOnly; SameSite=Strict", cookie_name(server));
        ([(header::SET_COOKIE, cookie)], self.go_on(server, &session)).into_response()
    }

    fn go_on(&self, server: &Server, session: &Session) -> Redirect {
        let mut next = local_address(self.next.as_deref());
        if next == HOME && server.config.roots.is_empty() {
            next = first_steps::PAGE.to_owned();
        }
        if self.lost {
            Redirect::to(&session.address_with(&next, Notice::Warning(Phrase::new("form-was-lost"))))
        } else {
            Redirect::to(&next)
        }
    }
}

/// Where `connection.txt` is. Anyone may see this page, so the name of the home folder is left out.
fn token_file(server: &Server) -> String {
    let file = server.fixed.config_editor.path.with_file_name("connection.txt");
    let home = std::path::Path::new(if cfg!(windows) { "%USERPROFILE%" } else { "~" });
    match std::env::home_dir().and_then(|real| file.strip_prefix(real).ok().map(|rest| home.join(rest))) {
        Some(short) => short.display().to_string(),
        None => file.display().to_string(),
    }
}
