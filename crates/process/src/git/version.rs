//! Finding a Git that is new enough.

use std::{path::Path, time::Instant};

use parking_lot::Mutex;

use super::{GitError, runner::output_of};
use crate::{Launch, Program, Programs};

/// `GIT_CONFIG_GLOBAL`, by which the sandbox on macOS keeps Git out of the home folder, came with this version. The
/// other variables and flags that onputer relies on are older.
pub const LEAST_VERSION: GitVersion = GitVersion { major: 2, minor: 32 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GitVersion {
    major: u32,
    minor: u32,
}

impl std::fmt::Display for GitVersion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

impl GitVersion {
    /// Reads what `git --version` prints. Vendors add their own words after the numbers.
    pub fn parse(line: &str) -> Option<Self> {
        let mut numbers = line.trim().strip_prefix("git version ")?.split(['.', ' ']);
        Some(Self { major: numbers.next()?.parse().ok()?, minor: numbers.next()?.parse().ok()? })
    }
}

/// Git is asked for its version until it has passed once, so an upgrade needs no restart.
pub(super) fn find_git(folder: &Path, programs: &Programs, deadline: Instant) -> Result<Program, GitError> {
    static ACCEPTED: Mutex<Option<Program>> = Mutex::new(None);

    let git = programs.find("git").ok_or(GitError::GitMissing)?;
    if ACCEPTED.lock().as_ref() == Some(&git) {
        return Ok(git);
    }
    let launch = Launch::new(git.clone(), folder).with_arguments(["--version"]);
    match GitVersion::parse(&String::from_utf8_lossy(&output_of(&launch, Vec::new(), deadline)?)) {
        None => Err(GitError::GitFailed("it does not say which version it is".to_owned())),
        Some(version) if version < LEAST_VERSION => Err(GitError::GitTooOld(version)),
        Some(_) => Ok(ACCEPTED.lock().insert(git).clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_version_is_read() {
        for line in ["git version 2.39.5\n", "git version 2.39.5 (Apple Git-154)", "git version 2.39.1.windows.1"] {
            assert_eq!(GitVersion::parse(line), Some(GitVersion { major: 2, minor: 39 }), "{line}");
        }
        assert_eq!(GitVersion::parse("git version two"), None);
    }
}
