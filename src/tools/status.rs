//! The server and its workspaces.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget::{self, PAGE_CHARS},
    call::{Call, Tool},
    error::ToolError,
    git_history::shortened,
    guidance::{Instructions, SkillList},
    page::{Page, Show, count, listable, short_id, short_time},
    profile::Profile,
    schema::PathText,
};
use crate::{
    access::{Caller, Level, Permission},
    git::GitError,
    history::{Summary, Task, TaskStatus, Time},
    id::TaskId,
    platform,
    process::{Sandbox, Shell},
    services::Integration,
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

impl Show for Workspaces {
    fn show(&self, page: &mut Page) {
        if self.workspaces.is_empty() {
            page.line("no workspaces; ask the user to give this connection one");
        }
        for ListedWorkspace { id, path, unavailable } in &self.workspaces {
            page.line(format!("workspace {id}: {path}"));
            if let Some(cause) = unavailable {
                page.warn(cause);
            }
        }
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
    /// The caller's, each with its id.
    #[serde(skip)]
    other_workspaces: Vec<String>,
    #[serde(skip)]
    may_run_commands: bool,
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
            .latest_tasks(0..OPEN_TASKS_SHOWN, |task| task.belongs_to(call.workspace.key()) && task.traits.is_open);
        let open_tasks: Vec<_> = tasks.iter().map(|task| OpenTask::of(task, call.caller)).collect();
        let instruction_chars =
            INSTRUCTION_CHARS.min(PAGE_CHARS.saturating_sub(budget::serialized_chars(&(&open_tasks, &skills))));
        let others = call.services.workspaces_of(call.caller).filter(|(id, _)| *id != call.workspace_id);
        Ok(Opened {
            other_workspaces: others.map(|(id, other)| format!("{id} {}", listable(&other.name()))).collect(),
            may_run_commands: call.services.lack(call.caller, Permission::RunCommands).is_none(),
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

impl Show for Opened {
    fn show(&self, page: &mut Page) {
        let shell = if self.may_run_commands { format!("; shell {}", self.shell) } else { String::new() };
        page.line(format!("workspace {}: {}{shell}", self.workspace, self.root));
        if !self.other_workspaces.is_empty() {
            page.line(format!("other workspaces: {}", self.other_workspaces.join(", ")));
        }
        match &self.git {
            Some(git) => git.show(page),
            None => page.line("no Git repository"),
        }
        self.instructions.show_files(page);
        self.skills.show(page);
        for OpenTask { task_id, title, status, updated_at, note, read_only } in &self.open_tasks {
            let foreign = if *read_only { ", of another connection, so start your own" } else { "" };
            page.heading(format!(
                "task_id {} {title:?}, {status}, {}{foreign}",
                short_id(task_id),
                short_time(*updated_at)
            ));
            page.quote(note.as_deref().unwrap_or_default());
        }
        page.omitted(self.open_tasks_omitted, "open task");
    }
}

impl Show for GitState {
    fn show(&self, page: &mut Page) {
        page.line(format!("branch {}, {}", self.branch, count(self.changed_files, "changed file")));
        for commit in &self.recent_commits {
            page.item(commit);
        }
        if self.not_compared > 0 {
            page.warn(format!("{} could not be compared", count(self.not_compared, "file")));
        }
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
