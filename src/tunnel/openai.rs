//! OpenAI's Secure MCP Tunnel, for ChatGPT. There is no public address: its client fetches the calls, and adds a token.

use onputer_base::locale::Phrase;
use onputer_base::text::printable;
use onputer_process::{Inherited, Launch};
use onputer_tools::config::COMPACT_PATH;
use serde_json::Value;

use super::attempt::{OutputEvent, Plan};
use super::{TunnelAddress, TunnelOptions};

/// The variables that the owner may have set for tunnels of their own, and that must not reach this one.
const FOREIGN_VARIABLES: &[&str] = &[
    // These would publish more than this server.
    "MCP_COMMAND",
    "MCP_SERVER_URL",
    "HARPOON_TARGETS",
    "ALLOW_REMOTE_UI",
    "CLOUDFLARED_MANAGED",
    "CLOUDFLARED_TUNNEL_TOKEN",
    // These would hide the log, or put the token into it.
    "LOG_FILE",
    "LOG_HTTP_RAW_UNSAFE",
    // These would send the calls for this server, with their token, to a proxy.
    "MCP_HTTP_PROXY",
    "TUNNEL_CLIENT_HTTP_PROXY",
    // These name a file that can set any of the others.
    "TUNNEL_CLIENT_CONFIG",
    "TUNNEL_CLIENT_PROFILE",
    "TUNNEL_CLIENT_PROFILE_FILE",
];
const LOGIN_ERRORS: [&str; 3] = ["API key is required", "tunnel ID is required", "invalid tunnel ID"];

pub fn plan(launch: Launch, options: &TunnelOptions) -> Plan {
    let url = format!("{}{COMPACT_PATH}", options.origin);
    // The token goes into the environment, because other users can see a command line.
    let header = format!("Authorization: Bearer {}", options.token.as_deref().unwrap_or_default());
    let launch = Launch { inherited: Inherited::AllBut(FOREIGN_VARIABLES.into()), ..launch }
        .with_arguments(["run", "--mcp.server-url", &url, "--log.format", "json", "--log.level", "info"])
        // The client's own default is port 8080, which may be taken.
        .with_arguments(["--health.listen-addr", "127.0.0.1:0"])
        .with_variable("MCP_EXTRA_HEADERS", &header)
        .with_variable("MCP_DISCOVERY_EXTRA_HEADERS", &header);
    let mut reader = Reader::default();
    Plan { launch, read_line: Box::new(move |line| reader.read_line(line)), status_poll: None }
}

#[derive(Default)]
struct Reader {
    /// Empty until the client has started.
    id: String,
    /// The client says that it has started even when its polls for calls fail, so their state is remembered.
    are_polls_failing: bool,
}

impl Reader {
    fn read_line(&mut self, line: &str) -> Option<OutputEvent> {
        // A line may have a key twice, as the one for the start has `tunnel_id`. A struct would refuse such a line.
        let Ok(record) = serde_json::from_str::<Value>(line) else {
            if LOGIN_ERRORS.iter().any(|error| line.contains(error)) {
                return Some(OutputEvent::Trouble(Phrase::new("tunnel-openai-login")));
            }
            return Some(OutputEvent::Remark(line.to_owned()));
        };
        let message = record["msg"].as_str().unwrap_or_default();
        let error = record["error"].as_str().unwrap_or_default();
        if message.starts_with("poll failed") || message.starts_with("poll timed out") {
            self.are_polls_failing = true;
            return Some(match record["status_code"].as_u64() {
                Some(401 | 403) => OutputEvent::Trouble(Phrase::new("tunnel-openai-refused")),
                _ => OutputEvent::Disconnected(error.to_owned()),
            });
        }
        if message.ends_with("tunnel-client started") {
            self.id = printable(record["tunnel_id"].as_str().unwrap_or_default());
        } else if message.starts_with("poller recovered") {
            self.are_polls_failing = false;
        } else if record["level"] == "ERROR" {
            return Some(OutputEvent::Remark(format!("{message} {error}")));
        } else {
            return None;
        }
        if self.are_polls_failing || self.id.is_empty() {
            None
        } else {
            Some(OutputEvent::Up(TunnelAddress::Id(self.id.clone())))
        }
    }
}
