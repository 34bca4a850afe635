//! Which words differ between two versions of a passage, and showing a long line around them.

use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffTag};

use crate::text::edit::shared_ends;
use crate::text::first_chars;

/// Longer passages are not compared, since that takes memory for each word.
const MAX_BYTES: usize = 4 << 20;
/// A longer change is narrowed to the letters that differ, as is needed for a script without spaces or for encoded data.
const LONG_CHANGE_BYTES: usize = 120;
/// If less of a line is left than this, it has been written anew, and marks would only pick out chance likenesses.
const MIN_KEPT_PERCENT: usize = 30;
/// A line that is shortened keeps this much on each side of a change.
const CONTEXT_CHARS: usize = 60;

/// A part of a line.
#[derive(Debug, PartialEq, Eq)]
pub struct Piece {
    pub text: String,
    pub is_changed: bool,
}

pub struct MarkedLine {
    pub pieces: Vec<Piece>,
    /// Whether some of the line is left out.
    pub is_cut: bool,
}

/// The lines of an old passage and of a new one, with their changed words marked. Each is shortened to about
/// `max_chars`. After the deadline, the marks are wider than they need be.
pub fn mark_changes(passages: [&[&str]; 2], max_chars: usize, deadline: Instant) -> [Vec<MarkedLine>; 2] {
    let [old, new] = passages.map(|lines| lines.join("\n"));
    let is_compared = !old.is_empty() && !new.is_empty() && old.len() + new.len() <= MAX_BYTES;
    let changes = if is_compared { changed_ranges(&old, &new, deadline) } else { Default::default() };
    [0, 1].map(|side| {
        let mut start = 0;
        let mut lines = Vec::new();
        for line in passages[side] {
            let end = start + line.len();
            let first = changes[side].partition_point(|change| change.end < start);
            let touching = changes[side][first..].iter().take_while(|change| change.start <= end);
            let within = touching.map(|change| change.start.max(start) - start..change.end.min(end) - start);
            lines.push(MarkedLine::new(line, &Vec::from_iter(within), max_chars));
            start = end + 1;
        }
        lines
    })
}

/// Where the other side has an insertion, a range is empty.
fn changed_ranges(old: &str, new: &str, deadline: Instant) -> [Vec<Range<usize>>; 2] {
    let [old_starts, new_starts] = [old, new].map(word_starts);
    let [old_words, new_words] = [(old, &old_starts), (new, &new_starts)]
        .map(|(text, starts)| Vec::from_iter(starts.windows(2).map(|ends| &text[ends[0]..ends[1]])));
    let steps = similar::capture_diff_deadline(
        Algorithm::Myers,
        &old_words,
        0..old_words.len(),
        &new_words,
        0..new_words.len(),
        Some(deadline),
    );
    let mut ranges = [Vec::new(), Vec::new()];
    let (mut old_at, mut new_at) = (0, 0);
    for step in steps {
        let (old_end, new_end) = (old_at + step.old_range().len(), new_at + step.new_range().len());
        if step.tag() != DiffTag::Equal {
            let (gone, come) = (old_starts[old_at]..old_starts[old_end], new_starts[new_at]..new_starts[new_end]);
            let is_long = gone.len().min(come.len()) > LONG_CHANGE_BYTES;
            let (head, tail) = if is_long { shared_ends(&old[gone.clone()], &new[come.clone()]) } else { (0, 0) };
            add_range(&mut ranges[0], gone.start + head..gone.end - tail, old);
            add_range(&mut ranges[1], come.start + head..come.end - tail, new);
        }
        (old_at, new_at) = (old_end, new_end);
    }
    ranges
}

/// Where each word and each other character starts, and then the text's end.
fn word_starts(text: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut is_in_word = false;
    for (at, character) in text.char_indices() {
        if !is_in_word || !character.is_alphanumeric() {
            starts.push(at);
        }
        is_in_word = character.is_alphanumeric();
    }
    starts.push(text.len());
    starts
}

/// Changes with only a space between them are one.
fn add_range(ranges: &mut Vec<Range<usize>>, range: Range<usize>, text: &str) {
    match ranges.last_mut() {
        Some(last) if matches!(&text[last.end..range.start], "" | " ") => last.end = range.end,
        _ => ranges.push(range),
    }
}

impl MarkedLine {
    pub fn plain(line: &str, max_chars: usize) -> Self {
        Self::new(line, &[], max_chars)
    }

    fn new(line: &str, mut changes: &[Range<usize>], max_chars: usize) -> Self {
        let changed_bytes: usize = changes.iter().map(Range::len).sum();
        let is_long = first_chars(line, max_chars).len() < line.len();
        if !is_long && (line.len() - changed_bytes) * 100 < line.len() * MIN_KEPT_PERCENT {
            changes = &[];
        }
        let mut marked = Self { pieces: Vec::new(), is_cut: false };
        let mut room = max_chars;
        let mut start = 0;
        for (index, change) in changes.iter().enumerate() {
            let kept = &line[start..change.start];
            let kept = if is_long { marked.abridge(kept, index > 0, true) } else { kept.to_owned() };
            marked.push(&kept, false, &mut room);
            marked.push(&line[change.clone()], true, &mut room);
            start = change.end;
        }
        let rest = &line[start..];
        let rest = if is_long && !changes.is_empty() { marked.abridge(rest, true, false) } else { rest.to_owned() };
        marked.push(&rest, false, &mut room);
        marked
    }

    /// Leaves only those ends of an unchanged text that lie beside a change.
    fn abridge(&mut self, text: &str, keeps_start: bool, keeps_end: bool) -> String {
        let head = if keeps_start { first_chars(text, CONTEXT_CHARS) } else { "" };
        let tail_bytes = if keeps_end { text.chars().rev().take(CONTEXT_CHARS).map(char::len_utf8).sum() } else { 0 };
        if head.len() + tail_bytes >= text.len() {
            return text.to_owned();
        }
        self.is_cut = true;
        format!("{head}…{}", &text[text.len() - tail_bytes..])
    }

    fn push(&mut self, whole: &str, is_changed: bool, room: &mut usize) {
        let mut text = first_chars(whole, *room).to_owned();
        *room -= text.chars().count();
        if text.len() < whole.len() {
            self.is_cut = true;
            let is_marked_as_cut = text.is_empty() && self.pieces.last().is_some_and(|last| last.text.ends_with('…'));
            if !is_marked_as_cut {
                text.push('…');
            }
        }
        if !text.is_empty() {
            self.pieces.push(Piece { text, is_changed });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Changes are written in brackets.
    #[track_caller]
    fn check(old: &str, new: &str, expected: [&str; 2]) {
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
        let piece = |piece: &Piece| if piece.is_changed { format!("[{}]", piece.text) } else { piece.text.clone() };
        let line = |line: &MarkedLine| String::from_iter(line.pieces.iter().map(piece));
        let marked = mark_changes([&old, &new], 200, Instant::now() + Duration::from_secs(600));
        assert_eq!(marked.map(|lines| Vec::from_iter(lines.iter().map(line)).join("\n")), expected);
    }

    #[test]
    fn whole_words_are_marked() {
        check(
            "대금은 100만 원으로 한다.",
            "대금은 900만 달러로 한다.",
            ["대금은 [100만 원으로] 한다.", "대금은 [900만 달러로] 한다."],
        );
    }

    #[test]
    fn a_line_that_is_written_anew_has_no_marks() {
        check("one two", "three four", ["one two", "three four"]);
        check("pay 10 now", "a new line\npay 20 now", ["pay [10] now", "a new line\npay [20] now"]);
    }

    #[test]
    fn a_long_line_is_shown_around_its_change() {
        let (start, context) = ("가 ".repeat(500), "가 ".repeat(30));
        let expected = [format!("…{context}끝"), format!("…{context}[새 ]끝")];
        check(&format!("{start}끝"), &format!("{start}새 끝"), [&expected[0], &expected[1]]);
    }

    #[test]
    fn a_change_inside_a_long_word_is_found() {
        let (start, context) = ("字".repeat(500), "字".repeat(60));
        let expected = [format!("…{context}[一]"), format!("…{context}[二]")];
        check(&format!("{start}一"), &format!("{start}二"), [&expected[0], &expected[1]]);
    }
}
