//! Reading a Git repository without changing it, and without letting its config start a program.

mod changes;
mod error;
mod history;
mod runner;
mod sections;

use std::time::Instant;

pub use error::GitError;
pub use history::{BlamedLine, Commit};
use runner::Runner;
pub use sections::{ChangedFile, Diff};

use crate::{
    process::Programs,
    workspace::{Workspace, WorkspacePath},
};

pub struct Repository<'a> {
    workspace: &'a Workspace,
    git: Runner,
}

impl<'a> Repository<'a> {
    pub fn open(workspace: &'a Workspace, programs: &Programs, deadline: Instant) -> Result<Self, GitError> {
        Ok(Self { workspace, git: Runner::new(workspace.root(), programs, deadline)? })
    }
}

/// A path for Git, or the whole workspace, which may be only a part of the repository.
fn pathspec(path: Option<&WorkspacePath>) -> String {
    path.map_or_else(|| ".".to_owned(), WorkspacePath::to_string)
}
