//! Every program that onputer starts: finding it, its sandbox, its process tree and its output, and reading Git.
//!
//! A command reports through [`Observer`]. This crate knows nothing of the history, of tools or of who is calling.

mod autostart;
mod browser;
mod capture;
mod child;
mod child_state;
#[cfg(unix)]
mod desktop_session;
pub mod git;
mod keyboard;
mod keys;
mod launch;
#[cfg(unix)]
mod login_shell;
pub mod network;
mod notification;
mod output;
mod passwords;
mod plain_command;
mod process;
mod program;
mod sandbox;
mod shell;
mod supervisor;
pub mod user_environment;

use std::io;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::process_status::{ProcessStatus, StopReason};
use onputer_base::text::TextError;

pub use autostart::{Autostart, AutostartState};
pub use browser::Browser;
pub use capture::{capture, capture_with_input};
pub use child::{Child, InputChannel, Sink, Stream};
pub use keyboard::TypedInput;
pub use launch::{Inherited, Input, Launch, Streams};
#[cfg(unix)]
pub use login_shell::{run_if_printing_variables, variables_at_login};
pub use notification::Notification;
pub use output::{OutputEnd, OutputPreview, without_escapes};
#[cfg(fuzzing)]
pub use plain_command::fuzz;
pub use plain_command::{CommandPart, NotPlain, PlainCommand};
pub use process::{LiveStatus, Process, ProcessProgress};
pub use program::{Program, Programs};
pub use sandbox::{
    Confinement, NetworkRequest, Sandbox, SandboxPurpose, SandboxRules, ScratchFolder, Unavailable, ViewFingerprint,
    clear_leftover, run_if_inside_sandbox,
};
pub use shell::{NO_EDITOR, Shell, ShellSettings, cmd_program, system_charset};
pub use supervisor::{JobEnd, StartRequest, Supervisor};

#[cfg(windows)]
pub fn variables_at_login(_: &Programs) -> io::Result<user_environment::Variables> {
    onputer_base::platform::variables_at_login()
}

/// Where a process reports to.
pub trait Observer: Send + Sync {
    fn started(&self, pid: Option<u32>) -> io::Result<()>;
    /// Takes masked text that follows `skipped_bytes` of dropped output, and says whether it has room for more. An
    /// observer without room still gets the last part of each stretch of output.
    fn output(&self, skipped_bytes: u64, text: &str) -> io::Result<bool>;
    fn stopping(&self, reason: StopReason);
    /// If descendants still run, their output follows this call, and `output_ended` comes after that.
    fn exited(&self, status: &ProcessStatus, has_descendants: bool) -> io::Result<()>;
    /// `was_stopped` says that the descendants did not end by themselves.
    fn output_ended(&self, was_stopped: bool);
}

#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error(
        "{0} commands are running already, which is the limit (maxCommands); wait for one, or end one with stop_process"
    )]
    TooManyCommands(usize),
    #[error("shell \"{shell}\" is not available on this computer; pass `shell`: \"{}\"", Shell::Default.resolved())]
    ShellUnavailable { shell: Shell },
    #[error("cmd takes at most {0} characters; use shell \"powershell\", or write a script file and run that")]
    CommandTooLong(usize),
    #[error("cmd would run only the first line; join the commands with &&, or use shell \"powershell\"")]
    MultilineCommand,
    #[error("cmd cannot start in a network folder; use shell \"powershell\"")]
    UnusableFolder,
    #[error("the command could not be started: {0}; check it and its cwd")]
    SpawnFailed(io::Error),
    #[error(
        "the command was ended as soon as it began, because the history could not record it ({0}); check its \
         effect before retrying"
    )]
    HistoryUnavailable(io::Error),
    #[error("the command's input, by its `encoding`, {0}")]
    UnencodableInput(TextError),
    #[error(
        "a terminal takes lines of at most {0} bytes, so nothing was typed; break the line up, or pass it in a file"
    )]
    LineTooLong(usize),
    #[error(
        "the command has not read what was typed before, so nothing was typed; see what it is doing with read_process"
    )]
    InputNotRead,
    #[error("the command has no terminal to type into; run it again with `tty`: true, or give it `stdin`")]
    NoTerminal,
    #[error("the command has ended, so nothing was typed; read_process has its output")]
    ProcessEnded,
    #[error("the server is shutting down; ask the user to start it again")]
    ShuttingDown,
}

impl Coded for ProcessError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::TooManyCommands(_) => ErrorCode::TooManyCommands,
            Self::ShellUnavailable { .. } => ErrorCode::ShellUnavailable,
            Self::CommandTooLong(_) => ErrorCode::CommandTooLong,
            Self::MultilineCommand => ErrorCode::MultilineCommand,
            Self::UnusableFolder => ErrorCode::UnusableFolder,
            Self::SpawnFailed(_) => ErrorCode::SpawnFailed,
            Self::HistoryUnavailable(_) => ErrorCode::HistoryUnavailable,
            Self::UnencodableInput(error) => error.code(),
            Self::LineTooLong(_) => ErrorCode::LineTooLong,
            Self::InputNotRead => ErrorCode::InputNotRead,
            Self::NoTerminal => ErrorCode::NoTerminal,
            Self::ProcessEnded => ErrorCode::ProcessEnded,
            Self::ShuttingDown => ErrorCode::ShuttingDown,
        }
    }
}
