//! Why an undo writes nothing.

use std::fmt;
use std::ops::RangeInclusive;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::text::brief_list;
use onputer_workspace::FileError;
use serde::{Deserialize, Serialize};

use crate::log::HistoryError;

pub const MAX_NAMED_CONFLICTS: usize = 30;
const MAX_NAMED_RANGES: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error(
        "later changes conflict with the undo in {}, so nothing was written ({}); undo the later calls first, \
         leave those files out with `paths`, or {}",
        list_paths(.0),
        list_causes(.0),
        last_resort(.0)
    )]
    Conflicts(Vec<Conflict>),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    History(#[from] HistoryError),
}

fn list_paths(conflicts: &[Conflict]) -> String {
    let paths: Vec<_> = conflicts.iter().map(|conflict| &conflict.path).collect();
    brief_list(&paths, MAX_NAMED_CONFLICTS)
}

fn list_causes(conflicts: &[Conflict]) -> String {
    let causes: Vec<_> = conflicts.iter().take(MAX_NAMED_CONFLICTS).map(Conflict::to_string).collect();
    causes.join("; ")
}

fn last_resort(conflicts: &[Conflict]) -> &'static str {
    if conflicts.iter().any(|conflict| conflict.cause.is_about_git()) {
        "use Git itself, such as `git revert`"
    } else {
        "pass `on_conflict`: \"copy\" to get their earlier versions beside them"
    }
}

impl Coded for UndoError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Conflicts(_) => ErrorCode::UndoConflict,
            Self::File(error) => error.code(),
            Self::History(error) => error.code(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub path: String,
    pub cause: Cause,
    /// The first few ranges of lines that conflict, in the file as it is now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<RangeInclusive<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Changed,
    Deleted,
    Moved,
    Occupied,
    NotSaved,
    GitHasMovedOn,
    GitIsBusy,
    Pushed,
    Pruned,
}

impl Cause {
    /// No copy can stand in for a repository.
    pub fn is_about_git(self) -> bool {
        matches!(self, Self::GitHasMovedOn | Self::GitIsBusy | Self::Pushed | Self::Pruned)
    }
}

impl Conflict {
    pub fn new(path: &str, cause: Cause) -> Self {
        Self { path: path.to_owned(), cause, lines: Vec::new() }
    }

    pub fn in_lines(path: &str, mut lines: Vec<RangeInclusive<usize>>) -> Self {
        lines.truncate(MAX_NAMED_RANGES);
        Self { lines, ..Self::new(path, Cause::Changed) }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |lines: &RangeInclusive<usize>| match (lines.start(), lines.end()) {
            (first, last) if first == last => format!("line {first}"),
            (first, last) => format!("lines {first}-{last}"),
        };
        let what = match self.cause {
            Cause::Changed if !self.lines.is_empty() => &self.lines.iter().map(shown).collect::<Vec<_>>().join(", "),
            Cause::Changed => "changed in a way that cannot be merged",
            Cause::Deleted => "deleted since",
            Cause::Moved => "moved again since",
            Cause::Occupied => "something else is in its place",
            Cause::NotSaved => {
                "is now no regular file, or above 128 GiB, which an undo cannot save; move or delete it first"
            }
            Cause::GitHasMovedOn => "Git has moved on, and the undo would leave it in a state that it never had",
            Cause::GitIsBusy => "it holds a .lock file, so Git is at work or was cut off",
            Cause::Pushed => "a commit that the undo would drop has been pushed",
            Cause::Pruned => "Git has pruned the commits that the undo would bring back",
        };
        write!(formatter, "{}: {what}", self.path)
    }
}
