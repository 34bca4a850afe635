//! Reading a Git repository without changing it, and without letting its config start a program.

mod changes;
mod history;
mod sections;

use std::{io, time::Instant};

pub use history::{BlamedLine, Commit};
pub use sections::{ChangedFile, Diff};

use crate::{
    error_code::{Coded, ErrorCode},
    process::{self, Inherited, Launch, Programs},
    text::first_chars,
    workspace::{Workspace, WorkspacePath},
};

const MAX_OUTPUT_BYTES: usize = 128 * 1024 * 1024;

const SETTINGS: [&str; 10] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    // A partial clone would fetch what it lacks, through a helper that the config names.
    "protocol.allow=never",
    "log.showSignature=false",
    // A folder in the workspace could be dressed up as a bare repository.
    "safe.bareRepository=explicit",
    "core.quotePath=false",
    "core.bigFileThreshold=16m",
    "color.status=never",
    "status.relativePaths=true",
    "i18n.logOutputEncoding=UTF-8",
];

/// These would point Git at another repository than the workspace's.
const FOREIGN_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
];

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error(
        "Git is not installed, or not on the server's PATH outside the workspaces; ask the user to install it and restart onputer"
    )]
    GitMissing,
    #[error("the workspace is not in a Git repository; read_task shows the changes made through these tools")]
    NotARepository,
    #[error("{0:?} is not a commit; use a branch, a tag, or an id from git_history")]
    UnknownRevision(String),
    #[error("Git's answer is too large or too slow; narrow it with `path`")]
    GitOverloaded,
    #[error("Git failed: {0}")]
    GitFailed(String),
}

impl Coded for GitError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::GitMissing => ErrorCode::GitMissing,
            Self::NotARepository => ErrorCode::NotARepository,
            Self::UnknownRevision(_) => ErrorCode::UnknownRevision,
            Self::GitOverloaded => ErrorCode::GitOverloaded,
            Self::GitFailed(_) => ErrorCode::GitFailed,
        }
    }
}

pub struct Repository<'a> {
    workspace: &'a Workspace,
    deadline: Instant,
    /// Git with every setting and variable in place, which lacks only its command.
    git: Launch,
}

impl<'a> Repository<'a> {
    pub fn open(workspace: &'a Workspace, programs: &Programs, deadline: Instant) -> Result<Self, GitError> {
        let program = programs.find("git").ok_or(GitError::GitMissing)?;
        let mut git = Launch::new(program, workspace.root())
            .with_arguments(["--no-pager", "--literal-pathspecs"])
            .with_arguments(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .with_variable("PATH", programs.search_path())
            .with_variable("GIT_OPTIONAL_LOCKS", "0")
            .with_variable("GIT_TERMINAL_PROMPT", "0")
            .with_variable("GIT_NO_LAZY_FETCH", "1")
            // This allows no transport at all, whatever the config says.
            .with_variable("GIT_ALLOW_PROTOCOL", "none")
            // Messages must be in English, since some are recognised.
            .with_variable("LC_ALL", "C");
        git.inherited = Inherited::AllBut(FOREIGN_VARIABLES.into());
        let mut repository = Self { workspace, deadline, git };
        repository.disarm_filters()?;
        Ok(repository)
    }

    /// Switches off each filter that the config defines. Git has no switch for all of them.
    fn disarm_filters(&mut self) -> Result<(), GitError> {
        let keys = self.run_for_bytes(&["config", "--list", "--name-only", "-z"])?;
        for key in keys.split(|byte| *byte == 0).filter(|key| key.starts_with(b"filter.")) {
            match str::from_utf8(key) {
                // An empty command is none, and an empty `required` is false.
                Ok(key) if !key.contains('=') => self.git.arguments.extend(["-c".into(), format!("{key}=").into()]),
                _ => return Err(GitError::GitFailed("its config has a filter that cannot be switched off".into())),
            }
        }
        Ok(())
    }

    fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.run_for_bytes(arguments)?).into_owned())
    }

    fn run_for_bytes(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        let git = self.git.clone().with_arguments(arguments);
        let output = process::capture(&git, self.deadline, MAX_OUTPUT_BYTES).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::FileTooLarge => GitError::GitOverloaded,
            _ => GitError::GitFailed(error.to_string()),
        })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = String::from_utf8_lossy(&output.stderr);
        if message.contains("not a git repository") {
            return Err(GitError::NotARepository);
        }
        Err(GitError::GitFailed(first_chars(message.trim(), 1000).to_owned()))
    }
}

/// A path for Git, or the whole workspace, which may be only a part of the repository.
fn pathspec(path: Option<&WorkspacePath>) -> String {
    path.map_or_else(|| ".".to_owned(), WorkspacePath::to_string)
}
