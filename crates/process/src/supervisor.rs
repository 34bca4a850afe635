//! The commands that this run of the server has started.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use onputer_base::id::ProcessId;
use onputer_base::process_status::{ProcessState, ProcessStatus, StopReason};
use onputer_base::redact::Redactor;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::keyboard::Keyboard;
use crate::network::NetworkUse;
use crate::process::{LiveStatus, Process};
use crate::{Child, Input, Launch, Observer, ProcessError, ShellSettings};

/// Older commands than these are known from the history alone.
const MAX_FINISHED_KEPT: usize = 256;

/// A child to start, and how to look after it.
pub struct StartRequest {
    pub id: ProcessId,
    pub launch: Launch,
    pub shell_settings: ShellSettings,
    pub stdin: Option<Vec<u8>>,
    pub timeout: Duration,
    pub observer: Box<dyn Observer>,
}

pub struct JobEnd {
    pub has_succeeded: bool,
    pub exit_code: u8,
    /// The job has masked this text already.
    pub output: String,
}

pub struct Supervisor {
    redactor: Arc<Redactor>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    max_running: usize,
    processes: Vec<Arc<Process>>,
    is_closed: bool,
}

impl Supervisor {
    pub fn new(max_running: usize, redactor: Arc<Redactor>) -> Self {
        Self { redactor, table: Mutex::new(Table { max_running, ..Table::default() }) }
    }

    /// Commands that are running already go on, however many they are.
    pub fn set_max_running(&self, max_running: usize) {
        self.table.lock().max_running = max_running;
    }

    /// Must be called on a blocking thread of the runtime.
    pub fn launch(&self, request: StartRequest) -> Result<Arc<Process>, ProcessError> {
        let network_use = request.launch.confinement.as_ref().and_then(|confinement| confinement.network_use());
        let process = self.admit(request.id, request.observer, Some(request.shell_settings), network_use)?;
        let child = start(&process, request.launch, request.stdin)
            .inspect_err(|_| process.finish(ProcessStatus::of(ProcessState::Failed)))?;
        let deadline = process.start_clock(request.timeout);
        let runtime = Handle::current();
        let watched = process.clone();
        // The command gets a thread of its own, because masking and recording block.
        thread::spawn(move || {
            let watching = panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(watched.watch(child, deadline))));
            // The panic has dropped the child, which ends its tree. The command must not keep its place for ever.
            if watching.is_err() && !watched.has_ended() {
                watched.finish(watched.conclude(ProcessStatus::of(ProcessState::Unknown), false));
            }
        });
        Ok(process)
    }

    /// Follows a job, which is work that starts processes of its own, as if it were one command. A stop cancels the
    /// token that the job is given.
    pub fn launch_job(
        &self,
        id: ProcessId,
        observer: Box<dyn Observer>,
        job: impl FnOnce(&CancellationToken) -> JobEnd + Send + 'static,
    ) -> Result<Arc<Process>, ProcessError> {
        let process = self.admit(id, observer, None, None)?;
        if let Err(error) = process.observer.started(None) {
            process.finish(ProcessStatus::of(ProcessState::Failed));
            return Err(ProcessError::HistoryUnavailable(error));
        }
        let watched = process.clone();
        tokio::task::spawn_blocking(move || {
            let end = match panic::catch_unwind(AssertUnwindSafe(|| job(&watched.stop))) {
                Ok(JobEnd { has_succeeded, exit_code, output }) => {
                    watched.output.lock().report(&output);
                    let state = if has_succeeded { ProcessState::Completed } else { ProcessState::Failed };
                    ProcessStatus { exit_code: Some(exit_code.into()), ..ProcessStatus::of(state) }
                }
                Err(_) => ProcessStatus::of(ProcessState::Unknown),
            };
            watched.finish(watched.conclude(end, false));
        });
        Ok(process)
    }

    fn admit(
        &self,
        id: ProcessId,
        observer: Box<dyn Observer>,
        shell_settings: Option<ShellSettings>,
        network_use: Option<NetworkUse>,
    ) -> Result<Arc<Process>, ProcessError> {
        let table = &mut *self.table.lock();
        if table.is_closed {
            return Err(ProcessError::ShuttingDown);
        }
        if table.processes.iter().filter(|known| !known.has_ended()).count() >= table.max_running {
            return Err(ProcessError::TooManyCommands(table.max_running));
        }
        if table.processes.len() >= MAX_FINISHED_KEPT + table.max_running
            && let Some(oldest) = table.processes.iter().position(|known| known.is_gone())
        {
            table.processes.remove(oldest);
        }
        let process = Arc::new(Process::new(id, observer, shell_settings, network_use, self.redactor.clone()));
        table.processes.push(process.clone());
        Ok(process)
    }

    /// The processes of which something still runs, oldest first.
    pub fn active(&self) -> Vec<ProcessId> {
        self.table.lock().processes.iter().filter(|process| !process.is_gone()).map(|process| process.id).collect()
    }

    pub fn find(&self, id: ProcessId) -> Option<Arc<Process>> {
        self.table.lock().processes.iter().rfind(|process| process.id == id).cloned()
    }

    /// Refuses new commands and ends every tree. Says whether all of them were seen to end in time.
    pub fn shut_down(&self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        let mut table = self.table.lock();
        table.is_closed = true;
        let unfinished: Vec<_> = table.processes.iter().filter(|process| !process.is_gone()).cloned().collect();
        drop(table);
        for process in &unfinished {
            process.stop(StopReason::Shutdown);
        }
        let mut have_all_ended = true;
        for process in unfinished {
            let LiveStatus { status, .. } = process.wait(deadline.saturating_duration_since(Instant::now()));
            have_all_ended &= process.is_gone() && status.state != ProcessState::Unknown && status.not_ended.is_empty();
        }
        have_all_ended
    }
}

/// A child whose start cannot be recorded is ended at once.
fn start(process: &Process, mut launch: Launch, stdin: Option<Vec<u8>>) -> Result<Child, ProcessError> {
    if stdin.is_some() {
        launch.input = Input::Channel;
    }
    let mut child = Child::spawn(&launch).map_err(ProcessError::SpawnFailed)?;
    if let Err(error) = process.observer.started(child.pid()) {
        Handle::current().block_on(child.end(&mut ()));
        return Err(ProcessError::HistoryUnavailable(error));
    }
    let channel = child.input.take();
    if let (Some(bytes), Some(channel)) = (stdin, &channel) {
        // The channel is closed only if the child has stopped reading, which it may.
        let _ = channel.try_send(bytes);
    }
    // A pipe's channel is dropped here, which ends that input.
    if let (Some(channel), Some(settings)) = (channel, child.terminal.take()) {
        *process.keyboard.lock() = Some(Keyboard::new(channel, settings));
    }
    Ok(child)
}
