//! The page on which the owner lets a client in. Its form posts back to the request's own URL.

use std::path::PathBuf;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use onputer_base::access::Level;
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_tools::approvals::Remembered;
use onputer_tools::connections::{
    Authority, Client, Consent, Grant, OAuthError, PAIRING_TIME, PairingOutcome, Place, SignInStatus, document_url,
    is_document_id,
};
use onputer_tools::services::approval_answers;
use onputer_workspace::short_names;
use serde::Deserialize;
use url::Url;

use super::{Issuer, client_document, note};
use crate::web::access_form::{AccessChoice, AccessForm};
use crate::web::page::Notice;
use crate::web::refusals::RefusalKind;
use crate::web::server::{Server, Shared, blocking};
use crate::web::visitor::Visitor;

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
    /// Whether the client is to take the place of an earlier connection.
    #[serde(default)]
    takes_place: bool,
    /// The id of that connection, once the owner has been shown them.
    connection: Option<String>,
}

/// A request whose client and redirect are known, so that an answer can be sent back.
struct ConsentRequest<'a> {
    server: &'a Server,
    authority: &'a Authority,
    visitor: &'a Visitor,
    query: Query,
    client: Client,
    redirect_uri: String,
    redirect: Url,
}

#[derive(Template)]
#[template(path = "http/oauth/consent.html")]
struct ConsentPage<'a> {
    frame: &'a Visitor,
    name: &'a str,
    host: &'a str,
    /// The host of the client's metadata document, if it has one.
    publisher: Option<String>,
    request_number: Option<u16>,
    /// What the client has been given before, which this sign-in would replace.
    present_level: Option<Level>,
    /// Whether there is a connection whose place the client could take. No more is said of it without the pairing code.
    has_earlier: bool,
    takes_place: bool,
    form: AccessForm,
    /// The browser keeps the owner's choices under this key. They are kept neither here nor in the address, because the
    /// client could set them in both places before the owner sees the page.
    choices_key: ContentHash,
    tries_left: usize,
    problem: Option<Phrase>,
}

/// The connections whose place the client could take. It is shown only for a right pairing code.
#[derive(Template)]
#[template(path = "http/oauth/earlier_connections.html")]
struct EarlierConnectionsPage<'a> {
    frame: &'a Visitor,
    name: &'a str,
    host: &'a str,
    pairing_code: &'a str,
    connections: Vec<EarlierConnection>,
}

struct EarlierConnection {
    grant: Grant,
    folders: String,
    last_used: String,
    /// What it may do without asking, which its access does not show.
    lasting_answers: Vec<Remembered>,
    /// Whether it signed in at the present address, so that a chat may still be using it.
    is_at_this_address: bool,
}

#[derive(Template)]
#[template(path = "http/oauth/finished.html")]
struct FinishedPage<'a> {
    frame: &'a Visitor,
    name: &'a str,
    sign_in_status: SignInStatus,
}

/// A form that was sent and not taken.
struct Rejected {
    status: StatusCode,
    choice: AccessChoice,
    takes_place: bool,
    problem: Phrase,
}

pub async fn ask(
    State(server): State<Shared>,
    Extension(authority): Issuer,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Response {
    answer(server, authority, visitor, query, |consent_request| consent_request.page(None)).await
}

pub async fn decide(
    State(server): State<Shared>,
    Extension(authority): Issuer,
    mut visitor: Visitor,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Response {
    visitor.can_switch = true;
    answer(server, authority, visitor, query, move |consent_request| consent_request.decide(&body)).await
}

async fn answer(
    server: Shared,
    authority: Arc<Authority>,
    visitor: Visitor,
    query: Option<String>,
    go_on: impl FnOnce(&ConsentRequest) -> Result<Response, OAuthError> + Send + 'static,
) -> Response {
    let Ok(query) = serde_html_form::from_str::<Query>(&query.unwrap_or_default()) else {
        let error = OAuthError::InvalidRequest("it needs a client_id, and each parameter only once");
        return refuse(&server, &visitor, error);
    };
    let mut described_client = None;
    if is_document_id(&query.client_id) {
        match client_document::client(&authority, &query.client_id).await {
            Ok(client) => described_client = Some(client),
            Err(error) => {
                server.refusals.note(RefusalKind::OAuth, StatusCode::BAD_REQUEST, &error);
                return cannot_go_on(&visitor, Phrase::new("consent-bad-document"), Some(error.to_string()));
            }
        }
    }
    blocking(move || {
        let consent_request = match ConsentRequest::new(&server, &authority, &visitor, query, described_client) {
            Ok(consent_request) => consent_request,
            Err(error) => return refuse(&server, &visitor, error),
        };
        let outcome = consent_request.check().and_then(|()| {
            consent_request.announce();
            go_on(&consent_request)
        });
        outcome.unwrap_or_else(|error| {
            note(&server, &error);
            consent_request.send_back(&[("error", error.code()), ("error_description", &error.to_string())])
        })
    })
    .await
}

/// Answers a request that cannot be sent back to its client.
fn refuse(server: &Server, visitor: &Visitor, error: OAuthError) -> Response {
    note(server, &error);
    match error {
        OAuthError::InvalidClient => cannot_go_on(visitor, Phrase::new("consent-unknown-client"), None),
        other => cannot_go_on(visitor, Phrase::new("consent-bad-request"), Some(other.to_string())),
    }
}

fn cannot_go_on(visitor: &Visitor, message: Phrase, cause: Option<String>) -> Response {
    let title = Phrase::new("consent-cannot-go-on");
    visitor.render(StatusCode::BAD_REQUEST, &Notice { frame: visitor, title, message, cause, links_to_console: false })
}

impl EarlierConnection {
    fn new(grant: Grant, issuer: &str, remembered: &[Remembered]) -> Self {
        let roots: Vec<_> = grant.workspaces.iter().map(PathBuf::as_path).collect();
        Self {
            folders: short_names(&roots).join(", "),
            last_used: TimeZone::system().to_datetime(grant.last_used_at).strftime("%Y-%m-%d %H:%M").to_string(),
            lasting_answers: remembered
                .iter()
                .filter(|known| known.action.connection.id == grant.id)
                .cloned()
                .collect(),
            is_at_this_address: grant.issuer() == Some(issuer),
            grant,
        }
    }
}

impl<'a> ConsentRequest<'a> {
    /// `described_client` is the client as its metadata document describes it, if it has one.
    fn new(
        server: &'a Server,
        authority: &'a Authority,
        visitor: &'a Visitor,
        query: Query,
        described_client: Option<Client>,
    ) -> Result<Self, OAuthError> {
        let client = match described_client {
            Some(client) => client,
            None => authority.client(&query.client_id, Timestamp::now())?,
        };
        let redirect_uri = match (&query.redirect_uri, &client.redirect_uris[..]) {
            (Some(given), _) => given.clone(),
            (None, [only]) => only.clone(),
            (None, _) => String::new(),
        };
        let redirect = client
            .redirect_to(&redirect_uri)
            .ok_or(OAuthError::InvalidRequest("redirect_uri is not one that the client registered"))?;
        Ok(Self { server, authority, visitor, query, client, redirect_uri, redirect })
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
        if let (Some(notice), Some(announce)) = (notice, self.server.fixed.announce_pairing) {
            // A terminal in which text is selected blocks whoever writes to it.
            tokio::task::spawn_blocking(move || announce(&notice));
        }
    }

    fn page(&self, rejected: Option<Rejected>) -> Result<Response, OAuthError> {
        let services = &self.server.services;
        let frame = self.visitor;
        let name = self.client.name.as_str();
        let status = rejected.as_ref().map_or(StatusCode::OK, |rejected| rejected.status);
        let tries_left = match self.authority.sign_in_status(self.key(), Timestamp::now())? {
            SignInStatus::Open { tries_left } => tries_left.into(),
            sign_in_status => return Ok(frame.render(status, &FinishedPage { frame, name, sign_in_status })),
        };
        let present = self.authority.store.connection_of(&self.client, Timestamp::now())?;
        let takes_place = rejected.as_ref().is_none_or(|rejected| rejected.takes_place);
        let (form, problem) = match rejected {
            Some(Rejected { choice, problem, .. }) => (AccessForm::of_choice(services, &choice), Some(problem)),
            None => (AccessForm::of_grant(services, present.as_ref()), None),
        };
        let page = ConsentPage {
            frame,
            name,
            host: self.host(),
            publisher: document_url(&self.client.id).ok().and_then(|url| url.host_str().map(str::to_owned)),
            request_number: self.authority.request_number(self.key(), Timestamp::now()),
            has_earlier: present.is_none() && !self.earlier_connections()?.is_empty(),
            present_level: present.map(|grant| grant.level),
            takes_place,
            form,
            choices_key: self.key(),
            tries_left,
            problem,
        };
        Ok(frame.render(status, &page))
    }

    fn earlier_connections(&self) -> Result<Vec<Grant>, OAuthError> {
        Ok(self.authority.store.earlier_connections(&self.client, self.host(), Timestamp::now())?)
    }

    fn earlier_connections_page(&self, grants: Vec<Grant>, pairing_code: &str) -> Response {
        // A file that cannot be read allows nothing.
        let remembered = approval_answers::remembered_approvals(&self.server.services).unwrap_or_default();
        let connections = grants
            .into_iter()
            .map(|grant| EarlierConnection::new(grant, &self.authority.issuer, &remembered))
            .collect();
        let (frame, name, host) = (self.visitor, self.client.name.as_str(), self.host());
        frame.render(StatusCode::OK, &EarlierConnectionsPage { frame, name, host, pairing_code, connections })
    }

    fn consent(&self, level: Level, workspaces: Vec<PathBuf>, place: Place) -> Consent {
        Consent {
            client: self.client.clone(),
            redirect_uri: self.redirect_uri.clone(),
            code_challenge: self.query.code_challenge.clone().unwrap_or_default(),
            level,
            workspaces,
            place,
        }
    }

    fn decide(&self, form: &[u8]) -> Result<Response, OAuthError> {
        let incomplete = |_| OAuthError::InvalidRequest("the consent form is incomplete");
        let Decision { decision, pairing_code, takes_place, connection } =
            serde_html_form::from_bytes(form).map_err(incomplete)?;
        let now = Timestamp::now();
        if decision.as_deref() == Some("deny") {
            let is_told = self.authority.deny(self.key(), now);
            return if is_told { Err(OAuthError::AccessDenied("the owner declined")) } else { self.page(None) };
        }
        let choice: AccessChoice = serde_html_form::from_bytes(form).map_err(incomplete)?;
        let (level, workspaces) = (choice.access, choice.roots(&self.server.services));
        let reject = |status, problem| self.page(Some(Rejected { status, choice, takes_place, problem }));
        // A form with no code can only ask for an earlier answer to be sent again, which has its workspaces already.
        if !takes_place && workspaces.is_empty() && !pairing_code.is_empty() {
            return reject(StatusCode::BAD_REQUEST, Phrase::new("consent-no-workspace"));
        }
        let earlier = if takes_place { self.earlier_connections()? } else { Vec::new() };
        let consent = match earlier.iter().find(|grant| Some(&grant.id) == connection.as_ref()) {
            Some(grant) => Some(self.consent(grant.level, grant.workspaces.clone(), Place::Earlier(grant.id.clone()))),
            // The owner has yet to see the earlier connections, and to choose one.
            None if takes_place => None,
            None => Some(self.consent(level, workspaces, Place::unused())),
        };
        let level = consent.as_ref().map_or(level, |consent| consent.level);
        let problem = match self.authority.approve(self.key(), consent, &pairing_code, now) {
            Ok(PairingOutcome::Allowed(code)) => {
                tracing::info!("{:?} at {} was given {level} access", self.client.name, self.host());
                return Ok(self.send_back(&[("code", &code)]));
            }
            Ok(PairingOutcome::Resent(code)) => return Ok(self.send_back(&[("code", &code)])),
            Ok(PairingOutcome::Right) if earlier.is_empty() => {
                return reject(StatusCode::CONFLICT, Phrase::new("consent-earlier-gone"));
            }
            Ok(PairingOutcome::Right) => return Ok(self.earlier_connections_page(earlier, &pairing_code)),
            Ok(PairingOutcome::Expired) => Phrase::new("consent-expired-code").with("minutes", PAIRING_TIME.as_mins()),
            Ok(PairingOutcome::Malformed) => Phrase::new("consent-malformed-code"),
            Ok(PairingOutcome::Wrong) => Phrase::new("consent-wrong-code"),
            Err(error) => return reject(note(self.server, &error), Phrase::new("consent-not-saved")),
        };
        if matches!(self.authority.sign_in_status(self.key(), now)?, SignInStatus::Open { .. }) {
            self.server.refusals.note(RefusalKind::OAuth, StatusCode::FORBIDDEN, &problem);
        }
        reject(StatusCode::FORBIDDEN, problem)
    }
}
