//! The part of patching that touches no file: from a patch's text and a file's text to the file's new text. It never
//! guesses and never drops a line.

mod apply;
mod envelope;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod locate;
#[cfg(test)]
mod tests;
mod unified;

pub use apply::apply;

use onputer_base::error_code::{Coded, ErrorCode};

const MAX_FILES: usize = 500;
/// A parsed line takes some 70 bytes however short it is, so the limit on a request's size bounds too little.
const MAX_LINES: usize = 500_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("patch line {line}: {problem}; nothing was written")]
    InvalidPatch { line: usize, problem: String },
    #[error("the patch changes {0} files, and the limit is {MAX_FILES}; split it")]
    PatchTooLarge(usize),
    #[error("the patch has more than {MAX_LINES} lines; split it")]
    TooManyLines,
    #[error("{place} does not match, and nothing was written. {explanation}")]
    HunkMismatch { place: String, explanation: String },
    #[error(
        "{place} fits in more than one place (lines {lines}); add context lines, or the right line number; \
         nothing was written"
    )]
    HunkAmbiguous { place: String, lines: String },
    #[error("{0} needs too long a search in this repetitive file; give each hunk its right line number")]
    PatchTooCostly(String),
}

impl Coded for PatchError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::InvalidPatch { .. } => ErrorCode::InvalidPatch,
            Self::PatchTooLarge(_) | Self::TooManyLines => ErrorCode::PatchTooLarge,
            Self::HunkMismatch { .. } => ErrorCode::HunkMismatch,
            Self::HunkAmbiguous { .. } => ErrorCode::HunkAmbiguous,
            Self::PatchTooCostly(_) => ErrorCode::PatchTooCostly,
        }
    }
}

#[derive(Debug)]
pub struct Patch<'a> {
    pub files: Vec<FilePatch<'a>>,
}

#[derive(Debug, Default)]
pub struct FilePatch<'a> {
    /// The file's name before the patch, or `None` for a creation.
    pub old: Option<String>,
    /// The file's name after the patch, or `None` for a deletion.
    pub new: Option<String>,
    pub executable: Option<bool>,
    /// Whether this is a deletion that need not spell out the lines that it deletes, as with `*** Delete File`.
    pub deletes_unseen: bool,
    pub hunks: Vec<Hunk<'a>>,
    /// For a creation, the deletion of the same name that came before it.
    pub deletion: Option<Box<FilePatch<'a>>>,
    /// Whether a creation may replace a file. `*** Add File` is also how a file is rewritten, while a diff from
    /// `/dev/null` claims that there is none.
    pub may_replace: bool,
}

#[derive(Debug, Default)]
pub struct Hunk<'a> {
    patch_line: usize,
    /// The old line number in the header.
    start: Option<usize>,
    /// Whether the header's counts were right. If not, its line number is likely made up too.
    is_counted: bool,
    /// Lines that come before the hunk, outermost first.
    anchors: Vec<&'a str>,
    is_at_end: bool,
    lines: Vec<Line<'a>>,
}

#[derive(Clone, Copy, Debug)]
struct Line<'a> {
    kind: Kind,
    text: &'a str,
    /// LF, CRLF, or nothing if a `\ No newline` marker follows.
    ending: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Context,
    Removed,
    Added,
}

impl<'a> Patch<'a> {
    pub fn parse(text: &'a str) -> Result<Self, PatchError> {
        if text.split_terminator('\n').nth(MAX_LINES).is_some() {
            return Err(PatchError::TooManyLines);
        }
        let mut lines: Vec<_> = text.strip_prefix('\u{feff}').unwrap_or(text).split_terminator('\n').collect();
        envelope::unindent(&mut lines);
        // The first marker decides the dialect, since the other dialect's markers may well occur later as content.
        let first = lines.iter().position(|line| envelope::is_marker(line) || unified::is_marker(line));
        let files = match first {
            Some(first) if envelope::is_marker(lines[first]) => envelope::parse(&lines, first)?,
            _ => unified::parse(&lines)?,
        };
        match files.len() {
            0 => {
                Err(invalid(0, "no file is named; start with `--- a/path` and `+++ b/path`, or with `*** Begin Patch`"))
            }
            count if count > MAX_FILES => Err(PatchError::PatchTooLarge(count)),
            _ => Ok(Self { files: join_replacements(files) }),
        }
    }

    /// The old name and the new name of each file.
    pub fn into_names(self) -> Vec<String> {
        self.files.into_iter().flat_map(|file| [file.old, file.new]).flatten().collect()
    }
}

/// Makes one section of a deletion and a later creation of the same name.
fn join_replacements(sections: Vec<FilePatch<'_>>) -> Vec<FilePatch<'_>> {
    let mut files: Vec<FilePatch<'_>> = Vec::new();
    for mut section in sections {
        let is_its_deletion = |earlier: &FilePatch<'_>| earlier.new.is_none() && earlier.old == section.new;
        if section.old.is_none()
            && let Some(at) = files.iter().position(is_its_deletion)
        {
            section.deletion = Some(files.remove(at).into());
        }
        files.push(section);
    }
    files
}

impl FilePatch<'_> {
    /// The destination, or for a deletion the source.
    pub fn path(&self) -> &str {
        self.new.as_deref().or(self.old.as_deref()).unwrap_or_default()
    }

    /// How many lines the patch adds, and how many it removes.
    pub fn counts(&self) -> (usize, usize) {
        let count = |kind| self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind).count();
        (count(Kind::Added), count(Kind::Removed))
    }

    /// Whether the patch only adds lines to an empty file, which is how some models write a creation.
    pub fn starts_from_nothing(&self) -> bool {
        matches!(&self.hunks[..], [hunk] if hunk.start == Some(0) && hunk.old_lines().next().is_none())
    }

    /// Whether the old text is quoted with its byte-order mark, as Git quotes it.
    pub fn quotes_bom(&self) -> bool {
        self.hunks
            .first()
            .and_then(|hunk| hunk.old_lines().next())
            .is_some_and(|line| line.text.starts_with('\u{feff}'))
    }

    fn check(self, index: usize) -> Result<Self, PatchError> {
        let is_idle = self.old == self.new && self.hunks.is_empty() && self.executable.is_none();
        if is_idle {
            return Err(invalid(index, format!("{} has no hunk; put `@@` before its changed lines", self.path())));
        }
        if self.old.is_none() && self.new.is_none() {
            return Err(invalid(index, "both names are /dev/null"));
        }
        match self.hunks.iter().find(|hunk| hunk.lines.is_empty()) {
            Some(hunk) => {
                Err(invalid(hunk.patch_line - 1, "the hunk has no lines; each must start with a space, + or -"))
            }
            None => Ok(self),
        }
    }
}

impl<'a> Hunk<'a> {
    fn old_lines(&self) -> impl DoubleEndedIterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.kind != Kind::Added)
    }

    /// Takes the body: lines that start with a space, `+`, `-` or `\`, and empty ones, which are blank context.
    fn read_body(
        &mut self,
        lines: &[&'a str],
        body: std::ops::Range<usize>,
        is_new_file: bool,
    ) -> Result<(), PatchError> {
        // After a line that is marked as having no newline, its side of the file can have no more lines.
        let mut old_is_over = false;
        let mut new_is_over = false;
        for index in body {
            let (line, ending) = match lines[index].strip_suffix('\r') {
                Some(line) => (line, "\r\n"),
                None => (lines[index], "\n"),
            };
            let kind = match line.bytes().next() {
                Some(b'\\') => {
                    let Some(last) = self.lines.last_mut().filter(|last| !last.ending.is_empty()) else {
                        return Err(invalid(index, "`\\ No newline` must follow a line of the hunk"));
                    };
                    // A CR at the end of the marked line is content, unless the whole patch was saved with CRLF.
                    if ending == "\n" {
                        last.text = lines[index - 1].get(1..).unwrap_or_default();
                    }
                    last.ending = "";
                    old_is_over |= last.kind != Kind::Added;
                    new_is_over |= last.kind != Kind::Removed;
                    continue;
                }
                Some(b'+') => Kind::Added,
                Some(b'-') => Kind::Removed,
                None if is_new_file => Kind::Added,
                _ => Kind::Context,
            };
            if (old_is_over && kind != Kind::Added) || (new_is_over && kind != Kind::Removed) {
                return Err(invalid(index, "a line follows the one marked `\\ No newline at end of file`"));
            }
            self.lines.push(Line { kind, text: line.get(1..).unwrap_or_default(), ending });
        }
        self.is_at_end |= old_is_over || new_is_over;
        Ok(())
    }
}

/// The text of `@@ class Name`, which names a line above the hunk.
fn anchor(header: &str) -> Option<&str> {
    let text = header.trim().trim_start_matches("@@");
    let text = text.trim_start().strip_prefix("... @@").unwrap_or(text).trim_end_matches("@@").trim();
    if text.is_empty() || text == "..." { None } else { Some(text) }
}

fn is_body(line: &str) -> bool {
    is_empty(line) || line.starts_with([' ', '+', '-']) || line.starts_with("\\ ")
}

fn is_empty(line: &str) -> bool {
    line.is_empty() || line == "\r"
}

fn invalid(index: usize, problem: impl Into<String>) -> PatchError {
    PatchError::InvalidPatch { line: index + 1, problem: problem.into() }
}

fn stray(lines: &[&str], index: usize) -> PatchError {
    let line = onputer_base::text::first_chars(lines[index].trim_end(), 80);
    invalid(
        index,
        format!("{line:?} belongs to no hunk; a hunk follows `@@`, and each of its lines starts with a space, + or -"),
    )
}

fn checked_name(name: &str, index: usize) -> Result<String, PatchError> {
    let name = name.replace('\\', "/");
    let name = name.strip_prefix("./").unwrap_or(&name);
    let has_drive = matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if has_drive
        || name.len() > 4096
        || name.contains(char::is_control)
        || name.split('/').any(|part| matches!(part, "" | "." | ".."))
    {
        let name = onputer_base::text::first_chars(name, 200);
        return Err(invalid(index, format!("{name:?} is not a plain path relative to the workspace root")));
    }
    Ok(name.to_owned())
}
