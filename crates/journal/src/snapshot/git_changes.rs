//! Which of the changes in `.git` folders are recorded, and the states that they lead from and to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Change, Node};
use onputer_workspace::store::Contents;
use onputer_workspace::{Stamp, canonical, join, repository_top};

use super::baseline::Baseline;
use super::changes::Observed;
use crate::repository::{GitFile, GitPath, StateFiles, staged_digest};

/// Drops the changes that no undo should take back, and gives the states of each repository that is left with some.
/// `baseline` is the one after the changes.
pub fn sift(observed: &mut Observed, baseline: &Baseline, contents: &Contents) -> BTreeMap<String, [ContentHash; 2]> {
    observed.changes.retain(|change| is_worth_recording(change, contents));
    let mut changed_folders = BTreeSet::new();
    for step in observed.changes.iter().flat_map(Change::steps) {
        if let Some(git) = GitPath::of(step.path)
            && (git.kind() != GitFile::Incidental || step.after.is_none())
        {
            changed_folders.insert(git.git_folder.to_owned());
        }
    }
    let is_of_changed_folder =
        |path: &str| GitPath::of(path).is_none_or(|git| changed_folders.contains(git.git_folder));
    observed.changes.retain(|change| change.sides().any(|side| is_of_changed_folder(&side.path)));
    observed.not_saved.retain(|path, unsaved| unsaved.is_loss || GitPath::of(path).is_none());

    let mut states = BTreeMap::new();
    for git_folder in changed_folders {
        // A repository that has lost a part has no state to go back to.
        if observed.not_saved.keys().any(|path| GitPath::of(path).is_some_and(|git| git.git_folder == git_folder)) {
            continue;
        }
        let mut after = state_files(baseline, &git_folder);
        let mut before = after.clone();
        for step in observed.changes.iter().flat_map(Change::steps).filter(|step| !step.is_about_folder()) {
            if let Some(git) = GitPath::of(step.path).filter(|git| git.git_folder == git_folder) {
                before.set(git, step.before.and_then(Node::content));
                after.set(git, step.after.and_then(Node::content));
            }
        }
        states.insert(git_folder, [before.digest(contents), after.digest(contents)]);
    }
    states
}

fn is_worth_recording(change: &Change<String>, contents: &Contents) -> bool {
    let Some(after) = &change.after else { return true };
    let before = change.before.as_ref().and_then(|before| before.node.content());
    match (GitFile::of(&after.path), before, after.node.content()) {
        _ if change.moved_from().is_some() => true,
        (Some(GitFile::Object), ..) => before.is_some(),
        (Some(GitFile::Remote), ..) => false,
        (Some(GitFile::Index), Some(before), Some(after)) => {
            staged_digest(before, contents) != staged_digest(after, contents)
        }
        _ => true,
    }
}

fn state_files(baseline: &Baseline, git_folder: &str) -> StateFiles {
    let mut files = StateFiles::default();
    let mut folders = vec![git_folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let Some(listing) = baseline.listings.get(&folder) else { continue };
        for (name, entry) in &listing.entries {
            let path = join(&folder, name);
            let Some(git) = GitPath::of(&path).filter(|git| git.kind() != GitFile::Object) else { continue };
            if entry.is_listed_folder() {
                folders.push(path);
            } else {
                files.set(git, entry.node().and_then(Node::content));
            }
        }
    }
    files
}

/// The reflogs, if the root is a part of a repository whose data lies outside it. No undo reaches that data, but the logs
/// show that it has changed.
pub struct OutsideLogs {
    head: PathBuf,
    /// The folder of the logs of the branches and the stash.
    refs: PathBuf,
    head_stamp: Option<Stamp>,
    stash_bytes: u64,
    branches: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutsideChange {
    /// HEAD has moved or the stash has grown, which puts nothing at stake.
    Harmless,
    /// A branch or an entry of the stash is gone.
    DroppedRef,
}

impl OutsideLogs {
    pub fn of(root: &Path) -> Option<Self> {
        let git_folder = outside_git_folder(root)?;
        // A linked worktree's folder lies in `worktrees`, and shares the refs.
        let shared = if git_folder.join("commondir").exists() { git_folder.join("../..") } else { git_folder.clone() };
        Some(Self::read(git_folder.join("logs/HEAD"), shared.join("logs/refs")))
    }

    fn read(head: PathBuf, refs: PathBuf) -> Self {
        let mut branches = BTreeSet::new();
        let mut folders = vec![refs.join("heads")];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(entry.path());
                } else if entry.path().extension().is_none_or(|extension| extension != "lock") {
                    branches.insert(entry.path());
                }
            }
        }
        let stash_bytes = refs.join("stash").metadata().map_or(0, |log| log.len());
        Self { head_stamp: Stamp::at(&head).ok(), stash_bytes, branches, head, refs }
    }

    /// Tells of each change once.
    pub fn take_change(&mut self) -> Option<OutsideChange> {
        let now = Self::read(self.head.clone(), self.refs.clone());
        let earlier = mem::replace(self, now);
        if self.stash_bytes < earlier.stash_bytes || !earlier.branches.is_subset(&self.branches) {
            Some(OutsideChange::DroppedRef)
        } else if self.stash_bytes > earlier.stash_bytes || self.head_stamp != earlier.head_stamp {
            Some(OutsideChange::Harmless)
        } else {
            None
        }
    }
}

fn outside_git_folder(root: &Path) -> Option<PathBuf> {
    const MAX_POINTER_BYTES: u64 = 4096;
    let top = repository_top(root)?;
    let mut git_folder = top.join(".git");
    if git_folder.metadata().is_ok_and(|pointer| pointer.is_file() && pointer.len() <= MAX_POINTER_BYTES) {
        git_folder = top.join(fs::read_to_string(&git_folder).ok()?.strip_prefix("gitdir:")?.trim());
    }
    canonical(&git_folder).ok().filter(|git_folder| !git_folder.starts_with(root))
}
