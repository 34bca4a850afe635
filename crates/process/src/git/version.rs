//! Git's version, and the oldest that onputer works with.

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
