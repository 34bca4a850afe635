//! Finding a table's header under whatever title stands above it, and naming the columns by it.

use std::collections::{BTreeMap, BTreeSet};

use onputer_base::text::abridge;

use crate::reader::workbook::address::{Address, column_name};
use crate::reader::workbook::cell_format::NumberKind;
use crate::reader::workbook::typed_text::{self, DayOrder, DecimalMark};
use crate::reader::workbook::{Cell, Row, Sheet, Value};
use crate::reader::writer::clean;

/// The header is looked for among this many rows, and the table's columns are told by ten times as many.
const MAX_ROWS_ABOVE: usize = 40;
const SAMPLE_ROWS: usize = 10 * MAX_ROWS_ABOVE;
const MAX_HEADER_ROWS: u32 = 4;
const MAX_NAME_CHARS: usize = 100;
const YEARS: std::ops::RangeInclusive<f64> = 1900.0..=2100.0;
const NUMBERING_LABELS: [&str; 7] = ["번호", "순번", "연번", "일련번호", "순서", "no", "#"];

/// Both rows are 0 for a table that has no header.
#[derive(Clone, Copy, Default)]
pub struct Header {
    pub first_row: u32,
    pub last_row: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum NoHeader {
    #[error("it is empty")]
    EmptySheet,
    #[error("row {0} is empty, so it is no header")]
    EmptyRow(u32),
    #[error("row {0} looks like data, and no row above it like a header; pass `header_row`, which is 0 for none")]
    OnlyData(u32),
}

pub fn find(sheet: &Sheet, named_row: Option<u32>) -> Result<Header, NoHeader> {
    let rows = Vec::from_iter(sheet.rows.iter().filter(|row| filled(row).next().is_some()).take(SAMPLE_ROWS));
    let first_row = match named_row {
        _ if rows.is_empty() => return Err(NoHeader::EmptySheet),
        Some(0) => return Ok(Header::default()),
        Some(number) => sheet.row(number).ok_or(NoHeader::EmptyRow(number))?.number,
        None => likeliest_header(sheet, &rows)?,
    };
    let mut last_row = first_row;
    while last_row - first_row + 1 < MAX_HEADER_ROWS && goes_on_below(sheet, first_row, last_row) {
        last_row += 1;
    }
    Ok(Header { first_row, last_row })
}

pub fn filled(row: &Row) -> impl Iterator<Item = &Cell> {
    row.cells.iter().filter(|cell| !cell.is_blank())
}

/// Whether a cell holds words, and not a number or a date in any form.
pub fn is_label(cell: &Cell) -> bool {
    let Value::Text(text) = &cell.value else { return false };
    let is_number =
        [DecimalMark::Point, DecimalMark::Comma].iter().any(|mark| typed_text::number(text, *mark).is_some());
    !is_number && !is_date(cell)
}

fn is_date(cell: &Cell) -> bool {
    match &cell.value {
        Value::Number(_) => cell.format.kind != NumberKind::Quantity,
        Value::Text(text) => [DayOrder::DayFirst, DayOrder::MonthFirst]
            .iter()
            .any(|order| typed_text::date(text, Some(*order)).is_some()),
        _ => false,
    }
}

/// Of the rows of labels before the first row of data, the header is the one that spans most of the table's columns.
fn likeliest_header(sheet: &Sheet, rows: &[&Row]) -> Result<u32, NoHeader> {
    let columns = usual_columns(rows);
    let has_data = rows.iter().any(|row| !filled(row).all(is_label));
    let mut best: Option<(usize, u32)> = None;
    let mut previous_row = 0;
    for (index, row) in rows.iter().enumerate().take(MAX_ROWS_ABOVE) {
        let width = width_of(sheet, row, &columns);
        let best_width = best.map_or(0, |(width, _)| width);
        let is_only_candidate = best_width * 2 <= columns.len();
        if filled(row).all(is_label) || (is_only_candidate && is_series(row, rows.get(index + 1).copied())) {
            // Labels that a gap parts from more labels are a block above the table, such as its author and its date.
            let follows_a_block =
                has_data && best.is_some_and(|(_, best)| best == previous_row && best + 1 < row.number);
            if width > best_width || (width == best_width && follows_a_block) {
                best = Some((width, row.number));
            }
        } else if !is_only_candidate {
            break;
        } else if width == columns.len() && !is_labelled_value(row, rows.get(index + 1).copied()) {
            return Err(NoHeader::OnlyData(row.number));
        }
        previous_row = row.number;
    }
    match best {
        Some((width, row)) if width * 2 > columns.len() => Ok(row),
        _ => Err(NoHeader::OnlyData(rows.iter().find(|row| filled(row).count() > 1).unwrap_or(&rows[0]).number)),
    }
}

/// The columns that at least a third of the rows fill. Titles, which fill one cell, do not count unless all rows do.
fn usual_columns(rows: &[&Row]) -> BTreeSet<u32> {
    let mut counted = Vec::from_iter(rows.iter().filter(|row| filled(row).count() > 1));
    if counted.is_empty() || counted.len() * 10 < rows.len() {
        counted = rows.iter().collect();
    }
    let mut counts = BTreeMap::<u32, usize>::new();
    for cell in counted.iter().flat_map(|row| filled(row)) {
        *counts.entry(cell.column).or_default() += 1;
    }
    counts.retain(|_, count| *count * 3 >= counted.len());
    counts.into_keys().collect()
}

/// How many of the table's columns a row has a cell for.
fn width_of(sheet: &Sheet, row: &Row, columns: &BTreeSet<u32>) -> usize {
    let mut covered: BTreeSet<_> = filled(row).map(|cell| cell.column).collect();
    // A title is often merged across the whole table.
    if covered.len() > 1 {
        for merge in sheet.merges_from(row.number).iter().filter(|merge| row.cell(merge.first.column).is_some()) {
            covered.extend(columns.range(merge.first.column..=merge.last.column.max(merge.first.column)));
        }
    }
    let missing = Vec::from_iter(columns.difference(&covered));
    // The corner above the rows' own labels is often left empty.
    if missing.len() == 1 && missing.first().copied() == columns.first() && covered.len() > 1 {
        return columns.len();
    }
    columns.len() - missing.len()
}

/// Whether all but a row's labels are a series, such as years, months or days, that heads columns of other numbers.
fn is_series(row: &Row, next_row: Option<&Row>) -> bool {
    let cells = Vec::from_iter(filled(row).filter(|cell| !is_label(cell)));
    if cells.len() < 2 {
        return false;
    }
    if cells.iter().all(|cell| is_date(cell)) {
        return next_row.is_some_and(|next| !cells.iter().filter_map(|cell| next.cell(cell.column)).any(is_date));
    }
    let Some(numbers) = cells.iter().map(|cell| cell.shown(row.number).parse().ok()).collect::<Option<Vec<f64>>>()
    else {
        return false;
    };
    let are_years = numbers.iter().all(|number| YEARS.contains(number) && number.fract() == 0.0);
    let are_counted = numbers.len() > 3 && numbers.iter().zip(1..).all(|(number, count)| *number == f64::from(count));
    are_counted || (are_years && numbers.windows(2).all(|pair| pair[0] != pair[1]))
}

/// Whether a row is one such as `작성일 | 2024-03-15`, which is as wide as a narrow table but stands above its header.
fn is_labelled_value(row: &Row, next_row: Option<&Row>) -> bool {
    filled(row).next().is_some_and(is_label) && next_row.is_some_and(|next| filled(next).all(is_label))
}

/// Whether the row under a header's last is a part of it, as merged cells show.
fn goes_on_below(sheet: &Sheet, first_row: u32, last_row: u32) -> bool {
    let Some(next) = sheet.row(last_row + 1) else { return false };
    for merge in (first_row..=last_row).flat_map(|row| sheet.merges_from(row)) {
        let below = Vec::from_iter(filled(next).filter(|cell| merge.has_column(cell.column)));
        let is_divided = merge.last.row == last_row && below.len() > 1;
        if merge.last.row > last_row || (is_divided && (filled(next).all(is_label) || is_series(next, None))) {
            return true;
        }
    }
    false
}

/// The row of labels that heads rows of data above the header. A small table there loses to a wider one below it.
pub fn earlier_header<'a>(rows_above: &[&'a Row]) -> Option<&'a Row> {
    let is_data = |row: &Row| filled(row).count() > 1 && !filled(row).all(is_label);
    let heads_data = |rows: &&[&Row]| {
        filled(rows[0]).count() > 1 && filled(rows[0]).all(is_label) && is_data(rows[1]) && is_data(rows[2])
    };
    rows_above.windows(3).find(heads_data).map(|rows| rows[0])
}

impl Header {
    /// The first column, if its label says that it numbers the rows of other columns.
    pub fn numbering_column(&self, sheet: &Sheet) -> Option<u32> {
        let columns = self.columns(sheet);
        let first = *columns.first()?;
        let label = self.labels(sheet, first).pop()?.replace([' ', '.'], "").to_lowercase();
        (columns.len() > 1 && NUMBERING_LABELS.contains(&label.as_str())).then_some(first)
    }

    /// The columns that the header has a label for.
    pub fn columns(&self, sheet: &Sheet) -> BTreeSet<u32> {
        let rows = (self.first_row..=self.last_row).filter_map(|number| sheet.row(number));
        rows.flat_map(filled).map(|cell| cell.column).collect()
    }

    /// A name for each column, none the same as another. A column without a label is named by its letter.
    pub fn names(&self, sheet: &Sheet, columns: &BTreeSet<u32>) -> Vec<String> {
        let labels = Vec::from_iter(columns.iter().map(|column| self.labels(sheet, *column)));
        let mut columns_with_label = BTreeMap::<Option<&String>, usize>::new();
        for own in &labels {
            *columns_with_label.entry(own.last()).or_default() += 1;
        }
        let mut last_suffixes = BTreeMap::<String, usize>::new();
        let mut names: Vec<String> = Vec::new();
        // SQL ignores the case of a name, and keeps this one for the row's number.
        let mut taken = BTreeSet::from(["_rowid_".to_owned()]);
        for (column, own) in columns.iter().zip(&labels) {
            let is_shared = columns_with_label[&own.last()] > 1;
            let wanted = match own.last() {
                None => column_name(*column),
                Some(_) if is_shared => own.join(" "),
                Some(lowest) => lowest.clone(),
            };
            let mut name = wanted.clone();
            let suffix = last_suffixes.entry(wanted.to_lowercase()).or_insert(1);
            while !taken.insert(name.to_lowercase()) {
                *suffix += 1;
                name = format!("{wanted}_{suffix}");
            }
            names.push(name);
        }
        names
    }

    /// A column's labels, from the top down.
    fn labels(&self, sheet: &Sheet, column: u32) -> Vec<String> {
        let merges = Vec::from_iter((self.first_row..=self.last_row).flat_map(|row| sheet.merges_from(row)));
        let mut labels = Vec::new();
        for row in self.first_row..=self.last_row {
            let own = Address { row, column };
            let address = merges.iter().find(|merge| merge.contains(own)).map_or(own, |merge| merge.first);
            if let Some(cell) = sheet.row(address.row).and_then(|row| row.cell(address.column))
                && !cell.is_blank()
            {
                let shown = clean(&cell.shown(address.row));
                labels.push(abridge(&Vec::from_iter(shown.split_whitespace()).join(" "), MAX_NAME_CHARS));
            }
        }
        labels.dedup();
        labels
    }
}
