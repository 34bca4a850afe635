//! The config file: reading it, checking it and replacing it. Unknown keys are kept.

mod change;
mod settings;
pub mod tunnel;

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use onputer_base::text::{Text, nearest};
use onputer_base::{platform, secret};
use serde_json::{Map, Value};

pub use change::{PathList, SettingChange};
pub use settings::{Config, MAX_RETENTION_DAYS, MAX_ROOTS};

/// The endpoint for chats and coding agents. Programs use `/mcp`.
pub const COMPACT_PATH: &str = "/compact/mcp";
const MAX_FILE_BYTES: u64 = 1024 * 1024;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct ConfigError {
    path: PathBuf,
    problem: String,
}

/// The file as it is written, not yet checked.
pub struct ConfigFile {
    pub path: PathBuf,
    keys: Map<String, Value>,
    /// The keys as they are on the disk. `None` if the file does not exist yet.
    stored: Option<Map<String, Value>>,
    modified: Option<SystemTime>,
}

impl ConfigFile {
    /// A file that does not exist yet is drafted with the defaults.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let failed = |problem: String| ConfigError { path: path.to_owned(), problem };
        let absolute = std::path::absolute(path).map_err(|error| failed(error.to_string()))?;
        // The time is taken before the content, so that an edit in between shows as a change at the next look.
        let modified = modified_time(path);
        match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { path: absolute, keys: settings::draft(), stored: None, modified: None });
            }
            Ok(metadata) if !metadata.is_file() => {
                return Err(failed("is not a file; name the config file itself".into()));
            }
            Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
                return Err(failed("is above the limit of 1 MiB".into()));
            }
            Ok(_) | Err(_) => {}
        }
        let bytes = fs::read(path).map_err(|error| failed(error.to_string()))?;
        let text = Text::decode(&bytes, None).map_err(|_| failed("is not UTF-8 text; save it as UTF-8".into()))?;
        let keys = match serde_json::from_str(&text.content) {
            Ok(Value::Object(keys)) => keys,
            Ok(_) => return Err(failed("must hold one JSON object; see config.example.json".into())),
            Err(error) => {
                let hint =
                    if error.to_string().contains("escape") { r"; write a Windows path with / or \\" } else { "" };
                return Err(failed(format!("is not valid JSON ({error}){hint}")));
            }
        };
        Ok(Self { path: absolute, stored: Some(keys.clone()), keys, modified })
    }

    pub fn exists(&self) -> bool {
        self.stored.is_some()
    }

    /// Whether the keys and the time of the file are both the same. A file that was only saved again counts as changed,
    /// so that the owner can have the files that it names read anew.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.stored == other.stored && self.modified == other.modified
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    pub fn connection_path(&self) -> PathBuf {
        self.folder().join("connection.txt")
    }

    pub fn address_path(&self) -> PathBuf {
        self.folder().join("address.json")
    }

    /// The log of a server that `onputer stdio` has started.
    pub fn stdio_log_path(&self) -> PathBuf {
        self.folder().join("stdio.log")
    }

    /// The log of a server that has started at login.
    pub fn background_log_path(&self) -> PathBuf {
        self.folder().join("background.log")
    }

    pub fn clients_lock_path(&self) -> PathBuf {
        self.folder().join("stdio-clients.lock")
    }

    pub fn start_lock_path(&self) -> PathBuf {
        self.folder().join("stdio-start.lock")
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.to_owned(), value.into());
    }

    /// The entries of `roots`, whether or not they are valid.
    pub fn roots(&self) -> Vec<String> {
        self.keys.get("roots").and_then(|roots| serde_json::from_value(roots.clone()).ok()).unwrap_or_default()
    }

    /// The chosen tunnel. A missing or invalid key means none.
    pub fn tunnel(&self) -> tunnel::Choice {
        self.keys.get("tunnel").and_then(|name| name.as_str()?.parse().ok()).unwrap_or_default()
    }

    /// Makes a token if there is none.
    pub fn ensure_token(&mut self) {
        if !self.exists() || !self.keys.contains_key("token") {
            self.set("token", secret::generate());
        }
    }

    pub fn check(&self) -> Result<Config, ConfigError> {
        Config::new(&self.keys, self.folder()).map_err(|problem| self.error(problem))
    }

    pub fn error(&self, problem: String) -> ConfigError {
        ConfigError { path: self.path.clone(), problem }
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for key in self.keys.keys().filter(|key| !settings::KEYS.contains(&key.as_str())) {
            let mut warning = format!("the config key {key:?} is unknown and has no effect");
            if let Some(name) = nearest::names(key, settings::KEYS).first() {
                warning += &format!("; did you mean \"{name}\"?");
            }
            warnings.push(warning);
        }
        warnings
    }

    /// Replaces the file in one step, if anything has changed. The caller must have called `check` first.
    pub fn save(&mut self) -> Result<(), ConfigError> {
        if self.stored.as_ref() == Some(&self.keys) {
            return Ok(());
        }
        // Someone who keeps the file elsewhere, behind a link, keeps the link.
        let target = dunce::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        let text = format!("{:#}\n", Value::Object(self.keys.clone()));
        let saved = platform::create_private_folder(self.folder())
            .and_then(|()| platform::replace_file(&target, text.as_bytes(), platform::create_secret_file));
        saved.map_err(|error| self.error(format!("cannot be saved: {error}")))?;
        self.stored = Some(self.keys.clone());
        self.modified = modified_time(&self.path);
        Ok(())
    }
}

fn modified_time(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
