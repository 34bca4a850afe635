//! The tools that change files. Each builds a plan, and all hand it to the same commit.

use std::{borrow::Cow, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use onputer_base::{
    hash::{ContentHash, ExpectedHash},
    text::{self, Charset, LineEnding, Text, brief_list, diff::Diff, edit},
};
use onputer_workspace::{
    FileError, MAX_WRITE_BYTES, Plan, Version, Workspace, WorkspacePath,
    change::Node,
    patch::{Patch, Targets},
};

use super::{
    commit::{LineCounts, Report, commit, review},
    write_warnings,
};
use crate::{
    output::page::{Page, Show, short_hash},
    tool::{
        call::{Call, Tool},
        error::ToolError,
        profile::Profile,
        schema::{PathText, number},
    },
};

const SHORT_DIFF_CHARS: usize = 2000;
const NAMED_LINES: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Written {
    path: String,
    sha256: ContentHash,
    bytes: usize,
    created: bool,
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    line_ending_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    /// Where each hunk starts. Whoever has just written the text needs no diff of it.
    #[serde(skip)]
    changed_lines: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Show for Written {
    fn show(&self, page: &mut Page) {
        let mut line = format!(
            "{} {}, sha256 {}",
            if self.created { "created" } else { "wrote" },
            self.path,
            short_hash(self.sha256)
        );
        if !self.changed_lines.is_empty() {
            line += &format!(", changed at line {}", brief_list(&self.changed_lines, NAMED_LINES));
        }
        page.line(line);
        page.own_call();
        if self.line_ending_changed {
            page.warn("Its line endings have changed.");
        }
        page.warn_each(&self.warnings);
    }
}

impl Written {
    fn plan(
        workspace: &Workspace,
        given: &PathText,
        before: Option<Version>,
        path: WorkspacePath,
        bytes: Vec<u8>,
        charset: Option<Charset>,
    ) -> Result<(Self, Plan), FileError> {
        let sha256 = ContentHash::of(&bytes);
        let created = before.is_none();
        let length = bytes.len();
        let after = Some(Version { path, bytes, mode: before.as_ref().and_then(|before| before.mode) });
        let mut plan = Plan::default();
        plan.add(before, after)?;
        let mut warnings = review(workspace, &plan)?;
        warnings.extend(write_warnings::of(&plan, charset));
        let written = Self {
            path: given.echo(),
            sha256,
            bytes: length,
            created,
            line_ending_changed: false,
            diff: None,
            changed_lines: Vec::new(),
            warnings,
        };
        Ok((written, plan))
    }
}

/// Create a text file, or replace all of one (then `expected_hash` is needed). Parent folders are created. An existing
/// file keeps its encoding, BOM and mode.
#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
    path: PathText,
    content: String,
    expected_hash: Option<ExpectedHash>,
    encoding: Option<Charset>,
}

impl Tool for WriteFile {
    const NAME: &'static str = "write_file";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Written;

    fn written_paths(&self) -> Vec<String> {
        vec![self.path.0.clone()]
    }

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
        let before = if exists { Some(writer.read_expecting(&path, self.expected_hash.as_ref())?) } else { None };
        let old = match &before {
            Some(before) => Text::decode_for_replacing(&before.bytes, self.encoding, &self.content),
            None => Ok(Text::empty(self.encoding)),
        };
        let mut old = old.map_err(FileError::text(path.as_str()))?;
        old.has_bom |= self.encoding.is_some_and(Charset::asks_for_bom);
        let bytes = old.encode_whole(&self.content).map_err(FileError::text(path.as_str()))?;
        let line_ending_changed = match (LineEnding::of(&old.content), LineEnding::of(&self.content)) {
            (LineEnding::None, _) | (_, LineEnding::None) => false,
            (old_style, new_style) => old_style != new_style,
        };
        let (mut written, plan) = Written::plan(call.workspace, &self.path, before, path, bytes, self.encoding)?;
        written.warnings.extend(commit(call, writer, plan, self.encoding)?);
        Ok(Written { line_ending_changed, ..written })
    }
}

/// Replace exact text in a file. `old_text` must occur `expected_count` times (default once); LF matches CRLF. Returns
/// the new sha256, good for the next edit.
#[derive(Deserialize, JsonSchema)]
pub struct EditFile {
    path: PathText,
    #[schemars(length(min = 1))]
    old_text: Option<String>,
    new_text: Option<String>,
    /// Several replacements in place of those two, made in order, all or nothing.
    #[schemars(length(max = 100))]
    edits: Option<Vec<Edit>>,
    expected_hash: ExpectedHash,
    #[serde(default = "number::<1>")]
    #[schemars(range(min = 1))]
    expected_count: usize,
    encoding: Option<Charset>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    #[schemars(length(min = 1))]
    old_text: String,
    new_text: String,
    #[serde(default = "number::<1>")]
    #[schemars(range(min = 1))]
    expected_count: usize,
}

impl EditFile {
    fn take_edits(&mut self) -> Result<Vec<Edit>, ToolError> {
        let edits = self.edits.take().unwrap_or_default();
        match (self.old_text.take(), self.new_text.take(), edits.is_empty()) {
            (Some(old_text), Some(new_text), true) => {
                Ok(vec![Edit { old_text, new_text, expected_count: self.expected_count }])
            }
            (Some(_), None, true) => {
                Err(ToolError::invalid_argument("edit_file needs `new_text`; pass \"\" to delete"))
            }
            (None, _, true) => {
                Err(ToolError::invalid_argument("edit_file needs `old_text` and `new_text`, or `edits`"))
            }
            // Some clients fill every optional field, with an empty string if need be.
            (None, new_text, false) if new_text.as_ref().is_none_or(String::is_empty) && self.expected_count == 1 => {
                Ok(edits)
            }
            (_, _, false) => Err(ToolError::invalid_argument(
                "with `edits`, give `old_text`, `new_text` and `expected_count` in each of them",
            )),
        }
    }
}

/// The number, in the new text, of each hunk's first changed line. A hunk has at most one line of context before that.
fn first_changed_lines(hunks: &str) -> Vec<usize> {
    let mut numbers = Vec::new();
    for (line, next_line) in hunks.lines().zip(hunks.lines().skip(1)) {
        let Some(start) = start_in_new_text(line) else { continue };
        let context_lines = if next_line.starts_with(' ') { 1 } else { 0 };
        numbers.push(start.max(1) + context_lines);
    }
    numbers
}

/// Gives 7 for the header `@@ -5,2 +7,3 @@`, and `None` for a line that is no header.
fn start_in_new_text(line: &str) -> Option<usize> {
    let (_, new_range) = line.strip_prefix("@@ ")?.split_once('+')?;
    new_range.split([',', ' ']).next()?.parse().ok()
}

/// Each edit sees what those before it have made.
fn apply(text: &str, edits: &[Edit], max_bytes: usize) -> Result<String, ToolError> {
    let mut text = Cow::Borrowed(text);
    for (index, Edit { old_text, new_text, expected_count }) in edits.iter().enumerate() {
        let replaced = edit::replace(&text, old_text, new_text, *expected_count, max_bytes);
        text = replaced.map_err(|error| ToolError::from(error).in_step("edit", index, edits.len()))?.into();
    }
    Ok(text.into_owned())
}

impl Tool for EditFile {
    const NAME: &'static str = "edit_file";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Written;

    fn written_paths(&self) -> Vec<String> {
        vec![self.path.0.clone()]
    }

    fn run(mut self, call: &mut Call<'_>) -> Result<Written, ToolError> {
        let edits = self.take_edits()?;
        let path = call.workspace.resolve(&self.path)?;
        let writer = call.workspace.lock(&call.services.locks, [&path]);
        let before = writer.read_expecting(&path, Some(&self.expected_hash))?;
        let old = Text::decode_for_editing(&before.bytes, self.encoding).map_err(FileError::text(path.as_str()))?;
        // In UTF-8 a character takes at most three times the bytes that it takes in any other encoding.
        let max_bytes = MAX_WRITE_BYTES as usize * if old.charset == Charset::default() { 1 } else { 3 };
        let new = apply(&old.content, &edits, max_bytes)?;
        let bytes = old.encode(&new).map_err(FileError::text(path.as_str()))?;
        let hunks = Diff::between(&old.content, &new, 1).hunks;
        let changed_lines = first_changed_lines(&hunks);
        let shown = text::first_chars(&hunks, SHORT_DIFF_CHARS);
        let diff = if shown.len() < hunks.len() { format!("{shown}\n[cut; read_file shows the rest]") } else { hunks };
        let (mut written, plan) = Written::plan(call.workspace, &self.path, Some(before), path, bytes, self.encoding)?;
        written.warnings.extend(commit(call, writer, plan, self.encoding)?);
        Ok(Written { diff: Some(diff), changed_lines, ..written })
    }
}

/// Create, change, delete or move many files at once, all or nothing. Takes a unified diff (counts may be wrong, and
/// `@@` bare) or the `*** Begin Patch` format. Context must match, trailing blanks aside.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    #[schemars(length(min = 1))]
    patch: String,
    /// Path to sha256, needed for each file that it changes, moves, deletes or replaces.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    expected_hashes: BTreeMap<String, ExpectedHash>,
    #[serde(default)]
    dry_run: bool,
}

impl Tool for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Report;

    fn written_paths(&self) -> Vec<String> {
        match Patch::parse(&self.patch) {
            Ok(patch) if !self.dry_run => patch.into_names(),
            _ => Vec::new(),
        }
    }

    fn run(self, call: &mut Call<'_>) -> Result<Report, ToolError> {
        let patch = Patch::parse(&self.patch)?;
        let targets = Targets::resolve(call.workspace, &patch)?;
        let writer = call.workspace.lock(&call.services.locks, targets.paths());
        let plan = targets.plan(&writer, &self.expected_hashes)?;
        let mut report = Report::of(&plan, self.dry_run, |index, change| {
            let file = &patch.files[index];
            let (additions, mut deletions) = file.counts();
            // Such a patch does not show the lines that it deletes or replaces, so they are counted in the file.
            if let Some(old) = &change.before
                && (file.deletes_unseen || file.old.is_none())
            {
                let bytes = Node::bytes(Some(&old.node), &plan.contents).unwrap_or_default();
                deletions = Text::decode(&bytes, None).map_or(0, |text| text.content.lines().count());
            }
            LineCounts { additions, deletions }
        });
        report.warnings.extend(review(call.workspace, &plan)?);
        report.warnings.extend(write_warnings::of(&plan, None));
        if !self.dry_run {
            report.warnings.extend(commit(call, writer, plan, None)?);
            report.applied = true;
        }
        Ok(report)
    }
}
