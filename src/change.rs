//! What a write does to files. The write transaction carries it out, and the history saves it for undo.
//!
//! `P` is the type of a path. The transaction takes only checked ones; what the history reads back has plain strings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::OperationId;

/// A file at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version<P> {
    /// Relative to the workspace root, with `/`.
    pub path: P,
    pub bytes: Vec<u8>,
    /// Unix permission bits. `None` on Windows, and for a new file that takes the default.
    pub mode: Option<u32>,
}

/// A creation (no `before`), a deletion (no `after`), an update, or a move (the paths differ).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change<P> {
    pub before: Option<Version<P>>,
    pub after: Option<Version<P>>,
}

/// A change as one path sees it.
pub struct Step<'a, P> {
    pub path: &'a P,
    pub before: Option<&'a Version<P>>,
    pub after: Option<&'a Version<P>>,
}

/// Changes that land together or not at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch<P> {
    /// Names the temporary files, so that a later start can find them.
    pub id: OperationId,
    pub changes: Vec<Change<P>>,
    /// Folders that the batch has to create, parents first.
    pub new_folders: Vec<P>,
}

/// What became of each path when a batch was taken back.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rollback {
    pub restored: Vec<String>,
    /// Changed by someone else since.
    pub left_alone: Vec<String>,
    pub failed: Vec<String>,
}

impl<P> Version<P> {
    pub fn at<Q>(self, path: Q) -> Version<Q> {
        Version { path, bytes: self.bytes, mode: self.mode }
    }
}

impl<P: PartialEq> Change<P> {
    /// One step, or for a move a deletion and then a creation.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_, P>> {
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        let in_place = before.zip(after).is_some_and(|(before, after)| before.path == after.path);
        let source = before.map(|old| Step { path: &old.path, before, after: after.filter(|_| in_place) });
        let destination = after.filter(|_| !in_place).map(|new| Step { path: &new.path, before: None, after });
        source.into_iter().chain(destination)
    }
}

impl<P: PartialEq> Batch<P> {
    pub fn steps(&self) -> impl Iterator<Item = Step<'_, P>> {
        self.changes.iter().flat_map(Change::steps)
    }

    /// The same batch with every path checked.
    pub fn checked<Q, E>(self, check: impl Fn(&P) -> Result<Q, E>) -> Result<Batch<Q>, E> {
        let side = |version: Option<Version<P>>| match version {
            Some(version) => check(&version.path).map(|path| Some(version.at(path))),
            None => Ok(None),
        };
        let mut changes = Vec::new();
        for Change { before, after } in self.changes {
            changes.push(Change { before: side(before)?, after: side(after)? });
        }
        Ok(Batch { id: self.id, changes, new_folders: self.new_folders.iter().map(&check).collect::<Result<_, _>>()? })
    }
}
