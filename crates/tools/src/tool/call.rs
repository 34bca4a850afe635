//! What a tool is, and what it is given.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::access::{Caller, Level, Permission};
use onputer_base::error_code::ErrorCode;
use onputer_base::process_status::{AllowedBy, Guard};
use onputer_code::analysis::Analysis;
use onputer_journal::log::{Image, Operation, ProvidedFile, TaskWorkspace};
use onputer_process::git::{GitContext, GitError, Repository, RepositoryGuard};
use onputer_process::{Confinement, NotPlain, PlainCommand};
use onputer_workspace::{Workspace, WorkspacePath};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::effects::Effects;
use super::error::ToolError;
use super::profile::Profile;
use crate::output::page::Show;
use crate::services::{NeededAccess, Services};

/// Web chats give up near 60 s, so work that can stop early does so after this long.
pub const WORK_TIME: Duration = Duration::from_secs(40);
/// The longest that a call waits in all: for the owner, for the scan before its command, and for the command.
pub const MAX_WAIT: Duration = Duration::from_secs(45);

/// Implemented by a tool's argument type, whose doc comments are what the model reads.
pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const PROFILE: Profile;
    type Output: Serialize + JsonSchema + Show + Send + 'static;

    /// Turns the argument names that models have learnt from other tools into ours. The schema does not list them.
    fn respell(_: &mut Map<String, Value>) {}

    /// What a call with these arguments would do. The policy decides from it whether the call may run.
    fn effects(&self) -> Effects {
        Effects::AsInProfile
    }

    /// What the owner is shown beside the arguments. It has no effect, and fails if the call is sure to, so that the
    /// owner is not asked in vain.
    fn preview(&self, _: &Call<'_>) -> Result<Preview, ToolError> {
        Ok(Preview::default())
    }

    fn run(self, call: &mut Call<'_>) -> Result<Self::Output, ToolError>;
}

#[derive(Default)]
pub struct Preview {
    /// What would run in a shell, if anything.
    pub command: String,
    pub has_terminal: bool,
    pub starts_language_servers: bool,
    /// The server that the call writes to.
    pub destination: Option<String>,
    /// The call's `wait_seconds`, if it has that argument.
    pub wait_seconds: Option<usize>,
    /// This is given for a command that a rule could cover, if it is plain.
    pub plain_command: Option<Result<PlainCommand, NotPlain>>,
    /// The argument `cwd` in its one right spelling, which is empty for the root.
    pub cwd: Option<String>,
    /// A tool that does the same with no approval.
    pub own_tool: Option<&'static str>,
}

/// On what terms a call runs.
pub enum Clearance {
    /// The caller's access is enough.
    Own,
    Sandboxed(Arc<Confinement>),
    /// The owner has allowed this very call, or else trusts its caller.
    Approved {
        is_by_trust: bool,
    },
    /// Rules cover each part of this command.
    UnderRules(PlainCommand),
}

impl Clearance {
    pub fn guard(&self) -> Guard {
        let approved = |allowed_by| Guard { sandboxed: false, approved: true, allowed_by };
        match self {
            Self::Own => Guard::default(),
            Self::Sandboxed(_) => Guard { sandboxed: true, ..Guard::default() },
            Self::Approved { is_by_trust: false } => approved(None),
            Self::Approved { is_by_trust: true } => approved(Some(AllowedBy::Trust)),
            Self::UnderRules(_) => approved(Some(AllowedBy::Rule)),
        }
    }
}

/// How results are sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Results are JSON, for programs.
    Json,
    /// Results are plain text alone, for models.
    Compact,
}

/// Who has sent a request.
pub struct Sender {
    pub caller: Caller,
    pub format: Format,
    /// Cancelled once nobody waits for the answer.
    pub has_left: CancellationToken,
}

pub struct Call<'a> {
    pub services: &'a Services,
    pub caller: &'a Caller,
    pub format: Format,
    pub workspace: &'a Workspace,
    pub workspace_id: usize,
    /// Work that can stop early returns what it has by then.
    pub deadline: Instant,
    pub clearance: Clearance,
    /// How long it took to get the clearance.
    pub waited: Duration,
    pub operation: Option<Operation>,
    pub contexts: Vec<ProvidedFile>,
    pub images: Vec<Image>,
    /// Finds the profile of a tool by its name. The pipeline sets this, and without it no tool is known.
    pub profile_of: fn(&str) -> Option<Profile>,
}

impl<'a> Call<'a> {
    /// There has to be a workspace with that id, unless it is `NO_WORKSPACE_ID`.
    pub fn new(services: &'a Services, caller: &'a Caller, format: Format, workspace_id: usize) -> Self {
        Self {
            services,
            caller,
            format,
            workspace: services.workspaces.as_open_to(caller, workspace_id),
            workspace_id,
            deadline: Instant::now() + WORK_TIME,
            clearance: Clearance::Own,
            waited: Duration::ZERO,
            operation: None,
            contexts: Vec::new(),
            images: Vec::new(),
            profile_of: |_| None,
        }
    }

    pub fn task_workspace(&self) -> TaskWorkspace<'a> {
        TaskWorkspace {
            key: self.workspace.key(),
            root: self.workspace.root(),
            connection: self.caller.connection.as_ref(),
        }
    }

    pub fn analysis(&self) -> Analysis<'a> {
        let index = self.services.workspaces.code_index(self.workspace_id);
        Analysis { workspace: self.workspace, index, cache_folder: &self.services.code_cache, deadline: self.deadline }
    }

    /// The innermost repository that holds a path.
    pub fn repository(&self, path: &WorkspacePath, deadline: Instant) -> Result<Repository<'a>, GitError> {
        let Services { programs, sandbox, .. } = self.services;
        // Only a caller that could read any file with a command may be shown whatever a `.git` leads to.
        let reads_anything =
            self.caller.level == Level::Full && self.services.permits(self.caller, Permission::RunCommands);
        let guard = if reads_anything { None } else { Some(RepositoryGuard::new(sandbox)) };
        Repository::holding(self.workspace, path, &GitContext { programs, guard, deadline })
    }

    /// The access that a program with this guard needs. It is an error if that has been taken away since the call began.
    pub fn check_access(&self, guard: Guard) -> Result<NeededAccess, ToolError> {
        let config = self.services.config_rights.clone();
        let needed = NeededAccess::new(self.caller, (self.workspace_id, self.workspace), guard, config);
        if self.services.running_programs.is_held(&needed) {
            Ok(needed)
        } else {
            let message = "the user has just taken away the access that this needs, so nothing was run";
            Err(ToolError::new(ErrorCode::NotPermitted, message))
        }
    }

    pub fn operation(&self) -> &Operation {
        self.operation.as_ref().expect("the pipeline runs no tool with an effect unless its request is recorded")
    }
}
