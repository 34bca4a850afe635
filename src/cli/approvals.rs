//! `onputer approvals`. Requests are in the running server, and what is remembered is in a file.

use std::process::ExitCode;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use onputer_base::locale::{Language, Phrase};
use onputer_base::text::printable;
use onputer_tools::approvals::{Action, Answer, Question, Remembered, RememberedApprovals, Request, typed_answer};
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
    /// List the requests that wait, the trust that is running, and what is always allowed
    List(Format),
    /// Allow one run of a request, within ten minutes
    Allow {
        /// From the list
        id: String,
        /// Remember this exact command, or these hosts, for its workspace and connection
        #[arg(long, group = "lasting")]
        always: bool,
        /// Trust the connection in that workspace for this long, such as 30m or 2h
        #[arg(long = "for", value_name = "TIME", group = "lasting", value_parser = trust_time)]
        time: Option<SignedDuration>,
        /// Allow the commands that begin with these words, such as "git add"; may repeat
        #[arg(long, value_name = "WORDS", group = "lasting")]
        prefix: Vec<String>,
    },
    /// Deny a request, or take back an approval that has not been used
    Deny {
        /// From the list, or the one that you allowed
        id: String,
        /// What to tell the model
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// End trust, or stop allowing something always
    Withdraw {
        /// From the list
        id: String,
    },
}

pub fn run(command: ApprovalsCommand, file: &ConfigFile) -> Result<ExitCode, Failure> {
    let config = Run::last(file).with_address(super::existing_config(file)?);
    let memory = RememberedApprovals::in_folder(file.folder());
    match command {
        ApprovalsCommand::List(format) => {
            let grants = Store::in_folder(file.folder()).connections(Timestamp::now())?;
            let remembered = memory.in_force(&grants).unwrap_or_else(|error| {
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
        ApprovalsCommand::Allow { id, always, time, prefix } => {
            let given = match time {
                Some(time) => Answer::Trust { time },
                None if !prefix.is_empty() => Answer::Prefix { prefixes: prefix },
                None if always => Answer::Always,
                None => Answer::Once,
            };
            answer(&config, &id, given)?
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

fn trust_time(text: &str) -> Result<SignedDuration, &'static str> {
    typed_answer::trust_time(text).ok_or("expected a time such as 30m or 2h")
}

fn answer(config: &Config, id: &str, answer: Answer) -> Result<(), Failure> {
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{id:?} is not the id of a request; see `onputer approvals list`").into());
    }
    let reply = ask_server(config, &format!("/approvals/{id}"), Some(&json!(answer)))?
        .ok_or("onputer is not running, and its requests have ended with it")?;
    say!("{}", printable(reply["message"].as_str().unwrap_or_default()));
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
    let (trust, always): (Vec<_>, Vec<_>) = remembered.iter().partition(|known| known.is_trust());
    for (heading, listed) in [("Trust that is running", trust), ("Always allowed", always)] {
        if !listed.is_empty() {
            say!("\n{heading} (`onputer approvals withdraw <id>` ends one):");
        }
        for known in listed {
            match known.summary() {
                Some(summary) => say!("{}  {}", known.id, printable(&summary.to_string())),
                None => say!("{}  {}", known.id, describe_action(&known.action, Language::English)),
            }
        }
    }
}

/// A line for each trust that is running, with its end and the way to end it.
pub fn describe_trust(file: &ConfigFile) -> Vec<String> {
    let grants = Store::in_folder(file.folder()).connections(Timestamp::now()).unwrap_or_default();
    let mut lines = Vec::new();
    for known in RememberedApprovals::in_folder(file.folder()).in_force(&grants).unwrap_or_default() {
        if let Some(summary) = known.summary().filter(|_| known.is_trust()) {
            let line = Phrase::new("way-back-by-withdrawal").with("id", known.id).around("outcome", summary);
            lines.push(printable(&line.to_string()));
        }
    }
    lines
}

pub fn describe(Request { id, question, .. }: &Request, language: Language) -> String {
    let Question { action, reason, warnings, proposal, .. } = question;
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
    if let Some(proposal) = proposal {
        let proposed = language.say("window-proposal").with("prefixes", proposal.prefixes.join(", "));
        text += &format!("  {}\n", printable(&proposed.around("warning", proposal.warning.clone()).to_string()));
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
