//! New values for the formulas that an edit has reached. A value is written only if it can be trusted: the formula has
//! only checked functions, the engine gives its old value from the old cells, and the same holds for all that it
//! reads. Any other formula loses its value, and Excel calculates it on opening the file.

use std::collections::{BTreeMap, HashMap};

use super::book::{Book, Place, SheetArea};
use super::dependents::{CellSet, FormulaNode, spread};
use super::engine::{self, Input, Outcome};
use super::expansion::may_match_blanks;
use super::grid::{Cell, Change, RowOrigin};
use crate::reader::workbook::Value;
use crate::reader::workbook::address::{Address, Area, MAX_ROW};

/// More would not fit in a reader's memory beside the workbook.
const MAX_INPUTS: usize = 1_500_000;
const MAX_FORMULAS: usize = 200_000;
/// The engine makes an array of every cell that an array formula names, even of the empty ones.
const MAX_ARRAY_CELLS: u64 = 2 * MAX_ROW as u64;
/// Two sums of the same numbers may differ by this share, through the order in which they are added.
const TOLERANCE: f64 = 1e-12;

#[derive(Default)]
pub struct Recalculation {
    /// The formulas that now have no value.
    pub left_to_excel: Vec<Place>,
    /// The new formulas that read their own results.
    pub circular: Vec<Place>,
}

/// `before` is the workbook as it was opened.
pub fn run(book: &mut Book<'_>, before: &Book<'_>) -> Recalculation {
    let mut nodes = Vec::new();
    let mut is_dirty = Vec::new();
    let mut changed = CellSet::default();
    for (sheet, own) in book.sheets.iter().enumerate() {
        for row in own.grid.rows.iter().filter(|row| row.origin == RowOrigin::Inserted) {
            changed.insert_row(sheet, row.number);
        }
        for (address, cell) in own.grid.cells() {
            let place = Place { sheet, address };
            if cell.change == Change::Written {
                changed.insert(place);
            }
            if let (Some(node), Some(formula)) = (FormulaNode::of(book, place, cell), &cell.formula) {
                let has_moved = book.has_moved_rows && (node.expansion.is_positional || node.expansion.reads_anything);
                is_dirty.push(cell.change == Change::Written || formula.is_stale || has_moved);
                nodes.push(node);
            }
        }
    }
    spread(book, &nodes, &mut is_dirty, changed);
    if !is_dirty.contains(&true) {
        return Recalculation::default();
    }

    let is_wanted = with_uncalculated_precedents(book, &nodes, &is_dirty);
    let is_doubtful_itself =
        |index: usize| nodes[index].expansion.is_volatile || (is_wanted[index] && !is_checked(book, &nodes[index]));
    let mut is_doubtful = Vec::from_iter((0..nodes.len()).map(is_doubtful_itself));
    spread(book, &nodes, &mut is_doubtful, CellSet::default());
    let tried = Vec::from_iter((0..nodes.len()).filter(|index| is_wanted[*index] && !is_doubtful[*index]));
    let tried_nodes = Vec::from_iter(tried.iter().map(|index| &nodes[*index]));
    let outcomes = calculate(book, &tried_nodes);
    let is_reproduced = reproduced(book, before, &tried_nodes);
    for (index, is_reproduced) in tried.into_iter().zip(is_reproduced) {
        is_doubtful[index] = !is_reproduced || outcomes.get(&nodes[index].place).and_then(value_of).is_none();
    }
    spread(book, &nodes, &mut is_doubtful, CellSet::default());

    let mut recalculation = Recalculation::default();
    for (index, node) in nodes.iter().enumerate().filter(|(index, _)| is_dirty[*index]) {
        let is_new = cell_at(book, node.place).is_some_and(|cell| cell.change == Change::Written);
        if is_new && outcomes.get(&node.place) == Some(&Outcome::Circular) {
            recalculation.circular.push(node.place);
        }
        let value = if is_doubtful[index] { None } else { outcomes.get(&node.place).and_then(value_of) };
        if value.is_none() {
            recalculation.left_to_excel.push(node.place);
        }
        store(book, node, value.unwrap_or_default());
    }
    recalculation
}

fn cell_at<'a>(book: &'a Book<'_>, place: Place) -> Option<&'a Cell> {
    book.sheets[place.sheet].grid.cell(place.address)
}

/// SUBTOTAL passes over rows that a filter hides, of which the engine is not told. A pivot table may be stale.
fn is_checked(book: &Book<'_>, node: &FormulaNode) -> bool {
    let has_hidden_rows =
        |cells: &SheetArea| book.sheets[cells.sheet].grid.rows_in(cells.area).iter().any(|row| row.is_hidden);
    let meets_hidden_rows = node.expansion.has_subtotal && node.expansion.precedents.iter().any(has_hidden_rows);
    let is_in_a_pivot_table = |cells: &SheetArea| {
        book.pivot_tables.iter().any(|pivot| pivot.sheet == cells.sheet && pivot.area.overlaps(cells.area))
    };
    let reads_a_pivot_table = node.expansion.precedents.iter().any(is_in_a_pivot_table);
    let holds_untrusted_criterion = |cells: &SheetArea| {
        let mut values = book.sheets[cells.sheet].grid.cells_in(cells.area).map(|(_, cell)| &cell.value);
        cells.area.is_one_cell() && values.any(|value| matches!(value, Value::Text(text) if may_match_blanks(text)))
    };
    if node.expansion.has_criteria && node.expansion.precedents.iter().any(holds_untrusted_criterion) {
        return false;
    }
    let cell_count = |cells: &SheetArea| u64::from(cells.area.height()) * u64::from(cells.area.width());
    if (node.is_array || node.expansion.has_arrays)
        && node.expansion.precedents.iter().map(cell_count).sum::<u64>() > MAX_ARRAY_CELLS
    {
        return false;
    }
    let has_other_rules = book.calculates_as_shown || book.iterates;
    !(node.expansion.is_unchecked || has_other_rules || meets_hidden_rows || reads_a_pivot_table)
}

/// Some programs store no values for their formulas, so those that a dirty formula reads must be calculated too.
fn with_uncalculated_precedents(book: &Book<'_>, nodes: &[FormulaNode], is_dirty: &[bool]) -> Vec<bool> {
    let mut uncalculated = CellSet::default();
    let mut indexes = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        if !is_dirty[index] && cell_at(book, node.place).is_some_and(|cell| cell.value == Value::Empty) {
            for (address, _) in book.sheets[node.place.sheet].grid.cells_in(node.output) {
                uncalculated.insert(Place { address, ..node.place });
                indexes.insert(Place { address, ..node.place }, index);
            }
        }
    }
    let mut is_wanted = is_dirty.to_vec();
    let mut pending = Vec::from_iter((0..nodes.len()).filter(|index| is_dirty[*index]));
    while let Some(index) = pending.pop() {
        for read in &nodes[index].expansion.precedents {
            for place in uncalculated.take(*read) {
                is_wanted[indexes[&place]] = true;
                pending.push(indexes[&place]);
            }
        }
    }
    is_wanted
}

/// For each formula, whether the engine gives the value that it had, from the cells as they were. One that is new, or
/// had no value, passes.
fn reproduced(book: &Book<'_>, before: &Book<'_>, nodes: &[&FormulaNode]) -> Vec<bool> {
    let old_of = |node: &&FormulaNode| {
        let row = book.sheets[node.place.sheet].grid.row(node.place.address.row)?;
        let RowOrigin::Stored(old_row) = row.origin else { return None };
        let place = Place { address: Address { row: old_row, ..node.place.address }, ..node.place };
        let old = cell_at(before, place)?;
        if row.cell(place.address.column)?.change == Change::Written || old.value == Value::Empty {
            return None;
        }
        Some((FormulaNode::of(before, place, old)?, &old.value))
    };
    let olds = Vec::from_iter(nodes.iter().map(old_of));
    let outcomes = calculate(before, &Vec::from_iter(olds.iter().flatten().map(|(node, _)| node)));
    let passes = |old: &Option<(FormulaNode, &Value)>| match old {
        Some((node, stored)) => outcomes.get(&node.place).and_then(value_of).is_some_and(|value| agree(&value, stored)),
        None => true,
    };
    olds.iter().map(passes).collect()
}

fn calculate(book: &Book<'_>, nodes: &[&FormulaNode]) -> HashMap<Place, Outcome> {
    if nodes.is_empty() || nodes.len() > MAX_FORMULAS {
        return HashMap::new();
    }
    // For each run of columns that is read, one area that has all the rows that are read of it.
    let mut read_areas: HashMap<(usize, u32, u32), Area> = HashMap::new();
    for &SheetArea { sheet, area } in nodes.iter().flat_map(|node| &node.expansion.precedents) {
        let all = read_areas.entry((sheet, area.first.column, area.last.column)).or_insert(area);
        *all = all.with_rows(all.first.row.min(area.first.row), all.last.row.max(area.last.row));
    }
    let mut inputs = BTreeMap::new();
    for ((sheet, ..), area) in read_areas {
        for (address, cell) in book.sheets[sheet].grid.cells_in(area) {
            inputs.extend(input_of(cell).map(|input| (Place { sheet, address }, input)));
        }
        if inputs.len() > MAX_INPUTS {
            return HashMap::new();
        }
    }
    for node in nodes {
        inputs.insert(node.place, Input::Formula { text: node.expansion.text.clone(), is_array: node.is_array });
    }
    engine::calculate(book.sheets.len(), inputs.into_iter().collect())
}

fn input_of(cell: &Cell) -> Option<Input> {
    let is_subtotal = cell.formula.as_ref().is_some_and(|own| own.formula.text.contains("SUBTOTAL("));
    match &cell.value {
        Value::Empty => None,
        // One SUBTOTAL passes over the cells of another.
        Value::Number(number) if is_subtotal => {
            Some(Input::Formula { text: format!("SUBTOTAL(9,{number})"), is_array: false })
        }
        Value::Number(number) => Some(Input::Number(*number)),
        Value::Text(text) => Some(Input::Text(text.to_string())),
        Value::Bool(is_true) => Some(Input::Bool(*is_true)),
        Value::Error(name) => Some(Input::Error(name.to_string())),
    }
}

fn value_of(outcome: &Outcome) -> Option<Value> {
    match outcome {
        Outcome::Number(number) => Some(Value::Number(*number)),
        Outcome::Text(text) => Some(Value::Text(text.as_str().into())),
        Outcome::Bool(is_true) => Some(Value::Bool(*is_true)),
        Outcome::Error(name) => Some(Value::Error(name.as_str().into())),
        Outcome::Circular => None,
    }
}

fn agree(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => (one - other).abs() <= TOLERANCE * one.abs().max(other.abs()),
        _ => one == other,
    }
}

fn store(book: &mut Book<'_>, node: &FormulaNode, value: Value) {
    let grid = &mut book.sheets[node.place.sheet].grid;
    let differing = grid.cells_in(node.output).filter(|(_, cell)| !agree(&cell.value, &value));
    for address in Vec::from_iter(differing.map(|(address, _)| address)) {
        let cell = grid.listed_cell_mut(address);
        cell.value = value.clone();
        cell.mark(Change::Calculated);
    }
}
