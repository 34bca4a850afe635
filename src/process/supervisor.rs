//! The commands that this run of the server has started.

use std::{
    io,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};
use tokio::{process::Command, runtime::Handle};
use tokio_util::sync::CancellationToken;

use super::{ProcessError, child::Child, output::Output};
use crate::{
    id::ProcessId,
    platform,
    process_status::{ProcessState, ProcessStatus, StopReason},
    redact::Redactor,
};

/// Older ones are known from the history alone.
const MAX_FINISHED_KEPT: usize = 256;

/// Where a process reports to.
pub trait Observer: Send + Sync {
    fn started(&self, pid: Option<u32>) -> io::Result<()>;
    /// Takes masked text that follows `skipped_bytes` of dropped output. Says whether it wants all of what follows;
    /// if not, it still gets the end.
    fn output(&self, skipped_bytes: u64, text: &str) -> io::Result<bool>;
    fn stopping(&self, reason: StopReason);
    fn exited(&self, status: &ProcessStatus) -> io::Result<()>;
}

pub struct Launch {
    pub id: ProcessId,
    pub command: Command,
    pub stdin: Option<String>,
    pub timeout: Duration,
    pub observer: Box<dyn Observer>,
}

pub struct JobEnd {
    pub has_succeeded: bool,
    pub exit_code: u8,
    /// Already masked.
    pub output: String,
}

#[derive(Clone)]
pub struct Live {
    pub status: ProcessStatus,
    pub background_children: bool,
    stop_reason: Option<StopReason>,
}

impl Live {
    fn is_gone(&self) -> bool {
        self.status.state.is_finished() && !self.background_children
    }
}

pub struct Process {
    id: ProcessId,
    observer: Box<dyn Observer>,
    live: Mutex<Live>,
    changed: Condvar,
    stop: CancellationToken,
}

pub struct Supervisor {
    max_running: usize,
    redactor: Arc<Redactor>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    processes: Vec<Arc<Process>>,
    is_closed: bool,
}

impl Supervisor {
    pub fn new(max_running: usize, redactor: Arc<Redactor>) -> Self {
        Self { max_running, redactor, table: Mutex::default() }
    }

    /// Must be called on a blocking thread of the runtime.
    pub fn launch(&self, launch: Launch) -> Result<Arc<Process>, ProcessError> {
        let Launch { id, command, stdin, timeout, observer } = launch;
        let process = self.admit(id, observer)?;
        let start = || {
            let mut child = Child::spawn(command, stdin).map_err(ProcessError::SpawnFailed)?;
            if let Err(error) = process.observer.started(child.tree.id()) {
                Handle::current().block_on(child.drive(&mut (), async {}));
                return Err(ProcessError::HistoryUnavailable(error));
            }
            // A thread of its own, because masking and recording block.
            let (runtime, process, redactor) = (Handle::current(), process.clone(), self.redactor.clone());
            thread::spawn(move || runtime.block_on(process.watch(child, timeout, &redactor)));
            Ok(())
        };
        start().inspect_err(|_| process.update(|live| live.status.state = ProcessState::Failed))?;
        Ok(process)
    }

    /// Follows work that starts processes of its own as if it were one. A stop cancels the token that it is given.
    pub fn launch_job(
        &self,
        id: ProcessId,
        observer: Box<dyn Observer>,
        job: impl FnOnce(&CancellationToken) -> JobEnd + Send + 'static,
    ) -> Result<Arc<Process>, ProcessError> {
        let process = self.admit(id, observer)?;
        process
            .observer
            .started(None)
            .map_err(ProcessError::HistoryUnavailable)
            .inspect_err(|_| process.update(|live| live.status.state = ProcessState::Failed))?;
        let watched = process.clone();
        tokio::task::spawn_blocking(move || {
            let end = panic::catch_unwind(AssertUnwindSafe(|| job(&watched.stop))).ok();
            let error = end.as_ref().and_then(|end| watched.observer.output(0, &end.output).err());
            let exit_code = end.as_ref().map(|end| end.exit_code.into());
            let status = watched.conclude(end.map(|end| end.has_succeeded), exit_code, None, error);
            watched.update(|live| live.status = status);
        });
        Ok(process)
    }

    fn admit(&self, id: ProcessId, observer: Box<dyn Observer>) -> Result<Arc<Process>, ProcessError> {
        let table = &mut *self.table.lock();
        if table.is_closed {
            return Err(ProcessError::ShuttingDown);
        }
        if table.processes.iter().filter(|known| !known.live.lock().status.state.is_finished()).count()
            >= self.max_running
        {
            return Err(ProcessError::TooManyCommands(self.max_running));
        }
        if table.processes.len() >= MAX_FINISHED_KEPT + self.max_running {
            let oldest = table.processes.iter().position(|known| known.live.lock().is_gone());
            oldest.map(|index| table.processes.remove(index));
        }
        let live = Mutex::new(Live { status: ProcessStatus::RUNNING, background_children: false, stop_reason: None });
        let process = Arc::new(Process { id, observer, live, changed: Condvar::new(), stop: CancellationToken::new() });
        table.processes.push(process.clone());
        Ok(process)
    }

    /// The processes of which something still runs, oldest first.
    pub fn active(&self) -> Vec<ProcessId> {
        self.table
            .lock()
            .processes
            .iter()
            .filter(|process| !process.live.lock().is_gone())
            .map(|process| process.id)
            .collect()
    }

    pub fn find(&self, id: ProcessId) -> Option<Arc<Process>> {
        self.table.lock().processes.iter().rfind(|process| process.id == id).cloned()
    }

    /// Refuses new commands and ends every tree. Says whether all of them were seen to end in time.
    pub fn shut_down(&self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        let table = &mut *self.table.lock();
        table.is_closed = true;
        let unfinished: Vec<_> = table.processes.iter().filter(|process| !process.live.lock().is_gone()).collect();
        unfinished.iter().for_each(|process| process.stop(StopReason::Shutdown));
        unfinished.iter().all(|process| {
            let live = process.wait_until(deadline, Live::is_gone);
            live.is_gone() && live.status.state != ProcessState::Unknown
        })
    }
}

impl Process {
    /// Ends the tree, or what is left of it. The first reason stands.
    pub fn stop(&self, reason: StopReason) {
        self.update(|live| {
            if live.status.state == ProcessState::Running && live.stop_reason.is_none() {
                (live.status.state, live.stop_reason) = (ProcessState::Stopping, Some(reason));
                self.observer.stopping(reason);
            }
        });
        self.stop.cancel();
    }

    /// Waits for the end; after a stop, for the end of any background children too.
    pub fn wait(&self, patience: Duration) -> Live {
        let is_over =
            |live: &Live| if self.stop.is_cancelled() { live.is_gone() } else { live.status.state.is_finished() };
        self.wait_until(Instant::now() + patience, is_over)
    }

    fn wait_until(&self, deadline: Instant, is_over: impl Fn(&Live) -> bool) -> Live {
        let mut live = self.live.lock();
        self.changed.wait_while_until(&mut live, |live| !is_over(live), deadline);
        live.clone()
    }

    fn update(&self, change: impl FnOnce(&mut Live)) {
        change(&mut self.live.lock());
        self.changed.notify_all();
    }

    async fn watch(&self, mut child: Child, timeout: Duration, redactor: &Arc<Redactor>) {
        let mut output = Output::new(&*self.observer, redactor);
        let stop = async {
            if tokio::time::timeout(timeout, self.stop.cancelled()).await.is_err() {
                self.stop(StopReason::Timeout);
            }
        };
        let ending = child.drive(&mut output, stop).await;
        let (exit_code, signal) =
            (ending.status.and_then(platform::exit_code), ending.status.and_then(platform::signal_name));
        let status =
            self.conclude(ending.is_confirmed.then_some(exit_code == Some(0)), exit_code, signal, output.finish());
        let background_children = child.tree.is_alive();
        self.update(|live| (live.status, live.background_children) = (status, background_children));
        if background_children {
            child.linger(self.stop.cancelled()).await;
            self.update(|live| live.background_children = false);
        }
    }

    /// Decides the final state and records it. `has_succeeded` is `None` if the end could not be seen.
    fn conclude(
        &self,
        has_succeeded: Option<bool>,
        exit_code: Option<i64>,
        signal: Option<String>,
        error: Option<io::Error>,
    ) -> ProcessStatus {
        let recording_error = error.map(|error| format!("some output could not be recorded: {error}"));
        // From here on a stop can only concern the background children.
        let stop_reason = self.live.lock().stop_reason.replace(StopReason::Cancelled);
        let state = match (has_succeeded, stop_reason) {
            (None, _) => ProcessState::Unknown,
            _ if recording_error.is_some() => ProcessState::Failed,
            (_, Some(StopReason::Timeout)) => ProcessState::TimedOut,
            (_, Some(_)) => ProcessState::Stopped,
            (Some(true), None) => ProcessState::Completed,
            (Some(false), None) => ProcessState::Failed,
        };
        let mut status = ProcessStatus { state, exit_code, signal, recording_error };
        if let Err(error) = self.observer.exited(&status) {
            status.state = ProcessState::Unknown;
            status.recording_error = Some(format!("the exit could not be recorded yet: {error}"));
        }
        status
    }
}
