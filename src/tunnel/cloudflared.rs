//! Cloudflare's quick tunnel. It needs no account, and has a new address at each start.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::Duration;

use onputer_base::http_client;
use onputer_base::locale::Phrase;
use onputer_process::{Inherited, Launch};
use serde::Deserialize;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::attempt::{self, OutputEvent, Plan, StatusPoll};
use super::{TunnelAddress, TunnelOptions};

/// The variables that the owner may have set for tunnels of their own, and that must not reach this one.
const FOREIGN_VARIABLES: &[&str] = &[
    // These would run a named tunnel.
    "TUNNEL_NAME",
    "TUNNEL_HOSTNAME",
    "TUNNEL_TOKEN",
    "TUNNEL_TOKEN_FILE",
    // These would publish something other than this server.
    "TUNNEL_BASTION",
    "TUNNEL_HELLO_WORLD",
    "TUNNEL_SOCKS",
    "TUNNEL_UNIX_SOCKET",
    // This would make a request from the internet look like one from this computer.
    "TUNNEL_HTTP_HOST_HEADER",
    // These would change the log, which at its debug level has each request's token.
    "TUNNEL_LOGLEVEL",
    "TUNNEL_LOGFILE",
    "TUNNEL_LOGDIRECTORY",
    "TUNNEL_LOG_OUTPUT",
    // This would insist on QUIC.
    "TUNNEL_POST_QUANTUM",
];
const INTERVAL_WHILE_DOWN: Duration = Duration::from_millis(250);
const INTERVAL_WHILE_UP: Duration = Duration::from_secs(5);
const REQUEST_TIME: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct QuickTunnel {
    hostname: String,
}

pub fn plan(launch: Launch, options: &TunnelOptions) -> Result<Plan, Phrase> {
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
    let metrics = free.map_err(|error| attempt::ended(options, &error.to_string()))?;
    let launch = Launch { inherited: Inherited::AllBut(FOREIGN_VARIABLES.into()), ..launch }
        // With an empty `--config`, no config is read. The rules in the owner's own config would outrank `--url`, and
        // publish other things.
        .with_arguments(["tunnel", "--config", "", "--no-autoupdate"])
        // Left alone, a quick tunnel uses QUIC only, and many networks block UDP. `auto` would fall back to HTTP/2, but
        // only after a series of failed tries with growing pauses.
        .with_arguments(["--protocol", "http2"])
        .with_arguments(["--metrics", &metrics.to_string(), "--url", &options.origin]);
    let (found, address) = watch::channel(None);
    let status_poll =
        StatusPoll { address, _asking: AbortOnDropHandle::new(tokio::spawn(keep_asking(metrics, found))) };
    Ok(Plan { launch, read_line: Box::new(read_line), status_poll: Some(status_poll) })
}

/// A line of cloudflared's log is a time, a level and a text. The error that ends the program is printed bare.
fn read_line(line: &str) -> Option<OutputEvent> {
    // Older versions give the status only in a line before their error, which says that the answer is not JSON.
    if line.contains("failed with status 429") || line.contains(r#"status_code="429"#) {
        return Some(OutputEvent::RateLimited);
    }
    match Vec::from_iter(line.splitn(3, ' '))[..] {
        [_, "DBG" | "INF" | "WRN", ..] => None,
        [_, "ERR" | "FTL", text] => Some(OutputEvent::Remark(text.to_owned())),
        _ => Some(OutputEvent::Remark(line.to_owned())),
    }
}

async fn keep_asking(metrics: SocketAddr, found: watch::Sender<Option<TunnelAddress>>) {
    loop {
        let address = ask(metrics).await;
        let interval = if address.is_some() { INTERVAL_WHILE_UP } else { INTERVAL_WHILE_DOWN };
        if *found.borrow() != address {
            found.send_replace(address);
        }
        tokio::time::sleep(interval).await;
    }
}

/// Gives the address only once cloudflared is ready. The tunnel has its name some seconds before it has a connection,
/// and a chat that tried it then would be refused.
async fn ask(metrics: SocketAddr) -> Option<TunnelAddress> {
    let base = Url::parse(&format!("http://{metrics}")).ok()?;
    let client = http_client::client(&base, REQUEST_TIME).ok()?;
    client.get(base.join("ready").ok()?).send().await.ok()?.error_for_status().ok()?;
    let answer = client.get(base.join("quicktunnel").ok()?).send().await.ok()?.bytes().await.ok()?;
    let QuickTunnel { hostname } = serde_json::from_slice(&answer).ok()?;
    TunnelAddress::at(&format!("https://{hostname}"))
}
