//! The tools, and the one dispatcher that checks, records and runs them. Knows nothing of MCP or HTTP.

mod analysis;
mod arguments;
mod call;
mod dispatch;
mod error;
mod files;
mod git;
mod guidance;
mod owngit;
mod processes;
#[cfg(test)]
mod reference;
mod registry;
mod reply;
mod schema;
mod standalone;
mod status;
mod tasks;
mod writing;

use std::{path::PathBuf, sync::Arc};

pub use call::Hints;
pub use dispatch::{Dispatcher, SUBJECTS};
pub use owngit::Integration;
pub use registry::Entry;
pub use reply::Reply;
pub use standalone::Standalone;

use crate::{
    access::Caller,
    analysis::Index,
    history::History,
    process::{Programs, Supervisor},
    redact::Redactor,
    workspace::{Workspace, WriteLocks},
};

/// What a client is told when it connects.
pub const INSTRUCTIONS: &str = "Works on the user's computer. Call open_workspace first, and read the instructions and \
    skills it lists before editing. For a job of several steps call start_task and pass its task_id; to resume, look at \
    list_tasks, and never rerun a call whose outcome is unknown before checking its effect. Get oriented with \
    inspect_project, search_code and search_files. Edit with the sha256 from read_file; undo_changes takes edits back. \
    Commands run as the local user, unconfined. Check exit codes and git_changes before you report success: a finished \
    task is only your report.";

pub struct Services {
    pub workspaces: Vec<Workspace>,
    /// One for each workspace.
    pub indexes: Vec<Index>,
    pub owngit: Vec<Integration>,
    pub history: History,
    pub programs: Programs,
    pub supervisor: Supervisor,
    pub locks: WriteLocks,
    pub redactor: Arc<Redactor>,
    pub settings: Settings,
}

impl Services {
    /// With their ids.
    fn workspaces_of(&self, caller: &Caller) -> impl Iterator<Item = (usize, &Workspace)> {
        self.workspaces.iter().enumerate().filter(|(_, workspace)| caller.may_use(workspace.root()))
    }

    /// An entry that belongs to no workspace is the owner's business alone.
    fn owngit_of(&self, caller: &Caller) -> impl Iterator<Item = &Integration> {
        self.owngit.iter().filter(|entry| {
            entry.workspace.map_or(caller.workspaces.is_none(), |id| caller.may_use(self.workspaces[id].root()))
        })
    }
}

pub struct Settings {
    pub skill_roots: Vec<PathBuf>,
    pub allow_commands: bool,
    pub read_only: bool,
    pub retention_days: u32,
}
