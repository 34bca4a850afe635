//! What the owner is asked, and what the owner can answer.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{access::Connection, hash::ContentHash, id::TaskId, locale::Phrase};

/// Models vary it from one run of a command to the next, so "always" does not go by it.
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
    /// The others that bear on what it does, unless they have their defaults.
    pub arguments: BTreeMap<String, String>,
}

pub struct Question {
    pub action: Action,
    /// Why it cannot go ahead unasked.
    pub reason: Phrase,
    /// What else the owner should know before answering.
    pub warnings: Vec<Phrase>,
    /// The task that is to record the answer.
    pub task_id: Option<TaskId>,
    /// That of the connection's grant.
    pub revision: usize,
    /// Equal for the calls that one approval covers.
    pub exact: ContentHash,
    /// Equal for the calls that "always" covers.
    pub lasting: ContentHash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    #[serde(flatten)]
    pub action: Action,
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
        /// For the model. It may be empty.
        #[serde(default)]
        reason: String,
    },
}

impl Answer {
    /// For the owner, once it has been taken.
    pub fn confirmation(&self, id: &str) -> Phrase {
        let wording = match self {
            Self::Once => "window-allowed-once",
            Self::Always => "window-allowed-always",
            Self::Deny { .. } => "window-denied",
        };
        Phrase::new(wording).with("id", id)
    }
}
