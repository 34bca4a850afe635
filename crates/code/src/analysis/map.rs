//! A map of a project, small enough to read first: its areas, where it starts, how to test it, and what most of it
//! uses.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use onputer_base::text::first_chars;
use onputer_workspace::{split, stem_and_extension};
use schemars::JsonSchema;
use serde::Serialize;

use super::facts::Kind;
use super::graph::Graph;
use super::layout::FileId;
use super::sketch::{OpenedFolder, Sketch};
use super::{Analysis, Entrypoint, Recommendation};

const MAX_ENTRYPOINTS: usize = 8;
const MAX_HUBS: usize = 12;
const MAX_NAMES: usize = 5;
const NAME_CHARS: usize = 60;

#[derive(Serialize, JsonSchema)]
pub struct Map {
    pub areas: Vec<OpenedFolder>,
    pub entrypoints: Vec<Entrypoint>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    pub entrypoints_omitted: usize,
    pub test_commands: Vec<Recommendation>,
    pub most_imported: Vec<Hub>,
}

#[derive(Serialize, JsonSchema)]
pub struct Hub {
    pub path: String,
    /// Tests are not counted.
    pub importers: usize,
    pub names: Vec<String>,
}

/// Who imports a file, and which of its names.
#[derive(Default)]
struct Use<'a> {
    /// These are sorted, and none comes twice.
    importers: Vec<FileId>,
    /// A name comes once for each import of it.
    members: Vec<&'a str>,
}

pub(super) fn project_map(analysis: &Analysis<'_>, graph: &Graph, sketch: &Sketch) -> Map {
    Map {
        areas: sketch.opened_folders.clone(),
        entrypoints: sketch.entrypoints.iter().take(MAX_ENTRYPOINTS).cloned().collect(),
        entrypoints_omitted: sketch.entrypoints.len().saturating_sub(MAX_ENTRYPOINTS),
        test_commands: sketch.test_commands.clone(),
        most_imported: find_hubs(analysis, graph, sketch),
    }
}

fn find_hubs(analysis: &Analysis<'_>, graph: &Graph, sketch: &Sketch) -> Vec<Hub> {
    let layout = &graph.layout;
    let is_own = |id: FileId| sketch.own_files.contains(id);
    let mut uses = HashMap::<FileId, Use<'_>>::default();
    for (importer, links) in &graph.files {
        let Some(links) = links.as_ref().filter(|links| !links.targets.is_empty() && is_own(*importer)) else {
            continue;
        };
        for (place, target) in &links.targets {
            let used = uses.entry(target.file).or_default();
            if used.importers.last() != Some(importer) {
                used.importers.push(*importer);
            }
            if let Some(member) = &links.facts.imports[*place].member {
                used.members.push(member);
            }
        }
    }
    let mut ranked: Vec<_> = uses.into_iter().collect();
    ranked.sort_unstable_by_key(|(id, used)| (Reverse(used.importers.len()), *id));
    let hub = |(id, used): (FileId, Use<'_>)| Hub {
        path: layout.path(id).to_owned(),
        importers: used.importers.len(),
        names: main_names(analysis, graph, id, used.members),
    };
    ranked.into_iter().filter(|(id, _)| is_own(*id)).take(MAX_HUBS).map(hub).collect()
}

/// Gives the file's names that are imported most, where imports name them, and then its largest public definitions.
fn main_names(analysis: &Analysis<'_>, graph: &Graph, id: FileId, mut members: Vec<&str>) -> Vec<String> {
    let path = &graph.layout.paths[id];
    let module = match stem_and_extension(path.as_str()).0 {
        "__init__" => split(split(path.as_str()).0).1,
        stem => stem,
    };
    members.retain(|name| ![module, "*"].contains(name));
    members.sort_unstable();
    let mut by_name: Vec<_> = members.chunk_by(PartialEq::eq).collect();
    by_name.sort_by_key(|imports| Reverse(imports.len()));
    let mut names: Vec<_> = by_name.into_iter().map(|imports| imports[0].to_owned()).collect();
    analysis.examine(path, |source, facts| {
        let text = source.text();
        let mut top: Vec<_> =
            facts.definitions.iter().filter(|known| !known.is_local && known.kind != Kind::Method).collect();
        top.retain(|known| known.container.range().is_empty() || known.kind.is_type());
        top.sort_by_key(|known| (!known.exported, Reverse(known.end - known.name.start)));
        names.extend(top.into_iter().take(2 * MAX_NAMES).map(|known| known.name.of(&text).to_owned()));
    });
    let mut seen = BTreeSet::new();
    let distinct = names.iter().filter(|name| !name.starts_with("__") && seen.insert(*name));
    distinct.take(MAX_NAMES).map(|name| first_chars(name, NAME_CHARS).to_owned()).collect()
}
