//! Making a table of the database from a sheet, and saying how that was done.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::types::Value as SqlValue;

use super::column::{Column, ColumnKind, Notation, NotationEvidence};
use super::database::{ColumnDefinition, ColumnsRead, Database};
use super::doubt::{self, Doubt};
use super::header::{Header, earlier_header, filled, is_label};
use super::left_out;
use crate::reader::workbook::address::Area;
use crate::reader::workbook::{Row, Sheet, Value};
use crate::{LeftOutReason, LeftOutRows, Refusal, TableReport};

const MAX_NAMED_ROWS: usize = 10;
/// The names of groups stand in a table's first columns, and remarks, which are often empty too, further right.
const MAX_GROUP_COLUMNS: usize = 3;

pub struct Table {
    /// Its name in the query.
    pub name: String,
    pub report: TableReport,
    columns: Vec<Column>,
    /// The warnings that hold whichever columns a query reads.
    row_warnings: Vec<String>,
}

impl Table {
    /// `has_semicolons` says that the file is a CSV of the kind that is saved where the comma is the decimal mark.
    pub fn load(
        name: &str,
        sheet_name: Option<&str>,
        sheet: &Sheet,
        header: Header,
        has_semicolons: bool,
        database: &mut Database,
    ) -> Result<Self, Refusal> {
        let filled_rows = sheet.rows.iter().filter(|row| filled(row).next().is_some());
        let (mut above, mut body): (Vec<_>, Vec<_>) = filled_rows.partition(|row| row.number <= header.last_row);
        above.retain(|row| row.number < header.first_row);
        let last_row = body.last().map_or(0, |row| row.number);
        let mut doubts = Vec::from_iter(earlier_header(&above).map(|row| (Doubt::PerhapsEarlierTable, row)));
        if let Some(column) = header.numbering_column(sheet) {
            doubts.extend(drop_spare_rows(&mut body, column));
        }
        let evidence = notation_evidence(sheet, &body);
        let shown_mark = if has_semicolons { evidence.iter().find_map(NotationEvidence::decimal_mark) } else { None };
        let notations = Vec::from_iter(evidence.iter().map(|column| column.notation(shown_mark.unwrap_or_default())));
        let verdicts = left_out::judge(sheet, header, &body, &notations);

        let mut left_out = LeftOut::default();
        for row in &above {
            left_out.add(LeftOutReason::AboveHeader, row.number);
        }
        let mut used = Vec::new();
        let mut previous_number = header.last_row;
        for (row, reason) in body.iter().zip(&verdicts.reasons) {
            for empty in previous_number + 1..row.number {
                left_out.add(LeftOutReason::Empty, empty);
            }
            previous_number = if sheet_name.is_some() { row.number } else { last_line_of(row) };
            match reason {
                Some(reason) => left_out.add(*reason, row.number),
                None => used.push(*row),
            }
        }
        for empty in previous_number + 1..=last_row {
            left_out.add(LeftOutReason::Empty, empty);
        }

        let mut columns = columns_of(sheet, header, &used, &notations);
        for column in &mut columns {
            if has_semicolons && shown_mark.is_none() && evidence[column.number as usize].is_decimal_mark_unclear() {
                column.warnings.push(format!(
                    "{:?} is read with a decimal point, but a file with semicolons may mean a thousand by 1.000.",
                    column.name
                ));
            }
        }
        warn_of_empty_cells(&mut columns, sheet, header, &used);
        let mut definitions = Vec::new();
        for column in &columns {
            definitions
                .push(ColumnDefinition { name: &column.name, holds_numbers: column.kind == ColumnKind::Numbers });
        }
        let mut merges = OpenMerges { sheet, unopened: &sheet.merges, open: BTreeMap::new() };
        database.add_table(name, &definitions, used.iter().map(|row| values_of(row, &columns, &mut merges)))?;

        let mut row_warnings = verdicts.doubts;
        row_warnings.extend(doubt::sentences(doubts.into_iter()));
        let hidden = used.iter().filter(|row| sheet.is_row_hidden(row.number)).count();
        if hidden > 0 {
            row_warnings.push(format!("The rows used include {hidden} that the sheet hides or filters out."));
        }
        let report = TableReport {
            sheet: sheet_name.map(str::to_owned),
            header_row: header.first_row,
            header: columns.iter().map(|column| column.name.clone()).collect(),
            rows_used: used.len(),
            left_out: left_out.0.into_values().collect(),
        };
        Ok(Self { name: name.to_owned(), report, columns, row_warnings })
    }

    pub fn warnings(&self, columns_read: &ColumnsRead) -> Vec<String> {
        let mut warnings = self.row_warnings.clone();
        for column in &self.columns {
            if columns_read.contains(&(self.name.clone(), column.name.clone())) {
                warnings.extend_from_slice(&column.warnings);
            }
        }
        warnings
    }
}

#[derive(Default)]
struct LeftOut(BTreeMap<LeftOutReason, LeftOutRows>);

impl LeftOut {
    fn add(&mut self, reason: LeftOutReason, row: u32) {
        let listed = self.0.entry(reason).or_insert(LeftOutRows { reason, count: 0, rows: Vec::new() });
        listed.count += 1;
        if listed.rows.len() < MAX_NAMED_ROWS {
            listed.rows.push(row);
        }
    }
}

/// Drops the rows that a form has numbered beforehand, and that nobody has filled in. A form is filled from its top, so if
/// there is a gap, the numbers stand for something, such as lockers of which some are free, and all the rows stay.
fn drop_spare_rows<'a>(body: &mut Vec<&'a Row>, numbering_column: u32) -> Vec<(Doubt, &'a Row)> {
    let is_numbered = |row: &Row| row.cell(numbering_column).is_some_and(|cell| !cell.is_blank() && !is_label(cell));
    let is_only_numbered = |row: &Row| {
        let mut others = filled(row).filter(|cell| cell.column != numbering_column);
        // The formulas of a row that is not filled in give 0.
        is_numbered(row) && others.all(|cell| cell.formula.is_some() && cell.value == Value::Number(0.0))
    };
    let mut from_first_spare = body.iter().skip_while(|row| !is_only_numbered(row));
    if from_first_spare.any(|row| is_numbered(row) && !is_only_numbered(row)) {
        body.iter().filter(|row| is_only_numbered(row)).map(|row| (Doubt::OnlyNumbered, *row)).collect()
    } else {
        body.extract_if(.., |row| is_only_numbered(row)).map(|row| (Doubt::EmptyButNumbered, row)).collect()
    }
}

/// A row of a CSV has the number of its first line, and its texts may have several.
fn last_line_of(row: &Row) -> u32 {
    let mut line = row.number;
    for cell in &row.cells {
        if let Value::Text(text) = &cell.value {
            line += text.matches('\n').count() as u32;
        }
    }
    line
}

/// The evidence of each column, by its number.
fn notation_evidence(sheet: &Sheet, body: &[&Row]) -> Vec<NotationEvidence> {
    let last_column = sheet.rows.iter().filter_map(|row| row.cells.last()).map(|cell| cell.column).max();
    let mut evidence = Vec::from_iter((0..=last_column.unwrap_or_default()).map(|_| NotationEvidence::default()));
    for cell in body.iter().flat_map(|row| &row.cells) {
        if let Value::Text(text) = &cell.value {
            evidence[cell.column as usize].add(text);
        }
    }
    evidence
}

fn columns_of(sheet: &Sheet, header: Header, used: &[&Row], notations: &[Notation]) -> Vec<Column> {
    let mut numbers: BTreeSet<u32> = header.columns(sheet);
    numbers.extend(used.iter().flat_map(|row| filled(row)).map(|cell| cell.column));
    let mut columns = Vec::new();
    for (number, name) in numbers.iter().zip(header.names(sheet, &numbers)) {
        columns.push(Column::of(name, *number, notations[*number as usize], used));
    }
    columns
}

/// The merges that reach a row, for rows that are asked for in order.
struct OpenMerges<'a> {
    sheet: &'a Sheet,
    unopened: &'a [Area],
    /// By their first columns.
    open: BTreeMap<u32, Area>,
}

impl OpenMerges<'_> {
    fn go_to(&mut self, row: u32) {
        let (begun, unopened) = self.unopened.split_at(self.unopened.partition_point(|merge| merge.first.row < row));
        self.unopened = unopened;
        self.open.extend(begun.iter().map(|merge| (merge.first.column, *merge)));
        self.open.retain(|_, merge| merge.last.row >= row);
    }
}

/// A label that is merged down holds for each of its rows. An amount does not, or it would be summed several times.
/// The numbers of the first column are labels, such as years.
fn holds_labels(index: usize, column: &Column) -> bool {
    index == 0 || column.kind != ColumnKind::Numbers
}

/// Warns of the columns in which a value stands once for several rows, so that a filter or a group would miss the others.
fn warn_of_empty_cells(columns: &mut [Column], sheet: &Sheet, header: Header, used: &[&Row]) {
    let merged_down =
        sheet.merges.iter().filter(|merge| merge.first.row > header.last_row && merge.last.row > merge.first.row);
    let merged_columns = BTreeSet::from_iter(merged_down.map(|merge| merge.first.column));
    let group_columns = MAX_GROUP_COLUMNS.min(columns.len().saturating_sub(1));
    for (index, column) in columns.iter_mut().enumerate() {
        let name = &column.name;
        let is_merged = merged_columns.contains(&column.number);
        if is_merged && !holds_labels(index, column) {
            column
                .warnings
                .push(format!("{name:?} has numbers merged over several rows; only the first row has each."));
        } else if !is_merged && index < group_columns && holds_labels(index, column) && names_groups_once(column, used)
        {
            column.warnings.push(format!("{name:?} is NULL in rows where an empty cell may mean the same as above."));
        }
    }
}

/// Whether a column starts filled, is often empty, and never says the same twice in turn, as in a pivot table.
fn names_groups_once(column: &Column, used: &[&Row]) -> bool {
    let values = Vec::from_iter(used.iter().filter_map(|row| row.cell(column.number)).map(|cell| &cell.value));
    used.first().is_some_and(|first| first.cell(column.number).is_some())
        && values.len() * 5 <= used.len() * 4
        && values.windows(2).all(|pair| pair[0] != pair[1])
}

fn values_of(row: &Row, columns: &[Column], merges: &mut OpenMerges<'_>) -> Vec<SqlValue> {
    merges.go_to(row.number);
    let mut values = vec![SqlValue::Integer(row.number.into())];
    for (index, column) in columns.iter().enumerate() {
        let mut source = Some(row);
        if holds_labels(index, column)
            && let Some(merge) = merges.open.get(&column.number)
        {
            source = merges.sheet.row(merge.first.row);
        }
        let value = source.and_then(|source| Some(column.value_of(source.cell(column.number)?, source.number)));
        values.push(value.unwrap_or(SqlValue::Null));
    }
    values
}
