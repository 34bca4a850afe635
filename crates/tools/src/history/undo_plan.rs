//! Working out what an undo would do, for undo_changes and for the console's preview.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use onputer_base::access::{Caller, Permission};
use onputer_base::error_code::ErrorCode;
use onputer_base::text::first_chars;
use onputer_journal::index::{ChangeView, Relation, ResolvedSince};
use onputer_journal::log::{HistoryError, Task};
use onputer_journal::timeline::ChangeFilter;
use onputer_journal::undo::{self, Conflict, MAX_NAMED_CONFLICTS, Planned, Selection, UndoError, UndoRequest};
use onputer_workspace::store::Contents;
use onputer_workspace::{FileError, ReadOnlyFiles, Writer, review_plan};
use parking_lot::MutexGuard;
use serde_json::json;

use super::undo_changes::UndoChanges;
use super::undo_remarks::{self, Caution, NoChangeReason};
use crate::services::Services;
use crate::tool::call::Format;
use crate::tool::{Call, ToolError};

/// How much of a plan's digest is given. It guards against a change, not against an attacker, so a part is enough.
const PLAN_CHARS: usize = 16;

pub struct Prepared {
    pub planned: Planned,
    /// The digest differs if the undo would do anything else.
    pub digest: String,
    pub cautions: Vec<Caution>,
    /// Why no file changes. It means something only if the plan is empty.
    pub no_change_reason: NoChangeReason,
    /// The files whose conflicts were skipped.
    pub left_out: BTreeSet<String>,
}

/// A dry run for the owner, which leaves no task in the history. It blocks.
pub fn rehearse<T>(
    services: &Services,
    workspace_id: usize,
    arguments: &UndoChanges,
    show: impl FnOnce(&Prepared) -> T,
) -> Result<T, ToolError> {
    let call = Call::new(services, &Caller::OWNER_IN_PERSON, Format::Json, workspace_id);
    call.workspace.locate()?;
    services.settle();
    arguments.prepare(&call, |prepared, writer| {
        drop(writer);
        Ok(show(&prepared))
    })
}

impl UndoChanges {
    /// The files stay locked, and their saved contents stay in the store, until `go_on` is over.
    pub(super) fn prepare<T>(
        &self,
        call: &Call<'_>,
        go_on: impl FnOnce(Prepared, Writer<'_>) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        let services = call.services;
        let task = self.target(call)?;
        let since = self.since.map(|since| since.resolve(call)).transpose()?;
        let mut request = self.request(call, task.as_deref(), since.as_ref())?;
        let _alone = lock_overlapping_workspaces(call);
        let _held = services.store.hold();
        services.snapshots.catch_up(call.workspace_id);
        // If the owner has chosen to skip conflicts, each round leaves out the files in which the last one found some.
        let (planned, writer, remarks, no_change_reason) = loop {
            let find = |view: &ChangeView<'_>| Selection::find(&view.without_border_crossings(), &request);
            let selection = services.history.changes(call.workspace.key(), find)?;
            check(call, &selection)?;
            let remarks = remarks(call, &request, &selection, task.clone())?;
            let no_change_reason = NoChangeReason::of(&selection);
            let has_left_commands = !selection.left_of_commands.is_empty();
            let paths = selection.paths().into_iter().map(|path| call.workspace.stored_path(path));
            let paths = paths.collect::<Result<BTreeSet<_>, _>>()?;
            let writer = Writer::lock(call.workspace, &services.locks, &paths);
            let contents = Contents::backed_by(services.store.clone());
            let is_new = |conflict: &Conflict| !request.left_out.contains(&conflict.path);
            match undo::plan(call.workspace, &services.history, contents, selection, &paths) {
                Ok(planned) => break (planned, writer, remarks, no_change_reason),
                Err(UndoError::Conflicts(conflicts))
                    if self.owners_choice.skips_conflicts && conflicts.iter().any(is_new) =>
                {
                    request.left_out.extend(conflicts.into_iter().map(|conflict| conflict.path));
                }
                Err(error) => return Err(refusal(error, has_left_commands)),
            }
        };
        let digest = first_chars(&planned.digest().to_string(), PLAN_CHARS).to_owned();
        if self.expected_plan.as_ref().is_some_and(|expected| *expected != digest) {
            let message =
                "the undo would no longer do what its dry run showed, so nothing was written; make a new dry run";
            return Err(ToolError::new(ErrorCode::PlanChanged, message));
        }
        let drawbacks = review_plan(call.workspace, &planned.plan, ReadOnlyFiles::Replaced)?;
        let mut cautions: Vec<_> = drawbacks.into_iter().map(Caution::Drawback).chain(remarks).collect();
        if let Some(since) = &since {
            cautions.extend(undo_remarks::of_since(call, since));
        }
        go_on(Prepared { planned, digest, cautions, no_change_reason, left_out: request.left_out }, writer)
    }

    /// The task that the undo is about. An undo back to a moment, or of chosen calls, has none.
    fn target(&self, call: &Call<'_>) -> Result<Option<Arc<Task>>, ToolError> {
        let history = &call.services.history;
        let key = call.workspace.key();
        if self.owners_choice.calls.is_some() {
            return Ok(None);
        }
        let task = match (self.since, self.target_task_id, self.target_operation_id) {
            (Some(_), None, None) => return Ok(None),
            (Some(_), _, _) => return Err(ToolError::invalid_argument("give `since` or a target, not both")),
            (None, Some(id), _) => history.task_in_timeline(key, id)?,
            (None, None, Some(id)) => history.operation_task_in_timeline(key, id)?,
            (None, None, None) => {
                return Err(ToolError::invalid_argument(
                    "undo_changes needs `target_task_id`, `target_operation_id` or `since`",
                ));
            }
        };
        match self.target_operation_id {
            Some(id) if task.state().operation(id).is_none() => Err(HistoryError::OperationNotFound(id).into()),
            _ => Ok(Some(task)),
        }
    }

    fn request(
        &self,
        call: &Call<'_>,
        task: Option<&Task>,
        since: Option<&ResolvedSince>,
    ) -> Result<UndoRequest, ToolError> {
        let filter = ChangeFilter {
            since: since.map(|since| since.point),
            task_id: task.map(Task::id),
            operation_id: self.target_operation_id,
            calls: self.owners_choice.calls.clone(),
            ..ChangeFilter::default()
        };
        let paths = match &self.paths {
            Some(paths) => Some(paths.iter().map(|path| call.workspace.relative_path(path)).collect::<Result<_, _>>()?),
            None => None,
        };
        let is_whole_open_task = self.target_operation_id.is_none() && task.is_some_and(|task| !task.state().automatic);
        Ok(UndoRequest {
            filter,
            paths,
            follows_moves: self.owners_choice.follows_moves,
            left_out: BTreeSet::new(),
            includes_commands: self.include_commands.unwrap_or(!is_whole_open_task),
            is_redo: self.owners_choice.is_redo,
        })
    }
}

/// Two undos that chose the same change at once would both reverse it, even through different roots. The locks are taken
/// in the order of the workspaces' ids.
fn lock_overlapping_workspaces<'a>(call: &Call<'a>) -> Vec<MutexGuard<'a, ()>> {
    let workspaces = &call.services.workspaces;
    let mut locks = Vec::new();
    for (id, other) in workspaces.served_in_this_run() {
        if Relation::between(call.workspace.root(), other.root()).is_some() {
            locks.push(workspaces.undoing(id).lock());
        }
    }
    locks
}

/// Refuses a selection that may not be reversed, or cannot be with certainty.
fn check(call: &Call<'_>, selection: &Selection) -> Result<(), ToolError> {
    let history = &call.services.history;
    if selection.heads.iter().any(|head| head.details.is_of_command)
        && let Some(reason) = call.services.why_not_permitted(call.caller, Permission::RunCommands)
    {
        let message = format!(
            "undoing a command needs the access that running it does, but {reason}; pass `include_commands`: false to \
             undo only the edits"
        );
        return Err(ToolError::new(ErrorCode::NotPermitted, message));
    }
    // A missing root is not made again here, since its drive may only be away.
    if !selection.heads.is_empty() && !call.workspace.root().exists() {
        let advice = "if its drive is away, ask the user to connect it; if it was deleted, make that \
                      folder again; then repeat the undo"
            .to_owned();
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

fn remarks(
    call: &Call<'_>,
    request: &UndoRequest,
    selection: &Selection,
    task: Option<Arc<Task>>,
) -> Result<Vec<Caution>, HistoryError> {
    let mut remarks = undo_remarks::of_selection(request, selection, task.as_deref());
    let history = &call.services.history;
    let crossings = history.changes(call.workspace.key(), |view| view.border_crossings(&request.filter))?;
    remarks.extend(undo_remarks::of_border_crossings(call, request, &crossings));
    if request.includes_commands && !request.is_redo {
        let tasks = tasks_concerned(call, request, task)?;
        let relations = history.relations(call.workspace.key())?;
        remarks.extend(undo_remarks::of_commands(request, selection, &tasks, &relations));
    }
    Ok(remarks)
}

fn tasks_concerned(
    call: &Call<'_>,
    request: &UndoRequest,
    named: Option<Arc<Task>>,
) -> Result<Vec<Arc<Task>>, HistoryError> {
    let history = &call.services.history;
    match (named, &request.filter.calls) {
        (Some(task), _) => Ok(vec![task]),
        (None, Some(calls)) => {
            let ids: BTreeSet<_> = calls.iter().map(|call| call.task_id).collect();
            Ok(ids.into_iter().filter_map(|id| history.any_task(id)).collect())
        }
        (None, None) => {
            history.tasks_updated_since(call.workspace.key(), request.filter.since.map_or(i64::MIN, |since| since.time))
        }
    }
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
