//! How the server last ran, for the commands that talk to it or about it. It is kept in `address.json`.

use std::path::PathBuf;

use onputer_base::omit::is_false;
use onputer_base::platform;
use onputer_journal::history;
use onputer_tools::config::tunnel::{Choice, Provider};
use onputer_tools::config::{Config, ConfigFile};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

/// Every field has a default, because earlier versions stored only the port.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub port: Option<u16>,
    /// The host and the history folder that the server uses. The config may name others by now, which wait for a
    /// restart.
    pub host: Option<String>,
    pub history_dir: Option<PathBuf>,
    /// The path of each workspace, with its id as the index. Only 0.4.0 stored it, and it is read to keep those ids.
    #[serde(skip_serializing)]
    pub workspaces: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tunnel: Option<TunnelRecord>,
    /// What `onputer undo` calls the server with. It ends with the run.
    pub command_line_token: Option<String>,
    /// Whether the server was started for stdio clients.
    #[serde(skip_serializing_if = "is_false")]
    pub for_stdio: bool,
    /// Whether the server was started at login.
    #[serde(skip_serializing_if = "is_false")]
    pub in_background: bool,
    /// Which build of onputer such a server is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// Whether the server was started with `--read-only`. The config's `readOnly` does not count here.
    #[serde(skip_serializing_if = "is_false")]
    pub read_only: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TunnelRecord {
    pub provider: Provider,
    /// The last address that the tunnel had.
    pub address: Option<String>,
    /// Why the tunnel does not work, if it does not.
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    #[serde(flatten)]
    run: Run,
}

impl Run {
    /// The record of the last run. It is empty if the server has never run, or if the file cannot be read.
    pub fn last(file: &ConfigFile) -> Self {
        let bytes = std::fs::read(file.address_path()).unwrap_or_default();
        match serde_json::from_slice(&bytes) {
            Ok(Stored { v: FORMAT_VERSION, run }) => run,
            _ => Self::default(),
        }
    }

    /// The server can do without this file, so a failure is only logged.
    pub fn save(self, file: &ConfigFile) {
        let path = file.address_path();
        let saved = serde_json::to_vec(&Stored { v: FORMAT_VERSION, run: self })
            .map_err(std::io::Error::from)
            .and_then(|bytes| platform::replace_file(&path, &bytes, platform::create_secret_file));
        if let Err(error) = saved {
            tracing::warn!("cannot write {}: {error}", path.display());
        }
    }

    /// Where a command finds the server, if it still runs.
    pub fn origin(&self, config: &Config) -> String {
        self.with_address(config.clone()).local_origin()
    }

    pub fn with_address(&self, mut config: Config) -> Config {
        config.port = self.port.unwrap_or(config.port);
        config.host = self.host.clone().unwrap_or(config.host);
        config
    }

    /// The config with this run's tunnel, which a flag may have chosen, and with that tunnel's address.
    pub fn with_tunnel(&self, mut config: Config) -> Config {
        if let Some(TunnelRecord { provider, address, .. }) = &self.tunnel {
            config.tunnel = Choice(Some(*provider));
            if provider.has_address() {
                config.public_url = address.clone();
            }
        }
        config
    }

    pub fn holds_history(&self, config: &Config) -> bool {
        history::is_in_use(self.history_dir.as_ref().unwrap_or(&config.history_dir))
    }
}
