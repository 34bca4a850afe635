//! The tools that keep tasks, read the history, and undo.

pub mod list_changes;
pub mod read_task;
pub mod since;
pub mod task_calls;
pub mod undo_changes;
pub mod undo_plan;
pub mod undo_remarks;
pub mod visibility;
