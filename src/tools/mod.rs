//! The tools, and the one pipeline that checks, records and runs them. Knows nothing of MCP or HTTP.

mod analysis;
mod arguments;
mod budget;
mod call;
mod changes;
mod command_notice;
mod commit;
mod diff_page;
mod dispatch;
mod error;
mod files;
mod git;
mod guidance;
mod launching;
mod line_arguments;
mod line_page;
mod owngit;
mod pipeline;
mod policy;
mod process_report;
mod process_search;
mod process_wait;
mod processes;
mod profile;
#[cfg(test)]
mod reference;
mod registry;
mod reply;
mod schema;
mod search;
mod signature;
mod since;
mod skipped;
mod standalone;
mod status;
mod tasks;
mod undo;
mod write_warnings;
mod writing;

pub use call::Tool;
pub use changes::{ListChanges, NetChange};
pub use commit::Action;
pub use dispatch::{Dispatcher, Performed, SUBJECTS};
pub use processes::StopProcess;
pub use profile::Hints;
pub use registry::Entry;
pub use reply::Reply;
pub use schema::PathText;
pub use since::Since;
pub use standalone::{Standalone, StandaloneReply};
pub use undo::{NOTHING_TO_UNDO, UndoChanges, Undone};

/// What a client is told when it connects.
pub const INSTRUCTIONS: &str = "Works on the user's computer. Call open_workspace first, and read the instructions and \
    skills it lists before editing. For a job of several steps call start_task and pass its task_id; to resume, look at \
    list_tasks, and never rerun a call whose outcome is unknown before checking its effect. Get oriented with \
    inspect_project, search_code and search_files. Edit with the sha256 from read_file; undo_changes takes back edits and what commands did to files. \
    Commands run as the local user, unconfined. Check exit codes and git_changes before you report success: a finished \
    task is only your report.";
