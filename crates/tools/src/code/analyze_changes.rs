//! The `analyze_changes` tool.

use onputer_base::text::brief_list;
use onputer_code::analysis::{
    Confidence, Coverage, Dependent, Impact, Recommendation, RelatedTest, Signal, find_impact,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chosen_files::{ChangedFiles, Uncommitted, files_at, uncommitted};
use crate::output::budget;
use crate::output::page::{Page, Show, comma_list, count};
use crate::tool::schema::PathText;
use crate::tool::{Call, Profile, Tool, ToolError};

const SHOWN_DEPENDENTS: usize = 200;
const NAMED_PATHS: usize = 5;
const SHOWN_TESTS: usize = 100;
const SHOWN_COMMANDS: usize = 30;
const DEPENDENTS_BYTES: usize = 14_000;
const TESTS_BYTES: usize = 8000;
/// The size of each list that has no limit of its own.
const LIST_BYTES: usize = 3600;
/// The compact text shows fewer dependents and tests, because both lists are ranked and their ends say little.
const DEPENDENTS_IN_TEXT: usize = 40;
const TESTS_IN_TEXT: usize = 10;

/// What changed files may affect: their importers, related tests (best first), and commands to check them (not run). Without
/// `paths`, takes Git's unstaged changes.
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
    total_tests: usize,
    recommended_commands: Vec<Recommendation>,
    review_signals: Vec<Signal>,
    coverage: Coverage,
}

impl Tool for AnalyzeChanges {
    const NAME: &'static str = "analyze_changes";
    const PROFILE: Profile = Profile::READ;
    type Output = Changes;

    fn run(self, call: &mut Call<'_>) -> Result<Changes, ToolError> {
        let ChangedFiles { paths: changed, excluded_paths, not_compared } = match &self.paths {
            Some(given) => {
                let mut paths = Vec::new();
                for path in given {
                    paths.extend(files_at(call, call.workspace.resolve(path)?)?);
                }
                paths.sort();
                paths.dedup();
                ChangedFiles { paths, excluded_paths: 0, not_compared: Vec::new() }
            }
            None if self.staged => uncommitted(call, Uncommitted::Staged)?,
            None => uncommitted(call, Uncommitted::Unstaged)?,
        };
        let Impact { affected_areas, dependents, related_tests, recommended_commands, review_signals, mut coverage } =
            find_impact(&call.analysis(), &changed)?;
        let changed_files = changed.iter().map(ToString::to_string).collect();
        let changed_files = shown("changed_files", changed_files, usize::MAX, &mut coverage);
        let affected_areas = shown("affected_areas", affected_areas, usize::MAX, &mut coverage);
        let recommended_commands = shown("recommended_commands", recommended_commands, SHOWN_COMMANDS, &mut coverage);
        let total_dependents = dependents.len();
        let total_tests = related_tests.len();
        let (dependents, dependents_truncated) = budget::page(dependents, SHOWN_DEPENDENTS, DEPENDENTS_BYTES);
        let (related_tests, tests_truncated) = budget::page(related_tests, SHOWN_TESTS, TESTS_BYTES);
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
            total_tests,
            recommended_commands,
            review_signals,
            coverage,
        })
    }
}

/// The start of one of an impact's lists, with a warning if there is more.
fn shown<T: Serialize>(key: &str, items: Vec<T>, count: usize, coverage: &mut Coverage) -> Vec<T> {
    let total = items.len();
    let (items, is_cut) = budget::page(items, count, LIST_BYTES);
    if is_cut {
        coverage.warn(format!("{key} shows {} of {total}; all were analysed.", items.len()));
    }
    items
}

impl Show for Changes {
    fn show(&self, page: &mut Page) {
        if self.changed_files.is_empty() {
            page.line("no changed files");
        } else {
            page.line(format!("changed: {}", comma_list(&self.changed_files)));
            self.show_effects(page);
        }
        if self.excluded_paths > 0 {
            page.warn(format!("left out as private or links: {}", count(self.excluded_paths, "changed path")));
        }
        for Signal { kind, reason } in &self.review_signals {
            page.warn(format!("{kind}: {reason}"));
        }
        for warning in self.coverage.unusual_warnings() {
            page.warn(warning);
        }
    }
}

impl Changes {
    fn show_effects(&self, page: &mut Page) {
        let direct: Vec<_> =
            self.dependents.iter().filter(|dependent| dependent.depth == 1).take(DEPENDENTS_IN_TEXT).collect();
        page.heading(if direct.is_empty() { "no importers found" } else { "imported by" });
        page.by_folder(direct.iter().map(|dependent| match dependent.confidence {
            Confidence::Heuristic => (dependent.path.as_str(), " (probably)".to_owned()),
            _ => (dependent.path.as_str(), String::new()),
        }));
        if self.total_dependents > direct.len() {
            page.warn(format!("{} more, direct or not, are not shown", self.total_dependents - direct.len()));
        }
        page.heading(if self.related_tests.is_empty() { "no related tests found" } else { "tests, best first" });
        for RelatedTest { path, reason, uses, .. } in self.related_tests.iter().take(TESTS_IN_TEXT) {
            page.item(if uses.is_empty() {
                format!("{path}: {reason}")
            } else {
                format!("{path}: uses {}", uses.join(", "))
            });
        }
        page.omitted(self.total_tests.saturating_sub(TESTS_IN_TEXT), "test");
        if !self.recommended_commands.is_empty() {
            page.heading("commands, not run");
        }
        for command in &self.recommended_commands {
            command.show(page);
        }
    }
}

impl Show for Recommendation {
    fn show(&self, page: &mut Page) {
        page.item(if self.cwd == "." {
            self.command.clone()
        } else {
            format!("with cwd {}: {}", self.cwd, self.command)
        });
    }
}
