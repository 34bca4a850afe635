//! Git's diffs, file by file: counted, cleared of denied files, and paged.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    text::{self, diff},
    workspace::Workspace,
};

/// Whatever the config says, a diff runs no program and has the shape that is parsed here.
pub const DIFF_FLAGS: [&str; 11] = [
    "--patch",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--relative",
    "--find-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
    // Looking into a submodule would run Git there, under that repository's config.
    "--ignore-submodules=dirty",
    "--word-diff=none",
];

const FILES_CHARS: usize = 8000;
const WITHHELD_CHARS: usize = 2000;
const DIFF_CHARS: usize = 32_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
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

pub fn split(diff: &str) -> Vec<Section> {
    let name = |quoted: &str| diff::unquote(quoted).map_or_else(|| quoted.to_owned(), |(name, _)| name);
    let (mut sections, mut in_hunks) = (Vec::<Section>::new(), false);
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
            sections.push(Section::new(path.to_owned(), FileStatus::Unmerged));
        }
        let Some(Section { file, text }) = sections.last_mut() else { continue };
        text.push_str(whole);
        in_hunks |= line.starts_with("@@");
        if in_hunks {
            file.additions += usize::from(line.starts_with('+'));
            file.deletions += usize::from(line.starts_with('-'));
        } else if let Some(old) = line.strip_prefix("rename from ") {
            (file.old_path, file.status) = (Some(name(old)), FileStatus::Renamed);
        } else if let Some(new) = line.strip_prefix("rename to ") {
            file.path = name(new);
        } else if line.starts_with("new file") {
            file.status = FileStatus::Added;
        } else if line.starts_with("deleted file") {
            file.status = FileStatus::Deleted;
        }
    }
    sections
}

#[derive(Default, Serialize, JsonSchema)]
pub struct DiffPage {
    pub diff: String,
    pub truncated: bool,
    pub next_offset: usize,
    pub files: Vec<ChangedFile>,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    pub files_omitted: usize,
    pub withheld_paths: Vec<String>,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    pub withheld_omitted: usize,
}

impl DiffPage {
    /// The page from character `offset` on. `fill` completes a section, and is called only for those that are needed.
    pub fn new(workspace: &Workspace, mut sections: Vec<Section>, offset: usize, fill: impl Fn(&mut Section)) -> Self {
        sections.sort_by(|left, right| left.file.path.cmp(&right.file.path));
        let is_denied =
            |file: &ChangedFile| file.old_path.iter().chain([&file.path]).any(|path| workspace.is_denied(path));
        let (withheld, shown): (Vec<_>, Vec<_>) = sections.into_iter().partition(|section| is_denied(&section.file));
        let mut page = Self { next_offset: offset, files_omitted: shown.len(), ..Self::default() };
        page.withheld_paths =
            text::take_json(withheld.iter().map(|section| section.file.path.clone()), WITHHELD_CHARS).collect();
        page.withheld_omitted = withheld.len() - page.withheld_paths.len();
        let (mut to_skip, mut room, mut files_chars) = (offset, DIFF_CHARS, 0);
        for mut section in shown {
            if page.truncated && files_chars > FILES_CHARS {
                break;
            }
            fill(&mut section);
            let skipped = text::first_chars(&section.text, to_skip);
            to_skip -= skipped.chars().count();
            let rest = &section.text[skipped.len()..];
            if !page.truncated {
                let mut part = text::fit_json(rest, room);
                page.truncated = part.len() < rest.len();
                if page.truncated {
                    // End on a whole line, unless one line fills the page.
                    let whole_lines = part.rfind('\n').map(|end| &part[..=end]);
                    part = whole_lines.unwrap_or(if page.diff.is_empty() { part } else { "" });
                }
                room -= text::json_chars(part);
                page.next_offset += part.chars().count();
                page.diff.push_str(part);
            }
            files_chars += text::serialized_chars(&section.file) + 1;
            if files_chars <= FILES_CHARS {
                page.files.push(section.file);
                page.files_omitted -= 1;
            }
        }
        page
    }
}
