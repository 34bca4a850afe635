//! Which of the rows under a header are not data: totals, notes, the header again, or another table.

use onputer_base::text::abridge;

use super::MAX_QUOTED_CHARS;
use super::column::{Meaning, Notation};
use super::header::{Header, filled, is_label};
use crate::LeftOutReason;
use crate::reader::workbook::address::Address;
use crate::reader::workbook::formula::references;
use crate::reader::workbook::{Cell, Row, Sheet, Value};

/// Words that label a total and nothing else.
const TOTAL_WORDS: [&str; 12] =
    ["합계", "총계", "소계", "총합", "총합계", "누계", "월계", "subtotal", "grandtotal", "合計", "小計", "総計"];
/// Words that label a total, or else a company, a category or a person.
const LIKELY_TOTAL_WORDS: [&str; 12] =
    ["total", "totals", "sum", "average", "all", "계", "합", "총액", "평균", "전체", "전국", "計"];
/// The ends of labels such as `서울 소계`. Excel's own subtotals end in 요약 or Total.
const TOTAL_ENDINGS: [&str; 8] = ["합계", "총계", "소계", " 계", " 요약", " 평균", " total", " subtotal"];
const AGGREGATES: [&str; 6] = ["SUM(", "SUBTOTAL(", "AVERAGE(", "AGGREGATE(", "COUNTA(", "SUMIF("];
const NOTE_MARKS: [&str; 6] = ["※", "* ", "주)", "주:", "출처", "자료:"];
const MAX_DOUBTS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TotalLabel {
    None,
    /// It ends in a word for a total.
    Partial,
    Likely,
    Certain,
}

/// The verdict on each row under a header.
pub struct Verdicts {
    /// For each row, why it is left out, if it is.
    pub reasons: Vec<Option<LeftOutReason>>,
    /// Sentences on the rows that are used, though they may not be data.
    pub doubts: Vec<String>,
}

/// The sums of the columns over some rows.
#[derive(Clone)]
struct Sums {
    by_column: Vec<f64>,
    rows: usize,
}

struct Judge<'a> {
    sheet: &'a Sheet,
    header: Option<&'a Row>,
    /// By the number of the column.
    notations: &'a [Notation],
    /// How many cells a usual row fills.
    usual_cells: usize,
    has_labels: bool,
    all: Sums,
    since_total: Sums,
    doubts: Vec<String>,
}

pub fn judge(sheet: &Sheet, header: Header, rows: &[&Row], notations: &[Notation]) -> Verdicts {
    let mut counts = Vec::from_iter(rows.iter().map(|row| filled(row).count()));
    counts.sort_unstable();
    let no_sums = Sums { by_column: vec![0.0; notations.len()], rows: 0 };
    let mut judge = Judge {
        sheet,
        header: sheet.row(header.last_row),
        notations,
        usual_cells: counts.get(counts.len() / 2).copied().unwrap_or_default(),
        has_labels: rows.first().is_some_and(|first| filled(first).any(|cell| is_name(cell, notations))),
        all: no_sums.clone(),
        since_total: no_sums,
        doubts: Vec::new(),
    };
    // What follows the last full row is the table's foot, where taxes, signatures and remarks stand.
    let last_full = rows.iter().rposition(|row| !judge.is_sparse(row) && total_label(row) < TotalLabel::Likely);
    let mut reasons: Vec<Option<LeftOutReason>> = Vec::new();
    let mut last_data: Option<&Row> = None;
    for (index, row) in rows.iter().enumerate() {
        let previous_reason = reasons.last().copied().flatten();
        let is_set_apart = index > 0 && (previous_reason.is_some() || rows[index - 1].number + 1 < row.number);
        let is_in_foot = last_full.is_some_and(|last| index > last);
        let is_last = rows[index + 1..].iter().all(|later| filled(later).count() == 1 && judge.usual_cells > 1);
        let reason = if previous_reason == Some(LeftOutReason::AnotherTable) {
            previous_reason
        } else if judge.repeats_header(row) {
            Some(LeftOutReason::RepeatedHeader)
        } else if judge.is_total(row, is_last) {
            judge.since_total.clear();
            Some(LeftOutReason::Total)
        } else if judge.is_note(row, is_in_foot && is_set_apart) || (is_in_foot && previous_reason.is_some()) {
            Some(LeftOutReason::Note)
        } else if is_set_apart && judge.begins_another_table(row, last_data, previous_reason.is_some()) {
            Some(LeftOutReason::AnotherTable)
        } else {
            judge.add_to_sums(row);
            last_data = Some(row);
            None
        };
        reasons.push(reason);
    }
    if let (Some(first), Some(reason @ None)) = (rows.first(), reasons.first_mut())
        && judge.is_total_at_top(first)
    {
        *reason = Some(LeftOutReason::Total);
    }
    judge.doubts.truncate(MAX_DOUBTS);
    Verdicts { reasons, doubts: judge.doubts }
}

/// Whether a cell says what its row is about, as a text or a date does.
fn is_name(cell: &Cell, notations: &[Notation]) -> bool {
    matches!(notations[cell.column as usize].meaning(cell), Meaning::Text | Meaning::Date(_))
}

impl Sums {
    fn clear(&mut self) {
        self.by_column.fill(0.0);
        self.rows = 0;
    }

    /// How many of a row's numbers are the sum of their column.
    fn matches(&self, numbers: &[(usize, f64)]) -> usize {
        numbers.iter().filter(|(column, number)| are_equal(*number, self.by_column[*column])).count()
    }
}

fn are_equal(number: f64, sum: f64) -> bool {
    (number - sum).abs() <= number.abs() * 1e-9
}

impl Judge<'_> {
    /// A row's numbers but for zeros, each with its column.
    fn numbers(&self, row: &Row) -> Vec<(usize, f64)> {
        let mut numbers = Vec::new();
        for cell in &row.cells {
            let column = cell.column as usize;
            if let Meaning::Number { value, .. } = self.notations[column].meaning(cell)
                && value != 0.0
            {
                numbers.push((column, value));
            }
        }
        numbers
    }

    fn add_to_sums(&mut self, row: &Row) {
        let numbers = self.numbers(row);
        for sums in [&mut self.all, &mut self.since_total] {
            sums.rows += 1;
            for (column, number) in &numbers {
                sums.by_column[*column] += number;
            }
        }
    }

    fn is_sparse(&self, row: &Row) -> bool {
        let cells = filled(row).count();
        cells * 2 <= self.usual_cells || (cells <= 2 && cells < self.usual_cells)
    }

    fn repeats_header(&self, row: &Row) -> bool {
        self.header.is_some_and(|header| filled(header).map(|cell| &cell.value).eq(filled(row).map(|cell| &cell.value)))
    }

    fn is_total(&mut self, row: &Row, is_last: bool) -> bool {
        let label = total_label(row);
        if label == TotalLabel::Certain || row.cells.iter().any(|cell| sums_its_column(cell, row.number)) {
            return true;
        }
        let names = filled(row).filter(|cell| is_name(cell, self.notations)).count();
        let is_unnamed = self.has_labels && names == 0;
        if label == TotalLabel::None && !is_unnamed && !is_last {
            return false;
        }
        let numbers = self.numbers(row);
        let matches = self.all.matches(&numbers).max(self.since_total.matches(&numbers));
        let all_match = matches > 0 && matches == numbers.len();
        match label {
            TotalLabel::Likely if matches > 0 || self.is_sparse(row) || (is_last && names == 1) => return true,
            TotalLabel::Likely if self.all.rows > 0 => self.doubt(row, "is labelled as a total, but does not add up"),
            TotalLabel::Partial if matches > 0 && (self.all.rows > 1 || self.is_sparse(row)) => return true,
            TotalLabel::Partial if self.is_sparse(row) => return true,
            TotalLabel::None if is_unnamed && matches > 0 && self.all.rows > 1 => return true,
            TotalLabel::None if is_unnamed && is_last && !numbers.is_empty() => {
                self.doubt(row, "has numbers but no name, and may be a total that does not add up");
            }
            TotalLabel::None if all_match && self.all.rows > 2 => self.doubt(row, "is the sum of the rows above it"),
            _ => {}
        }
        false
    }

    /// Statistics often put the whole before its parts. The sums hold the first row too, so they are twice its numbers.
    fn is_total_at_top(&mut self, first: &Row) -> bool {
        let doubled = Vec::from_iter(self.numbers(first).into_iter().map(|(column, number)| (column, 2.0 * number)));
        let matches = self.all.matches(&doubled);
        match total_label(first) {
            TotalLabel::None if matches > 0 && matches == doubled.len() && self.all.rows > 3 => {
                self.doubt(first, "is the sum of the rows below it");
            }
            TotalLabel::None => {}
            _ if matches > 0 => return true,
            TotalLabel::Likely => self.doubt(first, "is labelled as a total, but does not add up"),
            _ => {}
        }
        false
    }

    fn is_note(&self, row: &Row, is_apart_in_foot: bool) -> bool {
        let cells = Vec::from_iter(filled(row));
        if let [cell] = cells[..]
            && let Value::Text(text) = &cell.value
        {
            let is_marked = NOTE_MARKS.iter().any(|mark| text.trim_start().starts_with(mark));
            let is_banner =
                self.sheet.merges_from(row.number).iter().any(|merge| merge.last.column > merge.first.column);
            if is_marked || (is_banner && self.usual_cells > 2) {
                return true;
            }
        }
        is_apart_in_foot && cells.iter().all(|cell| is_label(cell))
    }

    /// Whether a row that is set apart has labels where the data has numbers or dates, as a header does.
    fn begins_another_table(&mut self, row: &Row, last_data: Option<&Row>, follows_the_end: bool) -> bool {
        let Some(last_data) = last_data else { return false };
        if filled(row).count() < 2 || !filled(row).all(is_label) {
            return false;
        }
        let mut labels_under_values = 0;
        for cell in filled(row) {
            let notation = self.notations[cell.column as usize];
            if let Some(above) = last_data.cell(cell.column)
                && matches!(notation.meaning(above), Meaning::Number { .. } | Meaning::Date(_))
                && matches!(notation.meaning(cell), Meaning::Text)
            {
                labels_under_values += 1;
            }
        }
        if labels_under_values == 1 && !follows_the_end {
            self.doubt(row, "may be the header of another table");
            return false;
        }
        labels_under_values > 0
    }

    fn doubt(&mut self, row: &Row, reason: &str) {
        let first =
            filled(row).next().map(|cell| abridge(&cell.shown(row.number), MAX_QUOTED_CHARS)).unwrap_or_default();
        self.doubts.push(format!("Row {} ({first:?}) {reason}. It is used; `rowid` can leave it out.", row.number));
    }
}

/// Only the texts before a row's last value count, since a remark after it may say anything.
fn total_label(row: &Row) -> TotalLabel {
    let mut strongest = TotalLabel::None;
    for (index, cell) in row.cells.iter().enumerate() {
        let Value::Text(text) = &cell.value else { continue };
        let label = label_of(text);
        if label > strongest && (index == 0 || !row.cells[index..].iter().all(is_label)) {
            strongest = label;
        }
    }
    strongest
}

fn label_of(text: &str) -> TotalLabel {
    /// No label of a total is longer.
    const MAX_BYTES: usize = 60;
    if text.len() > MAX_BYTES {
        return TotalLabel::None;
    }
    // A unit or a remark may follow in brackets, and the letters may be spaced out: `합 계 (원)`, `[합계]`, `Total:`.
    let text = text.trim_matches(|character: char| !character.is_alphanumeric()).to_lowercase();
    let text = text.split('(').next().unwrap_or_default().trim();
    let word: String = text.chars().filter(|character| character.is_alphanumeric()).collect();
    if TOTAL_WORDS.contains(&word.as_str()) {
        TotalLabel::Certain
    } else if LIKELY_TOTAL_WORDS.contains(&word.as_str()) {
        TotalLabel::Likely
    } else if TOTAL_ENDINGS.iter().any(|ending| text.ends_with(ending)) || text.starts_with("total ") {
        TotalLabel::Partial
    } else {
        TotalLabel::None
    }
}

/// Whether a cell's formula is an aggregate of several other rows of its own column.
fn sums_its_column(cell: &Cell, row: u32) -> bool {
    let Some(formula) = &cell.formula else { return false };
    if !AGGREGATES.iter().any(|function| formula.text.starts_with(function)) {
        return false;
    }
    let text = formula.text_at(Address { row, column: cell.column });
    let references = references(&text);
    // A running count, such as COUNTA(A$2:A9), has its first row fixed and its last not.
    references.last().is_some_and(|reference| {
        let area = reference.area();
        let is_running = reference.start.row.is_some_and(|start| start.is_fixed)
            && reference.end.and_then(|end| end.row).is_some_and(|end| !end.is_fixed);
        let is_own_column = (area.first.column, area.last.column) == (cell.column, cell.column);
        reference.sheet.is_none() && is_own_column && area.first.row < area.last.row && !is_running
    })
}
