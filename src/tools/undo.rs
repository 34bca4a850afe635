//! undo_changes.

use std::{
    collections::{BTreeSet, HashSet},
    io,
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    call::{Call, Tool},
    commit::{Report, commit},
    error::ToolError,
    page::{Page, Show},
    profile::Profile,
    readable::Readable,
    schema::PathText,
    since::Since,
};
use crate::{
    access::Permission,
    change::{ImpliedFolders, Node},
    command_changes::{NotSaved, Uncovered},
    error_code::ErrorCode,
    history::{HistoryError, Task},
    id::{OperationId, TaskId},
    store::Contents,
    text::{Container, brief_list, diff::Diff, first_chars},
    timeline::Filter,
    undo::{self, MAX_NAMED_CONFLICTS, Planned, Request, Selection, UndoError},
    workspace::{Change, FileError, MAX_WRITE_BYTES, ReadOnlyFiles},
};

/// Of a plan's digest. It guards against a change, not against an attacker.
const PLAN_CHARS: usize = 16;
const NAMED_PATHS: usize = 5;
/// The warning that callers knew before there was a `reason`.
pub const NOTHING_TO_UNDO: &str = "There was nothing to undo.";

/// Take back the file changes of a task, of one call, or of everything `since` a moment, keeping other edits. A call
/// that changes files returns its operation_id. A repeat changes nothing, and an undo can be undone.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct UndoChanges {
    pub target_task_id: Option<TaskId>,
    pub target_operation_id: Option<OperationId>,
    #[serde(default)]
    pub dry_run: bool,
    /// In place of a target: an RFC 3339 time, or the operation_id of the first call to take back.
    pub since: Option<Since>,
    /// Only these files or folders.
    #[schemars(length(min = 1, max = 1000))]
    pub paths: Option<Vec<PathText>>,
    /// Also what changed while commands ran. On by default, except for a task from start_task.
    pub include_commands: Option<bool>,
    /// A dry run's `plan`; refuses if anything differs.
    #[schemars(length(min = 1, max = 100))]
    pub expected_plan: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Undone {
    #[serde(flatten)]
    pub report: Report,
    /// Why no file changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

impl Show for Undone {
    fn show(&self, page: &mut Page) {
        self.report.show(page);
        if let Some(reason) = &self.reason {
            page.line(reason);
        }
        if let Some(plan) = &self.plan {
            page.line(format!("plan {plan}"));
        }
    }
}

impl Tool for UndoChanges {
    const NAME: &'static str = "undo_changes";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Undone;

    fn run(self, call: &mut Call<'_>) -> Result<Undone, ToolError> {
        let services = call.services;
        let task = self.target(call)?;
        let request = self.request(call, task.as_deref())?;
        // Two undos that chose the same change at once would both reverse it.
        let _alone = services.undoing[call.workspace_id].lock();
        let _held = services.store.hold();
        services.snapshots.catch_up(call.workspace_id);
        let selection =
            services.timeline.query(&services.history, call.workspace.key(), |view| Selection::find(view, &request));
        let selection = selection.map_err(HistoryError::from)?;
        check(call, &selection)?;
        let mut warnings = warnings(&request, &selection, task.as_deref());
        if request.includes_commands {
            warnings.append(&mut limits_of_commands(call, &request, &selection, task.clone()));
        }
        let reason = idle_reason(&selection);
        let has_left_commands = !selection.left_of_commands.is_empty();

        let paths = selection
            .paths()
            .into_iter()
            .map(|path| call.workspace.stored_path(path))
            .collect::<Result<BTreeSet<_>, _>>()?;
        let writer = call.workspace.lock(&services.locks, &paths);
        let contents = Contents::backed_by(services.store.clone());
        let planned = undo::plan(call.workspace, &services.history, &services.timeline, contents, selection, &paths)
            .map_err(|error| refusal(error, has_left_commands))?;
        let digest = first_chars(&planned.digest().to_string(), PLAN_CHARS).to_owned();
        if self.expected_plan.as_ref().is_some_and(|expected| *expected != digest) {
            let message =
                "the undo would no longer do what its dry run showed, so nothing was written; make a new dry run";
            return Err(ToolError::new(ErrorCode::PlanChanged, message));
        }

        let Planned { plan, reversals } = planned;
        let readable = Readable::in_a_write(call, None);
        let mut report = Report::of(&plan, self.dry_run, |_, change| line_counts(change, &plan.contents, &readable));
        report.warnings.extend(call.workspace.review(&plan, ReadOnlyFiles::Replaced)?);
        let is_idle = plan.changes.is_empty();
        if !self.dry_run && !reversals.is_empty() {
            report.warnings.extend(commit(call, writer, plan, reversals, None)?);
            report.applied = !is_idle;
        }
        if is_idle {
            report.warnings.push(NOTHING_TO_UNDO.to_owned());
        }
        report.warnings.append(&mut warnings);
        Ok(Undone { report, reason: is_idle.then(|| reason.to_owned()), plan: self.dry_run.then_some(digest) })
    }
}

impl UndoChanges {
    /// `None` for an undo back to a moment.
    fn target(&self, call: &Call<'_>) -> Result<Option<Arc<Task>>, ToolError> {
        let (history, key) = (&call.services.history, call.workspace.key());
        let task = match (self.since, self.target_task_id, self.target_operation_id) {
            (Some(_), None, None) => return Ok(None),
            (Some(_), _, _) => return Err(ToolError::invalid_argument("give `since` or a target, not both")),
            (None, Some(id), _) => history.task(key, id)?,
            (None, None, Some(id)) => history.operation_task(key, id)?,
            (None, None, None) => {
                return Err(ToolError::invalid_argument(
                    "undo_changes needs `target_task_id`, `target_operation_id` or `since`",
                ));
            }
        };
        match self.target_operation_id {
            Some(id) if !task.has_operation(id) => Err(HistoryError::OperationNotFound(id).into()),
            _ => Ok(Some(task)),
        }
    }

    fn request(&self, call: &Call<'_>, task: Option<&Task>) -> Result<Request, ToolError> {
        let filter = Filter {
            since: self.since.map(|since| since.order(call)).transpose()?,
            task_id: task.map(Task::id),
            operation_id: self.target_operation_id,
            ..Filter::default()
        };
        let paths = match &self.paths {
            Some(paths) => Some(paths.iter().map(|path| call.workspace.spell(path)).collect::<Result<_, _>>()?),
            None => None,
        };
        let is_whole_open_task = self.target_operation_id.is_none() && task.is_some_and(|task| !task.is_automatic());
        Ok(Request { filter, paths, includes_commands: self.include_commands.unwrap_or(!is_whole_open_task) })
    }
}

/// Refuses a selection that may not be reversed, or cannot be with certainty.
fn check(call: &Call<'_>, selection: &Selection) -> Result<(), ToolError> {
    let history = &call.services.history;
    if selection.heads.iter().any(|head| head.facts.is_of_command)
        && let Some(reason) = call.services.lack(call.caller, Permission::RunCommands)
    {
        let message = format!(
            "undoing a command needs the access that running it does, but {reason}; pass `include_commands`: false to undo only the edits"
        );
        return Err(ToolError::new(ErrorCode::NotPermitted, message));
    }
    // It is not made here, since its drive may only be away.
    if !selection.heads.is_empty() && !call.workspace.root().exists() {
        let advice = "if its drive is away, ask the user to connect it; if it was deleted, make that folder again; then repeat the undo".to_owned();
        return Err(FileError::NotFound { path: call.workspace.root().display().to_string(), advice }.into());
    }
    let unsaved = selection.heads.iter().find(|head| !head.record.is_saved).map(|head| head.record.id.operation_id);
    if let Some(id) = unsaved.or(selection.doubted_call) {
        return Err(HistoryError::OriginalsUnavailable(id).into());
    }
    // A task that cannot be read may be an undo of these very changes.
    if let Some(unreadable) = history.unreadable().first()
        && selection.heads.iter().any(|head| head.record.order < history.opened_order())
    {
        return Err(HistoryError::from(io::Error::other(unreadable.to_string())).into());
    }
    Ok(())
}

fn idle_reason(selection: &Selection) -> &'static str {
    if !selection.heads.is_empty() {
        "The files are already as they were."
    } else if !selection.left_of_commands.is_empty() {
        "Only changes of commands are left."
    } else if selection.already_undone > 0 {
        "It has been undone already."
    } else {
        "No file change is on record for it."
    }
}

fn warnings(request: &Request, selection: &Selection, task: Option<&Task>) -> Vec<String> {
    let mut warnings = Vec::new();
    let left = selection.left_of_commands.iter().map(|entry| &entry.facts.change);
    let implied = ImpliedFolders::of(left.clone());
    let left: BTreeSet<_> = left.filter_map(|change| implied.name(change)).collect();
    if !left.is_empty() {
        let subject = if task.is_some() { "The task ran commands" } else { "Commands ran" };
        let paths = brief_list(&Vec::from_iter(left), NAMED_PATHS);
        warnings.push(format!(
            "{subject}, and what changed while they ran is left: {paths}. `include_commands`: true undoes that too."
        ));
    } else if task
        .is_some_and(|task| task.ran_unwatched_commands() || (task.ran_commands() && !request.includes_commands))
    {
        warnings.push("The task ran commands; their effects are not undone.".to_owned());
    }
    if !selection.idle_paths.is_empty() {
        warnings.push(format!("No change is on record for {}.", brief_list(&selection.idle_paths, NAMED_PATHS)));
    }
    warnings
}

/// What the undo of commands cannot do, or may do too much of.
fn limits_of_commands(
    call: &Call<'_>,
    request: &Request,
    selection: &Selection,
    task: Option<Arc<Task>>,
) -> Vec<String> {
    let history = &call.services.history;
    let since = request.filter.since.unwrap_or(i64::MIN);
    let tasks = match task {
        Some(task) => vec![task],
        None => history.tasks_updated_since(call.workspace.key(), since),
    };
    let mut commands: Vec<_> = tasks.iter().flat_map(|task| task.watched_commands()).collect();
    commands.retain(|command| request.filter.operation_id.is_none_or(|id| id == command.operation_id));
    let reversed: HashSet<_> = selection.heads.iter().map(|head| head.record.id.operation_id).collect();
    let mut warnings = BTreeSet::new();
    let mut not_saved = BTreeSet::new();
    let mut displaced = BTreeSet::new();
    let undone_paths = selection.paths();
    for command in commands {
        let is_reversed = reversed.contains(&command.operation_id);
        if is_reversed && command.began < since {
            warnings.insert(
                "A command was already running at that moment. Edits by hand while it ran count as its changes, and a file that it also changed earlier goes back further."
                    .to_owned(),
            );
        }
        let Some(changes) = command.changes else {
            if command.began >= since {
                warnings.insert(
                    "A command is still running, or was cut off; what it changes from now on is not undone.".to_owned(),
                );
            }
            continue;
        };
        if command.began >= since || is_reversed {
            for NotSaved { path, reason } in changes.not_saved {
                if !undone_paths.contains(path.as_str()) {
                    not_saved.insert(path);
                } else if is_reversed && reason == Uncovered::MovedIn {
                    displaced.insert(path);
                }
            }
        }
        if is_reversed && changes.overlapped && request.filter.since.is_none() {
            warnings.insert(
                "A command overlapped another, so some of its changes may be the other's, or the reverse.".to_owned(),
            );
        }
        if is_reversed && command.was_interrupted {
            warnings.insert("onputer stopped while a command ran, so all that changed until it started again counts as that command's.".to_owned());
        }
    }
    if !not_saved.is_empty() && request.paths.is_none() {
        warnings.insert(format!(
            "These changed too, but were not saved and stay as they are: {}.",
            brief_list(&Vec::from_iter(not_saved), NAMED_PATHS)
        ));
    }
    if !displaced.is_empty() {
        warnings.insert(format!(
            "What replaced these was moved in from a place that is not covered, and is not moved back; only undoing this undo brings it back: {}.",
            brief_list(&Vec::from_iter(displaced), NAMED_PATHS)
        ));
    }
    warnings.into_iter().collect()
}

fn refusal(error: UndoError, has_left_commands: bool) -> ToolError {
    let UndoError::Conflicts(conflicts) = &error else { return error.into() };
    let details =
        json!({"conflicts": &conflicts[..conflicts.len().min(MAX_NAMED_CONFLICTS)], "total": conflicts.len()});
    let mut refusal = ToolError { details: Some(details), ..error.into() };
    if has_left_commands {
        refusal.message += "; or, if a command made them, pass `include_commands`: true";
    }
    refusal
}

/// The lines added and removed. A file that is too large to edit is not counted.
fn line_counts(change: &Change, contents: &Contents, readable: &Readable<'_>) -> (usize, usize) {
    if change.sides().any(|side| side.node.size() > MAX_WRITE_BYTES) {
        return (0, 0);
    }
    let [old, new] = [&change.before, &change.after].map(|side| {
        let bytes = Node::bytes(side.as_ref().map(|side| &side.node), contents).unwrap_or_default();
        match readable.text(&bytes) {
            Ok(text) => Some(text),
            Err(_) if Container::of(&bytes).is_some() => None,
            Err(_) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        }
    });
    let (Some(old), Some(new)) = (old, new) else { return (0, 0) };
    let diff = Diff::between(&old, &new, 0);
    (diff.additions, diff.deletions)
}
