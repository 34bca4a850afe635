//! The tools that run commands.

pub mod command_notice;
pub mod output_search;
pub mod process_report;
pub mod process_wait;
pub mod recorded_launch;
pub mod run_command;
