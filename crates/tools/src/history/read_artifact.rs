//! The `read_artifact` tool.

use onputer_base::id::{ArtifactId, TaskId};
use onputer_journal::log::ArtifactKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::visibility::HistoryView;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show};
use crate::tool::schema::number;
use crate::tool::{Call, Profile, Tool, ToolError};

/// Read a recorded input, result, diff or command output, with secrets masked. Offsets count bytes.
#[derive(Deserialize, JsonSchema)]
pub struct ReadArtifact {
    task_id: TaskId,
    artifact_id: ArtifactId,
    #[serde(default)]
    offset: u64,
    #[serde(default = "number::<16000>")]
    #[schemars(range(min = 4, max = 32000))]
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Artifact {
    task_id: TaskId,
    artifact_id: ArtifactId,
    kind: ArtifactKind,
    content: String,
    offset: u64,
    next_offset: u64,
    has_more: bool,
    bytes: u64,
    sealed: bool,
    truncated: Option<bool>,
    incomplete_tail: bool,
}

impl Show for Artifact {
    fn show(&self, page: &mut Page) {
        if self.content.is_empty() {
            page.line("empty");
        }
        // A small input or result is JSON, in which code would be escaped.
        match serde_json::from_str::<Value>(&self.content) {
            Ok(whole @ Value::Object(_)) if matches!(self.kind, ArtifactKind::Input | ArtifactKind::Result) => {
                whole.show(page)
            }
            _ => page.quote(&self.content),
        }
        if self.truncated == Some(true) {
            page.warn("It was too long, so only its start was kept.");
        }
        if !self.sealed {
            page.warn("It is not complete yet, or was cut short.");
        }
        page.more(self.has_more, self.next_offset);
    }
}

impl Tool for ReadArtifact {
    const NAME: &'static str = "read_artifact";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = Artifact;

    fn run(self, call: &mut Call<'_>) -> Result<Artifact, ToolError> {
        let Self { task_id, artifact_id, offset, limit } = self;
        let task = call.services.history.task(call.workspace.key(), task_id)?;
        HistoryView::of(call).check_artifact(&task, artifact_id)?;
        let page = budget::fit_artifact(task.read_artifact(artifact_id, offset, limit as u64)?, PAGE_BYTES);
        Ok(Artifact {
            task_id,
            artifact_id,
            kind: page.kind,
            content: page.content,
            offset,
            next_offset: page.next_offset,
            has_more: page.has_more,
            bytes: page.bytes,
            sealed: page.seal.is_some(),
            truncated: page.seal.map(|seal| seal.truncated),
            incomplete_tail: page.incomplete_tail,
        })
    }
}
