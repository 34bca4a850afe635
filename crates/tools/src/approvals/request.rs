//! What the owner is asked, and what the owner can answer.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_base::locale::Phrase;
use onputer_process::CommandPart;
use onputer_process::network::Host;
use serde::{Deserialize, Serialize};

/// Models vary this argument from one run of a command to the next, so "always" does not go by it.
pub const ARGUMENT_OUTSIDE_ALWAYS: &str = "timeout_seconds";
pub const USUAL_TRUST_TIME: SignedDuration = SignedDuration::from_mins(30);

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    /// The call, which then runs outside the sandbox.
    #[default]
    Call,
    /// The hosts that a command is to reach. It stays in the sandbox.
    Hosts,
    /// That undo does not cover all of the workspace. It holds for every later command there, and for no other purpose.
    UndoGaps,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    #[serde(flatten)]
    pub action: Action,
    #[serde(default)]
    pub topic: Topic,
    /// Why the call cannot go ahead unasked.
    pub reason: Phrase,
    /// What else the owner should know before answering.
    pub warnings: Vec<Phrase>,
    /// The task that is to record the answer.
    pub task_id: Option<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Proposal>,
    #[serde(skip)]
    pub identity: CallIdentity,
}

/// The rules that would cover a command, one for each of its parts that has none yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub prefixes: Vec<String>,
    pub warning: Phrase,
}

/// What decides whether an answer covers a call.
#[derive(Clone, Debug, Default)]
pub struct CallIdentity {
    /// The revision of the connection's grant. A change of the grant voids the request.
    pub revision: usize,
    /// This hash is equal for the calls that one approval covers.
    pub exact: Option<ContentHash>,
    /// "Always" covers the calls that have one of these hashes. It stores the first.
    pub lasting: Vec<ContentHash>,
    /// This is empty unless a rule could cover the call.
    pub parts: Vec<CommandPart>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    #[serde(flatten)]
    pub question: Question,
    pub asked_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "lowercase")]
pub enum Answer {
    Once,
    /// This very call or, if the question is about hosts, those hosts.
    Always,
    /// Whatever the connection asks for in the workspace, or only any host if the question is about hosts.
    Trust {
        time: SignedDuration,
    },
    /// The commands that begin with these words. With none, the request's proposal is taken.
    Prefix {
        prefixes: Vec<String>,
    },
    Deny {
        /// What the model is told. It may be empty.
        #[serde(default)]
        reason: String,
    },
}

impl Answer {
    /// The name of the call that records it. These are stored, so none can change.
    pub fn recorded_name(&self) -> &'static str {
        match self {
            Self::Once => "owner_allowed_once",
            Self::Always => "owner_allowed_always",
            Self::Trust { .. } => "owner_trusted",
            Self::Prefix { .. } => "owner_allowed_prefix",
            Self::Deny { .. } => "owner_denied",
        }
    }
}
