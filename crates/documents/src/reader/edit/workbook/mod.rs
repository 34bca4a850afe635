//! Edits of workbooks. They are made in a `Book`, one after another. Then the formulas that they have reached are
//! calculated, and the new file is read back.

mod anchors;
mod book;
mod chart_values;
mod column_widths;
mod delete;
mod dependents;
mod engine;
mod expansion;
mod frame;
mod functions;
mod grid;
mod insert;
mod moved_parts;
mod moved_rows;
mod new_formula;
mod proof;
mod recalculation;
mod replace;
mod row_shift;
mod set;
mod sheet_xml;
mod short_ranges;
mod styles;
mod table;
mod table_edges;
mod target;
mod warnings;

use std::io;

use super::EditFailure;
use crate::protocol::Answer;
use crate::{Edit, EditProblem, EditReport, Format, Refusal};
use book::{Book, Place};
use replace::{ChangedText, Replacement};

/// What the edits have done outside the cells.
#[derive(Default)]
struct OtherChanges {
    texts: Vec<ChangedText>,
    lost_names: Vec<String>,
}

pub fn apply(bytes: &[u8], edits: &[Edit]) -> Answer<EditReport> {
    let damaged = |cause: io::Error| Refusal::damaged(Format::Xlsx, cause);
    let before = Book::open(bytes).map_err(damaged)?;
    super::check_unsigned(&before.package).map_err(|failure| failure.into_refusal(Format::Xlsx, 0))?;
    let mut book = before.clone();
    let mut others = OtherChanges::default();
    for (index, edit) in edits.iter().enumerate() {
        apply_one(&mut book, edit, index, &mut others).map_err(|failure| failure.into_refusal(Format::Xlsx, index))?;
    }
    delete::refuse_broken_formulas(&book)?;
    let recalculation = recalculation::run(&mut book, &before);
    if !recalculation.circular.is_empty() {
        let places = warnings::labels(&book, &recalculation.circular);
        return Err(Refusal::Argument(format!("would have a formula that reads its own result, in {places}")));
    }
    let changed_sheets = Vec::from_iter((0..book.sheets.len()).filter(|sheet| book.is_sheet_changed(*sheet, &before)));
    if changed_sheets.is_empty() && !book.package.is_changed() {
        return Ok((EditReport::default(), bytes.to_vec()));
    }
    finish(&mut book, &recalculation.left_to_excel).map_err(damaged)?;
    let new_bytes = book.to_zip(&before).map_err(damaged)?;
    let warnings = warnings::after_edits(&book, &recalculation.left_to_excel, &others.lost_names).map_err(damaged)?;
    drop(before);
    let describe = |text: &ChangedText| format!("on {}: {} → {}", book.sheet_name(text.sheet), text.old, text.new);
    let mut changes = Vec::from_iter(others.texts.iter().map(describe));
    changes.extend(proof::changes(&book, &changed_sheets, bytes, &new_bytes)?);
    Ok((EditReport { changes, warnings }, new_bytes))
}

fn apply_one(book: &mut Book<'_>, edit: &Edit, index: usize, others: &mut OtherChanges) -> Result<(), EditFailure> {
    match edit {
        Edit::Replace { old_text, new_text, expected_count } => {
            others.texts.extend(replace::apply(book, &Replacement { old: old_text, new: new_text }, *expected_count)?);
        }
        Edit::SetValue { at, value } => set::value(book, at, value)?,
        Edit::SetFormula { at, formula } => set::formula(book, at, formula)?,
        Edit::InsertRows { at, rows } => insert::rows(book, at, rows)?,
        Edit::InsertText { .. } => {
            return Err(EditProblem::Argument("in a workbook, insert takes `rows`, not `text`".to_owned()).into());
        }
        Edit::Delete { at } => others.lost_names.extend(delete::rows(book, at, index)?),
    }
    table_edges::follow_written_cells(book)
}

fn finish(book: &mut Book<'_>, left_to_excel: &[Place]) -> io::Result<()> {
    if !left_to_excel.is_empty() {
        book.ask_for_calculation()?;
    }
    column_widths::widen(book)?;
    chart_values::refresh(book)
}
