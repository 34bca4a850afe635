//! What was done to one file, the latest first.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use http::StatusCode;
use onputer_base::hash::ContentHash;
use onputer_journal::timeline::{ChangeFilter, net};
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::call_row::CallRow;
use super::comparison::{Comparer, Extent};
use super::file_diff::{FileDiff, net_changes};
use super::frame::Frame;
use super::pager::Pager;
use super::places::{Place, Places};
use super::problem::Shown;
use crate::web::server::blocking;

const CALLS_PER_PAGE: usize = 20;

#[derive(Deserialize)]
pub struct FileHistoryQuery {
    workspace: ContentHash,
    path: String,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "console/file_history.html")]
struct FileHistoryPage<'a> {
    frame: &'a Frame,
    place: Place,
    path: String,
    steps: Vec<Step>,
    pager: Pager,
}

struct Step {
    call: CallRow,
    files: Vec<FileDiff>,
}

pub async fn show(Extension(frame): Extension<Frame>, Query(wanted): Query<FileHistoryQuery>) -> Shown {
    blocking(move || render(&frame, wanted)).await
}

fn render(frame: &Frame, FileHistoryQuery { workspace, path, page }: FileHistoryQuery) -> Shown {
    let services = frame.services();
    let path: String = path.nfc().collect();
    let mut pager = Pager::new("page", page, CALLS_PER_PAGE);
    let mut names = Vec::new();
    for (key, relation) in services.history.relations(workspace)? {
        names.extend(relation.path_in_other(&path).map(|name| (key, name)));
    }
    let work = services.history.calls(|view| view.changes_of(&names, |total| pager.fit(total)))?;
    let place = Places::new(services)?.get(workspace);

    let comparer = Comparer::new(services, place.key, Extent::BRIEF);
    let mut steps = Vec::new();
    for listed in work.calls.iter().rev() {
        let filter = ChangeFilter {
            calls: Some(vec![listed.call]),
            path: Some(path.trim_end_matches('/').to_owned()),
            ..ChangeFilter::default()
        };
        let runs = net_changes(services, &place, &filter)?;
        let changes = net::listed(place.path.as_ref(), &runs);
        let diff = |listed| FileDiff {
            // The file has changed since every step but the last, so saying it would tell the owner nothing.
            has_changed_since: false,
            ..FileDiff::of_runs(services, &place, &comparer, listed)
        };
        // A folder that once had this name may have held any number of files.
        let files = changes.iter().take(super::work::FILES_PER_PAGE).map(diff).collect();
        steps.push(Step { call: CallRow::new(services, &place, listed), files });
    }
    Ok(frame.render(StatusCode::OK, &FileHistoryPage { frame, place, path, steps, pager }))
}

impl FileHistoryPage<'_> {
    fn undo_address(&self, call: &CallRow) -> String {
        self.address(call, None)
    }

    fn redo_address(&self, call: &CallRow) -> String {
        self.address(call, Some("redo"))
    }

    /// The undo of what this call, and every later one, did to the file.
    fn onwards_address(&self, call: &CallRow) -> String {
        self.address(call, Some("onwards"))
    }

    fn address(&self, call: &CallRow, switch: Option<&'static str>) -> String {
        let workspace = self.place.key.to_string();
        let mut query = vec![("path", self.path.as_str())];
        query.extend(switch.map(|switch| (switch, "true")));
        if call.listed.workspace != self.place.key {
            query.push(("workspace", &workspace));
        }
        call.subject.undo_address_with(&query)
    }
}
