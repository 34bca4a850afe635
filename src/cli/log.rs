//! The log, on standard error.

use std::io;

use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

const BUFFERED_LINES: usize = 4096;

/// Lines are dropped rather than waited for: selecting text in a Windows console blocks whoever writes to it.
pub fn start() -> WorkerGuard {
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(BUFFERED_LINES)
        .lossy(true)
        .finish(io::BufWriter::new(io::stderr()));
    let clock: fn(&mut fmt::format::Writer<'_>) -> std::fmt::Result =
        |line| write!(line, "{:.0}", jiff::Timestamp::now());
    // Only our own lines are logged, because the libraries log URIs and headers, which may hold a token.
    let lines = fmt::layer().with_writer(writer).with_target(false).with_timer(clock);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("onputer", Level::INFO)).init();
    // Only the place of a panic is logged, because its message may quote the text that was being worked on.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(
            "a fault in onputer at {}; please report it",
            panic.location().map(ToString::to_string).unwrap_or_default()
        );
    }));
    guard
}
