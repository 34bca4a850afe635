//! What the owner is asked, and what the owner can answer.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_base::locale::Phrase;
use serde::{Deserialize, Serialize};

/// Models vary this argument from one run of a command to the next, so "always" does not go by it.
pub const ARGUMENT_OUTSIDE_ALWAYS: &str = "timeout_seconds";

/// What a call would do. Its texts are whole and unmasked, since a mask could hide the harmful part, and their hidden
/// characters have been made visible.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub connection: Connection,
    pub workspace: PathBuf,
    pub tool: String,
    /// What would run in a shell. It is empty for a request to a server.
    pub command: String,
    /// The other arguments that bear on what the call does. Those that have their defaults are left out.
    pub arguments: BTreeMap<String, String>,
}

/// What an approval is of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// The call, which then runs outside the sandbox.
    #[default]
    Call,
    /// That undo does not cover all of the workspace. It holds for every later command there, and for no other purpose.
    UndoGaps,
}

pub struct Question {
    pub action: Action,
    pub topic: Topic,
    /// Why the call cannot go ahead unasked.
    pub reason: Phrase,
    /// What else the owner should know before answering.
    pub warnings: Vec<Phrase>,
    /// The task that is to record the answer.
    pub task_id: Option<TaskId>,
    /// The revision of the connection's grant. A change of the grant voids the request.
    pub revision: usize,
    /// This hash is equal for the calls that one approval covers.
    pub exact: ContentHash,
    /// This hash is equal for the calls that "always" covers.
    pub lasting: ContentHash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    #[serde(flatten)]
    pub action: Action,
    #[serde(default)]
    pub topic: Topic,
    pub reason: Phrase,
    pub warnings: Vec<Phrase>,
    pub task_id: Option<TaskId>,
    pub asked_at: Timestamp,
    #[serde(skip)]
    pub revision: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "lowercase")]
pub enum Answer {
    Once,
    Always,
    Deny {
        /// What the model is told. It may be empty.
        #[serde(default)]
        reason: String,
    },
}

impl Answer {
    /// What the owner is told once the answer has been taken.
    pub fn confirmation(&self, id: &str) -> Phrase {
        let wording = match self {
            Self::Once => "window-allowed-once",
            Self::Always => "window-allowed-always",
            Self::Deny { .. } => "window-denied",
        };
        Phrase::new(wording).with("id", id)
    }
}
