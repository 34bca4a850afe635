//! What only Git can say about which paths it ignores. This crate starts no program, so it asks through a trait.

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub trait AskGit: Send + Sync {
    /// What Git ignores in a folder, or `None` outside a repository.
    fn ignoring(&self, folder: &Path) -> Option<Arc<GitIgnoring>>;
}

#[derive(Default)]
pub struct GitIgnoring {
    /// The folder's path from the top of its repository, with `/`. Empty at the top.
    pub prefix: String,
    /// The files of rules that hold everywhere in the repository, the weakest first.
    pub rule_files: Vec<PathBuf>,
    /// The one of `rule_files` that the repository's own config names outside its working tree, or that is denied.
    pub outside_rule_file: Option<PathBuf>,
    pub ignores_case: bool,
    /// Whether the index or the rules may be another folder's, to which the `.git` leads.
    pub is_foreign: bool,
    /// The tracked paths in the folder, from the top and sorted. Git ignores none of them, whatever the rules say.
    pub tracked: Vec<Box<str>>,
}

impl GitIgnoring {
    /// Whether the path is tracked, or is a folder that holds something tracked.
    pub(super) fn tracks(&self, path: &str, is_folder: bool) -> bool {
        let first_from = |start: &str| self.tracked.get(self.tracked.partition_point(|tracked| &**tracked < start));
        if first_from(path).is_some_and(|tracked| &**tracked == path) {
            return true;
        }
        let inside = format!("{path}/");
        is_folder && first_from(&inside).is_some_and(|tracked| tracked.starts_with(&inside))
    }
}

/// The nearest folder from here up that has a `.git`. There may be an empty one while a sandboxed command runs, which
/// Git passes over too.
pub fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| {
        let dot_git = above.join(".git");
        dot_git.exists() && !dot_git.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    })
}
