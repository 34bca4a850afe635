//! Advice that depends on who is asking. An error's own message names no tool or workspace that a caller may lack.

use onputer_base::access::{Caller, Permission};
use onputer_base::error_code::ErrorCode;
use onputer_workspace::Workspace;

use crate::services::Services;
use crate::tool::ToolError;
use crate::tool::mentions::{MentionedId, Mentions};

/// Advice for an error, which is given only to a caller who has the permission to follow it.
const REMEDIES: [(ErrorCode, Permission, &str); 3] = [
    (ErrorCode::FileTooLarge, Permission::RunCommands, "run_command can work on it"),
    (ErrorCode::NulInText, Permission::RunCommands, "write binary files with run_command"),
    (ErrorCode::InvalidEncoding, Permission::WriteFiles, "edit_file and write_file take it too, but not apply_patch"),
];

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
            || outside_paths.iter().any(|path| other.relative_path(&path.to_string_lossy()).is_ok())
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
        if error.is(code) && services.permits(caller, permission) {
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
