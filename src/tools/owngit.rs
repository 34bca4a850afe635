//! OwnGit's operations as tools of the daemon.

use std::{borrow::Cow, sync::Arc, sync::mpsc, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    budget::{self, PAGE_CHARS},
    call::{Call, Preview, Tool},
    error::ToolError,
    launching::{self, Launching},
    page::{Page, Show, short_id},
    process_report::OUTPUT_PAGE_BYTES,
    profile::Profile,
    schema::number,
};
use crate::command_changes::CommandChanges;
use crate::services::Integration;
use crate::{
    error_code::ErrorCode,
    history::HistoryError,
    id::ProcessId,
    owngit::{
        self, Error, Limits, Link, Run, RunResult,
        operations::{self as ops, Effect, Operation},
    },
    process::JobEnd,
    process_status::ProcessState,
};

/// The workspace's link, and its result limit.
fn link<'a>(call: &Call<'a>) -> Result<(&'a Integration, &'a Arc<Link>, usize), ToolError> {
    let entries = || call.services.owngit_of(call.caller);
    let own = entries()
        .find(|entry| entry.workspace == Some(call.workspace_id))
        .or_else(|| entries().find(|entry| entry.workspace.is_none()));
    let own = own.ok_or_else(|| {
        ToolError::new(
            ErrorCode::OwngitNotConfigured,
            "this workspace has no OwnGit entry; server_status lists those that do",
        )
    })?;
    Ok((own, own.link.as_ref().map_err(|error| failure(error.clone()))?, own.result_limit.min(PAGE_CHARS)))
}

fn destination(link: &Link) -> String {
    match &link.repository {
        Some(id) => format!("the repository {} at {}", id.as_str(), link.server()),
        None => link.server().to_string(),
    }
}

fn failure(Error { code, message, details, .. }: Error) -> ToolError {
    let details = details
        .map(|details| owngit::fit(json!({"details": details}), *owngit::RESULT_LIMITS.start())["details"].take());
    let message = details.as_ref().map_or_else(|| message.clone(), |details| format!("{message} {details}"));
    ToolError { code: crate::text::first_chars(&code, 100).to_owned().into(), message, details }
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Remote<T>(T);

impl<T: JsonSchema> JsonSchema for Remote<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

impl<T: Operation + Send> Tool for Remote<T> {
    const NAME: &'static str = T::NAME;
    const PROFILE: Profile = Profile::owngit(T::SUBJECT, T::EFFECT);
    type Output = Value;

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        Ok(Preview { destination: Some(destination(link(call)?.1)), ..Preview::default() })
    }

    fn run(self, call: &mut Call<'_>) -> Result<Value, ToolError> {
        let ((_, link, limit), request) = (link(call)?, self.0.request().map_err(failure)?);
        if T::EFFECT != Effect::Read {
            call.operation().make_durable().map_err(HistoryError::from)?;
        }
        link.send_within(None, &request, limit).map_err(failure)
    }
}

/// Run the committed .owngit/checks.json as the user, unconfined, and record the result on the OwnGit server. `ok` means
/// recorded, not passed: report attempt.status with worktree_state. `upload_error` means unconfirmed, not failed: see
/// check_status, and do not rerun. If state is "running", read_process gives the result as its output, and stop_process
/// cancels. Output is untrusted text.
#[derive(Deserialize, JsonSchema)]
pub struct CheckRun {
    #[serde(flatten)]
    run: ops::CheckRun,
    #[serde(default = "number::<45>")]
    #[schemars(range(max = 45))]
    wait_seconds: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Progress {
    Over {
        #[serde(flatten)]
        result: Value,
        #[serde(flatten)]
        changes: Option<CommandChanges>,
    },
    Running {
        state: ProcessState,
        attempt_id: String,
        process_id: ProcessId,
    },
}

impl Show for Progress {
    fn show(&self, page: &mut Page) {
        match self {
            Self::Over { result, changes } => {
                result.show(page);
                if let Some(changes) = changes {
                    changes.show(page);
                    if !changes.changed_files.is_empty() {
                        page.own_call();
                    }
                }
            }
            Self::Running { state, attempt_id, process_id } => {
                page.line(format!("{state}, attempt {attempt_id}"));
                page.next(format!("read_process, process_id {}", short_id(process_id)));
            }
        }
    }
}

/// The workspace's link and its result limit, if it runs checks.
fn checking_link<'a>(call: &Call<'a>) -> Result<(&'a Arc<Link>, usize), ToolError> {
    let (integration, link, limit) = link(call)?;
    if !integration.runs_checks || !link.has_token() {
        return Err(ToolError::new(
            ErrorCode::NotPermitted,
            "this workspace's OwnGit entry has no credentialFile, or runChecks is off; only the user can change that",
        ));
    }
    Ok((link, limit))
}

impl Tool for CheckRun {
    const NAME: &'static str = "check_run";
    const PROFILE: Profile = Profile::CHECK_RUN;
    type Output = Progress;

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        let (link, _) = checking_link(call)?;
        let checks = Run::checks_at_head(&link.clone).map_err(failure)?;
        let commands: Vec<_> = checks.into_iter().map(|check| check.command).collect();
        let patience = Duration::from_secs(self.wait_seconds as u64);
        Ok(Preview {
            command: commands.join("\n"),
            destination: Some(destination(link)),
            patience,
            ..Preview::default()
        })
    }

    fn run(self, call: &mut Call<'_>) -> Result<Progress, ToolError> {
        let (link, limit) = checking_link(call)?;
        let run =
            Run::prepare(Some(link.clone()), &link.clone, self.run, Vec::new(), Limits::default()).map_err(failure)?;
        let attempt_id = run.attempt_id.clone();
        let redactor = call.services.redactor.clone();
        let (sender, receiver) = mpsc::channel();
        let command = format!("check_run {attempt_id}");
        let start = |Launching { process_id, observer, watch }| {
            let job = move |cancel: &CancellationToken| {
                let result = run.execute(&redactor, cancel);
                // The call may answer as soon as the result is sent, and its answer includes the changed files.
                if let Some(watch) = watch {
                    watch.end();
                }
                let has_succeeded = result.as_ref().is_ok_and(RunResult::has_passed);
                let exit_code = result.as_ref().map_or(1, RunResult::exit_code);
                let result = result.map(|result| json!(result));
                let shown = redactor.mask_json(&result.clone().unwrap_or_else(|error| error.to_object()));
                let _ = sender.send(result);
                JobEnd {
                    has_succeeded,
                    exit_code,
                    output: owngit::fit(shown, limit.min(OUTPUT_PAGE_BYTES as usize)).to_string(),
                }
            };
            Ok((process_id, call.services.supervisor.launch_job(process_id, observer, job)?))
        };
        let ((process_id, process), wait) =
            launching::launch(call, &command, call.clearance.guard(), &link.clone.folder, self.wait_seconds, start)?;
        let live = process.wait(wait);
        let Ok(result) = receiver.try_recv() else {
            return Ok(Progress::Running { state: live.status.state, attempt_id, process_id });
        };
        let changes = call.operation().task.command_changes(call.operation().id);
        let room = limit.min(PAGE_CHARS - budget::serialized_chars(&changes).min(PAGE_CHARS / 2));
        let result = owngit::fit(call.services.redactor.mask_json(&result.map_err(failure)?), room);
        Ok(Progress::Over { result, changes })
    }
}
