//! The tokens of a connection that has signed in. Only their hashes are kept.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Authority, Client, Consent, Grant, OAuthError,
    grant::{Credential, USE_INTERVAL},
};
use crate::{access::Caller, hash::ContentHash, secret};

const ACCESS_TIME: SignedDuration = SignedDuration::from_hours(1);
const MAX_LIVE_TOKENS: usize = 8;
/// The prefixes let the history's masking know the tokens.
const ACCESS_PREFIX: &str = "onputer_at_";
const REFRESH_PREFIX: &str = "onputer_rt_";
/// A connection's refresh tokens all start alike, so an old one is recognised without being kept.
const FAMILY_BYTES: usize = REFRESH_PREFIX.len() + 32;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SignIn {
    pub client_id: String,
    resource: String,
    pub family_hash: ContentHash,
    /// The hashes of the current refresh tokens. There are several only if a refresh was repeated.
    refresh_hashes: Vec<ContentHash>,
    /// The hash of the refresh token that the current ones replaced. That token works until one of its successors is
    /// used, in case the answer that carried them was lost.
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
    pub(super) fn signed_in(consent: Consent, resource: String, now: Timestamp) -> (Self, Tokens) {
        let Consent { client, redirect_uri, level, workspaces, .. } = consent;
        let redirect = client.redirect_to(&redirect_uri);
        let redirect_host = redirect.and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
        let family = [REFRESH_PREFIX, &secret::generate_short()].concat();
        let mut sign_in = SignIn {
            client_id: client.id,
            resource,
            family_hash: ContentHash::of(&family),
            refresh_hashes: Vec::new(),
            replaced_hash: None,
            access_tokens: Vec::new(),
        };
        let tokens = sign_in.issue(&family, now);
        let grant = Self::new(client.name, level, workspaces, Credential::SignedIn(sign_in), now);
        (Self { redirect_host, ..grant }, tokens)
    }
}

impl SignIn {
    /// The public address at which it signed in.
    pub fn issuer(&self) -> &str {
        self.resource.strip_suffix("/mcp").unwrap_or(&self.resource)
    }

    fn issue(&mut self, family: &str, now: Timestamp) -> Tokens {
        let access_token = ACCESS_PREFIX.to_owned() + &secret::generate();
        let refresh_token = family.to_owned() + &secret::generate();
        self.access_tokens.insert(
            0,
            AccessToken { hash: ContentHash::of(&access_token), expires_at: now + ACCESS_TIME, is_current: true },
        );
        self.access_tokens.truncate(MAX_LIVE_TOKENS);
        self.refresh_hashes.insert(0, ContentHash::of(&refresh_token));
        self.refresh_hashes.truncate(MAX_LIVE_TOKENS);
        Tokens { access_token, token_type: "Bearer", expires_in: ACCESS_TIME.as_secs(), refresh_token }
    }

    /// Issues the next tokens for a token of this family. `None` if that token has been used before.
    fn refresh(&mut self, token: &str, now: Timestamp) -> Option<Tokens> {
        let hash = ContentHash::of(token);
        if self.refresh_hashes.contains(&hash) {
            self.refresh_hashes.clear();
            self.replaced_hash = Some(hash);
            self.access_tokens.iter_mut().for_each(|token| token.is_current = false);
        } else if self.replaced_hash != Some(hash) {
            return None;
        }
        Some(self.issue(&token[..FAMILY_BYTES], now))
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
            for (index, grant) in state.grants.iter_mut().enumerate().filter(|(_, grant)| grant.is_alive(now)) {
                let Credential::SignedIn(sign_in) = &mut grant.credential else { continue };
                if !sign_in.is_family_of(token) || sign_in.client_id != client.id || sign_in.resource != self.resource()
                {
                    continue;
                }
                let Some(tokens) = sign_in.refresh(token, now) else {
                    state.grants.remove(index);
                    return Err(OAuthError::InvalidGrant(
                        "the refresh token was used before, so the connection is revoked",
                    ));
                };
                grant.last_used_at = now;
                return Ok(tokens);
            }
            Err(OAuthError::InvalidGrant("the refresh token is unknown, expired or revoked"))
        })?
    }

    /// Ends the connection that a token belongs to, whether it is an access token or a refresh token.
    pub fn revoke(&self, client: &Client, token: &str) -> Result<(), OAuthError> {
        let holds = |sign_in: &SignIn| {
            sign_in.client_id == client.id
                && (sign_in.is_family_of(token) || sign_in.access_token(ContentHash::of(token)).is_some())
        };
        Ok(self.store.update(|state| state.grants.retain(|grant| !grant.sign_in().is_some_and(holds)))?)
    }

    pub fn caller(&self, token: &[u8], now: Timestamp) -> Result<Option<Caller>, OAuthError> {
        let state = self.store.read()?;
        let hash = ContentHash::of(token);
        for grant in &state.grants {
            let Some(sign_in) = grant.sign_in() else { continue };
            let Some(token) = sign_in.access_token(hash) else { continue };
            if now >= token.expires_at || sign_in.resource != self.resource() {
                break;
            }
            // The use of a current token shows that the last refresh was answered, so the token that it replaced can
            // go.
            let confirms_refresh = token.is_current && sign_in.replaced_hash.is_some();
            if confirms_refresh || now >= grant.last_used_at + USE_INTERVAL {
                self.store.note_use(&grant.id, now, |credential| {
                    if let Credential::SignedIn(sign_in) = credential
                        && sign_in.access_token(hash).is_some_and(|token| token.is_current)
                    {
                        sign_in.replaced_hash = None;
                    }
                });
            }
            return Ok(Some(grant.caller()));
        }
        Ok(None)
    }
}
