//! Where a root is. Its drive may be away at the start, and come and go later.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use onputer_base::hash::ContentHash;
use parking_lot::RwLock;

use crate::error::RootAway;
use crate::{Protected, path};

#[derive(Clone)]
pub struct ResolvedRoot {
    pub root: PathBuf,
    pub key: ContentHash,
}

/// Where a root is, or is expected to be. Clones share what is found, and a root that has been found stays where it is
/// for as long as the server runs.
#[derive(Clone)]
pub struct RootLocation {
    /// The root as the owner wrote it, which may lead through a link or a mapped drive.
    pub given: PathBuf,
    pub all_protected: Arc<Protected>,
    /// The protected files under this root, as folded relative paths.
    pub protected: Arc<RwLock<BTreeSet<String>>>,
    /// Stands in until the root has been seen, since only then is its real path known.
    expected: ResolvedRoot,
    found: Arc<OnceLock<ResolvedRoot>>,
}

impl ResolvedRoot {
    fn at(root: PathBuf) -> Self {
        Self { key: ContentHash::of(root.to_string_lossy().as_bytes()), root }
    }
}

impl RootLocation {
    pub fn new(given: &Path, protected: &Arc<Protected>) -> Self {
        let given = std::path::absolute(given).unwrap_or_else(|_| given.to_owned());
        let expected = ResolvedRoot::at(path::nearly_canonical(&given));
        let location = Self {
            given,
            all_protected: protected.clone(),
            protected: Arc::default(),
            expected,
            found: Arc::default(),
        };
        location.note_protected_files();
        location
    }

    /// While a root is away the server's files in it are too, so they are known only by the root's expected path.
    pub fn note_protected_files(&self) {
        let mut protected = self.protected.write();
        protected.extend(self.all_protected.under(&self.expected.root));
        protected.extend(self.all_protected.under(&self.resolved().root));
    }

    pub fn resolved(&self) -> &ResolvedRoot {
        self.found.get().unwrap_or(&self.expected)
    }

    /// Looks for a root that has not been seen yet.
    pub fn find(&self) -> io::Result<&ResolvedRoot> {
        if let Some(resolved) = self.found.get() {
            return Ok(resolved);
        }
        let root = path::canonical(&self.given).map_err(|error| self.unreachable(error))?;
        if !root.is_dir() {
            return Err(self.unreachable(io::ErrorKind::NotADirectory.into()));
        }
        // Nobody may see the real root before its protected files are known.
        let mut protected = self.protected.write();
        protected.extend(self.all_protected.under(&root));
        Ok(self.found.get_or_init(|| ResolvedRoot::at(root)))
    }

    /// The error for a root that is away. It has the kind of its cause, for callers who only ask whether something is
    /// there.
    pub fn unreachable(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), RootAway { root: self.given.clone(), cause })
    }
}
