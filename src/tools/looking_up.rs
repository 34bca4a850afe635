//! search_code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget,
    call::{Call, Tool},
    error::ToolError,
    profile::Profile,
    schema::{PathText, number, yes},
};
use crate::{
    analysis::{Coverage, Found, Lookup, Symbol, SymbolKind},
    workspace::EntryKind,
};

const MATCHES_CHARS: usize = 40_000;

/// Find where a name is defined, with its signature and lines, or where it is used outside comments and strings. With a
/// file as `path` and no `query`, gives its outline. Parses TS, JS, Python, Go, Rust, C#, Java, C, C++ and Swift.
#[derive(Deserialize, JsonSchema)]
pub struct SearchCode {
    /// A name, perhaps qualified: close, or Response.close.
    #[schemars(length(min = 1, max = 200))]
    query: Option<String>,
    #[serde(default)]
    kind: SymbolKind,
    /// If false, any name that contains it, in any case.
    #[serde(default = "yes")]
    exact: bool,
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<50>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    #[serde(default)]
    path: PathText,
    /// Adds each match's numbered lines, and the file's sha256 for an edit.
    #[serde(default)]
    with_source: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Symbols {
    kind: SymbolKind,
    query: String,
    matches: Vec<Symbol>,
    total: usize,
    next_offset: usize,
    has_more: bool,
    coverage: Coverage,
}

impl Tool for SearchCode {
    const NAME: &'static str = "search_code";
    const PROFILE: Profile = Profile::READ;
    type Output = Symbols;

    fn run(self, call: &mut Call<'_>) -> Result<Symbols, ToolError> {
        let Self { query, kind, exact, offset, limit, path, with_source } = self;
        let path = call.workspace.resolve(&path)?;
        if query.is_none()
            && (kind == SymbolKind::References || call.workspace.kind(&path)? == Some(EntryKind::Directory))
        {
            return Err(ToolError::invalid_argument("search_code needs a `query`, or for an outline a file as `path`"));
        }
        let lookup = Lookup { kind, query: query.as_deref(), exact, page: offset..offset + limit, with_source };
        let Found { symbols: matches, total, coverage } = call.analysis().look_up(&path, &lookup)?;
        let (matches, _) = budget::page(matches, limit, MATCHES_CHARS);
        let next_offset = total.min(offset + matches.len());
        Ok(Symbols {
            kind,
            query: query.unwrap_or_default(),
            matches,
            total,
            next_offset,
            has_more: next_offset < total,
            coverage,
        })
    }
}
