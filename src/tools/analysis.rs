//! Code analysis.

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
    analysis::{
        Analysis, Area, Coverage, Dependent, Entrypoint, File, Found, Impact, Lookup, Map, Overview, Recommendation,
        RelatedTest, Sample, ShownImport, Signal, Symbol, SymbolKind,
    },
    text::brief_list,
    workspace::{EntryKind, WalkOptions},
};

const SHOWN_PATHS: usize = 50;
const SHOWN_AREAS: usize = 100;
const SHOWN_SYMBOLS: usize = 40;
const SHOWN_IMPORTS: usize = 50;
const SHOWN_DEPENDENTS: usize = 200;
const NAMED_PATHS: usize = 5;
const SHOWN_TESTS: usize = 100;
const SHOWN_COMMANDS: usize = 30;
const MATCHES_CHARS: usize = 40_000;
const FILES_CHARS: usize = 12_000;
const SYMBOLS_CHARS: usize = 10_000;
const IMPORTS_CHARS: usize = 9000;
const DEPENDENTS_CHARS: usize = 18_000;
const TESTS_CHARS: usize = 10_000;
/// For each of the other lists.
const LIST_CHARS: usize = 4500;

fn analysis<'a>(call: &Call<'a>) -> Analysis<'a> {
    Analysis {
        workspace: call.workspace,
        index: &call.services.indexes[call.workspace_id],
        deadline: call.deadline,
        focus: None,
    }
}

/// A map of the code under `path`: its areas, entry points, how to test it, and the most imported files with their main
/// names. Start here in a project that is new to you.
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

#[derive(Serialize, JsonSchema)]
pub struct Project {
    map: Map,
    project_types: Vec<&'static str>,
    languages: Vec<&'static str>,
    entrypoints: Vec<Entrypoint>,
    important_files: Vec<String>,
    areas: Vec<Area>,
    files: Vec<File>,
    next_offset: usize,
    has_more: bool,
    symbols: Vec<Symbol>,
    symbol_preview_truncated: bool,
    imports: Vec<ShownImport>,
    import_preview_truncated: bool,
    coverage: Coverage,
}

impl Tool for InspectProject {
    const NAME: &'static str = "inspect_project";
    const PROFILE: Profile = Profile::READ;
    type Output = Project;

    fn run(self, call: &mut Call<'_>) -> Result<Project, ToolError> {
        let Self { offset, limit, path } = self;
        // One more than is shown tells whether a list goes on.
        let sample =
            Sample { files: offset..offset + limit + 1, symbols: SHOWN_SYMBOLS + 1, imports: SHOWN_IMPORTS + 1 };
        let Overview {
            map,
            project_types,
            languages,
            entrypoints,
            important_files,
            areas,
            files,
            total_files,
            symbols,
            imports,
            mut coverage,
        } = analysis(call).overview(&call.workspace.resolve(&path)?, sample)?;
        let areas = sampled("areas", areas, SHOWN_AREAS, &mut coverage);
        let entrypoints = sampled("entrypoints", entrypoints, SHOWN_PATHS, &mut coverage);
        let important_files = sampled("important_files", important_files, SHOWN_PATHS, &mut coverage);
        let (files, has_more) = budget::page(files, limit, FILES_CHARS);
        let (symbols, symbol_preview_truncated) = budget::page(symbols, SHOWN_SYMBOLS, SYMBOLS_CHARS);
        let (imports, import_preview_truncated) = budget::page(imports, SHOWN_IMPORTS, IMPORTS_CHARS);
        Ok(Project {
            map,
            project_types,
            languages,
            entrypoints,
            important_files,
            areas,
            next_offset: total_files.min(offset + files.len()),
            files,
            has_more,
            symbols,
            symbol_preview_truncated,
            imports,
            import_preview_truncated,
            coverage: coverage.finish(),
        })
    }
}

/// The start of one of an overview's lists, with a warning if there is more.
fn sampled<T: Serialize>(key: &str, items: Vec<T>, count: usize, coverage: &mut Coverage) -> Vec<T> {
    let (items, is_cut) = budget::page(items, count, LIST_CHARS);
    if is_cut {
        coverage.warn(format!("There are more {key}; narrow the call with `path`."));
    }
    items
}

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
        let Found { symbols: matches, total, coverage } = analysis(call).look_up(&path, &lookup)?;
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

/// What changed files may affect: their importers, related tests (best first), and commands to check them (not run). Without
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
    changed_files: Vec<String>,
    affected_areas: Vec<String>,
    dependents: Vec<Dependent>,
    dependents_truncated: bool,
    total_dependents: usize,
    related_tests: Vec<RelatedTest>,
    tests_truncated: bool,
    recommended_commands: Vec<Recommendation>,
    review_signals: Vec<Signal>,
    coverage: Coverage,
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
        let mut not_compared = Vec::new();
        if self.paths.is_none() {
            let root = workspace.resolve("")?;
            let tree = call.repository(&root, call.deadline)?.work_tree(&root)?;
            let names = tree.changed_paths(self.staged)?;
            not_compared = tree.not_compared();
            changed.extend(names.iter().filter_map(|name| workspace.resolve(name).ok()));
            excluded_paths = names.len() - changed.len();
        }
        changed.sort();
        changed.dedup();
        let Impact { affected_areas, dependents, related_tests, recommended_commands, review_signals, mut coverage } =
            analysis(call).impact(&changed)?;
        let changed_files = changed.iter().map(ToString::to_string).collect();
        let changed_files = shown("changed_files", changed_files, usize::MAX, &mut coverage);
        let affected_areas = shown("affected_areas", affected_areas, usize::MAX, &mut coverage);
        let recommended_commands = shown("recommended_commands", recommended_commands, SHOWN_COMMANDS, &mut coverage);
        let total_dependents = dependents.len();
        let (dependents, dependents_truncated) = budget::page(dependents, SHOWN_DEPENDENTS, DEPENDENTS_CHARS);
        let (related_tests, tests_truncated) = budget::page(related_tests, SHOWN_TESTS, TESTS_CHARS);
        let mut coverage = coverage.finish();
        if !self.staged && !not_compared.is_empty() {
            coverage.warn(format!(
                "These may have changed too, but could not be compared: {}.",
                brief_list(&not_compared, NAMED_PATHS)
            ));
        }
        if self.staged && self.paths.is_none() {
            coverage.warn("The paths are the staged ones, but their content is the working tree's.");
        }
        Ok(Changes {
            excluded_paths,
            changed_files,
            affected_areas,
            dependents,
            dependents_truncated,
            total_dependents,
            related_tests,
            tests_truncated,
            recommended_commands,
            review_signals,
            coverage,
        })
    }
}

/// The start of one of an impact's lists, with a warning if there is more.
fn shown<T: Serialize>(key: &str, items: Vec<T>, count: usize, coverage: &mut Coverage) -> Vec<T> {
    let total = items.len();
    let (items, is_cut) = budget::page(items, count, LIST_CHARS);
    if is_cut {
        coverage.warn(format!("{key} shows {} of {total}; all were analysed.", items.len()));
    }
    items
}
