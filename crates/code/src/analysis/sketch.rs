//! The part of a project's overview that follows from its paths and manifests alone.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use onputer_workspace::{parents, split};
use schemars::JsonSchema;
use serde::Serialize;

use super::inventory::{self, Role};
use super::languages::Language;
use super::layout::{FileId, Layout, depth};
use super::{Entrypoint, Recommendation, commands, entrypoints};

const MAX_OPENED_FOLDERS: usize = 5;
const MAX_PARTS: usize = 16;
/// A folder with a smaller share of the code is not opened.
const MIN_SHARE_PERCENT: usize = 15;
const MAX_TEST_COMMANDS: usize = 5;
const MAX_MANIFESTS: usize = 20;

pub struct Sketch {
    pub areas: Vec<Area>,
    pub opened_folders: Vec<OpenedFolder>,
    pub important_files: Vec<String>,
    pub entrypoints: Vec<Entrypoint>,
    pub test_commands: Vec<Recommendation>,
    pub project_types: Vec<&'static str>,
    pub languages: Vec<&'static str>,
    /// By their ids, the files below the folder that are no tests, examples or the like.
    pub own_files: FixedBitSet,
}

#[derive(Serialize, JsonSchema)]
pub struct Area {
    path: String,
    files: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct OpenedFolder {
    pub path: String,
    /// Those directly in it.
    pub code_files: usize,
    /// Its folders, those with the most code first.
    pub parts: Vec<Part>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    pub parts_omitted: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Part {
    pub name: String,
    pub code_files: usize,
}

impl Sketch {
    /// `ids` are the files under `start`.
    pub fn new(layout: &Layout, ids: &[FileId], start: &str) -> Self {
        let paths: Vec<_> = ids.iter().map(|id| layout.path(*id)).collect();
        // The shallowest say the most about a large project.
        let mut important_files: Vec<_> =
            paths.iter().filter(|path| inventory::role(path) == Role::Config).map(|path| (*path).to_owned()).collect();
        important_files.sort_by_cached_key(|path| depth(path));
        let is_own = |id: &FileId| !inventory::is_accessory(&layout.path(*id)[start.len()..]);
        Self {
            areas: top_areas(start, &paths),
            opened_folders: opened_folders(start, &paths),
            important_files,
            entrypoints: entrypoints::find(layout, start, ids),
            test_commands: test_commands(layout, start, &paths),
            project_types: distinct(paths.iter().filter_map(|path| inventory::project_type(path))),
            languages: distinct(paths.iter().filter_map(|path| Some(Language::of(path)?.name))),
            own_files: ids.iter().copied().filter(is_own).collect(),
        }
    }
}

fn distinct(items: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

fn top_areas(start: &str, paths: &[&str]) -> Vec<Area> {
    let mut counts = BTreeMap::<_, usize>::new();
    for path in paths {
        let below = path[start.len()..].trim_start_matches('/');
        let area = below.find('/').map_or(start, |end| &path[..path.len() - below.len() + end]);
        *counts.entry(if area.is_empty() { "." } else { area }).or_default() += 1;
    }
    counts.into_iter().map(|(path, files)| Area { path: path.to_owned(), files }).collect()
}

/// The start, and then the folders below it that hold the most code, each with its own folders.
fn opened_folders(start: &str, paths: &[&str]) -> Vec<OpenedFolder> {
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
    let mut opened = Vec::new();
    let mut candidates = vec![start];
    while opened.len() < MAX_OPENED_FOLDERS
        && let Some(folder) = candidates.pop()
    {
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

fn test_commands(layout: &Layout, start: &str, paths: &[&str]) -> Vec<Recommendation> {
    let is_manifest =
        |path: &&str| inventory::role(path) == Role::Config && !inventory::is_accessory(&path[start.len()..]);
    let mut manifests: Vec<_> = paths.iter().copied().filter(is_manifest).collect();
    manifests.sort_by_key(|path| depth(path));
    manifests.truncate(MAX_MANIFESTS);
    // A folder without a manifest is tested by the one above it.
    let is_own_code = |path: &&&str| Language::of(path).is_some() && !inventory::is_accessory(&path[start.len()..]);
    if let Some(path) = paths.iter().find(is_own_code) {
        manifests.push(path);
    }
    let mut commands = commands::recommend(layout, &manifests, &[]);
    commands.sort_by_key(|command| depth(&command.source));
    commands.dedup_by(|next, kept| (&next.command, &next.cwd) == (&kept.command, &kept.cwd));
    commands.truncate(MAX_TEST_COMMANDS);
    commands
}
