//! The cells or the rows that an edit's `at` names.

use onputer_base::text::{brief_list, nearest};

use super::book::{Book, Place, SheetArea, Sheets};
use super::grid::Cell;
use crate::EditProblem;
use crate::reader::workbook::address::{Address, Area, MAX_COLUMN, MAX_ROW};
use crate::reader::workbook::formula_token::{TokenKind, tokens, unquoted};
use crate::reader::workbook::{find_sheet, no_such_sheet};

const CANDIDATES_SHOWN: usize = 10;

/// The first row may be 0, after which rows are inserted at the top.
pub struct Rows {
    pub sheet: usize,
    pub first: u32,
    pub last: u32,
}

pub fn rows(book: &Book<'_>, at: &str) -> Result<Rows, EditProblem> {
    let (sheet, numbers) = split_sheet(book, at)?;
    let (first, last) = numbers.split_once([':', '-']).unwrap_or((numbers, numbers));
    let (Ok(first), Ok(last)) = (first.trim().parse::<u32>(), last.trim().parse::<u32>()) else {
        let sheet = book.sheet_name(sheet.unwrap_or_default());
        return Err(EditProblem::Argument(format!("in a workbook, `at` names rows, as in {sheet}!5 or {sheet}!5:7")));
    };
    if first > last || last > MAX_ROW {
        return Err(EditProblem::TargetNotFound(format!("there are no rows {first} to {last}")));
    }
    // A bare number may be that of a line in read_file's text, which is not its row's.
    match sheet {
        Some(sheet) => Ok(Rows { sheet, first, last }),
        None => Err(EditProblem::AmbiguousTarget(format!(
            "name the sheet and its row, not read_file's line: {}",
            on_each_sheet(book, numbers)
        ))),
    }
}

/// `at` is an address, a range, a name that the workbook defines, or the label beside a cell.
pub fn cells(book: &Book<'_>, at: &str) -> Result<SheetArea, EditProblem> {
    let (sheet, rest) = match split_sheet(book, at) {
        Ok(split) => split,
        // A label may have a `!` of its own.
        Err(problem) => return beside_label(book, None, at).map_err(|_| problem),
    };
    if let Some(area) = Area::parse(rest) {
        let visible = Vec::from_iter(visible_worksheets(book));
        return match (sheet, visible.as_slice()) {
            (Some(sheet), _) | (None, &[sheet]) => Ok(SheetArea { sheet, area }),
            _ => Err(EditProblem::AmbiguousTarget(format!("name the sheet: {}", on_each_sheet(book, rest)))),
        };
    }
    match named_cell(book, sheet, rest) {
        Some(cell) => Ok(cell),
        None => beside_label(book, sheet, rest),
    }
}

fn split_sheet<'a>(book: &Book<'_>, at: &'a str) -> Result<(Option<usize>, &'a str), EditProblem> {
    let Some((name, rest)) = at.trim().rsplit_once('!') else { return Ok((None, at.trim())) };
    match find_sheet(&book.sheet_names, &unquoted(name)) {
        Some(sheet) if book.sheets[sheet].is_worksheet => Ok((Some(sheet), rest.trim())),
        Some(_) => Err(EditProblem::TargetNotFound(format!("{name} is a sheet of charts or macros, not of cells"))),
        None => Err(EditProblem::TargetNotFound(format!("the workbook {}", no_such_sheet(&book.sheet_names, name)))),
    }
}

fn visible_worksheets(book: &Book<'_>) -> impl Iterator<Item = usize> {
    (0..book.sheets.len()).filter(|sheet| book.sheets[*sheet].is_worksheet && !book.sheet_names[*sheet].is_hidden)
}

fn on_each_sheet(book: &Book<'_>, rest: &str) -> String {
    let candidates = visible_worksheets(book).map(|sheet| format!("{}!{rest}", book.sheet_name(sheet)));
    brief_list(&Vec::from_iter(candidates), CANDIDATES_SHOWN)
}

/// A name for a whole list is passed over, since it is often the list's label too.
fn named_cell(book: &Book<'_>, sheet: Option<usize>, name: &str) -> Option<SheetArea> {
    let definition = book.definition(name, sheet)?;
    let token = tokens(definition).pop().filter(|token| token.span.len() == definition.len())?;
    let TokenKind::Reference(reference) = token.kind else { return None };
    let Sheets::One(sheet) = book.sheets_named(reference.sheet, None) else { return None };
    let area = reference.area();
    let is_one_field = area.is_one_cell() || book.sheets[sheet].frame.merges.contains(&area);
    (is_one_field && book.sheets[sheet].is_worksheet).then_some(SheetArea { sheet, area: Area::of_cell(area.first) })
}

/// Forms space their labels out, and end them with a colon.
fn folded(label: &str) -> String {
    let letters = String::from_iter(label.chars().filter(|character| !character.is_whitespace()));
    letters.trim_end_matches([':', '：']).to_lowercase()
}

fn beside_label(book: &Book<'_>, sheet: Option<usize>, label: &str) -> Result<SheetArea, EditProblem> {
    let sheets = sheet.map_or_else(|| Vec::from_iter(visible_worksheets(book)), |sheet| vec![sheet]);
    let wanted = folded(label);
    let mut candidates = Vec::new();
    for &sheet in &sheets {
        for (address, cell) in book.sheets[sheet].grid.cells() {
            if cell.text().is_some_and(|text| folded(text) == wanted) {
                candidates.extend(cells_beside(book, Place { sheet, address }));
            }
        }
    }
    match candidates.as_slice() {
        [place] => Ok(SheetArea { sheet: place.sheet, area: Area::of_cell(place.address) }),
        [] => {
            const TEXTS_COMPARED: usize = 5000;
            let cells = sheets.iter().flat_map(|sheet| book.sheets[*sheet].grid.cells());
            let similar = nearest::names(label, cells.filter_map(|(_, cell)| cell.text()).take(TEXTS_COMPARED));
            let hint = similar.first().map(|text| format!(" (the nearest is {text:?})")).unwrap_or_default();
            let example = book.sheet_name(sheets.first().copied().unwrap_or_default());
            Err(EditProblem::TargetNotFound(format!(
                "no cell is named or labelled {label:?}{hint}; give an address such as {example}!B2"
            )))
        }
        _ => {
            let shown = Vec::from_iter(candidates.iter().map(|place| book.label(*place)));
            let shown = brief_list(&shown, CANDIDATES_SHOWN);
            Err(EditProblem::AmbiguousTarget(format!("{label:?} may mean {shown}; give the address")))
        }
    }
}

/// The cell to the right of a label. If that looks like another label, as in a header, so may the cell below be meant.
fn cells_beside(book: &Book<'_>, label: Place) -> Vec<Place> {
    let sheet = &book.sheets[label.sheet];
    let own = sheet.frame.merge_at(label.address).unwrap_or(Area::of_cell(label.address));
    let mut right = Address { row: own.first.row, column: (own.last.column + 1).min(MAX_COLUMN) };
    // Forms line their colons up by giving them a column.
    if sheet.grid.cell(right).and_then(Cell::text).is_some_and(|text| folded(text).is_empty()) {
        let colon = sheet.frame.merge_at(right).unwrap_or(Area::of_cell(right));
        right.column = (colon.last.column + 1).min(MAX_COLUMN);
    }
    let below = Address { row: (own.last.row + 1).min(MAX_ROW), column: own.first.column };
    let looks_like_the_label = |address: Address| {
        sheet.grid.cell(address).is_some_and(|cell| cell.text().is_some() && cell.style == book.style_at(label))
    };
    let is_blank = |address: Address| sheet.grid.cell(address).is_none_or(|cell| cell.is_blank());
    let left = Address { column: own.first.column - 1, ..own.first };
    let ends_a_header = is_blank(right) && looks_like_the_label(left) && !looks_like_the_label(below);
    let meant = if looks_like_the_label(right) || ends_a_header { vec![right, below] } else { vec![right] };
    let first_of_merge = |address: Address| sheet.frame.merge_at(address).map_or(address, |merge| merge.first);
    meant.into_iter().map(|address| Place { address: first_of_merge(address), ..label }).collect()
}
