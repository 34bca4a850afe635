//! The cells of an ODS. The file stores what each cell shows, so no format has to be applied.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::address::{Address, Area, MAX_COLUMN};
use super::cell_format::{CellFormat, NumberKind, days_in, days_of};
use super::formula::Formula;
use super::xml_stream::{Attributes, Piece, walk, walk_with_ranges};
use super::{Cell, Comment, SheetBuilder, SheetName, SheetSource, Value, Workbook};
use crate::reader::package::Package;

const CONTENT: &str = "content.xml";
const MAX_SPACES: usize = 100;
const FASTEST_COMPRESSION: i32 = 1;

/// All the sheets are in one part, which may be too large to hold, and can be unpacked only from its start. So each
/// sheet's XML is packed again on its own.
struct Ods {
    packed_sheets: Vec<Vec<u8>>,
}

pub fn open(bytes: &[u8]) -> io::Result<Workbook<'_>> {
    let package = Package::open(bytes)?;
    let (sheets, ranges) = package.stream(CONTENT, list_sheets)?;
    let packed_sheets = package.stream(CONTENT, |content| pack_each(content, &ranges))?;
    Ok(Workbook { sheets, source: Box::new(Ods { packed_sheets }) })
}

/// The sheets, and where the XML of each one is.
fn list_sheets(content: &mut dyn BufRead) -> io::Result<(Vec<SheetName>, Vec<Range<usize>>)> {
    let (mut sheets, mut ranges) = (Vec::new(), Vec::new());
    let mut hiding_styles = HashSet::new();
    let mut style = String::new();
    // A drawing on a sheet may hold a table too.
    let mut open_tables = Vec::new();
    walk_with_ranges(content, |piece, range| {
        match piece {
            Piece::Start("style", attributes) => style = attributes.text("name").unwrap_or_default().into_owned(),
            Piece::Start("table-properties", table) if table.text("display").as_deref() == Some("false") => {
                hiding_styles.insert(style.clone());
            }
            Piece::Start("table", table) => {
                if open_tables.is_empty() {
                    let is_hidden = hiding_styles.contains(table.text("style-name").unwrap_or_default().as_ref());
                    sheets.push(SheetName { name: table.text("name").unwrap_or_default().into_owned(), is_hidden });
                }
                open_tables.push(range.start);
            }
            Piece::End("table") => {
                if let Some(start) = open_tables.pop()
                    && open_tables.is_empty()
                {
                    ranges.push(start..range.end);
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok((sheets, ranges))
}

fn pack_each(content: &mut dyn BufRead, ranges: &[Range<usize>]) -> io::Result<Vec<Vec<u8>>> {
    let mut packed = Vec::new();
    let mut position = 0;
    for range in ranges {
        io::copy(&mut Read::take(&mut *content, (range.start - position) as u64), &mut io::sink())?;
        packed.push(zstd::encode_all(Read::take(&mut *content, range.len() as u64), FASTEST_COMPRESSION)?);
        position = range.end;
    }
    Ok(packed)
}

impl SheetSource for Ods {
    fn read(&mut self, index: usize, builder: &mut SheetBuilder) -> io::Result<()> {
        let mut xml = BufReader::new(zstd::Decoder::with_buffer(self.packed_sheets[index].as_slice())?);
        let mut reader = SheetReader { next: Address { row: 1, column: 1 }, ..SheetReader::default() };
        walk(&mut xml, |piece| reader.feed(piece, builder))
    }
}

#[derive(Default)]
struct SheetReader {
    next: Address,
    columns_described: u32,
    row_repeats: u32,
    row_cells: Vec<Cell>,
    cell: OpenCell,
    /// The names of the open elements from a comment or a drawing inwards. It is empty outside them.
    aside_path: Vec<String>,
    aside: String,
    paragraph_depth: usize,
    general: Rc<CellFormat>,
}

#[derive(Default)]
struct OpenCell {
    repeats: u32,
    value: Value,
    kind: NumberKind,
    is_error: bool,
    formula: Option<String>,
    shown: String,
}

impl SheetReader {
    fn feed(&mut self, piece: Piece<'_>, builder: &mut SheetBuilder) -> io::Result<()> {
        let is_in_aside = !self.aside_path.is_empty();
        let text = if is_in_aside { &mut self.aside } else { &mut self.cell.shown };
        match piece {
            Piece::Text(more) if self.paragraph_depth > 0 => *text += more,
            Piece::Start("p" | "h", _) => self.paragraph_depth += 1,
            Piece::End("p" | "h") => {
                self.paragraph_depth = self.paragraph_depth.saturating_sub(1);
                text.push('\n');
            }
            Piece::Start("s", spaces) => *text += &" ".repeat(spaces.parsed("c").unwrap_or(1).min(MAX_SPACES)),
            Piece::Start("tab", _) => text.push('\t'),
            Piece::Start("line-break", _) => text.push('\n'),
            Piece::End("s" | "tab" | "line-break") | Piece::Text(_) => {}
            Piece::Start(name, _) if is_in_aside => self.aside_path.push(name.to_owned()),
            Piece::End(_) if is_in_aside => self.end_aside_element(builder),
            Piece::Start("table-column", columns) => self.describe_columns(columns, builder),
            Piece::Start("table-row", row) => self.begin_row(row, builder),
            Piece::End("table-row") => return self.end_row(builder),
            Piece::Start("table-cell" | "covered-table-cell", cell) => self.begin_cell(cell, builder),
            Piece::End("table-cell" | "covered-table-cell") => self.end_cell(),
            // Whatever else a cell holds outside its paragraphs is a comment or a drawing that is anchored to it.
            Piece::Start(name, _) if name == "shapes" || (self.cell.repeats > 0 && self.paragraph_depth == 0) => {
                self.aside_path.push(name.to_owned());
            }
            Piece::Start(..) | Piece::End(_) => {}
        }
        Ok(())
    }

    fn end_aside_element(&mut self, builder: &mut SheetBuilder) {
        let name = self.aside_path.pop();
        if self.aside_path.is_empty() {
            let text = mem::take(&mut self.aside);
            match name.as_deref() {
                Some("annotation") => builder.sheet.comments.push(Comment { cell: self.next, text }),
                _ => builder.sheet.drawings.push(text),
            }
        }
    }

    fn describe_columns(&mut self, columns: Attributes<'_>, builder: &mut SheetBuilder) {
        let first = self.columns_described.saturating_add(1);
        self.columns_described = self.columns_described.saturating_add(count(columns, "number-columns-repeated"));
        if is_hidden(columns) {
            builder.sheet.hidden_columns.push(first..=self.columns_described);
        }
    }

    fn begin_row(&mut self, row: Attributes<'_>, builder: &mut SheetBuilder) {
        self.row_repeats = count(row, "number-rows-repeated");
        if is_hidden(row) {
            builder.sheet.hidden_rows.push(self.next.row..=self.next.row.saturating_add(self.row_repeats - 1));
        }
    }

    fn end_row(&mut self, builder: &mut SheetBuilder) -> io::Result<()> {
        let next_row = self.next.row.saturating_add(self.row_repeats);
        if !self.row_cells.is_empty() {
            for row in self.next.row..next_row {
                for cell in &self.row_cells {
                    builder.add(row, cell.clone())?;
                }
            }
        }
        self.row_cells.clear();
        self.next = Address { row: next_row, column: 1 };
        Ok(())
    }

    fn begin_cell(&mut self, cell: Attributes<'_>, builder: &mut SheetBuilder) {
        let last = Address {
            row: self.next.row.saturating_add(count(cell, "number-rows-spanned") - 1),
            column: self.next.column.saturating_add(count(cell, "number-columns-spanned") - 1),
        };
        if last != self.next {
            builder.sheet.merges.push(Area { first: self.next, last });
        }
        let (value, kind) = stored_value(cell);
        self.cell = OpenCell {
            repeats: count(cell, "number-columns-repeated"),
            value,
            kind,
            is_error: cell.values("value-type").any(|value_type| value_type == "error"),
            formula: cell.text("formula").map(|formula| in_excels_notation(&formula)),
            shown: String::new(),
        };
    }

    fn end_cell(&mut self) {
        let OpenCell { repeats, value, kind, is_error, formula, shown } = mem::take(&mut self.cell);
        let shown = shown.trim_end_matches('\n');
        let mut format = self.general.clone();
        let value = match value {
            _ if is_error => Value::Error(shown.into()),
            Value::Empty | Value::Text(_) if !shown.is_empty() => Value::Text(shown.into()),
            Value::Number(number) => {
                if shown != number.to_string() || kind != NumberKind::Quantity {
                    format = Rc::new(CellFormat::of_stored_text(shown.to_owned(), kind));
                }
                Value::Number(number)
            }
            _ => value,
        };
        let next_column = self.next.column.saturating_add(repeats);
        if value != Value::Empty || formula.is_some() {
            for column in self.next.column..next_column.min(MAX_COLUMN + 2) {
                let origin = Address { row: self.next.row, column };
                let formula = formula.clone().map(|text| Rc::new(Formula { text, origin }));
                self.row_cells.push(Cell { column, value: value.clone(), format: format.clone(), formula });
            }
        }
        self.next.column = next_column;
    }
}

fn count(attributes: Attributes<'_>, name: &str) -> u32 {
    attributes.parsed(name).unwrap_or(1).max(1)
}

fn is_hidden(attributes: Attributes<'_>) -> bool {
    attributes.text("visibility").is_some_and(|visibility| visibility != "visible")
}

fn stored_value(cell: Attributes<'_>) -> (Value, NumberKind) {
    if let Some(number) = cell.parsed::<f64>("value").filter(|number| number.is_finite()) {
        (Value::Number(number), NumberKind::Quantity)
    } else if let Some(time) = cell.parsed::<DateTime>("date-value") {
        (Value::Number(days_of(time)), NumberKind::Date)
    } else if let Some(duration) = cell.parsed::<SignedDuration>("time-value") {
        (Value::Number(days_in(duration)), NumberKind::Time)
    } else if let Some(truth) = cell.parsed("boolean-value") {
        (Value::Bool(truth), NumberKind::Quantity)
    } else if let Some(text) = cell.text("string-value") {
        (Value::Text(text.into()), NumberKind::Quantity)
    } else {
        (Value::Empty, NumberKind::Quantity)
    }
}

/// Turns `of:=SUM([$Sheet.A1:.A3])` into `SUM(Sheet!A1:A3)`, so that one notation serves every workbook.
fn in_excels_notation(formula: &str) -> String {
    let formula = formula.split_once('=').map_or(formula, |(_, formula)| formula);
    let mut text = String::new();
    let mut open_quote = None;
    let mut is_in_reference = false;
    let mut previous = ' ';
    for character in formula.chars() {
        match character {
            _ if open_quote.is_some() => {
                text.push(character);
                open_quote.take_if(|quote| *quote == character);
            }
            '"' | '\'' => {
                text.push(character);
                open_quote = Some(character);
            }
            '[' | ']' => is_in_reference = character == '[',
            '$' | '.' if is_in_reference && matches!(previous, '[' | ':') => {}
            '.' if is_in_reference => text.push('!'),
            _ => text.push(character),
        }
        previous = character;
    }
    text
}
