//! Deleting rows.

use std::collections::HashSet;
use std::io;

use onputer_base::text::{abridge, brief_list};

use super::book::{Book, Place};
use super::expansion::Expansion;
use super::row_shift::{Movement, RowShift};
use super::styles::StyleChange;
use super::target::{self, Rows};
use super::{moved_rows, set};
use crate::reader::edit::EditFailure;
use crate::reader::office_parts::remove_relationships;
use crate::reader::package::parse_xml;
use crate::reader::source::name;
use crate::reader::workbook::address::{Address, Area};
use crate::{EditProblem, Refusal};

/// `edit` is the index of the edit. Gives the names that have lost their cells.
pub fn rows(book: &mut Book<'_>, at: &str, edit: usize) -> Result<Vec<String>, EditFailure> {
    let Rows { sheet, first, last } = target::rows(book, at)?;
    if first == 0 || book.sheets[sheet].grid.rows.last().is_none_or(|row| row.number < first) {
        return Err(EditProblem::TargetNotFound(format!("{} has no row {first}", book.sheet_name(sheet))).into());
    }
    let deleted = Area::of_rows(first, last);
    refuse_to_cut_a_table(book, sheet, deleted)?;
    keep_texts_of_merges(book, sheet, deleted)?;
    mark_readers(book, sheet, deleted, edit);
    let old_links = link_ids(book, sheet)?;
    let lost_names = moved_rows::apply(book, &RowShift { sheet, movement: Movement::Delete { first, last } })?;
    // A link's address is kept beside the sheet, and must not travel on with the file once its row is gone.
    let lost_links = &old_links - &link_ids(book, sheet)?;
    if let Some(part) = &book.sheets[sheet].part {
        remove_relationships(&mut book.package, part, &lost_links)?;
    }
    Ok(lost_names)
}

/// The ids of the relationships by which a sheet's cells link to something outside the workbook.
fn link_ids(book: &Book<'_>, sheet: usize) -> io::Result<HashSet<String>> {
    let tree = parse_xml(&book.sheets[sheet].frame.xml)?;
    let mut ids = HashSet::new();
    for link in tree.descendants().filter(|element| name(*element) == "hyperlink") {
        ids.extend(link.attributes().find(|attribute| attribute.name() == "id").map(|id| id.value().to_owned()));
    }
    Ok(ids)
}

fn refuse_to_cut_a_table(book: &Book<'_>, sheet: usize, deleted: Area) -> Result<(), EditProblem> {
    for table in book.tables.iter().filter(|table| table.sheet == sheet) {
        let is_deleted = |row: Option<u32>| row.is_some_and(|row| deleted.has_row(row));
        let needed = if is_deleted(table.header_row()) {
            "its header"
        } else if is_deleted(table.totals_row()) {
            "its row of totals"
        } else if deleted.encloses(table.data()) {
            "one row of data"
        } else {
            continue;
        };
        return Err(EditProblem::Unsafe(format!(
            "table {} needs {needed}; `set` cells to \"\" to empty them",
            table.name
        )));
    }
    Ok(())
}

/// A merge that labels several rows has its text in the first, and the other rows still need it.
fn keep_texts_of_merges(book: &mut Book<'_>, sheet: usize, deleted: Area) -> Result<(), EditFailure> {
    for merge in book.sheets[sheet].frame.merges.clone() {
        if deleted.has_row(merge.first.row)
            && merge.last.row > deleted.last.row
            && let Some(first) = book.sheets[sheet].grid.cell(merge.first).filter(|first| !first.is_blank()).cloned()
        {
            if first.formula.is_some() {
                let label = book.label(Place { sheet, address: merge.first });
                return Err(EditProblem::Unsafe(format!("{label} has the formula for all of {merge}")).into());
            }
            let address = Address { row: deleted.last.row + 1, ..merge.first };
            book.sheets[sheet].grid.cell_mut(address, first.style).style = first.style;
            set::write(book, Place { sheet, address }, first.value, None, StyleChange::default())?;
        }
    }
    Ok(())
}

/// Marks the formulas that read the rows, directly or through a name or a table.
fn mark_readers(book: &mut Book<'_>, deleted_sheet: usize, deleted: Area, edit: usize) {
    for sheet in 0..book.sheets.len() {
        let mut readers = Vec::new();
        for (address, formula) in book.sheets[sheet].grid.formulas() {
            let expansion = Expansion::of(book, Place { sheet, address }, &formula.formula.text_at(address));
            let mut read = expansion.precedents.iter().filter(|cells| cells.sheet == deleted_sheet);
            if read.clone().any(|cells| cells.area.overlaps(deleted)) {
                readers.push((address, read.any(|cells| deleted.encloses(cells.area))));
            }
        }
        for (address, is_broken) in readers {
            if let Some(formula) = &mut book.sheets[sheet].grid.listed_cell_mut(address).formula {
                formula.is_stale = true;
                if is_broken {
                    formula.broken_by.get_or_insert(edit);
                }
            }
        }
    }
}

/// A later edit may mend a formula that a deletion has broken, so this is asked after the last.
pub fn refuse_broken_formulas(book: &Book<'_>) -> Result<(), Refusal> {
    const FORMULAS_SHOWN: usize = 5;
    let mut first_edit = None;
    let mut broken = Vec::new();
    for (sheet, own) in book.sheets.iter().enumerate() {
        for (address, formula) in own.grid.formulas().filter(|(_, formula)| formula.broken_by.is_some()) {
            first_edit = first_edit.or(formula.broken_by);
            let text = abridge(&formula.formula.text_at(address), 100);
            broken.push(format!("{} (={text})", book.label(Place { sheet, address })));
        }
    }
    let Some(index) = first_edit else { return Ok(()) };
    let problem = EditProblem::Unsafe(format!(
        "that would break {}; after the delete, in the same call, `set` each anew at that address",
        brief_list(&broken, FORMULAS_SHOWN)
    ));
    Err(Refusal::Edit { index, problem })
}
