//! rename_symbol.

use std::{ops::Range, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Preview, Tool},
    commit::{Report, commit},
    consulting::{self, At},
    error::ToolError,
    page::{Page, Show, count},
    profile::Profile,
};
use crate::{
    error_code::ErrorCode,
    language_server::{Account, Conversation, Family, Renaming, ServerError},
    text::{brief_list, is_word, words},
    workspace::{Entry, FileError, Plan, ReadOnlyFiles, Version, WalkOptions, WorkspacePath},
};

const LISTED_PLACES: usize = 40;
const NAMED_PATHS: usize = 8;
/// A larger file of another kind is data, which names no symbol.
const MAX_OTHER_FILE_BYTES: u64 = 1 << 20;

/// Rename a symbol and its true uses with a language server, all or nothing. Lists the same-named places that it left.
#[derive(Deserialize, JsonSchema)]
pub struct RenameSymbol {
    #[schemars(length(min = 1, max = 200))]
    name: String,
    /// path:line[:column] where `name` stands.
    at: String,
    #[schemars(length(min = 1, max = 200))]
    new_name: String,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Renamed {
    #[serde(flatten)]
    report: Report,
    server: String,
    /// How many places were changed.
    renamed: usize,
    /// Places with the old name that are not known to be something else. Those in code come first.
    left: Vec<LeftPlace>,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    left_omitted: usize,
    /// How many places with the old name are known to be of other symbols.
    namesakes: usize,
}

#[derive(Serialize, JsonSchema)]
struct LeftPlace {
    path: String,
    line: usize,
    text: String,
}

impl Tool for RenameSymbol {
    const NAME: &'static str = "rename_symbol";
    const PROFILE: Profile = Profile::RENAME;
    type Output = Renamed;

    fn served_languages(&self) -> Vec<Family> {
        At::families(&self.at)
    }

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        let anchor = At::parse(&self.at)?.anchor(call, &self.name)?;
        self.check_new_name(&anchor.name)?;
        Ok(consulting::preview(call))
    }

    fn run(self, call: &mut Call<'_>) -> Result<Renamed, ToolError> {
        let at = At::parse(&self.at)?;
        let anchor = at.anchor(call, &self.name)?;
        self.check_new_name(&anchor.name)?;
        let outcome = at.family().map_err(ToolError::from).and_then(|family| {
            consulting::consult(call, family, consulting::deadline(call), |server| {
                let target = server.identify(&anchor)?;
                let renaming = server.rename(&target, &self.new_name)?;
                let elsewhere = other_files_with(call, family, &anchor.name)?;
                self.carry_out(call, server, &anchor.name, renaming, &elsewhere)
            })
        });
        outcome.map_err(|mut error| {
            if error.is(ErrorCode::NoLanguageServer) {
                error.message.insert_str(0, "nothing was renamed: ");
            }
            error
        })
    }
}

impl RenameSymbol {
    /// Servers write whatever they are given.
    fn check_new_name(&self, old_name: &str) -> Result<(), ToolError> {
        let bare = self.new_name.strip_prefix("r#").or(self.new_name.strip_prefix('#')).unwrap_or(&self.new_name);
        if bare.is_empty() || !bare.chars().all(is_word) || bare.starts_with(char::is_numeric) {
            return Err(ToolError::invalid_argument("`new_name` is one name, with no qualifier"));
        }
        if bare == old_name {
            return Err(ToolError::invalid_argument("`new_name` is the name that it has"));
        }
        Ok(())
    }

    fn carry_out(
        &self,
        call: &Call<'_>,
        server: &mut Conversation<'_>,
        name: &str,
        renaming: Renaming,
        elsewhere: &[WorkspacePath],
    ) -> Result<Renamed, ToolError> {
        let (left, left_omitted) = list_left(call, server, &renaming.left)?;
        let mut warnings = self.doubts(&renaming, elsewhere);
        warnings.extend(server.take_warnings().iter().map(|said| call.services.redactor.mask(said).into_owned()));
        let writer = call.workspace.lock(&call.services.locks, renaming.files.iter().map(|file| &file.before.path));
        server.confirm_unchanged(name, &renaming)?;
        let renamed = renaming.files.iter().map(|file| file.ranges.len()).sum();
        let (mut plan, mut changed_lines) = (Plan::default(), Vec::new());
        for file in renaming.files {
            let path = file.before.path.clone();
            let present = writer.read(&path)?.filter(|present| present.bytes == file.before.bytes);
            let before = present.ok_or_else(|| ServerError::Stale(path.to_string()))?;
            let after = Version { path, bytes: file.bytes, mode: before.mode };
            if call.analysis().has_syntax_errors(&before) == Some(false)
                && call.analysis().has_syntax_errors(&after) == Some(true)
            {
                warnings.push(format!("{} no longer parses; is `{}` a keyword?", after.path, self.new_name));
            }
            changed_lines.push(file.changed_lines);
            plan.add(Some(before), Some(after))?;
        }
        let mut report = Report::of(&plan, self.dry_run, |index, _| (changed_lines[index], changed_lines[index]));
        report.warnings.extend(call.workspace.review(&plan, ReadOnlyFiles::Refused)?);
        warnings.truncate(NAMED_PATHS);
        report.warnings.append(&mut warnings);
        if !self.dry_run {
            report.warnings.extend(commit(call, writer, plan, Vec::new(), None)?);
            report.applied = true;
        }
        let (server, namesakes) = (server.server().to_owned(), renaming.left.namesakes);
        Ok(Renamed { report, server, renamed, left, left_omitted, namesakes })
    }

    fn doubts(&self, renaming: &Renaming, elsewhere: &[WorkspacePath]) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut warn = |lead: &str, paths: &[&WorkspacePath]| {
            if !paths.is_empty() {
                warnings.push(format!("{lead}: {}", brief_list(paths, NAMED_PATHS)));
            }
        };
        let clashing: Vec<_> =
            renaming.files.iter().filter(|file| file.has_new_name).map(|file| &file.before.path).collect();
        warn(&format!("`{}` was in use already, so look for a clash in", self.new_name), &clashing);
        let mut missed: Vec<_> = renaming
            .left
            .mentions
            .iter()
            .filter(|mention| mention.is_resolved())
            .map(|mention| &mention.path)
            .collect();
        missed.dedup();
        warn("The server left places that it takes for this symbol, in", &missed);
        warn("The old name is also in these, unchecked", &renaming.left.unexamined.iter().collect::<Vec<_>>());
        warn("The old name is also in files of other kinds", &elsewhere.iter().collect::<Vec<_>>());
        warnings
    }
}

/// Gives the number of those that are not listed too.
fn list_left(
    call: &Call<'_>,
    server: &Conversation<'_>,
    account: &Account,
) -> Result<(Vec<LeftPlace>, usize), ToolError> {
    let (mut in_code, mut in_prose) = (Vec::new(), Vec::new());
    for in_file in account.mentions.chunk_by(|left, right| left.path == right.path) {
        let mut uses: Vec<Range<usize>> = in_file.iter().map(|mention| mention.range.clone()).collect();
        call.analysis().keep_uses(&server.read(&in_file[0].path)?.file, &mut uses);
        for in_line in in_file.chunk_by(|left, right| left.line == right.line) {
            let is_code = in_line.iter().any(|mention| mention.is_resolved() || uses.contains(&mention.range));
            let first = &in_line[0];
            let place = LeftPlace { path: first.path.to_string(), line: first.line, text: first.text.clone() };
            if is_code { in_code.push(place) } else { in_prose.push(place) }
        }
    }
    in_code.append(&mut in_prose);
    let omitted = in_code.len().saturating_sub(LISTED_PLACES);
    in_code.truncate(LISTED_PLACES);
    Ok((in_code, omitted))
}

/// Templates, settings and docs name symbols too, and no server looks there.
fn other_files_with(call: &Call<'_>, family: Family, name: &str) -> Result<Vec<WorkspacePath>, FileError> {
    let options = WalkOptions { deadline: Some(call.deadline), ..WalkOptions::default() };
    let new_visitor = || {
        let mut bytes = Vec::new();
        move |entry: Entry| {
            if Family::of(entry.path.name()) == Some(family) || entry.read(MAX_OTHER_FILE_BYTES, &mut bytes).is_err() {
                return None;
            }
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let has_it = text.contains(name) && !text.contains('\0') && words(&text).any(|(_, word)| word == name);
            if has_it { Some(entry.path) } else { None }
        }
    };
    let mut walk = call.workspace.walk(&WorkspacePath::default(), options)?;
    Ok(walk.visit_files(new_visitor, || Instant::now() >= call.deadline))
}

impl Show for Renamed {
    fn show(&self, page: &mut Page) {
        let verb = if self.report.applied { "renamed" } else { "would rename" };
        page.line(format!("{verb} {}; {} left alone", count(self.renamed, "place"), count(self.namesakes, "namesake")));
        self.report.show(page);
        if !self.left.is_empty() {
            page.heading("still the old name, and maybe the same symbol");
        }
        for LeftPlace { path, line, text } in &self.left {
            page.item(format!("{path}:{line}: {text}"));
        }
        page.omitted(self.left_omitted, "place");
    }
}
