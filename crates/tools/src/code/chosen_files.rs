//! The files that analyze_changes and check_code work on: Git's uncommitted ones, or those at a path.

use std::collections::BTreeSet;

use onputer_process::git::read_work_tree;
use onputer_workspace::{EntryKind, Walk, WalkOptions, WorkspacePath};

use crate::tool::{Call, ToolError};

pub struct ChangedFiles {
    /// The paths are sorted.
    pub paths: Vec<WorkspacePath>,
    /// How many changed paths are private or cross a link.
    pub excluded_paths: usize,
    pub not_compared: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uncommitted {
    Staged,
    Unstaged,
    All,
}

pub fn uncommitted(call: &Call<'_>, which: Uncommitted) -> Result<ChangedFiles, ToolError> {
    let root = call.workspace.resolve("")?;
    let tree = read_work_tree(call.repository(&root, call.deadline)?, &root)?;
    let mut names = BTreeSet::new();
    if which != Uncommitted::Unstaged {
        names.extend(tree.changed_paths(true)?);
    }
    if which != Uncommitted::Staged {
        names.extend(tree.changed_paths(false)?);
    }
    let mut paths: Vec<_> = names.iter().filter_map(|name| call.workspace.resolve(name).ok()).collect();
    let excluded_paths = names.len() - paths.len();
    paths.sort();
    paths.dedup();
    Ok(ChangedFiles { paths, excluded_paths, not_compared: tree.not_compared() })
}

/// The files in a folder, or else the path itself.
pub fn files_at(call: &Call<'_>, path: WorkspacePath) -> Result<Vec<WorkspacePath>, ToolError> {
    if call.workspace.kind(&path)? != Some(EntryKind::Directory) {
        return Ok(vec![path]);
    }
    let walk =
        Walk::new(call.workspace, &path, WalkOptions { deadline: Some(call.deadline), ..WalkOptions::default() })?;
    Ok(walk.filter(|entry| entry.kind == EntryKind::File).map(|entry| entry.path).collect())
}
