//! A connection and its tokens. Only their hashes are kept.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Authority, Client, Consent, OAuthError};
use crate::{
    access::{Caller, Connection, Level},
    hash::ContentHash,
    secret,
};

const ACCESS_TIME: SignedDuration = SignedDuration::from_hours(1);
const IDLE_TIME: SignedDuration = SignedDuration::from_hours(90 * 24);
/// How exact `last_used_at` is. Each update costs a sync.
const USE_INTERVAL: SignedDuration = SignedDuration::from_mins(1);
const MAX_LIVE_TOKENS: usize = 8;
/// The prefixes let the history's masking know the tokens.
const ACCESS_PREFIX: &str = "onputer_at_";
const REFRESH_PREFIX: &str = "onputer_rt_";
/// A connection's refresh tokens all start alike, so an old one is recognised without being kept.
const FAMILY_BYTES: usize = REFRESH_PREFIX.len() + 32;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub name: String,
    pub redirect_host: String,
    #[serde(rename = "access")]
    pub level: Level,
    pub workspaces: Vec<PathBuf>,
    pub created_at: Timestamp,
    pub last_used_at: Timestamp,
    pub(super) client_id: String,
    resource: String,
    family_hash: ContentHash,
    /// More than one only if a refresh was repeated.
    refresh_hashes: Vec<ContentHash>,
    /// The token that they replaced. It works until one of its successors is used, in case their answer was lost.
    replaced_hash: Option<ContentHash>,
    access_tokens: Vec<AccessToken>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct AccessToken {
    hash: ContentHash,
    expires_at: Timestamp,
    /// Whether it came with the current refresh tokens.
    is_current: bool,
}

#[derive(Serialize)]
pub struct Tokens {
    pub access_token: String,
    token_type: &'static str,
    expires_in: i64,
    pub refresh_token: String,
}

impl Grant {
    pub(super) fn new(consent: Consent, resource: String, now: Timestamp) -> (Self, Tokens) {
        let Consent { client, redirect_uri, level, workspaces, .. } = consent;
        let family = [REFRESH_PREFIX, &secret::generate_short()].concat();
        let mut grant = Self {
            id: hex::encode(secret::random::<4>()),
            redirect_host: client
                .redirect_to(&redirect_uri)
                .and_then(|url| url.host_str().map(str::to_owned))
                .unwrap_or_default(),
            name: client.name,
            level,
            workspaces,
            created_at: now,
            last_used_at: now,
            client_id: client.id,
            resource,
            family_hash: ContentHash::of(&family),
            refresh_hashes: Vec::new(),
            replaced_hash: None,
            access_tokens: Vec::new(),
        };
        let tokens = grant.issue(&family, now);
        (grant, tokens)
    }

    fn issue(&mut self, family: &str, now: Timestamp) -> Tokens {
        let [access_token, refresh_token] =
            [ACCESS_PREFIX, family].map(|prefix| prefix.to_owned() + &secret::generate());
        self.access_tokens.insert(
            0,
            AccessToken { hash: ContentHash::of(&access_token), expires_at: now + ACCESS_TIME, is_current: true },
        );
        self.access_tokens.truncate(MAX_LIVE_TOKENS);
        self.refresh_hashes.insert(0, ContentHash::of(&refresh_token));
        self.refresh_hashes.truncate(MAX_LIVE_TOKENS);
        self.last_used_at = now;
        Tokens { access_token, token_type: "Bearer", expires_in: ACCESS_TIME.as_secs(), refresh_token }
    }

    pub(super) fn is_alive(&self, now: Timestamp) -> bool {
        now < self.last_used_at + IDLE_TIME
    }

    fn is_family_of(&self, token: &str) -> bool {
        token.get(..FAMILY_BYTES).map(ContentHash::of) == Some(self.family_hash)
    }

    fn access_token(&self, hash: ContentHash) -> Option<&AccessToken> {
        self.access_tokens.iter().find(|token| token.hash == hash)
    }
}

impl Authority {
    pub fn refresh(&self, client: &Client, token: &str, now: Timestamp) -> Result<Tokens, OAuthError> {
        self.store.update(|state| {
            let is_own = |grant: &Grant| {
                grant.is_family_of(token)
                    && grant.client_id == client.id
                    && grant.resource == self.resource()
                    && grant.is_alive(now)
            };
            let index = state
                .grants
                .iter()
                .position(is_own)
                .ok_or(OAuthError::InvalidGrant("the refresh token is unknown, expired or revoked"))?;
            let (grant, hash) = (&mut state.grants[index], ContentHash::of(token));
            if grant.refresh_hashes.contains(&hash) {
                (grant.refresh_hashes, grant.replaced_hash) = (Vec::new(), Some(hash));
                grant.access_tokens.iter_mut().for_each(|token| token.is_current = false);
            } else if grant.replaced_hash != Some(hash) {
                state.grants.remove(index);
                return Err(OAuthError::InvalidGrant(
                    "the refresh token was used before, so the connection is revoked",
                ));
            }
            Ok(grant.issue(&token[..FAMILY_BYTES], now))
        })?
    }

    /// Either of its tokens ends a connection.
    pub fn revoke(&self, client: &Client, token: &str) -> Result<(), OAuthError> {
        let holds = |grant: &Grant| grant.is_family_of(token) || grant.access_token(ContentHash::of(token)).is_some();
        Ok(self.store.update(|state| state.grants.retain(|grant| grant.client_id != client.id || !holds(grant)))?)
    }

    pub fn caller(&self, token: &[u8], now: Timestamp) -> Result<Option<Caller>, OAuthError> {
        let (state, hash, resource) = (self.store.read()?, ContentHash::of(token), self.resource());
        let found = state.grants.iter().find_map(|grant| Some((grant, grant.access_token(hash)?)));
        let Some((grant, token)) = found.filter(|(grant, token)| now < token.expires_at && grant.resource == resource)
        else {
            return Ok(None);
        };
        if (token.is_current && grant.replaced_hash.is_some()) || now >= grant.last_used_at + USE_INTERVAL {
            let noted = self.store.update(|state| {
                for grant in state.grants.iter_mut().filter(|known| known.id == grant.id) {
                    grant.last_used_at = now;
                    if grant.access_token(hash).is_some_and(|token| token.is_current) {
                        grant.replaced_hash = None;
                    }
                }
            });
            // A full disk must not lock out the chat that could clean it up.
            noted.unwrap_or_else(|error| tracing::warn!("cannot note the use of a connection: {error}"));
        }
        let connection = Connection { id: grant.id.clone(), name: grant.name.clone() };
        Ok(Some(Caller {
            connection: Some(connection),
            level: grant.level,
            workspaces: Some(grant.workspaces.clone()),
        }))
    }
}
