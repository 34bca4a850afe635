//! The tools that run commands.

pub mod changed_files;
pub mod command_notice;
pub mod list_processes;
pub mod output_search;
mod own_tools;
pub mod process_report;
pub mod process_wait;
pub mod read_process;
pub mod recorded_launch;
pub mod refused_hosts;
pub mod run_command;
pub mod stop_process;
pub mod write_process;
