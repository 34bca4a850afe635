//! How much room a part of a reply takes as JSON, and how much of it fits. No layer below the tools knows of this.

use serde::Serialize;

use crate::history::ArtifactPage;

/// Characters of JSON that a result's main list or text may take. The rest of the 50,000 is for its other keys.
pub const PAGE_CHARS: usize = 44_000;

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
    // These comparisons have no branches, so the compiler makes them for many bytes at once.
    let width = |byte: &u8| {
        let starts_a_character = u32::from(byte.cast_signed() >= -0x40);
        let has_short_escape = matches!(byte, b'"' | b'\\') | (matches!(byte, 0x08..=0x0d) & (*byte != 0x0b));
        let has_long_escape = (*byte < 0x20) & !has_short_escape;
        starts_a_character + u32::from(has_short_escape) + 5 * u32::from(has_long_escape)
    };
    text.as_bytes().chunks(1 << 16).map(|chunk| chunk.iter().map(width).sum::<u32>() as usize).sum()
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

/// Drops the first items until the rest fit, and says how many went.
pub fn keep_last<T: Serialize>(items: &mut Vec<T>, budget: usize) -> usize {
    let dropped = items.len() - take_json(items.iter().rev(), budget).count();
    items.drain(..dropped);
    dropped
}

pub fn fit_artifact(mut page: ArtifactPage, budget: usize) -> ArtifactPage {
    page.shorten(fit_json(&page.content, budget).len());
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_is_counted_as_json_writes_it() {
        for character in ('\0'..='\u{800}').chain(['한', '😀']) {
            let written = serialized_chars(&character) - 2;
            assert_eq!(
                (json_chars(&character.to_string()), json_width(character)),
                (written, written),
                "{character:?}"
            );
        }
    }
}
