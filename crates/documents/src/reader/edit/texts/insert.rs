//! `insert` with `text`.

use super::cells::fill_blank;
use super::editor::Editor;
use super::lines::Meaning;
use super::markup::{LINE_BREAK, Node, ancestor};
use super::{Outcome, argument, slides};
use crate::reader::model::Paragraph;
use crate::reader::source::{descendant, name};
use crate::reader::writer::clean;

const BULLETS: [&str; 3] = ["-", "*", "•"];
const MAX_HEADING_LEVEL: usize = 6;

pub fn insert_text(editor: &mut Editor<'_, '_>, line: usize, texts: &[&str]) -> Outcome {
    let unit = editor.owner(line)?;
    let mut after = editor.unit_node(unit);
    if editor.outline.units[unit].paragraph.is_none() {
        after = after_table(editor, after, line)?;
    } else if let Some((piece, offset)) = end_of_inner_line(editor, unit, line) {
        let text = String::from_iter(texts.iter().map(|text| format!("{LINE_BREAK}{text}")));
        editor.replace_in_piece(piece, offset..offset, &text);
        return Ok(());
    } else if slides::is_in_title(after) && texts.iter().any(|text| marked_level(text) != 1) {
        return insert_below_title(editor, after, texts);
    }
    editor.prepare(after)?;
    let (paragraphs, intended) = new_paragraphs(editor, unit, after, texts);
    let markup = editor.markup;
    let offset = markup.insert_paragraphs(editor.splices(after), after, paragraphs);
    editor.intend(after, offset..offset, &intended);
    editor.draft.moves.push((line + 1..line + 1, texts.len()));
    // Tables and text boxes that are anchored in the paragraph may come between its line and the new ones.
    editor.draft.has_unknown_moves |= editor.lines.extent(unit).is_none_or(|lines| lines.end != line + 1)
        || editor.outline.units[unit].within.unit.is_some();
    Ok(())
}

/// Puts paragraphs before the one that `unit` is.
pub fn insert_before(editor: &mut Editor<'_, '_>, unit: usize, texts: &[&str]) -> Outcome {
    let next = editor.unit_node(unit);
    editor.prepare(next)?;
    let (paragraphs, intended) = new_paragraphs(editor, unit, next, texts);
    let offset = next.range().start;
    editor.splices(next).insert(offset, paragraphs.concat());
    editor.intend(next, offset..offset, &intended);
    editor.draft.has_unknown_moves = true;
    Ok(())
}

/// Text after a slide's title starts the slide's body. An empty body has no line, so this is the only way to it.
fn insert_below_title(editor: &mut Editor<'_, '_>, title: Node<'_>, texts: &[&str]) -> Outcome {
    let Some(first) = slides::body_placeholder(title).and_then(|body| descendant(body, "p")) else {
        return argument(
            "that is the title of a slide with no placeholder for text; insert after another line, or start with \"# \"",
        );
    };
    let is_in_body = editor.holds(first.parent().unwrap_or(first));
    match editor.outline.units.iter().position(|unit| is_in_body(unit.place)) {
        Some(unit) => insert_before(editor, unit, texts),
        None => fill_blank(editor, first, &texts.join("\n")),
    }
}

/// The XML of a paragraph for each text, and what they are to read. They are to stand next to `beside`.
fn new_paragraphs(editor: &mut Editor<'_, '_>, unit: usize, beside: Node<'_>, texts: &[&str]) -> (Vec<String>, String) {
    let outline = editor.outline;
    let paragraph_of = |model: Option<usize>| model.and_then(|model| outline.units[model].paragraph);
    let (mut paragraphs, mut intended) = (Vec::new(), String::new());
    let mut models = [None; MAX_HEADING_LEVEL + 1];
    let is_heading = |unit: usize| paragraph_of(Some(unit)).is_some_and(|paragraph| paragraph.heading_level > 0);
    let (mut unlisted_model, mut follows_heading) = (None, is_heading(unit));
    for text in texts {
        let level = marked_level(text);
        let mut chosen = *models[level].get_or_insert_with(|| model(editor, unit, beside, level as u8, |_| true));
        // Text below a heading joins a list only if it has a number or a bullet, since it would renumber the list.
        if follows_heading && level == 0 && without_label(text, paragraph_of(chosen)) == *text {
            let found = unlisted_model.get_or_insert_with(|| {
                // What comes before the first heading is most often a title or a cover.
                let first_heading = (0..outline.units.len()).find(|other| is_heading(*other))?;
                model(editor, unit, beside, 0, |other| {
                    other > first_heading && paragraph_of(Some(other)).is_some_and(|own| own.label.trim().is_empty())
                })
            });
            chosen = found.or(chosen);
        }
        follows_heading |= level > 0;
        let text = without_label(text, paragraph_of(chosen));
        paragraphs.push(match chosen.map(|model| editor.unit_node(model)) {
            Some(model) => {
                editor.claim(model);
                editor.markup.paragraph_xml(model, text)
            }
            None => editor.markup.plain_paragraph_xml(beside, text),
        });
        intended = intended + "\n" + text;
        // A blank paragraph is a line if it has a number.
        editor.draft.has_unknown_moves |= clean(text).trim().is_empty();
    }
    (paragraphs, intended)
}

/// The level of the heading that a text's leading `#` signs make it, or 0.
pub fn marked_level(text: &str) -> usize {
    let marks = text.split_once(' ').map_or("", |(first, _)| first);
    if marks.len() <= MAX_HEADING_LEVEL && marks.bytes().all(|byte| byte == b'#') { marks.len() } else { 0 }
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
fn model(
    editor: &Editor<'_, '_>,
    unit: usize,
    beside: Node<'_>,
    level: u8,
    is_wanted: impl Fn(usize) -> bool,
) -> Option<usize> {
    let units = &editor.outline.units;
    let story = |node: Node<'_>| {
        node.ancestors().skip(1).find(|around| !name(*around).starts_with("sdt")).map(|story| story.id())
    };
    let is_beside = |other: &usize| {
        units[*other].paragraph.is_some()
            && units[*other].place.part == units[unit].place.part
            && story(editor.unit_node(*other)) == story(beside)
    };
    let fits = |other: &usize, level: u8| {
        units[*other].paragraph.is_some_and(|paragraph| paragraph.heading_level == level)
            && is_wanted(*other)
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
