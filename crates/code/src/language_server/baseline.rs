//! Telling new problems from those that the last commit has too. The server is shown the committed texts for a moment,
//! which are never saved.

use std::collections::BTreeMap;

use onputer_workspace::{FileVersion, WorkspacePath};

use super::diagnostics::{Problem, problems_in};
use super::dialect::Dialect;
use super::{Conversation, ServerError, Source};

/// Each changed file and each file with a problem, with its committed bytes if it has any.
pub type CommittedFiles = BTreeMap<WorkspacePath, Option<Vec<u8>>>;

/// Marks none if the server takes what it checks from the disk.
pub fn mark_new_problems(
    conversation: &mut Conversation<'_>,
    problems: &mut [Problem],
    committed: CommittedFiles,
) -> Result<(), ServerError> {
    if matches!(conversation.session.dialect, Dialect::RustAnalyzer | Dialect::Clangd) {
        return Ok(());
    }
    let mut versions = Vec::new();
    for (path, bytes) in committed {
        if let Some(bytes) = bytes {
            versions.push((conversation.read(&path)?, Source::of(FileVersion { path, bytes, mode: None })));
        }
    }
    for (_, earlier) in &versions {
        conversation.session.show(conversation.workspace, earlier);
    }
    let old = find_old(conversation, problems, &versions);
    // The real texts are shown again even after a failure, since the server outlives this call.
    for (present, _) in &versions {
        conversation.session.show(conversation.workspace, present);
    }
    for (problem, is_old) in problems.iter_mut().zip(old?) {
        problem.new = Some(!is_old);
    }
    Ok(())
}

/// Lines move, so a problem is known by what it says and by the text of its line. Each earlier one accounts for one.
fn find_old(
    conversation: &mut Conversation<'_>,
    problems: &[Problem],
    versions: &[(Source, Source)],
) -> Result<Vec<bool>, ServerError> {
    let mut old = vec![false; problems.len()];
    for (present, earlier) in versions {
        let is_in_file = |problem: &Problem| problem.path == present.file.path.as_str();
        if !problems.iter().any(is_in_file) {
            continue;
        }
        let [present_lines, earlier_lines] = [present, earlier].map(|source| Vec::from_iter(source.text.lines()));
        let earlier_problems = problems_in(conversation, earlier)?;
        let mut unmatched: BTreeMap<_, usize> = BTreeMap::new();
        for problem in &earlier_problems {
            *unmatched.entry(identity(problem, &earlier_lines)).or_default() += 1;
        }
        for (problem, is_old) in problems.iter().zip(&mut old).filter(|(problem, _)| is_in_file(problem)) {
            if let Some(count @ 1..) = unmatched.get_mut(&identity(problem, &present_lines)) {
                *count -= 1;
                *is_old = true;
            }
        }
    }
    Ok(old)
}

fn identity<'a>(problem: &'a Problem, lines: &[&'a str]) -> (&'a str, Option<&'a str>) {
    (&problem.message, lines.get(problem.line - 1).map(|line| line.trim_start_matches('\u{feff}').trim()))
}
