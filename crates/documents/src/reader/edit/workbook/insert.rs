//! Inserting rows that look like their neighbour, and have its formulas.

use std::rc::Rc;

use super::book::{Book, Place};
use super::grid::{Cell, CellFormula, FormulaKind, Row, RowOrigin};
use super::row_shift::{Movement, RowShift};
use super::styles::StyleChange;
use super::{moved_rows, set, target};
use crate::EditProblem;
use crate::reader::edit::EditFailure;
use crate::reader::query::total_label::{Certainty, TotalLabel};
use crate::reader::splice::Splices;
use crate::reader::workbook::Value;
use crate::reader::workbook::address::{Address, Area, MAX_COLUMN, MAX_ROW, column_name};
use crate::reader::workbook::formula::Formula;
use crate::reader::workbook::formula_token::{references, tokens};
use crate::reader::workbook::xml_stream::{Piece, walk};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    Blank,
    /// Only texts, as in a title or a header, but also in a list of names.
    Words,
    Data,
    Total,
}

pub fn rows(book: &mut Book<'_>, at: &str, rows: &[Vec<String>]) -> Result<(), EditFailure> {
    let target = target::rows(book, at)?;
    let (sheet, after, count) = (target.sheet, target.last, rows.len() as u32);
    let neighbour = neighbour(book, sheet, after);
    let first_column = first_column(book, sheet, neighbour, rows)?;
    let width = rows.iter().map(Vec::len).max().unwrap_or_default().max(1);
    // Some programs list empty rows down to the last, and those may fall off the sheet.
    let grid = &mut book.sheets[sheet].grid;
    while grid.rows.pop_if(|row| row.number + count > MAX_ROW && row.cells.iter().all(Cell::is_blank)).is_some() {}
    let last_used = grid.rows.last().map_or(0, |row| row.number);
    if last_used.max(after) + count > MAX_ROW || first_column as usize + width - 1 > MAX_COLUMN as usize {
        let message = format!("a sheet has at most {MAX_ROW} rows and {MAX_COLUMN} columns");
        return Err(EditProblem::Argument(message).into());
    }
    let are_totals = are_totals(rows);
    let continues_neighbour = !are_totals && kind_of(book, sheet, neighbour) != RowKind::Total;
    let tables = book.tables.iter().filter(|table| table.sheet == sheet && table.data().last.row == after);
    let growing = tables.filter(|table| table.has_totals || !are_totals);
    let mut growing_lists = Vec::from_iter(growing.map(|table| table.area.with_rows(table.area.first.row, after)));
    if target.first < after && !are_totals && kind_of(book, sheet, after) != RowKind::Total {
        growing_lists.push(Area::of_rows(target.first.max(2) - 1, after));
    }
    let movement =
        Movement::Insert { after, count, neighbour: continues_neighbour.then_some(neighbour), growing_lists };
    let shift = RowShift { sheet, movement };
    moved_rows::apply(book, &shift)?;

    let neighbour = shift.nearest_row(neighbour);
    let model = book.sheets[sheet].grid.row(neighbour).cloned().unwrap_or(Row::empty(neighbour, RowOrigin::Unlisted));
    add_empty_rows(book, sheet, &model, Area::of_rows(after + 1, after + count))?;
    let first = Address { row: after + 1, column: first_column };
    let area = Area { first, last: Address { row: after + count, column: first_column + width as u32 - 1 } };
    let merged = book.sheets[sheet].frame.merged_cells(area);
    let beyond_model = if model.number > after { model.number + 1 } else { model.number - 1 };
    let formulas = formulas_to_copy(&model, book.sheets[sheet].grid.row(beyond_model));
    for (values, row) in rows.iter().zip(after + 1..) {
        if continues_neighbour && !is_total(values.iter().map(String::as_str)) {
            copy_formulas(book, sheet, &formulas, row)?;
        }
        for (text, column) in values.iter().zip(first_column..).filter(|(text, _)| !text.is_empty()) {
            let place = Place { sheet, address: Address { row, column } };
            match merged.get(&place.address).filter(|merge| merge.first != place.address) {
                Some(merge) if book.sheets[sheet].grid.cell(merge.first).and_then(Cell::text) == Some(text) => {}
                Some(merge) => {
                    let problem = set::hidden_by_merge(book, place, *merge);
                    return Err(EditProblem::Unsafe(format!("{problem}; pass \"\" for each other column of it")).into());
                }
                None => {
                    set::write_value(book, place, text, model.cell(column).map_or(&Value::Empty, |like| &like.value))?
                }
            }
        }
    }
    Ok(())
}

/// Values start in column A. If the sheet leaves that empty as a margin, and the caller has not, they start after it.
fn first_column(book: &Book<'_>, sheet: usize, neighbour: u32, rows: &[Vec<String>]) -> Result<u32, EditProblem> {
    let grid = &book.sheets[sheet].grid;
    let used = grid.cells().filter(|(_, cell)| !cell.is_blank());
    let after_margin = used.map(|(address, _)| address.column).min().unwrap_or(1);
    let leading_blanks = rows.iter().filter_map(|row| row.iter().position(|text| !text.is_empty())).min();
    let Some(leading_blanks) = leading_blanks else { return Ok(1) };
    if leading_blanks == 0 {
        return Ok(after_margin);
    }
    // A leading "" may stand for the margin, or for a formula that numbers the rows.
    let is_numbered =
        grid.cell(Address { row: neighbour, column: after_margin }).is_some_and(|cell| cell.formula.is_some());
    if is_numbered && !are_totals(rows) && leading_blanks < after_margin as usize {
        let column = column_name(after_margin);
        return Err(EditProblem::AmbiguousTarget(format!(
            "column A is empty and column {column} has a formula; start each row with a \"\" for each column from A to {column}"
        )));
    }
    Ok(1)
}

/// The row that new rows are modelled on. It is the one above, unless that is a header or a total and data follows.
fn neighbour(book: &Book<'_>, sheet: usize, after: u32) -> u32 {
    let is_table_header = book.tables.iter().any(|table| table.sheet == sheet && table.header_row() == Some(after));
    let first_style = |row: u32| {
        let mut cells = book.sheets[sheet].grid.cells_in(Area::of_rows(row, row));
        cells.find(|(_, cell)| !cell.is_blank()).map(|(_, cell)| cell.style)
    };
    let takes_the_row_below = match (kind_of(book, sheet, after), kind_of(book, sheet, after + 1)) {
        _ if after == 0 || is_table_header => true,
        (RowKind::Blank | RowKind::Words | RowKind::Total, RowKind::Data) => true,
        // In a list of texts, a header is known by its looking unlike the two rows below it.
        (RowKind::Words, RowKind::Words) => {
            first_style(after + 1) == first_style(after + 2) && first_style(after) != first_style(after - 1)
        }
        _ => false,
    };
    after + u32::from(takes_the_row_below)
}

pub fn kind_of(book: &Book<'_>, sheet: usize, number: u32) -> RowKind {
    let Some(row) = book.sheets[sheet].grid.row(number) else { return RowKind::Blank };
    let is_table_total = book.tables.iter().any(|table| table.sheet == sheet && table.totals_row() == Some(number));
    if row.cells.iter().all(Cell::is_blank) {
        RowKind::Blank
    } else if row.cells.iter().all(|cell| cell.is_blank() || cell.text().is_some()) {
        RowKind::Words
    } else if is_table_total || is_total(row.cells.iter().filter_map(Cell::text)) || sums_its_column(row) {
        RowKind::Total
    } else {
        RowKind::Data
    }
}

fn are_totals(rows: &[Vec<String>]) -> bool {
    rows.iter().all(|row| is_total(row.iter().map(String::as_str)))
}

/// Only a row's first text counts, since a remark may say anything.
fn is_total<'a>(mut texts: impl Iterator<Item = &'a str>) -> bool {
    texts.find(|text| !text.is_empty()).is_some_and(|text| TotalLabel::of_words(text).certainty >= Certainty::Partial)
}

/// Whether a formula reads a range of the rows above in its own column, and nothing of its own row.
fn sums_its_column(row: &Row) -> bool {
    row.cells.iter().any(|cell| {
        let text = cell.formula_text(row.number).unwrap_or_default();
        let is_above = |area: Area| area.height() > 1 && area.last.row < row.number && area.has_column(cell.column);
        let is_running = text.contains('$');
        matches!(references(&text).as_slice(), [only] if only.sheet.is_none() && is_above(only.area()) && !is_running)
    })
}

fn add_empty_rows(book: &mut Book<'_>, sheet: usize, model: &Row, new: Area) -> Result<(), EditFailure> {
    let mut attributes = String::new();
    walk(&mut format!("<row{}/>", model.attributes).as_bytes(), |piece| {
        if let Piece::Start(_, own) = piece {
            // A height that Excel chose for the neighbour's text is not the new row's.
            let height = if own.is_true("customHeight") { "" } else { "ht" };
            attributes = own.xml_without(&["hidden", "collapsed", height]);
        }
        Ok(())
    })?;
    let cells = Rc::new(Vec::from_iter(model.cells.iter().map(|cell| Cell::empty(cell.column, cell.style))));
    let template =
        Row { attributes: attributes.into(), style: model.style, cells, ..Row::empty(0, RowOrigin::Inserted) };
    let own = &mut book.sheets[sheet];
    let index = own.grid.rows.partition_point(|row| row.number < new.first.row);
    own.grid.rows.splice(index..index, (new.first.row..=new.last.row).map(|number| Row { number, ..template.clone() }));
    let mut merges = Vec::new();
    for merge in own.frame.merges.iter().filter(|merge| merge.height() == 1 && merge.first.row == model.number) {
        merges.extend((new.first.row..=new.last.row).map(|row| merge.with_rows(row, row)));
    }
    if !merges.is_empty() {
        own.frame.add_merges(&merges)?;
    }
    Ok(())
}

/// A formula of the row that new rows are modelled on.
struct ModelFormula<'a> {
    column: u32,
    own: &'a CellFormula,
    text: String,
    row: u32,
    /// For each reference, whether the next row's formula reads the same cells, as shares of one total do. Such a
    /// reference is meant to stay, though it may lack its `$`.
    stays: Vec<bool>,
}

/// `next` is the row on the model's other side.
fn formulas_to_copy<'a>(model: &'a Row, next: Option<&Row>) -> Vec<ModelFormula<'a>> {
    let mut formulas = Vec::new();
    for cell in model.cells.iter() {
        let Some(own) = cell.formula.as_deref() else { continue };
        let text = own.formula.text_at(model.address_of(cell));
        // One such as `=1500+300` is an amount that was typed for its own row.
        let is_an_amount = tokens(&text).is_empty();
        if is_an_amount
            || matches!(own.kind, FormulaKind::DataTable(_))
            || !own.output(model.address_of(cell)).is_one_cell()
        {
            continue;
        }
        let next_text = next.and_then(|next| next.cell(cell.column)?.formula_text(next.number)).unwrap_or_default();
        let next_references = references(&next_text);
        let mut stays = Vec::new();
        for (index, reference) in references(&text).iter().enumerate() {
            let is_own_row =
                reference.area().height() == 1 && reference.area().has_row(model.number) && reference.sheet.is_none();
            let is_shared = next_references
                .get(index)
                .is_some_and(|other| other.sheet == reference.sheet && other.area() == reference.area());
            stays.push(is_shared && !is_own_row);
        }
        formulas.push(ModelFormula { column: cell.column, own, text, row: model.number, stays });
    }
    formulas
}

fn copy_formulas(
    book: &mut Book<'_>,
    sheet: usize,
    formulas: &[ModelFormula<'_>],
    row: u32,
) -> Result<(), EditFailure> {
    for model in formulas {
        let address = Address { row, column: model.column };
        let mut splices = Splices::default();
        for (reference, _) in references(&model.text).iter().zip(&model.stays).filter(|(_, stays)| !**stays) {
            let text = model.text[reference.span.clone()].to_owned();
            let alone = Formula { text, origin: Address { row: model.row, ..address } };
            splices.replace(reference.span.clone(), alone.text_at(address));
        }
        let kind = match model.own.kind {
            FormulaKind::Array(_) => FormulaKind::Array(Area::of_cell(address)),
            _ => FormulaKind::Plain,
        };
        let mut copy = CellFormula::new(splices.applied_to(&model.text)?, address, kind);
        (copy.metadata, copy.broken_by) = (model.own.metadata, model.own.broken_by);
        set::write(book, Place { sheet, address }, Value::Empty, Some(copy), StyleChange::default())?;
    }
    Ok(())
}
