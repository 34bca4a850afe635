//! The events of a log. Fields stand in the order in which they are written.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::{ArtifactId, OperationId, ProcessId, TaskId};
use onputer_base::process_status::{AllowedBy, ProcessState, StopReason, Survivor};
use onputer_workspace::change::Rollback;
use onputer_workspace::command_changes::CommandChanges;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};

pub const OWNER: &str = "local-owner";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Event {
    #[serde(rename = "task/opened")]
    TaskOpened {
        title: String,
        workspace_key: ContentHash,
        workspace_path: String,
        automatic: bool,
        owner: String,
        /// An automatic task has none: its one call says who made it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        caller: Option<RecordedCaller>,
    },
    #[serde(rename = "tool/requested")]
    ToolRequested {
        name: String,
        input_hash: ContentHash,
        input_ref: ArtifactId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        idempotency_key: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        caller: Option<RecordedCaller>,
    },
    #[serde(rename = "tool/completed")]
    ToolCompleted { ok: bool, result_ref: ArtifactId },
    #[serde(rename = "process/started")]
    ProcessStarted {
        process_id: ProcessId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pid: Option<u32>,
        output_ref: ArtifactId,
        command: String,
        cwd: String,
        #[serde(default, skip_serializing_if = "onputer_base::omit::is_false")]
        sandboxed: bool,
        #[serde(default, skip_serializing_if = "onputer_base::omit::is_false")]
        approved: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        allowed_by: Option<AllowedBy>,
    },
    #[serde(rename = "process/stopping")]
    ProcessStopping { process_id: ProcessId, reason: StopReason },
    #[serde(rename = "process/exited")]
    ProcessExited {
        process_id: ProcessId,
        state: ProcessState,
        exit_code: Option<i64>,
        signal: Option<String>,
        output_ref: ArtifactId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        recording_error: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        not_ended: Vec<Survivor>,
    },
    #[serde(rename = "artifact/created")]
    ArtifactCreated { artifact_id: ArtifactId, kind: ArtifactKind },
    #[serde(rename = "artifact/sealed")]
    ArtifactSealed { artifact_id: ArtifactId, bytes: u64, total_bytes: u64, truncated: bool, sha256: ContentHash },
    #[serde(rename = "file/planned")]
    FilePlanned {
        changes: Vec<FileChange>,
        /// A large plan takes several events, of which the last has this.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        undo_file: Option<UndoFileSeal>,
    },
    #[serde(rename = "file/changed")]
    FileChanged { plan_seq: u64 },
    /// It counts once the call's plan is confirmed.
    #[serde(rename = "file/reversed")]
    FileReversed { calls: Vec<ReversedCall> },
    /// What the command's workspace holds has been saved, and it is about to start.
    #[serde(rename = "file/watched")]
    FileWatched { order: i64 },
    /// So many changes were seen while the command ran. The part's `.undo` file has them.
    #[serde(rename = "file/observed")]
    FileObserved {
        part: u32,
        changes: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        undo_file: Option<UndoFileSeal>,
    },
    /// What a start did about a write that a crash had cut short. It replaces an earlier one of the same call.
    #[serde(rename = "file/rolled_back")]
    FileRolledBack(Box<Rollback>),
    /// The sum of what was seen. It is left out if there is nothing to say of a command whose exit is recorded.
    #[serde(rename = "file/reported")]
    FileReported(Box<CommandChanges>),
    /// The command's background children go on, and are watched until the next report.
    #[serde(rename = "file/still_watched")]
    FileStillWatched {},
    /// The way in which the command ended shows that it was working between these times, in microseconds since 1970.
    /// Its unexplained changes of those times are no longer uncertain.
    #[serde(rename = "file/explained")]
    FileExplained { from: i64, until: i64 },
    #[serde(rename = "context/provided")]
    ContextProvided { kind: ContextKind, path: String, sha256: ContentHash, partial: bool, result_ref: ArtifactId },
    /// It replaces the note before it.
    #[serde(rename = "task/noted")]
    TaskNoted { note: String },
    #[serde(rename = "task/recovered")]
    TaskRecovered { operation_ids: Vec<OperationId>, process_ids: Vec<ProcessId>, truncated_bytes: u64 },
    #[serde(rename = "task/closed")]
    TaskClosed { outcome: TaskOutcome, summary: String, reported_by: Reporter },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ArtifactKind {
    Input,
    Result,
    Output,
    Diff,
    // The compact text and the images of a result, kept for a repeat of the call.
    Replay,
    // The end of an output that outgrew its artifact.
    Tail,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordedCaller {
    Owner,
    Connection(Connection),
}

impl RecordedCaller {
    pub fn new(connection: Option<&Connection>) -> Self {
        connection.cloned().map_or(Self::Owner, Self::Connection)
    }

    pub fn connection(&self) -> Option<Connection> {
        match self {
            Self::Owner => None,
            Self::Connection(connection) => Some(connection.clone()),
        }
    }
}

/// Ties an `.undo` file to the hash chain.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UndoFileSeal {
    /// The hash of the file's first line.
    pub sha256: ContentHash,
    /// With `"undo": false` the file is deleted once its write is over.
    pub kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ContextKind {
    Instructions,
    Skill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskOutcome {
    Completed,
    Failed,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reporter {
    Client,
    Server,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileChange {
    pub path: String,
    pub before_hash: Option<ContentHash>,
    pub after_hash: Option<ContentHash>,
    pub diff_ref: ArtifactId,
    pub diff_complete: bool,
}

/// A call of which an undo reversed so many changes. The undo's `.undo` file says which.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReversedCall {
    pub task_id: TaskId,
    pub operation_id: OperationId,
    pub changes: u64,
}

/// A moment in UTC, shown to the millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub Timestamp);

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3}", self.0)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// An event, and the call that it belongs to.
#[derive(Clone, Debug)]
pub struct LogEntry {
    pub operation_id: Option<OperationId>,
    pub event: Event,
}
