//! Why an undo writes nothing.

use std::collections::BTreeMap;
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
        "later changes conflict with the undo in {}, so nothing was written ({}); {}",
        list_paths(.0),
        list_causes(.0),
        advice(.0)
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

fn advice(conflicts: &[Conflict]) -> String {
    let mut advice = match ConflictKind::of(conflicts) {
        ConflictKind::Files => {
            "undo the later calls first, leave those files out with `paths`, or pass `on_conflict`: \"copy\" to undo \
             the rest and get any earlier versions beside them"
        }
        ConflictKind::BusyGit => "wait and repeat the undo, or, if no Git is running, have that file deleted first",
        ConflictKind::Git | ConflictKind::FilesAndGit => {
            "undo the later calls first, name files in `paths` to restore them alone, uncommitted work included, or use \
             Git itself, such as `git revert`"
        }
    }
    .to_owned();
    let uncertain = conflicts.iter().filter(|conflict| conflict.has_uncertain_changes);
    let uncertain: Vec<_> = uncertain.map(|conflict| &conflict.path).collect();
    if !uncertain.is_empty() {
        advice += &format!(
            "; uncertain changes to {} were left out and may be what is in the way: unless they are the user's own, pass \
             `include_uncertain`: true",
            brief_list(&uncertain, MAX_NAMED_CONFLICTS)
        );
    }
    advice
}

/// What a refusal's conflicts are about, taken together. The ways on depend on it.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum ConflictKind {
    Files,
    Git,
    BusyGit,
    FilesAndGit,
}

impl ConflictKind {
    pub fn of(conflicts: &[Conflict]) -> Self {
        let causes = || conflicts.iter().map(|conflict| conflict.cause);
        if !causes().any(Cause::is_about_git) {
            Self::Files
        } else if causes().all(|cause| cause == Cause::GitIsBusy) {
            Self::BusyGit
        } else if causes().all(Cause::is_about_git) {
            Self::Git
        } else {
            Self::FilesAndGit
        }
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
    /// The file that shows Git to be busy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock_file: Option<String>,
    /// Where Git has moved on, the commits that the undo would have led branches back to, by their names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub earlier_commits: BTreeMap<String, String>,
    /// Whether the undo leaves uncertain changes at this path, which may be all that is in its way.
    #[serde(default, skip_serializing_if = "onputer_base::omit::is_false")]
    pub has_uncertain_changes: bool,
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
        Self {
            path: path.to_owned(),
            cause,
            lines: Vec::new(),
            lock_file: None,
            earlier_commits: BTreeMap::new(),
            has_uncertain_changes: false,
        }
    }

    pub fn in_lines(path: &str, mut lines: Vec<RangeInclusive<usize>>) -> Self {
        lines.truncate(MAX_NAMED_RANGES);
        Self { lines, ..Self::new(path, Cause::Changed) }
    }

    /// Such as `main = 1a2b…, stash = 3c4d…`.
    pub fn list_earlier_commits(&self) -> String {
        Vec::from_iter(self.earlier_commits.iter().map(|(name, id)| format!("{name} = {id}"))).join(", ")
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
            Cause::GitIsBusy => {
                &format!("{} is there, so Git is at work or was cut off", self.lock_file.as_deref().unwrap_or("a lock"))
            }
            Cause::Pushed => "a commit that the undo would drop has been pushed",
            Cause::Pruned => "Git has pruned the commits or staged files that the undo would bring back",
        };
        write!(formatter, "{}: {what}", self.path)?;
        if !self.earlier_commits.is_empty() {
            write!(formatter, ". Before these changes, {}", self.list_earlier_commits())?;
        }
        Ok(())
    }
}
