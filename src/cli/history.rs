//! `onputer history`.

use std::path::Path;
use std::process::ExitCode;

use onputer_base::text::{first_chars, printable};
use onputer_journal::history::inspect::{self, TaskOverview};
use onputer_journal::history::verify::{LostContents, VerifyReport, verify};
use onputer_tools::config::Config;
use onputer_workspace::change::{Rollback, Status};
use onputer_workspace::command_changes::CommandChanges;
use serde_json::json;

use super::format::Format;
use super::{Failure, complain, printable_path};

#[derive(clap::Subcommand)]
pub enum HistoryCommand {
    /// List tasks, the latest first
    List {
        /// How many to show
        #[arg(long, default_value_t = 30)]
        limit: usize,
        #[command(flatten)]
        format: Format,
    },
    /// Show a task's calls, commands and file changes
    Show {
        /// The task's id, or its first characters
        task: String,
        #[command(flatten)]
        format: Format,
    },
    /// Check the logs, the files that they seal, the store and the index; exits 1 on damage
    Verify {
        /// Move damaged tasks into the history's quarantine folder; the server must be stopped
        #[arg(long)]
        quarantine: bool,
        #[command(flatten)]
        format: Format,
    },
}

pub fn run(command: HistoryCommand, config: &Config) -> Result<ExitCode, Failure> {
    let history = &config.history_dir;
    match command {
        HistoryCommand::List { limit, format } => {
            let (mut tasks, damaged) = inspect::list(history)?;
            let total = tasks.len();
            tasks.truncate(limit);
            damaged.iter().for_each(|damage| complain(&damage.to_string()));
            format.print(&json!({"tasks": tasks, "total": total, "damaged": damaged}), || print_list(&tasks, total))?;
        }
        HistoryCommand::Show { task, format } => {
            let task = find(history, &task)?;
            format.print(&task, || print_task(&task))?;
        }
        HistoryCommand::Verify { quarantine, format } => {
            let report = verify(history, quarantine)?;
            format.print(&report, || print_report(&report))?;
            if !report.is_sound() {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn find(history: &Path, prefix: &str) -> Result<TaskOverview, Failure> {
    let missing = || format!("no task has an id that starts with {prefix:?}; see `onputer history list`").into();
    match inspect::find(history, &prefix.to_lowercase())?[..] {
        [] => Err(missing()),
        [id] => inspect::show(history, id)?.ok_or_else(missing),
        _ => Err(format!("several tasks have ids that start with {prefix:?}; give more of the id").into()),
    }
}

fn print_list(tasks: &[TaskOverview], total: usize) {
    if total == 0 {
        return say!("No tasks yet.");
    }
    say!("{:8}  {:24}  {:12}  {:>5}  {:>5}  TITLE", "TASK", "UPDATED", "STATUS", "CALLS", "FILES");
    for TaskOverview { summary: task, workspace_path, command_changes, .. } in tasks {
        let id = task.task_id.to_string();
        let folder = Path::new(workspace_path).file_name().unwrap_or_default().to_string_lossy();
        let title = printable(&format!("{} ({folder})", task.title));
        let calls = task.operation_count;
        // A summary in this list names no changes, so the number that it leaves out is the number of all.
        let mut files = task.file_changes_omitted;
        for changes in command_changes {
            files += changes.changed_files.len() + changes.changed_files_omitted;
        }
        say!("{}  {}  {:12}  {calls:>5}  {files:>5}  {title}", first_chars(&id, 8), task.updated_at, task.status);
    }
    if tasks.len() < total {
        say!("{} older tasks are not shown; raise --limit.", total - tasks.len());
    }
}

fn print_task(TaskOverview { summary: task, workspace_path, operations, command_changes }: &TaskOverview) {
    say!("{}\nTask {}, {}, in {}", printable(&task.title), task.task_id, task.status, printable(workspace_path));
    if let Some(report) = task.summary.as_deref().filter(|report| !report.is_empty()) {
        say!("Report: {}", printable(report));
    }
    if let Some(note) = &task.note {
        say!("Note: {}", printable(note));
    }
    say!("\nCalls:");
    for call in operations {
        say!("  {}  {:9}  {:17}  {}", call.started_at, call.state, printable(&call.name), call.operation_id);
        for process in task.processes.iter().filter(|process| process.operation_id == call.operation_id) {
            let exit = process.status.exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
            say!("      $ {}  ({}{exit})", printable(&process.command), process.status.state);
        }
        for report in task.rollbacks.iter().filter(|report| report.operation_id == call.operation_id) {
            print_rollback(&report.paths);
        }
    }
    if !task.file_changes.is_empty() || command_changes.iter().any(|changes| !changes.changed_files.is_empty()) {
        say!("\nFiles:");
    }
    for change in &task.file_changes {
        let action = match (change.before_hash, change.after_hash) {
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "changed",
        };
        say!("  {action}  {}", printable(&change.path));
    }
    command_changes.iter().for_each(print_command_changes);
}

fn print_command_changes(changes: &CommandChanges) {
    for file in &changes.changed_files {
        let action = match file.status {
            Status::Added => "created",
            Status::Deleted => "deleted",
            Status::Modified => "changed",
        };
        say!("  {action}  {}  (by a command)", printable(&file.path));
    }
    if changes.changed_files_omitted > 0 {
        say!("  and {} more by that command; see `onputer changes`", changes.changed_files_omitted);
    }
}

fn print_rollback(rollback: &Rollback) {
    if rollback.waiting {
        say!("      cut short; it will be rolled back once its folder is back");
    }
    let outcomes = [
        ("put back", &rollback.restored),
        ("changed since, left alone", &rollback.left_alone),
        ("NOT put back", &rollback.failed),
    ];
    for (outcome, paths) in outcomes {
        for path in paths {
            say!("      cut short; {outcome}: {}", printable(path));
        }
    }
}

fn print_report(report: &VerifyReport) {
    let VerifyReport { tasks, events, artifacts, damaged, quarantined, store, lost_contents, index_deleted } = report;
    damaged.iter().for_each(|damage| say!("{}", printable(&damage.to_string())));
    quarantined.iter().for_each(|path| say!("Moved aside: {}", printable_path(path)));
    store.iter().for_each(|problem| say!("{}", printable(problem)));
    for LostContents { task_id, files } in lost_contents {
        say!("Task {task_id} cannot be undone in full: contents.db has lost what {files} of its files held.");
    }
    if *index_deleted {
        say!("index.db was damaged. It is deleted, and the next start builds it anew from the logs.");
    }
    say!("{} of {tasks} tasks are sound, with {events} events and {artifacts} artifacts.", tasks - damaged.len());
    if damaged.len() > quarantined.len() {
        say!("To move the damaged tasks aside, stop the server and run `onputer history verify --quarantine`.");
    }
}
