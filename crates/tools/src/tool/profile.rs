//! What a tool declares about itself: what it needs, how it is recorded, and what clients are told of it.

use onputer_base::access::Permission;
use onputer_owngit::operations::{Effect, Subject};

#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub scope: Scope,
    pub needs: Permission,
    /// What an OwnGit entry of the config has to offer, for a tool that talks to one.
    pub owngit: Option<Subject>,
    pub recording: Recording,
    /// The result is the only way to reach a process that runs, so it is given even if it cannot be recorded.
    pub is_answered_unrecorded: bool,
    /// Its result comes from the history or from a command, where secrets are masked, and not straight from a file.
    pub shows_masked_text: bool,
    /// Its result tells the caller which workspace this is.
    pub opens_workspace: bool,
    pub hints: Hints,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Server,
    /// The tool takes a `workspace`.
    Workspace,
}

/// A tool that can be recorded takes `task_id` and `idempotency_key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recording {
    Never,
    WithTask,
    /// Without a `task_id` the call gets a task of its own. It does not run unless it has been recorded.
    Always,
}

/// MCP's annotations.
#[derive(Clone, Copy, Debug)]
pub struct Hints {
    pub is_read_only: bool,
    pub is_destructive: bool,
    pub is_idempotent: bool,
    pub is_open_world: bool,
}

impl Hints {
    const READS: Self = Self { is_read_only: true, is_destructive: false, is_idempotent: true, is_open_world: false };
    const ADDS: Self = Self { is_read_only: false, is_idempotent: false, ..Self::READS };
    const CHANGES: Self = Self { is_destructive: true, ..Self::ADDS };
}

impl Profile {
    /// Reads the workspace.
    pub const READ: Self = Self {
        scope: Scope::Workspace,
        needs: Permission::Read,
        owngit: None,
        recording: Recording::WithTask,
        is_answered_unrecorded: false,
        shows_masked_text: false,
        opens_workspace: false,
        hints: Hints::READS,
    };
    pub const OPEN: Self = Self { opens_workspace: true, ..Self::READ };
    /// Reads the history, and so is not recorded in it.
    pub const BROWSE: Self = Self { recording: Recording::Never, shows_masked_text: true, ..Self::READ };
    /// Tells about the server.
    pub const SERVER: Self = Self { scope: Scope::Server, ..Self::BROWSE };
    /// Opens a task, keeps its note, or closes it.
    pub const TASK: Self = Self { hints: Hints::ADDS, ..Self::BROWSE };
    pub const WRITE: Self =
        Self { needs: Permission::WriteFiles, recording: Recording::Always, hints: Hints::CHANGES, ..Self::READ };
    pub const COMMAND: Self = Self {
        needs: Permission::RunCommands,
        is_answered_unrecorded: true,
        shows_masked_text: true,
        hints: Hints { is_open_world: true, ..Hints::CHANGES },
        ..Self::WRITE
    };
    /// A language server may run the project's code, so it counts as a command.
    pub const CHECK: Self = Self { needs: Permission::RunCommands, shows_masked_text: true, ..Self::READ };
    pub const RENAME: Self = Self { needs: Permission::RunCommands, ..Self::WRITE };
    /// Follows a command.
    pub const WATCH: Self = Self { needs: Permission::FollowCommands, ..Self::BROWSE };
    pub const STOP: Self = Self { needs: Permission::RunCommands, hints: Hints::CHANGES, ..Self::BROWSE };
    pub const CHECK_RUN: Self = Self { owngit: Some(Subject::CheckRun), ..Self::COMMAND };

    /// Whether a call of the tool has an effect, or starts a program. Opening a task counts, since the task then
    /// decides where later calls land.
    pub fn changes_or_runs(&self) -> bool {
        !self.hints.is_read_only || self.needs == Permission::RunCommands
    }

    /// Sends one request to an OwnGit server.
    pub const fn owngit(subject: Subject, effect: Effect) -> Self {
        let read = Self { owngit: Some(subject), ..Self::READ };
        let write = Self { needs: Permission::WriteOwnGit, recording: Recording::Always, hints: Hints::ADDS, ..read };
        match effect {
            Effect::Read => read,
            Effect::Repeat => Self { hints: Hints { is_idempotent: true, ..Hints::ADDS }, ..write },
            Effect::Write => write,
        }
    }
}
