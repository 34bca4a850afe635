//! search_code with `at`.

use std::collections::BTreeSet;
use std::ops::Range;

use onputer_base::parallel;
use onputer_base::text::brief_list;
use onputer_code::analysis::{
    Confidence, Coverage, Lookup, Symbol, SymbolKind, SymbolMatches, describe_names, keep_uses,
};
use onputer_code::language_server::{
    Anchor, Conversation, Family, Places, ServerError, Source, Target, doubtful_mentions, find_references, identify,
    other_files_with, unresolved_lines,
};
use onputer_workspace::{WorkspacePath, is_within};

use super::language_server_use;
use crate::output::page::count;
use crate::tool::{Call, ToolError};

const NAMED_PATHS: usize = 3;
const NAMED_PLACES: usize = 10;
/// Each place takes one question to the server.
const MAX_ASKED_PLACES: usize = 200;

/// `start` narrows the matches, and `lookup.query` is not used.
pub struct ServerLookup<'a> {
    pub call: &'a Call<'a>,
    pub family: Family,
    pub start: &'a WorkspacePath,
    pub lookup: &'a Lookup<'a>,
}

impl ServerLookup<'_> {
    /// Fails with `no_language_server` if the server cannot help, so that the caller can go by the name.
    pub fn answer(&self, anchor: &Anchor) -> Result<(SymbolMatches, Confidence), ToolError> {
        language_server_use::consult(self.call, self.family, language_server_use::deadline(self.call), |server| {
            let (mut found, confidence) = match self.lookup.kind {
                SymbolKind::Definitions => (self.definitions(server, anchor)?, Confidence::Semantic),
                SymbolKind::References => self.references(server, anchor)?,
            };
            for warning in server.take_warnings() {
                found.coverage.warn(self.call.services.redactor.mask(&warning));
            }
            Ok((found, confidence))
        })
    }

    fn definitions(&self, server: &mut Conversation<'_>, anchor: &Anchor) -> Result<SymbolMatches, ToolError> {
        let target = identify(server, anchor)?;
        if target.definitions.is_empty() {
            return Err(unknown(server, &target));
        }
        self.page_of(server, &target.definitions)
    }

    fn references(
        &self,
        server: &mut Conversation<'_>,
        anchor: &Anchor,
    ) -> Result<(SymbolMatches, Confidence), ToolError> {
        let (target, references) = find_references(server, anchor)?;
        if references.is_empty() {
            if target.definitions.is_empty() {
                return Err(unknown(server, &target));
            }
            let found = self.doubtful_uses(server, &target)?;
            let confidence = if found.total == 0 { Confidence::Semantic } else { Confidence::Syntax };
            return Ok((found, confidence));
        }
        let mut found = self.page_of(server, &references)?;
        let untyped = self.untyped_uses_beside(server, &target, &references, &found.symbols)?;
        if !untyped.is_empty() {
            let untyped = brief_list(&untyped, NAMED_PLACES);
            found.coverage.warn(format!("These are on untyped values, and may be uses too: {untyped}"));
        }
        let others = other_files_with(server, &target.name, &[&references, &target.identity]);
        if !others.is_empty() {
            let others = brief_list(&others, NAMED_PATHS);
            found
                .coverage
                .warn(format!("The name is also in {others}: namesakes, or uses that the server cannot see."));
        }
        Ok((found, Confidence::Semantic))
    }

    /// The uses of the name that the server cannot place, as `path:line`. It looks only in the files that the caller would
    /// take to be dealt with: those of the page, and that of the definition.
    fn untyped_uses_beside(
        &self,
        server: &mut Conversation<'_>,
        target: &Target,
        references: &Places,
        page: &[Symbol],
    ) -> Result<Vec<String>, ServerError> {
        let on_page = BTreeSet::from_iter(page.iter().map(|symbol| symbol.path.as_str()));
        let shown = references.shown.iter().filter(|place| on_page.contains(place.path.as_str()));
        let paths = BTreeSet::from_iter(shown.chain(&target.definitions.shown).map(|place| &place.path));
        let mut untyped = Vec::new();
        let mut room = MAX_ASKED_PLACES;
        for path in paths {
            let source = server.read(path)?;
            let known = references.shown.iter().chain(&target.identity.shown).filter(|place| place.path == *path);
            let known = BTreeSet::from_iter(known.filter_map(|place| Some(place.range_in(&source).ok()?.start)));
            let mut names = Vec::from_iter(source.occurrences(&target.name));
            names.retain(|name| !known.contains(&name.start) && !target.is_defined_at(&source, name));
            keep_uses(&self.call.analysis(), &source.file, &mut names);
            names.truncate(room);
            room -= names.len();
            if !names.is_empty() {
                untyped.extend(unresolved_lines(server, &source, names)?.iter().map(|line| format!("{path}:{line}")));
            }
        }
        Ok(untyped)
    }

    /// The server knows of no use. These are the uses of the name that it cannot show to be of something else.
    fn doubtful_uses(&self, server: &mut Conversation<'_>, target: &Target) -> Result<SymbolMatches, ToolError> {
        let keep_uses = |source: &Source, names: &mut Vec<Range<usize>>| {
            if is_within(source.file.path.as_str(), self.start.as_str()) {
                keep_uses(&self.call.analysis(), &source.file, names);
                names.retain(|name| !target.is_defined_at(source, name));
            } else {
                names.clear();
            }
        };
        let account = doubtful_mentions(server, target, keep_uses)?;
        let mut symbols = Vec::new();
        let mut coverage = Coverage::default();
        for in_file in self.on_page(&account.mentions).chunk_by(|left, right| left.path == right.path) {
            let names: Vec<_> = in_file.iter().map(|mention| mention.range.clone()).collect();
            symbols.extend(self.describe(&server.read(&in_file[0].path)?, &names, Confidence::Syntax));
        }
        if !account.mentions.is_empty() {
            coverage.warn(format!("{} finds no use of it, and cannot rule these out.", server.server_name()));
        }
        if !account.unexamined.is_empty() {
            coverage.warn(format!(
                "The name is also in these, unchecked: {}",
                brief_list(&account.unexamined, NAMED_PATHS)
            ));
        }
        Ok(SymbolMatches { symbols, total: account.mentions.len(), coverage })
    }

    /// Only the files of the page are read.
    fn page_of(&self, server: &Conversation<'_>, places: &Places) -> Result<SymbolMatches, ToolError> {
        let within: Vec<_> =
            places.shown.iter().filter(|place| is_within(place.path.as_str(), self.start.as_str())).collect();
        let mut symbols = Vec::new();
        let mut coverage = Coverage::default();
        let by_file: Vec<_> = self.on_page(&within).chunk_by(|left, right| left.path == right.path).collect();
        let described = parallel::map(&by_file, |in_file| -> Result<_, ServerError> {
            let source = server.read(&in_file[0].path)?;
            let names: Result<Vec<_>, _> = in_file.iter().map(|place| place.range_in(&source)).collect();
            Ok(self.describe(&source, &names?, Confidence::Semantic))
        });
        for in_file in described {
            symbols.extend(in_file?);
        }
        if !places.withheld.is_empty() {
            let number = count(places.withheld.len(), "place");
            coverage.warn(format!("Not shown: {number} outside the workspace, as in a library, or in private files."));
        }
        Ok(SymbolMatches { symbols, total: within.len(), coverage })
    }

    fn on_page<'i, T>(&self, items: &'i [T]) -> &'i [T] {
        &items[self.lookup.page.start.min(items.len())..self.lookup.page.end.min(items.len())]
    }

    fn describe(&self, source: &Source, names: &[Range<usize>], confidence: Confidence) -> Vec<Symbol> {
        describe_names(&self.call.analysis(), &source.file, names, self.lookup, confidence)
    }
}

fn unknown(server: &mut Conversation<'_>, target: &Target) -> ToolError {
    let mut reason = format!("{} does not know which `{}` that is", server.server_name(), target.name);
    for warning in server.take_warnings() {
        reason += &format!("; {warning}");
    }
    ServerError::NoServer(reason).into()
}
