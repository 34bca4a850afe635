//! Asking Git about the clone that a link works in.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use onputer_base::text::first_chars;
use onputer_process::{Inherited, Launch, Programs};

const GIT_TIME: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 64 * 1024 * 1024;
const MAX_REASON_CHARS: usize = 1000;
/// Git for Windows knows this name too, while some of its builds refuse `NUL`.
const NULL_DEVICE: &str = "/dev/null";
/// These would point Git at another repository than the clone's.
const FOREIGN_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE"];
/// What Git needs of the environment in order to start at all.
const BARE_ENVIRONMENT: &[&str] =
    if cfg!(windows) { &["SystemRoot", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP"] } else { &[] };

#[derive(Debug, thiserror::Error)]
pub(super) enum GitFailure {
    #[error("Git is not installed, or not on PATH outside the clone")]
    Missing,
    /// This is how Git says that a key is not set.
    #[error("Git failed without a word")]
    Silent,
    #[error("{0}")]
    Said(String),
}

#[derive(Clone)]
pub struct GitClone {
    pub folder: PathBuf,
    pub(super) programs: Programs,
}

impl GitClone {
    pub fn new(folder: &Path, programs: Programs) -> Self {
        // The folder may lie deep in the clone, all of which others have written.
        let absolute = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let top = onputer_workspace::repository_top(&absolute).unwrap_or(folder);
        Self { folder: folder.to_owned(), programs: programs.and_outside(folder).and_outside(top) }
    }

    /// Runs Git with the user's own environment and config, but starting no file monitor or hook.
    pub(super) fn git(&self, arguments: &[&str]) -> Result<Vec<u8>, GitFailure> {
        let git = self.launch_git()?.with_variable("GIT_OPTIONAL_LOCKS", "0");
        output(&git.with_arguments(["-c", "core.fsmonitor="]).with_arguments(arguments))
    }

    /// Only the clone's own config counts, so that no include or URL rewrite can send a secret elsewhere.
    pub(super) fn origin_urls(&self) -> Result<String, GitFailure> {
        // The clone is found with the user's config, since only that can say that another's folder is safe.
        let mut find = self.launch_git()?.with_arguments(["rev-parse", "--git-path", "config"]);
        find.inherited = Inherited::AllBut(FOREIGN_VARIABLES.into());
        let config = String::from_utf8_lossy(&output(&find)?).trim_end_matches('\n').to_owned();
        let mut git = self
            .launch_git()?
            .with_arguments(["config", "--file", &config, "--no-includes", "--get-all", "remote.origin.url"])
            .with_variable("PATH", self.programs.search_path())
            .with_variable("GIT_CONFIG_NOSYSTEM", "1")
            .with_variable("GIT_CONFIG_SYSTEM", NULL_DEVICE)
            .with_variable("GIT_CONFIG_GLOBAL", NULL_DEVICE)
            .with_variable("LC_ALL", "C");
        git.inherited = Inherited::Only(BARE_ENVIRONMENT);
        match output(&git) {
            Ok(urls) => Ok(String::from_utf8_lossy(&urls).into_owned()),
            Err(GitFailure::Silent) => Ok(String::new()),
            Err(failure) => Err(failure),
        }
    }

    fn launch_git(&self) -> Result<Launch, GitFailure> {
        let program = self.programs.find("git").ok_or(GitFailure::Missing)?;
        Ok(Launch::new(program, &self.folder).with_variable("GIT_TERMINAL_PROMPT", "0"))
    }
}

fn output(git: &Launch) -> Result<Vec<u8>, GitFailure> {
    let captured = onputer_process::capture(git, Instant::now() + GIT_TIME, MAX_OUTPUT_BYTES);
    let captured = captured.map_err(|error| GitFailure::Said(format!("Git could not be run: {error}")))?;
    if captured.status.success() {
        return Ok(captured.stdout);
    }
    match String::from_utf8_lossy(&captured.stderr).trim() {
        "" => Err(GitFailure::Silent),
        reason => Err(GitFailure::Said(first_chars(reason, MAX_REASON_CHARS).to_owned())),
    }
}
