//! The file changes of each workspace in the order in which they happened, and which of them are in effect.
//!
//! A change and the reversals that follow it form a chain: the change, its undo, the undo of that, and so on. Each
//! link switches the change off or on. So a link is in effect exactly when an even number of links follow it, and
//! that is never worked out from what a file holds.

pub mod net;

use std::sync::Arc;

use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use onputer_workspace::change::{CallId, Change, ChangeId, Doubt, RecordId};
use serde::{Deserialize, Serialize};

use crate::log::TimelinePoint;

/// The changes that one call made at one moment.
#[derive(Serialize, Deserialize)]
pub struct ChangeRecord {
    pub id: RecordId,
    /// The record's place in the timeline, and its time, as in `TimelinePoint`.
    pub order: i64,
    pub time: i64,
    pub tool: String,
    pub connection: Option<Connection>,
    /// Whether its `.undo` file can be read. If not, only the log tells of the changes, and they cannot be undone.
    pub is_saved: bool,
}

/// One link of a chain.
#[derive(Clone)]
pub struct RecordedChange {
    pub record: Arc<ChangeRecord>,
    pub number: u32,
    pub details: ChangeDetails,
    /// The chain's id. It is the same in all links of a chain, for as long as the index lasts.
    pub chain: i64,
    /// How many links of the chain come before this one.
    pub depth: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ChangeDetails {
    pub path: String,
    pub change: Change<String>,
    /// Whether the chain began with a command's change.
    pub is_of_command: bool,
    pub reverses: Option<ChangeId>,
    /// The record that holds the change's contents, if that is not the change's own.
    pub source: Option<RecordId>,
    /// A time by which the change had happened, if that is earlier than its record's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub done_by: Option<i64>,
    /// For a command's change, the order of a moment at which it had not been made yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<i64>,
    /// Why the change is uncertain, if it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// For a change to a repository's state, the digests of the states that its record led from and to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repository_states: Vec<ContentHash>,
}

impl ChangeDetails {
    /// A change of a tool that reverses none.
    pub fn new(path: String, change: Change<String>) -> Self {
        Self {
            path,
            change,
            is_of_command: false,
            reverses: None,
            source: None,
            done_by: None,
            not_before: None,
            doubt: None,
            repository_states: Vec::new(),
        }
    }
}

/// The first link of a chain that a filter found, and the chain's last link.
pub struct FoundChain {
    pub first: RecordedChange,
    pub head: RecordedChange,
}

/// Orders all entries: by record, and then within it.
pub type ChangePosition = (i64, u32);

impl RecordedChange {
    pub fn id(&self) -> ChangeId {
        ChangeId { record: self.record.id, number: self.number }
    }

    pub fn moment(&self) -> ChangePosition {
        (self.record.order, self.number)
    }

    pub fn source(&self) -> RecordId {
        self.details.source.unwrap_or(self.record.id)
    }
}

impl FoundChain {
    pub fn is_in_effect(&self) -> bool {
        (self.head.depth - self.first.depth).is_multiple_of(2)
    }
}

/// Each part that is given narrows the search.
#[derive(Clone, Default)]
pub struct ChangeFilter {
    /// Only changes from this point on are found.
    pub since: Option<TimelinePoint>,
    pub task_id: Option<TaskId>,
    pub operation_id: Option<OperationId>,
    pub calls: Option<Vec<CallId>>,
    pub connection_id: Option<String>,
    /// A file, or a folder with all that is below it.
    pub path: Option<String>,
}

impl ChangeFilter {
    /// Whether the filter takes this call. Only the parts of the filter that name tasks and calls are considered.
    pub fn admits_call(&self, task_id: TaskId, operation_id: OperationId) -> bool {
        self.task_id.is_none_or(|wanted| wanted == task_id)
            && self.operation_id.is_none_or(|wanted| wanted == operation_id)
            && self.calls.as_ref().is_none_or(|calls| calls.contains(&CallId { task_id, operation_id }))
    }
}
