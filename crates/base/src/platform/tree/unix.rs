//! Process trees on Linux and macOS, as the server sees them. Each has a keeper.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::keeper::{self, KeeperReport, StartRequest};
use super::members::{POLITE_SIGNALS, TreeIdentity};
use super::pty::{Pty, TerminalSettings};
use super::{Member, Spawn, StreamEnds, StreamSetup};

/// A folder on a network drive that has gone away can keep a start waiting for ever.
const START_TIME: Duration = Duration::from_secs(40);

/// A child and its descendants. Dropping it ends them.
pub struct ProcessTree {
    keeper: Child,
    reports: Lines<BufReader<tokio::net::UnixStream>>,
    leader: u32,
    session: u32,
    mark: String,
    stage: Stage,
    /// The program's end of its terminal. While it is open, ours stays readable even if the program closes its own.
    terminal: Option<OwnedFd>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    LeaderRuns,
    DescendantsRun,
    Empty,
}

/// Starts a keeper, which then waits on the socket to be told its program. Closing the socket before that ends it.
fn start_keeper(environment: Vec<(OsString, OsString)>) -> io::Result<(Child, UnixStream)> {
    let (socket, keepers_end) = UnixStream::pair()?;
    let keeper = Command::new(crate::platform::own_binary()?)
        .arg0(keeper::NAME)
        .env_clear()
        .envs(environment)
        .stdin(OwnedFd::from(keepers_end))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    Ok((keeper, socket))
}

impl ProcessTree {
    pub fn spawn(spawn: Spawn<'_>) -> io::Result<(Self, StreamEnds)> {
        let (streams, ends) = match spawn.streams {
            StreamSetup::Pipes { has_input, is_merged } => pipes(has_input, is_merged)?,
            StreamSetup::Terminal { columns, rows } => terminal(Pty::open(columns, rows)?)?,
        };
        let terminal = if ends.terminal.is_some() { Some(streams[0].try_clone()?) } else { None };
        let (keeper, socket) = start_keeper(spawn.environment)?;
        let request = StartRequest {
            program: spawn.program.into(),
            arguments: spawn.arguments.iter().cloned().chain(spawn.unquoted_argument.map(Into::into)).collect(),
            folder: spawn.folder.into(),
            mark: uuid::Uuid::new_v4().to_string(),
            has_terminal: terminal.is_some(),
            sandbox_filter: spawn.sandbox_filter.map(<[u8]>::to_vec),
        };
        socket.set_read_timeout(Some(START_TIME))?;
        socket.set_write_timeout(Some(START_TIME))?;
        request.send(&socket, streams, spawn.network)?;
        let leader = await_start(&socket)?;
        let session = keeper::session_of(request.has_terminal, keeper.id().unwrap_or(leader), leader);
        socket.set_nonblocking(true)?;
        let reports = BufReader::new(tokio::net::UnixStream::from_std(socket)?).lines();
        Ok((Self { keeper, reports, leader, session, mark: request.mark, stage: Stage::LeaderRuns, terminal }, ends))
    }

    pub fn id(&self) -> Option<u32> {
        Some(self.leader)
    }

    /// Waits for the first process only. It fails if the keeper has been killed.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let line = self.reports.next_line().await?.unwrap_or_default();
        self.terminal = None;
        let KeeperReport::Exited { status, has_descendants } = serde_json::from_str(&line)? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        self.stage = if has_descendants { Stage::DescendantsRun } else { Stage::Empty };
        Ok(ExitStatus::from_raw(status))
    }

    pub fn ask_to_end(&mut self) {
        self.identity().signal(POLITE_SIGNALS);
        // An interactive shell ignores a request to end, but not the closing of its terminal.
        if self.terminal.is_some() {
            self.identity().signal(&[Signal::HUP]);
        }
    }

    pub fn kill(&mut self) {
        self.identity().signal(&[Signal::KILL]);
    }

    pub fn is_alive(&mut self) -> bool {
        // The keeper is asked even about an empty tree, since that is what reaps it.
        let keeper_status = self.keeper.try_wait();
        if self.stage == Stage::Empty {
            return false;
        }
        match keeper_status {
            Ok(None) => true,
            Ok(Some(status)) if status.success() => false,
            _ => !self.members().is_empty(),
        }
    }

    pub fn members(&mut self) -> Vec<Member> {
        self.identity().members()
    }

    fn identity(&mut self) -> TreeIdentity<'_> {
        let (keeper, session) = match self.keeper.try_wait() {
            Ok(None) => (self.keeper.id(), keeper::while_kept(self.session)),
            // The keeper was killed while the leader ran, so the session is all that is left to go by.
            _ if self.stage == Stage::LeaderRuns => (None, Some(self.session)),
            _ => (None, None),
        };
        TreeIdentity { keeper, session, mark: &self.mark }
    }
}

/// Gives the child's standard input, output and error, and our ends of them.
fn pipes(has_input: bool, is_merged: bool) -> io::Result<([OwnedFd; 3], StreamEnds)> {
    let (its_stdin, stdin) = if has_input {
        let (reader, writer) = io::pipe()?;
        (reader.into(), Some(ChildStdin::from_std(OwnedFd::from(writer).into())?))
    } else {
        (File::open("/dev/null")?.into(), None)
    };
    let (reader, its_stdout) = io::pipe()?;
    let stdout = Some(ChildStdout::from_std(OwnedFd::from(reader).into())?);
    let (its_stderr, stderr) = if is_merged {
        (its_stdout.try_clone()?, None)
    } else {
        let (reader, writer) = io::pipe()?;
        (writer, Some(ChildStderr::from_std(OwnedFd::from(reader).into())?))
    };
    Ok(([its_stdin, its_stdout.into(), its_stderr.into()], StreamEnds { stdin, stdout, stderr, terminal: None }))
}

fn terminal(Pty { ours, programs }: Pty) -> io::Result<([OwnedFd; 3], StreamEnds)> {
    let ends = StreamEnds {
        stdin: Some(ChildStdin::from_std(ours.try_clone()?.into())?),
        stdout: Some(ChildStdout::from_std(ours.try_clone()?.into())?),
        stderr: None,
        terminal: Some(TerminalSettings(ours)),
    };
    Ok(([programs.try_clone()?, programs.try_clone()?, programs], ends))
}

/// Gives the number of the program's process.
fn await_start(socket: &UnixStream) -> io::Result<u32> {
    let mut leader = None;
    loop {
        match (read_report(socket), leader) {
            (Ok(KeeperReport::Forked { pid }), _) => leader = Some(pid),
            (Ok(KeeperReport::Started), Some(pid)) => return Ok(pid),
            (Ok(KeeperReport::NotStarted { code: Some(code), .. }), _) => {
                return Err(io::Error::from_raw_os_error(code));
            }
            (Ok(KeeperReport::NotStarted { code: None, message }), _) => return Err(io::Error::other(message)),
            (Ok(KeeperReport::Started | KeeperReport::Exited { .. }), _) => {
                return Err(io::ErrorKind::InvalidData.into());
            }
            // The keeper has been killed, but the program runs.
            (Err(error), Some(pid)) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(pid),
            (Err(error), _) => return Err(io::Error::other(format!("its keeper did not answer: {error}"))),
        }
    }
}

/// Reads a byte at a time, since the next report may be there already.
fn read_report(mut socket: &UnixStream) -> io::Result<KeeperReport> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        let mut byte = [0];
        socket.read_exact(&mut byte)?;
        line.extend(byte);
    }
    Ok(serde_json::from_slice(&line)?)
}
