//! Listing, reading and searching.

use std::{collections::BTreeMap, io::Read, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    budget::{self, PAGE_CHARS},
    call::{Call, Tool},
    error::ToolError,
    line_arguments,
    line_page::{self, Selection},
    profile::Profile,
    schema::{PathText, number},
};
use crate::history::Image;
use crate::{
    error_code::Coded,
    hash::ContentHash,
    text::{Charset, LineEnding},
    workspace::{
        EntryKind, FileError, Glob, MAX_READ_BYTES, WalkOptions, Workspace, WorkspacePath,
        search::{self, LineMatch, Pattern},
    },
};

const MAX_IMAGE_BYTES: u64 = 4 * 1024 * 1024;
const MATCH_LINE_CHARS: usize = 500;
const SKIPPED_PATHS_CHARS: usize = 1000;

/// List files and folders, in path order. Follows .gitignore; links and private files are left out.
#[derive(Deserialize, JsonSchema)]
pub struct ListFiles {
    #[serde(default)]
    path: PathText,
    #[serde(default = "number::<2>")]
    #[schemars(range(min = 1, max = 100))]
    depth: usize,
    #[serde(default)]
    offset: usize,
    #[serde(default = "number::<100>")]
    #[schemars(range(min = 1, max = 500))]
    limit: usize,
    /// Like *.rs, within depth, or src/**/*.{ts,tsx}, at any depth.
    #[schemars(length(min = 1, max = 1000))]
    glob: Option<String>,
    #[serde(default)]
    include_ignored: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    entries: Vec<ListedEntry>,
    next_offset: usize,
    has_more: bool,
    scan_truncated: bool,
    ignored_entries: usize,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    folders_below_depth: usize,
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    unreadable_entries: usize,
}

#[derive(Serialize, JsonSchema)]
struct ListedEntry {
    path: String,
    #[serde(rename = "type")]
    kind: EntryKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

impl Tool for ListFiles {
    const NAME: &'static str = "list_files";
    const PROFILE: Profile = Profile::READ;
    type Output = Listing;

    fn run(self, call: &mut Call<'_>) -> Result<Listing, ToolError> {
        let glob = self.glob.as_deref().map(Glob::new).transpose()?;
        let options = WalkOptions {
            depth: Some(self.depth).filter(|_| self.glob.as_ref().is_none_or(|glob| !glob.contains("**"))),
            glob,
            include_ignored: self.include_ignored,
            deadline: Some(call.deadline),
        };
        let mut walk = call.workspace.walk(&call.workspace.resolve_folder(&self.path)?, options)?;
        let found = walk.by_ref().skip(self.offset).take(self.limit + 1);
        let found: Vec<_> = found
            .map(|entry| ListedEntry { path: entry.path.to_string(), kind: entry.kind, bytes: entry.bytes() })
            .collect();
        let (entries, has_more) = budget::page(found, self.limit, PAGE_CHARS);
        Ok(Listing {
            next_offset: self.offset + entries.len(),
            entries,
            has_more,
            scan_truncated: !has_more && !walk.is_finished(),
            ignored_entries: walk.passed.ignored,
            // Without a glob the folders themselves are listed, which says as much.
            folders_below_depth: if self.glob.is_some() { walk.passed.too_deep } else { 0 },
            unreadable_entries: walk.passed.unreadable,
        })
    }
}

/// Read numbered lines of a text file, with the sha256 that edits need. The "N: " prefix is not part of the text.
/// PNG, JPEG, GIF and WebP come back as images.
#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: PathText,
    #[serde(default = "number::<1>")]
    #[schemars(range(min = 1))]
    start_line: usize,
    #[serde(default = "number::<200>")]
    #[schemars(range(min = 1, max = 1000))]
    max_lines: usize,
    /// Read the last N lines instead.
    #[schemars(range(min = 1, max = 1000))]
    tail_lines: Option<usize>,
    /// To go on in a cut line.
    #[schemars(range(min = 1))]
    start_column: Option<usize>,
    /// Such as euc-kr, if not UTF-8 or marked by a BOM.
    encoding: Option<Charset>,
}

#[derive(Serialize, JsonSchema)]
pub struct FilePage {
    path: String,
    sha256: ContentHash,
    total_lines: usize,
    content: String,
    next_line: usize,
    has_more: bool,
    #[serde(flatten)]
    text: Option<TextFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mime_type: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct TextFacts {
    encoding: String,
    line_ending: LineEnding,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cut_lines: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const PROFILE: Profile = Profile::READ;
    type Output = FilePage;

    fn respell(given: &mut Map<String, Value>) {
        line_arguments::respell(given);
    }

    fn run(self, call: &mut Call<'_>) -> Result<FilePage, ToolError> {
        if self.tail_lines.is_some() && self.start_line > 1 {
            return Err(ToolError::invalid_argument("give `start_line` or `tail_lines`, not both"));
        }
        let path = call.workspace.resolve(&self.path)?;
        let (file, metadata) = call.workspace.open_file(&path, MAX_READ_BYTES)?;
        let selection = Selection {
            start_line: self.start_line,
            start_column: self.start_column.unwrap_or(1),
            max_lines: self.max_lines,
        };
        let page = match self.tail_lines {
            Some(count) => line_page::read_tail(file, metadata.len(), self.encoding, count),
            None => line_page::read(file, metadata.len(), self.encoding, selection),
        };
        let page = match page.map_err(FileError::io(path.as_str())) {
            Err(error @ FileError::Text(_)) => {
                let image = read_image(call.workspace, &path)?.ok_or(error)?;
                let (sha256, mime_type) = (ContentHash::of(&image.bytes), Some(image.mime_type.clone()));
                call.image = Some(image);
                let (path, content) = (self.path.echo(), String::new());
                return Ok(FilePage {
                    path,
                    sha256,
                    total_lines: 0,
                    content,
                    next_line: 1,
                    has_more: false,
                    text: None,
                    mime_type,
                });
            }
            page => page?,
        };
        let hint = |(line, column): &(usize, usize)| {
            format!("For the rest of line {line}, pass start_line {line} and start_column {column}.")
        };
        Ok(FilePage {
            path: self.path.echo(),
            sha256: page.sha256,
            total_lines: page.total_lines,
            content: page.content,
            next_line: page.next_line,
            has_more: page.next_line <= page.total_lines,
            text: Some(TextFacts {
                encoding: page.charset.to_string(),
                line_ending: page.line_ending,
                cut_lines: page.cuts.iter().map(|(line, _)| *line).collect(),
                hint: page.cuts.first().map(hint),
            }),
            mime_type: None,
        })
    }
}

fn read_image(workspace: &Workspace, path: &WorkspacePath) -> Result<Option<Image>, FileError> {
    let mut start = Vec::new();
    workspace
        .open_file(path, MAX_READ_BYTES)?
        .0
        .take(12)
        .read_to_end(&mut start)
        .map_err(FileError::io(path.as_str()))?;
    let mime_type = match start[..] {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P'] => "image/webp",
        _ => return Ok(None),
    };
    Ok(Some(Image { mime_type: mime_type.to_owned(), bytes: workspace.read(path, MAX_IMAGE_BYTES)?.bytes }))
}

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
    /// Adds `hashes`, ready for apply_patch.
    #[serde(default)]
    with_hashes: bool,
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
    skipped_files: usize,
    ignored_entries: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped_paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hashes: Option<BTreeMap<String, ContentHash>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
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
                    .filter(|entry| pattern.matches_path(&entry.path))
                    .skip(offset)
                    .take(limit + 1)
                    .map(|entry| (entry.path, entry.kind))
                    .collect();
                let hashed = entries.iter().filter(|_| with_hashes && Instant::now() < deadline);
                found.hashes.extend(hashed.filter_map(|(path, _)| Some((path.clone(), workspace.hash(path).ok()?))));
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
        let skipped_files = found.binary_files + found.unreadable.len() + walk.passed.unreadable;
        let skipped = found.unreadable.iter().map(|(path, error)| format!("{path} ({})", error.code().as_str()));
        let may_be_a_pattern = matches.is_empty() && !self.regex && self.query.contains(['|', '*', '\\']);
        Ok(Matches {
            hint: may_be_a_pattern.then_some("The query was taken literally; for a pattern, use `regex` or `glob`."),
            next_offset: offset + matches.len(),
            matches,
            has_more,
            scan_truncated: has_more || !walk.is_finished(),
            skipped_files,
            ignored_entries: walk.passed.ignored,
            skipped_paths: budget::take_json(skipped, SKIPPED_PATHS_CHARS).collect(),
            hashes: with_hashes.then_some(hashes),
        })
    }
}
