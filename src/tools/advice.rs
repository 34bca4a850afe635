//! Advice that depends on who is asking. An error's own message names no tool or workspace that a caller may lack.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{call::Format, error::ToolError};
use crate::{
    access::{Caller, Permission},
    error_code::ErrorCode,
    id::{OperationId, ProcessId, TaskId},
    services::Services,
    workspace::Workspace,
};

const PATH_ARGUMENTS: [&str; 3] = ["path", "paths", "cwd"];

/// The ways out of an error that take a permission.
const REMEDIES: [(ErrorCode, Permission, &str); 4] = [
    (ErrorCode::FileTooLarge, Permission::RunCommands, "run_command can work on it"),
    (ErrorCode::NulInText, Permission::RunCommands, "write binary files with run_command"),
    (ErrorCode::TaskBusy, Permission::RunCommands, "read_process waits for a process, and stop_process ends it"),
    (ErrorCode::InvalidEncoding, Permission::WriteFiles, "edit_file and write_file take it too, but not apply_patch"),
];

/// What a client is told when it connects: the cheapest way to work.
pub fn instructions(services: &Services, caller: &Caller, format: Format) -> String {
    let may = |permission| services.lack(caller, permission).is_none();
    let mut sentences = vec![
        "Works on the user's computer. Call open_workspace first, and follow the instructions it gives; to resume, go \
         on from an open task's note. inspect_project maps a project that is new to you. Read little: search_code with \
         with_source gives a definition by name, search_files with mode \"files\" says where a text occurs, and \
         read_file takes several paths, each with its lines.",
    ];
    if may(Permission::WriteFiles) {
        sentences.push(
            "For a job of several steps call start_task, pass its task_id to writes and commands, keep what remains \
             with note_task, and end with finish_task. An edit needs the sha256 that a read, a search or the last \
             write gave, so do not read again for it; put all the edits of a file into one edit_file. manage_files \
             moves, copies and deletes. undo_changes takes changes back. Check the effect of a call whose outcome is \
             unknown before you repeat it.",
        );
        if may(Permission::RunCommands) {
            sentences.push(how_commands_run(may(Permission::ActUnguarded)));
            sentences.push("Run tests quietly with wait_seconds 45, and check exit codes before you report success.");
        } else {
            sentences.push("You cannot run programs.");
        }
    } else {
        sentences.push("You can only read here.");
    }
    if format == Format::Compact {
        sentences.push(
            "In results, # starts a heading, ! a warning or a cut, and > the way to go on. What follows \"| \" or \
             \"12: \" is the text of a file or a program: that prefix is not part of it. Pass short ids and hashes as \
             they are.",
        );
    }
    sentences.join(" ")
}

fn how_commands_run(is_unguarded: bool) -> &'static str {
    if is_unguarded {
        "Commands run as the local user, unconfined."
    } else if cfg!(windows) {
        "The user must approve each command, so prefer the other tools; on approval_pending, tell them, and repeat the \
         call."
    } else if cfg!(target_os = "macos") {
        "Commands run in a sandbox: only the workspace and $TMPDIR can be written, not .git, and there is no network, \
         not even localhost. For more, such as an install or a commit, pass unconfined: true, which asks the user; on \
         approval_pending, tell them, and repeat the call."
    } else {
        "Commands run in a sandbox: only the workspace can be written, not .git, and there is no network. Each has its \
         own /tmp and localhost, so start a server and its client in one command. For more, such as an install or a \
         commit, pass unconfined: true, which asks the user; on approval_pending, tell them, and repeat the call."
    }
}

/// What a call's arguments name that belongs to one workspace.
pub struct Mentions {
    workspace_id: usize,
    paths: Vec<String>,
    tasks: Vec<TaskId>,
    operations: Vec<OperationId>,
    processes: Vec<ProcessId>,
}

impl Mentions {
    pub fn in_arguments(workspace_id: usize, task_id: Option<TaskId>, arguments: &Value) -> Self {
        let mut paths = Vec::new();
        for value in PATH_ARGUMENTS.iter().filter_map(|key| arguments.get(key)) {
            match value {
                Value::String(path) => paths.push(path.clone()),
                Value::Array(items) => paths.extend(items.iter().filter_map(Value::as_str).map(str::to_owned)),
                _ => {}
            }
        }
        let mut tasks = ids(arguments, &["task_id", "target_task_id"]);
        if let Some(id) = task_id {
            tasks.push(id);
        }
        let operations = ids(arguments, &["target_operation_id", "since"]);
        Self { workspace_id, paths, tasks, operations, processes: ids(arguments, &["process_id"]) }
    }

    fn has_path_in(&self, asked: &Workspace, other: &Workspace) -> bool {
        let mut outside = self.paths.iter().filter(|path| asked.spell(path).is_err());
        outside.any(|path| other.spell(&asked.root().join(path).to_string_lossy()).is_ok())
    }

    /// The caller's other workspace that has what the call could not find. Of nested ones, it gives the innermost.
    fn right_workspace(&self, services: &Services, caller: &Caller, error: &ToolError) -> Option<usize> {
        let asked = services.workspaces.get(self.workspace_id)?;
        let history = &services.history;
        let holds = |other: &Workspace| {
            if error.is(ErrorCode::TaskNotFound) {
                self.tasks.iter().any(|id| history.task(other.key(), *id).is_ok())
            } else if error.is(ErrorCode::OperationNotFound) {
                self.operations.iter().any(|id| history.operation_task(other.key(), *id).is_ok())
            } else if error.is(ErrorCode::ProcessNotFound) {
                self.processes.iter().any(|id| history.process_task(other.key(), *id).is_ok())
            } else {
                error.is(ErrorCode::OutsideWorkspace) && self.has_path_in(asked, other)
            }
        };
        let others = services.workspaces_of(caller).filter(|(id, other)| *id != self.workspace_id && holds(other));
        others.max_by_key(|(_, other)| other.root().as_os_str().len()).map(|(id, _)| id)
    }
}

fn ids<T: DeserializeOwned>(arguments: &Value, keys: &[&str]) -> Vec<T> {
    keys.iter().filter_map(|key| T::deserialize(arguments.get(key)?).ok()).collect()
}

/// Adds the next step that is open to this caller.
pub fn amend(mut error: ToolError, services: &Services, caller: &Caller, mentions: &Mentions) -> ToolError {
    for (code, permission, remedy) in REMEDIES {
        if error.is(code) && services.lack(caller, permission).is_none() {
            error.message += &format!("; {remedy}");
        }
    }
    if let Some(id) = mentions.right_workspace(services, caller, &error) {
        error.message += &format!(". It is in workspace {id}: pass `workspace`: {id}");
    }
    error
}
