//! Reading back the records of file changes.

use std::{collections::HashSet, io};

use onputer_base::{
    hash::ContentHash,
    id::{OperationId, TaskId},
};
use onputer_workspace::{
    change::{Batch, RecordId},
    store::Contents,
};

use super::{
    event::{FileChange, ReversedCall, Time},
    old_formats::{self, OldUndo},
    originals::{self, Manifest},
    state::State,
};
use crate::history::{History, HistoryError, Task};

/// What the log says of a record.
pub struct RecordHead {
    pub id: RecordId,
    pub tool: String,
    pub time: Time,
    /// For an undo, the calls whose changes it reversed.
    pub reversed: Vec<ReversedCall>,
}

impl State {
    /// The writes that took place and the changes seen during commands, in the order of the log.
    pub fn records(&self, task_id: TaskId) -> Vec<RecordHead> {
        let mut parts: Vec<_> = self
            .plans
            .iter()
            .filter(|plan| plan.confirmed)
            .map(|plan| (plan.seq, plan.operation_id, 0, plan.time))
            .collect();
        for watch in &self.watches {
            parts.extend(watch.parts.iter().map(|&(seq, part, time)| (seq, watch.operation_id, part, time)));
        }
        parts.sort_by_key(|(seq, ..)| *seq);
        let mut seen = HashSet::new();
        parts.retain(|(_, operation_id, part, _)| seen.insert((*operation_id, *part)));
        let head = |(_, operation_id, part, time)| RecordHead {
            id: RecordId { task_id, operation_id, part },
            tool: self.operation(operation_id).map(|operation| operation.name.clone()).unwrap_or_default(),
            time,
            reversed: self.reversed_by(operation_id).copied().collect(),
        };
        parts.into_iter().map(head).collect()
    }
}

impl Task {
    pub fn records(&self) -> Vec<RecordHead> {
        self.lock().state.records(self.id())
    }

    pub fn manifest(&self, id: RecordId) -> io::Result<Manifest> {
        self.folder.read_manifest(&self.lock().state, id.operation_id, id.part)
    }

    pub fn record_order(&self, id: RecordId) -> Option<i64> {
        self.manifest(id).ok()?.order
    }

    /// The order from which on the changes are those of this call, or later ones.
    pub fn start_order(&self, operation_id: OperationId) -> Option<i64> {
        if let Some(order) = self.lock().state.watch(operation_id).and_then(|watch| watch.order) {
            return Some(order);
        }
        let started = self.lock().state.operation(operation_id)?.started_at.0.as_microsecond();
        match self.records().into_iter().find(|head| head.id.operation_id == operation_id) {
            Some(head) => Some(self.record_order(head.id).unwrap_or(head.time.0.as_microsecond())),
            // The log cuts a time to the millisecond, in which an earlier call may have written.
            None => Some(started - started % 1000 + 999),
        }
    }

    /// Hands over the contents that the record holds itself, and not in the store.
    pub fn read_contents(&self, id: RecordId, take: impl FnMut(ContentHash, Vec<u8>)) -> Result<(), HistoryError> {
        let file = self.folder.read(&self.folder.originals(id.operation_id, id.part));
        file.and_then(|file| originals::decode_contents(&file, take))
            .map_err(|_| HistoryError::OriginalsUnavailable(id.operation_id))
    }

    /// What the log alone knows of a write. Its paths are masked.
    pub fn logged_changes(&self, id: OperationId) -> Vec<FileChange> {
        let state = &self.lock().state;
        state
            .plans
            .iter()
            .filter(|plan| plan.operation_id == id)
            .flat_map(|plan| plan.changes.iter().cloned())
            .collect()
    }

    /// `None` for any other call, and for an undo that recorded what it reversed.
    pub fn old_undo(&self, id: OperationId) -> Option<OldUndo> {
        let state = &self.lock().state;
        old_formats::old_undo(state, &self.folder, state.operation(id)?)
    }

    pub fn has_operation(&self, id: OperationId) -> bool {
        self.lock().state.operation(id).is_some()
    }

    /// The tasks whose changes this one has reversed.
    pub(crate) fn undone_tasks(&self) -> Vec<TaskId> {
        let mut tasks = Vec::new();
        for record in self.records() {
            tasks.extend(record.reversed.iter().map(|call| call.task_id));
            if let Some(undo) = self.old_undo(record.id.operation_id) {
                tasks.push(undo.target_task_id);
            }
        }
        tasks
    }

    pub(crate) fn saved_batch(&self, state: &State, operation_id: OperationId) -> Result<Batch<String>, HistoryError> {
        let id = RecordId { task_id: self.id(), operation_id, part: 0 };
        let Manifest { root, changes, .. } = self
            .folder
            .read_manifest(state, operation_id, 0)
            .map_err(|_| HistoryError::OriginalsUnavailable(operation_id))?;
        let mut contents = Contents::backed_by(self.shared.store.clone());
        self.read_contents(id, |hash, bytes| contents.insert(hash, bytes))?;
        Ok(Batch { id: operation_id, root, changes, contents })
    }
}

impl History {
    /// Every content that an `.undo` file names. Fails if one cannot be read, since it may name more.
    pub fn named_contents(&self) -> io::Result<HashSet<ContentHash>> {
        if let Some(unreadable) = self.unreadable().first() {
            return Err(io::Error::other(unreadable.to_string()));
        }
        let mut named = HashSet::new();
        for gist in self.gists(|gist| gist.traits.touches_files) {
            let Some(task) = self.peek(gist.id).map_err(io::Error::other)? else { continue };
            // A write that is under way, or waits to be rolled back, needs its contents too.
            let planned = task.lock().state.plans.iter().map(|plan| (plan.operation_id, 0)).collect::<HashSet<_>>();
            let observed = task.records().into_iter().map(|record| (record.id.operation_id, record.id.part));
            for (operation_id, part) in planned.into_iter().chain(observed.filter(|(_, part)| *part > 0)) {
                match task.manifest(RecordId { task_id: task.id(), operation_id, part }) {
                    Ok(manifest) => named.extend(manifest.contents()),
                    // What is missing or damaged can never be undone.
                    Err(error)
                        if matches!(
                            error.kind(),
                            io::ErrorKind::NotFound | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof
                        ) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(named)
    }
}
