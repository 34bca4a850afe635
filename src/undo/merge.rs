//! A three-way merge by lines. `similar` has one, but with no time limit.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffTag};

use crate::text::{Charset, Text};

/// Past this the differences get coarser, which can only turn a merge into a conflict.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// Both sets of changes to `base`, or `None` if they conflict.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if ours == base || ours == theirs {
        return Some(theirs.to_vec());
    }
    if theirs == base {
        return Some(ours.to_vec());
    }
    let sides = [base, ours, theirs];
    match sides.map(|bytes| Text::decode(bytes, None).ok().filter(|text| text.charset != Charset::default())) {
        // In UTF-16 the byte of a newline is also half of many letters.
        [Some(base), Some(ours), Some(theirs)] => {
            let merged = merge_lines([&base, &ours, &theirs].map(|text| text.content.as_bytes()))?;
            ours.encode(str::from_utf8(&merged).ok()?).ok()
        }
        [None, None, None] if !sides.iter().any(|bytes| bytes.contains(&0)) => {
            // If one side was saved in another encoding, lines from both would make a file that is neither.
            let is_utf8 = |bytes: &[u8]| str::from_utf8(bytes).is_ok();
            let needs_utf8 = [ours, theirs].iter().any(|side| is_utf8(side) && !side.is_ascii());
            merge_lines(sides).filter(|merged| !needs_utf8 || is_utf8(merged))
        }
        _ => None,
    }
}

type Edit<'a> = (Range<usize>, &'a [&'a [u8]]);

fn edits<'a>(base: &[&[u8]], side: &'a [&'a [u8]]) -> impl Iterator<Item = Edit<'a>> + use<'a> {
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, base, side, Some(Instant::now() + TIME_LIMIT));
    let changes = steps.into_iter().filter(|step| step.tag() != DiffTag::Equal);
    changes.map(|step| (step.old_range(), &side[step.new_range()]))
}

fn merge_lines(sides: [&[u8]; 3]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = sides.map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let mut edits: Vec<_> = edits(&base, &ours).chain(edits(&base, &theirs)).collect();
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup();
    // Two insertions at one place have no right order.
    if edits.windows(2).any(|pair| pair[1].0.start < pair[0].0.end || pair[0].0 == pair[1].0) {
        return None;
    }
    let (mut lines, mut next) = (Vec::<&[u8]>::new(), 0);
    for (range, replacement) in edits {
        lines.extend(base[next..range.start].iter().chain(replacement));
        next = range.end;
    }
    lines.extend(&base[next..]);
    // A last line without its newline must not run into another.
    lines.iter().rev().skip(1).all(|line| line.ends_with(b"\n")).then(|| lines.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(base: &str, ours: &str, theirs: &str, expected: Option<&str>) {
        for label in ["utf-8", "utf-16le", "euc-kr"] {
            let encode = |text: &str| Text::empty(Some(label.to_owned().try_into().unwrap())).encode(text).unwrap();
            assert_eq!(merge(&encode(base), &encode(ours), &encode(theirs)), expected.map(encode), "{label}");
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
    }
}
