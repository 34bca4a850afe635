//! What undo does not cover in each workspace, and the owner's acceptance of that.

use axum::{Extension, Form};
use onputer_base::locale::Phrase;
use onputer_tools::services::{Services, undo_gaps};
use serde::Deserialize;

use super::HOME;
use super::frame::Frame;
use super::problem::{Problem, Shown};
use crate::web::console_sessions::Notice;
use crate::web::server::blocking;

/// Deleted files that take less room than this are not worth a word.
const NOTABLE_BYTES: u64 = 1_000_000_000;

pub struct WorkspaceGaps {
    pub id: usize,
    pub name: String,
    pub gaps: Vec<Phrase>,
    pub needs_acceptance: bool,
    pub is_accepted: bool,
}

#[derive(Deserialize)]
pub struct Acceptance {
    workspace: usize,
    accept: bool,
}

/// The workspaces whose last scan found a gap. One that no chat has opened since the start has not been scanned.
pub fn of_all_workspaces(services: &Services) -> Vec<WorkspaceGaps> {
    let mut all = Vec::new();
    for (id, workspace) in services.workspaces.with_ids() {
        let gaps = services.snapshots.known_gaps(id).unwrap_or_default();
        if !gaps.is_empty() {
            all.push(WorkspaceGaps {
                id,
                name: workspace.name(),
                needs_acceptance: gaps.iter().any(|gap| gap.reason.needs_acceptance()),
                is_accepted: services.workspace_ids.accepts_gaps(id),
                gaps: gaps.iter().map(undo_gaps::describe).collect(),
            });
        }
    }
    all
}

/// Deleting a large file frees no room while it is kept, which would puzzle an owner who had asked for that.
pub fn deleted_files_note(services: &Services) -> Option<Phrase> {
    let (folder, bytes) = services.store.deleted_files();
    if bytes < NOTABLE_BYTES {
        return None;
    }
    Some(Phrase::new("deleted-files-kept").with("size", undo_gaps::size(bytes)).with("folder", folder.display()))
}

pub async fn accept(
    Extension(frame): Extension<Frame>,
    Form(Acceptance { workspace, accept }): Form<Acceptance>,
) -> Shown {
    blocking(move || {
        let services = frame.services();
        services.workspaces.get(workspace).ok_or_else(Problem::no_page)?;
        services.workspace_ids.set_accepts_gaps(workspace, accept);
        Ok(frame.redirect(HOME, Notice::Done(Phrase::new(if accept { "gaps-accepted" } else { "gaps-asking-again" }))))
    })
    .await
}
