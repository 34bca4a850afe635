//! One call, with what it takes to group it, find it and list it.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;
use onputer_base::access::Connection;
use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_base::process_status::ProcessState;
use onputer_base::text::first_chars;
use onputer_workspace::change::CallId;
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::listed_name;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::log::{CallRole, OperationRecord, OperationState, ProcessRecord, Task, TaskState};
use crate::timeline::ChangeDetails;

/// A longer command is a script or a file's content. Only this much of it is searched.
const MAX_COMMAND_CHARS: usize = 2000;

#[derive(Serialize, Deserialize)]
pub struct ListedCall {
    pub call: CallId,
    pub time: Timestamp,
    pub workspace: ContentHash,
    /// `None` for the owner's token.
    pub connection: Option<Connection>,
    pub tool: String,
    pub(crate) role: CallRole,
    pub outcome: CallOutcome,
    pub exit_code: Option<i64>,
    pub command: Option<String>,
    /// Where the command ran, relative to the workspace. It is empty for the workspace's own folder.
    pub folder: String,
    /// The files that the call changed, sorted and in Unicode's composed form (NFC). A move has both of its names here.
    /// A private folder stands for all that is in it, and ends with a `/`.
    pub paths: Vec<String>,
    /// Those of `paths` of which every change is uncertain.
    pub uncertain_paths: Vec<String>,
    /// What its command destroyed beyond undo.
    pub lost_paths: Vec<String>,
    /// The other files that its command changed and that were not saved. An earlier release left out ignored files,
    /// which are mostly a build's and are not named.
    pub unsaved_paths: Vec<String>,
    /// The numbers of the call's records of changes. A call that only made a folder has a record, but no path.
    pub parts: Vec<u32>,
    /// The title of the call's task, unless that task is automatic.
    pub title: Option<String>,
    /// The command and the paths as one text, folded for searching.
    pub(crate) words: String,
    /// Whether the search that found its stretch is looking for this call.
    #[serde(skip)]
    pub(crate) is_sought: bool,
    /// Those of its changes that have been reversed, or that reverse another.
    #[serde(skip)]
    pub(crate) links: Vec<ChainLink>,
}

/// A change's place in its chain of reversals.
pub struct ChainLink {
    pub chain: i64,
    /// How many links of the chain come before this one.
    pub depth: u32,
    pub later_links: u32,
    /// The link's paths, in Unicode's composed form. A move has two.
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum CallOutcome {
    Running,
    Completed,
    Failed,
    TimedOut,
    Stopped,
    /// It found, only once it had begun, that it needs the owner's approval. A call that asks first is not recorded
    /// unless it is allowed.
    Unanswered,
    Unknown,
}

/// The part of a recorded answer to an approval that says whose request it was.
#[derive(Deserialize)]
struct AnsweredRequest {
    connection: Connection,
    command: String,
}

impl CallOutcome {
    fn of(task: &Task, state: &TaskState, call: &OperationRecord, process: Option<&ProcessRecord>) -> Self {
        match (process.map(|process| process.status.state), call.state) {
            (Some(ProcessState::Running | ProcessState::Stopping), _) | (None, OperationState::Pending) => {
                Self::Running
            }
            (Some(ProcessState::Completed), _) | (None, OperationState::Completed) => Self::Completed,
            (Some(ProcessState::Failed), _) => Self::Failed,
            (None, OperationState::Failed) => Self::of_refusal(task, state, call),
            (Some(ProcessState::Unknown), _) | (None, OperationState::Unknown) => Self::Unknown,
            (Some(ProcessState::TimedOut), _) => Self::TimedOut,
            (Some(ProcessState::Stopped), _) => Self::Stopped,
        }
    }

    fn of_refusal(task: &Task, state: &TaskState, call: &OperationRecord) -> Self {
        let result = call.result_ref.and_then(|id| task.folder.read_json_artifact(state.artifact(id).ok()?).ok());
        match result.as_ref().and_then(|result| result["failure"]["code"].as_str()) {
            Some(code) if code == ErrorCode::ApprovalPending.as_str() => Self::Unanswered,
            _ => Self::Failed,
        }
    }

    /// Reaching its timeout is not a failure, since that is how a dev server ends when nobody stops it.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unknown)
    }
}

impl ListedCall {
    /// `observed` is what the call's command was seen to change.
    pub(crate) fn new<'a>(
        task: &Task,
        state: &TaskState,
        call: &OperationRecord,
        role: CallRole,
        observed: impl Iterator<Item = &'a ChangeDetails>,
    ) -> Self {
        let operation_id = call.operation_id;
        let process = state.process_of(operation_id);
        let command = process.map(|process| first_chars(&process.command, MAX_COMMAND_CHARS));
        let mut paths: BTreeSet<String> =
            state.written_by(operation_id).map(|change| change.path.nfc().collect()).collect();
        let mut uncertain_paths = BTreeSet::new();
        for details in observed.filter(|details| !details.change.is_about_folder()) {
            let names = details.change.sides().map(|side| listed_name(Path::new(&state.workspace_path), &side.path));
            let known = if details.doubt.is_some() { &mut uncertain_paths } else { &mut paths };
            known.extend(names.map(|name| name.nfc().collect::<String>()));
        }
        uncertain_paths.retain(|path| paths.insert(path.clone()));
        let not_saved = state.command_changes(operation_id).unwrap_or_default().not_saved;
        // The owner's answer belongs with the work of the connection that asked.
        let request = if role == CallRole::OwnersAnswer { answered_request(task, state, call) } else { None };
        let (connection, asked_for) = match request {
            Some(request) => (Some(request.connection), request.command),
            None => (call.connection(), String::new()),
        };
        let mut words = command.unwrap_or(first_chars(&asked_for, MAX_COMMAND_CHARS)).to_owned();
        for path in paths.iter().chain(not_saved.iter().map(|file| &file.path)) {
            words.extend(["\n", path]);
        }
        let (lost, mut unsaved): (Vec<_>, Vec<_>) = not_saved.into_iter().partition(|file| file.lost);
        unsaved.retain(|file| file.reason != Uncovered::Ignored);
        Self {
            call: CallId { task_id: task.id(), operation_id },
            time: call.started_at.0,
            workspace: task.workspace_key(),
            connection,
            tool: call.name.clone(),
            role,
            outcome: CallOutcome::of(task, state, call, process),
            exit_code: process.and_then(|process| process.status.exit_code),
            command: command.map(str::to_owned),
            folder: process.map(|process| relative_folder(&process.cwd, &state.workspace_path)).unwrap_or_default(),
            paths: paths.into_iter().collect(),
            uncertain_paths: uncertain_paths.into_iter().collect(),
            lost_paths: lost.into_iter().map(|file| file.path).collect(),
            unsaved_paths: unsaved.into_iter().map(|file| file.path).collect(),
            parts: state.records_of(operation_id).iter().map(|record| record.part).collect(),
            title: if state.automatic { None } else { Some(state.title.clone()) },
            words: fold(&words),
            is_sought: false,
            links: Vec::new(),
        }
    }

    /// All that a search looks through.
    pub(crate) fn words_with_title(&self) -> String {
        format!("{}\n{}", self.words, fold(self.title.as_deref().unwrap_or_default()))
    }

    /// What makes two calls runs of the same command.
    pub fn command_and_folder(&self) -> Option<(&str, &str)> {
        Some((self.command.as_deref()?, &self.folder))
    }

    pub fn is_undo(&self) -> bool {
        self.role == CallRole::Undo
    }

    /// Whether it is an undo that only reversed other undos.
    pub fn is_redo(&self) -> bool {
        !self.links.is_empty() && self.links.iter().all(|link| link.depth > 0 && link.depth.is_multiple_of(2))
    }

    pub fn has_changes(&self) -> bool {
        !self.parts.is_empty()
    }
}

fn relative_folder(folder: &str, root: &str) -> String {
    match Path::new(folder).strip_prefix(root) {
        Ok(relative) => Vec::from_iter(relative.iter().map(|name| name.to_string_lossy())).join("/"),
        Err(_) => folder.to_owned(),
    }
}

fn answered_request(task: &Task, state: &TaskState, call: &OperationRecord) -> Option<AnsweredRequest> {
    let input = task.folder.read_json_artifact(state.artifact(call.input_ref).ok()?).ok()?;
    AnsweredRequest::deserialize(input).ok()
}

/// Case, the composition of Hangul and the direction of slashes make no difference to a search.
pub fn fold(text: &str) -> String {
    text.nfc().collect::<String>().to_lowercase().replace('\\', "/")
}
