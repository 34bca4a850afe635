//! Replacing text in a workbook's cells, text boxes, charts and page headers.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use onputer_base::text::{abridge, brief_list};

use super::book::{Book, Place};
use super::frame::Frame;
use super::grid::{Change, Spelling};
use super::set::{refuse_if_locked, refuse_if_too_long};
use crate::EditProblem;
use crate::reader::edit::EditFailure;
use crate::reader::edit::text_change::changed_runs;
use crate::reader::package::parse_xml;
use crate::reader::source::name;
use crate::reader::splice::{Splices, escaped};
use crate::reader::workbook::Value;
use crate::reader::workbook::rich_text::{unescaped, with_escapes};
use crate::reader::workbook::xlsx::is_page_header;
use crate::reader::workbook::xlsx_annotations::header_text;
use crate::reader::workbook::xml_stream::{Piece, walk_with_ranges};

const PLACES_SHOWN: usize = 10;
/// Excel takes no longer page header, counted with its codes.
const MAX_HEADER_UNITS: usize = 255;

pub struct Replacement<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

/// A text outside the cells that was changed.
pub struct ChangedText {
    pub sheet: usize,
    pub old: String,
    pub new: String,
}

pub fn apply(
    book: &mut Book<'_>,
    replacement: &Replacement<'_>,
    expected: usize,
) -> Result<Vec<ChangedText>, EditFailure> {
    let mut cells = Vec::new();
    let mut others = Vec::new();
    let mut places = Vec::new();
    let mut found = 0;
    for sheet in 0..book.sheets.len() {
        for (address, cell) in book.sheets[sheet].grid.cells() {
            let count = cell.text().map_or(0, |text| text.matches(replacement.old).count());
            if count > 0 {
                found += count;
                cells.push(Place { sheet, address });
                places.push(book.label(Place { sheet, address }));
            }
        }
        for (old, new) in [in_drawings(book, sheet, replacement)?, in_page_headers(book, sheet, replacement)?].concat()
        {
            found += old.matches(replacement.old).count();
            places.push(format!("{:?} on {}", abridge(&old, 30), book.sheet_name(sheet)));
            others.push(ChangedText { sheet, old, new });
        }
    }
    if found == 0 {
        let message = "old_text is in no text of a cell, a text box or a page header. It cannot span cells; \
                       change a number, a date or a formula with `set`";
        return Err(EditProblem::TextNotFound(message.to_owned()).into());
    }
    if found != expected {
        let places = brief_list(&places, PLACES_SHOWN);
        return Err(EditProblem::CountMismatch(format!(
            "old_text occurs {found} times, not {expected} ({places}); `set` one cell, or pass expected_count: {found} \
             to replace all"
        ))
        .into());
    }
    in_cells(book, &cells, replacement)?;
    Ok(others)
}

fn in_cells(book: &mut Book<'_>, places: &[Place], replacement: &Replacement<'_>) -> Result<(), EditFailure> {
    let mut has_shared_strings = false;
    let mut new_texts = HashMap::new();
    for &place in places {
        refuse_if_locked(book, place)?;
        let sheet = &mut book.sheets[place.sheet];
        let cell = sheet.grid.listed_cell_mut(place.address);
        let Value::Text(old) = cell.value.clone() else { continue };
        let new = old.replace(replacement.old, replacement.new);
        refuse_if_too_long(&new)?;
        cell.value = new_texts.entry(old).or_insert_with(|| Value::Text(new.into())).clone();
        cell.change = Change::Written;
        has_shared_strings |= cell.string.is_some();
        let xml = match &cell.spelling {
            Spelling::Source(range) if cell.string.is_none() => &sheet.source[range.clone()],
            Spelling::Edited(xml) => xml,
            _ => continue,
        };
        let (xml, changed) = in_runs(xml, Markup::Cell, replacement)?;
        // A text that is stored like a formula's result has no runs.
        cell.spelling = if changed.is_empty() { Spelling::Fields } else { Spelling::Edited(xml.into()) };
    }
    if has_shared_strings {
        for part in book.parts_of_book("sharedStrings")? {
            let (xml, _) = in_runs(&book.package.text(&part)?, Markup::Cell, replacement)?;
            book.package.put_text(&part, xml);
        }
    }
    Ok(())
}

/// Gives each paragraph that was changed, before and after.
fn in_drawings(
    book: &mut Book<'_>,
    sheet: usize,
    replacement: &Replacement<'_>,
) -> Result<Vec<(String, String)>, EditFailure> {
    let mut paragraphs = Vec::new();
    for part in [book.parts_of_sheet(sheet, "drawing")?, book.charts_of_sheet(sheet)?].concat() {
        let (xml, changed) = in_runs(&book.package.text(&part)?, Markup::Drawing, replacement)?;
        if !changed.is_empty() {
            if replacement.new.contains('\n') {
                return Err(EditProblem::Argument("a line cannot be added to a text box or a chart".to_owned()).into());
            }
            book.package.put_text(&part, xml);
            paragraphs.extend(changed);
        }
    }
    Ok(paragraphs)
}

/// A header is a string in which `&` starts a code. It is changed only where the text is not part of one.
fn in_page_headers(
    book: &mut Book<'_>,
    sheet: usize,
    replacement: &Replacement<'_>,
) -> Result<Vec<(String, String)>, EditFailure> {
    let xml = book.sheets[sheet].frame.xml.clone();
    let (old, new) = (replacement.old.replace('&', "&&"), replacement.new.replace('&', "&&"));
    let mut splices = Splices::default();
    let mut changed = Vec::new();
    for header in parse_xml(&xml)?.descendants().filter(|element| is_page_header(name(*element))) {
        let codes = unescaped(header.text().unwrap_or_default());
        let new_codes = codes.replace(&old, &new);
        let (before, after) = (header_text(&codes), header_text(&new_codes));
        let is_all_text = codes.matches(&old).count() == before.matches(replacement.old).count();
        if before != after && is_all_text && after == header_text(&before.replace('&', "&&").replace(&old, &new)) {
            if new_codes.encode_utf16().count() > MAX_HEADER_UNITS.max(codes.encode_utf16().count()) {
                let message = format!("a page header or footer holds at most {MAX_HEADER_UNITS} characters");
                return Err(EditProblem::Argument(message).into());
            }
            splices.set_content(header, &escaped(&with_escapes(&new_codes)));
            changed.push((before, after));
        }
    }
    if !splices.is_empty() {
        book.sheets[sheet].frame = Frame::of(splices.applied_to(&xml)?)?;
    }
    Ok(changed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Markup {
    Cell,
    Drawing,
}

/// One `t` element.
struct Run {
    range: Range<usize>,
    prefix: String,
    text: String,
}

/// Replaces in each string or paragraph of some XML. Gives the new XML, and each text before and after.
fn in_runs(xml: &str, markup: Markup, replacement: &Replacement<'_>) -> io::Result<(String, Vec<(String, String)>)> {
    let mut splices = Splices::default();
    let mut changed = Vec::new();
    let mut runs: Vec<Run> = Vec::new();
    // Japanese Excel stores how a text is pronounced, by offsets that a change would make wrong.
    let mut pronunciations: Vec<Range<usize>> = Vec::new();
    let (mut is_in_run, mut is_in_pronunciation, mut is_in_fallback) = (false, false, false);
    walk_with_ranges(&mut xml.as_bytes(), |piece, range| {
        match piece {
            Piece::Start("Fallback", _) => is_in_fallback = true,
            Piece::End("Fallback") => is_in_fallback = false,
            Piece::Start("rPh", _) => {
                is_in_pronunciation = true;
                pronunciations.push(range);
            }
            Piece::End("rPh") => {
                is_in_pronunciation = false;
                pronunciations.last_mut().into_iter().for_each(|last| last.end = range.end);
            }
            Piece::Start("t", attributes) if !is_in_pronunciation => {
                is_in_run = true;
                runs.push(Run { range, prefix: attributes.prefix().to_owned(), text: String::new() });
            }
            Piece::Text(text) if is_in_run && let Some(run) = runs.last_mut() => run.text += text,
            Piece::End("t") if is_in_run && let Some(run) = runs.last_mut() => {
                is_in_run = false;
                run.range.end = range.end;
                if markup == Markup::Cell {
                    run.text = unescaped(&run.text);
                }
            }
            Piece::End("si" | "is" | "p") | Piece::Start("br", _) => {
                if let Some(texts) = replace_runs(&runs, markup, replacement, &mut splices) {
                    pronunciations.iter().for_each(|range| splices.remove(range.clone()));
                    if !is_in_fallback {
                        changed.push(texts);
                    }
                }
                runs.clear();
                pronunciations.clear();
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok((splices.applied_to(xml)?, changed))
}

fn replace_runs(
    runs: &[Run],
    markup: Markup,
    replacement: &Replacement<'_>,
    splices: &mut Splices,
) -> Option<(String, String)> {
    let texts = Vec::from_iter(runs.iter().map(|run| run.text.as_str()));
    let joined = texts.concat();
    let matches = joined.match_indices(replacement.old);
    let replacements = Vec::from_iter(matches.map(|(at, old)| (at..at + old.len(), replacement.new)));
    if replacements.is_empty() {
        return None;
    }
    let new_texts = changed_runs(&texts, &replacements);
    for (run, text) in runs.iter().zip(&new_texts).filter(|(run, text)| run.text != **text) {
        let prefix = &run.prefix;
        let element = match markup {
            Markup::Cell => format!("<{prefix}t xml:space=\"preserve\">{}</{prefix}t>", escaped(&with_escapes(text))),
            Markup::Drawing => format!("<{prefix}t>{}</{prefix}t>", escaped(text)),
        };
        splices.replace(run.range.clone(), element);
    }
    Some((joined, new_texts.concat()))
}
