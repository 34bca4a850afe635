//! Which tasks have changed, for something that keeps an index of them.

use std::collections::HashSet;

use parking_lot::Mutex;

use onputer_base::id::TaskId;

use super::History;

/// The tasks that an index has to look at in order to be up to date.
pub enum Unindexed {
    /// This is given after a start, and after tasks have been deleted.
    All(Vec<TaskId>),
    Changed(Vec<TaskId>),
}

/// The tasks that have changed since the one reader of this feed last looked. `None` stands for all tasks.
#[derive(Default)]
pub(crate) struct Feed(Mutex<Option<HashSet<TaskId>>>);

impl Feed {
    pub fn note(&self, id: TaskId) {
        if let Some(changed) = &mut *self.0.lock() {
            changed.insert(id);
        }
    }

    pub fn reset(&self) {
        *self.0.lock() = None;
    }

    fn take(&self, history: &History) -> Unindexed {
        let changed = self.0.lock().replace(HashSet::new());
        match changed {
            Some(ids) => Unindexed::Changed(ids.into_iter().collect()),
            None => Unindexed::All(history.shelf.read().ids().collect()),
        }
    }
}

impl History {
    /// The tasks with new records of file changes since the last call. There must be only one caller.
    pub fn take_unindexed(&self) -> Unindexed {
        self.shared.with_new_records.take(self)
    }

    /// Makes the next `take_unindexed` give every task.
    pub fn forget_indexed(&self) {
        self.shared.with_new_records.reset();
    }

    /// As `take_unindexed`, for events of any kind.
    pub fn take_eventful(&self) -> Unindexed {
        self.shared.with_new_events.take(self)
    }
}
