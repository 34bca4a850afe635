//! What the owner wants to know first of some work: whose it is, what failed, what changed, and what the model says.

use std::sync::Arc;

use onputer_base::locale::Phrase;
use onputer_journal::activity::{CallGroup, CallOutcome, FailedCommand, ListedCall, UndoState};
use onputer_journal::log::TaskSummary;
use onputer_tools::services::Services;

use super::call_row::{CallRow, has_originals};
use super::places::Place;
use super::subject::{Subject, file_address};

const SHOWN_FAILURES: usize = 3;
const SHOWN_FILES: usize = 8;
const SHOWN_TASKS: usize = 3;

pub struct Digest {
    pub subject: Subject,
    pub place: Place,
    /// The first call and the last. A task may have none.
    pub ends: Option<(Arc<ListedCall>, Arc<ListedCall>)>,
    pub call_count: usize,
    pub highlight: Option<Highlight>,
    pub has_unknown_outcome: bool,
    pub failures: Vec<FailureRow>,
    pub more_failures: usize,
    /// The number of failed calls that ran no command.
    pub failed_calls: usize,
    pub files: Vec<FileName>,
    pub file_count: usize,
    /// The files that changed while commands ran, but perhaps not through them, and that have not been taken back.
    pub uncertain: Names,
    /// What commands destroyed beyond undo.
    pub lost: Names,
    /// The other files that commands changed and that were not saved.
    pub unsaved: Names,
    pub tasks: Vec<TaskSummary>,
    pub more_tasks: usize,
    pub undo_state: UndoState,
    pub offer: Offer,
}

/// The one thing that most needs the owner's eye, whatever the model reports.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Highlight {
    Lost,
    Unknown,
    LastFailed,
    Running,
    TimedOut,
}

/// The last failed run of a command.
pub struct FailureRow {
    pub row: CallRow,
    pub has_passed_since: bool,
}

pub struct FileName {
    pub path: String,
    pub address: String,
    pub is_undone: bool,
}

/// The first few of some paths.
pub struct Names {
    pub shown: Vec<String>,
    pub more: usize,
}

/// Whether the work's changes can be taken back.
pub enum Offer {
    NoChanges,
    Undo,
    Barred(Phrase),
}

impl Digest {
    pub fn new(services: &Services, subject: Subject, place: Place, work: &CallGroup) -> Self {
        let failures = work.failures();
        let files = work.files();
        let mut uncertain = work.uncertain_files();
        uncertain.retain(|_, undo_state| undo_state.can_be_undone());
        let row = |failure: &FailedCommand| FailureRow {
            row: CallRow::new(services, &place, &failure.listed),
            has_passed_since: failure.has_passed_since,
        };
        let name = |(path, undo_state): (&&str, &UndoState)| FileName {
            path: (*path).to_owned(),
            address: file_address(place.key, path),
            is_undone: !undo_state.can_be_undone(),
        };
        let task_ids = match subject {
            Subject::Stretch(_) => work.named_tasks(),
            Subject::Task(id) => vec![id],
            Subject::Call(_) => Vec::new(),
        };
        let tasks = task_ids.iter().take(SHOWN_TASKS).filter_map(|id| services.history.any_task(*id));
        let is_failed_call =
            |listed: &&Arc<ListedCall>| listed.command.is_none() && listed.outcome == CallOutcome::Failed;
        Self {
            subject,
            ends: work.calls.first().cloned().zip(work.calls.last().cloned()),
            call_count: work.calls.len(),
            highlight: Highlight::of(work),
            has_unknown_outcome: work.count(CallOutcome::Unknown) > 0,
            failures: failures.iter().take(SHOWN_FAILURES).map(row).collect(),
            more_failures: failures.len().saturating_sub(SHOWN_FAILURES),
            failed_calls: work.calls.iter().filter(is_failed_call).count(),
            files: files.iter().take(SHOWN_FILES).map(name).collect(),
            file_count: files.len(),
            uncertain: Names::of(uncertain.into_keys()),
            lost: Names::of(work.lost_paths().into_iter()),
            unsaved: Names::of(work.unsaved_paths().into_iter()),
            tasks: tasks.map(|task| task.summary(0)).filter(|task| !task.automatic).collect(),
            more_tasks: task_ids.len().saturating_sub(SHOWN_TASKS),
            undo_state: work.undo_state(),
            offer: Offer::of(services, &place, work),
            place,
        }
    }

    /// Whether the digest has any row.
    pub fn has_rows(&self) -> bool {
        let has_names = [&self.uncertain, &self.unsaved].iter().any(|names| !names.shown.is_empty());
        has_names || !self.failures.is_empty() || !self.files.is_empty()
    }

    pub fn can_undo(&self) -> bool {
        matches!(self.offer, Offer::Undo)
    }
}

impl Names {
    fn of<'a>(paths: impl ExactSizeIterator<Item = &'a str>) -> Self {
        Self {
            more: paths.len().saturating_sub(SHOWN_FILES),
            shown: paths.take(SHOWN_FILES).map(str::to_owned).collect(),
        }
    }
}

impl Highlight {
    pub fn of(work: &CallGroup) -> Option<Self> {
        let last_started = work.calls.iter().rfind(|listed| listed.command.is_some());
        if !work.lost_paths().is_empty() {
            Some(Self::Lost)
        } else if work.count(CallOutcome::Unknown) > 0 {
            Some(Self::Unknown)
        } else if work.last_command().is_some_and(|listed| listed.outcome.is_failure()) {
            Some(Self::LastFailed)
        } else if work.count(CallOutcome::Running) > 0 {
            Some(Self::Running)
        } else if last_started.is_some_and(|listed| listed.outcome == CallOutcome::TimedOut) {
            Some(Self::TimedOut)
        } else {
            None
        }
    }
}

impl Offer {
    fn of(services: &Services, place: &Place, work: &CallGroup) -> Self {
        let (Some(first), Some(last)) = (work.changing_calls().next(), work.changing_calls().next_back()) else {
            return Self::NoChanges;
        };
        match place.for_undoing() {
            Err(reason) => Self::Barred(reason),
            // A setting says whether originals are kept, and it takes a restart to change. So it is enough to look at
            // the first change and the last.
            Ok(_) if has_originals(services, first) && has_originals(services, last) => Self::Undo,
            Ok(_) if !services.settings.undo => Self::Barred(Phrase::new("undo-is-off")),
            Ok(_) => Self::Barred(Phrase::new("undo-not-saved")),
        }
    }
}
