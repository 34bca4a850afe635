//! Running one process tree to its end: feeding it, reading it, and stopping it on request.

use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;
use std::{future, io};

use onputer_base::platform::{ProcessTree, StreamEnds, TerminalSettings};
use onputer_base::process_status::Survivor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task;
use tokio::time::{self, Instant, MissedTickBehavior};
use tokio_util::task::AbortOnDropHandle;

use crate::child_state::{ChildState, DRAINING, DRAINING_A_TERMINAL, Exit, GracePeriod, TICK};
use crate::launch::{Confine, Launch, Streams};

const READ_BYTES: usize = 64 * 1024;
/// This bounds the memory that a child which does not read can cost.
const MAX_UNREAD_INPUTS: usize = 32;
const MAX_NAMED_SURVIVORS: usize = 10;
const LINGER_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

pub trait Sink {
    fn chunk(&mut self, stream: Stream, bytes: &[u8]);
    fn tick(&mut self) {}
}

/// This sink drops the output.
impl Sink for () {
    fn chunk(&mut self, _: Stream, _: &[u8]) {}
}

/// What is sent here reaches the child's standard input, in order. Dropping it ends that input.
pub type InputChannel = mpsc::Sender<Vec<u8>>;

pub struct Child {
    tree: ProcessTree,
    confinement: Option<Arc<dyn Confine>>,
    /// The hidden file for which the tree was killed, because it had come into sight.
    pub(super) uncovered_file: Option<PathBuf>,
    state: ChildState,
    pub(super) terminal: Option<TerminalSettings>,
    /// There is one only if the launch asked for it. Whoever writes to the child takes it from here.
    pub input: Option<InputChannel>,
    _feeder: Option<AbortOnDropHandle<()>>,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
}

pub struct ChildExit {
    pub status: Option<ExitStatus>,
    /// Whether something in the tree has outlived being killed.
    pub is_abandoned: bool,
}

impl ChildExit {
    /// Whether the exit was seen, and after a stop the end of the whole tree too.
    pub fn is_confirmed(&self) -> bool {
        self.status.is_some() && !self.is_abandoned
    }
}

impl Child {
    /// Must be called inside the runtime.
    pub fn spawn(launch: &Launch) -> io::Result<Self> {
        let (tree, StreamEnds { stdin, stdout, stderr, terminal }) = launch.start()?;
        let (input, feeder) = stdin.map(feed).unzip();
        let draining = match launch.streams {
            Streams::Separate | Streams::Merged => DRAINING,
            Streams::MergedUntilClosed => GracePeriod::Endless,
            Streams::Terminal => DRAINING_A_TERMINAL,
        };
        Ok(Self {
            tree,
            confinement: launch.confinement.clone(),
            uncovered_file: None,
            state: ChildState::Running { draining },
            terminal,
            input,
            _feeder: feeder,
            stdout: Pipe::new(stdout),
            stderr: Pipe::new(stderr),
        })
    }

    pub fn pid(&self) -> Option<u32> {
        self.tree.id()
    }

    /// Whether anything in the tree still runs.
    pub fn is_alive(&mut self) -> bool {
        self.tree.is_alive()
    }

    /// Gives up the child's sandbox so that it can be cleared away, unless something still runs there.
    pub fn release_confinement(&mut self) {
        if !self.tree.is_alive() {
            self.confinement = None;
        }
    }

    /// The first few of the processes that still run.
    pub fn survivors(&mut self) -> Vec<Survivor> {
        let members = self.tree.members().into_iter().take(MAX_NAMED_SURVIVORS);
        members.map(|member| Survivor { pid: member.pid, name: member.name }).collect()
    }

    /// Runs until the first process has exited and its output is read. If `stop` comes first, ends the whole tree.
    pub async fn drive(&mut self, sink: &mut impl Sink, stop: impl Future<Output = ()>) -> ChildExit {
        let uncovered = self.until_uncovered();
        tokio::select! {
            biased;
            file = uncovered => self.kill_for(file, sink).await,
            () = stop => self.end(sink).await,
            exit = self.follow(sink) => exit,
        }
    }

    /// Never ends for a child whose sandbox hides all that it did at first, or that has none.
    fn until_uncovered(&self) -> impl Future<Output = PathBuf> + use<> {
        let uncovered = self.confinement.as_ref().and_then(|confinement| confinement.uncovered());
        async move {
            if let Some(mut uncovered) = uncovered
                && let Ok(file) = uncovered.wait_for(Option::is_some).await
                && let Some(file) = file.clone()
            {
                return file;
            }
            future::pending().await
        }
    }

    /// The tree gets no time to end by itself, since it could read the file meanwhile.
    async fn kill_for(&mut self, uncovered_file: PathBuf, sink: &mut impl Sink) -> ChildExit {
        self.tree.kill();
        self.uncovered_file = Some(uncovered_file);
        self.end(sink).await
    }

    /// Ends the tree, or what is left of it.
    pub async fn end(&mut self, sink: &mut impl Sink) -> ChildExit {
        self.tree.ask_to_end();
        self.state = self.state.after_stop();
        self.follow(sink).await
    }

    /// Stays with the descendants that outlive the first process, until they end or `stop` ends them.
    pub async fn linger(&mut self, sink: &mut impl Sink, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop);
        let mut uncovered = pin!(self.until_uncovered());
        let mut ticks = time::interval(LINGER_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while self.tree.is_alive() {
            tokio::select! {
                biased;
                file = &mut uncovered => {
                    self.kill_for(file, sink).await;
                    return;
                }
                () = &mut stop => {
                    self.end(sink).await;
                    return;
                }
                _ = ticks.tick() => sink.tick(),
                (stream, bytes) = either(&mut self.stdout, &mut self.stderr) => sink.chunk(stream, bytes),
            }
            task::yield_now().await;
        }
        self.state = self.state.after_tree_ended();
        if self.settle().is_none() {
            self.follow(sink).await;
        }
    }

    /// Updates the child's state at each event, until the child has ended. The future can be dropped and begun again, since
    /// all of its state is in the child.
    async fn follow(&mut self, sink: &mut impl Sink) -> ChildExit {
        let mut ticks = time::interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                status = self.tree.wait(), if self.state.exit() == Exit::NotYet => {
                    self.state = self.state.after_exit(status.map_or(Exit::Lost, Exit::Seen));
                }
                _ = ticks.tick() => {
                    sink.tick();
                    self.state = self.state.after_tick();
                }
                (stream, bytes) = either(&mut self.stdout, &mut self.stderr) => {
                    sink.chunk(stream, bytes);
                    // Output changes no state, and looking at the tree after each piece would slow a flood down.
                    if !bytes.is_empty() {
                        // A pipe that is never empty would otherwise keep a stop or a timeout from being seen.
                        task::yield_now().await;
                        continue;
                    }
                }
            }
            if let Some(exit) = self.settle() {
                return exit;
            }
        }
    }

    /// Updates the state from the tree and the pipes, and gives the exit once the child has ended.
    fn settle(&mut self) -> Option<ChildExit> {
        if matches!(self.state, ChildState::Killing(..)) {
            self.tree.kill();
        }
        if self.state.awaits_descendants() && !self.tree.is_alive() {
            self.state = self.state.after_tree_ended();
        }
        if self.stdout.is_closed() && self.stderr.is_closed() {
            self.state = self.state.after_output_closed();
        }
        match self.state {
            ChildState::Over(exit) => Some(ChildExit { status: exit.status(), is_abandoned: false }),
            ChildState::Abandoned(exit) => Some(ChildExit { status: exit.status(), is_abandoned: true }),
            ChildState::Running { .. }
            | ChildState::Draining(..)
            | ChildState::Stopping(..)
            | ChildState::Killing(..) => None,
        }
    }
}

/// Writes from a task of its own, so that a child that does not read holds up nothing else.
fn feed(mut stdin: ChildStdin) -> (InputChannel, AbortOnDropHandle<()>) {
    let (sender, mut receiver) = mpsc::channel::<Vec<u8>>(MAX_UNREAD_INPUTS);
    let feeder = tokio::spawn(async move {
        while let Some(bytes) = receiver.recv().await {
            // A command need not read its input.
            if stdin.write_all(&bytes).await.is_err() || stdin.flush().await.is_err() {
                break;
            }
        }
    });
    (sender, AbortOnDropHandle::new(feeder))
}

struct Pipe<R> {
    reader: Option<R>,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: Option<R>) -> Self {
        Self { reader, buffer: Vec::with_capacity(READ_BYTES) }
    }

    fn is_closed(&self) -> bool {
        self.reader.is_none()
    }

    /// Gives an empty slice at the end of the stream. Any later call waits for ever.
    async fn read(&mut self) -> &[u8] {
        let Some(reader) = &mut self.reader else { return future::pending().await };
        self.buffer.clear();
        if matches!(reader.read_buf(&mut self.buffer).await, Ok(0) | Err(_)) {
            self.reader = None;
        }
        &self.buffer
    }
}

async fn either<'a>(stdout: &'a mut Pipe<ChildStdout>, stderr: &'a mut Pipe<ChildStderr>) -> (Stream, &'a [u8]) {
    // Standard output is read first, since a program that writes to both usually ends with its complaint.
    tokio::select! {
        biased;
        bytes = stdout.read() => (Stream::Out, bytes),
        bytes = stderr.read() => (Stream::Err, bytes),
    }
}
