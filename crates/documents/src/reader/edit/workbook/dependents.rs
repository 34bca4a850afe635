//! Which formulas read which cells, however indirectly.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::book::{Book, Place, SheetArea};
use super::expansion::Expansion;
use super::grid::{Cell, FormulaKind};
use crate::reader::workbook::address::{Address, Area};

/// A chain of formulas takes one round for each time that it turns between running down and running up the workbook.
const MAX_ROUNDS: usize = 50;

pub struct FormulaNode {
    pub place: Place,
    /// The cells that get their values from it.
    pub output: Area,
    pub is_array: bool,
    pub expansion: Expansion,
}

impl FormulaNode {
    pub fn of(book: &Book<'_>, place: Place, cell: &Cell) -> Option<Self> {
        let formula = cell.formula.as_ref()?;
        let output = formula.output(place.address);
        let mut expansion = Expansion::of(book, place, &formula.formula.text_at(place.address));
        let is_data_table = matches!(formula.kind, FormulaKind::DataTable(_));
        expansion.reads_anything |= is_data_table;
        // A formula that spills may need more cells than it has.
        expansion.is_unchecked |= is_data_table || !output.is_one_cell() || formula.metadata.is_some();
        let is_array = matches!(formula.kind, FormulaKind::Array(_));
        expansion.is_unchecked |= is_array && expansion.is_unchecked_with_arrays;
        Some(Self { place, output, is_array, expansion })
    }
}

/// A set of cells that can say quickly whether an area has any of them.
#[derive(Default)]
pub struct CellSet {
    /// The rows of the cells, by their sheet and their column.
    columns: BTreeMap<(usize, u32), BTreeSet<u32>>,
    whole_rows: HashMap<usize, BTreeSet<u32>>,
}

impl CellSet {
    pub fn insert(&mut self, Place { sheet, address }: Place) {
        self.columns.entry((sheet, address.column)).or_default().insert(address.row);
    }

    pub fn insert_row(&mut self, sheet: usize, row: u32) {
        self.whole_rows.entry(sheet).or_default().insert(row);
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty() && self.whole_rows.is_empty()
    }

    pub fn meets(&self, SheetArea { sheet, area }: SheetArea) -> bool {
        let has_a_row = |rows: &BTreeSet<u32>| rows.range(area.first.row..=area.last.row).next().is_some();
        let mut columns = self.columns.range((sheet, area.first.column)..=(sheet, area.last.column));
        self.whole_rows.get(&sheet).is_some_and(has_a_row) || columns.any(|(_, rows)| has_a_row(rows))
    }

    /// Removes the single cells that lie in an area, and gives them.
    pub fn take(&mut self, SheetArea { sheet, area }: SheetArea) -> Vec<Place> {
        let mut taken = Vec::new();
        for (&(_, column), rows) in self.columns.range_mut((sheet, area.first.column)..=(sheet, area.last.column)) {
            let inside = rows.extract_if(area.first.row..=area.last.row, |_| true);
            taken.extend(inside.map(|row| Place { sheet, address: Address { row, column } }));
        }
        taken
    }
}

/// Marks each formula that reads one of `cells`, or a formula that is marked.
pub fn spread(book: &Book<'_>, nodes: &[FormulaNode], is_marked: &mut [bool], mut cells: CellSet) {
    let add_output = |cells: &mut CellSet, node: &FormulaNode| {
        for (address, _) in book.sheets[node.place.sheet].grid.cells_in(node.output) {
            cells.insert(Place { address, ..node.place });
        }
    };
    let mut waiting = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if is_marked[index] { add_output(&mut cells, node) } else { waiting.push(index) }
    }
    for _ in 0..MAX_ROUNDS {
        let count = waiting.len();
        waiting.retain(|&index| {
            let expansion = &nodes[index].expansion;
            is_marked[index] = (expansion.reads_anything && !cells.is_empty())
                || expansion.precedents.iter().any(|read| cells.meets(*read));
            if is_marked[index] {
                add_output(&mut cells, &nodes[index]);
            }
            !is_marked[index]
        });
        if waiting.len() == count {
            return;
        }
        waiting.reverse();
    }
    // To mark too many costs only their stored values.
    is_marked.fill(true);
}
