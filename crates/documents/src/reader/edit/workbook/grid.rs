//! The rows and cells of a sheet while it is edited. Each remembers its place in the file, so that what no edit has
//! touched is written as it was.

use std::ops::Range;
use std::rc::Rc;

use crate::reader::workbook::Value;
use crate::reader::workbook::address::{Address, Area};
use crate::reader::workbook::formula::Formula;

/// A copy is cheap: it shares the cells of each row until one of them changes.
#[derive(Clone, Default)]
pub struct Grid {
    /// In order.
    pub rows: Vec<Row>,
    /// The numbers that the deleted rows had in the file.
    pub deleted_rows: Vec<u32>,
    pub is_changed: bool,
}

#[derive(Clone)]
pub struct Row {
    pub number: u32,
    pub origin: RowOrigin,
    /// The row's XML in the file, unless one of its cells has changed.
    pub source: Option<Range<usize>>,
    /// Its height and its other attributes, as XML.
    pub attributes: Rc<str>,
    /// The style of the cells that it does not list.
    pub style: Option<u32>,
    pub is_hidden: bool,
    /// In order.
    pub cells: Rc<Vec<Cell>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowOrigin {
    /// The file has it, under this number.
    Stored(u32),
    /// It was empty, and the file did not list it.
    Unlisted,
    Inserted,
}

#[derive(Clone)]
pub struct Cell {
    pub column: u32,
    pub style: u32,
    pub value: Value,
    pub formula: Option<Box<CellFormula>>,
    pub spelling: Spelling,
    /// The index of its text among the shared strings.
    pub string: Option<u32>,
    pub change: Change,
}

/// Where a cell's XML comes from.
#[derive(Clone)]
pub enum Spelling {
    Source(Range<usize>),
    Edited(Box<str>),
    /// It is made from the cell's style, formula and value.
    Fields,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    None,
    /// Its formula has followed rows that moved.
    Followed,
    /// Its formula has a new value, or has lost the old one.
    Calculated,
    Written,
}

#[derive(Clone)]
pub struct CellFormula {
    pub formula: Rc<Formula>,
    pub kind: FormulaKind,
    /// The other attributes of the formula, as XML.
    pub attributes: Box<str>,
    /// The cell's `cm`, by which Excel knows a formula that spills.
    pub metadata: Option<u32>,
    /// Whether it has read rows that are now deleted.
    pub is_stale: bool,
    /// The index of the edit that deleted all of a range that it reads.
    pub broken_by: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FormulaKind {
    Plain,
    /// One cell of those with this index holds the text for all, and their area.
    Shared {
        index: u32,
        area: Option<Area>,
    },
    /// It gives the values of all the cells in the area.
    Array(Area),
    /// A what-if table, which has no text.
    DataTable(Area),
}

impl CellFormula {
    pub fn new(text: String, origin: Address, kind: FormulaKind) -> Box<Self> {
        let formula = Rc::new(Formula { text, origin });
        Box::new(Self { formula, kind, attributes: "".into(), metadata: None, is_stale: false, broken_by: None })
    }

    /// The cells that get their values from the formula in `cell`.
    pub fn output(&self, cell: Address) -> Area {
        match self.kind {
            FormulaKind::Array(area) | FormulaKind::DataTable(area) => area,
            FormulaKind::Plain | FormulaKind::Shared { .. } => Area::of_cell(cell),
        }
    }
}

impl Cell {
    pub fn empty(column: u32, style: u32) -> Self {
        let (value, spelling) = (Value::Empty, Spelling::Fields);
        Self { column, style, value, formula: None, spelling, string: None, change: Change::None }
    }

    pub fn is_blank(&self) -> bool {
        self.formula.is_none() && self.value.is_blank()
    }

    /// Its text, unless a formula gave it.
    pub fn text(&self) -> Option<&str> {
        match (&self.value, &self.formula) {
            (Value::Text(text), None) if !text.trim().is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn formula_text(&self, row: u32) -> Option<String> {
        Some(self.formula.as_ref()?.formula.text_at(Address { row, column: self.column }))
    }

    /// Says that its fields have been changed.
    pub fn mark(&mut self, change: Change) {
        self.change = self.change.max(change);
        self.spelling = Spelling::Fields;
        self.string = None;
    }
}

impl Row {
    pub fn empty(number: u32, origin: RowOrigin) -> Self {
        let (attributes, cells) = (Rc::from(""), Rc::default());
        Self { number, origin, source: None, attributes, style: None, is_hidden: false, cells }
    }

    pub fn cell(&self, column: u32) -> Option<&Cell> {
        self.cells.get(self.cells.binary_search_by_key(&column, |cell| cell.column).ok()?)
    }

    pub fn cells_in(&self, area: Area) -> &[Cell] {
        let start = self.cells.partition_point(|cell| cell.column < area.first.column);
        &self.cells[start..self.cells.partition_point(|cell| cell.column <= area.last.column)]
    }

    pub fn address_of(&self, cell: &Cell) -> Address {
        Address { row: self.number, column: cell.column }
    }
}

impl Grid {
    pub fn row(&self, number: u32) -> Option<&Row> {
        self.rows.get(self.rows.binary_search_by_key(&number, |row| row.number).ok()?)
    }

    pub fn rows_in(&self, area: Area) -> &[Row] {
        let start = self.rows.partition_point(|row| row.number < area.first.row);
        &self.rows[start..self.rows.partition_point(|row| row.number <= area.last.row)]
    }

    pub fn cell(&self, address: Address) -> Option<&Cell> {
        self.row(address.row)?.cell(address.column)
    }

    pub fn cells_in(&self, area: Area) -> impl Iterator<Item = (Address, &Cell)> {
        let rows = self.rows_in(area).iter();
        rows.flat_map(move |row| row.cells_in(area).iter().map(move |cell| (row.address_of(cell), cell)))
    }

    pub fn cells(&self) -> impl Iterator<Item = (Address, &Cell)> {
        self.cells_in(Area::WHOLE_SHEET)
    }

    pub fn formulas(&self) -> impl Iterator<Item = (Address, &CellFormula)> {
        self.cells().filter_map(|(address, cell)| Some((address, cell.formula.as_deref()?)))
    }

    /// The cell, to be changed. If the file does not list it, it is added with `style`.
    pub fn cell_mut(&mut self, address: Address, style: u32) -> &mut Cell {
        self.is_changed = true;
        let index = self.rows.partition_point(|row| row.number < address.row);
        if self.rows.get(index).is_none_or(|row| row.number != address.row) {
            self.rows.insert(index, Row::empty(address.row, RowOrigin::Unlisted));
        }
        let row = &mut self.rows[index];
        row.source = None;
        let cells = Rc::make_mut(&mut row.cells);
        let index = cells.partition_point(|cell| cell.column < address.column);
        if cells.get(index).is_none_or(|cell| cell.column != address.column) {
            cells.insert(index, Cell::empty(address.column, style));
        }
        &mut cells[index]
    }

    /// A cell that is listed, to be changed.
    pub fn listed_cell_mut(&mut self, address: Address) -> &mut Cell {
        self.cell_mut(address, 0)
    }

    /// Gives each cell in `area` that shares one of these formulas a text of its own.
    pub fn unshare(&mut self, area: Area, is_wanted: impl Fn(u32) -> bool) {
        let mut members = Vec::new();
        for (address, cell) in self.cells_in(area) {
            let kind = cell.formula.as_ref().map(|formula| formula.kind);
            if matches!(kind, Some(FormulaKind::Shared { index, .. }) if is_wanted(index)) {
                members.push(address);
            }
        }
        for address in members {
            let cell = self.listed_cell_mut(address);
            if let Some(own) = &mut cell.formula {
                own.formula = Rc::new(Formula { text: own.formula.text_at(address), origin: address });
                own.kind = FormulaKind::Plain;
            }
            cell.mark(Change::Followed);
        }
    }
}
