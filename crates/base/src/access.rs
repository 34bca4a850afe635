//! Who is calling, and what they were given.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each level allows all that those before it do.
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
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Read,
    /// Files, but no commands and no OwnGit server.
    Write,
    /// Also commands and OwnGit's writes, but outside the sandbox only with the owner's approval.
    Guarded,
    Full,
}

/// Something that a caller may be allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// Reading files, the history and OwnGit, and keeping tasks of one's own.
    Read,
    WriteFiles,
    /// Starting and stopping commands.
    RunCommands,
    FollowCommands,
    WriteOwnGit,
    /// Adding to a task that another connection opened, and closing it.
    UseOthersTasks,
    /// Following, typing into and stopping what another connection started.
    UseOthersProcesses,
    /// Running commands and writing to OwnGit with neither the sandbox nor an approval.
    ActUnguarded,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Guarded, Self::Full];

    pub fn grants(self, permission: Permission) -> bool {
        match self {
            Self::Read => permission == Permission::Read,
            Self::Write => matches!(permission, Permission::Read | Permission::WriteFiles),
            Self::Guarded => matches!(
                permission,
                Permission::Read
                    | Permission::WriteFiles
                    | Permission::RunCommands
                    | Permission::FollowCommands
                    | Permission::WriteOwnGit
            ),
            Self::Full => true,
        }
    }
}

/// A caller other than the holder of the owner's token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Connection {
    pub id: String,
    /// The name that the client gave itself.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub connection: Option<Connection>,
    pub level: Level,
    /// The granted workspaces, or `None` for all. They are real paths, so that a grant follows its folder wherever
    /// that stands in `roots`.
    pub workspaces: Option<Vec<PathBuf>>,
    /// The owner is calling from the console or the command line. Settings such as `readOnly` are there to hold
    /// models back, those with the owner's token too, and must not keep the owner from undoing what one has done.
    pub is_in_person: bool,
}

impl Caller {
    /// Whoever holds the owner's token, which may be a model.
    pub const OWNER: Self = Self { connection: None, level: Level::Full, workspaces: None, is_in_person: false };
    pub const OWNER_IN_PERSON: Self =
        Self { connection: None, level: Level::Full, workspaces: None, is_in_person: true };

    /// A connection's name changes when it signs in again, so only the id counts.
    pub fn is(&self, connection: Option<&Connection>) -> bool {
        self.connection.as_ref().map(|own| &own.id) == connection.map(|other| &other.id)
    }

    pub fn may_use(&self, root: &Path) -> bool {
        self.workspaces.as_ref().is_none_or(|granted| granted.iter().any(|path| path == root))
    }
}
