//! Inserting and deleting the rows of a table, so that its merged cells stay sound.

use std::collections::HashMap;
use std::ops::Range;

use super::editor::Editor;
use super::markup::{Node, ancestor, changed_xml};
use super::{Outcome, argument, not_safe, proof};
use crate::reader::source::descendant;
use crate::reader::splice::Splices;

pub struct Grid<'a> {
    pub table: Node<'a>,
    pub rows: Vec<Node<'a>>,
    /// In the format's own unit. They are 0 where nothing depends on them.
    pub heights: Vec<i64>,
    /// Row by row. A merged cell is here once, for its first row.
    pub cells: Vec<GridCell<'a>>,
}

pub struct GridCell<'a> {
    pub node: Node<'a>,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// The elements that stand for it in its further rows. Hancom has none.
    pub continuations: Vec<Node<'a>>,
    /// Whether it only fills a place under a cell to its left.
    pub is_covered: bool,
}

impl<'a> Grid<'a> {
    /// For the formats that have an element in each row of a merged cell. Each cell comes with whether it continues the one
    /// above it.
    pub fn of_rows(table: Node<'a>, rows: Vec<Node<'a>>, stored: Vec<(GridCell<'a>, bool)>) -> Self {
        let mut cells = Vec::<GridCell<'_>>::new();
        let mut last_in_column = HashMap::<usize, usize>::new();
        for (cell, continues) in stored {
            match last_in_column.get(&cell.columns.start).map(|above| &mut cells[*above]) {
                Some(above) if continues && above.rows.end == cell.rows.start => {
                    above.rows.end += 1;
                    above.continuations.push(cell.node);
                }
                _ => {
                    last_in_column.insert(cell.columns.start, cells.len());
                    cells.push(cell);
                }
            }
        }
        Self { table, heights: vec![0; rows.len()], rows, cells }
    }
}

impl<'a> GridCell<'a> {
    pub fn new(node: Node<'a>, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self { node, rows, columns, continuations: Vec::new(), is_covered: false }
    }
}

pub fn insert_rows(editor: &mut Editor<'_, '_>, line: usize, rows: &[Vec<String>]) -> Outcome {
    let after = editor.unit_node(editor.owner(line)?);
    let markup = editor.markup;
    let grid = ancestor(after, "tbl").map(|table| markup.grid(table));
    let Some((above, grid)) = grid.and_then(|grid| Some((grid.rows.iter().position(|row| *row == after)?, grid)))
    else {
        return argument(format!("line {} is not a table's row, so it takes `text` and not `rows`", line + 1));
    };
    editor.prepare(after)?;
    editor.claim(grid.table);
    let at = above + 1;
    let spans_new_rows = |cell: &GridCell<'_>| cell.rows.start < at && at < cell.rows.end;
    // The first row is most often a heading, which new rows should not look like.
    let model = if above == 0 && grid.rows.len() > 1 { 1 } else { above };
    let mut models = Vec::from_iter(grid.cells.iter().filter(|cell| cell.rows.contains(&model)));
    models.sort_by_key(|cell| cell.columns.start);
    if models.iter().all(|cell| spans_new_rows(cell)) {
        return not_safe("every cell of that row is merged with the next row; insert after that one");
    }

    let (mut xml, mut intended) = (String::new(), String::new());
    for (values, row) in rows.iter().zip(at..) {
        let mut cells = String::new();
        for (cell, value) in models.iter().zip(values_by_cell(&models, values, spans_new_rows)?) {
            let Some(paragraph) = descendant(cell.node, "p").or(descendant(grid.table, "p")) else {
                return not_safe("the table has no paragraph whose formatting new cells could take");
            };
            let paragraphs = String::from_iter(value.split('\n').map(|text| markup.paragraph_xml(paragraph, text)));
            cells +=
                &markup.cell_xml(cell, row, grid.heights[model], (!spans_new_rows(cell)).then_some(&paragraphs))?;
            intended = intended + "\n" + value;
        }
        xml += &markup.row_xml(grid.rows[model], &cells);
    }
    let (count, height) = (rows.len(), grid.heights[model] * rows.len() as i64);
    let splices = editor.splices(after);
    splices.insert(after.range().end, xml);
    for cell in &grid.cells {
        if spans_new_rows(cell) {
            markup.mend_cell(splices, cell, cell.rows.start..cell.rows.end + count, height);
        } else if cell.rows.start >= at {
            markup.mend_cell(splices, cell, cell.rows.start + count..cell.rows.end + count, 0);
        }
    }
    markup.mend_table(splices, &grid, &|row| if row < at { row } else { row + count }, height);
    editor.intend(after, after.range().end..after.range().end, &intended);
    editor.draft.moves.push((line + 1..line + 1, count));
    Ok(())
}

/// Values may be given for each cell, or for each column as `read_file` shows them, with blanks under a merged cell.
fn values_by_cell<'v>(
    cells: &[&GridCell<'_>],
    values: &'v [String],
    is_merged_above: impl Fn(&GridCell<'_>) -> bool,
) -> Outcome<Vec<&'v str>> {
    let is_open = |cell: &GridCell<'_>| !cell.is_covered && !is_merged_above(cell);
    let open = Vec::from_iter(cells.iter().filter(|cell| is_open(cell)).map(|cell| cell.columns.start));
    let shown = Vec::from_iter(cells.iter().filter(|cell| !cell.is_covered).map(|cell| cell.columns.start));
    let by_column = Vec::from_iter(0..values.len());
    let fits = |columns: &&Vec<usize>| {
        values
            .iter()
            .enumerate()
            .all(|(index, value)| value.is_empty() || columns.get(index).is_some_and(|column| open.contains(column)))
    };
    let Some(columns) = [&by_column, &shown, &open].into_iter().find(fits) else {
        return argument(format!(
            "a new row there has {} cells to fill, and {} values were given",
            open.len(),
            values.len()
        ));
    };
    let value_of = |cell: &GridCell<'_>| values.get(columns.iter().position(|column| *column == cell.columns.start)?);
    Ok(cells.iter().map(|cell| value_of(cell).map_or("", String::as_str)).collect())
}

/// The rows are some of one table's, in order. Gives the cells that go with them: a merged cell that has rows left moves
/// down to those, with its text.
pub fn delete_rows<'a>(editor: &mut Editor<'a, '_>, rows: &[Node<'a>]) -> Outcome<Vec<Node<'a>>> {
    let markup = editor.markup;
    let grid = markup.grid(ancestor(rows[0], "tbl").unwrap_or(rows[0]));
    editor.claim(grid.table);
    let is_deleted = Vec::from_iter(grid.rows.iter().map(|row| rows.binary_search(row).is_ok()));
    // For each row, and for the table's end: how many rows are left before it, and how much height is lost.
    let mut before = vec![(0, 0)];
    for (is_deleted, height) in is_deleted.iter().zip(&grid.heights) {
        let (left, lost) = before[before.len() - 1];
        before.push(if *is_deleted { (left, lost + height) } else { (left + 1, lost) });
    }
    let (mut lost_cells, mut moved) = (Vec::new(), Vec::new());
    for cell in &grid.cells {
        let (start, end) = (before[cell.rows.start], before[cell.rows.end]);
        match cell.rows.clone().find(|row| !is_deleted[*row]) {
            None => lost_cells.push(cell.node),
            Some(row) if row == cell.rows.start => {
                markup.mend_cell(editor.splices(cell.node), cell, start.0..end.0, start.1 - end.1)
            }
            Some(row) => {
                let mut splices = Splices::default();
                markup.mend_cell(&mut splices, cell, start.0..end.0, start.1 - end.1);
                moved.push((cell, row, changed_xml(cell.node, splices)?));
            }
        }
    }
    moved.sort_by_key(|(cell, ..)| cell.columns.start);
    let texts = if moved.is_empty() { HashMap::new() } else { proof::texts_by_part(editor.outline) };
    for (cell, row, xml) in moved {
        let in_row = Vec::from_iter(grid.cells.iter().filter(|other| other.rows.start == row));
        let next =
            in_row.iter().find(|other| other.columns.start > cell.columns.start).map(|next| next.node.range().start);
        let range = match (
            cell.continuations.get(row - cell.rows.start - 1),
            next.or(in_row.last().map(|last| last.node.range().end)),
        ) {
            (Some(continuation), _) => continuation.range(),
            (None, Some(offset)) => offset..offset,
            (None, None) => return not_safe("the next row has only merged cells; delete it too"),
        };
        let own = texts
            .get(editor.part_of(cell.node))
            .into_iter()
            .flatten()
            .filter(|(offset, _)| cell.node.range().contains(offset));
        editor.intend(cell.node, range.clone(), &String::from_iter(own.map(|(_, text)| *text)));
        editor.splices(cell.node).replace(range, xml);
    }
    for row in rows {
        editor.remove(*row);
    }
    let end = before.len() - 1;
    markup.mend_table(editor.splices(grid.table), &grid, &|row| before[row.min(end)].0, -before[end].1);
    Ok(lost_cells)
}
