//! DOCX and PPTX.

use std::{collections::HashMap, io::Cursor};

use undoc::{
    Block, Document, ListType, OoxmlContainer, Paragraph, Section, Table, docx::DocxParser, model::RevisionType,
    pptx::PptxParser,
};
use zip::{ZipWriter, result::ZipResult};

use super::{
    Writer,
    archive::{self, Archive},
};
use crate::{
    document::{Format, Refusal},
    text::PartKind,
};

const SLIDES: &str = "ppt/slides/slide";
const NOTES: &str = "ppt/notesSlides/notesSlide";
const NOTES_RELATIONSHIP: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/notesSlide";

pub fn write(bytes: &[u8], format: Format, writer: &mut Writer) -> Result<(), Refusal> {
    let document = parse(bytes, format).map_err(|cause| Refusal::damaged(format, cause))?;
    for section in &document.sections {
        if format == Format::Pptx {
            writer.begin(PartKind::Slide, None);
        }
        write_section(section, writer);
    }
    Ok(())
}

/// The library is given only the parts that hold text, since it would load every picture and film.
fn parse(bytes: &[u8], format: Format) -> undoc::Result<Document> {
    let markup = repack(bytes, |name| Some(name.to_owned()))?;
    if format == Format::Docx {
        return DocxParser::from_bytes(markup)?.parse();
    }
    let notes = names_for_notes(&OoxmlContainer::from_bytes(markup.clone())?)?;
    let slides = repack(&markup, |name| {
        // The library would fill an empty placeholder with the template's "Click to add title".
        if name.starts_with("ppt/slideLayouts/") || name.starts_with("ppt/slideMasters/") {
            None
        } else if name.starts_with("ppt/notesSlides/") {
            notes.get(name).cloned()
        } else {
            Some(name.to_owned())
        }
    })?;
    PptxParser::from_bytes(slides)?.parse()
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

/// Copies the XML parts, still compressed, each under the name that `rename` gives it, if any.
fn repack(bytes: &[u8], rename: impl Fn(&str) -> Option<String>) -> ZipResult<Vec<u8>> {
    let mut archive = Archive::new(Cursor::new(bytes))?;
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index)?;
        if archive::is_markup(part.name_raw())
            && let Some(name) = rename(&part.name()?)
        {
            copy.raw_copy_file_rename(part, name)?;
        }
    }
    Ok(copy.finish()?.into_inner())
}

fn write_section(section: &Section, writer: &mut Writer) {
    for block in &section.content {
        match block {
            Block::Paragraph(paragraph) => writer.paragraph(paragraph.heading.level(), &text_of(paragraph)),
            Block::Table(table) => write_table(table, writer),
            Block::Note { label, content } => writer.paragraph(0, &format!("[^{label}]: {}", text_of_all(content))),
            Block::Image { .. } | Block::PageBreak | Block::SectionBreak => {}
        }
    }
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

/// As it is once every tracked change has been accepted.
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
    let Some(list) = paragraph.list_info.as_ref().filter(|_| !text.trim().is_empty()) else { return text };
    let indent = "  ".repeat(list.level.into());
    match (list.list_type, list.number) {
        (ListType::None, _) => text,
        (ListType::Numbered, Some(number)) => format!("{indent}{number}. {text}"),
        (ListType::Numbered | ListType::Bullet, _) => format!("{indent}- {text}"),
    }
}
