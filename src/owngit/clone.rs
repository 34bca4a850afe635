//! Asking Git about the clone that a link works in.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::process::{self, Inherited, Launch, Programs};

const GIT_TIME: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 64 * 1024 * 1024;
const NULL_DEVICE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
/// What Git needs of the environment in order to start at all.
const BARE_ENVIRONMENT: &[&str] =
    if cfg!(windows) { &["SystemRoot", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP"] } else { &[] };

#[derive(Clone)]
pub struct GitClone {
    pub folder: PathBuf,
    pub(super) programs: Programs,
}

impl GitClone {
    pub fn new(folder: &Path, programs: Programs) -> Self {
        // The folder may lie deep in the clone, all of which others have written.
        let absolute = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let top = absolute.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
        Self { folder: folder.to_owned(), programs: programs.and_outside(folder).and_outside(top) }
    }

    /// Runs Git with the user's own environment and config, but starting no file monitor or hook. `None` if it fails.
    pub(super) fn git(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let git = self.launch_git()?.with_variable("GIT_OPTIONAL_LOCKS", "0");
        output(&git.with_arguments(["-c", "core.fsmonitor=false"]).with_arguments(arguments))
    }

    /// Only the clone's own config counts, so that no include or URL rewrite can send a secret elsewhere.
    pub(super) fn origin_urls(&self) -> Option<String> {
        let mut git = self
            .launch_git()?
            .with_arguments(["config", "--local", "--no-includes", "--get-all", "remote.origin.url"])
            .with_variable("PATH", self.programs.search_path())
            .with_variable("GIT_CONFIG_NOSYSTEM", "1")
            .with_variable("GIT_CONFIG_SYSTEM", NULL_DEVICE)
            .with_variable("GIT_CONFIG_GLOBAL", NULL_DEVICE)
            .with_variable("LC_ALL", "C");
        git.inherited = Inherited::Only(BARE_ENVIRONMENT);
        Some(String::from_utf8_lossy(&output(&git)?).into_owned())
    }

    fn launch_git(&self) -> Option<Launch> {
        Some(Launch::new(self.programs.find("git")?, &self.folder).with_variable("GIT_TERMINAL_PROMPT", "0"))
    }
}

fn output(git: &Launch) -> Option<Vec<u8>> {
    match process::capture(git, Instant::now() + GIT_TIME, MAX_OUTPUT_BYTES) {
        Ok(output) if output.status.success() => Some(output.stdout),
        _ => None,
    }
}
