//! Process trees on Windows: job objects, which Windows ends if the server dies.

use std::io;
use std::os::windows::io::OwnedHandle;
use std::process::{ExitCode, ExitStatus, Stdio};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::{ChildStdout, Command};
use windows::Win32::System::Threading::CREATE_NO_WINDOW;

use super::console::ConsoleTree;
use super::{Member, Spawn, StreamEnds, StreamSetup};

/// A job does a keeper's work here.
pub fn run_if_keeper() -> Option<ExitCode> {
    None
}

/// A child and its descendants. Dropping it ends them.
pub enum ProcessTree {
    Piped(Box<dyn ChildWrapper>),
    InConsole(ConsoleTree),
}

impl ProcessTree {
    pub fn spawn(spawn: Spawn<'_>) -> io::Result<(Self, StreamEnds)> {
        match spawn.streams {
            StreamSetup::Pipes { has_input, is_merged } => Self::piped(spawn, has_input, is_merged),
            StreamSetup::Terminal { columns, rows } => {
                let (tree, ends) = ConsoleTree::spawn(&spawn, columns, rows)?;
                Ok((Self::InConsole(tree), ends))
            }
        }
    }

    fn piped(spawn: Spawn<'_>, has_input: bool, is_merged: bool) -> io::Result<(Self, StreamEnds)> {
        let mut command = Command::new(spawn.program);
        command.args(spawn.arguments).current_dir(spawn.folder).env_clear().envs(spawn.environment);
        if let Some(argument) = spawn.unquoted_argument {
            command.raw_arg(argument);
        }
        command.stdin(if has_input { Stdio::piped() } else { Stdio::null() });
        let merged = if is_merged {
            let (reader, writer) = io::pipe()?;
            command.stdout(writer.try_clone()?).stderr(writer);
            Some(ChildStdout::from_std(OwnedHandle::from(reader).into())?)
        } else {
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
            None
        };
        let mut child = CommandWrap::from(command)
            .wrap(CreationFlags(CREATE_NO_WINDOW))
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        let ends = StreamEnds {
            stdin: child.stdin().take(),
            stdout: merged.or(child.stdout().take()),
            stderr: child.stderr().take(),
            terminal: None,
        };
        Ok((Self::Piped(child), ends))
    }

    pub fn id(&self) -> Option<u32> {
        match self {
            Self::Piped(child) => child.id(),
            Self::InConsole(tree) => Some(tree.id()),
        }
    }

    /// Waits for the first process only; the job's own `wait` would wait for every descendant.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        match self {
            Self::Piped(child) => child.inner_mut().wait().await,
            Self::InConsole(tree) => tree.wait().await,
        }
    }

    /// A process without a window cannot be asked to end, so it is killed.
    pub fn ask_to_end(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        match self {
            Self::Piped(child) => drop(child.start_kill()),
            Self::InConsole(tree) => tree.kill(),
        }
    }

    pub fn is_alive(&mut self) -> bool {
        match self {
            Self::Piped(child) => !matches!(child.try_wait(), Ok(Some(_))),
            Self::InConsole(tree) => tree.is_alive(),
        }
    }

    /// No process of a job can refuse to be ended, so there are never any to name.
    pub fn members(&mut self) -> Vec<Member> {
        Vec::new()
    }
}
