//! What the owner needs in order to connect: `connection.txt` and the banner.

use std::io::{self, IsTerminal};

use super::Failure;
use crate::{
    config::{COMPACT_PATH, Config, ConfigFile},
    http::PairingNotice,
    platform, secret,
    text::printable,
};

const SECRECY: &str = "The token gives full access to this computer. Keep it, this text and the config file secret.\n\
    `onputer connections add` makes a token with less access.\n";

fn for_chats(config: &Config) -> String {
    let (url, token) = (format!("{}{COMPACT_PATH}", config.local_origin()), &config.token);
    let remote = match &config.public_url {
        Some(public) => format!(
            "For a web chat, which signs in with OAuth:\n{public}{COMPACT_PATH}\n\nFor one that cannot:\n{public}{COMPACT_PATH}/{token}"
        ),
        None => format!(
            "A web chat needs an HTTPS tunnel to port {}. Start one, then restart with --public-url https://<its host>,\n\
             which allows that host (as allowedHosts does) and shows the public URLs here.",
            config.port
        ),
    };
    format!(
        "For a coding agent on this computer, with the header \"Authorization: Bearer {token}\":\n{url}\n\n\
         For one that cannot send a header:\n{url}/{token}\n\n{remote}\n"
    )
}

/// Scripts read the first twelve lines by number, so what is for programs comes first here.
fn details(config: &Config) -> String {
    let (url, token) = (format!("{}/mcp", config.local_origin()), &config.token);
    let public = match &config.public_url {
        Some(public) => format!("Public URL:\n{public}/mcp\n\nPublic token URL:\n{public}/mcp/{token}\n\n"),
        None => String::new(),
    };
    format!(
        "onputer connection\n\nServer URL: {url}\n\nBearer token:\n{token}\n\nHeader:\nAuthorization: Bearer {token}\n\n\
         Token URL, for a client that cannot send a header:\n{url}/{token}\n\n{public}\
         Those answer in JSON, for programs. Give a model one of these, which answer in far fewer bytes.\n\n{}\n{SECRECY}",
        for_chats(config)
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
        say!("\n{}\nPrograms that want JSON use /mcp in place of {COMPACT_PATH}.\n{SECRECY}", for_chats(config));
    }
}

/// Returns the code of the one-time link, which only a terminal is shown.
pub fn show_console(config: &Config) -> Option<String> {
    let (url, code) =
        (format!("{}/console", config.local_origin()), io::stdout().is_terminal().then(secret::generate_short));
    match code.as_ref().filter(|_| config.console) {
        Some(code) => say!("Console (the link signs you in once):\n{url}/sign-in?code={code}\n"),
        None if config.console => say!("Console: {url}"),
        None => {}
    }
    code
}

pub fn show_pairing(PairingNotice { code, client_name, redirect_host }: &PairingNotice) {
    say!("\n\"{client_name}\" at {redirect_host} asks to connect. If that is you, type this on its consent page:");
    say!("\n    Pairing code (연결 코드): {code}\n");
}
