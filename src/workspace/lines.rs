//! Reading a page of numbered lines from a file of any size, in flat memory.

use std::{
    fmt::Write,
    io::{self, BufRead, BufReader, Read, Seek},
};

use crate::{
    hash::{ContentHash, Hasher},
    text::{self, Charset, DecodingReader, EndingCounter, LineEnding},
};

const PAGE_CHARS: usize = 32_000;
/// With line numbers and escapes, and leaving room for the rest of a result.
const PAGE_JSON_CHARS: usize = 44_000;
const MAX_LINE_CHARS: usize = 30_000;
/// A longer line is minified code or data, and its start is enough to tell which.
const CUT_LINE_CHARS: usize = 2_000;
const BUFFER_BYTES: u64 = 64 * 1024;

#[derive(Clone, Copy)]
pub struct Selection {
    pub start_line: usize,
    /// Where the first line starts, counted in characters from 1.
    pub start_column: usize,
    pub max_lines: usize,
}

pub struct Page {
    pub content: String,
    pub next_line: usize,
    pub total_lines: usize,
    /// Each cut line, with the column at which its rest starts.
    pub cuts: Vec<(usize, usize)>,
    pub sha256: ContentHash,
    pub charset: Charset,
    pub line_ending: LineEnding,
}

/// Hashes what is read through it.
pub(super) struct Hashing<'a, R>(pub R, pub &'a mut Hasher);

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.update(&buffer[..count]);
        Ok(count)
    }
}

pub(super) fn decoding<R: Read>(file: R, bytes: u64, charset: Option<Charset>) -> DecodingReader<impl BufRead> {
    DecodingReader::new(BufReader::with_capacity(bytes.clamp(1, BUFFER_BYTES) as usize, file.take(bytes)), charset)
}

fn scan(text: &mut impl BufRead, mut visit: impl FnMut(&[u8], usize)) -> io::Result<EndingCounter> {
    let mut endings = EndingCounter::default();
    loop {
        let piece = text.fill_buf()?;
        if piece.is_empty() {
            return Ok(endings);
        }
        let (line, length) = (endings.count() + 1, piece.len());
        endings.feed(piece);
        visit(piece, line);
        text.consume(length);
    }
}

/// Reads the first `bytes` bytes of a file, and keeps the selected lines.
pub fn read(file: impl Read, bytes: u64, charset: Option<Charset>, selection: Selection) -> io::Result<Page> {
    let mut hasher = Hasher::default();
    let mut text = decoding(Hashing(file, &mut hasher), bytes, charset);
    let mut builder = PageBuilder::new(selection);
    let endings = scan(&mut text, |piece, line| builder.feed(piece, line))?;
    let (charset, total_lines) = (text.charset(), endings.count() + 1);
    drop(text);
    if builder.next_line == total_lines && !builder.full {
        builder.end_line();
    }
    let PageBuilder { content, next_line, cuts, .. } = builder;
    Ok(Page { content, next_line, total_lines, cuts, sha256: hasher.finish(), charset, line_ending: endings.style() })
}

/// The last `count` lines. The empty line after a final newline is not one of them.
pub fn read_tail(mut file: impl Read + Seek, bytes: u64, charset: Option<Charset>, count: usize) -> io::Result<Page> {
    let endings = scan(&mut decoding(&mut file, bytes, charset), |_, _| {})?;
    let last_line = endings.count() + usize::from(!endings.ends_with_newline());
    let max_lines = count.min(last_line);
    file.rewind()?;
    let mut page =
        read(file, bytes, charset, Selection { start_line: last_line + 1 - max_lines, start_column: 1, max_lines })?;
    if page.next_line > last_line {
        page.next_line = page.total_lines + 1;
    }
    Ok(page)
}

struct PageBuilder {
    selection: Selection,
    content: String,
    next_line: usize,
    cuts: Vec<(usize, usize)>,
    line: String,
    chars_to_skip: usize,
    chars: usize,
    json_chars: usize,
    full: bool,
}

impl PageBuilder {
    fn new(selection: Selection) -> Self {
        let (content, cuts, line, chars, json_chars, full) = Default::default();
        let (next_line, chars_to_skip) = (selection.start_line, selection.start_column - 1);
        Self { selection, content, next_line, cuts, line, chars_to_skip, chars, json_chars, full }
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
        const NUMBER_CHARS: usize = 14;
        let is_first = self.next_line == self.selection.start_line;
        let column = if is_first { self.selection.start_column } else { 1 };
        let mut shown = text::fit_json(text::first_chars(&self.line, MAX_LINE_CHARS), PAGE_JSON_CHARS - NUMBER_CHARS);
        let is_cut = shown.len() < self.line.len();
        // A caller who names a column wants the line, however long.
        if is_cut && column == 1 {
            shown = text::first_chars(shown, CUT_LINE_CHARS);
        }
        let chars = shown.chars().count();
        self.chars += chars;
        self.json_chars += text::json_chars(shown) + NUMBER_CHARS;
        self.full = self.chars > PAGE_CHARS || self.json_chars > PAGE_JSON_CHARS;
        if self.full {
            return;
        }
        let _ = write!(self.content, "{}{}: {shown}", if is_first { "" } else { "\n" }, self.next_line);
        self.cuts.extend(is_cut.then_some((self.next_line, column + chars)));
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
        let selection = Selection { start_line, start_column: 1, max_lines };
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
        let long = "가".repeat(20_000);
        check(&format!("{long}\n{long}"), 1, 9, (&format!("1: {long}"), 2, 2));
    }
}
