//! Tailscale Funnel. The address is this computer's name in its tailnet. In the foreground, a funnel ends with its
//! program.

use std::time::{Duration, Instant};

use onputer_base::locale::Phrase;
use onputer_base::text::printable;
use onputer_process::{Launch, Streams};
use serde::Deserialize;

use super::attempt::{self, OutputEvent, Plan};
use super::{TunnelAddress, TunnelOptions};

const STATUS_TIME: Duration = Duration::from_secs(10);
const MAX_STATUS_BYTES: usize = 16 * 1024 * 1024;

#[derive(Deserialize)]
struct Status {
    #[serde(rename = "BackendState")]
    state: String,
    #[serde(rename = "Self")]
    this_computer: Option<Node>,
}

#[derive(Deserialize)]
struct Node {
    /// The computer's name in the tailnet, which ends with a dot.
    #[serde(rename = "DNSName")]
    name: String,
}

pub fn plan(launch: Launch, options: &TunnelOptions) -> Result<Plan, Phrase> {
    let address = own_address(&launch, options)?;
    let read_line = move |line: &str| {
        if line.starts_with("Available on the internet") {
            Some(OutputEvent::Up(address.clone()))
        } else if line.starts_with("https://login.tailscale.com/") {
            // Funnel is not enabled yet, and the program waits until the owner has opened this link.
            Some(OutputEvent::Trouble(Phrase::new("tunnel-tailscale-enable").with("url", printable(line))))
        } else if line.contains("--operator=") {
            // The program adds this advice to a refusal only on the systems where it helps, which Windows is not.
            Some(OutputEvent::Trouble(Phrase::new("tunnel-tailscale-operator")))
        } else if ["https://", "|--", "Press Ctrl+C", "try `"].iter().any(|start| line.starts_with(start)) {
            None
        } else {
            Some(OutputEvent::Remark(line.to_owned()))
        }
    };
    Ok(Plan {
        launch: launch.with_arguments(["funnel", &options.origin]),
        read_line: Box::new(read_line),
        status_poll: None,
    })
}

fn own_address(launch: &Launch, options: &TunnelOptions) -> Result<TunnelAddress, Phrase> {
    let launch = Launch { streams: Streams::Separate, ..launch.clone().with_arguments(["status", "--json"]) };
    let output = onputer_process::capture(&launch, Instant::now() + STATUS_TIME, MAX_STATUS_BYTES)
        .map_err(|error| attempt::ended(options, &error.to_string()))?;
    // When Tailscale's service is not running there is no JSON, and the error output says how to start the service.
    let Status { state, this_computer } = serde_json::from_slice(&output.stdout)
        .map_err(|_| attempt::ended(options, &String::from_utf8_lossy(&output.stderr)))?;
    let name = match this_computer {
        Some(node) if state == "Running" => node.name,
        _ => return Err(Phrase::new("tunnel-tailscale-login")),
    };
    TunnelAddress::at(&format!("https://{}", name.trim_end_matches('.'))).ok_or(Phrase::new("tunnel-tailscale-no-name"))
}
