//! Code analysis.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Tool},
    error::ToolError,
    profile::Profile,
    schema::{PathText, number},
};
use crate::{
    analysis::{Analysis, Coverage, Impact, Lookup, Overview, Symbol, SymbolKind},
    git::Repository,
    text,
    workspace::{EntryKind, WalkOptions},
};

const MATCHES_CHARS: usize = 40_000;

fn analysis<'a>(call: &Call<'a>) -> Analysis<'a> {
    Analysis {
        workspace: call.workspace,
        index: &call.services.indexes[call.workspace_id],
        deadline: call.deadline,
        focus: None,
    }
}

/// A first look at the code: project types, languages, entry points, areas, files, and a sample of symbols and imports.
#[derive(Deserialize, JsonSchema)]
pub struct InspectProject {
    #[serde(default)]
    offset: usize,
    /// Pages `files`.
    #[serde(default = "number::<100>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    #[serde(default)]
    path: PathText,
}

impl Tool for InspectProject {
    const NAME: &'static str = "inspect_project";
    const PROFILE: Profile = Profile::READ;
    type Output = Overview;

    fn run(self, call: &mut Call<'_>) -> Result<Overview, ToolError> {
        Ok(analysis(call).overview(&call.workspace.resolve(&self.path)?, self.offset..self.offset + self.limit)?)
    }
}

/// Find where a name is defined, with its signature and lines, or where it is used outside comments and strings. With a
/// file as `path` and no `query`, gives its outline. Parses TS, JS, Python, Go, Rust, C#, Java, C, C++ and Swift.
#[derive(Deserialize, JsonSchema)]
pub struct SearchCode {
    /// A bare name, without its class or module.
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
}

fn yes() -> bool {
    true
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
        let Self { query, kind, exact, offset, limit, path } = self;
        let path = call.workspace.resolve(&path)?;
        if query.is_none()
            && (kind == SymbolKind::References || call.workspace.kind(&path)? == Some(EntryKind::Directory))
        {
            return Err(ToolError::invalid_argument("search_code needs a `query`, or for an outline a file as `path`"));
        }
        let lookup = Lookup { kind, query: query.as_deref(), exact, page: offset..offset + limit };
        let (matches, total, coverage) = analysis(call).look_up(&path, &lookup)?;
        let (matches, _) = text::page(matches, limit, MATCHES_CHARS);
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

/// What changed files may affect: their importers, related tests, and commands to check them (not run). Without
/// `paths`, takes Git's changes.
#[derive(Deserialize, JsonSchema)]
pub struct AnalyzeChanges {
    #[schemars(length(min = 1, max = 1000))]
    paths: Option<Vec<PathText>>,
    #[serde(default)]
    staged: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    excluded_paths: usize,
    #[serde(flatten)]
    impact: Impact,
}

impl Tool for AnalyzeChanges {
    const NAME: &'static str = "analyze_changes";
    const PROFILE: Profile = Profile::READ;
    type Output = Changes;

    fn run(self, call: &mut Call<'_>) -> Result<Changes, ToolError> {
        let (workspace, mut changed, mut excluded_paths) = (call.workspace, Vec::new(), 0);
        for path in self.paths.iter().flatten() {
            let path = workspace.resolve(path)?;
            if workspace.kind(&path)? == Some(EntryKind::Directory) {
                let walk =
                    workspace.walk(&path, WalkOptions { deadline: Some(call.deadline), ..WalkOptions::default() })?;
                changed.extend(walk.filter(|entry| entry.kind == EntryKind::File).map(|entry| entry.path));
            } else {
                changed.push(path);
            }
        }
        if self.paths.is_none() {
            let names =
                Repository::open(workspace, &call.services.programs, call.deadline)?.changed_paths(self.staged)?;
            changed.extend(names.iter().filter_map(|name| workspace.resolve(name).ok()));
            excluded_paths = names.len() - changed.len();
        }
        changed.sort();
        changed.dedup();
        let mut impact = analysis(call).impact(&changed)?;
        if self.staged && self.paths.is_none() {
            impact.coverage.warn("The paths are the staged ones, but their content is the working tree's.");
        }
        Ok(Changes { excluded_paths, impact })
    }
}
