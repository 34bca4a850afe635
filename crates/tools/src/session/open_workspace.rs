//! The `open_workspace` tool.

use std::time::{Duration, Instant};

use onputer_base::access::{Caller, Permission};
use onputer_base::id::TaskId;
use onputer_base::platform;
use onputer_journal::index::TaskFilter;
use onputer_journal::log::{Task, TaskStatus, TaskSummary, Time};
use onputer_process::Shell;
use onputer_process::git::{GitError, commit_log, current_branch, read_work_tree};
use onputer_workspace::WorkspacePath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list_skills::SkillList;
use super::read_instructions::Instructions;
use super::usage_instructions;
use crate::git::git_history::shortened;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, count, listable, short_id, short_time};
use crate::services::undo_gaps;
use crate::tool::schema::PathText;
use crate::tool::workspace_choice::Candidates;
use crate::tool::{Call, Profile, Tool, ToolError};

const INSTRUCTION_BYTES: usize = 26_000;
const SKILL_BYTES: usize = 9000;
/// This is room for one note of the greatest length, in Korean.
const OPEN_TASKS_BYTES: usize = 13_000;
const OPEN_TASKS_SHOWN: usize = 5;
const RECENT_COMMITS: usize = 3;
/// Git is an extra here, and not worth a long wait.
const GIT_TIME: Duration = Duration::from_secs(5);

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
    /// There is a repository, but it could not be read. A warning says why.
    #[serde(skip)]
    has_git_failed: bool,
    shell: Shell,
    /// What the user has allowed a guarded caller here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allowed: Vec<String>,
    /// What a command could destroy beyond undo.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_saved: Vec<String>,
    open_tasks: Vec<OpenTask>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    open_tasks_omitted: usize,
    /// The names of the caller's other workspaces, each after its id.
    #[serde(skip)]
    other_workspaces: Vec<String>,
    /// Whether a change has to identify this workspace.
    #[serde(skip)]
    must_be_named: bool,
    #[serde(skip)]
    may_run_commands: bool,
    /// What guarded access means for commands here.
    #[serde(skip)]
    guarded_commands: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct GitState {
    branch: String,
    changed_files: usize,
    /// Files and submodules that may have changed too.
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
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
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    read_only: bool,
}

impl OpenTask {
    fn of(task: &Task, caller: &Caller) -> Self {
        let TaskSummary { task_id, title, status, updated_at, note, .. } = task.summary(0);
        let read_only = !caller.level.grants(Permission::UseOthersTasks) && !caller.is(task.opener().as_ref());
        Self { task_id, title, status, updated_at, note, read_only }
    }
}

impl Tool for OpenWorkspace {
    const NAME: &'static str = "open_workspace";
    const PROFILE: Profile = Profile::OPEN;
    type Output = Opened;

    fn run(self, call: &mut Call<'_>) -> Result<Opened, ToolError> {
        let mut skills = SkillList::new(call, None, SKILL_BYTES);
        let mut has_git_failed = false;
        let git = match git_state(call) {
            Ok(state) => Some(state),
            Err(GitError::NotARepository | GitError::GitMissing) => None,
            Err(error) => {
                has_git_failed = !matches!(error, GitError::RepositoriesBelow(_));
                skills.warnings.push(error.to_string());
                None
            }
        };
        let filter = TaskFilter { workspace: Some(call.workspace.key()), only_open: true, ..TaskFilter::default() };
        let ids = call.services.history.latest_tasks(filter, 0..OPEN_TASKS_SHOWN)?;
        let total = call.services.history.count_tasks(filter)?;
        let tasks: Vec<_> = ids.into_iter().filter_map(|id| call.services.history.any_task(id)).collect();
        let open_tasks: Vec<_> = tasks.iter().map(|task| OpenTask::of(task, call.caller)).collect();
        let (open_tasks, _) = budget::page(open_tasks, OPEN_TASKS_SHOWN, OPEN_TASKS_BYTES);
        let instruction_bytes =
            INSTRUCTION_BYTES.min(PAGE_BYTES.saturating_sub(budget::serialized_bytes(&(&open_tasks, &skills))));
        let others = call.services.workspaces_of(call.caller).filter(|(id, _)| *id != call.workspace_id);
        let may_run_commands = call.services.permits(call.caller, Permission::RunCommands);
        let mut guarded_commands = None;
        let mut allowed = Vec::new();
        if may_run_commands && !call.caller.level.grants(Permission::ActUnguarded) {
            let has_sandbox = call.services.sandbox.check_workspace(call.workspace.root()).is_ok();
            guarded_commands = Some(usage_instructions::how_guarded_commands_run(&call.services.sandbox, has_sandbox));
            allowed = usage_instructions::what_needs_no_approval(call.services, call.caller, call.workspace.root());
        }
        let gaps = if may_run_commands { call.services.survey_gaps(call.workspace_id) } else { Vec::new() };
        Ok(Opened {
            allowed,
            not_saved: gaps
                .iter()
                .map(|gap| call.services.redactor.mask(&undo_gaps::describe(gap).to_string()).into_owned())
                .collect(),
            other_workspaces: others.map(|(id, other)| format!("{id} {}", listable(&other.name()))).collect(),
            must_be_named: Candidates::of(call.services, call.caller).only_one().is_none(),
            may_run_commands,
            guarded_commands,
            workspace: call.workspace_id,
            root: platform::shown(call.workspace.root()),
            instructions: Instructions::new(call, &PathText::default(), instruction_bytes)?,
            skills,
            git,
            has_git_failed,
            shell: call.services.settings.default_shell.resolved(),
            // Another call may have finished a task between the listing and the count.
            open_tasks_omitted: total.saturating_sub(open_tasks.len()),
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
        if self.must_be_named {
            page.next(format!("pass `workspace`: {}, or a task_id of it, in each call", self.workspace));
        }
        // Some clients, claude.ai among them, never show a model the server's instructions.
        page.line(usage_instructions::MARKS);
        if let Some(sentences) = self.guarded_commands {
            page.line(sentences);
        }
        for sentence in &self.allowed {
            page.line(sentence);
        }
        page.warn_each(&self.not_saved);
        match &self.git {
            Some(git) => git.show(page),
            None if self.has_git_failed => {}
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
    let commits = commit_log(&repository, None, &root, 0, RECENT_COMMITS)?;
    let branch = current_branch(&repository)?.unwrap_or_else(|| "HEAD (no branch)".to_owned());
    let tree = read_work_tree(repository, &root)?;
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
