//! The cells of a sheet in an XLSX, from the pieces of their XML.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use jiff::civil::DateTime;

use super::Value;
use super::address::Address;
use super::cell_format::days_of;
use super::formula::Formula;
use super::rich_text::{Marks, RichText, unescaped};
use super::xlsx::Xlsx;
use super::xml_stream::{Attributes, Piece};

pub struct StoredCell {
    pub address: Address,
    pub style: u32,
    pub value: Value,
    pub formula: Option<Rc<Formula>>,
    /// The index of its text among the shared strings.
    pub string: Option<u32>,
    /// Whether its number was stored as a date in ISO form, and so is one whatever its style.
    pub is_iso_date: bool,
}

#[derive(Default)]
pub struct CellReader {
    /// The cell that is being read. A file may leave out the address of one that follows the last.
    address: Address,
    is_in_cell: bool,
    cell_type: CellType,
    style: u32,
    /// The text of the element that is being read, if that is a value or a formula.
    text: Option<String>,
    stored: Option<String>,
    inline: RichText,
    formula: Option<Rc<Formula>>,
    /// The index under which the formula that is being read is shared.
    shared_index: Option<u32>,
    shared_formulas: HashMap<u32, Rc<Formula>>,
}

#[derive(Clone, Copy, Default)]
enum CellType {
    #[default]
    Number,
    SharedString,
    Text,
    Bool,
    Error,
    Date,
}

impl CellReader {
    pub fn new(marks: Marks) -> Self {
        Self { inline: RichText::new(marks), ..Self::default() }
    }

    pub fn is_in_cell(&self) -> bool {
        self.is_in_cell
    }

    /// Gives the row's number.
    pub fn begin_row(&mut self, row: Attributes<'_>) -> u32 {
        let number = row.parsed("r").unwrap_or(self.address.row.saturating_add(1));
        self.address = Address { row: number, column: 0 };
        number
    }

    pub fn begin_cell(&mut self, cell: Attributes<'_>) {
        let next = Address { column: self.address.column.saturating_add(1), ..self.address };
        self.address = cell.text("r").and_then(|address| Address::parse(&address)).unwrap_or(next);
        self.is_in_cell = true;
        self.stored = None;
        self.style = cell.parsed("s").unwrap_or_default();
        self.cell_type = match cell.text("t").as_deref() {
            Some("s") => CellType::SharedString,
            Some("str" | "inlineStr") => CellType::Text,
            Some("b") => CellType::Bool,
            Some("e") => CellType::Error,
            Some("d") => CellType::Date,
            _ => CellType::Number,
        };
    }

    /// Takes a piece from inside a cell.
    pub fn feed(&mut self, piece: Piece<'_>) {
        match piece {
            Piece::Start("v", _) => self.text = Some(String::new()),
            Piece::End("v") => self.stored = self.text.take(),
            Piece::Start("f", formula) => {
                self.shared_index = formula.parsed("si");
                self.text = Some(String::new());
            }
            Piece::End("f") => self.end_formula(),
            Piece::Text(more) if let Some(text) = &mut self.text => *text += more,
            _ => self.inline.feed(&piece),
        }
    }

    fn end_formula(&mut self) {
        let text = self.text.take().unwrap_or_default();
        if text.is_empty() {
            self.formula = self.shared_index.and_then(|index| self.shared_formulas.get(&index).cloned());
            return;
        }
        // A shared formula is written for the cell that holds it, which need not be the first of its range.
        let formula = Rc::new(Formula { text: text.trim_start_matches('=').to_owned(), origin: self.address });
        if let Some(index) = self.shared_index {
            self.shared_formulas.insert(index, formula.clone());
        }
        self.formula = Some(formula);
    }

    pub fn end_cell(&mut self, workbook: &Xlsx<'_>) -> io::Result<StoredCell> {
        self.is_in_cell = false;
        let formula = self.formula.take();
        let inline = self.inline.take();
        let mut string = None;
        let mut is_iso_date = false;
        let value = match (self.stored.take(), self.cell_type) {
            _ if !inline.is_empty() => Value::Text(inline.into()),
            (Some(text), CellType::Text) => Value::Text(unescaped(&text).into()),
            (None, _) => Value::Empty,
            (Some(text), _) if text.trim().is_empty() => Value::Empty,
            (Some(text), CellType::SharedString) => {
                string = text.trim().parse().ok();
                match string.and_then(|index: u32| workbook.strings.get(index as usize)) {
                    Some(text) => Value::Text(text.clone()),
                    None => return Err(io::Error::other(format!("the text of {} is missing", self.address))),
                }
            }
            (Some(text), CellType::Bool) => Value::Bool(text == "1" || text == "true"),
            (Some(text), CellType::Error) => Value::Error(text.into()),
            (Some(text), CellType::Date) => match text.trim_end_matches('Z').parse::<DateTime>() {
                Ok(time) => {
                    is_iso_date = true;
                    Value::Number(days_of(time))
                }
                Err(_) => Value::Text(text.into()),
            },
            (Some(text), CellType::Number) => match text.trim().parse::<f64>() {
                Ok(0.0) if formula.is_some() && workbook.has_placeholder_zeros => Value::Empty,
                Ok(number) if number.is_finite() => Value::Number(number),
                _ => Value::Text(text.into()),
            },
        };
        Ok(StoredCell { address: self.address, style: self.style, value, formula, string, is_iso_date })
    }
}
