//! The tools that change files. Each builds a plan, and all hand it to the same commit.

use std::{collections::BTreeMap, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget::{self, PAGE_CHARS},
    call::{Call, Tool},
    error::ToolError,
    profile::Profile,
    schema::{PathText, number},
};
use crate::{
    hash::ContentHash,
    history::Operation,
    id::{OperationId, TaskId},
    patch::{Patch, Targets},
    text::{self, Charset, LineEnding, Text, diff::Diff, edit},
    undo::Undo,
    workspace::{Batch, Change, FileError, Journal, MAX_WRITE_BYTES, Plan, Version, WorkspacePath, Writer},
};

const SHORT_DIFF_CHARS: usize = 2000;

struct Recorder<'a> {
    operation: &'a Operation,
    charset: Option<Charset>,
}

impl Journal for Recorder<'_> {
    fn planned(&mut self, batch: &Batch) -> io::Result<()> {
        self.operation.plan(batch, self.charset)
    }

    fn changed(&mut self) -> io::Result<()> {
        self.operation.confirm()
    }

    fn rolled_back(&mut self) {
        self.operation.discard_originals();
    }
}

fn commit(call: &Call<'_>, writer: Writer<'_>, plan: Plan, charset: Option<Charset>) -> Result<(), FileError> {
    let operation = call.operation();
    writer.commit(operation.id, plan, &mut Recorder { operation, charset })
}

#[derive(Serialize, JsonSchema)]
pub struct Written {
    path: String,
    sha256: ContentHash,
    bytes: usize,
    created: bool,
    #[serde(skip_serializing_if = "crate::omit::is_false")]
    line_ending_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl Written {
    fn plan(given: &PathText, before: Option<Version>, path: WorkspacePath, bytes: Vec<u8>) -> (Self, Plan) {
        let (sha256, created) = (ContentHash::of(&bytes), before.is_none());
        let written =
            Self { path: given.echo(), sha256, bytes: bytes.len(), created, line_ending_changed: false, diff: None };
        let after = Some(Version { path, bytes, mode: before.as_ref().and_then(|before| before.mode) });
        (written, Plan { changes: vec![Change { before, after }], ..Plan::default() })
    }
}

/// Create a text file, or replace all of one (then `expected_hash` is needed). Parent folders are created. An existing
/// file keeps its encoding, BOM and mode.
#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
    path: PathText,
    content: String,
    expected_hash: Option<ContentHash>,
    encoding: Option<Charset>,
}

impl Tool for WriteFile {
    const NAME: &'static str = "write_file";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Written;

    fn run(self, call: &mut Call<'_>) -> Result<Written, ToolError> {
        let path = call.workspace.resolve(&self.path)?;
        let writer = call.workspace.lock(&call.services.locks, [&path]);
        let exists = call.workspace.kind(&path)?.is_some();
        if !exists && self.expected_hash.is_some() {
            return Err(FileError::NotFound {
                path: path.to_string(),
                advice: "to create it, leave out expected_hash".into(),
            }
            .into());
        }
        let before = exists.then(|| writer.read_expecting(&path, self.expected_hash)).transpose()?;
        let old =
            before.as_ref().map_or(Ok(Text::empty(self.encoding)), |before| Text::decode(&before.bytes, self.encoding));
        let old = old.map_err(FileError::text(path.as_str()))?;
        let bytes = old.encode_whole(&self.content).map_err(FileError::text(path.as_str()))?;
        let styles = [LineEnding::of(&old.content), LineEnding::of(&self.content)];
        let line_ending_changed = styles[0] != styles[1] && !styles.contains(&LineEnding::None);
        let (written, plan) = Written::plan(&self.path, before, path, bytes);
        commit(call, writer, plan, self.encoding)?;
        Ok(Written { line_ending_changed, ..written })
    }
}

/// Replace exact text in a file. `old_text` must occur `expected_count` times; LF matches CRLF. Returns the new sha256,
/// good for the next edit.
#[derive(Deserialize, JsonSchema)]
pub struct EditFile {
    path: PathText,
    #[schemars(length(min = 1))]
    old_text: String,
    new_text: String,
    expected_hash: ContentHash,
    #[serde(default = "number::<1>")]
    #[schemars(range(min = 1))]
    expected_count: usize,
    encoding: Option<Charset>,
}

impl Tool for EditFile {
    const NAME: &'static str = "edit_file";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Written;

    fn run(self, call: &mut Call<'_>) -> Result<Written, ToolError> {
        let path = call.workspace.resolve(&self.path)?;
        let writer = call.workspace.lock(&call.services.locks, [&path]);
        let before = writer.read_expecting(&path, Some(self.expected_hash))?;
        let old = Text::decode_for_editing(&before.bytes, self.encoding).map_err(FileError::text(path.as_str()))?;
        // In UTF-8 a character takes at most three times the bytes that it takes in any other encoding.
        let max_bytes = MAX_WRITE_BYTES as usize * if old.charset == Charset::default() { 1 } else { 3 };
        let new = edit::replace(&old.content, &self.old_text, &self.new_text, self.expected_count, max_bytes)?;
        let bytes = old.encode(&new).map_err(FileError::text(path.as_str()))?;
        let hunks = Diff::between(&old.content, &new, 1).hunks;
        let shown = text::first_chars(&hunks, SHORT_DIFF_CHARS);
        let diff = if shown.len() < hunks.len() { format!("{shown}\n[cut; read_file shows the rest]") } else { hunks };
        let (written, plan) = Written::plan(&self.path, Some(before), path, bytes);
        commit(call, writer, plan, self.encoding)?;
        Ok(Written { diff: Some(diff), ..written })
    }
}

/// Create, change, delete or move many files at once, all or nothing. Takes a unified diff (counts may be wrong, and
/// `@@` bare) or the `*** Begin Patch` format. Context must match exactly.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    #[schemars(length(min = 1))]
    patch: String,
    /// Path to sha256, for each existing file.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    expected_hashes: BTreeMap<String, ContentHash>,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    pub applied: bool,
    pub dry_run: bool,
    pub files: Vec<ReportedFile>,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    pub files_omitted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct ReportedFile {
    pub path: String,
    pub old_path: Option<String>,
    pub action: Action,
    pub sha256: Option<ContentHash>,
    pub additions: usize,
    pub deletions: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
    Move,
}

impl Report {
    /// Carries the plan out, unless this is a dry run. `counts` gives each change's added and removed lines.
    fn conclude(
        call: &Call<'_>,
        writer: Writer<'_>,
        plan: Plan,
        dry_run: bool,
        counts: impl Fn(usize, &Change) -> (usize, usize),
    ) -> Result<Self, FileError> {
        writer.check(&plan)?;
        let files = plan.changes.iter().enumerate().map(|(index, change)| {
            let [old_path, new_path] =
                [&change.before, &change.after].map(|side| side.as_ref().map(|side| side.path.to_string()));
            let action = match (&old_path, &new_path) {
                (None, _) => Action::Create,
                (_, None) => Action::Delete,
                (old, new) if old == new => Action::Update,
                _ => Action::Move,
            };
            let (sha256, (additions, deletions)) =
                (change.after.as_ref().map(|after| ContentHash::of(&after.bytes)), counts(index, change));
            ReportedFile {
                path: new_path.or(old_path.clone()).unwrap_or_default(),
                old_path,
                action,
                sha256,
                additions,
                deletions,
            }
        });
        let files: Vec<_> = budget::take_json(files, PAGE_CHARS).collect();
        let files_omitted = plan.changes.len() - files.len();
        let warnings =
            Vec::from_iter((files_omitted > 0).then_some("Not every file is listed; read_task has them all."));
        if !dry_run && !plan.changes.is_empty() {
            commit(call, writer, plan, None)?;
        }
        Ok(Self { applied: !dry_run, dry_run, files, files_omitted, warnings })
    }
}

impl Tool for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Report;

    fn run(self, call: &mut Call<'_>) -> Result<Report, ToolError> {
        let patch = Patch::parse(&self.patch)?;
        let targets = Targets::resolve(call.workspace, &patch)?;
        let writer = call.workspace.lock(&call.services.locks, targets.paths());
        let plan = targets.plan(&writer, &self.expected_hashes)?;
        Ok(Report::conclude(call, writer, plan, self.dry_run, |index, change| {
            match (&patch.files[index], &change.before) {
                (file, Some(deleted)) if file.deletes_unseen => {
                    (0, Text::decode(&deleted.bytes, None).map_or(0, |text| text.content.lines().count()))
                }
                (file, _) => file.counts(),
            }
        })?)
    }
}

/// Take back the file changes of a task, or of one call in it, keeping later edits. Every write returns its task_id and
/// operation_id. Effects of commands are not undone.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UndoChanges {
    pub target_task_id: TaskId,
    pub target_operation_id: Option<OperationId>,
    #[serde(default)]
    pub dry_run: bool,
}

impl Tool for UndoChanges {
    const NAME: &'static str = "undo_changes";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Report;

    fn run(self, call: &mut Call<'_>) -> Result<Report, ToolError> {
        let task = call.services.history.task(call.workspace.key(), self.target_task_id)?;
        let operations = task.changing_operations(self.target_operation_id)?;
        // Each batch is read twice, because a long task's batches need not fit in memory together.
        let mut paths = Vec::new();
        for &id in &operations {
            for step in task.saved_batch(id)?.steps() {
                paths.push(call.workspace.resolve(step.path)?);
            }
        }
        let writer = call.workspace.lock(&call.services.locks, &paths);
        let mut undo = Undo::new(&writer);
        for &id in operations.iter().rev() {
            undo.reverse(task.saved_batch(id)?.checked(|path| call.workspace.resolve(path))?)?;
        }
        let plan = undo.into_plan()?;
        let is_idle = plan.changes.is_empty();
        let mut report = Report::conclude(call, writer, plan, self.dry_run, |_, change| {
            let [old, new] = [&change.before, &change.after]
                .map(|side| String::from_utf8_lossy(side.as_ref().map_or(&[], |side| &side.bytes)));
            let diff = Diff::between(&old, &new, 0);
            (diff.additions, diff.deletions)
        })?;
        report.warnings.extend(is_idle.then_some("There was nothing to undo."));
        report.warnings.extend(task.ran_commands().then_some("The task ran commands; their effects are not undone."));
        Ok(report)
    }
}
