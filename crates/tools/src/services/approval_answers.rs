//! The owner's side of approvals: listing the requests that still hold, and taking and recording an answer.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use onputer_base::access::{Connection, Permission};
use onputer_base::text::{abridge, first_chars, printable};
use onputer_journal::log::{Begun, CallRequest, HistoryError, Operation, ReplayForms, TaskWorkspace};
use serde::Serialize;
use serde_json::json;

use super::Services;
use crate::approvals::{ARGUMENT_OUTSIDE_ALWAYS, Action, Answer, AnswerError, Remembered, Request, Topic};
use crate::connections::Grant;
use crate::state_file::StateError;

const MAX_REASON_CHARS: usize = 1000;
/// Each text in `approvals.json` is cut to this, because the file is read at every call that would ask.
const MAX_REMEMBERED_CHARS: usize = 2000;

/// Where the owner gave an answer.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerChannel {
    Window,
    Console,
    CommandLine,
}

/// The input of the call that records an answer.
#[derive(Serialize)]
struct AnswerRecord<'a> {
    approval_id: &'a str,
    #[serde(flatten)]
    answer: &'a Answer,
    answered_in: AnswerChannel,
    #[serde(flatten)]
    action: &'a Action,
}

/// The revision of a connection's grant as it is stored now, if that lets it run commands in a workspace.
pub fn asking_revision(services: &Services, connection: &Connection, root: &Path) -> Result<Option<usize>, StateError> {
    if !services.workspaces.iter().any(|workspace| workspace.root() == root) {
        return Ok(None);
    }
    let grants = services.connections.connections(Timestamp::now())?;
    let may_ask = |grant: &&Grant| {
        grant.id == connection.id
            && grant.level.grants(Permission::RunCommands)
            && grant.workspaces.iter().any(|granted| granted == root)
    };
    Ok(grants.iter().find(may_ask).map(|grant| grant.revision))
}

/// Drops the requests whose grants have changed since they were made. While the connections cannot be read, nothing
/// is dropped, and no call gets as far as its approval.
pub fn drop_overtaken_approvals(services: &Services) {
    services.approvals.retain(|Request { action, revision, .. }| {
        match asking_revision(services, &action.connection, &action.workspace) {
            Ok(present) => present == Some(*revision),
            Err(_) => true,
        }
    });
}

pub fn waiting_approvals(services: &Services) -> Vec<Request> {
    drop_overtaken_approvals(services);
    services.approvals.waiting()
}

pub fn remembered_approvals(services: &Services) -> Result<Vec<Remembered>, StateError> {
    let grants = services.connections.connections(Timestamp::now())?;
    services.approvals.memory.of(|id| grants.iter().any(|grant| grant.id == id))
}

/// An approval counts only once it is in the history. A denial counts either way.
pub fn answer_approval(
    services: &Services,
    id: &str,
    mut answer: Answer,
    channel: AnswerChannel,
) -> Result<(), AnswerError> {
    if let Answer::Deny { reason } = &mut answer {
        *reason = printable(first_chars(reason.trim(), MAX_REASON_CHARS));
    }
    drop_overtaken_approvals(services);
    if answer == Answer::Always {
        // The approvals of revoked connections cover nothing, and must not count towards the limit.
        let grants = services.connections.connections(Timestamp::now())?;
        services.approvals.memory.keep_those_of(|id| grants.iter().any(|grant| grant.id == id))?;
    }
    // Such an answer lasts anyway, and is kept with the workspace.
    let is_about_gaps = |request: &Request| request.id == id && request.topic == Topic::UndoGaps;
    if answer == Answer::Always && services.approvals.waiting().iter().any(is_about_gaps) {
        answer = Answer::Once;
    }
    let answering = services.approvals.begin_answer(id, answer.clone())?;
    let name = match answer {
        Answer::Once => "owner_allowed_once",
        Answer::Always => "owner_allowed_always",
        Answer::Deny { .. } => "owner_denied",
    };
    let request = &answering.request;
    let record = AnswerRecord { approval_id: id, answer: &answer, answered_in: channel, action: &request.action };
    match (record_answer(services, request, name, &record), &answer) {
        (Ok(()), _) => {}
        (Err(error), Answer::Deny { .. }) => tracing::warn!("a denial cannot be recorded: {error}"),
        (Err(error), Answer::Once | Answer::Always) => return Err(AnswerError::NotRecorded(error.to_string())),
    }
    if request.topic == Topic::UndoGaps {
        let is_accepted = !matches!(answer, Answer::Deny { .. });
        for (id, _) in services.workspaces.with_ids().filter(|(_, each)| each.root() == request.action.workspace) {
            services.workspace_ids.set_accepts_gaps(id, is_accepted);
        }
    }
    let storable = storable(services, &request.action);
    answering.finish(storable)?;
    tracing::info!("approval {id} -> {name}");
    Ok(())
}

/// The answer goes into the task of the call that asked, if that still takes calls, and otherwise into a task of
/// its own.
fn record_answer(
    services: &Services,
    request: &Request,
    name: &str,
    record: &AnswerRecord<'_>,
) -> Result<(), HistoryError> {
    let root = &request.action.workspace;
    let workspace = services.workspaces.iter().find(|workspace| workspace.root() == root);
    let key = workspace.ok_or_else(|| std::io::Error::other("its workspace is gone"))?.key();
    let input = json!(record);
    let call = CallRequest {
        name,
        input: &input,
        identity: &json!(request.id),
        other_identity: None,
        idempotency_key: None,
        connection: None,
    };
    let in_its_task =
        request.task_id.and_then(|id| Operation::begin(&services.history.task(key, id).ok()?, &call).ok());
    let begun = match in_its_task {
        Some(begun) => begun,
        None => services.history.begin_automatic(TaskWorkspace { key, root, connection: None }, &call)?,
    };
    if let Begun::New(operation) = begun {
        operation.succeed(&json!(record.answer), ReplayForms::default(), Vec::new())?;
    }
    Ok(())
}

fn storable(services: &Services, action: &Action) -> Action {
    let shortened = |text: &str| abridge(&services.redactor.mask(text), MAX_REMEMBERED_CHARS);
    let mut arguments: BTreeMap<_, _> =
        action.arguments.iter().map(|(name, value)| (name.clone(), shortened(value))).collect();
    arguments.remove(ARGUMENT_OUTSIDE_ALWAYS);
    Action { command: shortened(&action.command), arguments, ..action.clone() }
}
