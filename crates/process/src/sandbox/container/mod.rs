//! Windows' process container. A helper run of our own binary creates it, starts the program inside with the helper's
//! own pipes or terminal, and waits. So the program is in the helper's job, like any other child of ours.

mod policy;
#[cfg(all(windows, debug_assertions))]
mod pretence;
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(windows), path = "elsewhere.rs")]
mod system;
#[cfg(all(test, windows))]
mod tests;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::PathBuf;

use onputer_base::platform;

use super::view::{Access, View};
use crate::Launch;

pub use policy::Policy;
pub use system::{is_trial_skipped, run_as_helper, stored_variables, windows_build};

/// This flag is followed by the unquoted end of a command line, which may be empty, and by a program and its arguments.
pub const HELPER_FLAG: &str = "--sandbox-container";
/// The policy reaches the helper in variables with this prefix and a number. It can be too long for a command line, and
/// a file could be rewritten by a command that is running.
const POLICY_PREFIX: &str = "ONPUTER_SANDBOX_POLICY_";
/// A variable holds 32,767 UTF-16 units, and a character may take two.
const MAX_VARIABLE_CHARS: usize = 16_000;

pub fn helper_arguments(launch: &Launch) -> Vec<OsString> {
    vec![HELPER_FLAG.into(), launch.unquoted_argument.clone().unwrap_or_default().into()]
}

pub fn with_policy(mut launch: Launch, policy: &Policy) -> Launch {
    let characters: Vec<char> = serde_json::json!(policy).to_string().chars().collect();
    for (number, part) in characters.chunks(MAX_VARIABLE_CHARS).enumerate() {
        launch = launch.with_variable(&format!("{POLICY_PREFIX}{number}"), String::from_iter(part));
    }
    #[cfg(all(windows, debug_assertions))]
    let launch = pretence::pass_on(launch);
    launch
}

/// Reads what [`with_policy`] has put among the variables.
#[cfg(windows)]
fn policy_in(variable: impl Fn(&str) -> Option<String>) -> serde_json::Result<Policy> {
    let text: String = (0..).map_while(|number| variable(&format!("{POLICY_PREFIX}{number}"))).collect();
    serde_json::from_str(&text)
}

/// A policy names paths, so a denied file would come into sight if its folder were moved. Windows moves no folder that
/// is open, and so these stay where they are until the result is dropped.
pub fn hold_folders(view: &View) -> io::Result<Vec<File>> {
    // A writable folder could be moved whole into another, such as the temporary one.
    let is_movable = |path: &&PathBuf| path.ancestors().take(2).any(|at| view.access(at) == Some(Access::Write));
    let mut held = Vec::new();
    for folder in view.pins.iter().chain(view.layers.keys().filter(is_movable)).filter(|path| path.is_dir()) {
        held.push(platform::hold_in_place(folder)?);
    }
    Ok(held)
}
