//! The `search_files` tool.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_base::text::Charset;
use onputer_workspace::search::{self, Excerpt, LineMatch, Pattern, count_matches, find_lines};
use onputer_workspace::{EntryKind, Glob, MAX_WRITE_BYTES, Walk, WalkOptions, WorkspacePath};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::skipped_files::Skipped;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, count, short_hash};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Profile, Tool, ToolError};

const MATCH_LINE_CHARS: usize = 500;
/// No document is read in the last part of a search's time, so that the walk can end and name those that remain.
const TIME_AFTER_DOCUMENTS: Duration = Duration::from_secs(5);

/// Search the lines of every text file and document under a path, ignoring case by default. Mode "files" gives only each file's
/// count, and "name" searches the paths themselves. Follows .gitignore.
#[derive(Deserialize, JsonSchema)]
pub struct SearchFiles {
    #[serde(default)]
    path: PathText,
    /// Literal text, unless `regex`.
    #[schemars(length(min = 1, max = 2000))]
    query: String,
    #[serde(default)]
    mode: SearchMode,
    #[serde(default)]
    case_sensitive: bool,
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<50>")]
    #[schemars(range(min = 1, max = 200))]
    limit: usize,
    #[serde(default)]
    regex: bool,
    /// Like *.py or !*.test.ts.
    #[schemars(length(min = 1, max = 1000))]
    glob: Option<String>,
    #[serde(default)]
    #[schemars(range(max = 20))]
    context_lines: usize,
    #[serde(default)]
    include_ignored: bool,
    /// Adds `hashes`, ready for a patch.
    #[serde(default)]
    with_hashes: bool,
    /// Of all files without a BOM, such as euc-kr.
    encoding: Option<Charset>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SearchMode {
    #[default]
    Content,
    Name,
    Files,
}

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    matches: Vec<Match>,
    has_more: bool,
    next_offset: usize,
    scan_truncated: bool,
    /// The totals are given only in mode "files".
    #[serde(flatten)]
    totals: Option<Totals>,
    #[serde(flatten)]
    skipped: Skipped,
    ignored_entries: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    hashes: Option<BTreeMap<String, ContentHash>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Totals {
    total_files: usize,
    total_matches: usize,
}

#[derive(Default, Serialize, JsonSchema)]
struct Match {
    path: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<EntryKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    /// In a document: its page, slide or sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<usize>,
    /// How many lines of the file match.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    text: Option<Excerpt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    before: Vec<Excerpt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    after: Vec<Excerpt>,
}

impl Match {
    fn of_line(LineMatch { path, line, part, row, text, before, after }: LineMatch) -> Self {
        Self {
            path: path.to_string(),
            line: Some(line),
            location: part,
            row,
            text: Some(text),
            before,
            after,
            ..Self::default()
        }
    }
}

impl Tool for SearchFiles {
    const NAME: &'static str = "search_files";
    const PROFILE: Profile = Profile::READ;
    type Output = Matches;

    fn run(self, call: &mut Call<'_>) -> Result<Matches, ToolError> {
        let Self { offset, limit, with_hashes, include_ignored, .. } = self;
        let start = call.workspace.resolve(&self.path)?;
        let glob = self.glob.as_deref().map(Glob::new).transpose()?;
        let options =
            WalkOptions { marks_ignored: false, depth: None, glob, include_ignored, deadline: Some(call.deadline) };
        let mut walk = Walk::new(call.workspace, &start, options)?;
        let Hits { matches, found, totals } = match self.mode {
            SearchMode::Content | SearchMode::Files => self.in_contents(call, &start, &mut walk)?,
            SearchMode::Name => self.in_names(call, &mut walk)?,
        };
        let mut hashes: BTreeMap<_, _> = found.hashes.iter().map(|(path, hash)| (path.to_string(), *hash)).collect();
        let (matches, has_more) =
            budget::page(matches, limit, PAGE_BYTES.saturating_sub(budget::serialized_bytes(&hashes)));
        hashes.retain(|path, _| matches.iter().any(|shown| shown.path == *path));
        let mut skipped: Vec<_> = found.skipped.iter().map(|(path, reason)| (path.to_string(), *reason)).collect();
        skipped.extend(walk.skipped.unreadable.drain(..).map(|path| (path, ErrorCode::IoError)));
        skipped.extend(walk.skipped.links.drain(..).map(|path| (path, ErrorCode::LinkRefused)));
        let (skipped, mut hints) = Skipped::report(skipped);
        if found.has_undecoded_match && self.encoding.is_none() && hints.is_empty() {
            hints.push("Some matches are not UTF-8; pass `encoding`, such as \"euc-kr\", to read them.");
        }
        if matches.is_empty() && !self.regex && self.query.contains(['|', '*', '\\']) {
            hints.push("The query was taken literally; for a pattern, use `regex` or `glob`.");
        }
        Ok(Matches {
            hint: if hints.is_empty() { None } else { Some(hints.join(" ")) },
            next_offset: offset + matches.len(),
            matches,
            has_more,
            scan_truncated: (has_more && totals.is_none()) || !walk.is_finished() || skipped.has_unread_documents(),
            totals,
            skipped,
            ignored_entries: walk.skipped.ignored,
            hashes: if with_hashes { Some(hashes) } else { None },
        })
    }
}

impl Show for Matches {
    fn show(&self, page: &mut Page) {
        if self.matches.is_empty() {
            page.none("matches", self.next_offset);
        } else if let Some(Totals { total_files, total_matches }) = self.totals {
            page.line(format!("found {} in {}", count(total_matches, "line"), count(total_files, "file")));
        }
        let hash = |path: &str| match self.hashes.as_ref().and_then(|hashes| hashes.get(path)) {
            Some(hash) => format!(" sha256 {}", short_hash(*hash)),
            None => String::new(),
        };
        let (lines, files): (Vec<_>, Vec<_>) = self.matches.iter().partition(|found| found.line.is_some());
        page.by_folder(files.iter().map(|file| match (file.count, file.kind) {
            (Some(count), _) => (file.path.as_str(), format!(" ({count}){}", hash(&file.path))),
            (None, Some(EntryKind::Directory)) => (file.path.as_str(), "/".to_owned()),
            (None, _) => (file.path.as_str(), hash(&file.path)),
        }));
        for in_file in lines.chunk_by(|left, right| left.path == right.path) {
            let path = &in_file[0].path;
            page.heading(if self.hashes.is_some() { format!("{path},{}", hash(path)) } else { path.clone() });
            for in_part in in_file.chunk_by(|left, right| left.location == right.location) {
                if let Some(location) = &in_part[0].location {
                    page.line(format!("in {location}"));
                }
                show_lines(page, in_part);
            }
        }
        self.skipped.show(page);
        if self.ignored_entries > 0 {
            page.warn(format!("{} ignored; see include_ignored", self.ignored_entries));
        }
        if self.scan_truncated && !self.has_more && !self.skipped.has_unread_documents() {
            page.warn("Time ran out before the end; narrow `path` or `glob`.");
        }
        if let Some(hint) = &self.hint {
            page.warn(hint);
        }
        page.more(self.has_more, self.next_offset);
    }
}

/// As grep does: a match has a colon after its number, and a line of context a dash. No line comes twice.
fn show_lines(page: &mut Page, matches: &[&Match]) {
    let mut lines = BTreeMap::new();
    for found in matches {
        let number = found.line.unwrap_or_default();
        let before = (number.saturating_sub(found.before.len() as u64)..).zip(&found.before);
        for (number, text) in before.chain((number + 1..).zip(&found.after)) {
            lines.entry(number).or_insert(("- ".to_owned(), text));
        }
        let row = found.row.map(|row| format!(" (row {row})")).unwrap_or_default();
        if let Some(text) = &found.text {
            lines.insert(number, (row + ": ", text));
        }
    }
    let mut is_any_cut = false;
    for (number, (mark, Excerpt { text, is_start_cut, is_end_cut })) in lines {
        let start = if *is_start_cut { "…" } else { "" };
        let end = if *is_end_cut { "…" } else { "" };
        page.numbered(&format!("{number}{mark}{start}{text}{end}"));
        is_any_cut |= *is_start_cut || *is_end_cut;
    }
    if is_any_cut {
        page.warn("Lines are cut at a … that starts or ends them.");
    }
}

/// A page of matches, and one more if there is one.
struct Hits {
    matches: Vec<Match>,
    found: search::LineMatches,
    totals: Option<Totals>,
}

impl SearchFiles {
    fn in_contents(&self, call: &Call<'_>, start: &WorkspacePath, walk: &mut Walk<'_>) -> Result<Hits, ToolError> {
        let request = search::SearchRequest {
            pattern: &Pattern::new(&self.query, self.regex, self.case_sensitive)?,
            documents: &call.services.documents.until(call.deadline - TIME_AFTER_DOCUMENTS, self.encoding),
            charset: self.encoding,
            searches_binary_files: call.workspace.kind(start)? == Some(EntryKind::File),
            context_lines: self.context_lines,
            line_chars: MATCH_LINE_CHARS,
            with_hashes: self.with_hashes,
            offset: self.offset,
            count: self.limit + 1,
            deadline: call.deadline,
        };
        if matches!(self.mode, SearchMode::Files) {
            let search::MatchCounts { files, mut found } = count_matches(walk, request);
            let totals = Totals { total_files: files.len(), total_matches: files.iter().map(|(_, count)| count).sum() };
            let page: Vec<_> = files.into_iter().skip(request.offset).take(request.count).collect();
            found.hashes.retain(|path, _| page.iter().any(|(shown, _)| shown == path));
            let file = |(path, count): (WorkspacePath, usize)| Match {
                path: path.to_string(),
                count: Some(count),
                ..Match::default()
            };
            return Ok(Hits { matches: page.into_iter().map(file).collect(), found, totals: Some(totals) });
        }
        let mut found = find_lines(call.workspace, walk, request);
        Ok(Hits { matches: found.matches.drain(..).map(Match::of_line).collect(), found, totals: None })
    }

    fn in_names(&self, call: &Call<'_>, walk: &mut Walk<'_>) -> Result<Hits, ToolError> {
        let pattern = Pattern::for_paths(&self.query, self.regex, self.case_sensitive)?;
        let mut matches = Vec::new();
        let mut found = search::LineMatches::default();
        let matching = walk.by_ref().filter(|entry| pattern.matches_path(entry.path.as_str()));
        for entry in matching.skip(self.offset).take(self.limit + 1) {
            if self.with_hashes
                && Instant::now() < call.deadline
                && !entry.is_unnamed_placeholder()
                && let Ok(hash) = call.workspace.hash(&entry.path, MAX_WRITE_BYTES)
            {
                found.hashes.insert(entry.path.clone(), hash);
            }
            matches.push(Match { path: entry.path.to_string(), kind: Some(entry.kind), ..Match::default() });
        }
        walk.skipped.links.retain(|link| pattern.matches_path(link));
        Ok(Hits { matches, found, totals: None })
    }
}
