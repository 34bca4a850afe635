//! The `search_code` tool.

use onputer_base::error_code::ErrorCode;
use onputer_base::text::abridge;
use onputer_code::analysis::{Confidence, Coverage, Detail, Lookup, Symbol, SymbolKind, SymbolMatches, look_up};
use onputer_workspace::{EntryKind, WorkspacePath};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::language_server_use::{self, At};
use super::search_code_at::ServerLookup;
use crate::output::budget;
use crate::output::page::{Page, Show, short_hash};
use crate::tool::call::Preview;
use crate::tool::schema::{PathText, number, yes};
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

const MATCHES_BYTES: usize = 32_000;
/// An outline is for finding one's way, and a lookup has the whole signature.
const OUTLINE_SIGNATURE_CHARS: usize = 80;

/// Find where a name is defined, with its signature and lines, or where it is used outside comments and strings. With a
/// file as `path` and no `query`, gives its outline. Parses TS, JS, Python, Go, Rust, C#, Java, C, C++ and Swift.
#[derive(Deserialize, JsonSchema)]
pub struct SearchCode {
    /// A name. A qualifier, as in Response.close, narrows only definitions.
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
    /// path:line[:column] where `query` stands. A language server then finds that very symbol, and no namesake.
    at: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Symbols {
    kind: SymbolKind,
    query: String,
    /// Given with `at`: `semantic` if the matches are a language server's, and `syntax` if they go by the name.
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<Confidence>,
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

    fn effects(&self) -> Effects {
        match self.at.as_deref().map(At::families) {
            Some(languages) if !languages.is_empty() => Effects::UsesLanguageServers(languages),
            _ => Effects::AsInProfile,
        }
    }

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        At::parse(self.at.as_deref().unwrap_or_default())?.anchor(call, self.query.as_deref().unwrap_or_default())?;
        Ok(language_server_use::preview(call))
    }

    fn run(self, call: &mut Call<'_>) -> Result<Symbols, ToolError> {
        let Self { query, kind, exact, offset, limit, path, with_source, at } = self;
        let path = call.workspace.resolve(&path)?;
        if query.is_none()
            && at.is_none()
            && (kind == SymbolKind::References || call.workspace.kind(&path)? == Some(EntryKind::Directory))
        {
            return Err(ToolError::invalid_argument("search_code needs a `query`, or for an outline a file as `path`"));
        }
        let lookup = Lookup { kind, query: query.as_deref(), exact, page: offset..offset + limit, with_source };
        let (SymbolMatches { symbols: matches, total, coverage }, confidence) = match at {
            Some(at) => {
                let (found, confidence) = look_up_at(call, &At::parse(&at)?, &path, &lookup)?;
                (found, Some(confidence))
            }
            None => (look_up(&call.analysis(), &path, &lookup)?, None),
        };
        let (matches, _) = budget::page(matches, limit, MATCHES_BYTES);
        let next_offset = total.min(offset + matches.len());
        Ok(Symbols {
            kind,
            query: query.unwrap_or_default(),
            confidence,
            matches,
            total,
            next_offset,
            has_more: next_offset < total,
            coverage,
        })
    }
}

/// Asks a language server. If none can help, it goes by the name, and a warning says why.
fn look_up_at(
    call: &Call<'_>,
    at: &At<'_>,
    start: &WorkspacePath,
    lookup: &Lookup<'_>,
) -> Result<(SymbolMatches, Confidence), ToolError> {
    let anchor = at.anchor(call, lookup.query.unwrap_or_default())?;
    let by_meaning = match at.family() {
        Ok(family) => ServerLookup { call, family, start, lookup }.answer(&anchor),
        Err(error) => Err(error.into()),
    };
    match by_meaning {
        Err(error) if error.is(ErrorCode::NoLanguageServer) => {
            let mut found =
                look_up(&call.analysis(), start, &Lookup { query: Some(&anchor.name), exact: true, ..lookup.clone() })?;
            found.coverage.warn(format!("These go by the name: {}.", call.services.redactor.mask(&error.message)));
            Ok((found, Confidence::Syntax))
        }
        outcome => outcome,
    }
}

impl Show for Symbols {
    fn show(&self, page: &mut Page) {
        match (self.kind, self.total) {
            (SymbolKind::Definitions, 0) if self.confidence == Some(Confidence::Semantic) => {
                page.line("defined elsewhere")
            }
            (SymbolKind::Definitions, 0) => page.line("no definitions"),
            (SymbolKind::References, 0) => page.line("no references"),
            _ if self.matches.is_empty() => page.none("matches", self.next_offset),
            (SymbolKind::References, total) if self.confidence == Some(Confidence::Semantic) => {
                page.line(format!("found {total} by meaning"));
            }
            (SymbolKind::References, total) => page.line(format!("found {total} by name, not by meaning")),
            (SymbolKind::Definitions, _) => {}
        }
        for in_file in self.matches.chunk_by(|left, right| left.path == right.path) {
            let Symbol { path, source, .. } = &in_file[0];
            match source {
                Some(excerpt) => page.heading(format!("{path}, sha256 {}", short_hash(excerpt.sha256))),
                None => page.heading(path),
            }
            self.show_file(page, in_file);
        }
        for warning in self.coverage.unusual_warnings() {
            page.warn(warning);
        }
        page.more_of(self.total, self.next_offset);
    }
}

impl Symbols {
    /// A definition is indented under the one that holds it, and otherwise says what it is in.
    fn show_file(&self, page: &mut Page, symbols: &[Symbol]) {
        // The last line of each definition that the present one lies in.
        let mut open_ends = Vec::new();
        let mut last_line = 0;
        for Symbol { line, detail, source, .. } in symbols {
            match detail {
                Detail::Reference { .. } if *line == last_line => continue,
                Detail::Reference { text, enclosing } => {
                    let place = match enclosing {
                        Some(name) => format!("{line} in {name}"),
                        None => line.to_string(),
                    };
                    page.item(if source.is_some() { place } else { format!("{place}: {text}") });
                }
                Detail::Definition { end_line, container, signature, .. } => {
                    open_ends.retain(|end| end >= line);
                    let mut text = " ".repeat(open_ends.len()) + &line.to_string();
                    if end_line > line {
                        text += &format!("-{end_line}");
                    }
                    if open_ends.is_empty() && !container.is_empty() {
                        text += &format!(" in {container}:");
                    }
                    if source.is_none() {
                        text += &format!(" {}", self.shown_signature(signature));
                    }
                    page.item(text);
                    open_ends.push(*end_line);
                }
            }
            last_line = *line;
            let Some(excerpt) = source else { continue };
            page.numbered(&excerpt.source);
            if let Some(next_line) = excerpt.next_line {
                page.next(format!("read_file has more from start_line {next_line}"));
            }
        }
    }

    fn shown_signature(&self, signature: &str) -> String {
        let is_outline = self.query.is_empty();
        if is_outline { abridge(signature, OUTLINE_SIGNATURE_CHARS) } else { signature.to_owned() }
    }
}
