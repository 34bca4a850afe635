//! Which cells of a sheet have changed.

use std::collections::{BTreeMap, HashSet};

use super::Losses;
use super::alignment::Alignment;
use crate::reader::workbook::address::{Address, Coordinate, Corner};
use crate::reader::workbook::formula_token::{references, unquoted};
use crate::reader::workbook::{Cell, Row, Sheet, SheetName, Value};
use crate::{CellChange, CellChangeKind, CellContent, Feature};

const ROUNDING_ERROR: f64 = 4.0 * f64::EPSILON;

/// The two versions of a sheet. One that is not there has no name, and is empty.
pub struct SheetPair<'a> {
    pub old_name: Option<SheetName>,
    pub new_name: Option<SheetName>,
    pub old: &'a Sheet,
    pub new: &'a Sheet,
    pub alignment: Alignment,
}

/// Counts all changes, and keeps the first.
pub struct ChangeList {
    room: usize,
    total: usize,
    direct: Vec<CellChange>,
    results: Vec<CellChange>,
}

/// A cell with its address.
type Placed<'a> = (Address, &'a Cell);

impl ChangeList {
    pub fn new(room: usize) -> Self {
        Self { room, total: 0, direct: Vec::new(), results: Vec::new() }
    }

    fn add(&mut self, change: CellChange) {
        self.total += 1;
        let kept = if change.kind == CellChangeKind::Result { &mut self.results } else { &mut self.direct };
        if kept.len() < self.room {
            kept.push(change);
        }
    }

    /// Gives the changes that are kept, and the number of all.
    pub fn finish(mut self) -> (Vec<CellChange>, usize) {
        self.direct.append(&mut self.results);
        self.direct.truncate(self.room);
        (self.direct, self.total)
    }
}

impl SheetPair<'_> {
    /// `all` are the workbook's sheets, whose cells this one's formulas may name.
    pub fn compare(&self, all: &[Self], list: &mut ChangeList, losses: &mut Losses) {
        let mut added = self.new.rows.iter().peekable();
        for old in &self.old.rows {
            let new = self.alignment.rows.counterpart(old.number).and_then(|number| self.new.row(number));
            let Some(new) = new else {
                *losses.entry(Feature::Formula).or_default() +=
                    old.cells.iter().filter(|cell| cell.formula.is_some()).count();
                list.add(row_change(CellChangeKind::DeletedRow, old));
                continue;
            };
            while let Some(row) = added.next_if(|row| row.number <= new.number) {
                if row.number < new.number {
                    list.add(row_change(CellChangeKind::AddedRow, row));
                }
            }
            for (before, after) in self.cell_pairs(old, new) {
                if let Some(feature) = loss(before, after) {
                    *losses.entry(feature).or_default() += 1;
                }
                if let Some(kind) = self.kind_of_change(before, after, all) {
                    list.add(cell_change(kind, before, after));
                }
            }
        }
        added.for_each(|row| list.add(row_change(CellChangeKind::AddedRow, row)));
        self.compare_comments(list, losses);
    }

    /// Each cell that either row has, with its counterpart.
    fn cell_pairs<'a>(&self, old: &'a Row, new: &'a Row) -> Vec<(Option<Placed<'a>>, Option<Placed<'a>>)> {
        let placed = |row: &Row, cell: &'a Cell| (Address { row: row.number, column: cell.column }, cell);
        let mut pairs = Vec::new();
        let mut paired = HashSet::new();
        for cell in &old.cells {
            let counterpart = self.alignment.columns.counterpart(cell.column).and_then(|column| new.cell(column));
            paired.extend(counterpart.map(|cell| cell.column));
            pairs.push((Some(placed(old, cell)), counterpart.map(|cell| placed(new, cell))));
        }
        let added = new.cells.iter().filter(|cell| !paired.contains(&cell.column));
        pairs.extend(added.map(|cell| (None, Some(placed(new, cell)))));
        pairs.sort_by_key(|(before, after)| after.or(*before).map(|(address, _)| address.column));
        pairs
    }

    /// `None` if the cell has not changed.
    fn kind_of_change(
        &self,
        before: Option<Placed<'_>>,
        after: Option<Placed<'_>>,
        all: &[Self],
    ) -> Option<CellChangeKind> {
        let (Some((old_at, old)), Some((new_at, new))) = (before, after) else { return Some(CellChangeKind::Cell) };
        let looks_same = || has_same_value(old, new) && is_same_text(&old.shown(old_at.row), &new.shown(new_at.row));
        match (old.formula_text(old_at.row), new.formula_text(new_at.row)) {
            (None, None) if looks_same() => None,
            (Some(old_text), Some(new_text))
                if (old_at == new_at && old_text == new_text) || self.moved_formula(&old_text, all) == new_text =>
            {
                // Some libraries store no results, and a spreadsheet program calculates them when it opens the file.
                let lacks_result = old.value == Value::Empty || new.value == Value::Empty;
                if lacks_result || looks_same() { None } else { Some(CellChangeKind::Result) }
            }
            _ => Some(CellChangeKind::Cell),
        }
    }

    /// A formula as it reads once its references have followed their cells.
    fn moved_formula(&self, formula: &str, all: &[Self]) -> String {
        let mut moved = String::new();
        let mut start = 0;
        for reference in references(formula) {
            let target = match reference.sheet.map(unquoted) {
                Some(name) => all.iter().find(|pair| pair.old_name.as_ref().is_some_and(|old| old.name == name)),
                None => Some(self),
            };
            let Some(Self { alignment: Alignment { rows, columns }, .. }) = target else { continue };
            let follow = |corner: Corner| Corner {
                row: corner.row.map(|row| Coordinate { number: rows.shifted(row.number), ..row }),
                column: corner.column.map(|column| Coordinate { number: columns.shifted(column.number), ..column }),
            };
            moved += &format!("{}{}", &formula[start..reference.span.start], follow(reference.start));
            if let Some(end) = reference.end {
                moved += &format!(":{}", follow(end));
            }
            start = reference.span.end;
        }
        moved + &formula[start..]
    }

    fn compare_comments(&self, list: &mut ChangeList, losses: &mut Losses) {
        let Alignment { rows, columns } = &self.alignment;
        let mut added = threads(self.new);
        let mut add = |cell: Address, before: &str, after: &str| {
            let [before, after] =
                [before, after].map(|text| CellContent { text: text.to_owned(), ..Default::default() });
            let (kind, place) = (CellChangeKind::Comment, cell.to_string());
            list.add(CellChange { kind, place, old_place: None, before, after });
        };
        for (old_cell, old) in threads(self.old) {
            let cell = Address { row: rows.shifted(old_cell.row), column: columns.shifted(old_cell.column) };
            let new = added.remove(&cell).unwrap_or_default();
            *losses.entry(Feature::Comment).or_default() += old.len().saturating_sub(new.len());
            if !is_same_text(&new.join("\n"), &old.join("\n")) {
                add(if new.is_empty() { old_cell } else { cell }, &old.join("\n"), &new.join("\n"));
            }
        }
        added.into_iter().for_each(|(cell, new)| add(cell, "", &new.join("\n")));
    }
}

/// A program that only saves a workbook again may round a fraction's last digit, or a time's milliseconds.
fn has_same_value(old: &Cell, new: &Cell) -> bool {
    match (&old.value, &new.value) {
        (Value::Number(before), Value::Number(after)) => {
            before == after
                || (before.fract() != 0.0 && (before - after).abs() <= before.abs() * ROUNDING_ERROR)
                || old.format.stored_number(*before) == old.format.stored_number(*after)
        }
        (Value::Text(before), Value::Text(after)) => is_same_text(before, after),
        (before, after) => before == after,
    }
}

/// Programs differ in how they store a line break.
fn is_same_text(old: &str, new: &str) -> bool {
    old == new || old.replace("\r\n", "\n") == new.replace("\r\n", "\n")
}

fn loss(before: Option<Placed<'_>>, after: Option<Placed<'_>>) -> Option<Feature> {
    let (_, old) = before.filter(|(_, old)| old.formula.is_some())?;
    match after {
        None => Some(Feature::Formula),
        Some((_, new)) if new.formula.is_none() => Some(Feature::FormulaToValue),
        Some((_, new)) if new.value == Value::Empty && !old.value.is_blank() => Some(Feature::FormulaResult),
        Some(_) => None,
    }
}

fn cell_change(kind: CellChangeKind, before: Option<Placed<'_>>, after: Option<Placed<'_>>) -> CellChange {
    let [old_place, new_place] = [before, after].map(|side| side.map(|(address, _)| address.to_string()));
    let place = new_place.or(old_place.clone()).unwrap_or_default();
    let [mut old, mut new] = [before, after].map(|side| side.map(content).unwrap_or_default());
    // A format may round the difference away, or a number may have become a text that looks the same.
    if old == new
        && let (Some((_, old_cell)), Some((_, new_cell))) = (before, after)
        && old_cell.value != new_cell.value
    {
        old.text = exact_text(old_cell).unwrap_or(old.text);
        new.text = exact_text(new_cell).unwrap_or(new.text);
    }
    CellChange { kind, old_place: old_place.filter(|old| *old != place), place, before: old, after: new }
}

fn exact_text(cell: &Cell) -> Option<String> {
    match &cell.value {
        Value::Number(number) => Some(cell.format.stored_number(*number)),
        Value::Text(text) => Some(format!("\"{text}\"")),
        Value::Empty | Value::Bool(_) | Value::Error(_) => None,
    }
}

fn content((address, cell): Placed<'_>) -> CellContent {
    CellContent {
        text: if cell.value == Value::Empty { String::new() } else { cell.shown(address.row) },
        formula: cell.formula_text(address.row).unwrap_or_default(),
    }
}

fn row_change(kind: CellChangeKind, row: &Row) -> CellChange {
    let formulas = row.cells.iter().filter(|cell| cell.value != Value::Empty);
    let whole = CellContent {
        text: Vec::from_iter(row.cells.iter().map(|cell| cell.shown(row.number))).join(" | "),
        formula: Vec::from_iter(formulas.filter_map(|cell| cell.formula_text(row.number))).join(" | "),
    };
    let (before, after) = if kind == CellChangeKind::AddedRow {
        (CellContent::default(), whole)
    } else {
        (whole, CellContent::default())
    };
    CellChange { kind, place: row.number.to_string(), old_place: None, before, after }
}

/// Each cell's comment, followed by the replies to it.
fn threads(sheet: &Sheet) -> BTreeMap<Address, Vec<&str>> {
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    for comment in &sheet.comments {
        threads.entry(comment.cell).or_default().push(comment.text.trim());
    }
    threads
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::reader::workbook::Comment;
    use crate::reader::workbook::formula::Formula;

    /// Rows are parted by `;` and cells by `,`.
    fn sheet(text: &str) -> Sheet {
        let mut sheet = Sheet::default();
        for (row, line) in (1..).zip(text.split(';')).filter(|(_, line)| !line.is_empty()) {
            let cell = |(column, text): (u32, &str)| {
                let origin = Address { row, column };
                let formula = text.strip_prefix('=').map(|text| Rc::new(Formula { text: text.to_owned(), origin }));
                let value = if formula.is_some() { Value::Empty } else { Value::Text(text.into()) };
                Cell { column, value, format: Rc::default(), formula }
            };
            sheet.rows.push(Row { number: row, cells: (1..).zip(line.split(',')).map(cell).collect() });
        }
        sheet
    }

    #[track_caller]
    fn check(old: &str, new: &str, expected: &[&str]) {
        let (old, new) = (&sheet(old), &sheet(new));
        let pair = SheetPair { old_name: None, new_name: None, old, new, alignment: Alignment::of(old, new) };
        let mut list = ChangeList::new(100);
        pair.compare(&[], &mut list, &mut Losses::new());
        let changes = list.finish().0;
        assert_eq!(Vec::from_iter(changes.iter().map(|change| format!("{} {}", change.kind, change.place))), expected);
    }

    #[test]
    fn a_comment_with_a_reply_has_not_changed() {
        let comment = |text: &str| Comment { cell: Address { row: 1, column: 1 }, text: text.to_owned() };
        let both = &Sheet { comments: vec![comment("why?"), comment("because")], ..sheet("a") };
        let pair =
            SheetPair { old_name: None, new_name: None, old: both, new: both, alignment: Alignment::of(both, both) };
        let (mut list, mut losses) = (ChangeList::new(100), Losses::new());
        pair.compare(&[], &mut list, &mut losses);
        assert_eq!((list.finish().1, losses.values().sum::<usize>()), (0, 0));
    }

    #[test]
    fn what_follows_an_inserted_row_has_not_changed() {
        check("a,=A1;b,=A2;t,=SUM(B1:B2)", "a,=A1;n,=A2;b,=A3;t,=SUM(B1:B3)", &["added_row 2"]);
        check("a;b;c", "a;;b;c", &[]);
    }

    #[test]
    fn what_follows_a_deleted_row_has_not_changed() {
        check("a,=A1;b,=A2;c,=$A$3", "a,=A1;c,=$A$2", &["deleted_row 2"]);
    }

    #[test]
    fn what_follows_an_inserted_column_has_not_changed() {
        check("a,b,=B1;c,d,=B2", "a,x,b,=C1;c,y,d,=C2", &["cell B1", "cell B2"]);
    }

    #[test]
    fn a_changed_row_is_told_from_a_new_one_beside_it() {
        check("a,1,x;b,2,y;c,3,z", "a,1,x;n,0,w;b,9,y;c,3,z", &["added_row 2", "cell B3"]);
    }

    #[test]
    fn a_formula_that_did_not_follow_its_cells_has_changed() {
        check("a,=A1;b,=A2", "a,=A1;n,x;b,=A2", &["added_row 2", "cell B3"]);
    }

    #[test]
    fn another_kind_of_line_break_is_no_change() {
        check("a\r\nb", "a\nb", &[]);
    }

    #[test]
    fn changes_among_equal_rows_stay_in_their_places() {
        check("a,0;a,0;a,0;a,0;a,0", "a,0;a,1;a,0;a,2;a,0", &["cell B2", "cell B4"]);
    }
}
