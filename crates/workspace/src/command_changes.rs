//! What a finished command reports about the files: the snapshot finds it, the history keeps it, and results show it.

use onputer_base::omit::{is_false, is_zero};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::change::Status;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommandChanges {
    pub changed_files: Vec<ChangedFile>,
    #[serde(skip_serializing_if = "is_zero")]
    pub changed_files_omitted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_saved: Vec<NotSaved>,
    #[serde(skip_serializing_if = "is_zero")]
    pub not_saved_omitted: usize,
    /// Folders such as `node_modules` that it deleted. An undo leaves them to the tool that makes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deleted_rebuilt_folders: Vec<String>,
    /// Another command ran in the workspace at the same time.
    #[serde(skip_serializing_if = "is_false")]
    pub overlapped: bool,
    /// The data of a repository around the workspace changed, which no undo reaches.
    #[serde(skip_serializing_if = "is_false")]
    pub outside_git_changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl CommandChanges {
    pub fn lost(&self) -> impl Iterator<Item = &NotSaved> {
        self.not_saved.iter().filter(|entry| entry.lost)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub status: Status,
    /// The user or another program may have made this change, so an undo leaves it unless asked.
    #[serde(default, skip_serializing_if = "is_false")]
    pub uncertain: bool,
}

/// A path that was seen to change, and that an undo will leave as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NotSaved {
    pub path: String,
    pub reason: Uncovered,
    /// The command deleted or overwrote it, and what it held cannot come back.
    #[serde(default, skip_serializing_if = "is_false")]
    pub lost: bool,
}

/// Why the snapshot does not hold a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Uncovered {
    StoreFull,
    NotScannedYet,
    TooLarge,
    Unreadable,
    InUse,
    // Git's data for a workspace that is only a part of a repository.
    OutsideWorkspace,
    MovedIn,
    CloudPlaceholder,
    Special,
    Rebuilt,
    // Earlier releases left these out.
    Denied,
    Ignored,
}
