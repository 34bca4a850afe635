//! The addresses of cells, in the notation of a spreadsheet. Rows and columns are counted from 1.

use std::fmt;

pub const MAX_ROW: u32 = 1 << 20;
pub const MAX_COLUMN: u32 = 1 << 14;

/// Addresses are ordered as a sheet is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub row: u32,
    pub column: u32,
}

/// A rectangle of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub first: Address,
    pub last: Address,
}

/// One side of a reference: `B2`, `$B$2`, or the `B` and the `2` of whole columns and rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corner {
    pub column: Option<Coordinate>,
    pub row: Option<Coordinate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coordinate {
    pub number: u32,
    /// Whether it has a `$`, and so stays as it is when its formula is copied.
    pub is_fixed: bool,
}

/// A column's name: A to Z, then AA.
pub fn column_name(column: u32) -> String {
    let index = column.saturating_sub(1);
    let last = char::from(b'A' + (index % 26) as u8);
    if index < 26 { last.to_string() } else { format!("{}{last}", column_name(index / 26)) }
}

impl Corner {
    pub fn parse(text: &str) -> Option<Self> {
        let letters_end = text.rfind(|character: char| character.is_ascii_alphabetic()).map_or(0, |at| at + 1);
        let (letters, digits) = text.split_at(letters_end);
        let mut corner = Self { column: None, row: None };
        if !letters.is_empty() {
            corner.column = Some(Coordinate::parse(letters, MAX_COLUMN, 26, letter_value)?);
        }
        if !digits.is_empty() {
            corner.row = Some(Coordinate::parse(digits, MAX_ROW, 10, |digit| digit.to_digit(10))?);
        }
        if text.is_empty() { None } else { Some(corner) }
    }

    pub fn address(self) -> Option<Address> {
        Some(Address { row: self.row?.number, column: self.column?.number })
    }
}

fn letter_value(letter: char) -> Option<u32> {
    letter.to_digit(36)?.checked_sub(9).filter(|value| *value > 0)
}

impl Coordinate {
    fn parse(text: &str, max: u32, base: u32, value_of: fn(char) -> Option<u32>) -> Option<Self> {
        let mut number = 0;
        for character in text.strip_prefix('$').unwrap_or(text).chars() {
            number = number * base + value_of(character)?;
            if number > max {
                return None;
            }
        }
        if number == 0 { None } else { Some(Self { number, is_fixed: text.starts_with('$') }) }
    }

    fn dollar(self) -> &'static str {
        if self.is_fixed { "$" } else { "" }
    }
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        Corner::parse(text)?.address()
    }
}

impl Area {
    pub const WHOLE_SHEET: Self =
        Self { first: Address { row: 1, column: 1 }, last: Address { row: MAX_ROW, column: MAX_COLUMN } };

    /// Reads `B2`, `B2:D9`, `B:D` or `2:9`. Google Sheets' `B2:D`, which runs to the last row, is taken too.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(':') {
            Some((start, end)) => Some(Self::between(Corner::parse(start)?, Corner::parse(end)?)),
            None => Address::parse(text).map(Self::of_cell),
        }
    }

    pub fn between(start: Corner, end: Corner) -> Self {
        let (top, bottom) = span(start.row, end.row, MAX_ROW);
        let (left, right) = span(start.column, end.column, MAX_COLUMN);
        Self { first: Address { row: top, column: left }, last: Address { row: bottom, column: right } }
    }

    pub fn of_cell(cell: Address) -> Self {
        Self { first: cell, last: cell }
    }

    pub fn of_rows(first: u32, last: u32) -> Self {
        Self::WHOLE_SHEET.with_rows(first, last)
    }

    pub fn with_rows(self, first: u32, last: u32) -> Self {
        Self { first: Address { row: first, ..self.first }, last: Address { row: last, ..self.last } }
    }

    pub fn height(&self) -> u32 {
        self.last.row - self.first.row + 1
    }

    pub fn width(&self) -> u32 {
        self.last.column - self.first.column + 1
    }

    pub fn is_one_cell(&self) -> bool {
        self.first == self.last
    }

    /// As it is displayed, but `B2` for `B2:B2`.
    pub fn short_text(&self) -> String {
        if self.is_one_cell() { self.first.to_string() } else { self.to_string() }
    }

    pub fn overlaps(&self, other: Self) -> bool {
        self.first.row <= other.last.row
            && other.first.row <= self.last.row
            && self.first.column <= other.last.column
            && other.first.column <= self.last.column
    }

    pub fn encloses(&self, other: Self) -> bool {
        self.contains(other.first) && self.contains(other.last)
    }

    pub fn has_row(&self, row: u32) -> bool {
        (self.first.row..=self.last.row).contains(&row)
    }

    pub fn has_column(&self, column: u32) -> bool {
        (self.first.column..=self.last.column).contains(&column)
    }

    pub fn contains(&self, cell: Address) -> bool {
        self.has_row(cell.row) && self.has_column(cell.column)
    }
}

fn span(start: Option<Coordinate>, end: Option<Coordinate>, max: u32) -> (u32, u32) {
    let start = start.map_or(1, |start| start.number);
    let end = end.map_or(max, |end| end.number);
    (start.min(end), start.max(end))
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", column_name(self.column), self.row)
    }
}

impl fmt::Display for Area {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.first, self.last)
    }
}

impl fmt::Display for Corner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(column) = self.column {
            write!(formatter, "{}{}", column.dollar(), column_name(column.number))?;
        }
        if let Some(row) = self.row {
            write!(formatter, "{}{}", row.dollar(), row.number)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_have_a_spreadsheets_names() {
        assert_eq!([1, 26, 27, 702, 703, 16_384].map(column_name), ["A", "Z", "AA", "ZZ", "AAA", "XFD"]);
    }

    #[test]
    fn an_area_is_read_in_each_of_its_spellings() {
        for (text, expected) in [
            ("b2", "B2:B2"),
            ("$D$9:B$2", "B2:D9"),
            ("B:D", "B1:D1048576"),
            ("2:9", "A2:XFD9"),
            ("B2:D", "B2:D1048576"),
        ] {
            assert_eq!(Area::parse(text).unwrap().to_string(), expected);
        }
        for text in ["", "B", "2", "A0", "XFE1", "A1048577", "1A", "A1B2", "매출", "A1:", "$", "A1:B2:C3"] {
            assert_eq!(Area::parse(text), None, "{text}");
        }
    }
}
