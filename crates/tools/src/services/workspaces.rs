//! The workspaces by their ids.

use std::collections::BTreeMap;
use std::ops;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use onputer_base::access::Caller;
use onputer_base::hash::ContentHash;
use onputer_code::analysis::Index;
use onputer_workspace::Workspace;
use parking_lot::Mutex;

use super::WorkspaceIds;

/// The id in a call of a tool that takes no workspace. Such a tool works even while the server has none.
pub const NO_WORKSPACE_ID: usize = usize::MAX;

/// What such a call has for its workspace. Its root is no folder, so nothing can be opened in it.
static NO_WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| Workspace::new(Path::new(""), &Arc::default()));

#[derive(Clone, Default)]
pub struct Workspaces {
    /// A root that leaves the config keeps its slot until the server ends, since calls in it may still be under way.
    slots: BTreeMap<usize, Slot>,
}

#[derive(Clone)]
struct Slot {
    workspace: Workspace,
    for_the_owner: Workspace,
    is_configured: bool,
    index: Arc<Index>,
    undoing: Arc<Mutex<()>>,
}

impl Workspaces {
    /// The workspaces that take the place of these, and the id of each of `roots`.
    pub fn with_roots(&self, roots: Vec<Workspace>, numbering: &WorkspaceIds) -> (Self, Vec<usize>) {
        let mut slots = self.slots.clone();
        let mut ids = Vec::new();
        for workspace in roots {
            // A root that stays is the folder that it was, even if its path is a link that now leads elsewhere.
            let stays = self.with_ids().find(|(id, known)| {
                !ids.contains(id) && (known.given_root() == workspace.given_root() || known.root() == workspace.root())
            });
            let id = match stays {
                Some((id, _)) => id,
                None => numbering.assign(&workspace, &ids),
            };
            ids.push(id);
            let for_the_owner = workspace.for_the_owner();
            let new =
                Slot { workspace, for_the_owner, is_configured: true, index: Arc::default(), undoing: Arc::default() };
            slots.entry(id).or_insert(new);
        }
        for (id, slot) in &mut slots {
            slot.is_configured = ids.contains(id);
            if !slot.is_configured {
                slot.index = Arc::default();
            }
        }
        (Self { slots }, ids)
    }

    /// Gives `None` for an unknown id, and for a workspace that has been removed.
    pub fn get(&self, id: usize) -> Option<&Workspace> {
        self.slots.get(&id).filter(|slot| slot.is_configured).map(|slot| &slot.workspace)
    }

    /// A workspace as it is open to a caller. There has to be one with that id, unless it is `NO_WORKSPACE_ID`.
    pub fn as_open_to(&self, caller: &Caller, id: usize) -> &Workspace {
        if id == NO_WORKSPACE_ID {
            return &NO_WORKSPACE;
        }
        let slot = &self.slots[&id];
        if caller.is_in_person { &slot.for_the_owner } else { &slot.workspace }
    }

    /// A workspace in which only the server's own files are denied, for an undo. There has to be one with that id.
    pub fn with_private_files(&self, id: usize) -> &Workspace {
        &self.slots[&id].for_the_owner
    }

    pub fn iter(&self) -> impl Iterator<Item = &Workspace> {
        self.with_ids().map(|(_, workspace)| workspace)
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (usize, &Workspace)> {
        self.slots.keys().filter_map(|id| Some((*id, self.get(*id)?)))
    }

    /// The workspaces of this run with their ids, including those that have been removed.
    pub fn served_in_this_run(&self) -> impl Iterator<Item = (usize, &Workspace)> {
        self.slots.iter().map(|(id, slot)| (*id, &slot.workspace))
    }

    pub fn id_of(&self, key: ContentHash) -> Option<usize> {
        self.with_ids().find(|(_, workspace)| workspace.key() == key).map(|(id, _)| id)
    }

    pub fn code_index(&self, id: usize) -> &Index {
        &self.slots[&id].index
    }

    pub fn free_idle_indexes(&self) {
        self.slots.values().for_each(|slot| slot.index.free_if_idle());
    }

    /// The lock that an undo holds from its start to its end.
    pub fn undoing(&self, id: usize) -> &Mutex<()> {
        &self.slots[&id].undoing
    }
}

impl ops::Index<usize> for Workspaces {
    type Output = Workspace;

    fn index(&self, id: usize) -> &Workspace {
        &self.slots[&id].workspace
    }
}
