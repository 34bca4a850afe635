//! The ways in which other file readers are asked for a range of lines.

use serde_json::{Map, Value};

const MAX_LINES: i64 = 1000;

/// Replaces the arguments of other readers with read_file's own. One that would contradict an argument of ours stays,
/// and is later reported as ignored.
pub fn respell(given: &mut Map<String, Value>) {
    given.retain(|_, value| !value.is_null());
    match number(given, "offset") {
        Some(offset) if offset < 0 => replace(given, "offset", "tail_lines", offset.saturating_neg().min(MAX_LINES)),
        // Some readers count from 0 and some from 1. Taking it as a line's number passes over no line of either.
        Some(offset) => replace(given, "offset", "start_line", offset.max(1)),
        None => {}
    }
    for (theirs, ours) in [("limit", "max_lines"), ("head", "max_lines"), ("tail", "tail_lines")] {
        if let Some(count) = number(given, theirs).filter(|count| *count > 0) {
            replace(given, theirs, ours, count.min(MAX_LINES));
        }
    }
    let start = number(given, "start_line").unwrap_or(1).max(1);
    if let Some(end) = number(given, "end_line").filter(|end| *end >= start) {
        replace(given, "end_line", "max_lines", (end - start + 1).min(MAX_LINES));
    }
}

/// A path that ends in the lines to read, as `a.py:40-90` and `a.py:40` do.
pub struct PathWithLines<'a> {
    pub name: &'a str,
    pub first: usize,
    pub last: Option<usize>,
}

impl<'a> PathWithLines<'a> {
    pub fn parse(path: &'a str) -> Option<Self> {
        let (name, lines) = path.rsplit_once(':')?;
        let line = |digits: &str| digits.parse::<u32>().ok().map(|line| line.max(1) as usize);
        match lines.split_once('-') {
            None => Some(Self { name, first: line(lines)?, last: None }),
            Some((first, "")) => Some(Self { name, first: line(first)?, last: None }),
            Some((one, other)) => {
                let (one, other) = (line(one)?, line(other)?);
                Some(Self { name, first: one.min(other), last: Some(one.max(other)) })
            }
        }
    }
}

fn number(given: &Map<String, Value>, key: &str) -> Option<i64> {
    match given.get(key)? {
        Value::String(text) => text.parse().ok(),
        value => value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64),
    }
}

fn replace(given: &mut Map<String, Value>, theirs: &str, ours: &str, value: i64) {
    let rival = if ours == "tail_lines" { "max_lines" } else { "tail_lines" };
    if !given.contains_key(ours) && !given.contains_key(rival) {
        given.shift_remove(theirs);
        given.insert(ours.to_owned(), value.into());
    }
}
