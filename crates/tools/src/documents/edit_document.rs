//! The `edit_document` tool.

use onputer_base::error_code::ErrorCode;
use onputer_base::hash::{ContentHash, ExpectedHash};
use onputer_base::text::{Container, abridge};
use onputer_documents::{DocumentError, Edit, EditReport, Refusal};
use onputer_workspace::{FileError, FileVersion, MAX_DOCUMENT_BYTES, Plan, WorkspacePath, Writer, stem_and_extension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::open_document::refuse_if_open;
use crate::files::commit::{commit, review};
use crate::output::budget;
use crate::output::page::{Page, Show, short_hash};
use crate::tool::schema::{CellText, PathText};
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

const MAX_CHANGE_CHARS: usize = 600;
const CHANGES_BYTES: usize = 6000;
const WARNINGS_BYTES: usize = 4000;

/// Change an XLSX, DOCX, HWPX or PPTX and keep its formatting. All or nothing; each edit sees the result of those
/// before it. Formulas and references follow moved rows. Returns what changed and the new sha256.
#[derive(Deserialize, JsonSchema)]
pub struct EditDocument {
    path: PathText,
    expected_hash: ExpectedHash,
    #[schemars(length(min = 1, max = 500))]
    edits: Vec<Step>,
    /// A new path; the original stays.
    save_as: Option<PathText>,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    action: Action,
    /// set: Sheet!B2, a field's name, or the label beside a cell. insert (after it), delete: rows Sheet!5:7, read_file's
    /// lines 5-7, or, to delete, "slide 3". Inserting after a whole list, Sheet!4:25, also extends its totals and charts.
    #[schemars(length(min = 1, max = 1000))]
    at: Option<CellText>,
    #[schemars(length(min = 1))]
    old_text: Option<String>,
    new_text: Option<String>,
    #[schemars(range(min = 1))]
    expected_count: Option<usize>,
    /// In a sheet, numbers and 2026-01-31 are typed; a leading ' keeps text. true ticks a box.
    value: Option<CellText>,
    #[schemars(length(min = 1))]
    formula: Option<String>,
    /// Values from the first column on. In a sheet, "" takes the formula above.
    #[schemars(length(max = 10_000))]
    rows: Option<Vec<Vec<CellText>>>,
    /// A paragraph for each line.
    text: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Replace,
    Set,
    Insert,
    Delete,
}

impl Step {
    /// Some clients fill every optional field, with an empty string or list if need be, so those count as left out.
    fn into_edit(self) -> Result<Edit, ToolError> {
        let Self { action, at, old_text, new_text, expected_count, value, formula, rows, text } = self;
        let at = at.map(|at| at.0);
        let value = value.map(|value| value.0);
        let rows = rows.filter(|rows| !rows.is_empty());
        let given = [
            ("at", at.is_some()),
            ("old_text", old_text.is_some()),
            ("new_text", has_text(&new_text)),
            ("value", has_text(&value)),
            ("formula", formula.is_some()),
            ("rows", rows.is_some()),
            ("text", has_text(&text)),
        ];
        let (edit, taken): (_, &[&str]) = match (action, at, old_text, new_text, value, formula, rows, text) {
            (Action::Replace, _, Some(old_text), Some(new_text), ..) => {
                let expected_count = expected_count.unwrap_or(1);
                (Edit::Replace { old_text, new_text, expected_count }, &["old_text", "new_text"])
            }
            (Action::Set, Some(at), _, _, _, Some(formula), ..) => {
                (Edit::SetFormula { at, formula }, &["at", "formula"])
            }
            (Action::Set, Some(at), _, _, Some(value), ..) => (Edit::SetValue { at, value }, &["at", "value"]),
            (Action::Insert, Some(at), .., Some(rows), _) => {
                let rows = rows.into_iter().map(|row| row.into_iter().map(|cell| cell.0).collect()).collect();
                (Edit::InsertRows { at, rows }, &["at", "rows"])
            }
            (Action::Insert, Some(at), .., Some(text)) => (Edit::InsertText { at, text }, &["at", "text"]),
            (Action::Delete, Some(at), ..) => (Edit::Delete { at }, &["at"]),
            _ => return Err(ToolError::invalid_argument(action.usage())),
        };
        if let Some((extra, _)) = given.iter().find(|(name, is_given)| *is_given && !taken.contains(name)) {
            return Err(ToolError::invalid_argument(format!("{}; leave out `{extra}`", action.usage())));
        }
        // No XML file can hold these.
        let is_forbidden = |character: char| {
            (character < ' ' && !matches!(character, '\t' | '\n' | '\r'))
                || matches!(character, '\u{fffe}' | '\u{ffff}')
        };
        match edit.new_texts().into_iter().flat_map(str::chars).find(|character| is_forbidden(*character)) {
            Some(character) => Err(ToolError::invalid_argument(format!(
                "a document cannot hold the control character U+{:04X}",
                u32::from(character)
            ))),
            None => Ok(edit),
        }
    }
}

fn has_text(argument: &Option<String>) -> bool {
    argument.as_ref().is_some_and(|text| !text.is_empty())
}

impl Action {
    fn usage(self) -> &'static str {
        match self {
            Self::Replace => "replace takes `old_text` and `new_text`",
            Self::Set => "set takes `at`, and `value` or `formula`",
            Self::Insert => "insert takes `at`, and `rows` or `text`",
            Self::Delete => "delete takes `at`",
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct EditedDocument {
    /// The file that was written, or that a dry run would write.
    path: String,
    /// The hash of the new file. A dry run has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<ContentHash>,
    /// This is false after a dry run, and if all was as asked already.
    applied: bool,
    created: bool,
    changes: Vec<String>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    changes_omitted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Tool for EditDocument {
    const NAME: &'static str = "edit_document";
    const PROFILE: Profile = Profile::WRITE;
    type Output = EditedDocument;

    fn effects(&self) -> Effects {
        Effects::WritesPaths(vec![self.save_as.as_ref().unwrap_or(&self.path).0.clone()])
    }

    fn run(self, call: &mut Call<'_>) -> Result<EditedDocument, ToolError> {
        let count = self.edits.len();
        let mut edits = Vec::new();
        for (index, step) in self.edits.into_iter().enumerate() {
            edits.push(step.into_edit().map_err(|error| error.in_step("edit", index, count))?);
        }
        let given_target = self.save_as.as_ref().unwrap_or(&self.path);
        let source = call.workspace.resolve(&self.path)?;
        let target = call.workspace.resolve(given_target)?;
        let writer = Writer::lock(call.workspace, &call.services.locks, [&source, &target]);
        let original = call.workspace.read(&source, MAX_DOCUMENT_BYTES)?;
        if !self.expected_hash.matches(ContentHash::of(&original.bytes)) {
            return Err(FileError::StaleHash(source.to_string()).into());
        }
        let is_copy = target != source;
        if is_copy {
            check_copy(call, &source, &target)?;
        } else {
            refuse_if_open(call.workspace, &source, "`save_as`")?;
        }

        let (report, bytes) = edited(call, &original, &edits)?;
        let sha256 = ContentHash::of(&bytes);
        let is_written = !self.dry_run && (is_copy || bytes != original.bytes);
        let after = FileVersion { path: target, bytes, mode: if is_copy { None } else { original.mode } };
        let mut plan = Plan::default();
        plan.add_document(if is_copy { None } else { Some(original) }, after)?;
        let mut warnings = budget::fit_warnings(report.warnings, WARNINGS_BYTES);
        warnings.extend(review(call.workspace, &plan)?);
        if is_written {
            warnings.extend(commit(call, writer, plan, Vec::new(), None)?);
        }
        let shortened = report.changes.iter().map(|line| abridge(line, MAX_CHANGE_CHARS));
        let changes = Vec::from_iter(budget::take_json(shortened, CHANGES_BYTES));
        Ok(EditedDocument {
            path: given_target.echo(),
            sha256: if self.dry_run { None } else { Some(sha256) },
            applied: is_written,
            created: is_written && is_copy,
            changes_omitted: report.changes.len() - changes.len(),
            changes,
            warnings,
        })
    }
}

/// A copy has the format of its original, and Office refuses a file whose name says otherwise.
fn check_copy(call: &Call<'_>, source: &WorkspacePath, target: &WorkspacePath) -> Result<(), ToolError> {
    if call.workspace.kind(target)?.is_some() {
        return Err(FileError::AlreadyExists(target.to_string()).into());
    }
    let extension = stem_and_extension(source.name()).1;
    if !stem_and_extension(target.name()).1.eq_ignore_ascii_case(extension) {
        let message = format!("`save_as` does not convert, so it must end as {} does", source.name());
        return Err(ToolError::invalid_argument(message));
    }
    Ok(())
}

fn edited(call: &Call<'_>, original: &FileVersion, edits: &[Edit]) -> Result<(EditReport, Vec<u8>), ToolError> {
    let path = &original.path;
    let Some(container) = Container::of(&original.bytes) else {
        let message = format!("{path} is not an XLSX, DOCX, HWPX or PPTX inside; if it is text, use edit_file");
        return Err(ToolError::new(ErrorCode::UnsupportedFormat, message));
    };
    match call.services.documents.until(call.deadline, None).edit(&original.bytes, container, edits) {
        Ok(edited) => Ok(edited),
        Err(DocumentError::Refused(Refusal::Edit { index, problem })) => {
            Err(ToolError::new(problem.code(), problem.to_string()).in_step("edit", index, edits.len()))
        }
        Err(error) => Err(ToolError::of_document(path, &error)),
    }
}

impl Show for EditedDocument {
    fn show(&self, page: &mut Page) {
        let Self { path, sha256, applied, created, changes, changes_omitted, warnings } = self;
        match sha256.map(short_hash) {
            None => page.line("dry run: nothing was written"),
            Some(hash) if *created => page.line(format!("created {path}, sha256 {hash}")),
            Some(hash) if *applied => page.line(format!("wrote {path}, sha256 {hash}")),
            Some(hash) => page.line(format!("nothing to change in {path}, sha256 {hash}")),
        }
        for change in changes {
            page.quote(change);
        }
        page.omitted(*changes_omitted, "line");
        if *applied {
            page.own_call();
        }
        page.warn_each(warnings);
    }
}
