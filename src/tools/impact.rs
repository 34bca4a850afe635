//! analyze_changes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget,
    call::{Call, Tool},
    error::ToolError,
    profile::Profile,
    schema::PathText,
};
use crate::{
    analysis::{Coverage, Dependent, Impact, Recommendation, RelatedTest, Signal},
    text::brief_list,
    workspace::{EntryKind, WalkOptions},
};

const SHOWN_DEPENDENTS: usize = 200;
const NAMED_PATHS: usize = 5;
const SHOWN_TESTS: usize = 100;
const SHOWN_COMMANDS: usize = 30;
const DEPENDENTS_CHARS: usize = 18_000;
const TESTS_CHARS: usize = 10_000;
/// For each of the other lists.
const LIST_CHARS: usize = 4500;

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
            call.analysis().impact(&changed)?;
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
