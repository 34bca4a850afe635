//! Starting a program, and knowing and ending all that it starts in turn.

#[cfg(unix)]
mod family;
#[cfg(unix)]
mod keeper;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::{ffi::OsString, path::Path};

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

#[cfg(windows)]
pub use self::windows::{ProcessTree, run_if_keeper};
#[cfg(unix)]
pub use self::{keeper::run_if_keeper, unix::ProcessTree};

/// All that the system needs to know to start a program.
pub struct Spawn<'a> {
    pub program: &'a Path,
    pub arguments: &'a [OsString],
    /// Ends the command line without the quoting that most Windows programs expect and cmd does not.
    pub unquoted_argument: Option<&'a str>,
    pub folder: &'a Path,
    /// The whole of it.
    pub environment: Vec<(OsString, OsString)>,
    pub wiring: Wiring,
}

#[derive(Clone, Copy)]
pub enum Wiring {
    Pipes { has_input: bool, is_merged: bool },
}

/// Our ends of a child's streams.
pub struct Ends {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

/// A process that is still running.
pub struct Member {
    pub pid: u32,
    pub name: String,
}
