//! A formula with its names and tables replaced by the cells that they stand for. That tells which cells it reads, and
//! is the only form that the engine is given.

use ssfmt::DateSystem;

use super::book::{Book, Place, SheetArea, Sheets};
use super::engine::sheet_name;
use super::functions::Function;
use crate::reader::workbook::address::{Address, Area, MAX_COLUMN, MAX_ROW};
use crate::reader::workbook::formula::Formula;
use crate::reader::workbook::formula_token::{Token, TokenKind, tokens};

/// Names may use names, and themselves.
const MAX_NAMES_IN_A_FORMULA: usize = 200;

#[derive(Default)]
pub struct Expansion {
    pub text: String,
    pub precedents: Vec<SheetArea>,
    /// Whether it may read any cell at all.
    pub reads_anything: bool,
    /// Whether it has something that the engine is not trusted with.
    pub is_unchecked: bool,
    pub is_volatile: bool,
    /// Whether its value changes when rows move.
    pub is_positional: bool,
    pub has_subtotal: bool,
    /// Whether it reads cells near those that it names, as OFFSET does.
    reads_nearby: bool,
    pub has_arrays: bool,
    pub is_unchecked_with_arrays: bool,
    pub has_criteria: bool,
    may_match_blanks: bool,
    names_met: usize,
}

/// The engine is not trusted with such a criterion. Unlike Excel, it takes neither a blank nor a number for "not this
/// text", and it passes over the blanks beyond the last cell that it was given.
pub fn may_match_blanks(criterion: &str) -> bool {
    matches!(criterion, "" | "=") || criterion.starts_with("<>")
}

impl Expansion {
    pub fn of(book: &Book<'_>, cell: Place, formula: &str) -> Self {
        let mut expansion = Self::default();
        expansion.add(book, cell, formula);
        if expansion.reads_nearby {
            expansion.precedents.iter_mut().for_each(|cells| cells.area = Area::WHOLE_SHEET);
        }
        expansion.is_unchecked |= expansion.has_criteria && expansion.may_match_blanks;
        let has_arrays = expansion.has_arrays || expansion.text.contains('{');
        expansion.is_unchecked |= has_arrays && expansion.is_unchecked_with_arrays;
        expansion
    }

    fn add(&mut self, book: &Book<'_>, cell: Place, formula: &str) {
        let mut copied_to = 0;
        // SUMIF reads as many cells of its last range as its first has.
        let mut first_range_of_sumif: Option<usize> = None;
        for Token { span, kind } in tokens(formula) {
            self.text += &formula[copied_to..span.start];
            copied_to = span.end;
            match kind {
                TokenKind::Reference(reference) => {
                    self.add_cells(book.sheets_named(reference.sheet, Some(cell.sheet)), reference.area());
                    if let Some(first) = first_range_of_sumif.filter(|_| formula[span.end..].starts_with(')')) {
                        self.add_resized_last_range(first);
                        first_range_of_sumif = None;
                    }
                }
                TokenKind::Function(written) => {
                    let function = Function::named(written);
                    if matches!(function.name(), "SUMIF" | "AVERAGEIF") {
                        first_range_of_sumif = Some(self.precedents.len());
                    }
                    self.add_function(book, cell, &function);
                }
                TokenKind::Name { sheet, name } => {
                    let scope = match book.sheets_named(sheet, Some(cell.sheet)) {
                        Sheets::One(scope) => book.definition(name, Some(scope)),
                        // This stands for the workbook itself.
                        _ if sheet == Some("[0]") => book.definition(name, None),
                        _ => None,
                    };
                    match scope {
                        Some(definition) => self.add_definition(book, cell, definition),
                        None => self.add_table(book, cell, name, "[]"),
                    }
                }
                TokenKind::Table { name, selector } => self.add_table(book, cell, name, selector),
                TokenKind::Error(error) => self.text += error,
                TokenKind::Text(text) => {
                    self.may_match_blanks |= may_match_blanks(text);
                    self.text += &formula[span];
                }
                TokenKind::RangeOperator => {
                    self.text.push(':');
                    (self.reads_nearby, self.is_unchecked) = (true, true);
                }
            }
        }
        self.text += &formula[copied_to..];
    }

    fn add_function(&mut self, book: &Book<'_>, cell: Place, function: &Function) {
        self.text += function.name_for_engine();
        self.has_arrays |= function.name() == "SUMPRODUCT";
        self.is_unchecked_with_arrays |= !function.is_checked_with_arrays();
        self.has_criteria |= function.takes_criteria();
        self.is_unchecked |= !function.is_checked(book.date_system == DateSystem::Date1900);
        self.is_volatile |= function.is_volatile();
        self.is_positional |= function.is_positional();
        self.has_subtotal |= function.name() == "SUBTOTAL";
        self.reads_nearby |= function.name() == "OFFSET";
        self.reads_anything |= function.name() == "INDIRECT";
        // A name may define a function, which may read cells of its own.
        if let Some(definition) = book.definition(function.name(), Some(cell.sheet)) {
            let length = self.text.len();
            self.add_definition(book, cell, definition);
            self.text.truncate(length);
        }
    }

    fn add_definition(&mut self, book: &Book<'_>, cell: Place, definition: &str) {
        self.names_met += 1;
        if self.names_met > MAX_NAMES_IN_A_FORMULA {
            self.reads_anything = true;
            return self.add_unknown();
        }
        // A name's references without a `$` are written for A1.
        let definition = Formula { text: definition.to_owned(), origin: Address { row: 1, column: 1 } };
        self.text.push('(');
        self.add(book, cell, &definition.text_at(cell.address));
        self.text.push(')');
    }

    fn add_table(&mut self, book: &Book<'_>, cell: Place, name: &str, selector: &str) {
        let table = book.table(name, cell);
        match table.and_then(|table| Some((table.sheet, table.select(selector, cell.address.row)?))) {
            Some((sheet, area)) => self.add_cells(Sheets::One(sheet), area),
            None => self.add_unknown(),
        }
    }

    fn add_cells(&mut self, sheets: Sheets, area: Area) {
        let (first, last) = match sheets {
            Sheets::One(sheet) => (sheet, sheet),
            Sheets::Several(first, last) => (first, last),
            Sheets::Elsewhere => return self.add_unknown(),
        };
        self.is_unchecked |= first != last;
        self.precedents.extend((first..=last).map(|sheet| SheetArea { sheet, area }));
        self.text += &format!("{}!{}", sheet_name(first), area.short_text());
    }

    fn add_resized_last_range(&mut self, first: usize) {
        if let (Some(first), Some(last)) = (self.precedents.get(first), self.precedents.last())
            && (last.area.height() < first.area.height() || last.area.width() < first.area.width())
        {
            let row = (last.area.first.row + first.area.height() - 1).min(MAX_ROW);
            let column = (last.area.first.column + first.area.width() - 1).min(MAX_COLUMN);
            let resized = Area { first: last.area.first, last: Address { row, column } };
            self.precedents.push(SheetArea { sheet: last.sheet, area: resized });
        }
    }

    /// A name that means nothing stands in, so that the formula still parses.
    fn add_unknown(&mut self) {
        self.is_unchecked = true;
        self.text += "unknown";
    }
}
