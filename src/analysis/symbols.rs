//! Finding definitions and references by name.

use std::ops::Range;

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Analysis, Confidence, Coverage,
    facts::{Definition, Facts, Kind, is_word},
    languages::Language,
    scan::Source,
};
use crate::{
    text::{first_chars, last_bytes},
    workspace::{FileError, WorkspacePath},
};

const SHOWN_CHARS: usize = 200;
/// Of a long line, this much is shown before the name.
const LEAD_BYTES: usize = 120;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SymbolKind {
    #[default]
    Definitions,
    References,
}

pub struct Lookup<'a> {
    pub kind: SymbolKind,
    /// Without one, every definition outside a function body matches.
    pub query: Option<&'a str>,
    pub exact: bool,
    pub page: Range<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Symbol {
    name: String,
    path: String,
    line: usize,
    column: usize,
    #[serde(flatten)]
    detail: Detail,
    confidence: Confidence,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Detail {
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
    },
}

struct Matcher<'a> {
    lookup: &'a Lookup<'a>,
    pattern: Regex,
}

impl Analysis<'_> {
    /// A page of the matches, and how many there are in all.
    pub fn look_up(
        &self,
        start: &WorkspacePath,
        lookup: &Lookup<'_>,
    ) -> Result<(Vec<Symbol>, usize, Coverage), FileError> {
        let query = lookup.query.unwrap_or_default();
        let query = if lookup.kind == SymbolKind::References { query.trim_start_matches(['#', '@']) } else { query };
        let pattern = RegexBuilder::new(&regex::escape(query)).case_insensitive(!lookup.exact).build();
        let matcher =
            Matcher { lookup, pattern: pattern.map_err(|error| FileError::InvalidPattern(error.to_string()))? };
        let count = |source: &Source<'_>, facts: &_| matcher.matches(&source.text(), facts).count();
        let sites = |source: &Source<'_>| matcher.sites(source.language, &source.text()).collect();
        let is_focused = lookup.kind == SymbolKind::Definitions && !query.is_empty();
        let analysis = Analysis { focus: is_focused.then_some(&sites), ..*self };
        let mut scan =
            analysis.scan(start, |source| matcher.may_match(source), |source, facts| count(source, facts))?;
        if matches!(&scan.files[..], [(only, _)] if only == start && Language::of(only.as_str()).is_none()) {
            scan.coverage.warn("That file is in none of the ten languages; use search_files or read_file.");
        }
        // Only the page's files are read again, so a common name costs no memory.
        let (mut symbols, mut total) = (Vec::new(), 0);
        for (path, count) in scan.files.iter().filter_map(|(path, count)| Some((path, (*count)?))) {
            let (skipped, room) = (lookup.page.start.saturating_sub(total), lookup.page.len() - symbols.len());
            total += count;
            if skipped < count && room > 0 {
                analysis.examine(path, |source, facts| {
                    let text = source.text();
                    let shown = matcher.matches(&text, facts).skip(skipped).take(room);
                    symbols.extend(shown.map(|(name, definition)| Symbol::new(path, &text, name, definition)));
                });
            }
        }
        if total == 0 && lookup.exact && lookup.query.is_some() {
            scan.coverage.warn("Nothing has just this name; give a bare name, or try exact: false.");
        }
        Ok((symbols, total, scan.coverage.finish()))
    }
}

impl Matcher<'_> {
    /// The whole words that hold the pattern.
    fn words<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
        let mut at = 0;
        std::iter::from_fn(move || {
            loop {
                let found = self.pattern.find_at(text, at).filter(|found| !found.is_empty())?;
                let start = if found.as_str().starts_with(is_word) {
                    text[..found.start()].trim_end_matches(is_word).len()
                } else {
                    found.start()
                };
                at = text.len() - text[found.end()..].trim_start_matches(is_word).len();
                if !self.lookup.exact || (start..at) == found.range() {
                    return Some(start..at);
                }
            }
        })
    }

    /// Where the text holds the name, and for a definition only where one could stand.
    fn sites<'t>(&'t self, language: &'t Language, text: &'t str) -> impl Iterator<Item = usize> + 't {
        let wants_any = self.lookup.kind == SymbolKind::References;
        let fits =
            move |word: &Range<usize>| wants_any || (language.may_define)(&text[..word.start], &text[word.end..]);
        self.words(text).filter(fits).map(|word| word.start)
    }

    fn may_match(&self, source: &Source<'_>) -> bool {
        self.lookup.query.is_none() || self.sites(source.language, &source.text()).next().is_some()
    }

    fn matches<'t>(
        &'t self,
        text: &'t str,
        facts: &'t Facts,
    ) -> Box<dyn Iterator<Item = (Range<usize>, Option<&'t Definition>)> + 't> {
        if self.lookup.kind == SymbolKind::References {
            return Box::new(
                self.words(text).filter(|word| facts.references.contains(word.start)).map(|word| (word, None)),
            );
        }
        let is_match = move |definition: &&Definition| match self.lookup.query {
            None => !definition.is_local || definition.kind != Kind::Variable,
            Some(query) if self.lookup.exact => definition.name.of(text) == query,
            Some(_) => self.pattern.is_match(definition.name.of(text)),
        };
        Box::new(
            facts.definitions.iter().filter(is_match).map(|definition| (definition.name.range(), Some(definition))),
        )
    }
}

impl Symbol {
    pub(super) fn new(path: &WorkspacePath, text: &str, name: Range<usize>, definition: Option<&Definition>) -> Self {
        let count_lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        let (before, rest) = text.split_at(text.floor_char_boundary(name.start));
        let lead = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        let (line, shown_from) = (count_lines(before) + 1, before.len() - last_bytes(lead, LEAD_BYTES).len());
        let line_end = before.len() + rest.find('\n').unwrap_or(rest.len());
        let shown = |end: usize| {
            let words: Vec<_> =
                text[shown_from..text.floor_char_boundary(end)].split_whitespace().take(SHOWN_CHARS).collect();
            first_chars(&words.join(" "), SHOWN_CHARS).to_owned()
        };
        let detail = definition.map_or_else(
            || Detail::Reference { text: shown(line_end) },
            |definition| {
                let whole = text.get(before.len()..definition.end as usize).unwrap_or_default();
                let header_end =
                    definition.body.map_or(line_end.min(before.len() + whole.len()), |body| body.get() as usize);
                Detail::Definition {
                    kind: definition.kind,
                    end_line: line + count_lines(whole.trim_end()),
                    container: first_chars(definition.container.of(text), SHOWN_CHARS).to_owned(),
                    signature: shown(header_end).trim_end_matches([' ', '{', ':', ';']).to_owned(),
                    exported: definition.exported,
                }
            },
        );
        let name = first_chars(text.get(name).unwrap_or_default(), SHOWN_CHARS).to_owned();
        Self {
            name,
            path: path.to_string(),
            line,
            column: lead.chars().count() + 1,
            detail,
            confidence: Confidence::Syntax,
        }
    }
}
