//! Planning an undo: reversing chosen changes, the latest first, on top of whatever the files hold now.

mod error;
mod files;
mod folders;
mod merge;
mod selection;
mod trail;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use error::{Conflict, MAX_NAMED_CONFLICTS, UndoError};
pub use selection::{Request, Selection};

use self::{error::Cause, files::Files, trail::Trail};
use crate::{
    change::{Node, RecordId, Reversal, Side},
    hash::ContentHash,
    history::{History, HistoryError},
    store::Contents,
    timeline::Entry,
    workspace::{Change, FileError, Plan, Workspace, WorkspacePath},
};

pub struct Planned {
    pub plan: Plan,
    pub reversals: Vec<Reversal>,
}

impl Planned {
    /// Differs if the undo would do anything else.
    pub fn digest(&self) -> ContentHash {
        let changes: Vec<_> = self.plan.changes.iter().map(Change::plain).collect();
        let reversed: Vec<_> = self.reversals.iter().map(|reversal| reversal.of).collect();
        ContentHash::of(serde_json::to_vec(&(changes, reversed)).expect("these are plain data with string keys"))
    }
}

/// `paths` are the selection's, checked and locked. The caller must hold the store until the plan is recorded.
pub fn plan(
    workspace: &Workspace,
    history: &History,
    contents: Contents,
    Selection { heads, trail, folders, .. }: Selection,
    paths: &BTreeSet<WorkspacePath>,
) -> Result<Planned, UndoError> {
    let mut undo = Undo {
        workspace,
        history,
        files: Files::new(workspace, contents, paths),
        trail,
        loaded: HashSet::new(),
        reversals: Vec::new(),
        conflicts: BTreeMap::new(),
    };
    for head in heads {
        undo.reverse(&head)?;
    }
    let Undo { mut files, mut reversals, mut conflicts, .. } = undo;
    if conflicts.is_empty() {
        let past: HashMap<_, _> =
            folders.into_iter().filter_map(|(path, past)| Some((workspace.stored_path(&path).ok()?, past))).collect();
        for path in folders::settle(&mut files, &past)? {
            conflicts.insert(path.to_string(), Conflict::new(path.as_str(), Cause::Occupied));
        }
    }
    if !conflicts.is_empty() {
        return Err(UndoError::Conflicts(conflicts.into_values().collect()));
    }
    // A change whose file merely looks undone stays in effect: a later change may be what hides it, and that can be
    // undone in turn. But if this undo changes the same file, a repeat would no longer find it looking so.
    let is_idle = |reversal: &Reversal| reversal.change.before == reversal.change.after;
    let active = reversals.iter().filter(|reversal| !is_idle(reversal));
    let touched: HashSet<_> =
        active.flat_map(|reversal| reversal.change.sides()).map(|side| side.path.clone()).collect();
    reversals.retain(|reversal| touched.contains(&reversal.path));
    Ok(Planned { plan: files.into_plan(), reversals })
}

struct Undo<'a> {
    workspace: &'a Workspace,
    history: &'a History,
    files: Files<'a>,
    trail: Trail,
    /// The records whose own contents have been read.
    loaded: HashSet<RecordId>,
    reversals: Vec<Reversal>,
    conflicts: BTreeMap<String, Conflict>,
}

enum Outcome {
    Reversed(Change),
    /// The path already holds what the reversal would give.
    AsBefore(WorkspacePath, Option<Node>),
    Conflict(Conflict),
}

impl Undo<'_> {
    fn reverse(&mut self, head: &Entry) -> Result<(), UndoError> {
        let recorded = &head.facts.change;
        let mut location = head.facts.path.as_str();
        if recorded.after.is_some() && !recorded.is_about_folder() {
            location = self.trail.locate(location, head.moment());
        }
        let location = self.workspace.stored_path(location)?;
        // What an earlier change finds after a conflict says nothing.
        if self.conflicts.contains_key(location.as_str()) {
            return Ok(());
        }
        let current = self.files.get(&location)?;
        let outcome = match (&recorded.before, &recorded.after) {
            (before, after) if before == after => Outcome::AsBefore(location, current),
            (None, Some(after)) => self.reverse_creation(head, location, current, &after.node)?,
            (Some(before), None) => self.reverse_deletion(head, location, current, &before.node)?,
            (Some(before), Some(after)) => self.reverse_update(head, location, current, before, after)?,
            (None, None) => Outcome::AsBefore(location, current),
        };
        let (path, change) = match outcome {
            Outcome::Conflict(conflict) => {
                self.conflicts.insert(conflict.path.clone(), conflict);
                return Ok(());
            }
            Outcome::AsBefore(path, node) => (path.to_string(), Change::at(path, node.clone(), node)),
            Outcome::Reversed(change) => {
                self.files.apply(&change);
                (change.path().map(ToString::to_string).unwrap_or_default(), change)
            }
        };
        let change = change.plain();
        if !change.is_about_folder() {
            self.trail.add(None, (i64::MAX, self.reversals.len() as u32), &change, Some(head.id()));
        }
        self.reversals.push(Reversal { of: head.id(), is_of_command: head.facts.is_of_command, path, change });
        Ok(())
    }

    fn reverse_creation(
        &mut self,
        head: &Entry,
        path: WorkspacePath,
        current: Option<Node>,
        created: &Node,
    ) -> Result<Outcome, UndoError> {
        Ok(match current {
            None => Outcome::AsBefore(path, None),
            Some(current) if current.has_content_of(created) => {
                Outcome::Reversed(Change::at(path, Some(current), None))
            }
            Some(current) if created.is_folder() => Outcome::AsBefore(path, Some(current)),
            Some(current) => {
                let lines = match (self.bytes(head, created), self.bytes(head, &current)) {
                    (Ok(old), Ok(new)) => merge::changed_lines(&old, &new),
                    _ => Vec::new(),
                };
                Outcome::Conflict(Conflict::in_lines(path.as_str(), lines))
            }
        })
    }

    fn reverse_deletion(
        &mut self,
        head: &Entry,
        path: WorkspacePath,
        current: Option<Node>,
        deleted: &Node,
    ) -> Result<Outcome, UndoError> {
        Ok(match current {
            None => {
                self.load(head, deleted)?;
                Outcome::Reversed(Change::at(path, None, Some(deleted.clone())))
            }
            Some(current) if current.has_content_of(deleted) => Outcome::AsBefore(path, Some(current)),
            Some(_) => Outcome::Conflict(Conflict::new(path.as_str(), Cause::Occupied)),
        })
    }

    /// Also reverses a move.
    fn reverse_update(
        &mut self,
        head: &Entry,
        path: WorkspacePath,
        current: Option<Node>,
        before: &Side<String>,
        after: &Side<String>,
    ) -> Result<Outcome, UndoError> {
        let conflict = |path: &str, cause| Ok(Outcome::Conflict(Conflict::new(path, cause)));
        let mut home = path.clone();
        if before.path != after.path {
            if path.as_str() != after.path {
                return conflict(path.as_str(), Cause::Moved);
            }
            home = self.workspace.stored_path(&before.path)?;
            match (self.files.get(&home)?, &current) {
                (None, _) => {}
                (Some(at_home), None) if at_home.has_content_of(&before.node) => {
                    return Ok(Outcome::AsBefore(home, Some(at_home)));
                }
                (Some(_), _) => return conflict(home.as_str(), Cause::Occupied),
            }
        }
        let current = match current {
            Some(current) if current.is_folder() == after.node.is_folder() => current,
            // The mode of a folder that is gone matters to nobody.
            current if after.node.is_folder() => return Ok(Outcome::AsBefore(path, current)),
            Some(_) => return conflict(path.as_str(), Cause::Occupied),
            None => return conflict(path.as_str(), Cause::Deleted),
        };
        let mut node = if current.has_content_of(&before.node) || before.node.has_content_of(&after.node) {
            current.clone()
        } else if current.has_content_of(&after.node) {
            self.load(head, &before.node)?;
            before.node.clone()
        } else if [&before.node, &after.node, &current].iter().all(|node| node.content().is_some()) {
            match merge::merge(
                &self.bytes(head, &after.node)?,
                &self.bytes(head, &current)?,
                &self.bytes(head, &before.node)?,
            ) {
                Ok(bytes) => self.keep(bytes)?,
                Err(lines) => return Ok(Outcome::Conflict(Conflict::in_lines(path.as_str(), lines))),
            }
        } else {
            return conflict(path.as_str(), Cause::Changed);
        };
        if let Node::File { mode, .. } | Node::Folder { mode } = &mut node {
            let is_mode_as_left = after.node.mode().is_none_or(|left| current.mode() == Some(left));
            *mode = if is_mode_as_left { before.node.mode().or(current.mode()) } else { current.mode() };
        }
        Ok(Outcome::Reversed(Change {
            before: Some(Side { path, node: current }),
            after: Some(Side { path: home, node }),
        }))
    }

    fn keep(&mut self, bytes: Vec<u8>) -> Result<Node, FileError> {
        let (sha256, size) = (ContentHash::of(&bytes), bytes.len() as u64);
        self.files.plan.contents.keep(sha256, bytes);
        self.files.plan.check_size().map(|()| Node::File { sha256, size, mode: None })
    }

    /// Makes sure that the plan has the content of one of an entry's sides.
    fn load(&mut self, head: &Entry, node: &Node) -> Result<(), UndoError> {
        let Some(hash) = node.content() else { return Ok(()) };
        let source = head.source();
        let plan = &mut self.files.plan;
        if !plan.contents.has(hash)
            && self.loaded.insert(source)
            && let Some(task) = self.history.any_task(source.task_id)
        {
            task.read_contents(source, |hash, bytes| plan.contents.keep(hash, bytes))?;
            plan.check_size()?;
        }
        if plan.contents.has(hash) {
            Ok(())
        } else {
            Err(HistoryError::OriginalsUnavailable(source.operation_id).into())
        }
    }

    fn bytes(&mut self, head: &Entry, node: &Node) -> Result<Vec<u8>, UndoError> {
        self.load(head, node)?;
        let bytes = Node::bytes(Some(node), &self.files.plan.contents);
        Ok(bytes.map_err(|_| HistoryError::OriginalsUnavailable(head.source().operation_id))?.into_owned())
    }
}
