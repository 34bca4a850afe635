//! `verified.db`: what each log held when it was last verified, so that a start need not read an unchanged one.
//!
//! It is derived from the logs. If it is missing, damaged or of another version, they are all verified again.

use std::{hash::BuildHasher, path::Path};

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use onputer_base::{
    cache_file::CacheFile,
    hash::ContentHash,
    id::{OperationId, ProcessId, TaskId},
};
use onputer_workspace::change::RecordId;

use super::{Task, TaskStatus};

/// Any change to `Card` needs a new one, since the rows do not name their fields.
const FORMAT_VERSION: i32 = 1;

/// All that is needed of a task until it is read.
#[derive(Serialize, Deserialize)]
pub struct Card {
    pub id: TaskId,
    /// A digest of the log's size, times and identity.
    pub stamp: u64,
    pub workspace_key: ContentHash,
    pub traits: Traits,
    /// The digest of its records of changes, as `records_digest` gives it.
    pub records: u64,
    pub operations: Vec<OperationId>,
    /// Each process comes with the time of its start, in microseconds.
    pub processes: Vec<(ProcessId, i64)>,
}

/// What tasks are chosen and ordered by.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Traits {
    pub updated_microseconds: i64,
    pub is_automatic: bool,
    /// A caller opened it, and has not closed it.
    pub is_open: bool,
    /// It has closed with a known outcome.
    pub has_ended: bool,
    pub touches_files: bool,
}

/// The digest is the same for the same records in any order. If another build computes it differently, the timeline
/// only reads those tasks again.
pub fn records_digest(records: impl IntoIterator<Item = RecordId>) -> u64 {
    records.into_iter().map(|id| FxBuildHasher.hash_one(id)).fold(0, u64::wrapping_add)
}

impl Task {
    pub(crate) fn traits(&self) -> Traits {
        let state = &self.lock().state;
        Traits {
            updated_microseconds: state.updated_at.0.as_microsecond(),
            is_automatic: state.automatic,
            is_open: state.closing.is_none() && !state.automatic,
            has_ended: state.closing.is_some() && matches!(state.status(), TaskStatus::Completed | TaskStatus::Failed),
            touches_files: !state.plans.is_empty() || state.watches.iter().any(|watch| !watch.parts.is_empty()),
        }
    }

    /// False for a task that a start has to look at, because something in it is under way or was cut short.
    pub(crate) fn is_settled(&self) -> bool {
        let state = &self.lock().state;
        !state.is_busy() && state.unknown_outcomes() == 0 && state.automatic_closing().is_none()
    }

    /// `None` unless it is settled.
    pub(crate) fn card(&self, stamp: u64) -> Option<Card> {
        if !self.is_settled() {
            return None;
        }
        let traits = self.traits();
        let records = records_digest(self.records().into_iter().map(|head| head.id));
        let state = &self.lock().state;
        let processes =
            state.processes.iter().map(|process| (process.process_id, process.started_at.0.as_microsecond()));
        Some(Card {
            id: self.id(),
            stamp,
            workspace_key: self.workspace_key?,
            traits,
            records,
            operations: state.operations.iter().map(|operation| operation.operation_id).collect(),
            processes: processes.collect(),
        })
    }
}

pub struct Catalog(CacheFile<Card>);

impl Catalog {
    pub fn in_folder(history: &Path) -> Self {
        Self(CacheFile::new(history.join("verified.db"), FORMAT_VERSION))
    }

    pub fn read(&self, mut take: impl FnMut(Card)) {
        self.0.read(|_, card| take(card));
    }

    /// If this fails, the next start only has more to verify.
    pub fn update(&self, added: Vec<Card>, removed: &[TaskId]) {
        if added.is_empty() && (removed.is_empty() || !self.0.path().exists()) {
            return;
        }
        let added_ids: Vec<_> = added.iter().map(|card| card.id).collect();
        let removals = removed.iter().map(|id| (id.as_bytes(), None));
        let additions = added_ids.iter().zip(added).map(|(id, card)| (id.as_bytes(), Some(card)));
        self.0.update(removals.chain(additions));
    }
}
