//! Listing and reading.

use std::io::Read;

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
    hash::ContentHash,
    text::{Charset, LineEnding},
    workspace::{EntryKind, FileError, Glob, MAX_READ_BYTES, WalkOptions, Workspace, WorkspacePath},
};

const MAX_IMAGE_BYTES: u64 = 4 * 1024 * 1024;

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
            unreadable_entries: walk.passed.unreadable.len(),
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
