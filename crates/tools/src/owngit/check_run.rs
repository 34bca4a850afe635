//! The `check_run` tool.

use std::sync::mpsc;

use onputer_base::id::ProcessId;
use onputer_base::process_status::ProcessState;
use onputer_base::redact::Redactor;
use onputer_journal::snapshot::Ending;
use onputer_owngit;
use onputer_owngit::{Limits, Run, RunResult, operations as ops};
use onputer_process::JobEnd;
use onputer_workspace::command_changes::CommandChanges;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::operations::{ConfiguredLink, destination, failure};
use crate::commands::changed_files::loss;
use crate::commands::process_report::OUTPUT_PAGE_BYTES;
use crate::commands::recorded_launch::{self, Launched, Launching};
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, short_id};
use crate::tool::call::Preview;
use crate::tool::schema::number;
use crate::tool::{Call, Profile, Tool, ToolError};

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
                if let Some(loss) = changes.as_ref().and_then(loss) {
                    page.warn(loss);
                }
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

impl Tool for CheckRun {
    const NAME: &'static str = "check_run";
    const PROFILE: Profile = Profile::CHECK_RUN;
    type Output = Progress;

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        let link = ConfiguredLink::for_checks(call)?.link;
        let checks = Run::checks_at_head(&link.clone).map_err(failure)?;
        let commands: Vec<_> = checks.into_iter().map(|check| check.command).collect();
        Ok(Preview {
            command: commands.join("\n"),
            destination: Some(destination(link)),
            wait_seconds: Some(self.wait_seconds),
            ..Preview::default()
        })
    }

    fn run(self, call: &mut Call<'_>) -> Result<Progress, ToolError> {
        let ConfiguredLink { link, result_limit, .. } = ConfiguredLink::for_checks(call)?;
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
                    watch.end(if cancel.is_cancelled() { Ending::Stopped } else { Ending::Succeeded });
                }
                let end = job_end(&result, &redactor, result_limit);
                let _ = sender.send(result.map(|result| json!(result)));
                end
            };
            call.services.supervisor.launch_job(process_id, observer, job)
        };
        let Launched { process_id, process, patience } = recorded_launch::launch(
            call,
            &command,
            call.clearance.guard(),
            &link.clone.folder,
            self.wait_seconds,
            start,
        )?;
        let live = process.wait(patience);
        let Ok(result) = receiver.try_recv() else {
            return Ok(Progress::Running { state: live.status.state, attempt_id, process_id });
        };
        let changes = call.operation().task.command_changes(call.operation().id);
        let room = result_limit.min(PAGE_BYTES - budget::serialized_bytes(&changes).min(PAGE_BYTES / 2));
        let result = onputer_owngit::fit(call.services.redactor.mask_json(&result.map_err(failure)?), room);
        Ok(Progress::Over { result, changes })
    }
}

/// How the run shows as a process, for `read_process`.
fn job_end(result: &Result<RunResult, onputer_owngit::Error>, redactor: &Redactor, result_limit: usize) -> JobEnd {
    let (has_succeeded, exit_code, output) = match result {
        Ok(result) => (result.has_passed(), result.exit_code(), json!(result)),
        Err(error) => (false, 1, error.to_object()),
    };
    let output = onputer_owngit::fit(redactor.mask_json(&output), result_limit.min(OUTPUT_PAGE_BYTES as usize));
    JobEnd { has_succeeded, exit_code, output: output.to_string() }
}
