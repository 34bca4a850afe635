//! A value in the user's `Run` key. A service would not do, since it runs outside the user's session.

use std::io;

use windows_registry::CURRENT_USER;

use super::Autostart;

const RUN_KEY: &str = r"Software\Microsoft\Windows\CurrentVersion\Run";
/// Task Manager and Settings note here which entries the user has switched off, by an odd first byte.
const SWITCHES_KEY: &str = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run";
/// Windows does not run a longer command line from this key.
const MAX_COMMAND_UNITS: usize = 260;

pub fn place(name: &str) -> io::Result<String> {
    Ok(format!(r"HKEY_CURRENT_USER\{RUN_KEY}\{name}"))
}

pub fn read(name: &str) -> io::Result<Option<String>> {
    let switch = CURRENT_USER.open(SWITCHES_KEY).and_then(|key| key.get_value(name));
    if switch.is_ok_and(|bytes| bytes.first().is_some_and(|first| first % 2 == 1)) {
        return Ok(None);
    }
    Ok(CURRENT_USER.open(RUN_KEY).and_then(|key| key.get_string(name)).ok())
}

pub fn write(name: &str, entry: &str) -> io::Result<()> {
    CURRENT_USER.create(RUN_KEY)?.set_string(name, entry)?;
    remove_value(SWITCHES_KEY, name)
}

pub fn remove(name: &str) -> io::Result<()> {
    remove_value(RUN_KEY, name)?;
    remove_value(SWITCHES_KEY, name)
}

fn remove_value(key: &str, name: &str) -> io::Result<()> {
    if CURRENT_USER.open(key).and_then(|key| key.get_type(name)).is_ok() {
        CURRENT_USER.create(key)?.remove_value(name)?;
    }
    Ok(())
}

/// No path has a quote in it, but one may end in a backslash, which would escape the closing quote.
pub fn entry(autostart: &Autostart) -> io::Result<String> {
    let quoted = |word: &String| format!("\"{word}{}\"", if word.ends_with('\\') { "\\" } else { "" });
    let line = Vec::from_iter(autostart.command.iter().map(quoted)).join(" ");
    if line.encode_utf16().count() > MAX_COMMAND_UNITS {
        return Err(io::Error::other(
            "its paths are too long for Windows; move onputer to a folder with a shorter path",
        ));
    }
    Ok(line)
}
