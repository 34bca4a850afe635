//! Making secrets and comparing them.

use subtle::ConstantTimeEq;

use crate::hash::ContentHash;

pub fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("every supported system has a source of randomness");
    bytes
}

/// 32 random bytes in lowercase hex.
pub fn generate() -> String {
    hex::encode(random::<32>())
}

/// 16 random bytes in lowercase hex.
pub fn generate_short() -> String {
    hex::encode(random::<16>())
}

/// Compares in constant time. Both are hashed first, so that the time does not even show the secret's length.
pub fn is_same(given: &[u8], secret: &[u8]) -> bool {
    ContentHash::of(given).as_bytes().ct_eq(ContentHash::of(secret).as_bytes()).into()
}
