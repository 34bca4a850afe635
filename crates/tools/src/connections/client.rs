//! Clients. Nothing that a client says of itself is verified.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use onputer_base::hash::ContentHash;
use onputer_base::text::{first_chars, printable};
use onputer_base::{http_client, secret};
use serde::{Deserialize, Serialize};
use url::Url;

use super::OAuthError;

pub const MAX_NAME_CHARS: usize = 60;
const MAX_REDIRECT_URIS: usize = 10;
const MAX_REDIRECT_BYTES: usize = 1000;

/// The part of RFC 7591's metadata that matters here.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Registration {
    pub client_name: Option<String>,
    pub redirect_uris: Vec<String>,
    pub token_endpoint_auth_method: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    /// The name that the client gave itself, with its control characters escaped.
    pub name: String,
    pub redirect_uris: Vec<String>,
    pub registered_at: Timestamp,
    secret_hash: Option<ContentHash>,
}

impl Client {
    pub(super) fn new(registration: Registration, now: Timestamp) -> Result<(Self, Option<String>), OAuthError> {
        let Registration { client_name, mut redirect_uris, token_endpoint_auth_method } = registration;
        // Some apps also offer a scheme of their own, such as `cursor://`. The answer lists the ones that were kept.
        redirect_uris.retain(|uri| redirect(uri).is_some());
        if !(1..=MAX_REDIRECT_URIS).contains(&redirect_uris.len()) {
            return Err(OAuthError::InvalidRedirectUri);
        }
        let secret = match token_endpoint_auth_method.as_deref() {
            None | Some("none") => None,
            Some("client_secret_post" | "client_secret_basic") => Some(secret::generate()),
            Some(_) => {
                return Err(OAuthError::InvalidClientMetadata(
                    "token_endpoint_auth_method must be none, client_secret_post or client_secret_basic",
                ));
            }
        };
        let name = client_name.as_deref().map(str::trim).filter(|name| !name.is_empty()).unwrap_or("Unnamed client");
        let name = first_chars(&printable(name), MAX_NAME_CHARS).to_owned();
        let id = secret::generate_short();
        let secret_hash = secret.as_ref().map(ContentHash::of);
        Ok((Self { id, name, redirect_uris, registered_at: now, secret_hash }, secret))
    }

    /// A client that registered without a secret passes whatever it gives.
    pub fn check_secret(&self, given: Option<&str>) -> Result<(), OAuthError> {
        let is_right = self.secret_hash.is_none_or(|hash| given.map(ContentHash::of) == Some(hash));
        if is_right { Ok(()) } else { Err(OAuthError::InvalidClient) }
    }

    /// The URL to redirect to, if the client has registered it. The match is exact, except for the port of a loopback
    /// address, since a program on the user's computer gets whatever port is free.
    pub fn redirect_to(&self, uri: &str) -> Option<Url> {
        let portless = |uri: &str| {
            let mut url = redirect(uri).filter(|url| url.scheme() == "http")?;
            url.set_port(None).ok().map(|()| url)
        };
        let is_same =
            |known: &String| known == uri || portless(known).is_some_and(|known| Some(known) == portless(uri));
        if self.redirect_uris.iter().any(is_same) { redirect(uri) } else { None }
    }
}

/// Parses a redirect URI. `None` if it is not one that a code may be sent to.
pub(super) fn redirect(uri: &str) -> Option<Url> {
    // The parser drops or reinterprets these characters, so the URL would differ from the text that was registered.
    if uri.len() > MAX_REDIRECT_BYTES || uri.contains(|character| character <= ' ' || character == '\\') {
        return None;
    }
    let url = Url::parse(uri).ok()?;
    let is_private = url.scheme() == "https" || (url.scheme() == "http" && http_client::is_loopback(&url));
    let is_plain = url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
    if is_private && is_plain { Some(url) } else { None }
}

/// The challenge that belongs to a verifier, by PKCE's method S256.
pub(super) fn challenge(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(ContentHash::of(verifier).as_bytes())
}
