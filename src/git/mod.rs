//! Reading a Git repository without changing it, and without letting its config start a program.

mod changes;
mod error;
mod filters;
mod history;
mod ignoring;
mod runner;
mod sections;
mod status;

use std::time::Instant;

pub use error::GitError;
pub use history::{BlamedLine, Commit};
pub use ignoring::Ignoring;
use runner::Runner;
pub use sections::{ChangedFile, Diff};
pub use status::WorkTree;

use crate::{
    process::Programs,
    text::brief_list,
    workspace::{EntryKind, WalkOptions, Workspace, WorkspacePath, join},
};

/// How far down, and among how many entries, repositories are looked for in order to name them in an error.
const SEARCH_DEPTH: usize = 2;
const MAX_SEARCHED_ENTRIES: usize = 5000;
const MAX_NAMED_REPOSITORIES: usize = 20;

/// The part of a repository that lies in one folder of a workspace. Paths go in and come out relative to the root.
#[derive(Clone)]
pub struct Repository<'a> {
    workspace: &'a Workspace,
    programs: &'a Programs,
    /// The root, or the top of a repository below it.
    folder: WorkspacePath,
    /// The path of `folder` in the repository, with a `/` at its end. Empty at the top.
    prefix: String,
    git: Runner,
}

impl<'a> Repository<'a> {
    /// The innermost repository that holds a path.
    pub fn holding(
        workspace: &'a Workspace,
        path: &WorkspacePath,
        programs: &'a Programs,
        deadline: Instant,
    ) -> Result<Self, GitError> {
        let mut folders = std::iter::once(path.clone()).chain(path.parents());
        let folder = folders.find(|folder| workspace.has_git(folder)).unwrap_or_default();
        match Self::at(workspace, folder, programs, deadline) {
            Err(GitError::NotARepository) => Err(not_a_repository(workspace, path, deadline)),
            opened => opened,
        }
    }

    fn at(
        workspace: &'a Workspace,
        folder: WorkspacePath,
        programs: &'a Programs,
        deadline: Instant,
    ) -> Result<Self, GitError> {
        let git = Runner::new(&workspace.absolute(&folder), programs, deadline)?;
        let prefix = git.run(&["rev-parse", "--show-prefix"])?.trim_end_matches('\n').to_owned();
        Ok(Self { workspace, programs, folder, prefix, git })
    }

    /// The repository around this one, if `path` is this one's top. For that one, the path is a submodule.
    pub fn around(&self, path: &WorkspacePath) -> Option<Self> {
        let parent = path.parents().next().filter(|_| *path == self.folder)?;
        Self::holding(self.workspace, &parent, self.programs, self.git.deadline).ok()
    }

    /// A path for Git, which runs in `folder`.
    fn pathspec<'p>(&self, path: &'p WorkspacePath) -> &'p str {
        match path.as_str()[self.folder.as_str().len()..].trim_start_matches('/') {
            "" => ".",
            inner => inner,
        }
    }

    /// The reverse of `pathspec`.
    fn rooted(&self, path: &str) -> String {
        join(self.folder.as_str(), path)
    }
}

fn not_a_repository(workspace: &Workspace, path: &WorkspacePath, deadline: Instant) -> GitError {
    let options = WalkOptions { depth: Some(SEARCH_DEPTH), deadline: Some(deadline), ..WalkOptions::default() };
    let Ok(walk) = workspace.walk(path, options) else { return GitError::NotARepository };
    let folders =
        walk.take(MAX_SEARCHED_ENTRIES).filter(|entry| entry.kind == EntryKind::Directory).map(|entry| entry.path);
    let repositories: Vec<_> = folders.filter(|folder| workspace.has_git(folder)).collect();
    if repositories.is_empty() {
        GitError::NotARepository
    } else {
        GitError::RepositoriesBelow(brief_list(&repositories, MAX_NAMED_REPOSITORIES))
    }
}
