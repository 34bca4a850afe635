use std::io;
use std::path::PathBuf;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::id::{ArtifactId, OperationId, ProcessId, TaskId};

/// What a caller can run into.
#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("this workspace has no task {0}; check `workspace`, see list_tasks, or call start_task")]
    TaskNotFound(TaskId),
    #[error("the record of task {0} is damaged or cannot be read; ask the user to run `onputer history verify`")]
    TaskDamaged(TaskId),
    #[error("the task is closed; call start_task for a new one")]
    TaskClosed,
    #[error("the task is full; call finish_task, then start_task for a new one")]
    TaskFull,
    #[error("the task has {0} calls under way; wait for some to return")]
    TooManyPendingCalls(usize),
    #[error("the task has a call under way, so try again when that has returned")]
    TaskBusy,
    #[error("some outcomes in the task are unknown; look at them with read_task, then finish with outcome \"failed\"")]
    UnknownOutcomes,
    #[error("this idempotency_key was used for another tool or other arguments; use a new key")]
    IdempotencyConflict,
    #[error(
        "the first call with this idempotency_key (operation {0}) is still running; nothing was run again; retry shortly, or see read_task"
    )]
    OperationPending(OperationId),
    #[error(
        "the outcome of the first call with this idempotency_key (operation {0}) is unknown; nothing was run again; check its effect with read_task before using a new key"
    )]
    OutcomeUnknown(OperationId),
    #[error("the task has no operation {0}; read_task lists its operation ids")]
    OperationNotFound(OperationId),
    #[error("this workspace has no operation {0}; use the operation_id of an earlier result, or see list_changes")]
    OperationNotFoundAnywhere(OperationId),
    #[error("the task has no artifact {0}; read_task lists its artifacts")]
    ArtifactNotFound(ArtifactId),
    #[error("artifact {0} no longer matches its record; ask the user to run `onputer history verify`")]
    ArtifactDamaged(ArtifactId),
    #[error("this workspace has no process {0}; see list_processes")]
    ProcessNotFound(ProcessId),
    #[error("offset {offset} is past the end ({bytes} bytes) or inside a character; use 0 or a next_offset")]
    InvalidOffset { offset: u64, bytes: u64 },
    #[error(
        "the originals of operation {0} are not kept (\"undo\" was off, onputer 0.3 made it, or they were deleted or damaged); its diff artifacts show what changed"
    )]
    OriginalsUnavailable(OperationId),
    #[error(
        "the history cannot be used ({0}), so nothing was done; ask the user to check the disk's free space and the history folder"
    )]
    HistoryUnavailable(#[from] io::Error),
    #[error(
        "the call ran, but its outcome could not be recorded ({0}); it may have taken effect, so check before retrying"
    )]
    OutcomeNotRecorded(io::Error),
}

impl HistoryError {
    /// An artifact that is missing, or is no regular file, is damaged. Any other error may pass.
    pub(crate) fn of_artifact(id: ArtifactId, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::Other => Self::ArtifactDamaged(id),
            _ => error.into(),
        }
    }
}

impl Coded for HistoryError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::TaskNotFound(_) => ErrorCode::TaskNotFound,
            Self::TaskDamaged(_) => ErrorCode::HistoryUnavailable,
            Self::TaskClosed => ErrorCode::TaskClosed,
            Self::TaskFull => ErrorCode::TaskFull,
            Self::TooManyPendingCalls(_) => ErrorCode::TooManyPendingCalls,
            Self::TaskBusy => ErrorCode::TaskBusy,
            Self::UnknownOutcomes => ErrorCode::UnknownOutcomes,
            Self::IdempotencyConflict => ErrorCode::IdempotencyConflict,
            Self::OperationPending(_) => ErrorCode::OperationPending,
            Self::OutcomeUnknown(_) => ErrorCode::OutcomeUnknown,
            Self::OperationNotFound(_) | Self::OperationNotFoundAnywhere(_) => ErrorCode::OperationNotFound,
            Self::ArtifactNotFound(_) => ErrorCode::ArtifactNotFound,
            Self::ArtifactDamaged(_) => ErrorCode::ArtifactDamaged,
            Self::ProcessNotFound(_) => ErrorCode::ProcessNotFound,
            Self::InvalidOffset { .. } => ErrorCode::InvalidOffset,
            Self::OriginalsUnavailable(_) => ErrorCode::OriginalsUnavailable,
            Self::HistoryUnavailable(_) => ErrorCode::HistoryUnavailable,
            Self::OutcomeNotRecorded(_) => ErrorCode::OutcomeNotRecorded,
        }
    }
}

/// What keeps a store from opening.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another onputer is using the history in {}; stop it, or give this one its own historyDir", .0.display())]
    Locked(PathBuf),
    #[error("the history folder {} is a link; set historyDir to the real folder", .0.display())]
    Link(PathBuf),
    #[error("cannot use the history at {}: {source}; check its permissions, or set historyDir", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{0}. Nothing was changed. Run `onputer history verify --quarantine` to move damaged tasks aside")]
    Damaged(#[from] TaskDamage),
    /// A task has files, but no line in its log. A power cut can cause that too, so a start moves the task aside.
    #[error(transparent)]
    LogLost(TaskDamage),
    /// This does not stop a start, which leaves the task out.
    #[error("the task in {} is left out, because {}; if onputer was run as another user, give the folder back to yours", .0.file.parent().unwrap_or(&.0.file).display(), .0.problem)]
    Unreadable(TaskDamage),
}

#[derive(Debug, serde::Serialize, thiserror::Error)]
#[error("{}{} is damaged: {problem}", file.display(), line.map(|line| format!(" line {line}")).unwrap_or_default())]
pub struct TaskDamage {
    pub task_id: TaskId,
    pub file: PathBuf,
    pub line: Option<u64>,
    pub problem: String,
}

impl OpenError {
    pub(crate) fn io(path: &std::path::Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
