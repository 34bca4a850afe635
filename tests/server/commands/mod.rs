//! The tools that run commands.

mod changed_files;
mod environment;
mod process_trees;
mod run_command;
mod terminal;
mod wait_for;
#[cfg(unix)]
mod windows_powershell;
