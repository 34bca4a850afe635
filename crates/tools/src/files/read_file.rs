//! The `read_file` tool.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};

use onputer_base::error_code::ErrorCode;
use onputer_base::text::{Charset, Container, SAMPLE_BYTES, TextError, is_document_extension, is_picture};
use onputer_documents::{Document, DocumentError, Picture, Refusal, SheetRange, SheetView};
use onputer_journal::log::Image;
use onputer_workspace::{FileError, MAX_READ_BYTES, Workspace, WorkspacePath, stem_and_extension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::file_page::FilePage;
use super::line_arguments::{self, PathWithLines};
use super::line_page::{self, Selection};
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, count};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

/// The images of a result have fewer bytes than this in all. Claude Desktop refuses a result of over 1 MB, Base64 adds
/// a third, and the result's text needs some room too.
const IMAGE_BYTES: usize = 700_000;
const MAX_LINES: usize = 1000;
/// When several files are read, each leaves this much room for every file after it, which is enough for that file's
/// first lines or its error.
const RESERVED_BYTES: usize = 900;

/// Read numbered lines of files, 200 by default, with the sha256 that edits need. The "N: " prefix is not part of the
/// text. Gives the text of PDF, DOC(X), XLS(X), ODS, PPT(X) and HWP(X), and lists a ZIP. PNG, JPEG, GIF, WebP and
/// scanned pages come back as images.
#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: Option<PathText>,
    /// Several at once. Each may end in its lines, as in a.py:40-90.
    #[schemars(length(max = 20))]
    paths: Option<Vec<PathText>>,
    #[serde(default = "number::<1>")]
    #[schemars(range(min = 1))]
    start_line: usize,
    #[serde(default = "number::<200>")]
    #[schemars(range(min = 1, max = 1000))]
    max_lines: usize,
    /// Read the last N lines instead.
    #[schemars(range(min = 1, max = 1000))]
    tail_lines: Option<usize>,
    /// To go on in a cut line.
    #[schemars(range(min = 1))]
    start_column: Option<usize>,
    /// Such as euc-kr, if not UTF-8 or marked by a BOM.
    encoding: Option<Charset>,
    /// Start at this page, slide or sheet of a document.
    #[schemars(range(min = 1))]
    page: Option<usize>,
    /// Of a workbook, such as Sales!A20:G30.
    #[schemars(length(min = 1, max = 200))]
    range: Option<String>,
    /// Adds each cell's formula and stored value.
    #[serde(default)]
    formulas: bool,
    /// An .ipynb's cells and outputs, not its JSON.
    #[serde(default)]
    as_text: bool,
    /// See a PDF's `page` as an image.
    #[serde(default)]
    as_image: bool,
}

/// Which lines of a file to read.
#[derive(Clone, Copy)]
struct RequestedLines {
    selection: Selection,
    tail_lines: Option<usize>,
    page: Option<usize>,
}

/// What a file turns out to give.
enum Content {
    Lines(FilePage),
    Image(PendingImage),
}

/// An image that is made only once it is known how many share the result.
struct PendingImage {
    given: PathText,
    path: WorkspacePath,
    file: File,
    bytes: u64,
    /// The page to show, if the file is a PDF.
    page: Option<usize>,
    /// The lines that come with it.
    lines: Option<FilePage>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Pages {
    One(Box<FilePage>),
    Several { files: Vec<FileOutcome> },
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum FileOutcome {
    Read(FilePage),
    Failed { path: String, error: ToolError },
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const PROFILE: Profile = Profile::READ;
    type Output = Pages;

    fn respell(given: &mut Map<String, Value>) {
        line_arguments::respell(given);
    }

    fn run(self, call: &mut Call<'_>) -> Result<Pages, ToolError> {
        if self.tail_lines.is_some() && self.start_line > 1 {
            return Err(ToolError::invalid_argument("give `start_line` or `tail_lines`, not both"));
        }
        if self.page.is_some_and(|page| page > 1) && self.tail_lines.is_some() {
            return Err(ToolError::invalid_argument("give `page` or `tail_lines`, not both"));
        }
        match (&self.path, self.paths.as_deref().unwrap_or_default()) {
            (None, []) => Err(ToolError::invalid_argument("read_file needs `path` or `paths`")),
            (Some(path), []) => Ok(Pages::One(Box::new(match self.read(call, path, PAGE_BYTES)? {
                Content::Lines(page) => page,
                Content::Image(image) => image.attach(call, IMAGE_BYTES)?,
            }))),
            (first, rest) => {
                Ok(Pages::Several { files: self.read_several(call, &Vec::from_iter(first.iter().chain(rest))) })
            }
        }
    }
}

impl ReadFile {
    fn read_several(&self, call: &mut Call<'_>, paths: &[&PathText]) -> Vec<FileOutcome> {
        let mut contents = Vec::new();
        let mut room = PAGE_BYTES;
        let mut pending_images = 0;
        for (index, path) in paths.iter().enumerate() {
            let share = room.saturating_sub(RESERVED_BYTES * (paths.len() - index - 1)).max(RESERVED_BYTES / 2);
            let content = self.read(call, path, share);
            room = room.saturating_sub(match &content {
                Ok(Content::Lines(page)) => budget::serialized_bytes(page),
                Ok(Content::Image(image)) => budget::serialized_bytes(&image.lines) + RESERVED_BYTES,
                Err(error) => budget::serialized_bytes(&(path.echo(), error)),
            });
            pending_images += usize::from(matches!(content, Ok(Content::Image(_))));
            contents.push(content);
        }
        let mut outcomes = Vec::new();
        for (path, content) in paths.iter().zip(contents) {
            let page = match content {
                Ok(Content::Lines(page)) => Ok(page),
                Ok(Content::Image(image)) => {
                    // What a small image leaves of its share goes to those after it.
                    let used: usize = call.images.iter().map(|image| image.bytes.len()).sum();
                    let share = (IMAGE_BYTES - used) / pending_images;
                    pending_images -= 1;
                    image.attach(call, share)
                }
                Err(error) => Err(error),
            };
            outcomes.push(match page {
                Ok(page) => FileOutcome::Read(page),
                Err(error) => FileOutcome::Failed { path: path.echo(), error: error.masked(&call.services.redactor) },
            });
        }
        outcomes
    }

    fn sheet_view(&self) -> SheetView {
        let range =
            self.range.clone().map(|text| SheetRange { text, default_sheet: self.page.filter(|page| *page > 1) });
        SheetView::Grid { formulas: self.formulas, range }
    }

    /// Gives the path to read and the lines that are requested of it. A path such as `a.py:40-90` names its own lines.
    fn requested(&self, workspace: &Workspace, given: &PathText, room: usize) -> (PathText, RequestedLines) {
        let start_column = self.start_column.unwrap_or(1);
        let mut selection = Selection { start_line: self.start_line, start_column, max_lines: self.max_lines, room };
        let exists =
            |name: &str| workspace.resolve(name).is_ok_and(|path| matches!(workspace.kind(&path), Ok(Some(_))));
        // A file may really have a name that ends like a range.
        if let Some(PathWithLines { name, first, last }) = PathWithLines::parse(given)
            && !exists(given)
        {
            selection.start_line = first;
            if let Some(last) = last {
                selection.max_lines = (last - first + 1).min(MAX_LINES);
            }
            return (PathText(name.to_owned()), RequestedLines { selection, tail_lines: None, page: None });
        }
        // A model that goes on from a page repeats its call with `start_line` added.
        let page = if self.start_line > 1 || self.range.is_some() { None } else { self.page };
        (given.clone(), RequestedLines { selection, tail_lines: self.tail_lines, page })
    }

    /// `room` is in bytes of JSON.
    fn read(&self, call: &Call<'_>, given: &PathText, room: usize) -> Result<Content, ToolError> {
        let (given, requested) = self.requested(call.workspace, given, room);
        let path = call.workspace.resolve(&given)?;
        let failed = FileError::io(path.as_str());
        let (file, metadata) = call.workspace.open_file(&path, MAX_READ_BYTES)?;
        let start = read_start(&file).map_err(&failed)?;
        let bytes = metadata.len();
        let image = |file, page, lines| {
            Content::Image(PendingImage { given: given.clone(), path: path.clone(), file, bytes, page, lines })
        };
        let container = Container::of(&start);
        if self.as_image && container == Some(Container::Pdf) {
            return Ok(image(file, Some(self.page.unwrap_or(1)), None));
        }
        let documents = call.services.documents.until(call.deadline, self.encoding).with_sheets(self.sheet_view());

        let document = match container {
            Some(container) => Some(documents.document(&file, bytes, container)),
            None if self.as_text && extension(&path).eq_ignore_ascii_case("ipynb") => {
                Some(documents.notebook(&file, bytes))
            }
            None => None,
        };
        let has_no_cells = match &document {
            Some(Ok(document)) => !document.facts.format.is_workbook(),
            Some(Err(_)) => false,
            None => true,
        };
        if self.range.is_some() && has_no_cells {
            return Err(ToolError::invalid_argument(format!("{path} is no workbook; use `start_line`, not `range`")));
        }
        match document {
            Some(Ok(document)) => {
                let mut lines = requested.of_document(&given, &document)?;
                if self.range.is_some() {
                    lines.leave_out_the_sheet_count();
                }
                if self.as_image {
                    lines.warn("Only a PDF's pages can be given as images.".to_owned());
                }
                return Ok(match document.facts.picture_page_at(lines.first_line()) {
                    Some(page) if !self.as_text => image(file, Some(page), Some(lines)),
                    _ => Content::Lines(lines),
                });
            }
            Some(Err(DocumentError::Refused(Refusal::Scan | Refusal::UnknownLetters))) if !self.as_text => {
                return Ok(image(file, Some(self.page.unwrap_or(1)), None));
            }
            Some(Err(error)) => return Err(ToolError::of_document(&path, &error)),
            None => {}
        }
        let problem = match requested.lines(&file, bytes, self.encoding).map_err(&failed) {
            Ok(_) if requested.page.is_some_and(|page| page > 1) => return Err(no_such_page(&given, 0)),
            Ok(page) => return Ok(Content::Lines(FilePage::of_text(given.echo(), page))),
            Err(FileError::Text(error)) => error.problem,
            Err(error) => return Err(error.into()),
        };
        if !is_picture(&start) {
            return Err(not_text(&path, problem.naming_format(&start)));
        }
        Ok(image(file, None, None))
    }
}

impl PendingImage {
    /// Adds the image to the call's result, and gives what the text says of it.
    fn attach(self, call: &mut Call<'_>, max_bytes: usize) -> Result<FilePage, ToolError> {
        let documents = call.services.documents.until(call.deadline, None);
        let picture = match self.page {
            Some(number) => documents.page_image(&self.file, self.bytes, number, max_bytes),
            None => documents.picture(&self.file, self.bytes, max_bytes),
        };
        match (picture, self.lines) {
            (Ok(Picture { sha256, bytes, facts }), lines) => {
                call.images.push(Image { mime_type: facts.mime_type.clone(), bytes });
                let page = lines.unwrap_or_else(|| FilePage::without_lines(self.given.echo(), sha256));
                Ok(page.with_image(facts))
            }
            // A page that cannot be drawn does not cost the text of the others.
            (Err(error), Some(mut lines)) => {
                lines.warn(format!("No image is attached, since the page {}.", error.without_advice()));
                Ok(lines)
            }
            (Err(error), None) => Err(ToolError::of_document(&self.path, &error)),
        }
    }
}

impl RequestedLines {
    fn lines(self, file: impl Read + Seek, bytes: u64, charset: Option<Charset>) -> io::Result<line_page::LinePage> {
        match self.tail_lines {
            Some(count) => line_page::read_tail(file, bytes, charset, count, self.selection.room),
            None => line_page::read(file, bytes, charset, self.selection),
        }
    }

    fn of_document(mut self, given: &PathText, document: &Document) -> Result<FilePage, ToolError> {
        let parts = &document.facts.parts.list;
        if let Some(page) = self.page.filter(|page| *page > 1) {
            self.selection.start_line = parts.get(page - 1).ok_or_else(|| no_such_page(given, parts.len()))?.line;
        }
        let lines = self.lines(Cursor::new(&document.text), document.text.len() as u64, None);
        Ok(FilePage::of_document(given.echo(), lines.map_err(FileError::io(given))?, document))
    }
}

fn no_such_page(given: &PathText, pages: usize) -> ToolError {
    ToolError::invalid_argument(match pages {
        0 => format!("{} has no fixed pages; use `start_line`", given.echo()),
        _ => format!("{} has only {}", given.echo(), count(pages, "page")),
    })
}

fn not_text(path: &WorkspacePath, problem: TextError) -> ToolError {
    let format = extension(path).to_uppercase();
    let is_named_as_document = is_document_extension(&format);
    if is_named_as_document && problem == TextError::BinaryFile {
        return ToolError::new(
            ErrorCode::DamagedFile,
            format!(
                "{path} is named as a {format} file but is not one: it is damaged, or locked by a company's document \
                 security (DRM); ask the user for a plain copy"
            ),
        );
    }
    // Web sites hand out HTML in an old encoding under the name of a sheet, so the advice on encodings may still help.
    let may_be_wrapped = is_named_as_document && matches!(problem, TextError::InvalidEncoding(_));
    let mut error = ToolError::from(FileError::text(path.as_str())(problem));
    if may_be_wrapped {
        error.message += &format!(". It is no real {format} file, and may be locked by document security (DRM)");
    }
    error
}

fn extension(path: &WorkspacePath) -> &str {
    stem_and_extension(path.as_str()).1
}

/// Reads the first bytes, which tell the kind of a file, and goes back to its start.
fn read_start(mut file: impl Read + Seek) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(SAMPLE_BYTES);
    file.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(start)
}

impl Show for Pages {
    fn show(&self, page: &mut Page) {
        let files = match self {
            Self::One(file) => return file.show(page),
            Self::Several { files } => files,
        };
        for outcome in files {
            match outcome {
                FileOutcome::Read(file) => file.show(page),
                FileOutcome::Failed { path, error } => {
                    page.heading(path);
                    page.warn(error);
                }
            }
        }
    }
}
