//! Working out what an undo would do, for undo_changes and for the console's preview.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::access::{Caller, Permission};
use onputer_base::error_code::ErrorCode;
use onputer_base::text::first_chars;
use onputer_journal::index::{ChangeView, Relation, ResolvedSince};
use onputer_journal::log::{HistoryError, Task};
use onputer_journal::timeline::ChangeFilter;
use onputer_journal::undo::{
    self, Cause, Conflict, MAX_NAMED_CONFLICTS, NamedObjects, Planned, SelectedFiles, Selection, UndoError, UndoRequest,
};
use onputer_process::git::has_objects;
use onputer_workspace::change::Reversal;
use onputer_workspace::store::Contents;
use onputer_workspace::{
    FileError, ReadOnlyFiles, Workspace, Writer, databases, private_top, review_plan, without_room,
};
use parking_lot::MutexGuard;
use serde_json::json;

use super::undo_cautions::{self, Caution, LeftFiles, NoChangeReason};
use super::undo_changes::{OnConflict, UndoChanges};
use crate::services::Services;
use crate::tool::call::Format;
use crate::tool::{Call, ToolError};

/// How much of a plan's digest is given. It guards against a change, not against an attacker, so a part is enough.
const PLAN_CHARS: usize = 16;

const GIT_TIME: Duration = Duration::from_secs(10);

pub struct Prepared {
    pub planned: Planned,
    /// The digest differs if the undo would do anything else.
    pub digest: String,
    pub cautions: Vec<Caution>,
    /// Why no file changes. It means something only if the plan is empty.
    pub no_change_reason: NoChangeReason,
    /// The names of the changes that stay unless they are asked for.
    pub uncertain: BTreeSet<String>,
}

/// A plan with no conflict left, whose files are locked.
struct Settled<'a> {
    planned: Planned,
    selection: Selection,
    writer: Writer<'a>,
    left: LeftFiles,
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
        services.snapshots.catch_up_wholly(call.workspace_id);
        let Settled { mut planned, selection, writer, left } = self.settle(call, &mut request)?;
        let workspace = services.workspaces.with_private_files(call.workspace_id);
        check_private_files(call, &planned)?;
        check_objects(call, &planned)?;
        planned.plan.discarded = without_room(workspace, &planned.plan);
        let digest = first_chars(&planned.digest(workspace).to_string(), PLAN_CHARS).to_owned();
        if self.expected_plan.as_ref().is_some_and(|expected| *expected != digest) {
            let message =
                "the undo would no longer do what its dry run showed, so nothing was written; make a new dry run";
            return Err(ToolError::new(ErrorCode::PlanChanged, message));
        }
        let mut cautions = cautions_of_plan(call, &request, &selection, &planned, task)?;
        cautions.extend(undo_cautions::of_left_files(call, &left));
        let drawbacks = review_plan(workspace, &planned.plan, ReadOnlyFiles::Replaced)?;
        cautions.extend(drawbacks.into_iter().map(Caution::Drawback));
        if let Some(since) = &since {
            cautions.extend(undo_cautions::of_since(call, since));
        }
        cautions.sort();
        self.check_forewarned(&cautions)?;
        let no_change_reason = NoChangeReason::of(&selection, &left);
        let uncertain = undo_cautions::names_of(call, selection.left_in_doubt.iter().map(|(_, entry)| entry));
        go_on(Prepared { planned, digest, cautions, no_change_reason, uncertain }, writer)
    }

    /// Plans the undo. Each round leaves out the files that the last one found could not be changed, if they may stay.
    fn settle<'a>(&self, call: &Call<'a>, request: &mut UndoRequest) -> Result<Settled<'a>, ToolError> {
        let services = call.services;
        let workspace = services.workspaces.with_private_files(call.workspace_id);
        let mut left = LeftFiles::default();
        let mut first_left_in_doubt = None;
        loop {
            let find = |view: &ChangeView<'_>| Selection::find(&view.without_border_crossings(), request);
            let mut selection = services.history.changes(workspace.key(), find)?;
            // Later rounds no longer find the files that have been left out, and the cautions must still name them.
            match &first_left_in_doubt {
                Some(first) => selection.left_in_doubt.clone_from(first),
                None => first_left_in_doubt = Some(selection.left_in_doubt.clone()),
            }
            check_selection(call, &selection)?;
            let files = selection.heads.iter().filter(|head| !head.details.change.is_about_folder());
            let open = databases::open_databases(workspace, files.map(|head| head.details.path.as_str()));
            if !open.is_empty() {
                left.open_databases.extend(open.iter().map(|path| (*path).to_owned()));
                request.left_out.extend(left.open_databases.clone());
                continue;
            }
            let paths = selection.paths().into_iter().map(|path| workspace.stored_path(path));
            let mut paths = paths.collect::<Result<BTreeSet<_>, _>>()?;
            paths.extend(left.copies.iter().map(|copy| copy.path.clone()));
            let writer = Writer::lock(workspace, &services.locks, &paths);
            let contents = Contents::backed_by(services.store.clone());
            match undo::plan(workspace, &services.history, contents, &selection, &left.copies, &paths) {
                Ok(planned) => {
                    let writer = writer.covering(&planned.plan);
                    return Ok(Settled { planned, selection, writer, left });
                }
                Err(UndoError::Conflicts(conflicts)) => {
                    self.leave_conflicts(workspace, conflicts, &selection, request, &mut left)?
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Has the next round leave the files of these conflicts, or refuses the undo.
    fn leave_conflicts(
        &self,
        workspace: &Workspace,
        conflicts: Vec<Conflict>,
        selection: &Selection,
        request: &mut UndoRequest,
        left: &mut LeftFiles,
    ) -> Result<(), ToolError> {
        let files = SelectedFiles::of(selection);
        let mut unsolved = Vec::new();
        let mut handled = BTreeSet::new();
        for conflict in conflicts {
            let path = databases::main_file(&conflict.path).to_owned();
            let is_about_git = conflict.cause.is_about_git();
            if !handled.insert(path.clone()) {
                continue;
            }
            if !request.left_out.insert(path.clone()) {
                unsolved.push(conflict);
            } else if !is_about_git && self.on_conflict == OnConflict::Copy {
                let mut copies = undo::earlier_copies(workspace, &files, &path)?;
                request.left_out.extend(copies.iter().map(|copy| copy.path.to_string()));
                left.copies.append(&mut copies);
                left.conflicts.insert(path);
            } else if self.owners_choice.skips_conflicts {
                left.conflicts.insert(path);
            } else if is_about_git || !files.is_partly_in_doubt(&path) {
                unsolved.push(conflict);
            }
        }
        if unsolved.is_empty() { Ok(()) } else { Err(refusal(unsolved, selection)) }
    }

    /// An undo that could leave less than it found goes ahead only if a dry run has said so.
    fn check_forewarned(&self, cautions: &[Caution]) -> Result<(), ToolError> {
        match cautions.iter().find(|caution| caution.needs_forewarning()) {
            Some(caution) if !self.dry_run && self.expected_plan.is_none() => Err(ToolError::new(
                ErrorCode::DryRunNeeded,
                format!(
                    "nothing was written. {caution} If the user agrees, pass a dry_run's `plan` as `expected_plan`"
                ),
            )),
            _ => Ok(()),
        }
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
        let workspace = call.services.workspaces.with_private_files(call.workspace_id);
        let paths = match &self.paths {
            Some(paths) => Some(paths.iter().map(|path| workspace.relative_path(path)).collect::<Result<_, _>>()?),
            None => None,
        };
        let is_whole_open_task = self.target_operation_id.is_none() && task.is_some_and(|task| !task.state().automatic);
        // A caller who may not undo commands can still take back a task's edits.
        let leaves_commands = is_whole_open_task && !call.services.permits(call.caller, Permission::RunCommands);
        Ok(UndoRequest {
            filter,
            paths,
            follows_moves: self.owners_choice.follows_moves,
            left_out: BTreeSet::new(),
            includes_commands: self.include_commands.unwrap_or(!leaves_commands),
            includes_uncertain: self.include_uncertain,
            ticked: self.owners_choice.ticked.clone(),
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
fn check_selection(call: &Call<'_>, selection: &Selection) -> Result<(), ToolError> {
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
    // Only a command can have changed a private file. A tool's change is from before its name came to be denied.
    for head in selection.heads.iter().filter(|head| !head.details.is_of_command) {
        head.details.change.convert(|path| call.workspace.stored_path(path))?;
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

/// Moving a private file back to an open name would show a chat whatever it has come to hold since.
fn check_private_files(call: &Call<'_>, planned: &Planned) -> Result<(), ToolError> {
    if call.caller.level.grants(Permission::ActUnguarded) {
        return Ok(());
    }
    let private_top = |path: &'_ str| private_top(call.workspace.root(), path).map(str::to_owned);
    for Reversal { change, path, .. } in &planned.reversals {
        if let Some(private) = change.moved_from().and_then(|old| private_top(old))
            && private_top(path).is_none()
        {
            let message = format!("this would move {private}, which is private, to {path}; ask the user to undo it");
            return Err(ToolError::new(ErrorCode::NotPermitted, message));
        }
    }
    Ok(())
}

/// Only Git can have pruned an object, so where it cannot be asked, nothing is refused.
fn check_objects(call: &Call<'_>, planned: &Planned) -> Result<(), ToolError> {
    for NamedObjects { top, git_folder, ids } in
        planned.named_objects.iter().filter(|named| call.workspace.has_git(&named.top))
    {
        let ids = Vec::from_iter(ids.iter().map(String::as_str));
        let repository = call.repository(top, Instant::now() + GIT_TIME);
        if let Ok(false) = repository.and_then(|repository| has_objects(&repository, &ids)) {
            return Err(refusal(vec![Conflict::new(git_folder, Cause::Pruned)], &Selection::default()));
        }
    }
    Ok(())
}

fn cautions_of_plan(
    call: &Call<'_>,
    request: &UndoRequest,
    selection: &Selection,
    planned: &Planned,
    task: Option<Arc<Task>>,
) -> Result<Vec<Caution>, HistoryError> {
    let mut cautions = undo_cautions::of_selection(call, request, selection, task.as_deref());
    cautions.extend(undo_cautions::of_dropped_refs(call, request, selection, &planned.plan)?);
    cautions.extend(undo_cautions::of_discarded(call, &planned.plan));
    let history = &call.services.history;
    let crossings = history.changes(call.workspace.key(), |view| view.border_crossings(&request.filter))?;
    cautions.extend(undo_cautions::of_border_crossings(call, request, &crossings));
    if request.includes_commands && !request.is_redo {
        let tasks = tasks_concerned(call, request, task)?;
        let relations = history.relations(call.workspace.key())?;
        cautions.extend(undo_cautions::of_commands(call, request, selection, &planned.plan, &tasks, &relations));
    }
    Ok(cautions)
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

fn refusal(conflicts: Vec<Conflict>, selection: &Selection) -> ToolError {
    let details =
        json!({"conflicts": &conflicts[..conflicts.len().min(MAX_NAMED_CONFLICTS)], "total": conflicts.len()});
    let mut refusal = ToolError { details: Some(details), ..UndoError::Conflicts(conflicts).into() };
    if !selection.left_of_commands.is_empty() {
        refusal.message += "; or, if a command made them, pass `include_commands`: true";
    }
    refusal
}
