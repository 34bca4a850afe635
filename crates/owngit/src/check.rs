//! Running one check.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::platform;
use onputer_base::redact::{Redactor, StreamMask};
use onputer_process::{Child, Launch, Sink, Stream, Streams};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::GitClone;
use crate::client::REDACTED;
use crate::clip::clip;

const EXCERPT_BYTES: usize = 8192;
/// This much is kept past the output limit, in order to see all of a secret that straddles it.
const SLACK_BYTES: usize = 16 * 1024;
/// What sh and cmd exit with when there is no such command.
const NOT_FOUND_CODES: [i64; 2] = [127, 9009];

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub command: String,
}

/// These limits apply to each check by itself.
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

/// The variants are in order of precedence: the first that any check has is the status of the whole attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// A check has this status until it has run.
    #[default]
    Cancelled,
    Error,
    Failed,
    Unavailable,
    Incomplete,
    Passed,
}

#[derive(Clone, Default, Serialize)]
pub struct CheckResult {
    pub name: String,
    command: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    duration_ms: u128,
    #[serde(skip_serializing_if = "String::is_empty")]
    output_excerpt: String,
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleanup_error: Option<&'static str>,
    #[serde(skip)]
    pub output: String,
    #[serde(skip)]
    pub has_overflowed: bool,
}

/// What must not be in the output that is uploaded.
pub(super) struct Secrets<'a> {
    /// The link's own password and token, which OwnGit's contract replaces with a mark of its own.
    pub own: Vec<String>,
    pub redactor: &'a Arc<Redactor>,
}

/// The first bytes of an output.
struct OutputHead {
    bytes: Vec<u8>,
    limit: usize,
    /// This is cancelled once the output has passed the limit.
    overflow: CancellationToken,
}

impl Sink for OutputHead {
    fn chunk(&mut self, _: Stream, bytes: &[u8]) {
        let room = self.limit.saturating_add(SLACK_BYTES) - self.bytes.len();
        self.bytes.extend(bytes.iter().take(room));
        if self.bytes.len() > self.limit {
            self.overflow.cancel();
        }
    }
}

impl OutputHead {
    fn masked(&self, secrets: &Secrets<'_>) -> String {
        // A colour between a name and its value would hide the secret from the mask.
        let mut text = onputer_process::without_escapes(
            onputer_process::system_charset().decode_lossily(&self.bytes).into_owned(),
        );
        for secret in &secrets.own {
            text = text.replace(secret, REDACTED);
        }
        if !self.overflow.is_cancelled() {
            return secrets.redactor.mask(&text).into_owned();
        }
        // The stop may have come in the middle of a secret. A stream's mask holds such an end back.
        let masked = StreamMask::new(secrets.redactor.clone()).push(&text);
        let kept = &masked[..masked.floor_char_boundary(self.limit)];
        format!("[This check was stopped: its output passed the limit of {} bytes.]\n{kept}", self.limit)
    }
}

/// How a check's shell came to its end.
struct ShellExit {
    status: Status,
    exit_code: Option<i64>,
    is_cleaned_up: bool,
}

impl Check {
    pub(super) fn run(
        &self,
        clone: &GitClone,
        limits: Limits,
        secrets: &Secrets<'_>,
        cancel: &CancellationToken,
    ) -> CheckResult {
        let mut result =
            CheckResult { name: self.name.clone(), command: self.command.clone(), ..CheckResult::default() };
        if cancel.is_cancelled() {
            return result;
        }
        let mut head = OutputHead { bytes: Vec::new(), limit: limits.output_bytes, overflow: CancellationToken::new() };
        let started = Instant::now();
        let ran = Handle::current().block_on(self.run_shell(clone, limits.timeout, cancel, &mut head));
        result.duration_ms = started.elapsed().as_millis();
        result.has_overflowed = head.overflow.is_cancelled();
        match ran {
            Ok(ran) => {
                result.output = head.masked(secrets);
                result.status = ran.status;
                result.exit_code = ran.exit_code;
                if !ran.is_cleaned_up {
                    result.cleanup_error = Some("a process of the check could not be ended");
                }
            }
            Err(error) => {
                result.output = error.to_string();
                result.status =
                    if error.kind() == io::ErrorKind::NotFound { Status::Unavailable } else { Status::Error };
            }
        }
        result.output_excerpt = clip(&result.output, EXCERPT_BYTES).into_owned();
        result.truncated = result.has_overflowed || result.output.len() > EXCERPT_BYTES;
        result
    }

    /// OwnGit's contract names the shell and its flags. Gives `None` if that shell is missing.
    fn launch(&self, clone: &GitClone) -> Option<Launch> {
        let shell = if cfg!(windows) {
            let cmd =
                Launch::new(onputer_process::cmd_program(&clone.programs)?, &clone.folder).with_arguments(["/s", "/c"]);
            Launch { unquoted_argument: Some(format!("\"{}\"", self.command)), ..cmd }
        } else {
            Launch::new(clone.programs.find("sh")?, &clone.folder).with_arguments(["-c", &self.command])
        };
        Some(Launch { streams: Streams::MergedUntilClosed, ..shell })
    }

    async fn run_shell(
        &self,
        clone: &GitClone,
        timeout: Duration,
        cancel: &CancellationToken,
        head: &mut OutputHead,
    ) -> io::Result<ShellExit> {
        let launch =
            self.launch(clone).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "the shell is not on PATH"))?;
        let mut child = Child::spawn(&launch)?;
        let mut stopped = None;
        let overflow = head.overflow.clone();
        let stop = async {
            stopped = Some(tokio::select! {
                biased;
                () = cancel.cancelled() => Status::Cancelled,
                () = overflow.cancelled() => Status::Incomplete,
                () = tokio::time::sleep(timeout) => Status::Incomplete,
            });
        };
        let mut ending = child.drive(head, stop).await;
        let exit_code = ending.status.map(|status| platform::exit_code(status).unwrap_or(-1));
        if ending.is_confirmed() && child.is_alive() {
            ending = child.end(head).await;
        }
        let status = match (stopped, exit_code) {
            _ if !ending.is_confirmed() => Status::Error,
            (Some(status), _) => status,
            _ if overflow.is_cancelled() => Status::Incomplete,
            (None, Some(0)) => Status::Passed,
            (None, Some(code)) if NOT_FOUND_CODES.contains(&code) => Status::Unavailable,
            (None, _) => Status::Failed,
        };
        Ok(ShellExit { status, exit_code, is_cleaned_up: ending.is_confirmed() })
    }
}
