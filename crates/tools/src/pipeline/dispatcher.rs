//! The way in for every call: finds the tool, runs its pipeline on a blocking thread, and renders the outcome.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::access::{Caller, Connection};
use onputer_base::error_code::ErrorCode;
use onputer_base::id::TaskId;
use onputer_base::text::{first_chars, nearest, printable};
use onputer_process::ProcessError;
use serde::Serialize;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::policy::{self, Decision};
use super::reply::{self, Outcome, Reply};
use super::steps::{Parsed, Pipeline};
use crate::registry::{Entry, OWNGIT_TOOLS, TOOLS};
use crate::services::Services;
use crate::session::usage_instructions;
use crate::tool::call::{Format, Sender};
use crate::tool::mentions::SUBJECTS;
use crate::tool::{Tool, ToolError};

/// Web chats give up near 60 s, so nothing is waited for longer than this.
const REPLY_TIME: Duration = Duration::from_secs(48);
/// The most calls that are under way at once. A further one is refused, since a call in a queue would look like a hung
/// server.
pub const MAX_CALLS: usize = 1024;
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(8);

pub struct Dispatcher {
    services: Arc<Services>,
    calls: TaskTracker,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no tool {name:?}; {advice}")]
pub struct UnknownTool {
    name: String,
    advice: String,
}

/// A tool's own result type, and the task that recorded the call.
pub struct Performed<T> {
    pub output: T,
    pub task_id: Option<TaskId>,
}

impl Dispatcher {
    pub fn new(services: Arc<Services>) -> Self {
        Self { services, calls: TaskTracker::new() }
    }

    /// The dispatcher for the calls that come after a change of the config. Shutting down either of the two waits for
    /// the calls of both.
    pub fn with_services(&self, services: Arc<Services>) -> Self {
        Self { services, calls: self.calls.clone() }
    }

    pub fn services(&self) -> &Arc<Services> {
        &self.services
    }

    fn known_tools(&self) -> impl Iterator<Item = &'static Entry> + use<> {
        let owngit = if self.services.owngit.is_empty() { &[][..] } else { &OWNGIT_TOOLS };
        TOOLS.iter().chain(owngit.iter().map(|tool| &tool.entry))
    }

    pub fn instructions(&self, sender: &Sender) -> String {
        tokio::task::block_in_place(|| usage_instructions::instructions(&self.services, &sender.caller, sender.format))
    }

    /// The tools that are on offer to a caller.
    pub fn tools(&self, caller: &Caller) -> impl Iterator<Item = &'static Entry> {
        self.known_tools()
            .filter(|tool| !matches!(policy::decide(&self.services, caller, tool, None), Decision::Refuse(_)))
    }

    /// The call goes on to its end, and is recorded, even if the caller stops waiting, unless it still waits for the
    /// owner.
    pub async fn call(
        &self,
        sender: Arc<Sender>,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<Reply, UnknownTool> {
        let tool = self.find(&sender.caller, name)?;
        self.services.first_calls.note(&sender.caller);
        let services = self.services.clone();
        let format = sender.format;
        let reply = self.start(move || {
            let call = describe(&services, tool, &arguments);
            let outcome = logged(&call, &sender.caller, || Pipeline::new(&services, &sender, tool).answer(arguments));
            reply::render(outcome, format)
        });
        Ok(in_time(reply).await.unwrap_or_else(|error| reply::render(error.into(), format)))
    }

    /// As `call`, for the console and the command line, which hold the argument type and want the result type.
    pub async fn perform<T: Tool + Serialize>(
        &self,
        caller: Caller,
        workspace_id: usize,
        arguments: T,
    ) -> Result<Performed<T::Output>, ToolError> {
        let tool = self.find(&caller, T::NAME).map_err(|_| ToolError::internal())?;
        let services = self.services.clone();
        let sender = Sender { caller, format: Format::Json, has_left: CancellationToken::new() };
        let outcome = self.start(move || {
            let parsed = Parsed::of(workspace_id, arguments);
            logged(tool.name, &sender.caller, || Pipeline::new(&services, &sender, tool).answer_parsed(parsed))
        });
        let Outcome { result, notes } = outcome.await?;
        let typed: Box<dyn Any> = result?.typed.ok_or_else(ToolError::internal)?;
        let output = *typed.downcast().map_err(|_| ToolError::internal())?;
        Ok(Performed { output, task_id: notes.recorded.map(|recorded| recorded.task_id) })
    }

    fn find(&self, caller: &Caller, name: &str) -> Result<&'static Entry, UnknownTool> {
        if let Some(tool) = self.known_tools().find(|tool| tool.name == name) {
            return Ok(tool);
        }
        let advice = match nearest::names(name, self.tools(caller).map(|tool| tool.name)).first() {
            Some(similar) => format!("did you mean {similar}?"),
            None => "see tools/list".to_owned(),
        };
        let error = UnknownTool { name: self.services.redactor.mask(first_chars(name, 1000)).into_owned(), advice };
        tracing::warn!("{error}");
        Err(error)
    }

    async fn start<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, ToolError> {
        if self.calls.is_closed() {
            return Err(ProcessError::ShuttingDown.into());
        }
        if self.calls.len() >= MAX_CALLS {
            let message =
                format!("{MAX_CALLS} calls are under way, so nothing was done; try again when some have returned");
            return Err(ToolError::new(ErrorCode::TooManyPendingCalls, message));
        }
        self.calls.spawn_blocking(work).await.map_err(|_| ToolError::internal())
    }

    /// Refuses new calls, ends every command, and lets the calls under way finish. Says whether all of it settled.
    pub async fn shut_down(&self) -> bool {
        self.calls.close();
        self.services.approvals.close();
        let services = self.services.clone();
        let (stopped, servers_ended) = tokio::join!(
            tokio::task::spawn_blocking(move || services.supervisor.shut_down(SHUTDOWN_PATIENCE)),
            tokio::time::timeout(SHUTDOWN_PATIENCE, self.services.language_servers.shut_down()),
        );
        let finished = tokio::time::timeout(SHUTDOWN_PATIENCE, self.calls.wait()).await;
        self.services.history.close();
        self.services.release_holds(Duration::ZERO);
        stopped.unwrap_or(false) && servers_ended.is_ok() && finished.is_ok()
    }
}

async fn in_time(reply: impl Future<Output = Result<Reply, ToolError>>) -> Result<Reply, ToolError> {
    let message = "the call is slow and goes on; check its effect with list_tasks before retrying";
    tokio::time::timeout(REPLY_TIME, reply)
        .await
        .unwrap_or_else(|_| Err(ToolError::new(ErrorCode::StillRunning, message)))
}

/// The tool, and what the call is about.
fn describe(services: &Services, tool: &Entry, arguments: &Map<String, Value>) -> String {
    let Some(subject) = SUBJECTS.iter().find_map(|key| arguments.get(*key)?.as_str()) else {
        return tool.name.to_owned();
    };
    let masked = services.redactor.mask(first_chars(subject, 32_000));
    format!("{} {}", tool.name, printable(first_chars(&masked, 120)))
}

/// Answers a call, and leaves a line about it in the server's log.
fn logged(call: &str, caller: &Caller, answer: impl FnOnce() -> Outcome) -> Outcome {
    let started = Instant::now();
    let outcome = answer();
    let verdict = match &outcome.result {
        Ok(_) => "ok",
        Err(error) => &error.code,
    };
    let by = match &caller.connection {
        Some(Connection { id, name }) => format!(" by {id} {name:?}"),
        None => String::new(),
    };
    tracing::info!("{call} -> {verdict} ({} ms){by}", started.elapsed().as_millis());
    outcome
}
