//! What run_command and check_run share: recording a process, and watching the files while it runs.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::id::ProcessId;
use onputer_base::process_status::{Guard, ProcessState, ProcessStatus, StopReason};
use onputer_journal::log::{HistoryError, ProcessLog};
use onputer_journal::snapshot::{Ending, Watch};
use onputer_process::{Observer, Process, ProcessError};

use crate::services::RunningProgram;
use crate::tool::call::MAX_WAIT;
use crate::tool::{Call, ToolError};

/// A process that is about to start.
pub struct Launching {
    pub process_id: ProcessId,
    pub observer: Box<dyn Observer>,
    pub watch: Option<Watch>,
}

struct Recorded {
    log: ProcessLog,
    watch: Option<Watch>,
}

/// A process that has started.
pub struct Launched {
    pub process_id: ProcessId,
    pub process: Arc<Process>,
    /// How much of `wait_seconds` the call can still afford.
    pub patience: Duration,
}

/// Saves the workspace, makes the request durable, and has `start` start the process.
pub fn launch(
    call: &Call<'_>,
    command: &str,
    guard: Guard,
    folder: &Path,
    wait_seconds: usize,
    start: impl FnOnce(Launching) -> Result<Arc<Process>, ProcessError>,
) -> Result<Launched, ToolError> {
    let began = Instant::now();
    let watch = call.services.watch(call.workspace_id, call.caller, call.operation(), command)?;
    let record_and_start = || -> Result<Launched, ToolError> {
        // The scan before a command can take seconds.
        let needed = call.check_access(guard)?;
        let log = ProcessLog::prepare(call.operation(), command, folder, guard).map_err(HistoryError::from)?;
        let process_id = log.process_id;
        let observer = Box::new(Recorded { log, watch: watch.clone() });
        let process = start(Launching { process_id, observer, watch: watch.clone() })?;
        call.services.running_programs.add(RunningProgram::Command(process.clone()), needed);
        let time_left = MAX_WAIT.saturating_sub(call.waited + began.elapsed());
        Ok(Launched { process_id, process, patience: Duration::from_secs(wait_seconds as u64).min(time_left) })
    };
    let launched = record_and_start();
    if launched.is_err()
        && let Some(watch) = watch
    {
        watch.end(Ending::Stopped);
    }
    launched
}

impl Observer for Recorded {
    fn started(&self, pid: Option<u32>) -> io::Result<()> {
        self.log.record_start(pid)
    }

    fn output(&self, skipped_bytes: u64, text: &str) -> io::Result<bool> {
        self.log.record_output(skipped_bytes, text)
    }

    fn stopping(&self, reason: StopReason) {
        self.log.record_stop(reason);
    }

    /// The files come first, so that a command whose exit is on record has its changes on record too.
    fn exited(&self, status: &ProcessStatus, has_descendants: bool) -> io::Result<()> {
        let ending = match status.state {
            ProcessState::Completed => Ending::Succeeded,
            ProcessState::Failed if status.signal.is_none() => Ending::Failed,
            _ => Ending::Stopped,
        };
        match &self.watch {
            Some(watch) if has_descendants => watch.report_and_go_on(ending),
            Some(watch) => watch.end(ending),
            None => {}
        }
        self.log.record_exit(status, has_descendants)
    }

    fn output_ended(&self, was_stopped: bool) {
        if let Some(watch) = &self.watch {
            // How they ended is not known, so they are trusted no more than a command that failed.
            watch.end(if was_stopped { Ending::Stopped } else { Ending::Failed });
        }
        self.log.record_end_of_output();
    }
}
