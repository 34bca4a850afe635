//! What an undo has to say beside its files. Each displays as the model is told it; the console has its own words.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, ProcessId};
use onputer_base::text::brief_list;
use onputer_journal::history::quarantine;
use onputer_journal::index::{Relation, ResolvedSince};
use onputer_journal::log::{HistoryError, Task, TaskState};
use onputer_journal::timeline::{FoundChain, RecordedChange};
use onputer_journal::undo::{EarlierCopy, Hesitation, Selection, UndoRequest, trees_with_dropped_refs};
use onputer_workspace::command_changes::{NotSaved, Uncovered};
use onputer_workspace::{Change, Plan, WorkspacePath, WriteWarning, is_within, list_changes, listed_name};
use serde::Deserialize;

use crate::commands::write_process::WriteProcess;
use crate::tool::{Call, Tool};

const NAMED_PATHS: usize = 5;

/// Why no file changes.
#[derive(Clone, Copy, strum::Display)]
pub enum NoChangeReason {
    #[strum(to_string = "The files are already as they were.")]
    AlreadyAsBefore,
    #[strum(to_string = "Only changes of commands are left.")]
    OnlyCommandsLeft,
    #[strum(to_string = "Only changes are left that stay, as the warning says.")]
    OnlyStayingLeft,
    #[strum(to_string = "It has been undone already.")]
    AlreadyUndone,
    #[strum(to_string = "No file change is on record for it.")]
    NothingRecorded,
}

/// Something that the caller should know about an undo. Where a variant holds a text, that is a brief list of paths.
/// The gravest come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Caution {
    #[error(
        "A command destroyed {lost}, which was not saved, and this undo deletes {deleted}, which may be its only copy."
    )]
    DeletesLastCopy { lost: String, deleted: String },
    #[error(
        "Git's data changed while a command ran, and lies outside the workspace, so only the files go back. What was \
         taken from a stash or put into a commit is then in neither place, or in both."
    )]
    GitIsOutside,
    #[error(
        "{gone} was deleted while a command ran, perhaps by the user, and stays deleted; and this undo deletes {deleted}, \
         which may be its only copy. `include_uncertain`: true brings it back."
    )]
    LeavesDeleted { gone: String, deleted: String },
    #[error(
        "A stash entry, branch or tag was dropped, and this undo does not bring it back. What was taken from it into \
         these files is then in neither place, and only undoing this undo brings it back: {0}."
    )]
    DroppedRefStays(String),
    #[error("There is no room to keep these, so this undo cannot itself be undone: {0}.")]
    Discards(String),
    #[error("These were not saved, and cannot come back: {0}.")]
    Lost(String),
    #[error(
        "These are uncertain (perhaps the user's own), and stay: {0}. To undo one, name it in `paths`; for all, pass \
         `include_uncertain`: true."
    )]
    Uncertain(String),
    #[error(
        "These are as the command found them, and stay: {0}. If it wiped out an edit that the user made while it ran, \
         name that file in `paths`."
    )]
    ChangedBack(String),
    #[error(
        "A command that was already running then changed these, and an undo could take them further back, so they \
         stay: {0}. Undo that command to take them back."
    )]
    MayBeOlder(String),
    #[error("A program has these databases open, so they stay as they are: {0}. Once it is closed, repeat the undo.")]
    OpenDatabases(String),
    #[error("These were changed again, and stay as they are: {0}.")]
    ConflictsLeft(String),
    #[error("Their earlier versions are beside them: {0}.")]
    Copies(String),
    #[error("These are not saved, since a tool makes them; install or build again: {0}.")]
    RebuiltFoldersGone(String),
    #[error(
        "{}, and what changed while they ran is left: {paths}. `include_commands`: true undoes that too.",
        if *is_of_a_task { "The task ran commands" } else { "Commands ran" }
    )]
    CommandsLeft { paths: String, is_of_a_task: bool },
    #[error("The task ran commands; their effects are not undone.")]
    CommandsUnwatched,
    #[error("No change is on record for {0}.")]
    NothingRecordedFor(String),
    #[error("What typing changes is on record for the command that it went to. Undo that: its operation_id is {0}.")]
    TypedIntoCommand(OperationId),
    #[error("A command is still running, or was cut off; what it changes from now on is not undone.")]
    CommandRunning,
    #[error("These changed too, but were not saved and stay as they are: {0}.")]
    NotSaved(String),
    #[error(
        "What replaced these was moved in from a place that is not covered, and is not moved back; only undoing this \
         undo brings it back: {0}."
    )]
    Displaced(String),
    #[error(
        "The computer's clock was wrong around some changes, which may be older than that moment, so they are left: \
         {0}. To undo them too, pass the first one's operation_id as `since`."
    )]
    ClockWasWrong(String),
    #[error(
        "What damaged tasks in quarantine changed is left as it is (tasks {tasks}){}{paths}.",
        if paths.is_empty() { "" } else { ": " }
    )]
    Quarantined { tasks: String, paths: String },
    #[error(
        "These were moved into or out of this workspace, and stay as they are: {0}. Undo that in a workspace that \
         holds both places."
    )]
    MovedAcrossBorder(String),
    #[error(transparent)]
    Drawback(WriteWarning),
}

/// The files that an undo leaves although their changes were chosen.
#[derive(Default)]
pub(super) struct LeftFiles {
    pub open_databases: BTreeSet<String>,
    pub conflicts: BTreeSet<String>,
    /// The earlier versions that are restored beside the conflicts.
    pub copies: Vec<EarlierCopy>,
}

impl Caution {
    /// Whether the undo could leave less than it found.
    pub fn needs_forewarning(&self) -> bool {
        matches!(
            self,
            Self::DeletesLastCopy { .. }
                | Self::LeavesDeleted { .. }
                | Self::GitIsOutside
                | Self::DroppedRefStays(_)
                | Self::Discards(_)
        )
    }
}

impl NoChangeReason {
    pub(super) fn of(selection: &Selection, left: &LeftFiles) -> Self {
        if !selection.heads.is_empty() {
            Self::AlreadyAsBefore
        } else if !selection.left_in_doubt.is_empty() || !left.open_databases.is_empty() || !left.conflicts.is_empty() {
            Self::OnlyStayingLeft
        } else if !selection.left_of_commands.is_empty() {
            Self::OnlyCommandsLeft
        } else if selection.already_undone > 0 {
            Self::AlreadyUndone
        } else {
            Self::NothingRecorded
        }
    }
}

/// The names under which a list shows these changes.
pub(super) fn names_of<'a>(
    call: &Call<'_>,
    entries: impl Iterator<Item = &'a RecordedChange> + Clone,
) -> BTreeSet<String> {
    let listed = list_changes(call.workspace.root(), entries, |entry| &entry.details.change);
    listed.into_iter().map(|listed| listed.name).collect()
}

/// A brief list of paths, or `None` if there are none.
fn brief<'a>(call: &Call<'_>, paths: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let names: BTreeSet<_> = paths.into_iter().map(|path| listed_name(call.workspace.root(), path)).collect();
    if names.is_empty() { None } else { Some(brief_list(&Vec::from_iter(names), NAMED_PATHS)) }
}

pub(super) fn of_left_files(call: &Call<'_>, left: &LeftFiles) -> Vec<Caution> {
    let mut cautions = Vec::new();
    cautions.extend(brief(call, left.open_databases.iter().map(String::as_str)).map(Caution::OpenDatabases));
    cautions.extend(brief(call, left.conflicts.iter().map(String::as_str)).map(Caution::ConflictsLeft));
    cautions.extend(brief(call, left.copies.iter().map(|copy| copy.path.as_str())).map(Caution::Copies));
    cautions
}

pub(super) fn of_discarded(call: &Call<'_>, plan: &Plan) -> Option<Caution> {
    brief(call, plan.discarded.iter().map(WorkspacePath::as_str)).map(Caution::Discards)
}

/// `task` is the one that was named, if any.
pub(super) fn of_selection(
    call: &Call<'_>,
    request: &UndoRequest,
    selection: &Selection,
    task: Option<&Task>,
) -> Vec<Caution> {
    let mut cautions = Vec::new();
    let left_for = |reasons: &[Hesitation]| {
        let entries = selection.left_in_doubt.iter().filter(|(reason, _)| reasons.contains(reason));
        brief(call, names_of(call, entries.map(|(_, entry)| entry)).iter().map(String::as_str))
    };
    cautions.extend(left_for(&[Hesitation::Uncertain, Hesitation::UncertainDeletion]).map(Caution::Uncertain));
    cautions.extend(left_for(&[Hesitation::ChangedBack]).map(Caution::ChangedBack));
    cautions.extend(left_for(&[Hesitation::MayBeOlder]).map(Caution::MayBeOlder));
    let left = names_of(call, selection.left_of_commands.iter());
    if let Some(paths) = brief(call, left.iter().map(String::as_str)) {
        cautions.push(Caution::CommandsLeft { paths, is_of_a_task: task.is_some() });
    } else if task.is_some_and(|task| has_commands_left(&task.state(), request)) {
        cautions.push(Caution::CommandsUnwatched);
    }
    if !selection.idle_paths.is_empty() {
        cautions.push(Caution::NothingRecordedFor(brief_list(&selection.idle_paths, NAMED_PATHS)));
    }
    if let Some((task, target)) = task.zip(request.filter.operation_id) {
        cautions.extend(command_typed_into(call, task, target).map(Caution::TypedIntoCommand));
    }
    cautions
}

/// `None` unless the target is a call of `write_process`.
fn command_typed_into(call: &Call<'_>, task: &Task, target: OperationId) -> Option<OperationId> {
    let input = task.state().operation(target).filter(|target| target.name == WriteProcess::NAME)?.input_ref;
    let process_id = ProcessId::deserialize(&task.read_json_artifact(input).ok()?["process_id"]).ok()?;
    let process_task = call.services.history.process_task(call.workspace.key(), process_id).ok()?;
    Some(process_task.process(process_id).ok()?.operation_id)
}

/// The files that an undo overwrites or deletes while it leaves out the change to Git that goes with them, if that
/// change dropped a ref. After `git stash pop`, they hold the only copy of the work.
pub(super) fn of_dropped_refs(
    call: &Call<'_>,
    request: &UndoRequest,
    selection: &Selection,
    plan: &Plan,
) -> Result<Option<Caution>, HistoryError> {
    if request.paths.is_none() && request.left_out.is_empty() && selection.left_in_doubt.is_empty() && !request.is_redo
    {
        return Ok(None);
    }
    let chains = call.services.history.changes(call.workspace.key(), |view| view.find(&request.filter))?;
    let reversed: HashSet<_> = selection.heads.iter().map(RecordedChange::id).collect();
    let in_reach = chains.iter().filter(|chain| chain.is_in_effect() != request.is_redo).map(|chain| &chain.head);
    let trees = trees_with_dropped_refs(in_reach.filter(|head| !reversed.contains(&head.id())));
    let of_commands = selection.heads.iter().filter(|head| head.details.is_of_command);
    let of_commands: HashSet<_> = of_commands.map(|head| head.details.path.as_str()).collect();
    let replaced = plan.changes.iter().filter(|change| !change.is_about_folder() && !change.is_only_a_move());
    let at_stake = replaced
        .filter_map(|change| Some(change.before.as_ref()?.path.as_str()))
        .filter(|path| of_commands.contains(path) && trees.iter().any(|top| is_within(path, top)));
    Ok(brief(call, at_stake).map(Caution::DroppedRefStays))
}

fn has_commands_left(task: &TaskState, request: &UndoRequest) -> bool {
    task.ran_unwatched_commands() || (!task.processes.is_empty() && !request.includes_commands)
}

/// What an undo leaves because reversing it would take a path outside the workspace.
pub(super) fn of_border_crossings(call: &Call<'_>, request: &UndoRequest, crossings: &[FoundChain]) -> Option<Caution> {
    let mut paths = BTreeSet::new();
    for crossing in crossings.iter().filter(|crossing| crossing.is_in_effect() != request.is_redo) {
        let path = &crossing.first.details.path;
        let is_wanted = request.paths.as_ref().is_none_or(|wanted| wanted.iter().any(|wanted| is_within(path, wanted)));
        if is_wanted && !call.workspace.is_denied(path) {
            paths.insert(path);
        }
    }
    if paths.is_empty() {
        None
    } else {
        Some(Caution::MovedAcrossBorder(brief_list(&Vec::from_iter(paths), NAMED_PATHS)))
    }
}

/// What an undo back to a moment leaves, although it may have come after that moment.
pub(super) fn of_since(call: &Call<'_>, since: &ResolvedSince) -> Vec<Caution> {
    let mut cautions = Vec::new();
    let name_open_paths = |mut paths: BTreeSet<String>| {
        paths.retain(|path| !call.workspace.is_denied(path));
        brief_list(&Vec::from_iter(paths), NAMED_PATHS)
    };
    if !since.left_out.is_empty() {
        let paths = since.left_out.iter().map(|entry| entry.details.path.clone()).collect();
        cautions.push(Caution::ClockWasWrong(name_open_paths(paths)));
    }
    let time = Timestamp::from_microsecond(since.point.time).unwrap_or_default();
    let tasks = quarantine::tasks_since(&call.services.history, call.workspace.key(), time);
    if !tasks.is_empty() {
        let names: Vec<_> = tasks.iter().map(|task| task.folder_name.clone()).collect();
        let paths = name_open_paths(tasks.into_iter().flat_map(|task| task.paths).collect());
        cautions.push(Caution::Quarantined { tasks: brief_list(&names, NAMED_PATHS), paths });
    }
    cautions
}

/// What the undo of commands cannot do. `tasks` hold all the commands that it may concern.
/// `relations` say how their workspaces lie to the undo's.
pub(super) fn of_commands(
    call: &Call<'_>,
    request: &UndoRequest,
    selection: &Selection,
    plan: &Plan,
    tasks: &[Arc<Task>],
    relations: &HashMap<ContentHash, Relation>,
) -> Vec<Caution> {
    let since = request.filter.since.map_or(i64::MIN, |since| since.order);
    let mut commands = Vec::new();
    for task in tasks {
        let watched = task.state().watched_commands();
        for command in watched.into_iter().filter(|command| request.filter.admits_call(task.id(), command.operation_id))
        {
            commands.push((command, relations.get(&task.workspace_key())));
        }
    }
    let reversed: HashSet<_> = selection.heads.iter().map(|head| head.record.id.operation_id).collect();
    let mut cautions = BTreeSet::new();
    let mut not_saved = BTreeSet::new();
    let mut lost = BTreeSet::new();
    let mut displaced = BTreeSet::new();
    let mut rebuilt = BTreeSet::new();
    let undone_paths = selection.paths();
    for (command, relation) in commands {
        let is_reversed = reversed.contains(&command.operation_id);
        let Some(changes) = command.changes else {
            if command.began >= since {
                cautions.insert(Caution::CommandRunning);
            }
            continue;
        };
        if command.began < since && !is_reversed {
            continue;
        }
        if command.has_ended_by_itself {
            cautions.extend(of_uncertain_deletions(call, selection, command.operation_id));
        }
        if changes.outside_git_changed && is_reversed {
            cautions.insert(Caution::GitIsOutside);
        }
        let in_workspace = |path: &str| relation?.path_in_workspace(path);
        rebuilt.extend(changes.deleted_rebuilt_folders.iter().filter_map(|path| in_workspace(path)));
        for NotSaved { path, reason, lost: is_lost } in changes.not_saved {
            let Some(path) = in_workspace(&path).filter(|_| reason != Uncovered::OutsideWorkspace) else { continue };
            if is_lost {
                lost.insert(path);
            } else if !undone_paths.contains(path.as_str()) {
                not_saved.insert(path);
            } else if is_reversed && reason == Uncovered::MovedIn {
                displaced.insert(path);
            }
        }
    }
    cautions.extend(brief(call, displaced.iter().map(String::as_str)).map(Caution::Displaced));
    if request.paths.is_none() {
        rebuilt.retain(|folder| !call.workspace.join(folder).exists());
        cautions.extend(brief(call, rebuilt.iter().map(String::as_str)).map(Caution::RebuiltFoldersGone));
        cautions.extend(brief(call, not_saved.iter().map(String::as_str)).map(Caution::NotSaved));
        cautions.extend(brief(call, lost.iter().map(String::as_str)).map(|lost| of_losses(call, lost, plan)));
    }
    cautions.into_iter().collect()
}

fn of_losses(call: &Call<'_>, lost: String, plan: &Plan) -> Caution {
    let deletions = plan.changes.iter().filter(|change| change.after.is_none() && !change.is_about_folder());
    match brief(call, deletions.filter_map(Change::path).map(WorkspacePath::as_str)) {
        Some(deleted) => Caution::DeletesLastCopy { lost, deleted },
        None => Caution::Lost(lost),
    }
}

/// A command may have packed up what it then deleted. Beside a server that waits, a deletion is the owner's.
fn of_uncertain_deletions(call: &Call<'_>, selection: &Selection, command: OperationId) -> Option<Caution> {
    let is_of_command = |entry: &&RecordedChange| entry.record.id.operation_id == command;
    let deletions = selection.left_in_doubt.iter().filter(|(reason, _)| *reason == Hesitation::UncertainDeletion);
    let gone = deletions.map(|(_, entry)| entry).filter(is_of_command);
    let is_new_file =
        |entry: &&RecordedChange| entry.details.change.before.is_none() && !entry.details.change.is_about_folder();
    let made = selection.heads.iter().filter(is_of_command).filter(is_new_file);
    Some(Caution::LeavesDeleted {
        gone: brief(call, gone.map(|entry| entry.details.path.as_str()))?,
        deleted: brief(call, made.map(|entry| entry.details.path.as_str()))?,
    })
}
