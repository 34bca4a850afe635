//! Which row or column of a sheet's old version is which of the new, so that an insertion does not make all that
//! follows it look changed. A *line* is a row or a column.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::reader::workbook::cell_format::rounded;
use crate::reader::workbook::formula_token::references;
use crate::reader::workbook::{Cell, Sheet, Value};

/// A line is recognized by this many of its first cells.
const TELLING_CELLS: usize = 40;
/// A changed line's counterpart is sought among this many.
const CANDIDATES: usize = 20;
/// After this long the lines are still all paired, but no longer in the best way.
const TIME_LIMIT: Duration = Duration::from_secs(2);

pub struct Alignment {
    pub rows: LineMap,
    pub columns: LineMap,
}

/// The new number of each old line.
#[derive(Clone, Default)]
pub struct LineMap {
    /// A line that is not here has moved as far as the one before it. `None` is a line that is gone.
    moves: BTreeMap<u32, Option<u32>>,
    /// The pairs alone, for finding the one before a line.
    pairs: BTreeMap<u32, u32>,
}

/// The number of each line that has cells, and their fingerprints.
type Lines = Vec<(u32, Vec<u64>)>;

impl Alignment {
    /// Of the likely alignments, the one that leaves the fewest cells changed. Among equals, nothing has moved.
    pub fn of(old: &Sheet, new: &Sheet) -> Self {
        let [old_cells, new_cells] = [old, new].map(fingerprints);
        let rows = LineMap::between(&lines(&old_cells, |(row, _)| row), &lines(&new_cells, |(row, _)| row));
        let columns =
            LineMap::between(&lines(&old_cells, |(_, column)| column), &lines(&new_cells, |(_, column)| column));
        let unmoved = LineMap::default();
        let kept_cells = |rows: &LineMap, columns: &LineMap| {
            let is_kept = |((row, column), fingerprint): &(&(u32, u32), &u64)| {
                rows.counterpart(*row).zip(columns.counterpart(*column)).and_then(|place| new_cells.get(&place))
                    == Some(fingerprint)
            };
            old_cells.iter().filter(is_kept).count()
        };
        let (mut best, mut most_kept) = ((&unmoved, &unmoved), kept_cells(&unmoved, &unmoved));
        for candidate in [(&rows, &unmoved), (&unmoved, &columns), (&rows, &columns)] {
            if most_kept == old_cells.len() {
                break;
            }
            let kept = kept_cells(candidate.0, candidate.1);
            if kept > most_kept {
                (best, most_kept) = (candidate, kept);
            }
        }
        Self { rows: best.0.clone(), columns: best.1.clone() }
    }
}

impl LineMap {
    fn between(old: &Lines, new: &Lines) -> Self {
        let [old_keys, new_keys] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|(_, cells)| hash(cells))));
        let deadline = Some(Instant::now() + TIME_LIMIT);
        let steps = similar::capture_diff_deadline(
            Algorithm::Myers,
            &old_keys,
            0..old.len(),
            &new_keys,
            0..new.len(),
            deadline,
        );
        let mut pairs = BTreeMap::new();
        for step in steps {
            let (old, new) = (&old[step.old_range()], &new[step.new_range()]);
            if step.tag() == DiffTag::Equal {
                pairs.extend(old.iter().zip(new).map(|(old, new)| (old.0, new.0)));
            } else if old.len() <= new.len() {
                pairs.extend(likest_pairs(old, new));
            } else {
                pairs.extend(likest_pairs(new, old).into_iter().map(|(new, old)| (old, new)));
            }
        }
        Self { moves: old.iter().map(|(number, _)| (*number, pairs.get(number).copied())).collect(), pairs }
    }

    /// `None` if the line is gone.
    pub fn counterpart(&self, old: u32) -> Option<u32> {
        self.moves.get(&old).copied().unwrap_or_else(|| Some(self.shifted(old)))
    }

    /// Where a line has moved to, or would have if it were not gone.
    pub fn shifted(&self, old: u32) -> u32 {
        match self.pairs.range(..=old).next_back() {
            Some((before, new)) => new.saturating_add(old - before),
            None => old,
        }
    }
}

/// Pairs each of the fewer lines with one of the others, in order, and passes over those that are least alike.
fn likest_pairs(fewer: &[(u32, Vec<u64>)], mut more: &[(u32, Vec<u64>)]) -> Vec<(u32, u32)> {
    let mut pairs = Vec::new();
    for (index, (number, cells)) in fewer.iter().enumerate() {
        let spare = more.len() - (fewer.len() - index);
        let cells: HashSet<_> = cells.iter().collect();
        let shared = |candidate: &usize| more[*candidate].1.iter().filter(|cell| cells.contains(cell)).count();
        // Of equal candidates, the last that is met is chosen.
        let likest = (0..=spare.min(CANDIDATES)).rev().max_by_key(shared).unwrap_or_default();
        pairs.push((*number, more[likest].0));
        more = &more[likest + 1..];
    }
    pairs
}

fn lines(cells: &BTreeMap<(u32, u32), u64>, line_of: fn((u32, u32)) -> u32) -> Lines {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (place, fingerprint) in cells {
        let line = lines.entry(line_of(*place)).or_default();
        if line.len() < TELLING_CELLS {
            line.push(*fingerprint);
        }
    }
    lines.into_iter().collect()
}

/// The fingerprint of each cell, by its row and column.
fn fingerprints(sheet: &Sheet) -> BTreeMap<(u32, u32), u64> {
    let cells = sheet.rows.iter().flat_map(|row| row.cells.iter().map(move |cell| (row.number, cell)));
    cells.map(|(row, cell)| ((row, cell.column), fingerprint(cell))).collect()
}

/// A formula counts without its result and its addresses, since both change when other cells do.
fn fingerprint(cell: &Cell) -> u64 {
    if let Some(formula) = &cell.formula {
        let mut rest = Vec::new();
        let mut start = 0;
        for reference in references(&formula.text) {
            rest.push(&formula.text[start..reference.span.start]);
            start = reference.span.end;
        }
        return hash(&(rest, &formula.text[start..]));
    }
    match &cell.value {
        Value::Empty => 0,
        Value::Number(number) => hash(&rounded(*number).to_bits()),
        Value::Text(text) | Value::Error(text) => hash(text),
        Value::Bool(value) => hash(value),
    }
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
