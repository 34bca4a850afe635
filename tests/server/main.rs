//! Drives the real binary over HTTP. One test binary, because each one costs a link.

mod access;
mod advice;
mod approvals;
mod arguments;
mod autostart;
mod caches;
mod code;
mod commands;
mod compact;
mod compatibility;
mod connections;
mod console;
mod crash;
mod doctor;
mod documents;
mod files;
mod git;
mod history;
mod http;
mod lasting_answers;
mod launchers;
mod limits;
mod live_settings;
mod notifications;
mod oauth;
mod owngit;
mod record;
mod recovery;
mod request_memory;
mod result_size;
mod roots;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod session;
mod settings;
mod startup;
mod stdio;
mod stored;
mod tunnels;
#[cfg(windows)]
mod windows_sandbox;
mod workspaces;
