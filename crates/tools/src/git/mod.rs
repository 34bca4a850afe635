//! The tools that ask Git.

pub mod diff_page;
pub mod git_changes;
pub mod git_history;
