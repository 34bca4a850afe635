//! How much room a part of a reply takes as JSON, and how much of it fits. No layer below the tools knows of this.

use onputer_journal::log::ArtifactPage;
use serde::Serialize;

/// Bytes of JSON that a result's main list or text may take. The rest of a result's 40,000 is for its other keys.
///
/// Clients cut a result by its bytes or its tokens, and a Korean letter takes three bytes and about one token.
pub const PAGE_BYTES: usize = 35_000;

/// How many bytes `character` takes inside a JSON string.
fn json_width(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        '\0'..='\u{1f}' => 6,
        _ => character.len_utf8(),
    }
}

/// How many bytes the text takes inside a JSON string.
pub fn json_bytes(text: &str) -> usize {
    text.chars().map(json_width).sum()
}

/// The longest start of the text that takes at most `budget` bytes inside a JSON string.
pub fn fit_json(text: &str, budget: usize) -> &str {
    let mut used = 0;
    let end = text.char_indices().find(|&(_, character)| {
        used += json_width(character);
        used > budget
    });
    end.map_or(text, |(end, _)| &text[..end])
}

/// How many bytes a value takes as compact JSON.
pub fn serialized_bytes(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.len())
}

/// The first items, as many as fit in a JSON array of `budget` bytes.
pub fn take_json<T: Serialize>(items: impl IntoIterator<Item = T>, budget: usize) -> impl Iterator<Item = T> {
    let mut used = 0usize;
    items.into_iter().take_while(move |item| {
        used += serialized_bytes(item) + 1;
        used <= budget
    })
}

/// The first warnings, as many as fit in `budget`, and then one that counts the others.
pub fn fit_warnings(warnings: Vec<String>, budget: usize) -> Vec<String> {
    let total = warnings.len();
    let mut fitting = Vec::from_iter(take_json(warnings, budget));
    if fitting.len() < total {
        fitting.push(format!("{} more warnings are left out.", total - fitting.len()));
    }
    fitting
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
            let written = serialized_bytes(&character) - 2;
            assert_eq!(
                (json_bytes(&character.to_string()), json_width(character)),
                (written, written),
                "{character:?}"
            );
        }
    }
}
