//! The variables that a terminal has from the desktop session and not from a profile, such as the way to the SSH agent.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::{Launch, Programs, capture};

const ANSWER_TIME: Duration = Duration::from_secs(2);
const MAX_OUTPUT_BYTES: usize = 1024 * 1024;

/// There are none on a computer without such a session.
pub fn variables(programs: &Programs) -> BTreeMap<String, String> {
    let found = if cfg!(target_os = "macos") { of_launchd(programs) } else { of_systemd(programs) };
    found.unwrap_or_default()
}

/// launchd gives one variable at a time, so it is asked for the one that commands cannot do without.
fn of_launchd(programs: &Programs) -> Option<BTreeMap<String, String>> {
    let name = "SSH_AUTH_SOCK";
    let launch = Launch::new(programs.find("launchctl")?, Path::new("/")).with_arguments(["getenv", name]);
    let value = output_of(&launch)?.trim_end().to_owned();
    if value.is_empty() { None } else { Some(BTreeMap::from([(name.to_owned(), value)])) }
}

fn of_systemd(programs: &Programs) -> Option<BTreeMap<String, String>> {
    // systemctl finds the user's manager through this folder, whose variable a client leaves out like any other.
    let runtime_folder = match env::var_os("XDG_RUNTIME_DIR") {
        Some(folder) => PathBuf::from(folder),
        None => PathBuf::from(format!("/run/user/{}", rustix::process::getuid().as_raw())),
    };
    if !runtime_folder.is_dir() {
        return None;
    }
    let launch = Launch::new(programs.find("systemctl")?, Path::new("/"))
        .with_arguments(["--user", "show-environment", "--output=json"])
        .with_variable("XDG_RUNTIME_DIR", runtime_folder);
    serde_json::from_str(&output_of(&launch)?).ok()
}

fn output_of(launch: &Launch) -> Option<String> {
    let output = capture(launch, Instant::now() + ANSWER_TIME, MAX_OUTPUT_BYTES).ok()?;
    if output.status.success() { String::from_utf8(output.stdout).ok() } else { None }
}
