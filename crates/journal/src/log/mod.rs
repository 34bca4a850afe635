//! One task: its hash-chained log, and the files that the log seals. It knows of no other task, and of no index.

mod artifact;
mod canonical;
pub(crate) mod chain;
pub(crate) mod clock;
mod context;
mod draft;
mod error;
mod event;
mod folder;
pub(crate) mod old_formats;
mod operation;
mod plan_events;
mod process_log;
pub(crate) mod recovery;
mod state;
mod summary;
mod task;
mod undo_file;

pub use artifact::{ArtifactPage, Image};
pub use clock::TimelinePoint;
pub(crate) use context::LogContext;
pub use context::{CallRole, HistoryLimits, HistorySettings, TaskWorkspace};
pub use error::{HistoryError, OpenError, TaskDamage};
pub use event::{ArtifactKind, ContextKind, FileChange, TaskOutcome, Time};
pub(crate) use folder::{LoadedLog, TaskFolder};
pub use operation::{Begun, CallRequest, Operation, ProvidedFile, Replay, ReplayForms};
pub use process_log::ProcessLog;
pub use recovery::CutShort;
pub use state::{ArtifactRecord, LoggedRecord, OperationRecord, OperationState, ProcessRecord, TaskState, TaskStatus};
pub use summary::{CallRecord, TaskSummary};
pub use task::Task;
pub(crate) use undo_file::ChangeList;
