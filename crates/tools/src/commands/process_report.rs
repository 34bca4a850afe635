//! What the tools say of a process: its state, and a page of its output.

use onputer_base::id::{ArtifactId, OperationId, ProcessId, TaskId};
use onputer_base::process_status::{Guard, ProcessState, ProcessStatus, StopReason};
use onputer_base::text::last_bytes;
use onputer_journal::log::{HistoryError, ProcessRecord, Task};
use onputer_process::network::{Host, OpenPort};
use onputer_process::{LiveStatus, OutputEnd};
use onputer_workspace::command_changes::CommandChanges;
use schemars::JsonSchema;
use serde::Serialize;

use super::changed_files::loss;
use super::command_notice::CommandFacts;
use super::process_wait::{Returned, Waited};
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, short_id};

pub const OUTPUT_PAGE_BYTES: u64 = 16_000;
/// A page has this much room however large the rest of the report is, so that paging moves on.
const MIN_OUTPUT_BYTES: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct ProcessReport {
    /// What the command destroyed beyond undo. It is the first key, so that it cannot be missed.
    #[serde(skip_serializing_if = "Option::is_none")]
    loss: Option<String>,
    #[serde(flatten)]
    process: Identity,
    returned: Returned,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds_left: Option<u64>,
    /// Where `output` begins, if the caller did not choose that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    screen: Option<String>,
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
    /// What `wait_for` matched. It is given only if `output` does not show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    matched: Option<String>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    pub background_children: bool,
    /// The ports of its sandbox, with the addresses at which the user can open them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ports: Vec<OpenPort>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refused_hosts: Vec<Host>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
    #[serde(flatten)]
    changes: Option<CommandChanges>,
    /// The compact text leaves the output out. The JSON has it all the same.
    #[serde(skip)]
    pub hides_output: bool,
    /// The offset at which `tail` ends. It is below `total_bytes` if the output grew while the report was being made.
    #[serde(skip)]
    tail_end: u64,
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
        #[serde(flatten)]
        guard: Guard,
    },
    Stored(Box<ProcessRecord>),
}

impl ProcessReport {
    /// The output is read only after the wait, so that a finished state comes with all of it.
    pub fn new(task: &Task, process_id: ProcessId, waited: Waited, offset: u64) -> Result<Self, HistoryError> {
        let Waited { live, returned, matched } = waited;
        let record = task.process(process_id)?;
        let ProcessRecord { task_id, operation_id, output_ref: artifact_id, .. } = record;
        // The tail follows a loss if the artifact could not take all of the output, and it was kept apart.
        let (tail, follows_a_loss) = match live.as_ref().and_then(|live| live.unrecorded_end.clone()) {
            Some(end) => (end, true),
            None => {
                let (stored, follows_a_loss) = task.output_tail(artifact_id)?;
                (OutputEnd { text: stored.text, total_bytes: stored.total_bytes }, follows_a_loss)
            }
        };
        let is_over = live.as_ref().is_none_or(|live| live.status.state.is_finished());
        let changes = if is_over { task.command_changes(operation_id) } else { None };
        let screen = live.as_ref().and_then(|live| live.screen.clone());
        let room = PAGE_BYTES
            .saturating_sub(budget::json_bytes(&tail.text) + budget::serialized_bytes(&(&record, &changes, &screen)))
            .max(MIN_OUTPUT_BYTES);
        let page = budget::fit_artifact(task.read_artifact(artifact_id, offset, OUTPUT_PAGE_BYTES)?, room);
        let output_lost = match page.seal {
            Some(seal) => Some(seal.truncated),
            None if follows_a_loss || live.is_some() => Some(follows_a_loss),
            // The server stopped before the output had ended, so nobody knows how much more there was.
            None => None,
        };
        let goes_on = page.has_more || output_lost == Some(true);
        // onputer 0.3 kept no end of an output that it cut.
        let has_true_end = follows_a_loss || output_lost != Some(true);
        let total_bytes = page.seal.map_or(tail.total_bytes.max(page.bytes), |seal| seal.total_bytes);
        let notice = if record.stop_reason == Some(StopReason::Revoked) {
            Some(
                "It was ended because the user took away access that it needed; ask before running it again."
                    .to_owned(),
            )
        } else {
            live.as_ref().and_then(|live| notice(&record, live, &page.content, &tail.text))
        };
        Ok(Self {
            loss: changes.as_ref().and_then(loss),
            notice,
            offset: None,
            screen,
            returned,
            seconds_left: live.as_ref().and_then(|live| live.time_left).map(|left| left.as_secs()),
            matched: matched.filter(|matched| !page.content.contains(matched)),
            output: page.content,
            next_offset: page.next_offset,
            offset_unit: "utf8_bytes",
            output_lost,
            has_more: page.has_more,
            artifact_id,
            live: live.is_some(),
            tail: if goes_on && has_true_end { Some(tail.text) } else { None },
            total_bytes: if goes_on { Some(total_bytes) } else { None },
            background_children: live.as_ref().is_some_and(|live| live.background_children),
            ports: live.as_ref().map(|live| live.ports.clone()).unwrap_or_default(),
            refused_hosts: live.iter().flat_map(|live| live.refused_hosts.keys().cloned()).collect(),
            message: None,
            hides_output: false,
            tail_end: tail.total_bytes,
            changes,
            process: match live {
                Some(LiveStatus { status, .. }) => {
                    Identity::Live { process_id, task_id, operation_id, status, guard: record.guard }
                }
                None => Identity::Stored(record.into()),
            },
        })
    }
}

/// A job that is not a shell command has no shell settings, and gets no notice.
fn notice(record: &ProcessRecord, live: &LiveStatus, page: &str, tail: &str) -> Option<String> {
    let shows_damage = page.contains(char::REPLACEMENT_CHARACTER) || tail.contains(char::REPLACEMENT_CHARACTER);
    let facts = CommandFacts {
        command: &record.command,
        cwd: &record.cwd,
        shell_settings: live.shell_settings?,
        status: &live.status,
        end: tail,
        refused_hosts: &live.refused_hosts,
        is_garbled: live.has_undecodable_bytes && shows_damage,
        looks_like_utf16: live.looks_like_utf16,
        uncovered_file: live.uncovered_file.as_deref(),
    };
    facts.notice()
}

/// How a process stands, in a few words.
pub fn outcome(status: &ProcessStatus, guard: Guard) -> String {
    let mut text = match (status.state, status.exit_code, &status.signal) {
        (ProcessState::Completed | ProcessState::Failed, Some(code), _) => format!("exit {code}"),
        (ProcessState::Failed, None, Some(signal)) => format!("killed by {signal}"),
        (ProcessState::Unknown, ..) => "outcome unknown".to_owned(),
        (state, ..) => state.to_string().replace('_', " "),
    };
    if guard.sandboxed {
        text += ", sandboxed";
    }
    if guard.approved {
        text += ", approved and not sandboxed";
    }
    text
}

impl Show for ProcessReport {
    fn show(&self, page: &mut Page) {
        let (process_id, operation_id, status, guard) = match &self.process {
            Identity::Live { process_id, operation_id, status, guard, .. } => (process_id, operation_id, status, guard),
            Identity::Stored(record) => (&record.process_id, &record.operation_id, &record.status, &record.guard),
        };
        let mut first_line = outcome(status, *guard);
        match self.returned {
            Returned::Match => first_line += "; wait_for has matched",
            Returned::Quiet => first_line += "; it seems to wait for input",
            Returned::Exit | Returned::Time => {}
        }
        if self.background_children {
            first_line += "; its background children still run";
        }
        if let Some(seconds) = self.seconds_left {
            first_line += &format!("; times out in {seconds} s");
        }
        if let Some(loss) = &self.loss {
            page.warn(loss);
        }
        page.line(first_line);
        let next_offset = if self.hides_output { 0 } else { self.show_output(page, &short_id(process_id)) };
        if let Some(screen) = &self.screen {
            page.heading("screen");
            page.quote(screen);
        }
        for OpenPort { port, url } in &self.ports {
            page.line(format!("port {port}: localhost:{port} for your commands, {url} for the user's browser"));
        }
        if let Some(changes) = &self.changes {
            changes.show(page);
            if !changes.changed_files.is_empty() {
                page.line(format!("operation_id {}", short_id(operation_id)));
            }
        }
        for survivor in &status.not_ended {
            page.warn(format!("process {} ({}) could not be ended", survivor.pid, survivor.name));
        }
        for warning in [self.message, self.notice.as_deref(), status.recording_error.as_deref()].into_iter().flatten() {
            page.warn(warning);
        }
        if !status.state.is_finished() || self.background_children {
            let tools =
                if matches!(self.returned, Returned::Quiet) { "write_process or read_process" } else { "read_process" };
            page.next(format!("{tools}, process_id {}, offset {next_offset}", short_id(process_id)));
        } else if self.hides_output && self.next_offset > 0 {
            page.next("read_process has its output");
        }
    }
}

impl ProcessReport {
    /// Gives the offset up to which nothing has been left out.
    fn show_output(&self, page: &mut Page, process_id: &str) -> u64 {
        let tail = self.tail.as_deref().unwrap_or_default();
        let total_bytes = self.total_bytes.unwrap_or(self.next_offset);
        let unseen = total_bytes.saturating_sub(self.next_offset);
        let is_lost = self.output_lost == Some(true);
        if !is_lost && unseen <= tail.len() as u64 {
            // The tail reaches back to the page, so the two make one unbroken text.
            let end = total_bytes.min(self.tail_end).max(self.next_offset);
            page.quote(&[&self.output, last_bytes(tail, (end - self.next_offset) as usize)].concat());
            return end;
        }
        page.quote(&self.output);
        let missing = unseen.saturating_sub(tail.len() as u64);
        if self.has_more {
            page.warn(format!(
                "{missing} bytes are left out here; read_process has them at process_id {process_id}, offset {}",
                self.next_offset
            ));
        }
        if is_lost {
            page.warn("The output was too long to be kept, so its middle is lost.");
        }
        page.quote(tail);
        if let Some(matched) = &self.matched {
            page.heading("what wait_for matched");
            page.quote(matched);
        }
        self.next_offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A report on a command that prints the alphabet. Its page holds "abcd", and its tail "cdef".
    fn report(total_bytes: u64) -> ProcessReport {
        ProcessReport {
            loss: None,
            process: Identity::Live {
                process_id: ProcessId::random(),
                task_id: TaskId::random(),
                operation_id: OperationId::random(),
                status: ProcessStatus::of(ProcessState::Running),
                guard: Guard::default(),
            },
            returned: Returned::Time,
            seconds_left: None,
            offset: None,
            output: "abcd".to_owned(),
            screen: None,
            next_offset: 4,
            offset_unit: "utf8_bytes",
            output_lost: Some(false),
            has_more: true,
            artifact_id: ArtifactId::random(),
            live: true,
            tail: Some("cdef".to_owned()),
            total_bytes: Some(total_bytes),
            matched: None,
            background_children: false,
            ports: Vec::new(),
            refused_hosts: Vec::new(),
            message: None,
            notice: None,
            changes: None,
            hides_output: false,
            tail_end: 6,
        }
    }

    #[test]
    fn output_that_comes_after_the_tail_was_read_is_left_for_the_next_call() {
        for total_bytes in [6, 7] {
            let mut page = Page::default();
            let next_offset = report(total_bytes).show_output(&mut page, "");
            assert_eq!((page.finish(10_000).as_str(), next_offset), ("| abcdef", 6), "of {total_bytes} bytes");
        }
    }
}
