//! search_files.

use std::{collections::BTreeMap, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    budget::{self, PAGE_CHARS},
    call::{Call, Tool},
    error::ToolError,
    profile::Profile,
    schema::{PathText, number},
    skipped::Skipped,
};
use crate::{
    error_code::ErrorCode,
    hash::ContentHash,
    text::Charset,
    workspace::{
        EntryKind, Glob, MAX_WRITE_BYTES, WalkOptions,
        search::{self, LineMatch, Pattern},
    },
};

const MATCH_LINE_CHARS: usize = 500;

/// Search the lines of every text file under a path, or with mode "name" the paths themselves. Follows .gitignore.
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
    /// Of files that are not UTF-8, such as euc-kr.
    encoding: Option<Charset>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SearchMode {
    #[default]
    Content,
    Name,
}

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    matches: Vec<Match>,
    has_more: bool,
    next_offset: usize,
    scan_truncated: bool,
    #[serde(flatten)]
    skipped: Skipped,
    ignored_entries: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    hashes: Option<BTreeMap<String, ContentHash>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Match {
    path: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<EntryKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    before: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    after: Vec<String>,
}

impl Tool for SearchFiles {
    const NAME: &'static str = "search_files";
    const PROFILE: Profile = Profile::READ;
    type Output = Matches;

    fn run(self, call: &mut Call<'_>) -> Result<Matches, ToolError> {
        let Self { offset, limit, context_lines, with_hashes, include_ignored, .. } = self;
        let (workspace, deadline) = (call.workspace, call.deadline);
        let (start, glob) = (workspace.resolve(&self.path)?, self.glob.as_deref().map(Glob::new).transpose()?);
        let mut walk =
            workspace.walk(&start, WalkOptions { depth: None, glob, include_ignored, deadline: Some(deadline) })?;
        let mut found = search::Found::default();
        let matches: Vec<_> = match self.mode {
            SearchMode::Content => {
                let pattern = &Pattern::new(&self.query, self.regex, self.case_sensitive)?;
                found = workspace.search(
                    &mut walk,
                    search::Request {
                        pattern,
                        charset: self.encoding,
                        insists: workspace.kind(&start)? == Some(EntryKind::File),
                        context_lines,
                        line_chars: MATCH_LINE_CHARS,
                        with_hashes,
                        offset,
                        count: limit + 1,
                        deadline,
                    },
                );
                let line = |LineMatch { path, line, text, before, after }| Match {
                    path: path.to_string(),
                    kind: None,
                    line: Some(line),
                    text: Some(text),
                    before,
                    after,
                };
                found.matches.drain(..).map(line).collect()
            }
            SearchMode::Name => {
                let pattern = Pattern::for_paths(&self.query, self.regex, self.case_sensitive)?;
                let entries: Vec<_> = walk
                    .by_ref()
                    .filter(|entry| pattern.matches_path(entry.path.as_str()))
                    .skip(offset)
                    .take(limit + 1)
                    .map(|entry| (entry.path, entry.kind))
                    .collect();
                walk.passed.links.retain(|link| pattern.matches_path(link));
                let hashed = entries.iter().filter(|_| with_hashes && Instant::now() < deadline);
                found.hashes.extend(
                    hashed.filter_map(|(path, _)| Some((path.clone(), workspace.hash(path, MAX_WRITE_BYTES).ok()?))),
                );
                entries
                    .iter()
                    .map(|(path, kind)| Match { path: path.to_string(), kind: Some(*kind), ..Match::default() })
                    .collect()
            }
        };
        let mut hashes: BTreeMap<_, _> = found.hashes.iter().map(|(path, hash)| (path.to_string(), *hash)).collect();
        let (matches, has_more) =
            budget::page(matches, limit, PAGE_CHARS.saturating_sub(budget::serialized_chars(&hashes)));
        hashes.retain(|path, _| matches.iter().any(|shown| shown.path == *path));
        let mut skipped: Vec<_> = found.skipped.iter().map(|(path, reason)| (path.to_string(), *reason)).collect();
        skipped.extend(walk.passed.unreadable.drain(..).map(|path| (path, ErrorCode::IoError)));
        skipped.extend(walk.passed.links.drain(..).map(|path| (path, ErrorCode::LinkRefused)));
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
            scan_truncated: has_more || !walk.is_finished(),
            skipped,
            ignored_entries: walk.passed.ignored,
            hashes: with_hashes.then_some(hashes),
        })
    }
}
