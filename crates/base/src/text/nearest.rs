//! Explains a miss by showing what came closest. What it finds is only ever shown, never applied.

use std::collections::HashMap;
use std::fmt::Write;

use unicode_normalization::UnicodeNormalization;

use super::{Lines, first_chars};

const LINES_SHOWN: usize = 7;
const CHARS_COMPARED: usize = 200;
/// Keeps the likeness scan of a huge file to a fraction of a second.
const MAX_LINES_SCORED: usize = 50_000;
/// A line that occurs more often than this says nothing about the place.
const MAX_REPEATS: usize = 16;
/// A part of a line that is shorter than this says nothing about the place, since it occurs by chance.
const MIN_PART_CHARS: usize = 8;
/// Of a long line, this much is shown before the place that matters.
const LEAD_CHARS: usize = 40;

/// The candidates most like `name`, best first.
pub fn names<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let name = first_chars(name, CHARS_COMPARED).to_lowercase();
    let score = |candidate: &str| strsim::jaro_winkler(&name, &candidate.to_lowercase());
    let mut scored: Vec<_> = candidates.into_iter().map(|candidate| (score(candidate), candidate)).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0).then(left.1.cmp(right.1)));
    scored.into_iter().take_while(|(score, _)| *score > 0.75).take(3).map(|(_, candidate)| candidate).collect()
}

/// Says where in `file` the `wanted` lines nearly are, and how they differ.
pub fn explain(file: &Lines<'_>, wanted: &[&str]) -> String {
    let Some(start) = place_by_votes(file, wanted).or_else(|| place_by_likeness(file, wanted)) else {
        return "Nothing like it is there; call read_file and copy the text, without the line numbers.".to_owned();
    };
    let first_difference = first_difference(file, start, wanted);
    let at = start + first_difference.unwrap_or(0);
    let mut message = match (first_difference, file.get(at)) {
        (None, _) => format!("The text is at line {}.", at + 1),
        (Some(index), Some(actual)) => format!("Line {} {}.", at + 1, difference(actual, wanted[index])),
        (Some(index), None) => format!("The file ends before {:?}.", first_chars(wanted[index], CHARS_COMPARED)),
    };
    message.push_str(" Nearest lines:");
    let from = at.min(file.len()).saturating_sub(LINES_SHOWN / 2);
    for (index, line) in file.texts().enumerate().skip(from).take(LINES_SHOWN) {
        let _ = write!(message, "\n{}: {}", index + 1, first_chars(line, CHARS_COMPARED));
    }
    message
}

/// The index of the first wanted line that the file does not have, when the two are compared from its line `start` on.
fn first_difference(file: &Lines<'_>, start: usize, wanted: &[&str]) -> Option<usize> {
    let differing = || (0..wanted.len()).filter(|&index| file.get(start + index) != Some(wanted[index]));
    // The first and last wanted lines of an edit may be parts of lines, so they are blamed only if no other differs.
    let is_part = |index: usize| {
        let actual = file.get(start + index).unwrap_or_default();
        (index == 0 && actual.ends_with(wanted[index]))
            || (index + 1 == wanted.len() && actual.starts_with(wanted[index]))
    };
    differing().find(|&index| !is_part(index)).or_else(|| differing().next())
}

/// The ASCII character that people and models type in place of a typographic one.
fn plain(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201b}' | '\u{2032}' => '\'',
        '\u{201c}'..='\u{201f}' | '\u{2033}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => ' ',
        // Korean fonts draw the backslash as a won sign.
        '\u{20a9}' | '\u{ffe6}' => '\\',
        other => other,
    }
}

fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// A line without its whitespace, its invisible characters and its typographic forms, so that lines which look the same
/// are equal.
fn squash(line: &str) -> String {
    let visible = line.chars().filter(|character| !character.is_whitespace() && !is_invisible(*character));
    if line.is_ascii() { visible.collect() } else { visible.nfc().map(plain).collect::<String>().replace('…', "...") }
}

/// The two halves of a text, if they are long enough to say where it belongs. One slip leaves one of them whole.
fn halves(text: &str) -> Vec<&str> {
    let count = text.chars().count() / 2;
    let first = first_chars(text, count);
    if count < MIN_PART_CHARS { Vec::new() } else { vec![first, &text[first.len()..]] }
}

/// Each line that both sides have, whitespace aside, votes for the start it implies.
fn place_by_votes(file: &Lines<'_>, wanted: &[&str]) -> Option<usize> {
    /// Where one line stands among the wanted lines, and where in the file.
    struct Places {
        wanted_at: usize,
        found_at: Vec<usize>,
    }
    let mut lines: HashMap<String, Places> = HashMap::new();
    for (wanted_at, line) in wanted.iter().enumerate() {
        lines.entry(squash(line)).or_insert(Places { wanted_at, found_at: Vec::new() });
    }
    lines.remove("");
    for (at, line) in file.texts().enumerate() {
        if let Some(places) = lines.get_mut(&squash(line))
            && places.found_at.len() < MAX_REPEATS
        {
            places.found_at.push(at);
        }
    }
    // A vote weighs more if its line is long, and less if the line occurs in many places.
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (line, Places { wanted_at, found_at }) in &lines {
        for at in found_at {
            *votes.entry(at.saturating_sub(*wanted_at)).or_default() += line.len() * MAX_REPEATS / found_at.len();
        }
    }
    votes.into_iter().max_by_key(|&(start, weight)| (weight, std::cmp::Reverse(start))).map(|(start, _)| start)
}

fn place_by_likeness(file: &Lines<'_>, wanted: &[&str]) -> Option<usize> {
    let (index, longest) = wanted.iter().map(|line| squash(line)).enumerate().max_by_key(|(_, line)| line.len())?;
    let longest = first_chars(&longest, CHARS_COMPARED);
    let halves = halves(longest);
    let score = |line: &str| {
        let line = squash(line);
        let likeness = strsim::sorensen_dice(first_chars(&line, CHARS_COMPARED), longest);
        if !longest.is_empty() && line.contains(longest) {
            1.0
        } else if halves.iter().any(|half| line.contains(half)) {
            // The wanted text may be a small part of a long line.
            likeness.max(0.6)
        } else {
            likeness
        }
    };
    let scored = file.texts().take(MAX_LINES_SCORED).map(score).enumerate();
    let (at, best) = scored.min_by(|left, right| right.1.total_cmp(&left.1))?;
    (best > 0.4).then(|| at.saturating_sub(index))
}

/// Names the first character of `actual` that only looks like what is wanted there, and says how many come before it.
fn look_alike(actual: &str, wanted: &str) -> Option<(String, usize)> {
    let [plain_actual, plain_wanted] = [actual, wanted].map(|line| line.chars().map(plain).collect::<String>());
    let name = |character: char| format!("{character} (U+{:04X})", u32::from(character));
    if let Some(start) = plain_actual.find(&plain_wanted) {
        let before = plain_actual[..start].chars().count();
        let mut pairs = actual.chars().enumerate().skip(before).zip(wanted.chars());
        let ((at, found), sent) = pairs.find(|((_, found), sent)| found != sent)?;
        return Some((format!("the file has {} where you sent {}", name(found), name(sent)), at));
    }
    let (at, hidden) = actual.chars().enumerate().find(|(_, character)| is_invisible(*character))?;
    let is_cause = plain_actual.replace(is_invisible, "").contains(&plain_wanted);
    is_cause.then(|| (format!("the file has an invisible U+{:04X}", u32::from(hidden)), at))
}

/// The part of a line around its character `focus`.
fn around(line: &str, focus: usize) -> &str {
    let skipped = if focus < CHARS_COMPARED - LEAD_CHARS { "" } else { first_chars(line, focus - LEAD_CHARS) };
    first_chars(&line[skipped.len()..], CHARS_COMPARED)
}

fn difference(actual: &str, wanted: &str) -> String {
    if let Some((cause, at)) = look_alike(actual, wanted) {
        return format!("differs: {cause}, in {:?}", around(actual, at));
    }
    let shared = actual.chars().zip(wanted.chars()).take_while(|(found, sent)| found == sent).count();
    let (shown_actual, shown_wanted) = match halves(wanted).iter().find_map(|half| actual.find(half)) {
        Some(start) if shared < MIN_PART_CHARS => (around(actual, actual[..start].chars().count()), around(wanted, 0)),
        _ => (around(actual, shared), around(wanted, shared)),
    };
    format!("{}; it is {shown_actual:?}, not {shown_wanted:?}", kind_of_difference(actual, wanted))
}

/// Says how a line differs, in words that follow "Line 7".
fn kind_of_difference(actual: &str, wanted: &str) -> &'static str {
    if !actual.is_ascii()
        && actual.nfc().collect::<String>().contains(&wanted.nfc().collect::<String>())
        && !actual.contains(wanted)
    {
        "differs in Unicode normalization (NFC against NFD)"
    } else if actual.trim_end().contains('\r') {
        "holds a bare CR, which does not count as a line break"
    } else if wanted.trim().is_empty() || !squash(actual).contains(&squash(wanted)) {
        "differs"
    } else if actual.contains('\t') && !wanted.contains('\t') {
        "differs in whitespace: the file has a tab where you sent spaces"
    } else if wanted.contains('\t') && !actual.contains('\t') {
        "differs in whitespace: the file has spaces where you sent a tab"
    } else if actual.trim_end() == wanted.trim_end() {
        "differs in trailing whitespace"
    } else if actual.trim() == wanted.trim() {
        "differs in leading whitespace (indentation)"
    } else if squash(actual) == squash(wanted) || !actual.contains(wanted) {
        "differs in whitespace"
    } else {
        "differs"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(file: &str, wanted: &str, expected_start: &str) {
        let message = explain(&Lines::of(file), &wanted.lines().collect::<Vec<_>>());
        assert!(message.starts_with(expected_start), "{message}");
    }

    #[test]
    fn names_the_first_difference() {
        check("if a:\n\tgo()\n", "if a:\n    go()", "Line 2 differs in whitespace: the file has a tab where");
        check("x\nrun() \ny\n", "run()\ny", "Line 2 differs in trailing whitespace");
        check("a\n  call(one)\n", "    call(one)", "Line 2 differs in leading whitespace");
        check("a\nlet total = price * 2;\n", "total = price * 3;", "Line 2 differs; it is \"let total = price * 2;\"");
        check("a\n\u{1112}\u{1161}\u{11ab}\n", "한", "Line 2 differs in Unicode normalization");
        check("def total():\r    pass\r", "def total():\n    pass", "Line 1 holds a bare CR");
        check("first\nlast\n", "last\nmore", "The file ends before \"more\"");
        let prose = "The manual says, in a long sentence about many other things, that “it’s done” — or not.";
        check(
            &format!("a\n{prose}\n"),
            "\"it's done\"",
            "Line 2 differs: the file has “ (U+201C) where you sent \" (U+0022)",
        );
        check(prose, "done” - or", "Line 1 differs: the file has — (U+2014) where you sent - (U+002D)");
        check("say \"hi\" now\n", "“hi”", "Line 1 differs: the file has \" (U+0022) where you sent “");
        check(
            "x\n합계:\u{a0}100원\n",
            "합계: 100",
            "Line 2 differs: the file has \u{a0} (U+00A0) where you sent   (U+0020)",
        );
        check("let to\u{200b}tal = 1;\n", "total", "Line 1 differs: the file has an invisible U+200B");
        check("a\nsay it to all… now, in a line that goes on and on\n", "all... now", "Line 2 differs");
        check(prose, "about many oter things", "Line 1 differs; it is");
        let long = format!("{}const limit = compute(10);", "pad(); ".repeat(500));
        let shown = format!("Line 1 differs; it is \"d(); {}const limit = compute(10);\"", "pad(); ".repeat(5));
        check(&long, "const limit = compute(20);", &shown);
        check("first\n", "unrelated", "Nothing like it");
        check("", "\n", "Nothing like it");
    }
}
