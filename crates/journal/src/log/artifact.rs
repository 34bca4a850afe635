//! What artifacts hold, and reading them back in pages.

use std::io::{Read, Seek, SeekFrom};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onputer_base::id::ArtifactId;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::error::HistoryError;
use super::event::ArtifactKind;
use super::folder::TaskFolder;
use super::state::{ArtifactRecord, Seal};

/// How much of its end an output keeps, however long it is.
pub const TAIL_BYTES: usize = 4000;
const REPLAY_VERSION: u32 = 2;

/// What an artifact of the kind `replay` holds: the forms of a result other than its JSON.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "StoredForms", into = "StoredForms")]
pub struct OtherForms {
    /// The text for the compact route.
    pub text: Option<String>,
    pub images: Vec<Image>,
}

/// Version 1 has no `v`, and at most one `image`. Version 2 has `images`.
#[derive(Serialize, Deserialize)]
struct StoredForms {
    v: Option<u32>,
    text: Option<String>,
    #[serde(skip_serializing)]
    image: Option<Image>,
    #[serde(default)]
    images: Vec<Image>,
}

impl TryFrom<StoredForms> for OtherForms {
    type Error = &'static str;

    fn try_from(StoredForms { v, text, image, images }: StoredForms) -> Result<Self, Self::Error> {
        match v {
            None => Ok(Self { text, images: Vec::from_iter(image) }),
            Some(REPLAY_VERSION) => Ok(Self { text, images }),
            Some(_) => Err("it has an unknown version"),
        }
    }
}

impl From<OtherForms> for StoredForms {
    fn from(OtherForms { text, images }: OtherForms) -> Self {
        Self { v: Some(REPLAY_VERSION), text, image: None, images }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub mime_type: String,
    #[serde(rename = "base64", serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub bytes: Vec<u8>,
}

/// The end of an output, which is what an artifact of the kind `tail` holds.
#[derive(Default, Serialize, Deserialize)]
pub struct Tail {
    pub total_bytes: u64,
    pub text: String,
}

impl Tail {
    /// The whole characters among the last bytes of an output that fitted in its artifact.
    pub fn of_artifact(folder: &TaskFolder, id: ArtifactId) -> Result<Self, HistoryError> {
        let limit = TAIL_BYTES as u64;
        let (piece, total_bytes) = read_piece(folder, id, |bytes| bytes.saturating_sub(limit), limit)?;
        Ok(Self { total_bytes, text: piece.utf8_chunks().map(|chunk| chunk.valid()).collect() })
    }
}

pub struct ArtifactPage {
    pub kind: ArtifactKind,
    pub content: String,
    pub next_offset: u64,
    pub has_more: bool,
    /// The present size.
    pub bytes: u64,
    pub seal: Option<Seal>,
    /// The file ends inside a character, which is withheld.
    pub incomplete_tail: bool,
}

impl ArtifactPage {
    /// Whole characters from `offset` on: at most `limit` bytes.
    pub fn read(folder: &TaskFolder, record: ArtifactRecord, offset: u64, limit: u64) -> Result<Self, HistoryError> {
        let ArtifactRecord { id, kind, seal, .. } = record;
        let (piece, bytes) = read_piece(folder, id, |_| offset, limit)?;
        if seal.is_some_and(|seal| seal.bytes != bytes) {
            return Err(HistoryError::ArtifactDamaged(id));
        }
        if offset > bytes || piece.first().is_some_and(|byte| is_continuation(*byte)) {
            return Err(HistoryError::InvalidOffset { offset, bytes });
        }
        let ends_inside_a_character = match str::from_utf8(&piece) {
            Ok(_) => false,
            Err(error) if error.error_len().is_none() => true,
            Err(_) => return Err(HistoryError::ArtifactDamaged(id)),
        };
        let is_cut_short = ends_inside_a_character && offset + piece.len() as u64 == bytes;
        if is_cut_short && seal.is_some() {
            return Err(HistoryError::ArtifactDamaged(id));
        }
        let content = piece.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned();
        let next_offset = offset + content.len() as u64;
        let has_more = next_offset < bytes && !is_cut_short;
        Ok(Self { kind, content, next_offset, has_more, bytes, seal, incomplete_tail: is_cut_short })
    }

    /// Leaves all but the first `length` bytes for the next page.
    pub fn shorten(&mut self, length: usize) {
        if length < self.content.len() {
            self.next_offset -= (self.content.len() - length) as u64;
            self.content.truncate(length);
            self.has_more = true;
            self.incomplete_tail = false;
        }
    }
}

/// Gives the piece, and the size of the file. `start` is told that size.
fn read_piece(
    folder: &TaskFolder,
    id: ArtifactId,
    start: impl Fn(u64) -> u64,
    limit: u64,
) -> Result<(Vec<u8>, u64), HistoryError> {
    let mut file = folder.open(&folder.artifact(id)).map_err(|error| HistoryError::of_artifact(id, error))?;
    let (bytes, mut piece) = (file.metadata()?.len(), Vec::new());
    let start = file.seek(SeekFrom::Start(start(bytes).min(bytes)))?;
    file.take(limit.min(bytes - start)).read_to_end(&mut piece)?;
    Ok((piece, bytes))
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
}
