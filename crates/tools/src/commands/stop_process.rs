//! The `stop_process` tool.

use std::time::Duration;

use onputer_base::id::ProcessId;
use onputer_base::process_status::StopReason;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::process_report::ProcessReport;
use super::process_wait::Waited;
use crate::tool::call::Format;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// This is long enough to end a command that ignores the first signal.
const STOP_SECONDS: usize = 10;

/// End a command and everything it started.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StopProcess {
    pub process_id: ProcessId,
    #[serde(default)]
    #[schemars(range(max = 45))]
    pub wait_seconds: usize,
}

impl Tool for StopProcess {
    const NAME: &'static str = "stop_process";
    const PROFILE: Profile = Profile::STOP;
    type Output = ProcessReport;

    fn effects(&self) -> Effects {
        Effects::UsesProcess(self.process_id)
    }

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let task = call.services.history.process_task(call.workspace.key(), self.process_id)?;
        let process = call.services.supervisor.find(self.process_id);
        if let Some(process) = &process {
            process.stop(StopReason::Cancelled);
        }
        // A model would only spend another call to see it end, and has read its output already.
        let is_for_a_model = call.format == Format::Compact;
        let wait_seconds = if is_for_a_model { self.wait_seconds.max(STOP_SECONDS) } else { self.wait_seconds };
        let waited = Waited::for_the_end(process.as_deref(), Duration::from_secs(wait_seconds as u64));
        let mut report = ProcessReport::new(&task, self.process_id, waited, 0)?;
        report.hides_output = is_for_a_model;
        if process.is_none() {
            report.message = Some("This process is known only from the history, so nothing was signalled.");
        } else if report.background_children && wait_seconds == 0 {
            report.message = Some("Its background children are being ended.");
        }
        Ok(report)
    }
}
