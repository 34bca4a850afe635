//! What a change may affect.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use onputer_base::text::{self, words};
use onputer_workspace::{FileError, WorkspacePath};
use schemars::JsonSchema;
use serde::Serialize;

use super::commands::{self, Recommendation};
use super::facts::Kind;
use super::graph::import_graph;
use super::languages::Language;
use super::layout::{FileId, Layout};
use super::related_tests::{Reach, find_related_tests};
use super::source::Source;
use super::{Analysis, Confidence, Coverage, RelatedTest, inventory};

const MAX_DEPTH: usize = 8;

pub struct Impact {
    pub affected_areas: Vec<String>,
    pub dependents: Vec<Dependent>,
    pub related_tests: Vec<RelatedTest>,
    pub recommended_commands: Vec<Recommendation>,
    pub review_signals: Vec<Signal>,
    pub coverage: Coverage,
}

#[derive(Serialize, JsonSchema)]
pub struct Dependent {
    pub path: String,
    pub via: String,
    pub depth: usize,
    pub confidence: Confidence,
}

#[derive(Serialize, JsonSchema)]
pub struct Signal {
    pub kind: &'static str,
    pub reason: String,
}

/// For each file, the files that use it.
type Users = Vec<Vec<(FileId, Confidence)>>;

/// `changed` is sorted. Its files need not exist.
pub fn find_impact(analysis: &Analysis<'_>, changed: &[WorkspacePath]) -> Result<Impact, FileError> {
    let graph = import_graph(analysis, &WorkspacePath::default(), changed)?;
    let (layout, mut coverage) = (&*graph.layout, graph.coverage);
    let changed_ids: Vec<_> = changed.iter().filter_map(|path| layout.find(path.as_str())).collect();
    let is_present = |id: FileId| graph.files.binary_search_by_key(&id, |(id, _)| *id).is_ok();
    let mut users: Users = vec![Vec::new(); layout.paths.len()];
    for (id, links) in graph.files.iter().filter_map(|(id, links)| Some((*id, links.as_ref()?))) {
        links.targets.iter().for_each(|(_, target)| users[target.file].push((id, target.confidence)));
    }
    for id in changed_ids.iter().filter(|id| !is_present(**id)) {
        users[*id].iter_mut().for_each(|(_, confidence)| *confidence = Confidence::Heuristic);
    }
    add_users_by_name(analysis, layout, &changed_ids, &mut users)?;

    // A chain of resolved links counts for more than a shorter one with a guess in it.
    let (mut reached, goes_deeper) = spread(&users, &changed_ids, Confidence::Heuristic);
    reached.extend(spread(&users, &changed_ids, Confidence::Resolved).0);
    if goes_deeper {
        coverage.warn(format!("Importers more than {MAX_DEPTH} steps away were not followed."));
    }
    let mut dependents: Vec<_> = reached.iter().filter(|(_, reach)| reach.depth > 0).collect();
    dependents.sort_by_key(|(id, reach)| (reach.depth, **id));
    let path = |id: FileId| layout.path(id).to_owned();
    let dependent = |(id, reach): (&FileId, &Reach)| Dependent {
        path: path(*id),
        via: path(reach.via),
        depth: reach.depth,
        confidence: reach.confidence,
    };

    let tests = find_related_tests(analysis, layout, graph.files.iter().map(|(id, _)| *id), changed, &reached);
    let affected: Vec<_> = reached.keys().map(|id| layout.path(*id)).collect();
    let test_paths: Vec<_> = tests.iter().map(|test| test.path.as_str()).collect();
    let areas: BTreeSet<_> = affected.iter().map(|path| inventory::area(path).to_owned()).collect();
    Ok(Impact {
        affected_areas: areas.into_iter().collect(),
        dependents: dependents.into_iter().map(dependent).collect(),
        recommended_commands: commands::recommend(layout, &affected, &test_paths),
        related_tests: tests,
        review_signals: signals(changed),
        coverage,
    })
}

/// Where files see each other without an import, one that names what a changed file defines probably uses it.
fn add_users_by_name(
    analysis: &Analysis<'_>,
    layout: &Layout,
    changed: &[FileId],
    users: &mut Users,
) -> Result<(), FileError> {
    let mut owners = HashMap::<String, Vec<FileId>>::default();
    for &id in
        changed.iter().filter(|id| Language::of(layout.path(**id)).is_some_and(|language| language.sees.is_some()))
    {
        analysis.examine(&layout.paths[id], |source, facts| {
            let text = source.text();
            let shared = facts.definitions.iter().filter(|definition| {
                let is_top_level = definition.container.range().is_empty() && definition.kind != Kind::Module;
                !definition.is_local && (definition.kind.is_type() || is_top_level)
            });
            shared.for_each(|definition| owners.entry(definition.name.of(&text).to_owned()).or_default().push(id));
        });
    }
    if owners.is_empty() {
        return Ok(());
    }
    let scan = analysis.scan(
        &WorkspacePath::default(),
        |source| source.language.sees.is_some(),
        |source: &Source<'_>, facts| {
            let (text, user) = (source.text(), source.path.as_str());
            let used =
                words(&text).filter(|(at, _)| facts.has_reference_at(*at)).filter_map(|(_, word)| owners.get(word));
            let can_see = |owner: &str| {
                Language::of(owner).is_some_and(|language| {
                    language.name == source.language.name && language.sees.is_some_and(|sees| sees(user, owner))
                })
            };
            used.flatten().copied().filter(|owner| can_see(layout.path(*owner))).collect::<BTreeSet<_>>()
        },
    )?;
    for (user, used) in scan.files.iter().filter_map(|(path, used)| Some((layout.find(path.as_str())?, used.as_ref()?)))
    {
        used.iter().for_each(|owner| users[*owner].push((user, Confidence::Heuristic)));
    }
    Ok(())
}

/// Follows the links that are at least that sure, breadth first. It also says whether the depth limit stopped it.
fn spread(users: &Users, changed: &[FileId], confidence: Confidence) -> (BTreeMap<FileId, Reach>, bool) {
    let mut reached: BTreeMap<_, _> =
        changed.iter().map(|id| (*id, Reach { depth: 0, confidence, via: *id })).collect();
    let mut queue = VecDeque::from_iter(changed.iter().map(|id| (*id, 1)));
    let mut goes_deeper = false;
    while let Some((via, depth)) = queue.pop_front() {
        for (user, _) in users[via].iter().filter(|(_, link)| *link <= confidence) {
            if reached.contains_key(user) {
                continue;
            }
            if depth > MAX_DEPTH {
                goes_deeper = true;
            } else {
                reached.insert(*user, Reach { depth, confidence, via });
                queue.push_back((*user, depth + 1));
            }
        }
    }
    (reached, goes_deeper)
}

fn signals(changed: &[WorkspacePath]) -> Vec<Signal> {
    let is_configuration = |path: &str| {
        let path = path.to_lowercase();
        let is_lock = path.match_indices("lock").any(|(at, _)| !path[..at].ends_with(char::is_alphabetic));
        is_lock || path.contains("config")
    };
    let is_manifest = |path: &str| inventory::project_type(path).is_some();
    let is_sensitive = |path: &str| {
        ["auth", "permission", "credential", "migration", "schema"]
            .iter()
            .any(|word| path.to_lowercase().contains(word))
    };
    let mut signals = Vec::new();
    let mut add = |kind, applies: &dyn Fn(&str) -> bool| {
        let paths: Vec<_> = changed.iter().filter(|path| applies(path.as_str())).collect();
        if !paths.is_empty() {
            signals.push(Signal { kind, reason: format!("review {}", text::brief_list(&paths, 3)) });
        }
    };
    add("configuration", &|path| is_configuration(path) || is_manifest(path));
    add("sensitive_area", &is_sensitive);
    signals
}
