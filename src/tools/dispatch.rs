//! The path of every call: find the tool, check access, parse, look for a replay, record, run, record, render.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::task::TaskTracker;

use super::{
    Entry, Reply, Services,
    arguments::Arguments,
    call::{Call, Kind},
    error::ToolError,
    registry::{OWNGIT_TOOLS, TOOLS},
    reply::{self, Image, Notes, Recorded},
};
use crate::{
    access::{Caller, Connection},
    error_code::ErrorCode,
    history::{Begun, HistoryError, Request},
    id::TaskId,
    process::ProcessError,
    text::{first_chars, nearest, printable},
};

/// Web chats give up near 60 s. Work that can stop early does so at the first; nothing is waited for past the second.
const WORK_TIME: Duration = Duration::from_secs(40);
const REPLY_TIME: Duration = Duration::from_secs(48);
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(8);
const MAX_MESSAGE_CHARS: usize = 6000;
/// The arguments that say best what a call was about.
pub const SUBJECTS: [&str; 4] = ["command", "query", "path", "title"];

pub struct Dispatcher {
    services: Services,
    calls: TaskTracker,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no tool {name:?}; {advice}")]
pub struct UnknownTool {
    name: String,
    advice: String,
}

/// The arguments that the dispatcher takes for itself.
#[derive(Default, Deserialize)]
struct Recording {
    task_id: Option<TaskId>,
    idempotency_key: Option<String>,
}

impl Dispatcher {
    pub fn new(services: Services) -> Self {
        Self { services, calls: TaskTracker::new() }
    }

    pub fn services(&self) -> &Services {
        &self.services
    }

    /// Why a tool is not on offer, if it is not.
    fn refusal(&self, caller: &Caller, tool: &Entry) -> Option<&'static str> {
        let (services, kind) = (&self.services, tool.kind);
        let reasons = [
            (services.settings.read_only && kind.changes_things(), "the server is read-only"),
            (!services.settings.allow_commands && kind.needs_commands(), "commands are off (allowCommands)"),
            (caller.level < kind.level(), "this connection was not given that much access"),
            (
                kind.is_owngit() && !services.owngit_of(caller).any(|entry| entry.offers(tool)),
                "no OwnGit entry of the config offers it",
            ),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    fn known_tools(&self) -> impl Iterator<Item = &'static Entry> {
        TOOLS.iter().chain((!self.services.owngit.is_empty()).then(|| OWNGIT_TOOLS.iter()).into_iter().flatten())
    }

    pub fn tools(&self, caller: &Caller) -> impl Iterator<Item = &'static Entry> {
        self.known_tools().filter(|tool| self.refusal(caller, tool).is_none())
    }

    /// The call goes on to its end, and is recorded, even if the caller stops waiting.
    pub async fn call(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Reply, UnknownTool> {
        let Some(tool) = self.known_tools().find(|tool| tool.name == name) else {
            let similar = nearest::names(name, self.tools(&caller).map(|tool| tool.name));
            let advice =
                similar.first().map_or_else(|| "see tools/list".to_owned(), |name| format!("did you mean {name}?"));
            let error = UnknownTool { name: self.services.redactor.mask(first_chars(name, 1000)).into_owned(), advice };
            tracing::warn!("{error}");
            return Err(error);
        };
        if self.calls.is_closed() {
            return Ok(ToolError::from(ProcessError::ShuttingDown).into());
        }
        let dispatcher = self.clone();
        let running = self.calls.spawn_blocking(move || dispatcher.answer(&caller, tool, arguments));
        Ok(match tokio::time::timeout(REPLY_TIME, running).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(_)) => internal_error().into(),
            Err(_) => ToolError::new(
                ErrorCode::StillRunning,
                "the call is slow and goes on; check its effect with list_tasks before retrying",
            )
            .into(),
        })
    }

    fn answer(&self, caller: &Caller, tool: &Entry, arguments: Map<String, Value>) -> Reply {
        let (started, mut notes, mut image) = (Instant::now(), Notes::default(), None);
        let subject = SUBJECTS.iter().find_map(|key| arguments.get(*key)?.as_str()).map(|subject| {
            format!(" {}", printable(first_chars(&self.services.redactor.mask(first_chars(subject, 32_000)), 120)))
        });
        let result = self.run(caller, tool, arguments, &mut notes, &mut image).map_err(|error| self.masked(error));
        let reply = Reply::new(result, &notes, image);
        let outcome = reply.error_code.as_deref().unwrap_or("ok");
        let by =
            caller.connection.as_ref().map(|Connection { id, name }| format!(" by {id} {name:?}")).unwrap_or_default();
        tracing::info!(
            "{}{} -> {outcome} ({} ms){by}",
            tool.name,
            subject.unwrap_or_default(),
            started.elapsed().as_millis()
        );
        reply
    }

    fn run(
        &self,
        caller: &Caller,
        tool: &Entry,
        mut given: Map<String, Value>,
        notes: &mut Notes,
        image: &mut Option<Image>,
    ) -> Result<Value, ToolError> {
        let services = &self.services;
        if let Some(reason) = self.refusal(caller, tool) {
            return Err(ToolError::new(
                ErrorCode::NotPermitted,
                format!("{} is not available: {reason}; only the user can change that", tool.name),
            ));
        }
        if tool.kind != Kind::Server && given.get("workspace").is_none_or(Value::is_null) {
            given
                .extend(services.workspaces_of(caller).next().map(|(first, _)| ("workspace".to_owned(), first.into())));
        }
        let mut arguments = Arguments::read(tool, given)?;
        notes.ignored_arguments = std::mem::take(&mut arguments.ignored);
        let common = ["task_id", "idempotency_key"].iter().filter(|_| tool.kind.is_recordable());
        let common: Value = common.filter_map(|key| arguments.values.shift_remove_entry(*key)).collect();
        let Recording { task_id, idempotency_key } = Recording::deserialize(common).unwrap_or_default();
        if task_id.is_none() && idempotency_key.is_some() {
            return Err(ToolError::invalid_argument(
                "`idempotency_key` needs a `task_id`; get one from start_task, or leave the key out",
            ));
        }
        let workspace_id = arguments.values.get("workspace").and_then(Value::as_u64).unwrap_or_default() as usize;
        let workspace = services.workspaces.get(workspace_id).ok_or_else(|| {
            ToolError::new(
                ErrorCode::UnknownWorkspace,
                format!("there is no workspace {workspace_id}; see list_workspaces"),
            )
        })?;
        if tool.kind != Kind::Server && !caller.may_use(workspace.root()) {
            return Err(ToolError::new(
                ErrorCode::NotPermitted,
                format!(
                    "this connection was not given workspace {workspace_id}; pass a `workspace` from list_workspaces"
                ),
            ));
        }
        let is_recorded = task_id.is_some() || (tool.kind.is_recordable() && tool.kind.is_mutating());
        let identity = is_recorded.then(|| arguments.identity(tool));
        let input = Value::Object(arguments.values);
        let job = (tool.parse)(&input)?;
        let deadline = Instant::now() + WORK_TIME;
        let mut call = Call {
            services,
            caller,
            workspace,
            workspace_id,
            deadline,
            operation: None,
            contexts: Vec::new(),
            image: None,
        };

        if let Some(identity) = identity {
            let request = Request {
                name: tool.name,
                input: &input,
                identity: &identity,
                idempotency_key: idempotency_key.as_deref(),
                connection: caller.connection.as_ref(),
            };
            let begun = match task_id {
                Some(id) => call.own_task(id)?.begin(&request),
                None => services.history.begin_automatic(call.place(), &request),
            };
            match begun {
                Ok(Begun::New(operation)) => {
                    notes.recorded =
                        Some(Recorded { task_id: operation.task.id(), operation_id: operation.id, replayed: false });
                    call.operation = Some(operation);
                }
                Ok(Begun::Replay { operation_id, ok, mut result }) => {
                    notes.recorded = task_id.map(|task_id| Recorded { task_id, operation_id, replayed: true });
                    reply::bound(&mut result);
                    return if ok {
                        Ok(result)
                    } else {
                        Err(ToolError::from_stored(result["error"].as_str().unwrap_or_default()))
                    };
                }
                // A full disk must not stop the reading that it takes to clean it up.
                Err(HistoryError::HistoryUnavailable(error)) if !tool.kind.is_mutating() => {
                    notes.recording_error = Some(error.to_string())
                }
                Err(error) => return Err(error.into()),
            }
        }
        drop(input);

        let result = panic::catch_unwind(AssertUnwindSafe(|| job(&mut call))).unwrap_or_else(|_| Err(internal_error()));
        let mut result = result.map_err(|error| self.masked(error));
        result.iter_mut().for_each(reply::bound);
        *image = call.image;
        let recorded = call.operation.map_or(Ok(()), |operation| match &result {
            Ok(result) => operation.complete(true, result, call.contexts),
            Err(error) => operation.complete(false, &json!({"error": error.to_string()}), Vec::new()),
        });
        match recorded {
            Err(error) if tool.kind.is_mutating() && result.is_ok() => {
                return Err(HistoryError::OutcomeNotRecorded(error).into());
            }
            Err(error) => notes.recording_error = Some(error.to_string()),
            Ok(()) => {}
        }
        result
    }

    fn masked(&self, error: ToolError) -> ToolError {
        ToolError {
            message: first_chars(&self.services.redactor.mask(&error.message), MAX_MESSAGE_CHARS).to_owned(),
            details: error.details.map(|details| self.services.redactor.mask_json(&details)),
            ..error
        }
    }

    /// Refuses new calls, ends every command, and lets the calls under way finish. Says whether all of it settled.
    pub async fn shut_down(self: Arc<Self>) -> bool {
        self.calls.close();
        let dispatcher = self.clone();
        let stopped =
            tokio::task::spawn_blocking(move || dispatcher.services.supervisor.shut_down(SHUTDOWN_PATIENCE)).await;
        let finished = tokio::time::timeout(SHUTDOWN_PATIENCE, self.calls.wait()).await;
        self.services.history.close();
        stopped.unwrap_or(false) && finished.is_ok()
    }
}

fn internal_error() -> ToolError {
    ToolError::new(
        ErrorCode::InternalError,
        "a fault in onputer ended this call; check whether it took effect, and try another way",
    )
}
