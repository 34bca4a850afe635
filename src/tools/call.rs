//! What a tool is, and what it is given.

use std::{sync::Arc, time::Instant};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use super::{Services, error::ToolError, reply::Image};
use crate::{
    access::{Caller, Level},
    error_code::ErrorCode,
    history::{Context, Operation, Place, Task},
    id::TaskId,
    owngit::operations::Effect,
    workspace::Workspace,
};

/// Characters of JSON that a result's main list or text may take. The rest of the 50,000 is for its other keys.
pub const PAGE_CHARS: usize = 44_000;

/// Implemented by a tool's argument type, whose doc comments are what the model reads.
pub trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &'static str;
    const KIND: Kind;
    type Output: Serialize + JsonSchema;

    fn run(self, call: &mut Call<'_>) -> Result<Self::Output, ToolError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// About the server, not a workspace.
    Server,
    /// Reads the history, and so is not recorded in it.
    Browse,
    /// Reads the workspace.
    Read,
    Write,
    /// Opens or closes a task.
    Task,
    Command,
    /// Follows a command.
    Watch,
    Stop,
    /// Talks to an OwnGit server.
    OwnGit(Effect),
    CheckRun,
}

/// MCP's annotations.
#[derive(Clone, Copy)]
pub struct Hints {
    pub is_read_only: bool,
    pub is_destructive: bool,
    pub is_idempotent: bool,
    pub is_open_world: bool,
}

impl Kind {
    /// Whether it takes `task_id` and `idempotency_key`. One that is also mutating is recorded even without them.
    pub fn is_recordable(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::Command) || self.is_owngit()
    }

    pub fn is_mutating(self) -> bool {
        self == Self::Task || self.changes_things()
    }

    /// More than the history.
    pub fn changes_things(self) -> bool {
        self != Self::Watch && self.level() > Level::Read
    }

    pub fn is_owngit(self) -> bool {
        matches!(self, Self::OwnGit(_) | Self::CheckRun)
    }

    pub fn needs_commands(self) -> bool {
        matches!(self, Self::Command | Self::Watch | Self::Stop | Self::CheckRun)
    }

    /// The least access that may use it.
    pub fn level(self) -> Level {
        match self {
            Self::Server | Self::Browse | Self::Read | Self::Task | Self::OwnGit(Effect::Read) => Level::Read,
            Self::Write => Level::Write,
            Self::Command | Self::Watch | Self::Stop | Self::OwnGit(_) | Self::CheckRun => Level::Full,
        }
    }

    pub fn hints(self) -> Hints {
        Hints {
            is_read_only: !self.is_mutating(),
            is_destructive: self.changes_things() && !matches!(self, Self::OwnGit(_)),
            is_idempotent: !self.is_mutating() || self == Self::OwnGit(Effect::Repeat),
            is_open_world: matches!(self, Self::Command | Self::CheckRun),
        }
    }
}

pub struct Call<'a> {
    pub services: &'a Services,
    pub caller: &'a Caller,
    pub workspace: &'a Workspace,
    pub workspace_id: usize,
    /// Work that can stop early returns what it has by then.
    pub deadline: Instant,
    pub operation: Option<Operation>,
    pub contexts: Vec<Context>,
    pub image: Option<Image>,
}

impl<'a> Call<'a> {
    pub fn place(&self) -> Place<'a> {
        Place { key: self.workspace.key(), root: self.workspace.root(), connection: self.caller.connection.as_ref() }
    }

    /// A task to add to. Below full access, that is only one that the same connection opened.
    pub fn own_task(&self, id: TaskId) -> Result<Arc<Task>, ToolError> {
        let task = self.services.history.task(self.workspace.key(), id)?;
        if self.caller.level < Level::Full && task.opener() != self.caller.connection {
            return Err(ToolError::new(
                ErrorCode::NotPermitted,
                "another connection opened that task; call start_task for one of your own",
            ));
        }
        Ok(task)
    }

    pub fn operation(&self) -> &Operation {
        self.operation.as_ref().expect("the dispatcher runs no tool with an effect unless its request is recorded")
    }
}
