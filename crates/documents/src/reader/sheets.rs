//! The text of a workbook: a line for each row, with its cells as a person sees them.

use std::collections::{BTreeMap, BTreeSet};

use super::Writer;
use super::marks::Mark;
use super::workbook::address::{Area, column_name};
use super::workbook::formula_token::unquoted;
use super::workbook::{Cell, Cut, MAX_CELLS, Row, Sheet, Value, Workbook};
use super::writer::MAX_EMPTY_CELLS;
use crate::{Format, Refusal, SheetRange, SheetView};

pub fn write(bytes: &[u8], format: Format, view: &SheetView, writer: &mut Writer) -> Result<(), Refusal> {
    let mut workbook = Workbook::open(bytes, format)?;
    let (indexes, area) = match view {
        SheetView::Grid { range: Some(range), .. } => {
            let (index, area) = resolve(range, &workbook)?;
            (index..index + 1, area)
        }
        _ => (0..workbook.sheets.len(), Area::WHOLE_SHEET),
    };
    let is_alone = indexes.len() == 1;
    for index in indexes {
        if writer.must_stop() {
            break;
        }
        let listed = &workbook.sheets[index];
        let number = index + 1;
        writer.begin_sheet(number, &format!("{}{}", listed.name, if listed.is_hidden { ", hidden" } else { "" }));
        let sheet = workbook.read(index, area, writer.deadline());
        let last_row = sheet.rows.last().map_or(0, |row| row.number);
        match &sheet.cut {
            None => {}
            Some(Cut::Damaged(cause)) if is_alone && sheet.rows.is_empty() => {
                return Err(Refusal::damaged(format, cause));
            }
            Some(Cut::Damaged(_)) => {
                writer.gap(format!("Sheet {number} is damaged, and some or all of it is left out."))
            }
            Some(Cut::OutOfTime) => writer.stop_for_lack_of_time(),
            Some(Cut::TooManyCells) => writer.gap(format!(
                "Sheet {number} has over {} million cells, and is read to row {last_row}; `range` reads the rest.",
                MAX_CELLS / 1_000_000
            )),
        }
        SheetText { sheet: &sheet, area, view }.write(writer);
    }
    Ok(())
}

/// The index of a range's sheet, and its cells.
fn resolve(range: &SheetRange, workbook: &Workbook<'_>) -> Result<(usize, Area), Refusal> {
    let text = range.text.trim().trim_start_matches('=');
    // A sheet may have a name such as Q1, which is an address too.
    if let Some(index) = workbook.find(&unquoted(text)) {
        return Ok((index, Area::WHOLE_SHEET));
    }
    let (index, cells) = match text.rsplit_once('!') {
        Some((name, cells)) => (workbook.find(&unquoted(name)).ok_or_else(|| workbook.no_such_sheet(name))?, cells),
        // No sheet has a colon in its name.
        None if Area::parse(text).is_none() && !text.contains(':') => return Err(workbook.no_such_sheet(text)),
        None => (range.default_sheet.map_or(workbook.first_visible(), |number| number - 1), text),
    };
    if index >= workbook.sheets.len() {
        return Err(workbook.no_such_sheet(&(index + 1).to_string()));
    }
    match Area::parse(cells) {
        Some(area) => Ok((index, area)),
        None => Err(Refusal::Argument(format!("has no cells {cells:?}; write them as in A20:G30, 20:30 or B:D"))),
    }
}

struct SheetText<'a> {
    sheet: &'a Sheet,
    area: Area,
    view: &'a SheetView,
}

impl SheetText<'_> {
    fn write(&self, writer: &mut Writer) {
        let sheet = self.sheet;
        if !sheet.rows.is_empty() {
            self.write_column_letters(writer);
        }
        for row in &sheet.rows {
            let mut label = if self.is_grid() { format!("row {} ", row.number) } else { String::new() };
            if sheet.is_row_hidden(row.number) {
                label += "(hidden) ";
            }
            writer.sheet_row(&label, Some(row.number as usize), self.cells_of(row));
        }
        if !sheet.comments.is_empty() {
            writer.marker("comments");
        }
        for comment in &sheet.comments {
            writer.table_row([comment.cell.to_string(), comment.text.clone()].into_iter().enumerate());
        }
        if self.area == Area::WHOLE_SHEET {
            writer.aside("text boxes and charts", &sheet.drawings.join("\n"));
            writer.aside("header and footer", &sheet.headers.join("\n"));
        }
    }

    fn is_grid(&self) -> bool {
        matches!(self.view, SheetView::Grid { .. })
    }

    /// A column's place in its line, counted from 0.
    fn place_of(&self, column: u32) -> usize {
        (column - self.area.first.column) as usize
    }

    fn write_column_letters(&self, writer: &mut Writer) {
        if !self.is_grid() {
            return writer.verbatim("\n");
        }
        let used: BTreeSet<_> = self.sheet.rows.iter().flat_map(|row| &row.cells).map(|cell| cell.column).collect();
        let mut letters = Vec::new();
        let mut next = self.area.first.column;
        for column in used {
            if (column - next) as usize > MAX_EMPTY_CELLS {
                next = column;
            }
            for lettered in next..=column {
                let remark = if self.sheet.is_column_hidden(lettered) { " (hidden)" } else { "" };
                letters.push(format!("{}{remark}", column_name(lettered)));
            }
            next = column + 1;
        }
        writer.sheet_row("columns ", None, letters);
    }

    /// The texts of a row's cells, with an empty one for each that is skipped. After a wide gap, a cell says where it is.
    fn cells_of(&self, row: &Row) -> Vec<String> {
        let mut by_column = BTreeMap::new();
        for cell in &row.cells {
            by_column.insert(cell.column, self.text_of(cell, row.number));
        }
        for merge in self.sheet.merges_from(row.number).iter().filter(|merge| self.area.contains(merge.first)) {
            *by_column.entry(merge.first.column).or_default() += &format!(" [merged {merge}]");
        }
        let mut texts = Vec::new();
        let mut next_place = 0;
        for (column, text) in by_column {
            let skipped = self.place_of(column) - next_place;
            if skipped > MAX_EMPTY_CELLS {
                texts.push(format!("[column {}] {}", column_name(column), text.trim()));
            } else {
                texts.resize(texts.len() + skipped, String::new());
                texts.push(text);
            }
            next_place = self.place_of(column) + 1;
        }
        texts
    }

    fn text_of(&self, cell: &Cell, row: u32) -> String {
        let shown = cell.shown(row);
        let details = match self.view {
            SheetView::Grid { formulas: false, .. } => None,
            _ => self.details_of(cell, row, &shown),
        };
        let text = if cell.format.is_struck && !shown.trim().is_empty() { Mark::Struck.around(&shown) } else { shown };
        match details {
            Some(details) => format!("{text} [{details}]"),
            None => text,
        }
    }

    /// A cell's formula, and its stored value where that differs from what it shows.
    fn details_of(&self, cell: &Cell, row: u32, shown: &str) -> Option<String> {
        let stored = match &cell.value {
            Value::Empty => return None,
            Value::Number(number) => Some(cell.format.stored_number(*number)).filter(|stored| stored != shown),
            // SUM passes over a number that is typed as text, which is a common cause of a wrong total.
            Value::Text(text) if self.is_grid() && looks_like_a_number(text) => Some("text".to_owned()),
            Value::Text(_) | Value::Bool(_) | Value::Error(_) => None,
        };
        match (cell.formula_text(row), stored) {
            (Some(formula), Some(stored)) => Some(format!("{formula} → {stored}")),
            (formula, stored) => formula.or(stored),
        }
    }
}

fn looks_like_a_number(text: &str) -> bool {
    text.trim().replace(',', "").parse::<f64>().is_ok_and(f64::is_finite)
}
