//! The tools that keep tasks, read the history, and undo.

pub mod finish_task;
pub mod list_changes;
pub mod list_tasks;
pub mod named_encoding;
pub mod note_task;
pub mod read_artifact;
pub mod read_task;
pub mod since;
pub mod start_task;
pub mod task_calls;
pub mod task_summary;
pub mod undo_cautions;
pub mod undo_changes;
pub mod undo_plan;
pub mod visibility;
