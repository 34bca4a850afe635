//! Where the secrets are in a text. Nothing here knows what is done with them.
//!
//! A secret is known by its own shape ([`shapes`]), by the name that it is given ([`assignments`]) or by the command or
//! phrase before it ([`commands`]). The last two only point at a value and say what it takes to believe in it: the
//! vaguer the context, the more the value has to look like a secret ([`secret_likeness`]).
//!
//! Time is linear in the text. A rule reads a bounded number of bytes around each place that it considers, and reads
//! further only through a secret, behind which it then resumes.

mod assignments;
mod commands;
mod names;
mod secret_likeness;
mod shapes;
mod value;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub use shapes::{key_bodies, possible_key_lines};

/// No rule looks further back from the start of a value than this.
pub const LOOK_BEHIND_BYTES: usize = 512;

#[derive(Default)]
struct SecretSpans {
    secrets: Vec<Range<usize>>,
    /// The start of the first value, secret or not, that more text could lengthen or show in another light.
    undecided_from: Option<usize>,
}

impl SecretSpans {
    fn note_undecided(&mut self, start: usize) {
        self.undecided_from = Some(self.undecided_from.map_or(start, |earlier| earlier.min(start)));
    }
}

/// The spans are in no order and may overlap. Each lies on character boundaries.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = find_by_context(text).secrets;
    secrets.extend(shapes::find(text));
    secrets
}

/// Where the part begins that cannot be judged until more text arrives. That is the end if there is no such part.
pub fn undecided_from(text: &str) -> usize {
    let by_key = shapes::open_key_body(text).unwrap_or(text.len());
    let last_line = memchr::memrchr2(b'\n', b'\r', text.as_bytes()).map_or(0, |at| at + 1);
    if last_line == text.len() {
        return by_key;
    }
    let by_shape = shapes::open_shape(&text[last_line..]).map_or(text.len(), |start| last_line + start);
    let context = text.floor_char_boundary(last_line.saturating_sub(LOOK_BEHIND_BYTES));
    let by_context = find_by_context(&text[context..]).undecided_from.map_or(text.len(), |start| context + start);
    by_key.min(by_shape).min(by_context)
}

pub fn is_secret_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    ["authorization", "password", "secret", "token", "apikey", "accesstoken"].contains(&key.as_str())
}

fn find_by_context(text: &str) -> SecretSpans {
    let mut findings = SecretSpans::default();
    // A search for words in one case is several times as fast as one that ignores case. The offsets are the same.
    let lowercase = text.as_bytes().to_ascii_lowercase();
    assignments::find(text, &lowercase, &mut findings);
    commands::find(text, &lowercase, &mut findings);
    findings
}

/// Callers compile on first use, which keeps it out of the start-up time. ASCII classes compile far faster.
fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the tests compile each pattern")
}

/// A set of lowercase words, written as one string so that a long list stays a few lines.
struct WordSet {
    list: &'static str,
    set: OnceLock<HashSet<&'static str>>,
}

impl WordSet {
    const fn new(list: &'static str) -> Self {
        Self { list, set: OnceLock::new() }
    }

    fn contains(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.list.split_whitespace().collect()).contains(word)
    }
}
