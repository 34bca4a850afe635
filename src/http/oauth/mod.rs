//! The OAuth endpoints that programs call. Every URL in them comes from `publicUrl`, never from a request.

mod client_document;
mod consent;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, StatusCode, header};
use jiff::Timestamp;
use onputer_tools::connections::{Authority, Client, OAuthError, Registration};
use serde::Deserialize;
use serde_json::{Value, json};

use super::auth;
use crate::web::page;
use crate::web::refusals::RefusalKind;
use crate::web::server::{Server, Shared, blocking, refuse_other_sites};

const AUTH_METHODS: [&str; 3] = ["none", "client_secret_post", "client_secret_basic"];
const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

type Issuer = Extension<Arc<Authority>>;

fn resource_metadata(issuer: &str, resource: &str) -> Json<serde_json::Value> {
    Json(json!({
        "resource": resource,
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
        "resource_name": "onputer",
    }))
}

pub fn routes(server: &Shared, authority: Arc<Authority>) -> Router<Shared> {
    let issuer = &authority.issuer;
    let resource = resource_metadata(issuer, &authority.resource());
    let compact_resource = resource_metadata(issuer, &authority.compact_resource());
    let metadata = Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/oauth/authorize"),
        "token_endpoint": format!("{issuer}/oauth/token"),
        "registration_endpoint": format!("{issuer}/oauth/register"),
        "revocation_endpoint": format!("{issuer}/oauth/revoke"),
        // Every sign-in gets a refresh token, whatever scope it names. ChatGPT may not refresh unless this is listed.
        "scopes_supported": ["offline_access"],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": true,
    }));
    Router::new()
        .route("/oauth/authorize", get(consent::ask).post(consent::decide))
        .layer(middleware::from_fn_with_state(server.clone(), refuse_other_sites))
        .route("/.well-known/oauth-protected-resource", get(resource.clone()))
        .route("/.well-known/oauth-protected-resource/mcp", get(resource))
        .route("/.well-known/oauth-protected-resource/compact/mcp", get(compact_resource))
        .route("/.well-known/oauth-authorization-server", get(metadata))
        .route("/oauth/register", post(register))
        .route("/oauth/token", post(token))
        .route("/oauth/revoke", post(revoke))
        .layer(DefaultBodyLimit::max(page::MAX_FORM_BYTES))
        .layer(Extension(authority))
}

/// Whether programs call this path. The consent page is for a person.
pub fn is_for_programs(path: &str) -> bool {
    path.starts_with("/.well-known/") || matches!(path, "/oauth/register" | "/oauth/token" | "/oauth/revoke")
}

/// Logs the error as a refusal, and gives the HTTP status that goes with it.
fn note(server: &Server, error: &OAuthError) -> StatusCode {
    let status = match error {
        OAuthError::InvalidClient => StatusCode::UNAUTHORIZED,
        OAuthError::AccessDenied(_) => StatusCode::FORBIDDEN,
        OAuthError::ServerError(_) => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    };
    error.log_cause();
    // The owner's own Deny is an answer, and nothing to look into.
    if !matches!(error, OAuthError::AccessDenied(_)) {
        server.refusals.note(RefusalKind::OAuth, status, error);
    }
    status
}

fn answer(server: &Server, result: Result<impl IntoResponse, OAuthError>) -> Response {
    let error = match result {
        Ok(response) => return response.into_response(),
        Err(error) => error,
    };
    let status = note(server, &error);
    let body = Json(json!({"error": error.code(), "error_description": error.to_string()}));
    if status == StatusCode::UNAUTHORIZED {
        (status, [(header::WWW_AUTHENTICATE, "Basic realm=\"onputer\"")], body).into_response()
    } else {
        (status, body).into_response()
    }
}

async fn register(State(server): State<Shared>, Extension(authority): Issuer, body: Bytes) -> Response {
    let registered = register_client(&authority, &body);
    answer(&server, registered.map(|metadata| (StatusCode::CREATED, Json(metadata))))
}

/// Gives the client's metadata as it was registered, with its secret if it asked for one.
fn register_client(authority: &Authority, body: &[u8]) -> Result<Value, OAuthError> {
    let registration: Registration = serde_json::from_slice(body)
        .map_err(|_| OAuthError::InvalidClientMetadata("send the client's metadata as a JSON object"))?;
    let method = registration.token_endpoint_auth_method.clone().unwrap_or_else(|| "none".to_owned());
    let (client, secret) = authority.register(registration, Timestamp::now())?;
    let mut metadata = json!({
        "client_id": client.id,
        "client_id_issued_at": client.registered_at.as_second(),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    });
    if let Some(secret) = secret {
        metadata["client_secret"] = secret.into();
        // Zero means that the secret never expires.
        metadata["client_secret_expires_at"] = 0.into();
    }
    Ok(metadata)
}

#[derive(Deserialize)]
struct TokenForm {
    client_id: Option<String>,
    client_secret: Option<String>,
    grant_type: Option<String>,
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<String>,
    refresh_token: Option<String>,
    resource: Option<String>,
    token: Option<String>,
}

/// The form, and the client that has proved to have sent it.
fn read_form(authority: &Authority, headers: &HeaderMap, body: &[u8]) -> Result<(TokenForm, Client), OAuthError> {
    let is_form = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form-urlencoded"));
    let form = match serde_html_form::from_bytes::<TokenForm>(body) {
        Ok(form) if is_form => form,
        _ => return Err(OAuthError::InvalidRequest("send a form-encoded body, with each parameter once")),
    };
    let basic = auth::credential(headers, "Basic")
        .and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
    let (id, secret) = match basic.as_deref().and_then(|basic| basic.split_once(':')) {
        Some((id, secret)) => (id, Some(secret)),
        None => (form.client_id.as_deref().unwrap_or_default(), form.client_secret.as_deref()),
    };
    let client = authority.client(id, Timestamp::now())?;
    client.check_secret(secret)?;
    Ok((form, client))
}

async fn token(
    State(server): State<Shared>,
    Extension(authority): Issuer,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let issue = move || {
        let (form, client) = read_form(&authority, &headers, &body)?;
        authority.check_resource(form.resource.as_deref())?;
        let tokens = match (form.grant_type.as_deref(), &form.code, &form.code_verifier, &form.refresh_token) {
            (Some("authorization_code"), Some(code), Some(verifier), _) => {
                authority.exchange(&client, code, form.redirect_uri.as_deref(), verifier, Timestamp::now())
            }
            (Some("refresh_token"), .., Some(token)) => authority.refresh(&client, token, Timestamp::now()),
            (Some(other), ..) if !GRANT_TYPES.contains(&other) => Err(OAuthError::UnsupportedGrantType),
            _ => Err(OAuthError::InvalidRequest("send grant_type, with code and code_verifier or with refresh_token")),
        };
        Ok(([(header::PRAGMA, "no-cache")], Json(tokens?)))
    };
    answer(&server, blocking(issue).await)
}

async fn revoke(
    State(server): State<Shared>,
    Extension(authority): Issuer,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let revoke = move || {
        let (form, client) = read_form(&authority, &headers, &body)?;
        authority.revoke(&client, &form.token.ok_or(OAuthError::InvalidRequest("send the token to revoke"))?)
    };
    answer(&server, blocking(revoke).await)
}
