//! One file's part of a diff, from the timeline or from the plan of an undo.

use onputer_journal::timeline::net::{self, ChangeRun};
use onputer_journal::timeline::{ChangeFilter, RecordedChange};
use onputer_tools::services::Services;
use onputer_workspace::change::{Change, ImpliedFolders, Side};

use super::comparison::{Comparer, Comparison};
use super::places::Place;
use super::problem::Problem;
use super::subject::file_address;

pub struct FileDiff {
    /// The path in the workspace. That of a folder ends with a slash.
    pub name: String,
    /// If the file was moved, its old name and the address of that name's history.
    pub moved_from: Option<(String, String)>,
    /// `added`, `modified`, `deleted` or `moved`.
    pub status: String,
    pub history_address: String,
    pub is_undone: bool,
    /// Whether the file changed while a command ran, which is all that is known of who changed it.
    pub is_of_command: bool,
    /// Whether the file is no longer as these changes, or their undo, left it.
    pub has_changed_since: bool,
    pub comparison: Comparison,
}

/// The net changes that a filter lets through, each with the name to show it by, sorted by name.
pub fn net_changes(
    services: &Services,
    place: &Place,
    filter: &ChangeFilter,
) -> Result<Vec<(String, ChangeRun)>, Problem> {
    let found = services.history.changes(place.key, |view| view.find(filter));
    let mut runs = net::runs(found?);
    // A name can have come to be denied since, as when it is made OwnGit's password file.
    if let Some(id) = place.id {
        runs.retain(|run| !run.change.sides().any(|side| services.workspaces[id].is_denied(&side.path)));
    }
    let implied = ImpliedFolders::of(runs.iter().map(|run| &run.change));
    let mut named: Vec<_> = runs.into_iter().filter_map(|run| Some((implied.name(&run.change)?, run))).collect();
    named.sort_by(|left, right| left.0.cmp(&right.0));
    Ok(named)
}

/// The recorded changes of one file, oldest first. There are none if the timeline cannot be read.
pub fn changes_of_file(services: &Services, place: &Place, path: &str) -> Vec<RecordedChange> {
    let filter = ChangeFilter { path: Some(path.to_owned()), ..ChangeFilter::default() };
    let found = services.history.changes(place.key, |view| view.find(&filter));
    found.unwrap_or_default().into_iter().map(|found| found.first).collect()
}

impl FileDiff {
    pub fn new(place: &Place, name: String, change: &Change<String>, comparison: Comparison) -> Self {
        let moved_from = change.moved_from().map(|old| (old.clone(), file_address(place.key, old)));
        Self {
            status: if moved_from.is_some() { "moved".to_owned() } else { change.status().to_string() },
            history_address: file_address(place.key, &name),
            name,
            moved_from,
            is_undone: false,
            is_of_command: false,
            has_changed_since: false,
            comparison,
        }
    }

    pub fn of_run(services: &Services, place: &Place, comparer: &Comparer<'_>, name: &str, run: &ChangeRun) -> Self {
        let bytes = |side: &Option<Side<String>>, entry: Option<&RecordedChange>| match side {
            Some(side) => services.history.bytes_of(entry?, &side.node),
            None => Some(Vec::new()),
        };
        let read =
            || Some([bytes(&run.change.before, run.entries.first())?, bytes(&run.change.after, run.entries.last())?]);
        let comparison = comparer.compare(&run.change, &run.entries, read);
        let is_small = run.change.sides().all(|side| side.node.size() <= comparer.extent.file_bytes);
        let has_changed_since = is_small && place.id.is_some_and(|id| run.has_changed_since(&services.workspaces[id]));
        Self {
            is_undone: run.is_undone,
            is_of_command: run.entries.iter().any(|entry| entry.details.is_of_command),
            has_changed_since,
            ..Self::new(place, name.to_owned(), &run.change, comparison)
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
