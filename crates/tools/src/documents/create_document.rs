//! The `create_document` tool.

use onputer_base::error_code::ErrorCode;
use onputer_base::hash::{ContentHash, ExpectedHash};
use onputer_base::text::{abridge, printable};
use onputer_documents::{InputFile, NewDocument, NewFormat};
use onputer_workspace::{
    FileError, FileVersion, MAX_DOCUMENT_BYTES, Plan, Workspace, WorkspacePath, Writer, stem_and_extension,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::open_document::refuse_if_open;
use crate::files::commit::{commit, review};
use crate::output::budget;
use crate::output::page::{Page, Show, short_hash};
use crate::tool::schema::PathText;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

const MAX_PICTURES: usize = 200;
const MAX_NAME_CHARS: usize = 200;
const CONTENTS_BYTES: usize = 6000;
const WARNINGS_BYTES: usize = 3000;

/// Make a formatted .docx, .hwpx or .xlsx from Markdown: headings, lists, tables, ![caption](workspace path). In XLSX,
/// headings name the tables' sheets, numbers and dates are typed, and a Total (합계) that adds up becomes a SUM.
#[derive(Deserialize, JsonSchema)]
pub struct CreateDocument {
    path: PathText,
    content: String,
    /// A file of that format, for its styles, page, header and footer; not its body.
    template: Option<PathText>,
    /// To replace a file.
    expected_hash: Option<ExpectedHash>,
}

#[derive(Serialize, JsonSchema)]
pub struct CreatedDocument {
    path: String,
    sha256: ContentHash,
    /// This is false if a file was replaced.
    created: bool,
    /// What the document holds, or a line for each sheet.
    contents: Vec<String>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    contents_omitted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Tool for CreateDocument {
    const NAME: &'static str = "create_document";
    const PROFILE: Profile = Profile::WRITE;
    type Output = CreatedDocument;

    fn effects(&self) -> Effects {
        Effects::WritesPaths(vec![self.path.0.clone()])
    }

    fn run(self, call: &mut Call<'_>) -> Result<CreatedDocument, ToolError> {
        let path = call.workspace.resolve(&self.path)?;
        let Some(format) = NewFormat::of_extension(stem_and_extension(path.name()).1) else {
            let message = "`path` must end in .docx, .hwpx or .xlsx; their programs can save those as PDF or HWP";
            return Err(ToolError::new(ErrorCode::UnsupportedFormat, message));
        };
        let writer = Writer::lock(call.workspace, &call.services.locks, [&path]);
        let before = replaced_version(call.workspace, &path, self.expected_hash.as_ref())?;
        let template = match &self.template {
            Some(name) => Some(input_file(call.workspace, &call.workspace.resolve(name)?)?),
            None => None,
        };
        let reader = call.services.documents.until(call.deadline, None);
        let refused = |error| ToolError::of_document(&path, &error);
        let pictures = pictures(call.workspace, &path, &reader.picture_names(&self.content).map_err(refused)?)?;
        let (report, bytes) =
            reader.create(NewDocument { format, markdown: self.content, template, pictures }).map_err(refused)?;

        let (sha256, created) = (ContentHash::of(&bytes), before.is_none());
        let after = FileVersion { path, bytes, mode: before.as_ref().and_then(|before| before.mode) };
        let mut plan = Plan::default();
        plan.add_document(before, after)?;
        let mut warnings = budget::fit_warnings(report.warnings, WARNINGS_BYTES);
        warnings.extend(review(call.workspace, &plan)?);
        warnings.extend(commit(call, writer, plan, Vec::new(), None)?);
        let contents = Vec::from_iter(budget::take_json(report.made.iter().cloned(), CONTENTS_BYTES));
        let contents_omitted = report.made.len() - contents.len();
        Ok(CreatedDocument { path: self.path.echo(), sha256, created, contents, contents_omitted, warnings })
    }
}

/// The file that is in the way, if the caller has shown that it knows that file.
fn replaced_version(
    workspace: &Workspace,
    path: &WorkspacePath,
    expected: Option<&ExpectedHash>,
) -> Result<Option<FileVersion>, ToolError> {
    match (workspace.kind(path)?, expected) {
        (None, None) => Ok(None),
        (None, Some(_)) => {
            Err(FileError::NotFound { path: path.to_string(), advice: "to create it, leave out expected_hash".into() }
                .into())
        }
        (Some(_), None) => Err(FileError::HashRequired(path.to_string()).into()),
        (Some(_), Some(expected)) => {
            let version = workspace.read(path, MAX_DOCUMENT_BYTES)?;
            if !expected.matches(ContentHash::of(&version.bytes)) {
                return Err(FileError::StaleHash(path.to_string()).into());
            }
            refuse_if_open(workspace, path, "another `path`")?;
            Ok(Some(version))
        }
    }
}

fn pictures(workspace: &Workspace, document: &WorkspacePath, names: &[String]) -> Result<Vec<InputFile>, ToolError> {
    if names.len() > MAX_PICTURES {
        return Err(ToolError::invalid_argument(format!("a document takes at most {MAX_PICTURES} pictures")));
    }
    let (mut pictures, mut bytes) = (Vec::new(), 0);
    for name in names {
        let picture = input_file(workspace, &picture_path(workspace, document, name)?)?;
        bytes += picture.bytes.len() as u64;
        if bytes > 2 * MAX_DOCUMENT_BYTES {
            let message =
                format!("the pictures have over {} MiB together; split the document", (2 * MAX_DOCUMENT_BYTES) >> 20);
            return Err(ToolError::new(ErrorCode::FileTooLarge, message));
        }
        pictures.push(picture);
    }
    Ok(pictures)
}

/// A picture is named as any file is. Markdown's own habits, a path from the document's folder and `%20`, come second.
fn picture_path(workspace: &Workspace, document: &WorkspacePath, name: &str) -> Result<WorkspacePath, ToolError> {
    if name.is_empty() || name.contains("://") || name.starts_with("data:") {
        let name = abridge(&printable(name), MAX_NAME_CHARS);
        return Err(ToolError::invalid_argument(format!(
            "the picture \"{name}\" must be a file in the workspace; nothing is fetched"
        )));
    }
    let folder = document.as_str().strip_suffix(document.name()).unwrap_or_default();
    let spaced = name.replace("%20", " ");
    for spelling in [name.to_owned(), format!("{folder}{name}"), format!("{folder}{spaced}"), spaced] {
        if let Ok(path) = workspace.resolve(&spelling)
            && matches!(workspace.kind(&path), Ok(Some(_)))
        {
            return Ok(path);
        }
    }
    Ok(workspace.resolve(name)?)
}

fn input_file(workspace: &Workspace, path: &WorkspacePath) -> Result<InputFile, FileError> {
    Ok(InputFile { name: path.to_string(), bytes: workspace.read(path, MAX_DOCUMENT_BYTES)?.bytes })
}

impl Show for CreatedDocument {
    fn show(&self, page: &mut Page) {
        let Self { path, sha256, created, contents, contents_omitted, warnings } = self;
        page.line(format!("{} {path}, sha256 {}", if *created { "created" } else { "wrote" }, short_hash(*sha256)));
        for line in contents {
            page.quote(line);
        }
        page.omitted(*contents_omitted, "sheet");
        page.own_call();
        page.warn_each(warnings);
    }
}
