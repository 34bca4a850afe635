//! One command of this run of the server: following it, stopping it, and reporting its end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use onputer_base::id::ProcessId;
use onputer_base::platform;
use onputer_base::process_status::{ProcessState, ProcessStatus, StopReason, Survivor};
use onputer_base::redact::Redactor;
use onputer_base::text::printable;
use parking_lot::{Condvar, Mutex};
use tokio_util::sync::CancellationToken;

use crate::keyboard::Keyboard;
use crate::network::{Host, NetworkUse, OpenPort, RefusalCause};
use crate::output::{Cleaner, Output};
use crate::{Child, Observer, OutputEnd, OutputPreview, ProcessError, ShellSettings, Sink, Stream, TypedInput};

#[derive(Clone)]
enum Phase {
    Running,
    Stopping(StopReason),
    /// The command has ended, and its end is being recorded. A stop can now concern only what it left running.
    Concluding(Option<StopReason>),
    /// The command has ended, but some of its descendants have not.
    Lingering(ProcessStatus),
    Gone(ProcessStatus),
}

/// A process as a caller sees it at one moment.
pub struct LiveStatus {
    pub status: ProcessStatus,
    pub background_children: bool,
    /// The end of the output, which is given only if the history could not take all of it.
    pub unrecorded_end: Option<OutputEnd>,
    pub has_undecodable_bytes: bool,
    pub looks_like_utf16: bool,
    /// The hidden file for which it was ended, because that had come into its sight.
    pub uncovered_file: Option<PathBuf>,
    /// How the command was run. This is `None` for a job, which has no command line of its own.
    pub shell_settings: Option<ShellSettings>,
    /// The time until the timeout, which is given only while the command runs.
    pub time_left: Option<Duration>,
    /// What a full-screen program shows.
    pub screen: Option<String>,
    pub refused_hosts: BTreeMap<Host, RefusalCause>,
    pub ports: Vec<OpenPort>,
}

/// What is cheap enough to ask of a process many times a second.
pub struct ProcessProgress {
    pub has_ended: bool,
    /// Whether the command has ended without success.
    pub has_failed: bool,
    /// Whether nothing of the command runs any more, so that its output is complete.
    pub is_gone: bool,
    /// This number goes up whenever a preview of the output may have changed.
    pub revision: u64,
    /// When the program last wrote anything.
    pub wrote_at: Option<Instant>,
    /// Whether the command's terminal looks as if it waits for input.
    pub is_at_prompt: bool,
}

pub struct Process {
    pub(super) id: ProcessId,
    pub(super) shell_settings: Option<ShellSettings>,
    deadline: OnceLock<Instant>,
    uncovered_file: OnceLock<PathBuf>,
    /// This is given for a sandboxed command that has a network.
    network_use: Option<NetworkUse>,
    pub(super) observer: Arc<dyn Observer>,
    pub(super) output: Mutex<Output>,
    /// A command has a keyboard only while it runs in a terminal.
    pub(super) keyboard: Mutex<Option<Keyboard>>,
    pub(super) stop: CancellationToken,
    phase: Mutex<Phase>,
    changed: Condvar,
}

impl Process {
    pub(super) fn new(
        id: ProcessId,
        observer: Box<dyn Observer>,
        shell_settings: Option<ShellSettings>,
        network_use: Option<NetworkUse>,
        redactor: Arc<Redactor>,
    ) -> Self {
        let cleaner = Cleaner::new(shell_settings.unwrap_or_default(), redactor);
        let observer: Arc<dyn Observer> = observer.into();
        Self {
            id,
            shell_settings,
            deadline: OnceLock::new(),
            uncovered_file: OnceLock::new(),
            network_use,
            keyboard: Mutex::new(None),
            output: Mutex::new(Output::new(observer.clone(), cleaner)),
            observer,
            stop: CancellationToken::new(),
            phase: Mutex::new(Phase::Running),
            changed: Condvar::new(),
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.phase.lock().has_ended()
    }

    /// Whether this text would be typed in plain sight now.
    pub fn would_show(&self, text: &str) -> bool {
        self.keyboard.lock().as_ref().is_some_and(|keyboard| keyboard.would_show(text, &mut self.output.lock()))
    }

    /// Types the text, and then the end of input if `closes`.
    pub fn type_in(&self, text: &str, closes: bool) -> Result<TypedInput, ProcessError> {
        let charset = self.shell_settings.unwrap_or_default().charset;
        match &mut *self.keyboard.lock() {
            Some(keyboard) => keyboard.type_in(text, closes, charset, &mut self.output.lock()),
            None if self.has_terminal() => Err(ProcessError::ProcessEnded),
            None => Err(ProcessError::NoTerminal),
        }
    }

    pub fn id(&self) -> ProcessId {
        self.id
    }

    /// Whether nothing of it runs any more, not even a background child.
    pub fn is_gone(&self) -> bool {
        self.phase.lock().is_gone()
    }

    /// Ends the tree, or what is left of it. If it is stopped twice, the first reason is the one that is recorded.
    pub fn stop(&self, reason: StopReason) {
        let mut phase = self.phase.lock();
        if matches!(*phase, Phase::Running) {
            *phase = Phase::Stopping(reason);
            self.observer.stopping(reason);
        }
        drop(phase);
        self.stop.cancel();
    }

    /// The phase is read before the output, so that an answer which says that the command is gone has its last revision.
    pub fn progress(&self) -> ProcessProgress {
        let phase = self.phase.lock();
        let has_ended = phase.has_ended();
        let has_failed = phase.has_failed();
        let is_gone = phase.is_gone();
        drop(phase);
        let mut output = self.output.lock();
        let is_at_prompt = output.terminal().is_some_and(|terminal| terminal.is_at_prompt());
        ProcessProgress {
            has_ended,
            has_failed,
            is_gone,
            revision: output.revision,
            wrote_at: output.fed_at,
            is_at_prompt,
        }
    }

    pub fn has_news_after(&self, position: u64) -> bool {
        self.output.lock().has_news_after(position)
    }

    pub fn has_terminal(&self) -> bool {
        self.shell_settings.is_some_and(|shell_settings| shell_settings.has_terminal)
    }

    pub fn output_preview(&self) -> OutputPreview {
        self.output.lock().output_preview()
    }

    /// Waits up to `patience` for the command to end. After a stop, this waits for its background children too.
    pub fn wait(&self, patience: Duration) -> LiveStatus {
        let is_over = |phase: &Phase| if self.stop.is_cancelled() { phase.is_gone() } else { phase.has_ended() };
        let mut phase = self.phase.lock();
        self.changed.wait_while_until(&mut phase, |phase| !is_over(phase), Instant::now() + patience);
        let mut status = match &*phase {
            Phase::Running | Phase::Concluding(None) => ProcessStatus::of(ProcessState::Running),
            Phase::Stopping(_) | Phase::Concluding(Some(_)) => ProcessStatus::of(ProcessState::Stopping),
            Phase::Lingering(status) | Phase::Gone(status) => status.clone(),
        };
        let background_children = matches!(*phase, Phase::Lingering(_));
        let time_left = match *phase {
            Phase::Running => self.deadline.get().map(|deadline| deadline.saturating_duration_since(Instant::now())),
            _ => None,
        };
        drop(phase);
        let ports = self.ports();

        let mut output = self.output.lock();
        output.publish();
        let mut unrecorded_end = None;
        if let Some(error) = output.recording_error() {
            status.recording_error.get_or_insert(error);
            unrecorded_end = Some(output.end.clone());
        }
        LiveStatus {
            status,
            background_children,
            unrecorded_end,
            has_undecodable_bytes: output.has_undecodable_bytes,
            looks_like_utf16: output.looks_like_utf16,
            uncovered_file: self.uncovered_file.get().cloned(),
            shell_settings: self.shell_settings,
            time_left,
            screen: output.screen(),
            refused_hosts: self.network_use.as_ref().map(NetworkUse::refusals).unwrap_or_default(),
            ports,
        }
    }

    /// Waits up to `patience` for the background children of a command that has ended.
    pub fn wait_for_children(&self, patience: Duration) {
        let is_lingering = |phase: &mut Phase| matches!(phase, Phase::Lingering(_));
        self.changed.wait_while_for(&mut self.phase.lock(), is_lingering, patience);
    }

    /// The ports of its sandbox that the owner can open, for as long as something of the command runs.
    pub fn ports(&self) -> Vec<OpenPort> {
        match &self.network_use {
            Some(network) if !self.is_gone() => network.ports(),
            _ => Vec::new(),
        }
    }

    fn enter(&self, phase: Phase) {
        *self.phase.lock() = phase;
        self.changed.notify_all();
    }

    pub(super) fn finish(&self, status: ProcessStatus) {
        self.enter(Phase::Gone(status));
    }

    /// Gives the moment at which the timeout will end the command.
    pub(super) fn start_clock(&self, timeout: Duration) -> Instant {
        *self.deadline.get_or_init(|| Instant::now() + timeout)
    }

    pub(super) async fn watch(&self, mut child: Child, deadline: Instant) {
        let stop = async {
            if tokio::time::timeout_at(deadline.into(), self.stop.cancelled()).await.is_err() {
                self.stop(StopReason::Timeout);
            }
        };
        let exit = child.drive(&mut &*self, stop).await;
        self.note_uncovered_file(&mut child);
        *self.keyboard.lock() = None;
        let exit_code = exit.status.and_then(platform::exit_code);
        let state = match exit_code {
            _ if !exit.is_confirmed() => ProcessState::Unknown,
            Some(0) => ProcessState::Completed,
            _ => ProcessState::Failed,
        };
        let signal = exit.status.and_then(platform::signal_name);
        let not_ended = if exit.is_abandoned { self.name_survivors(&mut child) } else { Vec::new() };
        let has_descendants = !exit.is_abandoned && child.is_alive();
        child.release_confinement();
        let seen = ProcessStatus { state, exit_code, signal, recording_error: None, not_ended };
        let mut status = self.conclude(seen, has_descendants);
        if has_descendants {
            self.enter(Phase::Lingering(status.clone()));
            child.linger(&mut &*self, self.stop.cancelled()).await;
            self.note_uncovered_file(&mut child);
            child.release_confinement();
            self.output.lock().finish();
            self.observer.output_ended(self.stop.is_cancelled());
            if child.is_alive() {
                status.not_ended = self.name_survivors(&mut child);
            }
        }
        self.finish(status);
    }

    fn note_uncovered_file(&self, child: &mut Child) {
        if let Some(file) = child.uncovered_file.take() {
            self.uncovered_file.get_or_init(|| file);
            self.stop(StopReason::Uncovered);
        }
    }

    /// A program may ask its terminal something, such as where the cursor is.
    fn answer_questions(&self) {
        let answers = self.output.lock().terminal().map(|terminal| terminal.take_answers()).unwrap_or_default();
        if !answers.is_empty()
            && let Some(keyboard) = &*self.keyboard.lock()
        {
            // A program that does not read its input does not wait for an answer either.
            let _ = keyboard.send(answers.into_bytes());
        }
    }

    /// The survivors go into the log too, since at a shutdown no caller is left to tell.
    fn name_survivors(&self, child: &mut Child) -> Vec<Survivor> {
        let survivors = child.survivors();
        for Survivor { pid, name } in &survivors {
            tracing::warn!("process {pid} ({}) of command {} could not be ended", printable(name), self.id);
        }
        survivors
    }

    /// Completes the status that was seen with the effect of any stop, and records it.
    pub(super) fn conclude(&self, mut status: ProcessStatus, has_descendants: bool) -> ProcessStatus {
        let mut phase = self.phase.lock();
        let stop_reason = if let Phase::Stopping(reason) = *phase { Some(reason) } else { None };
        *phase = Phase::Concluding(stop_reason);
        drop(phase);

        let mut output = self.output.lock();
        if has_descendants {
            output.publish();
        } else {
            output.finish();
        }
        status.recording_error = output.recording_error();
        drop(output);
        status.state = match (status.state, stop_reason) {
            (ProcessState::Unknown, _) | (_, None) => status.state,
            (_, Some(StopReason::Timeout)) => ProcessState::TimedOut,
            (_, Some(StopReason::Cancelled | StopReason::Shutdown | StopReason::Revoked | StopReason::Uncovered)) => {
                ProcessState::Stopped
            }
        };
        if let Err(error) = self.observer.exited(&status, has_descendants) {
            status.recording_error = Some(format!("the exit could not be recorded yet: {error}"));
        }
        status
    }
}

impl Sink for &Process {
    fn chunk(&mut self, _: Stream, bytes: &[u8]) {
        self.output.lock().feed(bytes);
        self.answer_questions();
    }

    fn tick(&mut self) {
        self.output.lock().tick();
        self.answer_questions();
    }
}

impl Phase {
    fn has_ended(&self) -> bool {
        matches!(self, Self::Lingering(_) | Self::Gone(_))
    }

    fn has_failed(&self) -> bool {
        matches!(self, Self::Lingering(status) | Self::Gone(status) if status.state != ProcessState::Completed)
    }

    fn is_gone(&self) -> bool {
        matches!(self, Self::Gone(_))
    }
}
