//! Reading artifacts back.

use std::io::{Read, Seek, SeekFrom};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use onputer_base::id::ArtifactId;

use super::{
    event::ArtifactKind,
    state::{ArtifactRecord, Seal},
};
use crate::history::{HistoryError, Task};

/// What an artifact of the kind `replay` holds: the forms of a result other than its JSON.
#[derive(Default, Serialize, Deserialize)]
pub struct OtherForms {
    /// The text for the compact route.
    pub text: Option<String>,
    pub image: Option<Image>,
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

impl Task {
    pub fn artifact_record(&self, id: ArtifactId) -> Result<ArtifactRecord, HistoryError> {
        self.lock().state.artifact(id)
    }

    /// The file whose change an artifact is the diff of.
    pub fn path_of_diff(&self, id: ArtifactId) -> Option<String> {
        let state = &self.lock().state;
        let change = state.plans.iter().flat_map(|plan| &plan.changes).find(|change| change.diff_ref == id)?;
        Some(change.path.clone())
    }

    /// Whole characters from `offset` on: at most `limit` bytes.
    pub fn read_artifact(&self, id: ArtifactId, offset: u64, limit: u64) -> Result<ArtifactPage, HistoryError> {
        let ArtifactRecord { kind, seal, .. } = self.artifact_record(id)?;
        let (piece, bytes) = self.read_piece(id, |_| offset, limit)?;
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
        Ok(ArtifactPage { kind, content, next_offset, has_more, bytes, seal, incomplete_tail: is_cut_short })
    }

    /// The present size of an artifact.
    pub fn artifact_bytes(&self, id: ArtifactId) -> Result<u64, HistoryError> {
        Ok(self.read_piece(id, |_| 0, 0)?.1)
    }

    /// The whole characters among the last `limit` bytes, and the size of the file.
    pub(crate) fn read_artifact_end(&self, id: ArtifactId, limit: u64) -> Result<(String, u64), HistoryError> {
        let (piece, bytes) = self.read_piece(id, |bytes| bytes.saturating_sub(limit), limit)?;
        Ok((piece.utf8_chunks().map(|chunk| chunk.valid()).collect(), bytes))
    }

    fn read_piece(
        &self,
        id: ArtifactId,
        start: impl Fn(u64) -> u64,
        limit: u64,
    ) -> Result<(Vec<u8>, u64), HistoryError> {
        let mut file =
            self.folder.open(&self.folder.artifact(id)).map_err(|error| HistoryError::of_artifact(id, error))?;
        let (bytes, mut piece) = (file.metadata()?.len(), Vec::new());
        let start = file.seek(SeekFrom::Start(start(bytes).min(bytes)))?;
        file.take(limit.min(bytes - start)).read_to_end(&mut piece)?;
        Ok((piece, bytes))
    }

    /// An input or a result, checked against its seal.
    pub fn read_json_artifact(&self, id: ArtifactId) -> Result<Value, HistoryError> {
        self.folder.read_json_artifact(self.artifact_record(id)?)
    }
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
