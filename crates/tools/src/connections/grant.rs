//! A connection: what it was given, and how it proves who it is. It has either signed in, or holds a fixed token.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use onputer_base::access::{Caller, Connection, Level};
use onputer_base::hash::ContentHash;
use onputer_base::secret;
use onputer_base::text::printable;
use serde::{Deserialize, Serialize};

use super::store::MAX_GRANTS;
use super::tokens::SignIn;
use super::{MAX_NAME_CHARS, Role};
use crate::state_file::StateError;

const IDLE_TIME: SignedDuration = SignedDuration::from_hours(90 * 24);
/// `last_used_at` is updated no more often than this, because each update costs a sync.
pub(super) const USE_INTERVAL: SignedDuration = SignedDuration::from_mins(1);
/// By this prefix, the history's masking recognises a token.
const FIXED_TOKEN_PREFIX: &str = "onputer_ct_";
const VOUCHER_PREFIX: &str = "onputer_as_";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub name: String,
    /// The host that the sign-in was sent back to. It is empty for a fixed token.
    pub redirect_host: String,
    #[serde(rename = "access")]
    pub level: Level,
    pub workspaces: Vec<PathBuf>,
    pub created_at: Timestamp,
    pub last_used_at: Timestamp,
    /// This goes up at each change of the access or the workspaces, which ends the approvals that were asked for
    /// before.
    #[serde(default, skip_serializing_if = "onputer_base::omit::is_zero")]
    pub revision: usize,
    /// Only a connection that onputer made for a tunnel or a stdio client has a role.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) role: Option<Role>,
    #[serde(flatten)]
    pub(super) credential: Credential,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Credential {
    SignedIn(SignIn),
    /// A token that the owner or onputer made, and that lasts until it is revoked.
    Fixed {
        token_hash: ContentHash,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum AddError {
    #[error("there are {MAX_GRANTS} connections already, which is the limit; revoke one first")]
    TooMany,
    #[error(transparent)]
    Store(#[from] StateError),
}

impl Grant {
    pub(super) fn new(
        name: String,
        level: Level,
        workspaces: Vec<PathBuf>,
        credential: Credential,
        now: Timestamp,
    ) -> Self {
        Self {
            id: new_id(),
            name,
            redirect_host: String::new(),
            level,
            workspaces,
            created_at: now,
            last_used_at: now,
            revision: 0,
            role: None,
            credential,
        }
    }

    /// A name that the owner gives, as it is stored. `None` if it is empty or too long.
    pub fn checked_name(given: &str) -> Option<String> {
        let name = printable(given.trim());
        if (1..=MAX_NAME_CHARS).contains(&name.chars().count()) { Some(name) } else { None }
    }

    pub(super) fn sign_in(&self) -> Option<&SignIn> {
        match &self.credential {
            Credential::SignedIn(sign_in) => Some(sign_in),
            Credential::Fixed { .. } => None,
        }
    }

    pub(super) fn client_id(&self) -> Option<&str> {
        self.sign_in().map(|sign_in| sign_in.client_id.as_str())
    }

    /// The public address at which the connection signed in. `None` for a fixed token.
    pub fn issuer(&self) -> Option<&str> {
        self.sign_in().map(SignIn::issuer)
    }

    /// A word for where the connection comes from: the host of its sign-in, or else `token`, `tunnel` or `stdio`.
    pub fn origin(&self) -> &str {
        match (&self.credential, &self.role) {
            (Credential::SignedIn(_), _) => &self.redirect_host,
            (Credential::Fixed { .. }, Some(role)) => role.key.split(' ').next().unwrap_or_default(),
            (Credential::Fixed { .. }, None) => "token",
        }
    }

    /// Whether the owner can let it in again after revoking it.
    pub fn is_restorable(&self) -> bool {
        self.role.is_some()
    }

    pub fn has_fixed_token(&self) -> bool {
        self.sign_in().is_none()
    }

    pub(super) fn is_alive(&self, now: Timestamp) -> bool {
        self.has_fixed_token() || now < self.last_used_at + IDLE_TIME
    }

    pub(super) fn caller(&self) -> Caller {
        let connection = Connection { id: self.id.clone(), name: self.name.clone() };
        Caller {
            connection: Some(connection),
            level: self.level,
            workspaces: Some(self.workspaces.clone()),
            is_in_person: false,
        }
    }
}

pub(super) fn new_id() -> String {
    hex::encode(secret::random::<4>())
}

pub fn is_fixed_token(token: &[u8]) -> bool {
    token.starts_with(FIXED_TOKEN_PREFIX.as_bytes())
}

/// The bearer token with which the holder of the owner's token acts as one connection. A stdio client thus keeps no
/// token of its own, and its access ends when the owner's token is replaced.
pub fn vouch(id: &str, owners_token: &str) -> String {
    format!("{VOUCHER_PREFIX}{id}_{owners_token}")
}

/// The connection's id in a token that `vouch` made. `None` unless it was made with this owner's token.
pub fn vouched_for(bearer: &[u8], owners_token: &str) -> Option<String> {
    let (id, token) = str::from_utf8(bearer).ok()?.strip_prefix(VOUCHER_PREFIX)?.split_once('_')?;
    if secret::is_same(token.as_bytes(), owners_token.as_bytes()) { Some(id.to_owned()) } else { None }
}

/// A new token, and what is stored of it.
pub(super) fn fixed_token() -> (String, Credential) {
    let token = FIXED_TOKEN_PREFIX.to_owned() + &secret::generate();
    let credential = Credential::Fixed { token_hash: ContentHash::of(&token) };
    (token, credential)
}
