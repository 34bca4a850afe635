//! What a write or a command does to files. The write transaction carries it out, and the history saves it for undo.
//!
//! `P` is the type of a path. The transaction takes only checked ones; what the history reads back has plain strings.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use onputer_base::platform::attributes::Attributes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::Contents;

/// What stands at a path. A mode is Unix permission bits; it is `None` on Windows, and for something new that takes
/// the default. Attributes are `None` where they were not read, and a file that is written then keeps those that it has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Node {
    File {
        sha256: ContentHash,
        size: u64,
        mode: Option<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        attributes: Option<Arc<Attributes>>,
    },
    Link {
        target: String,
    },
    Folder {
        mode: Option<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        attributes: Option<Arc<Attributes>>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side<P> {
    /// Relative to the workspace root, with `/`.
    pub path: P,
    pub node: Node,
}

/// A creation (no `before`), a deletion (no `after`), an update, or a move (the paths differ). A folder never turns
/// into something else in one change, nor the reverse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change<P> {
    pub before: Option<Side<P>>,
    pub after: Option<Side<P>>,
}

/// What one scan found changed while a command ran.
#[derive(Default)]
pub struct Observation {
    /// Deletions, then updates and moves, then creations, so that a path is emptied before it is filled.
    pub changes: Vec<Change<String>>,
    /// The identity of the workspace's folder.
    pub root: Option<Identity>,
    pub facts: ObservedFacts,
}

/// What is known of a command's changes beside the changes themselves. Times are in microseconds since 1970.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ObservedFacts {
    /// The order of a moment at which none of the changes had been made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<i64>,
    /// For the paths that changed well before the scan, a time by which they had.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub done_by: BTreeMap<String, i64>,
    /// The paths whose changes cannot be charged to the command with good reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub doubts: BTreeMap<String, Doubt>,
    /// For each `.git` folder that changed, a digest of the repository's state before and after.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub repository_states: BTreeMap<String, [ContentHash; 2]>,
}

/// Why a change is uncertain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// Nothing ties it to the command. Its time is given if the way in which the command ends may still do so.
    Unexplained { time: Option<i64> },
    /// It is either this command's, or that of one of these others.
    Shared(Vec<CallId>),
}

/// A change as one path sees it.
pub struct Step<'a, P> {
    pub path: &'a P,
    pub before: Option<&'a Node>,
    pub after: Option<&'a Node>,
}

/// Changes that land together or not at all.
pub struct Batch<P> {
    /// Names the temporary files, so that a later start can find them.
    pub id: OperationId,
    /// The identity of the workspace's folder. onputer 0.4 did not store it.
    pub root: Option<Identity>,
    pub changes: Vec<Change<P>>,
    pub contents: Contents,
}

/// Tells a file or folder from another that has taken its place. A part that the system does not give is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub inode: u64,
    /// In nanoseconds since 1970.
    pub born: i64,
}

/// A call, with the task that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallId {
    pub task_id: TaskId,
    pub operation_id: OperationId,
}

/// Names the changes that were recorded together: part 0 is a call's write, and a command's are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RecordId {
    pub task_id: TaskId,
    pub operation_id: OperationId,
    pub part: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChangeId {
    pub record: RecordId,
    pub number: u32,
}

/// What an undo did to take one change back. It is a change in its own right, which a later undo can reverse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reversal {
    /// `None` for a change that the undo made on its own account, such as a copy beside a conflict.
    pub of: Option<ChangeId>,
    /// Whether the change that began this chain of reversals was a command's.
    pub is_of_command: bool,
    /// The path that was put back. `change` cannot say, since it has no side at all if the path was already empty.
    pub path: String,
    pub change: Change<String>,
}

/// What became of each path when a batch was taken back.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rollback {
    pub restored: Vec<String>,
    /// The paths that someone else has changed since.
    pub left_alone: Vec<String>,
    pub failed: Vec<String>,
    /// The workspace's folder is away, so nothing has been tried yet.
    #[serde(default, skip_serializing_if = "onputer_base::omit::is_false")]
    pub waiting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Added,
    Modified,
    Deleted,
}

impl Doubt {
    /// Whether it is lifted once the command is known to have been working throughout that span.
    pub fn is_explained_by(&self, span: &RangeInclusive<i64>) -> bool {
        matches!(self, Self::Unexplained { time: Some(time) } if span.contains(time))
    }
}

impl Node {
    pub fn file(bytes: &[u8], mode: Option<u32>) -> Self {
        Self::File { sha256: ContentHash::of(bytes), size: bytes.len() as u64, mode, attributes: None }
    }

    pub fn folder(mode: Option<u32>) -> Self {
        Self::Folder { mode, attributes: None }
    }

    pub fn attributes(&self) -> Option<&Arc<Attributes>> {
        match self {
            Self::File { attributes, .. } | Self::Folder { attributes, .. } => attributes.as_ref(),
            Self::Link { .. } => None,
        }
    }

    pub fn set_attributes(&mut self, new: Option<Arc<Attributes>>) {
        if let Self::File { attributes, .. } | Self::Folder { attributes, .. } = self {
            *attributes = new;
        }
    }

    /// Whether the two have the same owner, access list and attachments, as far as both are known.
    pub fn has_access_of(&self, other: &Self) -> bool {
        self.attributes().zip(other.attributes()).is_none_or(|(own, others)| own.has_access_of(others))
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn content(&self) -> Option<ContentHash> {
        match self {
            Self::File { sha256, .. } => Some(*sha256),
            Self::Link { .. } | Self::Folder { .. } => None,
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::File { size, .. } => *size,
            Self::Link { .. } | Self::Folder { .. } => 0,
        }
    }

    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode, .. } => *mode,
            Self::Link { .. } => None,
        }
    }

    /// Whether the two are the same if their modes are disregarded.
    pub fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { .. }, Self::File { .. }) => self.content() == other.content(),
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }

    /// What a diff compares: a file's content, a link's target, or nothing.
    pub fn bytes<'a>(node: Option<&'a Self>, contents: &'a Contents) -> io::Result<Cow<'a, [u8]>> {
        match node {
            Some(Self::File { sha256, .. }) => contents.read(*sha256),
            Some(Self::Link { target }) => Ok(target.as_bytes().into()),
            Some(Self::Folder { .. }) | None => Ok(Cow::default()),
        }
    }

    /// Whether the two are equal but for their times. A mode or attributes that are not known match any.
    pub fn matches(left: Option<&Self>, right: Option<&Self>) -> bool {
        match (left, right) {
            (Some(left), Some(right)) => {
                let has_same_mode = left.mode().zip(right.mode()).is_none_or(|(left, right)| left == right);
                left.has_content_of(right) && has_same_mode && left.has_access_of(right)
            }
            (left, right) => left.is_none() && right.is_none(),
        }
    }
}

impl<P> Change<P> {
    pub fn at(path: P, before: Option<Node>, after: Option<Node>) -> Self
    where
        P: Clone,
    {
        Self {
            before: before.map(|node| Side { path: path.clone(), node }),
            after: after.map(|node| Side { path, node }),
        }
    }

    pub fn sides(&self) -> impl Iterator<Item = &Side<P>> {
        self.before.iter().chain(&self.after)
    }

    /// What was there before the change, and what is there after it.
    pub fn nodes(&self) -> [Option<&Node>; 2] {
        [&self.before, &self.after].map(|side| side.as_ref().map(|side| &side.node))
    }

    /// The path after the change, or for a deletion the path that it emptied.
    pub fn path(&self) -> Option<&P> {
        self.sides().last().map(|side| &side.path)
    }

    pub fn is_about_folder(&self) -> bool {
        self.sides().any(|side| side.node.is_folder())
    }

    pub fn status(&self) -> Status {
        match (&self.before, &self.after) {
            (None, _) => Status::Added,
            (_, None) => Status::Deleted,
            (Some(_), Some(_)) => Status::Modified,
        }
    }

    /// The same change with another type of path.
    pub fn convert<Q, E>(&self, convert: impl Fn(&P) -> Result<Q, E>) -> Result<Change<Q>, E> {
        let side = |side: &Side<P>| Ok(Side { path: convert(&side.path)?, node: side.node.clone() });
        Ok(Change {
            before: self.before.as_ref().map(side).transpose()?,
            after: self.after.as_ref().map(side).transpose()?,
        })
    }
}

impl<P: AsRef<str>> Change<P> {
    pub fn plain(&self) -> Change<String> {
        let Ok(plain) = self.convert(|path| Ok::<_, Infallible>(path.as_ref().to_owned()));
        plain
    }
}

impl<P: PartialEq> Change<P> {
    /// The old path, if the change is a move.
    pub fn moved_from(&self) -> Option<&P> {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) if before.path != after.path => Some(&before.path),
            _ => None,
        }
    }

    /// Whether the change leaves everything as it was, but for times.
    pub fn is_idle(&self) -> bool {
        let [before, after] = self.nodes();
        self.moved_from().is_none() && Node::matches(before, after)
    }

    /// Whether the change gives a file or a link another path, and does nothing else to it.
    pub fn is_only_a_move(&self) -> bool {
        let [before, after] = self.nodes();
        self.moved_from().is_some() && Node::matches(before, after)
    }

    /// A move takes two steps, a deletion and then a creation. Any other change takes one.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_, P>> {
        let [before, after] = self.nodes();
        let steps = match self.moved_from() {
            Some(old) => [
                Some(Step { path: old, before, after: None }),
                self.path().map(|path| Step { path, before: None, after }),
            ],
            None => [self.path().map(|path| Step { path, before, after }), None],
        };
        steps.into_iter().flatten()
    }
}

impl<P> Step<'_, P> {
    pub fn is_about_folder(&self) -> bool {
        self.before.or(self.after).is_some_and(Node::is_folder)
    }
}

impl<P: PartialEq> Batch<P> {
    pub fn steps(&self) -> impl Iterator<Item = Step<'_, P>> {
        self.changes.iter().flat_map(Change::steps)
    }

    /// The same batch with every path checked.
    pub fn checked<Q, E>(self, check: impl Fn(&P) -> Result<Q, E>) -> Result<Batch<Q>, E> {
        let changes = self.changes.iter().map(|change| change.convert(&check)).collect::<Result<_, _>>()?;
        Ok(Batch { id: self.id, root: self.root, changes, contents: self.contents })
    }
}

/// The folders that a list of changes need not name, because they come or go with something in them.
pub struct ImpliedFolders(HashSet<String>);

impl ImpliedFolders {
    pub fn of<'a, P: AsRef<str> + 'a>(changes: impl IntoIterator<Item = &'a Change<P>>) -> Self {
        let mut folders = HashSet::new();
        for side in changes.into_iter().flat_map(Change::sides) {
            let mut path = side.path.as_ref();
            while let Some((parent, _)) = path.rsplit_once('/')
                && folders.insert(parent.to_owned())
            {
                path = parent;
            }
        }
        Self(folders)
    }

    /// The name under which a change is listed, if it is. A folder's ends with a `/`.
    pub fn name<P: AsRef<str>>(&self, change: &Change<P>) -> Option<String> {
        let path = change.path()?.as_ref();
        if !change.is_about_folder() {
            return Some(path.to_owned());
        }
        let is_listed = match (&change.before, &change.after) {
            (Some(before), Some(after)) => !Node::matches(Some(&before.node), Some(&after.node)),
            _ => !self.0.contains(path),
        };
        if is_listed { Some(format!("{path}/")) } else { None }
    }
}
