//! Making secrets and comparing them.

use subtle::ConstantTimeEq;

use crate::hash::ContentHash;

/// 32 random bytes in lowercase hex.
pub fn generate() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("every supported system has a source of randomness");
    hex::encode(bytes)
}

/// In constant time, and through hashes so that not even the length shows.
pub fn is_same(given: &[u8], secret: &[u8]) -> bool {
    ContentHash::of(given).as_bytes().ct_eq(ContentHash::of(secret).as_bytes()).into()
}
