//! What the owner needs in order to connect: `connection.txt` and the banner.

mod synced_folder;

use std::io::{self, IsTerminal};
use std::path::Path;

use onputer_base::locale::{Language, Phrase};
use onputer_base::{platform, secret};
use onputer_tools::config::{COMPACT_PATH, Config, ConfigFile};
use onputer_tools::connections::PairingNotice;
use onputer_tools::services::NumberingFile;

use super::{Failure, complain, language, printable_path};

fn for_chats(config: &Config, language: Language) -> String {
    let at =
        |id, origin: &str| language.say(id).with("url", format!("{origin}{COMPACT_PATH}")).with("token", &config.token);
    let remote = match (&config.public_url, config.tunnel.0) {
        (Some(public), _) => at("banner-public", public),
        (None, Some(provider)) => language.say("banner-tunnel").with("provider", provider),
        (None, None) => language.say("banner-no-tunnel").with("port", config.port),
    };
    format!("{}\n\n{remote}\n", at("banner-local", &config.local_origin()))
}

/// The text of `connection.txt`. Scripts read its first twelve lines by number, so what is for programs comes first.
fn details(config: &Config) -> String {
    let url = format!("{}/mcp", config.local_origin());
    let token = &config.token;
    let public = match &config.public_url {
        Some(public) => format!("Public URL:\n{public}/mcp\n\nPublic token URL:\n{public}/mcp/{token}\n\n"),
        None => String::new(),
    };
    format!(
        "onputer connection\n\nServer URL: {url}\n\nBearer token:\n{token}\n\n\
         Header:\nAuthorization: Bearer {token}\n\n\
         Token URL, for a client that cannot send a header:\n{url}/{token}\n\n{public}\
         Those answer in JSON, for programs. Give a model one of these, which answer in far fewer bytes.\n\n{}\n{}\n",
        for_chats(config, Language::English),
        Language::English.say("banner-secrecy")
    )
}

pub fn write(file: &ConfigFile, config: &Config) -> Result<(), Failure> {
    let path = file.connection_path();
    platform::replace_file(&path, details(config).as_bytes(), platform::create_secret_file)
        .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

pub fn workspace(id: usize, root: &Path) -> Phrase {
    Phrase::new("banner-workspace").with("id", id).with("path", printable_path(root))
}

pub fn show(file: &ConfigFile, config: &Config) {
    let language = language::of_output();
    match NumberingFile::of(file).ids_of(config.root_paths()) {
        Ok(ids) => {
            for (id, root) in ids.into_iter().zip(&config.roots) {
                say!("{}", workspace(id, root).in_language(language));
            }
        }
        Err(error) => complain(&error.to_string()),
    }
    if config.read_only {
        say!("{}", language.say("banner-read-only"));
    }
    say!("{}", language.say("banner-details").with("path", printable_path(&file.connection_path())));
    // The token is shown only in a terminal, because any other output may be a log.
    if io::stdout().is_terminal() {
        say!("\n{}", for_chats(config, language));
        say!("{}", language.say("banner-programs").with("path", COMPACT_PATH));
        say!("{}\n", language.say("banner-secrecy"));
    }
    if let Some(warning) = synced_folder::warning(file, config) {
        complain(&warning.in_language(language::of_owner()).to_string());
    }
}

/// Shows the console's address. A terminal is shown a one-time link instead, and the code in that link is returned.
pub fn show_console(config: &Config) -> Option<String> {
    if !config.console {
        return None;
    }
    let language = language::of_output();
    let url = format!("{}/console", config.local_origin());
    if !io::stdout().is_terminal() {
        say!("{}", language.say("banner-console").with("url", url));
        return None;
    }
    let code = secret::generate_short();
    say!("{}\n", language.say("banner-console-link").with("url", format!("{url}/sign-in?code={code}")));
    Some(code)
}

/// Programs wait for these first two lines, so they are the same in every language.
pub fn show_ready(config: &Config) {
    say!("onputer {} (process {})", env!("CARGO_PKG_VERSION"), std::process::id());
    say!("onputer ready at {}/mcp\n{}", config.local_origin(), language::of_output().say("banner-stop"));
}

pub fn show_pairing(PairingNotice { code, number, client_name, redirect_host, .. }: &PairingNotice) {
    let language = language::of_output();
    let request = language.say("banner-asks-to-connect").with("name", client_name).with("host", redirect_host);
    let number = language.say("request-number").with("number", number);
    // One write keeps a code beside its own request when two come at once.
    say!("\n{request}\n\n    {}    ({number})\n", language.say("banner-pairing-code").with("code", code));
}
