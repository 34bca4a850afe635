//! The one-time code by which the owner shows that they are at this computer. There is one at a time.

use jiff::{SignedDuration, Timestamp};

use super::{
    OAuthError, Store,
    store::{Pairing, State},
};
use crate::{hash::ContentHash, secret, state_file::StateError};

pub const PAIRING_TIME: SignedDuration = SignedDuration::from_mins(10);
const MAX_GUESSES: u8 = 5;
/// Thirty-two signs, without those that look alike.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

fn hash(code: &str) -> ContentHash {
    ContentHash::of(code.replace(['-', ' '], "").to_uppercase())
}

impl Store {
    /// A new code, at the owner's request.
    pub fn pair(&self, now: Timestamp) -> Result<String, StateError> {
        self.update(|state| state.new_pairing(now))
    }

    pub fn cancel_pairing(&self) -> Result<(), StateError> {
        self.update(|state| state.pairing = None)
    }

    /// A new code, at a stranger's request. One that was guessed away holds its place until it expires, so strangers
    /// get five guesses in ten minutes however often they ask.
    pub fn pair_unless_pending(&self, now: Timestamp) -> Result<Option<String>, StateError> {
        self.update(|state| {
            state.pairing.as_ref().is_none_or(|pairing| pairing.expires_at <= now).then(|| state.new_pairing(now))
        })
    }
}

impl State {
    fn new_pairing(&mut self, now: Timestamp) -> String {
        let mut code: String = secret::random::<8>()
            .iter()
            .map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]))
            .collect();
        code.insert(4, '-');
        self.pairing = Some(Pairing { hash: hash(&code), expires_at: now + PAIRING_TIME, guesses_left: MAX_GUESSES });
        code
    }

    pub(super) fn spend_pairing(&mut self, code: &str, now: Timestamp) -> Result<(), OAuthError> {
        match self.pairing.as_mut().filter(|pairing| now < pairing.expires_at && pairing.guesses_left > 0) {
            None => Err(OAuthError::AccessDenied(
                "No pairing code is valid now. Get a new one with `onputer connections pair`, or in the console.",
            )),
            Some(pairing) if pairing.hash != hash(code) => {
                pairing.guesses_left -= 1;
                Err(OAuthError::AccessDenied("That is not the pairing code. Five wrong tries cancel it."))
            }
            Some(_) => {
                self.pairing = None;
                Ok(())
            }
        }
    }
}
