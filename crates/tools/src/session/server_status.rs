//! The `server_status` tool.

use onputer_base::access::{Level, Permission};
use onputer_base::platform;
use onputer_process::{Sandbox, Shell};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::usage_instructions::what_needs_no_approval;
use crate::output::page::{Page, Show, count};
use crate::services::Integration;
use crate::tool::{Call, Profile, Tool, ToolError};

/// Version, platform, default shell and settings.
#[derive(Deserialize, JsonSchema)]
pub struct ServerStatus {}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    version: &'static str,
    platform: &'static str,
    default_shell: Shell,
    commands_enabled: bool,
    workspace_count: usize,
    history_enabled: bool,
    history_retention_days: u32,
    read_only: bool,
    access: Level,
    /// This is given if the caller may run commands, although the sandbox is used only for guarded access.
    #[serde(skip_serializing_if = "Option::is_none")]
    sandbox: Option<SandboxStatus>,
    /// What the user has allowed a guarded caller, in each workspace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allowed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    owngit: Vec<OwnGitStatus>,
}

#[derive(Serialize, JsonSchema)]
struct SandboxStatus {
    available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    engine: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl SandboxStatus {
    fn of(sandbox: &Sandbox) -> Self {
        match sandbox.name() {
            Ok(engine) => Self { available: true, engine: Some(engine), reason: None },
            Err(cause) => Self { available: false, engine: None, reason: Some(cause.to_string()) },
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct OwnGitStatus {
    workspace: Option<usize>,
    #[serde(flatten)]
    state: OwnGitState,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum OwnGitState {
    Ready { server: String, repository: Option<String> },
    Faulty { code: String, problem: String },
}

impl Tool for ServerStatus {
    const NAME: &'static str = "server_status";
    const PROFILE: Profile = Profile::SERVER;
    type Output = Status;

    fn run(self, call: &mut Call<'_>) -> Result<Status, ToolError> {
        let settings = &call.services.settings;
        let commands_enabled = call.services.permits(call.caller, Permission::RunCommands);
        let mut allowed = Vec::new();
        if commands_enabled && !call.caller.level.grants(Permission::ActUnguarded) {
            for (id, workspace) in call.services.workspaces_of(call.caller) {
                let sentences = what_needs_no_approval(call.services, call.caller, workspace.root());
                allowed.extend(sentences.iter().map(|sentence| format!("workspace {id}: {sentence}")));
            }
        }
        Ok(Status {
            allowed,
            version: env!("CARGO_PKG_VERSION"),
            platform: platform::NAME,
            default_shell: settings.default_shell.resolved(),
            commands_enabled,
            workspace_count: call.services.workspaces_of(call.caller).count(),
            history_enabled: true,
            history_retention_days: settings.history_retention_days,
            read_only: settings.read_only,
            access: if settings.read_only { Level::Read } else { call.caller.level },
            sandbox: if commands_enabled { Some(SandboxStatus::of(&call.services.sandbox)) } else { None },
            owngit: call.services.owngit_of(call.caller).map(owngit_status).collect(),
        })
    }
}

impl Show for Status {
    fn show(&self, page: &mut Page) {
        let Self { version, platform, default_shell, access, .. } = self;
        let commands = if self.commands_enabled { format!("shell {default_shell}") } else { "no commands".to_owned() };
        let read_only = if self.read_only { " (the server is read-only)" } else { "" };
        page.line(format!(
            "onputer {version} on {platform}; access {access}{read_only}; {commands}; {}",
            count(self.workspace_count, "workspace")
        ));
        match self.history_retention_days {
            0 => page.line("history is kept for ever"),
            days => page.line(format!("history is kept for {}", count(days as usize, "day"))),
        }
        if let Some(sandbox) = &self.sandbox {
            match &sandbox.reason {
                None => page.line("guarded commands run in the sandbox"),
                Some(reason) => page.line(format!("guarded commands ask the user, because {reason}")),
            }
        }
        for sentence in &self.allowed {
            page.line(sentence);
        }
        for OwnGitStatus { workspace, state } in &self.owngit {
            let place = workspace.map_or("no workspace".to_owned(), |id| format!("workspace {id}"));
            match state {
                OwnGitState::Ready { server, repository } => {
                    page.line(format!("OwnGit for {place}: {server} {}", repository.as_deref().unwrap_or_default()));
                }
                OwnGitState::Faulty { code, problem } => page.warn(format!("OwnGit for {place}: {problem} [{code}]")),
            }
        }
    }
}

fn owngit_status(entry: &Integration) -> OwnGitStatus {
    let state = match &entry.link {
        Ok(link) => OwnGitState::Ready {
            server: link.server().to_string(),
            repository: link.repository.as_ref().map(|id| id.as_str().to_owned()),
        },
        Err(error) => OwnGitState::Faulty { code: error.code.clone(), problem: error.message.clone() },
    };
    OwnGitStatus { workspace: entry.workspace, state }
}
