//! One run of a provider's program, from its start to its end.

use std::mem;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use onputer_base::locale::Phrase;
use onputer_base::text::{first_chars, printable};
use onputer_process::{Child, Launch, Sink, Stream, Streams};
use onputer_tools::config::tunnel::Provider;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{State, TunnelAddress, TunnelOptions, cloudflared, ngrok, openai, tailscale};

/// If the tunnel is not up after this long, the owner is told that it is slow.
const USUAL_START_TIME: Duration = Duration::from_secs(15);
/// A program that stays unconnected for this long is started again. cloudflared can go on for ever trying a quick
/// tunnel that has been deleted, as after the computer's sleep. A program that waits for the owner is never ended.
const LONGEST_OUTAGE: Duration = Duration::from_secs(5 * 60);
const MAX_LINE_BYTES: usize = 64 * 1024;
const MAX_REMARK_CHARS: usize = 300;

/// How to run one provider's program, and how to learn its state.
pub struct Plan {
    pub launch: Launch,
    pub read_line: LineReader,
    /// Only a program that has to be asked for its state has this. The others print theirs.
    pub status_poll: Option<StatusPoll>,
}

type LineReader = Box<dyn FnMut(&str) -> Option<OutputEvent>>;

pub struct StatusPoll {
    /// `None` while the tunnel does not work.
    pub address: watch::Receiver<Option<TunnelAddress>>,
    pub _asking: AbortOnDropHandle<()>,
}

/// What a line of output means.
pub enum OutputEvent {
    Up(TunnelAddress),
    /// A known fault, with its fix.
    Trouble(Phrase),
    /// The provider refuses to make a tunnel, because it has been asked too often.
    RateLimited,
    /// The program cannot reach its provider, and keeps trying. This holds its own words.
    Disconnected(String),
    /// The program's own words, which are shown if it fails for no known reason.
    Remark(String),
}

/// Why a run of the program has ended.
pub enum Failure {
    RateLimited,
    Other(Phrase),
}

/// Runs the program until it ends, and gives the reason why it did. This must be called on a blocking thread of the
/// runtime.
pub fn run(options: &TunnelOptions, report: &mpsc::Sender<State>, stop: &CancellationToken) -> Failure {
    let plan = match plan(options) {
        Ok(plan) => plan,
        Err(cause) => return Failure::Other(cause),
    };
    let mut child = match Child::spawn(&plan.launch) {
        Ok(child) => child,
        Err(error) => return Failure::Other(ended(options, &error.to_string())),
    };
    let give_up = stop.child_token();
    let progress = Progress::Starting { since: Instant::now() };
    let mut listener =
        Listener { options, plan, report, line: Vec::new(), progress, remark: None, give_up: give_up.clone() };
    let ending = Handle::current().block_on(async {
        let ending = child.drive(&mut listener, give_up.cancelled()).await;
        // A child that the program has left behind could keep the address, or the account's only session.
        child.end(&mut ()).await;
        ending
    });
    listener.end_line();
    match (listener.progress, listener.remark, ending.status) {
        (Progress::RateLimited, ..) => Failure::RateLimited,
        (Progress::Troubled(cause), ..) => Failure::Other(cause),
        (_, Some(remark), _) => Failure::Other(ended(options, &remark)),
        (_, None, status) => {
            Failure::Other(ended(options, &status.map(|status| status.to_string()).unwrap_or_default()))
        }
    }
}

fn plan(options: &TunnelOptions) -> Result<Plan, Phrase> {
    let program = options.provider.find(&options.programs)?;
    let launch = Launch { streams: Streams::Merged, ..Launch::new(program, &options.folder) };
    match options.provider {
        Provider::Cloudflared => cloudflared::plan(launch, options),
        Provider::Ngrok => Ok(ngrok::plan(launch, options)),
        Provider::Tailscale => tailscale::plan(launch, options),
        Provider::Openai => Ok(openai::plan(launch, options)),
    }
}

pub fn ended(options: &TunnelOptions, detail: &str) -> Phrase {
    Phrase::new("tunnel-ended").with("program", options.provider.program_name()).with("detail", shown(options, detail))
}

fn shown(options: &TunnelOptions, output: &str) -> String {
    printable(first_chars(&options.redactor.mask(output.trim()), MAX_REMARK_CHARS))
}

enum Progress {
    Starting {
        since: Instant,
    },
    /// The owner has been told that the tunnel is not connected.
    Slow {
        since: Instant,
    },
    Up,
    Troubled(Phrase),
    RateLimited,
}

struct Listener<'a> {
    options: &'a TunnelOptions,
    plan: Plan,
    report: &'a mpsc::Sender<State>,
    line: Vec<u8>,
    progress: Progress,
    remark: Option<String>,
    /// Ends this run of the program.
    give_up: CancellationToken,
}

impl Listener<'_> {
    fn end_line(&mut self) {
        let line = mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&line);
        if !line.trim().is_empty()
            && let Some(event) = (self.plan.read_line)(line.trim())
        {
            self.take(event);
        }
    }

    fn take(&mut self, event: OutputEvent) {
        match event {
            OutputEvent::Up(address) => {
                self.remark = None;
                self.change(Progress::Up, State::Up(address));
            }
            OutputEvent::Trouble(cause) => self.change(Progress::Troubled(cause.clone()), State::Down(cause)),
            OutputEvent::RateLimited => self.progress = Progress::RateLimited,
            OutputEvent::Disconnected(remark) => {
                self.remark = Some(remark);
                if !matches!(self.progress, Progress::Slow { .. }) {
                    self.not_connected();
                }
            }
            OutputEvent::Remark(remark) => self.remark = Some(remark),
        }
    }

    fn change(&mut self, progress: Progress, state: State) {
        self.progress = progress;
        // Sending fails only if the tunnel has been dropped, and then the program is about to be stopped.
        let _ = self.report.send(state);
    }

    fn not_connected(&mut self) {
        let cause = Phrase::new("tunnel-slow").with("program", self.options.provider.program_name());
        let detail = shown(self.options, self.remark.as_deref().unwrap_or_default());
        self.change(Progress::Slow { since: Instant::now() }, State::Down(cause.with("detail", detail)));
    }
}

impl Sink for Listener<'_> {
    fn chunk(&mut self, _: Stream, bytes: &[u8]) {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = MAX_LINE_BYTES - self.line.len();
            self.line.extend_from_slice(&part[..part.len().min(room)]);
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn tick(&mut self) {
        if let Some(StatusPoll { address, .. }) = &mut self.plan.status_poll
            && address.has_changed().unwrap_or(false)
        {
            let address = address.borrow_and_update().clone();
            match address {
                Some(address) => self.take(OutputEvent::Up(address)),
                None => self.not_connected(),
            }
        }
        match self.progress {
            Progress::Starting { since } if since.elapsed() >= patience(USUAL_START_TIME) => self.not_connected(),
            Progress::Slow { since } if since.elapsed() >= patience(LONGEST_OUTAGE) => self.give_up.cancel(),
            _ => {}
        }
    }
}

/// A test cannot wait for minutes, so a debug build lets it give a time in milliseconds.
fn patience(usual: Duration) -> Duration {
    #[cfg(debug_assertions)]
    if let Some(milliseconds) = std::env::var("ONPUTER_TEST_FAULT_TUNNEL_MS").ok().and_then(|text| text.parse().ok()) {
        return Duration::from_millis(milliseconds);
    }
    usual
}
