//! Reading the new file back with the ordinary reader. Each cell that was meant to change must be as intended, and each
//! other cell as that reader finds it in the old file. What has changed is described from what was read.

use std::collections::HashSet;
use std::time::Instant;

use super::book::{Book, Place};
use super::grid::{self, Change, RowOrigin};
use crate::limits::TIME_LIMIT;
use crate::reader::marks::without_marks;
use crate::reader::workbook::address::{Address, Area, column_name};
use crate::reader::workbook::{Cell, Row, Sheet, Value, Workbook};
use crate::{Format, Refusal};

/// The lines that show what changed. Those for recalculated formulas come last, since there may be many.
pub fn changes(book: &Book<'_>, sheets: &[usize], old_file: &[u8], new_file: &[u8]) -> Result<Vec<String>, Refusal> {
    let mut old_workbook = Workbook::open(old_file, Format::Xlsx)?;
    let mut new_workbook = Workbook::open(new_file, Format::Xlsx).map_err(|_| unproven("the file"))?;
    let mut comparison = Comparison { book, edited: Vec::new(), calculated: Vec::new() };
    for &sheet in sheets {
        let old = old_workbook.read(sheet, Area::WHOLE_SHEET, Instant::now() + TIME_LIMIT);
        let new = new_workbook.read(sheet, Area::WHOLE_SHEET, Instant::now() + TIME_LIMIT);
        if old.cut.is_some() || new.cut.is_some() {
            return Err(unproven(&format!("sheet {}", book.sheet_name(sheet))));
        }
        comparison.compare_sheet(sheet, &old, &new)?;
    }
    Ok([comparison.edited, comparison.calculated].concat())
}

fn unproven(place: &str) -> Refusal {
    Refusal::Unproven(format!("{place} differs"))
}

struct Comparison<'a> {
    book: &'a Book<'a>,
    edited: Vec<String>,
    calculated: Vec<String>,
}

impl Comparison<'_> {
    fn compare_sheet(&mut self, sheet: usize, old: &Sheet, new: &Sheet) -> Result<(), Refusal> {
        let (grid, name) = (&self.book.sheets[sheet].grid, self.book.sheet_name(sheet));
        let mut old_rows = HashSet::<u32>::from_iter(old.rows.iter().map(|row| row.number));
        let mut deleted_rows = grid.deleted_rows.clone();
        deleted_rows.sort_unstable();
        for number in deleted_rows {
            old_rows.remove(&number);
            self.edited.push(format!("deleted what was {name}!{number}: {}", row_text(old.row(number))));
        }
        for row in &grid.rows {
            let old_row = match row.origin {
                RowOrigin::Stored(number) if old_rows.remove(&number) => old.row(number),
                _ => None,
            };
            self.compare_row(sheet, row, old_row, new.row(row.number))?;
        }
        match (old_rows.iter().min(), new.rows.iter().find(|row| grid.row(row.number).is_none())) {
            (Some(number), _) | (_, Some(Row { number, .. })) => Err(unproven(&format!("{name}!{number}"))),
            _ => Ok(()),
        }
    }

    fn compare_row(
        &mut self,
        sheet: usize,
        row: &grid::Row,
        old: Option<&Row>,
        new: Option<&Row>,
    ) -> Result<(), Refusal> {
        let label = |column: u32| self.book.label(Place { sheet, address: Address { row: row.number, column } });
        let mut read = old.iter().chain(&new).flat_map(|read| &read.cells);
        if let Some(unknown) = read.find(|cell| row.cell(cell.column).is_none()) {
            return Err(unproven(&label(unknown.column)));
        }
        let old_number = old.map_or(0, |old| old.number);
        for intended in row.cells.iter() {
            let old_cell = old.and_then(|old| old.cell(intended.column));
            let new_cell = new.and_then(|new| new.cell(intended.column));
            let is_right = match intended.change {
                Change::None => content(old_cell, old_number) == content(new_cell, row.number),
                _ => self.is_as_intended(intended, new_cell, row.number),
            };
            if !is_right {
                return Err(unproven(&label(intended.column)));
            }
            if row.origin == RowOrigin::Inserted {
                continue;
            }
            if intended.change == Change::Written {
                let (before, after) = (cell_text(old_cell, old_number), cell_text(new_cell, row.number));
                self.edited.push(format!("{}: {} → {}", label(intended.column), or_empty(before), or_empty(after)));
            } else if let (Change::Calculated, Some(cell), false) =
                (intended.change, new_cell, intended.value == Value::Empty)
            {
                let before = old_cell.filter(|old| old.value != Value::Empty).map(|old| old.shown(old_number) + " → ");
                let (label, before) = (label(intended.column), before.unwrap_or_default());
                self.calculated.push(format!("calculated {label}: {before}{}", or_empty(cell.shown(row.number))));
            }
        }
        if row.origin == RowOrigin::Inserted {
            self.edited.push(format!("inserted {}!{}: {}", self.book.sheet_name(sheet), row.number, row_text(new)));
        }
        Ok(())
    }

    fn is_as_intended(&self, intended: &grid::Cell, read: Option<&Cell>, row: u32) -> bool {
        let (value, formula) = content(read, row);
        let has_the_value = match (value, &intended.value) {
            (Value::Text(read), Value::Text(intended)) => without_marks(read) == without_marks(intended),
            (Value::Empty, Value::Number(0.0)) => self.book.has_placeholder_zeros && formula.is_some(),
            (Value::Empty, _) if read.is_none() => intended.value.is_blank(),
            (value, intended) => value == intended,
        };
        has_the_value && formula.unwrap_or_default() == intended.formula_text(row).unwrap_or_default()
    }
}

fn content(cell: Option<&Cell>, row: u32) -> (&Value, Option<String>) {
    let Some(cell) = cell else { return (&Value::Empty, None) };
    (&cell.value, cell.formula.as_ref().map(|formula| formula.text_at(Address { row, column: cell.column })))
}

/// A cell as read_file shows it with its formula.
fn cell_text(cell: Option<&Cell>, row: u32) -> String {
    let Some(cell) = cell else { return String::new() };
    let shown = cell.shown(row).replace('\n', "<br>");
    match (cell.formula_text(row), &cell.value) {
        (Some(formula), value) if *value != Value::Empty => format!("{shown} [{formula}]"),
        (None, Value::Text(text)) if text.parse::<f64>().is_ok() => format!("{shown} [text]"),
        _ => shown,
    }
}

fn or_empty(text: String) -> String {
    if text.is_empty() { "(empty)".to_owned() } else { text }
}

/// Each cell has its column, so that a value in the wrong one shows.
fn row_text(row: Option<&Row>) -> String {
    let Some(row) = row else { return or_empty(String::new()) };
    let text_of = |cell: &Cell| format!("{} {}", column_name(cell.column), cell_text(Some(cell), row.number));
    Vec::from_iter(row.cells.iter().map(text_of)).join(" | ")
}
