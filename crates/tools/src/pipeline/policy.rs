//! The one place that decides whether a call may run.

use std::{any::Any, sync::Arc};

use onputer_base::{
    access::{Caller, Permission},
    id::{ProcessId, TaskId},
    locale::Phrase,
    process_status::Guard,
    text::printable,
};
use onputer_code::language_server::Family;
use onputer_journal::history::HistoryError;
use onputer_process::{Confinement, Purpose};
use onputer_workspace::Workspace;

use crate::{
    code::{language_server_use, rename_symbol::RenameSymbol},
    commands::{run_command::RunCommand, write_process::WriteProcess},
    registry::{Entry, Job},
    services::Services,
    tool::profile::Scope,
};

/// What a caller wants to do, once the arguments have been parsed.
pub struct Intent<'a> {
    pub workspace_id: usize,
    /// The task that is to record the call.
    pub task_id: Option<TaskId>,
    /// The tool's own argument type. A rule about one tool gets at it with `of_tool`.
    pub arguments: &'a dyn Job,
}

impl Intent<'_> {
    fn of_tool<T: Job>(&self) -> Option<&T> {
        (self.arguments as &dyn Any).downcast_ref()
    }
}

pub enum Decision {
    Allow,
    /// The call may run, but only inside this confinement.
    Confine(Arc<Confinement>),
    /// The call may run if the owner approves. The reason follows "because", and is for both the owner and the model.
    Ask(Phrase),
    Refuse(String),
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
    if let Some(id) = intent.task_id.or(intent.arguments.changed_task())
        && !caller.level.grants(Permission::UseOthersTasks)
    {
        match services.history.task(workspace.key(), id) {
            Ok(task) if !caller.is(task.opener().as_ref()) => {
                let reason = "another connection opened that task; call start_task for one of your own";
                return Decision::Refuse(reason.to_owned());
            }
            // A task that does not exist is for the later steps to report.
            Ok(_) | Err(HistoryError::TaskNotFound(_)) => {}
            // A later step might manage to read it, and would not ask whose it is.
            Err(error) => return Decision::Refuse(error.to_string()),
        }
    }
    if let Some(id) = intent.arguments.used_process() {
        return decide_on_process(services, caller, workspace, id, intent);
    }
    let languages = intent.arguments.served_languages();
    if !languages.is_empty() || intent.of_tool::<RenameSymbol>().is_some() {
        return decide_on_language_servers(services, caller, intent.workspace_id, &languages);
    }
    if let Some(decision) = decide_on_startup_files(caller, workspace, intent) {
        return decision;
    }
    let acts_outside = matches!(tool.profile.needs, Permission::RunCommands | Permission::WriteOwnGit);
    if !acts_outside || caller.level.grants(Permission::ActUnguarded) {
        return Decision::Allow;
    }
    match intent.of_tool::<RunCommand>() {
        Some(command) => decide_on_guarded_command(services, caller, workspace, command),
        None if tool.profile.needs == Permission::RunCommands => Decision::Ask(Phrase::new("reason-owngit-checks")),
        None => Decision::Ask(Phrase::new("reason-owngit-write")),
    }
}

/// `None` if the call names no file that runs by itself, or the caller may run anything anyway. A plan can reach files
/// that its arguments do not name, so `commit` looks once more.
fn decide_on_startup_files(caller: &Caller, workspace: &Workspace, intent: &Intent<'_>) -> Option<Decision> {
    if caller.level.grants(Permission::ActUnguarded) {
        return None;
    }
    let written = intent.arguments.written_paths();
    if written.is_empty() {
        return None;
    }
    let startup_files = workspace.startup_files();
    let mut paths = written.iter().filter_map(|given| workspace.spell(given).ok());
    let path = paths.find(|path| startup_files.contains(path) || startup_files.has_any_below(path))?;
    let reason = Phrase::new("reason-startup-file").with("path", printable(&path));
    Some(if caller.level.grants(Permission::RunCommands) {
        Decision::Ask(reason)
    } else {
        Decision::Refuse(format!("this needs guarded access and the user's approval, because {reason}"))
    })
}

fn decide_on_guarded_command(
    services: &Services,
    caller: &Caller,
    workspace: &Workspace,
    command: &RunCommand,
) -> Decision {
    if command.unconfined {
        return Decision::Ask(Phrase::new("reason-unconfined"));
    }
    let granted = caller.workspaces.as_deref().unwrap_or_default();
    let purpose = Purpose::Command { granted, needs_own_program: command.tty };
    match services.sandbox.confine(workspace.root(), purpose) {
        Ok(confinement) => Decision::Confine(confinement),
        Err(cause) => Decision::Ask(cause.phrase()),
    }
}

fn decide_on_language_servers(
    services: &Services,
    caller: &Caller,
    workspace_id: usize,
    languages: &[Family],
) -> Decision {
    // A caller who may run no command gets no server, and search_code then goes by the name.
    if caller.level.grants(Permission::ActUnguarded) || services.lack(caller, Permission::RunCommands).is_some() {
        return Decision::Allow;
    }
    let pool = &services.language_servers;
    let granted = caller.workspaces.as_deref().unwrap_or_default();
    let root = services.workspaces[workspace_id].root();
    let cause = match services.sandbox.confine(root, Purpose::Analysing { granted }) {
        Ok(confinement) => return Decision::Confine(confinement),
        Err(cause) => cause,
    };
    let is_approved = language_server_use::approval(services, caller, workspace_id)
        .is_some_and(|approval| pool.is_approved(&approval));
    if is_approved || languages.iter().all(|family| pool.finder.commands(*family).is_empty()) {
        return Decision::Allow;
    }
    Decision::Ask(Phrase::new("reason-language-server").around("cause", cause.phrase()))
}

fn decide_on_process(
    services: &Services,
    caller: &Caller,
    workspace: &Workspace,
    id: ProcessId,
    intent: &Intent<'_>,
) -> Decision {
    if caller.level.grants(Permission::UseOthersProcesses) {
        return Decision::Allow;
    }
    let task = match services.history.process_task(workspace.key(), id) {
        Ok(task) => task,
        // A process that does not exist is for the tool to report.
        Err(HistoryError::ProcessNotFound(_)) => return Decision::Allow,
        Err(error) => return Decision::Refuse(error.to_string()),
    };
    let Ok(record) = task.process(id) else { return Decision::Allow };
    if !caller.is(task.caller(record.operation_id).as_ref()) {
        return Decision::Refuse(
            "another connection started that process, and this one may use only its own".to_owned(),
        );
    }
    let is_unguarded = record.guard == Guard::default();
    if is_unguarded && intent.of_tool::<WriteProcess>().is_some() {
        return Decision::Refuse(
            "that process was started with more access than this connection has now; stop it, and start it again"
                .to_owned(),
        );
    }
    Decision::Allow
}
