//! The `check_code` tool.

use std::collections::{BTreeMap, HashSet};

use onputer_base::error_code::ErrorCode;
use onputer_base::text::{brief_list, first_chars};
use onputer_code::analysis::find_impact;
use onputer_code::language_server::{
    CheckReport, CommittedFiles, Family, Problem, Severity, Source, check_files, mark_new_problems,
};
use onputer_process::git::{are_committed, committed_bytes};
use onputer_workspace::{EntryKind, WorkspacePath, parents, stem_and_extension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chosen_files::{Uncommitted, files_at, uncommitted};
use super::language_server_use;
use crate::output::budget;
use crate::output::page::{Page, Show, count, single_spaced};
use crate::tool::call::Preview;
use crate::tool::schema::PathText;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

const MAX_FILES: usize = 500;
const SHOWN_PROBLEMS: usize = 100;
const PROBLEMS_BYTES: usize = 24_000;
const MESSAGE_CHARS: usize = 600;
const SHOWN_UNCHECKED: usize = 30;
/// Telling new problems from old takes a run of Git for each changed file.
const MAX_COMPARED_FILES: usize = 50;
const NAMED_PATHS: usize = 5;

/// Errors and warnings from a language server. Without `paths`, of Git's changed files and their importers.
#[derive(Deserialize, JsonSchema)]
pub struct CheckCode {
    #[schemars(length(min = 1, max = 500))]
    paths: Option<Vec<PathText>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Checked {
    /// Every file was checked as it is now, and none has a problem.
    clean: bool,
    checked_files: usize,
    errors: usize,
    /// New ones come first. If they do not all fit, errors come before warnings.
    problems: Vec<Problem>,
    total_problems: usize,
    /// How many of them the last commit lacks, if that can be told of all.
    #[serde(skip_serializing_if = "Option::is_none")]
    new_problems: Option<usize>,
    unchecked_files: usize,
    /// The first of the files that were not checked.
    unchecked: Vec<Unchecked>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Unchecked {
    path: String,
    reason: String,
}

impl Tool for CheckCode {
    const NAME: &'static str = "check_code";
    const PROFILE: Profile = Profile::CHECK;
    type Output = Checked;

    /// A folder, like Git's changes, may hold any language.
    fn effects(&self) -> Effects {
        let Some(paths) = &self.paths else { return Effects::UsesLanguageServers(Family::ALL.into()) };
        // A path without a language of its own may be a folder.
        let of_each_path: Option<Vec<Family>> = paths.iter().map(|path| Family::of(path)).collect();
        Effects::UsesLanguageServers(of_each_path.unwrap_or_else(|| Family::ALL.into()))
    }

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        for path in self.paths.iter().flatten() {
            call.workspace.resolve(path)?;
        }
        Ok(language_server_use::preview(call))
    }

    fn run(self, call: &mut Call<'_>) -> Result<Checked, ToolError> {
        let deadline = language_server_use::deadline(call);
        let mut all = CheckReport::default();
        let mut warnings = Vec::new();
        let mut paths = match &self.paths {
            Some(paths) => named_files(call, paths, &mut all)?,
            None => changed_files_and_importers(call, &mut warnings)?,
        };
        let beyond = paths.split_off(MAX_FILES.min(paths.len()));
        all.unchecked.extend(beyond.into_iter().map(|path| (path, format!("a call checks {MAX_FILES} files"))));
        let mut by_family: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in paths {
            if let Some(family) = Family::of(path.as_str()) {
                by_family.entry(family).or_default().push(path);
            }
        }
        let is_one_language = by_family.len() == 1;
        for (family, paths) in by_family {
            let outcome = language_server_use::consult(call, family, deadline, |server| {
                let mut findings = check_files(server, &paths)?;
                if let Some(committed) = committed_files(call, family, &findings.problems) {
                    // The problems are worth having without their marks.
                    let _ = mark_new_problems(server, &mut findings.problems, committed);
                }
                Ok((findings, server.take_warnings()))
            });
            match outcome {
                Ok((findings, said)) => {
                    all.checked += findings.checked;
                    all.problems.extend(findings.problems);
                    all.unchecked.extend(findings.unchecked);
                    warnings.extend(said);
                }
                Err(error) if is_one_language => return Err(error),
                // What the other languages' servers find is still worth having.
                Err(error) => all.unchecked.extend(paths.into_iter().map(|path| (path, error.message.clone()))),
            }
        }
        Ok(Checked::of(call, all, &warnings))
    }
}

/// The files at the given paths. Of a folder, it takes only those that a server could check.
fn named_files(
    call: &Call<'_>,
    given: &[PathText],
    findings: &mut CheckReport,
) -> Result<Vec<WorkspacePath>, ToolError> {
    let mut paths = Vec::new();
    for path in given {
        let path = call.workspace.resolve(path)?;
        match call.workspace.kind(&path)? {
            None => return Err(call.workspace.not_found(&path).into()),
            Some(EntryKind::Directory) => paths.extend(files_at(call, path)?.into_iter().filter(is_served)),
            Some(_) if is_served(&path) => paths.push(path),
            Some(_) => findings.unchecked.push((path, "no language server reads such files".to_owned())),
        }
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// The changed files come first. A deleted file is not checked, but its importers are.
fn changed_files_and_importers(call: &Call<'_>, warnings: &mut Vec<String>) -> Result<Vec<WorkspacePath>, ToolError> {
    let changes = uncommitted(call, Uncommitted::All).map_err(|mut error| {
        if error.is(ErrorCode::NotARepository) || error.is(ErrorCode::GitMissing) {
            error.message = "without Git, the changed files are not known; pass `paths`".to_owned();
        }
        error
    })?;
    if !changes.not_compared.is_empty() {
        warnings.push(format!("These may have changed too: {}", brief_list(&changes.not_compared, NAMED_PATHS)));
    }
    let others: Vec<_> = changes.paths.iter().filter(|path| !is_served(path)).collect();
    if !others.is_empty() {
        warnings.push(format!("No language server reads these changed files: {}", brief_list(&others, NAMED_PATHS)));
    }
    let dependents = find_impact(&call.analysis(), &changes.paths)?.dependents;
    let mut paths = changes.paths;
    // A package's index hands on what it imports, so its importers are as near to the change. The nearest come first.
    let mut indexes = HashSet::new();
    for dependent in &dependents {
        if dependent.depth == 1 || indexes.contains(&dependent.via) {
            paths.extend(call.workspace.resolve(&dependent.path).ok());
            if matches!(stem_and_extension(&dependent.path).0, "__init__" | "index") {
                indexes.insert(&dependent.path);
            }
        }
    }
    let mut seen = HashSet::new();
    paths.retain(|path| {
        is_served(path) && matches!(call.workspace.kind(path), Ok(Some(EntryKind::File))) && seen.insert(path.clone())
    });
    Ok(paths)
}

/// `None` if the last commit cannot be shown to a server. Only the texts of source files can be, so that is also the
/// case if a file is gone, or if settings have changed.
fn committed_files(call: &Call<'_>, family: Family, problems: &[Problem]) -> Option<CommittedFiles> {
    if problems.is_empty() {
        return None;
    }
    let changed = uncommitted(call, Uncommitted::All).ok()?.paths;
    if changed.iter().any(|path| family.may_depend_on(path.name())) {
        return None;
    }
    let changed = Vec::from_iter(changed.into_iter().filter(|path| Family::of(path.as_str()) == Some(family)));
    let can_be_compared = |path: &WorkspacePath| {
        matches!(call.workspace.kind(path), Ok(Some(EntryKind::File))) && !is_in_inner_repository(call, path)
    };
    if changed.len() > MAX_COMPARED_FILES || !changed.iter().all(can_be_compared) {
        return None;
    }
    let mut unchanged = Vec::new();
    for in_file in problems.chunk_by(|left, right| left.path == right.path) {
        unchanged.push(call.workspace.resolve(&in_file[0].path).ok()?);
    }
    unchanged.retain(|path| !changed.contains(path));
    let repository = call.repository(&call.workspace.resolve("").ok()?, call.deadline).ok()?;
    // No commit here has a file that is ignored or another repository's, however old its problems are.
    if !are_committed(&repository, &unchanged).ok()? {
        return None;
    }
    let mut committed = CommittedFiles::new();
    for path in changed {
        let bytes = committed_bytes(&repository, &path).ok()?;
        committed.insert(path, bytes);
    }
    for path in unchanged {
        let bytes = Source::read(call.workspace, &path).ok()?.file.bytes;
        committed.insert(path, Some(bytes));
    }
    Some(committed)
}

fn is_in_inner_repository(call: &Call<'_>, path: &WorkspacePath) -> bool {
    let mut folders = parents(path.as_str()).filter(|folder| !folder.is_empty());
    folders.any(|folder| call.workspace.root().join(folder).join(".git").symlink_metadata().is_ok())
}

fn is_served(path: &WorkspacePath) -> bool {
    Family::of(path.as_str()).is_some()
}

impl Checked {
    /// A server's words are a program's output, and so are masked.
    fn of(call: &Call<'_>, CheckReport { mut problems, checked, unchecked }: CheckReport, warnings: &[String]) -> Self {
        let mask = |text: &str| call.services.redactor.mask(text).into_owned();
        let total_problems = problems.len();
        let unchecked_files = unchecked.len();
        let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
        let are_all_marked = total_problems > 0 && problems.iter().all(|problem| problem.new.is_some());
        let is_old = |problem: &Problem| problem.new == Some(false);
        let new_problems =
            if are_all_marked { Some(problems.iter().filter(|problem| !is_old(problem)).count()) } else { None };
        problems.sort_by_key(|problem| (is_old(problem), problem.severity));
        problems.truncate(SHOWN_PROBLEMS);
        for problem in &mut problems {
            problem.message = first_chars(&mask(&problem.message), MESSAGE_CHARS).to_owned();
        }
        let (mut problems, _) = budget::page(problems, SHOWN_PROBLEMS, PROBLEMS_BYTES);
        problems.sort();
        problems.sort_by_key(is_old);
        let unchecked = unchecked.into_iter().take(SHOWN_UNCHECKED);
        Self {
            clean: checked > 0 && total_problems == 0 && unchecked_files == 0,
            checked_files: checked,
            errors,
            problems,
            total_problems,
            new_problems,
            unchecked_files,
            unchecked: unchecked
                .map(|(path, reason)| Unchecked { path: path.to_string(), reason: mask(&reason) })
                .collect(),
            warnings: warnings.iter().map(|warning| mask(warning)).collect(),
        }
    }
}

impl Show for Checked {
    fn show(&self, page: &mut Page) {
        let checked = count(self.checked_files, "file");
        if self.clean {
            page.line(format!("no problems in {checked}"));
        } else if self.total_problems > 0 {
            let found = match (self.errors, self.total_problems - self.errors) {
                (errors, 0) => count(errors, "error"),
                (0, warnings) => count(warnings, "warning"),
                (errors, warnings) => format!("{} and {}", count(errors, "error"), count(warnings, "warning")),
            };
            let new = self.new_problems.map(|new| format!("; {new} new since the last commit")).unwrap_or_default();
            page.line(format!("{found}; checked {checked}{new}"));
        } else if self.unchecked_files > 0 {
            page.line(format!(
                "checked {} of {}",
                self.checked_files,
                count(self.checked_files + self.unchecked_files, "file")
            ));
        } else {
            page.line("nothing was checked: no source file is among the `paths`, or without those among Git's changes");
        }
        for in_file in self.problems.chunk_by(|left, right| left.path == right.path && left.new == right.new) {
            let mark = match in_file[0].new {
                Some(true) => " (new)",
                Some(false) => " (old)",
                None => "",
            };
            page.heading(format!("{}{mark}", in_file[0].path));
            for Problem { line, column, severity, code, message, .. } in in_file {
                let code = code.as_ref().map(|code| format!(" {code}")).unwrap_or_default();
                page.item(format!("{line}:{column} {severity}{code}: {}", single_spaced(message)));
            }
        }
        page.omitted(self.total_problems - self.problems.len(), "problem");
        for alike in self.unchecked.chunk_by(|left, right| left.reason == right.reason) {
            let paths: Vec<_> = alike.iter().map(|file| &file.path).collect();
            page.warn(format!("Not checked: {}: {}", brief_list(&paths, NAMED_PATHS), alike[0].reason));
        }
        page.omitted(self.unchecked_files - self.unchecked.len(), "unchecked file");
        page.warn_each(&self.warnings);
    }
}
