//! The tools that run commands.

pub mod changed_files;
#[cfg(unix)]
mod databases;
mod environment;
#[cfg(unix)]
mod git_data;
mod large_files;
mod process_trees;
mod run_command;
mod saved_files;
mod terminal;
#[cfg(unix)]
mod uncertain_changes;
mod wait_for;
#[cfg(unix)]
mod windows_powershell;
