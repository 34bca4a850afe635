//! What a model is told about how to work here, when it connects and by `open_workspace`.

use onputer_base::access::{Caller, Permission};

use crate::services::Services;
use crate::tool::call::Format;

/// How to read the compact route's text.
pub const MARKS: &str = "In results, # starts a heading, ! a warning or a cut, and > the way to go on. What follows \
    \"| \" or \"12: \" is the text of a file or a program: that prefix is not part of it. Pass short ids and hashes as \
    they are.";

/// What a client is told when it connects: the cheapest way to work. It may try the sandbox, and so may block.
pub fn instructions(services: &Services, caller: &Caller, format: Format) -> String {
    let may = |permission| services.permits(caller, permission);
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
