//! The entry by which the system runs a command when the user logs in. None of them needs an administrator.

#[cfg(unix)]
mod entry_file;
#[cfg(windows)]
mod run_key;

use std::io;
use std::path::Path;

#[cfg(unix)]
use entry_file as system;
#[cfg(windows)]
use run_key as system;

/// The folders in which npx, uvx and `pnpm dlx` keep what they run.
const CACHE_FOLDERS: [&str; 3] = ["_npx", "archive-v0", "dlx"];

pub struct Autostart {
    /// Only letters, digits and dashes.
    pub name: String,
    /// The program's whole path, and its arguments.
    pub command: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AutostartState {
    /// There is no entry, or the user has switched it off in the system's own settings.
    Off,
    On,
    /// The entry has another command, such as that of a copy of the program which has since been moved.
    Outdated,
}

impl Autostart {
    pub fn state(&self) -> io::Result<AutostartState> {
        Ok(match system::read(&self.name)? {
            None => AutostartState::Off,
            Some(entry) if system::entry(self).is_ok_and(|own| own == entry) => AutostartState::On,
            Some(_) => AutostartState::Outdated,
        })
    }

    /// Whether the program lies where it can vanish, so that the entry would one day start nothing.
    pub fn is_program_in_a_cache(&self) -> bool {
        let mut names = self.command.first().into_iter().flat_map(Path::new);
        names.any(|name| CACHE_FOLDERS.iter().any(|cache| name == *cache))
    }

    pub fn turn_on(&self) -> io::Result<()> {
        if self.is_program_in_a_cache() {
            return Err(io::Error::other(
                "this copy of onputer is in a cache, which gets cleared; install it with `uv tool install` or \
                 `npm install --global`, and turn this on from there",
            ));
        }
        if self.command.iter().any(|word| word.contains(char::is_control)) {
            return Err(io::Error::other("the path of the program or of the config has a control character"));
        }
        system::write(&self.name, &system::entry(self)?)
    }

    pub fn turn_off(&self) -> io::Result<()> {
        match system::remove(&self.name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// Where the entry is, for a person.
    pub fn place(&self) -> io::Result<String> {
        system::place(&self.name)
    }
}
