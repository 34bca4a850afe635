//! The few variables that a confined program gets.

use std::path::Path;
use std::sync::LazyLock;

use onputer_workspace::nearly_canonical;

use super::toolchains::FOLDER_VARIABLES;
use super::view::View;
use crate::network::CommandNetwork;
use crate::user_environment::is_same_name;
use crate::{Inherited, Launch};

const PLAIN_VARIABLES: [&str; 16] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TZ",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_MESSAGES",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "DEVELOPER_DIR",
    "SDKROOT",
];
/// Programs on Windows do not start, or find nothing, without these.
const WINDOWS_VARIABLES: [&str; 20] = [
    "SystemRoot",
    "SystemDrive",
    "windir",
    "ComSpec",
    "PATHEXT",
    "OS",
    "PROCESSOR_ARCHITECTURE",
    "NUMBER_OF_PROCESSORS",
    "ProgramFiles",
    "ProgramFiles(x86)",
    "ProgramW6432",
    "CommonProgramFiles",
    "CommonProgramFiles(x86)",
    "CommonProgramW6432",
    "ProgramData",
    "ALLUSERSPROFILE",
    "USERNAME",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
];
/// Without these, Cargo and npm would try a network that is not there for a minute before they use what they have.
const CARGO_OFFLINE: &str = "CARGO_NET_OFFLINE";
const NPM_OFFLINE: &str = "npm_config_offline";
/// A confined program may have these without inheriting them, since onputer or the sandbox sets them.
const SET_ANYWAY: [&str; 14] = [
    CARGO_OFFLINE,
    NPM_OFFLINE,
    "npm_config_update_notifier",
    "PWD",
    "TMPDIR",
    "TEMP",
    "TMP",
    "TMPPREFIX",
    "XDG_CACHE_HOME",
    "GOCACHE",
    "npm_config_cache",
    "PROCESS_TREE_ID",
    "GIT_CONFIG_GLOBAL",
    "XDG_CONFIG_HOME",
];

static KEPT: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let of_this_system: &[&str] = if cfg!(windows) { &WINDOWS_VARIABLES } else { &[] };
    [&PLAIN_VARIABLES[..], &FOLDER_VARIABLES, of_this_system].concat()
});

pub fn for_confined(mut launch: Launch, temporary_folder: Option<&Path>, network: Option<&CommandNetwork>) -> Launch {
    launch = launch.with_variable("npm_config_update_notifier", "false");
    match network {
        Some(network) => {
            for (name, value) in network.variables() {
                launch = launch.with_variable(name, value);
            }
        }
        None => launch = launch.with_variable(NPM_OFFLINE, "true"),
    }
    if !network.is_some_and(|network| network.rules.hosts().any(|host| host.is_in_domain("crates.io"))) {
        launch = launch.with_variable(CARGO_OFFLINE, "true");
    }
    let temporary = temporary_folder.unwrap_or(Path::new("/tmp"));
    // npm writes in its cache even to pack or to log, so it gets an empty one.
    launch = launch.with_variable("TMPDIR", temporary).with_variable("npm_config_cache", temporary.join("npm"));
    if cfg!(windows) {
        launch = launch.with_variable("TEMP", temporary).with_variable("TMP", temporary);
    }
    if let Some(folder) = temporary_folder {
        // zsh keeps here-documents at its prefix, and neither it nor the others can write in the home folder.
        for (name, place) in [("TMPPREFIX", "zsh"), ("XDG_CACHE_HOME", "cache"), ("GOCACHE", "go-build")] {
            launch = launch.with_variable(name, folder.join(place));
        }
    }
    Launch { inherited: Inherited::Only(&KEPT), ..launch }
}

/// Under bubblewrap a hidden file is not there. The other engines refuse it instead, at which Git dies if the file
/// is its config, and warns if it is one of ignore rules. So Git is led away from the files that the view hides.
pub fn without_hidden_git_settings(mut launch: Launch, view: &View, home: &Path, temporary_folder: &Path) -> Launch {
    let is_shown = |path: &Path| view.shows(&nearly_canonical(path));
    let config_home = home.join(".config");
    let config = [home.join(".gitconfig"), config_home.join("git/config")].into_iter().find(|file| is_shown(file));
    launch = launch.with_variable("GIT_CONFIG_GLOBAL", config.unwrap_or_else(|| "/dev/null".into()));
    // What the owner has added from that folder has to stay where programs look for it.
    let real_config_home = nearly_canonical(&config_home);
    if !view.layers.keys().any(|path| path.starts_with(&real_config_home) && view.shows(path)) {
        launch = launch.with_variable("XDG_CONFIG_HOME", temporary_folder.join("config"));
    }
    launch
}

/// Whether an unconfined child would have this variable, and a confined one would not. Names that start with an
/// underscore, or with `=`, are set by the system.
pub fn is_only_the_owners(name: &str) -> bool {
    let is_among = |names: &[&str]| names.iter().any(|other| is_same_name(name.as_ref(), other));
    let is_set_anyway = is_among(&SET_ANYWAY) || CommandNetwork::sets_variable(name) || name.starts_with(['_', '=']);
    !is_among(&KEPT) && !is_set_anyway && !name.to_uppercase().starts_with("ONPUTER_")
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, process::Command};

    use super::*;
    use crate::Program;
    use crate::sandbox::view::Access;

    /// What `git config --list` prints for a user with this `.gitconfig`, or `None` if it dies.
    fn settings_seen(gitconfig: &str, access: Option<Access>) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let home = nearly_canonical(folder.path());
        fs::write(home.join(".gitconfig"), gitconfig).unwrap();
        let mut launch = Launch::new(Program::at("/bin/sh").unwrap(), &home).with_variable("HOME", &home);
        if let Some(access) = access {
            let mut view = View::default();
            view.layers.insert(home.join(".gitconfig"), access);
            launch = without_hidden_git_settings(launch, &view, &home, &home.join("temporary"));
        }
        let mut git = Command::new("git");
        git.args(["config", "--list"]).current_dir(&home).env("GIT_CONFIG_NOSYSTEM", "1").envs(launch.variables);
        let output = git.output().unwrap();
        if output.status.success() { Some(String::from_utf8(output.stdout).unwrap()) } else { None }
    }

    /// A config that cannot be parsed stands for one that may not be read, since Git dies at both.
    #[test]
    fn git_does_not_open_a_hidden_config() {
        assert_eq!(settings_seen("[broken", None), None);
        assert_eq!(settings_seen("[broken", Some(Access::HiddenFile)).as_deref(), Some(""));
    }

    #[test]
    fn git_reads_a_config_that_the_owner_has_added() {
        assert_eq!(settings_seen("[user]\nname = Kim", Some(Access::Read)).as_deref(), Some("user.name=Kim\n"));
    }
}
