//! The server and its workspaces.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget::{self, PAGE_CHARS},
    call::{Call, Tool},
    error::ToolError,
    git::shortened,
    guidance::{Instructions, SkillList},
    profile::Profile,
    schema::PathText,
};
use crate::services::Integration;
use crate::{
    access::{Caller, Level, Permission},
    git::GitError,
    history::{Summary, Task, TaskStatus, Time},
    id::TaskId,
    platform,
    process::{Sandbox, Shell},
    workspace::{Workspace, WorkspacePath},
};

const INSTRUCTION_CHARS: usize = 26_000;
const SKILL_CHARS: usize = 12_000;
const OPEN_TASKS_SHOWN: usize = 5;
const RECENT_COMMITS: usize = 3;
/// Git is an extra here, and not worth a long wait.
const GIT_TIME: Duration = Duration::from_secs(5);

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
    /// Given if the caller may run commands. It is used only for guarded access.
    #[serde(skip_serializing_if = "Option::is_none")]
    sandbox: Option<SandboxStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    owngit: Vec<OwnGitStatus>,
}

#[derive(Serialize, JsonSchema)]
struct SandboxStatus {
    available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl SandboxStatus {
    fn of(sandbox: &Sandbox) -> Self {
        let reason = sandbox.check().err().map(|cause| cause.to_string());
        Self { available: reason.is_none(), reason }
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
        let commands_enabled = call.services.lack(call.caller, Permission::RunCommands).is_none();
        Ok(Status {
            version: env!("CARGO_PKG_VERSION"),
            platform: platform::NAME,
            default_shell: settings.default_shell.resolved(),
            commands_enabled,
            workspace_count: call.services.workspaces_of(call.caller).count(),
            history_enabled: true,
            history_retention_days: settings.retention_days,
            read_only: settings.read_only,
            access: if settings.read_only { Level::Read } else { call.caller.level },
            sandbox: if commands_enabled { Some(SandboxStatus::of(&call.services.sandbox)) } else { None },
            owngit: call.services.owngit_of(call.caller).map(owngit_status).collect(),
        })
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

/// The folders you may work in. Pass an id as `workspace` in each call; paths are relative to its root.
#[derive(Deserialize, JsonSchema)]
pub struct ListWorkspaces {}

#[derive(Serialize, JsonSchema)]
pub struct Workspaces {
    workspaces: Vec<ListedWorkspace>,
}

#[derive(Serialize, JsonSchema)]
struct ListedWorkspace {
    id: usize,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    unavailable: Option<String>,
}

impl Tool for ListWorkspaces {
    const NAME: &'static str = "list_workspaces";
    const PROFILE: Profile = Profile::SERVER;
    type Output = Workspaces;

    fn run(self, call: &mut Call<'_>) -> Result<Workspaces, ToolError> {
        call.services.locate_roots();
        let listed = |(id, workspace): (usize, &Workspace)| ListedWorkspace {
            id,
            path: platform::shown(workspace.root()),
            unavailable: workspace.reach().err().map(|cause| cause.to_string()),
        };
        Ok(Workspaces { workspaces: call.services.workspaces_of(call.caller).map(listed).collect() })
    }
}

/// Start here. Gives the root, its AGENTS.md instructions, skills, Git state, the shell, and open tasks with their notes.
#[derive(Deserialize, JsonSchema)]
pub struct OpenWorkspace {}

#[derive(Serialize, JsonSchema)]
pub struct Opened {
    workspace: usize,
    root: String,
    instructions: Instructions,
    #[serde(flatten)]
    skills: SkillList,
    #[serde(skip_serializing_if = "Option::is_none")]
    git: Option<GitState>,
    shell: Shell,
    open_tasks: Vec<OpenTask>,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    open_tasks_omitted: usize,
}

#[derive(Serialize, JsonSchema)]
struct GitState {
    branch: String,
    changed_files: usize,
    /// Files and submodules that may have changed too.
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    not_compared: usize,
    recent_commits: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct OpenTask {
    task_id: TaskId,
    title: String,
    status: TaskStatus,
    updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// Another connection opened it, and the caller may not add to it.
    #[serde(skip_serializing_if = "crate::omit::is_false")]
    read_only: bool,
}

impl OpenTask {
    fn of(task: &Task, caller: &Caller) -> Self {
        let Summary { task_id, title, status, updated_at, note, .. } = task.summary(0);
        let read_only = !caller.level.grants(Permission::UseOthersTasks) && !caller.is(task.opener().as_ref());
        Self { task_id, title, status, updated_at, note, read_only }
    }
}

impl Tool for OpenWorkspace {
    const NAME: &'static str = "open_workspace";
    const PROFILE: Profile = Profile::READ;
    type Output = Opened;

    fn run(self, call: &mut Call<'_>) -> Result<Opened, ToolError> {
        let mut skills = SkillList::new(call, None, SKILL_CHARS);
        let git = match git_state(call) {
            Ok(state) => Some(state),
            Err(GitError::NotARepository | GitError::GitMissing) => None,
            Err(error) => {
                skills.warnings.push(error.to_string());
                None
            }
        };
        let (tasks, total) = call
            .services
            .history
            .latest_tasks(0..OPEN_TASKS_SHOWN, |task| task.belongs_to(call.workspace.key()) && task.is_open());
        let open_tasks: Vec<_> = tasks.iter().map(|task| OpenTask::of(task, call.caller)).collect();
        let instruction_chars =
            INSTRUCTION_CHARS.min(PAGE_CHARS.saturating_sub(budget::serialized_chars(&(&open_tasks, &skills))));
        Ok(Opened {
            workspace: call.workspace_id,
            root: platform::shown(call.workspace.root()),
            instructions: Instructions::new(call, &PathText::default(), instruction_chars)?,
            skills,
            git,
            shell: call.services.settings.default_shell.resolved(),
            open_tasks_omitted: total - tasks.len(),
            open_tasks,
        })
    }
}

fn git_state(call: &Call<'_>) -> Result<GitState, GitError> {
    let root = WorkspacePath::default();
    let repository = call.repository(&root, Instant::now() + GIT_TIME)?;
    let commits = repository.log(None, &root, 0, RECENT_COMMITS)?;
    let branch = repository.branch()?.unwrap_or_else(|| "HEAD (no branch)".to_owned());
    let tree = repository.work_tree(&root)?;
    Ok(GitState {
        branch,
        not_compared: tree.not_compared().len(),
        // The first line is about the branch.
        changed_files: tree.status().lines().skip(1).count(),
        recent_commits: commits
            .into_iter()
            .map(shortened)
            .map(|commit| format!("{} {}", commit.id, commit.subject))
            .collect(),
    })
}
