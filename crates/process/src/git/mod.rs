//! Reading a Git repository without changing it, and without letting its config start a program.

mod bounds;
mod changes;
mod error;
mod filters;
mod history;
mod ignore_cache;
mod location;
mod private_history;
mod repository_guard;
mod runner;
mod sections;
mod status;
mod version;

use std::time::Instant;

use onputer_base::text::brief_list;
use onputer_workspace::{EntryKind, Walk, WalkOptions, Workspace, WorkspacePath, join};

use crate::Programs;
use location::Location;
use runner::Runner;
use status::WorkTree;

pub use changes::{complete_section, current_branch};
pub use error::GitError;
pub use history::{BlamedLine, Commit, are_committed, blame, commit_log, committed_bytes, has_objects, show_commit};
pub use ignore_cache::IgnoreCache;
pub(crate) use private_history::PrivateHistory;
pub use repository_guard::RepositoryGuard;
pub use sections::{ChangedFile, Diff};
pub use status::read_work_tree;
pub use version::{GitVersion, LEAST_VERSION};

/// How far down, and among how many entries, repositories are looked for in order to name them in an error.
const SEARCH_DEPTH: usize = 2;
const MAX_SEARCHED_ENTRIES: usize = 20_000;
const MAX_NAMED_REPOSITORIES: usize = 20;

/// How Git is found and run.
#[derive(Clone)]
pub struct GitContext<'a> {
    pub programs: &'a Programs,
    pub guard: Option<RepositoryGuard<'a>>,
    pub deadline: Instant,
}

/// The part of a repository that lies in one folder of a workspace. Paths go in and come out relative to the root.
#[derive(Clone)]
pub struct Repository<'a> {
    workspace: &'a Workspace,
    context: GitContext<'a>,
    /// The root, or the top of a repository below it.
    folder: WorkspacePath,
    /// The path of `folder` in the repository, with a `/` at its end. It is empty at the repository's top.
    prefix: String,
    git: Runner,
}

impl<'a> Repository<'a> {
    /// The innermost repository that holds a path.
    pub fn holding(workspace: &'a Workspace, path: &WorkspacePath, context: &GitContext<'a>) -> Result<Self, GitError> {
        for folder in std::iter::once(path.clone()).chain(path.parents()) {
            if folder.as_str().is_empty() || workspace.has_git(&folder) {
                match Self::at(workspace, folder, context) {
                    // A copied worktree or submodule has a `.git` that leads nowhere.
                    Err(GitError::NotARepository) => {}
                    opened => return opened,
                }
            }
        }
        Err(not_a_repository(workspace, path, context.deadline))
    }

    fn at(workspace: &'a Workspace, folder: WorkspacePath, context: &GitContext<'a>) -> Result<Self, GitError> {
        let mut git = Runner::with_filters_armed(&workspace.absolute(&folder), context.programs, context.deadline)?;
        let location = Location::find(&mut git)?;
        // This comes before the sandbox, which hides the filters of the user's own config.
        git.disarm_filters()?;
        if let Some(guard) = &context.guard {
            guard.restrain(&mut git, &location, workspace.root())?;
        }
        Ok(Self { workspace, context: context.clone(), folder, prefix: location.prefix, git })
    }

    /// The repository around this one, if `path` is this one's top. For that one, the path is a submodule.
    pub fn around(&self, path: &WorkspacePath) -> Option<Self> {
        if *path != self.folder {
            return None;
        }
        let parent = path.parents().next()?;
        Self::holding(self.workspace, &parent, &self.context).ok()
    }

    /// A path for Git, which runs in `folder`.
    fn pathspec<'p>(&self, path: &'p WorkspacePath) -> &'p str {
        match path.as_str()[self.folder.as_str().len()..].trim_start_matches('/') {
            "" => ".",
            inner => inner,
        }
    }

    /// Turns a path that Git gives into one from the workspace's root, which is the reverse of `pathspec`.
    fn rooted(&self, path: &str) -> String {
        join(self.folder.as_str(), path)
    }
}

fn not_a_repository(workspace: &Workspace, path: &WorkspacePath, deadline: Instant) -> GitError {
    // Ignored folders are searched too, since the walk would have to start Git in each repository to leave them out.
    let options = WalkOptions {
        marks_ignored: false,
        depth: Some(SEARCH_DEPTH),
        deadline: Some(deadline),
        include_ignored: true,
        glob: None,
    };
    let Ok(walk) = Walk::new(workspace, path, options) else { return GitError::NotARepository };
    let folders =
        walk.take(MAX_SEARCHED_ENTRIES).filter(|entry| entry.kind == EntryKind::Directory).map(|entry| entry.path);
    let repositories: Vec<_> = folders.filter(|folder| workspace.has_git(folder)).collect();
    if repositories.is_empty() {
        GitError::NotARepository
    } else {
        GitError::RepositoriesBelow(brief_list(&repositories, MAX_NAMED_REPOSITORIES))
    }
}
