//! The `read_process` tool.

use std::time::Duration;

use onputer_base::id::ProcessId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::output_search::Search;
use super::process_report::ProcessReport;
use super::process_wait::{DEFAULT_WAIT_SECONDS, Wait};
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// A command's state, and its output from `offset` (pass the one that the last result gave).
#[derive(Deserialize, JsonSchema)]
pub struct ReadProcess {
    process_id: ProcessId,
    #[serde(default)]
    offset: u64,
    /// Wait this long for it to end, or with tty for a prompt. With wait_for, 0 means 5.
    #[serde(default)]
    #[schemars(range(max = 45))]
    wait_seconds: usize,
    /// Return as soon as the output from `offset` matches this regex.
    #[schemars(length(min = 1, max = 1000))]
    wait_for: Option<String>,
}

impl Tool for ReadProcess {
    const NAME: &'static str = "read_process";
    const PROFILE: Profile = Profile::WATCH;
    type Output = ProcessReport;

    fn effects(&self) -> Effects {
        Effects::UsesProcess(self.process_id)
    }

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let task = call.services.history.process_task(call.workspace.key(), self.process_id)?;
        let search = self.wait_for.as_deref().map(Search::new).transpose()?;
        let wait_seconds =
            if search.is_some() && self.wait_seconds == 0 { DEFAULT_WAIT_SECONDS } else { self.wait_seconds };
        let patience = Duration::from_secs(wait_seconds as u64);
        let process = call.services.supervisor.find(self.process_id);
        let output = task.process(self.process_id)?.output_ref;
        let wait =
            Wait { task: &task, output, process: process.as_deref(), position: self.offset, patience, typed: None };
        Ok(ProcessReport::new(&task, self.process_id, wait.run(search)?, self.offset)?)
    }
}
