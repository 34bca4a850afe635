//! A formula as a person types it, checked and turned into what a file stores.

use onputer_base::text::abridge;

use super::book::{Book, Place, Sheets};
use super::engine;
use super::expansion::Expansion;
use super::functions::Function;
use crate::EditProblem;
use crate::reader::workbook::address::Address;
use crate::reader::workbook::formula_token::{Reference, Token, TokenKind, tokens, unquoted};
use crate::reader::workbook::no_such_sheet;

/// These are Excel's limits.
const MAX_FORMULA_CHARS: usize = 8192;
const MAX_STRING_CHARS: usize = 255;
const MAX_DEPTH: usize = 64;
/// Beside these there are only digits and TRUE and FALSE between tokens. A `;` stands only in a constant array.
const OPERATORS: &str = "+-*/^&%=<>(),.{};";

pub struct NewFormula {
    pub text: String,
    pub is_array: bool,
}

pub fn check(book: &Book<'_>, cell: Place, typed: &str) -> Result<NewFormula, EditProblem> {
    let refusal =
        |cause: String| EditProblem::Argument(format!("the formula {} is refused: {cause}", abridge(typed, 80)));
    let typed = typed.trim();
    let typed = typed.strip_prefix("{=").and_then(|array| array.strip_suffix('}')).unwrap_or(typed);
    let text = stored_text(book, cell, typed.strip_prefix('=').unwrap_or(typed)).map_err(refusal)?;
    let shape = engine::inspect(book.sheets.len(), cell, &Expansion::of(book, cell, &text).text).map_err(refusal)?;
    if shape.spills {
        let cause = "it gives several values; write it for the first cell, and give `at` as a range";
        return Err(refusal(cause.to_owned()));
    }
    Ok(NewFormula { text, is_array: shape.uses_arrays })
}

fn stored_text(book: &Book<'_>, cell: Place, typed: &str) -> Result<String, String> {
    if typed.trim().is_empty() || typed.chars().count() > MAX_FORMULA_CHARS {
        return Err(format!("it must have 1 to {MAX_FORMULA_CHARS} characters"));
    }
    let tokens = tokens(typed);
    let has_variables = tokens.iter().any(|token| {
        matches!(token.kind, TokenKind::Function(name) if matches!(Function::named(name).name(), "LET" | "LAMBDA"))
    });
    let mut text = String::new();
    let mut operators = String::new();
    let mut copied_to = 0;
    for Token { span, kind } in tokens {
        operators += &typed[copied_to..span.start];
        text += &typed[copied_to..span.start];
        copied_to = span.end;
        let written = &typed[span];
        text += &match kind {
            TokenKind::Reference(reference) => stored_reference(book, &reference)?,
            TokenKind::Function(name) if book.definition(name, Some(cell.sheet)).is_some() => name.to_owned(),
            TokenKind::Function(name) => Function::named(name)
                .stored_name()
                .ok_or_else(|| format!("{name} is no function that may be written"))?,
            TokenKind::Name { sheet, name } => match book.sheets_named(sheet, Some(cell.sheet)) {
                Sheets::One(scope) if book.definition(name, Some(scope)).is_some() => written.to_owned(),
                _ if book.table(name, cell).is_some() => format!("{name}[]"),
                _ if has_variables => format!("_xlpm.{}", name.trim_start_matches("_xlpm.")),
                _ => return Err(format!("the workbook defines no name {written}; a text needs \"quotes\"")),
            },
            TokenKind::Table { name, selector } => stored_table_reference(book, cell, name, selector)?,
            TokenKind::Text(string) if string.chars().count() > MAX_STRING_CHARS => {
                return Err(format!("a text in a formula has at most {MAX_STRING_CHARS} characters"));
            }
            TokenKind::Text(_) | TokenKind::Error(_) | TokenKind::RangeOperator => written.to_owned(),
        };
    }
    check_operators(&(operators + &typed[copied_to..]))?;
    Ok(text + &typed[copied_to..])
}

fn check_operators(operators: &str) -> Result<(), String> {
    let (mut depth, mut is_in_array) = (0_usize, false);
    for character in operators.chars() {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or("it closes a bracket that is not open")?,
            '{' | '}' => is_in_array = character == '{',
            ';' if !is_in_array => return Err("commas separate its arguments, not semicolons".to_owned()),
            _ if OPERATORS.contains(character) || character.is_ascii_alphanumeric() || character.is_whitespace() => {}
            _ => return Err(format!("{character} cannot stand there")),
        }
        if depth > MAX_DEPTH {
            return Err(format!("it has more than {MAX_DEPTH} brackets inside one another"));
        }
    }
    if depth > 0 { Err("it leaves a bracket open".to_owned()) } else { Ok(()) }
}

fn stored_reference(book: &Book<'_>, reference: &Reference<'_>) -> Result<String, String> {
    let address = match reference.end {
        Some(end) => format!("{}:{end}", reference.start),
        None => reference.start.to_string(),
    };
    let Some(prefix) = reference.sheet else { return Ok(address) };
    let names = match book.sheets_named(Some(prefix), None) {
        Sheets::One(sheet) => book.sheet_name(sheet).to_owned(),
        Sheets::Several(first, last) => format!("{}:{}", book.sheet_name(first), book.sheet_name(last)),
        Sheets::Elsewhere if prefix.contains('[') => return Err("it reads another workbook".to_owned()),
        Sheets::Elsewhere => {
            return Err(format!("the workbook {}", no_such_sheet(&book.sheet_names, &unquoted(prefix))));
        }
    };
    let is_a_word = names.starts_with(char::is_alphabetic) && names.chars().all(char::is_alphanumeric);
    // Excel also takes R1C1, and its parts, for addresses.
    let is_like_an_address =
        Address::parse(&names).is_some() || names.chars().all(|character| "RrCc0123456789".contains(character));
    if is_a_word && !is_like_an_address {
        Ok(format!("{names}!{address}"))
    } else {
        Ok(format!("'{}'!{address}", names.replace('\'', "''")))
    }
}

/// A file always names the table, and has `[#This Row]` where Excel shows `@`.
fn stored_table_reference(book: &Book<'_>, cell: Place, name: &str, selector: &str) -> Result<String, String> {
    let table = book.table(name, cell).ok_or_else(|| format!("{name}{selector} names no table"))?;
    let stored = match selector.strip_prefix("[@").and_then(|columns| columns.strip_suffix(']')) {
        Some("") => "[#This Row]".to_owned(),
        Some(columns) if columns.starts_with('[') => format!("[[#This Row],{columns}]"),
        Some(column) => format!("[[#This Row],[{column}]]"),
        None => selector.to_owned(),
    };
    if table.select(&stored, cell.address.row).is_none() {
        return Err(format!(
            "{selector} names no cells of table {}, which has {}",
            table.name,
            table.columns.join(", ")
        ));
    }
    Ok(format!("{}{stored}", table.name))
}
