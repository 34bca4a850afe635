//! The tokens of a connection that has signed in. Only their hashes are kept.

use jiff::{SignedDuration, Timestamp};
use onputer_base::access::Caller;
use onputer_base::hash::ContentHash;
use onputer_base::secret;
use serde::{Deserialize, Serialize};

use super::grant::{Credential, USE_INTERVAL};
use super::{Authority, Client, Consent, Grant, OAuthError};

const ACCESS_TIME: SignedDuration = SignedDuration::from_hours(1);
/// For this long after its first use, a refresh token can be used again. When an access token expires, each of a chat's
/// parallel calls refreshes with the same token, in bursts that last over a minute. A later use means a stolen token.
const REPEAT_TIME: SignedDuration = SignedDuration::from_mins(5);
/// Of each kind of token, a connection keeps the latest this many. It is far more than one burst brings.
const MAX_LIVE_TOKENS: usize = 256;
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
    /// The hashes of the refresh tokens that have not been used, the latest first. A repeated refresh leaves several,
    /// and any of them may be the one that the client has kept.
    refresh_hashes: Vec<ContentHash>,
    /// The refresh tokens that were first used within about `REPEAT_TIME`, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    spent_tokens: Vec<SpentToken>,
    /// The hash of the refresh token that was spent last. It works even after `REPEAT_TIME`, until a token that it
    /// bought is used, in case the answer was lost.
    replaced_hash: Option<ContentHash>,
    /// Those of `refresh_hashes` that the token of `replaced_hash` bought.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unconfirmed_hashes: Vec<ContentHash>,
    access_tokens: Vec<AccessToken>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct SpentToken {
    hash: ContentHash,
    spent_at: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct AccessToken {
    hash: ContentHash,
    expires_at: Timestamp,
    /// Whether the token of `replaced_hash` bought it.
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
        let Consent { client, redirect_uri, level, workspaces, place, .. } = consent;
        let redirect = client.redirect_to(&redirect_uri);
        let redirect_host = redirect.and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
        let family = [REFRESH_PREFIX, &secret::generate_short()].concat();
        let mut sign_in = SignIn {
            client_id: client.id,
            resource,
            family_hash: ContentHash::of(&family),
            refresh_hashes: Vec::new(),
            spent_tokens: Vec::new(),
            replaced_hash: None,
            unconfirmed_hashes: Vec::new(),
            access_tokens: Vec::new(),
        };
        let tokens = sign_in.issue(&family, false, now);
        let grant = Self::new(client.name, level, workspaces, Credential::SignedIn(sign_in), now);
        (Self { id: place.id().to_owned(), redirect_host, ..grant }, tokens)
    }
}

impl SignIn {
    /// The public address at which it signed in.
    pub fn issuer(&self) -> &str {
        self.resource.strip_suffix("/mcp").unwrap_or(&self.resource)
    }

    /// `is_current` says whether the token of `replaced_hash` buys these.
    fn issue(&mut self, family: &str, is_current: bool, now: Timestamp) -> Tokens {
        let access_token = ACCESS_PREFIX.to_owned() + &secret::generate();
        let refresh_token = family.to_owned() + &secret::generate();
        self.access_tokens.retain(|token| now < token.expires_at);
        let issued = AccessToken { hash: ContentHash::of(&access_token), expires_at: now + ACCESS_TIME, is_current };
        keep_latest(&mut self.access_tokens, issued);
        keep_latest(&mut self.refresh_hashes, ContentHash::of(&refresh_token));
        if is_current {
            keep_latest(&mut self.unconfirmed_hashes, ContentHash::of(&refresh_token));
        }
        Tokens { access_token, token_type: "Bearer", expires_in: ACCESS_TIME.as_secs(), refresh_token }
    }

    /// Issues the next tokens for a token of this family. `None` if that token may not be used again.
    fn refresh(&mut self, token: &str, now: Timestamp) -> Option<Tokens> {
        let hash = ContentHash::of(token);
        self.spent_tokens.retain(|spent| now.duration_since(spent.spent_at) < REPEAT_TIME);
        let is_repeat = self.spent_tokens.iter().any(|spent| spent.hash == hash);
        if self.refresh_hashes.contains(&hash) {
            self.spend(hash, now);
        } else if !is_repeat {
            if self.replaced_hash != Some(hash) {
                return None;
            }
            // The client has missed the earlier answers. Whoever brings a refresh token from one of them is someone
            // else, and must be noticed.
            self.refresh_hashes.retain(|unused| !self.unconfirmed_hashes.contains(unused));
            self.spend(hash, now);
        }
        Some(self.issue(&token[..FAMILY_BYTES], self.replaced_hash == Some(hash), now))
    }

    fn spend(&mut self, hash: ContentHash, now: Timestamp) {
        self.refresh_hashes.retain(|unused| *unused != hash);
        keep_latest(&mut self.spent_tokens, SpentToken { hash, spent_at: now });
        self.replaced_hash = Some(hash);
        self.unconfirmed_hashes.clear();
        for token in &mut self.access_tokens {
            token.is_current = false;
        }
    }

    fn is_family_of(&self, token: &str) -> bool {
        token.get(..FAMILY_BYTES).map(ContentHash::of) == Some(self.family_hash)
    }

    fn access_token(&self, hash: ContentHash) -> Option<&AccessToken> {
        self.access_tokens.iter().find(|token| token.hash == hash)
    }
}

fn keep_latest<T>(latest_first: &mut Vec<T>, item: T) {
    latest_first.insert(0, item);
    latest_first.truncate(MAX_LIVE_TOKENS);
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
            // The use of a current token shows that the last refresh was answered, so the token that it replaced is
            // no longer needed after `REPEAT_TIME`.
            let confirms_refresh = token.is_current && sign_in.replaced_hash.is_some();
            if confirms_refresh || now >= grant.last_used_at + USE_INTERVAL {
                self.store.note_use(&grant.id, now, |credential| {
                    if let Credential::SignedIn(sign_in) = credential
                        && sign_in.access_token(hash).is_some_and(|token| token.is_current)
                    {
                        sign_in.replaced_hash = None;
                        sign_in.unconfirmed_hashes.clear();
                    }
                });
            }
            return Ok(Some(grant.caller()));
        }
        Ok(None)
    }
}
