//! What the syntax says of places that something else has found.

use std::ops::Range;
use std::sync::Arc;

use onputer_base::hash::ContentHash;
use onputer_base::text::lossy_text;
use onputer_workspace::FileVersion;

use super::coverage::MAX_FILE_BYTES;
use super::facts::Facts;
use super::source::Source;
use super::{Analysis, Confidence, Lookup, Symbol, SymbolKind};

/// `names` are ranges of the file's text. One that the parser takes for no definition is shown as its line.
pub fn describe_names(
    analysis: &Analysis<'_>,
    file: &FileVersion,
    names: &[Range<usize>],
    lookup: &Lookup<'_>,
    confidence: Confidence,
) -> Vec<Symbol> {
    let (text, facts) = (lossy_text(&file.bytes), facts_of(analysis, file).unwrap_or_default());
    let sha256 = if lookup.with_source { Some(ContentHash::of(&file.bytes)) } else { None };
    let definitions = if lookup.kind == SymbolKind::Definitions { &facts.definitions[..] } else { &[] };
    let mut symbols = Vec::new();
    for name in names {
        let mut symbol = match definitions.iter().find(|definition| definition.name.range().end == name.end) {
            Some(definition) => Symbol::defined(&file.path, &text, definition),
            None => Symbol::used(&file.path, &text, name.clone(), &facts),
        };
        symbol.confidence = confidence;
        symbols.push(symbol.with_source(&text, sha256));
    }
    symbols
}

/// Drops the names that are definitions, or in comments or strings. Of a file that cannot be parsed, it drops none.
pub fn keep_uses(analysis: &Analysis<'_>, file: &FileVersion, names: &mut Vec<Range<usize>>) {
    if let Some(facts) = facts_of(analysis, file) {
        names.retain(|name| facts.has_reference_at(name.start));
    }
}

/// Whether any of the names is defined or used, and not just in a comment or a string. A file that cannot be parsed is
/// all code.
pub fn has_any_in_code(analysis: &Analysis<'_>, file: &FileVersion, names: &[Range<usize>]) -> bool {
    if names.is_empty() {
        return false;
    }
    let Some(facts) = facts_of(analysis, file) else { return true };
    let is_among_names = |start: usize| names.binary_search_by_key(&start, |name| name.start).is_ok();
    names.iter().any(|name| facts.has_reference_at(name.start))
        || facts.definitions.iter().any(|definition| is_among_names(definition.name.range().start))
}

/// `None` if the file cannot be parsed.
pub fn has_syntax_errors(analysis: &Analysis<'_>, file: &FileVersion) -> Option<bool> {
    Some(facts_of(analysis, file)?.has_syntax_errors)
}

fn facts_of(analysis: &Analysis<'_>, file: &FileVersion) -> Option<Arc<Facts>> {
    if file.bytes.len() as u64 > MAX_FILE_BYTES {
        return None;
    }
    let source = Source::of(&file.path, &file.bytes)?;
    source.facts(analysis.index).ok()
}
