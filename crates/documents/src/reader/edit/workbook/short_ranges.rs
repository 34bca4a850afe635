//! Excel leaves new rows out of a range that ends just above them. So does an edit, which then points that out.

use std::collections::BTreeSet;
use std::io;

use onputer_base::text::{abridge, brief_list};

use super::book::{Book, Place, Sheets};
use super::grid::RowOrigin;
use super::insert::{RowKind, kind_of};
use super::row_shift::with_rows;
use crate::reader::package::parse_xml;
use crate::reader::source::{descendant, name};
use crate::reader::splice::Splices;
use crate::reader::workbook::address::{Address, Area};
use crate::reader::workbook::formula::Formula;
use crate::reader::workbook::formula_token::references;

const PLACES_SHOWN: usize = 8;
const FORMULA_CHARS_SHOWN: usize = 200;
/// A total's range may end this many blank rows before the new ones.
const MAX_BLANK_ROWS: u32 = 3;

/// New rows that follow one another.
struct Block {
    sheet: usize,
    first: u32,
    last: u32,
}

pub fn warnings(book: &Book<'_>) -> io::Result<Vec<String>> {
    let blocks = blocks(book);
    if blocks.is_empty() {
        return Ok(Vec::new());
    }
    let mut mendings = Vec::new();
    let mut others = BTreeSet::new();
    for (sheet, own) in book.sheets.iter().enumerate() {
        let mut mended = Vec::new();
        for (address, formula) in own.grid.formulas() {
            let place = Place { sheet, address };
            let text = formula.formula.text_at(address);
            let new_text = extended(book, &blocks, &text, Some(place))
                .or_else(|| continued(book, &blocks, place, &text))
                .or_else(|| summed(book, &blocks, place, &text));
            mended.extend(new_text.map(|text| Formula { text, origin: address }));
        }
        for (area, text) in filled_areas(mended) {
            let text = abridge(&text, FORMULA_CHARS_SHOWN);
            mendings.push(format!("{}!{} to ={text}", book.sheet_name(sheet), area.short_text()));
        }
        for part in book.charts_of_sheet(sheet)? {
            let xml = book.package.text(&part)?;
            let tree = parse_xml(&xml)?;
            let mut sources =
                tree.descendants().filter(|element| name(*element) == "f").filter_map(|source| source.text());
            if sources.any(|source| extended(book, &blocks, source, None).is_some()) {
                others.insert(format!("a chart on {}", book.sheet_name(sheet)));
            }
        }
    }
    for ((_, name), definition) in book.names.iter().filter(|((_, name), _)| !name.starts_with("_xl")) {
        if extended(book, &blocks, definition, None).is_some() {
            others.insert(format!("the name {name}"));
        }
    }
    for part in book.parts_of_book("pivotCacheDefinition")? {
        let xml = book.package.text(&part)?;
        if let Some(source) = descendant(parse_xml(&xml)?.root(), "worksheetSource")
            && let (Some(sheet), Some(area)) = (source.attribute("sheet"), source.attribute("ref"))
            && extended(book, &blocks, &format!("'{}'!{area}", sheet.replace('\'', "''")), None).is_some()
        {
            others.insert("the source of a pivot table".to_owned());
        }
    }
    let mut warnings = Vec::new();
    if !mendings.is_empty() {
        let mendings = brief_list(&mendings, PLACES_SHOWN);
        warnings.push(format!("Formulas stop just short of the new rows. To take them in, set {mendings}."));
    }
    if !others.is_empty() {
        let others = brief_list(&Vec::from_iter(others), PLACES_SHOWN);
        warnings.push(format!(
            "The new rows lie just outside {others}. To take them in, undo this and insert with all the list's rows \
             as `at`, such as Sheet!4:25."
        ));
    }
    Ok(warnings)
}

/// Joins the formulas that are copies of one another, down a column and then along rows, since one `set` fills a range.
fn filled_areas(mut formulas: Vec<Formula>) -> Vec<(Area, String)> {
    formulas.sort_by_key(|formula| (formula.origin.column, formula.origin.row));
    let cells = Vec::from_iter(formulas.into_iter().map(|formula| (Area::of_cell(formula.origin), formula)));
    let mut columns =
        joined(cells, |area, next| area.first.column == next.first.column && area.last.row + 1 == next.first.row);
    columns.sort_by_key(|(area, _)| (area.first.row, area.first.column));
    let areas = joined(columns, |area, next| {
        (area.first.row, area.last.row, area.last.column + 1) == (next.first.row, next.last.row, next.first.column)
    });
    areas.into_iter().map(|(area, formula)| (area, formula.text)).collect()
}

fn joined(areas: Vec<(Area, Formula)>, adjoins: fn(Area, Area) -> bool) -> Vec<(Area, Formula)> {
    let mut joined: Vec<(Area, Formula)> = Vec::new();
    for (next, formula) in areas {
        match joined.last_mut() {
            Some((area, first)) if adjoins(*area, next) && first.text_at(next.first) == formula.text => {
                area.last = next.last
            }
            _ => joined.push((next, formula)),
        }
    }
    joined
}

fn blocks(book: &Book<'_>) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for (sheet, own) in book.sheets.iter().enumerate() {
        for row in own.grid.rows.iter().filter(|row| row.origin == RowOrigin::Inserted) {
            match blocks.last_mut() {
                _ if kind_of(book, sheet, row.number) == RowKind::Total => {}
                Some(block) if block.sheet == sheet && block.last + 1 == row.number => block.last = row.number,
                _ => blocks.push(Block { sheet, first: row.number, last: row.number }),
            }
        }
    }
    blocks
}

/// The formula with each range that stops short of new rows extended over them, if it has any.
fn extended(book: &Book<'_>, blocks: &[Block], formula: &str, cell: Option<Place>) -> Option<String> {
    let mut splices = Splices::default();
    let mut has_values_there = false;
    for reference in references(formula).iter().filter(|reference| reference.end.is_some()) {
        let Sheets::One(sheet) = book.sheets_named(reference.sheet, cell.map(|cell| cell.sheet)) else { continue };
        let (grid, mut area) = (&book.sheets[sheet].grid, reference.area());
        let is_blank = |rows: Area| grid.cells_in(rows).all(|(_, cell)| cell.is_blank());
        let own_row = cell.filter(|cell| cell.sheet == sheet).map(|cell| cell.address.row);
        for block in blocks.iter().filter(|block| block.sheet == sheet) {
            let (first, last) = (area.first.row, area.last.row);
            // A formula beside its range, such as a running sum or a sum across a row, belongs to that row.
            let is_beside = own_row.is_some_and(|row| area.has_row(row) || (block.first..=block.last).contains(&row));
            let is_fixed = reference.end.and_then(|end| end.row).is_some_and(|row| row.is_fixed);
            if (is_beside && !is_fixed) || (area.height() == 1 && area.width() > 1) {
                continue;
            }
            let ends_above = last < block.first
                && block.first - last <= MAX_BLANK_ROWS + 1
                && (last + 1 == block.first || is_blank(area.with_rows(last + 1, block.first - 1)));
            if ends_above || first == block.last + 1 {
                has_values_there |= !is_blank(area.with_rows(block.first, block.last));
                area = area.with_rows(first.min(block.first), last.max(block.last));
            }
        }
        splices.replace(reference.span.clone(), with_rows(reference, area));
    }
    if has_values_there { splices.applied_to(formula).ok() } else { None }
}

/// A running balance just below new rows still reads the row above them. Gives it as the new rows have it.
fn continued(book: &Book<'_>, blocks: &[Block], cell: Place, formula: &str) -> Option<String> {
    let block = blocks.iter().find(|block| block.sheet == cell.sheet && block.last + 1 == cell.address.row)?;
    let above = Address { row: block.last, ..cell.address };
    let text = book.sheets[cell.sheet].grid.cell(above)?.formula_text(above.row)?;
    let continued = Formula { text, origin: above }.text_at(cell.address);
    let mut splices = Splices::default();
    for reference in references(formula).iter().filter(|reference| reference.sheet.is_none()) {
        if reference.area().height() == 1 && reference.area().first.row + 1 == block.first {
            splices.replace(
                reference.span.clone(),
                with_rows(reference, reference.area().with_rows(block.last, block.last)),
            );
        }
    }
    (continued != formula && splices.applied_to(formula).ok()? == continued).then_some(continued)
}

/// A total such as `E4+E5+E6` takes in no new row, not even one between its terms. Gives it as a `SUM` that does.
fn summed(book: &Book<'_>, blocks: &[Block], cell: Place, formula: &str) -> Option<String> {
    let terms = Option::<Vec<_>>::from_iter(formula.trim_start_matches('+').split('+').map(Address::parse))?;
    let is_above = |term: &Address| term.column == cell.address.column && term.row < cell.address.row;
    if terms.len() < 2 || !terms.iter().all(is_above) || !terms.is_sorted_by(|one, next| one.row < next.row) {
        return None;
    }
    let mut area = Area { first: terms[0], last: terms[terms.len() - 1] };
    for block in blocks.iter().filter(|block| block.sheet == cell.sheet) {
        if block.first == area.last.row + 1 || block.last + 1 == area.first.row {
            area = area.with_rows(area.first.row.min(block.first), area.last.row.max(block.last));
        }
    }
    let grid = &book.sheets[cell.sheet].grid;
    let mut has_new_values = false;
    for (address, _) in grid.cells_in(area).filter(|(address, own)| !own.is_blank() && !terms.contains(address)) {
        // It passes over an old row on purpose, as a sum of subtotals does.
        if grid.row(address.row)?.origin != RowOrigin::Inserted {
            return None;
        }
        has_new_values = true;
    }
    (has_new_values && !area.has_row(cell.address.row)).then(|| format!("SUM({area})"))
}
