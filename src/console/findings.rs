//! What a search has found in a stretch. Each finding has its own button, which takes back no more than was found.

use std::collections::HashSet;
use std::sync::Arc;

use onputer_journal::activity::{CallGroup, CallSearch, ListedCall};
use onputer_tools::services::Services;

use super::call_row::CallRow;
use super::digest::Digest;
use super::places::Place;
use super::problem::Problem;
use super::subject::{Subject, file_address};

const SHOWN_FINDINGS: usize = 10;
/// More paths than this would not fit in a row, or in an address.
const MAX_FOUND_PATHS: usize = 20;

pub struct Findings {
    /// The calls that are found by their commands or paths, the latest first.
    pub calls: Vec<FoundCall>,
    /// The tasks that are found by their titles.
    pub tasks: Vec<Digest>,
    pub more: usize,
}

pub struct FoundCall {
    pub row: CallRow,
    /// The paths that are found, with the addresses of their histories, if the call changed others too.
    pub paths: Vec<(String, String)>,
    /// `None` if there is nothing to take back, or too much to name.
    pub undo_address: Option<String>,
}

impl Findings {
    pub fn new(services: &Services, place: &Place, search: &CallSearch, work: &CallGroup) -> Result<Self, Problem> {
        let latest_first = work.calls.iter().rev();
        let calls: Vec<_> = latest_first.clone().filter(|listed| search.points_at(listed)).collect();
        let mut seen = HashSet::new();
        let task_ids = latest_first.filter(|listed| search.points_at_task_of(listed)).map(|listed| listed.call.task_id);
        let task_ids: Vec<_> = task_ids.filter(|id| seen.insert(*id)).collect();
        let mut tasks = Vec::new();
        for id in task_ids.iter().take(SHOWN_FINDINGS) {
            let task = services.history.calls(|view| view.task(*id))?;
            tasks.push(Digest::new(services, Subject::Task(*id), place.clone(), &task));
        }
        let found_call = |listed| FoundCall::new(services, place, search, listed);
        Ok(Self {
            more: calls.len().saturating_sub(SHOWN_FINDINGS) + task_ids.len() - tasks.len(),
            calls: calls.into_iter().take(SHOWN_FINDINGS).map(found_call).collect(),
            tasks,
        })
    }
}

impl FoundCall {
    fn new(services: &Services, place: &Place, search: &CallSearch, listed: &Arc<ListedCall>) -> Self {
        let row = CallRow::new(services, place, listed);
        let mut paths = search.paths_found(listed);
        if paths.len() == listed.paths.len() {
            paths.clear();
        }
        let own_group = CallGroup::of_one(listed);
        let files = own_group.files();
        let is_in_effect = |path: &&str| files.get(path).is_some_and(|undo_state| undo_state.can_be_undone());
        // Naming an uncertain file would take it back without the owner's tick.
        let chosen: Vec<_> =
            paths.iter().copied().filter(is_in_effect).map(|path| ("path", path.trim_end_matches('/'))).collect();
        let can_undo = row.can_undo && row.undo_state.can_be_undone();
        let can_name = paths.is_empty() || (!chosen.is_empty() && paths.len() <= MAX_FOUND_PATHS);
        let with_address = |path: &&str| ((*path).to_owned(), file_address(place.key, path));
        Self {
            undo_address: if can_undo && can_name { Some(row.subject.undo_address_with(&chosen)) } else { None },
            paths: paths.iter().take(MAX_FOUND_PATHS).map(with_address).collect(),
            row,
        }
    }
}
