//! Taking a sheet's XML apart into its grid and its frame, and putting it together again. The frame is the XML without
//! the rows, which is small enough to hold as a tree.

use std::fmt::Write;
use std::io;
use std::ops::Range;
use std::rc::Rc;

use super::grid::{Cell, CellFormula, Change, FormulaKind, Grid, Row, RowOrigin, Spelling};
use crate::reader::package::parse_xml;
use crate::reader::source::child;
use crate::reader::splice::{Splices, escaped, prefix_of, qualified_name};
use crate::reader::workbook::Value;
use crate::reader::workbook::address::{Address, Area, MAX_COLUMN, MAX_ROW};
use crate::reader::workbook::formula::Formula;
use crate::reader::workbook::rich_text::{Marks, with_escapes};
use crate::reader::workbook::xlsx::Xlsx;
use crate::reader::workbook::xlsx_cell::CellReader;
use crate::reader::workbook::xml_stream::{Attributes, Piece, walk_with_ranges};

/// Gives the grid and the frame.
pub fn split(xml: &str, workbook: &Xlsx<'_>) -> io::Result<(Grid, String)> {
    let mut parser = GridParser {
        workbook,
        reader: CellReader::new(Marks::LeftOut),
        rows: Vec::new(),
        cells: Vec::new(),
        cell_start: 0,
        metadata: None,
        formula: None,
    };
    let mut data = 0..0;
    let mut is_in_data = false;
    walk_with_ranges(&mut xml.as_bytes(), |piece, range| {
        match piece {
            Piece::Start("sheetData", _) => (data.start, is_in_data) = (range.end, true),
            Piece::End("sheetData") => (data.end, is_in_data) = (range.start, false),
            _ if is_in_data => parser.feed(piece, range)?,
            _ => {}
        }
        Ok(())
    })?;
    let frame = [&xml[..data.start], &xml[data.end..]].concat();
    Ok((Grid { rows: parser.rows, ..Grid::default() }, frame))
}

struct GridParser<'a> {
    workbook: &'a Xlsx<'a>,
    reader: CellReader,
    rows: Vec<Row>,
    /// Those of the last row.
    cells: Vec<Cell>,
    cell_start: usize,
    metadata: Option<u32>,
    /// The kind and the other attributes of the formula in the cell that is being read.
    formula: Option<(FormulaKind, Box<str>)>,
}

impl GridParser<'_> {
    fn feed(&mut self, piece: Piece<'_>, range: Range<usize>) -> io::Result<()> {
        match piece {
            Piece::Start("c", cell) => {
                self.reader.begin_cell(cell);
                self.cell_start = range.start;
                self.metadata = cell.parsed("cm");
            }
            Piece::End("c") => self.end_cell(range.end)?,
            Piece::Start("f", formula) => {
                self.formula = Some((formula_kind(formula), formula.xml_without(&["t", "ref", "si"]).into()));
                self.reader.feed(piece);
            }
            Piece::Start("row", row) => self.begin_row(row, range.start)?,
            Piece::End("row") => {
                if let Some(row) = self.rows.last_mut() {
                    row.source = row.source.take().map(|source| source.start..range.end);
                    row.cells = Rc::new(Vec::from_iter(self.cells.drain(..)));
                }
            }
            _ if self.reader.is_in_cell() => self.reader.feed(piece),
            _ => {}
        }
        Ok(())
    }

    fn begin_row(&mut self, attributes: Attributes<'_>, start: usize) -> io::Result<()> {
        let number = self.reader.begin_row(attributes);
        if number <= self.rows.last().map_or(0, |last| last.number) || number > MAX_ROW {
            return Err(io::Error::other(format!("row {number} is out of order")));
        }
        self.rows.push(Row {
            source: Some(start..start),
            attributes: attributes.xml_without(&["r", "spans"]).into(),
            style: if attributes.is_true("customFormat") { attributes.parsed("s") } else { None },
            is_hidden: attributes.is_true("hidden"),
            ..Row::empty(number, RowOrigin::Stored(number))
        });
        Ok(())
    }

    fn end_cell(&mut self, end: usize) -> io::Result<()> {
        let stored = self.reader.end_cell(self.workbook)?;
        let Address { row, column } = stored.address;
        let follows_last = column > self.cells.last().map_or(0, |last| last.column) && column <= MAX_COLUMN;
        if !follows_last || self.rows.last().is_none_or(|last| last.number != row) {
            return Err(io::Error::other(format!("cell {} is out of order", stored.address)));
        }
        let formula = match (self.formula.take(), stored.formula) {
            (Some((kind @ FormulaKind::DataTable(_), attributes)), _) => {
                Some((kind, attributes, Rc::new(Formula { text: String::new(), origin: stored.address })))
            }
            (Some((kind, attributes)), Some(formula)) => Some((kind, attributes, formula)),
            _ => None,
        };
        let metadata = self.metadata;
        self.cells.push(Cell {
            column,
            style: stored.style,
            value: stored.value,
            formula: formula.map(|(kind, attributes, formula)| {
                Box::new(CellFormula { formula, kind, attributes, metadata, is_stale: false, broken_by: None })
            }),
            spelling: Spelling::Source(self.cell_start..end),
            string: stored.string,
            change: Change::None,
        });
        Ok(())
    }
}

fn formula_kind(formula: Attributes<'_>) -> FormulaKind {
    let area = formula.text("ref").and_then(|area| Area::parse(&area));
    match (formula.text("t").as_deref(), area, formula.parsed("si")) {
        (Some("array"), Some(area), _) => FormulaKind::Array(area),
        (Some("dataTable"), Some(area), _) => FormulaKind::DataTable(area),
        (_, area, Some(index)) => FormulaKind::Shared { index, area },
        _ => FormulaKind::Plain,
    }
}

/// The sheet's XML. `source` is the XML that the grid was read from.
pub fn join(grid: &Grid, frame: &str, source: &str) -> io::Result<String> {
    let tree = parse_xml(frame)?;
    let Some(data) = child(tree.root_element(), &["sheetData"]) else { return Ok(frame.to_owned()) };
    let prefix = prefix_of(data);
    let mut head = Splices::default();
    if let Some(dimension) = child(tree.root_element(), &["dimension"])
        && dimension.range().end <= data.range().start
        && let Some(used) = used_area(grid)
    {
        head.set_attribute(dimension, "ref", &used.short_text());
    }
    let mut xml = head.applied_to(&frame[..data.range().start])?;
    xml.reserve(source.len());
    xml += &format!("<{}>", qualified_name(data));
    for row in &grid.rows {
        let has_moved = row.origin != RowOrigin::Stored(row.number);
        match &row.source {
            Some(range) if !has_moved => xml += &source[range.clone()],
            _ => {
                xml += &format!("<{prefix}row r=\"{}\"{}>", row.number, row.attributes);
                for cell in row.cells.iter() {
                    write_cell(&mut xml, cell, row.address_of(cell), prefix, source)?;
                }
                xml += &format!("</{prefix}row>");
            }
        }
    }
    xml += &format!("</{}>{}", qualified_name(data), &frame[data.range().end..]);
    Ok(xml)
}

fn used_area(grid: &Grid) -> Option<Area> {
    let mut used: Option<Area> = None;
    for (address, _) in grid.cells() {
        let area = used.get_or_insert(Area::of_cell(address));
        area.first.column = area.first.column.min(address.column);
        area.last = Address { row: address.row, column: area.last.column.max(address.column) };
    }
    used
}

fn write_cell(xml: &mut String, cell: &Cell, address: Address, prefix: &str, source: &str) -> io::Result<()> {
    match &cell.spelling {
        Spelling::Source(range) => write_with_address(xml, &source[range.clone()], address),
        Spelling::Edited(edited) => write_with_address(xml, edited, address),
        Spelling::Fields => write_fields(xml, cell, address, prefix).map_err(io::Error::other),
    }
}

fn write_with_address(xml: &mut String, cell: &str, address: Address) -> io::Result<()> {
    walk_with_ranges(&mut cell.as_bytes(), |piece, range| {
        if let Piece::Start("c", attributes) = piece {
            let rest = if range.end == cell.len() { "/>" } else { &cell[range.end - ">".len()..] };
            *xml += &format!("<{}c r=\"{address}\"{}{rest}", attributes.prefix(), attributes.xml_without(&["r"]));
        }
        Ok(())
    })
}

fn write_fields(xml: &mut String, cell: &Cell, address: Address, prefix: &str) -> std::fmt::Result {
    write!(xml, "<{prefix}c r=\"{address}\"")?;
    if cell.style != 0 {
        write!(xml, " s=\"{}\"", cell.style)?;
    }
    if let Some(metadata) = cell.formula.as_ref().and_then(|formula| formula.metadata) {
        write!(xml, " cm=\"{metadata}\"")?;
    }
    let stored = |text: &str| format!("<{prefix}v>{}</{prefix}v>", escaped(&with_escapes(text)));
    let (cell_type, value) = match &cell.value {
        Value::Empty => ("", String::new()),
        Value::Number(number) => ("", stored(&number_text(*number))),
        Value::Bool(is_true) => (" t=\"b\"", stored(if *is_true { "1" } else { "0" })),
        Value::Error(name) => (" t=\"e\"", stored(name)),
        Value::Text(text) if cell.formula.is_some() => (" t=\"str\"", stored(text)),
        Value::Text(text) => {
            let text = escaped(&with_escapes(text));
            (
                " t=\"inlineStr\"",
                format!("<{prefix}is><{prefix}t xml:space=\"preserve\">{text}</{prefix}t></{prefix}is>"),
            )
        }
    };
    write!(xml, "{cell_type}>")?;
    if let Some(formula) = &cell.formula {
        let kind = match formula.kind {
            FormulaKind::Plain => String::new(),
            FormulaKind::Shared { index, area: Some(area) } => {
                format!(" t=\"shared\" ref=\"{}\" si=\"{index}\"", area.short_text())
            }
            FormulaKind::Shared { index, area: None } => format!(" t=\"shared\" si=\"{index}\""),
            FormulaKind::Array(area) => format!(" t=\"array\" ref=\"{}\"", area.short_text()),
            FormulaKind::DataTable(area) => format!(" t=\"dataTable\" ref=\"{}\"", area.short_text()),
        };
        let holds_text = !matches!(formula.kind, FormulaKind::Shared { .. }) || formula.formula.origin == address;
        let text = if holds_text { escaped(&formula.formula.text) } else { String::new() };
        write!(xml, "<{prefix}f{kind}{}>{text}</{prefix}f>", formula.attributes)?;
    }
    write!(xml, "{value}</{prefix}c>")
}

/// Rust writes no exponent unless it is asked to, however many zeros that takes.
pub fn number_text(number: f64) -> String {
    if number == 0.0 {
        "0".to_owned()
    } else if (1e-9..1e20).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:E}")
    }
}
