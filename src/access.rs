//! Who is calling, and what they were given.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Read,
    /// Files, but no commands and no OwnGit server.
    Write,
    Full,
}

/// A caller other than the holder of the owner's token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Connection {
    pub id: String,
    /// As the client named itself.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub connection: Option<Connection>,
    pub level: Level,
    /// Real paths, so that a grant follows its folder wherever that stands in `roots`. `None` is all of them.
    pub workspaces: Option<Vec<PathBuf>>,
}

impl Caller {
    pub const OWNER: Self = Self { connection: None, level: Level::Full, workspaces: None };

    pub fn may_use(&self, root: &Path) -> bool {
        self.workspaces.as_ref().is_none_or(|granted| granted.iter().any(|path| path == root))
    }
}
