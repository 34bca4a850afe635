//! What a write does to files. The write transaction carries it out, and the history saves it for undo.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::OperationId;

/// A file at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// Relative to the workspace root, with `/`.
    pub path: String,
    pub bytes: Vec<u8>,
    /// Unix permission bits. `None` on Windows, and for a new file that takes the default.
    pub mode: Option<u32>,
}

/// A creation (no `before`), a deletion (no `after`), an update, or a move (the paths differ).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// A change as one path sees it.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub path: &'a str,
    pub before: Option<&'a Version>,
    pub after: Option<&'a Version>,
}

/// Changes that land together or not at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// Names the temporary files, so that a later start can find them.
    pub id: OperationId,
    pub changes: Vec<Change>,
    /// Folders that the batch has to create, parents first.
    pub new_folders: Vec<String>,
}

/// What became of each path when a batch was taken back.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rollback {
    pub restored: Vec<String>,
    /// Changed by someone else since.
    pub left_alone: Vec<String>,
    pub failed: Vec<String>,
}

impl Change {
    /// One step, or for a move a deletion and then a creation.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        let in_place = before.zip(after).is_some_and(|(before, after)| before.path == after.path);
        let source = before.map(|old| Step { path: &old.path, before, after: after.filter(|_| in_place) });
        let destination = after.filter(|_| !in_place).map(|new| Step { path: &new.path, before: None, after });
        source.into_iter().chain(destination)
    }
}

impl Batch {
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.changes.iter().flat_map(Change::steps)
    }
}
