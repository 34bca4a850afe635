//! The workspaces by their ids. While the server runs, an id never comes to mean another folder.

use std::{ops, path::Path, sync::Arc};

use parking_lot::Mutex;

use crate::{analysis::Index, hash::ContentHash, workspace::Workspace};

#[derive(Clone, Default)]
pub struct Workspaces {
    /// The index is the id. A root that leaves the config keeps its slot, and has it again if it comes back.
    slots: Vec<Slot>,
}

#[derive(Clone)]
struct Slot {
    workspace: Workspace,
    is_configured: bool,
    index: Arc<Index>,
    undoing: Arc<Mutex<()>>,
}

impl Workspaces {
    /// The workspaces that these roots make, and the id of each root. `open` is called for the new ones.
    pub fn with_roots<'a>(
        &self,
        roots: impl Iterator<Item = &'a Path>,
        open: impl Fn(&Path) -> Workspace,
    ) -> (Self, Vec<usize>) {
        let mut slots = self.slots.clone();
        let mut ids = Vec::new();
        for root in roots {
            let workspace = open(root);
            // A root that stays is the folder that it was, even if its path is a link that now leads elsewhere.
            let is_it = |slot: &Slot| {
                slot.workspace.root() == workspace.root()
                    || (slot.is_configured && slot.workspace.given_root() == workspace.given_root())
            };
            match (0..slots.len()).find(|id| !ids.contains(id) && is_it(&slots[*id])) {
                Some(id) => ids.push(id),
                None => {
                    ids.push(slots.len());
                    slots.push(Slot { workspace, is_configured: true, index: Arc::default(), undoing: Arc::default() });
                }
            }
        }
        for (id, slot) in slots.iter_mut().enumerate() {
            slot.is_configured = ids.contains(&id);
            if !slot.is_configured {
                slot.index = Arc::default();
            }
        }
        (Self { slots }, ids)
    }

    /// Gives `None` for an unknown id, and for a workspace that has been removed.
    pub fn get(&self, id: usize) -> Option<&Workspace> {
        self.slots.get(id).filter(|slot| slot.is_configured).map(|slot| &slot.workspace)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Workspace> {
        self.with_ids().map(|(_, workspace)| workspace)
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (usize, &Workspace)> {
        (0..self.slots.len()).filter_map(|id| Some((id, self.get(id)?)))
    }

    /// All workspaces in the order of their ids, including those that have been removed.
    pub fn ever_served(&self) -> impl Iterator<Item = &Workspace> {
        self.slots.iter().map(|slot| &slot.workspace)
    }

    pub fn id_of(&self, key: ContentHash) -> Option<usize> {
        self.with_ids().find(|(_, workspace)| workspace.key() == key).map(|(id, _)| id)
    }

    pub fn code_index(&self, id: usize) -> &Index {
        &self.slots[id].index
    }

    pub fn free_idle_indexes(&self) {
        self.slots.iter().for_each(|slot| slot.index.free_if_idle());
    }

    /// The lock that an undo holds from its start to its end.
    pub fn undoing(&self, id: usize) -> &Mutex<()> {
        &self.slots[id].undoing
    }
}

impl ops::Index<usize> for Workspaces {
    type Output = Workspace;

    fn index(&self, id: usize) -> &Workspace {
        &self.slots[id].workspace
    }
}
