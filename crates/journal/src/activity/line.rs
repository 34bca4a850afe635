//! One call, with what it takes to group it, find it and list it.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use onputer_base::{access::Connection, hash::ContentHash, process_status::ProcessState, text::first_chars};
use onputer_workspace::{
    change::{CallId, RecordId},
    command_changes::Uncovered,
};

use super::search::fold;
use crate::history::{OperationState, OutlinedCall, Task};

/// A longer command is a script or a file's content. Only this much of it is searched.
const MAX_COMMAND_CHARS: usize = 2000;

pub struct Line {
    pub call: CallId,
    pub time: Timestamp,
    pub workspace: ContentHash,
    /// `None` for the owner's token.
    pub connection: Option<Connection>,
    pub tool: Box<str>,
    pub outcome: Outcome,
    pub exit_code: Option<i64>,
    pub command: Option<Box<str>>,
    /// The files that the call changed, sorted and in Unicode's composed form (NFC). A move has both of its names here.
    pub paths: Box<[String]>,
    /// The files that its command changed and that were not saved. Ignored files are mostly a build's, and are left
    /// out.
    pub unsaved_paths: Box<[String]>,
    /// The numbers of the call's records of changes. A call that only made a folder has a record, but no path.
    pub parts: Box<[u32]>,
    /// The title of the call's task, unless that task is automatic.
    pub title: Option<Arc<Title>>,
    /// The command and the paths as one text, folded for searching.
    pub(crate) words: Box<str>,
}

pub struct Title {
    pub text: String,
    pub(crate) words: String,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Running,
    Completed,
    Failed,
    TimedOut,
    Stopped,
    Unknown,
}

/// The part of a recorded answer to an approval that says whose request it was.
#[derive(Deserialize)]
struct AnsweredRequest {
    connection: Connection,
    command: String,
}

impl Outcome {
    fn of(call: &OutlinedCall) -> Self {
        match (call.process.as_ref().map(|process| process.status.state), call.operation.state) {
            (Some(ProcessState::Running | ProcessState::Stopping), _) | (None, OperationState::Pending) => {
                Self::Running
            }
            (Some(ProcessState::Completed), _) | (None, OperationState::Completed) => Self::Completed,
            (Some(ProcessState::Failed), _) | (None, OperationState::Failed) => Self::Failed,
            (Some(ProcessState::Unknown), _) | (None, OperationState::Unknown) => Self::Unknown,
            (Some(ProcessState::TimedOut), _) => Self::TimedOut,
            (Some(ProcessState::Stopped), _) => Self::Stopped,
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut | Self::Unknown)
    }
}

impl Title {
    pub(crate) fn new(text: String) -> Self {
        Self { words: fold(&text), text }
    }
}

impl Line {
    pub(crate) fn new(task: &Task, workspace: ContentHash, title: Option<Arc<Title>>, call: &OutlinedCall) -> Self {
        let operation = &call.operation;
        let id = CallId { task_id: task.id(), operation_id: operation.operation_id };
        let command = call.process.as_ref().map(|process| first_chars(&process.command, MAX_COMMAND_CHARS));
        let paths = changed_paths(task, id, call);
        // The owner's answer belongs with the work of the connection that asked.
        let (connection, asked_for) = match answered_request(task, call) {
            Some(request) => (Some(request.connection), request.command),
            None => (task.caller(id.operation_id), String::new()),
        };
        let mut words = command.unwrap_or(first_chars(&asked_for, MAX_COMMAND_CHARS)).to_owned();
        for path in paths.iter().chain(call.not_saved.iter().map(|file| &file.path)) {
            words.extend(["\n", path]);
        }
        Self {
            call: id,
            time: operation.started_at.0,
            workspace,
            connection,
            tool: operation.name.as_str().into(),
            outcome: Outcome::of(call),
            exit_code: call.process.as_ref().and_then(|process| process.status.exit_code),
            command: command.map(Box::from),
            paths,
            unsaved_paths: unsaved_paths(call).cloned().collect(),
            parts: call.parts.as_slice().into(),
            title,
            words: fold(&words).into(),
        }
    }

    pub(crate) fn is_up_to_date_with(&self, call: &OutlinedCall) -> bool {
        self.outcome == Outcome::of(call)
            && self.command.is_some() == call.process.is_some()
            && *self.parts == call.parts
            && self.unsaved_paths.len() == unsaved_paths(call).count()
    }

    pub fn is_undo(&self) -> bool {
        &*self.tool == "undo_changes"
    }

    pub fn has_changes(&self) -> bool {
        !self.parts.is_empty()
    }

    pub(crate) fn connection_id(&self) -> Option<&str> {
        self.connection.as_ref().map(|connection| connection.id.as_str())
    }
}

fn changed_paths(task: &Task, CallId { task_id, operation_id }: CallId, call: &OutlinedCall) -> Box<[String]> {
    let mut paths: BTreeSet<String> = call.written.iter().map(|path| path.nfc().collect()).collect();
    for &part in call.parts.iter().filter(|part| **part > 0) {
        // A record that cannot be read is skipped here. An undo that needs it reports it.
        let Ok(manifest) = task.manifest(RecordId { task_id, operation_id, part }) else { continue };
        let of_files = manifest.changes.iter().filter(|change| !change.is_about_folder());
        paths.extend(of_files.flat_map(|change| change.sides()).map(|side| side.path.nfc().collect()));
    }
    paths.into_iter().collect()
}

fn unsaved_paths(call: &OutlinedCall) -> impl Iterator<Item = &String> {
    call.not_saved.iter().filter(|file| file.reason != Uncovered::Ignored).map(|file| &file.path)
}

fn answered_request(task: &Task, call: &OutlinedCall) -> Option<AnsweredRequest> {
    if !call.operation.name.starts_with("owner_") {
        return None;
    }
    AnsweredRequest::deserialize(task.read_json_artifact(call.operation.input_ref).ok()?).ok()
}
