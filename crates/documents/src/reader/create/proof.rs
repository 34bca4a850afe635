//! Reading a new file back with the ordinary readers, before it is given.

use std::time::Instant;

use onputer_base::text::{Container, first_chars};

use super::content::{Content, Paragraph, Span};
use super::not_made;
use super::workbook::Sheet;
use crate::limits::WORK_TIME;
use crate::reader::workbook::address::{Area, column_name};
use crate::reader::workbook::{Value, Workbook};
use crate::reader::{text, writer};
use crate::{Format, Refusal, SheetView};

const MAX_QUOTE_CHARS: usize = 40;

/// Refuses a DOCX or an HWPX that does not have every word of the content, in order.
pub fn check_text(bytes: &[u8], format: Format, content: &Content) -> Result<(), Refusal> {
    let (facts, read) = text::of_document(bytes, Container::Zip, None, &SheetView::default()).map_err(unreadable)?;
    if facts.format != format {
        return Err(Refusal::Unproven(format!("it is read as {}", facts.format)));
    }
    let read = String::from_utf8_lossy(&read);
    // One format has its footnotes in their places, and the other at its end.
    let missing = first_missing_word(&read, content.paragraphs().into_iter().flat_map(Paragraph::spans));
    match missing.or_else(|| first_missing_word(&read, content.notes.iter().flatten().flat_map(Paragraph::spans))) {
        Some(word) => Err(Refusal::Unproven(format!("it lacks {:?}", first_chars(&word, MAX_QUOTE_CHARS)))),
        None => Ok(()),
    }
}

fn first_missing_word<'a>(mut read: &str, spans: impl IntoIterator<Item = &'a Span>) -> Option<String> {
    // A reader gives letters of the private use area as what they draw, and escapes a bar in a cell.
    let is_respelt = |letter: char| matches!(letter, '|' | '\u{e000}'..='\u{f8ff}' | '\u{f0000}'..);
    // It also joins an accent to the letter before it, which may be in another span.
    let is_edge = |letter: char| letter.is_whitespace() || unicode_normalization::char::is_combining_mark(letter);
    for span in spans {
        for word in writer::clean(&span.text.replace(is_respelt, " ")).split(is_edge) {
            match read.find(word) {
                Some(start) => read = &read[start + word.len()..],
                None => return Some(word.to_owned()),
            }
        }
    }
    None
}

/// Refuses a workbook unless its cells hold just what was laid out.
pub fn check_workbook(bytes: &[u8], sheets: &[Sheet]) -> Result<(), Refusal> {
    let mut workbook = Workbook::open(bytes, Format::Xlsx).map_err(unreadable)?;
    if !workbook.sheets.iter().map(|sheet| &sheet.name).eq(sheets.iter().map(|sheet| &sheet.name)) {
        return Err(Refusal::Unproven("its sheets have other names".to_owned()));
    }
    for (index, sheet) in sheets.iter().enumerate() {
        let read = workbook.read(index, Area::WHOLE_SHEET, Instant::now() + WORK_TIME);
        let found =
            read.rows.iter().flat_map(|row| row.cells.iter().map(|cell| (row.number, cell.column, &cell.value)));
        let mut found = found.filter(|(_, _, value)| !value.is_blank());
        for (row, number) in sheet.rows.iter().zip(1..) {
            for (cell, column) in row.cells.iter().zip(1..) {
                let value = cell.stored_value();
                // A reader passes over a cell that has only spaces.
                if value.is_blank() {
                    continue;
                }
                let is_right = match found.next().filter(|found| (found.0, found.1) == (number, column)) {
                    // A reader puts marks around such text.
                    Some((_, _, Value::Text(read))) if cell.spans.iter().any(|span| span.look.changes_meaning()) => {
                        first_missing_word(&writer::clean(read), &cell.spans).is_none()
                    }
                    read => read.is_some_and(|(_, _, read)| *read == value),
                };
                if !is_right {
                    return Err(Refusal::Unproven(format!("{}!{}{number} differs", sheet.name, column_name(column))));
                }
            }
        }
    }
    Ok(())
}

fn unreadable(refusal: Refusal) -> Refusal {
    match refusal {
        Refusal::UnpacksTooLarge { .. } => not_made("`content` is too long for one document; split it"),
        refusal => Refusal::Unproven(format!("it {}", crate::DocumentError::from(refusal).without_advice())),
    }
}
