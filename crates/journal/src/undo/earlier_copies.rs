//! Restoring the earlier version of a file beside it, where it cannot be merged into the file itself.

use onputer_workspace::change::Node;
use onputer_workspace::{FileError, Workspace, WorkspacePath, is_ignored_by_git, join, private_top, split};

use super::selected_files::SelectedFiles;
use crate::timeline::RecordedChange;

/// A name with this ending is denied wherever it is.
const PRIVATE_ENDING: &str = ".key";

/// A `.gitignore` that has Git ignore its whole folder, itself included.
pub(super) const IGNORE_ALL: &[u8] = b"*\n";

/// An earlier version, and where it is to go.
pub struct EarlierCopy {
    /// The change whose `before` side is the version.
    pub source: RecordedChange,
    pub path: WorkspacePath,
    /// The `.gitignore` that is to keep the copy out of commits, if the file is private or ignored.
    pub ignore_file: Option<WorkspacePath>,
}

/// The copies for a conflict at `path`. There is none of a file that the undo would only have deleted. A name that
/// holds the version already is used again, so a repeat makes no second copy.
///
/// The rules that have Git ignore a file seldom match its copy's name. So the copy of a private or ignored file keeps
/// the file's name, in a folder that ignores itself: `.env (earlier)/.env`.
pub fn earlier_copies(
    workspace: &Workspace,
    files: &SelectedFiles<'_>,
    path: &str,
) -> Result<Vec<EarlierCopy>, FileError> {
    let mut versions = Vec::new();
    for (rest, source) in files.earliest_changes(path) {
        if let Some(before) = &source.details.change.before {
            versions.push((rest, source, &before.node));
        }
    }
    let is_unpublished = versions.iter().any(|(rest, ..)| {
        let file = format!("{path}{rest}");
        private_top(workspace.root(), &file).is_some() || is_ignored_by_git(workspace, &file)
    });
    let mut number = 1;
    'names: loop {
        let mut top = name_of_copy(workspace, path, number);
        number += 1;
        let mut ignore_file = None;
        if is_unpublished {
            let rules = workspace.stored_path(&join(&top, ".gitignore"))?;
            if !is_free_for_ignored_folder(workspace, &workspace.stored_path(&top)?, &rules) {
                continue;
            }
            ignore_file = Some(rules);
            top = join(&top, split(path).1);
        }
        let mut copies = Vec::new();
        for (rest, source, node) in &versions {
            let path = workspace.stored_path(&format!("{top}{rest}"))?;
            if !is_free_for(workspace, &path, node) {
                continue 'names;
            }
            copies.push(EarlierCopy { source: (*source).clone(), path, ignore_file: ignore_file.clone() });
        }
        return Ok(copies);
    }
}

/// A folder that is there already must be one that an undo made for this.
fn is_free_for_ignored_folder(workspace: &Workspace, folder: &WorkspacePath, ignore_file: &WorkspacePath) -> bool {
    !matches!(workspace.kind(folder), Ok(Some(_)))
        || matches!(workspace.node(ignore_file), Ok(Some(rules)) if rules.has_content_of(&Node::file(IGNORE_ALL, None)))
}

fn is_free_for(workspace: &Workspace, path: &WorkspacePath, version: &Node) -> bool {
    match workspace.node(path) {
        Ok(present) => present.is_none_or(|present| present.has_content_of(version)),
        Err(FileError::NotAFile { .. } | FileError::FileTooLarge { .. }) => false,
        // The plan reports any other fault, which another name would have too.
        Err(_) => true,
    }
}

/// `report.xlsx` gives `report (earlier).xlsx`, and then `report (earlier 2).xlsx`. A private file's copy is private.
fn name_of_copy(workspace: &Workspace, path: &str, number: usize) -> String {
    let (folder, name) = split(path);
    let mark = if number == 1 { " (earlier)".to_owned() } else { format!(" (earlier {number})") };
    let (stem, extension) = name.split_at(name.rfind('.').filter(|dot| *dot > 0).unwrap_or(name.len()));
    let copy = join(folder, &format!("{stem}{mark}{extension}"));
    let is_private = |path: &str| private_top(workspace.root(), path).is_some();
    if is_private(path) && !is_private(&copy) { copy + PRIVATE_ENDING } else { copy }
}
