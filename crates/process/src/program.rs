//! Finding programs. Whoever may write in a workspace must not be able to choose what onputer runs.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::user_environment;

/// Where the system itself looks when there is no `PATH`.
const DEFAULT_PATH: &str = if cfg!(unix) { "/usr/bin:/bin" } else { "" };

/// The absolute path of a program, so that starting it searches nowhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Program(PathBuf);

impl Program {
    /// Names a program by its place, without a search. Gives `None` if the path is relative.
    pub fn at(path: impl Into<PathBuf>) -> Option<Self> {
        let path = path.into();
        if path.is_absolute() { Some(Self(path)) } else { None }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

/// The programs on `PATH`, less those that a workspace could have planted. Clones share their list of workspaces.
#[derive(Clone, Debug, Default)]
pub struct Programs {
    /// These are real paths, except for a root that did not exist when it was added.
    workspaces: Arc<RwLock<BTreeSet<PathBuf>>>,
}

impl Programs {
    pub fn outside<'a>(workspaces: impl IntoIterator<Item = &'a Path>) -> Self {
        let programs = Self::default();
        for workspace in workspaces {
            programs.exclude_workspace(workspace);
        }
        programs
    }

    /// Gives a copy that leaves out one more workspace. Later changes to either list do not reach the other.
    pub fn and_outside(&self, workspace: &Path) -> Self {
        let copy = Self { workspaces: Arc::new(self.workspaces.read().clone().into()) };
        copy.exclude_workspace(workspace);
        copy
    }

    /// Stops taking programs from a workspace, unless it is a whole drive or holds the home folder. The user's own
    /// programs are installed there, and so are the profiles by which a writer could run anything anyway.
    pub fn exclude_workspace(&self, workspace: &Path) {
        let workspace = real(workspace);
        let holds_home = env::home_dir().is_some_and(|home| real(&home).starts_with(&workspace));
        if workspace.parent().is_some() && !holds_home {
            self.workspaces.write().insert(workspace);
        }
    }

    pub fn find(&self, name: &str) -> Option<Program> {
        self.find_all(name).into_iter().next()
    }

    pub fn find_all(&self, name: &str) -> Vec<Program> {
        // With the ending written out, Windows offers no batch file, whose arguments cmd would read once more.
        let file = format!("{name}{}", env::consts::EXE_SUFFIX);
        match which::which_in_global(file, Some(self.search_path())) {
            Ok(found) => found.filter(|path| self.is_trusted(path)).map(Program).collect(),
            Err(_) => Vec::new(),
        }
    }

    /// `PATH` without its untrusted entries, for a helper that looks for programs of its own.
    pub fn search_path(&self) -> OsString {
        let path = user_environment::variable("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
        env::join_paths(env::split_paths(&path).filter(|folder| self.is_trusted(folder))).unwrap_or_default()
    }

    /// A relative path would be looked up from the child's folder, which is a workspace.
    fn is_trusted(&self, path: &Path) -> bool {
        let real_path = real(path);
        let holds_it = |workspace: &PathBuf| real_path.starts_with(workspace) || path.starts_with(workspace);
        path.is_absolute() && !self.workspaces.read().iter().any(holds_it)
    }
}

fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
