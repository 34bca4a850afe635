//! Masks secrets in text that is stored or logged. Best effort: it knows common shapes and leaves ordinary code alone.

mod rules;
mod stream;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;

use crate::text::diff::Diff;

pub use stream::StreamMask;

pub const MASK: &str = "[REDACTED]";

pub struct Redactor {
    /// The server's own secrets, masked whatever their shape.
    known: Arc<RwLock<BTreeSet<String>>>,
    /// The secrets that only one stream masks, such as the passwords that were typed into its terminal.
    local: Vec<String>,
}

impl Redactor {
    pub fn new(known: impl IntoIterator<Item = String>) -> Self {
        let redactor = Self { known: Arc::default(), local: Vec::new() };
        redactor.learn(known);
        redactor
    }

    /// A secret that has been replaced stays masked, and the output of a running command gets the new ones too.
    pub fn learn(&self, secrets: impl IntoIterator<Item = String>) {
        self.known.write().extend(secrets.into_iter().filter(|secret| !secret.is_empty()));
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        write_masked(text, 0..text.len(), &spans, &mut masked);
        masked.into()
    }

    /// Gives each line of a text masked, and without its LF. Unlike `mask` on each line, this finds a secret that is
    /// known by the line before it, or that spans lines.
    pub fn mask_lines(&self, text: &str) -> impl Iterator<Item = String> {
        let spans = self.spans(text);
        let mut next_start = 0;
        text.split_terminator('\n').map(move |line| {
            let part = next_start..next_start + line.len();
            next_start = part.end + 1;
            let first = spans.partition_point(|span| span.end <= part.start);
            let end = spans.partition_point(|span| span.start < part.end);
            let mut masked = String::new();
            write_masked(text, part, &spans[first..end.max(first)], &mut masked);
            masked
        })
    }

    /// A pager may show the middle of a private key without the header by which it is known.
    pub fn mask_screen(&self, screen: &str) -> String {
        let mut hidden = String::with_capacity(screen.len());
        write_masked(screen, 0..screen.len(), &rules::possible_key_lines(screen), &mut hidden);
        self.mask(&hidden).into_owned()
    }

    /// Masks each string, and the whole of a value whose key says that it is a secret.
    pub fn mask_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.mask(text).into(),
            Value::Array(items) => items.iter().map(|item| self.mask_json(item)).collect(),
            Value::Object(members) => {
                let mask = |key, value| if rules::is_secret_key(key) { MASK.into() } else { self.mask_json(value) };
                members.iter().map(|(key, value)| (self.mask(key), mask(key, value))).collect()
            }
            other => other.clone(),
        }
    }

    /// Where the secrets are: in order, and not touching each other.
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = rules::find(text);
        for secret in self.known.read().iter().chain(&self.local) {
            spans.extend(memchr::memmem::find_iter(text.as_bytes(), secret).map(|at| at..at + secret.len()));
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        spans
    }
}

pub fn holds_mask(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MASK),
        Value::Array(items) => items.iter().any(holds_mask),
        Value::Object(members) => members.values().any(holds_mask),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The hunks of a diff, which still have to be masked. They may show the middle of a private key without the header by
/// which it is known, so its lines are hidden first.
pub fn hunks_without_keys(old: &str, new: &str, context_lines: usize) -> String {
    Diff::shown_as([old, new], [&hide_key_lines(old), &hide_key_lines(new)], context_lines).to_string()
}

/// Replaces each line of a private key's body with a mask, so that the text keeps its number of lines.
pub fn hide_key_lines(text: &str) -> Cow<'_, str> {
    let mut hidden = String::new();
    let mut at = 0;
    for body in rules::key_bodies(text) {
        hidden += &text[at..body.start];
        hidden += &vec![MASK; text[body.clone()].split('\n').count()].join("\n");
        at = body.end;
    }
    if at == 0 { text.into() } else { (hidden + &text[at..]).into() }
}

fn write_masked(text: &str, part: Range<usize>, spans: &[Range<usize>], output: &mut String) {
    if part.is_empty() {
        return;
    }
    let mut at = part.start;
    for span in spans.iter().filter(|span| span.end > part.start && span.start < part.end) {
        output.push_str(&text[at..span.start.max(at)]);
        output.push_str(MASK);
        at = span.end.min(part.end);
    }
    output.push_str(&text[at..part.end]);
}

#[cfg(test)]
mod tests;
