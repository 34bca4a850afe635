//! A chart keeps a copy of the values that it shows, for programs that do not read the cells.

use std::io;

use roxmltree::Node;

use super::book::{Book, SheetArea, Sheets};
use super::grid::Change;
use super::sheet_xml::number_text;
use crate::reader::package::parse_xml;
use crate::reader::source::{child, elements, name, number, value};
use crate::reader::splice::{Splices, escaped, prefix_of, xml_of};
use crate::reader::workbook::Value;
use crate::reader::workbook::formula_token::references;

/// Writes anew each copy whose cells have changed.
pub fn refresh(book: &mut Book<'_>) -> io::Result<()> {
    for sheet in 0..book.sheets.len() {
        for part in book.charts_of_sheet(sheet)? {
            let xml = book.package.text(&part)?;
            let mut splices = Splices::default();
            for copy in parse_xml(&xml)?.descendants() {
                if ["numCache", "strCache", "multiLvlStrCache"].contains(&name(copy)) {
                    refresh_copy(book, copy, &mut splices);
                }
            }
            if !splices.is_empty() {
                book.package.put_text(&part, splices.applied_to(&xml)?);
            }
        }
    }
    Ok(())
}

fn refresh_copy(book: &Book<'_>, copy: Node<'_, '_>, splices: &mut Splices) {
    let formula = copy.parent().and_then(|source| child(source, &["f"])).and_then(|formula| formula.text());
    let mut sources = Vec::new();
    for reference in references(formula.unwrap_or_default()) {
        if let Sheets::One(sheet) = book.sheets_named(reference.sheet, None) {
            sources.push(SheetArea { sheet, area: reference.area() });
        }
    }
    let has_changed = |cells: &SheetArea| {
        let grid = &book.sheets[cells.sheet].grid;
        let is_resized = number(value(copy, &["ptCount"])) != Some(cells.area.height().max(cells.area.width()));
        let has_other_rows = !grid.deleted_rows.is_empty() || (book.has_moved_rows && is_resized);
        grid.is_changed
            && (has_other_rows || grid.cells_in(cells.area).any(|(_, cell)| cell.change >= Change::Calculated))
    };
    if !sources.iter().any(has_changed) {
        return;
    }
    match sources.as_slice() {
        [cells] if name(copy) != "multiLvlStrCache" && cells.area.height().min(cells.area.width()) == 1 => {
            splices.set_content(copy, &points(book, copy, *cells));
        }
        // A chart needs no copy, and Excel makes a new one.
        _ => splices.remove(copy.range()),
    }
}

fn points(book: &Book<'_>, copy: Node<'_, '_>, SheetArea { sheet, area }: SheetArea) -> String {
    let prefix = prefix_of(copy);
    let mut xml = String::from_iter(elements(copy).filter(|kept| name(*kept) == "formatCode").map(xml_of));
    xml += &format!("<{prefix}ptCount val=\"{}\"/>", area.height().max(area.width()));
    for (address, cell) in book.sheets[sheet].grid.cells_in(area) {
        let text = match (&cell.value, name(copy)) {
            (Value::Number(number), "numCache") => number_text(*number),
            (Value::Number(number), _) => book.styles.format(cell.style).shown_number(*number),
            (Value::Text(text), "strCache") => text.replace(char::is_control, " "),
            _ => continue,
        };
        let index = (address.row - area.first.row) + (address.column - area.first.column);
        xml += &format!("<{prefix}pt idx=\"{index}\"><{prefix}v>{}</{prefix}v></{prefix}pt>", escaped(&text));
    }
    xml
}
