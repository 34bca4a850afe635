//! The description of a child. Everything that onputer starts is described here first, and started from here alone.

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::Program;
use crate::platform::{self, ProcessTree};

/// No child inherits a variable with this prefix, since those configure the server itself.
const OWN_PREFIX: &[u8] = b"ONPUTER_";

#[derive(Clone, Debug)]
pub struct Launch {
    pub program: Program,
    pub arguments: Vec<OsString>,
    /// Ends the command line without the quoting that most Windows programs expect and cmd does not.
    pub unquoted_argument: Option<String>,
    pub folder: PathBuf,
    pub inherited: Inherited,
    pub variables: Vec<(&'static str, OsString)>,
    pub input: Input,
    pub streams: Streams,
}

/// Which of the server's environment variables a child gets.
#[derive(Clone, Copy, Debug)]
pub enum Inherited {
    AllBut(&'static [&'static str]),
    Only(&'static [&'static str]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The child reads the end of its input at once.
    Nothing,
    /// The child reads what is sent to [`super::Child::take_input`]'s channel.
    Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    /// A pipe for each output. A descendant that keeps them open does not keep the child going.
    Separate,
    /// One pipe for both outputs, which keeps their order. The child is over only once that pipe has closed.
    MergedUntilClosed,
}

/// A process tree that has just been started, and our ends of its streams.
pub(super) struct Started {
    pub tree: ProcessTree,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Launch {
    /// With no arguments and no input, the user's environment, and separate outputs.
    pub fn new(program: Program, folder: &Path) -> Self {
        Self {
            program,
            arguments: Vec::new(),
            unquoted_argument: None,
            folder: folder.to_owned(),
            inherited: Inherited::AllBut(&[]),
            variables: Vec::new(),
            input: Input::Nothing,
            streams: Streams::Separate,
        }
    }

    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(super) fn start(&self) -> io::Result<Started> {
        let mut command = Command::new(self.program.path());
        command.args(&self.arguments).current_dir(&self.folder);
        if let Some(argument) = &self.unquoted_argument {
            platform::append_raw_argument(&mut command, argument);
        }
        self.set_environment(&mut command);
        command.stdin(match self.input {
            Input::Nothing => Stdio::null(),
            Input::Channel => Stdio::piped(),
        });
        let merged = match self.streams {
            Streams::Separate => {
                command.stdout(Stdio::piped()).stderr(Stdio::piped());
                None
            }
            Streams::MergedUntilClosed => {
                let (reader, writer) = io::pipe()?;
                command.stdout(writer.try_clone()?).stderr(writer);
                Some(platform::async_reader(reader)?)
            }
        };
        let mut tree = ProcessTree::spawn(command)?;
        let (stdin, stdout, stderr) = tree.take_pipes();
        Ok(Started { tree, stdin, stdout: merged.or(stdout), stderr })
    }

    fn set_environment(&self, command: &mut Command) {
        match self.inherited {
            Inherited::AllBut(names) => {
                for name in names {
                    command.env_remove(name);
                }
                for (name, _) in env::vars_os().filter(|(name, _)| is_own_variable(name)) {
                    command.env_remove(name);
                }
            }
            Inherited::Only(names) => {
                command.env_clear();
                for name in names {
                    if let Some(value) = env::var_os(name) {
                        command.env(name, value);
                    }
                }
            }
        }
        for (name, value) in &self.variables {
            command.env(name, value);
        }
    }
}

fn is_own_variable(name: &OsStr) -> bool {
    name.as_encoded_bytes().get(..OWN_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(OWN_PREFIX))
}
