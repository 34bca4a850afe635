//! Drives the real binary over HTTP. One test binary, because each one costs a link.

mod access;
mod advice;
mod approvals;
mod arguments;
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
mod launchers;
mod limits;
mod live_settings;
mod oauth;
mod owngit;
mod record;
mod recovery;
mod request_memory;
mod result_size;
mod roots;
#[cfg(target_os = "linux")]
mod sandbox;
mod session;
mod startup;
mod stdio;
mod stored;
mod tunnels;
mod workspaces;
