//! Client ID metadata documents. Such a client does not register: its id is the URL of a JSON file that describes it.
//! This module checks and caches the documents, and rations their fetches, but fetches nothing itself.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Deserialize;
use url::Url;

use super::{Client, PAIRING_TIME, Registration, client};

/// The size that the specification recommends.
pub const MAX_DOCUMENT_BYTES: usize = 5 * 1024;
/// Anyone who has the public address can ask for a fetch. With `CACHE_TIME`, this also bounds the cache.
const MAX_FETCHES_A_MINUTE: usize = 30;
/// One sign-in thus needs one fetch, whatever the document's headers say.
const CACHE_TIME: SignedDuration = PAIRING_TIME;

/// Whoever asked for the consent page is shown the message.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DocumentError {
    #[error("client_id must be an https URL in its plainest form, with a path and no fragment or user")]
    BadUrl,
    #[error("too many metadata documents were asked for; try again in a minute")]
    TooManyFetches,
    /// The causes are not told apart, or a stranger could learn which names the owner's network has.
    #[error("the metadata document did not come in time from a public address")]
    Unreachable,
    #[error("the metadata document's URL answered with status {0}, and redirects are not followed")]
    Status(u16),
    #[error("the metadata document is over {MAX_DOCUMENT_BYTES} bytes")]
    TooLarge,
    #[error("the metadata document is not a JSON object with client_id and redirect_uris")]
    Malformed,
    #[error("the metadata document's client_id is not its own URL")]
    OtherClient,
    #[error("the metadata document must hold no secret, and must allow the token_endpoint_auth_method none")]
    NotPublic,
    #[error("the metadata document needs 1 to 10 redirect URIs that are https, or http on loopback")]
    BadRedirects,
}

#[derive(Deserialize)]
struct Document {
    client_id: String,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
    /// ChatGPT prefers `private_key_jwt`, and says here that it also does without.
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

#[derive(Default)]
pub struct ClientDocuments {
    /// Each client's `registered_at` is the time of its fetch.
    cached: Mutex<Vec<Client>>,
    /// The times of the last minute's fetches, oldest first.
    fetches: Mutex<VecDeque<Timestamp>>,
}

/// The id of a registered client is never a URL.
pub fn is_document_id(client_id: &str) -> bool {
    client_id.starts_with("https://")
}

pub fn document_url(client_id: &str) -> Result<Url, DocumentError> {
    match client::redirect(client_id) {
        // The parser resolves dot segments, so an id that has one differs from its URL.
        Some(url) if is_document_id(client_id) && url.as_str() == client_id && url.path() != "/" => Ok(url),
        _ => Err(DocumentError::BadUrl),
    }
}

impl ClientDocuments {
    pub fn cached(&self, url: &Url, now: Timestamp) -> Option<Client> {
        let mut cached = self.cached.lock();
        cached.retain(|client| now < client.registered_at + CACHE_TIME);
        cached.iter().rfind(|client| client.id == url.as_str()).cloned()
    }

    /// Counts a fetch that is about to be made, unless there have been too many.
    pub fn count_fetch(&self, now: Timestamp) -> Result<(), DocumentError> {
        let mut fetches = self.fetches.lock();
        fetches.retain(|time| now.duration_since(*time).abs() < SignedDuration::from_mins(1));
        if fetches.len() >= MAX_FETCHES_A_MINUTE {
            return Err(DocumentError::TooManyFetches);
        }
        fetches.push_back(now);
        Ok(())
    }

    /// Gives the client that a fetched document describes, and caches it.
    pub fn accept(&self, url: &Url, body: &[u8], now: Timestamp) -> Result<Client, DocumentError> {
        let document: Document = serde_json::from_slice(body).map_err(|_| DocumentError::Malformed)?;
        if document.client_id != url.as_str() {
            return Err(DocumentError::OtherClient);
        }
        if !document.is_of_public_client() {
            return Err(DocumentError::NotPublic);
        }
        let Document { client_id, client_name, redirect_uris, .. } = document;
        let registration = Registration { client_name, redirect_uris, token_endpoint_auth_method: None };
        let (mut client, _) = Client::new(registration, now).map_err(|_| DocumentError::BadRedirects)?;
        client.id = client_id;
        self.cached.lock().push(client.clone());
        Ok(client)
    }
}

impl Document {
    fn is_of_public_client(&self) -> bool {
        let needs_no_proof = match self.token_endpoint_auth_method.as_deref() {
            None | Some("none") => true,
            Some("private_key_jwt") => self.token_endpoint_auth_methods_supported.iter().any(|method| method == "none"),
            Some(_) => false,
        };
        needs_no_proof && self.client_secret.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "https://chat.example/client.json";

    fn at(seconds: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds)
    }

    fn accept(documents: &ClientDocuments, more: &str) -> Result<Client, DocumentError> {
        let body = format!(r#"{{"client_id": "{ID}", "redirect_uris": ["https://chat.example/back"]{more}}}"#);
        documents.accept(&document_url(ID).unwrap(), body.as_bytes(), at(0))
    }

    #[test]
    fn an_id_is_a_plain_https_url_with_a_path() {
        assert!(document_url("https://chat.example:8443/a/client.json?v=1").is_ok());
        let refused = "http://localhost/a https://chat.example https://chat.example/ https://chat.example/a/../b \
                       https://chat.example/%2e/b https://chat.example/a#b https://me@chat.example/a https://";
        for id in refused.split_whitespace() {
            assert_eq!(document_url(id), Err(DocumentError::BadUrl), "{id}");
        }
    }

    #[test]
    fn only_a_client_that_needs_no_secret_is_accepted() {
        let keyed = r#", "token_endpoint_auth_method": "private_key_jwt""#;
        for (more, expected) in [
            (r#", "token_endpoint_auth_method": "none""#, None),
            (&format!(r#"{keyed}, "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"]"#), None),
            (keyed, Some(DocumentError::NotPublic)),
            (r#", "token_endpoint_auth_method": "client_secret_post""#, Some(DocumentError::NotPublic)),
            (r#", "client_secret": "a""#, Some(DocumentError::NotPublic)),
        ] {
            assert_eq!(accept(&ClientDocuments::default(), more).err(), expected, "{more}");
        }
    }

    #[test]
    fn a_document_is_cached_for_ten_minutes() {
        let documents = ClientDocuments::default();
        accept(&documents, "").unwrap();
        let is_cached = |seconds| documents.cached(&document_url(ID).unwrap(), at(seconds)).is_some();
        assert_eq!([599, 600].map(is_cached), [true, false]);
    }

    #[test]
    fn fetches_are_rationed_by_the_minute() {
        let documents = ClientDocuments::default();
        let allowed = |seconds| (0..100).filter(|_| documents.count_fetch(at(seconds)).is_ok()).count();
        assert_eq!([0, 59, 60].map(allowed), [MAX_FETCHES_A_MINUTE, 0, MAX_FETCHES_A_MINUTE]);
    }
}
