//! Calling tools as the owner: through the running server, or in this process if there is none.

use std::sync::Arc;
use std::time::Duration;

use onputer_base::access::Caller;
use onputer_journal::log::OpenError;
use onputer_tools::config::{Config, ConfigFile};
use onputer_tools::services::{Roots, Services, StartError};
use onputer_tools::{Dispatcher, ListedWorkspace, Performed, Tool, ToolError, Workspaces};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::last_run::Run;
use super::{Failure, complain, probe};

/// The server answers every call within 48 seconds.
const CALL_TIME: Duration = Duration::from_secs(60);

pub enum Owner {
    /// This process holds the history's lock, so no server can start until it ends.
    Here(Dispatcher),
    Through {
        origin: String,
        token: String,
    },
}

impl Owner {
    pub fn connect(config: Config, file: &ConfigFile) -> Result<Self, Failure> {
        let roots = Roots::open(&config, file).map_err(|error| file.error(error.to_string()))?;
        match Services::open(&config, roots) {
            Ok(services) => {
                for error in services.history.unreadable() {
                    complain(&error.to_string());
                }
                Ok(Self::Here(Dispatcher::new(Arc::new(services))))
            }
            Err(StartError::History(locked @ OpenError::Locked(_))) => {
                let run = Run::last(file);
                let origin = run.origin(&config);
                if !probe::is_onputer(&origin) {
                    return Err(format!("{locked}. It does not answer at {origin}").into());
                }
                // A server whose disk was full at its start could not store its token for the command line.
                let token = run.command_line_token.filter(|token| probe::ping(&origin, token) == Some(200));
                Ok(Self::Through { origin, token: token.unwrap_or(config.token) })
            }
            Err(error) => Err(error.into()),
        }
    }

    pub fn call<T: Tool + Serialize>(&self, workspace_id: usize, arguments: T) -> Result<Performed<T::Output>, Failure>
    where
        T::Output: DeserializeOwned,
    {
        match self {
            Self::Here(dispatcher) => {
                let performed =
                    Handle::current().block_on(dispatcher.perform(Caller::OWNER_IN_PERSON, workspace_id, arguments));
                Ok(performed?)
            }
            Self::Through { origin, token } => {
                let mut arguments = json!(arguments);
                arguments["workspace"] = workspace_id.into();
                let result: Value = remote(origin, token, T::NAME, arguments)?;
                let task_id = Deserialize::deserialize(&result["task_id"])?;
                Ok(Performed { output: T::Output::deserialize(result)?, task_id })
            }
        }
    }

    pub fn workspaces(&self) -> Result<Vec<ListedWorkspace>, Failure> {
        match self {
            Self::Here(dispatcher) => {
                Ok(dispatcher.services().workspaces.with_ids().map(ListedWorkspace::of).collect())
            }
            Self::Through { origin, token } => {
                Ok(remote::<Workspaces>(origin, token, "list_workspaces", json!({}))?.workspaces)
            }
        }
    }
}

fn remote<T: DeserializeOwned>(origin: &str, token: &str, tool: &str, arguments: Value) -> Result<T, Failure> {
    let call = json!({"name": tool, "arguments": arguments});
    let probe::Reply { status, body } = probe::call_tool(origin, token, &call, CALL_TIME).map_err(|cause| {
        format!("the server at {origin} did not answer ({cause}); see `onputer changes` for what was done")
    })?;
    let result = &body["result"];
    let content = &result["structuredContent"];
    match result["isError"].as_bool() {
        Some(false) => Ok(T::deserialize(content)?),
        Some(true) => Err(ToolError::deserialize(&content["error"])?.into()),
        None => {
            Err(format!("the running server refuses the call (status {status}); restart it if its version has changed")
                .into())
        }
    }
}
