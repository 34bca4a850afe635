//! `insert` with `text`.

use super::editor::Editor;
use super::lines::Meaning;
use super::markup::{LINE_BREAK, Node, ancestor};
use super::{Outcome, argument};
use crate::reader::model::Paragraph;
use crate::reader::source::name;
use crate::reader::writer::clean;

const BULLETS: [&str; 3] = ["-", "*", "•"];

pub fn insert_text(editor: &mut Editor<'_, '_>, line: usize, texts: &[&str]) -> Outcome {
    let unit = editor.owner(line)?;
    let mut after = editor.unit_node(unit);
    if editor.outline.units[unit].paragraph.is_none() {
        after = after_table(editor, after, line)?;
    } else if let Some((piece, offset)) = end_of_inner_line(editor, unit, line) {
        let text = String::from_iter(texts.iter().map(|text| format!("{LINE_BREAK}{text}")));
        editor.replace_in_piece(piece, offset..offset, &text);
        return Ok(());
    }
    editor.prepare(after)?;
    let (mut paragraphs, mut intended) = (Vec::new(), String::new());
    let mut models = [None; 7];
    for text in texts {
        let marks = text.split_once(' ').map_or("", |(first, _)| first);
        let level = if marks.len() < models.len() && marks.bytes().all(|byte| byte == b'#') { marks.len() } else { 0 };
        let model = *models[level].get_or_insert_with(|| model(editor, unit, after, level as u8));
        let text = without_label(text, model.and_then(|model| editor.outline.units[model].paragraph));
        paragraphs.push(match model.map(|model| editor.unit_node(model)) {
            Some(model) => {
                editor.claim(model);
                editor.markup.paragraph_xml(model, text)
            }
            None => editor.markup.plain_paragraph_xml(after, text),
        });
        intended = intended + "\n" + text;
        // A blank paragraph is a line if it has a number.
        editor.draft.has_unknown_moves |= clean(text).trim().is_empty();
    }
    let markup = editor.markup;
    let offset = markup.insert_paragraphs(editor.splices(after), after, paragraphs);
    editor.intend(after, offset..offset, &intended);
    editor.draft.moves.push((line + 1..line + 1, texts.len()));
    // Tables and text boxes that are anchored in the paragraph may come between its line and the new ones.
    editor.draft.has_unknown_moves |= editor.lines.extent(unit).is_none_or(|lines| lines.end != line + 1)
        || editor.outline.units[unit].within.unit.is_some();
    Ok(())
}

/// What text comes after when it follows a table's last row.
fn after_table<'a>(editor: &Editor<'a, '_>, row: Node<'a>, line: usize) -> Outcome<Node<'a>> {
    let table = ancestor(row, "tbl").unwrap_or(row);
    if editor.markup.grid(table).rows.last() != Some(&row)
        || table.parent().is_some_and(|parent| name(parent) == "graphicData")
    {
        return argument(format!("line {} is a table's row, which takes `rows` and not `text`", line + 1));
    }
    // In Hancom's formats, a table is in a run of a paragraph.
    Ok(table.parent().filter(|parent| name(*parent) == "run").and_then(|run| run.parent()).unwrap_or(table))
}

/// Where a line ends in its paragraph's text, if that goes on after a line break.
fn end_of_inner_line(editor: &Editor<'_, '_>, unit: usize, line: usize) -> Option<(usize, usize)> {
    let own_text = |meaning: &Meaning| match meaning {
        Meaning::Piece(piece, range) if editor.outline.pieces[*piece].within.unit == Some(unit) => {
            Some((*piece, range.end))
        }
        _ => None,
    };
    let later = editor.lines.range(line).end..editor.lines.range(editor.lines.extent(unit)?.end - 1).end;
    editor.lines.spans(later).iter().find_map(|span| own_text(&span.meaning))?;
    editor.lines.spans(editor.lines.range(line)).iter().rev().find_map(|span| own_text(&span.meaning))
}

/// The paragraph that a new one is to look like: the nearest with text that is a heading of this level, or else no
/// heading. What follows a heading or a table is more like the new text than what comes before it.
fn model(editor: &Editor<'_, '_>, unit: usize, after: Node<'_>, level: u8) -> Option<usize> {
    let units = &editor.outline.units;
    let story = |node: Node<'_>| {
        node.ancestors().skip(1).find(|around| !name(*around).starts_with("sdt")).map(|story| story.id())
    };
    let is_beside = |other: &usize| {
        units[*other].paragraph.is_some()
            && units[*other].place.part == units[unit].place.part
            && story(editor.unit_node(*other)) == story(after)
    };
    let fits = |other: &usize, level: u8| {
        units[*other].paragraph.is_some_and(|paragraph| paragraph.heading_level == level)
            && is_beside(other)
            && (*other == unit || !editor.outline.text(units[*other].pieces.iter().copied()).trim().is_empty())
    };
    let (earlier, later) = ((0..=unit).rev(), unit..units.len());
    let heading = earlier.clone().chain(later.clone()).find(|other| level > 0 && fits(other, level));
    heading.or_else(|| later.chain(earlier).find(|other| fits(other, 0)))
}

/// Callers write a new line as `read_file` would show it, but its heading mark and its number come from its formatting.
pub fn without_label<'t>(mut text: &'t str, model: Option<&Paragraph>) -> &'t str {
    let Some(model) = model else { return text };
    if model.heading_level > 0 {
        text = text.strip_prefix(&format!("{} ", "#".repeat(model.heading_level.into()))).unwrap_or(text);
    }
    match text.trim_start().split_once(' ') {
        Some((first, rest)) if is_like_label(first, model.label.trim()) => rest,
        _ => text,
    }
}

/// Whether a word could be another number of the same list. A bare number is as likely to be the start of a sentence.
fn is_like_label(word: &str, label: &str) -> bool {
    let pattern = |text: &str| {
        let mut kinds = Vec::from_iter(text.chars().map(|character| match character {
            '0'..='9' => '0',
            '①'..='⑳' => '①',
            'a'..='z' => 'a',
            'A'..='Z' => 'A',
            '가' | '나' | '다' | '라' | '마' | '바' | '사' | '아' | '자' | '차' | '카' | '타' | '파' | '하' => {
                '가'
            }
            other => other,
        }));
        kinds.dedup_by(|later, first| later == first && *first == '0');
        kinds
    };
    let is_bullet = label.chars().count() == 1 && !label.contains(char::is_alphanumeric);
    let is_bare = matches!(pattern(label)[..], [] | ['0' | 'a' | 'A' | '가']);
    (is_bullet && BULLETS.contains(&word)) || (!is_bare && pattern(word) == pattern(label))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(label: &str, text: &str, expected: &str) {
        assert_eq!(without_label(text, Some(&Paragraph { label: label.to_owned(), ..Paragraph::default() })), expected);
    }

    #[test]
    fn a_typed_number_gives_way_to_the_automatic_one() {
        check("9. ", "10. ten", "ten");
        check("제1조 ", "제2조 목적", "목적");
        check("  가) ", "  나) 둘", "둘");
        check("▪ ", "- item", "item");
    }

    #[test]
    fn a_first_word_that_is_no_such_number_stays() {
        check("", "1. one", "1. one");
        check("1 ", "2024 was good", "2024 was good");
        check("a. ", "etc. and", "etc. and");
    }
}
