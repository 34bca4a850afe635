//! Running a helper program for its whole output.

use std::io;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use onputer_base::platform;
use tokio::runtime::Handle;
use tokio::time;
use tokio_util::sync::CancellationToken;

use crate::{Child, Input, Launch, Sink, Stream};

const TIME_AFTER_INTERRUPT: Duration = Duration::from_secs(1);

pub struct Captured {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

struct Buffers<'a> {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    max_bytes: usize,
    overflow: &'a CancellationToken,
}

impl Sink for Buffers<'_> {
    fn chunk(&mut self, stream: Stream, bytes: &[u8]) {
        let buffer = match stream {
            Stream::Out => &mut self.stdout,
            Stream::Err => &mut self.stderr,
        };
        if buffer.len() + bytes.len() > self.max_bytes {
            self.overflow.cancel();
        } else {
            buffer.extend_from_slice(bytes);
        }
    }
}

/// Runs a program to its end, and must be called on a blocking thread of the runtime. A program that passes the
/// deadline or the limit on either output is ended, and the error is `TimedOut` or `FileTooLarge`.
pub fn capture(launch: &Launch, deadline: Instant, max_bytes: usize) -> io::Result<Captured> {
    capture_with_input(launch, Vec::new(), deadline, max_bytes)
}

pub fn capture_with_input(
    launch: &Launch,
    input: Vec<u8>,
    deadline: Instant,
    max_bytes: usize,
) -> io::Result<Captured> {
    capture_until(launch, input, deadline, max_bytes, &CancellationToken::new())
}

/// A program that is `cancelled` counts as one that has passed its deadline. It is first interrupted as by Ctrl+C, since
/// `notify-send` takes its notification down at no other signal.
pub(crate) fn capture_until(
    launch: &Launch,
    input: Vec<u8>,
    deadline: Instant,
    max_bytes: usize,
    cancelled: &CancellationToken,
) -> io::Result<Captured> {
    let launch = Launch { input: if input.is_empty() { Input::Nothing } else { Input::Channel }, ..launch.clone() };
    Handle::current().block_on(async {
        let overflow = CancellationToken::new();
        let mut buffers = Buffers { stdout: Vec::new(), stderr: Vec::new(), max_bytes, overflow: &overflow };
        let mut timed_out = false;
        let mut child = Child::spawn(&launch)?;
        let pid = child.pid();
        let stop = async {
            let ending = cancelled.run_until_cancelled(overflow.cancelled());
            timed_out = !matches!(time::timeout_at(deadline.into(), ending).await, Ok(Some(())));
            if cancelled.is_cancelled() && pid.is_some_and(platform::interrupt) {
                time::sleep(TIME_AFTER_INTERRUPT).await;
            }
        };
        if let Some(channel) = child.input.take() {
            // A program that ends without reading its input says so by its exit.
            let _ = channel.send(input).await;
        }
        let exit = child.drive(&mut buffers, stop).await;
        if overflow.is_cancelled() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        match exit.status {
            Some(status) if !timed_out => Ok(Captured { status, stdout: buffers.stdout, stderr: buffers.stderr }),
            _ => Err(io::ErrorKind::TimedOut.into()),
        }
    })
}
