//! `delete`. A paragraph that cannot go without taking something else along loses only its text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::editor::{Editor, numbers};
use super::lines::Meaning;
use super::markup::{Node, ancestor, is_within};
use super::{Outcome, argument, not_safe, rows, slides};
use crate::reader::hancom::hwpx::CONTROLS;
use crate::reader::source::{elements, name};
use crate::reader::traced_text::is_line_break;

/// Elements whose text cannot be changed, but which can go as a whole.
const TEXT_OBJECTS: [&str; 6] = ["oMathPara", "oMath", "fld", "equation", "dutmal", "compose"];

pub fn delete(editor: &mut Editor<'_, '_>, at: &str) -> Outcome {
    match at.trim().to_lowercase().strip_prefix("slide").map(|rest| numbers(rest.trim_start_matches('s'))) {
        Some(Some((first, last))) => slides::delete_slides(&mut editor.draft, first, last),
        Some(None) => argument("`at` must be a slide such as \"slide 3\", or slides such as \"slide 3-5\""),
        None => {
            let lines = editor.lines_named(at)?;
            delete_lines(editor, &[lines])
        }
    }
}

/// The ranges are in order, and do not overlap.
pub fn delete_lines(editor: &mut Editor<'_, '_>, ranges: &[Range<usize>]) -> Outcome {
    if ranges.is_empty() {
        return Ok(());
    }
    for line in ranges.iter().flat_map(Range::clone) {
        editor.owner(line)?;
    }
    let is_deleted = |lines: Range<usize>| {
        let next = ranges.partition_point(|range| range.start <= lines.start);
        next > 0 && ranges[next - 1].end >= lines.end
    };
    let whole = (0..editor.outline.units.len()).filter(|unit| editor.lines.extent(*unit).is_some_and(is_deleted));
    let whole = Vec::from_iter(whole);
    let gone = remove_units(editor, &whole)?;

    // What is left are lines of paragraphs that go on elsewhere. Each takes the line break after it along, or at a
    // paragraph's end the one before it.
    let mut stretches = BTreeMap::<(usize, usize), Range<(usize, usize)>>::new();
    for lines in ranges {
        for span in editor.lines.spans(editor.lines.range(lines.start).start..editor.lines.range(lines.end - 1).end) {
            if let Meaning::Piece(piece, range) = &span.meaning
                && let Some(unit) =
                    editor.outline.pieces[*piece].within.unit.filter(|unit| whole.binary_search(unit).is_err())
            {
                stretches.entry((unit, lines.start)).or_insert((*piece, range.start)..(0, 0)).end = (*piece, range.end);
            }
        }
    }
    editor.draft.has_unknown_moves |= !stretches.is_empty() || gone.len() < whole.len();
    for ((unit, _), stretch) in stretches {
        erase_with_line_break(editor, unit, stretch);
    }
    editor.draft.moves.extend(ranges.iter().map(|lines| (lines.clone(), 0)));
    Ok(())
}

/// Each end of `stretch` is a piece and an offset in it.
fn erase_with_line_break(editor: &mut Editor<'_, '_>, unit: usize, mut stretch: Range<(usize, usize)>) {
    let outline = editor.outline;
    let pieces = &outline.units[unit].pieces;
    let breaks = pieces.iter().flat_map(|piece| {
        outline.pieces[*piece]
            .text
            .match_indices(is_line_break)
            .map(|(at, text)| (*piece, at)..(*piece, at + text.len()))
    });
    let (before, after): (Vec<_>, Vec<_>) = breaks.partition(|found| found.start < stretch.end);
    match (before.last(), after.first()) {
        (_, Some(next)) => stretch.end = next.end,
        (Some(previous), None) => stretch.start = stretch.start.min(previous.start),
        (None, None) => {}
    }
    for &piece in pieces.iter().filter(|piece| (stretch.start.0..=stretch.end.0).contains(piece)) {
        let start = if piece == stretch.start.0 { stretch.start.1 } else { 0 };
        let end = if piece == stretch.end.0 { stretch.end.1 } else { outline.pieces[piece].text.len() };
        editor.replace_in_piece(piece, start..end, "");
    }
}

/// Removes paragraphs and rows, which are in order, or else their text. Gives the units that are gone.
pub fn remove_units(editor: &mut Editor<'_, '_>, units: &[usize]) -> Outcome<HashSet<usize>> {
    let mut gone = HashSet::new();
    let mut by_part = BTreeMap::<&str, Vec<usize>>::new();
    for unit in units {
        by_part.entry(&editor.outline.units[*unit].place.part).or_default().push(*unit);
    }
    // A note or a comment is in another part than the paragraph that refers to it, and goes with that.
    let mut parts = Vec::from_iter(by_part.into_values());
    parts.sort_by_key(|units| units[0]);
    for mut units in parts {
        units.retain(|unit| {
            let own = &editor.outline.units[*unit];
            let is_inside = own.within.unit.is_some_and(|around| gone.contains(&around))
                || editor.is_removed(editor.node(own.place));
            gone.extend(is_inside.then_some(*unit));
            !is_inside
        });
        if !units.is_empty() {
            remove_from_part(editor, &units, &mut gone)?;
        }
    }
    for &unit in units.iter().filter(|unit| !gone.contains(unit)) {
        erase_text(editor, unit)?;
    }
    Ok(gone)
}

fn erase_text(editor: &mut Editor<'_, '_>, unit: usize) -> Outcome {
    let paragraph = editor.unit_node(unit);
    // Hancom's click-here fields would go on showing their prompts.
    let is_own_field = |marks: &Vec<Node<'_>>| {
        marks[0].attribute("type") == Some("CLICK_HERE")
            && marks.iter().all(|mark| ancestor(*mark, "p") == Some(paragraph))
    };
    let fields = Vec::from_iter(editor.markup.ties(paragraph).into_iter().filter(is_own_field).flatten());
    for mark in &fields {
        editor.remove(mark.parent().filter(|control| elements(*control).count() == 1).unwrap_or(*mark));
    }
    let mut last_object = None;
    for &index in &editor.outline.units[unit].pieces {
        let piece = &editor.outline.pieces[index];
        let inside = editor.node(piece.place).ancestors().take_while(|around| *around != paragraph);
        match inside.filter(|around| TEXT_OBJECTS.contains(&name(*around)) || CONTROLS.contains(&name(*around))).last()
        {
            Some(object) if last_object == Some(object) => {}
            Some(object) => {
                editor.prepare(object)?;
                editor.markup.check_removal(object)?;
                editor.remove(object);
                last_object = Some(object);
            }
            None if piece.field.is_some_and(|field| fields.contains(&editor.form_field(field).node)) => {
                editor.rewrite_all(index..index + 1, "")?;
            }
            None => editor.replace_in_piece(index, 0..piece.text.len(), ""),
        }
    }
    Ok(())
}

fn remove_from_part<'a>(editor: &mut Editor<'a, '_>, units: &[usize], gone: &mut HashSet<usize>) -> Outcome {
    let markup = editor.markup;
    let ties = markup.ties(editor.unit_node(units[0]).document().root_element());
    let tied = HashSet::<Node<'_>>::from_iter(ties.iter().flatten().copied());
    let holds_more = |paragraph: Node<'a>| {
        let mut own = paragraph.descendants().filter(|node| ancestor(*node, "tbl") == ancestor(paragraph, "tbl"));
        name(paragraph) == "p" && own.any(|node| markup.must_stay(node))
    };
    let mut kept =
        HashSet::from_iter(units.iter().map(|unit| editor.unit_node(*unit)).filter(|node| holds_more(*node)));
    let mut is_worth_telling = !kept.is_empty();
    // Each paragraph that has to stay may make others stay.
    let (removed, inside) = loop {
        let (mut removed, inside) = outermost(editor, units, &kept);
        let is_blank = |node: Node<'a>| {
            let has_content = |inner: Node<'a>| {
                tied.contains(&inner)
                    || name(inner) == "tbl"
                    || inner.is_text() && !inner.text().unwrap_or_default().trim().is_empty()
            };
            name(node) == "p"
                && !kept.contains(&node)
                && !holds_more(node)
                && !node.descendants().any(has_content)
                && markup.check_removal(node).is_ok()
        };
        add_blanks_between(&mut removed, is_blank);
        let mut needed = cut_ties(&removed, &ties);
        if needed.iter().any(|node| name(*node) != "p") {
            return not_safe(
                "a field, a bookmark or a comment reaches out of those rows; delete all of it, or `set` the cells to \"\"",
            );
        }
        is_worth_telling |= !needed.is_empty();
        needed.extend(last_paragraphs(&removed));
        if needed.is_empty() {
            break (removed, inside);
        }
        kept.extend(needed);
    };
    if is_worth_telling {
        let warning =
            "A paragraph lost only its text, since it also holds a picture, a section's set-up or one end of a field.";
        editor.draft.warnings.push(warning.to_owned());
    }
    for &unit in &inside {
        for piece in &editor.outline.units[unit].pieces {
            markup.check_change(editor.node(editor.outline.pieces[*piece].place))?;
        }
    }
    check_nothing_else_goes(editor, &removed, &inside)?;
    gone.extend(inside);

    let mut rows = BTreeMap::<usize, Vec<Node<'_>>>::new();
    let mut lost = Vec::new();
    for node in removed {
        editor.prepare(node)?;
        markup.check_removal(node)?;
        if let Some(table) = table_of_row(node) {
            rows.entry(table.range().start).or_default().push(node);
            continue;
        }
        // Whether a paragraph can go depends on its neighbours.
        for neighbour in block_before(node).into_iter().chain(block_after(node)) {
            editor.claim(neighbour);
        }
        editor.remove(if name(node) == "tbl" { markup.table_holder(node) } else { node });
        lost.push(node);
    }
    for rows in rows.values() {
        lost.extend(rows::delete_rows(editor, rows)?);
    }
    markup.remove_attachments(editor, &lost);
    Ok(())
}

/// A table's caption is in the table, and has a line of its own.
fn check_nothing_else_goes(editor: &Editor<'_, '_>, removed: &[Node<'_>], units: &HashSet<usize>) -> Outcome {
    for table in removed.iter().filter(|node| name(**node) == "tbl") {
        let holds = editor.holds(*table);
        let mut others =
            editor.outline.units.iter().enumerate().filter(|(unit, own)| holds(own.place) && !units.contains(unit));
        if let Some(lines) = others.find_map(|(unit, _)| editor.lines.extent(unit)) {
            return not_safe(format!(
                "the table's caption on line {} would go with its last row; delete that line too",
                lines.start + 1
            ));
        }
    }
    Ok(())
}

/// The nodes to remove, in order, with a table in place of all its rows; and the units that go with them.
fn outermost<'a>(
    editor: &Editor<'a, '_>,
    units: &[usize],
    kept: &HashSet<Node<'a>>,
) -> (Vec<Node<'a>>, HashSet<usize>) {
    let (mut nodes, mut inside) = (Vec::new(), HashSet::new());
    let mut row_counts = HashMap::<Node<'_>, usize>::new();
    for &unit in units {
        let node = editor.unit_node(unit);
        if editor.outline.units[unit].within.unit.is_some_and(|around| inside.contains(&around)) {
            inside.insert(unit);
        } else if !kept.contains(&node) {
            inside.insert(unit);
            nodes.push(node);
            if let Some(table) = table_of_row(node) {
                *row_counts.entry(table).or_default() += 1;
            }
        }
    }
    row_counts.retain(|table, count| editor.markup.grid(*table).rows.len() == *count);
    for node in &mut nodes {
        *node = table_of_row(*node).filter(|table| row_counts.contains_key(table)).unwrap_or(*node);
    }
    nodes.sort_by_key(|node| node.range().start);
    nodes.dedup_by(|later, first| first.range().contains(&later.range().start));
    (nodes, inside)
}

/// Whether a node is a paragraph, a table, or a content control around such.
fn is_block(node: &Node<'_>) -> bool {
    matches!(name(*node), "p" | "tbl" | "sdt")
}

fn block_before(node: Node<'_>) -> Option<Node<'_>> {
    node.prev_siblings().skip(1).find(is_block)
}

fn block_after(node: Node<'_>) -> Option<Node<'_>> {
    node.next_siblings().skip(1).find(is_block)
}

/// Blank paragraphs have no lines, and would pile up where the text between them was.
fn add_blanks_between<'a>(removed: &mut Vec<Node<'a>>, is_blank: impl Fn(Node<'a>) -> bool) {
    let mut blanks = Vec::new();
    for pair in removed.windows(2).filter(|pair| pair[0].parent() == pair[1].parent()) {
        let following = pair[0].next_siblings().skip(1).filter(is_block);
        let between = following.take_while(|node| node.range().start < pair[1].range().start);
        let between = Vec::from_iter(between);
        if between.iter().all(|node| is_blank(*node)) {
            blanks.extend(between);
        }
    }
    removed.extend(blanks);
    removed.sort_by_key(|node| node.range().start);
}

/// The removed nodes that hold only some of a group of marks.
fn cut_ties<'a>(removed: &[Node<'a>], ties: &[Vec<Node<'a>>]) -> Vec<Node<'a>> {
    let ranges = Vec::from_iter(removed.iter().map(Node::range));
    let mut holders = Vec::new();
    for marks in ties.iter().filter(|marks| !marks.iter().all(|mark| is_within(*mark, &ranges))) {
        for mark in marks.iter().filter(|mark| is_within(**mark, &ranges)) {
            holders.push(removed[ranges.partition_point(|range| range.start <= mark.range().start) - 1]);
        }
    }
    holders
}

/// The removed paragraphs without which a body or a cell would be empty or end in a table, or two tables would join.
fn last_paragraphs<'a>(removed: &[Node<'a>]) -> Vec<Node<'a>> {
    let mut needed = Vec::new();
    for group in removed.chunk_by(|a, b| block_after(*a) == Some(*b)) {
        let before = block_before(group[0]).map(name);
        let after = block_after(group[group.len() - 1]).map(name);
        if matches!((before, after), (None, None) | (Some("tbl"), None | Some("tbl"))) {
            needed.extend(group.iter().rfind(|node| name(**node) == "p"));
        }
    }
    needed
}

/// `None` if the node is no row.
fn table_of_row(node: Node<'_>) -> Option<Node<'_>> {
    if name(node) == "tr" { ancestor(node, "tbl") } else { None }
}
