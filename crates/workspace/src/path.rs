//! A path that is known to be allowed in its workspace, and the real form of a path outside any.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::relative::{parents, split};

/// A path inside a workspace that is not denied and crosses no link. It is relative, with `/`, and its names are
/// spelt as the disk has them. It need not exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkspacePath(pub(super) String);

impl WorkspacePath {
    /// Empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        split(&self.0).1
    }

    /// The folders above this path, innermost first and ending with the root.
    pub fn parents(&self) -> impl Iterator<Item = Self> {
        parents(&self.0).map(|parent| Self(parent.to_owned()))
    }
}

impl AsRef<str> for WorkspacePath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for WorkspacePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.0.is_empty() { "." } else { &self.0 })
    }
}

/// The real path in the form people write it: `C:\dir` or `\\server\share`, never `\\?\`.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = dunce::canonicalize(path)?;
    let share = real.to_str().and_then(|real| real.strip_prefix(r"\\?\UNC\"));
    Ok(share.map(|share| PathBuf::from(format!(r"\\{share}"))).unwrap_or(real))
}

/// As `canonical`, as far as the path exists.
pub fn nearly_canonical(path: &Path) -> PathBuf {
    for above in path.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (canonical(above), path.strip_prefix(above)) {
            real.extend(rest);
            return real;
        }
    }
    path.to_owned()
}
