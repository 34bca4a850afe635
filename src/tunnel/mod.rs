//! Running a tunnel's program, and learning from it how a chat gets in. There is a file for each provider. Nothing here
//! prints, and nothing runs unless `cli` starts it.

mod attempt;
mod cloudflared;
mod ngrok;
mod openai;
mod tailscale;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use onputer_base::locale::Phrase;
use onputer_base::redact::Redactor;
use onputer_process::Programs;
use onputer_tools::config::tunnel::{Provider, next_pause};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use url::Url;

use self::attempt::Failure;

/// A program that ran for this long was not failing at its start, so the pauses begin anew.
const STEADY_TIME: Duration = Duration::from_secs(60);

pub struct TunnelOptions {
    pub provider: Provider,
    /// Where the server listens.
    pub origin: String,
    /// The token that a provider with no public address sends on the chat's behalf.
    pub token: Option<String>,
    /// Where the program runs.
    pub folder: PathBuf,
    pub programs: Programs,
    pub redactor: Arc<Redactor>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Starting,
    Up(TunnelAddress),
    /// The tunnel does not work. The phrase says why, and what mends it.
    Down(Phrase),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TunnelAddress {
    /// An https origin.
    Address(String),
    /// The id by which ChatGPT knows one of OpenAI's tunnels.
    Id(String),
}

impl TunnelAddress {
    /// The address at a URL's origin. `None` unless the URL is https.
    fn at(url: &str) -> Option<Self> {
        let url = Url::parse(url).ok()?;
        if url.scheme() == "https" { Some(Self::Address(url.origin().ascii_serialization())) } else { None }
    }
}

/// A provider's program that is kept running. Dropping this ends the program.
pub struct Tunnel {
    states: mpsc::Receiver<State>,
    _stop: DropGuard,
}

impl Tunnel {
    /// Starts the program, which also ends when `closing` is cancelled. `running` can be waited on until it is gone.
    pub fn start(options: TunnelOptions, closing: &CancellationToken, running: &TaskTracker) -> Self {
        let (report, states) = mpsc::channel();
        let stop = closing.child_token();
        let tunnel = Self { states, _stop: stop.clone().drop_guard() };
        running.spawn_blocking(move || keep_running(&options, &report, &stop));
        tunnel
    }

    /// The next state that is reported within that time. It may be the same as the last.
    pub fn next_state(&self, patience: Duration) -> Option<State> {
        match self.states.recv_timeout(patience) {
            Ok(state) => Some(state),
            Err(mpsc::RecvTimeoutError::Timeout) => None,
            // The tunnel's thread has ended. The caller asks in a loop, which must not spin.
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                std::thread::sleep(patience);
                None
            }
        }
    }
}

fn keep_running(options: &TunnelOptions, report: &mpsc::Sender<State>, stop: &CancellationToken) {
    let mut pause = Duration::ZERO;
    while !stop.is_cancelled() {
        let began = Instant::now();
        let failure = attempt::run(options, report, stop);
        if began.elapsed() >= STEADY_TIME {
            pause = Duration::ZERO;
        }
        pause = next_pause(pause, matches!(failure, Failure::RateLimited));
        let cause = match failure {
            Failure::RateLimited => Phrase::new("tunnel-rate-limited").count(pause.as_secs() as usize / 60),
            Failure::Other(cause) => cause,
        };
        if stop.is_cancelled() || report.send(State::Down(cause)).is_err() {
            return;
        }
        let _ = Handle::current().block_on(tokio::time::timeout(pause, stop.cancelled()));
    }
}
