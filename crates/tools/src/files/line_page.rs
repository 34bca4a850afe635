//! A page of numbered lines, as read_file gives it.

use std::fmt::Write;
use std::io::{self, Read, Seek};

use onputer_base::hash::ContentHash;
use onputer_base::text::{self, Charset, LineEnding};
use onputer_workspace::lines::{self, Scanned};

use crate::output::budget;

/// The most text that a page holds, not counting its line numbers and escapes.
const TEXT_CHARS: usize = 32_000;
const MAX_LINE_CHARS: usize = 30_000;
/// A longer line is minified code or data, and its start is enough to tell which.
const CUT_LINE_CHARS: usize = 2_000;
/// The room that is allowed, in JSON, for a line's number, the colon after it and the line break.
const NUMBER_BYTES: usize = 14;

#[derive(Clone, Copy, Default)]
pub struct Selection {
    pub start_line: usize,
    /// Where the first line starts, counted in characters from 1.
    pub start_column: usize,
    pub max_lines: usize,
    /// How many bytes the page may take as JSON.
    pub room: usize,
}

pub struct LinePage {
    pub content: String,
    pub first_line: usize,
    pub next_line: usize,
    /// This count includes the empty line after a final newline, as that of onputer 0.3 did.
    pub total_lines: usize,
    /// This count leaves that empty line out.
    pub true_lines: usize,
    pub cuts: Vec<Cut>,
    pub sha256: ContentHash,
    pub charset: Charset,
    pub line_ending: LineEnding,
}

/// A line that is too long to be shown whole.
pub struct Cut {
    pub line: usize,
    /// The column at which its rest starts.
    pub next_column: usize,
}

/// Reads the first `bytes` bytes of a file, and keeps the selected lines.
pub fn read(file: impl Read, bytes: u64, charset: Option<Charset>, selection: Selection) -> io::Result<LinePage> {
    let mut builder = PageBuilder::new(selection);
    let Scanned { sha256, charset, endings, line_ending } =
        lines::scan(file, bytes, charset, |piece, line| builder.feed(piece, line))?;
    let total_lines = endings.count() + 1;
    if builder.next_line == total_lines && !builder.full {
        builder.end_line();
    }
    let PageBuilder { content, next_line, cuts, .. } = builder;
    Ok(LinePage {
        content,
        first_line: selection.start_line,
        next_line,
        total_lines,
        true_lines: endings.lines(),
        cuts,
        sha256,
        charset,
        line_ending,
    })
}

/// The last `count` lines. The empty line after a final newline is not one of them.
pub fn read_tail(
    mut file: impl Read + Seek,
    bytes: u64,
    charset: Option<Charset>,
    count: usize,
    room: usize,
) -> io::Result<LinePage> {
    let last_line = lines::count(&mut file, bytes, charset)?;
    let max_lines = count.min(last_line);
    file.rewind()?;
    let selection = Selection { start_line: last_line + 1 - max_lines, start_column: 1, max_lines, room };
    let mut page = read(file, bytes, charset, selection)?;
    if page.next_line > last_line {
        page.next_line = page.total_lines + 1;
    }
    Ok(page)
}

#[derive(Default)]
struct PageBuilder {
    selection: Selection,
    content: String,
    next_line: usize,
    cuts: Vec<Cut>,
    line: String,
    chars_to_skip: usize,
    chars: usize,
    json_bytes: usize,
    full: bool,
}

impl PageBuilder {
    fn new(selection: Selection) -> Self {
        Self {
            selection,
            next_line: selection.start_line,
            chars_to_skip: selection.start_column - 1,
            ..Self::default()
        }
    }

    /// Takes whole characters that begin in line `line`.
    fn feed(&mut self, mut piece: &[u8], line: usize) {
        if self.full {
            return;
        }
        if line < self.next_line {
            let Some(end) = memchr::memchr_iter(b'\n', piece).nth(self.next_line - line - 1) else { return };
            piece = &piece[end + 1..];
        }
        for part in str::from_utf8(piece).unwrap_or_default().split_inclusive('\n') {
            let text = part.strip_suffix('\n').unwrap_or(part);
            let skipped = text::first_chars(text, self.chars_to_skip);
            self.chars_to_skip -= skipped.chars().count();
            if self.line.len() <= MAX_LINE_CHARS * char::MAX.len_utf8() {
                self.line.push_str(&text[skipped.len()..]);
            }
            if part.ends_with('\n') {
                self.end_line();
            }
            if self.full {
                return;
            }
        }
    }

    fn end_line(&mut self) {
        let is_first = self.next_line == self.selection.start_line;
        let column = if is_first { self.selection.start_column } else { 1 };
        let mut shown =
            budget::fit_json(text::first_chars(&self.line, MAX_LINE_CHARS), self.selection.room - NUMBER_BYTES);
        let is_cut = shown.len() < self.line.len();
        // A caller who names a column wants the line, however long.
        if is_cut && column == 1 {
            shown = text::first_chars(shown, CUT_LINE_CHARS);
        }
        let chars = shown.chars().count();
        self.chars += chars;
        self.json_bytes += budget::json_bytes(shown) + NUMBER_BYTES;
        self.full = self.chars > TEXT_CHARS || self.json_bytes > self.selection.room;
        if self.full {
            return;
        }
        let _ = write!(self.content, "{}{}: {shown}", if is_first { "" } else { "\n" }, self.next_line);
        if is_cut {
            self.cuts.push(Cut { line: self.next_line, next_column: column + chars });
        }
        self.line.clear();
        self.chars_to_skip = 0;
        self.next_line += 1;
        self.full = self.next_line - self.selection.start_line == self.selection.max_lines;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, start_line: usize, max_lines: usize, expected: (&str, usize, usize)) {
        let selection = Selection { start_line, start_column: 1, max_lines, room: budget::PAGE_BYTES };
        let page = read(text.as_bytes(), text.len() as u64, None, selection).unwrap();
        assert_eq!((page.content.as_str(), page.next_line, page.total_lines), expected);
        assert_eq!(page.sha256, ContentHash::of(text));
    }

    #[test]
    fn lines_are_split_on_lf_alone() {
        check("hi\n", 1, 9, ("1: hi\n2: ", 3, 2));
        check("", 1, 9, ("1: ", 2, 1));
        check("\u{feff}a\r\nb\rc", 1, 9, ("1: a\r\n2: b\rc", 3, 2));
        check("a\nb\nc\n", 2, 1, ("2: b", 3, 4));
        check("a\n", 7, 1, ("", 7, 2));
    }

    #[test]
    fn a_page_is_found_across_buffers_and_stops_at_its_size() {
        let text: String = (1..=30_000).map(|line| format!("줄 {line}\n")).collect();
        check(&text, 29_999, 2, ("29999: 줄 29999\n30000: 줄 30000", 30_001, 30_001));
        let long = "가".repeat(10_000);
        check(&format!("{long}\n{long}"), 1, 9, (&format!("1: {long}"), 2, 2));
    }
}
