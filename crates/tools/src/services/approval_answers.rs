//! The owner's side of approvals: listing the requests that still hold, and taking and recording an answer.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use onputer_base::access::{Caller, Connection, Permission};
use onputer_base::locale::Phrase;
use onputer_base::text::{abridge, first_chars, printable};
use onputer_journal::log::{Begun, CallRequest, HistoryError, Operation, ReplayForms, TaskWorkspace};
use serde::Serialize;
use serde_json::json;

use super::Services;
use crate::approvals::{
    ARGUMENT_OUTSIDE_ALWAYS, Action, Answer, AnswerError, Question, Remembered, Request, Scope, Topic,
};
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
    #[serde(skip_serializing_if = "Option::is_none")]
    covers: Option<&'a Scope>,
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
    services.approvals.retain(|Request { question: Question { action, identity, .. }, .. }| {
        match asking_revision(services, &action.connection, &action.workspace) {
            Ok(present) => present == Some(identity.revision),
            Err(_) => true,
        }
    });
}

pub fn waiting_approvals(services: &Services) -> Vec<Request> {
    drop_overtaken_approvals(services);
    services.approvals.waiting()
}

pub fn remembered_approvals(services: &Services) -> Result<Vec<Remembered>, StateError> {
    services.approvals.memory.in_force(&services.connections.connections(Timestamp::now())?)
}

/// A file that cannot be read holds no trust.
pub fn running_trust(services: &Services) -> Vec<Remembered> {
    remembered_approvals(services).unwrap_or_default().into_iter().filter(Remembered::is_trust).collect()
}

/// What the owner has allowed a caller in a workspace.
pub fn lasting_answers(services: &Services, caller: &Caller, root: &Path) -> Vec<Scope> {
    let Some(connection) = &caller.connection else { return Vec::new() };
    let all = remembered_approvals(services).unwrap_or_default();
    all.into_iter().filter(|known| known.is_of(&connection.id, root)).map(|known| known.scope).collect()
}

/// What has come of an answer.
pub struct Answered {
    id: String,
    answer: Answer,
    remembered: Option<Remembered>,
}

impl Answered {
    /// What the owner is told. It ends with the way to take the answer back, which differs by the channel.
    pub fn confirmation(&self, channel: AnswerChannel) -> Phrase {
        let outcome = match (&self.answer, &self.remembered) {
            (Answer::Deny { .. }, _) => return Phrase::new("answered-denied").with("id", &self.id),
            (_, None) => Phrase::new("answered-once").with("id", &self.id),
            (_, Some(remembered)) => match remembered.summary() {
                None => Phrase::new("answered-always").with("id", &self.id),
                Some(summary) if remembered.id == self.id => summary,
                Some(summary) => Phrase::new("answered-in-part").with("id", &self.id).around("summary", summary),
            },
        };
        let way_back = match (channel, &self.remembered) {
            (AnswerChannel::Console, _) => Phrase::new("way-back-in-console"),
            (_, None) => Phrase::new("way-back-by-denial").with("id", &self.id),
            (_, Some(remembered)) => Phrase::new("way-back-by-withdrawal").with("id", &remembered.id),
        };
        way_back.around("outcome", outcome)
    }
}

/// An approval counts only once it is in the history. A denial counts either way.
pub fn answer_approval(
    services: &Services,
    id: &str,
    mut answer: Answer,
    channel: AnswerChannel,
) -> Result<Answered, AnswerError> {
    if let Answer::Deny { reason } = &mut answer {
        *reason = printable(first_chars(reason.trim(), MAX_REASON_CHARS));
    }
    drop_overtaken_approvals(services);
    if !matches!(answer, Answer::Once | Answer::Deny { .. }) {
        // What covers nothing any more must not count towards the limit.
        services.approvals.memory.forget_ended(&services.connections.connections(Timestamp::now())?)?;
    }
    let answering = services.approvals.begin_answer(id, answer)?;
    let (request, answer) = (&answering.request, answering.answer.clone());
    let Question { action, topic, .. } = &request.question;
    let covers = answering.scope.as_ref().filter(|scope| !matches!(scope, Scope::Call { .. }));
    let record = AnswerRecord { approval_id: id, answer: &answer, answered_in: channel, covers, action };
    let is_denial = matches!(answer, Answer::Deny { .. });
    match record_answer(services, request, &record) {
        Ok(()) => {}
        Err(error) if is_denial => tracing::warn!("a denial cannot be recorded: {error}"),
        Err(error) => return Err(AnswerError::NotRecorded(error.to_string())),
    }
    if *topic == Topic::UndoGaps {
        for (id, _) in services.workspaces.with_ids().filter(|(_, each)| each.root() == action.workspace) {
            services.workspace_ids.set_accepts_gaps(id, !is_denial);
        }
    }
    let storable = storable(services, action);
    let remembered = answering.finish(storable)?;
    tracing::info!("approval {id} -> {}", answer.recorded_name());
    Ok(Answered { id: id.to_owned(), answer, remembered })
}

/// The answer goes into the task of the call that asked, if that still takes calls, and otherwise into a task of
/// its own.
fn record_answer(services: &Services, request: &Request, record: &AnswerRecord<'_>) -> Result<(), HistoryError> {
    let root = &request.question.action.workspace;
    let workspace = services.workspaces.iter().find(|workspace| workspace.root() == root);
    let key = workspace.ok_or_else(|| std::io::Error::other("its workspace is gone"))?.key();
    let input = json!(record);
    let call = CallRequest {
        name: record.answer.recorded_name(),
        input: &input,
        identity: &json!(request.id),
        other_identity: None,
        idempotency_key: None,
        connection: None,
    };
    let in_its_task =
        request.question.task_id.and_then(|id| Operation::begin(&services.history.task(key, id).ok()?, &call).ok());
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
