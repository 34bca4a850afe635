//! A three-way merge by lines. `similar` has one, but with no time limit.

use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use onputer_base::text::{Charset, Text};
use similar::{Algorithm, DiffTag};

/// Once a comparison has taken this long, its differences get coarser, which can only turn a merge into a conflict.
const TIME_LIMIT: Duration = Duration::from_millis(500);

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
    let new = split(new);
    edits(&split(old), &new).iter().map(Edit::shown).collect()
}

fn utf16(bytes: &[u8]) -> Option<Text<'_>> {
    Text::decode(bytes, None).ok().filter(|text| text.charset != Charset::default())
}

fn split(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

/// Lines of the base, and what one side has in their place.
struct Edit<'a> {
    replaced: Range<usize>,
    lines: &'a [&'a [u8]],
    /// Where `lines` are in that side.
    start: usize,
}

impl Edit<'_> {
    /// The lines that a conflict names for this edit. For a deletion, that is the line that follows it.
    fn shown(&self) -> RangeInclusive<usize> {
        self.start + 1..=self.start + self.lines.len().max(1)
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
fn edits<'a>(base: &[&[u8]], side: &'a [&'a [u8]]) -> Vec<Edit<'a>> {
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Patience, base, side, Some(Instant::now() + TIME_LIMIT));
    let changes = steps.into_iter().filter(|step| step.tag() != DiffTag::Equal);
    changes
        .map(|step| Edit { replaced: step.old_range(), lines: &side[step.new_range()], start: step.new_range().start })
        .collect()
}

fn merge_lines(sides: [&[u8]; 3]) -> Result<Vec<u8>, Lines> {
    let [base, ours, theirs] = sides.map(split);
    let our_edits = edits(&base, &ours);
    let their_edits = edits(&base, &theirs);
    // If our side has replaced every line of the base, nothing says where the other side's lines would belong.
    if let [edit] = &our_edits[..]
        && base.len() > 1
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
    let mut lines = Vec::<&[u8]>::new();
    let mut next = 0;
    for edit in all {
        lines.extend(base[next..edit.replaced.start].iter().chain(edit.lines));
        next = edit.replaced.end;
    }
    lines.extend(&base[next..]);
    // A last line without its newline must not run into another.
    if lines.iter().rev().skip(1).all(|line| line.ends_with(b"\n")) {
        Ok(lines.concat())
    } else {
        Err(vec![ours.len()..=ours.len()])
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
    fn changes_that_meet_conflict() {
        check("a\n", "b\n", "c\n", None);
        check("a\n", "a\nb\n", "a\nc\n", None);
        check("a\n", "a\nb\n", "z", None);
        check("a\nb\n", "x\ny\n", "a\nb\nc\n", None);
    }
}
