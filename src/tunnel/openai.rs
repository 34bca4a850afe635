//! OpenAI's Secure MCP Tunnel, for ChatGPT. There is no public address: its client fetches the calls, and adds a token.

use serde::Deserialize;
use serde_json::Value;

use super::{
    Entrance, Order,
    attempt::{Plan, Sign},
};
use crate::{
    locale::Phrase,
    process::{Inherited, Launch},
    text::printable,
};

/// These variables would make the client publish more than this server, hide its log, or put the token into the log.
const FOREIGN_VARIABLES: [&str; 6] =
    ["MCP_COMMAND", "MCP_SERVER_URL", "HARPOON_TARGETS", "ALLOW_REMOTE_UI", "LOG_FILE", "LOG_HTTP_RAW_UNSAFE"];
const LOGIN_ERRORS: [&str; 3] = ["API key is required", "tunnel ID is required", "invalid tunnel ID"];
const REFUSALS: [&str; 2] = ["401", "403"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    level: String,
    msg: String,
    tunnel_id: String,
    error: String,
    status_code: Value,
}

pub fn plan(launch: Launch, order: &Order) -> Plan {
    let url = format!("{}{}", order.origin, order.path);
    // The token goes into the environment, because other users can see a command line.
    let header = format!("Authorization: Bearer {}", order.token.as_deref().unwrap_or_default());
    let launch = Launch { inherited: Inherited::AllBut(FOREIGN_VARIABLES.into()), ..launch }
        .with_arguments(["run", "--mcp.server-url", &url, "--log.format", "json", "--log.level", "info"])
        // The client's own default is port 8080, which may be taken.
        .with_arguments(["--health.listen-addr", "127.0.0.1:0"])
        .with_variable("MCP_EXTRA_HEADERS", &header)
        .with_variable("MCP_DISCOVERY_EXTRA_HEADERS", &header);
    let mut reader = Reader::default();
    Plan { launch, read_line: Box::new(move |line| reader.read_line(line)), inquiry: None }
}

#[derive(Default)]
struct Reader {
    id: String,
    /// A refusal is remembered, because the client may say that it has started after OpenAI has refused it.
    is_refused: bool,
}

impl Reader {
    fn read_line(&mut self, line: &str) -> Option<Sign> {
        if LOGIN_ERRORS.iter().any(|error| line.contains(error)) {
            return Some(Sign::Trouble(Phrase::new("tunnel-openai-login")));
        }
        let Ok(Record { level, msg, tunnel_id, error, status_code }) = serde_json::from_str(line) else {
            return Some(Sign::Remark(line.to_owned()));
        };
        let about_the_failure = format!("{status_code} {error}");
        let mut words = about_the_failure.split(|character: char| !character.is_ascii_alphanumeric());
        if msg.ends_with("tunnel-client started") {
            self.id = printable(&tunnel_id);
        } else if msg.starts_with("poller recovered") {
            self.is_refused = false;
        } else if msg.starts_with("poll failed") && words.any(|word| REFUSALS.contains(&word)) {
            self.is_refused = true;
        } else if level == "ERROR" {
            return Some(Sign::Remark(format!("{msg} {error}")));
        } else {
            return None;
        }
        if self.is_refused {
            Some(Sign::Trouble(Phrase::new("tunnel-openai-refused")))
        } else if self.id.is_empty() {
            None
        } else {
            Some(Sign::Up(Entrance::Id(self.id.clone())))
        }
    }
}
