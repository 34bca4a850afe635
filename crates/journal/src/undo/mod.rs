//! Planning an undo: reversing chosen changes, the latest first, on top of whatever the files hold now.

mod earlier_versions;
mod error;
mod file_moves;
mod folder_chains;
mod folders;
mod interleaved_chains;
mod merge;
mod planner;
mod selection;
mod set_aside;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{ChangeId, Reversal};
use onputer_workspace::store::Contents;
use onputer_workspace::{Change, Plan, PlannedFiles, Workspace, WorkspacePath};

use self::error::Cause;
use self::planner::UndoPlanner;
use self::set_aside::SetAside;
use crate::history::History;
use crate::timeline::RecordedChange;

pub use error::{Conflict, MAX_NAMED_CONFLICTS, UndoError};
pub use selection::{Selection, UndoRequest};

pub struct Planned {
    pub plan: Plan,
    pub reversals: Vec<Reversal>,
}

impl Planned {
    /// A hash of the plan, which differs if the undo would do anything else.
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
    Selection { heads, moves, interleaved, folders, .. }: Selection,
    paths: &BTreeSet<WorkspacePath>,
) -> Result<Planned, UndoError> {
    let mut undo = UndoPlanner::new(workspace, history, PlannedFiles::new(workspace, contents, paths), &moves);
    let mut aside = SetAside::default();
    for head in &heads {
        aside.make_way(workspace, &mut undo.files, head);
        undo.reverse(head)?;
        aside.put_back(&mut undo.files)?;
    }
    // Where reversing the heads has not led a group back to its beginning, the plan starts again, and that group's
    // links are retraced one by one.
    let missed: Vec<_> = interleaved.iter().filter(|group| undo.has_missed_beginning_of(group)).collect();
    let retraced: HashSet<_> = missed.iter().flat_map(|group| &group.links).map(RecordedChange::id).collect();
    if !missed.is_empty() {
        undo = UndoPlanner::new(workspace, history, undo.files.unplanned(), &moves);
        aside = SetAside::default();
        let links = missed.iter().flat_map(|group| &group.links);
        let mut steps: Vec<_> = heads.iter().filter(|head| !retraced.contains(&head.id())).chain(links).collect();
        steps.sort_by_key(|step| Reverse(step.moment()));
        for step in steps {
            aside.make_way(workspace, &mut undo.files, step);
            if retraced.contains(&step.id()) {
                undo.retrace(step)?
            } else {
                undo.reverse(step)?
            }
            aside.put_back(&mut undo.files)?;
        }
    }
    let UndoPlanner { mut files, mut reversals, mut conflicts, .. } = undo;
    let past: HashMap<_, _> =
        folders.into_iter().filter_map(|(path, past)| Some((workspace.stored_path(&path).ok()?, past))).collect();
    let first_states = folder_chains::first_states(workspace, history, &heads)?;
    let mut obstacles = aside.settle(&mut files, &first_states, &past)?;
    if conflicts.is_empty() && obstacles.is_empty() {
        folder_chains::restore(&mut files, &first_states)?;
        obstacles = folders::settle(&mut files, &past)?;
    }
    for path in obstacles {
        conflicts.entry(path.to_string()).or_insert_with(|| Conflict::new(path.as_str(), Cause::Occupied));
    }
    if !conflicts.is_empty() {
        return Err(UndoError::Conflicts(conflicts.into_values().collect()));
    }
    drop_idle_reversals(&mut reversals, &retraced);
    Ok(Planned { plan: files.into_plan(), reversals })
}

/// A change whose file merely looks undone stays in effect: a later change may be what hides it, and that can be
/// undone in turn. But if this undo changes the same file, a repeat would no longer find it looking so.
fn drop_idle_reversals(reversals: &mut Vec<Reversal>, retraced: &HashSet<ChangeId>) {
    let active = reversals.iter().filter(|reversal| !reversal.change.is_idle());
    let touched: HashSet<_> =
        active.flat_map(|reversal| reversal.change.sides()).map(|side| side.path.clone()).collect();
    reversals.retain(|reversal| touched.contains(&reversal.path) || retraced.contains(&reversal.of));
}
