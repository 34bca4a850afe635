//! One call as a row of a list.

use std::sync::Arc;

use onputer_base::id::ProcessId;
use onputer_journal::activity::{Line, Standing, Work};
use onputer_tools::{
    services::Services,
    task_calls::{one_line, subject},
};

use super::{places::Place, subject::Subject};

const NAMED_PATHS: usize = 3;

pub struct CallRow {
    pub line: Arc<Line>,
    pub subject: Subject,
    /// The call's command, its files, or what it was asked for.
    pub about: String,
    /// How many more files it changed than `about` names.
    pub more_files: usize,
    pub process_id: Option<ProcessId>,
    pub standing: Standing,
    is_redo: bool,
    pub can_undo: bool,
}

impl CallRow {
    pub fn new(services: &Services, place: &Place, work: &Work, line: &Arc<Line>) -> Self {
        let task = services.history.any_task(line.call.task_id);
        let record = task.as_ref().and_then(|task| task.calls_among(&[line.call.operation_id]).pop());
        let named = if line.command.is_some() { 0 } else { line.paths.len().min(NAMED_PATHS) };
        let about = match (&line.command, task.zip(record.as_ref())) {
            (Some(command), _) => one_line(command),
            (None, Some((task, record))) if named == 0 => subject(&task, record),
            (None, _) => line.paths[..named].join(", "),
        };
        Self {
            line: line.clone(),
            subject: Subject::Call(line.call),
            about,
            more_files: line.paths.len() - named,
            process_id: record.and_then(|record| record.process).map(|process| process.process_id),
            standing: Work::of_one(line).standing(),
            is_redo: work.is_redo(line),
            can_undo: place.for_undoing().is_ok() && has_originals(services, line),
        }
    }

    pub fn tool(&self) -> &str {
        if self.is_redo { "redo" } else { &self.line.tool }
    }

    pub fn output_address(&self) -> Option<String> {
        Some(format!("/console/tasks/{}/processes/{}", self.line.call.task_id, self.process_id?))
    }
}

/// Whether the earlier contents of what a call changed were kept. It is false for a call that changed nothing.
pub fn has_originals(services: &Services, line: &Line) -> bool {
    let (Some(task), Some(part)) = (services.history.any_task(line.call.task_id), line.parts.first()) else {
        return false;
    };
    task.has_originals(line.call.operation_id, *part)
}
