//! The first page: the stretches of work, the latest first, and the search among them.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use http::StatusCode;
use jiff::Timestamp;
use jiff::civil::Date;
use onputer_base::access::Connection;
use onputer_base::id::ProcessId;
use onputer_base::locale::Phrase;
use onputer_journal::activity::{CallGroup, CallSearch, CallerFilter};
use onputer_journal::log::ProcessRecord;
use onputer_process::network::OpenPort;
use onputer_tools::services::Services;
use serde::Deserialize;

use super::call_row::CallRow;
use super::digest::Digest;
use super::file_diff::catch_up_with_commands;
use super::findings::Findings;
use super::frame::Frame;
use super::pager::Pager;
use super::places::{Place, Places};
use super::problem::{Problem, Shown};
use super::subject::Subject;
use super::undo_gaps::{self, WorkspaceGaps};
use crate::web::server::blocking;

const STRETCHES_PER_PAGE: usize = 20;
const SHOWN_CALLS: usize = 3;
/// In the filter by connection, this value stands for the owner's token, which has no connection's id.
const OWNER: &str = "owner";

/// The search form. A browser sends its empty fields too, so each is taken as text and parsed later.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ActivityQuery {
    find: String,
    workspace: String,
    connection: String,
    day: String,
    failed: bool,
    page: Option<usize>,
}

pub struct RunningCommand {
    pub process: ProcessRecord,
    pub ports: Vec<OpenPort>,
}

#[derive(Template)]
#[template(path = "console/activity.html")]
struct ActivityPage<'a> {
    frame: &'a Frame,
    wanted: ActivityQuery,
    places: Vec<Place>,
    connections: Vec<ConnectionChoice>,
    gaps: Vec<WorkspaceGaps>,
    deleted_files_note: Option<Phrase>,
    running: Vec<RunningCommand>,
    cards: Vec<Card>,
    pager: Pager,
    /// The time that the form for an undo since a moment starts with, in the form of a `datetime-local` field.
    a_while_ago: String,
}

/// One entry of the filter by connection.
struct ConnectionChoice {
    id: String,
    label: String,
}

struct Card {
    /// The day's heading, which only the first card of each day has.
    day: Option<String>,
    digest: Digest,
    /// What a search for words has found. The card then shows this, and nothing else of its stretch.
    findings: Option<Findings>,
    /// The last commands.
    calls: Vec<CallRow>,
}

pub async fn show(Extension(frame): Extension<Frame>, Query(wanted): Query<ActivityQuery>) -> Shown {
    blocking(move || render(&frame, wanted)).await
}

fn render(frame: &Frame, wanted: ActivityQuery) -> Shown {
    let services = frame.services();
    let search = wanted.search(frame)?;
    catch_up_with_commands(services);
    let mut pager = Pager::new("page", wanted.page, STRETCHES_PER_PAGE);
    let stretches = services.history.calls(|view| view.stretches(&search, |total| pager.fit(total)))?;
    let callers = services.history.calls(|view| view.connections())?;
    let places = Places::new(services)?;

    let mut cards = Vec::new();
    for work in &stretches {
        cards.extend(Card::new(frame, &places, &search, work)?);
    }
    name_each_day_once(&mut cards);
    let a_while_ago = frame.zone.to_datetime(Timestamp::now() - jiff::SignedDuration::from_mins(10));
    let page = ActivityPage {
        frame,
        gaps: undo_gaps::of_all_workspaces(services),
        deleted_files_note: undo_gaps::deleted_files_note(services),
        running: services.supervisor.active().into_iter().filter_map(|id| RunningCommand::of(services, id)).collect(),
        a_while_ago: a_while_ago.strftime("%Y-%m-%dT%H:%M").to_string(),
        places: places.0,
        wanted,
        connections: connection_choices(frame, &callers),
        cards,
        pager,
    };
    Ok(frame.render(StatusCode::OK, &page))
}

impl RunningCommand {
    pub fn of(services: &Services, id: ProcessId) -> Option<Self> {
        let process = services.history.any_process_task(id)?.process(id).ok()?;
        Some(Self { process, ports: services.supervisor.find(id)?.ports() })
    }
}

fn name_each_day_once(cards: &mut [Card]) {
    let mut last_day = None;
    for card in cards {
        if card.day == last_day {
            card.day = None;
        } else {
            last_day.clone_from(&card.day);
        }
    }
}

fn connection_choices(frame: &Frame, callers: &[Connection]) -> Vec<ConnectionChoice> {
    let mut choices = vec![ConnectionChoice { id: OWNER.to_owned(), label: frame.who(None).to_string() }];
    for caller in callers {
        let has_namesake = callers.iter().any(|other| other.name == caller.name && other.id != caller.id);
        let name = frame.who(Some(caller));
        let label = if has_namesake { format!("{name} ({})", caller.id) } else { name.to_string() };
        choices.push(ConnectionChoice { id: caller.id.clone(), label });
    }
    choices
}

impl ActivityQuery {
    fn is_narrowed(&self) -> bool {
        self.failed || [&self.find, &self.workspace, &self.connection, &self.day].iter().any(|text| !text.is_empty())
    }

    fn search(&self, frame: &Frame) -> Result<CallSearch, Problem> {
        let mut search =
            CallSearch::for_words(&self.find, frame.services().workspaces.iter().map(|workspace| workspace.root()));
        search.only_failures = self.failed;
        if !self.workspace.is_empty() {
            search.workspace = Some(self.workspace.parse().map_err(|_| Problem::no_page())?);
        }
        search.who = match self.connection.as_str() {
            "" => None,
            OWNER => Some(CallerFilter::OwnersToken),
            id => Some(CallerFilter::Connection(id.to_owned())),
        };
        if !self.day.is_empty() {
            let start_of = |date: Date| frame.zone.to_timestamp(date.into());
            let during = self.day.parse().and_then(|date: Date| Ok(start_of(date)?..start_of(date.tomorrow()?)?));
            search.during = Some(during.map_err(|_| Problem::bad_request(Phrase::new("bad-time")))?);
        }
        Ok(search)
    }
}

impl Card {
    fn new(frame: &Frame, places: &Places, search: &CallSearch, work: &CallGroup) -> Result<Option<Self>, Problem> {
        let services = frame.services();
        let (Some(first), Some(last)) = (work.calls.first(), work.calls.last()) else { return Ok(None) };
        let day = Some(frame.day(last.time));
        let digest =
            Digest::new(services, Subject::Stretch(first.call.operation_id), places.get(first.workspace), work);
        if search.has_words() {
            let findings = Some(Findings::new(services, &digest.place, search, work)?);
            return Ok(Some(Self { day, digest, findings, calls: Vec::new() }));
        }
        let says_nothing_else = digest.file_count == 0 && digest.failures.is_empty();
        let mut calls: Vec<_> = work.calls.iter().rev().collect();
        if !says_nothing_else {
            calls.retain(|listed| listed.is_undo() || (listed.command.is_some() && !listed.outcome.is_failure()));
        }
        // A command that was run again and again is shown once.
        calls.dedup_by(|earlier, later| {
            (earlier.command_and_folder(), &earlier.paths, &earlier.tool)
                == (later.command_and_folder(), &later.paths, &later.tool)
        });
        // The digest shows the commands that failed already.
        calls.retain(|listed| {
            digest.failures.iter().all(|failure| failure.row.listed.command_and_folder() != listed.command_and_folder())
        });
        calls.truncate(SHOWN_CALLS);
        let calls = calls.into_iter().rev().map(|listed| CallRow::new(services, &digest.place, listed)).collect();
        Ok(Some(Self { day, digest, findings: None, calls }))
    }
}
