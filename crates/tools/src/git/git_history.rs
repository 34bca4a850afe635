//! The `git_history` tool.

use onputer_base::error_code::ErrorCode;
use onputer_base::text;
use onputer_process::git::{BlamedLine, Commit, Repository, blame, commit_log, show_commit};
use onputer_workspace::WorkspacePath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diff_page::DiffPage;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

const FIELD_CHARS: usize = 200;
const BODY_CHARS: usize = 2000;
const LINE_CHARS: usize = 500;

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
        let path = call.workspace.resolve(self.path.as_deref().unwrap_or_default())?;
        let repository = call.repository(&path, call.deadline)?;
        match self.answer(&repository, &path) {
            // For the top of a submodule, the revision may be one of the repository around it.
            Err(error) if error.is(ErrorCode::UnknownRevision) && self.revision.is_some() => {
                match repository.around(&path) {
                    Some(outer) => self.answer(&outer, &path),
                    None => Err(error),
                }
            }
            answer => answer,
        }
    }
}

fn one_line(Commit { id, author, date, subject, .. }: &Commit) -> String {
    format!("{id} {} {author}: {subject}", date.split('T').next().unwrap_or_default())
}

impl Show for Answer {
    fn show(&self, page: &mut Page) {
        match self {
            Self::Log { commits, next_offset, has_more } => {
                if commits.is_empty() {
                    page.none("commits", *next_offset);
                }
                for commit in commits {
                    page.item(one_line(commit));
                }
                page.more(*has_more, next_offset);
            }
            Self::Show { commit, page: diff, .. } => {
                page.heading(one_line(commit));
                page.quote(&commit.body);
                diff.show(page);
            }
            Self::Blame { ranges, next_offset, has_more } => {
                if ranges.is_empty() {
                    page.none("lines", *next_offset);
                }
                for range in ranges {
                    page.heading(one_line(&range.commit));
                    page.numbered(&range.content);
                }
                page.more(*has_more, next_offset);
            }
        }
    }
}

impl GitHistory {
    fn answer(&self, repository: &Repository<'_>, path: &WorkspacePath) -> Result<Answer, ToolError> {
        let Self { offset, limit, .. } = *self;
        let revision = self.revision.as_deref();
        Ok(match self.mode {
            Mode::Log => {
                let commits = commit_log(repository, revision, path, offset, limit + 1)?;
                let (commits, has_more) = budget::page(commits.into_iter().map(shortened).collect(), limit, PAGE_BYTES);
                Answer::Log { next_offset: offset + commits.len(), commits, has_more }
            }
            Mode::Show => {
                let (commit, diff) = show_commit(repository, revision, path)?;
                let page = DiffPage::new(repository, diff, offset);
                Answer::Show { commit: shortened(commit), has_more: page.truncated, page: page.into() }
            }
            Mode::Blame => {
                if self.path.is_none() {
                    return Err(ToolError::invalid_argument("mode \"blame\" needs the `path` of a file"));
                }
                let lines = blame(repository, revision, path, self.start_line.unwrap_or(1) + offset, limit + 1)?;
                let (lines, has_more) =
                    budget::page(lines.into_iter().map(BlameRange::of).collect(), limit, PAGE_BYTES);
                Answer::Blame { next_offset: offset + lines.len(), ranges: BlameRange::join(lines), has_more }
            }
        })
    }
}

/// Neighbouring lines from one commit.
#[derive(Serialize, JsonSchema)]
pub struct BlameRange {
    #[serde(flatten)]
    commit: Commit,
    start_line: usize,
    line_count: usize,
    content: String,
}

impl BlameRange {
    fn of(BlamedLine { commit, number, text }: BlamedLine) -> Self {
        let content = format!("{number}: {}", text::abridge(&text, LINE_CHARS));
        Self { commit: shortened(commit), start_line: number, line_count: 1, content }
    }

    /// Joins each run of lines from one commit.
    fn join(mut ranges: Vec<Self>) -> Vec<Self> {
        ranges.dedup_by(|next, kept| {
            let is_same = next.commit.id == kept.commit.id;
            if is_same {
                kept.line_count += next.line_count;
                kept.content.extend(["\n", &next.content]);
            }
            is_same
        });
        ranges
    }
}

pub fn shortened(commit: Commit) -> Commit {
    Commit {
        author: text::abridge(&commit.author, FIELD_CHARS),
        subject: text::abridge(&commit.subject, FIELD_CHARS),
        body: text::abridge(&commit.body, BODY_CHARS),
        ..commit
    }
}
