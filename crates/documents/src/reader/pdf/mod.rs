//! PDF, a page at a time. A PDF has no lines, paragraphs or tables, only letters at positions. The library says what a
//! page draws, and the rest is worked out here, in the order of `drawing`, `fragments`, `ruled_tables`, `columns` and
//! `blocks`. No step after the first drops a letter, other than one that is drawn twice and a hyphen at a line's end.

mod annotations;
mod blocks;
mod columns;
mod drawing;
mod fonts;
mod fragments;
mod layout;
mod page_image;
mod right_to_left;
mod ruled_tables;

use std::collections::BTreeMap;

use hayro::hayro_syntax::object::Dict;
use hayro::hayro_syntax::{DecryptionError, LoadPdfError, Pdf};
use onputer_base::text::{PartKind, brief_list};

use super::{Writer, unless_it_panics};
use crate::protocol::PICTURE_PAGE;
use crate::{Format, Refusal};
use blocks::{Block, Paragraph};
use drawing::{Drawing, Interpreter};

pub use page_image::render;

const NAMED_PAGES: usize = 10;
/// Pictures that cover this much of a page, with no more text than a scanner's stamp, are what the page says.
const SCAN_COVERAGE: f64 = 0.3;
const MAX_STAMP_LETTERS: usize = 40;
/// Pictures that cover this much of a page are more than a logo, and may be a chart or a table.
const FIGURE_COVERAGE: f64 = 0.05;
/// A paragraph is a heading of the first, second or third level if its letters are this much larger than the body's.
const HEADING_SCALES: [f64; 3] = [1.6, 1.3, 1.15];
const MAX_HEADING_CHARS: usize = 120;

/// Whether any page has text, and the numbers of the pages that lack some, by the reason.
#[derive(Default)]
struct Findings {
    has_text: bool,
    pictures: Vec<usize>,
    with_unknown_letters: Vec<usize>,
    damaged: Vec<usize>,
}

/// How many letters there are of each size, which is in tenths of a point.
#[derive(Default)]
struct LetterSizes(BTreeMap<u32, usize>);

pub fn write(bytes: &[u8], writer: &mut Writer) -> Result<(), Refusal> {
    let pdf = open(bytes)?;
    let mut interpreter = Interpreter::default();
    let mut findings = Findings::default();
    let mut sizes = LetterSizes::default();
    for (page, number) in pdf.pages().iter().zip(1..) {
        if writer.must_stop() {
            break;
        }
        let drawing = unless_it_panics(Format::Pdf, || Ok(interpreter.draw(page)));
        let drawing = drawing.unwrap_or_else(|_| Drawing { is_damaged: true, ..Drawing::default() });
        findings.add(number, &drawing);
        writer.begin(PartKind::Page, page_label(&drawing));
        let body_size = sizes.body_size_with(&drawing);
        for block in layout::blocks(drawing) {
            match block {
                Block::Paragraph(Paragraph { text, size }) => {
                    writer.paragraph(heading_level(&text, size / body_size), &text);
                }
                Block::Row(cells) => writer.table_row(cells.into_iter().enumerate()),
            }
        }
        findings.has_text |= annotations::write_comments(page, writer);
    }
    let catalog = catalog(&pdf);
    findings.has_text |= annotations::write_fields(&catalog, writer);
    if !findings.has_text && !writer.must_stop() {
        return Err(findings.refusal());
    }
    findings.report(writer);
    let stated_pages = catalog.get::<Dict<'_>>("Pages").and_then(|pages| pages.get::<usize>("Count"));
    if stated_pages.is_none_or(|count| count > pdf.pages().len()) {
        writer.gap("The file is damaged, and some pages may be missing.".to_owned());
    }
    if catalog.contains_key("Collection") {
        writer.gap("It is a portfolio, and the files in it are not read.".to_owned());
    }
    if catalog.get::<bool>("NeedsRendering") == Some(true) {
        writer.gap("It is an XFA form, whose content is not read.".to_owned());
    }
    Ok(())
}

fn open(bytes: &[u8]) -> Result<Pdf, Refusal> {
    // Offsets in the file count from its header, whatever has been put before that.
    let header = memchr::memmem::find(bytes, b"%PDF-").unwrap_or_default();
    match Pdf::new(bytes[header..].to_vec()) {
        Ok(pdf) if pdf.pages().is_empty() => Err(Refusal::damaged(Format::Pdf, "it has no pages")),
        Ok(pdf) => Ok(pdf),
        Err(LoadPdfError::Decryption(DecryptionError::PasswordProtected)) => Err(Refusal::password(Format::Pdf)),
        Err(LoadPdfError::Decryption(_)) => {
            Err(Refusal::damaged(Format::Pdf, "it is encrypted in an unknown way, as by document security (DRM)"))
        }
        Err(LoadPdfError::Invalid) => Err(Refusal::damaged(Format::Pdf, "its pages cannot be found")),
    }
}

fn catalog(pdf: &Pdf) -> Dict<'_> {
    pdf.xref().get(pdf.xref().root_id()).unwrap_or_default()
}

/// What a page's marker says of its pictures, since the text has no trace of them.
fn page_label(drawing: &Drawing) -> Option<&'static str> {
    if is_picture(drawing) {
        Some(PICTURE_PAGE)
    } else if drawing.picture_coverage >= FIGURE_COVERAGE {
        Some("text and pictures")
    } else {
        None
    }
}

/// Whether what a page says can only be had by looking at it.
fn is_picture(drawing: &Drawing) -> bool {
    // A fax machine, a court or a browser adds a line at the top or the foot, of any length.
    let body = drawing.height * 0.1..drawing.height * 0.9;
    let letters_in_body = || drawing.letters.iter().filter(|letter| body.contains(&letter.origin.y)).count();
    let is_scan = drawing.picture_coverage >= SCAN_COVERAGE && letters_in_body() <= MAX_STAMP_LETTERS;
    is_scan || drawing.is_mostly_unknown() || (drawing.has_graphics && drawing.known_letters() == 0)
}

/// `scale` is the size of the paragraph's letters over that of the body's. A level of 0 is no heading.
fn heading_level(text: &str, scale: f64) -> u8 {
    if text.chars().count() > MAX_HEADING_CHARS || !text.contains(char::is_alphabetic) {
        return 0;
    }
    HEADING_SCALES.iter().zip(1..).find(|(least, _)| scale >= **least).map_or(0, |(_, level)| level)
}

impl Findings {
    fn add(&mut self, number: usize, drawing: &Drawing) {
        self.has_text |= drawing.known_letters() > 0;
        if drawing.is_damaged {
            self.damaged.push(number);
        } else if drawing.unknown_letters + drawing.guessed_letters > 0 {
            self.with_unknown_letters.push(number);
        } else if is_picture(drawing) {
            self.pictures.push(number);
        }
    }

    fn refusal(&self) -> Refusal {
        if !self.with_unknown_letters.is_empty() {
            Refusal::UnknownLetters
        } else if self.pictures.is_empty() && !self.damaged.is_empty() {
            Refusal::damaged(Format::Pdf, "no page can be read")
        } else {
            Refusal::Scan
        }
    }

    fn report(&self, writer: &mut Writer) {
        const ADVICE: &str = " To see one, pass its `page` with `as_image`.";
        for (pages, what, advice) in [
            (&self.pictures, "Pages that are only pictures, such as scans", ADVICE),
            (
                &self.with_unknown_letters,
                "Pages whose text is partly missing or wrong, since a font does not say which letters it draws",
                ADVICE,
            ),
            (&self.damaged, "Pages that are damaged", ""),
        ] {
            if !pages.is_empty() {
                writer.gap(format!("{what}: {}.{advice}", brief_list(pages, NAMED_PAGES)));
            }
        }
    }
}

impl LetterSizes {
    /// Adds a page, and gives the size of its body text. Both the page and the pages so far have a say, since a page may
    /// hold nothing but small print, and so may most of a document.
    fn body_size_with(&mut self, drawing: &Drawing) -> f64 {
        let mut of_page = Self::default();
        for run in drawing.letters.chunk_by(|one, next| one.size == next.size) {
            let tenths = (run[0].size * 10.0).round() as u32;
            *of_page.0.entry(tenths).or_default() += run.len();
            *self.0.entry(tenths).or_default() += run.len();
        }
        // The few letters of a title page are no body.
        if drawing.letters.len() > MAX_HEADING_CHARS {
            self.commonest().max(of_page.commonest())
        } else {
            self.commonest()
        }
    }

    fn commonest(&self) -> f64 {
        self.0.iter().max_by_key(|(_, count)| **count).map_or(0.0, |(tenths, _)| f64::from(*tenths) / 10.0)
    }
}
