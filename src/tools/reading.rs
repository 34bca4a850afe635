//! read_file.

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
    page::{Page, Show, count, short_hash},
    profile::Profile,
    schema::{PathText, number},
};
use crate::{
    error_code::ErrorCode,
    hash::ContentHash,
    history::Image,
    text::{Charset, LineEnding},
    workspace::{FileError, MAX_READ_BYTES, Workspace, WorkspacePath},
};

const MAX_IMAGE_BYTES: u64 = 4 * 1024 * 1024;
const MAX_LINES: usize = 1000;
/// What a file of several leaves for each that follows it: enough for its first lines, or its error.
const RESERVED_CHARS: usize = 1000;

/// Read numbered lines of text files, 200 by default, with the sha256 that edits need. The "N: " prefix is not part of
/// the text. PNG, JPEG, GIF and WebP come back as images.
#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    path: Option<PathText>,
    /// Several at once. Each may end in its lines, as in a.py:40-90.
    #[schemars(length(max = 20))]
    paths: Option<Vec<PathText>>,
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
#[serde(untagged)]
pub enum Pages {
    One(FilePage),
    Several { files: Vec<Attempt> },
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Attempt {
    Read(FilePage),
    Failed { path: String, error: ToolError },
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
    #[serde(skip)]
    true_lines: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cut_lines: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const PROFILE: Profile = Profile::READ;
    type Output = Pages;

    fn respell(given: &mut Map<String, Value>) {
        line_arguments::respell(given);
    }

    fn run(self, call: &mut Call<'_>) -> Result<Pages, ToolError> {
        if self.tail_lines.is_some() && self.start_line > 1 {
            return Err(ToolError::invalid_argument("give `start_line` or `tail_lines`, not both"));
        }
        match (&self.path, self.paths.as_deref().unwrap_or_default()) {
            (None, []) => Err(ToolError::invalid_argument("read_file needs `path` or `paths`")),
            (Some(path), []) => {
                let (page, image) = self.read(call.workspace, path, PAGE_CHARS)?;
                call.image = image;
                Ok(Pages::One(page))
            }
            (first, rest) => {
                Ok(Pages::Several { files: self.read_several(call, &Vec::from_iter(first.iter().chain(rest))) })
            }
        }
    }
}

impl ReadFile {
    fn read_several(&self, call: &Call<'_>, paths: &[&PathText]) -> Vec<Attempt> {
        let (mut attempts, mut room) = (Vec::new(), PAGE_CHARS);
        for (index, path) in paths.iter().enumerate() {
            let share = room.saturating_sub(RESERVED_CHARS * (paths.len() - index - 1)).max(RESERVED_CHARS / 2);
            let read = match self.read(call.workspace, path, share) {
                Ok((_, Some(_))) => {
                    Err(ToolError::new(ErrorCode::BinaryFile, "it is an image; pass it alone, as `path`"))
                }
                read => read,
            };
            let attempt = match read {
                Ok((page, _)) => Attempt::Read(page),
                Err(error) => Attempt::Failed { path: path.echo(), error: error.masked(&call.services.redactor) },
            };
            room = room.saturating_sub(budget::serialized_chars(&attempt));
            attempts.push(attempt);
        }
        attempts
    }

    /// `room` is in characters of JSON.
    fn read(
        &self,
        workspace: &Workspace,
        given: &PathText,
        room: usize,
    ) -> Result<(FilePage, Option<Image>), ToolError> {
        let (mut given, mut tail_lines) = (given.clone(), self.tail_lines);
        let start_column = self.start_column.unwrap_or(1);
        let mut selection = Selection { start_line: self.start_line, start_column, max_lines: self.max_lines, room };
        let exists =
            |name: &str| workspace.resolve(name).is_ok_and(|path| matches!(workspace.kind(&path), Ok(Some(_))));
        if let Some((name, first, last)) = line_arguments::split_range(&given).filter(|_| !exists(&given)) {
            selection.start_line = first;
            selection.max_lines = last.map_or(self.max_lines, |last| (last - first + 1).min(MAX_LINES));
            (given, tail_lines) = (PathText(name.to_owned()), None);
        }
        let path = workspace.resolve(&given)?;
        let (file, metadata) = workspace.open_file(&path, MAX_READ_BYTES)?;
        let page = match tail_lines {
            Some(count) => line_page::read_tail(file, metadata.len(), self.encoding, count, room),
            None => line_page::read(file, metadata.len(), self.encoding, selection),
        };
        match page.map_err(FileError::io(path.as_str())) {
            Ok(page) => Ok((FilePage::of_text(given.echo(), page), None)),
            Err(error @ FileError::Text(_)) => {
                let image = read_image(workspace, &path)?.ok_or(error)?;
                Ok((FilePage::of_image(given.echo(), &image), Some(image)))
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl FilePage {
    fn of_text(path: String, page: line_page::Page) -> Self {
        let hint = |(line, column): &(usize, usize)| {
            format!("For the rest of line {line}, pass start_line {line} and start_column {column}.")
        };
        Self {
            path,
            sha256: page.sha256,
            total_lines: page.total_lines,
            content: page.content,
            next_line: page.next_line,
            has_more: page.next_line <= page.total_lines,
            text: Some(TextFacts {
                encoding: page.charset.to_string(),
                line_ending: page.line_ending,
                true_lines: page.true_lines,
                cut_lines: page.cuts.iter().map(|(line, _)| *line).collect(),
                hint: page.cuts.first().map(hint),
            }),
            mime_type: None,
        }
    }

    fn of_image(path: String, image: &Image) -> Self {
        Self {
            path,
            sha256: ContentHash::of(&image.bytes),
            total_lines: 0,
            content: String::new(),
            next_line: 1,
            has_more: false,
            text: None,
            mime_type: Some(image.mime_type.clone()),
        }
    }
}

impl Show for Pages {
    fn show(&self, page: &mut Page) {
        let files = match self {
            Self::One(file) => return file.show(page),
            Self::Several { files } => files,
        };
        for attempt in files {
            match attempt {
                Attempt::Read(file) => file.show(page),
                Attempt::Failed { path, error } => {
                    page.heading(path);
                    page.warn(error);
                }
            }
        }
    }
}

impl Show for FilePage {
    fn show(&self, page: &mut Page) {
        let sha256 = short_hash(self.sha256);
        let Some(text) = &self.text else {
            return page.heading(format!(
                "{}, {}, sha256 {sha256}",
                self.path,
                self.mime_type.as_deref().unwrap_or_default()
            ));
        };
        let mut heading = format!("{}, {}, sha256 {sha256}", self.path, count(text.true_lines, "line"));
        match text.line_ending {
            LineEnding::Crlf => heading += ", CRLF",
            LineEnding::Mixed => heading += ", LF and CRLF",
            LineEnding::Lf | LineEnding::None => {}
        }
        if text.encoding != Charset::default().to_string() {
            heading += &format!(", {}", text.encoding);
        }
        if text.true_lines == self.total_lines && !self.has_more {
            heading += ", no final newline";
        }
        page.heading(heading);
        let line_after_the_end = format!("{}: ", text.true_lines + 1);
        let (before_last, last) = self.content.rsplit_once('\n').unwrap_or(("", &self.content));
        let lines = if last == line_after_the_end { before_last } else { &self.content };
        page.numbered(lines);
        if lines.is_empty() && text.true_lines > 0 {
            page.warn("The file ends before that line.");
        }
        if let Some(hint) = &text.hint {
            let cut: Vec<_> = text.cut_lines.iter().map(ToString::to_string).collect();
            page.warn(format!("Cut lines: {}. {hint}", cut.join(", ")));
        }
        if self.next_line <= text.true_lines {
            page.next(format!("more from start_line {}", self.next_line));
        }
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
