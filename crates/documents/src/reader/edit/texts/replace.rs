//! `replace`. The old text is looked for in what `read_file` shows, so it may have marks in it, as long as they stay.

use std::ops::Range;

use onputer_base::text::edit::locate;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::editor::{Editor, cell_value};
use super::lines::{Meaning, Span, unit_of};
use super::markup::PARAGRAPH_END;
use super::report::first_words;
use super::{Outcome, argument, cells, delete, insert, rows};
use crate::EditProblem;
use crate::limits::MAX_TEXT_BYTES;
use crate::reader::edit::text_change::differences;
use crate::reader::source::{descendant, name};
use crate::reader::writer::clean;

/// Comparing more lines than this could take long.
const MAX_LINES: usize = 5000;

pub fn replace(editor: &mut Editor<'_, '_>, old: &str, new: &str, expected_count: usize) -> Outcome {
    let old_lines = Vec::from_iter(old.split('\n').map(clean));
    let old_lines = Vec::from_iter(old_lines.iter().map(String::as_str));
    let new_lines = Vec::from_iter(new.split('\n'));
    let old = old_lines.join("\n");
    if old.is_empty() {
        return argument("old_text has only characters that read_file does not show");
    }
    if old_lines.len().max(new_lines.len()) > MAX_LINES || expected_count.saturating_mul(new.len()) > MAX_TEXT_BYTES {
        return argument("that is too much text for one replacement; use insert and delete");
    }
    let starts = occurrences(editor, &old, expected_count)?;
    let steps = capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let mut deleted = Vec::new();
    for &start in &starts {
        claim(editor, start..start + old.len());
        let mut ranges = Vec::<Range<usize>>::new();
        for line in &old_lines {
            let from = ranges.last().map_or(start, |last| last.end + 1);
            ranges.push(from..from + line.len());
        }
        for (tag, gone, added) in steps.iter().map(|step| step.as_tag_tuple()) {
            match tag {
                DiffTag::Equal => {}
                DiffTag::Insert if gone.start == 0 => add_lines_before(editor, start, &new_lines[added])?,
                DiffTag::Insert => add_lines_after(editor, ranges[gone.start - 1].end, &new_lines[added])?,
                _ => deleted.extend(change_lines(editor, &ranges[gone], &new_lines[added])?),
            }
        }
    }
    // The batch may have made more occurrences. Each would have some of the old text's words in a new paragraph.
    let text = &editor.lines.text;
    let found = starts.first().map_or(0..0, |start| *start..start + old.len());
    let is_text = |span: &Span| matches!(span.meaning, Meaning::Piece(..));
    for group in
        editor.lines.spans(found.clone()).chunk_by(|a, b| is_text(a) && is_text(b) && a.shown.end == b.shown.start)
    {
        let words = text[group[0].shown.start.max(found.start)..group[group.len() - 1].shown.end.min(found.end)].trim();
        editor.draft.is_stale |= is_text(&group[0]) && editor.batch.new_texts.iter().any(|new| new.contains(words));
    }
    delete::delete_lines(editor, &deleted)
}

/// Where the old text starts. An occurrence that lies wholly in marks, as "note" does in `[note: …]`, does not count.
fn occurrences(editor: &Editor<'_, '_>, old: &str, expected_count: usize) -> Outcome<Vec<usize>> {
    let text = &editor.lines.text;
    let starts = Vec::from_iter(memchr::memmem::find_iter(text.as_bytes(), old));
    let has_bar = old.contains('|');
    let is_content = |span: &Span| match span.meaning {
        Meaning::Piece(..) => true,
        Meaning::CellEnd(_) => has_bar,
        Meaning::Mark(_) | Meaning::Look => false,
    };
    let is_in_marks = |start: &&usize| !editor.lines.spans(**start..**start + old.len()).iter().any(is_content);
    let in_marks = Vec::from_iter(starts.iter().filter(is_in_marks));
    if in_marks.is_empty() {
        return Ok(locate(text, old, expected_count).map_err(EditProblem::from)?);
    }
    if in_marks.len() == starts.len() {
        return marks_cannot_change(editor, starts[0]..starts[0] + old.len());
    }
    let mut masked = text.clone();
    for start in in_marks {
        let blanks = String::from_iter(old.bytes().map(|byte| if byte == b'\n' { '\n' } else { '\0' }));
        masked.replace_range(*start..start + old.len(), &blanks);
    }
    Ok(locate(&masked, old, expected_count).map_err(EditProblem::from)?)
}

fn claim(editor: &mut Editor<'_, '_>, found: Range<usize>) {
    for span in editor.lines.spans(found) {
        if let Meaning::CellEnd(cell) = span.meaning {
            editor.claim(editor.node(editor.outline.cells[cell].place));
        } else if let Some(unit) = unit_of(span, editor.outline) {
            editor.claim(editor.unit_node(unit));
        }
    }
}

fn marks_cannot_change<T>(editor: &Editor<'_, '_>, range: Range<usize>) -> Outcome<T> {
    let line = editor.lines.line_at(range.start) + 1;
    let what = match &editor.lines.text[range] {
        "" => "the new text would stand between marks".to_owned(),
        text => format!("\"{}\" has a mark or an automatic number, and not only typed text", first_words(text)),
    };
    argument(format!(
        "on line {line}, {what}; keep marks as they are in new_text, `set` a field or a cell, or `delete` the line"
    ))
}

fn is_row(editor: &Editor<'_, '_>, line: usize) -> bool {
    editor.lines.owner(line, editor.outline).is_some_and(|unit| editor.outline.units[unit].paragraph.is_none())
}

/// Whether the old text at `start` has a heading's mark, or one of the lines that are added beside it has. Those lines
/// cannot then be split off the old paragraph, since they would all look like it.
fn involves_heading(editor: &Editor<'_, '_>, start: usize, added: &[&str]) -> bool {
    let line = editor.lines.line_at(start);
    let paragraph = editor.lines.owner(line, editor.outline).and_then(|unit| editor.outline.units[unit].paragraph);
    paragraph.is_some_and(|paragraph| {
        (paragraph.heading_level > 0 && start == editor.lines.range(line).start)
            || added.iter().any(|text| insert::marked_level(text) > 0)
    })
}

/// The paragraph of a document's body that starts on a line, unless it has Hancom's set-up of a section and must stay first.
fn body_paragraph_starting(editor: &Editor<'_, '_>, line: usize) -> Option<usize> {
    let unit = editor.lines.owner(line, editor.outline)?;
    let node = editor.unit_node(unit);
    let is_in_body = matches!(name(node.parent()?), "body" | "sec");
    (is_in_body && editor.lines.extent(unit)?.start == line && descendant(node, "secPr").is_none()).then_some(unit)
}

/// Pairs old lines with new ones. Gives the old lines that are left over, which are to be deleted.
fn change_lines(editor: &mut Editor<'_, '_>, old: &[Range<usize>], new: &[&str]) -> Outcome<Option<Range<usize>>> {
    for (index, (range, text)) in old.iter().zip(new).enumerate() {
        let line = editor.lines.line_at(range.start);
        let more = if index + 1 == old.len() { &new[index + 1..] } else { &[] };
        if is_row(editor, line) && more.iter().all(|text| text.starts_with('|')) {
            change_row(editor, range.clone(), text)?;
            if !more.is_empty() {
                add_lines_after(editor, range.end, more)?;
            }
        } else if !more.is_empty()
            && range.end == editor.lines.range(line).end
            && involves_heading(editor, range.start, more)
        {
            change_text(editor, range.clone(), text)?;
            insert::insert_text(editor, line, more)?;
        } else {
            let text = text.to_string() + &following_paragraphs(editor, line, more);
            if is_row(editor, line) {
                change_row(editor, range.clone(), &text)?
            } else {
                change_text(editor, range.clone(), &text)?
            }
        }
    }
    let (Some(first), Some(last)) = (old.get(new.len()), old.last()) else { return Ok(None) };
    let lines = editor.lines.line_at(first.start)..editor.lines.line_at(last.start) + 1;
    if editor.lines.range(lines.start).start != first.start || editor.lines.range(lines.end - 1).end != last.end {
        return argument("that would join two lines; give whole lines as old_text, or `delete` a line");
    }
    Ok(Some(lines))
}

/// Texts that are each to start a new paragraph, like the one on `line`.
fn following_paragraphs(editor: &Editor<'_, '_>, line: usize, texts: &[&str]) -> String {
    let model = editor.lines.owner(line, editor.outline).and_then(|unit| editor.outline.units[unit].paragraph);
    String::from_iter(texts.iter().map(|text| format!("{PARAGRAPH_END}{}", insert::without_label(text, model))))
}

fn add_lines_after(editor: &mut Editor<'_, '_>, offset: usize, texts: &[&str]) -> Outcome {
    let line = editor.lines.line_at(offset);
    if offset < editor.lines.range(line).end {
        let text = following_paragraphs(editor, line, texts);
        return put(editor, offset..offset, &text, true);
    }
    if is_row(editor, line) && texts.iter().all(|text| text.starts_with('|')) {
        return rows::insert_rows(editor, line, &Vec::from_iter(texts.iter().map(|text| row_values(text))));
    }
    insert::insert_text(editor, line, texts)
}

fn add_lines_before(editor: &mut Editor<'_, '_>, offset: usize, texts: &[&str]) -> Outcome {
    let line = editor.lines.line_at(offset);
    let range = editor.lines.range(line);
    if is_row(editor, line) && offset == range.start && line > 0 {
        return add_lines_after(editor, offset - 1, texts);
    }
    if offset == range.start
        && involves_heading(editor, offset, texts)
        && let Some(unit) = body_paragraph_starting(editor, line)
    {
        return insert::insert_before(editor, unit, texts);
    }
    // The paragraph's number stays before its text, so the new text starts after it, and without one.
    let first_text =
        editor.lines.spans(offset..range.end).iter().find(|span| matches!(span.meaning, Meaning::Piece(..)));
    let offset = first_text.map_or(offset, |span| span.shown.start.max(offset));
    let text = following_paragraphs(editor, line, texts);
    put(editor, offset..offset, &format!("{}{PARAGRAPH_END}", &text[PARAGRAPH_END.len_utf8()..]), false)
}

/// The ranges between the bars that are not escaped.
fn between_bars(text: &str) -> Vec<Range<usize>> {
    let bars = text.match_indices('|').map(|(bar, _)| bar).filter(|bar| !text[..*bar].ends_with('\\'));
    let mut ranges = Vec::<Range<usize>>::new();
    for end in bars.chain([text.len()]) {
        ranges.push(ranges.last().map_or(0, |last| last.end + 1)..end);
    }
    ranges
}

fn row_values(row: &str) -> Vec<String> {
    let row = row.trim_end();
    let row = &row[1..];
    let row = row.strip_suffix('|').unwrap_or(row);
    between_bars(row).into_iter().map(|range| cell_value(row[range].trim()).replace("\\|", "|")).collect()
}

fn change_row(editor: &mut Editor<'_, '_>, range: Range<usize>, new: &str) -> Outcome {
    let old = &editor.lines.text[range.clone()];
    let (old_cells, new_cells) = (between_bars(old), between_bars(new));
    if old_cells.len() == 1 {
        return change_text(editor, range, new);
    }
    if old_cells.len() != new_cells.len() {
        return argument("new_text must have as many bars as old_text, since columns cannot be added or removed");
    }
    let last = old_cells.len() - 1;
    for (index, (cell, text)) in old_cells.into_iter().zip(new_cells).enumerate() {
        let (mut before, mut after, mut start) = (&old[cell.clone()], &new[text], range.start + cell.start);
        if before.trim() == after.trim() {
            continue;
        }
        if let [Span { meaning: Meaning::CellEnd(cell), .. }] = editor.lines.spans(start..start + 1)
            && index > 0
        {
            cells::set_cell(editor, *cell, &cell_value(after.trim()).replace("\\|", "|"))?;
            continue;
        }
        if index > 0 {
            start += before.len() - before.trim_start().len();
            (before, after) = (before.trim_start(), after.trim_start());
        }
        if index < last {
            (before, after) = (before.trim_end(), after.trim_end());
        }
        change_text(editor, start..start + before.len(), after)?;
    }
    Ok(())
}

/// Changes a range of one line.
fn change_text(editor: &mut Editor<'_, '_>, range: Range<usize>, new: &str) -> Outcome {
    let is_in_row = is_row(editor, editor.lines.line_at(range.start));
    for (changed, text) in differences(&editor.lines.text[range.clone()], new) {
        let text = if is_in_row {
            text.replace("<br>", &PARAGRAPH_END.to_string()).replace("\\|", "|")
        } else {
            text.to_owned()
        };
        put(editor, range.start + changed.start..range.start + changed.end, &text, changed.start > 0)?;
    }
    Ok(())
}

/// Puts text in place of a range of a line. Added text joins the text before it if `follows`, and else that after it.
fn put(editor: &mut Editor<'_, '_>, range: Range<usize>, mut text: &str, follows: bool) -> Outcome {
    let lines = editor.lines;
    let mut spans = Vec::from_iter(lines.spans(range.clone()));
    if range.is_empty() {
        spans = Vec::from_iter(lines.spans(range.start.saturating_sub(1)..range.end + 1));
        spans.retain(|span| matches!(span.meaning, Meaning::Piece(..)) && !span.shown.is_empty());
        spans = Vec::from_iter(if follows { spans.first() } else { spans.last() }.copied());
    }
    let mut covered = 0;
    let mut has_text = false;
    for span in spans {
        let shown = span.shown.start.max(range.start)..span.shown.end.min(range.end);
        covered += shown.len();
        match &span.meaning {
            Meaning::Piece(piece, own) => {
                let offset = |at: usize| if at == span.shown.end { own.end } else { own.start + at - span.shown.start };
                let start = if span.shown.is_empty() { own.start } else { offset(shown.start) };
                if editor.outline.pieces[*piece].text.get(start..offset(shown.end)).is_none() {
                    return argument("old_text starts or ends inside one letter; give the whole word");
                }
                editor.replace_in_piece(*piece, start..offset(shown.end), std::mem::take(&mut text));
                has_text = true;
            }
            Meaning::Look => {}
            Meaning::Mark(_) | Meaning::CellEnd(_) => return marks_cannot_change(editor, range),
        }
    }
    if has_text && covered == range.len() { Ok(()) } else { marks_cannot_change(editor, range) }
}
