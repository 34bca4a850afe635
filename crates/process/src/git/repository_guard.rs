//! Keeping Git from showing a caller what lies outside its workspace. A sandboxed command can make a `.git` below a
//! root, and by its links, config or alternates have Git show files that the command itself cannot read.
//!
//! Such a repository is refused if its data lies elsewhere. That check cannot know every setting that names a file, and
//! a running command could change the repository after it. So Git also runs in the sandbox, wherever there is one.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onputer_base::platform::expand_home;
use parking_lot::Mutex;

use super::bounds::BoundsCheck;
use super::ignore_cache::in_config_home;
use super::location::Location;
use super::{GitError, Runner};
use crate::{Confinement, Sandbox, Unavailable};

/// The settings that decide which files count as changed. The sandbox may hide the file that they are in.
const CARRIED_SETTINGS: &str = r"^core\.(autocrlf|eol|filemode|excludesfile|attributesfile)$";
/// Those of them that name a file, each with the name that it has by default in Git's folder of settings.
const FILE_SETTINGS: [(&str, &str); 2] = [("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")];

type Confined = Result<Arc<Confinement>, Unavailable>;

/// Clones share their confinements, since making one walks the workspace.
#[derive(Clone)]
pub struct RepositoryGuard<'a> {
    sandbox: &'a Sandbox,
    /// Each by the paths that it shows besides the workspace.
    confinements: Arc<Mutex<HashMap<Vec<PathBuf>, Confined>>>,
}

impl<'a> RepositoryGuard<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, confinements: Arc::default() }
    }

    /// Refuses the repository, or else makes `git` safe to run in it.
    pub(super) fn restrain(&self, git: &mut Runner, location: &Location, root: &Path) -> Result<(), GitError> {
        let real_root = dunce::canonicalize(root).map_err(|error| GitError::GitFailed(error.to_string()))?;
        // What a folder in the workspace says of itself proves nothing, since a command may have written it.
        let own_outside =
            if location.git_folder.starts_with(&real_root) { None } else { location.own_data_folder(git) };
        let own_outside = own_outside.map(Path::to_owned);
        let mut allowed = self.sandbox.added_paths();
        allowed.push(real_root);
        allowed.extend(own_outside.clone());
        BoundsCheck::new(allowed, git.deadline).check(location)?;

        if !self.may_be_planted(root, git.folder()) {
            return Ok(());
        }
        if self.sandbox.check().is_err() {
            // There may have been a sandbox earlier. Of the files that a config names, Git would quote from this one.
            git.set("mailmap.file", "/dev/null");
            return Ok(());
        }
        let settings = carried_settings(git);
        let mut shown = Vec::from_iter(own_outside);
        for (key, default_name) in FILE_SETTINGS {
            match settings.get(key) {
                Some(file) => shown.push(expand_home(Path::new(file))),
                None => shown.extend(in_config_home(default_name)),
            }
        }
        git.confine(self.confinement(root, shown)?, &settings);
        Ok(())
    }

    /// Whether a sandboxed command can have made the repository that Git finds from `folder`.
    fn may_be_planted(&self, root: &Path, folder: &Path) -> bool {
        // Every folder below the root is taken to have a `.git`, since a command that is running could take one away
        // for just the moment at which it is looked for.
        let has_git =
            |top: &&Path| (*top != root && top.starts_with(root)) || top.join(".git").symlink_metadata().is_ok();
        folder.ancestors().filter(has_git).any(|top| self.sandbox.lets_commands_make_git_in(top))
    }

    fn confinement(&self, root: &Path, shown: Vec<PathBuf>) -> Result<Arc<Confinement>, GitError> {
        let mut confinements = self.confinements.lock();
        match confinements.entry(shown).or_insert_with_key(|shown| self.sandbox.confine_for_reading(root, shown)) {
            Ok(confinement) => Ok(confinement.clone()),
            Err(cause) => Err(GitError::GitFailed(format!("a nested repository is read in the sandbox, but {cause}"))),
        }
    }
}

/// The keys and values that are in force. A file counts only if the user's own config names it, and not the
/// repository's, which could name any file.
fn carried_settings(git: &Runner) -> BTreeMap<String, String> {
    // Git fails if none of them is set.
    let found = git.run(&["config", "--show-scope", "-z", "--get-regexp", CARRIED_SETTINGS]).unwrap_or_default();
    let fields: Vec<_> = found.split_terminator('\0').collect();
    let mut settings = BTreeMap::new();
    // The weakest come first.
    for [scope, setting] in fields.as_chunks().0 {
        let Some((key, value)) = setting.split_once('\n') else { continue };
        if *scope == "global" || FILE_SETTINGS.iter().all(|(file_key, _)| *file_key != key) {
            settings.insert(key.to_owned(), value.to_owned());
        } else {
            settings.remove(key);
        }
    }
    settings
}
