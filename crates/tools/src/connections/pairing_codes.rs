//! The one-time codes by which the owner shows that they are at this computer. Each sign-in has one of its own, in
//! `sitting`. The one that the owner asks for is stored here, and fits any sign-in.

use jiff::{SignedDuration, Timestamp};
use unicode_normalization::UnicodeNormalization;

use onputer_base::{hash::ContentHash, secret};

use super::{
    Store,
    store::{Pairing, State},
};
use crate::state_file::StateError;

pub const PAIRING_TIME: SignedDuration = SignedDuration::from_mins(10);
pub(super) const MAX_GUESSES: u8 = 5;
const SIGNS: usize = 8;
/// Thirty-two signs, without those that look alike.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

pub(super) fn new_code() -> String {
    let sign = |byte: &u8| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]);
    let mut code: String = secret::random::<SIGNS>().iter().map(sign).collect();
    code.insert(SIGNS / 2, '-');
    code
}

/// The hash of a code as it was typed. Blanks, dashes, case and full-width forms make no difference. `None` for a text
/// that cannot be a code at all.
pub(super) fn hash(code: &str) -> Option<ContentHash> {
    let signs = code.nfkc().filter(|sign| sign.is_alphanumeric()).collect::<String>().to_uppercase();
    let is_code = signs.len() == SIGNS && signs.bytes().all(|sign| ALPHABET.contains(&sign));
    if is_code { Some(ContentHash::of(signs)) } else { None }
}

impl Store {
    /// Makes a new code, which takes the place of the last one.
    pub fn pair(&self, now: Timestamp) -> Result<String, StateError> {
        let code = new_code();
        let pairing =
            hash(&code).map(|hash| Pairing { hash, expires_at: now + PAIRING_TIME, guesses_left: MAX_GUESSES });
        self.update(|state| state.pairing = pairing)?;
        Ok(code)
    }
}

impl State {
    pub(super) fn guesses_left(&self, now: Timestamp) -> u8 {
        match &self.pairing {
            Some(pairing) if now < pairing.expires_at => pairing.guesses_left,
            _ => 0,
        }
    }

    /// Says whether the guess was right. A wrong guess costs one try, and a right one uses the code up.
    pub(super) fn spend_pairing(&mut self, guess: ContentHash, now: Timestamp) -> bool {
        if self.guesses_left(now) == 0 {
            return false;
        }
        if let Some(pairing) = &mut self.pairing {
            pairing.guesses_left -= 1;
        }
        self.pairing.take_if(|pairing| pairing.hash == guess).is_some()
    }
}
