//! Starting a program, and knowing and ending all that it starts in turn.

#[cfg(windows)]
mod console;
#[cfg(unix)]
mod keeper;
#[cfg(unix)]
mod members;
#[cfg(unix)]
mod pty;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;
use std::path::Path;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

#[cfg(windows)]
pub use self::{
    console::{TerminalSettings, command_line},
    windows::{ProcessTree, run_if_keeper},
};
#[cfg(unix)]
pub use self::{
    keeper::{run_if_keeper, take_foreground},
    pty::TerminalSettings,
    unix::ProcessTree,
};

pub const FILTER_DESCRIPTOR: i32 = 3;

/// All that the system needs to know to start a program.
pub struct Spawn<'a> {
    pub program: &'a Path,
    pub arguments: &'a [OsString],
    /// Ends the command line without the quoting that most Windows programs expect and cmd does not.
    pub unquoted_argument: Option<&'a str>,
    /// This is given if the program is a sandbox, which reads it from [`FILTER_DESCRIPTOR`] and inherits no other open
    /// file.
    pub sandbox_filter: Option<&'a [u8]>,
    /// The network that the program joins.
    pub network: Option<&'a super::NetworkNamespace>,
    pub folder: &'a Path,
    /// The program gets these variables and no others.
    pub environment: Vec<(OsString, OsString)>,
    pub streams: StreamSetup,
}

#[derive(Clone, Copy)]
pub enum StreamSetup {
    Pipes {
        has_input: bool,
        is_merged: bool,
    },
    /// A pseudo-terminal, whose output arrives as the standard output.
    Terminal {
        columns: u16,
        rows: u16,
    },
}

/// Our ends of a child's streams.
pub struct StreamEnds {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    pub terminal: Option<TerminalSettings>,
}

/// What a terminal does with input, as its program has set it.
#[derive(Clone, Copy)]
pub struct InputMode {
    /// Whether typed text is shown. This is also false if the system does not tell.
    pub echoes: bool,
    /// This is given if the terminal collects whole lines, in which case it drops what does not fit.
    pub max_line_bytes: Option<usize>,
}

/// A process that is still running.
pub struct Member {
    pub pid: u32,
    pub name: String,
}
