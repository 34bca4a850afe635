//! The one place that decides whether a call may run.

use super::{
    error::ToolError,
    profile::Scope,
    registry::{Entry, Job},
};
use crate::{
    access::{Caller, Permission},
    error_code::ErrorCode,
    id::TaskId,
    services::Services,
};

/// What a caller wants to do, once the arguments have been parsed.
pub struct Intent<'a> {
    pub workspace_id: usize,
    /// The task that is to record the call.
    pub task_id: Option<TaskId>,
    /// The tool's own argument type. A rule about one tool gets at it with `downcast_ref`.
    pub arguments: &'a dyn Job,
}

pub enum Decision {
    Allow,
    Refuse(String),
}

impl Decision {
    pub fn into_result(self) -> Result<(), ToolError> {
        match self {
            Self::Allow => Ok(()),
            Self::Refuse(reason) => Err(ToolError::new(ErrorCode::NotPermitted, reason)),
        }
    }
}

/// Without an intent, says whether the tool is on offer at all.
pub fn decide(services: &Services, caller: &Caller, tool: &Entry, intent: Option<&Intent<'_>>) -> Decision {
    let unavailable =
        |reason| Decision::Refuse(format!("{} is not available: {reason}; only the user can change that", tool.name));
    if let Some(reason) = services.lack(caller, tool.profile.needs) {
        return unavailable(reason);
    }
    if let Some(subject) = tool.profile.owngit
        && !services.owngit_of(caller).any(|entry| entry.offers(subject))
    {
        return unavailable("no OwnGit entry of the config offers it");
    }

    let Some(intent) = intent else { return Decision::Allow };
    let workspace = &services.workspaces[intent.workspace_id];
    if tool.profile.scope == Scope::Workspace && !caller.may_use(workspace.root()) {
        return Decision::Refuse(format!(
            "this connection was not given workspace {}; pass a `workspace` from list_workspaces",
            intent.workspace_id
        ));
    }
    // A task that does not exist is for the later steps to report.
    if let Some(id) = intent.task_id.or(intent.arguments.changed_task())
        && !caller.level.grants(Permission::UseOthersTasks)
        && services.history.task(workspace.key(), id).is_ok_and(|task| task.opener() != caller.connection)
    {
        return Decision::Refuse("another connection opened that task; call start_task for one of your own".to_owned());
    }
    Decision::Allow
}
