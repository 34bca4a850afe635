//! `onputer connections`. It works on the stored file, so a running server obeys from its next request.

use std::process::ExitCode;

use jiff::Timestamp;
use serde_json::json;

use super::{Failure, history::Format};
use crate::{
    config::ConfigFile,
    oauth::{Grant, PAIRING_TIME, Store},
    text::printable,
};

#[derive(clap::Subcommand)]
pub enum ConnectionsCommand {
    /// List the chats that have signed in
    List(Format),
    /// Make a one-time code for the consent page
    Pair(Format),
    /// End a connection
    Revoke {
        /// From the list
        id: String,
    },
}

pub fn run(command: ConnectionsCommand, file: &ConfigFile) -> Result<ExitCode, Failure> {
    let (config, store, now) = (super::existing(file)?, Store::in_folder(file.folder()), Timestamp::now());
    match command {
        ConnectionsCommand::List(format) => {
            let connections = store.connections(now)?;
            let shown = connections.iter().map(|Grant { id, name, redirect_host, level, workspaces, created_at, last_used_at, .. }| {
                json!({"id": id, "name": name, "redirect_host": redirect_host, "access": level, "workspaces": workspaces, "created_at": created_at, "last_used_at": last_used_at})
            });
            format.print(&json!({"connections": Vec::from_iter(shown)}), || print_list(&connections))?;
        }
        ConnectionsCommand::Pair(_) if config.public_url.is_none() => {
            return Err("OAuth is off; start onputer with --public-url first".into());
        }
        ConnectionsCommand::Pair(format) => {
            let code = store.pair(now)?;
            let readable = || {
                say!(
                    "Pairing code: {code}\nType it on the consent page. It works once, for {} minutes.",
                    PAIRING_TIME.as_mins()
                )
            };
            format.print(&json!({"code": code, "expires_at": now + PAIRING_TIME}), readable)?;
        }
        ConnectionsCommand::Revoke { id } if store.revoke(&id)? => say!("Connection {id} is revoked."),
        ConnectionsCommand::Revoke { id } => {
            return Err(format!("there is no connection {id:?}; see `onputer connections list`").into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_list(connections: &[Grant]) {
    if connections.is_empty() {
        return say!("No connections.");
    }
    say!("{:8}  {:6}  {:20}  NAME", "ID", "ACCESS", "LAST USED");
    for Grant { id, name, redirect_host, level, workspaces, last_used_at, .. } in connections {
        say!("{id}  {level:6}  {last_used_at:.0}  {}", printable(&format!("{name} ({redirect_host})")));
        workspaces.iter().for_each(|path| say!("{:10}{}", "", printable(&path.to_string_lossy())));
    }
}
