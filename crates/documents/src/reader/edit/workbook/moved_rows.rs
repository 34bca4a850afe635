//! Moving a sheet's rows for an insertion or a deletion, with every formula that reads them.

use std::collections::HashSet;
use std::rc::Rc;

use super::book::{Book, Place};
use super::grid::{Change, FormulaKind, RowOrigin};
use super::moved_parts;
use super::row_shift::{RelativeRows, RowShift};
use crate::EditProblem;
use crate::reader::edit::EditFailure;
use crate::reader::workbook::address::{Address, Area};
use crate::reader::workbook::formula::Formula;

/// Gives the names that have lost their cells.
pub fn apply(book: &mut Book<'_>, shift: &RowShift) -> Result<Vec<String>, EditFailure> {
    refuse_what_cannot_move(book, shift)?;
    for sheet in 0..book.sheets.len() {
        follow_in_formulas(book, sheet, shift)?;
    }
    let grid = &mut book.sheets[shift.sheet].grid;
    grid.is_changed = true;
    let mut deleted = Vec::new();
    grid.rows.retain_mut(|row| {
        let new_number = shift.row(row.number);
        match (new_number, row.origin) {
            (Some(number), _) => row.number = number,
            (None, RowOrigin::Stored(number)) => deleted.push(number),
            (None, _) => {}
        }
        new_number.is_some()
    });
    grid.deleted_rows.extend(deleted);
    book.has_moved_rows = true;
    moved_parts::follow(book, shift)
}

fn refuse_what_cannot_move(book: &Book<'_>, shift: &RowShift) -> Result<(), EditFailure> {
    let (sheet, name) = (&book.sheets[shift.sheet], book.sheet_name(shift.sheet));
    let refuse = |message: String| Err(EditProblem::Unsafe(message).into());
    if sheet.frame.is_protected {
        return refuse(format!("sheet {name} is protected; ask the user to unprotect it"));
    }
    if !book.parts_of_book("revisionHeaders")?.is_empty() {
        return refuse("the workbook tracks its changes by row; ask the user to stop sharing it".to_owned());
    }
    let keeps_its_size = |area: Area| shift.area(area).is_some_and(|moved| moved.height() == area.height());
    if let Some(pivot) =
        book.pivot_tables.iter().find(|pivot| pivot.sheet == shift.sheet && !keeps_its_size(pivot.area))
    {
        return refuse(format!("that would cut the pivot table in {name}!{}", pivot.area));
    }
    for (_, formula) in sheet.grid.formulas() {
        match formula.kind {
            FormulaKind::DataTable(area) => return refuse(format!("the what-if table in {name}!{area} cannot follow")),
            FormulaKind::Array(area) if shift.area(area).is_some() && !keeps_its_size(area) => {
                return refuse(format!("that would cut {name}!{area}, which one formula fills"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn follow_in_formulas(book: &mut Book<'_>, sheet: usize, shift: &RowShift) -> Result<(), EditProblem> {
    let mut moved = Vec::new();
    let mut split_formulas = HashSet::new();
    for (address, formula) in book.sheets[sheet].grid.formulas() {
        let new_row = if sheet == shift.sheet { shift.row(address.row) } else { Some(address.row) };
        let mut followed = None;
        if new_row.is_some() {
            let text = formula.formula.text_at(address);
            followed = shift.formula(book, &text, Some(sheet), RelativeRows::OwnCell).map_err(|problem| {
                EditProblem::Unsafe(format!("{} cannot follow: {problem}", book.label(Place { sheet, address })))
            })?;
        }
        if followed.is_some() || new_row != Some(address.row) {
            if let FormulaKind::Shared { index, .. } = formula.kind {
                split_formulas.insert(index);
            }
            moved.extend(new_row.map(|new_row| (address, new_row, followed)));
        }
    }
    let grid = &mut book.sheets[sheet].grid;
    grid.unshare(Area::WHOLE_SHEET, |index| split_formulas.contains(&index));
    for (address, new_row, followed) in moved {
        let cell = grid.listed_cell_mut(address);
        let Some(own) = &mut cell.formula else { continue };
        let is_respelled = followed.is_some() || own.kind != FormulaKind::Plain;
        let text = followed.map_or_else(|| own.formula.text.clone(), |followed| followed.text);
        own.formula = Rc::new(Formula { text, origin: Address { row: new_row, ..address } });
        if let FormulaKind::Array(area) = &mut own.kind {
            *area = area.with_rows(new_row, new_row + area.height() - 1);
        }
        if is_respelled {
            cell.mark(Change::Followed);
        }
    }
    Ok(())
}
