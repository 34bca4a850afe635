//! Pure functions on text: encodings, line endings, matching and diffs. Touches no file.

pub mod diff;
pub mod edit;
mod encoding;
mod endings;
pub mod nearest;
mod sequence;

pub use encoding::{Charset, DecodingReader, Text, TextError};
pub use endings::{EndingCounter, LineEnding, split_ending};
pub use sequence::occurrences;
use serde::Serialize;

/// The first `count` characters.
pub fn first_chars(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// At most the last `count` bytes, starting on a character boundary.
pub fn last_bytes(text: &str, count: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(count))..]
}

/// How many characters `character` takes inside a JSON string.
fn json_width(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        '\0'..='\u{1f}' => 6,
        _ => 1,
    }
}

/// How many characters the text takes inside a JSON string.
pub fn json_chars(text: &str) -> usize {
    text.chars().map(json_width).sum()
}

/// The longest start of the text that takes at most `budget` characters inside a JSON string.
pub fn fit_json(text: &str, budget: usize) -> &str {
    if text.len() <= budget / json_width('\0') {
        return text;
    }
    let mut used = 0;
    let end = text.char_indices().find(|&(_, character)| {
        used += json_width(character);
        used > budget
    });
    end.map_or(text, |(end, _)| &text[..end])
}

/// The first few items, for a message: `a, b, c and 4 more`.
pub fn brief_list<T: ToString>(items: &[T], most: usize) -> String {
    let shown: Vec<_> = items.iter().take(most).map(T::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// How many characters a value takes as compact JSON.
pub fn serialized_chars(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.chars().count())
}

/// The first items, as many as fit in a JSON array of `budget` characters.
pub fn take_json<T: Serialize>(items: impl IntoIterator<Item = T>, budget: usize) -> impl Iterator<Item = T> {
    let mut used = 0usize;
    items.into_iter().take_while(move |item| {
        used += serialized_chars(item) + 1;
        used <= budget
    })
}

/// The first `limit` items, or fewer to fit `budget` but at least one; and whether any were left over.
pub fn page<T: Serialize>(mut items: Vec<T>, limit: usize, budget: usize) -> (Vec<T>, bool) {
    let count = take_json(items.iter().take(limit), budget).count().max(1);
    let has_more = items.len() > count;
    items.truncate(count);
    (items, has_more)
}

/// For leaving a count out of a result when there is nothing to report.
pub fn is_zero(count: &usize) -> bool {
    *count == 0
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}

/// Text for a terminal or a log: control characters are shown as escapes, so they cannot act or forge a line.
pub fn printable(text: &str) -> String {
    let is_active = |character: char| {
        character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}
