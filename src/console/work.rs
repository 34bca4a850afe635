//! The page of a stretch, a task or a call: its digest, one combined diff, and its calls.

use std::collections::HashSet;

use askama::Template;
use axum::Extension;
use axum::extract::{Path, Query};
use http::StatusCode;
use onputer_base::id::{OperationId, TaskId};
use onputer_base::locale::Phrase;
use onputer_journal::activity::CallGroup;
use onputer_journal::log::TaskSummary;
use onputer_journal::timeline::ChangeFilter;
use onputer_journal::timeline::net::{self, ChangeRun};
use onputer_tools::services::Services;
use onputer_workspace::ListedChange;
use onputer_workspace::change::CallId;
use serde::Deserialize;

use super::activity::RunningCommand;
use super::call_detail::{CallDetail, output_end};
use super::call_row::CallRow;
use super::comparison::{Comparer, Extent};
use super::digest::{Digest, FailureRow, Offer};
use super::file_diff::{FileDiff, catch_up_with_commands, net_changes};
use super::file_tree::{self, TreeRow};
use super::frame::Frame;
use super::pager::Pager;
use super::places::{Place, Places};
use super::problem::{Problem, Shown};
use super::subject::{Subject, since_address};
use crate::web::server::blocking;

pub const FILES_PER_PAGE: usize = 30;
const CALLS_PER_PAGE: usize = 50;

#[derive(Default, Deserialize)]
pub struct WorkQuery {
    files: Option<usize>,
    page: Option<usize>,
    /// A file that is shown alone, and in full.
    whole: Option<String>,
}

#[derive(Template)]
#[template(path = "console/work.html")]
struct WorkPage<'a> {
    frame: &'a Frame,
    digest: Digest,
    /// The task that the page is about, or that its call belongs to. A stretch has none.
    task: Option<TaskSummary>,
    running: Vec<RunningCommand>,
    /// The end of the output of the latest command that failed and has not passed since.
    failure_output: String,
    tree: Vec<TreeRow>,
    files: Vec<FileDiff>,
    file_pager: Pager,
    is_whole: bool,
    has_changes_in_effect: bool,
    calls: Vec<CallRow>,
    call_pager: Pager,
    /// The details of the call, if the work has only one.
    detail: Option<CallDetail>,
}

pub async fn show_stretch(
    Extension(frame): Extension<Frame>,
    Path(id): Path<OperationId>,
    Query(wanted): Query<WorkQuery>,
) -> Shown {
    blocking(move || render(&frame, Subject::Stretch(id), wanted)).await
}

pub async fn show_task(
    Extension(frame): Extension<Frame>,
    Path(id): Path<TaskId>,
    Query(wanted): Query<WorkQuery>,
) -> Shown {
    blocking(move || render(&frame, Subject::Task(id), wanted)).await
}

pub async fn show_call(
    Extension(frame): Extension<Frame>,
    Path((task_id, operation_id)): Path<(TaskId, OperationId)>,
    Query(wanted): Query<WorkQuery>,
) -> Shown {
    blocking(move || render(&frame, Subject::Call(CallId { task_id, operation_id }), wanted)).await
}

/// The calls of a subject, and their workspace.
pub fn find(frame: &Frame, subject: Subject) -> Result<(CallGroup, Place), Problem> {
    let services = frame.services();
    let gone = || Problem::not_found(Phrase::new("not-in-history"));
    let (work, key) = match subject {
        Subject::Stretch(id) => {
            let work = services.history.calls(|view| view.stretch(id))?.ok_or_else(gone)?;
            let key = work.calls.first().ok_or_else(gone)?.workspace;
            (work, key)
        }
        Subject::Task(id) => {
            (services.history.calls(|view| view.task(id))?, services.history.task_anywhere(id)?.workspace_key())
        }
        Subject::Call(call) => {
            let mut work = services.history.calls(|view| view.task(call.task_id))?;
            work.calls.retain(|listed| listed.call == call);
            let key = work.calls.first().ok_or_else(gone)?.workspace;
            (work, key)
        }
    };
    Ok((work, Places::new(services)?.get(key)))
}

pub fn render(frame: &Frame, subject: Subject, wanted: WorkQuery) -> Shown {
    let services = frame.services();
    catch_up_with_commands(services);
    let (work, place) = find(frame, subject)?;
    let runs = net_changes_of(services, &place, &work)?;
    let mut changes = net::listed(place.path.as_ref(), &runs);
    if let Some(whole) = &wanted.whole {
        changes.retain(|listed| listed.name == *whole);
    }
    let is_whole = wanted.whole.is_some();
    let tree = file_tree::rows(&changes, &ticked_paths(frame));
    let mut file_pager = Pager::new("files", wanted.files, FILES_PER_PAGE);
    let files = file_diffs(services, &place, &changes[file_pager.fit(changes.len())], is_whole);

    let mut call_pager = Pager::new("page", wanted.page, CALLS_PER_PAGE);
    let shown = &work.calls[call_pager.fit(work.calls.len())];
    let calls = shown.iter().map(|listed| CallRow::new(services, &place, listed)).collect();
    let detail = match &work.calls[..] {
        [listed] => CallDetail::new(&*frame.services().history.task_anywhere(listed.call.task_id)?, listed),
        _ => None,
    };
    let task = match subject {
        Subject::Stretch(_) => None,
        Subject::Task(task_id) | Subject::Call(CallId { task_id, .. }) => {
            Some(frame.services().history.task_anywhere(task_id)?.summary(0))
        }
    };
    let digest = Digest::new(services, subject, place, &work);
    let failure_output = match digest.failures.first() {
        Some(FailureRow { row, has_passed_since: false }) if detail.is_none() => {
            output_end(&*frame.services().history.task_anywhere(row.listed.call.task_id)?, row.process_id)
        }
        _ => String::new(),
    };
    let running_ids = task.iter().flat_map(|task| &task.running_processes);
    let running = running_ids.filter_map(|id| RunningCommand::of(frame.services(), *id)).collect();
    let page = WorkPage {
        frame,
        digest,
        task,
        running,
        failure_output,
        tree,
        files,
        file_pager,
        is_whole,
        has_changes_in_effect: runs.iter().any(|run| !run.is_undone),
        calls,
        call_pager,
        detail,
    };
    Ok(frame.render(StatusCode::OK, &page))
}

fn net_changes_of(services: &Services, place: &Place, work: &CallGroup) -> Result<Vec<ChangeRun>, Problem> {
    let calls: Vec<_> = work.changing_calls().map(|listed| listed.call).collect();
    if calls.is_empty() {
        return Ok(Vec::new());
    }
    net_changes(services, place, &ChangeFilter { calls: Some(calls), ..ChangeFilter::default() })
}

/// The ticks that the form has brought along from another page of the files.
fn ticked_paths(frame: &Frame) -> HashSet<String> {
    let query = frame.query();
    let parameters = url::form_urlencoded::parse(query.trim_start_matches('?').as_bytes());
    parameters.filter(|(name, _)| name == "path").map(|(_, path)| path.into_owned()).collect()
}

fn file_diffs(
    services: &Services,
    place: &Place,
    shown: &[ListedChange<'_, ChangeRun>],
    is_whole: bool,
) -> Vec<FileDiff> {
    let comparer = Comparer::new(services, place.key, if is_whole { Extent::WHOLE } else { Extent::BRIEF });
    let mut files: Vec<_> = shown.iter().map(|listed| FileDiff::of_runs(services, place, &comparer, listed)).collect();
    // A file is listed in parts if something else changed it in between, and all but one of those are then out of date.
    for parts in files.chunk_by_mut(|left, right| left.name == right.name) {
        if parts.iter().any(|part| !part.has_changed_since) {
            parts.iter_mut().for_each(|part| part.has_changed_since = false);
        }
    }
    files
}

impl WorkPage<'_> {
    fn title(&self) -> String {
        match (self.digest.subject, &self.task, &self.digest.ends) {
            (Subject::Task(_), Some(task), _) if !task.automatic => task.title.clone(),
            (Subject::Stretch(_), _, Some((first, _))) => {
                let who = self.frame.who(first.connection.as_ref());
                format!("{who} · {}", self.digest.place.name)
            }
            (_, _, Some((first, _))) => self.frame.say("tool").with("tool", &first.tool).to_string(),
            (_, _, None) => self.frame.say("no-calls-title").to_string(),
        }
    }

    fn redo_address(&self, file: &FileDiff) -> String {
        self.digest.subject.undo_address_with(&[("path", file.path()), ("redo", "true")])
    }

    fn can_choose_files(&self) -> bool {
        self.digest.can_undo() && self.file_pager.total > 1 && !self.is_whole && self.has_changes_in_effect
    }
}
