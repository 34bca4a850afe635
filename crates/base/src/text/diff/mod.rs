//! Unified diffs for people and models to read.

mod names;
pub mod words;

use std::fmt;
use std::time::Duration;

use similar::{Algorithm, DiffOp, DiffTag};

use super::{EndingCounter, Lines};

pub use names::{git_header_names, name_lines, quote, unquote, unquoted};

/// Once a comparison has taken this long, its diff is still right, but no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(100);
/// Texts with more lines than this are compared in pieces, since the search for the shortest diff takes memory for each
/// line.
const MAX_COMPARED_LINES: usize = 500_000;
const PIECE_LINES: usize = 50_000;
/// This many shared lines on each side of a change are compared too, since among equal lines a change may be shown a
/// little away from the first byte that differs.
const SLIDING_LINES: usize = 100;

/// What differs between two texts. It is displayed as the hunks of a unified diff.
pub struct Diff<'a> {
    /// The lines to show of the old text and of the new, without the `lines_before` that both start with.
    sides: [Lines<'a>; 2],
    lines_before: usize,
    hunks: Vec<Vec<DiffOp>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineChange {
    Added,
    Removed,
    Same,
}

pub struct DiffLine<'a> {
    pub change: LineChange,
    /// The line's number in the old text, from 1. For an added line, that of the old line after it.
    pub old_number: usize,
    /// The line's number in the new text. For a removed line, that of the new line after it.
    pub new_number: usize,
    /// With its line ending.
    pub text: &'a str,
}

impl<'a> Diff<'a> {
    pub fn between(old: &'a str, new: &'a str, context_lines: usize) -> Self {
        Self::shown_as([old, new], [old, new], context_lines)
    }

    /// Compares two texts, but shows the lines of two others, which must have as many lines. Each pair is the old text
    /// and then the new one.
    pub fn shown_as(compared: [&str; 2], shown: [&'a str; 2], context_lines: usize) -> Self {
        if compared != shown {
            let [old, new] = compared.map(Lines::of);
            let hunks = similar::group_diff_ops(steps(&old, &new), context_lines);
            return Self { sides: shown.map(Lines::of), lines_before: 0, hunks };
        }
        let (start, end) = shared_ends(shown[0], shown[1], context_lines + SLIDING_LINES);
        let sides = shown.map(|text| Lines::of(&text[start..text.len() - end]));
        let hunks = similar::group_diff_ops(steps(&sides[0], &sides[1]), context_lines);
        Self { sides, lines_before: EndingCounter::of(&shown[0][..start]).count(), hunks }
    }

    /// The lines of each hunk.
    pub fn hunks(&self) -> impl Iterator<Item = impl Iterator<Item = DiffLine<'a>>> {
        self.hunks.iter().map(|steps| self.lines_of(steps))
    }

    pub fn count(&self, change: LineChange) -> usize {
        self.hunks().flatten().filter(|line| line.change == change).count()
    }

    fn lines_of(&self, steps: &[DiffOp]) -> impl Iterator<Item = DiffLine<'a>> {
        let (mut old_at, mut new_at) =
            steps.first().map_or((0, 0), |first| (first.old_range().start, first.new_range().start));
        let runs = steps.iter().flat_map(|step| match step.tag() {
            DiffTag::Equal => [(LineChange::Same, step.old_range().len()), (LineChange::Added, 0)],
            _ => [(LineChange::Removed, step.old_range().len()), (LineChange::Added, step.new_range().len())],
        });
        runs.flat_map(|(change, count)| std::iter::repeat_n(change, count)).map(move |change| {
            let [old, new] = &self.sides;
            let text = match change {
                LineChange::Added => new.span(new_at..new_at + 1),
                LineChange::Removed | LineChange::Same => old.span(old_at..old_at + 1),
            };
            let (old_number, new_number) = (self.lines_before + old_at + 1, self.lines_before + new_at + 1);
            old_at += usize::from(change != LineChange::Added);
            new_at += usize::from(change != LineChange::Removed);
            DiffLine { change, old_number, new_number, text }
        })
    }
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for steps in &self.hunks {
            let Some(first) = self.lines_of(steps).next() else { continue };
            let old_count: usize = steps.iter().map(|step| step.old_range().len()).sum();
            let new_count: usize = steps.iter().map(|step| step.new_range().len()).sum();
            // A header names an empty range by the line before it.
            let old_start = first.old_number - usize::from(old_count == 0);
            let new_start = first.new_number - usize::from(new_count == 0);
            writeln!(formatter, "@@ -{old_start},{old_count} +{new_start},{new_count} @@")?;
            for DiffLine { change, text, .. } in self.lines_of(steps) {
                let sign = match change {
                    LineChange::Added => '+',
                    LineChange::Removed => '-',
                    LineChange::Same => ' ',
                };
                let end = if text.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                write!(formatter, "{sign}{text}{end}")?;
            }
        }
        Ok(())
    }
}

/// How many bytes of whole lines both texts start and end with, less `margin` lines on each side.
fn shared_ends(old: &str, new: &str, margin: usize) -> (usize, usize) {
    let (old, new) = (old.as_bytes(), new.as_bytes());
    let head = old.iter().zip(new).take_while(|(left, right)| left == right).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(left, right)| left == right).count();
    let start = memchr::memrchr_iter(b'\n', &old[..head]).nth(margin).map_or(0, |at| at + 1);
    let end = memchr::memchr_iter(b'\n', &old[old.len() - tail..]).nth(margin).map_or(0, |at| tail - at - 1);
    (start, end)
}

fn steps(old: &Lines<'_>, new: &Lines<'_>) -> Vec<DiffOp> {
    let deadline = Some(std::time::Instant::now() + TIME_LIMIT);
    if old.len() + new.len() <= MAX_COMPARED_LINES {
        return similar::capture_diff_deadline(Algorithm::Myers, old, 0..old.len(), new, 0..new.len(), deadline);
    }
    // A huge file is compared a piece at a time, and each piece starts where the two texts differ.
    let mut steps = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    while old_at < old.len() || new_at < new.len() {
        let same =
            (old_at..old.len()).zip(new_at..new.len()).take_while(|(left, right)| old[*left] == new[*right]).count();
        let mut piece = if same > 0 {
            vec![DiffOp::Equal { old_index: old_at, new_index: new_at, len: same }]
        } else {
            let old_part = old_at..old.len().min(old_at + PIECE_LINES);
            let new_part = new_at..new.len().min(new_at + PIECE_LINES);
            similar::capture_diff_deadline(Algorithm::Myers, old, old_part, new, new_part, deadline)
        };
        // What follows the last shared line may only be an effect of where the piece ends.
        if let Some(last_shared) = piece.iter().rposition(|step| step.tag() == DiffTag::Equal) {
            piece.truncate(last_shared + 1);
        }
        for step in piece {
            old_at += step.old_range().len();
            new_at += step.new_range().len();
            match (steps.last_mut(), step) {
                (Some(DiffOp::Equal { len, .. }), DiffOp::Equal { len: more, .. }) => *len += more,
                _ => steps.push(step),
            }
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_always_give_both_counts() {
        assert_eq!(Diff::between("", "a\n", 3).to_string(), "@@ -0,0 +1,1 @@\n+a\n");
        assert_eq!(Diff::between("a\n", "a\n", 3).to_string(), "");
        let hunks = "@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n".to_owned();
        let diff = Diff::between("a\nb\n", "a\nc", 3);
        assert_eq!((diff.to_string(), diff.count(LineChange::Added), diff.count(LineChange::Removed)), (hunks, 1, 1));
    }

    #[test]
    fn a_huge_file_has_small_hunks_too() {
        let middle = "a\nb\nc\n".repeat(100_000);
        let diff = Diff::between(&format!("1\n{middle}2\n3\n"), &format!("0\n0\n{middle}3\n"), 1).to_string();
        assert_eq!(diff, "@@ -1,2 +1,3 @@\n-1\n+0\n+0\n a\n@@ -300001,3 +300002,2 @@\n c\n-2\n 3\n");
    }
}
