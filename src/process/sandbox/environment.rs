//! The few variables that a confined program gets.

use std::{path::Path, sync::LazyLock};

use super::toolchains::FOLDER_VARIABLES;
use crate::process::{Inherited, Launch};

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
/// Without these, Cargo and npm would try the network for a minute before they use what they have.
const OFFLINE: [(&str, &str); 3] =
    [("CARGO_NET_OFFLINE", "true"), ("npm_config_offline", "true"), ("npm_config_update_notifier", "false")];
/// A confined program may have these without inheriting them, since onputer or the sandbox sets them.
const SET_ANYWAY: [&str; 7] =
    ["PWD", "TMPDIR", "TMPPREFIX", "XDG_CACHE_HOME", "GOCACHE", "npm_config_cache", "PROCESS_TREE_ID"];

static KEPT: LazyLock<Vec<&str>> = LazyLock::new(|| [&PLAIN_VARIABLES[..], &FOLDER_VARIABLES].concat());

pub fn for_confined(mut launch: Launch, temporary_folder: Option<&Path>) -> Launch {
    for (name, value) in OFFLINE {
        launch = launch.with_variable(name, value);
    }
    let temporary = temporary_folder.unwrap_or(Path::new("/tmp"));
    // npm writes in its cache even to pack or to log, so it gets an empty one.
    launch = launch.with_variable("TMPDIR", temporary).with_variable("npm_config_cache", temporary.join("npm"));
    if let Some(folder) = temporary_folder {
        // zsh keeps here-documents at its prefix, and neither it nor the others can write in the home folder.
        for (name, place) in [("TMPPREFIX", "zsh"), ("XDG_CACHE_HOME", "cache"), ("GOCACHE", "go-build")] {
            launch = launch.with_variable(name, folder.join(place));
        }
    }
    Launch { inherited: Inherited::Only(&KEPT), ..launch }
}

/// Whether an unconfined child would have this variable, and a confined one would not. Names that start with an
/// underscore are set by the system.
pub fn is_only_the_owners(name: &str) -> bool {
    let is_set_anyway =
        SET_ANYWAY.contains(&name) || OFFLINE.iter().any(|(known, _)| *known == name) || name.starts_with('_');
    !KEPT.contains(&name) && !is_set_anyway && !name.to_uppercase().starts_with("ONPUTER_")
}
