//! Where Git finds the repository of a folder.

use std::io::Read;
use std::path::{Path, PathBuf};

use onputer_base::platform;

use super::{GitError, Runner};

/// The files in which Git names other folders have a few lines.
const MAX_POINTER_BYTES: u64 = 64 * 1024;

/// The paths are real ones.
pub struct Location {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The folder's path from the top, with a `/` at its end. It is empty at the top.
    pub prefix: String,
    /// The folder of `HEAD` and the index.
    pub git_folder: PathBuf,
    /// The folder of the objects and the config. Only for a linked worktree is it another than `git_folder`.
    pub common_folder: PathBuf,
}

impl Location {
    /// Finds the repository, and holds `git` to it. A later run would otherwise search again, and could find one that a
    /// chat has made in the meantime, whose filters nobody has switched off.
    pub fn find(git: &mut Runner) -> Result<Self, GitError> {
        let places =
            git.run(&["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix"])?;
        let [top, git_folder, common_folder, prefix] = places.split_terminator('\n').collect::<Vec<_>>()[..] else {
            return Err(GitError::GitFailed("a name in the repository's path has a newline".to_owned()));
        };
        let real = |path: &str| {
            dunce::canonicalize(git.folder().join(path)).map_err(|error| GitError::GitFailed(error.to_string()))
        };
        let location = Self {
            top: real(top)?,
            prefix: prefix.to_owned(),
            git_folder: real(git_folder)?,
            common_folder: real(common_folder)?,
        };
        // Any chat that can write could dress a folder up as a bare repository, since that needs no `.git`. A Git
        // before 2.38 knows no `safe.bareRepository`, and takes it.
        if real(".")?.starts_with(&location.git_folder) {
            return Err(GitError::GitFailed("cannot use bare repository".to_owned()));
        }
        // Through core.worktree, Git would show the files of any other folder under this one's name.
        if !same_file::is_same_file(location.top.join(prefix), git.folder()).unwrap_or(false) {
            return Err(GitError::GitFailed("the repository's config puts its working tree in another folder".into()));
        }
        git.hold_to(git_folder, top);
        Ok(location)
    }

    /// The folder of Git's data that is known to belong to this working tree. Anyone can write a `.git` that names some
    /// other repository, but a true worktree or submodule is named by its repository in return.
    pub fn own_data_folder(&self, git: &Runner) -> Option<&Path> {
        let dot_git = self.top.join(".git");
        if self.git_folder == dot_git {
            return Some(&self.git_folder);
        }
        if !dot_git.is_file() {
            return None;
        }
        let is_named_in_return =
            if self.git_folder == self.common_folder { names_a_working_tree(git) } else { self.is_listed_worktree() };
        if is_named_in_return { Some(&self.common_folder) } else { None }
    }

    fn is_listed_worktree(&self) -> bool {
        if self.git_folder.parent() != Some(&self.common_folder.join("worktrees")) {
            return false;
        }
        let Some(named) = read_pointer(&self.git_folder.join("gitdir")) else { return false };
        let dot_git = self.git_folder.join(named.trim_end());
        dot_git.parent().and_then(|top| dunce::canonicalize(top).ok()).is_some_and(|top| top == self.top)
    }
}

/// Whether the repository's own config has `core.worktree`, as a submodule's does. Git has taken the top from it then.
fn names_a_working_tree(git: &Runner) -> bool {
    let setting = git.run(&["config", "--no-includes", "--show-scope", "--get", "core.worktree"]).unwrap_or_default();
    setting.starts_with("local\t") || setting.starts_with("worktree\t")
}

/// Gives `None` unless all of the file can be read as text.
pub fn read_pointer(path: &Path) -> Option<String> {
    let file = platform::open_without_waiting(path).ok()?;
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_POINTER_BYTES {
        return None;
    }
    let mut text = String::new();
    file.take(MAX_POINTER_BYTES).read_to_string(&mut text).ok()?;
    Some(text)
}
