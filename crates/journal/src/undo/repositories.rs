//! Git comes back whole or not at all: checking what a plan would make of each repository that it reaches into.

use std::collections::{BTreeSet, HashSet};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Node, Reversal};
use onputer_workspace::survey::Folder;
use onputer_workspace::{Change, EntryKind, FileError, PlannedFiles, Workspace, WorkspacePath, join, split};

use super::error::{Cause, UndoError};
use crate::history::History;
use crate::repository::{GitFile, GitPath, StateFiles};
use crate::timeline::{ChangeFilter, RecordedChange};

/// The beginnings and the parts of the reflog messages with which Git notes a commit that it has just made.
const COMMITTING_COMMANDS: [&str; 4] = ["commit", "cherry-pick", "revert", "am:"];
const COMMITTING_STEPS: [&str; 6] = ["(pick)", "(reword)", "(squash)", "(fixup)", "(continue)", ": Merge made"];

/// The objects that a restored repository's refs would name, and that Git may have pruned since.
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

impl RepositoryCheck<'_, '_> {
    /// Why the plan may not be carried out, if there is a reason. If the plan removes the repository, what is left of
    /// it is added to the plan and to `reversals`.
    pub fn run(&mut self, heads: &[RecordedChange], reversals: &mut Vec<Reversal>) -> Result<Option<Cause>, UndoError> {
        let on_disk = self.paths_on_disk(|kind| kind != GitFile::Object)?;
        if on_disk.iter().any(|path| GitFile::of(path.as_str()) == Some(GitFile::Transient)) {
            return Ok(Some(Cause::GitIsBusy));
        }
        let state = self.planned_state(&on_disk)?;
        if state.0.is_empty() {
            self.sweep(reversals)?;
            return Ok(None);
        }
        if !self.recorded_states()?.contains(&state.digest(&self.files.plan.contents)) {
            return Ok(Some(Cause::GitHasMovedOn));
        }
        let made = self.commits_made_by(heads);
        if !made.is_empty() && !self.ids_known_to_remotes(&on_disk)?.is_disjoint(&made) {
            return Ok(Some(Cause::Pushed));
        }
        Ok(None)
    }

    /// `None` if the plan restores objects too, or names none that the repository does not name now.
    pub fn named_objects(&self) -> Option<NamedObjects> {
        let (mut planned_ids, mut present_ids) = (BTreeSet::new(), BTreeSet::new());
        for (path, on_disk, planned) in self.files.differences() {
            let Some(git) = GitPath::of(path.as_str()).filter(|git| git.git_folder == self.git_folder) else {
                continue;
            };
            let is_own_ref =
                ["refs/", "logs/refs/", "HEAD", "packed-refs"].iter().any(|start| git.inner.starts_with(start));
            match git.kind() {
                GitFile::Object if planned.is_some() => return None,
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
    fn paths_on_disk(&self, is_wanted: impl Fn(GitFile) -> bool) -> Result<Vec<WorkspacePath>, FileError> {
        let mut paths = Vec::new();
        let top = self.workspace.stored_path(self.git_folder)?;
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

    fn recorded_states(&self) -> Result<HashSet<ContentHash>, UndoError> {
        let filter = ChangeFilter { path: Some(self.git_folder.to_owned()), ..ChangeFilter::default() };
        let found = self.history.changes(self.workspace.key(), |view| view.find(&filter))?;
        Ok(found.into_iter().flat_map(|found| found.first.details.repository_states).collect())
    }

    /// A folder with no HEAD is no repository, so the objects that no change of its own removes go as well. The config
    /// and the hooks may be the owner's, and stay.
    fn sweep(&mut self, reversals: &mut Vec<Reversal>) -> Result<(), FileError> {
        for path in self.paths_on_disk(|_| true)?.into_iter().rev() {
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

    /// The commits that these changes added to the log of HEAD as newly made.
    fn commits_made_by(&self, heads: &[RecordedChange]) -> HashSet<String> {
        let log = join(self.git_folder, "logs/HEAD");
        let mut made = HashSet::new();
        for head in heads.iter().filter(|head| head.details.path == log && head.details.change.moved_from().is_none()) {
            let [before, after] = [&head.details.change.before, &head.details.change.after].map(|side| {
                let bytes = side.as_ref().and_then(|side| self.history.bytes_of(head, &side.node));
                String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
            });
            for line in after.strip_prefix(&before).unwrap_or_default().lines() {
                let message = line.split_once('\t').map_or("", |(_, message)| message);
                if COMMITTING_COMMANDS.iter().any(|command| message.starts_with(command))
                    || COMMITTING_STEPS.iter().any(|step| message.contains(step))
                {
                    made.extend(line.split(' ').nth(1).map(str::to_owned));
                }
            }
        }
        made
    }

    fn ids_known_to_remotes(&mut self, on_disk: &[WorkspacePath]) -> Result<HashSet<String>, FileError> {
        let mut ids = HashSet::new();
        for path in on_disk.iter().filter(|path| GitFile::of(path.as_str()) == Some(GitFile::Remote)) {
            let node = self.files.get(path)?;
            ids.extend(object_ids(&self.text(node.as_ref())));
        }
        Ok(ids)
    }

    fn text(&self, node: Option<&Node>) -> String {
        String::from_utf8_lossy(&Node::bytes(node, &self.files.plan.contents).unwrap_or_default()).into_owned()
    }
}

/// The ids that begin the lines of a ref, of `packed-refs` or of a reflog.
fn object_ids(text: &str) -> impl Iterator<Item = String> {
    let is_id = |word: &&str| {
        matches!(word.len(), 40 | 64)
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && word.bytes().any(|byte| byte != b'0')
    };
    text.lines().flat_map(|line| line.split([' ', '\t']).take(2)).filter(is_id).map(str::to_owned)
}
