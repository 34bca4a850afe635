//! Where rows, areas and references go when rows are inserted or deleted. It follows Excel's rules.

use super::book::{Book, Sheets};
use crate::EditProblem;
use crate::reader::splice::Splices;
use crate::reader::workbook::address::{Area, Coordinate, MAX_ROW};
use crate::reader::workbook::formula_token::{Reference, Token, TokenKind, references, tokens};

pub struct RowShift {
    pub sheet: usize,
    pub movement: Movement,
}

pub enum Movement {
    Insert {
        after: u32,
        count: u32,
        /// The row beside them whose validations and conditional formats the new rows take.
        neighbour: Option<u32>,
        /// The header and the data of each list that ends above the new rows, and takes them in. It is one of Excel's
        /// tables, or the rows that the edit has named.
        growing_lists: Vec<Area>,
    },
    Delete {
        first: u32,
        last: u32,
    },
}

/// What a formula's rows without a `$` are counted from, which decides how they follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RelativeRows {
    /// From its own cell.
    OwnCell,
    /// From each cell that uses it, as in a name. They stay as they are.
    EachReader,
    /// From the first of many cells, as in a conditional format. One that is deleted moves as that cell does, by this
    /// many rows, since it is right for all the others.
    FirstCell(i64),
}

pub struct FollowedFormula {
    pub text: String,
    /// Whether all the cells of a reference were deleted, which leaves `#REF!`.
    pub is_broken: bool,
}

impl RowShift {
    /// A row that is deleted goes nowhere.
    pub fn row(&self, row: u32) -> Option<u32> {
        match self.movement {
            Movement::Insert { after, count, .. } if row > after => Some(row.saturating_add(count).min(MAX_ROW)),
            Movement::Delete { first, last } if row > last => Some(row - (last - first + 1)),
            Movement::Delete { first, .. } if row >= first => None,
            _ => Some(row),
        }
    }

    /// As `row`, but a row that is deleted goes to the one that takes its place.
    pub fn nearest_row(&self, row: u32) -> u32 {
        match (self.row(row), &self.movement) {
            (None, Movement::Delete { first, .. }) => *first,
            (moved, _) => moved.unwrap_or(row),
        }
    }

    /// The first row from `row` on that is not deleted, by its old number.
    pub fn first_survivor(&self, row: u32) -> u32 {
        match self.movement {
            Movement::Delete { first, last } if (first..=last).contains(&row) => last + 1,
            _ => row,
        }
    }

    /// As `area_by_its_rows`, but one that spans a table grows with it.
    pub fn area(&self, area: Area) -> Option<Area> {
        match &self.movement {
            Movement::Insert { count, growing_lists, .. } if growing_lists.iter().any(|table| spans(area, *table)) => {
                Some(area.with_rows(area.first.row, area.last.row + count))
            }
            _ => self.area_by_its_rows(area),
        }
    }

    /// An area grows with rows that are inserted inside it, and is gone once all its rows are deleted.
    pub fn area_by_its_rows(&self, area: Area) -> Option<Area> {
        if area.height() == MAX_ROW {
            return Some(area);
        }
        let first = self.nearest_row(area.first.row);
        let last = match area.last.row {
            MAX_ROW if area.height() > 1 => MAX_ROW,
            last => self.row(last).unwrap_or(self.nearest_row(last) - 1),
        };
        (first <= last).then(|| area.with_rows(first, last))
    }

    /// As `area`, but one that has the new rows' neighbour takes them in.
    pub fn grown_area(&self, area: Area) -> Option<Area> {
        let moved = self.area(area)?;
        match self.movement {
            Movement::Insert { after, count, neighbour: Some(neighbour), .. } if area.has_row(neighbour) => {
                Some(moved.with_rows(moved.first.row.min(after + 1), moved.last.row.max(after + count)))
            }
            _ => Some(moved),
        }
    }

    /// As `grown_area`, but a total that is added below what is printed is printed too.
    pub fn printed_area(&self, area: Area) -> Option<Area> {
        match self.movement {
            Movement::Insert { after, count, .. } if area.last.row == after => {
                Some(area.with_rows(area.first.row, after + count))
            }
            _ => self.grown_area(area),
        }
    }

    /// The formula with its references moved, or nothing if none moves. `home` is the sheet that it belongs to.
    pub fn formula(
        &self,
        book: &Book<'_>,
        text: &str,
        home: Option<usize>,
        relative: RelativeRows,
    ) -> Result<Option<FollowedFormula>, EditProblem> {
        let tokens = tokens(text);
        self.refuse_address_in_text(book, &tokens, home)?;
        let mut splices = Splices::default();
        let mut is_broken = false;
        for token in &tokens {
            let TokenKind::Reference(reference) = &token.kind else { continue };
            let area = reference.area();
            match book.sheets_named(reference.sheet, home) {
                Sheets::One(sheet) if sheet == self.sheet => {}
                Sheets::Several(first, last)
                    if (first..=last).contains(&self.sheet) && self.area(area) != Some(area) =>
                {
                    let written = &text[token.span.clone()];
                    return Err(EditProblem::Unsafe(format!("{written} reads the same rows of several sheets")));
                }
                _ => continue,
            }
            let moved = self.moved_area(reference, relative);
            if moved != Some(area) {
                is_broken |= moved.is_none();
                splices.replace(
                    reference.span.clone(),
                    moved.map_or("#REF!".to_owned(), |moved| with_rows(reference, moved)),
                );
            }
        }
        if splices.is_empty() {
            return Ok(None);
        }
        Ok(splices.applied_to(text).ok().map(|text| FollowedFormula { text, is_broken }))
    }

    fn moved_area(&self, reference: &Reference<'_>, relative: RelativeRows) -> Option<Area> {
        let area = reference.area();
        let is_fixed = |row: Option<Coordinate>| row.is_none_or(|row| row.is_fixed);
        let fixed = (is_fixed(reference.start.row), is_fixed(reference.end.unwrap_or(reference.start).row));
        match (relative, fixed) {
            // A running sum such as `A$2:A9` ends in its own row, and spans the table only because that is the last.
            (RelativeRows::OwnCell, (true, false)) => self.area_by_its_rows(area),
            (RelativeRows::OwnCell, _) | (_, (true, true)) => self.area(area),
            (RelativeRows::EachReader, _) => Some(area),
            (RelativeRows::FirstCell(distance), _) => self.area(area).or_else(|| {
                let moved = |row: u32| (i64::from(row) + distance - 1).rem_euclid(MAX_ROW.into()) as u32 + 1;
                Some(area.with_rows(moved(area.first.row), moved(area.last.row)))
            }),
        }
    }

    /// Nothing moves an address that INDIRECT has in a string, so it would name other cells afterwards.
    fn refuse_address_in_text(
        &self,
        book: &Book<'_>,
        tokens: &[Token<'_>],
        home: Option<usize>,
    ) -> Result<(), EditProblem> {
        let is_indirect = |token: &Token<'_>| matches!(token.kind, TokenKind::Function(name) if name.eq_ignore_ascii_case("INDIRECT"));
        if !tokens.iter().any(is_indirect) {
            return Ok(());
        }
        for token in tokens {
            let TokenKind::Text(text) = token.kind else { continue };
            // The sheet's name may come from another cell, as in A1&"!B5".
            let (sheet, address) =
                text.rsplit_once('!').map_or((None, text), |(sheet, address)| (Some(sheet), address));
            let is_any_sheet = sheet.is_some_and(|sheet| sheet.trim_matches('\'').is_empty());
            let may_be_this_sheet = is_any_sheet || book.sheets_named(sheet, home) == Sheets::One(self.sheet);
            if may_be_this_sheet
                && references(address).iter().any(|cells| self.area(cells.area()) != Some(cells.area()))
            {
                return Err(EditProblem::Unsafe(format!("INDIRECT has the address {text:?} in a string")));
            }
        }
        Ok(())
    }
}

/// Whether an area is all the data of some of a table's columns, with or without the header.
fn spans(area: Area, table: Area) -> bool {
    table.encloses(area)
        && area.height() > 1
        && area.first.row <= table.first.row + 1
        && area.last.row == table.last.row
}

/// A reference's address with the rows of `area`, and its own columns and dollars.
pub fn with_rows(reference: &Reference<'_>, area: Area) -> String {
    let (mut start, mut end) = (reference.start, reference.end.unwrap_or(reference.start));
    if let (Some(start), Some(end)) = (&mut start.row, &mut end.row) {
        let (top, bottom) = if start.number <= end.number { (start, end) } else { (end, start) };
        (top.number, bottom.number) = (area.first.row, area.last.row);
    }
    if reference.end.is_none() && area.height() == 1 { start.to_string() } else { format!("{start}:{end}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(movement: Movement, cases: &[(&str, Option<&str>)]) {
        let shift = RowShift { sheet: 0, movement };
        for (area, expected) in cases {
            assert_eq!(shift.area(Area::parse(area).unwrap()), expected.and_then(Area::parse), "{area}");
        }
    }

    #[test]
    fn an_area_grows_only_with_rows_inside_it_or_with_its_table() {
        let growing_lists = vec![Area::parse("F1:G5").unwrap()];
        check(
            Movement::Insert { after: 5, count: 2, neighbour: None, growing_lists },
            &[
                ("A2:A5", Some("A2:A5")),
                ("A2:A6", Some("A2:A8")),
                ("A6", Some("A8")),
                ("A:A", Some("A:A")),
                ("A6:A1048576", Some("A8:A1048576")),
                ("G2:G5", Some("G2:G7")),
                ("G3:G5", Some("G3:G5")),
            ],
        );
    }

    #[test]
    fn an_area_keeps_the_rows_that_are_not_deleted() {
        check(
            Movement::Delete { first: 1, last: 2 },
            &[("A1:A2", None), ("A2:A5", Some("A1:A3")), ("A:A", Some("A:A")), ("A1048576", Some("A1048574"))],
        );
        check(
            Movement::Delete { first: 4, last: 5 },
            &[("A2:A4", Some("A2:A3")), ("A2:A9", Some("A2:A7")), ("A5", None)],
        );
    }
}
