//! Changing only the characters that differ, so that the rest of a text keeps its formatting.

use std::ops::Range;
use std::time::{Duration, Instant};

use onputer_base::text::edit::shared_ends;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// Two long texts that have little in common are compared roughly after this long.
const COMPARING_TIME: Duration = Duration::from_secs(1);

/// A range of an old text, and what takes its place.
pub type Replacement<'a> = (Range<usize>, &'a str);

/// The new text of each of a paragraph's runs. The ranges are in the runs' joined text, in order, and do not overlap.
/// New characters go to the run of the first that they replace, or else to the run before them.
pub fn changed_runs(runs: &[&str], replacements: &[Replacement<'_>]) -> Vec<String> {
    let joined = runs.concat();
    let mut ends = Vec::with_capacity(runs.len());
    for run in runs {
        ends.push(ends.last().unwrap_or(&0) + run.len());
    }
    let run_at = |offset: usize| ends.partition_point(|end| *end <= offset).min(runs.len().saturating_sub(1));
    let keep = |texts: &mut [String], mut range: Range<usize>| {
        while !range.is_empty() {
            let run = run_at(range.start);
            let end = ends[run].min(range.end);
            texts[run] += &joined[range.start..end];
            range.start = end;
        }
    };
    let mut texts = vec![String::new(); runs.len()];
    let mut kept_to = 0;
    for (replaced, new) in replacements {
        for (range, text) in differences(&joined[replaced.clone()], new) {
            let start = replaced.start + range.start;
            keep(&mut texts, kept_to..start);
            let follows_kept_text = range.is_empty() && range.start > 0;
            if let Some(run) = texts.get_mut(run_at(if follows_kept_text { start - 1 } else { start })) {
                *run += text;
            }
            kept_to = replaced.start + range.end;
        }
    }
    keep(&mut texts, kept_to..joined.len());
    texts
}

/// What turns `old` into `new`, in order. Whole words are compared first: letters that two different words share by
/// chance would otherwise spread a new word over the old one's runs.
pub fn differences<'a>(old: &str, new: &'a str) -> Vec<Replacement<'a>> {
    let ((old_words, old_starts), (new_words, new_starts)) = (words(old), words(new));
    let deadline = Some(Instant::now() + COMPARING_TIME);
    let mut found = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, deadline) {
        let (tag, old_range, new_range) = step.as_tag_tuple();
        if tag != DiffTag::Equal {
            let range = old_starts[old_range.start]..old_starts[old_range.end];
            let (before, after) = (&old[range.clone()], &new[new_starts[new_range.start]..new_starts[new_range.end]]);
            let (head, tail) = shared_ends(before, after);
            found.push((range.start + head..range.end - tail, &after[head..after.len() - tail]));
        }
    }
    found
}

/// Each word and each character between words, and where they start. The last offset is the text's end.
fn words(text: &str) -> (Vec<&str>, Vec<usize>) {
    let mut starts = Vec::new();
    let mut before = ' ';
    for (offset, character) in text.char_indices() {
        // A number is a word of its own, since it is often formatted apart from its unit.
        if !(before.is_numeric() && character.is_numeric() || before.is_alphabetic() && character.is_alphabetic()) {
            starts.push(offset);
        }
        before = character;
    }
    starts.push(text.len());
    (starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect(), starts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(runs: &[&str], old: &str, new: &str, expected: &[&str]) {
        let joined = runs.concat();
        let replacements = Vec::from_iter(joined.match_indices(old).map(|(at, _)| (at..at + old.len(), new)));
        assert_eq!(changed_runs(runs, &replacements), expected);
    }

    #[test]
    fn characters_that_stay_keep_their_runs() {
        check(&["합계 ", "1,200", "원"], "합계 1,200원", "총계 3,450원", &["총계 ", "3,450", "원"]);
        check(&["20", "24년 20", "24"], "2024", "2025", &["20", "25년 20", "25"]);
    }

    #[test]
    fn a_new_word_is_not_spread_over_the_runs_of_the_old() {
        check(&["st", "art", " now"], "start", "parties", &["parties", "", " now"]);
    }

    #[test]
    fn added_text_takes_a_run_of_what_was_matched() {
        check(&["a ", "b", " c"], "b", "x b", &["a ", "x b", " c"]);
        check(&["a ", "b", " c"], "b", "b x", &["a ", "b x", " c"]);
    }
}
