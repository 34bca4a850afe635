//! Measures masking on the model-labelled sets in `tests/fixtures/masking`.
//!
//! Each line is a case. A secret is wrapped in `⟦` and `⟧`, and `«hex:32»` stands for 32 random hex digits.

use std::ops::Range;

use super::{redactor, streamed};

const SECRETS: &str = include_str!("../../../../../tests/fixtures/masking/secrets.txt");
const ORDINARY: &str = include_str!("../../../../../tests/fixtures/masking/ordinary.txt");
const HELD_OUT_SECRETS: &str = include_str!("../../../../../tests/fixtures/masking/secrets-held-out.txt");
const HELD_OUT_ORDINARY: &str = include_str!("../../../../../tests/fixtures/masking/ordinary-held-out.txt");
const UNSEEN_SECRETS: &str = include_str!("../../../../../tests/fixtures/masking/secrets-unseen.txt");
const UNSEEN_ORDINARY: &str = include_str!("../../../../../tests/fixtures/masking/ordinary-unseen.txt");

struct Case {
    line: String,
    secrets: Vec<Range<usize>>,
}

impl Case {
    /// Whether every byte of every secret is masked.
    fn is_masked(&self) -> bool {
        let spans = redactor().spans(&self.line);
        self.secrets.iter().all(|secret| spans.iter().any(|span| span.start <= secret.start && secret.end <= span.end))
    }

    fn is_altered(&self) -> bool {
        redactor().mask(&self.line) != self.line
    }
}

fn cases(set: &str) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(1);
    set.lines().filter(|line| !line.is_empty()).map(|line| unmark(&fill(line, &mut random))).collect()
}

fn fill(mut template: &str, random: &mut fastrand::Rng) -> String {
    let mut line = String::new();
    while let Some((before, rest)) = template.split_once('«') {
        let (field, after) = rest.split_once('»').unwrap();
        let (kind, length) = field.split_once(':').unwrap();
        let (digits, upper, lower) = ("0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz");
        let alphabet = match kind {
            "digits" => digits.to_owned(),
            "hex" => format!("{digits}abcdef"),
            "upper" => format!("{digits}{upper}"),
            "alnum" => format!("{digits}{upper}{lower}"),
            "base64" => format!("{digits}{upper}{lower}+/"),
            "base64url" => format!("{digits}{upper}{lower}-_"),
            _ => panic!("{kind} is no kind of template"),
        };
        line += before;
        for _ in 0..length.parse().unwrap() {
            line.push(char::from(alphabet.as_bytes()[random.usize(..alphabet.len())]));
        }
        template = after;
    }
    line + template
}

fn unmark(marked: &str) -> Case {
    let mut case = Case { line: String::new(), secrets: Vec::new() };
    let mut start = 0;
    for character in marked.chars() {
        match character {
            '⟦' => start = case.line.len(),
            '⟧' => case.secrets.push(start..case.line.len()),
            _ => case.line.push(character),
        }
    }
    case
}

/// Prints the figures, and returns whether they meet the targets.
fn measure(title: &str, secrets: &str, ordinary: &str) -> bool {
    let (secrets, ordinary) = (cases(secrets), cases(ordinary));
    assert!(secrets.iter().all(|case| !case.secrets.is_empty()), "a line of the {title} set marks no secret");
    let masked = secrets.iter().filter(|case| case.is_masked()).count();
    let altered = ordinary.iter().filter(|case| case.is_altered()).count();
    let share = |part: usize, all: usize| format!("{part} of {all} ({:.1}%)", 100.0 * part as f64 / all as f64);
    println!(
        "{title}: {} secret lines masked, {} ordinary lines altered",
        share(masked, secrets.len()),
        share(altered, ordinary.len())
    );
    masked * 100 >= secrets.len() * 90 && altered * 100 <= ordinary.len() * 3
}

#[test]
fn masking_meets_its_targets() {
    let tuning = measure("tuning", SECRETS, ORDINARY);
    let held_out = measure("held-out", HELD_OUT_SECRETS, HELD_OUT_ORDINARY);
    let unseen = measure("unseen", UNSEEN_SECRETS, UNSEEN_ORDINARY);
    assert!(tuning && held_out && unseen, "at least 90% must be masked, and at most 3% altered");
}

#[test]
fn masking_twice_changes_nothing() {
    for case in cases(SECRETS) {
        let masked = redactor().mask(&case.line).into_owned();
        assert_eq!(redactor().mask(&masked), masked);
    }
}

#[test]
fn a_labelled_secret_is_caught_wherever_a_stream_splits_it() {
    // Until its prefix is whole, a key cannot be told from a word. The longest in the set is `github_pat_`.
    const MAX_PREFIX_BYTES: usize = 10;
    for case in cases(SECRETS).iter().filter(|case| case.is_masked()) {
        let whole = redactor().mask(&case.line);
        for (at, _) in case.line.char_indices() {
            let output = streamed(&case.line, at);
            if output == whole {
                continue;
            }
            let cut = case.secrets.iter().find(|secret| secret.contains(&at));
            let start = cut.unwrap_or_else(|| panic!("{output} from a split at {at}")).start;
            let prefix = &case.line[start..at];
            let is_key = redactor().mask(&case.line[start..]).starts_with(super::MASK);
            assert!(is_key && prefix.len() <= MAX_PREFIX_BYTES, "{output} from a split at {at}");
            assert_eq!(output.replacen(&format!("{prefix}[REDACTED]"), "[REDACTED]", 1), whole, "split at {at}");
        }
    }
}

#[test]
fn an_ordinary_line_is_unaltered_wherever_a_stream_splits_it() {
    for case in cases(ORDINARY).iter().filter(|case| !case.is_altered()) {
        for (at, _) in case.line.char_indices() {
            assert_eq!(streamed(&case.line, at), case.line, "split at {at}");
        }
    }
}

#[test]
fn a_finished_line_is_not_held_back() {
    for case in cases(SECRETS).iter().chain(&cases(ORDINARY)) {
        let line = format!("{}\n", case.line);
        assert_eq!(super::StreamMask::new(redactor()).push(&line), redactor().mask(&line));
    }
}
