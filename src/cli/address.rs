//! Where the server could be reached when it last ran, for the commands that talk to it or about it.

use serde::{Deserialize, Serialize};

use crate::{
    config::{Config, ConfigFile},
    platform,
    tunnel::{Choice, Provider},
};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Address {
    v: u32,
    port: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tunnel: Option<TunnelRecord>,
    /// It was started for stdio clients.
    #[serde(default, skip_serializing_if = "crate::omit::is_false")]
    for_stdio: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TunnelRecord {
    pub provider: Provider,
    /// The last that it had.
    pub address: Option<String>,
    /// Why it does not work, if it does not.
    pub problem: Option<String>,
}

/// The server can do without this file, so a failure is only logged.
pub fn save(file: &ConfigFile, port: u16, tunnel: Option<TunnelRecord>, for_stdio: bool) {
    let text = serde_json::json!(Address { v: FORMAT_VERSION, port, tunnel, for_stdio }).to_string();
    let path = file.address_path();
    if let Err(error) = platform::replace_file(&path, text.as_bytes(), platform::create_secret_file) {
        tracing::warn!("cannot write {}: {error}", path.display());
    }
}

fn load(file: &ConfigFile) -> Option<Address> {
    let address: Address = serde_json::from_slice(&std::fs::read(file.address_path()).ok()?).ok()?;
    if address.v == FORMAT_VERSION { Some(address) } else { None }
}

/// The port of the last start, for a config that lets the system choose one.
pub fn last_port(file: &ConfigFile) -> Option<u16> {
    load(file).map(|address| address.port)
}

/// Where a command finds the server, if it runs.
pub fn last_origin(config: &Config, file: &ConfigFile) -> String {
    let mut config = config.clone();
    config.port = last_port(file).unwrap_or(config.port);
    config.local_origin()
}

pub fn was_for_stdio(file: &ConfigFile) -> bool {
    load(file).is_some_and(|address| address.for_stdio)
}

pub fn last_tunnel(file: &ConfigFile) -> Option<TunnelRecord> {
    load(file)?.tunnel
}

/// The config with the tunnel of the last run, which a flag may have chosen, and with its address.
pub fn with_last_tunnel(mut config: Config, file: &ConfigFile) -> Config {
    if let Some(TunnelRecord { provider, address, .. }) = last_tunnel(file) {
        config.tunnel = Choice(Some(provider));
        if provider.has_address() {
            config.public_url = address;
        }
    }
    config
}
