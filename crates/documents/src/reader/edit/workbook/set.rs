//! Writing values and formulas into cells.

use super::book::{Book, Place, SheetArea};
use super::grid::{Cell, CellFormula, Change, FormulaKind};
use super::styles::{CodeKind, StyleChange};
use super::{new_formula, target};
use crate::EditProblem;
use crate::reader::edit::EditFailure;
use crate::reader::workbook::address::{Address, Area};
use crate::reader::workbook::cell_format::{CellFormat, NumberKind};
use crate::reader::workbook::formula::Formula;
use crate::reader::workbook::typed_value::TypedValue;
use crate::reader::workbook::{MAX_CELL_UNITS, Value};

const MAX_CELLS_IN_AN_EDIT: u64 = 200_000;

pub fn value(book: &mut Book<'_>, at: &str, text: &str) -> Result<(), EditFailure> {
    for place in writable_cells(book, target::cells(book, at)?)? {
        let old = book.sheets[place.sheet].grid.cell(place.address).map(|cell| cell.value.clone());
        write_value(book, place, text, &old.unwrap_or_default())?;
    }
    Ok(())
}

/// In a range, the formula is written for the first cell, and copied to the others.
pub fn formula(book: &mut Book<'_>, at: &str, text: &str) -> Result<(), EditFailure> {
    let cells = target::cells(book, at)?;
    let checked = new_formula::check(book, Place { sheet: cells.sheet, address: cells.area.first }, text)?;
    let formula = Formula { text: checked.text, origin: cells.area.first };
    for place in writable_cells(book, cells)? {
        let text = formula.text_at(place.address);
        let old = book.sheets[place.sheet].grid.cell(place.address);
        if old.is_some_and(|old| old.formula_text(place.address.row).as_ref() == Some(&text)) {
            continue;
        }
        let kind = if checked.is_array { FormulaKind::Array(Area::of_cell(place.address)) } else { FormulaKind::Plain };
        // Excel would turn the formula into a text when the user next enters the cell.
        let is_for_text = book.styles.traits(book.style_at(place)).code == CodeKind::Text;
        let change = StyleChange { format_code: is_for_text.then(|| "General".to_owned()), ..StyleChange::default() };
        write(book, place, Value::Empty, Some(CellFormula::new(text, place.address, kind)), change)?;
    }
    Ok(())
}

/// The cells of a range, without those that merges cover.
fn writable_cells(book: &Book<'_>, cells: SheetArea) -> Result<Vec<Place>, EditProblem> {
    let SheetArea { sheet, area } = cells;
    if u64::from(area.height()) * u64::from(area.width()) > MAX_CELLS_IN_AN_EDIT {
        return Err(EditProblem::Argument(format!("one edit sets at most {MAX_CELLS_IN_AN_EDIT} cells")));
    }
    let name = book.sheet_name(sheet);
    if let Some(pivot) = book.pivot_tables.iter().find(|pivot| pivot.sheet == sheet && pivot.area.overlaps(area)) {
        return Err(EditProblem::Unsafe(format!("{name}!{} is a pivot table; change its source", pivot.area)));
    }
    for (address, formula) in book.sheets[sheet].grid.formulas() {
        let output = formula.output(address);
        if output.overlaps(area) && !area.encloses(output) {
            return Err(EditProblem::Unsafe(format!(
                "one formula fills all of {name}!{output}; set all of it or none"
            )));
        }
    }
    let merged = book.sheets[sheet].frame.merged_cells(area);
    let mut places = Vec::new();
    for row in area.first.row..=area.last.row {
        for column in area.first.column..=area.last.column {
            let place = Place { sheet, address: Address { row, column } };
            match merged.get(&place.address) {
                Some(merge) if !area.contains(merge.first) => return Err(hidden_by_merge(book, place, *merge)),
                Some(merge) if merge.first != place.address => {}
                _ => {
                    refuse_if_locked(book, place)?;
                    places.push(place);
                }
            }
        }
    }
    Ok(places)
}

pub fn hidden_by_merge(book: &Book<'_>, place: Place, merge: Area) -> EditProblem {
    EditProblem::Unsafe(format!("{} is merged into {merge}, which shows only {}", book.label(place), merge.first))
}

pub fn refuse_if_locked(book: &Book<'_>, place: Place) -> Result<(), EditProblem> {
    if book.sheets[place.sheet].frame.is_protected && !book.styles.traits(book.style_at(place)).is_unlocked {
        let label = book.label(place);
        return Err(EditProblem::Unsafe(format!("{label} is locked; ask the user to unprotect its sheet")));
    }
    Ok(())
}

pub fn refuse_if_too_long(text: &str) -> Result<(), EditProblem> {
    if text.encode_utf16().count() > MAX_CELL_UNITS {
        return Err(EditProblem::Argument(format!("a cell holds at most {MAX_CELL_UNITS} characters")));
    }
    Ok(())
}

/// `like` is the value that the cell had, or that its neighbour has.
pub fn write_value(book: &mut Book<'_>, place: Place, text: &str, like: &Value) -> Result<(), EditFailure> {
    refuse_if_too_long(text)?;
    let text = text.replace("\r\n", "\n");
    let style = book.style_at(place);
    let (traits, format) = (book.styles.traits(style), book.styles.format(style));
    let typed = typed_for(book, place, &text, like);
    let needs_its_format = match typed {
        TypedValue::Date(_) => format.kind != NumberKind::Date,
        TypedValue::Time(_) => format.kind == NumberKind::Quantity,
        _ if text.trim_end().ends_with('%') => traits.code != CodeKind::Percent,
        _ => traits.code == CodeKind::General,
    };
    let mut change = StyleChange::default();
    if needs_its_format {
        change.format_code = typed.format_code().map(str::to_owned);
    }
    let value = match &typed {
        TypedValue::Text(text) if text.is_empty() => Value::Empty,
        TypedValue::Text(text) => {
            change.wraps = text.contains('\n') && !traits.wraps;
            change.keeps_text = text.starts_with(['=', '+', '-', '@']) && text.len() > 1 && !traits.keeps_text;
            Value::Text(text.as_str().into())
        }
        TypedValue::Bool(is_true) => Value::Bool(*is_true),
        _ => Value::Number(typed.stored_number(book.date_system).unwrap_or_default()),
    };
    let is_as_asked = match book.sheets[place.sheet].grid.cell(place.address) {
        Some(old) => old.formula.is_none() && old.value == value && change.format_code.is_none(),
        None => value == Value::Empty,
    };
    if is_as_asked { Ok(()) } else { write(book, place, value, None, change) }
}

/// What a text stands for in this cell. Where the sheet keeps codes, as texts or as padded numbers, it stays with that.
fn typed_for(book: &Book<'_>, place: Place, text: &str, like: &Value) -> TypedValue {
    let typed = TypedValue::of(text);
    let style = book.style_at(place);
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if matches!(typed, TypedValue::Text(_)) {
        return match number_shown_as(&book.styles.format(style), text) {
            Some(value) => TypedValue::Number { value, code: None },
            None => typed,
        };
    }
    let follows_a_code =
        matches!(like, Value::Text(code) if is_digits(code) && is_digits(text) && code.len() == text.len());
    let heads_a_table = book.table("", place).is_some_and(|table| table.header_row() == Some(place.address.row));
    if follows_a_code || heads_a_table || book.styles.traits(style).code == CodeKind::Text {
        return TypedValue::Text(text.to_owned());
    }
    typed
}

/// The number that a format shows as just this text, such as 7 for `007`, 3 for `3개` and -1200 for `△1,200`.
fn number_shown_as(format: &CellFormat, text: &str) -> Option<f64> {
    const MAX_DIGITS: usize = 15;
    let from_first_digit = text.trim_start_matches(|character: char| !character.is_ascii_digit());
    let numeral =
        from_first_digit.split(|character: char| !character.is_ascii_digit() && !",.".contains(character)).next()?;
    if format.kind != NumberKind::Quantity || numeral.bytes().filter(u8::is_ascii_digit).count() > MAX_DIGITS {
        return None;
    }
    let size = numeral.replace(',', "").parse::<f64>().ok()?;
    [size, -size].into_iter().find(|number| format.shown_number(*number).trim() == text.trim())
}

pub fn write(
    book: &mut Book<'_>,
    place: Place,
    value: Value,
    formula: Option<Box<CellFormula>>,
    change: StyleChange,
) -> Result<(), EditFailure> {
    let style = book.style_at(place);
    let style = book.styles.derive(&mut book.package, style, change)?;
    let grid = &mut book.sheets[place.sheet].grid;
    if let Some(old) = grid.cell(place.address).and_then(|old| old.formula.as_deref())
        && let FormulaKind::Shared { index, area } = old.kind
        && old.formula.origin == place.address
    {
        grid.unshare(area.unwrap_or(Area::WHOLE_SHEET), |other| other == index);
    }
    let empty = Cell::empty(place.address.column, style);
    *grid.cell_mut(place.address, style) = Cell { value, formula, change: Change::Written, ..empty };
    Ok(())
}
