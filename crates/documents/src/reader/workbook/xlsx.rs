//! The cells of an XLSX.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use jiff::civil::DateTime;
use ssfmt::DateSystem;

use super::address::{Address, Area};
use super::cell_format::{CellFormat, NumberKind, StyleRecord, StyleRecords, Styles, days_of};
use super::formula::Formula;
use super::rich_text::{RichText, unescaped};
use super::xml_stream::{Attributes, Piece, walk};
use super::{Cell, SheetBuilder, SheetName, SheetSource, Value, Workbook, xlsx_annotations};
use crate::reader::package::Package;

struct Xlsx<'a> {
    package: Package<'a>,
    /// The part of each sheet. A module of Excel 5's Basic is listed as a sheet, and has none.
    sheet_parts: Vec<Option<String>>,
    strings: Vec<Rc<str>>,
    styles: Styles,
    /// A program that cannot calculate stores 0 for each formula, and asks Excel to calculate them all.
    asks_for_calculation: bool,
}

pub fn open(bytes: &[u8]) -> io::Result<Workbook<'_>> {
    let package = Package::open(bytes)?;
    let main = package.main_part()?;
    let related = package.relationships(&main)?;
    let mut sheets = Vec::new();
    let mut sheet_parts = Vec::new();
    let mut records = StyleRecords::default();
    let mut asks_for_calculation = false;
    walk_part(&package, &main, |piece| {
        match piece {
            Piece::Start("sheet", sheet) => {
                let name = unescaped(&sheet.text("name").unwrap_or_default());
                sheets.push(SheetName { name, is_hidden: sheet.text("state").is_some_and(|state| state != "visible") });
                let id = sheet.text("id").unwrap_or_default();
                sheet_parts.push(related.iter().find(|part| part.id == id).map(|part| part.target.clone()));
            }
            Piece::Start("workbookPr", settings) if settings.is_true("date1904") => {
                records.date_system = DateSystem::Date1904;
            }
            Piece::Start("calcPr", settings) => asks_for_calculation = settings.is_true("fullCalcOnLoad"),
            _ => {}
        }
        Ok(())
    })?;
    let mut strings = Vec::new();
    for part in related.iter().filter(|part| package.has(&part.target)) {
        match part.kind.as_str() {
            "sharedStrings" => strings = read_strings(&package, &part.target)?,
            "styles" => read_styles(&package, &part.target, &mut records)?,
            _ => {}
        }
    }
    let source = Xlsx { package, sheet_parts, strings, styles: Styles::of(&records), asks_for_calculation };
    Ok(Workbook { sheets, source: Box::new(source) })
}

pub fn walk_part(package: &Package<'_>, name: &str, visit: impl FnMut(Piece<'_>) -> io::Result<()>) -> io::Result<()> {
    package.stream(name, |part| walk(part, visit))
}

fn read_strings(package: &Package<'_>, part: &str) -> io::Result<Vec<Rc<str>>> {
    let mut strings = Vec::new();
    let mut text = RichText::default();
    walk_part(package, part, |piece| {
        match piece {
            Piece::End("si") => strings.push(text.take().into()),
            _ => text.feed(&piece),
        }
        Ok(())
    })?;
    Ok(strings)
}

fn read_styles(package: &Package<'_>, part: &str, records: &mut StyleRecords) -> io::Result<()> {
    // Named styles and conditional formats have fonts and codes too, in lists of their own.
    let mut list = String::new();
    walk_part(package, part, |piece| {
        match (piece, list.as_str()) {
            (Piece::Start(name @ ("numFmts" | "fonts" | "cellXfs"), _), _) => list = name.to_owned(),
            (Piece::End("numFmts" | "fonts" | "cellXfs"), _) => list.clear(),
            (Piece::Start("numFmt", format), "numFmts") => {
                if let (Some(id), Some(code)) = (format.parsed("numFmtId"), format.text("formatCode")) {
                    records.codes.insert(id, unescaped(&code));
                }
            }
            (Piece::Start("font", _), "fonts") => records.struck_fonts.push(false),
            (Piece::Start("strike", strike), "fonts") => {
                if let Some(is_struck) = records.struck_fonts.last_mut() {
                    *is_struck = strike.is_on();
                }
            }
            (Piece::Start("xf", style), "cellXfs") => records.styles.push(StyleRecord {
                code_id: style.parsed("numFmtId").unwrap_or_default(),
                font: style.parsed("fontId").unwrap_or_default(),
            }),
            _ => {}
        }
        Ok(())
    })
}

impl SheetSource for Xlsx<'_> {
    fn read(&mut self, index: usize, builder: &mut SheetBuilder) -> io::Result<()> {
        let Some(Some(part)) = self.sheet_parts.get(index) else { return Ok(()) };
        let mut reader = SheetReader { workbook: self, builder, state: ReaderState::default() };
        walk_part(&self.package, part, |piece| reader.feed(piece))?;
        xlsx_annotations::read(&self.package, part, &mut builder.sheet)
    }
}

struct SheetReader<'a> {
    workbook: &'a Xlsx<'a>,
    builder: &'a mut SheetBuilder,
    state: ReaderState,
}

#[derive(Default)]
struct ReaderState {
    /// The cell that is being read. A file may leave out the address of one that follows the last.
    address: Address,
    is_in_cell: bool,
    cell_type: CellType,
    style: usize,
    /// The text of the element that is being read, if that is a value, a formula or a page's header.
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

impl SheetReader<'_> {
    fn feed(&mut self, piece: Piece<'_>) -> io::Result<()> {
        let (state, sheet) = (&mut self.state, &mut self.builder.sheet);
        match piece {
            Piece::Start("c", cell) => state.begin_cell(cell),
            Piece::End("c") => return self.end_cell(),
            Piece::Start("v", _) => state.text = Some(String::new()),
            Piece::End("v") => state.stored = state.text.take(),
            Piece::Start("f", formula) if state.is_in_cell => {
                state.shared_index = formula.parsed("si");
                state.text = Some(String::new());
            }
            Piece::End("f") if state.is_in_cell => state.end_formula(),
            Piece::Text(more) if let Some(text) = &mut state.text => *text += more,
            _ if state.is_in_cell => state.inline.feed(&piece),
            // The anchor of a form control has a `row` too, with no attributes.
            Piece::Start("row", row) => {
                let number = row.parsed("r").unwrap_or(state.address.row.saturating_add(1));
                state.address = Address { row: number, column: 0 };
                if row.is_true("hidden") {
                    sheet.hidden_rows.push(number..=number);
                }
            }
            Piece::Start("col", columns) if columns.is_true("hidden") => {
                sheet.hidden_columns.push(columns.parsed("min").unwrap_or(1)..=columns.parsed("max").unwrap_or(0));
            }
            Piece::Start("mergeCell", merge) => {
                sheet.merges.extend(Area::parse(&merge.text("ref").unwrap_or_default()))
            }
            Piece::Start(name, _) if is_page_header(name) => state.text = Some(String::new()),
            Piece::End(name) if is_page_header(name) => {
                sheet.headers.extend(state.text.take().map(|codes| xlsx_annotations::header_text(&unescaped(&codes))));
            }
            _ => {}
        }
        Ok(())
    }

    fn end_cell(&mut self) -> io::Result<()> {
        let state = &mut self.state;
        state.is_in_cell = false;
        let formula = state.formula.take();
        let mut format = self.workbook.styles.get(state.style);
        let inline = state.inline.take();
        let value = match (state.stored.take(), state.cell_type) {
            _ if !inline.is_empty() => Value::Text(inline.into()),
            (Some(text), CellType::Text) => Value::Text(unescaped(&text).into()),
            (None, _) => Value::Empty,
            (Some(text), _) if text.trim().is_empty() => Value::Empty,
            (Some(text), CellType::SharedString) => {
                match text.trim().parse().ok().and_then(|index: usize| self.workbook.strings.get(index)) {
                    Some(string) => Value::Text(string.clone()),
                    None => return Err(io::Error::other(format!("the text of {} is missing", state.address))),
                }
            }
            (Some(text), CellType::Bool) => Value::Bool(text == "1" || text == "true"),
            (Some(text), CellType::Error) => Value::Error(text.into()),
            (Some(text), CellType::Date) => match text.trim_end_matches('Z').parse::<DateTime>() {
                Ok(time) => {
                    format = Rc::new(CellFormat::of_kind(NumberKind::Date, DateSystem::Date1900));
                    Value::Number(days_of(time))
                }
                Err(_) => Value::Text(text.into()),
            },
            (Some(text), CellType::Number) => match text.trim().parse::<f64>() {
                Ok(0.0) if formula.is_some() && self.workbook.asks_for_calculation => Value::Empty,
                Ok(number) if number.is_finite() => Value::Number(number),
                _ => Value::Text(text.into()),
            },
        };
        self.builder.add(state.address.row, Cell { column: state.address.column, value, format, formula })
    }
}

impl ReaderState {
    fn begin_cell(&mut self, cell: Attributes<'_>) {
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
}

fn is_page_header(name: &str) -> bool {
    matches!(name, "oddHeader" | "oddFooter" | "evenHeader" | "evenFooter" | "firstHeader" | "firstFooter")
}
