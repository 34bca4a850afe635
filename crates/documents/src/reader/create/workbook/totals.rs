//! Turning a table's totals into formulas. No text is ever taken for a formula: a number becomes a `SUM` only if it is
//! labelled as a total and is that sum, so the value that is stored is both what was typed and what Excel will get.

use super::layout::{Cell, Row, RowKind};
use crate::reader::workbook::address::column_name;
use crate::reader::workbook::typed_value::TypedValue;

const TOTAL_WORDS: [&str; 10] = ["합계", "총계", "소계", "총합", "총합계", "계", "total", "totals", "subtotal", "sum"];
/// `SUM` takes no more arguments.
const MAX_SUBTOTALS: usize = 254;

/// `first_number` is that of the first row in its sheet. Gives a warning for each total that is not its sum.
pub fn add_formulas(rows: &mut [Row], first_number: usize, sheet: &str) -> Vec<String> {
    let header_rows = usize::from(rows[0].kind == RowKind::Header);
    let mut warnings = Vec::new();
    let (mut group_start, mut subtotals) = (header_rows, Vec::new());
    for index in header_rows + 1..rows.len() {
        let labels = Vec::from_iter(rows[index].cells.iter().take_while(|cell| cell.typed.is_none()));
        let is_certain = labels.iter().any(|cell| is_total_label(cell));
        // `Total revenue` is a total and `Total Wine` is a shop, which only their numbers can tell.
        if !is_certain && !labels.iter().any(|cell| cell.text().to_lowercase().starts_with("total ")) {
            continue;
        }
        for column in 0..rows[index].cells.len() {
            let Some(total) = amount(&rows[index].cells[column]) else { continue };
            let address = |row: usize| format!("{}{}", column_name(column as u32 + 1), first_number + row);
            let group = Vec::from_iter(rows[group_start..index].iter().filter_map(|row| amount(&row.cells[column])));
            let mut amounts = group.clone();
            amounts.extend(subtotals.iter().filter_map(|row: &usize| amount(&rows[*row].cells[column])));
            let range = (group_start < index).then(|| format!("{}:{}", address(group_start), address(index - 1)));
            // An amount such as `△1,200` is a text here, and the total may be right to count it.
            let has_unread_amounts = rows[group_start..index].iter().any(|row| is_text_with_digits(&row.cells[column]));
            let cell = &mut rows[index].cells[column];
            let terms = if is_sum(total, &group) {
                Vec::from_iter(range)
            } else if is_sum(total, &amounts) {
                Vec::from_iter(subtotals.iter().map(|row| address(*row)).chain(range))
            } else {
                // A rate in a row of totals is seldom a sum.
                if is_certain
                    && !amounts.is_empty()
                    && !has_unread_amounts
                    && !cell.text().ends_with('%')
                    && !amounts.iter().any(|amount| amount.is_nan())
                {
                    // It may be meant as a subtotal or as a grand total, so the nearer sum is named.
                    let [own, whole] = [&group, &amounts].map(|amounts| amounts.iter().sum::<f64>());
                    let sum =
                        if (own - total).abs() < (whole - total).abs() && !group.is_empty() { own } else { whole };
                    let (typed, sum) = (cell.text(), (sum * 1e6).round() / 1e6);
                    warnings.push(format!(
                        "{sheet}!{} stays {typed}, but the numbers above it add up to {sum}.",
                        address(index)
                    ));
                }
                continue;
            };
            cell.formula = Some(format!("SUM({})", terms.join(",")));
        }
        if !is_certain && rows[index].cells.iter().all(|cell| cell.formula.is_none()) {
            continue;
        }
        rows[index].kind = RowKind::Total;
        if subtotals.len() < MAX_SUBTOTALS {
            subtotals.push(index);
        }
        group_start = index + 1;
    }
    if header_rows == 1 {
        add_row_sums(rows, first_number);
    }
    warnings
}

/// A column of totals sums the columns just before it: as many as make it right in every row.
fn add_row_sums(rows: &mut [Row], first_number: usize) {
    let Some((header, rows)) = rows.split_first_mut() else { return };
    let mut earliest = 0;
    for column in (0..header.cells.len()).filter(|column| is_total_label(&header.cells[*column])) {
        // These are each row's total, with the amounts that have been tried for it.
        let totals = rows
            .iter()
            .enumerate()
            .filter_map(|(index, row)| Some((index, amount(&row.cells[column])?, Sum::default())));
        let mut totals = Vec::from_iter(totals);
        let mut start = None;
        for first in
            (earliest..column).rev().take_while(|first| rows.iter().any(|row| amount(&row.cells[*first]).is_some()))
        {
            for (index, _, sum) in &mut totals {
                sum.add(amount(&rows[*index].cells[first]).unwrap_or_default());
            }
            if first + 1 < column && totals.iter().all(|(_, total, sum)| sum.is(*total)) {
                start = Some(first);
            }
        }
        earliest = column + 1;
        let Some(start) = start else { continue };
        let (first, last) = (column_name(start as u32 + 1), column_name(column as u32));
        for (index, _, _) in totals {
            let number = first_number + 1 + index;
            rows[index].cells[column].formula.get_or_insert(format!("SUM({first}{number}:{last}{number})"));
        }
    }
}

/// Such as `합 계`, `Total (USD)`, `Grand total:` and `서울 소계`.
fn is_total_label(cell: &Cell) -> bool {
    let text = cell.text().to_lowercase();
    let label = text.split('(').next().unwrap_or_default().trim_matches(|letter: char| !letter.is_alphanumeric());
    TOTAL_WORDS.contains(&label.replace(' ', "").as_str())
        || label.rsplit(' ').next().is_some_and(|last| TOTAL_WORDS.contains(&last))
}

/// `SUM` would count a date or a time too, so each is a number that makes every sum differ from its total.
fn amount(cell: &Cell) -> Option<f64> {
    match cell.typed {
        Some(TypedValue::Number { value, .. }) => Some(value),
        Some(TypedValue::Date(_) | TypedValue::Time(_)) => Some(f64::NAN),
        _ => None,
    }
}

fn is_text_with_digits(cell: &Cell) -> bool {
    cell.typed.is_none() && cell.text().contains(|letter: char| letter.is_ascii_digit())
}

fn is_sum(total: f64, amounts: &[f64]) -> bool {
    let mut sum = Sum::default();
    amounts.iter().for_each(|amount| sum.add(*amount));
    !amounts.is_empty() && sum.is(total)
}

#[derive(Default)]
struct Sum {
    value: f64,
    magnitude: f64,
}

impl Sum {
    fn add(&mut self, amount: f64) {
        self.value += amount;
        self.magnitude += amount.abs();
    }

    /// It may differ only by what adding binary fractions loses.
    fn is(&self, total: f64) -> bool {
        (self.value - total).abs() <= (self.magnitude * 1e-13).min(1e-4)
    }
}
