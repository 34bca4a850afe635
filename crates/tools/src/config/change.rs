//! One change of the settings, made in the file as it is at that moment, so that it undoes nobody's edit.

use std::path::{Path, PathBuf};

use onputer_base::platform::{self, expand_home};
use onputer_process::network::Host;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tunnel::Choice;
use super::{ConfigError, ConfigFile};

/// An editor that saves between our reading and our writing has the change made anew, this many times.
const ATTEMPTS: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PathList {
    #[default]
    Roots,
    SandboxRead,
    SandboxWrite,
}

pub enum SettingChange {
    AddPath(PathList, String),
    RemovePath(PathList, PathBuf),
    AddHost(Host),
    RemoveHost(Host),
    AllowCommands(bool),
    EnableSandbox(bool),
    Tunnel(Choice),
    RetentionDays(u32),
    StoreBytes(u64),
}

impl ConfigFile {
    /// Saves the changes, unless the file is broken or would be. Waits while a stdio client is changing the file.
    pub fn change(path: &Path, changes: &[SettingChange]) -> Result<(), ConfigError> {
        let file = Self::load(path)?;
        let turn = platform::create_private_file(&file.start_lock_path()).and_then(|lock| lock.lock().map(|()| lock));
        let _turn = turn.map_err(|error| file.error(format!("cannot be locked: {error}")))?;
        for _ in 0..ATTEMPTS {
            let mut file = Self::load(path)?;
            if !file.exists() {
                return Err(file.error("does not exist any more".to_owned()));
            }
            file.check()?;
            changes.iter().for_each(|change| file.apply(change));
            file.check()?;
            if Self::load(path)?.is_same_as(&file) {
                return file.save();
            }
        }
        Err(file.error("is being changed by another program".to_owned()))
    }

    /// Whether the meaning of a path in the file depends on the current directory.
    pub fn has_relative_paths(&self) -> bool {
        let keys = Value::Object(self.keys.clone());
        let mut paths = vec![&keys["historyDir"]];
        for list in [&keys["roots"], &keys["skillRoots"], &keys["sandbox"]["read"], &keys["sandbox"]["write"]] {
            if let Value::Array(listed) = list {
                paths.extend(listed);
            }
        }
        if let Value::Array(entries) = &keys["owngit"] {
            for entry in entries {
                paths.extend([&entry["root"], &entry["passwordFile"], &entry["credentialFile"]]);
            }
        }
        paths.into_iter().filter_map(Value::as_str).any(|path| expand_home(Path::new(path)).is_relative())
    }

    /// The file must have passed its check, so that each key has its type.
    fn apply(&mut self, change: &SettingChange) {
        let is_path =
            |entry: &str, path: &Path| std::path::absolute(expand_home(Path::new(entry))).is_ok_and(|own| own == path);
        let is_host = |entry: &str, host: &Host| entry.parse().is_ok_and(|own: Host| own == *host);
        match change {
            SettingChange::AddPath(list, path) => {
                add(self.path_list(*list), path, |entry| is_path(entry, Path::new(path)))
            }
            SettingChange::RemovePath(list, path) => remove(self.path_list(*list), |entry| is_path(entry, path)),
            SettingChange::AddHost(host) => {
                add(self.sandbox_key("hosts"), &host.to_string(), |entry| is_host(entry, host))
            }
            SettingChange::RemoveHost(host) => remove(self.sandbox_key("hosts"), |entry| is_host(entry, host)),
            SettingChange::AllowCommands(are_allowed) => self.set("allowCommands", *are_allowed),
            SettingChange::EnableSandbox(is_enabled) => *self.sandbox_key("enabled") = json!(is_enabled),
            SettingChange::Tunnel(choice) => self.set("tunnel", choice.to_string()),
            SettingChange::RetentionDays(days) => self.set("historyRetentionDays", *days),
            SettingChange::StoreBytes(bytes) => self.set("snapshotMaxBytes", *bytes),
        }
    }

    fn path_list(&mut self, list: PathList) -> &mut Value {
        match list {
            PathList::Roots => self.keys.entry("roots").or_insert(Value::Null),
            PathList::SandboxRead => self.sandbox_key("read"),
            PathList::SandboxWrite => self.sandbox_key("write"),
        }
    }

    fn sandbox_key(&mut self, key: &str) -> &mut Value {
        let sandbox = self.keys.entry("sandbox").or_insert(Value::Null);
        if !sandbox.is_object() {
            *sandbox = json!({});
        }
        &mut sandbox[key]
    }
}

fn entries(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap_or_default()
}

fn add(list: &mut Value, new: &str, is_the_same: impl Fn(&str) -> bool) {
    let mut entries = entries(list);
    if !entries.iter().any(|entry| is_the_same(entry)) {
        entries.push(new.to_owned());
    }
    *list = entries.into();
}

fn remove(list: &mut Value, is_it: impl Fn(&str) -> bool) {
    let mut entries = entries(list);
    entries.retain(|entry| !is_it(entry));
    *list = entries.into();
}
