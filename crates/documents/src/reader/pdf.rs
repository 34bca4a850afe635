//! PDF, a page at a time.

use std::ops::ControlFlow;

use onputer_base::text::{PartKind, brief_list};
use unpdf::parser::backend::{PdfBackend, RawBackend};
use unpdf::{Block, Error, FormField, Page, PageStreamOptions, Paragraph, ParseEvent, PdfParser};

use super::Writer;
use super::pdf_source::Source;
use crate::{Format, Refusal};

const NAMED_PAGES: usize = 10;
/// A picture that covers this much of a page, under no more text than a scanner's stamp, is a scan.
const SCAN_COVERAGE: f32 = 0.8;
const MAX_STAMP_CHARS: usize = 40;

/// How many pages have text, and the numbers of the pages that lack some, by the reason.
#[derive(Default)]
struct PageCounts {
    with_text: usize,
    pictures: Vec<u32>,
    with_unknown_letters: Vec<u32>,
    damaged: Vec<u32>,
}

pub fn write(bytes: &[u8], writer: &mut Writer) -> Result<(), Refusal> {
    // Offsets in the file count from its header, whatever has been put before that.
    let header = memchr::memmem::find(bytes, b"%PDF-").unwrap_or_default();
    let parser = PdfParser::from_bytes(&bytes[header..]).map_err(refusal)?;
    let backend = RawBackend::load_bytes(&bytes[header..]).map_err(refusal)?;
    let page_ids = backend.pages();
    // Even a poor OCR layer is kept, since it can still be searched.
    let options = PageStreamOptions { parallel: false, suppress_low_confidence_ocr: false, ..Default::default() };
    let mut counts = PageCounts::default();
    let mut fields = Vec::new();
    let outcome = parser.for_each_page(options, |event| {
        match event {
            ParseEvent::DocumentStart { form_fields, .. } => fields = form_fields,
            ParseEvent::PageParsed(_) | ParseEvent::PageFailed { .. } if writer.must_stop() => {
                return ControlFlow::Break(());
            }
            ParseEvent::PageParsed(page) => {
                let source = page_ids.get(&page.number).and_then(|id| Source::of(&backend, page.number, *id).ok());
                let source = source.unwrap_or_default();
                counts.add(&page, &source);
                write_page(&page, source, writer);
            }
            ParseEvent::PageFailed { page, .. } => {
                counts.damaged.push(page);
                writer.begin(PartKind::Page, None);
            }
            ParseEvent::Progress { .. } | ParseEvent::DocumentEnd { .. } => {}
        }
        ControlFlow::Continue(())
    });
    let quality = outcome.map_err(refusal)?;
    let has_fields = write_fields(&fields, writer);
    if parser.page_count() == 0 || (counts.with_text == 0 && !has_fields) {
        return Err(counts.refusal(parser.page_count()));
    }
    counts.report(writer);
    if quality.pages_incomplete {
        writer.gap("The file is damaged, and some pages are missing.".to_owned());
    }
    Ok(())
}

fn refusal(error: Error) -> Refusal {
    match error {
        Error::Encrypted | Error::InvalidPassword => Refusal::password(Format::Pdf),
        cause => Refusal::damaged(Format::Pdf, cause),
    }
}

impl PageCounts {
    fn add(&mut self, page: &Page, source: &Source) {
        let chars = page.plain_text().trim().chars().count();
        let has_edge_text = !source.at_top.trim().is_empty() || !source.at_foot.trim().is_empty();
        let has_text = chars > 0 || (has_edge_text && page.image_op_count == 0);
        let is_stamped_scan = page.image_coverage >= SCAN_COVERAGE && chars <= MAX_STAMP_CHARS;
        self.with_text += usize::from(has_text);
        if page.undecodable_content_streams > 0 {
            self.damaged.push(page.number);
        } else if page.suppressed_text_runs > 0 {
            self.with_unknown_letters.push(page.number);
        } else if is_stamped_scan || (!has_text && page.image_op_count > 0) {
            self.pictures.push(page.number);
        }
    }

    fn refusal(&self, page_count: u32) -> Refusal {
        if page_count == 0 || !self.damaged.is_empty() {
            Refusal::damaged(Format::Pdf, "no page can be read")
        } else if self.with_unknown_letters.is_empty() {
            Refusal::Scan
        } else {
            Refusal::UnknownLetters
        }
    }

    fn report(&self, writer: &mut Writer) {
        for (pages, what) in [
            (&self.pictures, "Pages that are only pictures, such as scans"),
            (&self.with_unknown_letters, "Pages that lack some text, since a font does not say which letters it draws"),
            (&self.damaged, "Pages that are damaged"),
        ] {
            if !pages.is_empty() {
                writer.gap(format!("{what}: {}.", brief_list(pages, NAMED_PAGES)));
            }
        }
    }
}

fn write_page(page: &Page, mut source: Source, writer: &mut Writer) {
    writer.begin(PartKind::Page, None);
    writer.paragraph(0, source.at_top.trim());
    for block in &page.elements {
        match block {
            Block::Paragraph(paragraph) => {
                writer.paragraph(paragraph.heading_level().unwrap_or(0), &text_of(paragraph, &mut source))
            }
            Block::Table(table) => {
                writer.paragraph(0, table.caption.as_deref().unwrap_or_default());
                for (row, columns) in table.rows.iter().zip(table.cell_columns()) {
                    let texts = row.cells.iter().map(|cell| {
                        Vec::from_iter(cell.content.iter().map(|paragraph| text_of(paragraph, &mut source))).join("\n")
                    });
                    writer.table_row(columns.into_iter().zip(texts));
                }
            }
            Block::Code { content } | Block::Raw { content } => {
                writer.paragraph(0, &source.with_spaces(content.clone()))
            }
            Block::Image { .. } | Block::HorizontalRule | Block::PageBreak | Block::SectionBreak => {}
        }
    }
    writer.paragraph(0, source.at_foot.trim());
}

fn text_of(paragraph: &Paragraph, source: &mut Source) -> String {
    let mut text = paragraph.plain_text();
    // The library starts an item with a marker of its own and a space.
    if paragraph.style.list_info.is_some()
        && let Some((_, item)) = text.split_once(' ')
        && let Some(marker) = source.take_marker(item)
    {
        text = format!("{marker} {item}");
    }
    source.with_spaces(text)
}

/// Writes the form fields that have been filled in, which are not a part of any page. Says whether there were any.
fn write_fields(fields: &[FormField], writer: &mut Writer) -> bool {
    let filled: Vec<_> = fields.iter().filter(|field| !field.display_value().trim().is_empty()).collect();
    if !filled.is_empty() {
        writer.marker("form fields, of all pages");
    }
    for field in &filled {
        writer.table_row([field.name.clone(), field.display_value()].into_iter().enumerate());
    }
    !filled.is_empty()
}
