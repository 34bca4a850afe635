//! What the files in a `.git` folder mean for an undo. It starts no Git.
//!
//! Git's data is saved and restored as files, in the same transaction as the working tree. What makes that safe is a
//! digest of each repository's state: an undo may lead only to a state that is on record.

pub mod index_entries;
pub mod packed_refs;
pub mod reflog;

use std::collections::BTreeMap;

use onputer_base::hash::{ContentHash, Hasher};
use onputer_workspace::split;
use onputer_workspace::store::Contents;

use self::packed_refs::{PackedRefs, loose_ref};

const GIT_FOLDER: &str = ".git";
pub const PACKED_REFS: &str = "packed-refs";
const STATE_FILES: [&str; 6] = ["HEAD", PACKED_REFS, "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"];
const STATE_FOLDERS: [&str; 4] = ["reftable", "rebase-merge", "rebase-apply", "sequencer"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitFile {
    /// HEAD, branches, tags, the stash, and a merge or rebase that is under way.
    State,
    /// What is staged. It is a part of the state, but even `git status` writes it anew.
    Index,
    /// The config and the hooks, which are undone like any other file.
    Setting,
    /// An object never changes, and an undo deletes none from a repository that stays.
    Object,
    /// What is known of a remote. No undo can change the remote, so this is brought back only if it was deleted.
    Remote,
    /// Reflogs and notes of the last command. They go back with the rest if they can, and never stand in its way.
    Incidental,
    /// Locks and unfinished files, which are never saved.
    Transient,
}

/// A path in a `.git` folder.
#[derive(Clone, Copy)]
pub struct GitPath<'a> {
    pub git_folder: &'a str,
    /// The rest of the path. It is empty for the folder itself.
    pub inner: &'a str,
}

impl<'a> GitPath<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let mut end = 0;
        for name in path.split('/') {
            end += name.len();
            if name == GIT_FOLDER {
                return Some(Self { git_folder: &path[..end], inner: path[end..].trim_start_matches('/') });
            }
            end += 1;
        }
        None
    }

    pub fn kind(self) -> GitFile {
        self.locate().0
    }

    /// The end of the path, from the folder of the submodule or linked worktree that it belongs to, if there is one.
    pub fn own_part(self) -> &'a str {
        &self.inner[self.locate().1..]
    }

    /// The whole path of another file of the same repository, submodule or linked worktree.
    pub fn beside(self, own_part: &str) -> String {
        format!("{}/{}{own_part}", self.git_folder, &self.inner[..self.locate().1])
    }

    /// The name of the branch, tag or stash whose loose file this is.
    pub fn ref_name(self) -> Option<&'a str> {
        Some(self.own_part()).filter(|name| self.kind() == GitFile::State && name.starts_with("refs/"))
    }

    /// Whether it is the log of HEAD or of a ref that is no remote's.
    pub fn is_own_reflog(self) -> bool {
        matches!(self.kind(), GitFile::State | GitFile::Incidental) && self.own_part().starts_with("logs/")
    }

    /// The file's kind, and where its own part begins. Submodules and linked worktrees have folders of the same layout
    /// inside this one, so the names are looked for at any depth. The first that is known decides, since a branch can
    /// have any name.
    fn locate(self) -> (GitFile, usize) {
        // A worktree or a submodule has a file of this name, which says where its folder is.
        if self.inner.is_empty() {
            return (GitFile::Setting, 0);
        }
        let name = split(self.inner).1;
        if name.ends_with(".lock") {
            return (GitFile::Transient, 0);
        }
        let names: Vec<_> = self.inner.split('/').collect();
        for start in 0..names.len() {
            // The name of a submodule or a worktree follows these.
            if start > 0 && matches!(names[start - 1], "modules" | "worktrees") {
                continue;
            }
            let kind = match names[start..] {
                ["objects", .., last] if last.starts_with("tmp_") || last.starts_with(".tmp-") => GitFile::Transient,
                ["objects" | "lfs", ..] => GitFile::Object,
                [only] if only.starts_with("sharedindex.") => GitFile::Object,
                ["refs", "remotes" | "prefetch", ..] | ["logs", "refs", "remotes" | "prefetch", ..] => GitFile::Remote,
                ["FETCH_HEAD" | "shallow"] => GitFile::Remote,
                ["refs", ..] | ["logs", "refs", "stash"] => GitFile::State,
                ["logs", ..] | ["info", "refs"] => GitFile::Incidental,
                ["index"] => GitFile::Index,
                [only] if STATE_FILES.contains(&only) => GitFile::State,
                [folder, ..] if STATE_FOLDERS.contains(&folder) => GitFile::State,
                ["config" | "config.worktree"] | ["hooks" | "info", ..] => GitFile::Setting,
                _ => continue,
            };
            return (kind, names[..start].iter().map(|name| name.len() + 1).sum());
        }
        (GitFile::Incidental, 0)
    }
}

pub fn is_remote_ref(name: &str) -> bool {
    GitPath { git_folder: GIT_FOLDER, inner: name }.kind() == GitFile::Remote
}

impl GitFile {
    pub fn of(path: &str) -> Option<Self> {
        GitPath::of(path).map(GitPath::kind)
    }

    pub fn is_part_of_state(self) -> bool {
        matches!(self, Self::State | Self::Index)
    }
}

/// The files that make up a repository's state, each by its path in the `.git` folder.
#[derive(Clone, Default)]
pub struct StateFiles(BTreeMap<String, ContentHash>);

impl StateFiles {
    /// Takes any path, and notes it if it is a part of the state. `None` says that no file is there.
    pub fn set(&mut self, path: GitPath<'_>, content: Option<ContentHash>) {
        match content {
            Some(content) if path.kind().is_part_of_state() => self.0.insert(path.inner.to_owned(), content),
            _ => self.0.remove(path.inner),
        };
    }

    /// It is the same for the same state in any folder, and however the refs are packed.
    pub fn digest(&self, contents: &Contents) -> ContentHash {
        let mut hasher = Hasher::default();
        for (inner, content) in self.resolved(contents) {
            hasher.update(inner.as_bytes());
            hasher.update(&[0]);
            hasher.update(content.as_bytes());
        }
        hasher.finish()
    }

    pub fn is_empty(&self, contents: &Contents) -> bool {
        self.resolved(contents).is_empty()
    }

    /// The files as they would be if every ref were loose, with each index standing for what it has staged.
    fn resolved(&self, contents: &Contents) -> BTreeMap<String, ContentHash> {
        let mut resolved = BTreeMap::new();
        for (inner, &content) in &self.0 {
            let git = GitPath { git_folder: GIT_FOLDER, inner };
            if git.own_part() == PACKED_REFS
                && let Some(packed) = contents.read(content).ok().and_then(|bytes| PackedRefs::parse(&bytes))
            {
                let folder = &inner[..inner.len() - PACKED_REFS.len()];
                for (name, id) in packed.ids().filter(|(name, _)| !is_remote_ref(name)) {
                    resolved.entry(format!("{folder}{name}")).or_insert_with(|| ContentHash::of(loose_ref(id)));
                }
            } else if git.kind() == GitFile::Index {
                resolved.insert(inner.clone(), staged_digest(content, contents));
            } else {
                resolved.insert(inner.clone(), content);
            }
        }
        resolved
    }
}

/// A digest of what an index has staged. For one that cannot be read, it is the hash of the file.
pub fn staged_digest(index: ContentHash, contents: &Contents) -> ContentHash {
    contents.read(index).ok().and_then(|bytes| Some(index_entries::staged(&bytes)?.digest)).unwrap_or(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(expected: GitFile, inner_paths: &[&str]) {
        for inner in inner_paths {
            assert_eq!(GitFile::of(&format!("lib/.git/{inner}")), Some(expected), "{inner}");
        }
    }

    #[test]
    fn the_files_of_a_repository_are_told_apart_by_their_paths() {
        check(GitFile::State, &["HEAD", "refs/heads/objects/index", "logs/refs/stash", "modules/logs/HEAD"]);
        check(GitFile::Index, &["index", "worktrees/hooks/index", "modules/a/b/index"]);
        check(GitFile::Setting, &["config", "hooks/pre-commit", "info/exclude"]);
        check(GitFile::Object, &["objects/ab/cd", "modules/a/objects/pack/p.pack", "lfs/objects/x"]);
        check(GitFile::Remote, &["refs/remotes/origin/HEAD", "logs/refs/remotes/origin/main", "FETCH_HEAD"]);
        check(GitFile::Incidental, &["logs/HEAD", "logs/refs/heads/index", "ORIG_HEAD", "COMMIT_EDITMSG"]);
        check(GitFile::Transient, &["index.lock", "objects/pack/tmp_pack_x"]);
        assert_eq!(GitFile::of("a.git/HEAD"), None);
    }
}
