//! The `git_changes` tool.

use onputer_process::git::read_work_tree;
use onputer_workspace::is_within;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diff_page::DiffPage;
use crate::output::budget;
use crate::output::page::{Page, Show};
use crate::tool::schema::PathText;
use crate::tool::{Call, Profile, Tool, ToolError};

const STATUS_BYTES: usize = 3500;
const NOT_COMPARED_BYTES: usize = 1000;

/// Git status and the diff, with untracked files, or the staged diff. If `truncated`, go on from `next_offset`.
#[derive(Deserialize, JsonSchema)]
pub struct GitChanges {
    #[serde(default)]
    staged: bool,
    path: Option<PathText>,
    #[serde(default)]
    offset: usize,
    /// Only the files and their line counts, with no diff.
    #[serde(default)]
    summary: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    status: String,
    #[serde(flatten)]
    page: DiffPage,
    staged: bool,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    status_lines_omitted: usize,
    /// Files that only their filter could compare, and submodules that Git could not read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_compared: Vec<String>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    not_compared_omitted: usize,
    /// The lines of the whole status that the diff does not cover: that of the working tree leaves out what is staged,
    /// and the reverse.
    #[serde(skip)]
    elsewhere: Vec<String>,
}

impl Tool for GitChanges {
    const NAME: &'static str = "git_changes";
    const PROFILE: Profile = Profile::READ;
    type Output = Changes;

    fn run(self, call: &mut Call<'_>) -> Result<Changes, ToolError> {
        let path = call.workspace.resolve(self.path.as_deref().unwrap_or_default())?;
        let repository = call.repository(&path, call.deadline)?;
        let tree = read_work_tree(repository, &path)?;
        let whole = tree.status();
        let status: String = budget::take_json(whole.split_inclusive('\n'), STATUS_BYTES).collect();
        let status_lines_omitted = whole[status.len()..].lines().count();
        let mut unsure = if self.staged { Vec::new() } else { tree.not_compared() };
        unsure.retain(|name| is_within(name, path.as_str()));
        let not_compared: Vec<_> = budget::take_json(&unsure, NOT_COMPARED_BYTES).cloned().collect();
        let diff = tree.changes(self.staged, &path)?;
        let page = if self.summary {
            DiffPage::summary(&tree.repository, diff, self.offset)
        } else {
            DiffPage::new(&tree.repository, diff, self.offset)
        };
        // A status line starts with a letter for what is staged and one for what is not, each blank if unchanged.
        let is_elsewhere =
            |line: &&str| if self.staged { line.get(1..2) != Some(" ") } else { !line.starts_with([' ', '?']) };
        Ok(Changes {
            elsewhere: whole.lines().skip(1).filter(is_elsewhere).map(str::to_owned).collect(),
            not_compared_omitted: unsure.len() - not_compared.len(),
            not_compared,
            status,
            page,
            staged: self.staged,
            status_lines_omitted,
        })
    }
}

impl Show for Changes {
    fn show(&self, page: &mut Page) {
        page.line(format!("branch {}", self.status.lines().next().unwrap_or_default().trim_start_matches("## ")));
        if self.page.files.is_empty() && self.page.withheld_paths.is_empty() {
            page.none(if self.staged { "staged changes" } else { "unstaged changes" }, self.page.next_offset);
        }
        self.page.show(page);
        let shown: Vec<_> = budget::take_json(&self.elsewhere, STATUS_BYTES).collect();
        if !shown.is_empty() {
            page.heading(if self.staged { "not staged" } else { "staged, which `staged`: true shows" });
        }
        for line in &shown {
            page.item(line);
        }
        page.omitted(self.elsewhere.len() - shown.len(), "such file");
        if !self.not_compared.is_empty() {
            page.warn(format!("may have changed, but could not be compared: {}", self.not_compared.join(", ")));
        }
        page.omitted(self.not_compared_omitted, "such file");
    }
}
