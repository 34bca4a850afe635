//! Authorization codes, and their exchange for tokens. The codes are kept only in memory.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};
use onputer_base::hash::ContentHash;
use onputer_base::secret;
use parking_lot::Mutex;

use super::{Authority, Client, Consent, Grant, OAuthError, Place, Tokens, client};

const CODE_TIME: SignedDuration = SignedDuration::from_mins(2);
const MAX_CODES_FOR_A_CONSENT: usize = 8;
/// The lengths that RFC 7636 allows.
const VERIFIER_BYTES: RangeInclusive<usize> = 43..=128;

#[derive(Default)]
pub(super) struct Codes(Mutex<Vec<Code>>);

#[derive(Clone)]
struct Code {
    hash: ContentHash,
    /// The hash of the pairing code that was spent. It is the same in all codes for one consent.
    approval: ContentHash,
    expires_at: Timestamp,
    /// The consent is taken out when the code is presented, so `None` marks a used code.
    consent: Option<Consent>,
    /// Identifies the tokens that the code bought. The connection's id would not do, because a later sign-in keeps the
    /// connection but has other tokens.
    family_hash: Option<ContentHash>,
}

impl Codes {
    pub fn issue(&self, consent: Consent, approval: ContentHash, now: Timestamp) -> String {
        let code = secret::generate();
        let mut codes = self.0.lock();
        codes.retain(|code| now < code.expires_at);
        codes.push(Code {
            hash: ContentHash::of(&code),
            approval,
            expires_at: now + CODE_TIME,
            consent: Some(consent),
            family_hash: None,
        });
        code
    }

    pub fn can_be_resent(&self, approval: ContentHash, now: Timestamp) -> bool {
        unused(&self.0.lock(), approval, now).is_some()
    }

    /// Issues another code for the same consent. The first cannot be sent again: a client that got one code twice would
    /// present it twice, and that revokes its tokens.
    pub fn resend(&self, approval: ContentHash, now: Timestamp) -> Option<String> {
        let code = secret::generate();
        let mut codes = self.0.lock();
        let first = unused(&codes, approval, now)?.clone();
        codes.push(Code { hash: ContentHash::of(&code), ..first });
        Some(code)
    }
}

/// The first code for a consent. `None` if any of its codes has been presented, or if it has too many.
fn unused(codes: &[Code], approval: ContentHash, now: Timestamp) -> Option<&Code> {
    let issued: Vec<_> = codes.iter().filter(|code| code.approval == approval && now < code.expires_at).collect();
    if issued.len() >= MAX_CODES_FOR_A_CONSENT || issued.iter().any(|code| code.consent.is_none()) {
        return None;
    }
    issued.first().copied()
}

impl Authority {
    pub fn exchange(
        &self,
        client: &Client,
        code: &str,
        redirect_uri: Option<&str>,
        verifier: &str,
        now: Timestamp,
    ) -> Result<Tokens, OAuthError> {
        let hash = ContentHash::of(code);
        let mut codes = self.codes.0.lock();
        let code = codes.iter_mut().find(|code| code.hash == hash && now < code.expires_at);
        let code = code.ok_or(OAuthError::InvalidGrant("the code is unknown or has expired"))?;
        let Some(consent) = code.consent.take() else {
            // A code that comes twice has been seen by someone else, so the tokens that it bought are not safe either.
            let was_bought =
                |grant: &Grant| grant.sign_in().is_some_and(|own| Some(own.family_hash) == code.family_hash);
            self.store.update(|state| state.grants.retain(|grant| !was_bought(grant)))?;
            return Err(OAuthError::InvalidGrant("the code was used before"));
        };
        check_exchange(&consent, client, redirect_uri, verifier)?;
        let place = consent.place.clone();
        let (grant, tokens) = Grant::signed_in(consent, self.resource(), now);
        code.family_hash = grant.sign_in().map(|sign_in| sign_in.family_hash);
        match place {
            Place::New(_) => self.store.update(|state| state.sign_in(grant, now))?,
            Place::Earlier(_) => {
                if !self.store.update(|state| state.take_place(grant, now))? {
                    return Err(OAuthError::InvalidGrant("the earlier connection has been revoked"));
                }
            }
        }
        Ok(tokens)
    }
}

/// Checks that whoever presents a code is the client that asked for the consent.
fn check_exchange(
    consent: &Consent,
    client: &Client,
    redirect_uri: Option<&str>,
    verifier: &str,
) -> Result<(), OAuthError> {
    if consent.client.id != client.id {
        return Err(OAuthError::InvalidGrant("the code belongs to another client"));
    }
    let has_right_redirect = match redirect_uri {
        Some(uri) => uri == consent.redirect_uri,
        None => client.redirect_uris.len() <= 1,
    };
    if !has_right_redirect {
        return Err(OAuthError::InvalidGrant("redirect_uri is not the one that was authorized"));
    }
    if !VERIFIER_BYTES.contains(&verifier.len()) || client::challenge(verifier) != consent.code_challenge {
        return Err(OAuthError::InvalidGrant("code_verifier does not match"));
    }
    Ok(())
}
