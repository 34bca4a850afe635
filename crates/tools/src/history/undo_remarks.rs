//! What an undo has to say beside its files. Each displays as the model is told it; the console has its own words.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use onputer_base::hash::ContentHash;
use onputer_base::text::brief_list;
use onputer_journal::history::quarantine;
use onputer_journal::index::{Relation, ResolvedSince};
use onputer_journal::log::{Task, TaskState};
use onputer_journal::timeline::FoundChain;
use onputer_journal::undo::{Selection, UndoRequest};
use onputer_workspace::change::ImpliedFolders;
use onputer_workspace::command_changes::{NotSaved, Uncovered};
use onputer_workspace::{WriteWarning, is_within};

use crate::tool::Call;

const NAMED_PATHS: usize = 5;

/// Why no file changes.
#[derive(Clone, Copy, strum::Display)]
pub enum NoChangeReason {
    #[strum(to_string = "The files are already as they were.")]
    AlreadyAsBefore,
    #[strum(to_string = "Only changes of commands are left.")]
    OnlyCommandsLeft,
    #[strum(to_string = "It has been undone already.")]
    AlreadyUndone,
    #[strum(to_string = "No file change is on record for it.")]
    NothingRecorded,
}

/// Something that the caller should know about an undo. Where a variant holds a text, that is a brief list of paths.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Caution {
    #[error(
        "{}, and what changed while they ran is left: {paths}. `include_commands`: true undoes that too.",
        if *is_of_a_task { "The task ran commands" } else { "Commands ran" }
    )]
    CommandsLeft { paths: String, is_of_a_task: bool },
    #[error("The task ran commands; their effects are not undone.")]
    CommandsUnwatched,
    #[error("No change is on record for {0}.")]
    NothingRecordedFor(String),
    #[error("A command is still running, or was cut off; what it changes from now on is not undone.")]
    CommandRunning,
    #[error("A command overlapped another, so some of its changes may be the other's, or the reverse.")]
    CommandsOverlapped,
    #[error(
        "A command was already running at that moment. Edits by hand while it ran count as its changes, and a file \
         that it also changed earlier goes back further."
    )]
    CommandBeganEarlier,
    #[error("These changed too, but were not saved and stay as they are: {0}.")]
    NotSaved(String),
    #[error(
        "What replaced these was moved in from a place that is not covered, and is not moved back; only undoing this \
         undo brings it back: {0}."
    )]
    Displaced(String),
    #[error(
        "onputer stopped while a command ran, so all that changed until it started again counts as that command's."
    )]
    CommandInterrupted,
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

impl NoChangeReason {
    pub(super) fn of(selection: &Selection) -> Self {
        if !selection.heads.is_empty() {
            Self::AlreadyAsBefore
        } else if !selection.left_of_commands.is_empty() {
            Self::OnlyCommandsLeft
        } else if selection.already_undone > 0 {
            Self::AlreadyUndone
        } else {
            Self::NothingRecorded
        }
    }
}

/// `task` is the one that was named, if any.
pub(super) fn of_selection(request: &UndoRequest, selection: &Selection, task: Option<&Task>) -> Vec<Caution> {
    let mut cautions = Vec::new();
    let left = selection.left_of_commands.iter().map(|entry| &entry.details.change);
    let implied = ImpliedFolders::of(left.clone());
    let left: BTreeSet<_> = left.filter_map(|change| implied.name(change)).collect();
    if !left.is_empty() {
        let paths = brief_list(&Vec::from_iter(left), NAMED_PATHS);
        cautions.push(Caution::CommandsLeft { paths, is_of_a_task: task.is_some() });
    } else if task.is_some_and(|task| has_commands_left(&task.state(), request)) {
        cautions.push(Caution::CommandsUnwatched);
    }
    if !selection.idle_paths.is_empty() {
        cautions.push(Caution::NothingRecordedFor(brief_list(&selection.idle_paths, NAMED_PATHS)));
    }
    cautions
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

/// What the undo of commands cannot do, or may do too much of. `tasks` hold all the commands that it may concern.
/// `relations` say how their workspaces lie to the undo's.
pub(super) fn of_commands(
    request: &UndoRequest,
    selection: &Selection,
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
    let mut displaced = BTreeSet::new();
    let undone_paths = selection.paths();
    for (command, relation) in commands {
        let is_reversed = reversed.contains(&command.operation_id);
        if is_reversed && command.began < since {
            cautions.insert(Caution::CommandBeganEarlier);
        }
        let Some(changes) = command.changes else {
            if command.began >= since {
                cautions.insert(Caution::CommandRunning);
            }
            continue;
        };
        if command.began >= since || is_reversed {
            for NotSaved { path, reason } in changes.not_saved {
                let Some(path) = relation.and_then(|relation| relation.path_in_workspace(&path)) else { continue };
                if !undone_paths.contains(path.as_str()) {
                    not_saved.insert(path);
                } else if is_reversed && reason == Uncovered::MovedIn {
                    displaced.insert(path);
                }
            }
        }
        if is_reversed && changes.overlapped && request.filter.since.is_none() {
            cautions.insert(Caution::CommandsOverlapped);
        }
        if is_reversed && command.was_interrupted {
            cautions.insert(Caution::CommandInterrupted);
        }
    }
    if !not_saved.is_empty() && request.paths.is_none() {
        cautions.insert(Caution::NotSaved(brief_list(&Vec::from_iter(not_saved), NAMED_PATHS)));
    }
    if !displaced.is_empty() {
        cautions.insert(Caution::Displaced(brief_list(&Vec::from_iter(displaced), NAMED_PATHS)));
    }
    cautions.into_iter().collect()
}
