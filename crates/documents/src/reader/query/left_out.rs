//! Which of the rows under a header are not data: totals, notes, the header again, or another table.
//!
//! Words alone prove little, since 월계 is a station and Total a company. So the table's own arithmetic is the check: a
//! row with numbers that is left out either adds up the rows beside it, or is named in a warning.

use std::collections::BTreeSet;

use super::column::{Meaning, Notation};
use super::doubt::{self, Doubt};
use super::header::{Header, filled, is_label};
use super::running_sums::{Amount, Comparison, Fit, RunningSums};
use super::total_label::{Certainty, TotalLabel};
use crate::LeftOutReason;
use crate::reader::workbook::{Row, Sheet, Value};

const NOTE_MARKS: [&str; 6] = ["※", "* ", "주)", "주:", "출처", "자료:"];
const MIN_ROWS_AGAINST_CHANCE: usize = 4;

/// The verdict on each row under a header.
pub struct Verdicts {
    /// For each row, why it is left out, if it is.
    pub reasons: Vec<Option<LeftOutReason>>,
    /// Sentences on the rows whose verdict may be wrong.
    pub doubts: Vec<String>,
}

/// A row, what was measured of it, and the verdict so far.
struct BodyRow<'a> {
    row: &'a Row,
    amounts: Vec<Amount>,
    /// How many of its cells say what it is about, as a text or a date does.
    names: usize,
    cells: usize,
    label: TotalLabel,
    adds_up: bool,
    reason: Option<LeftOutReason>,
    doubt: Option<Doubt>,
}

struct Body<'a> {
    sheet: &'a Sheet,
    rows: Vec<BodyRow<'a>>,
    /// By the number of the column.
    notations: &'a [Notation],
    /// How many cells a usual row fills.
    usual_cells: usize,
    /// The index after the last full row. Taxes, signatures and remarks stand from there on.
    foot_start: usize,
    /// The fewest cells that a row of plain data fills.
    fewest_cells: usize,
}

/// A total follows its parts, or in statistics and pivot tables comes before them.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Down,
    Up,
}

pub fn judge(sheet: &Sheet, header: Header, rows: &[&Row], notations: &[Notation]) -> Verdicts {
    let mut body = Body::measure(sheet, header, rows, notations);
    body.find_headers_and_notes(header);
    body.find_totals(Direction::Down);
    body.find_totals(Direction::Up);
    body.judge_foot();
    body.doubt_chance_totals();
    body.doubt_unlabelled_totals(Direction::Down);
    body.doubt_unlabelled_totals(Direction::Up);
    Verdicts {
        reasons: body.rows.iter().map(|row| row.reason).collect(),
        doubts: doubt::sentences(body.rows.iter().filter_map(|row| Some((row.final_doubt()?, row.row)))),
    }
}

impl<'a> BodyRow<'a> {
    fn measure(row: &'a Row, notations: &[Notation]) -> Self {
        let mut amounts = Vec::new();
        let mut names = 0;
        for cell in &row.cells {
            let column = cell.column as usize;
            match notations[column].meaning(cell) {
                Meaning::Number { value, .. } if value != 0.0 => amounts.push(Amount { column, value }),
                Meaning::Text | Meaning::Date(_) => names += 1,
                _ => {}
            }
        }
        let cells = filled(row).count();
        Self { row, amounts, names, cells, label: TotalLabel::default(), adds_up: false, reason: None, doubt: None }
    }

    fn is_all_labels(&self) -> bool {
        self.amounts.is_empty() && filled(self.row).all(is_label)
    }

    fn mostly_fits(&self, fit: Fit) -> bool {
        fit.matches * 2 > self.amounts.len()
    }

    fn final_doubt(&self) -> Option<Doubt> {
        match self.reason {
            _ if self.doubt == Some(Doubt::PerhapsChance) => self.doubt,
            Some(LeftOutReason::Total | LeftOutReason::Note) if self.adds_up || self.amounts.is_empty() => None,
            Some(LeftOutReason::Total) => Some(Doubt::TotalDiffers),
            Some(LeftOutReason::Note) => Some(Doubt::NoteWithNumbers),
            _ => self.doubt,
        }
    }
}

impl<'a> Body<'a> {
    fn measure(sheet: &'a Sheet, header: Header, rows: &[&'a Row], notations: &'a [Notation]) -> Self {
        let mut rows = Vec::from_iter(rows.iter().map(|row| BodyRow::measure(row, notations)));
        take_first_column_for_names(&mut rows);
        // The foot of an invoice may be longer than its list.
        let mut counts = Vec::from_iter(rows[..rows.len().div_ceil(2)].iter().map(|row| row.cells));
        counts.sort_unstable();
        let usual_cells = counts.get(counts.len() / 2).copied().unwrap_or_default();
        let mut body = Self { sheet, rows, notations, usual_cells, foot_start: 0, fewest_cells: 0 };
        body.read_labels(header);
        body
    }

    fn read_labels(&mut self, header: Header) {
        let side_start = self.side_start(header);
        // A label that is merged down holds for each of its rows.
        let (mut merged_label, mut merged_to) = (TotalLabel::default(), 0);
        for row in &mut self.rows {
            let Row { number, cells } = row.row;
            let (main, side) = cells.split_at(cells.partition_point(|cell| cell.column < side_start));
            row.label = TotalLabel::of_cells(main, *number);
            if TotalLabel::of_cells(side, *number).certainty >= Certainty::Likely {
                row.doubt = Some(Doubt::TotalAtSide);
            }
            if *number <= merged_to {
                row.label = row.label.max(merged_label);
            }
            for merge in self.sheet.merges_from(*number).iter().filter(|merge| merge.last.row > *number) {
                let label = row.row.cell(merge.first.column).map(TotalLabel::of_text).unwrap_or_default();
                if label.certainty >= Certainty::Likely && label == row.label {
                    (merged_label, merged_to) = (label, merge.last.row);
                }
            }
        }
    }

    /// The first empty column to the right of amounts. A summary beyond it shares its rows with the table's data.
    fn side_start(&self, header: Header) -> u32 {
        let mut used = header.columns(self.sheet);
        if used.is_empty() {
            return u32::MAX;
        }
        for merge in self.sheet.merges_from(header.first_row) {
            used.extend(merge.first.column..=merge.last.column.min(self.notations.len() as u32));
        }
        match self.rows.iter().filter_map(|row| row.amounts.first()).map(|amount| amount.column).min() {
            Some(first_amount) => (first_amount as u32 + 1..).find(|column| !used.contains(column)).unwrap_or(u32::MAX),
            None => u32::MAX,
        }
    }

    fn is_sparse(&self, row: &BodyRow<'_>) -> bool {
        row.cells * 2 <= self.usual_cells || (row.cells <= 2 && row.cells < self.usual_cells)
    }

    fn follows_a_gap(&self, index: usize) -> bool {
        index > 0 && self.rows[index - 1].row.number + 1 < self.rows[index].row.number
    }

    fn indexes(&self, direction: Direction) -> Vec<usize> {
        match direction {
            Direction::Down => (0..self.rows.len()).collect(),
            Direction::Up => (0..self.rows.len()).rev().collect(),
        }
    }

    fn find_headers_and_notes(&mut self, header: Header) {
        let header_rows = Vec::from_iter((header.first_row..=header.last_row).filter_map(|row| self.sheet.row(row)));
        let mut last_data = None;
        for index in 0..self.rows.len() {
            let row = &self.rows[index];
            if header_rows.iter().any(|header| have_same_texts(header, row.row)) {
                self.rows[index].reason = Some(LeftOutReason::RepeatedHeader);
            } else if self.is_marked_note(row) {
                self.rows[index].reason = Some(LeftOutReason::Note);
            } else if row.label.certainty >= Certainty::Likely {
                continue;
            } else if !row.is_all_labels() {
                last_data = Some(index);
            } else if let Some(last_data) = last_data
                && self.begins_another_table(index, last_data)
            {
                self.leave_out_other_table(index, last_data);
                break;
            } else if self.may_be_heading(index, last_data) {
                self.rows[index].doubt = Some(Doubt::PerhapsHeading);
            }
        }
        let is_full =
            |row: &BodyRow<'_>| row.reason.is_none() && !self.is_sparse(row) && row.label.certainty < Certainty::Likely;
        self.foot_start = self.rows.iter().rposition(is_full).map_or(self.rows.len(), |last| last + 1);
        let is_plain =
            |row: &&BodyRow<'_>| row.label.certainty == Certainty::None && row.names > 0 && !row.amounts.is_empty();
        self.fewest_cells =
            self.rows[..self.foot_start].iter().filter(is_plain).map(|row| row.cells).min().unwrap_or(self.usual_cells);
    }

    fn is_marked_note(&self, row: &BodyRow<'_>) -> bool {
        let (1, Some(Value::Text(text))) = (row.cells, filled(row.row).next().map(|cell| &cell.value)) else {
            return false;
        };
        let merges = self.sheet.merges_from(row.row.number);
        let is_banner = self.usual_cells > 2 && merges.iter().any(|merge| merge.last.column > merge.first.column);
        is_banner || NOTE_MARKS.iter().any(|mark| text.trim_start().starts_with(mark))
    }

    /// Whether a row of labels is set apart, and has them where the data has numbers or dates, as a header does.
    fn begins_another_table(&self, index: usize, last_data: usize) -> bool {
        let previous = &self.rows[index - 1];
        let follows_the_end = previous.reason.is_some() || previous.label.certainty >= Certainty::Likely;
        match self.labels_in_value_columns(index, last_data) {
            0 => false,
            1 => follows_the_end && self.rows[index].cells > 1,
            _ => follows_the_end || self.follows_a_gap(index),
        }
    }

    /// How many labels a row has in the columns in which a row of data has numbers or dates.
    fn labels_in_value_columns(&self, index: usize, data_index: usize) -> usize {
        let columns = value_columns(self.rows[data_index].row);
        let cells = filled(self.rows[index].row).filter(|cell| columns.contains(&cell.column));
        cells.filter(|cell| matches!(self.notations[cell.column as usize].meaning(cell), Meaning::Text)).count()
    }

    fn leave_out_other_table(&mut self, start: usize, last_data: usize) {
        let columns = value_columns(self.rows[last_data].row);
        if self.rows.get(start + 1).is_none_or(|next| value_columns(next.row) == columns) {
            self.rows[start].doubt = Some(Doubt::PerhapsSameTable);
        }
        for row in &mut self.rows[start..] {
            row.reason = Some(LeftOutReason::AnotherTable);
        }
    }

    /// Whether a row of labels may name a section, head another table, or give the header's units.
    fn may_be_heading(&self, index: usize, last_data: Option<usize>) -> bool {
        let first_column = |row: &BodyRow<'_>| filled(row.row).next().map(|cell| cell.column);
        let row = &self.rows[index];
        let is_indented = |next| first_column(next) < first_column(row);
        (row.cells == 1 && self.usual_cells > 2)
            || (index == 0
                && self.rows.get(1).is_some_and(|next| is_indented(next) || self.labels_in_value_columns(0, 1) > 1))
            || last_data.is_some_and(|last| self.follows_a_gap(index) && self.labels_in_value_columns(index, last) > 0)
    }

    fn find_totals(&mut self, direction: Direction) {
        let has_names = self.rows.iter().filter(|row| row.names > 0).count() * 2 > self.rows.len();
        let mut sums = RunningSums::new(self.notations.len());
        for index in self.indexes(direction) {
            let row = &self.rows[index];
            if row.reason.is_some_and(|reason| reason != LeftOutReason::Total) {
                continue;
            }
            let is_unnamed = has_names && row.names == 0;
            let fit = match row.label.certainty {
                Certainty::None | Certainty::Possible if direction == Direction::Up => Fit::default(),
                Certainty::None if !is_unnamed && index < self.foot_start => Fit::default(),
                _ if row.label.is_average => sums.fit(&row.amounts, Comparison::RoundedAverage),
                Certainty::None | Certainty::Possible => sums.fit(&row.amounts, Comparison::ExactSum),
                _ => sums.fit(&row.amounts, Comparison::RoundedSum),
            };
            if row.reason.is_some() || self.is_total(index, fit) {
                sums.end_run(fit);
                self.rows[index].reason = Some(LeftOutReason::Total);
                self.rows[index].adds_up |= fit.matches > 0;
            } else {
                sums.add(&row.amounts);
                if self.may_be_total(index, fit, is_unnamed) {
                    self.rows[index].doubt = Some(Doubt::PerhapsTotal);
                }
            }
        }
    }

    /// The less a row's label says, the more its numbers and its empty cells must.
    fn is_total(&self, index: usize, fit: Fit) -> bool {
        let row = &self.rows[index];
        let lacks_cells = row.cells < self.fewest_cells;
        let fits = row.mostly_fits(fit);
        match row.label.certainty {
            Certainty::Certain => true,
            Certainty::Likely => {
                let stands_alone = row.names == 1 && (index >= self.foot_start || self.is_sparse(row));
                fits || (fit.matches > 0 && (lacks_cells || fit.rows > 1)) || stands_alone
            }
            Certainty::Partial => fits || (fit.matches > 0 && lacks_cells) || self.is_sparse(row),
            Certainty::Possible => fits && fit.rows > 1 && (lacks_cells || fit.matches > 1),
            Certainty::None => fits && fit.rows > 1 && (lacks_cells || row.names == 0),
        }
    }

    fn may_be_total(&self, index: usize, fit: Fit, is_unnamed: bool) -> bool {
        let row = &self.rows[index];
        match row.label.certainty {
            _ if row.amounts.is_empty() => false,
            Certainty::Certain | Certainty::Likely | Certainty::Partial => true,
            Certainty::Possible => row.mostly_fits(fit) && (fit.rows > 1 || row.cells < self.fewest_cells),
            Certainty::None => is_unnamed && ((fit.matches > 0 && fit.rows > 1) || index + 1 == self.rows.len()),
        }
    }

    fn judge_foot(&mut self) {
        let mut is_apart = false;
        for index in self.foot_start..self.rows.len() {
            is_apart |= self.follows_a_gap(index);
            let follows_the_end = self.rows[index - 1].reason.is_some();
            let row = &mut self.rows[index];
            if row.reason.is_some() {
                continue;
            }
            if follows_the_end || (is_apart && row.is_all_labels()) {
                row.reason = Some(LeftOutReason::Note);
            } else if is_apart {
                row.doubt = Some(Doubt::ApartInFoot);
            }
        }
    }

    /// Round amounts add up by chance. So a total that no clear word names is trusted only if the table ends with a total,
    /// and has enough rows.
    fn doubt_chance_totals(&mut self) {
        let last_total = self.rows.iter().rposition(|row| row.reason == Some(LeftOutReason::Total));
        let is_data = |row: &BodyRow<'_>| row.reason.is_none() && !row.amounts.is_empty();
        let has_enough_rows = self.rows.iter().filter(|row| is_data(row)).count() >= MIN_ROWS_AGAINST_CHANCE;
        if has_enough_rows && self.rows.iter().rposition(is_data) < last_total {
            return;
        }
        for row in &mut self.rows {
            // A name such as 종합계 ends like a subtotal's label, but its row is as full as any.
            let may_be_name = row.label.certainty == Certainty::Partial && row.cells >= self.fewest_cells;
            if row.reason == Some(LeftOutReason::Total) && (row.label.certainty <= Certainty::Possible || may_be_name) {
                row.doubt = Some(Doubt::PerhapsChance);
            }
        }
    }

    /// One row may be the sum of its neighbours by chance, but hardly so many that they divide the whole table among
    /// them, as the groups of a pivot table do.
    fn doubt_unlabelled_totals(&mut self, direction: Direction) {
        let mut sums = RunningSums::new(self.notations.len());
        let mut totals = Vec::new();
        // A row that only equals its neighbour is no evidence.
        let mut further_rows = 0;
        for index in self.indexes(direction) {
            let row = &self.rows[index];
            if row.reason.is_some() {
                continue;
            }
            let fit = sums.fit(&row.amounts, Comparison::ExactSum);
            let open_rows = sums.rows_since_total();
            if row.mostly_fits(fit) && (open_rows == 0 || fit.rows == open_rows) {
                further_rows += open_rows.saturating_sub(1);
                totals.push(index);
                sums.end_run(fit);
            } else {
                sums.add(&row.amounts);
            }
        }
        if further_rows >= totals.len().div_ceil(2).max(2) && sums.rows_since_total() <= totals.len() / 2 {
            for index in totals {
                self.rows[index].doubt = Some(match direction {
                    Direction::Down => Doubt::SumOfRowsAbove,
                    Direction::Up => Doubt::SumOfRowsBelow,
                });
            }
        }
    }
}

/// The numbers of a first column count the rows or are years, unless the table has no others. Otherwise the row with the
/// number 3 would be a total of 1 and 2.
fn take_first_column_for_names(rows: &mut [BodyRow<'_>]) {
    let first_column = rows.iter().filter_map(|row| row.row.cells.first()).map(|cell| cell.column as usize).min();
    let is_in_first_column = |amount: &Amount| Some(amount.column) == first_column;
    if rows.iter().flat_map(|row| &row.amounts).all(is_in_first_column) {
        return;
    }
    for row in rows.iter_mut().filter(|row| row.amounts.first().is_some_and(is_in_first_column)) {
        row.amounts.remove(0);
        row.names += 1;
    }
}

/// The columns in which a row has a number or a date.
fn value_columns(row: &Row) -> BTreeSet<u32> {
    filled(row).filter(|cell| !is_label(cell)).map(|cell| cell.column).collect()
}

fn have_same_texts(header: &Row, row: &Row) -> bool {
    let mut cells = filled(row);
    let all_agree = filled(header).all(|label| match (&label.value, cells.next().map(|cell| &cell.value)) {
        (Value::Text(label), Some(Value::Text(text))) => label.trim() == text.trim(),
        (label, value) => Some(label) == value,
    });
    all_agree && cells.next().is_none()
}
