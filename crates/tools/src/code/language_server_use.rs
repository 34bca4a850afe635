//! What the tools that use a language server share: the place that `at` names, and the terms on which a server runs.

use std::time::Instant;

use onputer_base::access::{Caller, Permission};
use onputer_base::error_code::ErrorCode;
use onputer_base::process_status::Guard;
use onputer_base::text::is_word;
use onputer_code::language_server::{Anchor, Approval, Conversation, Family, Isolation, ServerError};

use crate::services::{RunningProgram, Services, approval_answers};
use crate::tool::call::{Clearance, Preview};
use crate::tool::{Call, ToolError};

/// `path:line`, with `:column` if given.
pub struct At<'a> {
    path: &'a str,
    line: usize,
    column: Option<usize>,
}

impl<'a> At<'a> {
    pub fn parse(text: &'a str) -> Result<Self, ToolError> {
        let split = |text: &'a str| {
            let (rest, number) = text.rsplit_once(':')?;
            Some((rest, number.trim().parse::<usize>().ok().filter(|number| *number > 0)?))
        };
        let Some((rest, last)) = split(text) else {
            return Err(ToolError::invalid_argument("`at` is path:line or path:line:column, counted from 1"));
        };
        Ok(match split(rest) {
            Some((path, line)) => Self { path, line, column: Some(last) },
            None => Self { path: rest, line: last, column: None },
        })
    }

    /// The language that `text` needs a server for, as a list of one or none.
    pub fn families(text: &'a str) -> Vec<Family> {
        let Ok(at) = Self::parse(text) else { return Vec::new() };
        Vec::from_iter(Family::of(at.path))
    }

    pub fn anchor(&self, call: &Call<'_>, name: &str) -> Result<Anchor, ToolError> {
        let path = call.workspace.resolve(self.path)?;
        Ok(Anchor::find(call.workspace, path, bare_name(name)?, self.line, self.column)?)
    }

    pub fn family(&self) -> Result<Family, ServerError> {
        Family::of(self.path).ok_or_else(|| ServerError::NoServer(format!("no language server for {}", self.path)))
    }
}

/// `at` says which symbol it is, so a qualifier, as in `Response.close()`, adds nothing.
fn bare_name(given: &str) -> Result<&str, ToolError> {
    let name = given.trim().trim_end_matches("()").rsplit(|character| !is_word(character)).next().unwrap_or_default();
    if name.is_empty() {
        return Err(ToolError::invalid_argument("with `at`, give the name as it is written in that line"));
    }
    Ok(name)
}

/// What the owner would approve, if this caller can be approved at all.
pub fn approval(services: &Services, caller: &Caller, workspace_id: usize) -> Option<Approval> {
    let connection = caller.connection.as_ref()?;
    let Ok(Some(revision)) =
        approval_answers::asking_revision(services, connection, services.workspaces[workspace_id].root())
    else {
        return None;
    };
    Some(Approval { workspace_id, connection: connection.id.clone(), revision })
}

/// An approval is for the servers of all languages, so the owner is shown each.
pub fn preview(call: &Call<'_>) -> Preview {
    let finder = &call.services.language_servers.finder;
    let lines: Vec<_> =
        Family::ALL.iter().flat_map(|family| finder.commands(*family)).map(|found| found.line()).collect();
    Preview { command: lines.join("\n"), starts_language_servers: true, ..Preview::default() }
}

fn terms<'c>(call: &'c Call<'_>) -> Isolation<'c> {
    match (&call.clearance, &call.caller.connection) {
        (Clearance::Sandboxed(confinement), connection) => Isolation::Sandboxed {
            connection: connection.as_ref().map_or("", |connection| &connection.id),
            confinement,
        },
        (Clearance::Own | Clearance::Approved { .. } | Clearance::UnderRules(_), _) => Isolation::Unconfined,
    }
}

pub fn would_start(call: &Call<'_>, family: Family) -> bool {
    let pool = &call.services.language_servers;
    call.services.permits(call.caller, Permission::RunCommands)
        && !pool.is_running(call.workspace_id, family, terms(call))
        && !pool.finder.commands(family).is_empty()
}

/// When a call that begins its work now has to stop waiting for servers.
pub fn deadline(call: &Call<'_>) -> Instant {
    // The time that the owner took to answer counts against the wait, since the client has been waiting all along.
    let wait = call.services.language_servers.timing.wait;
    Instant::now() + wait.saturating_sub(call.waited).max(wait / 2)
}

pub fn consult<R>(
    call: &Call<'_>,
    family: Family,
    deadline: Instant,
    talk: impl FnOnce(&mut Conversation<'_>) -> Result<R, ToolError>,
) -> Result<R, ToolError> {
    let Call { services, caller, workspace, workspace_id, .. } = *call;
    let pool = &services.language_servers;
    if let Some(reason) = services.why_not_permitted(caller, Permission::RunCommands) {
        return Err(ServerError::NoServer(format!("a language server counts as a command, and {reason}")).into());
    }
    let terms = terms(call);
    // An approval of language servers lasts while they are in use, so trust gives none, or it would outlast its time.
    let is_trusted = matches!(call.clearance, Clearance::Approved { is_by_trust: true });
    if matches!(terms, Isolation::Unconfined) && !caller.level.grants(Permission::ActUnguarded) && !is_trusted {
        let is_valid =
            |approval: &Approval| matches!(call.clearance, Clearance::Approved { .. }) || pool.is_approved(approval);
        match approval(services, caller, workspace_id).filter(is_valid) {
            Some(approval) => pool.approve(approval),
            None if pool.finder.commands(family).is_empty() => {
                return Err(pool.finder.missing_server_error(family, None).into());
            }
            None => {
                let message = "the user's approval of language servers has just ended; repeat the call to ask again";
                return Err(ToolError::new(ErrorCode::ApprovalPending, message));
            }
        }
    }
    let sandboxed = matches!(terms, Isolation::Sandboxed { .. });
    let approved = !sandboxed && !caller.level.grants(Permission::ActUnguarded);
    let needed = call.check_access(Guard { sandboxed, approved, allowed_by: None })?;
    let outcome = pool.consult((workspace_id, workspace), family, terms, deadline, talk);
    services.running_programs.add(RunningProgram::LanguageServer(pool.handle(workspace_id, family, terms)), needed);
    outcome
}
