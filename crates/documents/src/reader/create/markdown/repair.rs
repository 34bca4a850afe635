//! Changes to the Markdown before it is parsed, wherever CommonMark would lose text or read it as no writer of an
//! office document means it. They use two characters that no document may hold, which `restored` takes out again.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::{OPTIONS, is_hangul};

/// The parser takes this for a letter, so what follows it starts no block, and what it stands beside is no punctuation.
const FILLER: char = '\u{ffff}';
/// This stands for a space in the path of a picture.
const PATH_SPACE: char = '\u{fffe}';
const MAX_LABEL_BYTES: usize = 200;
const MAX_PICTURE_BYTES: usize = 1000;

pub fn restored(text: &str) -> String {
    text.replace(FILLER, "").replace(PATH_SPACE, " ")
}

pub fn repaired(markdown: &str, warnings: &mut Vec<String>) -> String {
    let markdown = markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let labels = label_counts(&markdown);
    let mut code_blocks = code_blocks(&markdown).into_iter().peekable();
    let (mut lines, mut offset) = (Vec::new(), 0);
    for text in markdown.split('\n') {
        let end = offset + text.len();
        while code_blocks.next_if(|(range, _)| range.end <= offset).is_some() {}
        lines.push(match code_blocks.peek().filter(|(range, _)| range.start <= end) {
            Some((_, true)) => Line { text: text.to_owned(), is_code: true },
            Some(_) if !text.trim().is_empty() => {
                Line { text: format!("{FILLER}{}", repaired_marks(text)), is_code: false }
            }
            _ => Line { text: repaired_marks(&repaired_start(text, &labels)), is_code: false },
        });
        offset = end + 1;
    }
    with_whole_tables(&lines, warnings)
}

struct Line {
    text: String,
    is_code: bool,
}

/// Each comes with whether it is really code. Korean that is indented by four spaces is only indented.
fn code_blocks(markdown: &str) -> Vec<(Range<usize>, bool)> {
    let mut blocks = Vec::new();
    for (event, range) in Parser::new_ext(markdown, OPTIONS).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(kind)) = event {
            let is_code = kind != CodeBlockKind::Indented || !markdown[range.clone()].contains(is_hangul);
            blocks.push((range, is_code));
        }
    }
    blocks
}

/// How often each `[label]` is used, other than to define it.
fn label_counts(markdown: &str) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for (label, after) in markdown.split('[').skip(1).filter_map(|rest| rest.split_once(']')) {
        if label.len() <= MAX_LABEL_BYTES && !after.starts_with([':', '(']) {
            *counts.entry(label.to_lowercase()).or_default() += 1;
        }
    }
    counts
}

/// Keeps a line from being taken for a list, for a block of HTML, or for the definition of a link that nothing uses.
fn repaired_start(line: &str, labels: &HashMap<String, usize>) -> String {
    let (prefix, rest) = line.split_at(content_start(line));
    let is_text = match rest.strip_prefix('[').and_then(|rest| rest.split_once("]:")) {
        Some((label, _)) if label.starts_with('^') || label.contains(']') => false,
        Some((label, target)) => !labels.contains_key(&label.to_lowercase()) || !target.contains(['/', '.']),
        None => starts_with_date(rest) || rest.starts_with('<'),
    };
    if is_text { format!("{prefix}{FILLER}{rest}") } else { line.to_owned() }
}

/// Where a line's own text starts, after the marks of the quotes and the list items that it is in.
fn content_start(line: &str) -> usize {
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '>']);
        let after_digits = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let marks: &[char] = if after_digits.len() == rest.len() { &['-', '*', '+'] } else { &['.', ')'] };
        match after_digits.strip_prefix(marks) {
            Some(item) if item.starts_with(' ') && !starts_with_date(rest) => rest = item,
            _ => return line.len() - rest.len(),
        }
    }
}

/// Whether a text starts as `2026. 1. 5.`, `2026. 1월` or `3. 15.(월)` does.
fn starts_with_date(text: &str) -> bool {
    let Some((first, rest)) = text.split_once('.') else { return false };
    let second = rest.strip_prefix(' ').and_then(|rest| rest.split_once('.'));
    match first.parse::<u16>() {
        Ok(1900..=2100) => true,
        Ok(..100) => second.is_some_and(|(day, after)| {
            matches!(day.parse::<u8>(), Ok(1..=31)) && !after.starts_with(|digit: char| digit.is_ascii_digit())
        }),
        _ => false,
    }
}

fn repaired_marks(line: &str) -> String {
    with_emphasis_beside_punctuation(&with_spaces_in_picture_paths(line))
}

/// CommonMark ends no emphasis between punctuation and a letter, which is where a Korean particle puts it, as in
/// `**굵게(강조)**는`.
fn with_emphasis_beside_punctuation(line: &str) -> String {
    let is_east_asian = |letter: char| letter.is_alphabetic() && letter >= '\u{1100}';
    let mut repaired = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(start) = rest.find(['*', '~']) {
        repaired += &rest[..start];
        let mark = char::from(rest.as_bytes()[start]);
        let after = rest[start..].trim_start_matches(mark);
        let run = &rest[start..rest.len() - after.len()];
        let (previous, next) = (repaired.chars().next_back().unwrap_or(' '), after.chars().next().unwrap_or(' '));
        let is_punctuation = !previous.is_alphanumeric() && !previous.is_whitespace() && !"\\([{*~".contains(previous);
        if is_punctuation && (is_east_asian(next) || (run.len() == 2 && previous == ':' && next.is_alphanumeric())) {
            repaired.push(FILLER);
        }
        repaired += run;
        if is_east_asian(previous) && "\"'“‘「『《〈（[`".contains(next) {
            repaired.push(FILLER);
        }
        rest = after;
    }
    repaired + rest
}

/// CommonMark sees no picture in `![a](현장 사진.jpg)`.
fn with_spaces_in_picture_paths(line: &str) -> String {
    let mut pieces = line.split("![");
    let mut repaired = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        repaired += "![";
        match path_range(piece) {
            Some(path) => {
                repaired += &piece[..path.start];
                repaired += &piece[path.clone()].trim().replace(' ', &PATH_SPACE.to_string());
                repaired += &piece[path.end..];
            }
            None => repaired += piece,
        }
    }
    repaired
}

/// Where the path is in what follows a `![`, unless it has a title or angle brackets.
fn path_range(picture: &str) -> Option<Range<usize>> {
    let start = picture.find("](")? + 2;
    let mut depth = 0;
    for (offset, byte) in picture[start..].bytes().enumerate().take(MAX_PICTURE_BYTES) {
        match byte {
            b'"' | b'<' => return None,
            b'(' => depth += 1,
            b')' if depth == 0 => return Some(start..start + offset),
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Gives each table a header as wide as its widest row, since the parser drops the cells beyond it. Also adds the row
/// of dashes, which `read_file` does not show, and ends a table before a line that has no bar.
fn with_whole_tables(lines: &[Line], warnings: &mut Vec<String>) -> String {
    let mut repaired = String::new();
    let mut index = 0;
    while let Some(line) = lines.get(index) {
        let has_bar = |line: &&Line| !line.is_code && line.text.contains('|');
        let (prefix, header) = line.text.split_at(content_start(&line.text));
        let second = lines.get(index + 1).filter(has_bar).map(|line| without_quote_marks(&line.text));
        let is_framed = |row: &str| row.starts_with('|') && row.trim_end().ends_with('|');
        let has_dashes = second.is_some_and(is_row_of_dashes);
        if !has_bar(&line) || !(has_dashes || (is_framed(header) && second.is_some_and(is_framed))) {
            repaired += &line.text;
            repaired.push('\n');
            index += 1;
            continue;
        }
        let first_row = index + 1 + usize::from(has_dashes);
        let rows = Vec::from_iter(lines[first_row..].iter().take_while(has_bar).map(|line| line.text.as_str()));
        let mut header = cells(header);
        let widths = rows.iter().map(|row| cells(without_quote_marks(row)).len());
        let width = widths.fold(header.len(), usize::max);
        if width > header.len() {
            warnings.push(format!(
                "The table at line {} of `content` has a row with more cells than its header, so it got more columns. \
                 Write a bar within a cell as \\|.",
                index + 1
            ));
        }
        let mut dashes = match second {
            Some(line) if has_dashes => cells(line),
            _ => Vec::new(),
        };
        header.resize(width, " ");
        dashes.resize(width, "-");
        let margin = prefix.replace(|mark| !matches!(mark, '>' | '\t'), " ");
        repaired += &format!("{prefix}|{}|\n{margin}|{}|\n", header.join("|"), dashes.join("|"));
        for row in &rows {
            repaired += row;
            repaired.push('\n');
        }
        repaired += &margin;
        repaired.push('\n');
        index = first_row + rows.len();
    }
    repaired
}

fn without_quote_marks(line: &str) -> &str {
    line.trim_start_matches([' ', '\t', '>'])
}

fn is_row_of_dashes(row: &str) -> bool {
    let is_dashes = |cell: &&str| cell.contains('-') && cell.trim().trim_matches(':').bytes().all(|byte| byte == b'-');
    cells(row).iter().all(is_dashes)
}

fn cells(row: &str) -> Vec<&str> {
    let row = row.trim();
    let mut cells = Vec::new();
    let mut start = usize::from(row.starts_with('|'));
    for (bar, _) in row.match_indices('|') {
        if bar >= start && !row[..bar].ends_with('\\') {
            cells.push(&row[start..bar]);
            start = bar + 1;
        }
    }
    if start < row.len() || cells.is_empty() {
        cells.push(&row[start..]);
    }
    cells
}
