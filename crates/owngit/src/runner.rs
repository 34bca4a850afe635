//! An attempt: observe the clone, register, run the checks, observe again, and upload.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use onputer_base::error_code::ErrorCode;
use onputer_base::redact::Redactor;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::check::{CheckResult, Secrets, Status};
use crate::clip::clip;
use crate::clone::GitFailure;
use crate::operations::CheckRun;
use crate::request::Access;
use crate::{Check, Error, GitClone, Limits, Link, Request, checks_file};

const MAX_UPLOAD_BYTES: usize = 2 * 1024 * 1024;
const LOG_BYTES: usize = 262_144;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Worktree {
    Clean,
    Dirty,
    Unknown,
}

/// An attempt that is ready to run. Nothing has been sent or started.
pub struct Run {
    pub attempt_id: String,
    task: String,
    cycle_id: Option<String>,
    clone: GitClone,
    revision: String,
    before: Worktree,
    checks: Vec<Check>,
    limits: Limits,
    /// A run that is not recorded has no link.
    link: Option<RunGuard>,
}

/// A link on which no second run may start.
struct RunGuard(Arc<Link>);

impl RunGuard {
    fn claim(link: Arc<Link>) -> Result<Self, Error> {
        if link.is_running.swap(true, Ordering::SeqCst) {
            return Err(Error::new(ErrorCode::CheckRunBusy, "a check run is under way; wait for its result"));
        }
        Ok(Self(link))
    }
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        self.0.is_running.store(false, Ordering::SeqCst);
    }
}

#[derive(Default, Serialize)]
pub struct RunResult {
    /// Whether recording worked, not whether the checks passed.
    pub ok: bool,
    registered: bool,
    uploaded: bool,
    attempt_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycle_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<Value>,
    /// Without `task`, this is 0 because the server has not said how many remain.
    correction_cycles_remaining: u64,
    results: Vec<CheckResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upload_error: Option<String>,
    #[serde(skip)]
    status: Status,
}

impl RunResult {
    pub fn has_passed(&self) -> bool {
        self.status == Status::Passed
    }

    pub fn exit_code(&self) -> u8 {
        if !self.ok {
            return 2;
        }
        match self.status {
            Status::Passed => 0,
            Status::Cancelled => 130,
            _ => 1,
        }
    }

    /// An answer that has no task leaves the one from an earlier answer in place.
    fn take_task_from(&mut self, answer: &Value) {
        if let Some(task) = answer.get("task") {
            self.correction_cycles_remaining = task["correction_cycles_remaining"].as_u64().unwrap_or_default();
            self.task = Some(task.clone());
        }
    }

    fn unconfirmed(self, error: &Error) -> Self {
        let upload_error = format!(
            "{error} [{}]. The record is unconfirmed, which is not a failed check; look for attempt_id in the task's \
             status",
            error.code
        );
        Self { ok: false, upload_error: Some(upload_error), ..self }
    }
}

fn revision(clone: &GitClone) -> Result<String, GitFailure> {
    Ok(String::from_utf8_lossy(&clone.git(&["rev-parse", "--verify", "HEAD"])?).trim().to_owned())
}

fn worktree(clone: &GitClone) -> Worktree {
    // The user's config may hide untracked files, and they count.
    match clone.git(&["status", "--porcelain", "--untracked-files=normal"]) {
        Ok(status) if status.trim_ascii().is_empty() => Worktree::Clean,
        Ok(_) => Worktree::Dirty,
        Err(_) => Worktree::Unknown,
    }
}

fn no_revision(failure: GitFailure) -> Error {
    Error::new(
        ErrorCode::RevisionUnavailable,
        format!("Git could not read HEAD ({failure}); checks need a clone with a commit"),
    )
}

fn committed_checks(clone: &GitClone, revision: &str) -> Result<Vec<Check>, Error> {
    let invalid = |problem: &str| {
        Error::new(
            ErrorCode::InvalidCheckConfiguration,
            format!("the committed {} is invalid: {problem}", checks_file::PATH),
        )
    };
    let entry =
        clone.git(&["ls-tree", "-z", "-l", "--full-tree", revision, "--", checks_file::PATH]).map_err(no_revision)?;
    match String::from_utf8_lossy(&entry).split_whitespace().collect::<Vec<_>>()[..] {
        [] => Err(Error::new(
            ErrorCode::ChecksNotConfigured,
            format!("HEAD has no {}; only a committed one counts", checks_file::PATH),
        )),
        ["100644" | "100755", "blob", id, bytes, _]
            if bytes.parse().is_ok_and(|bytes: usize| bytes <= checks_file::MAX_BYTES) =>
        {
            checks_file::parse(&clone.git(&["cat-file", "blob", id]).map_err(no_revision)?)
                .map_err(|problem| invalid(&problem))
        }
        _ => Err(invalid("it must be a regular file of at most 64 KiB")),
    }
}

impl Run {
    pub fn checks_at_head(clone: &GitClone) -> Result<Vec<Check>, Error> {
        committed_checks(clone, &revision(clone).map_err(no_revision)?)
    }

    /// With no `checks`, takes the committed ones. With no `link`, nothing will be uploaded.
    pub fn prepare(
        link: Option<Arc<Link>>,
        clone: &GitClone,
        arguments: CheckRun,
        checks: Vec<Check>,
        limits: Limits,
    ) -> Result<Self, Error> {
        let task = arguments.of.task;
        let cycle_id = arguments.cycle.filter(|cycle| !cycle.is_empty());
        // A task's id that cannot be part of a path is refused now, before any check has run.
        Request::to(Access::Token, &[&task])?;
        if cycle_id.as_deref().is_some_and(|id| !is_cycle_id(id)) {
            return Err(Error::invalid_arguments("a cycle id has 32 lowercase hex digits, as the reservation gave it"));
        }
        // cmd would warn, and run the checks in the Windows folder.
        if clone.folder.as_os_str().as_encoded_bytes().starts_with(br"\\") {
            return Err(Error::invalid_arguments("checks cannot run in a network folder; map it to a drive letter"));
        }
        if limits.timeout.as_millis() == 0 || limits.output_bytes == 0 {
            return Err(Error::invalid_arguments("the time limit and the output limit must be above zero"));
        }
        let link = link.map(RunGuard::claim).transpose()?;
        let revision = revision(clone).map_err(no_revision)?;
        let before = worktree(clone);
        let checks = if checks.is_empty() { committed_checks(clone, &revision)? } else { checks };
        Ok(Self {
            attempt_id: onputer_base::secret::generate_short(),
            task,
            cycle_id,
            clone: clone.clone(),
            revision,
            before,
            checks,
            limits,
            link,
        })
    }

    /// An error means that nothing ran and nothing was stored. A cancellation stops the checks, never the uploads.
    pub fn execute(self, redactor: &Arc<Redactor>, cancel: &CancellationToken) -> Result<RunResult, Error> {
        let started_at = Timestamp::now();
        let Some(RunGuard(link)) = &self.link else {
            let outcome = self.run_checks(redactor, cancel);
            let attempt = self.local_attempt(started_at, &outcome);
            return Ok(RunResult { attempt: Some(attempt), ..self.unrecorded_result(outcome) });
        };
        let registered = match self.upload(link, &[], self.registration(started_at)) {
            Err(error) if error.is_refusal => return Err(error),
            registered => registered,
        };

        let outcome = self.run_checks(redactor, cancel);
        let completion = outcome.completion();
        let mut result = self.unrecorded_result(outcome);
        match registered {
            Ok(answer) => {
                result.registered = true;
                result.take_task_from(&answer);
            }
            Err(error) => return Ok(result.unconfirmed(&error)),
        }
        match self.upload(link, &[&self.attempt_id, "complete"], completion) {
            Ok(answer) => {
                result.uploaded = true;
                result.take_task_from(&answer);
                result.attempt = Some(answer["attempt"].clone());
                Ok(result)
            }
            Err(error) => Ok(result.unconfirmed(&error)),
        }
    }

    fn run_checks(&self, redactor: &Arc<Redactor>, cancel: &CancellationToken) -> Outcome {
        let own = match &self.link {
            Some(RunGuard(link)) => link.secrets().cloned().collect(),
            None => Vec::new(),
        };
        let secrets = Secrets { own, redactor };
        let results = self.checks.iter().map(|check| check.run(&self.clone, self.limits, &secrets, cancel)).collect();
        let finished_at = Timestamp::now();
        let is_cancelled = cancel.is_cancelled();
        let worktree = match revision(&self.clone) {
            Err(_) => Worktree::Unknown,
            Ok(revision) if revision != self.revision || worktree(&self.clone) != Worktree::Clean => Worktree::Dirty,
            Ok(_) => self.before,
        };
        Outcome { results, finished_at, is_cancelled, worktree }
    }

    /// The body of the request that announces the attempt, before any check runs.
    fn registration(&self, started_at: Timestamp) -> Value {
        json!({
            "attempt_id": self.attempt_id,
            "revision_oid": self.revision,
            "worktree_state": self.before,
            "checks": self.checks,
            "cycle_id": self.cycle_id,
            "started_at": started_at.to_string(),
            "timeout_ms": self.limits.timeout.as_millis(),
            "output_limit_bytes": self.limits.output_bytes,
        })
    }

    /// Describes a run that is not recorded in the shape in which the server describes an attempt.
    fn local_attempt(&self, started_at: Timestamp, outcome: &Outcome) -> Value {
        json!({
            "id": self.attempt_id,
            "task_id": self.task,
            "revision_oid": self.revision,
            "worktree_state": outcome.worktree,
            "configuration_version": 0,
            "status": outcome.status(),
            "started_at": started_at.to_string(),
            "finished_at": outcome.finished_at.to_string(),
            "duration_ms": outcome.finished_at.duration_since(started_at).as_millis().max(0),
            "summary": outcome.summary(),
            "sequence": 0,
            "timeout_ms": self.limits.timeout.as_millis(),
            "output_limit_bytes": self.limits.output_bytes,
            "results": outcome.results,
        })
    }

    /// The result before any answer of the server's has been added to it.
    fn unrecorded_result(&self, outcome: Outcome) -> RunResult {
        RunResult {
            ok: true,
            attempt_id: self.attempt_id.clone(),
            cycle_id: self.cycle_id.clone(),
            status: outcome.status(),
            results: outcome.results,
            ..RunResult::default()
        }
    }

    /// Posts `body` to a route below the task's attempts. A key whose value is null is not sent.
    fn upload(&self, link: &Link, route: &[&str], mut body: Value) -> Result<Value, Error> {
        if let Some(members) = body.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        let path = [&["tasks", &self.task, "attempts"], route].concat();
        let request = Request::to(Access::Token, &path)?.post_up_to(MAX_UPLOAD_BYTES, &body)?;
        let answer = link.send(&Request { is_retried: true, ..request })?;
        if !answer["attempt"].is_object() {
            return Err(Error::new(ErrorCode::InvalidResponse, "the answer names no attempt"));
        }
        Ok(answer)
    }
}

fn is_cycle_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// What came of running an attempt's checks.
struct Outcome {
    results: Vec<CheckResult>,
    finished_at: Timestamp,
    is_cancelled: bool,
    /// The working tree counts as clean only if it was clean both before and after the checks.
    worktree: Worktree,
}

impl Outcome {
    /// The body of the request that completes the attempt.
    fn completion(&self) -> Value {
        let log = self.log();
        let true_or_null = |is_true: bool| if is_true { Value::Bool(true) } else { Value::Null };
        json!({
            "results": self.results,
            "cancelled": true_or_null(self.is_cancelled),
            "finished_at": self.finished_at.to_string(),
            "worktree_state": self.worktree,
            "log": clip(&log, LOG_BYTES),
            "log_truncated": true_or_null(log.len() > LOG_BYTES),
        })
    }

    fn log(&self) -> String {
        let mut log = String::new();
        for CheckResult { name, status, exit_code, output, has_overflowed, .. } in &self.results {
            if !log.is_empty() && !log.ends_with('\n') {
                log.push('\n');
            }
            let code = exit_code.map_or_else(|| "n/a".to_owned(), |code| code.to_string());
            log += &format!("== {name}: {status} (exit {code})\n{output}");
            if *has_overflowed {
                log += "\n[output truncated]\n";
            }
        }
        log
    }

    fn status(&self) -> Status {
        if self.results.iter().any(|result| result.cleanup_error.is_some()) {
            return Status::Error;
        }
        let deciding = self.results.iter().map(|result| result.status).min().unwrap_or(Status::Unavailable);
        if self.is_cancelled && deciding != Status::Error { Status::Cancelled } else { deciding }
    }

    fn summary(&self) -> String {
        let order =
            [Status::Failed, Status::Error, Status::Unavailable, Status::Incomplete, Status::Cancelled, Status::Passed];
        let mut counts = Vec::new();
        for status in order {
            let count = self.results.iter().filter(|result| result.status == status).count();
            if count > 0 {
                counts.push(format!("{count} {status}"));
            }
        }
        let worktree = match self.worktree {
            Worktree::Clean => "",
            Worktree::Dirty => "; worktree dirty",
            Worktree::Unknown => "; worktree state unknown",
        };
        let cancelled = if self.is_cancelled { "; cancelled" } else { "" };
        format!("{} checks: {}{worktree}{cancelled}", self.results.len(), counts.join(", "))
    }
}
