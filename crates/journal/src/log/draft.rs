//! Events, and the files that they seal, before they are written.

use std::path::PathBuf;

use onputer_base::hash::ContentHash;
use onputer_base::id::{ArtifactId, OperationId};

use super::event::{ArtifactKind, Event, LogEntry};
use super::folder::TaskFolder;

/// Files and events that are written together.
#[derive(Default)]
pub struct Draft {
    operation_id: Option<OperationId>,
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub entries: Vec<LogEntry>,
}

impl Draft {
    pub fn of(operation_id: OperationId) -> Self {
        Self { operation_id: Some(operation_id), ..Self::default() }
    }

    pub fn with(mut self, event: Event) -> Self {
        self.push(event);
        self
    }

    pub fn push(&mut self, event: Event) {
        self.entries.push(LogEntry { operation_id: self.operation_id, event });
    }

    /// Adds an event of one call to a draft that is about the whole task.
    pub fn push_for(&mut self, call: OperationId, event: Event) {
        self.entries.push(LogEntry { operation_id: Some(call), event });
    }

    /// Adds a sealed artifact of masked text. Returns its id, and whether all of the text was kept.
    pub fn artifact(
        &mut self,
        folder: &TaskFolder,
        kind: ArtifactKind,
        mut text: String,
        max_bytes: usize,
    ) -> (ArtifactId, bool) {
        let artifact_id = ArtifactId::random();
        let total_bytes = text.len();
        text.truncate(text.floor_char_boundary(max_bytes));
        let is_whole = text.len() == total_bytes;
        self.push(Event::ArtifactCreated { artifact_id, kind });
        self.write_and_seal(folder, artifact_id, text, total_bytes as u64);
        (artifact_id, is_whole)
    }

    /// `text` is what is kept of `total_bytes`.
    pub fn write_and_seal(&mut self, folder: &TaskFolder, artifact_id: ArtifactId, text: String, total_bytes: u64) {
        let bytes = text.len() as u64;
        let sha256 = ContentHash::of(&text);
        self.push(Event::ArtifactSealed { artifact_id, bytes, total_bytes, truncated: bytes < total_bytes, sha256 });
        self.files.push((folder.artifact(artifact_id), text.into_bytes()));
    }
}
