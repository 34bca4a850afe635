//! Commands.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget::{self, PAGE_CHARS},
    call::{Call, Tool},
    command_notice::Evidence,
    error::ToolError,
    launching::{self, Launching},
    profile::Profile,
    schema::{PathText, number},
};
use crate::command_changes::CommandChanges;
use crate::{
    error_code::Coded,
    history::{HistoryError, ProcessRecord, Task},
    id::{ArtifactId, OperationId, ProcessId, TaskId},
    process::{Live, Manner, Order, OutputEnd, Shell},
    process_status::{ProcessStatus, StopReason},
    text::{Charset, TextError},
};

pub const OUTPUT_PAGE_BYTES: u64 = 16_000;
const MAX_LISTED: usize = 200;

#[derive(Serialize, JsonSchema)]
pub struct ProcessReport {
    #[serde(flatten)]
    process: Identity,
    output: String,
    next_offset: u64,
    offset_unit: &'static str,
    output_lost: Option<bool>,
    has_more: bool,
    artifact_id: ArtifactId,
    live: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_bytes: Option<u64>,
    #[serde(skip_serializing_if = "crate::omit::is_false")]
    background_children: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
    #[serde(flatten)]
    changes: Option<CommandChanges>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Identity {
    Live {
        process_id: ProcessId,
        task_id: TaskId,
        operation_id: OperationId,
        #[serde(flatten)]
        status: ProcessStatus,
    },
    Stored(Box<ProcessRecord>),
}

impl ProcessReport {
    /// `live` must have been taken first, so that a finished state comes with all of the output.
    fn new(task: &Task, process_id: ProcessId, live: Option<Live>, offset: u64) -> Result<Self, HistoryError> {
        let record = task.process(process_id)?;
        let (artifact_id, ProcessRecord { task_id, operation_id, .. }) = (record.output_ref, &record);
        let (tail, is_lost) = match live.as_ref().and_then(|live| live.unrecorded_end.clone()) {
            Some(end) => (end, true),
            None => {
                let (tail, is_lost) = task.output_tail(artifact_id)?;
                (OutputEnd { text: tail.text, total_bytes: tail.total_bytes }, is_lost)
            }
        };
        let is_over = live.as_ref().is_none_or(|live| live.status.state.is_finished());
        let changes = if is_over { task.command_changes(*operation_id) } else { None };
        let room = PAGE_CHARS
            .saturating_sub(budget::json_chars(&tail.text) + budget::serialized_chars(&(&record, &changes)))
            .max(1000);
        let page = budget::fit_artifact(task.read_artifact(artifact_id, offset, OUTPUT_PAGE_BYTES)?, room);
        let output_lost = page.seal.map(|seal| seal.truncated).or((is_lost || live.is_some()).then_some(is_lost));
        let goes_on = page.has_more || output_lost == Some(true);
        let total_bytes = page.seal.map_or(tail.total_bytes.max(page.bytes), |seal| seal.total_bytes);
        let notice = live.as_ref().and_then(|live| {
            let shows_damage =
                [&page.content, &tail.text].iter().any(|text| text.contains(char::REPLACEMENT_CHARACTER));
            let is_garbled = live.has_undecodable_bytes && shows_damage;
            Evidence {
                command: &record.command,
                manner: live.manner?,
                status: &live.status,
                end: &tail.text,
                is_garbled,
            }
            .notice()
        });
        Ok(Self {
            notice,
            output: page.content,
            next_offset: page.next_offset,
            offset_unit: "utf8_bytes",
            output_lost,
            has_more: page.has_more,
            artifact_id,
            live: live.is_some(),
            // onputer 0.3 kept no end of an output that it cut.
            tail: (goes_on && (is_lost || output_lost != Some(true))).then_some(tail.text),
            total_bytes: goes_on.then_some(total_bytes),
            background_children: live.as_ref().is_some_and(|live| live.background_children),
            message: None,
            changes,
            process: match live {
                Some(Live { status, .. }) => {
                    Identity::Live { process_id, task_id: *task_id, operation_id: *operation_id, status }
                }
                None => Identity::Stored(record.into()),
            },
        })
    }
}

fn seconds(count: usize) -> Duration {
    Duration::from_secs(count as u64)
}

fn encode(input: &str, charset: Charset) -> Result<Vec<u8>, ToolError> {
    charset
        .encode(input)
        .map_err(|error: TextError| ToolError::new(error.code(), format!("the command's input {error}")))
}

/// Run a shell command as the user, unconfined, with no terminal. Returns when it ends, or after `wait_seconds` with
/// state "running": then follow it with read_process. Check `exit_code`; the end of a long output is in `tail`.
/// `changed_files` changed while it ran; undo_changes takes them back.
#[derive(Deserialize, JsonSchema)]
pub struct RunCommand {
    #[schemars(length(min = 1, max = 32000))]
    command: String,
    #[serde(default)]
    cwd: PathText,
    /// open_workspace names the default. sh is plain POSIX: for `source`, `[[` or `{a,b}` use bash.
    #[serde(default)]
    shell: Shell,
    #[serde(default = "number::<600>")]
    #[schemars(range(min = 1, max = 86400))]
    timeout_seconds: usize,
    #[serde(default = "number::<5>")]
    #[schemars(range(max = 45))]
    wait_seconds: usize,
    stdin: Option<String>,
    /// Of the output and stdin, such as cp949. The default is UTF-8, or for cmd the system's.
    encoding: Option<Charset>,
}

impl Tool for RunCommand {
    const NAME: &'static str = "run_command";
    const PROFILE: Profile = Profile::COMMAND;
    type Output = ProcessReport;

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let cwd = call.workspace.absolute(&call.workspace.resolve_folder(&self.cwd)?);
        let shell = if self.shell == Shell::Default { call.services.settings.default_shell } else { self.shell };
        let manner = Manner::new(shell, self.encoding);
        let stdin = self.stdin.map(|text| encode(&text, self.encoding.unwrap_or_default())).transpose()?;
        let launch = manner.launch(&self.command, &cwd, &call.services.programs)?;
        let timeout = seconds(self.timeout_seconds);
        let ((id, process), wait) = launching::launch(
            call,
            &self.command,
            &cwd,
            self.wait_seconds,
            |Launching { process_id: id, observer, .. }| {
                Ok((id, call.services.supervisor.launch(Order { id, launch, manner, stdin, timeout, observer })?))
            },
        )?;
        Ok(ProcessReport::new(&call.operation().task, id, Some(process.wait(wait)), 0)?)
    }
}

/// A command's state, and its output from `offset` (pass the last `next_offset`).
#[derive(Deserialize, JsonSchema)]
pub struct ReadProcess {
    process_id: ProcessId,
    #[serde(default)]
    offset: u64,
    /// Wait this long for it to end.
    #[serde(default)]
    #[schemars(range(max = 45))]
    wait_seconds: usize,
}

impl Tool for ReadProcess {
    const NAME: &'static str = "read_process";
    const PROFILE: Profile = Profile::WATCH;
    type Output = ProcessReport;

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let task = call.services.history.process_task(call.workspace.key(), self.process_id)?;
        let live =
            call.services.supervisor.find(self.process_id).map(|process| process.wait(seconds(self.wait_seconds)));
        Ok(ProcessReport::new(&task, self.process_id, live, self.offset)?)
    }
}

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

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let task = call.services.history.process_task(call.workspace.key(), self.process_id)?;
        let live = call.services.supervisor.find(self.process_id).map(|process| {
            process.stop(StopReason::Cancelled);
            process.wait(seconds(self.wait_seconds))
        });
        let message =
            live.is_none().then_some("This process is known only from the history, so nothing was signalled.");
        Ok(ProcessReport { message, ..ProcessReport::new(&task, self.process_id, live, 0)? })
    }
}

/// Commands run in this workspace, the latest first.
#[derive(Deserialize, JsonSchema)]
pub struct ListProcesses {
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Processes {
    processes: Vec<ProcessRecord>,
    truncated: bool,
    next_offset: usize,
}

impl Tool for ListProcesses {
    const NAME: &'static str = "list_processes";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = Processes;

    fn run(self, call: &mut Call<'_>) -> Result<Processes, ToolError> {
        let latest = call.services.history.latest_processes(call.workspace.key(), self.offset, MAX_LISTED + 1);
        let (processes, truncated) = budget::page(latest, MAX_LISTED, PAGE_CHARS);
        Ok(Processes { next_offset: self.offset + processes.len(), processes, truncated })
    }
}
