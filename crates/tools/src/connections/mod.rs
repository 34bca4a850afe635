//! Connections, and the authorization server's rules. This module knows nothing of HTTP. Each method is told the time,
//! and may block.

mod client;
mod client_documents;
mod codes;
mod grant;
mod pairing_codes;
mod roles;
mod server_offer;
mod sign_in_attempt;
mod store;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::VecDeque;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use onputer_base::access::Level;
use parking_lot::Mutex;

use crate::config::COMPACT_PATH;
use crate::state_file::StateError;

pub use client::{Client, MAX_NAME_CHARS, Registration};
pub use client_documents::{DocumentError, MAX_DOCUMENT_BYTES, document_url, is_document_id};
pub use grant::{AddError, Grant, is_fixed_token, vouch, vouched_for};
pub use pairing_codes::PAIRING_TIME;
pub use roles::Role;
pub use server_offer::ServerOffer;
pub use sign_in_attempt::{PairingNotice, PairingOutcome, SignInStatus};
pub use store::Store;
pub use tokens::Tokens;

/// Anyone can register a client, so those that the owner has not approved are kept only in memory, and only this many.
const MAX_UNAPPROVED_CLIENTS: usize = 1000;
const UNAPPROVED_TIME: SignedDuration = SignedDuration::from_hours(24);

/// A client gets each variant's name as `error`, and its message as `error_description`.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum OAuthError {
    #[error("{0}")]
    InvalidRequest(&'static str),
    #[error("the client is unknown or its secret is wrong; remove the connector and add it again")]
    InvalidClient,
    #[error("{0}; sign in again")]
    InvalidGrant(&'static str),
    #[error("the resource must be this server's /compact/mcp or /mcp URL")]
    InvalidTarget,
    #[error("only authorization_code and refresh_token are supported")]
    UnsupportedGrantType,
    #[error("response_type must be code")]
    UnsupportedResponseType,
    #[error("give 1 to 10 redirect URIs that are https or http on loopback, without a fragment and within 1000 bytes")]
    InvalidRedirectUri,
    #[error("{0}")]
    InvalidClientMetadata(&'static str),
    #[error("{0}")]
    AccessDenied(&'static str),
    /// The cause names a path on this computer, so it is only logged.
    #[error("the server cannot read or save its connections; see its log")]
    ServerError(#[from] StateError),
}

impl OAuthError {
    /// The error's code, as the OAuth specifications spell it.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    /// Logs what a client is not told.
    pub fn log_cause(&self) {
        if let Self::ServerError(cause) = self {
            tracing::error!("{cause}");
        }
    }
}

pub struct Authority {
    pub issuer: String,
    pub store: Store,
    unapproved: Mutex<VecDeque<Client>>,
    pub documents: client_documents::ClientDocuments,
    attempts: Mutex<sign_in_attempt::SignInAttempts>,
    codes: codes::Codes,
}

/// What the owner has agreed to.
#[derive(Clone)]
pub struct Consent {
    pub client: Client,
    pub redirect_uri: String,
    pub code_challenge: String,
    pub level: Level,
    pub workspaces: Vec<PathBuf>,
    pub place: Place,
}

/// The connection that a sign-in becomes, by its id.
#[derive(Clone)]
pub enum Place {
    /// The id is chosen at the consent, so that all codes for one consent lead to one connection. A registered client
    /// that has a connection already keeps the id of that.
    New(String),
    /// An earlier connection, which keeps everything but its tokens.
    Earlier(String),
}

impl Place {
    pub fn unused() -> Self {
        Self::New(grant::new_id())
    }

    fn id(&self) -> &str {
        let (Self::New(id) | Self::Earlier(id)) = self;
        id
    }
}

impl Authority {
    pub fn new(issuer: String, store: Store) -> Self {
        Self {
            issuer,
            store,
            unapproved: Mutex::default(),
            documents: Default::default(),
            attempts: Mutex::default(),
            codes: codes::Codes::default(),
        }
    }

    pub fn resource(&self) -> String {
        format!("{}/mcp", self.issuer)
    }

    pub fn compact_resource(&self) -> String {
        format!("{}{COMPACT_PATH}", self.issuer)
    }

    /// Clients name an endpoint or just its origin. A token is good for both endpoints, which differ only in form.
    pub fn check_resource(&self, named: Option<&str>) -> Result<(), OAuthError> {
        let Some(named) = named else { return Ok(()) };
        let url = url::Url::parse(named).map_err(|_| OAuthError::InvalidTarget)?;
        let named = url.as_str().trim_end_matches('/');
        if named == self.issuer || named == self.resource() || named == self.compact_resource() {
            Ok(())
        } else {
            Err(OAuthError::InvalidTarget)
        }
    }

    /// Registers a client, and gives it with its secret, if it asked for one.
    pub fn register(&self, registration: Registration, now: Timestamp) -> Result<(Client, Option<String>), OAuthError> {
        let (client, secret) = Client::new(registration, now)?;
        let mut unapproved = self.unapproved.lock();
        if unapproved.len() == MAX_UNAPPROVED_CLIENTS {
            unapproved.pop_front();
        }
        unapproved.push_back(client.clone());
        Ok((client, secret))
    }

    /// A registered client, or one whose metadata document the owner has approved, as that was then.
    pub fn client(&self, id: &str, now: Timestamp) -> Result<Client, OAuthError> {
        if let Some(approved) = self.store.read()?.clients.iter().find(|client| client.id == id) {
            return Ok(approved.clone());
        }
        let unapproved = self.unapproved.lock();
        let found = unapproved.iter().find(|client| client.id == id && now < client.registered_at + UNAPPROVED_TIME);
        found.cloned().ok_or(OAuthError::InvalidClient)
    }
}
