//! The states of a process. The supervisor drives them, and the history records them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProcessState {
    Running,
    Stopping,
    Completed,
    Failed,
    Stopped,
    TimedOut,
    Unknown,
}

impl ProcessState {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::Stopping)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    Cancelled,
    Timeout,
    Shutdown,
    /// Its caller has lost the access that it needed.
    Revoked,
    /// A file that its sandbox hid was replaced, and so came into its sight.
    Uncovered,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ProcessStatus {
    pub state: ProcessState,
    pub exit_code: Option<i64>,
    pub signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recording_error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_ended: Vec<Survivor>,
}

/// What stood between a command and the computer. For a connection with full access, nothing does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Guard {
    pub sandboxed: bool,
    /// The owner allowed the command to run outside the sandbox.
    #[serde(skip_serializing_if = "crate::omit::is_false")]
    pub approved: bool,
    /// This is given if the owner did so without seeing this very command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_by: Option<AllowedBy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AllowedBy {
    Trust,
    Rule,
}

/// A process that a stop could not end, usually because it runs as another user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Survivor {
    pub pid: u32,
    pub name: String,
}

impl ProcessStatus {
    /// The status of a process of which only the state is known.
    pub fn of(state: ProcessState) -> Self {
        Self { state, exit_code: None, signal: None, recording_error: None, not_ended: Vec::new() }
    }
}
