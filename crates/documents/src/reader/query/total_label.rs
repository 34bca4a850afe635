//! What a row's words and formulas say about its being a total.

use super::header::is_label;
use crate::reader::workbook::address::Address;
use crate::reader::workbook::formula_token::references;
use crate::reader::workbook::{Cell, Value};

/// No label of a total is longer.
const MAX_LABEL_BYTES: usize = 60;
const CERTAIN_WORDS: [&str; 11] =
    ["합계", "총계", "소계", "총합", "총합계", "누계", "subtotal", "grandtotal", "合計", "小計", "総計"];
const LIKELY_WORDS: [&str; 18] = [
    "total", "totals", "sum", "average", "maximum", "minimum", "all", "계", "합", "월계", "총액", "평균", "최대",
    "최소", "전체", "전국", "요약", "計",
];
/// Excel's own subtotals end in 요약, 평균, 개수, Total or Average.
const PARTIAL_ENDINGS: [&str; 10] =
    ["합계", "총계", "소계", " 계", " 요약", " 평균", " 개수", " total", " subtotal", " average"];
const POSSIBLE_PARTS: [&str; 5] = ["합계", "소계", "누계", "평균", "total"];
const AVERAGE_WORDS: [&str; 2] = ["평균", "average"];
const AGGREGATES: [&str; 8] = ["SUM(", "SUBTOTAL(", "AVERAGE(", "AGGREGATE(", "COUNT(", "COUNTA(", "SUMIF(", "SUMIFS("];

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    #[default]
    None,
    /// Such as 1월계, 합계금액 and 총 3건, but also 설계 and 총무.
    Possible,
    /// Such as 서울 소계 and East Total, but also Total Wine.
    Partial,
    /// A word for a total that may also be a company, a place or a category.
    Likely,
    Certain,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TotalLabel {
    pub certainty: Certainty,
    pub is_average: bool,
}

impl TotalLabel {
    /// A remark after the last value may say anything, so there only a word such as 합계 counts, alone and for less.
    pub fn of_cells(cells: &[Cell], row: u32) -> Self {
        let mut strongest = Self::default();
        for (index, cell) in cells.iter().enumerate() {
            if let Some(label) = Self::of_formula(cell, row) {
                return label;
            }
            let label = Self::of_text(cell);
            if label <= strongest {
                continue;
            }
            if index == 0 || !cells[index..].iter().all(is_label) {
                strongest = label;
            } else if label.certainty == Certainty::Certain && !cells[..index].iter().all(is_label) {
                strongest = strongest.max(Self { certainty: Certainty::Partial, ..label });
            }
        }
        strongest
    }

    pub fn of_text(cell: &Cell) -> Self {
        match &cell.value {
            Value::Text(text) => Self::of_words(text),
            _ => Self::default(),
        }
    }

    pub fn of_words(text: &str) -> Self {
        if text.len() > MAX_LABEL_BYTES {
            return Self::default();
        }
        // A unit or a remark may follow in brackets, and the letters may be spaced out: `합 계 (원)`, `[합계]`, `Total:`.
        let text = text.trim_matches(|character: char| !character.is_alphanumeric()).to_lowercase();
        let text = text.split('(').next().unwrap_or_default().trim();
        let word: String = text.chars().filter(|character| character.is_alphanumeric()).collect();
        let certainty = if CERTAIN_WORDS.contains(&word.as_str()) {
            Certainty::Certain
        } else if LIKELY_WORDS.contains(&word.as_str()) {
            Certainty::Likely
        } else if PARTIAL_ENDINGS.iter().any(|ending| text.ends_with(ending)) || text.starts_with("total ") {
            Certainty::Partial
        } else if word.ends_with('계')
            || word.starts_with('총')
            || POSSIBLE_PARTS.iter().any(|part| word.contains(part))
        {
            Certainty::Possible
        } else {
            return Self::default();
        };
        Self { certainty, is_average: AVERAGE_WORDS.iter().any(|average| word.contains(average)) }
    }

    /// A formula makes a total if it is an aggregate of several other rows of its own column.
    fn of_formula(cell: &Cell, row: u32) -> Option<Self> {
        let formula = cell.formula.as_ref()?;
        if !AGGREGATES.iter().any(|function| formula.text.starts_with(function)) {
            return None;
        }
        // The total row of one of Excel's own tables names its column, as in SUBTOTAL(109,[금액]).
        let names_a_column = formula.text.ends_with("])") && !formula.text.contains(['#', '@']);
        if formula.text.starts_with("SUBTOTAL(") && names_a_column {
            return Some(Self { certainty: Certainty::Certain, is_average: formula.text.starts_with("SUBTOTAL(101,") });
        }
        let text = formula.text_at(Address { row, column: cell.column });
        let reference = references(&text).pop()?;
        let area = reference.area();
        // A running count, such as COUNTA(A$2:A9), has its first row fixed and its last not.
        let is_running = reference.start.row.is_some_and(|start| start.is_fixed)
            && reference.end.and_then(|end| end.row).is_some_and(|end| !end.is_fixed);
        let is_own_column = (area.first.column, area.last.column) == (cell.column, cell.column);
        if reference.sheet.is_some() || !is_own_column || area.first.row == area.last.row || is_running {
            return None;
        }
        let is_average = text.starts_with("AVERAGE(") || text.starts_with("SUBTOTAL(1,");
        Some(Self { certainty: Certainty::Certain, is_average })
    }
}
