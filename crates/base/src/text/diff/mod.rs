//! Unified diffs for people and models to read.

mod names;

use std::{fmt::Write, time::Duration};

pub use names::{git_header_names, name_lines, quote, unquote};
use similar::{Algorithm, ChangeTag, DiffOp, DiffTag};

use super::{EndingCounter, Lines};

/// Once a comparison has taken this long, its diff is still right, but no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(100);
/// Texts with more lines than this are compared in pieces, since the search for the shortest diff takes memory for each
/// line.
const MAX_COMPARED_LINES: usize = 500_000;
const PIECE_LINES: usize = 50_000;
/// This many shared lines on each side of a change are compared too, since among equal lines a change may be shown a
/// little away from the first byte that differs.
const SLIDING_LINES: usize = 100;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub hunks: String,
    pub additions: usize,
    pub deletions: usize,
}

impl Diff {
    pub fn between(old: &str, new: &str, context_lines: usize) -> Self {
        let (start, end) = shared_ends(old, new, context_lines + SLIDING_LINES);
        let sides = [old, new].map(|text| Lines::of(&text[start..text.len() - end]));
        Self::of_lines(&sides, &sides, context_lines, EndingCounter::of(&old[..start]).count())
    }

    /// Compares two texts, but shows the lines of two others, which must have as many lines. Each pair is the old text
    /// and then the new one.
    pub fn shown_as(compared: [&str; 2], shown: [&str; 2], context_lines: usize) -> Self {
        Self::of_lines(&compared.map(Lines::of), &shown.map(Lines::of), context_lines, 0)
    }

    fn of_lines(
        [old, new]: &[Lines<'_>; 2],
        [old_shown, new_shown]: &[Lines<'_>; 2],
        context_lines: usize,
        lines_before: usize,
    ) -> Self {
        let mut diff = Self::default();
        for group in similar::group_diff_ops(steps(old, new), context_lines) {
            let Some(first) = group.first() else { continue };
            let range =
                |start: usize, count: usize| format!("{},{count}", lines_before + start + usize::from(count > 0));
            let old_range = range(first.old_range().start, group.iter().map(|step| step.old_range().len()).sum());
            let new_range = range(first.new_range().start, group.iter().map(|step| step.new_range().len()).sum());
            let _ = writeln!(diff.hunks, "@@ -{old_range} +{new_range} @@");
            for step in group {
                if step.tag() == DiffTag::Equal {
                    step.old_range().for_each(|at| diff.push(ChangeTag::Equal, &old_shown[at]));
                } else {
                    step.old_range().for_each(|at| diff.push(ChangeTag::Delete, &old_shown[at]));
                    step.new_range().for_each(|at| diff.push(ChangeTag::Insert, &new_shown[at]));
                }
            }
        }
        diff
    }

    fn push(&mut self, tag: ChangeTag, line: &str) {
        self.additions += usize::from(tag == ChangeTag::Insert);
        self.deletions += usize::from(tag == ChangeTag::Delete);
        let _ = write!(self.hunks, "{tag}{line}");
        if !line.ends_with('\n') {
            self.hunks.push_str("\n\\ No newline at end of file\n");
        }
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
        assert_eq!(Diff::between("", "a\n", 3).hunks, "@@ -0,0 +1,1 @@\n+a\n");
        assert_eq!(Diff::between("a\n", "a\n", 3), Diff::default());
        let hunks = "@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n".to_owned();
        assert_eq!(Diff::between("a\nb\n", "a\nc", 3), Diff { hunks, additions: 1, deletions: 1 });
    }

    #[test]
    fn a_huge_file_has_small_hunks_too() {
        let middle = "a\nb\nc\n".repeat(100_000);
        let diff = Diff::between(&format!("1\n{middle}2\n3\n"), &format!("0\n0\n{middle}3\n"), 1);
        assert_eq!(diff.hunks, "@@ -1,2 +1,3 @@\n-1\n+0\n+0\n a\n@@ -300001,3 +300002,2 @@\n c\n-2\n 3\n");
    }
}
