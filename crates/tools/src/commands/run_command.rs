//! Commands.

use std::{mem, path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use onputer_base::{id::ProcessId, process_status::StopReason, text::Charset};
use onputer_journal::history::{HistoryError, ProcessRecord};
use onputer_process::{Launch, Manner, Order, ProcessError, Shell};

use super::{
    output_search::Search,
    process_report::{ProcessReport, outcome},
    process_wait::{Wait, Waited},
    recorded_launch::{self, Launched, Launching},
};
use crate::{
    history::{task_calls::one_line, visibility::HistoryView},
    output::{
        budget::{self, PAGE_BYTES},
        page::{Page, Show, short_id, short_time},
    },
    services::Services,
    tool::{
        call::{Call, Clearance, Format, Preview, Tool, Unrecordable},
        error::ToolError,
        profile::Profile,
        schema::{PathText, number},
    },
};

const DEFAULT_WAIT_SECONDS: usize = 5;
const MAX_LISTED: usize = 200;

fn seconds(count: usize) -> Duration {
    Duration::from_secs(count as u64)
}

/// Run a shell command as the user. Returns when it ends, or after `wait_seconds` (5 by default; pass 45 for tests and
/// builds) as "running": then follow it with read_process. Gives the exit code, the start and end of the output, and the
/// files that changed while it ran, which undo_changes takes back.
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
    #[serde(default = "number::<DEFAULT_WAIT_SECONDS>")]
    #[schemars(range(max = 45))]
    wait_seconds: usize,
    /// Return as soon as the output matches this regex.
    #[schemars(length(min = 1, max = 1000))]
    wait_for: Option<String>,
    /// Run it in a terminal, to answer prompts with write_process.
    #[serde(default)]
    pub tty: bool,
    stdin: Option<String>,
    /// Of the output and stdin, such as cp949. The default is UTF-8, or for cmd the system's.
    encoding: Option<Charset>,
    /// With guarded access: ask the user to let it run outside the sandbox.
    #[serde(default)]
    pub unconfined: bool,
}

/// A command whose arguments have been found to work.
struct Checked {
    cwd: PathBuf,
    search: Option<Search>,
    manner: Manner,
    stdin: Option<Vec<u8>>,
    launch: Launch,
}

impl RunCommand {
    fn check(&self, call: &Call<'_>) -> Result<Checked, ToolError> {
        let cwd = call.workspace.absolute(&call.workspace.resolve_folder(&self.cwd)?);
        let search = self.wait_for.as_deref().map(Search::new).transpose()?;
        let shell = if self.shell == Shell::Default { call.services.settings.default_shell } else { self.shell };
        let mut manner = Manner::new(shell, self.encoding, self.tty);
        if let Clearance::Sandboxed(confinement) = &call.clearance {
            manner.is_sandboxed = true;
            manner.lacks_something_new = confinement.hides_something_new();
        }
        let stdin = self.stdin.as_deref().map(|text| manner.first_input(text)).transpose()?;
        let launch = manner.launch(&self.command, &cwd, &call.services.programs)?;
        Ok(Checked { cwd, search, manner, stdin, launch })
    }
}

impl Tool for RunCommand {
    const NAME: &'static str = "run_command";
    const PROFILE: Profile = Profile::COMMAND;
    type Output = ProcessReport;

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        self.check(call)?;
        Ok(Preview {
            command: self.command.clone(),
            has_terminal: self.tty,
            patience: seconds(self.wait_seconds),
            ..Preview::default()
        })
    }

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let Checked { cwd, search, manner, stdin, mut launch } = self.check(call)?;
        let guard = call.clearance.guard();
        // The call gives the confinement up, so that it is cleared away as soon as the command is over.
        if let Clearance::Sandboxed(confinement) = mem::replace(&mut call.clearance, Clearance::Own) {
            launch = launch.confined(confinement);
        }
        // The launch gets ready while the request is being made durable.
        let standby = launch.stand_by();
        let timeout = seconds(self.timeout_seconds);
        let start = |Launching { process_id: id, observer, .. }| {
            call.services.supervisor.launch(Order { id, launch, standby, manner, stdin, timeout, observer })
        };
        let Launched { process_id, process, patience } =
            recorded_launch::launch(call, &self.command, guard, &cwd, self.wait_seconds, start)?;
        let task = &call.operation().task;
        let output = task.process(process_id)?.output_ref;
        let wait = Wait { task, output, process: Some(&process), position: 0, patience, typed: None };
        Ok(ProcessReport::new(task, process_id, wait.run(search)?, 0)?)
    }
}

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

    fn used_process(&self) -> Option<ProcessId> {
        Some(self.process_id)
    }

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let task = call.services.history.process_task(call.workspace.key(), self.process_id)?;
        let search = self.wait_for.as_deref().map(Search::new).transpose()?;
        let patience =
            seconds(if search.is_some() && self.wait_seconds == 0 { DEFAULT_WAIT_SECONDS } else { self.wait_seconds });
        let process = call.services.supervisor.find(self.process_id);
        let output = task.process(self.process_id)?.output_ref;
        let wait =
            Wait { task: &task, output, process: process.as_deref(), position: self.offset, patience, typed: None };
        Ok(ProcessReport::new(&task, self.process_id, wait.run(search)?, self.offset)?)
    }
}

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

    fn used_process(&self) -> Option<ProcessId> {
        Some(self.process_id)
    }

    /// Input for a process that cannot take it was perhaps meant for a password prompt that has just timed out.
    fn unrecordable(&self, services: &Services) -> Option<Unrecordable> {
        let is_shown = services.supervisor.find(self.process_id).is_some_and(|process| process.would_show(&self.input));
        Some(Unrecordable { argument: "input", applies: !is_shown && !self.input.chars().all(char::is_control) })
    }

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let task = call.services.history.process_task(call.workspace.key(), self.process_id)?;
        let mut search = self.wait_for.as_deref().map(Search::new).transpose()?;
        let process = call.services.supervisor.find(self.process_id).ok_or(ProcessError::ProcessEnded)?;
        let output = task.process(self.process_id)?.output_ref;
        call.operation().make_durable().map_err(HistoryError::from)?;
        let typed = process.type_in(&self.input, self.close)?;
        if let Some(search) = &mut search
            && !typed.was_password
        {
            search.pass_over_echo_of(&self.input);
        }
        let position = typed.position;
        let patience = seconds(self.wait_seconds);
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

    fn used_process(&self) -> Option<ProcessId> {
        Some(self.process_id)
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
        let waited = Waited::for_the_end(process.as_deref(), seconds(wait_seconds));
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

/// Commands run in this workspace, the latest first.
#[derive(Deserialize, JsonSchema)]
pub struct ListProcesses {
    #[serde(default)]
    offset: usize,
    /// Only those of which something still runs.
    #[serde(default)]
    running: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Processes {
    processes: Vec<Listed>,
    truncated: bool,
    next_offset: usize,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    #[serde(flatten)]
    record: ProcessRecord,
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    background_children: bool,
}

impl Show for Processes {
    fn show(&self, page: &mut Page) {
        if self.processes.is_empty() {
            page.none("processes", self.next_offset);
        }
        for Listed { record, background_children } in &self.processes {
            let children = if *background_children { ", with background children" } else { "" };
            let id = short_id(record.process_id);
            let time = short_time(record.started_at);
            let state = outcome(&record.status, record.guard);
            page.item(format!("{id} {time} {state}{children}: {}", one_line(&record.command)));
        }
        page.more(self.truncated, self.next_offset);
    }
}

impl Tool for ListProcesses {
    const NAME: &'static str = "list_processes";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = Processes;

    fn run(self, call: &mut Call<'_>) -> Result<Processes, ToolError> {
        let history = &call.services.history;
        let workspace = call.workspace.key();
        let active = call.services.supervisor.active();
        let mut latest: Vec<_> = if self.running {
            let record = |id| history.process_task(workspace, id).and_then(|task| task.process(id)).ok();
            active.iter().copied().rev().filter_map(record).skip(self.offset).collect()
        } else {
            history.latest_processes(workspace, self.offset, MAX_LISTED + 1)?
        };
        for record in &mut latest {
            HistoryView::of(call).withhold_from_process(&*history.task(workspace, record.task_id)?, record);
        }
        let listed = |record: ProcessRecord| Listed {
            background_children: record.status.state.is_finished() && active.contains(&record.process_id),
            record,
        };
        let (processes, truncated) = budget::page(latest.into_iter().map(listed).collect(), MAX_LISTED, PAGE_BYTES);
        Ok(Processes { next_offset: self.offset + processes.len(), processes, truncated })
    }
}
