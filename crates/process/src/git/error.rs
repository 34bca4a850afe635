use onputer_base::error_code::{Coded, ErrorCode};

use super::{GitVersion, LEAST_VERSION};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error(
        "Git is not installed, or not on the server's PATH outside the workspaces; ask the user to install it and \
         restart onputer"
    )]
    GitMissing,
    #[error("Git {0} is too old; ask the user to install {LEAST_VERSION} or later")]
    GitTooOld(GitVersion),
    #[error(
        "this .git leads outside the workspace, so it is not read; the user can add its real folder to \
         sandbox.read in the config or, for a worktree that has been moved, run `git worktree repair`"
    )]
    LeadsOutside,
    #[error(
        "the link {0:?} in this repository's data leads outside the workspace, so that is not read; the user can \
         remove the link, or add its target to sandbox.read in the config"
    )]
    LinkLeadsOutside(String),
    #[error("the workspace is not in a Git repository; read_task shows the changes made through these tools")]
    NotARepository,
    #[error(
        "the folder is not in a Git repository, but holds some; git_changes and git_history take one as `path`: {0}"
    )]
    RepositoriesBelow(String),
    #[error("{0:?} is not a commit that concerns this workspace; use a branch, a tag, or an id from git_history")]
    UnknownRevision(String),
    #[error("Git's answer is too large or too slow; narrow it with `path`")]
    GitOverloaded,
    #[error("Git failed: {0}")]
    GitFailed(String),
}

impl Coded for GitError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::GitMissing | Self::GitTooOld(_) => ErrorCode::GitMissing,
            Self::NotARepository | Self::RepositoriesBelow(_) | Self::LeadsOutside | Self::LinkLeadsOutside(_) => {
                ErrorCode::NotARepository
            }
            Self::UnknownRevision(_) => ErrorCode::UnknownRevision,
            Self::GitOverloaded => ErrorCode::GitOverloaded,
            Self::GitFailed(_) => ErrorCode::GitFailed,
        }
    }
}
