//! A table's part repeats what its header and its totals hold, and Excel calls a file damaged if the two differ.

use std::io;

use roxmltree::Node;

use super::book::{Book, Place};
use super::grid::{Cell, Change};
use super::table::{SelectorItem, Table, selector_items};
use crate::EditProblem;
use crate::reader::edit::EditFailure;
use crate::reader::package::parse_xml;
use crate::reader::source::{child, elements, name};
use crate::reader::splice::{Splices, escaped, escaped_attribute, prefix_of};
use crate::reader::workbook::address::Address;
use crate::reader::workbook::formula_token::{TokenKind, tokens};
use crate::reader::workbook::rich_text::with_escapes;

/// Brings each table's part up to date with the cells of its header and totals that were written.
pub fn follow_written_cells(book: &mut Book<'_>) -> Result<(), EditFailure> {
    for index in 0..book.tables.len() {
        let table = &book.tables[index];
        let grid = &book.sheets[table.sheet].grid;
        let written_in = |row: Option<u32>| {
            let cells = row.into_iter().flat_map(|row| grid.cells_in(table.area.with_rows(row, row)));
            Vec::from_iter(cells.filter(|(_, cell)| cell.change == Change::Written))
        };
        let (headers, totals) = (written_in(table.header_row()), written_in(table.totals_row()));
        if headers.is_empty() && totals.is_empty() {
            continue;
        }
        let xml = book.package.text(&table.part)?;
        let tree = parse_xml(&xml)?;
        let columns = Vec::from_iter(child(tree.root_element(), &["tableColumns"]).into_iter().flat_map(elements));
        let column_of = |address: Address| {
            let column = columns.get((address.column - table.area.first.column) as usize).copied();
            column.ok_or_else(|| io::Error::other("a table lacks one of its columns"))
        };
        let mut splices = Splices::default();
        for (address, cell) in headers {
            let column = column_of(address)?;
            let new_name = checked_name(book, table, address, cell)?;
            splices.set_attribute(column, "name", &with_escapes(new_name).replace('\n', "_x000a_"));
        }
        for (address, cell) in totals {
            follow_total(&mut splices, column_of(address)?, cell, address.row);
        }
        let (part, sheet) = (table.part.clone(), table.sheet);
        book.package.put_text(&part, splices.applied_to(&xml)?);
        book.tables[index] = Table::read(&book.package, part, sheet)?;
    }
    Ok(())
}

fn checked_name<'a>(book: &Book<'_>, table: &Table, address: Address, cell: &'a Cell) -> Result<&'a str, EditProblem> {
    let label = book.label(Place { sheet: table.sheet, address });
    let refusal = |reason: &str| EditProblem::Unsafe(format!("{label} heads a column of table {}{reason}", table.name));
    let new_name = cell.text().ok_or_else(|| refusal(", so it must be a text"))?;
    let header = book.sheets[table.sheet].grid.cells_in(table.area.with_rows(address.row, address.row));
    let is_the_same = |other: &str| other.to_lowercase() == new_name.to_lowercase();
    if header.filter(|(_, other)| other.text().is_some_and(is_the_same)).count() > 1 {
        return Err(refusal(", which has another column of that name"));
    }
    let old_name = &table.columns[(address.column - table.area.first.column) as usize];
    if !is_the_same(old_name) && is_column_named(book, table, old_name) {
        return Err(refusal(", which formulas call by that name; ask the user to rename it in Excel"));
    }
    Ok(new_name)
}

fn is_column_named(book: &Book<'_>, table: &Table, column: &str) -> bool {
    let names_it = |formula: &str| {
        tokens(formula).iter().any(|token| match token.kind {
            TokenKind::Table { name, selector } if name.is_empty() || name.eq_ignore_ascii_case(&table.name) => {
                let is_it = |item: &SelectorItem| {
                    matches!(item, SelectorItem::Column(name) if name.to_lowercase() == column.to_lowercase())
                };
                selector_items(selector).iter().any(is_it)
            }
            _ => false,
        })
    };
    let mut formulas = book.sheets.iter().flat_map(|sheet| sheet.grid.formulas());
    formulas.any(|(_, own)| names_it(&own.formula.text)) || book.names.values().any(|definition| names_it(definition))
}

fn follow_total(splices: &mut Splices, column: Node<'_, '_>, cell: &Cell, row: u32) {
    for attribute in column.attributes() {
        if ["totalsRowLabel", "totalsRowFunction"].contains(&attribute.name()) {
            splices.remove(attribute.range());
        }
    }
    if let Some(old) = child(column, &["totalsRowFormula"]) {
        splices.remove(old.range());
    }
    let after_name = column.attribute_node("name").map_or(column.range().start, |name| name.range().end);
    if let Some(formula) = cell.formula_text(row) {
        splices.insert(after_name, " totalsRowFunction=\"custom\"");
        let prefix = prefix_of(column);
        let element = format!("<{prefix}totalsRowFormula>{}</{prefix}totalsRowFormula>", escaped(&formula));
        match elements(column).find(|next| ["xmlColumnPr", "extLst"].contains(&name(*next))) {
            Some(next) => splices.insert(next.range().start, element),
            None => splices.append(column, &element),
        }
    } else if let Some(label) = cell.text() {
        splices.insert(after_name, format!(" totalsRowLabel=\"{}\"", escaped_attribute(label)));
    }
}
