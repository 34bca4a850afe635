//! One file's part of a diff, from the timeline or from the plan of an undo.

use std::collections::BTreeSet;

use onputer_journal::timeline::net::{self, ChangeRun};
use onputer_journal::timeline::{ChangeFilter, RecordedChange};
use onputer_tools::services::Services;
use onputer_workspace::ListedChange;
use onputer_workspace::change::{Change, Side};

use super::comparison::{Comparer, Comparison};
use super::places::Place;
use super::problem::Problem;
use super::subject::file_address;

pub struct FileDiff {
    /// The path in the workspace. That of a folder ends with a slash.
    pub name: String,
    /// If the file was moved, its old name and the address of that name's history.
    pub moved_from: Option<(String, String)>,
    pub status: String,
    pub history_address: String,
    pub is_undone: bool,
    pub is_of_command: bool,
    /// It changed while a command ran, but perhaps not through it.
    pub is_uncertain: bool,
    /// Whether the file is no longer as these changes, or their undo, left it.
    pub has_changed_since: bool,
    pub comparison: Comparison,
}

/// The net changes that a filter lets through.
pub fn net_changes(services: &Services, place: &Place, filter: &ChangeFilter) -> Result<Vec<ChangeRun>, Problem> {
    let found = services.history.changes(place.key, |view| view.find(filter));
    let mut runs = net::runs(found?);
    let is_servers_own = is_servers_own(services, place);
    runs.retain(|run| !is_servers_own(&run.change));
    Ok(runs)
}

/// The test of whether a change is to one of the server's own files. A name can have come to be one since, as when it
/// is made OwnGit's password file.
pub fn is_servers_own(services: &Services, place: &Place) -> impl Fn(&Change<String>) -> bool {
    let workspace = place.id.map(|id| services.workspaces.with_private_files(id));
    move |change| workspace.as_ref().is_some_and(|workspace| change.sides().any(|side| workspace.is_denied(&side.path)))
}

/// `added`, `modified`, `deleted` or `moved`.
pub fn status_of<T>(listed: &ListedChange<'_, T>) -> String {
    if listed.old_name.is_some() { "moved".to_owned() } else { listed.status.to_string() }
}

/// Has what the running commands have changed so far recorded, which their own scans do only now and then.
pub fn catch_up_with_commands(services: &Services) {
    let tasks = services.supervisor.active().into_iter().filter_map(|id| services.history.any_process_task(id));
    let workspace_ids: BTreeSet<_> = tasks.filter_map(|task| services.workspaces.id_of(task.workspace_key())).collect();
    for id in workspace_ids {
        services.snapshots.catch_up(id);
    }
}

/// The recorded changes of one file, oldest first. There are none if the timeline cannot be read.
pub fn changes_of_file(services: &Services, place: &Place, path: &str) -> Vec<RecordedChange> {
    let filter = ChangeFilter { path: Some(path.to_owned()), ..ChangeFilter::default() };
    let found = services.history.changes(place.key, |view| view.find(&filter));
    found.unwrap_or_default().into_iter().map(|found| found.first).collect()
}

impl FileDiff {
    /// `compare` is not called for a private file.
    pub fn new<T>(place: &Place, listed: &ListedChange<'_, T>, compare: impl FnOnce(&T) -> Comparison) -> Self {
        let comparison = match listed.items[..] {
            [only] if !listed.is_private => compare(only),
            _ if listed.name.ends_with(".git/") => Comparison::of_note("note-git"),
            _ => Comparison::of_note("note-private"),
        };
        let moved_from = listed.old_name.as_ref().map(|old| (old.clone(), file_address(place.key, old)));
        Self {
            status: status_of(listed),
            history_address: file_address(place.key, &listed.name),
            name: listed.name.clone(),
            moved_from,
            is_undone: false,
            is_of_command: false,
            is_uncertain: false,
            has_changed_since: false,
            comparison,
        }
    }

    pub fn of_runs(
        services: &Services,
        place: &Place,
        comparer: &Comparer<'_>,
        listed: &ListedChange<'_, ChangeRun>,
    ) -> Self {
        let has_changed_since = |run: &&ChangeRun| {
            let is_small = run.change.sides().all(|side| side.node.size() <= comparer.extent.file_bytes);
            is_small && place.id.is_some_and(|id| run.has_changed_since(&services.workspaces[id]))
        };
        Self {
            is_undone: listed.items.iter().all(|run| run.is_undone),
            is_of_command: listed.items.iter().flat_map(|run| &run.entries).any(|entry| entry.details.is_of_command),
            is_uncertain: listed.items.iter().any(|run| run.is_uncertain),
            has_changed_since: !listed.is_private && listed.items.iter().any(has_changed_since),
            ..Self::new(place, listed, |run| compare_run(services, comparer, run))
        }
    }

    /// The path as an undo takes it, without a folder's slash.
    pub fn path(&self) -> &str {
        self.name.trim_end_matches('/')
    }

    pub fn is_folder(&self) -> bool {
        self.name.ends_with('/')
    }
}

fn compare_run(services: &Services, comparer: &Comparer<'_>, run: &ChangeRun) -> Comparison {
    let bytes = |side: &Option<Side<String>>, entry: Option<&RecordedChange>| match side {
        Some(side) => services.history.bytes_of(entry?, &side.node),
        None => Some(Vec::new()),
    };
    let read =
        || Some([bytes(&run.change.before, run.entries.first())?, bytes(&run.change.after, run.entries.last())?]);
    comparer.compare(&run.change, &run.entries, read)
}
