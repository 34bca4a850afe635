//! What a call examined, and what it could not.

use std::collections::BTreeMap;

use onputer_base::text::{brief_list, first_chars};
use schemars::JsonSchema;
use serde::Serialize;

use super::facts::Facts;

pub const MAX_FILES: usize = 200_000;
pub const MAX_FILE_BYTES: u64 = 2 * 1024 * 1024;
/// The facts take about half of what the source does.
pub const MAX_TOTAL_BYTES: u64 = 2 * 1024 * 1024 * 1024;
const BY_NAME: &str = "References match by name, not by meaning.";
pub(super) const UNRESOLVED: &str =
    "Unresolved imports name external packages, missing or ignored files, or C# and Swift modules.";
const PATHS_IN_WARNING: usize = 3;
const MAX_WARNINGS: usize = 30;
const WARNING_CHARS: usize = 500;

#[derive(Default, Serialize, JsonSchema)]
pub struct Coverage {
    pub inventory_files: usize,
    pub analyzed_files: usize,
    pub(super) scanned_bytes: u64,
    parsed_files: usize,
    skipped_files: usize,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    pub(super) ignored_entries: usize,
    pub(super) truncated: bool,
    symbols: usize,
    references: usize,
    pub(super) imports: usize,
    pub(super) unresolved_imports: usize,
    limits: Limits,
    warnings: Vec<String>,
    #[serde(skip)]
    paths_by_problem: BTreeMap<String, Vec<String>>,
}

/// The last four have no budget of their own, and cannot outnumber the bytes.
#[derive(Serialize, JsonSchema)]
struct Limits {
    files: usize,
    file_bytes: u64,
    bytes: u64,
    symbols: u64,
    references: u64,
    nodes: u64,
    edges: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let bytes = MAX_TOTAL_BYTES;
        Self {
            files: MAX_FILES,
            file_bytes: MAX_FILE_BYTES,
            bytes,
            symbols: bytes,
            references: bytes,
            nodes: bytes,
            edges: bytes,
        }
    }
}

impl Coverage {
    pub(super) fn count(&mut self, path: &str, facts: &Facts) {
        self.parsed_files += 1;
        self.symbols += facts.definitions.len();
        self.references += facts.references.len();
        self.imports += facts.imports.len();
        if facts.has_syntax_errors {
            self.flag("Read around a syntax error, or syntax that the parser lacks", path);
        }
        if facts.has_foreign_bytes {
            self.flag("Not UTF-8, so only their ASCII names were read", path);
        }
    }

    pub(super) fn skip(&mut self, path: &str, reason: &str) {
        self.skipped_files += 1;
        self.truncated = true;
        self.flag(&format!("Skipped ({})", reason.replace('_', " ")), path);
    }

    pub(super) fn flag(&mut self, problem: &str, path: &str) {
        self.paths_by_problem.entry(problem.to_owned()).or_default().push(path.to_owned());
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = first_chars(&warning.into(), WARNING_CHARS).to_owned();
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Adds the warnings that sum up the call, so it comes last.
    pub fn finish(mut self) -> Self {
        for (problem, mut paths) in std::mem::take(&mut self.paths_by_problem) {
            paths.sort_unstable();
            paths.dedup();
            self.warn(format!("{problem}: {}", brief_list(&paths, PATHS_IN_WARNING)));
        }
        self.warnings.push(BY_NAME.to_owned());
        self
    }

    /// Leaves out the two warnings that nearly every call has.
    pub fn unusual_warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().filter(|warning| ![BY_NAME, UNRESOLVED].contains(&warning.as_str()))
    }
}
