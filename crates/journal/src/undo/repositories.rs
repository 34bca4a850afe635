//! Git comes back whole or not at all: checking what a plan would make of each repository that it reaches into.

use std::collections::{BTreeSet, HashMap, HashSet};

use onputer_workspace::change::{Node, Reversal};
use onputer_workspace::survey::Folder;
use onputer_workspace::{Change, EntryKind, FileError, PlannedFiles, Workspace, WorkspacePath, is_within, join, split};

use super::error::{Cause, Conflict, UndoError};
use super::git_refs::texts;
use crate::history::History;
use crate::repository::packed_refs::PackedRefs;
use crate::repository::{GitFile, GitPath, PACKED_REFS, StateFiles, index_entries, is_remote_ref, reflog};
use crate::timeline::{ChangeFilter, FoundChain, RecordedChange};

/// The objects that a restored repository's refs and index would name, and that Git may have pruned since.
pub struct NamedObjects {
    /// The top of the working tree.
    pub top: WorkspacePath,
    pub git_folder: String,
    pub ids: BTreeSet<String>,
}

/// One `.git` folder that a plan changes.
pub struct RepositoryCheck<'a, 'w> {
    pub workspace: &'a Workspace,
    pub history: &'a History,
    pub files: &'a mut PlannedFiles<'w>,
    pub git_folder: &'a str,
}

/// The `.git` folders whose state a plan changes.
pub fn changed_repositories(files: &PlannedFiles<'_>) -> BTreeSet<String> {
    let changed =
        files.differences().filter(|(_, on_disk, planned)| !on_disk.or(*planned).is_some_and(Node::is_folder));
    let in_git = changed.filter_map(|(path, ..)| GitPath::of(path.as_str()));
    in_git.filter(|git| git.kind().is_part_of_state()).map(|git| git.git_folder.to_owned()).collect()
}

/// Takes out of the plan the deletion of any object of a repository that stays. One that an undo has brought back
/// may since have come to be needed, by a later commit or by a reflog that has grown and so stays.
pub fn keep_objects(
    workspace: &Workspace,
    files: &mut PlannedFiles<'_>,
    reversals: &mut [Reversal],
) -> Result<(), FileError> {
    for reversal in reversals.iter_mut().filter(|reversal| !reversal.change.is_about_folder()) {
        let Some(git) = GitPath::of(&reversal.path).filter(|git| git.kind() == GitFile::Object) else { continue };
        let path = workspace.stored_path(&reversal.path)?;
        if let (Some(object), None) = (files.on_disk(&path).cloned(), &reversal.change.after)
            && files.get(&workspace.stored_path(&git.beside("HEAD"))?)?.is_some()
        {
            if files.get(&path)?.is_none() {
                files.apply(&Change::at(path, None, Some(object)));
            }
            reversal.change.after = reversal.change.before.clone();
        }
    }
    Ok(())
}

/// The tops of the working trees from whose repositories these changes took a stash entry, a branch or a tag. What that
/// held may now be only in the files. The oldest change comes first. What one call both made and dropped does not count.
pub fn trees_with_dropped_refs<'a>(changes: impl Iterator<Item = &'a RecordedChange>) -> HashSet<&'a str> {
    let mut net_sizes = HashMap::new();
    for entry in changes.filter(|entry| !entry.details.change.is_about_folder()) {
        let [before, after] = entry.details.change.nodes().map(|node| node.map(Node::size));
        let key = (entry.record.id.operation_id, entry.details.path.as_str());
        net_sizes.entry(key).or_insert((before, after)).1 = after;
    }
    let mut trees = HashSet::new();
    for ((_, path), (before, after)) in net_sizes {
        let Some(git) = GitPath::of(path) else { continue };
        let has_dropped = if matches!(git.own_part(), "logs/refs/stash" | PACKED_REFS) {
            after < before
        } else {
            git.ref_name().is_some() && before.is_some() && after.is_none()
        };
        if has_dropped {
            trees.insert(split(git.git_folder).0);
        }
    }
    trees
}

impl RepositoryCheck<'_, '_> {
    /// Why the plan may not be carried out, if there is a reason. If the plan removes the repository, a submodule or a
    /// linked worktree, what is left of it is added to the plan and to `reversals`.
    pub fn run(
        &mut self,
        heads: &[RecordedChange],
        reversals: &mut Vec<Reversal>,
    ) -> Result<Option<Conflict>, UndoError> {
        let git_folder = self.git_folder;
        let conflict = |cause| Ok(Some(Conflict::new(git_folder, cause)));
        let on_disk = self.paths_on_disk(git_folder, |kind| kind != GitFile::Object)?;
        if let Some(lock) = on_disk.iter().find(|path| GitFile::of(path.as_str()) == Some(GitFile::Transient)) {
            let lock_file = Some(lock.to_string());
            return Ok(Some(Conflict { lock_file, ..Conflict::new(git_folder, Cause::GitIsBusy) }));
        }
        let state = self.planned_state(&on_disk)?;
        let mut removed_folders = vec![git_folder.to_owned()];
        if !state.is_empty(&self.files.plan.contents) {
            let digest = state.digest(&self.files.plan.contents);
            if !self.recorded_chains()?.iter().any(|found| found.first.details.repository_states.contains(&digest)) {
                return conflict(Cause::GitHasMovedOn);
            }
            let made = self.commits_made_by(heads);
            if !made.is_empty() && !self.ids_known_to_remotes(&on_disk)?.is_disjoint(&made) {
                return conflict(Cause::Pushed);
            }
            removed_folders = self.folders_that_lose_their_head();
        }
        for folder in removed_folders {
            if self.has_commits_of_others(&folder, &on_disk, heads)? {
                return conflict(Cause::GitHasMovedOn);
            }
            self.sweep(&folder, reversals)?;
        }
        Ok(None)
    }

    /// `None` if the plan restores a pack of objects, or names none that it does not restore and that the repository
    /// does not name now.
    pub fn named_objects(&self) -> Option<NamedObjects> {
        let (mut planned_ids, mut present_ids) = (BTreeSet::new(), BTreeSet::new());
        for (path, on_disk, planned) in self.files.differences() {
            let Some(git) = self.git_path(path.as_str()) else {
                continue;
            };
            let is_own_ref =
                ["refs/", "logs/refs/", "HEAD", PACKED_REFS].iter().any(|start| git.inner.starts_with(start));
            match git.kind() {
                GitFile::Object if planned.is_some() && git.inner.ends_with(".pack") => return None,
                GitFile::Object if planned.is_some() => {
                    present_ids.extend(git.inner.strip_prefix("objects/").map(|name| name.replace('/', "")));
                }
                GitFile::Index if git.inner == "index" => {
                    planned_ids.extend(self.staged_ids(planned));
                    present_ids.extend(self.staged_ids(on_disk));
                }
                GitFile::State if is_own_ref => {
                    planned_ids.extend(object_ids(&self.text(planned)));
                    present_ids.extend(object_ids(&self.text(on_disk)));
                }
                _ => {}
            }
        }
        let ids: BTreeSet<_> = planned_ids.difference(&present_ids).cloned().collect();
        let top = match split(self.git_folder).0 {
            "" => WorkspacePath::default(),
            top => self.workspace.stored_path(top).ok()?,
        };
        if ids.is_empty() { None } else { Some(NamedObjects { top, git_folder: self.git_folder.to_owned(), ids }) }
    }

    /// The files and folders of these kinds, parents first.
    fn paths_on_disk(&self, top: &str, is_wanted: impl Fn(GitFile) -> bool) -> Result<Vec<WorkspacePath>, FileError> {
        let mut paths = Vec::new();
        let top = self.workspace.stored_path(top)?;
        let mut folders =
            if self.workspace.node(&top)?.is_some_and(|node| node.is_folder()) { vec![top] } else { Vec::new() };
        while let Some(folder) = folders.pop() {
            let listed = Folder::open(self.workspace, folder.as_str()).and_then(|open| open.list(|_| true));
            for seen in listed.map_err(FileError::io(folder.as_str()))? {
                let path = self.workspace.stored_path(&join(folder.as_str(), &seen.name))?;
                if seen.kind == EntryKind::Special || !GitFile::of(path.as_str()).is_some_and(&is_wanted) {
                    continue;
                }
                if seen.kind == EntryKind::Directory {
                    folders.push(path.clone());
                }
                paths.push(path);
            }
        }
        Ok(paths)
    }

    fn planned_state(&mut self, on_disk: &[WorkspacePath]) -> Result<StateFiles, FileError> {
        let mut paths = self.files.planned_below(&self.workspace.stored_path(self.git_folder)?);
        paths.extend(on_disk.iter().cloned());
        let mut state = StateFiles::default();
        for path in &paths {
            if let Some(git) = GitPath::of(path.as_str()).filter(|git| git.kind().is_part_of_state()) {
                state.set(git, self.files.get(path)?.as_ref().and_then(Node::content));
            }
        }
        Ok(state)
    }

    fn recorded_chains(&self) -> Result<Vec<FoundChain>, UndoError> {
        let filter = ChangeFilter { path: Some(self.git_folder.to_owned()), ..ChangeFilter::default() };
        Ok(self.history.changes(self.workspace.key(), |view| view.find(&filter))?)
    }

    /// The path, if it lies in this `.git` folder.
    fn git_path<'p>(&self, path: &'p str) -> Option<GitPath<'p>> {
        GitPath::of(path).filter(|git| git.git_folder == self.git_folder)
    }

    /// Those of submodules and linked worktrees.
    fn folders_that_lose_their_head(&self) -> Vec<String> {
        let mut folders = Vec::new();
        for (path, _, planned) in self.files.differences() {
            let is_inner_head = |git: GitPath<'_>| git.own_part() == "HEAD" && git.inner != "HEAD";
            if planned.is_none() && self.git_path(path.as_str()).is_some_and(is_inner_head) {
                folders.push(split(path.as_str()).0.to_owned());
            }
        }
        folders
    }

    /// Whether a reflog that the plan leaves in a folder names a commit that no command is known to have led to. The
    /// owner may have made one and gone back, and then the log is the only way to it.
    fn has_commits_of_others(
        &mut self,
        folder: &str,
        on_disk: &[WorkspacePath],
        heads: &[RecordedChange],
    ) -> Result<bool, UndoError> {
        let mut ids = HashSet::new();
        for path in on_disk.iter().filter(|path| is_within(path.as_str(), folder)) {
            if self.git_path(path.as_str()).is_some_and(GitPath::is_own_reflog) {
                let node = self.files.get(path)?;
                ids.extend(
                    reflog::entries(&self.text(node.as_ref())).filter_map(|entry| entry.new_id).map(str::to_owned),
                );
            }
        }
        if ids.is_empty() {
            return Ok(false);
        }
        let recorded = self.recorded_chains()?;
        let certain = recorded.iter().map(|found| &found.first).filter(|first| first.details.doubt.is_none());
        for change in certain.chain(heads) {
            if self.git_path(&change.details.path).is_some_and(GitPath::is_own_reflog) {
                let [before, after] = texts(self.history, change);
                for id in reflog::added_entries(&before, &after).filter_map(|entry| entry.new_id) {
                    ids.remove(id);
                }
            }
        }
        Ok(!ids.is_empty())
    }

    /// A folder with no HEAD is no repository, so the objects that no change of its own removes go as well. The config
    /// and the hooks may be the owner's, and stay.
    fn sweep(&mut self, folder: &str, reversals: &mut Vec<Reversal>) -> Result<(), FileError> {
        for path in self.paths_on_disk(folder, |_| true)?.into_iter().rev() {
            let Some(node) = self.files.get(&path)? else { continue };
            if node.is_folder() || GitFile::of(path.as_str()) != Some(GitFile::Setting) {
                let change = Change::at(path.clone(), Some(node), None);
                self.files.apply(&change);
                reversals.push(Reversal {
                    of: None,
                    is_of_command: true,
                    path: path.to_string(),
                    change: change.plain(),
                });
            }
        }
        Ok(())
    }

    /// The commits that these changes added to the log of a HEAD as newly made.
    fn commits_made_by(&self, heads: &[RecordedChange]) -> HashSet<String> {
        let mut made = HashSet::new();
        for head in heads.iter().filter(|head| head.details.change.moved_from().is_none()) {
            if self.git_path(&head.details.path).is_some_and(|git| git.own_part() == "logs/HEAD") {
                let [before, after] = texts(self.history, head);
                for entry in reflog::added_entries(&before, &after).filter(|entry| entry.is_of_new_commit()) {
                    made.extend(entry.new_id.map(str::to_owned));
                }
            }
        }
        made
    }

    fn ids_known_to_remotes(&mut self, on_disk: &[WorkspacePath]) -> Result<HashSet<String>, FileError> {
        let mut ids = HashSet::new();
        for path in on_disk {
            let Some(git) = GitPath::of(path.as_str()) else { continue };
            if git.kind() == GitFile::Remote {
                let node = self.files.get(path)?;
                ids.extend(object_ids(&self.text(node.as_ref())));
            } else if git.own_part() == PACKED_REFS {
                let packed = PackedRefs::parse(self.text(self.files.on_disk(path)).as_bytes()).unwrap_or_default();
                ids.extend(packed.ids().filter(|(name, _)| is_remote_ref(name)).map(|(_, id)| id.to_owned()));
            }
        }
        Ok(ids)
    }

    fn staged_ids(&self, index: Option<&Node>) -> Vec<String> {
        let bytes = Node::bytes(index, &self.files.plan.contents).unwrap_or_default();
        index_entries::staged(&bytes)
            .map(|staged| staged.object_ids.iter().map(hex::encode).collect())
            .unwrap_or_default()
    }

    fn text(&self, node: Option<&Node>) -> String {
        String::from_utf8_lossy(&Node::bytes(node, &self.files.plan.contents).unwrap_or_default()).into_owned()
    }
}

/// The ids that begin the lines of a ref, of `packed-refs` or of a reflog.
fn object_ids(text: &str) -> impl Iterator<Item = String> {
    text.lines().flat_map(|line| line.split([' ', '\t']).take(2)).filter_map(reflog::object_id).map(str::to_owned)
}
