//! SHA-256 digests, written as lowercase hex wherever they are shown or stored.

use std::fmt;
use std::str::FromStr;

use ring::digest::{Context, SHA256};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, JsonSchema)]
#[schemars(with = "String", description = "", extend("minLength" = 64))]
pub struct ContentHash([u8; 32]);

#[derive(Debug, thiserror::Error)]
#[error("expected a sha256 as read_file returns it, or at least its first {MIN_EXPECTED_DIGITS} hex digits")]
pub struct InvalidHash;

/// With fewer digits, a hash would too often match a file that has changed.
const MIN_EXPECTED_DIGITS: usize = 8;

/// What a caller says that a file's hash is: all of it, or its start.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", description = "", extend("minLength" = MIN_EXPECTED_DIGITS))]
pub struct ExpectedHash(String);

impl ExpectedHash {
    pub fn matches(&self, hash: ContentHash) -> bool {
        hash.to_string().starts_with(&self.0)
    }
}

impl TryFrom<String> for ExpectedHash {
    type Error = InvalidHash;

    fn try_from(text: String) -> Result<Self, InvalidHash> {
        if !(MIN_EXPECTED_DIGITS..=64).contains(&text.len()) || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(InvalidHash);
        }
        // PowerShell's Get-FileHash prints uppercase, and callers paste it as is.
        Ok(Self(text.to_ascii_lowercase()))
    }
}

impl ContentHash {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        let mut hasher = Hasher::default();
        hasher.update(bytes.as_ref());
        hasher.finish()
    }
}

/// Hashes content that arrives in pieces. It uses ring, whose vector code is also fast on processors without SHA
/// instructions.
#[derive(Clone)]
pub struct Hasher(Context);

impl Default for Hasher {
    fn default() -> Self {
        Self(Context::new(&SHA256))
    }
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> ContentHash {
        ContentHash(self.0.finish().as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }
}

/// Copies all of `input` to `output`, and gives its hash.
pub fn copy_and_hash(mut input: impl std::io::Read, output: &mut dyn std::io::Write) -> std::io::Result<ContentHash> {
    let mut hasher = Hasher::default();
    let mut buffer = [0; 64 * 1024];
    loop {
        let count = match input.read(&mut buffer) {
            Ok(0) => return Ok(hasher.finish()),
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        hasher.update(&buffer[..count]);
        output.write_all(&buffer[..count])?;
    }
}

impl From<[u8; 32]> for ContentHash {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl FromStr for ContentHash {
    type Err = InvalidHash;

    fn from_str(text: &str) -> Result<Self, InvalidHash> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes).map_err(|_| InvalidHash)?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for ContentHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl Serialize for ContentHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ContentHash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl std::io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
