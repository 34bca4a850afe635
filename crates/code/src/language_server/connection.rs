//! One server's process, and the messages to and from it. Sending never blocks, and each wait has a deadline.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{io, thread};

use onputer_process::{Child, InputChannel, Launch, Sink, Stream};
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::ServerError;
use super::frames::{self, Frames};
use super::inbox::{self, Inbox, RequestState, ResponseError};
use super::protocol::ASK_AGAIN;
use super::stderr_tail::StderrTail;

/// A server that leaves this much unread is stopped.
const MAX_UNREAD_BYTES: usize = 256 << 20;
/// What is waited for may also come about by time alone.
const LOOKING_INTERVAL: Duration = Duration::from_millis(100);
const PAUSE_BEFORE_ASKING_AGAIN: Duration = Duration::from_millis(20);

/// Ties the processes of several connections together, so that they can all be ended at once.
#[derive(Clone, Default)]
pub struct ServerProcesses {
    stop: CancellationToken,
    running: TaskTracker,
}

impl ServerProcesses {
    pub fn are_ended(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Ends all of the processes, and waits until they are gone.
    pub async fn end_all(&self) {
        self.stop.cancel();
        self.running.close();
        self.running.wait().await;
    }
}

struct Shared {
    inbox: Mutex<Inbox>,
    news: Condvar,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    unread_bytes: AtomicUsize,
    stop: CancellationToken,
}

impl Shared {
    fn send(&self, message: &Value) {
        let frame = frames::frame(message);
        if self.unread_bytes.fetch_add(frame.len(), Relaxed) > MAX_UNREAD_BYTES {
            self.end("it does not read its input".to_owned());
        } else {
            // If the process is gone, the wait for its answer says so.
            let _ = self.outbox.send(frame);
        }
    }

    fn end(&self, cause: String) {
        self.inbox.lock().ending.get_or_insert(cause);
        self.news.notify_all();
        self.stop.cancel();
    }
}

/// Dropping the connection ends the server's process.
pub struct Connection {
    pub name: String,
    shared: Arc<Shared>,
    last_id: i64,
    _stop: DropGuard,
}

impl Connection {
    /// Must be called on a blocking thread of the runtime. A failure to start shows as the process's ending.
    pub fn open(name: &str, launch: Launch, inbox: Inbox, processes: &ServerProcesses) -> io::Result<Self> {
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let stop = processes.stop.child_token();
        let shared = Arc::new(Shared {
            inbox: Mutex::new(inbox),
            news: Condvar::new(),
            outbox,
            unread_bytes: AtomicUsize::new(0),
            stop: stop.clone(),
        });
        let runtime = Handle::current();
        let life = processes.running.track_future(run(launch, shared.clone(), outgoing));
        // A sandbox ends with the thread that started it, and the runtime's blocking threads come and go.
        thread::Builder::new().name("language server".to_owned()).spawn(move || runtime.block_on(life))?;
        Ok(Self { name: name.to_owned(), shared, last_id: 0, _stop: stop.drop_guard() })
    }

    pub fn close(&self) {
        self.shared.end("it was out of date".to_owned());
    }

    pub fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.shared.inbox.lock()
    }

    pub fn notify(&self, method: &str, params: &Value) {
        self.shared.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Says whether the condition came to hold before the deadline. It is an error if the server stops.
    pub fn wait_until(&self, deadline: Instant, holds: impl Fn(&Inbox) -> bool) -> Result<bool, ServerError> {
        let mut inbox = self.inbox();
        loop {
            if let Some(cause) = &inbox.ending {
                return Err(ServerError::Stopped { server: self.name.clone(), cause: cause.clone() });
            }
            if holds(&inbox) {
                return Ok(true);
            }
            let now = Instant::now();
            if now >= deadline {
                return Ok(false);
            }
            self.shared.news.wait_until(&mut inbox, deadline.min(now + LOOKING_INTERVAL));
        }
    }

    /// Sends a request, and gives the JSON of its result. The request is repeated for as long as the server asks for
    /// that.
    pub fn request(&mut self, method: &str, params: &Value, deadline: Instant) -> Result<String, ServerError> {
        loop {
            self.begin(method, params);
            match self.answer(deadline) {
                Err(ServerError::Refused { code, .. }) if ASK_AGAIN.contains(&code) => {
                    if Instant::now() >= deadline {
                        return Err(ServerError::Indexing { server: self.name.clone() });
                    }
                    thread::sleep(PAUSE_BEFORE_ASKING_AGAIN);
                }
                Err(late) if late.is_out_of_time() => {
                    self.notify("$/cancelRequest", &json!({"id": self.last_id}));
                    return Err(late);
                }
                outcome => return outcome,
            }
        }
    }

    pub fn begin(&mut self, method: &str, params: &Value) {
        self.last_id += 1;
        self.inbox().request = RequestState::Open(self.last_id);
        self.shared.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    /// Waits for the answer to the request that was begun last. If time runs out, a later call can wait again.
    pub fn answer(&self, deadline: Instant) -> Result<String, ServerError> {
        self.wait_until(deadline, |inbox| matches!(inbox.request, RequestState::Answered(_)))?;
        let server = self.name.clone();
        let mut inbox = self.inbox();
        match std::mem::replace(&mut inbox.request, RequestState::None) {
            RequestState::Answered(Ok(result)) => Ok(result),
            RequestState::Answered(Err(ResponseError { code, message })) => {
                Err(ServerError::Refused { server, code, message })
            }
            unanswered => {
                inbox.request = unanswered;
                Err(if inbox.is_working() {
                    ServerError::Indexing { server }
                } else {
                    ServerError::Unanswered { server }
                })
            }
        }
    }

    pub fn parse<T: DeserializeOwned>(&self, result: &str) -> Result<T, ServerError> {
        serde_json::from_str(result).map_err(|error| ServerError::Unreadable {
            server: self.name.clone(),
            cause: inbox::shortened(&error.to_string()),
        })
    }
}

/// Starts the server's process, and passes messages both ways until it ends or is stopped.
async fn run(launch: Launch, shared: Arc<Shared>, outgoing: mpsc::UnboundedReceiver<Vec<u8>>) {
    let mut child = match Child::spawn(&launch) {
        Ok(child) => child,
        Err(error) => return shared.end(error.to_string()),
    };
    let input = child.input.take();
    let stop = async {
        shared.stop.run_until_cancelled(forward(&shared, outgoing, input)).await;
    };
    let mut listener = Listener { shared: &shared, frames: Frames::default(), stderr_tail: StderrTail::default() };
    let status = child.drive(&mut listener, stop).await.status;
    let status = status.map_or_else(|| "it was lost".to_owned(), |status| status.to_string());
    shared.end(with_stderr_tail(status, &listener.stderr_tail.text()));
    if child.is_alive() {
        child.end(&mut ()).await;
    }
}

async fn forward(shared: &Shared, mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>, input: Option<InputChannel>) {
    while let (Some(input), Some(frame)) = (&input, outgoing.recv().await) {
        shared.unread_bytes.fetch_sub(frame.len(), Relaxed);
        // A process that has closed its input is about to exit, and its error output is still wanted.
        let _ = input.send(frame).await;
    }
}

fn with_stderr_tail(cause: String, stderr_tail: &str) -> String {
    let words = inbox::shortened(stderr_tail);
    if words.is_empty() { cause } else { format!("{cause}: {words}") }
}

struct Listener<'a> {
    shared: &'a Shared,
    frames: Frames,
    stderr_tail: StderrTail,
}

impl Sink for Listener<'_> {
    fn chunk(&mut self, stream: Stream, bytes: &[u8]) {
        let shared = self.shared;
        if stream == Stream::Err {
            self.stderr_tail.add(&String::from_utf8_lossy(bytes));
            return;
        }
        if shared.stop.is_cancelled() {
            return;
        }
        let deliver = |body: &[u8]| {
            let received = shared.inbox.lock().receive(body);
            match received {
                Ok(Some(reply)) => shared.send(&reply),
                Ok(None) => {}
                Err(_) => shared.end("it sent a message that cannot be read".to_owned()),
            }
        };
        if let Err(error) = self.frames.feed(bytes, deliver) {
            let text = String::from_utf8_lossy(bytes);
            shared.end(with_stderr_tail(error.to_string(), text.lines().next().unwrap_or_default()));
        }
        shared.news.notify_all();
    }
}
