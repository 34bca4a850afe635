//! DOCX and PPTX.

use std::collections::HashMap;

use onputer_base::text::PartKind;
use undoc::docx::DocxParser;
use undoc::model::RevisionType;
use undoc::pptx::PptxParser;
use undoc::{Block, ListType, OoxmlContainer, Paragraph, Section, Table};

use super::markup::{self, PartAction};
use super::{Writer, archive, drawings, word};
use crate::{Format, Refusal};

const SLIDES: &str = "ppt/slides/slide";
const NOTES: &str = "ppt/notesSlides/notesSlide";
const NOTES_RELATIONSHIP: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/notesSlide";

pub fn write(bytes: &[u8], format: Format, writer: &mut Writer) -> Result<(), Refusal> {
    let written = if format == Format::Docx { write_text(bytes, writer) } else { write_slides(bytes, writer) };
    written.map_err(|cause| Refusal::damaged(format, cause))
}

fn write_text(bytes: &[u8], writer: &mut Writer) -> undoc::Result<()> {
    for section in &DocxParser::from_bytes(word::prepare(bytes, writer)?)?.parse()?.sections {
        write_body(section, writer);
        write_asides(section, writer);
    }
    Ok(())
}

fn write_slides(bytes: &[u8], writer: &mut Writer) -> undoc::Result<()> {
    // Only the XML parts are kept, since the library would load every picture and film.
    let parts = markup::repack(bytes, |name| {
        Ok(if archive::is_markup(name.as_bytes()) { PartAction::Copied(name.to_owned()) } else { PartAction::LeftOut })
    })?;
    let container = OoxmlContainer::from_bytes(parts.clone())?;
    let slides = drawings::slides(&container)?;
    let notes = names_for_notes(&container)?;
    let parts = markup::repack(&parts, |name| {
        // The layouts are left out, or the library would fill an empty placeholder with the template's "Click to add
        // title".
        Ok(if name.starts_with("ppt/slideLayouts/") || name.starts_with("ppt/slideMasters/") {
            PartAction::LeftOut
        } else if name.starts_with("ppt/notesSlides/") {
            notes.get(name).cloned().map_or(PartAction::LeftOut, PartAction::Copied)
        } else {
            PartAction::Copied(name.to_owned())
        })
    })?;
    for (index, section) in PptxParser::from_bytes(parts)?.parse()?.sections.iter().enumerate() {
        writer.begin(PartKind::Slide, None);
        write_body(section, writer);
        if let Some(slide) = slides.get(index)
            && drawings::write(&container, slide, writer).is_err()
        {
            writer.gap(format!("A chart or a diagram on slide {} is damaged.", index + 1));
        }
        write_asides(section, writer);
    }
    Ok(())
}

/// The library pairs notes with the slide that has the same number in its name. But notes are numbered by themselves,
/// so each is given the name that the library expects.
fn names_for_notes(container: &OoxmlContainer) -> undoc::Result<HashMap<String, String>> {
    let mut names = HashMap::new();
    for slide in container.list_files_with_prefix(SLIDES) {
        let relationships = container.read_optional_relationships_for_part(&slide)?;
        if let Some(notes) = relationships.get_by_type(NOTES_RELATIONSHIP).first() {
            names.insert(OoxmlContainer::resolve_path(&slide, &notes.target), slide.replacen(SLIDES, NOTES, 1));
        }
    }
    Ok(names)
}

fn write_body(section: &Section, writer: &mut Writer) {
    for block in &section.content {
        match block {
            Block::Paragraph(paragraph) => writer.paragraph(paragraph.heading.level(), &text_of(paragraph)),
            Block::Table(table) => write_table(table, writer),
            Block::Note { label, content } => writer.paragraph(0, &format!("[^{label}]: {}", text_of_all(content))),
            Block::Image { .. } | Block::PageBreak | Block::SectionBreak => {}
        }
    }
}

fn write_asides(section: &Section, writer: &mut Writer) {
    for (label, paragraphs) in [("header", &section.header), ("footer", &section.footer), ("notes", &section.notes)] {
        writer.aside(label, &text_of_all(paragraphs.as_deref().unwrap_or_default()));
    }
}

/// A table in a cell follows that cell's row.
fn write_table(table: &Table, writer: &mut Writer) {
    writer.paragraph(0, table.caption.as_deref().unwrap_or_default());
    for (row, columns) in table.rows.iter().zip(table.cell_columns()) {
        writer.table_row(columns.into_iter().zip(row.cells.iter().map(|cell| text_of_all(&cell.content))));
        for nested in row.cells.iter().flat_map(|cell| &cell.nested_tables) {
            write_table(nested, writer);
        }
    }
}

fn text_of_all(paragraphs: &[Paragraph]) -> String {
    Vec::from_iter(paragraphs.iter().map(text_of)).join("\n")
}

/// A paragraph's text as it is once every tracked change has been accepted.
fn text_of(paragraph: &Paragraph) -> String {
    let mut text = String::new();
    for run in paragraph.runs.iter().filter(|run| run.revision != RevisionType::Deleted) {
        text += &run.text;
        if let Some(label) = &run.note {
            text += &format!("[^{label}]");
        }
        if run.line_break || run.page_break {
            text.push('\n');
        }
    }
    let Some(list) = &paragraph.list_info else { return text };
    if text.trim().is_empty() {
        return text;
    }
    let indent = "  ".repeat(list.level.into());
    match (list.list_type, list.number) {
        (ListType::None, _) => text,
        (ListType::Numbered, Some(number)) => format!("{indent}{number}. {text}"),
        (ListType::Numbered | ListType::Bullet, _) => format!("{indent}- {text}"),
    }
}
