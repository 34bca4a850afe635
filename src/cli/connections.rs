//! `onputer connections`. It works on the stored file, so a running server obeys from its next request.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use onputer_base::access::Level;
use onputer_base::locale::Phrase;
use onputer_base::text::printable;
use onputer_tools::approvals::RememberedApprovals;
use onputer_tools::config::{Config, ConfigFile};
use onputer_tools::connections::{Grant, MAX_NAME_CHARS, PAIRING_TIME, ServerOffer, Store};
use onputer_workspace::nearly_canonical;
use serde_json::{Value, json};
use strum::VariantNames;

use super::format::Format;
use super::last_run::Run;
use super::{Failure, printable_path};

#[derive(clap::Subcommand)]
pub enum ConnectionsCommand {
    /// List the connections
    List(Format),
    /// Make a connection, and print its token
    Add {
        /// What the history and the log will call it
        #[arg(long, value_parser = name)]
        name: String,
        /// What it may do
        #[arg(long, value_name = "LEVEL", value_parser = level())]
        access: Level,
        /// A root that it may use; may repeat [default: all the present ones]
        #[arg(long, value_name = "DIR")]
        workspace: Vec<PathBuf>,
    },
    /// Change a connection, from its next call on
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Set {
        /// From the list
        id: String,
        /// What it may do
        #[arg(long, value_name = "LEVEL", value_parser = level(), group = "change")]
        access: Option<Level>,
        /// A root that it may use; may repeat. Replaces those that it had
        #[arg(long, value_name = "DIR", group = "change")]
        workspace: Vec<PathBuf>,
    },
    /// Make a one-time code for the consent page
    Pair(Format),
    /// End a connection
    Revoke {
        /// From the list
        id: String,
    },
    /// Let a revoked stdio client, or OpenAI's tunnel, in again with the access that it last had
    Restore {
        /// From the list
        id: String,
    },
    /// Revoke every connection that the list marks as dead, except those whose folders may only be unplugged
    Prune,
}

pub fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(Level::VARIANTS).try_map(|name| name.to_lowercase().parse::<Level>())
}

pub fn name(given: &str) -> Result<String, String> {
    Grant::checked_name(given).ok_or_else(|| format!("a name has 1 to {MAX_NAME_CHARS} characters"))
}

pub fn run(command: ConnectionsCommand, file: &ConfigFile) -> Result<ExitCode, Failure> {
    let config = Run::last(file).with_tunnel(super::existing_config(file)?);
    let store = Store::in_folder(file.folder());
    let now = Timestamp::now();
    let offer = ServerOffer::of(&config);
    let unknown = |id: &str| format!("there is no connection {id:?}; see `onputer connections list`");
    match command {
        ConnectionsCommand::List(format) => {
            let connections = store.connections(now)?;
            let revoked = store.revoked()?;
            let listed = json!({
                "connections": Vec::from_iter(connections.iter().map(|grant| as_json(grant, &offer))),
                "revoked": Vec::from_iter(revoked.iter().map(|grant| as_json(grant, &offer))),
            });
            format.print(&listed, || {
                print_list(&connections, &offer);
                print_trust(file);
                if !revoked.is_empty() {
                    say!("\nRevoked; `onputer connections restore <id>` lets one in again:");
                    print_list(&revoked, &offer);
                }
            })?;
        }
        ConnectionsCommand::Add { name, access, workspace } => {
            let folders = if workspace.is_empty() { &config.roots } else { &workspace };
            say!("{}", store.add(name, access, real_roots(&config, folders)?, now)?);
        }
        ConnectionsCommand::Set { id, access, workspace } => {
            let workspaces = if workspace.is_empty() { None } else { Some(real_roots(&config, &workspace)?) };
            let before = store.connections(now)?.into_iter().find(|grant| grant.id == id);
            let changed = store.change(&id, access, workspaces, now)?.ok_or_else(|| unknown(&id))?;
            let is_raised = before.is_some_and(|before| changed.level > before.level);
            print_list(&[changed], &offer);
            print_trust(file);
            if is_raised {
                say!("{}", Phrase::new("refresh-tools"));
            }
        }
        ConnectionsCommand::Pair(_) if config.public_url.is_none() => {
            return Err("OAuth is off; start onputer with --tunnel or --public-url first".into());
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
        ConnectionsCommand::Revoke { id } => {
            if !store.revoke(&id)? && store.revoked()?.iter().all(|grant| grant.id != id) {
                return Err(unknown(&id).into());
            }
            say!("Connection {id} is revoked.");
        }
        ConnectionsCommand::Restore { id } => {
            let not_revoked = || format!("no revoked connection has the id {id:?}; see `onputer connections list`");
            if store.revoked()?.iter().all(|grant| grant.id != id) {
                return Err(not_revoked().into());
            }
            RememberedApprovals::in_folder(file.folder()).forget_those_of(&id)?;
            print_list(&[store.restore(&id)?.ok_or_else(not_revoked)?], &offer);
            print_trust(file);
        }
        ConnectionsCommand::Prune => {
            let mut dead = store.connections(now)?;
            dead.retain(|grant| offer.why_unusable(grant).is_some());
            if dead.is_empty() {
                say!("No connection is dead.");
            }
            for grant in dead {
                let (id, name) = (&grant.id, printable(&grant.name));
                if offer.awaits_folder(&grant) {
                    say!(
                        "Connection {id} ({name}) is kept, since its drive may only be unplugged. To end it, run `onputer connections revoke {id}`."
                    );
                } else {
                    store.revoke(id)?;
                    say!("Connection {id} ({name}) is revoked.");
                }
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A grant names roots by their real paths.
pub fn real_roots(config: &Config, folders: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let roots: Vec<_> = config.root_paths().map(nearly_canonical).collect();
    let mut chosen = Vec::new();
    for folder in folders {
        let real = nearly_canonical(folder);
        if !roots.contains(&real) {
            let listed: Vec<_> = roots.iter().map(|root| printable_path(root)).collect();
            return Err(
                format!("{} is not a workspace; these are:\n{}", printable_path(folder), listed.join("\n")).into()
            );
        }
        if !chosen.contains(&real) {
            chosen.push(real);
        }
    }
    Ok(chosen)
}

fn as_json(grant: &Grant, offer: &ServerOffer) -> Value {
    let mut listed = json!({
        "id": grant.id,
        "name": grant.name,
        "redirect_host": grant.redirect_host,
        "access": grant.level,
        "workspaces": grant.workspaces,
        "created_at": grant.created_at,
        "last_used_at": grant.last_used_at,
    });
    if let Some(why_unusable) = offer.why_unusable(grant) {
        listed["dead"] = json!(why_unusable);
    }
    listed
}

fn print_list(connections: &[Grant], offer: &ServerOffer) {
    if connections.is_empty() {
        return say!("No connections.");
    }
    say!("{:8}  {:7}  {:20}  NAME", "ID", "ACCESS", "LAST USED");
    for grant @ Grant { id, name, level, workspaces, last_used_at, .. } in connections {
        say!("{id}  {level:7}  {last_used_at:.0}  {}", printable(&format!("{name} ({})", grant.origin())));
        for path in workspaces {
            say!("{:10}{}", "", printable_path(path));
        }
        if let Some(why_unusable) = offer.why_unusable(grant) {
            say!("{:10}Dead: {why_unusable}", "");
        }
    }
}

fn print_trust(file: &ConfigFile) {
    for trust in super::approvals::describe_trust(file) {
        say!("\n{trust}");
    }
}
