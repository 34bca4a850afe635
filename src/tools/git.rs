//! Reading Git.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::{Call, PAGE_CHARS, Tool},
    error::ToolError,
    profile::Profile,
    schema::{PathText, number},
};
use crate::{
    git::{BlameRange, Commit, DiffPage, Repository},
    text,
};

const STATUS_CHARS: usize = 4000;

/// Git status and the diff, with untracked files, or the staged diff. If `truncated`, go on from `next_offset`.
#[derive(Deserialize, JsonSchema)]
pub struct GitChanges {
    #[serde(default)]
    staged: bool,
    path: Option<PathText>,
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    status: String,
    #[serde(flatten)]
    page: DiffPage,
    staged: bool,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    status_lines_omitted: usize,
}

impl Tool for GitChanges {
    const NAME: &'static str = "git_changes";
    const PROFILE: Profile = Profile::READ;
    type Output = Changes;

    fn run(self, call: &mut Call<'_>) -> Result<Changes, ToolError> {
        let path = self.path.map(|path| call.workspace.resolve(&path)).transpose()?;
        let repository = Repository::open(call.workspace, &call.services.programs, call.deadline)?;
        let whole = repository.status()?;
        let status: String = text::take_json(whole.split_inclusive('\n'), STATUS_CHARS).collect();
        let status_lines_omitted = whole[status.len()..].lines().count();
        Ok(Changes {
            status,
            page: repository.changes(self.staged, path.as_ref(), self.offset)?,
            staged: self.staged,
            status_lines_omitted,
        })
    }
}

/// Git history: "log" lists commits, "show" gives one commit's diff, "blame" says which commit last changed each line
/// of `path`. `offset` and `limit` count commits or lines; for "show", `offset` counts characters.
#[derive(Deserialize, JsonSchema)]
pub struct GitHistory {
    #[serde(default)]
    mode: Mode,
    /// A commit, branch or tag; for "log" also a range.
    #[schemars(length(min = 1, max = 500))]
    revision: Option<String>,
    path: Option<PathText>,
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 500))]
    limit: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Log,
    Show,
    Blame,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Log {
        commits: Vec<Commit>,
        next_offset: usize,
        has_more: bool,
    },
    Show {
        commit: Commit,
        #[serde(flatten)]
        page: Box<DiffPage>,
        has_more: bool,
    },
    Blame {
        ranges: Vec<BlameRange>,
        next_offset: usize,
        has_more: bool,
    },
}

impl Tool for GitHistory {
    const NAME: &'static str = "git_history";
    const PROFILE: Profile = Profile::READ;
    type Output = Answer;

    fn run(self, call: &mut Call<'_>) -> Result<Answer, ToolError> {
        let Self { offset, limit, .. } = self;
        let path = self.path.map(|path| call.workspace.resolve(&path)).transpose()?;
        let (repository, revision) =
            (Repository::open(call.workspace, &call.services.programs, call.deadline)?, self.revision.as_deref());
        Ok(match self.mode {
            Mode::Log => {
                let (commits, has_more) =
                    text::page(repository.log(revision, path.as_ref(), offset, limit + 1)?, limit, PAGE_CHARS);
                Answer::Log { next_offset: offset + commits.len(), commits, has_more }
            }
            Mode::Show => {
                let (commit, page) = repository.show(revision.unwrap_or("HEAD"), path.as_ref(), offset)?;
                Answer::Show { commit, has_more: page.truncated, page: page.into() }
            }
            Mode::Blame => {
                let path =
                    path.ok_or_else(|| ToolError::invalid_argument("mode \"blame\" needs the `path` of a file"))?;
                let lines = repository.blame(revision, &path, self.start_line.unwrap_or(1) + offset, limit + 1)?;
                let (lines, has_more) = text::page(lines, limit, PAGE_CHARS);
                Answer::Blame { next_offset: offset + lines.len(), ranges: BlameRange::join(lines), has_more }
            }
        })
    }
}
