//! The description of a child. Everything that onputer starts is described here first, and started from here alone.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::Arc;
use std::{fmt, io};

use onputer_base::platform::{self, NetworkNamespace, ProcessTree, Spawn, StreamEnds, StreamSetup};

use crate::Program;
use crate::network::NetworkUse;
use crate::user_environment::{self, is_same_name};

/// No child inherits a variable with this prefix, since those configure the server itself.
const OWN_PREFIX: &[u8] = b"ONPUTER_";
pub const TERMINAL_COLUMNS: u16 = 120;
pub const TERMINAL_ROWS: u16 = 40;

#[derive(Clone, Debug)]
pub struct Launch {
    pub program: Program,
    pub arguments: Vec<OsString>,
    /// Ends the command line without the quoting that most Windows programs expect and cmd does not.
    pub unquoted_argument: Option<String>,
    pub folder: PathBuf,
    pub inherited: Inherited,
    pub variables: Vec<(String, OsString)>,
    pub input: Input,
    pub streams: Streams,
    /// The sandbox that the child runs in, which [`Launch::confined`] sets.
    pub confinement: Option<Arc<dyn Confine>>,
}

/// What a launch needs of a sandbox. The sandbox itself is tried out with launches, so it is not named here.
pub trait Confine: fmt::Debug + Send + Sync {
    /// Gives the launch the variables that a program inside gets.
    fn set_environment(&self, launch: Launch) -> Launch;
    /// The program and the arguments that start a launch inside.
    fn command_line(&self, launch: &Launch) -> (&Program, Vec<OsString>);
    /// The filter of system calls.
    fn filter(&self) -> &[u8];
    /// The network that the sandbox is started in.
    fn network_namespace(&self) -> Option<&NetworkNamespace>;
    fn network_use(&self) -> Option<NetworkUse>;
    fn uncovered(&self) -> Option<UncoveredFileReceiver>;
}

/// Gets the path of a hidden file as soon as that has come into a sandbox's sight.
pub type UncoveredFileReceiver = tokio::sync::watch::Receiver<Option<PathBuf>>;

/// Which of the server's environment variables a child gets.
#[derive(Clone, Debug)]
pub enum Inherited {
    AllBut(Vec<&'static str>),
    Only(&'static [&'static str]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The child reads the end of its input at once.
    Nothing,
    /// The child reads what is sent to [`crate::Child::input`].
    Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Streams {
    /// A pipe for each output. A descendant that keeps them open does not keep the child going.
    Separate,
    /// One pipe for both outputs, which keeps their order.
    Merged,
    /// One pipe for both outputs, and the child counts as running until that pipe has closed.
    MergedUntilClosed,
    /// A terminal, which also gives the child an input channel.
    Terminal,
}

impl Launch {
    /// A new launch has no arguments and no input, the user's environment, and separate outputs.
    pub fn new(program: Program, folder: &Path) -> Self {
        Self {
            program,
            arguments: Vec::new(),
            unquoted_argument: None,
            folder: folder.to_owned(),
            inherited: Inherited::AllBut(Vec::new()),
            variables: Vec::new(),
            input: Input::Nothing,
            streams: Streams::Separate,
            confinement: None,
        }
    }

    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn with_variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    pub fn confined(self, confinement: Arc<dyn Confine>) -> Self {
        let launch = confinement.set_environment(self);
        Self { confinement: Some(confinement), ..launch }
    }

    pub(super) fn start(&self) -> io::Result<(ProcessTree, StreamEnds)> {
        let has_input = self.input == Input::Channel;
        let ((program, arguments), unquoted_argument) = match &self.confinement {
            Some(confinement) => (confinement.command_line(self), None),
            None => ((&self.program, self.arguments.clone()), self.unquoted_argument.as_deref()),
        };
        let spawn = Spawn {
            program: program.path(),
            arguments: &arguments,
            sandbox_filter: self.confinement.as_deref().map(Confine::filter),
            network: self.confinement.as_deref().and_then(Confine::network_namespace),
            unquoted_argument,
            folder: &self.folder,
            environment: self.environment(),
            streams: match self.streams {
                Streams::Separate => StreamSetup::Pipes { has_input, is_merged: false },
                Streams::Merged | Streams::MergedUntilClosed => StreamSetup::Pipes { has_input, is_merged: true },
                Streams::Terminal => StreamSetup::Terminal { columns: TERMINAL_COLUMNS, rows: TERMINAL_ROWS },
            },
        };
        ProcessTree::spawn(spawn)
    }

    /// Starts the program outside any tree, so that it outlives this process, even if this process's whole group is
    /// ended. It has no input, and its standard output is dropped.
    pub fn start_detached(&self, errors: Stdio) -> io::Result<process::Child> {
        platform::spawn_detached(self.command().stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors))
    }

    /// For a program that is started outside any tree, and unconfined.
    pub(super) fn command(&self) -> process::Command {
        let mut command = process::Command::new(self.program.path());
        command.args(&self.arguments).current_dir(&self.folder).env_clear().envs(self.environment());
        command
    }

    fn environment(&self) -> Vec<(OsString, OsString)> {
        let is_inherited = |name: &OsStr| match &self.inherited {
            Inherited::AllBut(names) => !is_own_variable(name) && !names.iter().any(|other| is_same_name(name, other)),
            Inherited::Only(names) => names.iter().any(|other| is_same_name(name, other)),
        };
        let mut environment = user_environment::variables();
        environment.retain(|(name, _)| is_inherited(name));
        for (name, value) in &self.variables {
            environment.retain(|(other, _)| !is_same_name(other, name));
            environment.push((name.into(), value.clone()));
        }
        environment
    }
}

fn is_own_variable(name: &OsStr) -> bool {
    name.as_encoded_bytes().get(..OWN_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(OWN_PREFIX))
}
