//! A definition or a reference, as a result shows it.

use std::ops::Range;

use onputer_base::hash::ContentHash;
use onputer_base::text::{first_chars, last_bytes};
use onputer_workspace::WorkspacePath;
use schemars::JsonSchema;
use serde::Serialize;

use super::Confidence;
use super::facts::{Definition, Facts, Kind};

const SHOWN_CHARS: usize = 200;
/// Of a long line, this much is shown before the name.
const LEAD_BYTES: usize = 120;
/// A class can be a whole file. read_file has the rest.
const MAX_SOURCE_LINES: usize = 150;
const MAX_SOURCE_BYTES: usize = 12_000;
const MAX_PREAMBLE_LINES: usize = 20;
const LINES_AROUND_A_REFERENCE: usize = 2;
/// How decorators, attributes and comments start, which belong to the definition below them.
const PREAMBLE_STARTS: [&str; 7] = ["@", "#[", "# ", "//", "/*", "*", "["];

#[derive(Serialize, JsonSchema)]
pub struct Symbol {
    pub name: String,
    pub path: String,
    pub line: usize,
    column: usize,
    #[serde(flatten)]
    pub detail: Detail,
    pub confidence: Confidence,
    #[serde(flatten)]
    pub source: Option<Excerpt>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Detail {
    Definition {
        kind: Kind,
        end_line: usize,
        #[serde(skip_serializing_if = "String::is_empty")]
        container: String,
        signature: String,
        exported: bool,
    },
    Reference {
        text: String,
        /// The function that it is in, or else the class or variable.
        #[serde(skip_serializing_if = "Option::is_none")]
        enclosing: Option<String>,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct Excerpt {
    /// Numbered lines, as read_file gives them.
    pub source: String,
    /// Given if the source is cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_line: Option<usize>,
    /// Of the file.
    pub sha256: ContentHash,
}

/// Where a name stands in its text.
struct Place<'a> {
    text: &'a str,
    start: usize,
    /// What comes before it in its line.
    lead: &'a str,
    line: usize,
    line_end: usize,
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

impl<'a> Place<'a> {
    fn of(text: &'a str, offset: usize) -> Self {
        let (before, rest) = text.split_at(text.floor_char_boundary(offset));
        Self {
            text,
            start: before.len(),
            lead: &before[before.rfind('\n').map_or(0, |end| end + 1)..],
            line: count_lines(before) + 1,
            line_end: before.len() + rest.find('\n').unwrap_or(rest.len()),
        }
    }

    /// From the start of its line up to `end`, as one short line.
    fn shown(&self, end: usize) -> String {
        let from = self.start - last_bytes(self.lead, LEAD_BYTES).len();
        let words: Vec<_> =
            self.text[from..self.text.floor_char_boundary(end)].split_whitespace().take(SHOWN_CHARS).collect();
        first_chars(&words.join(" "), SHOWN_CHARS).to_owned()
    }

    fn symbol(&self, path: &WorkspacePath, name: Range<usize>, detail: Detail) -> Symbol {
        Symbol {
            name: first_chars(self.text.get(name).unwrap_or_default(), SHOWN_CHARS).to_owned(),
            path: path.to_string(),
            line: self.line,
            column: self.lead.chars().count() + 1,
            detail,
            confidence: Confidence::Syntax,
            source: None,
        }
    }
}

impl Symbol {
    pub(super) fn defined(path: &WorkspacePath, text: &str, definition: &Definition) -> Self {
        let place = Place::of(text, definition.name.start as usize);
        let whole = text.get(place.start..definition.end as usize).unwrap_or_default();
        let header_end =
            definition.body.map_or(place.line_end.min(place.start + whole.len()), |body| body.get() as usize);
        let detail = Detail::Definition {
            kind: definition.kind,
            end_line: place.line + count_lines(whole.trim_end()),
            container: first_chars(definition.container.of(text), SHOWN_CHARS).to_owned(),
            signature: place.shown(header_end).trim_end_matches([' ', '{', ':', ';']).to_owned(),
            exported: definition.exported,
        };
        place.symbol(path, definition.name.range(), detail)
    }

    pub(super) fn used(path: &WorkspacePath, text: &str, name: Range<usize>, facts: &Facts) -> Self {
        let place = Place::of(text, name.start);
        let around = || facts.around(name.start as u32);
        let holder = around().find(|outer| outer.kind.is_callable()).or_else(|| around().find(|outer| !outer.is_local));
        let enclosing = holder.map(|holder| match holder.container.of(text) {
            "" => first_chars(holder.name.of(text), SHOWN_CHARS).to_owned(),
            container => first_chars(&format!("{container}.{}", holder.name.of(text)), SHOWN_CHARS).to_owned(),
        });
        place.symbol(path, name, Detail::Reference { text: place.shown(place.line_end), enclosing })
    }

    /// `sha256` is the file's hash, which is given only if the caller wants the source.
    pub(super) fn with_source(self, text: &str, sha256: Option<ContentHash>) -> Self {
        let Some(sha256) = sha256 else { return self };
        let (first, last) = match self.detail {
            Detail::Definition { end_line, .. } => (self.line - preamble_lines(text, self.line), end_line),
            Detail::Reference { .. } => {
                (self.line.saturating_sub(LINES_AROUND_A_REFERENCE).max(1), self.line + LINES_AROUND_A_REFERENCE)
            }
        };
        let (mut lines, mut bytes, mut next_line) = (Vec::new(), 0, None);
        for (number, line) in (1..=last).zip(text.split_terminator('\n')).skip(first - 1) {
            bytes += line.len();
            if lines.len() == MAX_SOURCE_LINES || bytes > MAX_SOURCE_BYTES {
                next_line = Some(number);
                break;
            }
            lines.push(format!("{number}: {line}"));
        }
        Self { source: Some(Excerpt { source: lines.join("\n"), next_line, sha256 }), ..self }
    }
}

fn preamble_lines(text: &str, line: usize) -> usize {
    let above: Vec<_> = text.split('\n').take(line - 1).skip((line - 1).saturating_sub(MAX_PREAMBLE_LINES)).collect();
    let is_preamble = |line: &&&str| PREAMBLE_STARTS.iter().any(|start| line.trim_start().starts_with(start));
    above.iter().rev().take_while(is_preamble).count()
}
