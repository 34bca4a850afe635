//! Finding definitions and references by name.

use std::ops::Range;

use onputer_base::text::is_word;
use onputer_workspace::{FileError, WorkspacePath, stem_and_extension};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{Definition, Facts, Kind};
use super::languages::Language;
use super::source::Source;
use super::{Analysis, Coverage, Symbol};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SymbolKind {
    #[default]
    Definitions,
    References,
}

#[derive(Clone)]
pub struct Lookup<'a> {
    pub kind: SymbolKind,
    /// Without one, every definition outside a function body matches.
    pub query: Option<&'a str>,
    pub exact: bool,
    pub page: Range<usize>,
    pub with_source: bool,
}

/// A page of the matches.
pub struct SymbolMatches {
    pub symbols: Vec<Symbol>,
    /// How many there are in all.
    pub total: usize,
    pub coverage: Coverage,
}

struct Matcher<'a> {
    lookup: &'a Lookup<'a>,
    pattern: Regex,
    /// The classes and modules that a definition has to be in, outermost first.
    qualifiers: &'a [&'a str],
}

pub fn look_up(
    analysis: &Analysis<'_>,
    start: &WorkspacePath,
    lookup: &Lookup<'_>,
) -> Result<SymbolMatches, FileError> {
    let query = lookup.query.unwrap_or_default();
    let parts: Vec<_> = query.trim_end_matches("()").split(['.', ':']).filter(|part| !part.is_empty()).collect();
    let mut found = match parts.split_last() {
        Some((name, qualifiers)) if !qualifiers.is_empty() => {
            look_up_qualified(analysis, start, lookup, name, qualifiers)?
        }
        _ => search(analysis, start, lookup, &[])?,
    };
    if found.total == 0 && lookup.exact && lookup.query.is_some() {
        found.coverage.warn("Nothing has just this name; give a bare name, or try exact: false.");
    }
    Ok(SymbolMatches { coverage: found.coverage.finish(), ..found })
}

/// If no class or module of that name defines it, the query is taken as it stands: a namespace has dots in its
/// name, and `os.path` is used without being defined.
fn look_up_qualified(
    analysis: &Analysis<'_>,
    start: &WorkspacePath,
    lookup: &Lookup<'_>,
    name: &str,
    qualifiers: &[&str],
) -> Result<SymbolMatches, FileError> {
    let bare = Lookup { query: Some(name), ..lookup.clone() };
    if lookup.kind == SymbolKind::Definitions {
        let defined = search(analysis, start, &bare, qualifiers)?;
        return if defined.total > 0 { Ok(defined) } else { search(analysis, start, lookup, &[]) };
    }
    let defining = Lookup { kind: SymbolKind::Definitions, page: 0..0, ..bare.clone() };
    if search(analysis, &WorkspacePath::default(), &defining, qualifiers)?.total == 0 {
        return search(analysis, start, lookup, &[]);
    }
    let mut used = search(analysis, start, &bare, &[])?;
    used.coverage.warn(format!(
        "These are all the uses of the name {name}; some may not be of {}. search_files finds those that are written so.",
        qualifiers.join(".")
    ));
    Ok(used)
}

fn search(
    analysis: &Analysis<'_>,
    start: &WorkspacePath,
    lookup: &Lookup<'_>,
    qualifiers: &[&str],
) -> Result<SymbolMatches, FileError> {
    let query = lookup.query.unwrap_or_default();
    let query = if lookup.kind == SymbolKind::References { query.trim_start_matches(['#', '@']) } else { query };
    let pattern = RegexBuilder::new(&regex::escape(query)).case_insensitive(!lookup.exact).build();
    let matcher =
        Matcher { lookup, qualifiers, pattern: pattern.map_err(|error| FileError::InvalidPattern(error.to_string()))? };
    let mut scan = analysis.scan(
        start,
        |source| matcher.may_match(source),
        |source, facts| matcher.matches(source.path, &source.text(), facts).count(),
    )?;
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
                let sha256 = if lookup.with_source { Some(source.sha256()) } else { None };
                for (name, definition) in matcher.matches(path, &text, facts).skip(skipped).take(room) {
                    let symbol = match definition {
                        Some(definition) => Symbol::defined(path, &text, definition),
                        None => Symbol::used(path, &text, name, facts),
                    };
                    symbols.push(symbol.with_source(&text, sha256));
                }
            });
        }
    }
    Ok(SymbolMatches { symbols, total, coverage: scan.coverage })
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

    /// Whether the file holds the name; for a definition, at a place where one could stand.
    fn may_match(&self, source: &Source<'_>) -> bool {
        if self.lookup.query.is_none() {
            return true;
        }
        let text = source.text();
        self.words(&text).any(|word| match self.lookup.kind {
            SymbolKind::References => true,
            SymbolKind::Definitions => (source.language.may_define)(&text[..word.start], &text[word.end..]),
        })
    }

    fn matches<'t>(
        &'t self,
        path: &'t WorkspacePath,
        text: &'t str,
        facts: &'t Facts,
    ) -> Box<dyn Iterator<Item = (Range<usize>, Option<&'t Definition>)> + 't> {
        if self.lookup.kind == SymbolKind::References {
            return Box::new(
                self.words(text).filter(|word| facts.has_reference_at(word.start)).map(|word| (word, None)),
            );
        }
        let is_match = move |definition: &&Definition| match self.lookup.query {
            None => !definition.is_local || definition.kind != Kind::Variable,
            Some(query) if self.lookup.exact => definition.name.of(text) == query,
            Some(_) => self.pattern.is_match(definition.name.of(text)),
        };
        let named = facts.definitions.iter().filter(is_match);
        let placed = named.filter(move |definition| self.is_qualified_so(path, text, facts, definition));
        Box::new(placed.map(|definition| (definition.name.range(), Some(definition))))
    }

    /// The last qualifier is its container, if it has one. The others may be any folder of its file, the file, or a
    /// definition around it, since a package often hands on the names of its modules.
    fn is_qualified_so(&self, path: &WorkspacePath, text: &str, facts: &Facts, definition: &Definition) -> bool {
        let Some((last, others)) = self.qualifiers.split_last() else { return true };
        let is_same =
            |name: &str, wanted: &str| name == wanted || (!self.lookup.exact && name.eq_ignore_ascii_case(wanted));
        let is_around = |wanted: &&str| {
            let modules = path.as_str().split('/').chain([stem_and_extension(path.as_str()).0]);
            let around = facts.around(definition.name.start).flat_map(|outer| outer.name.of(text).split('.'));
            *wanted == "crate" || modules.chain(around).any(|name| is_same(name, wanted))
        };
        match definition.container.of(text).rsplit(['.', ':']).next().unwrap_or_default() {
            "" => self.qualifiers.iter().all(is_around),
            container => is_same(container, last) && others.iter().all(is_around),
        }
    }
}
