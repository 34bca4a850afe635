//! `onputer approvals`. Requests are in the running server, and what is remembered is in a file.

use std::process::ExitCode;
use std::time::Duration;

use jiff::Timestamp;
use onputer_base::locale::Language;
use onputer_base::text::printable;
use onputer_tools::approvals::{Action, Answer, Remembered, RememberedApprovals, Request};
use onputer_tools::config::{Config, ConfigFile};
use onputer_tools::connections::Store;
use serde::Deserialize;
use serde_json::{Value, json};

use super::format::Format;
use super::last_run::Run;
use super::{Failure, complain, probe};

const REQUEST_TIME: Duration = Duration::from_secs(30);
/// A longer request may have scrolled out of view, so its size is said after it.
const SHORT_REQUEST_BYTES: usize = 600;
const SHORT_REQUEST_LINES: usize = 8;

#[derive(clap::Subcommand)]
pub enum ApprovalsCommand {
    /// List the requests that wait, and what is always allowed
    List(Format),
    /// Allow one run of a request, within ten minutes
    Allow {
        /// From the list
        id: String,
        /// Remember this exact command for its workspace and connection
        #[arg(long)]
        always: bool,
    },
    /// Deny a request, or take back an approval that has not been used
    Deny {
        /// From the list, or the one that you allowed
        id: String,
        /// What to tell the model
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Stop allowing something always
    Withdraw {
        /// From the list
        id: String,
    },
}

pub fn run(command: ApprovalsCommand, file: &ConfigFile) -> Result<ExitCode, Failure> {
    let config = Run::last(file).with_address(super::existing(file)?);
    let memory = RememberedApprovals::in_folder(file.folder());
    match command {
        ApprovalsCommand::List(format) => {
            let grants = Store::in_folder(file.folder()).connections(Timestamp::now())?;
            let remembered = memory.of(|id| grants.iter().any(|grant| grant.id == id)).unwrap_or_else(|error| {
                complain(&error.to_string());
                Vec::new()
            });
            let waiting = match ask_server(&config, "/approvals", None)? {
                Some(listed) => Vec::<Request>::deserialize(&listed["approvals"])?,
                None => Vec::new(),
            };
            format.print(&json!({"approvals": waiting, "remembered": remembered}), || {
                print_list(&waiting, &remembered)
            })?;
        }
        ApprovalsCommand::Allow { id, always } => {
            answer(&config, &id, if always { Answer::Always } else { Answer::Once })?
        }
        ApprovalsCommand::Deny { id, reason } => {
            answer(&config, &id, Answer::Deny { reason: reason.unwrap_or_default() })?
        }
        ApprovalsCommand::Withdraw { id } => {
            if !memory.withdraw(&id)? {
                return Err(format!("nothing is remembered as {id:?}; see `onputer approvals list`").into());
            }
            say!("{id} is withdrawn, and will be asked again.");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn answer(config: &Config, id: &str, answer: Answer) -> Result<(), Failure> {
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{id:?} is not the id of a request; see `onputer approvals list`").into());
    }
    ask_server(config, &format!("/approvals/{id}"), Some(&json!(answer)))?
        .ok_or("onputer is not running, and its requests have ended with it")?;
    say!("{}", answer.confirmation(id));
    Ok(())
}

/// `None` if no server runs.
fn ask_server(config: &Config, path: &str, body: Option<&Value>) -> Result<Option<Value>, Failure> {
    let origin = config.local_origin();
    if !probe::is_onputer(&origin) {
        return Ok(None);
    }
    let reply = probe::send(&origin, path, Some(&config.token), body, REQUEST_TIME)?;
    match reply.status {
        200 => Ok(Some(reply.body)),
        409 => Err(reply.error().into()),
        status => {
            Err(format!("the running server refuses this (status {status}); restart it if its version has changed")
                .into())
        }
    }
}

fn print_list(waiting: &[Request], remembered: &[Remembered]) {
    if waiting.is_empty() {
        say!("No request is waiting.");
    }
    for request in waiting {
        say!("{}", describe(request, Language::English));
    }
    if !remembered.is_empty() {
        say!("\nAlways allowed:");
    }
    for Remembered { id, action, .. } in remembered {
        say!("{id}  {}", describe_action(action, Language::English));
    }
}

pub fn describe(Request { id, action, reason, warnings, .. }: &Request, language: Language) -> String {
    let mut text = format!("{id}  {}", describe_action(action, language));
    let lines = text.lines().count();
    if text.len() > SHORT_REQUEST_BYTES || lines > SHORT_REQUEST_LINES {
        let size = language.say("window-long-request").with("lines", lines).with("characters", text.chars().count());
        text += &format!("  {size}\n");
    }
    text += &format!("  {}\n", printable(&language.say("asked-because").around("reason", reason.clone()).to_string()));
    for warning in warnings {
        text += &format!("  {}\n", warning.in_language(language));
    }
    text
}

/// Each line of the chat's text is behind a bar, so that none can pass for one of ours.
fn describe_action(Action { connection, workspace, tool, command, arguments }: &Action, language: Language) -> String {
    let barred = |text: &str| text.split('\n').map(|line| format!("    | {}\n", printable(line))).collect::<String>();
    let heading = language
        .say("window-request")
        .with("tool", tool)
        .with("name", &connection.name)
        .with("connection", &connection.id)
        .with("workspace", workspace.display());
    let mut text = printable(&heading.to_string()) + "\n";
    if !command.is_empty() {
        text += &barred(command);
    }
    for (name, value) in arguments {
        text += &format!("  {name}:\n{}", barred(value));
    }
    text
}
