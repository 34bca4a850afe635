//! Deciding which of the running commands a scan's changes are recorded under, and which of them are uncertain.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use onputer_workspace::change::{CallId, Change, Doubt};
use onputer_workspace::{databases, is_within, split};

use super::active_times::ActiveTimes;
use super::change_times::When;
use crate::log::Operation;
use crate::repository::GitPath;

/// Who runs a command.
#[derive(Clone)]
pub struct Party {
    pub call: CallId,
    /// `None` for the owner's token.
    connection: Option<String>,
    /// Whether a model opened the command's task. Two chats that share a connection have different ones.
    is_in_named_task: bool,
}

/// A running command, as far as it bears on another's changes.
#[derive(Clone)]
pub struct Rival {
    pub party: Party,
    pub active_times: ActiveTimes,
}

/// A change with its time.
pub struct DatedChange<'a> {
    pub change: &'a Change<String>,
    pub when: When,
}

impl Party {
    pub fn of(operation: &Operation) -> Self {
        let connection = operation.task.caller(operation.id).map(|connection| connection.id);
        let is_in_named_task = !operation.task.state().automatic;
        Self { call: CallId { task_id: operation.task.id(), operation_id: operation.id }, connection, is_in_named_task }
    }
}

impl Rival {
    /// Whether this command could just as well have made a change that `party`'s command is charged with.
    fn contests(&self, party: &Party, when: When, is_deletion: bool) -> bool {
        if self.party.connection != party.connection {
            return self.active_times.was_alive_at(when.earliest);
        }
        let is_other_task =
            self.party.is_in_named_task && party.is_in_named_task && self.party.call.task_id != party.call.task_id;
        is_other_task && self.active_times.explains(when, is_deletion)
    }
}

impl DatedChange<'_> {
    pub fn is_explained_by(&self, active_times: &ActiveTimes) -> bool {
        active_times.explains(self.when, self.change.after.is_none())
    }
}

/// Why a change at that time cannot be charged to `command`, or `None` if it can.
pub fn doubt(command: &Rival, rivals: &[Rival], when: When, is_deletion: bool) -> Option<Doubt> {
    let contesting = rivals.iter().filter(|rival| rival.contests(&command.party, when, is_deletion));
    let contesting: Vec<_> = contesting.map(|rival| rival.party.call).collect();
    match (command.active_times.explains(when, is_deletion), contesting.is_empty()) {
        (true, true) => None,
        (true, false) => Some(Doubt::Shared(contesting)),
        (false, true) => Some(Doubt::Unexplained { time: Some(when.latest / 1000) }),
        (false, false) => Some(Doubt::Unexplained { time: None }),
    }
}

/// The doubts about one scan's changes, by path. `of_others` are the files and databases that give
/// some sign of being another's work, whatever their time.
pub fn doubts(
    changes: &[DatedChange<'_>],
    command: &Rival,
    rivals: &[Rival],
    of_others: &BTreeSet<&str>,
) -> BTreeMap<String, Doubt> {
    let mut of_units = HashMap::new();
    let mut partly_certain = HashSet::new();
    for DatedChange { change, when } in changes {
        let Some(unit) = change.path().map(|path| unit_of(path)) else { continue };
        let doubt = if of_others.contains(unit) || change.path().is_some_and(|path| of_others.contains(path.as_str())) {
            Some(Doubt::Unexplained { time: None })
        } else {
            doubt(command, rivals, *when, change.after.is_none())
        };
        let Some(mut doubt) = doubt else {
            partly_certain.insert(unit);
            continue;
        };
        if let Some(earlier) = of_units.remove(unit) {
            doubt = graver_of(earlier, doubt);
        }
        of_units.insert(unit, doubt);
    }
    // If the command's own work on a repository has to stay, its files stay with it: `git stash pop` moves work from
    // the one to the other.
    let is_torn_repository = |unit: &&str| GitPath::of(unit).is_some() && of_units.contains_key(unit);
    let torn: Vec<_> = partly_certain.into_iter().filter(is_torn_repository).collect();
    let mut doubts = BTreeMap::new();
    for path in changes.iter().filter_map(|dated| dated.change.path()) {
        let repository = torn.iter().find(|git_folder| is_within(path, split(git_folder).0));
        if let Some(doubt) = of_units.get(unit_of(path)).or(repository.and_then(|git_folder| of_units.get(git_folder)))
        {
            doubts.insert(path.clone(), doubt.clone());
        }
    }
    doubts
}

/// The files of a repository or of a database are certain together or not at all, since half of them would be damage.
fn unit_of(path: &str) -> &str {
    GitPath::of(path).map_or_else(|| databases::main_file(path), |git| git.git_folder)
}

fn graver_of(left: Doubt, right: Doubt) -> Doubt {
    match (left, right) {
        (Doubt::Unexplained { time: left }, Doubt::Unexplained { time: right }) => {
            Doubt::Unexplained { time: left.min(right) }
        }
        (Doubt::Shared(calls), Doubt::Shared(_)) => Doubt::Shared(calls),
        _ => Doubt::Unexplained { time: None },
    }
}
