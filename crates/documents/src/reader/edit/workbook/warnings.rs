//! What a caller should know of a workbook after its edits, beside what changed.

use std::io;

use onputer_base::text::brief_list;

use super::book::{Book, Place, Sheets};
use super::grid::Change;
use super::short_ranges;
use crate::reader::package::parse_xml;
use crate::reader::source::{descendant, is_true};
use crate::reader::workbook::Value;

const PLACES_SHOWN: usize = 8;

pub fn after_edits(book: &Book<'_>, left_to_excel: &[Place], lost_names: &[String]) -> io::Result<Vec<String>> {
    let mut warnings = short_ranges::warnings(book)?;
    warnings.extend(of_written_cells(book));
    if !left_to_excel.is_empty() {
        warnings.push(format!(
            "Not calculated here, and so without a value until Excel opens the file: {}.",
            labels(book, left_to_excel)
        ));
    }
    let lost_names = Vec::from_iter(lost_names.iter().map(|name| name.trim_start_matches("_xlnm.")));
    if !lost_names.is_empty() {
        warnings.push(format!("These names have lost their cells: {}.", brief_list(&lost_names, PLACES_SHOWN)));
    }
    if has_stale_pivot_table(book)? {
        warnings.push("A pivot table shows the old data until the user refreshes it.".to_owned());
    }
    if book.has_moved_rows && !book.parts_of_book("vbaProject")?.is_empty() {
        warnings.push("Row numbers in the workbook's macros do not follow moved rows.".to_owned());
    }
    Ok(warnings)
}

pub fn labels(book: &Book<'_>, places: &[Place]) -> String {
    brief_list(&Vec::from_iter(places.iter().map(|place| book.label(*place))), PLACES_SHOWN)
}

fn of_written_cells(book: &Book<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut like_formulas = Vec::new();
    for (sheet, own) in book.sheets.iter().enumerate() {
        let written = own.grid.cells().filter(|(_, cell)| cell.change == Change::Written && cell.formula.is_none());
        let written = Vec::from_iter(written.filter(|(_, cell)| !cell.is_blank()));
        for (address, cell) in &written {
            if cell.text().is_some_and(|text| text.len() > 1 && text.starts_with('=')) {
                like_formulas.push(Place { sheet, address: *address });
            }
        }
        for list in &own.frame.lists {
            let mut unlisted = Vec::new();
            for (address, cell) in
                written.iter().filter(|(address, _)| list.areas.iter().any(|area| area.contains(*address)))
            {
                if matches!(&cell.value, Value::Text(text) if !list.values.iter().any(|value| **value == **text)) {
                    unlisted.push(Place { sheet, address: *address });
                }
            }
            if !unlisted.is_empty() {
                let values = brief_list(&list.values, 20);
                warnings.push(format!("The sheet's list for {} has only: {values}.", labels(book, &unlisted)));
            }
        }
    }
    if !like_formulas.is_empty() {
        warnings.push(format!(
            "Written as text, since only `set` with `formula` makes one: {}.",
            labels(book, &like_formulas)
        ));
    }
    warnings
}

fn has_stale_pivot_table(book: &Book<'_>) -> io::Result<bool> {
    for part in book.parts_of_book("pivotCacheDefinition")? {
        let xml = book.package.text(&part)?;
        let tree = parse_xml(&xml)?;
        let Some(source) = descendant(tree.root(), "worksheetSource") else { continue };
        let table = book.tables.iter().find(|table| source.attribute("name") == Some(&table.name));
        let is_stale = match book.sheets_named(source.attribute("sheet"), table.map(|table| table.sheet)) {
            Sheets::One(sheet) => book.sheets[sheet].grid.is_changed,
            _ => source.has_attribute("name"),
        };
        if is_stale && !is_true(tree.root_element(), "refreshOnLoad") {
            return Ok(true);
        }
    }
    Ok(false)
}
