//! The `undo_changes` tool.

use onputer_base::access::Caller;
use onputer_base::id::{OperationId, TaskId};
use onputer_base::text::Container;
use onputer_base::text::diff::{Diff, LineChange};
use onputer_journal::undo::{Conflict, Planned};
use onputer_workspace::change::{CallId, Node};
use onputer_workspace::store::Contents;
use onputer_workspace::{Change, MAX_WRITE_BYTES, Writer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::since::Since;
use super::undo_cautions::Caution;
use super::undo_plan::Prepared;
use crate::files::batch_summary::BatchSummary;
use crate::files::commit::{LineCounts, Report, commit, summary_of};
use crate::files::diff_text::DiffText;
use crate::output::page::{Page, Show};
use crate::tool::schema::PathText;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Take back the file changes of a task, of one call, or of everything `since` a moment, keeping other edits. A call
/// that changes files returns its operation_id. A repeat changes nothing, and an undo can be undone.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct UndoChanges {
    pub target_task_id: Option<TaskId>,
    pub target_operation_id: Option<OperationId>,
    #[serde(default)]
    pub dry_run: bool,
    /// In place of a target: an RFC 3339 time, or the operation_id of the first call to take back.
    pub since: Option<Since>,
    /// Only these files or folders.
    #[schemars(length(min = 1, max = 1000))]
    pub paths: Option<Vec<PathText>>,
    /// false leaves what commands changed.
    pub include_commands: Option<bool>,
    /// Also changes marked uncertain, which may be the user's own. `paths` can name single ones.
    #[serde(default, skip_serializing_if = "onputer_base::omit::is_false")]
    pub include_uncertain: bool,
    /// copy: keep a file that cannot be merged, and restore its earlier version beside it.
    #[serde(default, skip_serializing_if = "OnConflict::is_refuse")]
    pub on_conflict: OnConflict,
    /// A dry run's `plan`; refuses if anything differs.
    #[schemars(length(min = 1, max = 100))]
    pub expected_plan: Option<String>,
    #[serde(skip_deserializing, skip_serializing_if = "OwnersChoice::is_empty")]
    #[schemars(skip)]
    pub owners_choice: OwnersChoice,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnConflict {
    #[default]
    Refuse,
    Copy,
}

impl OnConflict {
    fn is_refuse(&self) -> bool {
        *self == Self::Refuse
    }
}

/// What only the console can ask for. It is recorded with the other arguments.
#[derive(Default, PartialEq, Serialize)]
pub struct OwnersChoice {
    /// The calls to take back, in place of a target.
    pub calls: Option<Vec<CallId>>,
    /// `paths` stand for their files, under whatever names.
    pub follows_moves: bool,
    /// Uncertain files to take back with the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ticked: Vec<String>,
    /// A file with a conflict is left as it is.
    pub skips_conflicts: bool,
    /// Brings back what has been undone of the target.
    pub is_redo: bool,
}

impl OwnersChoice {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Undone {
    #[serde(flatten)]
    pub report: Report,
    #[serde(default, skip_serializing_if = "BatchSummary::is_empty")]
    pub summary: BatchSummary,
    /// Why no file changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    /// Those of the warnings that no dry run could have given.
    #[serde(skip)]
    pub losses: Vec<String>,
}

/// The details of an `undo_conflict` error.
#[derive(Deserialize)]
pub struct UndoConflicts {
    /// The first few of them.
    pub conflicts: Vec<Conflict>,
    pub total: usize,
}

impl UndoConflicts {
    pub fn of(error: &ToolError) -> Option<Self> {
        Self::deserialize(error.details.as_ref()?).ok()
    }
}

impl Show for Undone {
    fn show(&self, page: &mut Page) {
        self.report.show_with(&self.summary, page);
        if let Some(reason) = &self.reason {
            page.line(reason);
        }
        if let Some(plan) = &self.plan {
            page.line(format!("plan {plan}"));
        }
    }
}

impl Tool for UndoChanges {
    const NAME: &'static str = "undo_changes";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Undone;

    fn effects(&self) -> Effects {
        match &self.paths {
            Some(paths) if !self.dry_run => Effects::WritesPaths(paths.iter().map(|path| path.0.clone()).collect()),
            _ => Effects::AsInProfile,
        }
    }

    fn run(self, call: &mut Call<'_>) -> Result<Undone, ToolError> {
        self.prepare(call, |prepared, writer| self.carry_out(call, prepared, writer))
    }
}

impl UndoChanges {
    fn carry_out(&self, call: &Call<'_>, prepared: Prepared, writer: Writer<'_>) -> Result<Undone, ToolError> {
        let Prepared { planned: Planned { plan, reversals, .. }, digest, cautions, no_change_reason, .. } = prepared;
        let diff_text = DiffText::in_a_write(call, None);
        let mut report =
            Report::of(call, &plan, self.dry_run, |_, change| line_counts(change, &plan.contents, &diff_text));
        let summary = summary_of(call, &plan);
        report.make_room_for(&summary);
        let is_idle = plan.changes.is_empty();
        let mut losses = Vec::new();
        // Reversals are recorded even if no file has to change, so that their changes count as undone.
        if !self.dry_run && !reversals.is_empty() {
            losses = commit(call, writer, plan, reversals, None)?;
            report.applied = !is_idle;
        }
        report.warnings.extend_from_slice(&losses);
        let reason = if is_idle { Some(no_change_reason.to_string()) } else { None };
        report.warnings.extend(cautions.iter().map(|caution| caution_text(caution, call.caller)));
        Ok(Undone { report, summary, reason, plan: if self.dry_run { Some(digest) } else { None }, losses })
    }
}

/// The owner has a flag where a model has an argument.
fn caution_text(caution: &Caution, caller: &Caller) -> String {
    match caution {
        Caution::CommandsLeft { paths, .. } if caller.is_in_person => {
            format!("What changed while commands ran is left: {paths}. --include-commands undoes that too.")
        }
        Caution::Uncertain(paths) if caller.is_in_person => format!(
            "These are uncertain, since they may be your own changes, and stay: {paths}. --path or --include-uncertain \
             undoes them too."
        ),
        _ => caution.to_string(),
    }
}

/// A file that is too large to edit is not counted, nor is a document that cannot be read.
fn line_counts(change: &Change, contents: &Contents, diff_text: &DiffText<'_>) -> LineCounts {
    if change.sides().any(|side| side.node.size() > MAX_WRITE_BYTES) {
        return LineCounts::default();
    }
    let [old, new] = [&change.before, &change.after].map(|side| {
        let bytes = Node::bytes(side.as_ref().map(|side| &side.node), contents).unwrap_or_default();
        match diff_text.text(&bytes) {
            Ok(text) => Some(text),
            Err(_) if Container::of(&bytes).is_some() => None,
            // This text is only counted. With a character for each byte, lines that differ in any encoding still do.
            Err(_) => Some(bytes.iter().copied().map(char::from).collect()),
        }
    });
    let (Some(old), Some(new)) = (old, new) else { return LineCounts::default() };
    let diff = Diff::between(&old, &new, 0);
    LineCounts { additions: diff.count(LineChange::Added), deletions: diff.count(LineChange::Removed) }
}
