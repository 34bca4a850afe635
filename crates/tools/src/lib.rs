//! The tools, and the one pipeline that checks, records and runs them. Knows nothing of MCP or HTTP.

pub mod approvals;
mod code;
mod commands;
pub mod config;
pub mod connections;
mod documents;
mod files;
mod git;
mod history;
pub mod json_values;
mod output;
mod owngit;
mod pipeline;
#[cfg(test)]
mod reference;
mod registry;
pub mod services;
mod session;
pub mod state_file;
mod tool;

pub use commands::stop_process::StopProcess;
pub use files::commit::Action;
pub use history::list_changes::{ListChanges, NetChange};
pub use history::named_encoding::named_encoding;
pub use history::undo_cautions::{Caution, NoChangeReason};
pub use history::undo_changes::{OnConflict, OwnersChoice, UndoChanges, UndoConflicts, Undone};
pub use history::undo_plan::{Prepared, rehearse};
pub use history::{since::Since, task_calls};
pub use output::page::count;
pub use pipeline::dispatcher::{Dispatcher, MAX_CALLS, Performed};
pub use pipeline::owngit_standalone::{Standalone, StandaloneReply};
pub use pipeline::reply::Reply;
pub use registry::Entry;
pub use session::list_workspaces::{ListedWorkspace, Workspaces};
pub use tool::call::{Format, Sender, Tool};
pub use tool::error::ToolError;
pub use tool::profile::Hints;
pub use tool::schema::PathText;
