//! Replacing literal text while every other byte stays as it is.

use std::borrow::Cow;

use super::{EndingCounter, Lines, brief_list, nearest, occurrences};
use crate::error_code::{Coded, ErrorCode};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("old_text was not found, and nothing was written. {0}")]
    TextNotFound(String),
    #[error(
        "old_text occurs {found} times, not {expected} (lines {lines}); add surrounding lines to pick one, \
         or pass expected_count: {found} to replace all"
    )]
    CountMismatch { expected: usize, found: usize, lines: String },
    #[error("the occurrences of old_text overlap (lines {0}); add surrounding text to tell them apart")]
    OverlappingMatches(String),
    #[error("the edit would grow the file past {0} bytes; nothing was written")]
    FileTooLarge(usize),
}

impl Coded for EditError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::TextNotFound(_) => ErrorCode::TextNotFound,
            Self::CountMismatch { .. } => ErrorCode::CountMismatch,
            Self::OverlappingMatches(_) => ErrorCode::OverlappingMatches,
            Self::FileTooLarge(_) => ErrorCode::FileTooLarge,
        }
    }
}

/// Replaces `old` with `new` if it occurs exactly `expected` times. LF and CRLF match each other.
pub fn replace(text: &str, old: &str, new: &str, expected: usize, max_bytes: usize) -> Result<String, EditError> {
    let plain = if text.contains("\r\n") { Cow::Owned(text.replace("\r\n", "\n")) } else { Cow::Borrowed(text) };
    let counter = EndingCounter::of(text);
    let mut old = old.replace("\r\n", "\n");
    let mut new = if counter.count() == 0 { new.to_owned() } else { new.replace("\r\n", "\n") };
    // read_file shows the CR of a CRLF at the end of its line, and callers copy it from there.
    if old.ends_with('\r') && !plain.contains(&old) {
        old = format!("{}\n", &old[..old.len() - 1]);
        new = format!("{}\n", new.strip_suffix('\r').unwrap_or(&new));
    }
    let starts = locate(&plain, &old, expected)?;
    let kept_bytes = plain.len() - starts.len() * old.len();
    let added_bytes = starts.len().saturating_mul(new.len());
    if kept_bytes.saturating_add(added_bytes) > max_bytes {
        return Err(EditError::FileTooLarge(max_bytes));
    }

    // What both texts begin and end with is left in place, with the endings it has.
    let (head, tail) = shared_ends(&old, &new);
    let inserted = &new[head..new.len() - tail];
    let mut cursor = Cursor { rest: text, plain_offset: 0 };
    let mut edited = String::with_capacity(text.len());
    for start in starts {
        edited.push_str(cursor.advance_to(start + head));
        let removed = cursor.advance_to(start + old.len() - tail);
        let mut endings = removed.split_inclusive('\n').map(|line| super::split_ending(line).1);
        for line in inserted.split_inclusive('\n') {
            edited.push_str(line.strip_suffix('\n').unwrap_or(line));
            if line.ends_with('\n') {
                edited.push_str(endings.next().filter(|ending| !ending.is_empty()).unwrap_or(counter.usual()));
            }
        }
    }
    edited.push_str(cursor.rest);
    Ok(edited)
}

/// Where `old` starts, if it occurs exactly `expected` times.
pub fn locate(plain: &str, old: &str, expected: usize) -> Result<Vec<usize>, EditError> {
    const LINES_SHOWN: usize = 10;
    let mut all = occurrences(plain.bytes(), old.as_bytes());
    let starts: Vec<_> = all.by_ref().take(expected.max(LINES_SHOWN) + 1).collect();
    let found = starts.len() + all.count();
    let lines = || {
        let line = |&start: &usize| EndingCounter::of(&plain[..start]).count() + 1;
        let lines = brief_list(&starts.iter().take(LINES_SHOWN).map(line).collect::<Vec<_>>(), LINES_SHOWN);
        if found > LINES_SHOWN { format!("{lines}, ...") } else { lines }
    };
    if found == 0 {
        Err(EditError::TextNotFound(nearest::explain(&Lines::of(plain), &old.lines().collect::<Vec<_>>())))
    } else if starts.windows(2).any(|pair| pair[1] < pair[0] + old.len()) {
        Err(EditError::OverlappingMatches(lines()))
    } else if found != expected {
        Err(EditError::CountMismatch { expected, found, lines: lines() })
    } else {
        Ok(starts)
    }
}

/// How many bytes two texts begin with alike, and how many of the rest they end with alike.
pub fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let head = shared_bytes(old.chars(), new.chars());
    (head, shared_bytes(old[head..].chars().rev(), new[head..].chars().rev()))
}

fn shared_bytes(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).map(|(shared, _)| shared.len_utf8()).sum()
}

/// Walks the real text by offsets into its copy without the CR of each CRLF.
struct Cursor<'a> {
    rest: &'a str,
    plain_offset: usize,
}

impl<'a> Cursor<'a> {
    fn advance_to(&mut self, plain_offset: usize) -> &'a str {
        let bytes = self.rest.as_bytes();
        let mut end = 0;
        for _ in self.plain_offset..plain_offset {
            end += if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
        }
        let (passed, rest) = self.rest.split_at(end);
        *self = Self { rest, plain_offset };
        passed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, old: &str, new: &str, count: usize, expected: Result<&str, EditError>) {
        assert_eq!(replace(text, old, new, count, 100), expected.map(str::to_owned));
    }

    #[test]
    fn new_lines_take_the_ending_of_the_file() {
        check("a\r\nb\r\n", "b", "B\nC", 1, Ok("a\r\nB\r\nC\r\n"));
        check("a\r\nb\r\n", "a\nb", "가\n나", 1, Ok("가\r\n나\r\n"));
        check("a\nb\n", "a\r\nb", "A\r\nB", 1, Ok("A\nB\n"));
        check("a\r\nb\r\n", "\nb", "", 1, Ok("a\r\n"));
        check("a\r\nb\r\n", "a\r", "A\r", 1, Ok("A\r\nb\r\n"));
        check("a", "a", "a\r\nb", 1, Ok("a\r\nb"));
    }

    #[test]
    fn mixed_endings_stay_where_they_are() {
        check("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", 1, Ok("A\r\nb\nc\r\nD\n"));
        check("a\r\nb\nc\rd", "b", "x", 1, Ok("a\r\nx\nc\rd"));
    }

    #[test]
    fn the_count_must_be_exact() {
        check("x\ny\nx", "x", "zz", 2, Ok("zz\ny\nzz"));
        check("x\ny\nx", "x", "z", 1, Err(EditError::CountMismatch { expected: 1, found: 2, lines: "1, 3".into() }));
        check("aaa", "aa", "b", 1, Err(EditError::OverlappingMatches("1, 1".into())));
        check("aaa", "aa", "b", 2, Err(EditError::OverlappingMatches("1, 1".into())));
        check("x x", "x", &"y".repeat(50), 2, Err(EditError::FileTooLarge(100)));
    }
}
