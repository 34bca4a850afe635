//! A three-way merge by lines. `similar` has one, but with no time limit.

use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use onputer_base::text::{Charset, Text};
use similar::{Algorithm, DiffTag};

/// Once a comparison has taken this long, its differences get coarser, which can only turn a merge into a conflict.
const TIME_LIMIT: Duration = Duration::from_millis(500);
/// A comparison takes some 200 bytes of memory for each line. Of longer files, only the lines from the first difference
/// to the last are compared. If those are still more, they count as one edit, which again can only cause a conflict.
const MAX_COMPARED_LINES: usize = 500_000;

/// Lines of a file, counted from 1.
type Lines = Vec<RangeInclusive<usize>>;

/// Applies both sides' changes to `base`. If they conflict, the error holds the lines of `ours` where they do; it is
/// empty for files that cannot be merged by lines.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>, Lines> {
    let sides = [base, ours, theirs];
    match sides.map(utf16) {
        // In UTF-16 the byte of a newline is also half of many letters.
        [Some(base), Some(ours), Some(theirs)] => {
            let merged = merge_lines([&base, &ours, &theirs].map(|text| text.content.as_bytes()))?;
            str::from_utf8(&merged).ok().and_then(|text| ours.encode(text).ok()).ok_or_else(Lines::new)
        }
        [None, None, None] if !sides.iter().any(|bytes| bytes.contains(&0)) => {
            // If one side was saved in another encoding, lines from both would make a file that is neither.
            let is_utf8 = |bytes: &[u8]| str::from_utf8(bytes).is_ok();
            let needs_utf8 = [ours, theirs].iter().any(|side| is_utf8(side) && !side.is_ascii());
            let merged = merge_lines(sides)?;
            if needs_utf8 && !is_utf8(&merged) { Err(Lines::new()) } else { Ok(merged) }
        }
        _ => Err(Lines::new()),
    }
}

/// The lines of `new` that differ from `old`, if the files have lines.
pub fn changed_lines(old: &[u8], new: &[u8]) -> Lines {
    let (old_text, new_text) = (utf16(old), utf16(new));
    let (old, new) = match (&old_text, &new_text) {
        (Some(old), Some(new)) => (old.content.as_bytes(), new.content.as_bytes()),
        _ if old.contains(&0) || new.contains(&0) => return Lines::new(),
        _ => (old, new),
    };
    edits(old, new).iter().map(Edit::shown).collect()
}

fn utf16(bytes: &[u8]) -> Option<Text<'_>> {
    Text::decode(bytes, None).ok().filter(|text| text.charset != Charset::default())
}

fn split(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

fn count_lines(bytes: &[u8]) -> usize {
    let has_unfinished_line = bytes.last().is_some_and(|byte| *byte != b'\n');
    memchr::memchr_iter(b'\n', bytes).count() + usize::from(has_unfinished_line)
}

/// Where each line begins, and then where the last one ends. The first line begins at `start`.
fn line_offsets(lines: &[&[u8]], start: usize) -> Vec<usize> {
    let mut offsets = vec![start];
    let mut end = start;
    for line in lines {
        end += line.len();
        offsets.push(end);
    }
    offsets
}

/// How many bytes of whole lines two files share at their start, and how many more at their end.
fn shared_ends(left: &[u8], right: &[u8]) -> (usize, usize) {
    let equal_at_start = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    let start = memchr::memrchr(b'\n', &left[..equal_at_start]).map_or(0, |newline| newline + 1);
    let (left, right) = (&left[start..], &right[start..]);
    let equal_at_end = left.iter().rev().zip(right.iter().rev()).take_while(|(left, right)| left == right).count();
    let begins_a_line = |bytes: &[u8]| bytes[..bytes.len() - equal_at_end].last().is_none_or(|byte| *byte == b'\n');
    if begins_a_line(left) && begins_a_line(right) {
        return (start, equal_at_end);
    }
    match memchr::memchr(b'\n', &left[left.len() - equal_at_end..]) {
        Some(newline) => (start, equal_at_end - newline - 1),
        None => (start, 0),
    }
}

/// Whole lines of the base, and what one side has in their place.
struct Edit<'a> {
    /// In bytes of the base.
    replaced: Range<usize>,
    lines: &'a [u8],
    /// How many lines that side has before `lines`.
    lines_before: usize,
}

impl Edit<'_> {
    /// The lines that a conflict names for this edit. For a deletion, that is the line that follows it.
    fn shown(&self) -> RangeInclusive<usize> {
        self.lines_before + 1..=self.lines_before + count_lines(self.lines).max(1)
    }

    /// The first of the other side's edits that this one meets. They must be in the order of their lines.
    fn first_met<'o>(&self, others: &'o [Self]) -> Option<&'o Self> {
        let first_near = others.partition_point(|other| other.replaced.end < self.replaced.start);
        let mut near = others[first_near..].iter().take_while(|other| other.replaced.start <= self.replaced.end);
        near.find(|other| self.meets(other))
    }

    /// Whether two edits touch the same lines of the base. Two insertions at one place meet too, since they have no
    /// right order.
    fn meets(&self, other: &Self) -> bool {
        self.replaced == other.replaced
            || (self.replaced.start < other.replaced.end && other.replaced.start < self.replaced.end)
    }
}

/// The edits that turn `base` into `side`. The Patience algorithm anchors on lines that occur once, while Myers would
/// pair the braces and blank lines of unrelated code.
fn edits<'a>(base: &[u8], side: &'a [u8]) -> Vec<Edit<'a>> {
    if base == side {
        return Vec::new();
    }
    // Shorter files are compared whole, since their shared ends tell which lines occur only once.
    let (start, end) = if has_too_many_lines([base, side]) { shared_ends(base, side) } else { (0, 0) };
    let skipped_lines = count_lines(&side[..start]);
    let base_middle = &base[start..base.len() - end];
    let side_middle = &side[start..side.len() - end];
    if has_too_many_lines([base_middle, side_middle]) {
        return vec![Edit { replaced: start..base.len() - end, lines: side_middle, lines_before: skipped_lines }];
    }
    let base_lines = split(base_middle);
    let side_lines = split(side_middle);
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Patience, &base_lines, &side_lines, deadline);
    let base_offsets = line_offsets(&base_lines, start);
    let side_offsets = line_offsets(&side_lines, start);
    let mut edits = Vec::new();
    for step in steps.into_iter().filter(|step| step.tag() != DiffTag::Equal) {
        let (old, new) = (step.old_range(), step.new_range());
        edits.push(Edit {
            replaced: base_offsets[old.start]..base_offsets[old.end],
            lines: &side[side_offsets[new.start]..side_offsets[new.end]],
            lines_before: skipped_lines + new.start,
        });
    }
    edits
}

fn has_too_many_lines(files: [&[u8]; 2]) -> bool {
    files.into_iter().any(|bytes| count_lines(bytes) > MAX_COMPARED_LINES)
}

fn merge_lines([base, ours, theirs]: [&[u8]; 3]) -> Result<Vec<u8>, Lines> {
    let our_edits = edits(base, ours);
    let their_edits = edits(base, theirs);
    // If our side has replaced every line of the base, nothing says where the other side's lines would belong.
    if let [edit] = &our_edits[..]
        && count_lines(base) > 1
        && edit.replaced == (0..base.len())
        && !edit.lines.is_empty()
        && ours != theirs
    {
        return Err(vec![edit.shown()]);
    }
    let mut all = Vec::new();
    let mut conflicts = Lines::new();
    for edit in our_edits {
        match edit.first_met(&their_edits) {
            None => all.push(edit),
            // Both sides have made the same edit, which is taken once, with theirs.
            Some(other) if other.replaced == edit.replaced && other.lines == edit.lines => {}
            Some(_) => conflicts.push(edit.shown()),
        }
    }
    if !conflicts.is_empty() {
        return Err(conflicts);
    }
    all.extend(their_edits);
    all.sort_by_key(|edit| (edit.replaced.start, edit.replaced.end));
    let mut pieces = Vec::new();
    let mut next = 0;
    for edit in all {
        pieces.extend([&base[next..edit.replaced.start], edit.lines]);
        next = edit.replaced.end;
    }
    pieces.push(&base[next..]);
    pieces.retain(|piece| !piece.is_empty());
    // A last line without its newline must not run into another.
    if pieces.iter().rev().skip(1).all(|piece| piece.ends_with(b"\n")) {
        Ok(pieces.concat())
    } else {
        let last_line = count_lines(ours);
        Err(vec![last_line..=last_line])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(base: &str, ours: &str, theirs: &str, expected: Option<&str>) {
        for label in ["utf-8", "utf-16le", "euc-kr"] {
            let encode = |text: &str| Text::empty(Some(label.to_owned().try_into().unwrap())).encode(text).unwrap();
            assert_eq!(merge(&encode(base), &encode(ours), &encode(theirs)).ok(), expected.map(encode), "{label}");
        }
    }

    #[test]
    fn changes_to_different_lines_are_both_kept() {
        check("가\n상\nc\n", "나\n상\nc\n", "가\n삼\nc\n", Some("나\n삼\nc\n"));
        check("a\r\nB\r\n", "a\r\nB\r\nc\r\n", "a\r\nb\r\n", Some("a\r\nb\r\nc\r\n"));
        check("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", Some("A\nb\nC\n"));
    }

    #[test]
    fn shared_ends_are_whole_lines() {
        assert_eq!(shared_ends(b"a\nbx\nc\n", b"a\nby\nc\n"), (2, 2));
        assert_eq!(shared_ends(b"a\nb\n", b"a\nxb\n"), (2, 0));
        assert_eq!(shared_ends(b"a\nc", b"a\nb\nc"), (2, 1));
        assert_eq!(shared_ends(b"a\na\n", b"a\n"), (2, 0));
        assert_eq!(shared_ends(b"a", b"ab"), (0, 0));
    }

    #[test]
    fn differences_too_far_apart_count_as_one_edit() {
        let between = "=\n".repeat(MAX_COMPARED_LINES);
        let old = format!("first\na\n{between}b\nlast\n");
        let new = format!("first\nA\n{between}B\nlast\n");
        assert_eq!(changed_lines(old.as_bytes(), new.as_bytes()), [2..=MAX_COMPARED_LINES + 3]);
    }

    #[test]
    fn changes_that_meet_conflict() {
        check("a\n", "b\n", "c\n", None);
        check("a\n", "a\nb\n", "a\nc\n", None);
        check("a\n", "a\nb\n", "z", None);
        check("a\nb\n", "x\ny\n", "a\nb\nc\n", None);
    }
}
