//! Running one check.

use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::client::REDACTED;
use crate::{
    platform,
    process::{self, Child, Sink, Stream},
};

const EXCERPT_BYTES: usize = 8192;
/// What sh and cmd exit with when there is no such command.
const NOT_FOUND_CODES: [i64; 2] = [127, 9009];

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub command: String,
}

/// For each check.
#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub output_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(600), output_bytes: 65_536 }
    }
}

/// In the order in which they decide an attempt's status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Cancelled,
    Error,
    Failed,
    Unavailable,
    Incomplete,
    Passed,
}

#[derive(Clone, Serialize)]
pub struct CheckResult {
    pub name: String,
    command: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    duration_ms: u128,
    #[serde(skip_serializing_if = "String::is_empty")]
    output_excerpt: String,
    #[serde(skip_serializing_if = "crate::omit::is_false")]
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleanup_error: Option<&'static str>,
    #[serde(skip)]
    pub output: String,
    #[serde(skip)]
    pub has_overflowed: bool,
}

/// The first bytes of an output.
struct Start {
    bytes: Vec<u8>,
    room: usize,
}

impl Sink for Start {
    fn chunk(&mut self, _: Stream, bytes: &[u8]) {
        self.bytes.extend(bytes.iter().take(self.room - self.bytes.len()));
    }
}

impl Check {
    pub(super) fn run(
        &self,
        workdir: &Path,
        limits: Limits,
        secrets: &[String],
        cancel: &CancellationToken,
    ) -> CheckResult {
        let Self { name, command } = self.clone();
        let (exit_code, duration_ms, output_excerpt, truncated, cleanup_error, output, has_overflowed) =
            Default::default();
        let mut result = CheckResult {
            name,
            command,
            status: Status::Cancelled,
            exit_code,
            duration_ms,
            output_excerpt,
            truncated,
            cleanup_error,
            output,
            has_overflowed,
        };
        if cancel.is_cancelled() {
            return result;
        }
        // Enough past the limit to see all of a secret that straddles it.
        let room = limits.output_bytes.saturating_add(secrets.iter().map(String::len).max().unwrap_or(1));
        let (started, mut start) = (Instant::now(), Start { bytes: Vec::new(), room });
        let ran = Handle::current().block_on(self.watch(workdir, limits.timeout, cancel, &mut start, &mut result));
        (result.duration_ms, result.has_overflowed) =
            (started.elapsed().as_millis(), start.bytes.len() > limits.output_bytes);
        result.output =
            ran.as_ref().map_or_else(ToString::to_string, |_| redacted(&start.bytes, limits.output_bytes, secrets));
        result.output_excerpt = result.output[..result.output.floor_char_boundary(EXCERPT_BYTES)].to_owned();
        result.truncated = result.has_overflowed || result.output.len() > EXCERPT_BYTES;
        result.status = match ran {
            _ if result.cleanup_error.is_some() => Status::Error,
            Ok(Some(stopped)) => stopped,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Status::Unavailable,
            Err(_) => Status::Error,
            _ if result.has_overflowed => Status::Incomplete,
            _ if result.exit_code.is_some_and(|code| NOT_FOUND_CODES.contains(&code)) => Status::Unavailable,
            _ if result.exit_code == Some(0) => Status::Passed,
            _ => Status::Failed,
        };
        result
    }

    /// The status of a check that had to be stopped.
    async fn watch(
        &self,
        workdir: &Path,
        timeout: Duration,
        cancel: &CancellationToken,
        start: &mut Start,
        result: &mut CheckResult,
    ) -> io::Result<Option<Status>> {
        let mut shell = process::command(if cfg!(windows) {
            std::env::var_os("ComSpec").unwrap_or_else(|| "cmd.exe".into())
        } else {
            "sh".into()
        });
        match cfg!(windows) {
            true => platform::append_raw_argument(shell.args(["/s", "/c"]), &format!("\"{}\"", self.command)),
            false => drop(shell.args(["-c", &self.command])),
        }
        shell.current_dir(workdir);
        let (mut child, mut stopped) = (Child::spawn_with_one_stream(shell)?, None);
        let stop = async {
            stopped = Some(
                tokio::time::timeout(timeout, cancel.cancelled())
                    .await
                    .map_or(Status::Incomplete, |()| Status::Cancelled),
            );
        };
        let mut ending = child.drive(start, stop).await;
        result.exit_code = ending.status.map(|status| platform::exit_code(status).unwrap_or(-1));
        if ending.is_confirmed && child.tree.is_alive() {
            ending = child.drive(start, async {}).await;
        }
        result.cleanup_error = (!ending.is_confirmed).then_some("a process of the check could not be ended");
        Ok(stopped)
    }
}

fn redacted(bytes: &[u8], limit: usize, secrets: &[String]) -> String {
    let found =
        secrets.iter().flat_map(|secret| memchr::memmem::find_iter(bytes, secret).map(|at| at..at + secret.len()));
    let end =
        found.filter(|secret| secret.start < limit).map(|secret| secret.end).fold(limit, usize::max).min(bytes.len());
    secrets
        .iter()
        .fold(String::from_utf8_lossy(&bytes[..end]).into_owned(), |text, secret| text.replace(secret, REDACTED))
}
