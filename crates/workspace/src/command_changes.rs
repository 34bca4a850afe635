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
    /// Another command ran in the workspace at the same time, so a change may be charged to the wrong one.
    #[serde(skip_serializing_if = "is_false")]
    pub overlapped: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub status: Status,
}

/// A path that was seen to change, and that an undo will leave as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NotSaved {
    pub path: String,
    pub reason: Uncovered,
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
    MovedIn,
    CloudPlaceholder,
    Special,
    Denied,
    Ignored,
}
