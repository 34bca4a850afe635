//! Keeping Git inside the sandbox, for a caller whose commands are. Such a command can make a `.git` below a root, and
//! by its links, config or alternates have Git show files that the command itself cannot read.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use super::GitError;
use crate::process::{Confinement, Purpose, Sandbox, Unavailable};

/// Clones share one confinement, since making it walks the workspace.
#[derive(Clone)]
pub struct Distrust<'a> {
    sandbox: &'a Sandbox,
    confinement: Arc<OnceLock<Result<Arc<Confinement>, Unavailable>>>,
}

impl<'a> Distrust<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, confinement: Arc::default() }
    }

    /// Gives `None` if no sandboxed command can have made the repository that Git would find from `folder`.
    pub(super) fn confinement(&self, root: &Path, folder: &Path) -> Result<Option<Arc<Confinement>>, GitError> {
        // Every folder below the root is taken to have a `.git`, since a command that is running could take one away
        // for just the moment at which it is looked for.
        let has_git =
            |top: &&Path| (*top != root && top.starts_with(root)) || top.join(".git").symlink_metadata().is_ok();
        let may_be_planted = folder.ancestors().filter(has_git).any(|top| self.sandbox.lets_commands_make_git_in(top));
        if !may_be_planted || self.sandbox.check().is_err() {
            return Ok(None);
        }
        match self.confinement.get_or_init(|| self.sandbox.confine(root, Purpose::Reading)) {
            Ok(confinement) => Ok(Some(confinement.clone())),
            Err(cause) => Err(GitError::GitFailed(format!("a nested repository is read in the sandbox, but {cause}"))),
        }
    }
}
