//! What a column holds, and the value that each of its cells gives the database.

use std::collections::BTreeSet;

use jiff::civil::Date;
use onputer_base::text::abridge;
use rusqlite::types::Value as SqlValue;

use super::MAX_QUOTED_CHARS;
use crate::reader::workbook::address::Address;
use crate::reader::workbook::cell_format::iso_text;
use crate::reader::workbook::typed_text::{self, DayOrder, DecimalMark};
use crate::reader::workbook::{Cell, Row, Value};
use crate::reader::writer::clean;

const MAX_NAMED_CELLS: usize = 3;

/// How the numbers and the dates that are typed as text in a column are written.
#[derive(Clone, Copy, Default)]
pub struct Notation {
    pub decimal_mark: DecimalMark,
    day_order: Option<DayOrder>,
}

/// What a column's texts show of its notation. Each count is of the texts that can be read in only that way.
#[derive(Default)]
pub struct NotationEvidence {
    point: usize,
    comma: usize,
    /// Texts such as 1.200, which mean another number with each decimal mark.
    either_mark: usize,
    day_first: usize,
    month_first: usize,
}

impl NotationEvidence {
    pub fn add(&mut self, text: &str) {
        if text.contains(['.', ',']) {
            match (typed_text::number(text, DecimalMark::Point), typed_text::number(text, DecimalMark::Comma)) {
                (Some(_), None) => self.point += 1,
                (None, Some(_)) => self.comma += 1,
                (Some(_), Some(_)) => self.either_mark += 1,
                (None, None) => {}
            }
        }
        if text.contains(['/', '.', '-']) && typed_text::date(text, None).is_none() {
            let fits = |order| typed_text::date(text, Some(order)).is_some();
            match (fits(DayOrder::DayFirst), fits(DayOrder::MonthFirst)) {
                (true, false) => self.day_first += 1,
                (false, true) => self.month_first += 1,
                _ => {}
            }
        }
    }

    /// One slip such as 1,20 among many a 1,200 must not make a thousandth of them all.
    pub fn decimal_mark(&self) -> Option<DecimalMark> {
        if self.comma > self.point && self.comma * 2 > self.either_mark {
            Some(DecimalMark::Comma)
        } else if self.point > 0 {
            Some(DecimalMark::Point)
        } else {
            None
        }
    }

    pub fn is_decimal_mark_unclear(&self) -> bool {
        self.decimal_mark().is_none() && self.either_mark > 0
    }

    pub fn notation(&self, default_mark: DecimalMark) -> Notation {
        let day_order = match (self.day_first, self.month_first) {
            (1.., 0) => Some(DayOrder::DayFirst),
            (0, 1..) => Some(DayOrder::MonthFirst),
            _ => None,
        };
        Notation { decimal_mark: self.decimal_mark().unwrap_or(default_mark), day_order }
    }
}

/// What a cell means.
pub enum Meaning {
    Nothing,
    /// A dash, or a word that says that there is no value.
    Placeholder,
    Number {
        value: f64,
        unit: Option<&'static str>,
    },
    /// A date or a time, in ISO form.
    Date(String),
    Text,
}

impl Notation {
    pub fn meaning(self, cell: &Cell) -> Meaning {
        match &cell.value {
            _ if cell.is_blank() => Meaning::Nothing,
            Value::Number(value) => match cell.format.date_or_time(*value) {
                Some(date) => Meaning::Date(date),
                None => Meaning::Number { value: *value, unit: None },
            },
            Value::Text(text) if typed_text::is_placeholder(text) => Meaning::Placeholder,
            Value::Text(text) => {
                if let Some(number) = typed_text::number(text, self.decimal_mark) {
                    Meaning::Number { value: number.value, unit: number.unit }
                } else if let Some(date) = typed_text::date(text, self.day_order) {
                    Meaning::Date(iso_text(date))
                } else {
                    Meaning::Text
                }
            }
            Value::Empty | Value::Bool(_) | Value::Error(_) => Meaning::Text,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    Numbers,
    Dates,
    Texts,
}

pub struct Column {
    pub name: String,
    /// Its number in the sheet.
    pub number: u32,
    pub kind: ColumnKind,
    notation: Notation,
    /// Sentences for a query that reads it.
    pub warnings: Vec<String>,
}

/// Counts a column's cells by what they mean.
#[derive(Default)]
struct Census {
    numbers: usize,
    dates: usize,
    has_date_with_time: bool,
    texts: usize,
    has_code: bool,
    has_percentage: bool,
    /// Whether a number is above 1 and has no unit. Beside a percentage, it may be meant as one too.
    has_bare_number: bool,
    /// The numbers such as 20240105.
    date_like_numbers: usize,
    units: BTreeSet<&'static str>,
    uncalculated: usize,
    unclear_date: Option<String>,
}

impl Census {
    fn add(&mut self, cell: &Cell, notation: Notation) {
        let text = if let Value::Text(text) = &cell.value { &**text } else { "" };
        match notation.meaning(cell) {
            Meaning::Nothing | Meaning::Placeholder => {}
            Meaning::Number { value, unit } => {
                self.numbers += 1;
                if unit == Some("%") || cell.format.is_percentage() {
                    self.has_percentage = true;
                } else {
                    self.has_bare_number |= unit.is_none() && value.abs() > 1.0;
                }
                self.date_like_numbers += usize::from(unit.is_none() && spells_a_date(value));
                self.units.extend(unit);
                self.has_code |= typed_text::is_code(text);
            }
            Meaning::Date(date) => {
                self.dates += 1;
                self.has_date_with_time |= date.contains(' ');
            }
            Meaning::Text => {
                self.texts += 1;
                self.uncalculated += usize::from(cell.value == Value::Empty);
                if self.unclear_date.is_none() && typed_text::is_unclear_date(text) {
                    self.unclear_date = Some(text.to_owned());
                }
            }
        }
    }

    fn kind(&self) -> ColumnKind {
        if self.dates > self.numbers && self.dates >= self.texts {
            ColumnKind::Dates
        } else if self.numbers > 0 && self.numbers >= self.texts && !self.has_code && self.units.len() <= 1 {
            ColumnKind::Numbers
        } else {
            ColumnKind::Texts
        }
    }
}

impl Column {
    pub fn of(name: String, number: u32, notation: Notation, rows: &[&Row]) -> Self {
        let mut census = Census::default();
        for cell in rows.iter().filter_map(|row| row.cell(number)) {
            census.add(cell, notation);
        }
        let mut column = Self { name, number, kind: census.kind(), notation, warnings: Vec::new() };
        let name = &column.name;
        let mut warnings = Vec::new();
        if census.uncalculated > 0 {
            warnings.push(format!(
                "{name:?} has {} formulas that were never calculated, which are given as text; compute them in the \
                 query, or ask the user to open and save the file.",
                census.uncalculated
            ));
        } else if let Some(text) = &census.unclear_date {
            warnings.push(format!("{name:?} has dates such as {text:?} whose order is unclear, which stay as typed."));
        } else if census.units.len() > 1 {
            warnings.push(format!(
                "{name:?} mixes the units {}, so it is text.",
                Vec::from_iter(census.units).join(" and ")
            ));
        } else if let Some(strays) = column.describe_strays(rows) {
            warnings.push(strays);
        } else if column.kind == ColumnKind::Texts && !census.has_code && census.numbers * 4 > census.texts {
            warnings.push(format!("{name:?} is mostly text, so its numbers compare and sort as text."));
        }
        if column.kind == ColumnKind::Numbers && census.has_percentage && census.has_bare_number {
            warnings.push(format!("{name:?} mixes percentages with plain numbers; 5% is 0.05, and 5 is 5."));
        }
        if column.kind == ColumnKind::Numbers && census.date_like_numbers == census.numbers {
            warnings.push(format!(
                "{name:?} seems to hold dates as numbers, such as 20240105; use substr() on them, not date functions."
            ));
        }
        // The text of a day's noon sorts after that of the day, so a range would lose its last day.
        if census.has_date_with_time {
            warnings.push(format!("{name:?} has times too; compare days with date()."));
        }
        if notation.decimal_mark == DecimalMark::Comma && column.kind == ColumnKind::Numbers {
            warnings.push(format!("{name:?} is read with a decimal comma."));
        }
        column.warnings = warnings;
        column
    }

    /// Names the cells that are not of the column's kind.
    fn describe_strays(&self, rows: &[&Row]) -> Option<String> {
        let noun = match self.kind {
            ColumnKind::Numbers => "numbers",
            ColumnKind::Dates => "dates",
            ColumnKind::Texts => return None,
        };
        let mut named = Vec::new();
        let mut count = 0;
        for row in rows {
            let Some(cell) = row.cell(self.number) else { continue };
            match (self.kind, self.notation.meaning(cell)) {
                (_, Meaning::Nothing | Meaning::Placeholder) => continue,
                (ColumnKind::Numbers, Meaning::Number { .. }) | (ColumnKind::Dates, Meaning::Date(_)) => continue,
                _ => count += 1,
            }
            if named.len() < MAX_NAMED_CELLS {
                let address = Address { row: row.number, column: self.number };
                named.push(format!("{address} {:?}", abridge(&cell.shown(row.number), MAX_QUOTED_CHARS)));
            }
        }
        let more = if count > named.len() { format!(" and {} more", count - named.len()) } else { String::new() };
        if count == 0 {
            return None;
        }
        Some(format!("{:?} holds {noun}, but text in {}{more}.", self.name, named.join(", ")))
    }

    pub fn value_of(&self, cell: &Cell, row: u32) -> SqlValue {
        if self.kind == ColumnKind::Texts
            && let Value::Text(text) = &cell.value
            && !cell.is_blank()
        {
            return SqlValue::Text(plain_text(text));
        }
        match (self.kind, self.notation.meaning(cell)) {
            (_, Meaning::Nothing | Meaning::Placeholder) => SqlValue::Null,
            (ColumnKind::Numbers, Meaning::Number { value, .. }) => SqlValue::Real(value),
            (ColumnKind::Texts, Meaning::Number { value, .. }) => SqlValue::Text(cell.format.stored_number(value)),
            (_, Meaning::Date(date)) => SqlValue::Text(date),
            _ => SqlValue::Text(plain_text(&cell.shown(row))),
        }
    }
}

/// Whether a number's digits are a year, a month and a day. It stays a number, since it may also be an amount or a code.
fn spells_a_date(value: f64) -> bool {
    let digits = value as i32;
    (19_000_101.0..=21_001_231.0).contains(&value)
        && value.fract() == 0.0
        && Date::new((digits / 10_000) as i16, (digits / 100 % 100) as i8, (digits % 100) as i8).is_ok()
}

/// A text as a person would type it into a query: without spaces around it, which would split a group in two.
fn plain_text(text: &str) -> String {
    let lines = Vec::from_iter(text.trim().lines().map(clean));
    lines.join("\n")
}
