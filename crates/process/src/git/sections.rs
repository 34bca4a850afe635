//! Git's diffs, file by file: counted, and cleared of denied files.

use onputer_base::text::diff;
use onputer_workspace::{Workspace, join};
use schemars::JsonSchema;
use serde::Serialize;

use super::{GitError, Repository};

/// Whatever the config says, a diff runs no program and has the shape that is parsed here.
const DIFF_FLAGS: [&str; 9] = [
    "--patch",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--relative",
    "--find-renames",
    "--submodule=short",
    // Looking into a submodule would run Git there, with that repository's config not disarmed.
    "--ignore-submodules=dirty",
    "--word-diff=none",
];

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FileStatus {
    Modified,
    Added,
    Deleted,
    Renamed,
    Untracked,
    Unmerged,
}

#[derive(Serialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub additions: usize,
    pub deletions: usize,
}

pub struct Section {
    pub file: ChangedFile,
    pub text: String,
}

impl Section {
    pub fn new(path: String, status: FileStatus) -> Self {
        Self { file: ChangedFile { path, old_path: None, status, additions: 0, deletions: 0 }, text: String::new() }
    }
}

pub(super) fn diff_sections(
    repository: &Repository<'_>,
    command: &[&str],
    operands: &[&str],
) -> Result<Vec<Section>, GitError> {
    let old = format!("--src-prefix=a/{}", repository.rooted(""));
    let new = format!("--dst-prefix=b/{}", repository.rooted(""));
    let diff = repository.git.run(&[command, &DIFF_FLAGS, &[&old, &new], operands].concat())?;
    Ok(split(&diff, repository.folder.as_str()))
}

/// Git has put `folder` before the names in the headers, but not before those in the other lines.
fn split(diff: &str, folder: &str) -> Vec<Section> {
    let name = |quoted: &str| join(folder, &diff::unquoted(quoted));
    let mut sections: Vec<Section> = Vec::new();
    let mut in_hunks = false;
    for whole in diff.split_inclusive('\n') {
        let line = whole.trim_end_matches('\n');
        if let Some((_, new)) = line.strip_prefix("diff --git ").and_then(diff::git_header_names) {
            let path = new.strip_prefix("b/").unwrap_or(&new);
            // A conflict is announced first, and its diff follows.
            if sections.last().is_none_or(|last| last.file.status != FileStatus::Unmerged || last.file.path != path) {
                sections.push(Section::new(path.to_owned(), FileStatus::Modified));
            }
            in_hunks = false;
        } else if let Some(path) = line.strip_prefix("* Unmerged path ") {
            sections.push(Section::new(join(folder, path), FileStatus::Unmerged));
        }
        let Some(Section { file, text }) = sections.last_mut() else { continue };
        if let Some(old) = line.strip_prefix("rename from ") {
            let old = name(old);
            *text += &format!("rename from {}\n", diff::quote(&old, false));
            file.old_path = Some(old);
            file.status = FileStatus::Renamed;
            continue;
        }
        if let Some(new) = line.strip_prefix("rename to ") {
            file.path = name(new);
            *text += &format!("rename to {}\n", diff::quote(&file.path, false));
            continue;
        }
        text.push_str(whole);
        in_hunks |= line.starts_with("@@");
        if in_hunks {
            if line.starts_with('+') {
                file.additions += 1;
            } else if line.starts_with('-') {
                file.deletions += 1;
            }
        } else if line.starts_with("new file") {
            file.status = FileStatus::Added;
        } else if line.starts_with("deleted file") {
            file.status = FileStatus::Deleted;
        }
    }
    sections
}

/// A diff in path order, with the denied files taken out.
pub struct Diff {
    pub sections: Vec<Section>,
    pub withheld_paths: Vec<String>,
}

impl Diff {
    pub(super) fn new(workspace: &Workspace, mut all: Vec<Section>) -> Self {
        all.sort_by(|left, right| left.file.path.cmp(&right.file.path));
        let mut diff = Self { sections: Vec::new(), withheld_paths: Vec::new() };
        for section in all {
            let ChangedFile { path, old_path, .. } = &section.file;
            if workspace.is_denied(path) || old_path.as_ref().is_some_and(|old| workspace.is_denied(old)) {
                diff.withheld_paths.push(section.file.path);
            } else {
                diff.sections.push(section);
            }
        }
        diff
    }
}
