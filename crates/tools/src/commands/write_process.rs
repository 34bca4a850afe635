//! The `write_process` tool.

use std::time::Duration;

use onputer_base::id::ProcessId;
use onputer_journal::log::{HistoryError, ProcessRecord};
use onputer_process::ProcessError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::output_search::Search;
use super::process_report::ProcessReport;
use super::process_wait::{DEFAULT_WAIT_SECONDS, Wait};
use crate::tool::schema::number;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Type into a command that runs with `tty`, and get the output that followed. Returns at its next prompt, unless
/// `wait_for` is given. What is typed while echo is off is not stored.
#[derive(Deserialize, JsonSchema)]
pub struct WriteProcess {
    process_id: ProcessId,
    /// Keys: \n is Enter, \u0003 Ctrl+C, \u001b Esc, \u001b[B Down.
    #[serde(default)]
    #[schemars(length(max = 100_000))]
    input: String,
    /// A regex.
    #[schemars(length(min = 1, max = 1000))]
    wait_for: Option<String>,
    #[serde(default = "number::<DEFAULT_WAIT_SECONDS>")]
    #[schemars(range(max = 45))]
    wait_seconds: usize,
    /// Then end its input, as Ctrl+D does.
    #[serde(default)]
    close: bool,
}

impl Tool for WriteProcess {
    const NAME: &'static str = "write_process";
    const PROFILE: Profile = Profile::COMMAND;
    type Output = ProcessReport;

    fn effects(&self) -> Effects {
        Effects::TypesIntoProcess { id: self.process_id, input: self.input.clone() }
    }

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let task = call.services.history.process_task(call.workspace.key(), self.process_id)?;
        let mut search = self.wait_for.as_deref().map(Search::new).transpose()?;
        let process = call.services.supervisor.find(self.process_id).ok_or(ProcessError::ProcessEnded)?;
        let ProcessRecord { output_ref: output, operation_id, .. } = task.process(self.process_id)?;
        call.operation().make_durable().map_err(HistoryError::from)?;
        call.services.snapshots.note_input(call.workspace_id, operation_id);
        let typed = process.type_in(&self.input, self.close)?;
        if let Some(search) = &mut search
            && !typed.was_password
        {
            search.pass_over_echo_of(&self.input);
        }
        let position = typed.position;
        let patience = Duration::from_secs(self.wait_seconds as u64);
        let wait = Wait { task: &task, output, process: Some(&process), position, patience, typed: Some(&typed) };
        let waited = wait.run(search)?;

        let offset = position.min(task.artifact_bytes(output)?);
        let mut report = ProcessReport::new(&task, self.process_id, waited, offset)?;
        report.offset = Some(offset);
        let got_only_the_echo = report.output == self.input || (typed.was_password && report.output.is_empty());
        let is_half_a_line = !self.close && self.input.ends_with(|key: char| !key.is_control());
        if got_only_the_echo && is_half_a_line && self.wait_seconds > 0 {
            report.message = Some("Enter was not pressed; send \\n if the line is complete.");
        }
        Ok(report)
    }
}
