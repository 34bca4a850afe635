//! Giving a cell, or any other group of paragraphs, a new text.

use std::ops::Range;

use super::editor::Editor;
use super::markup::{Node, PARAGRAPH_END, ancestor};
use super::{Outcome, argument, delete};
use crate::reader::source::{descendant, name};

pub fn set_cell(editor: &mut Editor<'_, '_>, cell: usize, value: &str) -> Outcome {
    editor.check_unprotected()?;
    let cell = &editor.outline.cells[cell];
    let node = editor.node(cell.place);
    let grid = editor.markup.grid(ancestor(node, "tbl").unwrap_or(node));
    if !grid.cells.iter().any(|origin| origin.node == node && !origin.is_covered) {
        return argument("that cell is merged into one above it or to its left; name that one");
    }
    set_paragraphs(editor, node, cell.units.clone(), value)
}

/// `units` are those in `container`. The lines of the value go to the paragraphs that have text, in order.
pub fn set_paragraphs(editor: &mut Editor<'_, '_>, container: Node<'_>, units: Range<usize>, value: &str) -> Outcome {
    if descendant(container, "tbl").is_some() {
        return argument("that holds a table; name one of its cells by a label, or use replace");
    }
    let Some(first) = descendant(container, "p") else {
        return argument("that cell has no paragraph to write in; ask the user to fill it in");
    };
    editor.prepare(container)?;
    editor.claim(container);
    let outline = editor.outline;
    let paragraphs = units.clone().filter(|unit| outline.units[*unit].paragraph.is_some());
    let depth = paragraphs.clone().map(|unit| outline.units[unit].within.depth).min();
    let own = Vec::from_iter(paragraphs.filter(|unit| Some(outline.units[*unit].within.depth) == depth));
    let has_text = |unit: &usize| !outline.text(outline.units[*unit].pieces.iter().copied()).trim().is_empty();
    let mut written = Vec::from_iter(own.iter().copied().filter(has_text));
    if written.is_empty() {
        written.extend(own.first().filter(|unit| !outline.units[**unit].pieces.is_empty()));
    }
    if written.is_empty() {
        return fill_blank(editor, first, value);
    }
    let texts = Vec::from_iter(value.splitn(written.len(), '\n'));
    for (unit, text) in written.iter().zip(&texts) {
        for (piece, text) in
            editor.spread(&outline.units[*unit].pieces, &text.replace('\n', &PARAGRAPH_END.to_string()))
        {
            editor.replace_in_piece(piece, 0..outline.pieces[piece].text.len(), &text);
        }
    }
    // What is anchored in a paragraph that is left over goes with it.
    let mut left_over = written[texts.len()..].to_vec();
    for unit in units {
        if outline.units[unit].within.unit.is_some_and(|around| left_over.contains(&around)) {
            left_over.push(unit);
        }
    }
    left_over.sort_unstable();
    delete::remove_units(editor, &left_over)?;
    Ok(())
}

pub fn fill_blank(editor: &mut Editor<'_, '_>, paragraph: Node<'_>, value: &str) -> Outcome {
    if value.is_empty() {
        return Ok(());
    }
    editor.prepare(paragraph)?;
    let markup = editor.markup;
    let mut lines = value.split('\n');
    markup.fill_paragraph(editor.splices(paragraph), paragraph, lines.next().unwrap_or_default());
    let end = paragraph.range().end;
    editor.splices(paragraph).insert(end, String::from_iter(lines.map(|line| markup.paragraph_xml(paragraph, line))));
    // The reader leaves out a slide's blank paragraphs, so this one's start is new to it.
    editor.intend(paragraph, end - 1..end - 1, &format!("\n{value}"));
    editor.draft.has_unknown_moves |= !paragraph.ancestors().any(|around| name(around) == "tc");
    Ok(())
}
