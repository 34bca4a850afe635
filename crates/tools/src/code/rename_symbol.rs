//! The `rename_symbol` tool.

use std::ops::Range;

use onputer_base::error_code::ErrorCode;
use onputer_base::text::brief_list;
use onputer_code::analysis::{has_any_in_code, has_syntax_errors, keep_uses};
use onputer_code::language_server::{
    Anchor, Conversation, Family, Mention, MentionReport, RenamePlan, ServerError, confirm_unchanged, identify,
    plan_rename,
};
use onputer_workspace::{FileVersion, Plan, WorkspacePath, Writer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::language_server_use::{self, At};
use crate::files::commit::{LineCounts, Report, commit, review};
use crate::output::page::{Page, Show, count};
use crate::tool::call::Preview;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

const LISTED_PLACES: usize = 40;
const NAMED_PATHS: usize = 8;

/// Rename a symbol and its true uses with a language server, all or nothing. Lists the same-named places that it left.
#[derive(Deserialize, JsonSchema)]
pub struct RenameSymbol {
    #[schemars(length(min = 1, max = 200))]
    name: String,
    /// path:line[:column] where `name` stands.
    at: String,
    #[schemars(length(min = 1, max = 200))]
    new_name: String,
    /// Also uses on untyped values.
    #[serde(default)]
    untyped: bool,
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
    /// How many uses on untyped values keep the old name.
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    untyped: usize,
    /// Places with the old name that are not known to be something else. Those in code come first.
    left: Vec<LeftPlace>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    left_omitted: usize,
    /// How many places with the old name are known to be of other symbols.
    namesakes: usize,
    /// The first of those symbols, as `path:line`.
    namesakes_defined_at: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct LeftPlace {
    path: String,
    line: usize,
    #[serde(skip)]
    column: usize,
    text: String,
}

impl Tool for RenameSymbol {
    const NAME: &'static str = "rename_symbol";
    const PROFILE: Profile = Profile::RENAME;
    type Output = Renamed;

    fn effects(&self) -> Effects {
        Effects::UsesLanguageServers(At::families(&self.at))
    }

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        self.checked(call)?;
        Ok(language_server_use::preview(call))
    }

    fn run(self, call: &mut Call<'_>) -> Result<Renamed, ToolError> {
        let outcome = self.checked(call).and_then(|(anchor, family)| {
            language_server_use::consult(call, family, language_server_use::deadline(call), |server| {
                let target = identify(server, &anchor)?;
                let keep = |file: &FileVersion, names: &mut Vec<Range<usize>>| keep_uses(&call.analysis(), file, names);
                let renaming = plan_rename(server, &target, &self.new_name, self.untyped.then_some(keep))?;
                self.carry_out(call, server, &anchor.name, renaming)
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
    /// What can be found wrong without a server.
    fn checked(&self, call: &Call<'_>) -> Result<(Anchor, Family), ToolError> {
        let at = At::parse(&self.at)?;
        let anchor = at.anchor(call, &self.name)?;
        let family = at.family()?;
        if !family.is_a_name(&self.new_name) {
            return Err(ToolError::invalid_argument(format!(
                "`new_name` is one name in {}, with no qualifier",
                family.title()
            )));
        }
        if self.new_name == self.name || (self.new_name == anchor.name && !self.name.contains('#')) {
            return Err(ToolError::invalid_argument("`new_name` is the name that it has"));
        }
        Ok((anchor, family))
    }

    fn carry_out(
        &self,
        call: &Call<'_>,
        server: &mut Conversation<'_>,
        name: &str,
        renaming: RenamePlan,
    ) -> Result<Renamed, ToolError> {
        let Left { places: left, omitted: left_omitted, untyped } = list_left(call, server, &renaming.left)?;
        let mut warnings = self.doubts(call, &renaming);
        warnings.extend(server.take_warnings().iter().map(|said| call.services.redactor.mask(said).into_owned()));
        let writer =
            Writer::lock(call.workspace, &call.services.locks, renaming.files.iter().map(|file| &file.before.path));
        confirm_unchanged(server, name, &renaming)?;
        let renamed = renaming.files.iter().map(|file| file.ranges.len()).sum();
        let counts: Vec<_> = renaming
            .files
            .iter()
            .map(|file| LineCounts { additions: file.changed_lines, deletions: file.changed_lines })
            .collect();
        let mut plan = Plan::default();
        for file in renaming.files {
            let path = file.before.path.clone();
            let before = match writer.read(&path)? {
                Some(present) if present.bytes == file.before.bytes => present,
                _ => return Err(ServerError::Stale(path.to_string()).into()),
            };
            let after = FileVersion { path, bytes: file.bytes, mode: before.mode };
            self.check_syntax(call, &before, &after)?;
            plan.add(Some(before), Some(after))?;
        }
        let mut report = Report::of(call, &plan, self.dry_run, |index, _| counts[index]);
        report.warnings.extend(review(call.workspace, &plan)?);
        report.warnings.append(&mut warnings);
        if !self.dry_run {
            report.warnings.extend(commit(call, writer, plan, Vec::new(), None)?);
            report.applied = true;
        }
        let server = server.server_name().to_owned();
        let namesakes = renaming.left.namesakes;
        let places = renaming.left.namesakes_defined_at.iter().take(LISTED_PLACES);
        let namesakes_defined_at = places.map(|(path, line)| format!("{path}:{line}")).collect();
        Ok(Renamed { report, server, renamed, untyped, left, left_omitted, namesakes, namesakes_defined_at })
    }

    /// Refuses a rename after which a file that parsed would no longer parse.
    fn check_syntax(&self, call: &Call<'_>, before: &FileVersion, after: &FileVersion) -> Result<(), ServerError> {
        if has_syntax_errors(&call.analysis(), before) == Some(false)
            && has_syntax_errors(&call.analysis(), after) == Some(true)
        {
            let problem = format!("{} would no longer parse; is `{}` a keyword?", after.path, self.new_name);
            return Err(ServerError::BadRename(problem));
        }
        Ok(())
    }

    fn doubts(&self, call: &Call<'_>, renaming: &RenamePlan) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut warn = |lead: &str, paths: &[&WorkspacePath]| {
            if !paths.is_empty() {
                warnings.push(format!("{lead}: {}", brief_list(paths, NAMED_PATHS)));
            }
        };
        let clashing =
            renaming.files.iter().filter(|file| has_any_in_code(&call.analysis(), &file.before, &file.new_names));
        let clashing: Vec<_> = clashing.map(|file| &file.before.path).collect();
        warn(&format!("`{}` was in use already, so look for a clash in", self.new_name), &clashing);
        let MentionReport { mentions, unexamined, .. } = &renaming.left;
        let mut missed: Vec<_> = mentions.iter().filter(|each| each.is_resolved()).map(|each| &each.path).collect();
        missed.dedup();
        warn("What may be this very symbol has kept the old name in", &missed);
        warn("The old name is also in these, unchecked", &unexamined.iter().collect::<Vec<_>>());
        warnings
    }
}

/// The places that keep the old name.
struct Left {
    /// The first of them: uses on untyped values, then other code, then prose.
    places: Vec<LeftPlace>,
    omitted: usize,
    untyped: usize,
}

fn list_left(call: &Call<'_>, server: &Conversation<'_>, account: &MentionReport) -> Result<Left, ToolError> {
    let (mut on_untyped, mut in_code, mut in_prose) = (Vec::new(), Vec::new(), Vec::new());
    let mut untyped = 0;
    for in_file in account.mentions.chunk_by(|left, right| left.path == right.path) {
        let unknown = in_file.iter().filter(|mention| !mention.is_resolved());
        let mut uses: Vec<Range<usize>> = unknown.map(|mention| mention.range.clone()).collect();
        let source = server.read(&in_file[0].path)?;
        keep_uses(&call.analysis(), &source.file, &mut uses);
        untyped += uses.len();
        for in_line in in_file.chunk_by(|left, right| left.line == right.line) {
            let is_use =
                |mention: &&Mention| uses.binary_search_by_key(&mention.range.start, |name| name.start).is_ok();
            let first_use = in_line.iter().find(is_use);
            let Mention { path, line, column, text, .. } = first_use.unwrap_or(&in_line[0]);
            let place = LeftPlace { path: path.to_string(), line: *line, column: *column, text: text.clone() };
            if first_use.is_some() {
                on_untyped.push(place);
            } else if in_line.iter().any(|mention| mention.is_resolved()) {
                in_code.push(place);
            } else {
                in_prose.push(place);
            }
        }
    }
    let mut places: Vec<_> = [on_untyped, in_code, in_prose].into_iter().flatten().collect();
    let omitted = places.len().saturating_sub(LISTED_PLACES);
    places.truncate(LISTED_PLACES);
    Ok(Left { places, omitted, untyped })
}

impl Show for Renamed {
    fn show(&self, page: &mut Page) {
        let verb = if self.report.applied { "renamed" } else { "would rename" };
        let mut line = format!("{verb} {}", count(self.renamed, "place"));
        if self.untyped > 0 {
            line += &format!(", but not {} on untyped values", count(self.untyped, "use"));
        }
        if self.namesakes > 0 {
            line += &format!("; {} left alone", count(self.namesakes, "namesake"));
        }
        if !self.namesakes_defined_at.is_empty() {
            line += &format!(", of {}", brief_list(&self.namesakes_defined_at, NAMED_PATHS));
        }
        page.line(line);
        self.report.show(page);
        if !self.left.is_empty() {
            page.heading("still the old name, and maybe the same symbol");
        }
        for LeftPlace { path, line, text, .. } in &self.left {
            page.item(format!("{path}:{line}: {text}"));
        }
        page.omitted(self.left_omitted, "place");
        if let Some(LeftPlace { path, line, column, .. }) = self.left.first().filter(|_| self.untyped > 0) {
            let at = if self.report.applied { format!(" and at \"{path}:{line}:{column}\"") } else { String::new() };
            page.next(format!("if all those uses are of this symbol, repeat with untyped: true{at}"));
        }
    }
}
