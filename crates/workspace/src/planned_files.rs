//! The workspace as it would be after the changes that have been planned so far.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::change::{Node, Side};
use crate::store::{Contents, LARGE_FILE_BYTES};
use crate::transaction::OWNER_MAY_WRITE;
use crate::workspace::StoredNames;
use crate::{Change, FileError, Plan, Workspace, WorkspacePath, fold};

pub struct PlannedFiles<'a> {
    workspace: &'a Workspace,
    /// The same workspace, for the contents that are read from it later.
    shared_workspace: Arc<Workspace>,
    pub plan: Plan,
    slots: BTreeMap<WorkspacePath, Slot>,
    /// How many of the plan's paths have each folded name.
    spellings: HashMap<String, usize>,
    stored_names: StoredNames,
}

struct Slot {
    on_disk: Option<Node>,
    planned: Option<Node>,
    /// Where the planned file is on the disk now, which tells a move from a creation.
    origin: Option<WorkspacePath>,
}

impl<'a> PlannedFiles<'a> {
    pub fn new(workspace: &'a Workspace, contents: Contents, paths: &BTreeSet<WorkspacePath>) -> Self {
        let plan = Plan { contents, ..Plan::default() };
        let mut files = Self {
            workspace,
            shared_workspace: Arc::new(workspace.clone()),
            plan,
            slots: BTreeMap::new(),
            spellings: HashMap::new(),
            stored_names: StoredNames::default(),
        };
        files.tell_apart(paths);
        files
    }

    /// Notes paths that may differ from each other only by case.
    pub fn tell_apart<'p>(&mut self, paths: impl IntoIterator<Item = &'p WorkspacePath>) {
        for path in paths {
            *self.spellings.entry(fold(path.as_str())).or_default() += 1;
        }
    }

    /// The paths below a folder that have been looked at, and at which something is to be.
    pub fn planned_below(&self, folder: &WorkspacePath) -> BTreeSet<WorkspacePath> {
        let start = format!("{}/", folder.as_str());
        let below =
            self.slots.range(WorkspacePath(start.clone())..).take_while(|(path, _)| path.as_str().starts_with(&start));
        below.filter(|(_, slot)| slot.planned.is_some()).map(|(path, _)| path.clone()).collect()
    }

    /// Forgets the changes, but not what has been read.
    pub fn unplanned(mut self) -> Self {
        for (path, slot) in &mut self.slots {
            slot.planned = slot.on_disk.clone();
            slot.origin = slot.on_disk.as_ref().map(|_| path.clone());
        }
        self
    }

    pub fn get(&mut self, path: &WorkspacePath) -> Result<Option<Node>, FileError> {
        if !self.slots.contains_key(path) {
            let on_disk = self.read(path)?;
            let origin = on_disk.as_ref().map(|_| path.clone());
            self.slots.insert(path.clone(), Slot { planned: on_disk.clone(), on_disk, origin });
        }
        Ok(self.slots[path].planned.clone())
    }

    /// Reads what is on the disk at a path. A small file's content is kept in the plan. A large one's stays where it is,
    /// and the commit saves it if it has to.
    fn read(&mut self, path: &WorkspacePath) -> Result<Option<Node>, FileError> {
        // Where case does not count, two names open the same file, and it belongs to the one that the disk spells.
        let has_twin = self.spellings.get(&fold(path.as_str())).is_some_and(|count| *count > 1);
        if has_twin && !self.stored_names.has_exact_case(self.workspace, path) {
            return Ok(None);
        }
        let contents = &mut self.plan.contents;
        let max_bytes = if contents.has_room_to_keep() { LARGE_FILE_BYTES } else { 0 };
        let mut bytes = Vec::new();
        let (node, is_in_memory) = match self.workspace.read_node(path, max_bytes, &mut bytes) {
            Err(FileError::FileTooLarge { .. }) => (self.workspace.node(path)?, false),
            node => (node?, true),
        };
        let Some(mut node) = node else { return Ok(None) };
        node.set_attributes(self.workspace.attributes(path, &node));
        match node.content() {
            Some(hash) if is_in_memory => contents.keep(hash, bytes),
            Some(hash) => contents.note_on_disk(hash, self.shared_workspace.clone().opener(path)),
            None => {}
        }
        Ok(Some(node))
    }

    /// Adds a change to the plan. The change's paths must have been looked at with `get`.
    pub fn apply(&mut self, change: &Change) {
        let mut origin = None;
        if let Some(slot) = change.before.as_ref().and_then(|side| self.slots.get_mut(&side.path)) {
            slot.planned = None;
            origin = slot.origin.take();
        }
        if let Some(Side { path, node }) = &change.after
            && let Some(slot) = self.slots.get_mut(path)
        {
            slot.planned = Some(node.clone());
            slot.origin = origin;
        }
    }

    /// Plans a file with these bytes, whatever is at its path, and gives that change.
    pub fn write(&mut self, path: WorkspacePath, bytes: Vec<u8>, mode: Option<u32>) -> Result<Change, FileError> {
        let node = Node::file(&bytes, mode);
        if let Some(hash) = node.content() {
            self.plan.contents.keep(hash, bytes);
        }
        let present = self.get(&path)?;
        let change = Change::at(path, present, Some(node));
        self.apply(&change);
        Ok(change)
    }

    /// The paths that the plan changes, parents first, each with what is there now and what is to be.
    pub fn differences(&self) -> impl Iterator<Item = (&WorkspacePath, Option<&Node>, Option<&Node>)> {
        let all = self.slots.iter().map(|(path, slot)| (path, slot.on_disk.as_ref(), slot.planned.as_ref()));
        all.filter(|(_, on_disk, planned)| !Node::matches(*on_disk, *planned))
    }

    pub fn on_disk(&self, path: &WorkspacePath) -> Option<&Node> {
        self.slots.get(path)?.on_disk.as_ref()
    }

    pub fn would_be_empty(&self, folder: &WorkspacePath) -> bool {
        self.workspace.would_be_empty(folder, |path| self.slots.get(path).is_some_and(|slot| slot.planned.is_none()))
    }

    /// A change that changes nothing, for each read-only folder in which the plan works. That has the write open it up,
    /// and close it again even after a crash.
    fn read_only_folders(&self) -> Vec<Change> {
        let worked_in: BTreeSet<_> = self.differences().filter_map(|(path, _, _)| path.parents().next()).collect();
        let mut changes = Vec::new();
        for folder in worked_in {
            if let Some(Slot { on_disk, planned, .. }) = self.slots.get(&folder)
                && let Some(Node::Folder { mode: Some(mode), .. }) = on_disk
                && mode & OWNER_MAY_WRITE != OWNER_MAY_WRITE
                && Node::matches(on_disk.as_ref(), planned.as_ref())
            {
                changes.push(Change::at(folder, on_disk.clone(), on_disk.clone()));
            }
        }
        changes
    }

    pub fn into_plan(self) -> Plan {
        let mut changes = Vec::new();
        let mut gone = BTreeMap::new();
        let mut arrivals = Vec::new();
        for (path, on_disk, planned) in self.differences() {
            match (on_disk, planned) {
                (Some(old), Some(new)) if old.is_folder() == new.is_folder() => {
                    changes.push(Change::at(path.clone(), Some(old.clone()), Some(new.clone())));
                }
                _ => {
                    if let Some(old) = on_disk {
                        gone.insert(path, old);
                    }
                    if let Some(new) = planned {
                        arrivals.push((path, new));
                    }
                }
            }
        }
        let side = |(path, node): (&WorkspacePath, &Node)| Side { path: path.clone(), node: node.clone() };
        for (path, node) in arrivals {
            let origin = self.slots[path].origin.as_ref().filter(|origin| *origin != path);
            let before = origin.and_then(|origin| gone.remove_entry(origin));
            changes.push(Change { before: before.map(side), after: Some(side((path, node))) });
        }
        changes.extend(gone.into_iter().map(|old| Change { before: Some(side(old)), after: None }));
        changes.extend(self.read_only_folders());
        changes.sort_by(|left, right| left.path().cmp(&right.path()));
        Plan { changes, ..self.plan }
    }
}
