//! What read_file gives of one file: a page of its lines, the facts of an image, or both.

use onputer_base::hash::ContentHash;
use onputer_base::text::{Charset, LineEnding, PartKind};
use onputer_documents::{Document, Format, PageFacts, PictureFacts};
use schemars::JsonSchema;
use serde::Serialize;

use super::line_page::{self, Cut};
use crate::output::budget;
use crate::output::page::{Page, Show, comma_list, count, short_hash};

const SHEET_NAMES_BYTES: usize = 1500;

#[derive(Serialize, JsonSchema)]
pub struct FilePage {
    path: String,
    sha256: ContentHash,
    total_lines: usize,
    content: String,
    next_line: usize,
    has_more: bool,
    #[serde(flatten)]
    text: Option<TextFacts>,
    #[serde(flatten)]
    document: Option<Box<DocumentFacts>>,
    #[serde(flatten)]
    image: Option<ImageFacts>,
}

#[derive(Serialize, JsonSchema)]
struct TextFacts {
    encoding: String,
    line_ending: LineEnding,
    #[serde(skip)]
    first_line: usize,
    #[serde(skip)]
    true_lines: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cut_lines: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct DocumentFacts {
    format: Format,
    /// The number of pages, slides, sheets or cells.
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    total_pages: usize,
    #[serde(skip)]
    kind: Option<PartKind>,
    /// Where the first line is, if that is not the start of a page or a sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<usize>,
    /// The names of the first sheets. They are given if the lines start at the top and do not reach every sheet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sheets: Vec<String>,
    /// What the text lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct ImageFacts {
    mime_type: String,
    width: u32,
    height: u32,
    original_width: u32,
    original_height: u32,
    /// The page of a PDF that the image shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    image_page: Option<usize>,
    /// The `page` to go on from, if the image comes without lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page: Option<usize>,
    /// Says what was sent, since some chats pass no images on to their model.
    #[serde(skip_serializing_if = "Option::is_none")]
    image_note: Option<String>,
}

impl FilePage {
    pub fn of_text(path: String, page: line_page::LinePage) -> Self {
        let hint = |Cut { line, next_column }: &Cut| {
            format!("For the rest of line {line}, pass start_line {line} and start_column {next_column}.")
        };
        Self {
            path,
            sha256: page.sha256,
            total_lines: page.total_lines,
            content: page.content,
            next_line: page.next_line,
            has_more: page.next_line <= page.true_lines,
            text: Some(TextFacts {
                encoding: page.charset.to_string(),
                line_ending: page.line_ending,
                first_line: page.first_line,
                true_lines: page.true_lines,
                cut_lines: page.cuts.iter().map(|cut| cut.line).collect(),
                hint: page.cuts.first().map(hint),
            }),
            document: None,
            image: None,
        }
    }

    /// `page` holds lines of the document's text.
    pub fn of_document(path: String, page: line_page::LinePage, Document { sha256, facts, .. }: &Document) -> Self {
        let parts = &facts.parts;
        let first_line = page.first_line;
        let mut sheets = Vec::new();
        if let Some(last) = parts.list.last()
            && last.kind == PartKind::Sheet
            && first_line == 1
            && last.line >= page.next_line
        {
            sheets.extend(budget::take_json(parts.list.iter().filter_map(|part| part.name.clone()), SHEET_NAMES_BYTES));
        }
        let entered = parts.part_at(first_line).filter(|part| part.line < first_line && first_line <= page.true_lines);
        let document = DocumentFacts {
            format: facts.format,
            total_pages: parts.list.len(),
            kind: parts.list.first().map(|part| part.kind),
            location: entered.map(ToString::to_string),
            row: parts.row_at(first_line),
            sheets,
            warnings: facts.warnings(),
        };
        Self { sha256: *sha256, document: Some(Box::new(document)), ..Self::of_text(path, page) }
    }

    /// The text of a range has one sheet, however many the workbook has.
    pub fn leave_out_the_sheet_count(&mut self) {
        if let Some(document) = &mut self.document {
            (document.total_pages, document.kind) = (0, None);
        }
    }

    pub fn without_lines(path: String, sha256: ContentHash) -> Self {
        Self {
            path,
            sha256,
            total_lines: 0,
            content: String::new(),
            next_line: 1,
            has_more: false,
            text: None,
            document: None,
            image: None,
        }
    }

    pub fn with_image(mut self, PictureFacts { mime_type, original_size, size, page }: PictureFacts) -> Self {
        let ((width, height), (original_width, original_height)) = (size, original_size);
        let mut image = ImageFacts {
            mime_type,
            width,
            height,
            original_width,
            original_height,
            image_page: None,
            next_page: None,
            image_note: None,
        };
        if let Some(PageFacts { number, total_pages, gaps }) = page {
            image.image_page = Some(number);
            image.image_note = Some(format!(
                "Page {number} of {total_pages} is attached as an image. If you see none, this chat drops images: tell \
                 the user, and do not guess."
            ));
            let document = self.document.get_or_insert_with(|| Box::new(DocumentFacts::of_pdf(total_pages)));
            document.warnings.extend(gaps);
            if self.text.is_none() && number < total_pages {
                image.next_page = Some(number + 1);
            }
        }
        Self { image: Some(image), ..self }
    }

    /// Adds a warning to a document's.
    pub fn warn(&mut self, sentence: String) {
        if let Some(document) = &mut self.document {
            document.warnings.push(sentence);
        }
    }

    pub fn first_line(&self) -> usize {
        self.text.as_ref().map_or(1, |text| text.first_line)
    }
}

impl DocumentFacts {
    fn of_pdf(total_pages: usize) -> Self {
        Self {
            format: Format::Pdf,
            total_pages,
            kind: Some(PartKind::Page),
            location: None,
            row: None,
            sheets: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl Show for FilePage {
    fn show(&self, page: &mut Page) {
        if let Some(text) = &self.text {
            page.heading(self.heading(text));
            if let Some(note) = self.image.as_ref().and_then(|image| image.image_note.as_ref()) {
                page.line(note);
            }
            self.show_lines(text, page);
        } else if let Some(image) = &self.image {
            self.show_image(image, page);
        }
    }
}

impl FilePage {
    fn heading(&self, text: &TextFacts) -> String {
        let lines = count(text.true_lines, "line");
        let sha256 = short_hash(self.sha256);
        if let Some(DocumentFacts { format, total_pages, kind, .. }) = self.document.as_deref() {
            let pages = kind.map(|kind| format!(", {}", count(*total_pages, &kind.to_string()))).unwrap_or_default();
            return format!("{}, {format}{pages}, {lines}, sha256 {sha256}", self.path);
        }
        let mut heading = format!("{}, {lines}, sha256 {sha256}", self.path);
        match text.line_ending {
            LineEnding::Crlf => heading += ", CRLF",
            LineEnding::Cr => heading += ", CR",
            LineEnding::Mixed => heading += ", LF and CRLF",
            LineEnding::Lf | LineEnding::None => {}
        }
        if text.encoding != Charset::default().to_string() {
            heading += &format!(", {}", text.encoding);
        }
        if text.true_lines == self.total_lines && !self.has_more {
            heading += ", no final newline";
        }
        heading
    }

    fn show_image(&self, image: &ImageFacts, page: &mut Page) {
        let ImageFacts { mime_type, width, height, original_width, original_height, .. } = image;
        let mut size = format!("{width}x{height}");
        if (width, height) != (original_width, original_height) {
            size += &format!(" scaled from {original_width}x{original_height}");
        }
        page.heading(format!("{}, {mime_type}, {size}, sha256 {}", self.path, short_hash(self.sha256)));
        if let Some(note) = &image.image_note {
            page.line(note);
        }
        if let Some(document) = &self.document {
            document.show(page);
        }
        if let Some(next) = image.next_page {
            page.next(format!("more from page {next}"));
        }
    }

    fn show_lines(&self, text: &TextFacts, page: &mut Page) {
        if let Some(document) = &self.document {
            document.show(page);
        }
        let line_after_the_end = format!("{}: ", text.true_lines + 1);
        let (before_last, last) = self.content.rsplit_once('\n').unwrap_or(("", &self.content));
        let lines = if last == line_after_the_end { before_last } else { &self.content };
        page.numbered(lines);
        if lines.is_empty() && text.true_lines > 0 {
            page.warn("The file ends before that line.");
        }
        if let Some(hint) = &text.hint {
            let cut: Vec<_> = text.cut_lines.iter().map(ToString::to_string).collect();
            page.warn(format!("Cut lines: {}. {hint}", cut.join(", ")));
        }
        if self.has_more {
            page.next(format!("more from start_line {}", self.next_line));
        }
    }
}

impl Show for DocumentFacts {
    fn show(&self, page: &mut Page) {
        page.warn_each(&self.warnings);
        if !self.sheets.is_empty() {
            page.line(format!("sheets: {}", comma_list(&self.sheets)));
            page.omitted(self.total_pages - self.sheets.len(), "sheet");
        }
        match (&self.location, self.row) {
            (Some(location), Some(row)) => page.line(format!("in {location}, from row {row}")),
            (Some(location), None) => page.line(format!("in {location}")),
            (None, _) => {}
        }
    }
}
