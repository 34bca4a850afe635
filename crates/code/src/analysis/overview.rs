//! A first look at a project.

use std::ops::Range;

use onputer_workspace::{FileError, WorkspacePath};
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::{Graph, import_graph};
use super::inventory::{self, Role};
use super::languages::Language;
use super::layout::FileId;
use super::map::project_map;
use super::sketch::Sketch;
use super::{Analysis, Confidence, Coverage, Map, Symbol};

/// How much of the lists that are costly to make is wanted.
pub struct Sample {
    pub files: Range<usize>,
    pub symbols: usize,
    pub imports: usize,
}

pub struct Overview {
    pub map: Map,
    pub sketch: Sketch,
    pub files: Vec<File>,
    pub total_files: usize,
    pub symbols: Vec<Symbol>,
    pub imports: Vec<ShownImport>,
    pub coverage: Coverage,
}

#[derive(Serialize, JsonSchema)]
pub struct File {
    pub path: String,
    language: &'static str,
    role: Role,
    entrypoint: bool,
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct ShownImport {
    from: String,
    specifier: String,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    confidence: Confidence,
}

pub fn project_overview(analysis: &Analysis<'_>, start: &WorkspacePath, sample: Sample) -> Result<Overview, FileError> {
    let graph = import_graph(analysis, start, &[])?;
    let paths: Vec<_> = graph.files.iter().map(|(id, _)| graph.layout.path(*id)).collect();
    let ids: Vec<_> = graph.files.iter().map(|(id, _)| *id).collect();
    let sketch = Sketch::new(&graph.layout, &ids, start.as_str());
    let files = paths.iter().skip(sample.files.start).take(sample.files.len()).map(|path| File {
        path: (*path).to_owned(),
        language: Language::of(path).map_or("other", |language| language.name),
        role: inventory::role(path),
        entrypoint: sketch.entrypoints.iter().any(|known| known.path == *path),
    });
    let defining =
        graph.files.iter().filter(|(_, links)| links.as_ref().is_some_and(|links| !links.facts.definitions.is_empty()));
    let symbols = defining.flat_map(|(id, _)| first_symbols(analysis, &graph.layout.paths[*id], sample.symbols));
    Ok(Overview {
        map: project_map(analysis, &graph, &sketch),
        files: files.collect(),
        sketch,
        total_files: paths.len(),
        symbols: symbols.take(sample.symbols).collect(),
        imports: graph.shown_imports(sample.imports).take(sample.imports).collect(),
        coverage: graph.coverage,
    })
}

fn first_symbols(analysis: &Analysis<'_>, path: &WorkspacePath, most: usize) -> Vec<Symbol> {
    let symbols = analysis.examine(path, |source, facts| {
        let (text, first) = (source.text(), facts.definitions.iter().take(most));
        first.map(|definition| Symbol::defined(path, &text, definition)).collect()
    });
    symbols.unwrap_or_default()
}

impl Graph {
    fn shown_imports(&self, most_of_a_file: usize) -> impl Iterator<Item = ShownImport> {
        self.files.iter().filter_map(|(id, links)| Some((*id, links.as_ref()?))).flat_map(move |(id, links)| {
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
                if shown.last() != Some(&next) {
                    shown.push(next);
                }
                if shown.len() == most_of_a_file {
                    break;
                }
            }
            shown
        })
    }
}
