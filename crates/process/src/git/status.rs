//! What differs in a working tree and in its submodules.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use onputer_base::text::diff;
use onputer_workspace::{WorkspacePath, is_within, parents};

use super::filters::{FilteredFileState, PossiblyModifiedFile, judge_filtered};
use super::{GitError, Repository};

const SUBMODULE_MODE: &str = "160000";

pub struct WorkTree<'a> {
    pub repository: Repository<'a>,
    /// The same repository, for the commands that read the working tree. In the sandbox Git cannot read a private file:
    /// it would call a tracked one changed, and fail to give any diff. So this leaves those out.
    pub(super) comparing: Repository<'a>,
    /// The first line, as `git status --branch` writes it.
    branch_line: String,
    entries: Vec<Entry>,
    pub(super) filtered_files: BTreeMap<String, FilteredFileState>,
    /// The submodules that are checked out. Git is run in each by itself, since each has a config of its own to disarm.
    pub(super) submodules: Vec<WorkTree<'a>>,
    /// The submodules in which Git failed.
    unread_submodules: Vec<String>,
    /// The filtered files whose mode has changed, which is true whatever their filter would say.
    changed_modes: HashSet<String>,
}

/// A line of the short status. Its paths are relative to the repository's folder.
struct Entry {
    staged: char,
    unstaged: char,
    path: String,
    old_path: Option<String>,
}

/// What the index lists.
#[derive(Default)]
struct Index<'l> {
    /// The id of each file's blob, by the file's path relative to the repository's folder.
    blobs: HashMap<&'l str, &'l str>,
    /// These paths are relative to the workspace's root.
    submodule_paths: Vec<String>,
}

/// Only the submodules within `part` are looked into, since each takes several runs of Git.
pub fn read_work_tree<'a>(repository: Repository<'a>, part: &WorkspacePath) -> Result<WorkTree<'a>, GitError> {
    let listing = repository.git.run(&["ls-files", "--stage", "-z"])?;
    let Index { blobs, mut submodule_paths } = parse_index(&repository, &listing);
    let mut comparing = repository.clone();
    if repository.git.is_confined() {
        let private: BTreeSet<_> = blobs.keys().filter_map(|path| private_part(&repository, path)).collect();
        comparing.git.left_out = private.into_iter().map(str::to_owned).collect();
    }

    let status =
        comparing.git.run(&["status", "--porcelain", "-z", "--branch", "--ignore-submodules=dirty", "--", "."])?;
    let mut fields = status.split_terminator('\0');
    let branch_line = fields.next().unwrap_or_default().to_owned();
    let entries = changed_entries(&repository, fields);

    submodule_paths.retain(|path| is_within(path, part.as_str()));
    let modified = entries.iter().filter(|entry| entry.unstaged == 'M');
    let suspects: Vec<_> = modified
        .filter_map(|entry| Some(PossiblyModifiedFile { path: &entry.path, blob: blobs.get(&*entry.path)? }))
        .collect();
    let filtered_files = judge_filtered(&repository, &suspects)?;

    let changed_modes = if filtered_files.is_empty() { HashSet::new() } else { changed_modes(&comparing)? };

    let mut submodules = Vec::new();
    let mut unread_submodules = Vec::new();
    for path in submodule_paths {
        match open_submodule(&repository, &path, part) {
            Ok(Some(tree)) => submodules.push(tree),
            Ok(None) => {}
            Err(_) => unread_submodules.push(format!("{path}/")),
        }
    }
    Ok(WorkTree {
        repository,
        comparing,
        branch_line,
        entries,
        filtered_files,
        submodules,
        unread_submodules,
        changed_modes,
    })
}

/// A path of the repository, up to its first denied name, if it has one.
fn private_part<'p>(repository: &Repository<'_>, path: &'p str) -> Option<&'p str> {
    if !repository.workspace.is_denied(&repository.rooted(path)) {
        return None;
    }
    let denied_folders = parents(path).filter(|folder| repository.workspace.is_denied(&repository.rooted(folder)));
    Some(denied_folders.last().unwrap_or(path))
}

fn parse_index<'l>(repository: &Repository<'_>, listing: &'l str) -> Index<'l> {
    let mut index = Index::default();
    for (description, path) in listing.split_terminator('\0').filter_map(|line| line.split_once('\t')) {
        match description.split(' ').collect::<Vec<_>>()[..] {
            [SUBMODULE_MODE, ..] => index.submodule_paths.push(repository.rooted(path)),
            [_mode, blob, _stage] => {
                index.blobs.insert(path, blob);
            }
            _ => {}
        }
    }
    // A conflict lists a path several times.
    index.submodule_paths.dedup();
    index
}

fn changed_entries<'f>(repository: &Repository<'_>, mut fields: impl Iterator<Item = &'f str>) -> Vec<Entry> {
    let inner = |path: &str| path.strip_prefix(&repository.prefix).unwrap_or_default().to_owned();
    let mut entries = Vec::new();
    while let Some(field) = fields.next() {
        let mut characters = field.chars();
        let (Some(staged), Some(unstaged), Some(' ')) = (characters.next(), characters.next(), characters.next())
        else {
            continue;
        };
        let has_old_path = [staged, unstaged].iter().any(|state| matches!(state, 'R' | 'C'));
        let old_path = if has_old_path { fields.next().map(inner) } else { None };
        entries.push(Entry { staged, unstaged, path: inner(characters.as_str()), old_path });
    }
    entries
}

fn changed_modes(repository: &Repository<'_>) -> Result<HashSet<String>, GitError> {
    let raw = repository.git.run(&[
        "diff-files",
        "--raw",
        "-z",
        "--no-renames",
        "--relative",
        "--ignore-submodules=dirty",
    ])?;
    let fields: Vec<_> = raw.split_terminator('\0').collect();
    let mut paths = HashSet::new();
    for [description, path] in fields.as_chunks().0 {
        // A description starts with a colon, the old mode and the new one.
        if description.get(1..7) != description.get(8..14) {
            paths.insert(repository.rooted(path));
        }
    }
    Ok(paths)
}

fn open_submodule<'a>(
    repository: &Repository<'a>,
    path: &str,
    part: &WorkspacePath,
) -> Result<Option<WorkTree<'a>>, GitError> {
    let Ok(folder) = repository.workspace.resolve(path) else { return Ok(None) };
    if folder == repository.folder || !repository.workspace.has_git(&folder) {
        return Ok(None);
    }
    let inner = Repository::at(repository.workspace, folder, &repository.context)?;
    // Git passes over a broken `.git`, and finds this very repository again.
    if inner.prefix.is_empty() { read_work_tree(inner, part).map(Some) } else { Err(GitError::NotARepository) }
}

impl WorkTree<'_> {
    /// Gives the text of `git status --short --branch`, followed by the lines of each submodule.
    pub fn status(&self) -> String {
        let mut text = format!("{}\n", self.branch_line);
        self.write_entries(&mut text);
        text
    }

    fn write_entries(&self, text: &mut String) {
        for Entry { staged, unstaged, path, old_path } in &self.entries {
            let path = self.repository.rooted(path);
            let unstaged = if self.is_only_suspected(&path) { ' ' } else { *unstaged };
            let old = old_path.as_ref().map(|old| format!("{} -> ", quoted(&self.repository.rooted(old))));
            if [*staged, unstaged] != [' ', ' '] {
                *text += &format!("{staged}{unstaged} {}{}\n", old.unwrap_or_default(), quoted(&path));
            }
        }
        for submodule in &self.submodules {
            submodule.write_entries(text);
        }
    }

    /// Whether Git calls the file modified only for lack of its filter.
    pub(super) fn is_only_suspected(&self, path: &str) -> bool {
        matches!(self.filtered_files.get(path), Some(FilteredFileState::Unchanged | FilteredFileState::NotCompared))
            && !self.changed_modes.contains(path)
    }

    /// The files and submodules that may or may not have changed.
    pub fn not_compared(&self) -> Vec<String> {
        let unsure = self.filtered_files.iter().filter(|(_, state)| **state == FilteredFileState::NotCompared);
        let mut paths: Vec<_> = unsure.map(|(path, _)| path).chain(&self.unread_submodules).cloned().collect();
        paths.extend(self.comparing.git.left_out.iter().map(|path| self.repository.rooted(path)));
        paths.extend(self.submodules.iter().flat_map(Self::not_compared));
        paths
    }
}

/// The short status quotes a name for a space too.
fn quoted(path: &str) -> String {
    if path.is_empty() {
        return "./".to_owned();
    }
    let name = diff::quote(path, false);
    if name.contains(' ') && !name.starts_with('"') { format!("\"{name}\"") } else { name }
}
