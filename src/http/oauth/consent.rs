//! The page on which the owner lets a client in. Its form posts back to the request's own URL.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use jiff::Timestamp;
use onputer_base::access::Level;
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_tools::connections::{Authority, Client, Consent, Grant, OAuthError, PairingOutcome, SignInStatus};
use serde::Deserialize;
use url::Url;

use super::{Issuer, note};
use crate::web::access_form::{AccessChoice, AccessForm};
use crate::web::page::Notice;
use crate::web::reader::Reader;
use crate::web::server::{Server, Shared, blocking};

/// The length of a SHA-256 hash in base64 without padding.
const CHALLENGE_CHARS: usize = 43;

#[derive(Deserialize)]
struct Query {
    client_id: String,
    redirect_uri: Option<String>,
    response_type: Option<String>,
    code_challenge: Option<String>,
    code_challenge_method: Option<String>,
    resource: Option<String>,
    state: Option<String>,
}

#[derive(Deserialize)]
struct Decision {
    decision: Option<String>,
    #[serde(default)]
    pairing_code: String,
}

/// A request whose client and redirect are known, so that an answer can be sent back.
struct ConsentRequest<'a> {
    server: &'a Server,
    authority: &'a Authority,
    reader: &'a Reader,
    query: Query,
    client: Client,
    redirect_uri: String,
    redirect: Url,
}

#[derive(Template)]
#[template(path = "http/oauth/consent.html")]
struct ConsentPage<'a> {
    frame: &'a Reader,
    name: &'a str,
    host: &'a str,
    /// What the client has been given before, which this sign-in would replace.
    present_level: Option<Level>,
    /// Whether another registration with this name and host is connected, which this sign-in would not replace.
    has_namesake: bool,
    form: AccessForm,
    /// The browser keeps the owner's choices under this key. They are kept neither here nor in the address, because the
    /// client could set them in both places before the owner sees the page.
    choices_key: ContentHash,
    tries_left: usize,
    problem: Option<Phrase>,
}

#[derive(Template)]
#[template(path = "http/oauth/finished.html")]
struct FinishedPage<'a> {
    frame: &'a Reader,
    name: &'a str,
    sign_in_status: SignInStatus,
}

/// A form that was sent and not taken.
struct Rejected {
    status: StatusCode,
    choice: AccessChoice,
    problem: Phrase,
}

pub async fn ask(
    State(server): State<Shared>,
    Extension(authority): Issuer,
    reader: Reader,
    RawQuery(query): RawQuery,
) -> Response {
    blocking(move || {
        ConsentRequest::answer(&server, &authority, &reader, query, |consent_request| consent_request.page(None))
    })
    .await
}

pub async fn decide(
    State(server): State<Shared>,
    Extension(authority): Issuer,
    mut reader: Reader,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Response {
    reader.can_switch = true;
    blocking(move || {
        ConsentRequest::answer(&server, &authority, &reader, query, |consent_request| consent_request.decide(&body))
    })
    .await
}

impl<'a> ConsentRequest<'a> {
    fn answer(
        server: &'a Server,
        authority: &'a Authority,
        reader: &'a Reader,
        query: Option<String>,
        go_on: impl FnOnce(&Self) -> Result<Response, OAuthError>,
    ) -> Response {
        let consent_request = match Self::new(server, authority, reader, &query.unwrap_or_default()) {
            Ok(consent_request) => consent_request,
            Err(error) => {
                note(server, &error);
                let message = match error {
                    OAuthError::InvalidClient => Phrase::new("consent-unknown-client"),
                    other => Phrase::new("consent-bad-request").with("detail", other),
                };
                let title = Phrase::new("consent-cannot-go-on");
                let notice = Notice { frame: reader, title, message, links_to_console: false };
                return reader.render(StatusCode::BAD_REQUEST, &notice);
            }
        };
        let outcome = consent_request.check().and_then(|()| {
            consent_request.announce();
            go_on(&consent_request)
        });
        outcome.unwrap_or_else(|error| {
            note(server, &error);
            consent_request.send_back(&[("error", error.code()), ("error_description", &error.to_string())])
        })
    }

    fn new(server: &'a Server, authority: &'a Authority, reader: &'a Reader, query: &str) -> Result<Self, OAuthError> {
        let query: Query = serde_html_form::from_str(query)
            .map_err(|_| OAuthError::InvalidRequest("it needs a client_id, and each parameter only once"))?;
        let client = authority.client(&query.client_id, Timestamp::now())?;
        let redirect_uri = match (&query.redirect_uri, &client.redirect_uris[..]) {
            (Some(given), _) => given.clone(),
            (None, [only]) => only.clone(),
            (None, _) => String::new(),
        };
        let redirect = client
            .redirect_to(&redirect_uri)
            .ok_or(OAuthError::InvalidRequest("redirect_uri is not one that the client registered"))?;
        Ok(Self { server, authority, reader, query, client, redirect_uri, redirect })
    }

    fn check(&self) -> Result<(), OAuthError> {
        let Query { response_type, code_challenge, code_challenge_method, resource, .. } = &self.query;
        if response_type.as_deref() != Some("code") {
            return Err(OAuthError::UnsupportedResponseType);
        }
        if code_challenge_method.as_deref() != Some("S256")
            || code_challenge.as_ref().is_none_or(|challenge| challenge.len() != CHALLENGE_CHARS)
        {
            return Err(OAuthError::InvalidRequest("PKCE with code_challenge_method S256 is required"));
        }
        self.authority.check_resource(resource.as_deref())
    }

    fn send_back(&self, answer: &[(&str, &str)]) -> Response {
        let mut url = self.redirect.clone();
        url.query_pairs_mut().extend_pairs(answer);
        if let Some(state) = &self.query.state {
            url.query_pairs_mut().append_pair("state", state);
        }
        url.query_pairs_mut().append_pair("iss", &self.authority.issuer);
        Redirect::to(url.as_str()).into_response()
    }

    fn host(&self) -> &str {
        self.redirect.host_str().unwrap_or_default()
    }

    /// Identifies this sign-in. The key is the same for each showing of one page, and differs when the client begins
    /// again.
    fn key(&self) -> ContentHash {
        let Query { client_id, code_challenge, state, .. } = &self.query;
        ContentHash::of(serde_json::json!([client_id, self.redirect_uri, code_challenge, state]).to_string())
    }

    /// Shows the owner the pairing code, if this is the first time that the request is seen.
    fn announce(&self) {
        let notice = self.authority.begin(self.key(), &self.client.name, self.host(), Timestamp::now());
        if let (Some(notice), Some(announce)) = (notice, self.server.announce_pairing) {
            // A terminal in which text is selected blocks whoever writes to it.
            tokio::task::spawn_blocking(move || announce(&notice));
        }
    }

    fn page(&self, rejected: Option<Rejected>) -> Result<Response, OAuthError> {
        let services = &self.server.services;
        let frame = self.reader;
        let name = self.client.name.as_str();
        let status = rejected.as_ref().map_or(StatusCode::OK, |rejected| rejected.status);
        let tries_left = match self.authority.sign_in_status(self.key(), Timestamp::now())? {
            SignInStatus::Open { tries_left } => tries_left.into(),
            sign_in_status => return Ok(frame.render(status, &FinishedPage { frame, name, sign_in_status })),
        };
        let present = self.authority.store.connection_of(&self.client, Timestamp::now())?;
        let (form, problem) = match rejected {
            Some(Rejected { choice, problem, .. }) => (AccessForm::of_choice(services, &choice), Some(problem)),
            None => (AccessForm::of_grant(services, present.as_ref()), None),
        };
        let is_namesake = |grant: &Grant| {
            grant.name == name
                && grant.redirect_host == self.host()
                && Some(&grant.id) != present.as_ref().map(|own| &own.id)
        };
        let has_namesake = self.authority.store.connections(Timestamp::now())?.iter().any(is_namesake);
        let present_level = present.map(|grant| grant.level);
        let (host, choices_key) = (self.host(), self.key());
        let page =
            ConsentPage { frame, name, host, present_level, has_namesake, form, choices_key, tries_left, problem };
        Ok(frame.render(status, &page))
    }

    fn decide(&self, form: &[u8]) -> Result<Response, OAuthError> {
        let incomplete = |_| OAuthError::InvalidRequest("the consent form is incomplete");
        let Decision { decision, pairing_code } = serde_html_form::from_bytes(form).map_err(incomplete)?;
        let now = Timestamp::now();
        if decision.as_deref() == Some("deny") {
            let is_told = self.authority.deny(self.key(), now);
            return if is_told { Err(OAuthError::AccessDenied("the owner declined")) } else { self.page(None) };
        }
        let choice: AccessChoice = serde_html_form::from_bytes(form).map_err(incomplete)?;
        let level = choice.access;
        let workspaces = choice.roots(&self.server.services);
        // A form with no code can only ask for an earlier answer to be sent again, which has its workspaces already.
        if workspaces.is_empty() && !pairing_code.is_empty() {
            let problem = Phrase::new("consent-no-workspace");
            return self.page(Some(Rejected { status: StatusCode::BAD_REQUEST, choice, problem }));
        }
        let consent = Consent {
            client: self.client.clone(),
            redirect_uri: self.redirect_uri.clone(),
            code_challenge: self.query.code_challenge.clone().unwrap_or_default(),
            level,
            workspaces,
        };
        let problem = match self.authority.approve(self.key(), consent, &pairing_code, now) {
            Ok(PairingOutcome::Allowed(code)) => {
                tracing::info!("{:?} at {} was given {level} access", self.client.name, self.host());
                return Ok(self.send_back(&[("code", &code)]));
            }
            Ok(PairingOutcome::Resent(code)) => return Ok(self.send_back(&[("code", &code)])),
            Ok(PairingOutcome::Malformed) => Phrase::new("consent-malformed-code"),
            Ok(PairingOutcome::Wrong) => Phrase::new("consent-wrong-code"),
            Err(error) => {
                let status = note(self.server, &error);
                let problem = Phrase::new("consent-not-saved");
                return self.page(Some(Rejected { status, choice, problem }));
            }
        };
        if matches!(self.authority.sign_in_status(self.key(), now)?, SignInStatus::Open { .. }) {
            self.server.refusals.note(StatusCode::FORBIDDEN, &format!("OAuth: {problem}"));
        }
        self.page(Some(Rejected { status: StatusCode::FORBIDDEN, choice, problem }))
    }
}
