//! One call as a row of a list.

use std::sync::Arc;

use onputer_base::id::ProcessId;
use onputer_journal::activity::{CallGroup, CallOutcome, ListedCall, UndoState};
use onputer_tools::services::Services;
use onputer_tools::task_calls::{one_line, subject};

use super::places::Place;
use super::subject::Subject;

const NAMED_PATHS: usize = 3;

pub struct CallRow {
    pub listed: Arc<ListedCall>,
    pub subject: Subject,
    /// The call's command, its files, or what it was asked for.
    pub about: String,
    /// How many more files it changed than `about` names.
    pub more_files: usize,
    pub process_id: Option<ProcessId>,
    pub undo_state: UndoState,
    pub can_undo: bool,
}

impl CallRow {
    pub fn new(services: &Services, place: &Place, listed: &Arc<ListedCall>) -> Self {
        let task = services.history.any_task(listed.call.task_id);
        let record = task.as_ref().and_then(|task| task.calls_among(&[listed.call.operation_id]).pop());
        let named = if listed.command.is_some() { 0 } else { listed.paths.len().min(NAMED_PATHS) };
        let about = match (&listed.command, task.zip(record.as_ref())) {
            (Some(command), _) => one_line(command),
            (None, _) if listed.is_undo() && named == 0 => String::new(),
            (None, Some((task, record))) if named == 0 => subject(&task, record),
            (None, _) => listed.paths[..named].join(", "),
        };
        Self {
            listed: listed.clone(),
            subject: Subject::Call(listed.call),
            about,
            more_files: listed.paths.len() - named,
            process_id: record.and_then(|record| record.process).map(|process| process.process_id),
            undo_state: CallGroup::of_one(listed).undo_state(),
            can_undo: place.for_undoing().is_ok() && has_originals(services, listed),
        }
    }

    pub fn tool(&self) -> &str {
        let listed = &self.listed;
        if listed.is_redo() {
            "redo"
        } else if listed.is_undo() && listed.outcome == CallOutcome::Completed && !listed.has_changes() {
            "undo_preview"
        } else {
            &listed.tool
        }
    }

    pub fn output_address(&self) -> Option<String> {
        Some(format!("/console/tasks/{}/processes/{}", self.listed.call.task_id, self.process_id?))
    }
}

/// Whether the earlier contents of what a call changed were kept. It is false for a call that changed nothing.
pub fn has_originals(services: &Services, listed: &ListedCall) -> bool {
    let (Some(task), Some(part)) = (services.history.any_task(listed.call.task_id), listed.parts.first()) else {
        return false;
    };
    task.has_originals(listed.call.operation_id, *part)
}
