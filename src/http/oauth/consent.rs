//! The page on which the owner lets a client in. It keeps no state: the form posts back to the request's own URL.

use askama::Template;
use axum::{
    Extension,
    body::Bytes,
    extract::{RawQuery, State},
    response::{IntoResponse, Redirect, Response},
};
use http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;
use url::Url;

use super::{Issuer, note};
use crate::{
    access::Level,
    http::{PairingNotice, Server, Shared, blocking, page},
    oauth::{Authority, Client, Consent, OAuthError},
};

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
struct Choice {
    decision: Option<String>,
    #[serde(default)]
    pairing_code: String,
    access: Level,
    /// Workspace keys, which do not shift when the roots are reordered.
    #[serde(default)]
    workspace: Vec<String>,
}

/// A request whose client and redirect are known, so that an answer can be sent back.
struct Asking<'a> {
    server: &'a Server,
    authority: &'a Authority,
    query: Query,
    client: Client,
    redirect_uri: String,
    redirect: Url,
}

#[derive(Template)]
#[template(path = "oauth/consent.html")]
struct Page<'a> {
    name: &'a str,
    host: &'a str,
    level: Level,
    /// Key, name and whether it is ticked. A stranger can open this page, so it shows no whole path.
    workspaces: Vec<(String, String, bool)>,
    is_read_only: bool,
    problem: Option<String>,
}

pub async fn ask(State(server): State<Shared>, Extension(authority): Issuer, RawQuery(query): RawQuery) -> Response {
    blocking(move || Asking::answer(&server, &authority, query, Asking::ask)).await
}

pub async fn decide(
    State(server): State<Shared>,
    Extension(authority): Issuer,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Response {
    blocking(move || Asking::answer(&server, &authority, query, |asking| asking.decide(&body))).await
}

impl<'a> Asking<'a> {
    fn answer(
        server: &'a Server,
        authority: &'a Authority,
        query: Option<String>,
        go_on: impl FnOnce(&Self) -> Result<Response, OAuthError>,
    ) -> Response {
        match Self::new(server, authority, &query.unwrap_or_default()) {
            Ok(asking) => asking.check().and_then(|()| go_on(&asking)).unwrap_or_else(|error| {
                note(server, &error);
                asking.send_back(&[("error", error.code()), ("error_description", &error.to_string())])
            }),
            Err(error) => {
                note(server, &error);
                page::notice(
                    StatusCode::BAD_REQUEST,
                    "This sign-in cannot go on",
                    &format!("The request was refused: {error}."),
                )
            }
        }
    }

    fn new(server: &'a Server, authority: &'a Authority, query: &str) -> Result<Self, OAuthError> {
        let query: Query = serde_html_form::from_str(query)
            .map_err(|_| OAuthError::InvalidRequest("it needs a client_id, and each parameter only once"))?;
        let client = authority.client(&query.client_id, Timestamp::now())?;
        let redirect_uri = query
            .redirect_uri
            .as_ref()
            .or(client.redirect_uris.first().filter(|_| client.redirect_uris.len() == 1))
            .cloned()
            .unwrap_or_default();
        let redirect = client
            .redirect_to(&redirect_uri)
            .ok_or(OAuthError::InvalidRequest("redirect_uri is not one that the client registered"))?;
        Ok(Self { server, authority, query, client, redirect_uri, redirect })
    }

    fn check(&self) -> Result<(), OAuthError> {
        let Query { response_type, code_challenge, code_challenge_method, resource, .. } = &self.query;
        if response_type.as_deref() != Some("code") {
            return Err(OAuthError::UnsupportedResponseType);
        }
        if code_challenge_method.as_deref() != Some("S256")
            || code_challenge.as_ref().is_none_or(|challenge| challenge.len() != 43)
        {
            return Err(OAuthError::InvalidRequest("PKCE with code_challenge_method S256 is required"));
        }
        self.authority.check_resource(resource.as_deref())
    }

    fn send_back(&self, answer: &[(&str, &str)]) -> Response {
        let mut url = self.redirect.clone();
        url.query_pairs_mut()
            .extend_pairs(answer)
            .extend_pairs(self.query.state.iter().map(|state| ("state", state)))
            .append_pair("iss", &self.authority.issuer);
        Redirect::to(url.as_str()).into_response()
    }

    fn host(&self) -> &str {
        self.redirect.host_str().unwrap_or_default()
    }

    fn page(&self, status: StatusCode, choice: Option<&Choice>, problem: Option<String>) -> Response {
        let services = &self.server.services;
        let workspaces = services.workspaces.iter().map(|workspace| {
            let key = workspace.key().to_string();
            (key.clone(), workspace.name(), choice.is_none_or(|choice| choice.workspace.contains(&key)))
        });
        let level = choice.map_or(Level::Read, |choice| choice.access);
        page::render(
            status,
            &Page {
                name: &self.client.name,
                host: self.host(),
                level,
                workspaces: workspaces.collect(),
                is_read_only: services.settings.read_only,
                problem,
            },
        )
    }

    fn ask(&self) -> Result<Response, OAuthError> {
        if let Some(announce) = self.server.announce_pairing
            && let Some(code) = self.authority.store.pair_unless_pending(Timestamp::now())?
        {
            let notice =
                PairingNotice { code, client_name: self.client.name.clone(), redirect_host: self.host().to_owned() };
            // A terminal in which text is selected blocks whoever writes to it.
            tokio::task::spawn_blocking(move || announce(&notice));
        }
        Ok(self.page(StatusCode::OK, None, None))
    }

    fn decide(&self, form: &[u8]) -> Result<Response, OAuthError> {
        let choice: Choice = serde_html_form::from_bytes(form)
            .map_err(|_| OAuthError::InvalidRequest("the consent form is incomplete"))?;
        if choice.decision.as_deref() == Some("deny") {
            return Err(OAuthError::AccessDenied("the owner declined"));
        }
        let chosen = self
            .server
            .services
            .workspaces
            .iter()
            .filter(|workspace| choice.workspace.contains(&workspace.key().to_string()));
        let workspaces: Vec<_> = chosen.map(|workspace| workspace.root().to_owned()).collect();
        if workspaces.is_empty() {
            return Ok(self.page(
                StatusCode::BAD_REQUEST,
                Some(&choice),
                Some("Choose at least one workspace.".to_owned()),
            ));
        }
        let (redirect_uri, code_challenge) =
            (self.redirect_uri.clone(), self.query.code_challenge.clone().unwrap_or_default());
        let consent =
            Consent { client: self.client.clone(), redirect_uri, code_challenge, level: choice.access, workspaces };
        Ok(match self.authority.approve(consent, &choice.pairing_code, Timestamp::now()) {
            Ok(code) => {
                tracing::info!("{:?} at {} was given {} access", self.client.name, self.host(), choice.access);
                self.send_back(&[("code", &code)])
            }
            Err(error) => self.page(note(self.server, &error), Some(&choice), Some(error.to_string())),
        })
    }
}
