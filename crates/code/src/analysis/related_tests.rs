//! The tests that concern a change, with the one most worth running first.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use onputer_base::parallel;
use onputer_base::text::words;
use onputer_workspace::{WorkspacePath, stem_and_extension};
use schemars::JsonSchema;
use serde::Serialize;

use super::layout::{FileId, Layout};
use super::{Analysis, Confidence, inventory};

const MIN_STEM_CHARS: usize = 3;
/// Each is read once more, so only so many of the changed files and of the tests are compared by their names.
const MAX_COMPARED_CHANGES: usize = 50;
const MAX_COMPARED_TESTS: usize = 300;
const MAX_NAMED_USES: usize = 3;
/// These are in a folder of tests, and hold none.
const HELPERS: [&str; 4] = ["conftest", "__init__", "helpers", "utils"];

#[derive(Serialize, JsonSchema)]
pub struct RelatedTest {
    pub path: String,
    pub reason: &'static str,
    confidence: Confidence,
    /// What it uses of the names that the changed files define, the most telling first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
}

struct Candidate {
    id: FileId,
    test: RelatedTest,
    is_helper: bool,
    is_namesake: bool,
    depth: usize,
    score: f64,
}

/// How a file was reached from a change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reach {
    pub depth: usize,
    pub confidence: Confidence,
    pub via: FileId,
}

/// A package's tests all import its top, and so are equally near to any change. What tells them apart is which of
/// the changed files' names they use, and the fewer tests use a name, the more it counts.
pub(super) fn find_related_tests(
    analysis: &Analysis<'_>,
    layout: &Layout,
    files: impl Iterator<Item = FileId>,
    changed: &[WorkspacePath],
    reached: &BTreeMap<FileId, Reach>,
) -> Vec<RelatedTest> {
    let mut candidates = candidates(layout, files, changed, reached);
    let rank = |candidate: &Candidate| (candidate.is_helper, candidate.test.confidence, !candidate.is_namesake);
    candidates.sort_by_key(|candidate| (rank(candidate), candidate.depth));
    let compared = candidates.len().min(MAX_COMPARED_TESTS);
    score_by_used_names(analysis, layout, &mut candidates[..compared], changed);
    candidates.sort_by(|left, right| rank(left).cmp(&rank(right)).then(right.score.total_cmp(&left.score)));
    candidates.into_iter().map(|candidate| candidate.test).collect()
}

fn score_by_used_names(
    analysis: &Analysis<'_>,
    layout: &Layout,
    candidates: &mut [Candidate],
    changed: &[WorkspacePath],
) {
    let mut defined = BTreeSet::new();
    for path in changed.iter().filter(|path| !inventory::is_test(path.as_str())).take(MAX_COMPARED_CHANGES) {
        analysis.examine(path, |source, facts| {
            let text = source.text();
            // A method's name, such as `get`, is too often another class's.
            let top = facts.definitions.iter().filter(|known| !known.is_local && known.container.range().is_empty());
            defined.extend(top.map(|known| known.name.of(&text).to_owned()));
        });
    }
    if defined.is_empty() {
        return;
    }
    let counts = parallel::map(candidates, |candidate| {
        let mut counts = BTreeMap::<&str, usize>::new();
        analysis.examine(&layout.paths[candidate.id], |source, facts| {
            for (_, word) in words(&source.text()).filter(|(at, _)| facts.has_reference_at(*at)) {
                if let Some(name) = defined.get(word) {
                    *counts.entry(name).or_default() += 1;
                }
            }
        });
        counts
    });
    let mut users = HashMap::<&str, usize>::default();
    for name in counts.iter().flat_map(BTreeMap::keys) {
        *users.entry(name).or_default() += 1;
    }
    for (candidate, counts) in candidates.iter_mut().zip(&counts) {
        let weight = |(name, count): (&&str, &usize)| ((*name).to_owned(), (*count as f64).sqrt() / users[name] as f64);
        let mut weighted: Vec<_> = counts.iter().map(weight).collect();
        weighted.sort_by(|left, right| right.1.total_cmp(&left.1));
        candidate.score = weighted.iter().fold(0.0, |sum, (_, weight)| sum + weight);
        candidate.test.uses = weighted.into_iter().take(MAX_NAMED_USES).map(|(name, _)| name).collect();
    }
}

fn candidates(
    layout: &Layout,
    files: impl Iterator<Item = FileId>,
    changed: &[WorkspacePath],
    reached: &BTreeMap<FileId, Reach>,
) -> Vec<Candidate> {
    let stems = changed
        .iter()
        .map(|path| stem_and_extension(path.as_str()).0.trim_end_matches(".test").trim_end_matches(".spec"));
    let stems = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(stems.filter(|stem| stem.chars().count() >= MIN_STEM_CHARS && *stem != "__init__"));
    let mut candidates = Vec::new();
    for id in files {
        let path = layout.path(id);
        let is_namesake = stems.as_ref().is_ok_and(|stems| stems.is_match(layout.paths[id].name()));
        let (confidence, depth, reason) = match reached.get(&id).map(|reach| (reach.depth, reach.confidence)) {
            Some((0, _)) => (Confidence::Changed, 0, "it changed"),
            Some((depth, Confidence::Resolved)) => (Confidence::ResolvedImportChain, depth, "imports a change"),
            Some((depth, _)) => (Confidence::HeuristicImportChain, depth, "probably uses a change"),
            None if is_namesake => (Confidence::Heuristic, 0, "named like a change"),
            None => continue,
        };
        if inventory::is_test(path) {
            let test = RelatedTest { path: path.to_owned(), reason, confidence, uses: Vec::new() };
            let is_helper = HELPERS.contains(&stem_and_extension(path).0);
            candidates.push(Candidate { id, test, is_helper, is_namesake, depth, score: 0.0 });
        }
    }
    candidates
}
