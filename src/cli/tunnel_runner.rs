//! The tunnel of a running server: starting it, and telling the owner what to give a chat.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use onputer_base::access::Level;
use onputer_base::locale::Phrase;
use onputer_base::text::printable;
use onputer_tools::config::tunnel::{Provider, is_temporary_address};
use onputer_tools::config::{COMPACT_PATH, Config, ConfigFile};
use onputer_tools::connections::{AddError, Grant, Role};
use onputer_tools::services::Services;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::language;
use super::last_run::{Run, TunnelRecord};
use super::status_messages::{tell, warn};
use crate::tunnel::{State, Tunnel, TunnelAddress, TunnelOptions};

const OPENAI_ROLE: &str = "tunnel openai";
const OPENAI_NAME: &str = "ChatGPT (OpenAI tunnel)";
/// The access that OpenAI's tunnel has until the owner changes its connection.
const OPENAI_ACCESS: Level = Level::Guarded;

pub struct TunnelRunner {
    provider: Option<Provider>,
    tunnel: Option<Tunnel>,
    state: State,
    /// The last address that this tunnel has had. It stays in force while the tunnel is down.
    pub address: Option<String>,
    /// The last address that the owner was given, perhaps in an earlier run.
    announced: Option<String>,
    mode: TunnelMode,
    closing: CancellationToken,
    running: TaskTracker,
}

enum TunnelMode {
    /// The server runs the tunnel that its config asks for.
    RunTunnel,
    /// A server for stdio clients starts no tunnel, because with no window nobody would see its address, or that there
    /// is one. It passes the last run's record on, so that the chats of that tunnel do not seem dead meanwhile.
    PassOn(Option<TunnelRecord>),
}

impl TunnelRunner {
    /// No tunnel is started until `follow` is called.
    pub fn new(last: Run, is_for_stdio: bool, closing: CancellationToken, running: TaskTracker) -> Self {
        Self {
            provider: None,
            tunnel: None,
            state: State::Starting,
            address: None,
            announced: last.tunnel.as_ref().and_then(|record| record.address.clone()),
            mode: if is_for_stdio { TunnelMode::PassOn(last.tunnel) } else { TunnelMode::RunTunnel },
            closing,
            running,
        }
    }

    /// Starts, ends or replaces the tunnel, if the config asks for another than there is.
    pub fn follow(&mut self, config: &Config, file: &ConfigFile, services: &Services) {
        if config.tunnel.0 == self.provider || matches!(self.mode, TunnelMode::PassOn(_)) {
            return;
        }
        self.provider = config.tunnel.0;
        self.tunnel = None;
        self.address = None;
        self.state = State::Starting;
        let Some(provider) = self.provider else { return };
        let token = match provider {
            Provider::Openai => openai_token(services).map(Some),
            Provider::Cloudflared | Provider::Ngrok | Provider::Tailscale => Ok(None),
        };
        match token {
            Ok(token) => {
                let options = TunnelOptions {
                    provider,
                    origin: config.local_origin(),
                    token,
                    folder: file.folder().to_owned(),
                    programs: services.programs.clone(),
                    redactor: services.redactor.clone(),
                };
                self.tunnel = Some(Tunnel::start(options, &self.closing, &self.running));
            }
            Err(error) => {
                self.state = State::Down(Phrase::verbatim(error));
                self.announce(services);
            }
        }
    }

    /// Waits for `patience` at most, and says whether the tunnel's state has changed.
    pub fn has_news(&mut self, patience: Duration) -> bool {
        let Some(tunnel) = &self.tunnel else {
            thread::sleep(patience);
            return false;
        };
        let Some(state) = tunnel.next_state(patience) else { return false };
        if state == self.state {
            return false;
        }
        if let State::Up(TunnelAddress::Address(address)) = &state {
            self.address = Some(address.clone());
        }
        self.state = state;
        true
    }

    /// `None` if there is no tunnel.
    pub fn status(&self) -> Option<Phrase> {
        let provider = self.provider?;
        Some(match &self.state {
            State::Starting => Phrase::new("tunnel-starting").with("provider", provider),
            State::Up(TunnelAddress::Address(address)) => {
                Phrase::new("tunnel-url").with("url", format!("{address}{COMPACT_PATH}"))
            }
            State::Up(TunnelAddress::Id(id)) => Phrase::new("tunnel-id").with("id", id).with("name", OPENAI_NAME),
            State::Down(cause) => Phrase::new("tunnel-down").with("provider", provider).around("cause", cause.clone()),
        })
    }

    pub fn fault(&self) -> Option<Phrase> {
        if matches!(self.state, State::Down(_)) { self.status() } else { None }
    }

    pub fn record(&self) -> Option<TunnelRecord> {
        if let TunnelMode::PassOn(record) = &self.mode {
            return record.clone();
        }
        let problem = if matches!(self.state, State::Up(_)) { None } else { self.status() };
        Some(TunnelRecord {
            provider: self.provider?,
            address: self.address.clone().or_else(|| self.announced.clone()),
            problem: problem.map(|problem| problem.to_string()),
        })
    }

    /// Tells the owner of the present state.
    pub fn announce(&mut self, services: &Services) {
        let Some(status) = self.status() else { return };
        match &self.state {
            State::Starting => tell(&status),
            State::Down(_) => warn(&status),
            State::Up(reached_at) => {
                // The address is printed even to a pipe: it is no secret, and a script may be waiting for it.
                say!("\n{}\n", status.in_language(language::of_output()));
                let TunnelAddress::Address(address) = reached_at else { return };
                let before = self.announced.replace(address.clone());
                if before.as_ref() == Some(address) {
                    return;
                }
                if let Some(before) = before {
                    warn(&Phrase::new("tunnel-address-changed").with("before", before));
                }
                let stranded = stranded_chats(services, address);
                if !stranded.is_empty() {
                    warn(&Phrase::new("tunnel-stranded").with("names", stranded.join(", ")));
                }
                if is_temporary_address(address) {
                    tell(&Phrase::new("tunnel-temporary-address"));
                }
            }
        }
    }
}

/// A token for OpenAI's tunnel. Its connection lasts from run to run, with what the owner has made of it. The token is
/// new each time, so it need not be stored.
fn openai_token(services: &Services) -> Result<String, AddError> {
    let workspaces = services.workspaces.iter().map(|workspace| workspace.root().to_owned()).collect();
    let role = Role { key: OPENAI_ROLE.to_owned(), access: OPENAI_ACCESS, workspaces };
    let id = services.connections.for_role(&role, OPENAI_NAME, Timestamp::now())?;
    Ok(services.connections.renew_token(&id)?)
}

/// The names of the chats that have signed in only at other addresses than this one.
fn stranded_chats(services: &Services, address: &str) -> Vec<String> {
    let mut grants = services.connections.connections(Timestamp::now()).unwrap_or_default();
    grants.retain(|grant| grant.issuer().is_some());
    let names = |grants: Vec<Grant>| BTreeSet::from_iter(grants.iter().map(|grant| printable(&grant.name)));
    let (here, elsewhere) = grants.into_iter().partition(|grant| grant.issuer() == Some(address));
    names(elsewhere).difference(&names(here)).map(|name| format!("\"{name}\"")).collect()
}
