//! `onputer changes` and `onputer undo`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use jiff::{Span, SpanRelativeTo, Timestamp};
use onputer_base::id::OperationId;
use onputer_base::text::{first_chars, printable};
use onputer_journal::history::inspect::TaskOverview;
use onputer_journal::undo::ConflictKind;
use onputer_tools::config::{Config, ConfigFile};
use onputer_tools::{
    Action, ListChanges, NetChange, OnConflict, PathText, Performed, Since, UndoChanges, UndoConflicts, Undone, count,
};
use onputer_workspace::canonical;
use serde_json::json;

use super::format::Format;
use super::owner::Owner;
use super::{Failure, printable_path};

const PAGE_ENTRIES: usize = 500;

#[derive(clap::Args)]
pub struct Scope {
    /// A time such as 2026-01-31T14:05:00+09:00, a while ago such as 10m, 2h or 1d, or a call's operation id
    #[arg(long, value_name = "MOMENT", value_parser = parse_moment)]
    since: Option<Since>,
    /// A task's id, or its first characters
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// The workspace's number [default: the task's, else the one that you are in, else the only one]
    #[arg(long, value_name = "N")]
    workspace: Option<usize>,
}

#[derive(clap::Args)]
pub struct ChangesArgs {
    #[command(flatten)]
    scope: Scope,
    /// Only this file or folder, relative to the workspace
    #[arg(long)]
    path: Option<String>,
    /// Only what this connection did; see `onputer connections list`
    #[arg(long, value_name = "ID")]
    connection: Option<String>,
    /// Show the lines that changed
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true).multiple(true).args(["since", "task", "operation"]))]
pub struct UndoArgs {
    #[command(flatten)]
    scope: Scope,
    /// One call, by its operation id
    #[arg(long, value_name = "ID")]
    operation: Option<OperationId>,
    /// Only this file or folder, relative to the workspace; may repeat
    #[arg(long)]
    path: Vec<String>,
    /// Whether to undo what changed while commands ran [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    include_commands: Option<bool>,
    /// Also undo the changes marked uncertain, which may be your own
    #[arg(long)]
    include_uncertain: bool,
    /// Keep a file that cannot be merged, and restore its earlier version beside it
    #[arg(long, value_name = "WHAT", value_parser = ["refuse", "copy"], default_value = "refuse")]
    on_conflict: String,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before changing the files
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

fn parse_moment(text: &str) -> Result<Since, String> {
    match text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())) {
        Ok(ago) => Timestamp::now().checked_sub(ago.abs()).map(Since::Time).map_err(|error| error.to_string()),
        Err(_) => Since::try_from(text.to_owned())
            .map_err(|expected| format!("{expected}, or a while ago such as 10m, 2h or 1d")),
    }
}

/// The owner's way to call the tools, with the workspace and the task that the flags have chosen.
struct Session {
    owner: Owner,
    workspace_id: usize,
    root: PathBuf,
    task: Option<TaskOverview>,
}

impl Scope {
    fn open(&self, config: Config, file: &ConfigFile) -> Result<Session, Failure> {
        let task = match &self.task {
            Some(prefix) => Some(super::history::find(&config.history_dir, prefix)?),
            None => None,
        };
        let owner = Owner::connect(config, file)?;
        let real = |path: &str| canonical(Path::new(path)).unwrap_or_else(|_| path.into());
        let all: Vec<_> = owner.workspaces()?.into_iter().map(|listed| (listed.id, real(&listed.path))).collect();
        if all.is_empty() {
            return Err("there is no workspace, and so no change; add a folder under Settings in the console"
                .to_owned()
                .into());
        }
        let here = real(".");
        let chosen = match (self.workspace, &task, &all[..]) {
            (Some(wanted), _, _) => all.iter().find(|(id, _)| *id == wanted),
            (None, Some(task), _) => workspace_of_task(&owner, &all, task, &real(&task.workspace_path)),
            (None, None, [only]) => Some(only),
            (None, None, _) => {
                all.iter().filter(|(_, root)| here.starts_with(root)).max_by_key(|(_, root)| root.iter().count())
            }
        };
        let Some((workspace_id, root)) = chosen.cloned() else {
            let listed: String = all.iter().map(|(id, root)| format!("\n  {id}: {}", root.display())).collect();
            return Err(format!("choose one of the workspaces with --workspace:{listed}").into());
        };
        Ok(Session { owner, workspace_id, root, task })
    }
}

/// The workspace that a task was made in. If that has been moved or removed since, it is the one that has all that is
/// left of the task's changes.
fn workspace_of_task<'a>(
    owner: &Owner,
    all: &'a [(usize, PathBuf)],
    task: &TaskOverview,
    task_root: &Path,
) -> Option<&'a (usize, PathBuf)> {
    let has_changes = |workspace_id: usize| {
        // Only the total is wanted, so the page begins past the end.
        let offset = u32::MAX as usize;
        let arguments = ListChanges { task_id: Some(task.summary.task_id), offset, limit: 1, ..ListChanges::default() };
        owner.call(workspace_id, arguments).is_ok_and(|listed| listed.output.total > 0)
    };
    let own = all.iter().find(|(_, root)| root == task_root);
    if own.is_some_and(|(id, _)| all.len() == 1 || has_changes(*id)) {
        return own;
    }
    let holders: Vec<_> = all.iter().filter(|(id, _)| has_changes(*id)).collect();
    let outermost = holders.iter().find(|(_, outer)| holders.iter().all(|(_, root)| root.starts_with(outer)));
    outermost.copied().or(own)
}

pub fn list(args: ChangesArgs, config: Config, file: &ConfigFile) -> Result<ExitCode, Failure> {
    let Session { owner, workspace_id, root, task } = args.scope.open(config, file)?;
    let mut changes = Vec::new();
    loop {
        let arguments = ListChanges {
            since: args.scope.since,
            task_id: task.as_ref().map(|task| task.summary.task_id),
            path: args.path.clone().map(PathText),
            connection: args.connection.clone(),
            with_diff: args.diff,
            offset: changes.len(),
            limit: PAGE_ENTRIES,
        };
        let page = owner.call(workspace_id, arguments)?.output;
        changes.extend(page.changes);
        if !page.has_more {
            break;
        }
    }
    args.format.print(&json!({"changes": changes}), || {
        say!("{} in {}", count(changes.len(), "change"), printable_path(&root));
        changes.iter().for_each(print_change);
    })?;
    Ok(ExitCode::SUCCESS)
}

fn print_change(change: &NetChange) {
    let name = match &change.old_path {
        Some(old) => format!("{old} -> {}", change.path),
        None => change.path.clone(),
    };
    let undone = if change.undone { "  (undone)" } else { "" };
    let changed_since = if change.changed_since { "  (changed since)" } else { "" };
    let uncertain = if change.uncertain { "  (uncertain)" } else { "" };
    say!("{:8}  {}{uncertain}{undone}{changed_since}", change.status, printable(&name));
    for author in &change.by {
        let by = author.connection.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
        let task = author.task_id.to_string();
        let call = printable(&format!("{}{by}", author.tool));
        say!("          {}  {call}  task {}  operation {}", author.time, first_chars(&task, 8), author.operation_id);
    }
    for line in change.diff.as_deref().unwrap_or_default().lines() {
        say!("    {}", printable(&line.replace('\t', "    ")));
    }
}

pub fn undo(args: UndoArgs, config: Config, file: &ConfigFile) -> Result<ExitCode, Failure> {
    if args.format.json && !args.yes && !args.dry_run {
        return Err("--json cannot ask, so add --yes or --dry-run".into());
    }
    let Session { owner, workspace_id, root, task } = args.scope.open(config, file)?;
    let arguments = |dry_run, expected_plan| UndoChanges {
        target_task_id: task.as_ref().map(|task| task.summary.task_id),
        target_operation_id: args.operation,
        dry_run,
        since: args.scope.since,
        paths: if args.path.is_empty() { None } else { Some(args.path.iter().cloned().map(PathText).collect()) },
        include_commands: args.include_commands,
        include_uncertain: args.include_uncertain,
        on_conflict: if args.on_conflict == "copy" { OnConflict::Copy } else { OnConflict::Refuse },
        expected_plan,
        ..UndoChanges::default()
    };
    let may_leave_commands = args.include_commands == Some(false);
    let preview = owner
        .call(workspace_id, arguments(true, None))
        .map_err(|failure| explain_conflicts(failure, may_leave_commands))?
        .output;
    if args.dry_run || preview.reason.is_some() {
        args.format.print(&preview, || print_preview(&preview, &root))?;
        return Ok(ExitCode::SUCCESS);
    }
    if !args.format.json {
        print_preview(&preview, &root);
    }
    if !args.yes && !confirm()? {
        say!("Nothing was changed.");
        return Ok(ExitCode::FAILURE);
    }
    let Performed { output, task_id } = owner
        .call(workspace_id, arguments(false, preview.plan))
        .map_err(|failure| explain_conflicts(failure, may_leave_commands))?;
    args.format.print(&output, || {
        // That a file's owner or attributes cannot be kept shows only when it is written, so no preview has said it.
        for warning in &output.report.warnings {
            if !preview.report.warnings.contains(warning) {
                print_warning(warning);
            }
        }
        match task_id {
            Some(id) => say!("Undone. To take that back: onputer undo --task {}", first_chars(&id.to_string(), 8)),
            None => say!("Undone."),
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The tool's own message about conflicts names its arguments, where the owner has flags.
fn explain_conflicts(failure: Failure, may_leave_commands: bool) -> Failure {
    let Some(error) = failure.downcast_ref() else { return failure };
    let Some(UndoConflicts { conflicts, total }) = UndoConflicts::of(error) else { return failure };
    let causes: Vec<_> = conflicts.iter().map(ToString::to_string).collect();
    let advice = match ConflictKind::of(&conflicts) {
        ConflictKind::Files => {
            "undo the later calls first, name the other files with --path, or pass --on-conflict copy"
        }
        ConflictKind::BusyGit => "wait and try again, or, if no Git is running, delete that file first",
        ConflictKind::Git | ConflictKind::FilesAndGit => {
            "undo the later calls first, name files with --path to restore them alone, or use Git itself"
        }
    };
    let has_uncertain_changes = conflicts.iter().any(|conflict| conflict.has_uncertain_changes);
    let uncertain = if has_uncertain_changes {
        "; or, if the uncertain changes there are not yours, pass --include-uncertain"
    } else {
        ""
    };
    let commands = if may_leave_commands { "; or, if a command made them, pass --include-commands" } else { "" };
    format!(
        "later changes conflict with the undo in {}, so nothing was written ({}); {advice}{uncertain}{commands} [{}]",
        count(total, "file"),
        causes.join("; "),
        error.code
    )
    .into()
}

fn print_preview(Undone { report, reason, .. }: &Undone, root: &Path) {
    let files = count(report.files.len() + report.files_omitted, "file");
    match reason {
        Some(reason) => say!("{reason}"),
        None => say!("This will change {files} in {}:", printable_path(root)),
    }
    for file in &report.files {
        let name = match &file.old_path {
            Some(old) if file.action == Action::Move => format!("{old} -> {}", file.path),
            _ => file.path.clone(),
        };
        say!("  {:6}  {}  +{} -{}", file.action, printable(&name), file.additions, file.deletions);
    }
    for warning in &report.warnings {
        print_warning(warning);
    }
}

fn print_warning(warning: &str) {
    say!("Note: {}", printable(warning));
}

fn confirm() -> io::Result<bool> {
    write!(io::stdout(), "Go on? [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    // With a Korean keyboard layout on, the y key gives this letter.
    Ok(["y", "yes", "ㅛ"].contains(&answer.trim_start_matches('\u{feff}').trim().to_lowercase().as_str()))
}
