//! Taking work back, and bringing it back: a preview of the lines, and a confirmation that holds only for that preview.

use std::collections::HashSet;

use askama::Template;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect};
use axum::{Extension, Form};
use http::StatusCode;
use onputer_base::error_code::ErrorCode;
use onputer_base::locale::Phrase;
use onputer_base::text::diff::words::MarkedLine;
use onputer_journal::undo::{Conflict, ConflictKind};
use onputer_tools::{NoChangeReason, Prepared, ToolError, UndoConflicts, Undone, rehearse};
use onputer_workspace::change::{Node, Side};
use onputer_workspace::{Change, Workspace, list_changes};
use serde::Deserialize;

use super::comparison::{Comparer, Comparison, DiffLine, Extent, LineKind};
use super::file_diff::{FileDiff, changes_of_file};
use super::frame::Frame;
use super::pager::Pager;
use super::places::Place;
use super::problem::{Problem, Shown};
use super::subject::file_address;
use super::undo_messages;
use super::undo_target::{Resolved, Target};
use super::work::FILES_PER_PAGE;
use crate::web::console_sessions::Notice;
use crate::web::server::blocking;

const SHOWN_CONFLICTING_LINES: usize = 20;
const SHOWN_UNCERTAIN_FILES: usize = 100;
const SHOWN_LINE_CHARS: usize = 500;

#[derive(Deserialize)]
pub struct PreviewQuery {
    files: Option<usize>,
    whole: Option<String>,
}

#[derive(Deserialize)]
pub struct Confirmation {
    /// The digest of the preview.
    plan: Option<String>,
}

#[derive(Template)]
#[template(path = "console/undo.html")]
struct UndoPage<'a> {
    frame: &'a Frame,
    target: &'a Target,
    resolved: &'a Resolved,
    cautions: Vec<Phrase>,
    /// The first of the uncertain files that stay, each of which the owner can tick.
    uncertain: Vec<String>,
    preview: UndoPreview,
}

/// What would come of the undo.
enum UndoPreview {
    Changes(Changes),
    Nothing { reason: Phrase, can_be_redone: bool },
    Conflicts { shown: Vec<ShownConflict>, total: usize, kind: ConflictKind },
    Obstacle { reason: Phrase, original: Option<String> },
}

struct Changes {
    plan: String,
    /// The number of all files that would change, though only some may be shown.
    count: usize,
    files: Vec<FileDiff>,
    pager: Pager,
    is_whole: bool,
    has_commands_changes: bool,
    has_tools_changes: bool,
}

struct ShownConflict {
    conflict: Conflict,
    history_address: String,
    /// The lines in question, as they are now.
    comparison: Comparison,
}

pub async fn preview(Extension(frame): Extension<Frame>, target: Target, Query(query): Query<PreviewQuery>) -> Shown {
    blocking(move || render(&frame, &target, &query)).await
}

pub async fn confirm(Extension(frame): Extension<Frame>, target: Target, Form(form): Form<Confirmation>) -> Shown {
    let Some(plan) = form.plan else { return Ok(Redirect::to(&target.address()).into_response()) };
    let (address, notice) = carry_out(&frame, &target, plan).await?;
    Ok(frame.redirect(&address, notice))
}

/// Gives the page to go on to, and what to say there.
async fn carry_out(frame: &Frame, target: &Target, plan: String) -> Result<(String, Notice), Problem> {
    let own_frame = frame.clone();
    let own_target = target.clone();
    let Resolved { place, mut arguments, origin, .. } = blocking(move || own_target.resolve(&own_frame)).await?;
    arguments.expected_plan = Some(plan);
    let outcome = match place.for_undoing() {
        Ok(id) => frame.call_tool(id, arguments).await,
        Err(reason) => return Ok((origin, Notice::Warning(reason))),
    };
    Ok(match outcome {
        Ok(Undone { report, .. }) if !report.applied => (origin, Notice::Warning(Phrase::new("undo-was-idle"))),
        Ok(Undone { report, losses, .. }) => {
            let done = Phrase::new(if target.redo { "redone" } else { "undone" });
            let done = done.count(report.files.len() + report.files_omitted);
            if losses.is_empty() {
                (origin, Notice::Done(done))
            } else {
                (origin, Notice::Explained(Phrase::new("undone-with-losses").around("done", done), losses.join(" ")))
            }
        }
        Err(error) if error.is(ErrorCode::PlanChanged) || error.is(ErrorCode::UndoConflict) => {
            (target.address(), Notice::Warning(Phrase::new("undo-plan-changed")))
        }
        Err(error) => {
            let reason = undo_messages::obstacle(frame.services(), &error);
            (target.address(), Notice::Explained(reason, undo_messages::cause(&error)))
        }
    })
}

fn render(frame: &Frame, target: &Target, query: &PreviewQuery) -> Shown {
    let services = frame.services();
    let resolved = target.resolve(frame)?;
    let mut cautions = Vec::new();
    let mut uncertain = Vec::new();
    let preview = match resolved.place.for_undoing() {
        Err(reason) => UndoPreview::Obstacle { reason, original: None },
        Ok(id) => {
            let outcome = rehearse(services, id, &resolved.arguments, |prepared| {
                cautions.extend(prepared.cautions.iter().map(undo_messages::caution));
                uncertain.extend(prepared.uncertain.iter().take(SHOWN_UNCERTAIN_FILES).cloned());
                UndoPreview::of_plan(frame, &resolved.place, prepared, target, query)
            });
            outcome.unwrap_or_else(|error| UndoPreview::of_refusal(frame, &services.workspaces[id], error))
        }
    };
    if let UndoPreview::Conflicts { shown, .. } = &preview {
        let in_the_way = shown.iter().filter(|shown| shown.conflict.has_uncertain_changes);
        uncertain.extend(in_the_way.map(|shown| shown.conflict.path.clone()));
        if !uncertain.is_empty() {
            cautions.push(Phrase::new("conflict-uncertain"));
        }
    }
    Ok(frame.render(StatusCode::OK, &UndoPage { frame, target, resolved: &resolved, cautions, uncertain, preview }))
}

impl UndoPreview {
    fn of_plan(frame: &Frame, place: &Place, prepared: &Prepared, target: &Target, query: &PreviewQuery) -> Self {
        let plan = &prepared.planned.plan;
        let mut named = list_changes(place.path.as_ref(), &plan.changes, |change| change);
        if named.is_empty() {
            let can_be_redone =
                matches!(prepared.no_change_reason, NoChangeReason::AlreadyUndone) && target.can_be_redone();
            return Self::Nothing {
                reason: undo_messages::no_change_reason(prepared.no_change_reason, target.redo),
                can_be_redone,
            };
        }
        let count = named.len();
        named.sort_by(|left, right| left.name.cmp(&right.name));
        if let Some(whole) = &query.whole {
            named.retain(|listed| listed.name == *whole);
        }
        let comparer = Comparer::new(
            frame.services(),
            place.key,
            if query.whole.is_some() { Extent::WHOLE } else { Extent::BRIEF },
        );
        let bytes = |side: &Option<Side<String>>| {
            Some(Node::bytes(side.as_ref().map(|side| &side.node), &plan.contents).ok()?.into_owned())
        };
        let reversals = &prepared.planned.reversals;
        let of_commands: HashSet<_> =
            reversals.iter().filter(|reversal| reversal.is_of_command).map(|reversal| reversal.path.as_str()).collect();
        let mut pager = Pager::new("files", query.files, FILES_PER_PAGE);
        let mut files = Vec::new();
        for listed in &named[pager.fit(named.len())] {
            let compare = |change: &Change| {
                let change = change.plain();
                let entries = changes_of_file(frame.services(), place, &listed.name);
                comparer.compare(&change, &entries, || Some([bytes(&change.before)?, bytes(&change.after)?]))
            };
            let is_of_command = of_commands.contains(listed.name.as_str());
            files.push(FileDiff { is_of_command, ..FileDiff::new(place, listed, compare) });
        }
        Self::Changes(Changes {
            plan: prepared.digest.clone(),
            count,
            files,
            pager,
            is_whole: query.whole.is_some(),
            has_commands_changes: !of_commands.is_empty(),
            has_tools_changes: reversals.iter().any(|reversal| !reversal.is_of_command),
        })
    }

    fn of_refusal(frame: &Frame, workspace: &Workspace, error: ToolError) -> Self {
        match UndoConflicts::of(&error) {
            Some(UndoConflicts { conflicts, total }) => {
                let kind = ConflictKind::of(&conflicts);
                let shown = conflicts.into_iter().map(|conflict| ShownConflict::new(frame, workspace, conflict));
                Self::Conflicts { shown: shown.collect(), total, kind }
            }
            None => {
                let reason = undo_messages::obstacle(frame.services(), &error);
                let original = Some(undo_messages::cause(&error.masked(&frame.services().redactor)));
                Self::Obstacle { reason, original }
            }
        }
    }
}

impl ShownConflict {
    fn new(frame: &Frame, workspace: &Workspace, conflict: Conflict) -> Self {
        let mut comparison = Comparison::default();
        if !conflict.lines.is_empty()
            && let Ok(path) = workspace.stored_path(&conflict.path)
            && let Ok(file) = workspace.read(&path, Extent::BRIEF.file_bytes)
            && let Ok(decoded) =
                Comparer::new(frame.services(), workspace.key(), Extent::BRIEF).decode(&file.bytes, None)
        {
            let is_in_question =
                |(number, _): &(usize, &str)| conflict.lines.iter().any(|lines| lines.contains(number));
            let hidden = onputer_base::redact::hide_key_lines(&decoded.text);
            for (number, line) in (1..).zip(hidden.lines()).filter(is_in_question).take(SHOWN_CONFLICTING_LINES) {
                let text = MarkedLine::plain(&frame.services().redactor.mask(line), SHOWN_LINE_CHARS);
                comparison.lines.push(DiffLine { kind: LineKind::Same, number, text });
            }
        }
        Self { history_address: file_address(workspace.key(), &conflict.path), conflict, comparison }
    }

    fn cause(&self) -> Phrase {
        if let Some(lock_file) = &self.conflict.lock_file {
            return Phrase::new("conflict-lock-file").with("path", lock_file);
        }
        if self.conflict.lines.is_empty() {
            return Phrase::new("conflict-cause").with("cause", self.conflict.cause);
        }
        let ranges = self.conflict.lines.iter().map(|lines| match (lines.start(), lines.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}–{last}"),
        });
        Phrase::new("conflict-lines").with("lines", Vec::from_iter(ranges).join(", "))
    }
}

impl UndoPage<'_> {
    fn can_copy(&self, conflicts: &[ShownConflict]) -> bool {
        !self.target.copy_conflicts && conflicts.iter().any(|shown| !shown.conflict.cause.is_about_git())
    }

    /// Whether the owner has come here from a confirmation that failed, whose notice gives the reason.
    fn is_explained_above(&self) -> bool {
        matches!(self.frame.notice, Some(Notice::Explained(..)))
    }

    fn title(&self) -> Phrase {
        self.frame.say(match (&self.preview, self.target.redo) {
            (UndoPreview::Changes(_), false) => "undo-question",
            (UndoPreview::Changes(_), true) => "redo-question",
            (UndoPreview::Nothing { .. }, _) => "undo-nothing",
            (UndoPreview::Conflicts { kind: ConflictKind::Git | ConflictKind::BusyGit, .. }, _) => "undo-git-conflicts",
            (UndoPreview::Conflicts { .. }, _) => "undo-conflicts",
            (UndoPreview::Obstacle { .. }, _) => "undo-impossible",
        })
    }
}
