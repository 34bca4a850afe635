//! `set`: finding the field or the cell that `at` names.

use std::collections::{HashMap, HashSet};

use onputer_base::text::brief_list;

use super::editor::Editor;
use super::markup::{Node, ancestor};
use super::report::first_words;
use super::rows::{Grid, GridCell};
use super::{Outcome, cells, not_found};
use crate::EditProblem;
use crate::reader::source::name;
use crate::reader::workbook::address::column_name;
use crate::reader::writer::clean;

const MAX_LISTED: usize = 20;
/// Finding the neighbours of a label takes a pass over all cells, and a table may have one word in every row.
const MAX_CANDIDATES: usize = 1000;
/// A cell with more text than this is no label.
const MAX_LABEL_BYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Field(usize),
    Cell(usize),
}

pub fn set(editor: &mut Editor<'_, '_>, at: &str, value: &str) -> Outcome {
    let targets = candidates(editor, at)?;
    match targets[..] {
        [] => nothing_named(editor, at),
        [Target::Field(field)] => editor.fill(editor.form_field(field), value),
        [Target::Cell(cell)] => cells::set_cell(editor, cell, value),
        _ => ambiguous(editor, &targets),
    }
}

/// A label without the spaces that spread it over its cell, and without the signs around it.
fn key(text: &str) -> String {
    let text = clean(text).to_lowercase();
    let letters = String::from_iter(text.chars().filter(|character| character.is_alphanumeric()));
    if letters.is_empty() { text.trim().to_owned() } else { letters }
}

/// Each way of naming is tried only if those before it find nothing.
fn candidates(editor: &mut Editor<'_, '_>, at: &str) -> Outcome<Vec<Target>> {
    let outline = editor.outline;
    let wanted = key(at);
    let fields = |is_named: &dyn Fn(usize) -> bool| {
        Vec::from_iter((0..outline.fields.len()).filter(|field| is_named(*field)).map(Target::Field))
    };
    let mut found = fields(&|field| clean(&outline.fields[field].field.name).trim() == clean(at));
    if found.is_empty() {
        found.extend(cell_at(editor, at)?.map(Target::Cell).or_else(|| numbered(editor, at)));
    }
    if found.is_empty() && !wanted.is_empty() {
        editor.draft.is_stale |=
            editor.batch.new_texts.iter().any(|text| could_be(text, &wanted) && key(text).starts_with(&wanted));
        found = fields(&|field| key(&outline.fields[field].field.name) == wanted);
        found.extend(beside_labels(editor, &wanted, |label| label));
        if found.is_empty() {
            // A field is also known by its prompt, and a check box by its caption.
            found = fields(&|field| {
                let text = outline.text(outline.fields[field].pieces.clone());
                (outline.fields[field].field.shows_prompt || text.starts_with(['☐', '☑', '○', '◉']))
                    && key(&text) == wanted
            });
        }
        if found.is_empty() {
            found = beside_labels(editor, &wanted, |label| label.split(['(', '（']).next().unwrap_or(label));
        }
    }
    let mut targets = Vec::from_iter(found.into_iter().flat_map(|target| innermost(editor, target)));
    let (mut seen, mut shared) = (HashSet::new(), HashSet::new());
    targets.retain(|target| {
        seen.insert(*target)
            && editor.markup.shared_value_key(node_of(editor, *target)).is_none_or(|key| shared.insert(key))
    });
    Ok(targets)
}

/// What `field 7` or `cell 7` names. They are counted through the whole document, so that filling one in does not change
/// the number of another.
fn numbered(editor: &mut Editor<'_, '_>, at: &str) -> Option<Target> {
    let (kind, number) = at.split_once(' ')?;
    let index = number.parse::<usize>().ok()?.checked_sub(1)?;
    let target = match kind {
        "field" if index < editor.outline.fields.len() => Target::Field(index),
        "cell" if index < editor.outline.cells.len() => Target::Cell(index),
        _ => return None,
    };
    editor.draft.is_stale |= !editor.batch.moves.is_empty() || editor.batch.has_unknown_moves;
    Some(target)
}

/// A quick test that spares most texts the making of their keys.
fn could_be(text: &str, wanted: &str) -> bool {
    let last = wanted.chars().next_back().filter(|last| last.is_numeric() || ('가'..='힣').contains(last));
    text.len() <= MAX_LABEL_BYTES
        && (last.is_none_or(|last| text.contains(last))
            || text.contains(|part| ('\u{1100}'..='\u{11ff}').contains(&part)))
}

/// A cell that has tables or fields stands for their cells or for them, and a named cell for the cell.
fn innermost(editor: &Editor<'_, '_>, target: Target) -> Vec<Target> {
    let outline = editor.outline;
    let cell = match target {
        Target::Cell(cell) => Some(cell),
        Target::Field(field) if name(node_of(editor, target)) == "tc" => {
            outline.cells.iter().position(|cell| cell.place == outline.fields[field].place)
        }
        Target::Field(_) => None,
    };
    let Some(cell) = cell else { return vec![target] };
    // Cells are listed after those that are nested in them.
    let units = &outline.cells[cell].units;
    let nested = outline.cells[..cell].iter().rev().take_while(|inner| units.contains(&inner.row)).count();
    if nested > 0 {
        let is_leaf =
            |inner: &usize| outline.cells[*inner].units.clone().all(|unit| outline.units[unit].paragraph.is_some());
        return (cell - nested..cell)
            .filter(is_leaf)
            .flat_map(|inner| innermost(editor, Target::Cell(inner)))
            .collect();
    }
    let fields =
        outline.cells[cell].fields.clone().filter(|field| outline.fields[*field].place != outline.cells[cell].place);
    let fields = Vec::from_iter(fields.flat_map(|field| innermost(editor, Target::Field(field))));
    if fields.is_empty() { vec![Target::Cell(cell)] } else { fields }
}

/// The cell that `line 5 column 2` names. Columns are counted as `read_file` shows them, by number or by letter.
fn cell_at(editor: &mut Editor<'_, '_>, at: &str) -> Outcome<Option<usize>> {
    let lowered = at.to_lowercase();
    let Some((line, column)) = lowered.strip_prefix("line").and_then(|rest| rest.split_once("column")) else {
        return Ok(None);
    };
    let line = editor.lines_named(line.trim().trim_end_matches(','))?.start;
    let row = editor.owner(line)?;
    let cells = Vec::from_iter(editor.outline.cells.iter().enumerate().filter(|(_, cell)| cell.row == row));
    let is_named = |index: usize| {
        column.trim() == (index + 1).to_string() || column.trim().eq_ignore_ascii_case(&column_name(index as u32 + 1))
    };
    match cells.iter().find(|(_, cell)| is_named(cell.column)) {
        Some((cell, _)) => Ok(Some(*cell)),
        None if cells.is_empty() => not_found(format!("line {} is not a table's row", line + 1)),
        None => {
            let columns = Vec::from_iter(cells.iter().map(|(_, cell)| cell.column + 1));
            not_found(format!("the cells of line {} start in columns {}", line + 1, brief_list(&columns, MAX_LISTED)))
        }
    }
}

/// The cells beside those whose text, cut down by `part`, has the wanted key.
fn beside_labels<'a>(editor: &mut Editor<'a, '_>, wanted: &str, part: impl Fn(&str) -> &str) -> Vec<Target> {
    let outline = editor.outline;
    let mut grids = HashMap::<Node<'a>, Grid<'a>>::new();
    let mut found = Vec::new();
    for cell in outline.cells.iter().filter(|cell| cell.pieces.len() < MAX_LABEL_BYTES) {
        // The text of a field is its prompt or its value, and says nothing of the next cell.
        let mut pieces = outline.pieces[cell.pieces.clone()].iter();
        if pieces.any(|piece| {
            piece.field.is_some_and(|field| cell.fields.contains(&field) && outline.fields[field].place != cell.place)
        }) {
            continue;
        }
        let text = outline.text(cell.pieces.clone());
        if !could_be(&text, wanted) || key(part(&text)) != wanted {
            continue;
        }
        let node = editor.node(cell.place);
        editor.claim(node);
        let Some(table) = ancestor(node, "tbl") else { continue };
        let grid = grids.entry(table).or_insert_with(|| editor.markup.grid(table));
        let Some(label) = grid.cells.iter().find(|origin| origin.node == node) else { continue };
        let neighbours = |is_beside: &dyn Fn(&GridCell<'_>) -> bool| {
            let nodes = grid.cells.iter().filter(|other| !other.is_covered && is_beside(other)).map(|other| other.node);
            Vec::from_iter(nodes.filter_map(|node| {
                outline
                    .cells
                    .iter()
                    .position(|other| other.place.node == node.id() && other.place.part == cell.place.part)
            }))
        };
        let right = neighbours(&|other| {
            other.columns.start == label.columns.end
                && other.rows.start < label.rows.end
                && label.rows.start < other.rows.end
        });
        let below = neighbours(&|other| {
            other.rows.start == label.rows.end
                && other.columns.start < label.columns.end
                && label.columns.start < other.columns.end
        });
        let is_open = |cell: &usize| {
            let cell = &outline.cells[*cell];
            !cell.fields.is_empty() || outline.text(cell.pieces.clone()).trim().is_empty()
        };
        // With text to its right and a blank below, the label may as well be one of a row of headings.
        let has_blank_right = right.iter().any(is_open);
        let may_be_heading = !has_blank_right && below.iter().any(is_open);
        for cell in below.iter().filter(|_| !has_blank_right) {
            editor.claim(editor.node(outline.cells[*cell].place));
        }
        let is_below_meant = right.is_empty() || may_be_heading;
        found.extend(right.into_iter().chain(below.into_iter().filter(|_| is_below_meant)).map(Target::Cell));
        if found.len() > MAX_CANDIDATES {
            break;
        }
    }
    found
}

fn node_of<'a>(editor: &Editor<'a, '_>, target: Target) -> Node<'a> {
    editor.node(match target {
        Target::Field(field) => editor.outline.fields[field].place,
        Target::Cell(cell) => editor.outline.cells[cell].place,
    })
}

fn ambiguous(editor: &Editor<'_, '_>, targets: &[Target]) -> Outcome {
    let listed = Vec::from_iter(targets.iter().take(MAX_LISTED).map(|target| described(editor, *target)));
    let more = if targets.len() > MAX_LISTED { ", ..." } else { "" };
    let message = format!("that names {} places; pass one as `at`: {}{more}", targets.len(), listed.join(", "));
    Err(EditProblem::AmbiguousTarget(message).into())
}

/// A name that only this target has, where it is, and what it holds.
fn described(editor: &Editor<'_, '_>, target: Target) -> String {
    let outline = editor.outline;
    let (unit, pieces) = match target {
        Target::Field(field) => (outline.fields[field].unit, &outline.fields[field].pieces),
        Target::Cell(cell) => (Some(outline.cells[cell].row), &outline.cells[cell].pieces),
    };
    let mut around = std::iter::successors(unit, |unit| outline.units[*unit].within.unit);
    let line = around.find_map(|unit| editor.lines.extent(unit)).map_or(0, |lines| lines.start) + 1;
    let text = first_words(clean(&outline.text(pieces.clone())).trim());
    let now = if text.is_empty() { "empty".to_owned() } else { format!("now {text}") };
    match target {
        Target::Field(field) => format!("\"field {}\" (line {line}, {now})", field + 1),
        Target::Cell(cell) if outline.units[outline.cells[cell].row].within.is_in_cell => {
            format!("\"cell {}\" (line {line}, {now})", cell + 1)
        }
        Target::Cell(cell) => format!("\"line {line} column {}\" ({now})", outline.cells[cell].column + 1),
    }
}

fn nothing_named(editor: &Editor<'_, '_>, at: &str) -> Outcome {
    let mut seen = HashSet::new();
    let names = editor.outline.fields.iter().map(|field| first_words(&clean(&field.field.name)));
    let names = Vec::from_iter(names.filter(|name| !name.is_empty() && seen.insert(name.clone())));
    let fields =
        if names.is_empty() { String::new() } else { format!(" The fields are: {}", brief_list(&names, MAX_LISTED)) };
    not_found(format!(
        "no field is named \"{}\", and no cell is beside such a label; name a cell as \"line 5 column 2\", or use replace.{fields}",
        first_words(at)
    ))
}
