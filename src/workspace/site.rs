//! Where a root is. Its drive may be away at the start, and come and go later.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use super::{Protected, error::RootAway, path};
use crate::hash::ContentHash;

#[derive(Clone)]
pub struct Site {
    pub root: PathBuf,
    pub key: ContentHash,
    /// The server's own files under this root, as folded relative paths.
    pub protected: Vec<String>,
}

/// Clones share what is found. A root that has been found stays where it is for as long as the server runs.
#[derive(Clone)]
pub struct Whereabouts {
    /// The root as the owner wrote it, which may lead through a link or a mapped drive.
    pub given: PathBuf,
    pub all_protected: Arc<Protected>,
    /// Stands in until the root has been seen, since only then is its real path known.
    expected: Site,
    found: Arc<OnceLock<Site>>,
}

impl Site {
    fn at(root: PathBuf, protected: &Protected) -> Self {
        Self { key: ContentHash::of(root.to_string_lossy().as_bytes()), protected: protected.under(&root), root }
    }
}

impl Whereabouts {
    pub fn new(given: &Path, protected: &Arc<Protected>) -> Self {
        let given = std::path::absolute(given).unwrap_or_else(|_| given.to_owned());
        let expected = Site::at(path::nearly_canonical(&given), protected);
        Self { given, all_protected: protected.clone(), expected, found: Arc::default() }
    }

    pub fn site(&self) -> &Site {
        self.found.get().unwrap_or(&self.expected)
    }

    /// Looks for a root that has not been seen yet.
    pub fn find(&self) -> io::Result<&Site> {
        if let Some(site) = self.found.get() {
            return Ok(site);
        }
        let root = path::canonical(&self.given).map_err(|error| self.away(error))?;
        if !root.is_dir() {
            return Err(self.away(io::ErrorKind::NotADirectory.into()));
        }
        let mut site = Site::at(root, &self.all_protected);
        // The server's files in it were away too, so they are known only by the root's expected path.
        site.protected.extend(self.expected.protected.iter().cloned());
        site.protected.dedup();
        Ok(self.found.get_or_init(|| site))
    }

    /// Keeps the kind of the error, for those who only ask whether something is there.
    pub fn away(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), RootAway { root: self.given.clone(), cause })
    }
}
