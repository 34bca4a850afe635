//! What the owner needs in order to connect: `connection.txt` and the banner.

use std::io::{self, IsTerminal};

use super::Failure;
use crate::{
    config::{Config, ConfigFile},
    platform,
    text::printable,
};

/// Where a client on this computer reaches the server.
pub fn local_origin(config: &Config) -> String {
    let host = match config.host.trim_matches(['[', ']']) {
        "0.0.0.0" => "127.0.0.1".to_owned(),
        "::" => "[::1]".to_owned(),
        address if address.contains(':') => format!("[{address}]"),
        name => name.to_owned(),
    };
    format!("http://{host}:{}", config.port)
}

/// Scripts read the first twelve lines by number.
fn details(config: &Config) -> String {
    let (url, token) = (format!("{}/mcp", local_origin(config)), &config.token);
    let remote = match &config.public_url {
        Some(public) => format!(
            "Public URL, for a web chat (through your tunnel):\n{public}/mcp\n\nPublic token URL:\n{public}/mcp/{token}"
        ),
        None => format!(
            "A web chat needs an HTTPS tunnel to port {}. Start one, then restart with --public-url https://<its host>,\n\
             which allows that host (as allowedHosts does) and shows the public URLs here.",
            config.port
        ),
    };
    format!(
        "onputer connection\n\nServer URL: {url}\n\nBearer token:\n{token}\n\nHeader:\nAuthorization: Bearer {token}\n\n\
         Token URL, for a client that cannot send a header:\n{url}/{token}\n\n{remote}\n\n\
         The token gives full access to this computer. Keep it, this text and the config file secret.\n"
    )
}

pub fn write(file: &ConfigFile, config: &Config) -> Result<(), Failure> {
    let path = file.connection_path();
    platform::replace_file(&path, details(config).as_bytes(), platform::create_secret_file)
        .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

pub fn show(file: &ConfigFile, config: &Config) {
    for (id, root) in config.roots.iter().enumerate() {
        say!("Workspace {id}: {}", printable(&root.to_string_lossy()));
    }
    if config.read_only {
        say!("Read-only: no tool can change a file or run a command.");
    }
    say!("Connection details: {}", printable(&file.connection_path().to_string_lossy()));
    // Anything else may be a log.
    if io::stdout().is_terminal() {
        say!("\n{}", details(config));
    }
}
