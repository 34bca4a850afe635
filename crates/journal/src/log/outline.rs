//! All of a task's calls in brief, as far as they are known without reading a file.

use std::collections::HashMap;

use onputer_base::id::OperationId;
use onputer_workspace::command_changes::NotSaved;

use super::state::OperationRecord;
use crate::history::{OperationState, ProcessRecord, Task};

pub struct Outline {
    /// An automatic task has no title worth showing.
    pub title: Option<String>,
    pub workspace_path: String,
    /// Oldest first.
    pub calls: Vec<OutlinedCall>,
}

pub struct OutlinedCall {
    pub operation: OperationRecord,
    pub process: Option<ProcessRecord>,
    /// The files that its own write changed, masked.
    pub written: Vec<String>,
    /// The numbers of its records of changes, as in `RecordId`.
    pub parts: Vec<u32>,
    /// What else its command was seen to change, masked.
    pub not_saved: Vec<NotSaved>,
}

impl OutlinedCall {
    pub fn has_ended(&self) -> bool {
        self.operation.state != OperationState::Pending
    }
}

impl Task {
    pub fn outline(&self) -> Outline {
        let state = &self.lock().state;
        let bare = |operation: &OperationRecord| OutlinedCall {
            operation: operation.clone(),
            process: None,
            written: Vec::new(),
            parts: Vec::new(),
            not_saved: Vec::new(),
        };
        let mut calls: Vec<_> = state.operations.iter().map(bare).collect();
        let places: HashMap<OperationId, usize> =
            state.operations.iter().enumerate().map(|(place, operation)| (operation.operation_id, place)).collect();
        for process in &state.processes {
            if let Some(&place) = places.get(&process.operation_id) {
                calls[place].process = Some(process.clone());
            }
        }
        for plan in state.plans.iter().filter(|plan| plan.confirmed) {
            if let Some(&place) = places.get(&plan.operation_id) {
                calls[place].written.extend(plan.changes.iter().map(|change| change.path.clone()));
                calls[place].parts = vec![0];
            }
        }
        for watch in &state.watches {
            if let Some(&place) = places.get(&watch.operation_id) {
                calls[place].parts.extend(watch.parts.iter().map(|(_, part, _)| *part));
                if let Some(report) = &watch.report {
                    calls[place].not_saved.clone_from(&report.not_saved);
                }
            }
        }
        let title = if state.automatic { None } else { Some(state.title.clone()) };
        Outline { title, workspace_path: state.workspace_path.clone(), calls }
    }

    /// Whether what an undo of one of its records needs was kept. Only the undo can tell whether that is whole.
    pub fn has_originals(&self, id: OperationId, part: u32) -> bool {
        self.folder.originals(id, part).is_file()
    }
}
