//! What a page is about, and the addresses that go with that.

use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use onputer_workspace::change::CallId;

use crate::web::visitor::query;

pub const UNDO_PAGE: &str = "/console/undo";

#[derive(Clone, Copy)]
pub enum Subject {
    /// A stretch has no id of its own, and is named by any of its calls.
    Stretch(OperationId),
    Task(TaskId),
    Call(CallId),
}

impl Subject {
    pub fn address(self) -> String {
        match self {
            Self::Stretch(id) => format!("/console/activity/{id}"),
            Self::Task(id) => format!("/console/tasks/{id}"),
            Self::Call(CallId { task_id, operation_id }) => format!("/console/tasks/{task_id}/calls/{operation_id}"),
        }
    }

    /// The query parameters by which the undo's page knows this subject.
    pub fn parameters(self) -> Vec<(&'static str, String)> {
        match self {
            Self::Stretch(id) => vec![("stretch", id.to_string())],
            Self::Task(id) => vec![("task", id.to_string())],
            Self::Call(call) => vec![("task", call.task_id.to_string()), ("call", call.operation_id.to_string())],
        }
    }

    pub fn undo_address(self) -> String {
        self.undo_address_with(&[])
    }

    pub fn redo_address(self) -> String {
        self.undo_address_with(&[("redo", "true")])
    }

    pub fn undo_address_with(self, more: &[(&'static str, &str)]) -> String {
        let more = more.iter().map(|(name, value)| (*name, (*value).to_owned()));
        format!("{UNDO_PAGE}{}", query(self.parameters().into_iter().chain(more)))
    }
}

/// The undo of a call and of everything after it in its workspace.
pub fn since_address(call: CallId) -> String {
    Subject::Call(call).undo_address_with(&[("onwards", "true")])
}

pub fn file_address(workspace: ContentHash, path: &str) -> String {
    format!("/console/file{}", query([("workspace", workspace.to_string().as_str()), ("path", path)]))
}
