//! An attempt: observe the clone, register, run the checks, observe again, and upload.

use std::sync::{Arc, atomic::Ordering};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Check, Error, GitClone, Limits, Link, Request,
    check::{CheckResult, Secrets, Status},
    checks_file,
    clip::clip,
    clone::GitFailure,
    operations::CheckRun,
    request::Access,
};
use crate::{error_code::ErrorCode, redact::Redactor};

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
    /// `None` for a run that is not recorded.
    link: Option<Busy>,
}

/// A link on which no second run may start.
struct Busy(Arc<Link>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.is_running.store(false, Ordering::SeqCst);
    }
}

#[derive(Serialize)]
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
    /// 0 without `task` means that it was not read.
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
        match self.status {
            _ if !self.ok => 2,
            Status::Passed => 0,
            Status::Cancelled => 130,
            _ => 1,
        }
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
        let (task, cycle_id) = (arguments.of.task, arguments.cycle.filter(|cycle| !cycle.is_empty()));
        Request::to(Access::Token, &[&task])?;
        if cycle_id
            .as_ref()
            .is_some_and(|id| id.len() != 32 || !id.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')))
        {
            return Err(Error::invalid_arguments("a cycle id has 32 lowercase hex digits, as the reservation gave it"));
        }
        // cmd would warn, and run the checks in the Windows folder.
        if clone.folder.as_os_str().as_encoded_bytes().starts_with(br"\\") {
            return Err(Error::invalid_arguments("checks cannot run in a network folder; map it to a drive letter"));
        }
        if limits.timeout.as_millis() == 0 || limits.output_bytes == 0 {
            return Err(Error::invalid_arguments("the time limit and the output limit must be above zero"));
        }
        if link.as_ref().is_some_and(|link| link.is_running.swap(true, Ordering::SeqCst)) {
            return Err(Error::new(ErrorCode::CheckRunBusy, "a check run is under way; wait for its result"));
        }
        let link = link.map(Busy);
        let (revision, before) = (revision(clone).map_err(no_revision)?, worktree(clone));
        let checks = if checks.is_empty() { committed_checks(clone, &revision)? } else { checks };
        Ok(Self {
            attempt_id: crate::secret::generate_short(),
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
        let mut registration = json!({
            "attempt_id": self.attempt_id, "revision_oid": self.revision, "worktree_state": self.before, "checks": self.checks,
            "cycle_id": self.cycle_id, "started_at": started_at.to_string(),
            "timeout_ms": self.limits.timeout.as_millis(), "output_limit_bytes": self.limits.output_bytes,
        });
        let registered = match self.upload(&[], &mut registration) {
            Some(Err(error)) if error.is_refusal => return Err(error),
            registered => registered,
        };

        let own = self.link.iter().flat_map(|link| link.0.secrets()).cloned().collect();
        let secrets = Secrets { own, redactor };
        let results: Vec<_> =
            self.checks.iter().map(|check| check.run(&self.clone, self.limits, &secrets, cancel)).collect();
        let (finished_at, is_cancelled) = (Timestamp::now(), cancel.is_cancelled());
        let after = match revision(&self.clone) {
            Err(_) => Worktree::Unknown,
            Ok(revision) if revision != self.revision || worktree(&self.clone) != Worktree::Clean => Worktree::Dirty,
            Ok(_) => self.before,
        };

        let (log, status) = (log(&results), status(&results, is_cancelled));
        let mut completion = json!({
            "results": results, "cancelled": is_cancelled.then_some(true), "finished_at": finished_at.to_string(), "worktree_state": after,
            "log": clip(&log, LOG_BYTES), "log_truncated": (log.len() > LOG_BYTES).then_some(true),
        });
        let completed = registered
            .iter()
            .flatten()
            .next()
            .and_then(|_| self.upload(&[&self.attempt_id, "complete"], &mut completion));
        let task = completed.iter().chain(&registered).flatten().find_map(|answer| answer.get("task")).cloned();
        let error = completed.iter().chain(&registered).find_map(|answer| answer.as_ref().err());
        let local = || {
            json!({
                "id": self.attempt_id, "task_id": self.task, "revision_oid": self.revision, "worktree_state": after, "configuration_version": 0,
                "status": status, "started_at": started_at.to_string(), "finished_at": finished_at.to_string(),
                "duration_ms": finished_at.duration_since(started_at).as_millis().max(0), "summary": summary(&results, after, is_cancelled),
                "sequence": 0, "timeout_ms": self.limits.timeout.as_millis(), "output_limit_bytes": self.limits.output_bytes, "results": results,
            })
        };
        Ok(RunResult {
            ok: error.is_none(),
            registered: matches!(registered, Some(Ok(_))),
            uploaded: matches!(completed, Some(Ok(_))),
            attempt: completed.iter().flatten().next().map(|answer| answer["attempt"].clone()).or_else(|| self.link.is_none().then(local)),
            correction_cycles_remaining: task.as_ref().and_then(|task| task["correction_cycles_remaining"].as_u64()).unwrap_or_default(),
            task,
            upload_error: error.map(|error| format!("{error} [{}]. The record is unconfirmed, which is not a failed check; look for attempt_id in the task's status", error.code)),
            attempt_id: self.attempt_id,
            cycle_id: self.cycle_id,
            results,
            status,
        })
    }

    fn upload(&self, route: &[&str], body: &mut Value) -> Option<Result<Value, Error>> {
        body.as_object_mut()?.retain(|_, value| !value.is_null());
        let Busy(link) = self.link.as_ref()?;
        let request = Request::to(Access::Token, &[&["tasks", &self.task, "attempts"], route].concat())
            .and_then(|request| request.post_up_to(MAX_UPLOAD_BYTES, body));
        Some(request.and_then(|request| link.send(&Request { is_retried: true, ..request })).and_then(|answer| {
            match answer["attempt"].is_object() {
                true => Ok(answer),
                false => Err(Error::new(ErrorCode::InvalidResponse, "the answer names no attempt")),
            }
        }))
    }
}

fn log(results: &[CheckResult]) -> String {
    let mut log = String::new();
    for CheckResult { name, status, exit_code, output, has_overflowed, .. } in results {
        let separator = if log.is_empty() || log.ends_with('\n') { "" } else { "\n" };
        let code = exit_code.map_or_else(|| "n/a".to_owned(), |code| code.to_string());
        log += &format!(
            "{separator}== {name}: {status} (exit {code})\n{output}{}",
            if *has_overflowed { "\n[output truncated]\n" } else { "" }
        );
    }
    log
}

fn status(results: &[CheckResult], is_cancelled: bool) -> Status {
    match results.iter().map(|result| result.status).min().unwrap_or(Status::Unavailable) {
        _ if results.iter().any(|result| result.cleanup_error.is_some()) => Status::Error,
        status if is_cancelled && status != Status::Error => Status::Cancelled,
        status => status,
    }
}

fn summary(results: &[CheckResult], worktree: Worktree, is_cancelled: bool) -> String {
    let order =
        [Status::Failed, Status::Error, Status::Unavailable, Status::Incomplete, Status::Cancelled, Status::Passed];
    let counts = order.map(|status| (results.iter().filter(|result| result.status == status).count(), status));
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, status)| format!("{count} {status}")).collect();
    let worktree = match worktree {
        Worktree::Clean => "",
        Worktree::Dirty => "; worktree dirty",
        Worktree::Unknown => "; worktree state unknown",
    };
    format!(
        "{} checks: {}{worktree}{}",
        results.len(),
        counts.join(", "),
        if is_cancelled { "; cancelled" } else { "" }
    )
}
