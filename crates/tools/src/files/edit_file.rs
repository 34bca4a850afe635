//! The `edit_file` tool.

use std::borrow::Cow;

use onputer_base::hash::ExpectedHash;
use onputer_base::text::diff::{Diff, LineChange};
use onputer_base::text::{self, Charset, Text, edit};
use onputer_workspace::{FileError, MAX_WRITE_BYTES, Writer};
use schemars::JsonSchema;
use serde::Deserialize;

use super::commit::commit;
use super::written_file::Written;
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

const SHORT_DIFF_CHARS: usize = 2000;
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

/// The number, in the new text, of each hunk's first changed line.
fn first_changed_lines(diff: &Diff<'_>) -> Vec<usize> {
    let first_lines = diff.hunks().filter_map(|mut lines| lines.find(|line| line.change != LineChange::Same));
    first_lines.map(|line| line.new_number).collect()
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

    fn effects(&self) -> Effects {
        Effects::WritesPaths(vec![self.path.0.clone()])
    }

    fn run(mut self, call: &mut Call<'_>) -> Result<Written, ToolError> {
        let edits = self.take_edits()?;
        let path = call.workspace.resolve(&self.path)?;
        let writer = Writer::lock(call.workspace, &call.services.locks, [&path]);
        let before = writer.read_expecting(&path, Some(&self.expected_hash))?;
        let old = Text::decode_for_editing(&before.bytes, self.encoding).map_err(FileError::text(path.as_str()))?;
        // In UTF-8 a character takes at most three times the bytes that it takes in any other encoding.
        let max_bytes = MAX_WRITE_BYTES as usize * if old.charset == Charset::default() { 1 } else { 3 };
        let new = apply(&old.content, &edits, max_bytes)?;
        let bytes = old.encode(&new).map_err(FileError::text(path.as_str()))?;
        let diff = Diff::between(&old.content, &new, 1);
        let changed_lines = first_changed_lines(&diff);
        let hunks = diff.to_string();
        let shown = text::first_chars(&hunks, SHORT_DIFF_CHARS);
        let diff = if shown.len() < hunks.len() { format!("{shown}\n[cut; read_file shows the rest]") } else { hunks };
        let (mut written, plan) = Written::plan(call.workspace, &self.path, Some(before), path, bytes, self.encoding)?;
        written.warnings.extend(commit(call, writer, plan, Vec::new(), self.encoding)?);
        Ok(Written { diff: Some(diff), changed_lines, ..written })
    }
}
