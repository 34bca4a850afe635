//! Drives the real binary over HTTP. One test binary, because each one costs a link.

mod access;
mod advice;
mod analysis;
mod approvals;
mod arguments;
mod caches;
mod changes;
#[cfg(target_os = "linux")]
mod cloud_placeholders;
mod command_changes;
mod compact;
mod compatibility;
mod connections;
mod console;
mod crash;
mod doctor;
mod documents;
mod environment;
mod files;
mod git;
#[cfg(unix)]
mod git_bounds;
#[cfg(target_os = "linux")]
mod git_properties;
#[cfg(unix)]
mod git_versions;
mod guidance;
mod history;
mod http;
mod keeping;
mod language_servers;
mod languages;
mod launchers;
mod live_settings;
mod managing;
mod oauth;
mod owngit;
mod patch;
mod patch_properties;
mod paths;
mod process_trees;
mod processes;
mod record;
mod recovery;
#[cfg(unix)]
mod repositories;
mod request_memory;
mod result_size;
mod retention;
mod roots;
#[cfg(target_os = "linux")]
mod sandbox;
mod searching;
mod startup;
mod stdio;
mod stored;
mod terminal;
mod tunnels;
mod two_servers;
mod undo;
mod undo_model;
mod waiting;
#[cfg(unix)]
mod windows_powershell;
mod workspaces;
mod writing;
