//! The file changes of each workspace in the order in which they happened, and which of them are in effect.
//!
//! A change and the reversals that follow it form a chain: the change, its undo, the undo of that, and so on. Each
//! link switches the change off or on. So a link is in effect exactly when an even number of links follow it, and
//! that is never worked out from what a file holds.
//!
//! All of this is derived from the history. The index can be deleted at any time.

pub mod net;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use onputer_base::{access::Connection, hash::ContentHash, id::TaskId};
use onputer_workspace::{
    change::{Change, ChangeId, Node, RecordId},
    store::{Contents, Store},
};

pub use crate::index::changes::{Filter, Link, ReversedChains, View};
use crate::{
    history::{History, HistoryError},
    index::changes::Index,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// The changes that one call made at one moment.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub id: RecordId,
    /// The record's place in the timeline, as a time in microseconds since 1970.
    pub order: i64,
    pub tool: String,
    pub connection: Option<Connection>,
    /// Whether the record's manifest was saved. If not, only the log tells of the changes, and they cannot be undone.
    pub is_saved: bool,
}

/// One link of a chain.
#[derive(Clone)]
pub struct Entry {
    pub record: Arc<Record>,
    pub number: u32,
    pub facts: Facts,
    /// The chain's id. It is the same in all links of a chain, for as long as the index lasts.
    pub chain: i64,
    /// How many links of the chain come before this one.
    pub depth: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub path: String,
    pub change: Change<String>,
    /// Whether the chain began with a command's change.
    pub is_of_command: bool,
    pub reverses: Option<ChangeId>,
    /// The record that holds the change's contents, if that is not the change's own.
    pub source: Option<RecordId>,
    /// An order by which the change had happened, if that is earlier than its record's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub done_by: Option<i64>,
}

/// The first link of a chain that a filter found, and the chain's last link.
pub struct Found {
    pub first: Entry,
    pub head: Entry,
}

/// Orders all entries: by record, and then within it.
pub type Moment = (i64, u32);

impl Entry {
    pub fn id(&self) -> ChangeId {
        ChangeId { record: self.record.id, number: self.number }
    }

    pub fn moment(&self) -> Moment {
        (self.record.order, self.number)
    }

    pub fn source(&self) -> RecordId {
        self.facts.source.unwrap_or(self.record.id)
    }

    /// The bytes that a diff compares for `node`, which is one of this entry's sides. `None` if they were not saved.
    pub fn bytes(&self, node: &Node, history: &History, store: &Arc<Store>) -> Option<Vec<u8>> {
        let mut contents = Contents::backed_by(store.clone());
        if let Some(wanted) = node.content()
            && !contents.has(wanted)
        {
            let source = self.source();
            let keep_wanted = |hash, bytes| {
                if hash == wanted {
                    contents.insert(hash, bytes);
                }
            };
            history.any_task(source.task_id)?.read_contents(source, keep_wanted).ok()?;
        }
        Some(Node::bytes(Some(node), &contents).ok()?.into_owned())
    }
}

impl Found {
    pub fn is_in_effect(&self) -> bool {
        (self.head.depth - self.first.depth).is_multiple_of(2)
    }
}

pub struct Timeline {
    path: PathBuf,
    /// The index is opened at its first use.
    index: Mutex<Option<Index>>,
    /// The tasks that the index lacks, because their logs turned out to be damaged.
    damaged: Mutex<Vec<TaskId>>,
}

impl Timeline {
    pub fn new(history_folder: &Path) -> Self {
        Self { path: history_folder.join("index.db"), index: Mutex::new(None), damaged: Mutex::default() }
    }

    /// Brings the index up to date and asks it. An index that fails is built anew on the disk, and if that fails too,
    /// as on a full disk, in memory.
    pub fn query<T>(
        &self,
        history: &History,
        workspace: ContentHash,
        ask: impl Fn(&View<'_>) -> rusqlite::Result<T>,
    ) -> Result<T, HistoryError> {
        let mut slot = self.index.lock();
        let damaged_here =
            || self.damaged.lock().iter().copied().find(|id| history.workspace_of(*id) == Some(workspace));
        if damaged_here().is_some() {
            // The owner may have mended the log since.
            history.forget_indexed();
        }
        let attempt = |index: rusqlite::Result<Index>| {
            let answer = index.and_then(|index| {
                crate::index::intake::catch_up(&index, history, &mut self.damaged.lock())?;
                Ok((ask(&index.view(workspace))?, index))
            });
            answer.inspect_err(|error| {
                tracing::warn!("the index of changes is built anew: {error}");
                history.forget_indexed();
            })
        };
        let (answer, index) = attempt(slot.take().map_or_else(|| Index::open(&self.path), Ok))
            .or_else(|_| attempt(Index::replace(&self.path)))
            .or_else(|_| attempt(Index::in_memory()))
            .map_err(io::Error::other)?;
        *slot = Some(index);
        // A timeline that lacks a task could take an undone change for one in effect.
        match damaged_here() {
            Some(id) => Err(HistoryError::TaskDamaged(id)),
            None => Ok(answer),
        }
    }
}
