//! What the tools that change files share: the commit of a plan, and the report of it.

use std::path::Path;
use std::{io, mem};

use onputer_base::access::Permission;
use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_base::text::Charset;
use onputer_journal::log::Operation;
use onputer_workspace::change::{Reversal, Status};
use onputer_workspace::{
    Batch, Change, FileError, Journal, ListedChange, Plan, ReadOnlyFiles, StartupFiles, Workspace, WorkspacePath,
    Writer, list_changes, review_plan,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch_summary::{BatchItem, BatchSummary};
use super::diff_text::DiffText;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, short_hash};
use crate::tool::call::Clearance;
use crate::tool::{Call, ToolError};

struct Recorder<'a> {
    operation: &'a Operation,
    reversals: Vec<Reversal>,
    root: &'a Path,
    diff_text: DiffText<'a>,
}

impl Journal for Recorder<'_> {
    fn planned(&mut self, batch: &Batch) -> io::Result<()> {
        self.operation.plan(batch, mem::take(&mut self.reversals), self.root, &|bytes| self.diff_text.text(bytes))
    }

    fn changed(&mut self) -> io::Result<()> {
        self.operation.confirm()
    }

    fn rolled_back(&mut self) {
        self.operation.discard_originals();
    }
}

/// Refuses a plan that touches a read-only file, and otherwise gives the warnings about it.
pub fn review(workspace: &Workspace, plan: &Plan) -> Result<Vec<String>, FileError> {
    Ok(review_plan(workspace, plan, ReadOnlyFiles::Refused)?.iter().map(ToString::to_string).collect())
}

/// Carries a plan out, and gives the warnings about that. `charset` is the encoding that the caller named, if any.
/// `reversals` are the earlier changes that the plan takes back.
pub fn commit(
    call: &Call<'_>,
    writer: Writer<'_>,
    plan: Plan,
    reversals: Vec<Reversal>,
    charset: Option<Charset>,
) -> Result<Vec<String>, ToolError> {
    let operation = call.operation();
    let paths: Vec<_> = plan.changes.iter().flat_map(Change::sides).map(|side| side.path.clone()).collect();
    check_startup_files(call, &paths)?;
    call.services.abandon_watches(call.workspace_id);
    let written: Vec<_> = plan.changes.iter().filter_map(|change| change.after.clone()).collect();
    let committed = call.services.snapshots.around_write(call.workspace, &paths, &written, || {
        let diff_text = DiffText::in_a_write(call, charset);
        writer.commit(
            operation.id,
            plan,
            &mut Recorder { operation, reversals, root: call.workspace.root(), diff_text },
        )
    });
    let advice = if call.caller.is_in_person { "" } else { "; tell the user" };
    Ok(committed?.iter().map(|loss| format!("{loss}{advice}.")).collect())
}

/// Refuses to change a file that runs by itself, unless the owner has approved the call or has given full access.
fn check_startup_files(call: &Call<'_>, paths: &[WorkspacePath]) -> Result<(), ToolError> {
    if call.caller.level.grants(Permission::ActUnguarded) || matches!(call.clearance, Clearance::Approved { .. }) {
        return Ok(());
    }
    let startup_files = StartupFiles::of(call.workspace);
    let is_startup_file = |path: &&WorkspacePath| startup_files.contains(path.as_str());
    let Some(path) = paths.iter().find(is_startup_file) else { return Ok(()) };
    let message = format!(
        "this would change {path}, from where programs run by themselves, as at login, so nothing was done; that \
         takes the user's approval, which a guarded call asks for if it names the file (an undo in `paths`)"
    );
    Err(ToolError::new(ErrorCode::NotPermitted, message))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub applied: bool,
    pub dry_run: bool,
    pub files: Vec<ReportedFile>,
    #[serde(default, skip_serializing_if = "onputer_base::omit::is_zero")]
    pub files_omitted: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReportedFile {
    pub path: String,
    pub old_path: Option<String>,
    pub action: Action,
    pub sha256: Option<ContentHash>,
    pub additions: usize,
    pub deletions: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
    Move,
}

impl Show for Report {
    fn show(&self, page: &mut Page) {
        self.show_with(&BatchSummary::default(), page);
    }
}

impl Report {
    /// A summary that is not empty takes the place of the list of files.
    pub fn show_with(&self, summary: &BatchSummary, page: &mut Page) {
        if self.dry_run {
            page.line("dry run: nothing was written");
        }
        if summary.is_empty() {
            self.show_files(page);
        } else {
            summary.show(page);
        }
        if self.applied {
            page.own_call();
        }
        page.warn_each(&self.warnings);
    }

    pub fn make_room_for(&mut self, summary: &BatchSummary) {
        let room = PAGE_BYTES.saturating_sub(budget::serialized_bytes(summary));
        let fitting = budget::take_json(&self.files, room).count();
        self.files_omitted += self.files.len() - fitting;
        self.files.truncate(fitting);
    }

    fn show_files(&self, page: &mut Page) {
        for ReportedFile { path, old_path, action, sha256, additions, deletions } in &self.files {
            let mut item = match (action, old_path) {
                (Action::Move, Some(old_path)) => format!("{action} {old_path} to {path}"),
                _ => format!("{action} {path}"),
            };
            if additions + deletions > 0 {
                item += &format!(" +{additions} -{deletions}");
            }
            if let Some(sha256) = sha256
                && !self.dry_run
            {
                item += &format!(", sha256 {}", short_hash(*sha256));
            }
            page.item(item);
        }
        page.omitted(self.files_omitted, "file");
    }
}

/// How many lines a change adds and removes.
#[derive(Clone, Copy, Default)]
pub struct LineCounts {
    pub additions: usize,
    pub deletions: usize,
}

impl Report {
    /// The report of a plan that has not been applied yet. `counts` is called only for the changes that are listed,
    /// with the index of each in the plan.
    pub fn of(call: &Call<'_>, plan: &Plan, dry_run: bool, counts: impl Fn(usize, &Change) -> LineCounts) -> Self {
        let numbered: Vec<_> = plan.changes.iter().enumerate().collect();
        let listed = list_changes(call.workspace.root(), &numbered, |(_, change)| *change);
        let count = listed.len();
        let files = listed.into_iter().map(|listed| ReportedFile::of(listed, &counts));
        let files: Vec<_> = budget::take_json(files, PAGE_BYTES).collect();
        let files_omitted = count - files.len();
        let mut warnings = Vec::new();
        if files_omitted > 0 {
            let full_list = if call.caller.is_in_person { "`onputer changes`" } else { "list_changes" };
            warnings.push(format!("Not every file is listed; {full_list} has them all."));
        }
        Self { applied: false, dry_run, files, files_omitted, warnings }
    }
}

pub fn summary_of(call: &Call<'_>, plan: &Plan) -> BatchSummary {
    let numbered: Vec<_> = plan.changes.iter().enumerate().collect();
    let listed = list_changes(call.workspace.root(), &numbered, |(_, change)| *change);
    let files = Vec::from_iter(listed.into_iter().map(|listed| ReportedFile::of(listed, |_, _| LineCounts::default())));
    BatchSummary::of(&Vec::from_iter(files.iter().map(ReportedFile::as_item)))
}

impl ReportedFile {
    fn as_item(&self) -> BatchItem<'_> {
        let action = self.action.to_string();
        match (self.action, &self.old_path) {
            (Action::Move, Some(old_path)) => BatchItem { action, path: old_path, to: Some(&self.path) },
            _ => BatchItem { action, path: &self.path, to: None },
        }
    }

    fn of(listed: ListedChange<'_, (usize, &Change)>, counts: impl Fn(usize, &Change) -> LineCounts) -> Self {
        let ListedChange { name: path, status, old_name, is_private, items } = listed;
        let (action, old_path) = match (status, old_name) {
            (Status::Added, _) => (Action::Create, None),
            (Status::Deleted, _) => (Action::Delete, Some(path.clone())),
            (Status::Modified, Some(old_path)) => (Action::Move, Some(old_path)),
            (Status::Modified, None) => (Action::Update, Some(path.clone())),
        };
        let mut file = Self { path, old_path, action, sha256: None, additions: 0, deletions: 0 };
        if let [(index, change)] = items[..]
            && !is_private
        {
            LineCounts { additions: file.additions, deletions: file.deletions } = counts(*index, change);
            file.sha256 = change.after.as_ref().and_then(|after| after.node.content());
        }
        file
    }
}
