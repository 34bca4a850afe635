//! The environment in which programs are looked for and started.
//!
//! It is this process's own, unless that was cut down on the way here: an MCP client passes on only a few variables,
//! and an app on macOS has a bare `PATH`. `complete` then adds the rest of the user's. What was passed always wins, and
//! this process's own variables, which hold its settings, are never changed.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, io};

pub type Variables = Vec<(OsString, OsString)>;

/// A user's own folders come before these on `PATH`, so that the Python that the user installed hides the system's.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"];

static COMPLETED: OnceLock<Variables> = OnceLock::new();

pub fn variables() -> Variables {
    match COMPLETED.get() {
        Some(completed) => completed.clone(),
        None => env::vars_os().collect(),
    }
}

pub fn variable(name: &str) -> Option<OsString> {
    match COMPLETED.get() {
        Some(completed) => value_in(completed, name.as_ref()).cloned(),
        None => env::var_os(name),
    }
}

pub fn is_same_name(name: &OsStr, other: impl AsRef<OsStr>) -> bool {
    if cfg!(windows) { name.eq_ignore_ascii_case(other) } else { name == other.as_ref() }
}

fn value_in<'a>(variables: &'a Variables, name: &OsStr) -> Option<&'a OsString> {
    variables.iter().find(|(other, _)| is_same_name(other, name)).map(|(_, value)| value)
}

/// Whether a variable is missing that Windows gives to every program. Without `PATHEXT`, PowerShell finds no program.
pub fn lacks_windows_variables() -> bool {
    let is_missing = |name| variable(name).is_none_or(|value| value.is_empty());
    cfg!(windows) && ["PATHEXT", "windir", "ComSpec"].into_iter().any(is_missing)
}

/// Adds the variables that the user has after logging in. They are asked for only once.
pub fn complete(variables_at_login: impl FnOnce() -> io::Result<Variables>) -> io::Result<()> {
    if COMPLETED.get().is_none() {
        let at_login = variables_at_login()?;
        COMPLETED.get_or_init(|| merged(env::vars_os().collect(), at_login));
    }
    Ok(())
}

fn merged(mut passed: Variables, at_login: Variables) -> Variables {
    for (name, users) in at_login {
        let Some((_, value)) = passed.iter_mut().find(|(other, _)| is_same_name(other, &name)) else {
            passed.push((name, users));
            continue;
        };
        // On Windows an empty variable is an unset one. A PowerShell that got no `PATHEXT` passes on only `.CPL`.
        let is_as_good_as_unset = value.is_empty() || (is_same_name(&name, "PATHEXT") && value == ".CPL");
        if cfg!(windows) && is_as_good_as_unset {
            *value = users;
        } else if is_same_name(&name, "PATH") {
            *value = merged_path(value, &users);
        }
    }
    passed
}

/// Every client passes a `PATH`, whether or not someone chose it. So its folders keep their order, and the user's
/// other folders go in before the system's.
fn merged_path(passed: &OsStr, users: &OsStr) -> OsString {
    let mut folders: Vec<PathBuf> = env::split_paths(passed).collect();
    let missing: Vec<PathBuf> = env::split_paths(users).filter(|folder| !folders.contains(folder)).collect();
    let is_of_system = |folder: &PathBuf| SYSTEM_FOLDERS.iter().any(|known| folder == Path::new(known));
    let place = folders.iter().position(is_of_system).unwrap_or(folders.len());
    folders.splice(place..place, missing);
    env::join_paths(folders).unwrap_or_else(|_| passed.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(passed: &[(&str, &str)], at_login: &[(&str, &str)], expected: &[(&str, &str)]) {
        let owned = |pairs: &[(&str, &str)]| pairs.iter().map(|(name, value)| (name.into(), value.into())).collect();
        assert_eq!(merged(owned(passed), owned(at_login)), owned(expected));
    }

    #[test]
    fn a_variable_that_was_passed_wins() {
        check(&[("A", "passed")], &[("A", "user"), ("B", "user")], &[("A", "passed"), ("B", "user")]);
    }

    #[cfg(unix)]
    #[test]
    fn the_users_folders_go_between_the_clients_own_and_the_systems() {
        let users = [("PATH", "/opt/brew/bin:/usr/bin:/bin")];
        check(&[("PATH", "/usr/bin:/bin")], &users, &users);
        check(&[("PATH", "/venv/bin:/bin:/late")], &users, &[("PATH", "/venv/bin:/opt/brew/bin:/usr/bin:/bin:/late")]);
    }

    #[cfg(windows)]
    #[test]
    fn a_name_matches_in_any_case() {
        check(&[("PATH", r"C:\venv;C:\a")], &[("Path", r"C:\a;C:\b")], &[("PATH", r"C:\venv;C:\a;C:\b")]);
    }

    #[cfg(windows)]
    #[test]
    fn what_a_powershell_in_between_leaves_is_replaced() {
        let users = [("PATHEXT", ".COM;.EXE"), ("windir", r"C:\Windows")];
        check(&[("PATHEXT", ".CPL"), ("windir", "")], &users, &users);
    }
}
