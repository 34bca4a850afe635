//! Where the server listened when it last started, for the commands that talk to it.

use serde::{Deserialize, Serialize};

use crate::{config::ConfigFile, platform};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Address {
    v: u32,
    port: u16,
}

/// The server can do without this file, so a failure is only logged.
pub fn save(file: &ConfigFile, port: u16) {
    let text = serde_json::json!(Address { v: FORMAT_VERSION, port }).to_string();
    let path = file.address_path();
    if let Err(error) = platform::replace_file(&path, text.as_bytes(), platform::create_secret_file) {
        tracing::warn!("cannot write {}: {error}", path.display());
    }
}

/// The port of the last start, for a config that lets the system choose one.
pub fn last_port(file: &ConfigFile) -> Option<u16> {
    let address: Address = serde_json::from_slice(&std::fs::read(file.address_path()).ok()?).ok()?;
    if address.v == FORMAT_VERSION { Some(address.port) } else { None }
}
