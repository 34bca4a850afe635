//! Process trees on Windows: job objects, which Windows ends if the server dies.

use std::{
    io,
    os::windows::io::OwnedHandle,
    process::{ExitCode, ExitStatus, Stdio},
};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::{ChildStdout, Command};
use windows::Win32::System::Threading::CREATE_NO_WINDOW;

use super::{Ends, Member, Spawn, Wiring};

/// A job does a keeper's work here.
pub fn run_if_keeper() -> Option<ExitCode> {
    None
}

/// A child and its descendants. Dropping it ends them.
pub struct ProcessTree(Box<dyn ChildWrapper>);

impl ProcessTree {
    pub fn spawn(spawn: Spawn<'_>) -> io::Result<(Self, Ends)> {
        let Wiring::Pipes { has_input, is_merged } = spawn.wiring;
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
        let ends = Ends {
            stdin: child.stdin().take(),
            stdout: merged.or(child.stdout().take()),
            stderr: child.stderr().take(),
        };
        Ok((Self(child), ends))
    }

    pub fn id(&self) -> Option<u32> {
        self.0.id()
    }

    /// Waits for the first process only; the job's own `wait` would wait for every descendant.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    /// A process without a window cannot be asked.
    pub fn ask_to_end(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        let _ = self.0.start_kill();
    }

    pub fn is_alive(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(Some(_)))
    }

    /// No process of a job can refuse to be ended, so there are never any to name.
    pub fn members(&mut self) -> Vec<Member> {
        Vec::new()
    }
}
