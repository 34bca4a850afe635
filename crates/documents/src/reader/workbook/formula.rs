//! The references in a formula, and what they become where the formula is copied to.

use std::ops::Range;

use super::address::{Address, Area, Coordinate, Corner, MAX_COLUMN, MAX_ROW};

/// A formula, without its `=`. A workbook stores one that is filled down only once, for one of its cells.
pub struct Formula {
    pub text: String,
    /// The cell for which `text` is written.
    pub origin: Address,
}

/// A reference to cells by their address.
pub struct Reference<'a> {
    /// What stands before its `!`, as it is written.
    pub sheet: Option<&'a str>,
    /// Where in the formula its address is.
    pub span: Range<usize>,
    pub start: Corner,
    pub end: Option<Corner>,
}

impl Reference<'_> {
    pub fn area(&self) -> Area {
        Area::between(self.start, self.end.unwrap_or(self.start))
    }
}

impl Formula {
    /// The formula as it reads in a cell that shares it.
    pub fn text_at(&self, cell: Address) -> String {
        if cell == self.origin {
            return self.text.clone();
        }
        let mut text = String::new();
        let mut copied_to = 0;
        for reference in references(&self.text) {
            text += &self.text[copied_to..reference.span.start];
            text += &self.copied_reference(&reference, cell);
            copied_to = reference.span.end;
        }
        text + &self.text[copied_to..]
    }

    fn copied_reference(&self, reference: &Reference<'_>, cell: Address) -> String {
        let start = self.copied_corner(reference.start, cell);
        match reference.end {
            Some(end) => format!("{start}:{}", self.copied_corner(end, cell)),
            None => start.to_string(),
        }
    }

    fn copied_corner(&self, corner: Corner, cell: Address) -> Corner {
        Corner {
            column: corner.column.map(|column| moved(column, self.origin.column, cell.column, MAX_COLUMN)),
            row: corner.row.map(|row| moved(row, self.origin.row, cell.row, MAX_ROW)),
        }
    }
}

/// A reference that leaves a sheet at one edge comes back in at the other, as it does in Excel's shared formulas.
fn moved(coordinate: Coordinate, from: u32, to: u32, max: u32) -> Coordinate {
    if coordinate.is_fixed {
        return coordinate;
    }
    let index = i64::from(coordinate.number) - 1 + i64::from(to) - i64::from(from);
    Coordinate { number: index.rem_euclid(max.into()) as u32 + 1, ..coordinate }
}

/// The references of a formula, in order. Strings, names, functions and the columns of tables are passed over.
pub fn references(formula: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut sheet = None;
    // Where the present run of words, quotes and brackets began. It is a sheet's name if a `!` ends it.
    let mut name_start = 0;
    let mut at = 0;
    while let Some(character) = formula[at..].chars().next() {
        match character {
            '"' | '\'' => at = after_quoted(formula, at, character),
            '[' => at = after_brackets(formula, at),
            '!' => {
                sheet = Some(&formula[name_start..at]);
                at += 1;
                name_start = at;
            }
            _ if is_word_character(character) => match reference_at(formula, at, sheet) {
                Some(reference) => {
                    at = reference.span.end;
                    found.push(reference);
                }
                None => at = after_word(formula, at),
            },
            // A colon also joins the first and the last of several sheets.
            ':' => at += 1,
            _ => {
                sheet = None;
                at += character.len_utf8();
                name_start = at;
            }
        }
    }
    found
}

fn reference_at<'a>(formula: &'a str, at: usize, sheet: Option<&'a str>) -> Option<Reference<'a>> {
    let (start, start_ends) = corner_at(formula, at)?;
    if formula[start_ends..].starts_with(':')
        && let Some((end, ends)) = corner_at(formula, start_ends + 1)
        && (start.row.is_some(), start.column.is_some()) == (end.row.is_some(), end.column.is_some())
    {
        return Some(Reference { sheet, span: at..ends, start, end: Some(end) });
    }
    start.address()?;
    Some(Reference { sheet, span: at..start_ends, start, end: None })
}

/// A word such as `LOG10` is an address only if it is not the name of a function, a sheet or a table.
fn corner_at(formula: &str, at: usize) -> Option<(Corner, usize)> {
    let end = after_word(formula, at);
    if formula[end..].starts_with(['(', '!', '[']) { None } else { Some((Corner::parse(&formula[at..end])?, end)) }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || !character.is_ascii() || matches!(character, '$' | '_' | '.' | '\\' | '?')
}

fn after_word(formula: &str, start: usize) -> usize {
    formula[start..].find(|character| !is_word_character(character)).map_or(formula.len(), |length| start + length)
}

/// A doubled quote needs no care: it reads as the end of one quotation and the start of the next.
fn after_quoted(formula: &str, start: usize, quote: char) -> usize {
    formula[start + 1..].find(quote).map_or(formula.len(), |length| start + length + 2)
}

fn after_brackets(formula: &str, start: usize) -> usize {
    let mut depth = 0;
    let mut characters = formula[start..].char_indices();
    while let Some((offset, character)) = characters.next() {
        match character {
            // In the name of a table's column, this escapes the next character.
            '\'' => {
                characters.next();
            }
            '[' => depth += 1,
            ']' if depth == 1 => return start + offset + 1,
            ']' => depth -= 1,
            _ => {}
        }
    }
    formula.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The formula is copied from B2 to C4.
    #[track_caller]
    fn check(text: &str, expected: &str) {
        let formula = Formula { text: text.to_owned(), origin: Address { row: 2, column: 2 } };
        assert_eq!(formula.text_at(Address { row: 4, column: 3 }), expected);
    }

    #[test]
    fn a_copy_moves_what_has_no_dollar() {
        check("A1+$A1+A$1+$A$1", "B3+$A3+B$1+$A$1");
        check("SUM(A1:B2,A:B,1:$2)", "SUM(B3:C4,B:C,3:$2)");
        check("A1:INDEX(A:A,5)", "B3:INDEX(B:B,5)");
        check("매출!A1+'Q1 ''A1'!A1+[1]Q1!A1+Jan:Feb!A1", "매출!B3+'Q1 ''A1'!B3+[1]Q1!B3+Jan:Feb!B3");
    }

    #[test]
    fn a_copy_leaves_what_only_looks_like_an_address() {
        for text in [r#""A1 ""B2""""#, "LOG10(5)", "1.5E10", "표1[[#This Row],[A1']]]", "단가A1", "TAX_A1", "#DIV/0!"]
        {
            check(text, text);
        }
    }

    #[test]
    fn a_reference_knows_its_sheet() {
        let found = references("A1+'내 표'!B2:C3*SUM(Jan:Feb!D4,E5)");
        let sheets = Vec::from_iter(found.iter().map(|reference| reference.sheet));
        assert_eq!(sheets, [None, Some("'내 표'"), Some("Jan:Feb"), None]);
    }
}
