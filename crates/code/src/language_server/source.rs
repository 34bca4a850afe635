//! A source file's text as a server gets it, the protocol's positions in it, and the way back to its bytes.

use std::ops::Range;

use onputer_base::text::{Text, first_chars, is_word, last_bytes, lossy_text};
use onputer_workspace::{FileError, FileVersion, Workspace, WorkspacePath};

use super::ServerError;
use super::protocol::{Position, Span};

/// TypeScript's own largest source file has 3 MiB.
pub const MAX_SOURCE_BYTES: u64 = 16 << 20;
const CHECKPOINT_CHARS: usize = 256;
/// How much of a line is shown around a name: this many bytes before it, and this many characters after it.
const SHOWN_AROUND_A_NAME: usize = 60;

pub struct Source {
    pub file: FileVersion,
    pub text: String,
    /// The protocol ends a line at a lone CR too.
    line_starts: Vec<usize>,
    /// The checkpoints are in order. They keep the work for one position small, however long its line or its file is.
    checkpoints: Vec<Checkpoint>,
}

/// How much of the text comes before a place in it.
#[derive(Clone, Copy, Default)]
struct Checkpoint {
    bytes: usize,
    units: usize,
    line_feeds: usize,
    /// The characters since the last line feed.
    columns: usize,
}

impl Checkpoint {
    fn pass(&mut self, character: char) {
        self.bytes += character.len_utf8();
        self.units += character.len_utf16();
        self.columns += 1;
        if character == '\n' {
            self.line_feeds += 1;
            self.columns = 0;
        }
    }
}

impl Source {
    pub fn read(workspace: &Workspace, path: &WorkspacePath) -> Result<Self, FileError> {
        Ok(Self::of(workspace.read(path, MAX_SOURCE_BYTES)?))
    }

    pub fn of(file: FileVersion) -> Self {
        let text = lossy_text(&file.bytes).into_owned();
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n"));
        let line_starts = [0].into_iter().chain(ends.map(|end| end + 1)).collect();
        let mut here = Checkpoint::default();
        let mut checkpoints = vec![here];
        for (index, character) in text.chars().enumerate() {
            here.pass(character);
            if index % CHECKPOINT_CHARS == 0 {
                checkpoints.push(here);
            }
        }
        Self { file, text, line_starts, checkpoints }
    }

    /// Gives the first place that `is_short` does not hold for, or the end. Once `is_short` is false, it must stay so.
    fn walk_while(&self, is_short: impl Fn(&Checkpoint) -> bool) -> Checkpoint {
        let mut here = self.checkpoints[self.checkpoints.partition_point(&is_short).saturating_sub(1)];
        for character in self.text[here.bytes..].chars() {
            if !is_short(&here) {
                break;
            }
            here.pass(character);
        }
        here
    }

    fn at(&self, offset: usize) -> Checkpoint {
        self.walk_while(|here| here.bytes < offset)
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|start| *start <= offset) - 1;
        let character = self.at(offset).units - self.at(self.line_starts[line]).units;
        Position { line: line as u32, character: character as u32 }
    }

    /// As the protocol says, a position beyond its line's end is that end. `None` if there is no such line.
    pub(super) fn offset(&self, position: Position) -> Option<usize> {
        let start = *self.line_starts.get(position.line as usize)?;
        let next = self.line_starts.get(position.line as usize + 1).copied().unwrap_or(self.text.len());
        let end = start + self.text[start..next].trim_end_matches(['\r', '\n']).len();
        let units = self.at(start).units + position.character as usize;
        Some(self.walk_while(|here| here.units < units && here.bytes < end).bytes)
    }

    pub(super) fn span(&self, range: &Range<usize>) -> Span {
        Span { start: self.position(range.start), end: self.position(range.end) }
    }

    pub(super) fn range(&self, span: Span) -> Option<Range<usize>> {
        let range = self.offset(span.start)?..self.offset(span.end)?;
        if range.start <= range.end { Some(range) } else { None }
    }

    /// Gives the line and the column as results count them: from 1, and in characters.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let Checkpoint { line_feeds, columns, .. } = self.at(offset);
        (line_feeds + 1, columns + 1)
    }

    /// The line that holds a range, cut if it is long.
    pub(super) fn line_around(&self, range: &Range<usize>) -> String {
        let before = last_bytes(&self.text[..range.start], SHOWN_AROUND_A_NAME);
        let after = first_chars(&self.text[range.end..], SHOWN_AROUND_A_NAME);
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        format!("{before}{}{after}", &self.text[range.clone()]).trim().to_owned()
    }

    /// Where `name` stands as a whole word.
    pub fn occurrences<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        // Only an empty name can match inside a character.
        let starts = memchr::memmem::find_iter(self.text.as_bytes(), name).filter(|at| self.text.is_char_boundary(*at));
        let ranges = starts.map(|start| start..start + name.len());
        ranges.filter(|range| !self.is_inside_a_word(range.start) && !self.is_inside_a_word(range.end))
    }

    pub(super) fn is_inside_a_word(&self, offset: usize) -> bool {
        self.text[..offset].ends_with(is_word) && self.text[offset..].starts_with(is_word)
    }

    /// Gives the file's bytes with parts of its text replaced. The parts must be in order, and must not overlap.
    pub(super) fn replace(&self, edits: &[(Range<usize>, &str)]) -> Result<Vec<u8>, ServerError> {
        let has_mark = encoding_rs::Encoding::for_bom(&self.file.bytes).is_some();
        if !has_mark && str::from_utf8(&self.file.bytes).is_err() {
            return self.replace_among_foreign_bytes(edits);
        }
        let mut content = String::new();
        let mut copied = 0;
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
        let runs = valid_runs(original);
        let mut bytes = Vec::new();
        let mut copied = 0;
        for (range, new) in edits {
            let run = runs[runs.partition_point(|run| run.in_text <= range.start) - 1];
            let start = run.in_bytes + range.start - run.in_text;
            bytes.extend_from_slice(&original[copied..start]);
            bytes.extend_from_slice(new.as_bytes());
            copied = start + range.len();
        }
        bytes.extend_from_slice(&original[copied..]);
        Ok(bytes)
    }
}

/// Where a run of valid UTF-8 starts in a file's text, and where it starts in the file's bytes.
#[derive(Clone, Copy, Default)]
struct RunStart {
    in_text: usize,
    in_bytes: usize,
}

/// The offsets drift apart because the text has one U+FFFD for each invalid sequence, whatever its length.
fn valid_runs(bytes: &[u8]) -> Vec<RunStart> {
    let mut next = RunStart::default();
    let mut runs = vec![next];
    for chunk in bytes.utf8_chunks() {
        next.in_text += chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8();
        next.in_bytes += chunk.valid().len() + chunk.invalid().len();
        runs.push(next);
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(bytes: Vec<u8>) -> Source {
        Source::of(FileVersion { path: WorkspacePath::default(), bytes, mode: None })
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
    fn every_place_of_a_long_text_is_counted_as_from_its_start() {
        let mut random = fastrand::Rng::with_seed(20);
        let text: String =
            (0..3000).map(|_| if random.u8(..) == 0 { '\n' } else { ['a', '한', '😀'][random.usize(..3)] }).collect();
        let source = source(text.clone().into());
        for (offset, _) in text.char_indices() {
            let (line, lead) = text[..offset].split('\n').enumerate().last().unwrap();
            let position = Position { line: line as u32, character: lead.encode_utf16().count() as u32 };
            assert_eq!((source.position(offset), source.offset(position)), (position, Some(offset)));
            assert_eq!(source.line_and_column(offset), (line + 1, lead.chars().count() + 1));
        }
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
