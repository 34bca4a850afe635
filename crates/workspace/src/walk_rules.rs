//! The ignore rules that hold in one folder of a walk: all that Git would apply there.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::ignore_files::{self, IgnoreFile};
use crate::repository::GitIgnoring;
use crate::{Dir, Workspace, relative};

#[derive(Clone, Default)]
pub struct IgnoreRules {
    /// The folder's path from the top of its repository, or else from the root.
    here: String,
    /// The files of rules that apply, the weakest first.
    files: Vec<Arc<IgnoreFile>>,
    git: Arc<GitIgnoring>,
    /// The folder is ignored itself, and is entered only for what is tracked in it.
    is_ignored: bool,
}

impl IgnoreRules {
    /// The rules that reach into the root from the repository around it.
    pub fn above(workspace: &Workspace) -> Self {
        let Some(git) = workspace.ask_git(workspace.root()) else { return Self::default() };
        let names: Vec<_> = relative::names(&git.prefix).collect();
        let mut rules = Self::at_top(git.clone(), None);
        let Some(top) = workspace.root().ancestors().nth(names.len()) else { return rules };
        let mut folder = top.to_owned();
        for name in names {
            rules.add(read_rules(&folder.join(ignore_files::FILE_NAME)));
            rules = rules.asked_for(name);
            folder.push(name);
        }
        rules
    }

    /// The rules of a repository stop at the top of one inside it. A command may have made that one, so it does not
    /// count if it leads elsewhere: what a walk leaves out would tell which names another repository has.
    /// For the same reason, a file of rules that it names outside itself is not read.
    pub fn restart_in(&mut self, workspace: &Workspace, folder: &str) {
        if let Some(git) = workspace.ask_git(&workspace.join(folder))
            && git.prefix.is_empty()
            && !git.is_foreign
        {
            *self = Self::at_top(git.clone(), git.outside_rule_file.as_deref());
        }
    }

    fn at_top(git: Arc<GitIgnoring>, left_out: Option<&Path>) -> Self {
        let mut rules = Self { git: git.clone(), ..Self::default() };
        for file in git.rule_files.iter().filter(|file| Some(file.as_path()) != left_out) {
            rules.add(read_rules(file));
        }
        rules
    }

    pub fn add_own_file(&mut self, folder: &Dir) {
        self.add(IgnoreFile::read_source(folder));
    }

    fn add(&mut self, source: Option<Vec<u8>>) {
        if let Some(source) = source {
            self.files.push(IgnoreFile::parse(&self.here, source, self.git.ignores_case).into());
        }
    }

    pub fn hides(&self, name: &str, is_folder: bool) -> bool {
        if is_folder && ignore_files::is_generated(name) {
            return true;
        }
        let path = relative::join(&self.here, name);
        self.matches(&path, is_folder) && !self.git.tracks(&path, is_folder)
    }

    fn matches(&self, path: &str, is_folder: bool) -> bool {
        self.is_ignored || ignore_files::is_ignored(self.files.iter().map(AsRef::as_ref), path, is_folder)
    }

    /// The rules that reach into a folder in this one.
    pub fn inside(&self, name: &str) -> Self {
        let here = relative::join(&self.here, name);
        Self { is_ignored: self.matches(&here, true), here, files: self.files.clone(), git: self.git.clone() }
    }

    /// As `inside`, for a folder that the owner or the caller has named. Rules that would hide it are set aside.
    pub fn asked_for(&self, name: &str) -> Self {
        let mut rules = self.inside(name);
        if rules.is_ignored {
            rules.files.clear();
            rules.is_ignored = false;
        }
        rules
    }
}

/// Whether the rules match a file at this path, which need not exist.
pub fn is_ignored_by_git(workspace: &Workspace, path: &str) -> bool {
    let mut rules = IgnoreRules::above(workspace);
    let mut folder = String::new();
    let mut names = relative::names(path).peekable();
    while let Some(name) = names.next() {
        if let Ok(open) = workspace.open_folder(&folder) {
            if !folder.is_empty() && open.symlink_metadata(".git").is_ok() {
                rules.restart_in(workspace, &folder);
            }
            rules.add_own_file(&open);
        }
        if names.peek().is_none() {
            return rules.hides(name, false);
        }
        rules = rules.inside(name);
        folder = relative::join(&folder, name);
    }
    false
}

/// Reads a file of rules that may lie outside the workspace. Only its patterns are used, and nothing of it is shown.
fn read_rules(file: &Path) -> Option<Vec<u8>> {
    let metadata = file.metadata().ok()?;
    if metadata.is_file() && metadata.len() <= ignore_files::MAX_FILE_BYTES { fs::read(file).ok() } else { None }
}
