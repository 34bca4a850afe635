//! The folders through which changes were recorded, and how one of them lies to a workspace.

use std::path::{Path, PathBuf};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::Identity;
use onputer_workspace::join;
use rusqlite::{Connection, Result, Row};
use xxhash_rust::xxh3::xxh3_64;

use super::{composed, get_hash};

/// A workspace's folder, as its records describe it. A workspace has several if its folder has been replaced.
pub struct RecordedRoot {
    pub id: RootId,
    pub workspace: ContentHash,
    pub path: PathBuf,
    /// `None` if the records lack it, or if the file system keeps no time of birth: an inode alone is soon used again.
    pub identity: Option<Identity>,
}

/// Names a `RecordedRoot`. It stays the same when the index is built anew.
pub type RootId = i64;

/// A root whose changes belong to a workspace's timeline, at least in part.
pub struct RelatedRoot {
    pub id: RootId,
    pub workspace: ContentHash,
    pub relation: Relation,
}

/// How another root lies to a workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It is the workspace's folder, perhaps under an earlier path.
    Same,
    /// It is at this path in the workspace.
    Inner(String),
    /// The workspace is at this path in it.
    Outer(String),
}

impl Relation {
    pub fn between(workspace: &Path, other: &Path) -> Option<Self> {
        if workspace == other {
            Some(Self::Same)
        } else if let Ok(below) = other.strip_prefix(workspace) {
            Some(Self::Inner(with_slashes(below)?))
        } else {
            Some(Self::Outer(with_slashes(workspace.strip_prefix(other).ok()?)?))
        }
    }

    /// A path of the other root as the workspace names it. `None` unless it lies below the workspace's folder.
    pub fn path_in_workspace(&self, path: &str) -> Option<String> {
        match self {
            Self::Same => Some(path.to_owned()),
            Self::Inner(folder) => Some(join(folder, path)),
            Self::Outer(folder) => below(path, folder).map(str::to_owned),
        }
    }

    /// A path of the workspace as the other root names it. `None` unless it lies below that root.
    pub fn path_in_other(&self, path: &str) -> Option<String> {
        match self {
            Self::Same => Some(path.to_owned()),
            Self::Inner(folder) => below(path, folder).map(str::to_owned),
            Self::Outer(folder) => Some(join(folder, path)),
        }
    }
}

fn with_slashes(relative: &Path) -> Option<String> {
    let names: Option<Vec<_>> = relative.iter().map(|name| name.to_str()).collect();
    Some(names?.join("/"))
}

/// The rest of a path below a folder. The two may differ in Unicode's form, which a Mac takes for the same name.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let mut rest = path;
    for folder_name in folder.split('/') {
        let (name, after) = rest.split_once('/')?;
        if name != folder_name && composed(name) != composed(folder_name) {
            return None;
        }
        rest = after;
    }
    if rest.is_empty() { None } else { Some(rest) }
}

pub(super) fn root_id(workspace: ContentHash, identity: Identity) -> RootId {
    let bytes = [workspace.as_bytes(), &identity.inode.to_le_bytes(), &identity.born.to_le_bytes()].concat();
    xxh3_64(&bytes).cast_signed()
}

/// The roots of one workspace come together, the one that was used last first. One without an identity comes last.
pub(super) fn recorded_roots(database: &Connection) -> Result<Vec<RecordedRoot>> {
    let mut query = database
        .prepare_cached("SELECT id, workspace, path, inode, born FROM roots ORDER BY workspace, born = 0, used DESC")?;
    query.query_map([], read_root)?.collect()
}

fn read_root(row: &Row<'_>) -> Result<RecordedRoot> {
    let identity = Identity { inode: row.get::<_, i64>(3)?.cast_unsigned(), born: row.get(4)? };
    Ok(RecordedRoot {
        id: row.get(0)?,
        workspace: get_hash(row, 1)?,
        path: row.get::<_, String>(2)?.into(),
        identity: if identity.born == 0 { None } else { Some(identity) },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_lies_below_the_workspace_has_a_path_in_it() {
        let outer = Relation::Outer("apps/가".to_owned());
        assert_eq!(outer.path_in_workspace("apps/가/a/b").as_deref(), Some("a/b"));
        assert_eq!(outer.path_in_workspace("apps/\u{1100}\u{1161}/a").as_deref(), Some("a"));
        for outside in ["apps", "apps/가", "apps/가/", "apps/가나/a", "a"] {
            assert_eq!(outer.path_in_workspace(outside), None, "{outside}");
        }
    }
}
