//! Moving tasks between the disk and the memory. A log is verified whenever it is read, and a start reads those that
//! have changed since they last were.

use std::{sync::Arc, thread};

use jiff::{SignedDuration, Timestamp};

use onputer_base::{id::TaskId, parallel};
use onputer_workspace::Stamp;

use super::{
    Damage, History, OpenError, ProcessEntry, Shared, Task,
    catalog::{Card, Catalog},
    shelf::Shelf,
};
use crate::log::folder::TaskFolder;

/// A smaller history is verified whole in a few milliseconds, and stays in memory.
const MIN_TASKS_TO_SHELVE: usize = 200;
/// An open task is likely to be used again, and may be long.
const REST_OF_AN_OPEN_TASK: SignedDuration = SignedDuration::from_hours(1);

/// A task that has just been verified.
struct Verified {
    task: Arc<Task>,
    /// Given if the task needs recovery: how much of a line its log ends in.
    torn_bytes: Option<u64>,
    /// Given if any later change is sure to show in the log's stamp.
    card: Option<Card>,
}

/// What a start has found.
#[derive(Default)]
pub struct Found {
    pub shelf: Shelf,
    /// The processes of the shelved tasks, each with the time of its start.
    pub processes: Vec<(i64, ProcessEntry)>,
    /// The tasks that need recovery, each with its torn bytes.
    pub interrupted: Vec<(Arc<Task>, u64)>,
    pub unreadable: Vec<OpenError>,
}

impl Found {
    fn shelve(&mut self, card: &Card) {
        self.shelf.shelve(card);
        for &(process_id, started) in &card.processes {
            let entry = ProcessEntry { process_id, task_id: card.id, workspace_key: Some(card.workspace_key) };
            self.processes.push((started, entry));
        }
    }
}

/// `None` if the task was never acknowledged to anyone.
fn verify(shared: &Arc<Shared>, id: TaskId) -> Result<Option<Verified>, OpenError> {
    let folder = TaskFolder::new(&shared.settings.folder, id);
    let now = Stamp::now();
    let stamp = Stamp::at(&folder.log()).ok().filter(|stamp| stamp.is_settled(now));
    let Some(stored) = folder.load()? else { return Ok(None) };
    let torn_bytes = if Task::needs_recovery(&stored) { Some(stored.torn_bytes) } else { None };
    let task = Arc::new(Task::from_stored(shared.clone(), folder, stored));
    let card = match (stamp, torn_bytes) {
        (Some(stamp), None) => task.card(stamp.digest()),
        _ => None,
    };
    Ok(Some(Verified { task, torn_bytes, card }))
}

/// Nothing is written to a task here, so a damaged log stops the start before any is touched.
pub fn find_tasks(shared: &Arc<Shared>) -> Result<Found, OpenError> {
    let folder = &shared.settings.folder;
    let catalog = Catalog::in_folder(folder);
    let mut found = Found::default();
    let mut listed = Vec::new();
    let ids = thread::scope(|scope| {
        let ids = scope.spawn(|| TaskFolder::ids(folder));
        catalog.read(|card| {
            // A power cut can leave a row in the file twice.
            if !found.shelf.has(card.id) {
                listed.push((card.id, card.stamp));
                found.shelve(&card);
            }
        });
        ids.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let mut ids = ids.map_err(OpenError::io(folder))?;
    let is_large = ids.len() >= MIN_TASKS_TO_SHELVE;

    let needs_verifying = |(id, stamp): &(TaskId, u64)| {
        !is_large
            || ids.binary_search(id).is_err()
            || !Stamp::at(&TaskFolder::new(folder, *id).log()).is_ok_and(|present| present.digest() == *stamp)
    };
    let changes = parallel::map(&listed, needs_verifying);
    let changed: Vec<_> =
        listed.iter().zip(changes).filter(|(_, has_changed)| *has_changed).map(|((id, _), _)| *id).collect();
    found.shelf.forget(&changed);
    found.processes.retain(|(_, entry)| found.shelf.has(entry.task_id));
    ids.retain(|id| !found.shelf.has(*id));

    let mut cards = Vec::new();
    let keep_what_is_needed = |id: &TaskId| match verify(shared, *id)? {
        Some(Verified { card: Some(card), .. }) if is_large => Ok(Some(Kept::Card(card))),
        Some(Verified { task, torn_bytes, .. }) => Ok(Some(Kept::Task(task, torn_bytes))),
        None => Ok(None),
    };
    for kept in parallel::map(&ids, keep_what_is_needed) {
        match kept {
            Ok(Some(Kept::Card(card))) => {
                found.shelve(&card);
                cards.push(card);
            }
            Ok(Some(Kept::Task(task, torn_bytes))) => {
                if let Some(torn_bytes) = torn_bytes {
                    found.interrupted.push((task.clone(), torn_bytes));
                }
                found.shelf.in_memory.insert(task.id(), task);
            }
            Ok(None) => {}
            Err(error @ OpenError::Unreadable(_)) => found.unreadable.push(error),
            Err(error) => return Err(error),
        }
    }
    catalog.update(cards, &changed);
    Ok(found)
}

enum Kept {
    Card(Card),
    Task(Arc<Task>, Option<u64>),
}

impl History {
    /// For reading only: a shelved task is read, and not kept. `None` if there is no such task.
    pub fn peek(&self, id: TaskId) -> Result<Option<Arc<Task>>, OpenError> {
        {
            let shelf = self.shelf.read();
            if !shelf.shelved.contains_key(&id) {
                return Ok(shelf.in_memory.get(&id).cloned());
            }
        }
        let folder = TaskFolder::new(&self.shared.settings.folder, id);
        match folder.load()? {
            Some(stored) => Ok(Some(Arc::new(Task::from_stored(self.shared.clone(), folder, stored)))),
            // The log had events when the task was shelved. Taking the task for deleted would drop its changes.
            None if folder.path.exists() => {
                let problem = "it is empty or missing".to_owned();
                Err(Damage { task_id: id, file: folder.log(), line: None, problem }.into())
            }
            None => Ok(None),
        }
    }

    /// There is never more than one of these for a task, so it can be written to.
    pub(crate) fn fetch(&self, id: TaskId) -> Result<Option<Arc<Task>>, OpenError> {
        loop {
            let before = {
                let shelf = self.shelf.read();
                match shelf.shelved.get(&id) {
                    Some(shelved) => *shelved,
                    None => return Ok(shelf.in_memory.get(&id).cloned()),
                }
            };
            let Some(task) = self.peek(id)? else { return Ok(None) };
            let mut shelf = self.shelf.write();
            // Otherwise another call has fetched it meanwhile, and what was read may be out of date.
            if shelf.shelved.get(&id) == Some(&before) {
                shelf.shelved.remove(&id);
                shelf.in_memory.insert(id, task.clone());
                return Ok(Some(task));
            }
        }
    }

    /// A digest of a shelved task's records, as `records_digest` gives it. `None` for a task that is in memory.
    pub fn shelved_records(&self, id: TaskId) -> Option<u64> {
        self.shelf.read().shelved.get(&id).map(|shelved| shelved.records)
    }

    /// Frees the memory of the tasks that nothing uses, and spares the next start their logs. Each is verified first,
    /// since the memory does not show whether something else has changed its file.
    pub fn shelve_unused(&self) {
        if self.task_count() < MIN_TASKS_TO_SHELVE {
            return;
        }
        let rested = (Timestamp::now() - REST_OF_AN_OPEN_TASK).as_microsecond();
        let mut unused: Vec<_> =
            self.shelf.read().in_memory.values().filter(|task| Arc::strong_count(task) == 1).cloned().collect();
        unused.retain(|task| !task.is_open() || task.updated_microseconds() < rested);
        let mut verified = Vec::new();
        for task in unused {
            if task.is_at_rest()
                && task.is_settled()
                && task.sync().is_ok()
                && let Ok(Some(Verified { task: stored, card: Some(card), .. })) = verify(&self.shared, task.id())
            {
                verified.push((stored.end_of_chain(), card));
            }
        }

        let mut shelf = self.shelf.write();
        verified.retain(|(end, card)| {
            let is_unchanged =
                |task: &Arc<Task>| Arc::strong_count(task) == 1 && task.is_at_rest() && task.end_of_chain() == *end;
            shelf.in_memory.get(&card.id).is_some_and(is_unchanged)
        });
        let cards: Vec<_> = verified.into_iter().map(|(_, card)| card).collect();
        shelf.forget(&Vec::from_iter(cards.iter().map(|card| card.id)));
        cards.iter().for_each(|card| shelf.shelve(card));
        drop(shelf);
        Catalog::in_folder(&self.shared.settings.folder).update(cards, &[]);
    }
}
