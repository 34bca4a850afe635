//! What a caller is shown of the history. It shows nobody more than their own access would.
//!
//! A caller sees all of its own calls, and one with full access sees everyone's. Of the others' calls, everyone sees
//! that they were made, how they ended and what they changed in the workspace. What went into a call, and what came out
//! of it, is only for a caller who could have made that call without asking the owner.

use onputer_base::access::{Caller, Permission};
use onputer_base::error_code::ErrorCode;
use onputer_base::id::{ArtifactId, OperationId};
use onputer_journal::log::{ArtifactKind, ArtifactRecord, CallRecord, ProcessRecord, Task, TaskSummary};
use onputer_workspace::Workspace;
use serde_json::Value;

use crate::tool::mentions::Mentions;
use crate::tool::{Call, Profile, ToolError};

/// What stands in the place of a command or another subject that the caller is not shown.
pub const WITHHELD: &str = "[withheld: it needs more access]";

/// How much of a call a caller is shown. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Visibility {
    /// That it was made, how it ended, and what it changed.
    Outcome,
    Input,
    /// Also its result and its output.
    Whole,
}

#[derive(Clone, Copy)]
pub struct HistoryView<'a> {
    caller: &'a Caller,
    workspace: &'a Workspace,
    profile_of: fn(&str) -> Option<Profile>,
}

impl<'a> HistoryView<'a> {
    pub fn of(call: &Call<'a>) -> Self {
        Self { caller: call.caller, workspace: call.workspace, profile_of: call.profile_of }
    }

    fn is_own_call_or_has_full_access(self, task: &Task, id: OperationId) -> bool {
        self.caller.level.grants(Permission::ActUnguarded) || self.caller.is(task.caller(id).as_ref())
    }

    /// Even the sandbox shows a command more than the file tools do, such as `.git` and the paths that the config adds.
    fn shows_process(self, task: &Task, process: &ProcessRecord) -> bool {
        (process.guard.sandboxed && self.caller.level.grants(Permission::RunCommands))
            || self.is_own_call_or_has_full_access(task, process.operation_id)
    }

    pub fn visibility_of(self, task: &Task, call: &CallRecord) -> Visibility {
        if let Some(process) = &call.process {
            return if self.shows_process(task, process) { Visibility::Whole } else { Visibility::Outcome };
        }
        if self.is_own_call_or_has_full_access(task, call.operation.operation_id) {
            return Visibility::Whole;
        }
        // A recorded call that is not of a tool is the owner's answer to a request, which quotes the command.
        let Some(profile) = (self.profile_of)(&call.operation.name) else { return Visibility::Outcome };
        // A write that was refused still has its content in its input.
        let names_only_open_paths = match task.read_json_artifact(call.operation.input_ref) {
            Ok(input) => Mentions::in_arguments(&input).paths.iter().all(|path| self.workspace.may_open(path)),
            Err(_) => false,
        };
        if profile.needs == Permission::RunCommands || !names_only_open_paths {
            Visibility::Outcome
        } else if profile.hints.is_read_only {
            // What a read finds depends on who reads, and on what was denied then. The caller can make it again.
            Visibility::Input
        } else {
            Visibility::Whole
        }
    }

    /// Refuses a caller who is shown less of a call than `needed`.
    pub fn check_call(self, task: &Task, id: OperationId, needed: Visibility) -> Result<(), ToolError> {
        let is_shown = task.calls_among(&[id]).iter().all(|call| self.visibility_of(task, call) >= needed);
        if is_shown { Ok(()) } else { Err(withheld()) }
    }

    pub fn check_artifact(self, task: &Task, id: ArtifactId) -> Result<(), ToolError> {
        let ArtifactRecord { kind, operation_id, .. } = task.state().artifact(id)?;
        match kind {
            ArtifactKind::Input => self.check_call(task, operation_id, Visibility::Input),
            ArtifactKind::Result | ArtifactKind::Replay | ArtifactKind::Output | ArtifactKind::Tail => {
                self.check_call(task, operation_id, Visibility::Whole)
            }
            ArtifactKind::Diff => {
                let is_open = task.state().path_of_diff(id).is_some_and(|path| !self.workspace.is_denied(&path));
                if is_open || self.is_own_call_or_has_full_access(task, operation_id) {
                    Ok(())
                } else {
                    Err(withheld())
                }
            }
        }
    }

    pub fn withhold_from_process(self, task: &Task, process: &mut ProcessRecord) {
        if !self.shows_process(task, process) {
            WITHHELD.clone_into(&mut process.command);
        }
    }

    pub fn withhold_from_summary(self, task: &Task, summary: &mut TaskSummary) {
        for process in &mut summary.processes {
            self.withhold_from_process(task, process);
        }
    }

    /// `envelope` is a line of the log that belongs to this call. Only the start of a process holds its command.
    pub fn withhold_from_event(self, task: &Task, id: OperationId, envelope: &mut Value) {
        if let Some(command) = envelope.pointer_mut("/data/command")
            && self.check_call(task, id, Visibility::Input).is_err()
        {
            *command = WITHHELD.into();
        }
    }
}

fn withheld() -> ToolError {
    ToolError::new(
        ErrorCode::NotPermitted,
        "another connection made that call, and may have been shown more than this one is; a read can be made again, \
         and the user can see the rest in the console",
    )
}
