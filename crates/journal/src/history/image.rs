//! The image or the plain text of a result, kept for replays: one line of JSON, then the bytes.

use serde::{Deserialize, Serialize};

use onputer_base::hash::ContentHash;

const FORMAT_VERSION: u32 = 1;

pub struct Image {
    pub mime_type: String,
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    v: u32,
    mime_type: String,
    sha256: ContentHash,
}

impl Image {
    pub(super) fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let header =
            Header { v: FORMAT_VERSION, mime_type: self.mime_type.clone(), sha256: ContentHash::of(&self.bytes) };
        Ok([&serde_json::to_vec(&header)?[..], b"\n", &self.bytes].concat())
    }

    pub(super) fn decode(file: &[u8]) -> Option<Self> {
        let (header, bytes) = file.split_at(memchr::memchr(b'\n', file)? + 1);
        let header: Header = serde_json::from_slice(header).ok()?;
        if header.v != FORMAT_VERSION || header.sha256 != ContentHash::of(bytes) {
            return None;
        }
        Some(Self { mime_type: header.mime_type, bytes: bytes.to_vec() })
    }
}
