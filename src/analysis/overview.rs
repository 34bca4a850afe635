//! A first look at a project.

use std::{collections::BTreeMap, ops::Range};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Analysis, Confidence, Coverage, Symbol,
    graph::Graph,
    inventory::{self, Role},
    languages::Language,
    layout::FileId,
};
use crate::{
    text,
    workspace::{FileError, WorkspacePath},
};

const SHOWN_PATHS: usize = 50;
const SHOWN_AREAS: usize = 100;
const SHOWN_SYMBOLS: usize = 40;
const SHOWN_IMPORTS: usize = 50;
const FILES_CHARS: usize = 14_000;
const SYMBOLS_CHARS: usize = 10_000;
/// For each of the other lists.
const LIST_CHARS: usize = 4500;

#[derive(Serialize, JsonSchema)]
pub struct Overview {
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

#[derive(Serialize, JsonSchema)]
struct Entrypoint {
    path: String,
    reason: &'static str,
    confidence: Confidence,
}

#[derive(Serialize, JsonSchema)]
struct Area {
    path: String,
    files: usize,
}

#[derive(Serialize, JsonSchema)]
struct File {
    path: String,
    language: &'static str,
    role: Role,
    entrypoint: bool,
}

#[derive(PartialEq, Serialize, JsonSchema)]
struct ShownImport {
    from: String,
    specifier: String,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    confidence: Confidence,
}

fn distinct(items: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let mut seen = Vec::new();
    items.for_each(|item| seen.extend((!seen.contains(&item)).then_some(item)));
    seen
}

/// The first of a list, and whether there are more.
fn preview<T: Serialize>(items: impl Iterator<Item = T>, count: usize, budget: usize) -> (Vec<T>, bool) {
    text::page(items.take(count + 1).collect(), count, budget)
}

impl Analysis<'_> {
    pub fn overview(&self, start: &WorkspacePath, page: Range<usize>) -> Result<Overview, FileError> {
        let mut graph = self.graph(start, &[])?;
        let paths: Vec<_> = graph.files.iter().map(|(id, _)| graph.layout.path(*id)).collect();
        let mut counts = BTreeMap::<_, usize>::new();
        for path in &paths {
            let below = path[start.as_str().len()..].trim_start_matches('/');
            let area = below.find('/').map_or(start.as_str(), |end| &path[..path.len() - below.len() + end]);
            *counts.entry(if area.is_empty() { "." } else { area }).or_default() += 1;
        }
        let areas = counts.into_iter().map(|(path, files)| Area { path: path.to_owned(), files });
        let (areas, more_areas) = preview(areas, SHOWN_AREAS, LIST_CHARS);
        // The shallowest say the most about a large project.
        let shallowest = |is_wanted: fn(&str) -> bool| {
            let mut wanted: Vec<_> = paths.iter().filter(|path| is_wanted(path)).collect();
            wanted.sort_by_cached_key(|path| path.matches('/').count());
            wanted.into_iter().map(|path| (*path).to_owned())
        };
        let entrypoint = |path| Entrypoint { path, reason: "its name", confidence: Confidence::Heuristic };
        let (entrypoints, more_entrypoints) =
            preview(shallowest(inventory::is_entrypoint).map(entrypoint), SHOWN_PATHS, LIST_CHARS);
        let (important_files, more_important) =
            preview(shallowest(|path| inventory::role(path) == Role::Config), SHOWN_PATHS, LIST_CHARS);
        let files = paths.iter().skip(page.start).map(|path| File {
            path: (*path).to_owned(),
            language: Language::of(path).map_or("other", |language| language.name),
            role: inventory::role(path),
            entrypoint: inventory::is_entrypoint(path),
        });
        let (files, has_more) = preview(files, page.len(), FILES_CHARS);
        let defining = graph
            .files
            .iter()
            .filter(|(_, links)| links.as_ref().is_some_and(|links| !links.facts.definitions.is_empty()));
        let symbols = defining.flat_map(|(id, _)| self.first_symbols(&graph.layout.paths[*id]));
        let (symbols, symbol_preview_truncated) = preview(symbols, SHOWN_SYMBOLS, SYMBOLS_CHARS);
        let (imports, import_preview_truncated) = preview(graph.shown_imports(), SHOWN_IMPORTS, 2 * LIST_CHARS);
        let cut = [(more_areas, "areas"), (more_entrypoints, "entrypoints"), (more_important, "important_files")];
        for (_, list) in cut.iter().filter(|(is_cut, _)| *is_cut) {
            graph.coverage.warn(format!("There are more {list}; narrow the call with `path`."));
        }
        Ok(Overview {
            project_types: distinct(paths.iter().filter_map(|path| inventory::project_type(path))),
            languages: distinct(paths.iter().filter_map(|path| Some(Language::of(path)?.name))),
            entrypoints,
            important_files,
            areas,
            next_offset: paths.len().min(page.start + files.len()),
            files,
            has_more,
            symbols,
            symbol_preview_truncated,
            imports,
            import_preview_truncated,
            coverage: graph.coverage.finish(),
        })
    }

    fn first_symbols(&self, path: &WorkspacePath) -> Vec<Symbol> {
        let symbols = self.examine(path, |source, facts| {
            let (text, first) = (source.text(), facts.definitions.iter().take(SHOWN_SYMBOLS + 1));
            first.map(|definition| Symbol::new(path, &text, definition.name.range(), Some(definition))).collect()
        });
        symbols.unwrap_or_default()
    }
}

impl Graph {
    fn shown_imports(&self) -> impl Iterator<Item = ShownImport> {
        self.files.iter().filter_map(|(id, links)| Some((*id, links.as_ref()?))).flat_map(|(id, links)| {
            let path = |id: FileId| self.layout.path(id).to_owned();
            let mut shown = Vec::new();
            for (place, import) in links.facts.imports.iter().enumerate() {
                let target = links
                    .targets
                    .get(links.targets.partition_point(|(of, _)| *of < place))
                    .filter(|(of, _)| *of == place);
                let (to, confidence) = target
                    .map_or((None, Confidence::Unresolved), |(_, target)| (Some(path(target.file)), target.confidence));
                let next = ShownImport {
                    from: path(id),
                    specifier: import.specifier.to_string(),
                    line: import.line,
                    to,
                    confidence,
                };
                shown.extend((shown.last() != Some(&next)).then_some(next));
                if shown.len() > SHOWN_IMPORTS {
                    break;
                }
            }
            shown
        })
    }
}
