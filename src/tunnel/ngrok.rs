//! ngrok. It needs an account, whose domain is the address.

use onputer_base::locale::Phrase;
use onputer_process::Launch;
use serde::Deserialize;

use super::attempt::{OutputEvent, Plan};
use super::{TunnelAddress, TunnelOptions};

/// These errors mean that there is no authtoken, or one that is malformed, outdated or revoked.
const LOGIN_ERRORS: [&str; 4] = ["ERR_NGROK_4018", "ERR_NGROK_105", "ERR_NGROK_106", "ERR_NGROK_107"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    lvl: String,
    msg: String,
    url: String,
    err: Option<String>,
}

pub fn plan(launch: Launch, options: &TunnelOptions) -> Plan {
    // ngrok's inspector would show every request, with its token, to any user of this computer.
    let arguments =
        ["http", &options.origin, "--inspect=false", "--log", "stdout", "--log-format", "json", "--log-level", "info"];
    let mut has_logged = false;
    let read_line = move |line: &str| match serde_json::from_str(line) {
        Ok(record) => {
            has_logged = true;
            read_record(record)
        }
        // ngrok repeats its last error as plain text, whose later lines may quote the authtoken. So plain text is taken
        // only as the very first line.
        Err(_) if has_logged => None,
        Err(_) => {
            has_logged = true;
            Some(OutputEvent::Remark(line.to_owned()))
        }
    };
    Plan { launch: launch.with_arguments(arguments), read_line: Box::new(read_line), status_poll: None }
}

fn read_record(Record { lvl, msg, url, err }: Record) -> Option<OutputEvent> {
    if msg == "started tunnel" {
        return TunnelAddress::at(&url).map(OutputEvent::Up);
    }
    if !matches!(lvl.as_str(), "eror" | "crit") {
        return None;
    }
    let error = err.unwrap_or(msg);
    let code = error.split_whitespace().rfind(|word| word.starts_with("ERR_NGROK_")).unwrap_or_default();
    if LOGIN_ERRORS.contains(&code) {
        return Some(OutputEvent::Trouble(Phrase::new("tunnel-ngrok-login")));
    }
    Some(OutputEvent::Remark(format!("{} {code}", error.lines().next().unwrap_or_default())))
}
