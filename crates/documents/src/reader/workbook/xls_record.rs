//! The records of an XLS, and the strings in them. A long record goes on in others, even in the middle of a string.

use std::iter;

use super::binary::{u16_at, utf16_units};

const CONTINUATION: u32 = 0x003C;
const IS_UTF16: u8 = 0x01;
const HAS_PRONUNCIATION: u8 = 0x04;
const HAS_RUNS: u8 = 0x08;
const RUN_BYTES: usize = 4;

pub struct Record<'a> {
    pub kind: u32,
    pub content: &'a [u8],
    continuations: Vec<&'a [u8]>,
}

pub fn records(mut stream: &[u8]) -> impl Iterator<Item = Record<'_>> {
    iter::from_fn(move || {
        let mut record =
            Record { kind: u16_at(stream, 0), content: take_content(&mut stream)?, continuations: Vec::new() };
        while u16_at(stream, 0) == CONTINUATION {
            record.continuations.push(take_content(&mut stream)?);
        }
        Some(record)
    })
}

fn take_content<'a>(stream: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (head, rest) = stream.split_at_checked(4)?;
    let (content, rest) = rest.split_at_checked(u16_at(head, 2) as usize)?;
    *stream = rest;
    Some(content)
}

impl Record<'_> {
    pub fn cursor_at(&self, offset: usize) -> RecordCursor<'_> {
        RecordCursor { rest: self.content.get(offset..).unwrap_or_default(), later: &self.continuations }
    }
}

/// A place in a record and its continuations.
pub struct RecordCursor<'a> {
    rest: &'a [u8],
    later: &'a [&'a [u8]],
}

impl RecordCursor<'_> {
    fn byte(&mut self) -> Option<u8> {
        while self.rest.is_empty() {
            self.rest = self.later.split_off_first()?;
        }
        self.rest.split_off_first().copied()
    }

    /// A number of that many bytes.
    pub fn number(&mut self, bytes: usize) -> Option<usize> {
        let mut number = 0;
        for index in 0..bytes {
            number |= usize::from(self.byte()?) << (8 * index);
        }
        Some(number)
    }

    /// At most that many bytes.
    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        iter::from_fn(|| self.byte()).take(count).collect()
    }

    /// A string of Excel 97, from the byte after its length. What follows its characters is passed over.
    pub fn string(&mut self, length: usize) -> Option<String> {
        let flags = self.byte()?;
        let runs = if flags & HAS_RUNS == 0 { 0 } else { self.number(2)? };
        let pronunciation_bytes = if flags & HAS_PRONUNCIATION == 0 { 0 } else { self.number(4)? };
        let mut units = Vec::new();
        self.add_characters(flags, length, &mut units);
        // Each continuation says anew whether its characters take two bytes or one.
        while units.len() < length
            && let Some(flags) = self.byte()
        {
            self.add_characters(flags, length - units.len(), &mut units);
        }
        self.bytes(runs * RUN_BYTES + pronunciation_bytes);
        Some(String::from_utf16_lossy(&units))
    }

    fn add_characters(&mut self, flags: u8, count: usize, units: &mut Vec<u16>) {
        let width = if flags & IS_UTF16 == 0 { 1 } else { 2 };
        let (characters, rest) = self.rest.split_at(self.rest.len().min(count * width));
        self.rest = rest;
        if width == 1 {
            units.extend(characters.iter().map(|byte| u16::from(*byte)));
        } else {
            units.extend(utf16_units(characters, count));
        }
    }
}
