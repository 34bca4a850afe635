//! Running one process tree to its end: feeding it, reading it, and stopping it on request.

use std::{
    ffi::OsStr,
    io,
    pin::pin,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    runtime::Handle,
    time::{self, Instant, MissedTickBehavior},
};
use tokio_util::sync::CancellationToken;

use crate::platform::{self, ProcessTree};

const READ_BYTES: usize = 64 * 1024;
/// Waits are counted in ticks, so a server that was paused does not take the pause for the child's silence.
const TICK: Duration = Duration::from_millis(25);
/// How long the pipes are still read after the first process has exited, if a descendant holds them open.
const DRAIN_TICKS: u32 = 8;
const TICKS_BEFORE_KILL: u32 = 40;
const TICKS_BEFORE_GIVING_UP: u32 = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

pub trait Sink {
    fn chunk(&mut self, stream: Stream, bytes: &[u8]);
    fn tick(&mut self) {}
}

impl Sink for () {
    fn chunk(&mut self, _: Stream, _: &[u8]) {}
}

/// A command that does not inherit the server's own variables.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let is_own =
        |name: &OsStr| name.as_encoded_bytes().get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"ONPUTER_"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_own(name)) {
        command.env_remove(name);
    }
    command
}

pub struct Child {
    pub tree: ProcessTree,
    stdin: Option<(ChildStdin, String)>,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
    status: Option<io::Result<ExitStatus>>,
    /// Whether a descendant that holds the output open keeps the command going.
    awaits_end_of_output: bool,
}

pub struct Ending {
    pub status: Option<ExitStatus>,
    /// False if the exit, or after a stop the end of the whole tree, could not be seen.
    pub is_confirmed: bool,
}

struct Pipe<R> {
    reader: Option<R>,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: Option<R>) -> Self {
        Self { reader, buffer: Vec::with_capacity(READ_BYTES) }
    }

    /// Gives nothing at the end of the stream, and never returns after that.
    async fn read(&mut self) -> &[u8] {
        let Some(reader) = &mut self.reader else { return std::future::pending().await };
        self.buffer.clear();
        if matches!(reader.read_buf(&mut self.buffer).await, Ok(0) | Err(_)) {
            self.reader = None;
        }
        &self.buffer
    }
}

impl Child {
    pub fn spawn(mut command: Command, input: Option<String>) -> io::Result<Self> {
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = ProcessTree::spawn(command)?;
        let (stdin, stdout, stderr) = tree.take_pipes();
        Ok(Self {
            tree,
            stdin: stdin.zip(input),
            stdout: Pipe::new(stdout),
            stderr: Pipe::new(stderr),
            status: None,
            awaits_end_of_output: false,
        })
    }

    /// With no input, and one pipe for both outputs, which keeps their order. It is over only once that pipe has closed.
    pub fn spawn_with_one_stream(mut command: Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let stdout = Pipe::new(Some(platform::async_reader(reader)?));
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let tree = ProcessTree::spawn(command)?;
        Ok(Self { tree, stdin: None, stdout, stderr: Pipe::new(None), status: None, awaits_end_of_output: true })
    }

    /// Runs until the first process has exited and its output is read. If `stop` comes first, ends the whole tree.
    pub async fn drive(&mut self, sink: &mut impl Sink, stop: impl Future<Output = ()>) -> Ending {
        let stdin = self.stdin.take();
        let mut feed = pin!(async {
            if let Some((mut pipe, input)) = stdin {
                // A command need not read its input.
                let _ = pipe.write_all(input.as_bytes()).await;
                let _ = pipe.flush().await;
            }
            std::future::pending::<()>().await;
        });
        let (mut stop, mut ticks) = (pin!(stop), time::interval_at(Instant::now() + TICK, TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut ticks_since_exit, mut ticks_since_stop) = (0, None);
        loop {
            let mut is_worth_a_look = true;
            tokio::select! {
                biased;
                () = &mut stop, if ticks_since_stop.is_none() => {
                    self.tree.ask_to_end();
                    ticks_since_stop = Some(0);
                }
                status = self.tree.wait(), if self.status.is_none() => self.status = Some(status),
                _ = ticks.tick() => {
                    sink.tick();
                    ticks_since_exit += u32::from(self.status.is_some() && (!self.awaits_end_of_output || ticks_since_stop.is_some()));
                    ticks_since_stop = ticks_since_stop.map(|count| count + 1);
                    if ticks_since_stop >= Some(TICKS_BEFORE_KILL) {
                        self.tree.kill();
                    }
                }
                () = &mut feed => {}
                (stream, bytes) = either(&mut self.stdout, &mut self.stderr) => {
                    is_worth_a_look = bytes.is_empty();
                    sink.chunk(stream, bytes);
                }
            }
            let is_drained =
                ticks_since_exit >= DRAIN_TICKS || (self.stdout.reader.is_none() && self.stderr.reader.is_none());
            let is_over = is_worth_a_look
                && self.status.is_some()
                && is_drained
                && (ticks_since_stop.is_none() || !self.tree.is_alive());
            if is_over || ticks_since_stop >= Some(TICKS_BEFORE_GIVING_UP) {
                let status = self.status.as_ref().and_then(|status| status.as_ref().ok().copied());
                return Ending { status, is_confirmed: is_over && status.is_some() };
            }
        }
    }

    /// Stays with the descendants that outlive the first process, until they end or `stop` ends them. Their output is
    /// read and dropped, since a closed or full pipe would kill or block them.
    pub async fn linger(&mut self, stop: impl Future<Output = ()>) {
        let (mut stop, mut ticks) = (pin!(stop), time::interval(Duration::from_secs(1)));
        loop {
            tokio::select! {
                () = &mut stop => break,
                _ = ticks.tick() => if !self.tree.is_alive() { return },
                _ = either(&mut self.stdout, &mut self.stderr) => {}
            }
        }
        self.drive(&mut (), async {}).await;
    }
}

async fn either<'a>(stdout: &'a mut Pipe<ChildStdout>, stderr: &'a mut Pipe<ChildStderr>) -> (Stream, &'a [u8]) {
    // Standard output first: a program that writes to both usually ends with its complaint.
    tokio::select! {
        biased;
        bytes = stdout.read() => (Stream::Out, bytes),
        bytes = stderr.read() => (Stream::Err, bytes),
    }
}

pub struct Captured {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

struct Buffers<'a> {
    streams: [Vec<u8>; 2],
    max_bytes: usize,
    overflow: &'a CancellationToken,
}

impl Sink for Buffers<'_> {
    fn chunk(&mut self, stream: Stream, bytes: &[u8]) {
        let buffer = &mut self.streams[stream as usize];
        if buffer.len() + bytes.len() > self.max_bytes {
            self.overflow.cancel()
        } else {
            buffer.extend_from_slice(bytes)
        }
    }
}

/// Runs a helper program from a blocking thread. Past either limit it is ended, with `TimedOut` or `FileTooLarge`.
pub fn capture(command: Command, deadline: std::time::Instant, max_bytes: usize) -> io::Result<Captured> {
    Handle::current().block_on(async {
        let overflow = CancellationToken::new();
        let mut buffers = Buffers { streams: Default::default(), max_bytes, overflow: &overflow };
        let mut timed_out = false;
        let stop = async { timed_out = time::timeout_at(deadline.into(), overflow.cancelled()).await.is_err() };
        let ending = Child::spawn(command, None)?.drive(&mut buffers, stop).await;
        let [stdout, stderr] = buffers.streams;
        match ending.status {
            _ if overflow.is_cancelled() => Err(io::ErrorKind::FileTooLarge.into()),
            Some(status) if !timed_out => Ok(Captured { status, stdout, stderr }),
            _ => Err(io::ErrorKind::TimedOut.into()),
        }
    })
}
