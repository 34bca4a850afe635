//! A source file's text as a server gets it, the protocol's positions in it, and the way back to its bytes.

use std::{borrow::Cow, ops::Range};

use super::{
    ServerError,
    protocol::{Position, Span},
};
use crate::{
    text::{Text, first_chars, is_word, last_bytes},
    workspace::{FileError, Version, Workspace, WorkspacePath},
};

/// TypeScript's own largest source file has 3 MiB.
pub const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// In bytes before it, and in characters after it.
const SHOWN_AROUND_A_NAME: usize = 60;

/// A byte-order mark decides the encoding, and is left out. Without one the text is taken as UTF-8, and other bytes
/// become U+FFFD, which keeps the ASCII names of a CP949 file where they are.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub struct Source {
    pub file: Version,
    pub text: String,
    /// The protocol ends a line at a lone CR too.
    line_starts: Vec<usize>,
}

impl Source {
    pub fn read(workspace: &Workspace, path: &WorkspacePath) -> Result<Self, FileError> {
        Ok(Self::of(workspace.read(path, MAX_SOURCE_BYTES)?))
    }

    pub fn of(file: Version) -> Self {
        let text = decode(&file.bytes).into_owned();
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n"));
        let line_starts = [0].into_iter().chain(ends.map(|end| end + 1)).collect();
        Self { file, text, line_starts }
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|start| *start <= offset) - 1;
        let character = self.text[self.line_starts[line]..offset].encode_utf16().count();
        Position { line: line as u32, character: character as u32 }
    }

    /// As the protocol says, a position beyond its line's end is that end. `None` if there is no such line.
    pub(super) fn offset(&self, position: Position) -> Option<usize> {
        let start = *self.line_starts.get(position.line as usize)?;
        let mut units = 0;
        for (offset, character) in self.text[start..].char_indices() {
            if units >= position.character as usize || matches!(character, '\n' | '\r') {
                return Some(start + offset);
            }
            units += character.len_utf16();
        }
        Some(self.text.len())
    }

    pub(super) fn span(&self, range: &Range<usize>) -> Span {
        Span { start: self.position(range.start), end: self.position(range.end) }
    }

    pub(super) fn range(&self, span: Span) -> Option<Range<usize>> {
        let range = self.offset(span.start)?..self.offset(span.end)?;
        if range.start <= range.end { Some(range) } else { None }
    }

    /// As results count them: from 1, and in characters.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let before = &self.text[..offset];
        let lead = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        (memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1, lead.chars().count() + 1)
    }

    /// The line that holds a range, cut if it is long.
    pub(super) fn line_around(&self, range: &Range<usize>) -> String {
        let before = last_bytes(&self.text[..range.start], SHOWN_AROUND_A_NAME);
        let after = first_chars(&self.text[range.end..], SHOWN_AROUND_A_NAME);
        let (before, after) =
            (before.rsplit('\n').next().unwrap_or_default(), after.lines().next().unwrap_or_default());
        format!("{before}{}{after}", &self.text[range.clone()]).trim().to_owned()
    }

    /// Where `name` stands as a whole word.
    pub(super) fn occurrences<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let ranges = self.text.match_indices(name).map(|(start, _)| start..start + name.len());
        ranges.filter(|range| !self.is_inside_a_word(range.start) && !self.is_inside_a_word(range.end))
    }

    pub(super) fn is_inside_a_word(&self, offset: usize) -> bool {
        self.text[..offset].ends_with(is_word) && self.text[offset..].starts_with(is_word)
    }

    /// The file's bytes with parts of its text replaced. They are in order and do not overlap.
    pub(super) fn replace(&self, edits: &[(Range<usize>, &str)]) -> Result<Vec<u8>, ServerError> {
        let has_mark = encoding_rs::Encoding::for_bom(&self.file.bytes).is_some();
        if !has_mark && str::from_utf8(&self.file.bytes).is_err() {
            return self.replace_among_foreign_bytes(edits);
        }
        let (mut content, mut copied) = (String::new(), 0);
        for (range, new) in edits {
            content += &self.text[copied..range.start];
            content += new;
            copied = range.end;
        }
        content += &self.text[copied..];
        let bytes = Text::decode_for_editing(&self.file.bytes, None).and_then(|text| text.encode(&content));
        Ok(bytes.map_err(FileError::text(self.file.path.as_str()))?)
    }

    /// The encoding is not known, but ASCII is the same in all that source code is written in.
    fn replace_among_foreign_bytes(&self, edits: &[(Range<usize>, &str)]) -> Result<Vec<u8>, ServerError> {
        let original = &self.file.bytes;
        if edits.iter().any(|(range, new)| !new.is_ascii() || !self.text[range.clone()].is_ascii()) {
            let path = &self.file.path;
            return Err(ServerError::BadRename(format!(
                "{path} is not UTF-8, so only ASCII names can be changed in it"
            )));
        }
        // For each run of valid text: where it starts in the text, and in the bytes.
        let (mut runs, mut next) = (Vec::new(), (0, 0));
        for chunk in original.utf8_chunks() {
            runs.push(next);
            next.0 += chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8();
            next.1 += chunk.valid().len() + chunk.invalid().len();
        }
        runs.push(next);
        let (mut bytes, mut copied) = (Vec::new(), 0);
        for (range, new) in edits {
            let (in_text, in_bytes) = runs[runs.partition_point(|(start, _)| *start <= range.start) - 1];
            let start = in_bytes + range.start - in_text;
            bytes.extend_from_slice(&original[copied..start]);
            bytes.extend_from_slice(new.as_bytes());
            copied = start + range.len();
        }
        bytes.extend_from_slice(&original[copied..]);
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(bytes: Vec<u8>) -> Source {
        Source::of(Version { path: WorkspacePath::default(), bytes, mode: None })
    }

    #[test]
    fn positions_count_utf16_units_and_every_line_ending() {
        let source = source("\u{feff}한😀a\r\nb\rc\n".into());
        for (letter, line, character) in [('a', 0, 3), ('b', 1, 0), ('c', 2, 0)] {
            let (offset, position) = (source.text.find(letter).unwrap(), Position { line, character });
            assert_eq!((source.position(offset), source.offset(position)), (position, Some(offset)));
        }
        assert_eq!(source.offset(Position { line: 0, character: 99 }), source.text.find('\r'));
        assert_eq!(source.offset(Position { line: 4, character: 0 }), None);
    }

    #[test]
    fn a_replacement_leaves_every_other_byte_whatever_it_is() {
        let mut random = fastrand::Rng::with_seed(20);
        for _ in 0..2000 {
            let count = random.usize(1..5);
            let mut noise = || [b" ".to_vec(), (0..random.usize(..6)).map(|_| random.u8(0x80..)).collect()].concat();
            let pieces: Vec<_> = (0..count).map(|_| noise()).collect();
            let source = source(pieces.join(&b" old "[..]));
            let edits: Vec<_> = source.occurrences("old").map(|range| (range, "newer")).collect();
            assert_eq!(source.replace(&edits).unwrap(), pieces.join(&b" newer "[..]));
        }
    }
}
