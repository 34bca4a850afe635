//! The lines that tell a caller what changed.

use std::time::{Duration, Instant};

use onputer_base::text::edit::shared_ends;
use onputer_base::text::first_chars;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

const COMPARING_TIME: Duration = Duration::from_secs(2);
/// How much of a changed line is shown before the change, and after it.
const CONTEXT_CHARS: usize = 40;

/// New and changed lines have their new numbers. Deleted ones are named by their count and by how they began.
pub fn changes(old: &str, new: &str) -> Vec<String> {
    let (old, new) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
    let deadline = Some(Instant::now() + COMPARING_TIME);
    let (old_keys, new_keys) =
        (Vec::from_iter(old.iter().map(|line| key(line))), Vec::from_iter(new.iter().map(|line| key(line))));
    let mut changes = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, deadline) {
        let (tag, gone, added) = step.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        for (nth, line) in added.clone().enumerate() {
            let before = if gone.len() == added.len() { old[gone.start + nth] } else { "" };
            changes.push(format!("{}: {}", line + 1, around_change(before, new[line])));
        }
        if gone.len() > added.len() {
            let count = gone.len() - added.len();
            let lines = if count == 1 { "1 line".to_owned() } else { format!("{count} lines") };
            let quote = if added.is_empty() { format!(": {}", first_words(old[gone.start])) } else { String::new() };
            changes.push(format!("{lines} deleted after line {}{quote}", added.end));
        }
    }
    changes
}

/// A slide has not changed for having another number.
fn key(line: &str) -> &str {
    if line.starts_with("--- slide ") { "--- slide" } else { line }
}

pub fn first_words(text: &str) -> String {
    let start = first_chars(text, CONTEXT_CHARS);
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}

fn around_change(old: &str, new: &str) -> String {
    let (head, tail) = shared_ends(old, new);
    let start = new[..head].char_indices().nth_back(CONTEXT_CHARS - 1).map_or(0, |(offset, _)| offset);
    let end = new.len() - tail;
    format!("{}{}{}", if start > 0 { "…" } else { "" }, &new[start..end], first_words(&new[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_surroundings_of_a_change_are_shown() {
        let [old, new] = ["1", "2"].map(|digit| format!("a\n{0}{digit}{0}", "가".repeat(50)));
        assert_eq!(changes(&old, &new), [format!("2: …{0}2{0}…", "가".repeat(40))]);
        assert_eq!(changes("a\nb\nc\nd", "a\nd\ne"), ["2 lines deleted after line 1: b", "3: e"]);
    }
}
