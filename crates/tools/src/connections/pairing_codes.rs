//! The one-time codes by which the owner shows that they are at this computer. Each sign-in has one of its own, in
//! `sign_in_attempt`. The one that the owner asks for is in the `Store`, and fits any sign-in.

use jiff::SignedDuration;
use onputer_base::hash::ContentHash;
use onputer_base::secret;
use unicode_normalization::UnicodeNormalization;

pub const PAIRING_TIME: SignedDuration = SignedDuration::from_mins(10);
pub(super) const MAX_GUESSES: u8 = 5;
const CODE_CHARS: usize = 8;
/// Thirty-two characters, without those that look alike.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

pub(super) fn new_code() -> String {
    let character = |byte: &u8| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]);
    let mut code: String = secret::random::<CODE_CHARS>().iter().map(character).collect();
    code.insert(CODE_CHARS / 2, '-');
    code
}

/// The hash of a code as it was typed. Blanks, dashes, case and full-width forms make no difference. `None` for a text
/// that cannot be a code at all.
pub(super) fn hash(code: &str) -> Option<ContentHash> {
    let characters = code.nfkc().filter(|character| character.is_alphanumeric()).collect::<String>().to_uppercase();
    let is_code = characters.len() == CODE_CHARS && characters.bytes().all(|character| ALPHABET.contains(&character));
    if is_code { Some(ContentHash::of(characters)) } else { None }
}
