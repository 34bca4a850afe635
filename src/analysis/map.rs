//! A map of a project, small enough to read first: its areas, where it starts, how to test it, and what most of it uses.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Analysis, Entrypoint, Recommendation, commands,
    facts::Kind,
    graph::Graph,
    inventory::{self, Role},
    languages::Language,
    layout::FileId,
};
use crate::{
    text::first_chars,
    workspace::{parents, split, stem_and_extension},
};

const MAX_OPENED_FOLDERS: usize = 5;
const MAX_PARTS: usize = 16;
/// A folder with a smaller share of the code is not opened.
const MIN_SHARE_PERCENT: usize = 15;
const MAX_ENTRYPOINTS: usize = 8;
const MAX_TEST_COMMANDS: usize = 5;
const MAX_MANIFESTS: usize = 20;
const MAX_HUBS: usize = 12;
const MAX_NAMES: usize = 5;
const NAME_CHARS: usize = 60;

#[derive(Serialize, JsonSchema)]
pub struct Map {
    pub areas: Vec<OpenedFolder>,
    pub entrypoints: Vec<Entrypoint>,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    pub entrypoints_omitted: usize,
    pub test_commands: Vec<Recommendation>,
    pub most_imported: Vec<Hub>,
}

#[derive(Serialize, JsonSchema)]
pub struct OpenedFolder {
    pub path: String,
    /// Those directly in it.
    pub code_files: usize,
    /// Its folders, those with the most code first.
    pub parts: Vec<Part>,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    pub parts_omitted: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Part {
    pub name: String,
    pub code_files: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Hub {
    pub path: String,
    /// Tests are not counted.
    pub importers: usize,
    pub names: Vec<String>,
}

/// Who imports a file, and how often each of its names.
#[derive(Default)]
struct Use<'a> {
    importers: BTreeSet<FileId>,
    members: BTreeMap<&'a str, usize>,
}

impl Analysis<'_> {
    pub(super) fn map(&self, graph: &Graph, start: &str, entrypoints: &[Entrypoint]) -> Map {
        let paths: Vec<_> = graph.files.iter().map(|(id, _)| graph.layout.path(*id)).collect();
        Map {
            areas: areas(start, &paths),
            entrypoints: entrypoints.iter().take(MAX_ENTRYPOINTS).cloned().collect(),
            entrypoints_omitted: entrypoints.len().saturating_sub(MAX_ENTRYPOINTS),
            test_commands: test_commands(graph, start, &paths),
            most_imported: self.hubs(graph, start),
        }
    }

    fn hubs(&self, graph: &Graph, start: &str) -> Vec<Hub> {
        let layout = &graph.layout;
        let is_own =
            |id: FileId| layout.path(id).strip_prefix(start).is_some_and(|rest| !inventory::is_accessory(rest));
        let mut uses = FxHashMap::<FileId, Use<'_>>::default();
        for (importer, links) in &graph.files {
            let Some(links) = links.as_ref().filter(|links| !links.targets.is_empty() && is_own(*importer)) else {
                continue;
            };
            for (place, target) in &links.targets {
                let used = uses.entry(target.file).or_default();
                used.importers.insert(*importer);
                if let Some(member) = &links.facts.imports[*place].member {
                    *used.members.entry(member).or_default() += 1;
                }
            }
        }
        let mut ranked: Vec<_> = uses.into_iter().collect();
        ranked.sort_unstable_by_key(|(id, used)| (Reverse(used.importers.len()), *id));
        let hub = |(id, used): (FileId, Use<'_>)| Hub {
            path: layout.path(id).to_owned(),
            importers: used.importers.len(),
            names: self.main_names(graph, id, used.members),
        };
        ranked.into_iter().filter(|(id, _)| is_own(*id)).take(MAX_HUBS).map(hub).collect()
    }

    /// Those that are imported most, where imports name them; then its largest public definitions.
    fn main_names(&self, graph: &Graph, id: FileId, members: BTreeMap<&str, usize>) -> Vec<String> {
        let path = &graph.layout.paths[id];
        let module = match stem_and_extension(path.as_str()).0 {
            "__init__" => split(split(path.as_str()).0).1,
            stem => stem,
        };
        let mut members: Vec<_> = members.into_iter().filter(|(name, _)| ![module, "*"].contains(name)).collect();
        members.sort_by_key(|(_, count)| Reverse(*count));
        let mut names: Vec<_> = members.into_iter().map(|(name, _)| name.to_owned()).collect();
        self.examine(path, |source, facts| {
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
}

/// The start, and then the folders below it that hold the most code, each with its own folders.
fn areas(start: &str, paths: &[&str]) -> Vec<OpenedFolder> {
    // For each folder: its code files, and those directly in it.
    let mut counts = BTreeMap::<&str, (usize, usize)>::new();
    for path in paths {
        let code = usize::from(Language::of(path).is_some());
        for (height, folder) in parents(path).take_while(|folder| folder.len() >= start.len()).enumerate() {
            let (all, direct) = counts.entry(folder).or_default();
            *all += code;
            *direct += if height == 0 { code } else { 0 };
        }
    }
    let Some(&(total, _)) = counts.get(start) else { return Vec::new() };
    let parts_of = |parent: &str| {
        let mut parts: Vec<_> =
            counts.iter().filter(|(folder, _)| !folder.is_empty() && split(folder).0 == parent).collect();
        parts.sort_by_key(|(_, (all, _))| Reverse(*all));
        parts
    };
    let (mut opened, mut candidates) = (Vec::new(), vec![start]);
    while let Some(folder) = candidates.pop().filter(|_| opened.len() < MAX_OPENED_FOLDERS) {
        let parts = parts_of(folder);
        for (part, (all, direct)) in &parts {
            if all > direct && all * 100 >= total * MIN_SHARE_PERCENT && !inventory::is_accessory(&part[start.len()..])
            {
                candidates.push(part);
            }
        }
        candidates.sort_by_key(|candidate| counts[candidate].0);
        let part =
            |(part, (all, _)): &(&&str, &(usize, usize))| Part { name: split(part).1.to_owned(), code_files: *all };
        opened.push(OpenedFolder {
            path: if folder.is_empty() { "." } else { folder }.to_owned(),
            code_files: counts[folder].1,
            parts: parts.iter().take(MAX_PARTS).map(part).collect(),
            parts_omitted: parts.len().saturating_sub(MAX_PARTS),
        });
    }
    opened.sort_by(|left, right| left.path.cmp(&right.path));
    opened
}

fn test_commands(graph: &Graph, start: &str, paths: &[&str]) -> Vec<Recommendation> {
    let is_manifest =
        |path: &&str| inventory::role(path) == Role::Config && !inventory::is_accessory(&path[start.len()..]);
    let mut manifests: Vec<_> = paths.iter().copied().filter(is_manifest).collect();
    manifests.sort_by_key(|path| path.matches('/').count());
    manifests.truncate(MAX_MANIFESTS);
    // A folder without a manifest is tested by the one above it.
    manifests.extend(
        paths.iter().find(|path| Language::of(path).is_some() && !inventory::is_accessory(&path[start.len()..])),
    );
    let mut commands = commands::recommend(&graph.layout, &manifests, &[]);
    commands.sort_by_key(|command| command.source.matches('/').count());
    commands.dedup_by(|next, kept| (&next.command, &next.cwd) == (&kept.command, &kept.cwd));
    commands.truncate(MAX_TEST_COMMANDS);
    commands
}
