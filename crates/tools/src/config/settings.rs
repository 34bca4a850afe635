//! The keys, their defaults and their ranges.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use onputer_base::platform::expand_home;
use onputer_code::language_server::{Choice, Family};
use onputer_process::Shell;
use onputer_process::network::Host;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::tunnel;

const FORMAT_VERSION: u32 = 1;
pub const MAX_ROOTS: usize = 32;
pub const MAX_RETENTION_DAYS: u32 = 3650;
const MAX_SANDBOX_PATHS: usize = 100;
const MAX_SANDBOX_HOSTS: usize = 1000;
const MIN_TOKEN_CHARS: usize = 32;

pub const KEYS: [&str; 27] = [
    "version",
    "roots",
    "skillRoots",
    "host",
    "port",
    "token",
    "allowedHosts",
    "allowedOrigins",
    "allowCommands",
    "historyDir",
    "historyArtifactMaxBytes",
    "historyRetentionDays",
    "publicUrl",
    "tunnel",
    "readOnly",
    "maxCommands",
    "defaultShell",
    "undo",
    "snapshots",
    "snapshotMaxBytes",
    "sandbox",
    "languageServers",
    "languageServerWaitSeconds",
    "languageServerIdleSeconds",
    "console",
    "notifications",
    "owngit",
];
/// A new file is written with this many of the first `KEYS`.
const DRAFTED_KEYS: usize = 9;

/// The settings. Once they are checked, the paths are absolute, and the hosts and origins are in the form that requests
/// carry.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Config {
    version: u32,
    pub roots: Vec<PathBuf>,
    pub skill_roots: Vec<PathBuf>,
    pub host: String,
    pub port: u16,
    pub token: String,
    allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub allow_commands: bool,
    pub history_dir: PathBuf,
    pub history_artifact_max_bytes: usize,
    pub history_retention_days: u32,
    pub public_url: Option<String>,
    pub tunnel: tunnel::Choice,
    pub read_only: bool,
    pub max_commands: usize,
    pub default_shell: Shell,
    pub undo: bool,
    pub snapshots: bool,
    pub snapshot_max_bytes: u64,
    pub sandbox: SandboxSettings,
    pub language_servers: BTreeMap<Family, Choice>,
    pub language_server_wait_seconds: u64,
    pub language_server_idle_seconds: u64,
    pub console: bool,
    pub notifications: bool,
    pub owngit: Vec<Value>,
}

/// What a sandboxed command gets besides its workspace.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with `enabled`, `read`, `write` and `hosts`")]
pub struct SandboxSettings {
    pub enabled: bool,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub hosts: Vec<Host>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self { enabled: true, read: Vec::new(), write: Vec::new(), hosts: Vec::new() }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: FORMAT_VERSION,
            roots: Vec::new(),
            skill_roots: Vec::new(),
            host: "127.0.0.1".to_owned(),
            port: 8788,
            token: String::new(),
            allowed_hosts: ["localhost", "127.0.0.1", "[::1]"].map(str::to_owned).into(),
            allowed_origins: Vec::new(),
            allow_commands: true,
            history_dir: PathBuf::new(),
            history_artifact_max_bytes: 16 * 1024 * 1024,
            history_retention_days: 30,
            public_url: None,
            tunnel: tunnel::Choice::default(),
            read_only: false,
            max_commands: 8,
            default_shell: Shell::Default,
            undo: true,
            snapshots: true,
            snapshot_max_bytes: 10 << 30,
            sandbox: SandboxSettings::default(),
            language_servers: BTreeMap::new(),
            language_server_wait_seconds: 35,
            language_server_idle_seconds: 600,
            console: true,
            notifications: true,
            owngit: Vec::new(),
        }
    }
}

fn defaults() -> Map<String, Value> {
    serde_json::to_value(Config::default()).and_then(serde_json::from_value).unwrap_or_default()
}

pub fn draft() -> Map<String, Value> {
    defaults().into_iter().take(DRAFTED_KEYS).collect()
}

impl Config {
    /// Checks the keys of a file that lies in `folder`. An error says what to mend.
    pub(super) fn new(keys: &Map<String, Value>, folder: &Path) -> Result<Self, String> {
        let mut config = Self::parse(keys)?;
        if !keys.contains_key("roots") {
            return Err("has no \"roots\", which lists the folders to work in".to_owned());
        }
        config.check_ranges()?;
        if !keys.contains_key("historyDir") {
            config.history_dir = folder.join("history");
        }
        config.resolve_paths()?;
        config.normalize_addresses()?;
        Ok(config)
    }

    fn parse(keys: &Map<String, Value>) -> Result<Self, String> {
        if let Some(key) = KEYS.iter().find(|key| keys.get(**key).is_some_and(Value::is_null)) {
            return Err(format!("\"{key}\" cannot be null; remove the key to get its default"));
        }
        let config: Self = serde_path_to_error::deserialize(keys).map_err(|error| {
            // Only the end of serde's message is kept. Its start quotes the value, which could be a token in the wrong
            // place.
            let message = error.inner().to_string();
            let expected = match message.rsplit("expected ").next().unwrap_or_default() {
                "u16" => "a whole number up to 65535, without quotes or a decimal point",
                "u32" | "u64" | "usize" => "a whole number, without quotes or a decimal point",
                "a sequence" => "a list in square brackets",
                other => other,
            };
            format!("\"{}\" has the wrong type or range; expected {expected}", error.path())
        })?;
        if config.version != FORMAT_VERSION {
            return Err(format!("has format version {}, which needs a newer onputer", config.version));
        }
        Ok(config)
    }

    fn check_ranges(&self) -> Result<(), String> {
        // The first folder can be added in the console.
        within("the number of \"roots\"", self.roots.len(), usize::from(!self.console)..=MAX_ROOTS)?;
        within("the number of \"skillRoots\"", self.skill_roots.len(), 0..=MAX_ROOTS)?;
        within("the number of \"sandbox.hosts\"", self.sandbox.hosts.len(), 0..=MAX_SANDBOX_HOSTS)?;
        within("\"historyArtifactMaxBytes\"", self.history_artifact_max_bytes, 1 << 20..=1 << 28)?;
        within("\"historyRetentionDays\"", self.history_retention_days, 0..=MAX_RETENTION_DAYS)?;
        within("\"maxCommands\"", self.max_commands, 1..=256)?;
        within("\"languageServerWaitSeconds\"", self.language_server_wait_seconds, 1..=35)?;
        within("\"languageServerIdleSeconds\"", self.language_server_idle_seconds, 1..=86_400)?;
        if self.token.encode_utf16().count() < MIN_TOKEN_CHARS {
            return Err(format!(
                "\"token\" needs at least {MIN_TOKEN_CHARS} characters; remove the key to have one made"
            ));
        }
        Ok(())
    }

    /// Expands `~`, and makes each path absolute.
    fn resolve_paths(&mut self) -> Result<(), String> {
        for path in self.roots.iter_mut().chain(&mut self.skill_roots).chain([&mut self.history_dir]) {
            *path = std::path::absolute(expand_home(path))
                .map_err(|_| "a path in \"roots\", \"skillRoots\" or \"historyDir\" is empty")?;
        }
        let SandboxSettings { read, write, .. } = &mut self.sandbox;
        within("the number of paths in \"sandbox\"", read.len() + write.len(), 0..=MAX_SANDBOX_PATHS)?;
        for path in read.iter_mut().chain(write) {
            *path = std::path::absolute(expand_home(path)).map_err(|_| "a path in \"sandbox\" is empty")?;
            if path.parent().is_none() {
                return Err("\"sandbox\" cannot add the whole computer; name the folders that are needed".to_owned());
            }
        }
        for (family, Choice(words)) in &mut self.language_servers {
            let Some(program) = words.first_mut() else { continue };
            let path = expand_home(Path::new(program));
            if !path.is_absolute() && path.iter().count() != 1 {
                return Err(format!(
                    "the program of \"languageServers.{family}\" must be a name on PATH, or a whole path"
                ));
            }
            *program = path.display().to_string();
        }
        Ok(())
    }

    /// Puts hosts and origins into the form that requests carry, so that they can be compared as text.
    fn normalize_addresses(&mut self) -> Result<(), String> {
        self.allowed_hosts = self.allowed_hosts.iter().map(|host| host_name(host)).collect();
        for origin in &mut self.allowed_origins {
            let url = Url::parse(origin)
                .map_err(|_| format!("{origin:?} in \"allowedOrigins\" is not a URL such as https://example.com"))?;
            // A browser extension's origin has no standard form, so it stays as written.
            if url.origin().is_tuple() {
                *origin = url.origin().ascii_serialization();
            }
        }
        if let Some(public_url) = &mut self.public_url {
            *public_url = https_origin(public_url)
                .ok_or("\"publicUrl\" (--public-url) must be an https origin, such as https://name.example")?;
        }
        Ok(())
    }

    pub fn changed_keys(&self, other: &Self) -> Vec<&'static str> {
        let [own, other] = [self, other].map(|config| serde_json::to_value(config).unwrap_or_default());
        KEYS.into_iter().filter(|key| own[key] != other[key]).collect()
    }

    pub fn needs_restart(key: &str) -> bool {
        matches!(key, "host" | "port" | "historyDir" | "undo" | "snapshots")
    }

    /// This config, with the keys that need a restart as they were at the start.
    pub fn short_of_a_restart(self, at_start: &Self) -> Self {
        let Self { host, port, history_dir, undo, snapshots, .. } = at_start.clone();
        Self { host, port, history_dir, undo, snapshots, ..self }
    }

    /// Snapshots serve only the undo, so they are off when it is.
    pub fn takes_snapshots(&self) -> bool {
        self.snapshots && self.undo
    }

    pub fn root_paths(&self) -> impl Iterator<Item = &Path> {
        self.roots.iter().map(PathBuf::as_path)
    }

    pub fn bind_address(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    /// Where a client on this computer reaches the server.
    pub fn local_origin(&self) -> String {
        let host = match self.bind_address() {
            "0.0.0.0" => "127.0.0.1".to_owned(),
            "::" => "[::1]".to_owned(),
            address if address.contains(':') => format!("[{address}]"),
            name => name.to_owned(),
        };
        format!("http://{host}:{}", self.port)
    }

    /// Whether a request may name this host. `name` must be in lowercase, and have no port.
    pub fn allows_host(&self, name: &str) -> bool {
        self.allowed_hosts.iter().any(|allowed| allowed == name)
            || self.public_url.as_deref().is_some_and(|public| host_name(public) == name)
    }
}

fn within<T: PartialOrd + Display>(what: &str, value: T, range: RangeInclusive<T>) -> Result<(), String> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(format!("{what} must be {} to {}, not {value}", range.start(), range.end()))
    }
}

/// The host in an entry of `allowedHosts`. People paste whole URLs, so the scheme, the port and the path are dropped.
fn host_name(entry: &str) -> String {
    let rest = entry.trim().rsplit("://").next().unwrap_or_default();
    // The second form is for an IPv6 address that was written without its brackets.
    for url in [format!("http://{rest}"), format!("http://[{rest}]")] {
        if let Ok(url) = Url::parse(&url)
            && let Some(host) = url.host_str()
        {
            return host.to_owned();
        }
    }
    entry.to_lowercase()
}

/// The origin of an https URL. The URL may end with an endpoint's path, since that is the one that people have at hand.
fn https_origin(text: &str) -> Option<String> {
    let url = Url::parse(text.trim()).ok()?;
    let is_bare = matches!(url.path().trim_end_matches('/'), "" | "/mcp" | super::COMPACT_PATH)
        && url.query().is_none()
        && url.username().is_empty()
        && url.password().is_none();
    if url.scheme() == "https" && is_bare { Some(url.origin().ascii_serialization()) } else { None }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_example_shows_every_key_at_its_default() {
        let mut expected = defaults();
        assert_eq!(expected.keys().collect::<Vec<_>>(), KEYS);
        // A token in the example would be everyone's token, and the other two have no default to write down.
        expected.retain(|key, _| !["token", "historyDir", "publicUrl"].contains(&key.as_str()));
        expected["roots"] = json!(["~/projects/my-app"]);
        assert_eq!(
            include_str!("../../../../config.example.json").replace("\r\n", "\n"),
            format!("{:#}\n", Value::Object(expected))
        );
    }

    #[test]
    fn the_manual_has_every_key() {
        let manual = include_str!("../../../../docs/reference/configuration.md");
        assert_eq!(KEYS.iter().find(|key| !manual.contains(&format!("| `{key}` |"))), None);
    }

    #[test]
    fn allowed_hosts_ignore_case_scheme_and_port() {
        let entries = ["HTTPS://My.Tunnel.example:8443/mcp", "LocalHost:1", "::1", "[::1]:80"];
        assert_eq!(entries.map(host_name), ["my.tunnel.example", "localhost", "[::1]", "[::1]"]);
    }
}
