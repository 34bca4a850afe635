//! Every task of the history. Those in use are in memory. The others are shelved: only a few bytes tell of each.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use onputer_base::{
    hash::ContentHash,
    id::{OperationId, TaskId},
};

use super::{
    Task,
    catalog::{Card, Traits},
};

/// What is known of any task without reading it.
#[derive(Clone, Copy)]
pub struct Gist {
    pub id: TaskId,
    pub workspace_key: Option<ContentHash>,
    pub traits: Traits,
}

impl Gist {
    pub fn belongs_to(&self, workspace_key: ContentHash) -> bool {
        self.workspace_key == Some(workspace_key)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Shelved {
    traits: Traits,
    pub records: u64,
    /// A place in `Shelf::workspaces`.
    workspace: u32,
}

#[derive(Default)]
pub struct Shelf {
    /// No task is both here and in `shelved`.
    pub in_memory: FxHashMap<TaskId, Arc<Task>>,
    pub shelved: FxHashMap<TaskId, Shelved>,
    workspaces: Vec<ContentHash>,
    /// The calls of the shelved tasks, and perhaps of some that have been read again.
    operations: Vec<(OperationId, TaskId)>,
}

impl Shelf {
    pub fn len(&self) -> usize {
        self.in_memory.len() + self.shelved.len()
    }

    pub fn has(&self, id: TaskId) -> bool {
        self.in_memory.contains_key(&id) || self.shelved.contains_key(&id)
    }

    pub fn ids(&self) -> impl Iterator<Item = TaskId> {
        self.in_memory.keys().chain(self.shelved.keys()).copied()
    }

    pub fn gists(&self) -> impl Iterator<Item = Gist> {
        let in_memory = self.in_memory.values().map(|task| Gist {
            id: task.id(),
            workspace_key: task.workspace_key,
            traits: task.traits(),
        });
        let shelved = self.shelved.iter().map(|(id, shelved)| Gist {
            id: *id,
            workspace_key: Some(self.workspace_of(shelved)),
            traits: shelved.traits,
        });
        in_memory.chain(shelved)
    }

    pub fn workspace_key(&self, id: TaskId) -> Option<ContentHash> {
        match self.shelved.get(&id) {
            Some(shelved) => Some(self.workspace_of(shelved)),
            None => self.in_memory.get(&id)?.workspace_key,
        }
    }

    fn workspace_of(&self, shelved: &Shelved) -> ContentHash {
        self.workspaces[shelved.workspace as usize]
    }

    /// The wanted calls of a workspace, each with its task.
    pub fn operations(
        &self,
        workspace_key: ContentHash,
        is_wanted: impl Fn(OperationId) -> bool,
    ) -> Vec<(OperationId, TaskId)> {
        let is_here = |id| self.shelved.get(&id).is_some_and(|shelved| self.workspace_of(shelved) == workspace_key);
        let mut found: Vec<_> =
            self.operations.iter().copied().filter(|(id, task)| is_wanted(*id) && is_here(*task)).collect();
        for task in self.in_memory.values().filter(|task| task.belongs_to(workspace_key)) {
            let log = task.lock();
            let own = log.state.operations.iter().map(|operation| operation.operation_id);
            found.extend(own.filter(|id| is_wanted(*id)).map(|id| (id, task.id())));
        }
        found
    }

    /// The shelf must not know the task.
    pub fn shelve(&mut self, card: &Card) {
        let known = self.workspaces.iter().position(|key| *key == card.workspace_key);
        let workspace = known.unwrap_or(self.workspaces.len()) as u32;
        if known.is_none() {
            self.workspaces.push(card.workspace_key);
        }
        self.shelved.insert(card.id, Shelved { traits: card.traits, records: card.records, workspace });
        self.operations.extend(card.operations.iter().map(|id| (*id, card.id)));
    }

    pub fn forget(&mut self, ids: &[TaskId]) {
        if ids.is_empty() {
            return;
        }
        for id in ids {
            self.in_memory.remove(id);
            self.shelved.remove(id);
        }
        let ids = FxHashSet::from_iter(ids);
        self.operations.retain(|(_, task)| !ids.contains(task));
        self.in_memory.shrink_to_fit();
    }
}
