//! What the owner has chosen to take back. The address of the undo's page says it.

use axum::extract::FromRequestParts;
use http::request::Parts;
use jiff::civil::DateTime;
use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use onputer_base::locale::Phrase;
use onputer_base::omit::is_false;
use onputer_journal::index::Relation;
use onputer_tools::{OnConflict, OwnersChoice, PathText, Since, UndoChanges};
use onputer_workspace::change::CallId;
use serde::{Deserialize, Serialize};

use super::frame::Frame;
use super::places::{Place, Places};
use super::problem::Problem;
use super::subject::{Subject, UNDO_PAGE};
use super::{HOME, work};

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Target {
    stretch: Option<OperationId>,
    task: Option<TaskId>,
    call: Option<OperationId>,
    /// Together with `call`, this takes back everything after that call too.
    #[serde(skip_serializing_if = "is_false")]
    onwards: bool,
    /// Together with `workspace`, this takes back everything from this local time on.
    since: Option<String>,
    /// Together with `call`, this is the workspace that `path` is relative to, if that is not the call's own.
    workspace: Option<ContentHash>,
    /// If any paths are given, only these files are taken back.
    path: Vec<String>,
    /// Whether the paths came from ticking files. An empty `path` then means no file, and not every file.
    #[serde(skip_serializing_if = "is_false")]
    ticked: bool,
    /// Uncertain files that are taken back with the rest.
    also: Vec<String>,
    #[serde(skip_serializing_if = "is_false")]
    all_uncertain: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub copy_conflicts: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub skip_conflicts: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub edits_only: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub redo: bool,
}

pub struct Resolved {
    pub place: Place,
    pub arguments: UndoChanges,
    /// What is to be taken back, in words.
    pub description: Phrase,
    /// The page to go back to.
    pub origin: String,
}

/// `path` may be given several times, which axum's own `Query` does not take.
impl<S: Sync> FromRequestParts<S> for Target {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        serde_html_form::from_str(parts.uri.query().unwrap_or_default()).map_err(|_| Problem::no_page())
    }
}

impl Target {
    /// An undo back to a moment is itself after that moment, so only its own undo reverses it.
    pub fn can_be_redone(&self) -> bool {
        !self.redo && !self.onwards && self.since.is_none()
    }

    pub fn address(&self) -> String {
        format!("{UNDO_PAGE}?{}", serde_html_form::to_string(self).unwrap_or_default())
    }

    pub fn address_without_conflicts(&self) -> String {
        Self { skip_conflicts: true, ..self.clone() }.address()
    }

    pub fn address_with_copies(&self) -> String {
        Self { copy_conflicts: true, ..self.clone() }.address()
    }

    pub fn address_with_uncertain(&self) -> String {
        Self { all_uncertain: true, ..self.clone() }.address()
    }

    /// The fields of a form that leads to this address.
    pub fn parameters(&self) -> Vec<(String, String)> {
        let query = serde_html_form::to_string(self).unwrap_or_default();
        url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
    }

    pub fn redo_address(&self) -> String {
        Self { redo: true, ..self.clone() }.address()
    }

    pub fn address_for_edits_only(&self) -> String {
        Self { edits_only: true, ..self.clone() }.address()
    }

    pub fn resolve(&self, frame: &Frame) -> Result<Resolved, Problem> {
        if self.ticked && self.path.is_empty() {
            return Err(Problem::bad_request(Phrase::new("undo-none-ticked")));
        }
        let mut resolved = match (self.stretch, self.task, self.call, &self.since, self.workspace) {
            (Some(id), None, None, None, None) => self.of_subject(frame, Subject::Stretch(id))?,
            (None, Some(id), None, None, None) => self.of_subject(frame, Subject::Task(id))?,
            (None, Some(task_id), Some(operation_id), None, None) => {
                self.of_subject(frame, Subject::Call(CallId { task_id, operation_id }))?
            }
            (None, Some(task_id), Some(operation_id), None, Some(workspace)) => Resolved {
                place: Places::new(frame.services())?.get(workspace),
                ..self.of_subject(frame, Subject::Call(CallId { task_id, operation_id }))?
            },
            (None, None, None, Some(time), Some(workspace)) => since_a_time(frame, workspace, time)?,
            _ => return Err(Problem::no_page()),
        };
        let arguments = &mut resolved.arguments;
        if !self.path.is_empty() {
            arguments.paths = Some(self.path.iter().cloned().map(PathText).collect());
            resolved.description =
                Phrase::new("target-files").count(self.path.len()).around("target", resolved.description);
        }
        arguments.include_commands = Some(!self.edits_only);
        arguments.include_uncertain = self.all_uncertain;
        arguments.on_conflict = if self.copy_conflicts { OnConflict::Copy } else { OnConflict::Refuse };
        arguments.owners_choice.ticked.clone_from(&self.also);
        arguments.owners_choice.follows_moves = true;
        arguments.owners_choice.skips_conflicts = self.skip_conflicts;
        arguments.owners_choice.is_redo = self.redo;
        if let Some(successor) = resolved.place.successor.take() {
            arguments.paths = paths_in_successor(arguments.paths.take(), &successor.relation);
            resolved.place = Places::new(frame.services())?.get(successor.key);
        }
        Ok(resolved)
    }

    fn of_subject(&self, frame: &Frame, subject: Subject) -> Result<Resolved, Problem> {
        let (work, place) = work::find(frame, subject)?;
        let first = work.calls.first();
        let time = first.map(|listed| frame.moment(listed.time)).unwrap_or_default();
        let mut arguments = UndoChanges::default();
        let description = match subject {
            Subject::Stretch(_) => {
                let calls = Some(work.calls.iter().map(|listed| listed.call).collect());
                arguments.owners_choice = OwnersChoice { calls, ..OwnersChoice::default() };
                let who = frame.who(first.and_then(|listed| listed.connection.as_ref()));
                Phrase::new("target-stretch").with("who", who).with("time", time)
            }
            Subject::Call(call) if self.onwards => {
                arguments.since = Some(Since::Call(call.operation_id));
                Phrase::new("target-since").with("time", time)
            }
            Subject::Call(call) => {
                arguments.target_task_id = Some(call.task_id);
                arguments.target_operation_id = Some(call.operation_id);
                Phrase::new("target-call").with("time", time)
            }
            Subject::Task(id) => {
                arguments.target_task_id = Some(id);
                match first.and_then(|listed| listed.title.as_ref()) {
                    Some(title) => Phrase::new("target-task").with("title", title),
                    None => Phrase::new("target-call").with("time", time),
                }
            }
        };
        let origin = if self.onwards { HOME.to_owned() } else { subject.address() };
        Ok(Resolved { place, arguments, description, origin })
    }
}

/// An undo that is handed to a workspace around its place must not reach beyond that place.
fn paths_in_successor(paths: Option<Vec<PathText>>, relation: &Relation) -> Option<Vec<PathText>> {
    match (paths, relation) {
        (Some(paths), _) => {
            Some(paths.iter().filter_map(|path| relation.path_in_workspace(&path.0)).map(PathText).collect())
        }
        (None, Relation::Inner(folder)) => Some(vec![PathText(folder.clone())]),
        (None, Relation::Same | Relation::Outer(_)) => None,
    }
}

fn since_a_time(frame: &Frame, workspace: ContentHash, time: &str) -> Result<Resolved, Problem> {
    let moment = time.parse().and_then(|local: DateTime| frame.zone.to_timestamp(local));
    let moment = moment.map_err(|_| Problem::bad_request(Phrase::new("bad-time")))?;
    Ok(Resolved {
        place: Places::new(frame.services())?.get(workspace),
        arguments: UndoChanges { since: Some(Since::Time(moment)), ..UndoChanges::default() },
        description: Phrase::new("target-since").with("time", frame.moment(moment)),
        origin: HOME.to_owned(),
    })
}
