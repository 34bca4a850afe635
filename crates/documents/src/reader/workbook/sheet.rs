//! The cells of one sheet, and what lies beside them.

use std::io;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::Instant;

use super::address::{Address, Area, MAX_COLUMN, MAX_ROW};
use super::cell_format::CellFormat;
use super::formula::Formula;

/// This many cells fit in a reader's memory, beside their text or their database.
pub const MAX_CELLS: usize = 8_000_000;
const CELLS_BETWEEN_LOOKS_AT_THE_CLOCK: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// With a formula, this says that no program has calculated it.
    #[default]
    Empty,
    Number(f64),
    Text(Rc<str>),
    Bool(bool),
    /// Such as `#DIV/0!`.
    Error(Rc<str>),
}

#[derive(Clone)]
pub struct Cell {
    pub column: u32,
    pub value: Value,
    pub format: Rc<CellFormat>,
    pub formula: Option<Rc<Formula>>,
}

/// A row that has cells, which are in order.
pub struct Row {
    pub number: u32,
    pub cells: Vec<Cell>,
}

pub struct Comment {
    pub cell: Address,
    pub text: String,
}

/// Why a sheet lacks some of its cells.
pub enum Cut {
    TooManyCells,
    OutOfTime,
    Damaged(io::Error),
}

#[derive(Default)]
pub struct Sheet {
    /// In order.
    pub rows: Vec<Row>,
    /// In order of their first cells.
    pub merges: Vec<Area>,
    pub hidden_rows: Vec<RangeInclusive<u32>>,
    pub hidden_columns: Vec<RangeInclusive<u32>>,
    pub comments: Vec<Comment>,
    /// The paragraphs of its text boxes, shapes and charts.
    pub drawings: Vec<String>,
    /// What is printed at the top and at the foot of its pages.
    pub headers: Vec<String>,
    pub cut: Option<Cut>,
}

impl Value {
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Empty => true,
            Self::Text(text) => text.trim().is_empty(),
            Self::Number(_) | Self::Bool(_) | Self::Error(_) => false,
        }
    }
}

impl Cell {
    /// The formula with its `=`, as Excel shows it. The file puts a prefix before each function that is newer than 2007.
    pub fn formula_text(&self, row: u32) -> Option<String> {
        let text = self.formula.as_ref()?.text_at(Address { row, column: self.column });
        Some(format!("={}", text.replace("_xlfn.", "").replace("_xlws.", "").replace("_xlpm.", "")))
    }

    /// What a person sees in the cell. A formula that has no value shows as itself.
    pub fn shown(&self, row: u32) -> String {
        match &self.value {
            Value::Empty => self.formula_text(row).unwrap_or_default(),
            Value::Number(number) => self.format.shown_number(*number),
            Value::Text(text) => self.format.shown_text(text),
            Value::Bool(true) => "TRUE".to_owned(),
            Value::Bool(false) => "FALSE".to_owned(),
            Value::Error(name) => name.to_string(),
        }
    }

    /// Whether the cell looks empty. A formula may have given it an empty text.
    pub fn is_blank(&self) -> bool {
        if self.value == Value::Empty { self.formula.is_none() } else { self.value.is_blank() }
    }
}

impl Row {
    pub fn cell(&self, column: u32) -> Option<&Cell> {
        self.cells.get(self.cells.binary_search_by_key(&column, |cell| cell.column).ok()?)
    }
}

impl Sheet {
    pub fn row(&self, number: u32) -> Option<&Row> {
        self.rows.get(self.rows.binary_search_by_key(&number, |row| row.number).ok()?)
    }

    pub fn is_row_hidden(&self, row: u32) -> bool {
        is_in(&self.hidden_rows, row)
    }

    pub fn is_column_hidden(&self, column: u32) -> bool {
        is_in(&self.hidden_columns, column)
    }

    /// The merges whose first cell is in a row.
    pub fn merges_from(&self, row: u32) -> &[Area] {
        let start = self.merges.partition_point(|merge| merge.first.row < row);
        &self.merges[start..self.merges.partition_point(|merge| merge.first.row <= row)]
    }
}

/// The ranges are in order, and do not overlap.
fn is_in(ranges: &[RangeInclusive<u32>], number: u32) -> bool {
    let index = ranges.partition_point(|range| *range.end() < number);
    ranges.get(index).is_some_and(|range| range.contains(&number))
}

/// Gathers what a format's reader finds, in whatever order the file has it.
pub struct SheetBuilder {
    pub sheet: Sheet,
    area: Area,
    deadline: Instant,
    cells_met: usize,
    cells_kept: usize,
}

impl SheetBuilder {
    pub fn new(area: Area, deadline: Instant) -> Self {
        Self { sheet: Sheet::default(), area, deadline, cells_met: 0, cells_kept: 0 }
    }

    /// An error says that the reader must stop.
    pub fn add(&mut self, row: u32, cell: Cell) -> io::Result<()> {
        self.cells_met += 1;
        if self.cells_met.is_multiple_of(CELLS_BETWEEN_LOOKS_AT_THE_CLOCK) && Instant::now() >= self.deadline {
            return self.stop(Cut::OutOfTime);
        }
        if cell.is_blank() && cell.formula.is_none() {
            return Ok(());
        }
        let address = Address { row, column: cell.column };
        if row == 0 || cell.column > MAX_COLUMN || (row > MAX_ROW && self.area.last.row <= MAX_ROW) {
            return Err(io::Error::other(format!("a cell lies beyond row {MAX_ROW} or column {MAX_COLUMN}")));
        }
        if !self.area.contains(address) {
            return Ok(());
        }
        if self.cells_kept == MAX_CELLS {
            return self.stop(Cut::TooManyCells);
        }
        self.cells_kept += 1;
        match self.sheet.rows.last_mut() {
            Some(last) if last.number == row => last.cells.push(cell),
            last => {
                if let Some(last) = last {
                    last.cells.shrink_to_fit();
                }
                self.sheet.rows.push(Row { number: row, cells: vec![cell] });
            }
        }
        Ok(())
    }

    fn stop(&mut self, cut: Cut) -> io::Result<()> {
        self.sheet.cut = Some(cut);
        Err(io::ErrorKind::Interrupted.into())
    }

    pub fn finish(self, outcome: io::Result<()>) -> Sheet {
        let mut sheet = self.sheet;
        if let Err(cause) = outcome
            && sheet.cut.is_none()
        {
            sheet.cut = Some(Cut::Damaged(cause));
        }
        sheet.rows.sort_by_key(|row| row.number);
        sheet.rows.dedup_by(|later, earlier| {
            let is_same_row = later.number == earlier.number;
            if is_same_row {
                earlier.cells.append(&mut later.cells);
            }
            is_same_row
        });
        for row in &mut sheet.rows {
            // Of two cells with one address, Excel keeps the later.
            row.cells.reverse();
            row.cells.sort_by_key(|cell| cell.column);
            row.cells.dedup_by_key(|cell| cell.column);
        }
        sheet.merges.sort_by_key(|merge| merge.first);
        sheet.hidden_rows.sort_by_key(|rows| *rows.start());
        sheet.hidden_columns.sort_by_key(|columns| *columns.start());
        sheet.comments.retain(|comment| self.area.contains(comment.cell) && !comment.text.trim().is_empty());
        sheet.comments.sort_by_key(|comment| comment.cell);
        sheet
    }
}
