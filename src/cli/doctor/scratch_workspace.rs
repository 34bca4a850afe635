//! A scratch folder inside a root, with the real tools working on it. They have a history of their own, so a running
//! server is not disturbed and the owner's history stays as it is.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use jiff::Timestamp;
use onputer_base::access::{Caller, Level};
use onputer_base::{platform, secret};
use onputer_tools::config::{Config, ConfigFile};
use onputer_tools::services::{Roots, Services};
use onputer_tools::{Dispatcher, Format, Sender, ToolError};
use onputer_workspace::canonical;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::cli::Failure;

pub struct ScratchWorkspace {
    dispatcher: Dispatcher,
    /// The scratch folder, which is the only workspace here.
    pub folder: PathBuf,
    /// A folder outside the workspace, which holds the history of the trial.
    pub own_folder: PathBuf,
}

/// Gives `work` a scratch workspace in `root`, and removes it afterwards. An error says what to do.
pub fn with(root: &Path, config: &Config, work: impl FnOnce(&ScratchWorkspace)) -> Result<(), String> {
    let name = format!("onputer-doctor-{}", hex::encode(secret::random::<4>()));
    let folder = root.join(&name);
    let own_folder = env::temp_dir().join(name + "-history");
    fs::create_dir(&folder).map_err(|error| unwritable(root, &error))?;
    let worked = match ScratchWorkspace::open(&folder, &own_folder, config) {
        Ok(scratch) => {
            work(&scratch);
            Handle::current().block_on(scratch.dispatcher.shut_down());
            Ok(())
        }
        Err(error) => {
            Err(format!("the tools cannot start ({error}); check that {} can be written", env::temp_dir().display()))
        }
    };
    // Both folders are removed whatever has failed, and the first failure is reported.
    let removed = remove(&folder);
    let own_removed = remove(&own_folder);
    worked.and(removed).and(own_removed)
}

fn unwritable(root: &Path, error: &io::Error) -> String {
    let also = if cfg!(windows) {
        ", and let onputer through Controlled folder access in Windows Security"
    } else if cfg!(target_os = "macos") {
        ", and give your terminal access to it under Privacy & Security"
    } else {
        ""
    };
    format!("no folder can be made in {} ({error}); give your user the right to write there{also}", root.display())
}

fn remove(folder: &Path) -> Result<(), String> {
    match platform::retry(|| fs::remove_dir_all(folder), platform::is_in_use) {
        Err(error) if folder.exists() => {
            Err(format!("{} cannot be removed ({error}); delete it yourself", folder.display()))
        }
        Ok(()) | Err(_) => Ok(()),
    }
}

impl ScratchWorkspace {
    fn open(folder: &Path, own_folder: &Path, owners: &Config) -> Result<Self, Failure> {
        platform::create_private_folder(own_folder)?;
        let folder = canonical(folder)?;
        let mut file = ConfigFile::load(&own_folder.join("config.json"))?;
        file.set("roots", serde_json::to_value([&folder])?);
        file.ensure_token();
        let mut config = file.check()?;
        config.default_shell = owners.default_shell;
        config.sandbox = owners.sandbox.clone();
        let services = Services::open(&config, Roots::open(&config, &file)?)?;
        owners.root_paths().for_each(|root| services.programs.exclude_workspace(root));
        Ok(Self { dispatcher: Dispatcher::new(Arc::new(services)), folder, own_folder: own_folder.to_owned() })
    }

    /// A connection with guarded access to the scratch folder. It is stored beside the trial's own config.
    pub fn guarded_caller(&self) -> Result<Caller, Failure> {
        let connections = &self.dispatcher.services().connections;
        let now = Timestamp::now();
        let token = connections.add("doctor".to_owned(), Level::Guarded, vec![self.folder.clone()], now)?;
        Ok(connections.holder_of_fixed_token(token.as_bytes(), now)?.ok_or("the trial's connection is gone")?)
    }

    pub fn call<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T, String> {
        self.call_as(Caller::OWNER, tool, arguments).map_err(|error| error.to_string())
    }

    /// Calls a tool by the way that a client's call takes, from the parsing of its arguments to its JSON.
    pub fn call_as<T: DeserializeOwned>(&self, caller: Caller, tool: &str, arguments: Value) -> Result<T, ToolError> {
        let unexpected =
            |cause: String| ToolError { code: "unexpected".into(), message: format!("{tool}: {cause}"), details: None };
        let sender = Arc::new(Sender { caller, format: Format::Json, has_left: CancellationToken::new() });
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let reply = Handle::current().block_on(self.dispatcher.call(sender, tool, arguments));
        let reply = reply.map_err(|unknown| unexpected(unknown.to_string()))?;
        let result = reply.structured.unwrap_or(json!({}));
        if reply.error_code.is_some() {
            return Err(ToolError::deserialize(&result["error"]).unwrap_or_else(|_| unexpected(reply.text)));
        }
        T::deserialize(result).map_err(|error| unexpected(error.to_string()))
    }
}
