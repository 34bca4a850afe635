//! A task's summary, cut to size and as a line of text.

use onputer_journal::log::{Task, TaskSummary};

use super::task_calls::one_line;
use super::visibility::HistoryView;
use crate::commands::process_report::outcome;
use crate::output::budget;
use crate::output::page::{Page, Show, count, short_id, short_time};

/// The size of each of a summary's two lists, where one task is shown.
pub const SUMMARY_BYTES: usize = 6000;
/// A summary with the latest processes and file changes, each list within `list_bytes`.
pub fn summarize(view: HistoryView<'_>, task: &Task, list_bytes: usize) -> TaskSummary {
    // No entry of either list is shorter than this.
    const ENTRY_BYTES: usize = 100;
    let mut summary = task.summary(list_bytes / ENTRY_BYTES);
    view.withhold_from_summary(task, &mut summary);
    summary.processes_omitted += budget::keep_last(&mut summary.processes, list_bytes);
    summary.file_changes_omitted += budget::keep_last(&mut summary.file_changes, list_bytes);
    summary
}

/// A task in one line, without its note or report.
pub fn headline(task: &TaskSummary) -> String {
    let mut text = if task.automatic { automatic_headline(task) } else { started_headline(task) };
    add_count(&mut text, task.unknown_outcomes, "unknown outcome");
    text
}

/// An automatic task holds one call, so it is described by what that call ran or changed.
fn automatic_headline(task: &TaskSummary) -> String {
    let (subject, state) = match (task.processes.last(), task.file_changes.last()) {
        (Some(process), _) => (one_line(&process.command), outcome(&process.status, process.guard)),
        (None, Some(change)) => (one_line(&change.path), task.status.to_string()),
        (None, None) => (String::new(), task.status.to_string()),
    };
    let subject = if subject.is_empty() { subject } else { format!(" `{subject}`") };
    format!("{} automatic {}{subject}, {state}, {}", short_id(task.task_id), task.title, short_time(task.updated_at))
}

fn started_headline(task: &TaskSummary) -> String {
    let mut text =
        format!("{} {:?}, {}, {}", short_id(task.task_id), task.title, task.status, short_time(task.updated_at));
    add_count(&mut text, task.operation_count, "call");
    add_count(&mut text, task.failed_operations, "failed call");
    add_count(&mut text, task.failed_processes, "failed command");
    text
}

fn add_count(text: &mut String, number: usize, noun: &str) {
    if number > 0 {
        *text += &format!(", {}", count(number, noun));
    }
}

/// This is all that finish_task shows. The report is left out, since the caller has just written it.
impl Show for TaskSummary {
    fn show(&self, page: &mut Page) {
        page.line(format!("task {}", headline(self)));
        for id in &self.running_processes {
            let listed = self.processes.iter().find(|process| process.process_id == *id);
            let command = listed.map(|process| format!(" `{}`", one_line(&process.command))).unwrap_or_default();
            page.line(format!("still running: process_id {}{command}; stop_process ends it", short_id(id)));
        }
    }
}
