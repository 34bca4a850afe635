//! What a formula names: cells, functions, names and tables. Numbers and operators are passed over.

use std::ops::Range;

use super::address::{Address, Area, Corner};

const ERROR_VALUES: [&str; 7] = ["#REF!", "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#VALUE!"];

pub struct Token<'a> {
    /// Where in the formula it is, with its sheet.
    pub span: Range<usize>,
    pub kind: TokenKind<'a>,
}

pub enum TokenKind<'a> {
    Reference(Reference<'a>),
    Function(&'a str),
    Name {
        sheet: Option<&'a str>,
        name: &'a str,
    },
    /// `selector` has its brackets. Inside a table, its `name` may be empty.
    Table {
        name: &'a str,
        selector: &'a str,
    },
    /// What stands between the quotes of a string.
    Text(&'a str),
    Error(&'a str),
    /// A colon that is not part of a reference, as in `A1:INDEX(A:A,5)`.
    RangeOperator,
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

pub fn tokens(formula: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(character) = formula[at..].chars().next() {
        let (end, kind) = match character {
            '"' => {
                let end = after_quoted(formula, at, '"');
                let text = &formula[at + 1..end];
                (end, Some(TokenKind::Text(text.strip_suffix('"').unwrap_or(text))))
            }
            ':' => (at + 1, Some(TokenKind::RangeOperator)),
            _ => match end_of_sheet(formula, at) {
                Some(end) => operand_at(formula, end + 1, Some(&formula[at..end])),
                None => operand_at(formula, at, None),
            },
        };
        found.extend(kind.map(|kind| Token { span: at..end, kind }));
        at = end.max(at + character.len_utf8());
    }
    found
}

/// The references of a formula, in order.
pub fn references(formula: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    for token in tokens(formula) {
        if let TokenKind::Reference(reference) = token.kind {
            found.push(reference);
        }
    }
    found
}

/// A sheet's name without the quotes that a formula may have around it.
pub fn unquoted(name: &str) -> String {
    match name.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(quoted) => quoted.replace("''", "'"),
        None => name.to_owned(),
    }
}

/// Where the `!` is, if what starts at `start` is a sheet: `매출`, `'Q1 매출'`, `[1]매출` or `Jan:Feb`.
fn end_of_sheet(formula: &str, start: usize) -> Option<usize> {
    let after_name = |at: usize| match formula[at..].chars().next() {
        Some('\'') => after_quoted(formula, at, '\''),
        Some('[') => after_word(formula, after_brackets(formula, at)),
        _ => after_word(formula, at),
    };
    let mut end = after_name(start);
    if end > start && formula[end..].starts_with(':') && Address::parse(&formula[start..end]).is_none() {
        end = after_name(end + 1);
    }
    if end > start && formula[end..].starts_with('!') { Some(end) } else { None }
}

/// Gives where what starts at `at` ends, and what it is.
fn operand_at<'a>(formula: &'a str, at: usize, sheet: Option<&'a str>) -> (usize, Option<TokenKind<'a>>) {
    if let Some(error) = ERROR_VALUES.iter().find(|error| formula[at..].starts_with(**error)) {
        // The address of a cell on a deleted sheet stays behind the error.
        let end = at + error.len();
        let end = reference_at(formula, end, None).map_or(end, |reference| reference.span.end);
        return (end, Some(TokenKind::Error(error)));
    }
    if let Some(reference) = reference_at(formula, at, sheet) {
        return (reference.span.end, Some(TokenKind::Reference(reference)));
    }
    let end = after_word(formula, at);
    let word = &formula[at..end];
    if formula[end..].starts_with('[') {
        let closed = after_brackets(formula, end);
        return (closed, Some(TokenKind::Table { name: word, selector: &formula[end..closed] }));
    }
    if word.is_empty() || word.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        (end, None)
    } else if formula[end..].starts_with('(') {
        (end, Some(TokenKind::Function(word)))
    } else if word.eq_ignore_ascii_case("TRUE") || word.eq_ignore_ascii_case("FALSE") {
        (end, None)
    } else {
        (end, Some(TokenKind::Name { sheet, name: word }))
    }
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

/// A quote inside a quotation is doubled.
fn after_quoted(formula: &str, start: usize, quote: char) -> usize {
    let mut at = start;
    while formula[at..].starts_with(quote) {
        at = formula[at + 1..].find(quote).map_or(formula.len(), |length| at + length + 2);
    }
    at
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

    #[track_caller]
    fn check(formula: &str, expected: &[&str]) {
        let described = |token: &Token<'_>| match &token.kind {
            TokenKind::Reference(reference) => format!("cells {} {}", reference.sheet.unwrap_or("-"), reference.area()),
            TokenKind::Function(name) => format!("function {name}"),
            TokenKind::Name { sheet, name } => format!("name {} {name}", sheet.unwrap_or("-")),
            TokenKind::Table { name, selector } => format!("table {name} {selector}"),
            TokenKind::Text(text) => format!("text {text}"),
            TokenKind::Error(error) => format!("error {error}"),
            TokenKind::RangeOperator => "to".to_owned(),
        };
        assert_eq!(Vec::from_iter(tokens(formula).iter().map(described)), expected);
    }

    #[test]
    fn a_reference_knows_its_sheet() {
        check("A1+'내 ''표'!B2:C3", &["cells - A1:A1", "cells '내 ''표' B2:C3"]);
        check("Jan:Feb!D4,[1]Q1!E5", &["cells Jan:Feb D4:D4", "cells [1]Q1 E5:E5"]);
        check("표!A1:표!B2", &["cells 표 A1:A1", "to", "cells 표 B2:B2"]);
    }

    #[test]
    fn what_is_no_reference_is_told_apart() {
        check("LOG10(단가)*1.5E+3*TRUE", &["function LOG10", "name - 단가"]);
        check("표1[[#This Row],[a']]]&[b]", &["table 표1 [[#This Row],[a']]]", "table  [b]"]);
        check(r#""A1""B2"&매출!#REF!&#REF!A1&#N/A"#, &[r#"text A1""B2"#, "error #REF!", "error #REF!", "error #N/A"]);
    }

    #[test]
    fn a_formula_that_is_cut_off_ends() {
        check("'가", &["name - 가"]);
        check("\"", &["text "]);
        check("표![가", &["table  [가"]);
    }
}
