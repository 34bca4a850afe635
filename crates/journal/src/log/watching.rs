//! Recording what changed while a command ran.

use std::{io, sync::Arc};

use onputer_base::{hash::ContentHash, id::OperationId, process_status::ProcessState};
use onputer_workspace::{change::Observation, command_changes::CommandChanges};

use super::{
    event::{Event, UndoFileSeal},
    originals::Manifest,
    state::{OperationState, State, WatchRecord},
    task::Draft,
};
use crate::history::{History, Operation, Task};

pub struct WatchedCommand {
    pub operation_id: OperationId,
    /// The order at which it started.
    pub began: i64,
    pub was_interrupted: bool,
    /// `None` until it has ended.
    pub changes: Option<CommandChanges>,
}

impl Operation {
    /// It becomes durable with the rest of the request, before the command starts.
    pub fn record_watch(&self) -> io::Result<()> {
        let watched = Event::FileWatched { order: self.task.shared.next_order() };
        self.task.append(&mut self.task.lock(), &Draft::of(self.id).with(watched))
    }

    /// The record is durable when this returns. If it cannot be written now, it is written when there is room.
    pub fn record_observed(&self, Observation { changes, done_by }: Observation) -> io::Result<()> {
        let task = &self.task;
        let count = changes.len() as u64;
        let (manifest, sha256) =
            Manifest { order: Some(task.shared.next_order()), changes, done_by, ..Manifest::default() }.encode(&[])?;
        let mut log = task.lock();
        let part = log.last_part(self.id) + 1;
        let undo_file = Some(UndoFileSeal { sha256, kept: true });
        let mut draft = Draft::of(self.id).with(Event::FileObserved { part, changes: count, undo_file });
        draft.files.push((task.folder.originals(self.id, part), manifest));
        task.append_outcome(&mut log, draft)?;
        drop(log);
        task.sync()
    }

    /// It becomes durable with the command's exit. If it cannot be written now, it is written when there is room.
    pub fn record_report(&self, mut report: CommandChanges) {
        let task = &self.task;
        let paths = report
            .changed_files
            .iter_mut()
            .map(|file| &mut file.path)
            .chain(report.not_saved.iter_mut().map(|entry| &mut entry.path));
        for text in paths.chain(&mut report.warnings) {
            *text = task.shared.redactor.mask(text).into_owned();
        }
        let mut log = task.lock();
        let is_interrupted = log.state.watch(self.id).is_some_and(|watch| is_interrupted(&log.state, watch));
        if report != CommandChanges::default() || is_interrupted {
            let _ = task.append_outcome(&mut log, Draft::of(self.id).with(Event::FileReported(report.into())));
        }
        drop(log);
        if is_interrupted {
            let _ = task.sync();
        }
    }
}

/// Whether the server stopped before the command's changes had been looked at for the last time.
fn is_interrupted(state: &State, watch: &WatchRecord) -> bool {
    let id = watch.operation_id;
    watch.report.is_none()
        && match state.processes.iter().rfind(|process| process.operation_id == id) {
            Some(process) => process.status.state == ProcessState::Unknown && process.ended_at.is_none(),
            None => state.operation(id).is_some_and(|operation| operation.state == OperationState::Unknown),
        }
}

impl Task {
    /// `None` until the command has ended, and if it was not watched.
    pub fn command_changes(&self, id: OperationId) -> Option<CommandChanges> {
        let state = &self.lock().state;
        changes(state, state.watch(id)?)
    }

    /// The watched commands that came to start.
    pub fn watched_commands(&self) -> Vec<WatchedCommand> {
        let state = &self.lock().state;
        let command = |watch: &WatchRecord| {
            let process = state.processes.iter().rfind(|process| process.operation_id == watch.operation_id)?;
            let was_interrupted = process.status.state == ProcessState::Unknown && process.ended_at.is_none();
            Some(WatchedCommand {
                operation_id: watch.operation_id,
                began: watch.order?,
                was_interrupted,
                changes: changes(state, watch),
            })
        };
        state.watches.iter().filter_map(command).collect()
    }

    pub fn ran_unwatched_commands(&self) -> bool {
        let state = &self.lock().state;
        state
            .processes
            .iter()
            .any(|process| state.watch(process.operation_id).is_none_or(|watch| watch.order.is_none()))
    }
}

fn changes(state: &State, watch: &WatchRecord) -> Option<CommandChanges> {
    let has_exited = || {
        state.processes.iter().any(|process| process.operation_id == watch.operation_id && process.ended_at.is_some())
    };
    match &watch.report {
        Some(report) => Some((**report).clone()),
        None if has_exited() => Some(CommandChanges::default()),
        None => None,
    }
}

impl History {
    /// `since` is in microseconds.
    pub fn tasks_updated_since(&self, workspace_key: ContentHash, since: i64) -> Vec<Arc<Task>> {
        let found = self.gists(|gist| gist.belongs_to(workspace_key) && gist.traits.updated_microseconds >= since);
        found.into_iter().filter_map(|gist| self.any_task(gist.id)).collect()
    }

    /// The commands that were running when the server last stopped, and whose changes have not been looked at since.
    /// The oldest comes first.
    pub fn interrupted_watches(&self) -> Vec<Operation> {
        let mut interrupted = Vec::new();
        // A task with an unknown outcome is never shelved.
        for task in self.tasks_in_memory() {
            let state = &task.lock().state;
            for watch in state.watches.iter().filter(|watch| is_interrupted(state, watch)) {
                interrupted.push((watch.order, Operation { task: task.clone(), id: watch.operation_id }));
            }
        }
        interrupted.sort_by_key(|(order, _)| *order);
        interrupted.into_iter().map(|(_, operation)| operation).collect()
    }
}
