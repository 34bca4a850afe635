//! Advice that depends on who is asking. An error's own message names no tool or workspace that a caller may lack.

use onputer_base::{
    access::{Caller, Permission},
    error_code::ErrorCode,
};
use onputer_workspace::Workspace;

use super::mentions::{MentionedId, Mentions};
use crate::{
    services::Services,
    tool::{call::Format, error::ToolError},
};

/// The ways out of an error that take a permission.
const REMEDIES: [(ErrorCode, Permission, &str); 4] = [
    (ErrorCode::FileTooLarge, Permission::RunCommands, "run_command can work on it"),
    (ErrorCode::NulInText, Permission::RunCommands, "write binary files with run_command"),
    (ErrorCode::TaskBusy, Permission::RunCommands, "read_process waits for a process, and stop_process ends it"),
    (ErrorCode::InvalidEncoding, Permission::WriteFiles, "edit_file and write_file take it too, but not apply_patch"),
];

/// How to read the compact route's text.
pub const MARKS: &str = "In results, # starts a heading, ! a warning or a cut, and > the way to go on. What follows \
    \"| \" or \"12: \" is the text of a file or a program: that prefix is not part of it. Pass short ids and hashes as \
    they are.";

/// What a client is told when it connects: the cheapest way to work. It may try the sandbox, and so may block.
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
            let has_sandbox =
                || services.workspaces_of(caller).any(|(_, workspace)| services.sandbox.covers(workspace.root()));
            sentences.push(if may(Permission::ActUnguarded) {
                "Commands run as the local user, unconfined."
            } else {
                how_guarded_commands_run(has_sandbox())
            });
            sentences.push("Run tests quietly with wait_seconds 45, and check exit codes before you report success.");
        } else {
            sentences.push("You cannot run programs.");
        }
    } else {
        sentences.push("You can only read here.");
    }
    if format == Format::Compact {
        sentences.push(MARKS);
    }
    sentences.join(" ")
}

pub fn how_guarded_commands_run(has_sandbox: bool) -> &'static str {
    if !has_sandbox {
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

/// The caller's other workspace that has what a call in `asked` could not find. Of nested ones, it gives the innermost.
fn right_workspace(
    services: &Services,
    caller: &Caller,
    asked: &Workspace,
    mentions: &Mentions,
    error: &ToolError,
) -> Option<usize> {
    let is_missed = |id: &&MentionedId| error.code == id.not_found().code && !id.is_in(asked, &services.history);
    let missed_ids: Vec<_> = mentions.ids.iter().filter(is_missed).collect();
    let mut outside_paths = Vec::new();
    if error.is(ErrorCode::OutsideWorkspace) {
        outside_paths
            .extend(mentions.paths.iter().filter(|path| !asked.holds(path)).map(|path| asked.root().join(path)));
    }
    let others = services.workspaces_of(caller).filter(|(_, other)| {
        missed_ids.iter().any(|id| id.is_in(other, &services.history))
            || outside_paths.iter().any(|path| other.spell(&path.to_string_lossy()).is_ok())
    });
    others.max_by_key(|(_, other)| other.root().as_os_str().len()).map(|(id, _)| id)
}

/// Adds the next step that is open to this caller.
pub fn amend(
    mut error: ToolError,
    services: &Services,
    caller: &Caller,
    workspace_id: usize,
    mentions: &Mentions,
) -> ToolError {
    for (code, permission, remedy) in REMEDIES {
        if error.is(code) && services.lack(caller, permission).is_none() {
            error.message += &format!("; {remedy}");
        }
    }
    if let Some(asked) = services.workspaces.get(workspace_id)
        && let Some(id) = right_workspace(services, caller, asked, mentions, &error)
    {
        error.message += &format!(". It is in workspace {id}: pass `workspace`: {id}");
    }
    error
}
