//! The one place that decides whether a call may run.

use std::sync::Arc;

use onputer_base::access::{Caller, Permission};
use onputer_base::id::{ProcessId, TaskId};
use onputer_base::locale::Phrase;
use onputer_base::process_status::{AllowedBy, Guard};
use onputer_base::text::printable;
use onputer_code::language_server::Family;
use onputer_journal::log::HistoryError;
use onputer_journal::snapshot::Gap;
use onputer_process::network::Host;
use onputer_process::{Confinement, NetworkRequest, SandboxPurpose};
use onputer_workspace::{StartupFiles, Workspace};

use crate::approvals::Scope as AnswerScope;
use crate::code::language_server_use;
use crate::commands::refused_hosts::PRIVATE_ADVICE;
use crate::registry::Entry;
use crate::services::{Services, approval_answers, undo_gaps};
use crate::tool::Effects;
use crate::tool::profile::Scope;

/// What a caller wants to do, once the arguments have been parsed.
pub struct Intent<'a> {
    pub workspace_id: usize,
    /// The task that is to record the call.
    pub task_id: Option<TaskId>,
    pub effects: &'a Effects,
    /// The owner has allowed the hosts that the call names.
    pub are_hosts_allowed: bool,
}

pub enum Decision {
    Allow,
    /// The call may run, but only inside this confinement.
    Confine(Arc<Confinement>),
    /// The call may run if the owner approves. The reason follows "because", and is for both the owner and the model.
    Ask(Phrase),
    /// The owner has to allow these hosts. Then the call is decided anew.
    AskForHosts(Vec<Host>),
    /// The owner has to accept, for the workspace, what undo does not cover. Then the call is decided anew.
    AskToAcceptGaps(Phrase),
    Refuse(String),
}

/// Without an intent, says whether the tool is on offer at all.
pub fn decide(services: &Services, caller: &Caller, tool: &Entry, intent: Option<&Intent<'_>>) -> Decision {
    let unavailable =
        |reason| Decision::Refuse(format!("{} is not available: {reason}; only the user can change that", tool.name));
    if let Some(reason) = services.why_not_permitted(caller, tool.profile.needs) {
        return unavailable(reason);
    }
    if let Some(subject) = tool.profile.owngit
        && !services.owngit_of(caller).any(|entry| entry.offers(subject))
    {
        return unavailable("no OwnGit entry of the config offers it");
    }

    let Some(intent) = intent else { return Decision::Allow };
    if tool.profile.scope == Scope::Server {
        return decide_on_permission(caller, tool.profile.needs);
    }
    let workspace = &services.workspaces[intent.workspace_id];
    if !caller.may_use(workspace.root()) {
        return Decision::Refuse(format!(
            "this connection was not given workspace {}; pass a `workspace` from list_workspaces",
            intent.workspace_id
        ));
    }
    let changed_task = match intent.effects {
        Effects::ChangesTask(id) => Some(*id),
        _ => None,
    };
    for id in intent.task_id.into_iter().chain(changed_task) {
        if let Some(reason) = why_task_is_refused(services, caller, workspace, id) {
            return Decision::Refuse(reason);
        }
    }
    match intent.effects {
        Effects::AsInProfile
            if tool.profile.needs == Permission::RunCommands
                && let Some(gap) = services.gap_to_accept(intent.workspace_id, caller) =>
        {
            ask_to_accept(&gap)
        }
        Effects::AsInProfile | Effects::ChangesTask(_) => decide_on_permission(caller, tool.profile.needs),
        Effects::WritesPaths(paths) => decide_on_written_paths(caller, workspace, paths),
        Effects::RunsCommand { is_unconfined, shell, has_terminal, hosts } => {
            match services.gap_to_accept(intent.workspace_id, caller) {
                Some(gap) => ask_to_accept(&gap),
                None if caller.level.grants(Permission::ActUnguarded) => Decision::Allow,
                None if *is_unconfined => Decision::Ask(Phrase::new("reason-unconfined")),
                None => match services.sandbox.check_shell(*shell) {
                    Ok(()) => decide_on_sandboxed_command(services, caller, intent, *has_terminal, hosts),
                    Err(cause) => Decision::Ask(cause.phrase()),
                },
            }
        }
        Effects::UsesProcess(id) | Effects::TypesIntoProcess { id, .. } => {
            decide_on_process(services, caller, workspace, *id, intent.effects)
        }
        Effects::UsesLanguageServers(languages) => {
            decide_on_language_servers(services, caller, intent.workspace_id, languages)
        }
    }
}

fn ask_to_accept(gap: &Gap) -> Decision {
    Decision::AskToAcceptGaps(undo_gaps::describe(gap))
}

fn why_task_is_refused(services: &Services, caller: &Caller, workspace: &Workspace, id: TaskId) -> Option<String> {
    if caller.level.grants(Permission::UseOthersTasks) {
        return None;
    }
    match services.history.task(workspace.key(), id) {
        Ok(task) if !caller.is(task.opener().as_ref()) => {
            Some("another connection opened that task; call start_task for one of your own".to_owned())
        }
        // A task that does not exist is for the later steps to report.
        Ok(_) | Err(HistoryError::TaskNotFound(_)) => None,
        // A later step might manage to read it, and would not ask whose it is.
        Err(error) => Some(error.to_string()),
    }
}

/// OwnGit's checks and writes act outside the workspace, where no sandbox can confine them.
fn decide_on_permission(caller: &Caller, needs: Permission) -> Decision {
    match needs {
        _ if caller.level.grants(Permission::ActUnguarded) => Decision::Allow,
        Permission::RunCommands => Decision::Ask(Phrase::new("reason-owngit-checks")),
        Permission::WriteOwnGit => Decision::Ask(Phrase::new("reason-owngit-write")),
        _ => Decision::Allow,
    }
}

/// Changing a file that runs by itself, such as `.bashrc`, is as good as running a command. A plan can reach files that
/// its arguments do not name, so `commit` looks once more.
fn decide_on_written_paths(caller: &Caller, workspace: &Workspace, written: &[String]) -> Decision {
    if caller.level.grants(Permission::ActUnguarded) {
        return Decision::Allow;
    }
    let startup_files = StartupFiles::of(workspace);
    let mut paths = written.iter().filter_map(|given| workspace.relative_path(given).ok());
    let Some(path) = paths.find(|path| startup_files.contains(path) || startup_files.has_any_below(path)) else {
        return Decision::Allow;
    };
    let reason = Phrase::new("reason-startup-file").with("path", printable(&path));
    if caller.level.grants(Permission::RunCommands) {
        Decision::Ask(reason)
    } else {
        Decision::Refuse(format!("this needs guarded access and the user's approval, because {reason}"))
    }
}

fn decide_on_sandboxed_command(
    services: &Services,
    caller: &Caller,
    intent: &Intent<'_>,
    has_terminal: bool,
    wanted_hosts: &[Host],
) -> Decision {
    let workspace = &services.workspaces[intent.workspace_id];
    let connection_id = caller.connection.as_ref().map_or("", |connection| &connection.id);
    let mut hosts = services.approvals.stored().hosts(connection_id, workspace.root());
    if !wanted_hosts.is_empty() && !intent.are_hosts_allowed {
        if let Err(cause) = services.sandbox.check_workspace(workspace.root()) {
            return Decision::Ask(cause.phrase());
        }
        let standing = &services.settings.sandbox.hosts;
        let mut new_hosts = wanted_hosts.to_vec();
        new_hosts.retain(|host| !host.is_among(standing) && !host.is_among(&hosts));
        // The config decides on a private host alone, and may name only some of its ports.
        new_hosts.retain(|host| !host.is_plainly_private() || !standing.iter().any(|named| host.covers(named)));
        if let Err(cause) = services.sandbox.check_network() {
            return Decision::Ask(Phrase::new("reason-no-network").around("cause", cause.phrase()));
        } else if let Some(private) = new_hosts.iter().find(|host| host.is_plainly_private()) {
            return Decision::Refuse(format!(
                "{private} cannot be in `hosts`: {PRIVATE_ADVICE}. A server that your own commands start needs no entry"
            ));
        } else if !new_hosts.is_empty() {
            return Decision::AskForHosts(new_hosts);
        }
    }
    hosts.extend_from_slice(wanted_hosts);
    let granted = caller.workspaces.as_deref().unwrap_or_default();
    let network = Some(NetworkRequest { connection_id, hosts: &hosts });
    let purpose = SandboxPurpose::Command { granted, needs_own_program: has_terminal, network };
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
    if caller.level.grants(Permission::ActUnguarded) || !services.permits(caller, Permission::RunCommands) {
        return Decision::Allow;
    }
    let pool = &services.language_servers;
    let granted = caller.workspaces.as_deref().unwrap_or_default();
    let root = services.workspaces[workspace_id].root();
    let cause = match services.sandbox.confine(root, SandboxPurpose::Analysing { granted }) {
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
    effects: &Effects,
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
    if is_unguarded && matches!(effects, Effects::TypesIntoProcess { .. }) {
        return Decision::Refuse(
            "that process was started with more access than this connection has now; stop it, and start it again"
                .to_owned(),
        );
    }
    if record.guard.allowed_by == Some(AllowedBy::Trust) && matches!(effects, Effects::TypesIntoProcess { .. }) {
        let answers = approval_answers::lasting_answers(services, caller, workspace.root());
        if !answers.iter().any(|scope| matches!(scope, AnswerScope::Trust { only_hosts: false, .. })) {
            return Decision::Refuse(
                "the user's trust, under which that process was started, has ended; stop it, and start it again"
                    .to_owned(),
            );
        }
    }
    Decision::Allow
}
