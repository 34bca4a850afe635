//! Putting a call to the owner, and waiting for the answer.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use onputer_base::access::Connection;
use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_base::locale::Phrase;
use onputer_base::process_status::AllowedBy;
use onputer_base::text::{first_chars, printable, visible};
use onputer_process::network::Host;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::approvals::rules::{self, Rule};
use crate::approvals::{
    APPROVAL_TIME, ARGUMENT_OUTSIDE_ALWAYS, Action, ApprovalStatus, CallIdentity, Coverage, MAX_WAITING, Proposal,
    Question, Request, Topic,
};
use crate::commands::process_wait::DEFAULT_WAIT_SECONDS;
use crate::registry::Entry;
use crate::services::approval_answers;
use crate::tool::call::{Clearance, MAX_WAIT, Preview};
use crate::tool::{Call, ToolError};

/// The owner is shown all of a call, and nobody reads more than this.
const MAX_SHOWN_CHARS: usize = 200_000;
const MAX_LOGGED_CHARS: usize = 2000;
/// The owner is not shown these among the arguments: each only says how the call is answered, or is shown in a place
/// of its own.
const UNLISTED_ARGUMENTS: [&str; 5] = ["workspace", "command", "wait_seconds", "wait_for", "unconfined"];

/// A call that needs the owner's approval.
pub struct ApprovalWait<'a> {
    pub tool: &'a Entry,
    /// The call's checked arguments.
    pub input: &'a Value,
    pub preview: Preview,
    pub task_id: Option<TaskId>,
    pub reason: Phrase,
    pub topic: Topic,
    /// What a question about hosts is about.
    pub hosts: Vec<Host>,
    /// When the call came. It may have waited for another answer already.
    pub began: Instant,
    /// Cancelled once nobody waits for the call's answer.
    pub has_left: &'a CancellationToken,
}

impl ApprovalWait<'_> {
    /// Returns once the owner has agreed, which uses a single approval up.
    pub fn wait(&self, call: &Call<'_>) -> Result<Clearance, ToolError> {
        let services = call.services;
        approval_answers::drop_overtaken_approvals(services);
        let question = self.question(call)?;
        let connection = &question.action.connection;
        // A call that nobody waits for leaves the answer to its repeat. If it ran, the repeat would run a second time.
        // A call that was decided under settings which have changed since leaves the answer to its repeat too.
        let still_matters = || {
            !self.has_left.is_cancelled()
                && !services.is_superseded()
                && !services.pause.is_on()
                && revision(call, connection).ok() == Some(question.identity.revision)
        };
        let status =
            services.approvals.ask(&question, self.patience(), |request| log_request(call, request), still_matters);
        if revision(call, connection)? != question.identity.revision {
            return Err(access_changed());
        }
        self.result_of(status, call, &question)
    }

    /// `wait_seconds` is meant for the command. Only one that is below its default says that the caller is in a hurry.
    fn patience(&self) -> Duration {
        let most = match self.preview.wait_seconds {
            Some(seconds) if seconds < DEFAULT_WAIT_SECONDS => Duration::from_secs(seconds as u64),
            _ => MAX_WAIT,
        };
        most.saturating_sub(self.began.elapsed())
    }

    /// The ways to get by with no answer, as the end of a message.
    fn ways_around(&self, call: &Call<'_>, question: &Question) -> String {
        let mut text = String::new();
        if let (Topic::Call, Some(tool)) = (self.topic, self.preview.own_tool) {
            text += &format!(". {tool} does such a job with no approval");
        }
        if let (Topic::Call, Some(Err(cause))) = (self.topic, &self.preview.plain_command)
            && !call.services.approvals.stored().rules(&question.action).is_empty()
        {
            text += &format!(". The user's rules cover only plain words and quotes, and not this, because {cause}");
        }
        text
    }

    fn result_of(&self, status: ApprovalStatus, call: &Call<'_>, question: &Question) -> Result<Clearance, ToolError> {
        let settings = &call.services.settings;
        match status {
            ApprovalStatus::Allowed | ApprovalStatus::Covered(Coverage::Named) => {
                Ok(Clearance::Approved { is_by_trust: false })
            }
            ApprovalStatus::Covered(Coverage::Unseen(AllowedBy::Trust)) => {
                Ok(Clearance::Approved { is_by_trust: true })
            }
            ApprovalStatus::Covered(Coverage::Unseen(AllowedBy::Rule)) => match &self.preview.plain_command {
                Some(Ok(command)) => Ok(Clearance::UnderRules(command.clone())),
                _ => Err(ToolError::internal()),
            },
            ApprovalStatus::Denied { reason } if reason.is_empty() => Err(ToolError::new(
                ErrorCode::ApprovalDenied,
                "the user denied this call, so nothing was done; do not repeat it unless they ask",
            )),
            ApprovalStatus::Denied { reason } => Err(ToolError::new(
                ErrorCode::ApprovalDenied,
                format!("the user denied this call, so nothing was done, and says: {reason}"),
            )),
            ApprovalStatus::Waiting { id } => {
                // A server that a stdio client has started has no window, and nothing else shows this address.
                let elsewhere = if settings.console {
                    format!("at {}/console/approvals", settings.local_origin())
                } else {
                    "with `onputer approvals`".to_owned()
                };
                let message = format!(
                    "this needs the user's approval, because {}. Nothing was done, and nothing will run by itself. Ask \
                     the user to answer request {id} in onputer's window or {elsewhere}, then repeat this call \
                     unchanged within {} minutes{}",
                    self.reason,
                    APPROVAL_TIME.as_mins(),
                    self.ways_around(call, question)
                );
                let details = Some(json!({"approval_id": id}));
                Err(ToolError { details, ..ToolError::new(ErrorCode::ApprovalPending, message) })
            }
            ApprovalStatus::UsedByIdenticalCall => Err(ToolError::new(
                ErrorCode::ApprovalPending,
                "an identical call was waiting too, and has used the user's one approval; look at what it did before \
                 you ask again",
            )),
            ApprovalStatus::TooMany => Err(ToolError::new(
                ErrorCode::TooManyApprovals,
                format!("{MAX_WAITING} of your calls wait for approval already; ask the user to answer those first"),
            )),
        }
    }

    fn question(&self, call: &Call<'_>) -> Result<Question, ToolError> {
        let connection = call.caller.connection.clone().ok_or_else(ToolError::internal)?;
        let command = &self.preview.command;
        let arguments = self.arguments();
        let length = command.chars().count() + arguments.values().map(|value| value.chars().count()).sum::<usize>();
        if length > MAX_SHOWN_CHARS {
            return Err(ToolError::invalid_argument(format!(
                "the user has to read all of this call, and it is above {MAX_SHOWN_CHARS} characters; put the data in \
                 a file"
            )));
        }
        let action = Action {
            connection: connection.clone(),
            workspace: call.workspace.root().to_owned(),
            tool: self.tool.name.to_owned(),
            command: visible(command),
            arguments: arguments.iter().map(|(name, value)| (name.clone(), visible(value))).collect(),
        };
        let mut question = Question {
            action,
            topic: self.topic,
            reason: self.reason.clone(),
            warnings: self.warnings(),
            task_id: self.task_id,
            hosts: self.hosts.clone(),
            proposal: None,
            identity: self.identity(call, &connection, arguments)?,
        };
        question.proposal = proposal(call, &question);
        Ok(question)
    }

    fn identity(
        &self,
        call: &Call<'_>,
        connection: &Connection,
        mut arguments: BTreeMap<String, String>,
    ) -> Result<CallIdentity, ToolError> {
        let fingerprint = |command: &str, arguments: &BTreeMap<String, String>| {
            let (asker, workspace) = (&connection.id, call.workspace.key());
            let identity = match self.topic {
                Topic::Call => json!([asker, workspace, self.tool.name, command, arguments]),
                Topic::Hosts => json!([asker, workspace, self.topic, command, arguments]),
                Topic::UndoGaps => json!([asker, workspace, self.topic]),
            };
            ContentHash::of(identity.to_string())
        };
        let command = &self.preview.command;
        let revision = revision(call, connection)?;
        let exact = ContentHash::of(format!("{revision} {}", fingerprint(command, &arguments)));
        arguments.remove(ARGUMENT_OUTSIDE_ALWAYS);
        // Version 1 of `approvals.json` has the hash of a call as it was written.
        let as_written = fingerprint(command, &arguments);
        match self.preview.cwd.as_deref() {
            Some("") => drop(arguments.remove("cwd")),
            Some(cwd) => drop(arguments.insert("cwd".to_owned(), cwd.to_owned())),
            None => {}
        }
        let parts = match (self.topic, &self.preview.plain_command) {
            (Topic::Call, Some(Ok(command))) => command.parts.clone(),
            _ => Vec::new(),
        };
        let lasting = vec![fingerprint(command.trim_ascii(), &arguments), as_written];
        Ok(CallIdentity { revision, exact: Some(exact), lasting, parts })
    }

    fn arguments(&self) -> BTreeMap<String, String> {
        let mut arguments = BTreeMap::new();
        for parameter in &self.tool.signature.parameters {
            let Some(value) = self.input.get(&parameter.name) else { continue };
            let is_default = parameter.rules.default.as_ref() == Some(value);
            if is_default || UNLISTED_ARGUMENTS.contains(&parameter.name.as_str()) {
                continue;
            }
            let text = match value {
                Value::String(text) => text.clone(),
                Value::Array(hosts) if parameter.name == "hosts" => {
                    Vec::from_iter(hosts.iter().filter_map(Value::as_str)).join(", ")
                }
                other => other.to_string(),
            };
            arguments.insert(parameter.name.clone(), text);
        }
        arguments
    }

    fn warnings(&self) -> Vec<Phrase> {
        match self.topic {
            Topic::UndoGaps => return vec![Phrase::new("warning-undo-gaps")],
            Topic::Hosts => return vec![Phrase::new("warning-hosts")],
            Topic::Call => {}
        }
        let mut warnings = Vec::new();
        if !self.preview.command.is_empty() {
            warnings.push(Phrase::new("warning-no-sandbox"));
        }
        if self.preview.starts_language_servers {
            warnings.push(Phrase::new("warning-language-servers"));
        }
        if self.preview.has_terminal {
            warnings.push(Phrase::new("warning-terminal"));
        }
        if let Some(destination) = &self.preview.destination {
            warnings.push(Phrase::new("warning-destination").with("destination", printable(destination)));
        }
        warnings
    }
}

/// `None` unless every part of the command would then have a rule.
fn proposal(call: &Call<'_>, question: &Question) -> Option<Proposal> {
    let mut rules = Vec::<Rule>::new();
    for part in call.services.approvals.stored().parts_without_rule(question) {
        if !rules.iter().any(|rule| rule.covers(part)) {
            rules.push(Rule::proposed_for(part)?);
        }
    }
    let warning = rules::warning(&rules, call.workspace.root());
    if rules.is_empty() { None } else { Some(Proposal { prefixes: rules.iter().map(Rule::text).collect(), warning }) }
}

fn log_request(call: &Call<'_>, Request { id, question: Question { action, .. }, .. }: &Request) {
    let command = call.services.redactor.mask(&action.command);
    tracing::info!(
        "approval {id} waits: {} {} by {} {:?}; see `onputer approvals list`",
        action.tool,
        printable(first_chars(&command, MAX_LOGGED_CHARS)),
        action.connection.id,
        action.connection.name
    );
}

fn revision(call: &Call<'_>, connection: &Connection) -> Result<usize, ToolError> {
    match approval_answers::asking_revision(call.services, connection, call.workspace.root()) {
        Ok(Some(revision)) => Ok(revision),
        Ok(None) => Err(access_changed()),
        Err(_) => Err(ToolError::new(
            ErrorCode::IoError,
            "the server cannot read its connections, so nothing was done; ask the user to run `onputer doctor`",
        )),
    }
}

fn access_changed() -> ToolError {
    ToolError::new(
        ErrorCode::NotPermitted,
        "this connection's access was changed or revoked while the call waited, so nothing was done",
    )
}
