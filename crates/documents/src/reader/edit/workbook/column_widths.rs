//! Excel shows `####` for a number or a date that is too wide for its column, so a column is widened for a new one.

use std::collections::BTreeMap;
use std::io;

use super::book::Book;
use super::grid::Change;
use super::styles::CodeKind;
use crate::reader::workbook::Value;
use crate::reader::workbook::address::Area;

/// In the width of a digit, which is the unit of a column's width.
const PADDING: f64 = 0.7;
const ROOM_TO_SPARE: f64 = 1.5;
/// A column that is narrower than this is a margin, or is hidden.
const NARROWEST_WIDENED: f64 = 2.0;

pub fn widen(book: &mut Book<'_>) -> io::Result<()> {
    for sheet in book.sheets.iter_mut().filter(|sheet| sheet.grid.is_changed) {
        let mut widest = BTreeMap::new();
        for (address, cell) in sheet.grid.cells().filter(|(_, cell)| cell.change >= Change::Calculated) {
            let traits = book.styles.traits(cell.style);
            // Without a format, Excel shows fewer digits instead.
            let (Value::Number(number), false) = (&cell.value, traits.shrinks || traits.code == CodeKind::General)
            else {
                continue;
            };
            let needed =
                PADDING + book.styles.format(cell.style).shown_number(*number).chars().map(width_of).sum::<f64>();
            let known =
                widest.get(&address.column).copied().unwrap_or_else(|| sheet.frame.column_width(address.column));
            if needed > known
                && known >= NARROWEST_WIDENED
                && sheet.frame.merge_at(address).is_none_or(|merge: Area| merge.width() == 1)
            {
                widest.insert(address.column, needed);
            }
        }
        for (column, needed) in widest {
            sheet.frame.set_column_width(column, (needed + ROOM_TO_SPARE).ceil())?;
        }
    }
    Ok(())
}

fn width_of(character: char) -> f64 {
    match character {
        ',' | '.' | ':' | ' ' => 0.5,
        '-' | '/' | '(' | ')' => 0.7,
        '가'.. => 2.0,
        _ => 1.0,
    }
}
