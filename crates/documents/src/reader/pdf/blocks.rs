//! The paragraphs of text that has no columns, and its tables that have no rules. Distances are in ems.

use std::cmp::Reverse;
use std::ops::Range;

use super::fragments::{self, Fragment, Row, is_korean, is_numeric};
use super::right_to_left::in_logical_order;

/// No space between words is this wide, even in a justified line.
const MIN_CELL_GAP: f64 = 1.5;
const MAX_ROW_DISTANCE: f64 = 3.0;
/// A table goes on over this many lines that have only one cell, as where a cell's text is wrapped.
const MAX_LINES_WITHIN_TABLE: usize = 3;
/// The lines of a paragraph may be this far apart, and up to the second number if no two lines are nearer.
const LINE_DISTANCE: f64 = 1.9;
const MAX_LINE_DISTANCE: f64 = 2.6;
/// A narrower line is taken to end on purpose.
const MIN_WRAPPED_WIDTH: f64 = 12.0;
const MAX_INDENT: f64 = 4.0;
const MAX_MARKER_CHARS: usize = 8;
const MAX_WORD_CHARS: usize = 15;

pub enum Block {
    Paragraph(Paragraph),
    Row(Vec<String>),
}

pub struct Paragraph {
    pub text: String,
    pub size: f64,
}

pub fn of_fragments(fragments: Vec<Fragment>) -> Vec<Block> {
    let mut rows = fragments::rows(fragments).into_iter();
    let margin = right_margin(rows.as_slice());
    let mut blocks = Vec::new();
    while !rows.as_slice().is_empty() {
        let text_rows = rows.as_slice().iter().take_while(|row| !has_cells(row)).count();
        let lines = rows.by_ref().take(text_rows).map(Row::joined).collect();
        blocks.extend(paragraphs(lines, margin).into_iter().map(Block::Paragraph));
        let table_rows = table_length(rows.as_slice());
        blocks.extend(table(rows.by_ref().take(table_rows).collect()));
    }
    blocks
}

/// The text of a cell between rules, with a line for each paragraph.
pub fn cell_text(fragments: Vec<Fragment>) -> String {
    let rows = fragments::rows(fragments);
    let margin = right_margin(&rows);
    let paragraphs = paragraphs(rows.into_iter().map(Row::joined).collect(), margin);
    Vec::from_iter(paragraphs.into_iter().map(|paragraph| paragraph.text)).join("\n")
}

/// Where full lines end. A few lines, such as a header or a line of code, may stick out further.
fn right_margin(rows: &[Row]) -> f64 {
    let wide = rows.iter().filter(|row| row.right() - row.left() >= MIN_WRAPPED_WIDTH * row.size);
    let mut ends = Vec::from_iter(wide.map(Row::right));
    ends.sort_by(|one, other| other.total_cmp(one));
    ends.get(ends.len() / 8).copied().unwrap_or_default()
}

fn paragraphs(mut lines: Vec<Fragment>, margin: f64) -> Vec<Paragraph> {
    for line in &mut lines {
        line.text = in_logical_order(std::mem::take(&mut line.text));
    }
    let distance = |line: &Fragment, next: &Fragment| (next.baseline - line.baseline) / line.size;
    let nearest = lines.windows(2).map(|pair| distance(&pair[0], &pair[1])).fold(MAX_LINE_DISTANCE, f64::min);
    let max_distance = (1.1 * nearest).clamp(LINE_DISTANCE, MAX_LINE_DISTANCE);
    let groups = Vec::from_iter(
        lines.chunk_by(|line, next| distance(line, next) <= max_distance && wraps_into(line, next, margin)),
    );
    // Some programs draw the space at which a line wraps. In their files, a line without one ends within a word.
    // Hancom draws only some of the spaces of many lines, and those say nothing of how they end.
    let wrapped_lines =
        || groups.iter().flat_map(|group| &group[..group.len() - 1]).filter(|line| !line.has_undrawn_spaces);
    let with_space = wrapped_lines().filter(|line| line.ends_in_space).count();
    let has_line_end_spaces = 2 * with_space > wrapped_lines().count();
    let mut paragraphs = Vec::new();
    for group in groups {
        let mut text = group[0].text.clone();
        for pair in group.windows(2) {
            join(&mut text, &pair[0], &pair[1].text, has_line_end_spaces);
        }
        paragraphs.push(Paragraph { text, size: group[0].size });
    }
    paragraphs
}

/// Whether a line ends only because the next word had no room. Lines of figures are never joined.
fn wraps_into(line: &Fragment, next: &Fragment, margin: f64) -> bool {
    let last_word = line.text.rsplit(' ').next().unwrap_or_default();
    let next_word = next.text.split(' ').next().unwrap_or_default();
    let is_alike = (0.9..1.1).contains(&(next.size / line.size));
    let has_marker = is_marker(line.text.split(' ').next().unwrap_or_default());
    let max_indent = if has_marker { MAX_INDENT } else { 0.5 };
    let is_aligned = (-MAX_INDENT..max_indent).contains(&((next.left - line.left) / line.size));
    if !is_alike || !is_aligned || line.width() < MIN_WRAPPED_WIDTH * line.size {
        return false;
    }
    let chars = line.text.chars().count();
    let has_figures = 5 * line.text.bytes().filter(u8::is_ascii_digit).count() > chars;
    if has_figures || is_numeric(last_word) || next_word.starts_with(char::is_numeric) || is_marker(next_word) {
        return false;
    }
    let unbreakable = next_word.chars().take_while(|character| !is_unspaced(*character)).take(MAX_WORD_CHARS).count();
    line.right + (unbreakable + 2) as f64 * line.width() / chars as f64 >= margin
}

/// Adds the next line to a text that ends with `line`.
fn join(text: &mut String, line: &Fragment, next: &str, has_line_end_spaces: bool) {
    let (last, first) = (text.chars().next_back().unwrap_or(' '), next.chars().next().unwrap_or(' '));
    let last_word = text.rsplit(' ').next().unwrap_or_default();
    if let Some(stem) = last_word.strip_suffix(['-', '\u{2010}', '\u{ad}'])
        && !stem.is_empty()
        && !line.ends_in_space
    {
        // A word processor breaks a line at a hyphen that was there, whereas a typesetter adds one.
        if !has_line_end_spaces && stem.chars().all(char::is_alphabetic) && first.is_lowercase() {
            text.pop();
        }
    } else {
        let is_within_korean_word =
            has_line_end_spaces && !line.has_undrawn_spaces && is_korean(last) && is_korean(first);
        let is_within_word = is_within_korean_word || (is_unspaced(last) && is_unspaced(first));
        if line.ends_in_space || !is_within_word {
            text.push(' ');
        }
    }
    text.push_str(next);
}

/// Chinese and Japanese are written without spaces.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff60}')
}

/// Whether a word starts an item of a list, as `•`, `①`, `2.1`, `(a)` and `가.` do.
fn is_marker(word: &str) -> bool {
    let letters = word.chars().filter(|character| character.is_alphabetic()).count();
    match word.chars().count() {
        1 => letters == 0 || matches!(word, "o" | "ㅇ"),
        2..=MAX_MARKER_CHARS => letters <= 1 && word.contains(['.', ')']) && !word.contains(','),
        _ => false,
    }
}

fn has_cells(row: &Row) -> bool {
    let fragments = match &row.fragments[..] {
        [first, second, ..] if is_marker(&first.text) && !second.is_numeric() => &row.fragments[1..],
        all => all,
    };
    fragments.windows(2).any(|pair| pair[0].gap_before(&pair[1]) >= MIN_CELL_GAP)
        || (fragments.len() > 2 && fragments.iter().filter(|fragment| fragment.is_numeric()).count() >= 2)
}

/// How many rows belong to the table that starts with the first.
fn table_length(rows: &[Row]) -> usize {
    let Some(first) = rows.first() else { return 0 };
    let width = first.right() - first.left();
    let mut length = 1;
    for (index, row) in rows.iter().enumerate().skip(1) {
        if row.baseline - rows[index - 1].baseline > MAX_ROW_DISTANCE * row.size {
            break;
        } else if has_cells(row) {
            length = index + 1;
        } else if index - length >= MAX_LINES_WITHIN_TABLE || row.right() - row.left() > 0.6 * width {
            break;
        }
    }
    length
}

/// Puts each fragment into its column, so that an empty cell keeps its place.
fn table(rows: Vec<Row>) -> Vec<Block> {
    let columns = columns(&rows);
    let is_alone = rows.len() == 1;
    let mut blocks = Vec::new();
    for row in rows {
        let mut cells: Vec<(usize, Fragment)> = Vec::new();
        for fragment in row.fragments {
            let column = columns.partition_point(|column| column.end < fragment.left);
            match cells.last_mut() {
                Some((last_column, last))
                    if (is_alone || column <= *last_column)
                        && (0.0..MIN_CELL_GAP).contains(&last.gap_before(&fragment))
                        && !(last.is_numeric() && fragment.is_numeric()) =>
                {
                    last.append(fragment);
                }
                Some(&mut (last_column, _)) if is_alone || column <= last_column => {
                    cells.push((last_column + 1, fragment));
                }
                _ => cells.push((column, fragment)),
            }
        }
        let mut texts = Vec::new();
        for (column, fragment) in cells {
            texts.resize(column, String::new());
            texts.push(in_logical_order(fragment.text));
        }
        if !is_alone && texts.len() < columns.len() {
            texts.resize(columns.len(), String::new());
        }
        blocks.push(Block::Row(texts));
    }
    blocks
}

/// The stretches that a table's columns take, from left to right. The rows with the most cells and the least text are
/// asked first, so that neither a heading over several columns nor a text that overflows makes them one.
fn columns(rows: &[Row]) -> Vec<Range<f64>> {
    let mut fullest_first = Vec::from_iter(rows);
    fullest_first.sort_by_cached_key(|row| {
        (Reverse(row.fragments.len()), row.fragments.iter().map(|fragment| fragment.text.len()).sum::<usize>())
    });
    let mut columns: Vec<Range<f64>> = Vec::new();
    for fragment in fullest_first.into_iter().flat_map(|row| &row.fragments) {
        let first = columns.partition_point(|column| column.end < fragment.left);
        match columns[first..].iter().take_while(|column| column.start <= fragment.right).count() {
            0 => columns.insert(first, fragment.left..fragment.right),
            1 => columns[first] = columns[first].start.min(fragment.left)..columns[first].end.max(fragment.right),
            _ => {}
        }
    }
    columns
}
