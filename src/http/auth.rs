//! Who is calling.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::{HeaderMap, StatusCode, header};
use jiff::Timestamp;
use onputer_base::access::Caller;
use onputer_base::secret;
use onputer_tools::Format;
use onputer_tools::config::COMPACT_PATH;
use onputer_tools::connections::{self, Store};
use onputer_tools::state_file::StateError;

use crate::web::server::{Server, Shared, blocking, endpoint};

const PLAIN_CHALLENGE: &str = "Bearer realm=\"onputer\"";

pub enum Refusal {
    Unauthorized {
        message: &'static str,
        /// The value of the `WWW-Authenticate` header.
        challenge: String,
    },
    /// There is no token, which is how every OAuth sign-in begins. Nothing has gone wrong.
    SignInBegins { message: &'static str, challenge: String },
    /// The connections cannot be read. The token may be good, and a 401 would make the chat throw it away.
    Unavailable,
}

/// What follows the scheme in `Authorization`.
pub fn credential<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a [u8]> {
    let (given, rest) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked(scheme.len())?;
    if given.eq_ignore_ascii_case(scheme.as_bytes()) && rest.starts_with(b" ") { Some(rest.trim_ascii()) } else { None }
}

/// Lets in only the owner's token. It guards the routes that no connection may use, whatever its access.
pub async fn require_owner(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let token = credential(request.headers(), "Bearer");
    if token.is_some_and(|token| secret::is_same(token, server.config.token.as_bytes())) {
        next.run(request).await
    } else {
        server.refuse(
            request,
            StatusCode::UNAUTHORIZED,
            "only the owner's token can see or answer approvals, sign in, or end the server",
        )
    }
}

/// Finds the caller by the bearer header or, only if there is none, by the token in the path. The token of an OAuth
/// sign-in is taken only from the header.
pub async fn authenticate(server: &Server, headers: &HeaderMap, path: &str) -> Result<Caller, Refusal> {
    let bearer = credential(headers, "Bearer");
    let token = match (bearer, endpoint(path)) {
        (Some(bearer), _) => bearer,
        (None, Some((_, rest))) => rest.as_bytes(),
        (None, None) => &[],
    };
    if !token.is_empty() && secret::is_same(token, server.config.token.as_bytes()) {
        return Ok(Caller::OWNER);
    }
    if bearer.is_some_and(|bearer| secret::is_same(bearer, server.services.command_line_token.as_bytes())) {
        return Ok(Caller::OWNER_IN_PERSON);
    }
    if let Some(id) = bearer.and_then(|bearer| connections::vouched_for(bearer, &server.config.token)) {
        let message = "the user has revoked this client's connection; only they can restore it, in onputer's console";
        return connection(server, message, move |store| store.caller(&id, Timestamp::now())).await;
    }
    if connections::is_fixed_token(token) {
        let token = token.to_vec();
        let message = "wrong or revoked connection token; make another with `onputer connections add`";
        return connection(server, message, move |store| store.holder_of_fixed_token(&token, Timestamp::now())).await;
    }
    let Some(authority) = &server.authority else {
        let message = if token.is_empty() {
            "no token; send `Authorization: Bearer <token>` or use the token URL, both in connection.txt"
        } else {
            "wrong token; copy the current one from connection.txt"
        };
        return Err(Refusal::Unauthorized { message, challenge: PLAIN_CHALLENGE.to_owned() });
    };
    if let Some(bearer) = bearer.map(<[u8]>::to_vec) {
        let authority = Arc::clone(authority);
        match blocking(move || authority.caller(&bearer, Timestamp::now())).await {
            Ok(Some(caller)) => return Ok(caller),
            Ok(None) => {}
            Err(error) => {
                error.log_cause();
                return Err(Refusal::Unavailable);
            }
        }
    }
    Err(ask_to_sign_in(&authority.issuer, path, token))
}

/// The refusal that tells a client where an OAuth sign-in begins. `token` is what it sent, and may be empty.
fn ask_to_sign_in(issuer: &str, path: &str, token: &[u8]) -> Refusal {
    let resource = if matches!(endpoint(path), Some((Format::Compact, _))) { COMPACT_PATH } else { "/mcp" };
    let challenge = format!("Bearer resource_metadata=\"{issuer}/.well-known/oauth-protected-resource{resource}\"");
    if token.is_empty() {
        let message =
            "no token yet, which is how an OAuth sign-in begins; other clients need the token in connection.txt";
        Refusal::SignInBegins { message, challenge }
    } else {
        let message = "wrong, expired or revoked token; sign in again, or copy the current one from connection.txt";
        Refusal::Unauthorized { message, challenge: challenge + ", error=\"invalid_token\"" }
    }
}

async fn connection(
    server: &Server,
    if_unknown: &'static str,
    find: impl FnOnce(Store) -> Result<Option<Caller>, StateError> + Send + 'static,
) -> Result<Caller, Refusal> {
    let store = server.services.connections.clone();
    match blocking(move || find(store)).await {
        Ok(Some(caller)) => Ok(caller),
        Ok(None) => Err(Refusal::Unauthorized { message: if_unknown, challenge: PLAIN_CHALLENGE.to_owned() }),
        Err(error) => {
            tracing::error!("{error}");
            Err(Refusal::Unavailable)
        }
    }
}
