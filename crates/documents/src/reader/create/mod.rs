//! Making a document from Markdown. A new file starts empty and takes from the template only what is known to be
//! wanted, so nothing of the old body lingers in it.

mod columns;
mod content;
mod element;
mod hancom;
mod markdown;
mod office_file;
mod pictures;
mod proof;
mod theme;
mod word;
mod workbook;

use std::fmt::Display;

use onputer_base::text::Container;

use super::package::Package;
use super::{identify, unless_it_panics};
use crate::create::CreateRequest;
use crate::protocol::Answer;
use crate::{CreateReport, Format, NewFormat, Refusal};
use content::{Block, Content, Role};
use pictures::Picture;

/// Word's own limit.
const MAX_TEXT_COLUMNS: usize = 63;
/// The XML of more cells would be too large to read back.
const MAX_TEXT_CELLS: usize = 50_000;
/// Word takes about twice as many in one document, and a template has its own.
const MAX_NUMBERED_LISTS: usize = 1000;

/// The names of the pictures that the Markdown shows, each once.
pub fn picture_names(markdown: &str) -> Answer<Vec<String>> {
    Ok((markdown::parse(markdown)?.picture_names, Vec::new()))
}

pub fn create(request: &CreateRequest, mut input: &[u8]) -> Answer<CreateReport> {
    let mut content = markdown::parse(&request.markdown)?;
    let format = match request.format {
        NewFormat::Docx => Format::Docx,
        NewFormat::Hwpx => Format::Hwpx,
        NewFormat::Xlsx => Format::Xlsx,
    };
    if format != Format::Xlsx {
        check_limits_of_a_text(&content)?;
    }
    let (mut template, mut pictures) = (None, Vec::new());
    for (index, (name, length)) in request.files.iter().enumerate() {
        let bytes = input.split_off(..*length).unwrap_or_default();
        if index == 0 && request.has_template {
            template = Some(open_template(bytes, format).map_err(|cause| of_input(name, cause))?);
        } else {
            pictures.push(unless_it_panics("image", || Picture::of(bytes)).map_err(|cause| of_input(name, cause))?);
        }
    }

    // All is in memory, so only a template that is not what it should be makes the writing fail.
    let damaged = |cause| match request.files.first() {
        Some((name, _)) if request.has_template => of_input(name, Refusal::damaged(format, cause)),
        _ => not_made(cause),
    };
    let mut warnings = std::mem::take(&mut content.warnings);
    if request.format == NewFormat::Xlsx {
        let sheets = workbook::lay_out(&content, &mut warnings)?;
        let bytes = workbook::write(&content, &sheets, &pictures, template).map_err(damaged)?;
        proof::check_workbook(&bytes, &sheets)?;
        return Ok((CreateReport { made: sheets.iter().map(workbook::Sheet::summary).collect(), warnings }, bytes));
    }
    let write = if request.format == NewFormat::Docx { word::write } else { hancom::write };
    let bytes = write(&content, &pictures, template).map_err(damaged)?;
    proof::check_text(&bytes, format, &content)?;
    Ok((CreateReport { made: vec![summary(&content)], warnings }, bytes))
}

fn not_made(reason: impl Display) -> Refusal {
    Refusal::Argument(format!("was not made: {reason}"))
}

fn of_input(name: &str, cause: Refusal) -> Refusal {
    Refusal::OfInput { name: name.to_owned(), cause: Box::new(cause) }
}

fn open_template(bytes: &[u8], wanted: Format) -> Result<Package<'_>, Refusal> {
    let found = match Container::of(bytes) {
        Some(container) => Some(unless_it_panics(wanted, || identify::format(bytes, container))?),
        None => None,
    };
    match found {
        Some(format) if format == wanted => Package::open(bytes).map_err(|cause| Refusal::damaged(wanted, cause)),
        Some(format) => Err(Refusal::Argument(format!(
            "is in the {format} format, and a template must be in the new file's; ask the user to save it as {wanted}"
        ))),
        None => Err(Refusal::Argument(format!("is no {wanted} inside, so it cannot be the template"))),
    }
}

fn check_limits_of_a_text(content: &Content) -> Result<(), Refusal> {
    if content.tables().any(|table| table.alignments.len() > MAX_TEXT_COLUMNS) {
        return Err(not_made(format!("a table has over {MAX_TEXT_COLUMNS} columns; split it, or make an XLSX")));
    }
    if content.tables().map(|table| table.rows.len() * table.alignments.len()).sum::<usize>() > MAX_TEXT_CELLS {
        return Err(not_made(format!("its tables have over {MAX_TEXT_CELLS} cells; make an XLSX")));
    }
    if content.numberings.len() > MAX_NUMBERED_LISTS {
        return Err(not_made(format!("it has over {MAX_NUMBERED_LISTS} numbered lists; split it")));
    }
    Ok(())
}

fn summary(content: &Content) -> String {
    let (mut headings, mut paragraphs, mut list_items) = (0, 0, 0);
    for block in &content.blocks {
        let Block::Paragraph(paragraph) = block else { continue };
        match paragraph.role {
            Role::Title | Role::Heading(_) => headings += 1,
            Role::Picture | Role::Caption => {}
            _ if paragraph.marker.is_some() => list_items += 1,
            _ => paragraphs += 1,
        }
    }
    let counts = [
        (headings, "heading"),
        (paragraphs, "paragraph"),
        (list_items, "list item"),
        (content.tables().count(), "table"),
        (content.picture_names.len(), "picture"),
        (content.notes.len(), "footnote"),
    ];
    let present = counts.iter().filter(|(count, _)| *count > 0);
    let phrases =
        Vec::from_iter(present.map(|(count, noun)| format!("{count} {noun}{}", if *count == 1 { "" } else { "s" })));
    if phrases.is_empty() { "no text".to_owned() } else { phrases.join(", ") }
}
