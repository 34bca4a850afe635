//! Planning an undo: reversing chosen changes, the latest first, on top of whatever the files hold now.

mod earlier_copies;
mod earlier_versions;
mod error;
mod file_moves;
mod folder_chains;
mod folders;
mod git_refs;
mod interleaved_chains;
mod merge;
mod mixed_changes;
mod planner;
mod repositories;
mod selected_files;
mod selection;
mod set_aside;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{ChangeId, Node, Reversal};
use onputer_workspace::store::Contents;
use onputer_workspace::{
    Change, FileError, Plan, PlannedFiles, Workspace, WorkspacePath, databases, is_within, private_top,
};

use self::git_refs::RefChanges;
use self::planner::UndoPlanner;
use self::repositories::{RepositoryCheck, changed_repositories, keep_objects};
use self::set_aside::SetAside;
use crate::history::History;
use crate::repository::GitPath;
use crate::timeline::RecordedChange;

pub use earlier_copies::{EarlierCopy, earlier_copies};
pub use error::{Cause, Conflict, ConflictKind, MAX_NAMED_CONFLICTS, UndoError};
pub use repositories::{NamedObjects, trees_with_dropped_refs};
pub use selected_files::SelectedFiles;
pub use selection::{Hesitation, Selection, UndoRequest};

pub struct Planned {
    pub plan: Plan,
    pub reversals: Vec<Reversal>,
    pub named_objects: Vec<NamedObjects>,
    merged: HashSet<WorkspacePath>,
}

impl Planned {
    /// A hash of the plan, which differs if the undo would do anything else. A private file's content is left out, since
    /// a short secret could be guessed from it.
    pub fn digest(&self, workspace: &Workspace) -> ContentHash {
        let mut sides = Vec::new();
        for change in &self.plan.changes {
            let is_private = change.sides().any(|side| private_top(workspace.root(), side.path.as_str()).is_some());
            let contents = if is_private { [None, None] } else { self.contents_to_digest(change) };
            for (side, content) in [&change.before, &change.after].into_iter().zip(contents) {
                sides.push(side.as_ref().map(|side| (side.path.as_str(), content, side.node.mode())));
            }
        }
        let reversed: Vec<_> = self.reversals.iter().map(|reversal| reversal.of).collect();
        let discarded = Vec::from_iter(self.plan.discarded.iter().map(WorkspacePath::as_str));
        ContentHash::of(serde_json::to_vec(&(sides, reversed, discarded)).expect("these are plain data"))
    }

    /// Of a merged file, the end that stays as it is does not count. A log may grow faster than anyone can confirm.
    fn contents_to_digest(&self, change: &Change) -> [Option<ContentHash>; 2] {
        let nodes = change.nodes();
        if change.path().is_some_and(|path| self.merged.contains(path))
            && let [Ok(old), Ok(new)] = nodes.map(|node| Node::bytes(node, &self.plan.contents))
        {
            let shared_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
            return [old, new].map(|bytes| Some(ContentHash::of(&bytes[..bytes.len() - shared_end])));
        }
        nodes.map(|node| node?.content())
    }
}

/// `paths` are the selection's and the copies', checked. The caller must hold the store until the plan is recorded.
pub fn plan(
    workspace: &Workspace,
    history: &History,
    contents: Contents,
    Selection { heads, moves, interleaved, folders, left_in_doubt, .. }: &Selection,
    copies: &[EarlierCopy],
    paths: &BTreeSet<WorkspacePath>,
) -> Result<Planned, UndoError> {
    let mut undo = UndoPlanner::new(workspace, history, PlannedFiles::new(workspace, contents, paths), moves);
    undo.read_displaced_files(heads);
    let mut aside = SetAside::default();
    let refs = RefChanges { workspace, history };
    for head in heads {
        refs.lay_out_as_left(&mut undo.files, head)?;
        aside.make_way(workspace, &mut undo.files, head);
        undo.reverse(head)?;
        aside.put_back(&mut undo.files)?;
    }
    // Where reversing the heads has not led a group back to its beginning, the plan starts again, and that group's
    // links are retraced one by one.
    let missed: Vec<_> = interleaved.iter().filter(|group| undo.has_missed_beginning_of(group)).collect();
    let retraced: HashSet<_> = missed.iter().flat_map(|group| &group.links).map(RecordedChange::id).collect();
    if !missed.is_empty() {
        undo = UndoPlanner::new(workspace, history, undo.files.unplanned(), moves);
        aside = SetAside::default();
        let links = missed.iter().flat_map(|group| &group.links);
        let mut steps: Vec<_> = heads.iter().filter(|head| !retraced.contains(&head.id())).chain(links).collect();
        steps.sort_by_key(|step| Reverse(step.moment()));
        for step in steps {
            refs.lay_out_as_left(&mut undo.files, step)?;
            aside.make_way(workspace, &mut undo.files, step);
            if retraced.contains(&step.id()) {
                undo.retrace(step)?
            } else {
                undo.reverse(step)?
            }
            aside.put_back(&mut undo.files)?;
        }
    }
    for copy in copies {
        undo.restore_as_copy(copy)?;
    }
    let UndoPlanner { mut files, mut reversals, mut conflicts, merged, .. } = undo;
    let past: HashMap<_, _> =
        folders.iter().filter_map(|(path, past)| Some((workspace.stored_path(path).ok()?, *past))).collect();
    let first_states = folder_chains::first_states(workspace, history, heads)?;
    keep_objects(workspace, &mut files, &mut reversals)?;
    let mut obstacles = aside.settle(&mut files, &first_states, &past)?;
    add_torn_databases(workspace, &mut files, &mut conflicts)?;
    let mut named_objects = Vec::new();
    for git_folder in changed_repositories(&files) {
        let mut check = RepositoryCheck { workspace, history, files: &mut files, git_folder: &git_folder };
        match check.run(heads, &mut reversals)? {
            Some(conflict) => drop(conflicts.insert(git_folder.clone(), conflict)),
            None => named_objects.extend(check.named_objects()),
        }
    }
    if conflicts.is_empty() && obstacles.is_empty() {
        folder_chains::restore(&mut files, &first_states)?;
        obstacles = folders::settle(&mut files, &past)?;
    }
    for path in obstacles {
        conflicts.entry(path.to_string()).or_insert_with(|| Conflict::new(path.as_str(), Cause::Occupied));
    }
    if !conflicts.is_empty() {
        let mut conflicts = by_repository(conflicts);
        for conflict in conflicts.iter_mut().take(MAX_NAMED_CONFLICTS) {
            conflict.has_uncertain_changes = left_in_doubt.iter().any(|(hesitation, entry)| {
                *hesitation == Hesitation::Uncertain && is_within(&entry.details.path, &conflict.path)
            });
            if conflict.cause == Cause::GitHasMovedOn {
                conflict.earlier_commits = refs.earlier_commits(heads, &conflict.path);
            }
        }
        return Err(UndoError::Conflicts(conflicts));
    }
    drop_idle_reversals(&mut reversals, &retraced);
    Ok(Planned { plan: Plan { may_free_room_first: true, ..files.into_plan() }, reversals, named_objects, merged })
}

/// An earlier version of a database would be ruined by a journal that belongs to the present one, and the rows in a
/// journal are lost without their database.
fn add_torn_databases(
    workspace: &Workspace,
    files: &mut PlannedFiles<'_>,
    conflicts: &mut BTreeMap<String, Conflict>,
) -> Result<(), FileError> {
    let restored = files.differences().filter(|(path, ..)| databases::has_database_name(path.as_str()));
    let restored: Vec<_> = restored.map(|(path, ..)| path.to_string()).collect();
    for database in restored {
        for ending in databases::JOURNAL_ENDINGS {
            let journal = workspace.stored_path(&format!("{database}{ending}"))?;
            let planned = files.get(&journal)?;
            if planned.as_ref().is_some_and(|node| node.size() > 0) && planned.as_ref() == files.on_disk(&journal) {
                conflicts.insert(database.clone(), Conflict::new(&database, Cause::Changed));
            }
        }
    }
    Ok(())
}

/// Whatever stands in the way inside a `.git` folder is one conflict, of that folder.
fn by_repository(conflicts: BTreeMap<String, Conflict>) -> Vec<Conflict> {
    let mut joined = BTreeMap::new();
    for (path, conflict) in conflicts {
        match GitPath::of(&path) {
            Some(git) if !git.inner.is_empty() => {
                let moved_on = Conflict::new(git.git_folder, Cause::GitHasMovedOn);
                joined.entry(git.git_folder.to_owned()).or_insert(moved_on);
            }
            _ => drop(joined.insert(path, conflict)),
        }
    }
    joined.into_values().collect()
}

/// A change whose file merely looks undone stays in effect: a later change may be what hides it, and that can be
/// undone in turn. But if this undo changes the same file, a repeat would no longer find it looking so.
fn drop_idle_reversals(reversals: &mut Vec<Reversal>, retraced: &HashSet<ChangeId>) {
    let active = reversals.iter().filter(|reversal| !reversal.change.is_idle());
    let touched: HashSet<_> =
        active.flat_map(|reversal| reversal.change.sides()).map(|side| side.path.clone()).collect();
    // The files of a repository count as one, so that none of them is left over as still in effect.
    let git_folder = |path: &str| GitPath::of(path).map(|git| git.git_folder.to_owned());
    let touched_repositories: HashSet<_> = touched.iter().filter_map(|path| git_folder(path)).collect();
    reversals.retain(|reversal| {
        touched.contains(&reversal.path)
            || reversal.of.is_some_and(|of| retraced.contains(&of))
            || git_folder(&reversal.path).is_some_and(|folder| touched_repositories.contains(&folder))
    });
}
