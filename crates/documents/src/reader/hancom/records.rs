//! The records that the streams of a binary HWP consist of. Each has a level, and those of deeper levels that follow it
//! belong to it.

use crate::reader::little_endian::{u16_at, u32_at, utf16_units};

pub const CHARACTER_SHAPE: u32 = 21;
pub const NUMBERING: u32 = 23;
pub const BULLET: u32 = 24;
pub const PARAGRAPH_SHAPE: u32 = 25;
pub const PARAGRAPH: u32 = 66;
pub const TEXT: u32 = 67;
pub const TEXT_SHAPES: u32 = 68;
pub const CONTROL: u32 = 71;
/// This starts the paragraphs of a cell, a note, a text box and the like.
pub const LIST: u32 = 72;
pub const TABLE: u32 = 77;
pub const EMBEDDED_OBJECT: u32 = 84;
pub const PICTURE: u32 = 85;
pub const CONTROL_DATA: u32 = 87;
pub const EQUATION: u32 = 88;
pub const TEXT_ART: u32 = 90;
pub const FORM_CONTROL: u32 = 91;
pub const MEMO: u32 = 93;

/// A record's head has this for its size if the real size follows in a word of its own.
const LONG_SIZE: usize = 0xFFF;

/// Older versions write shorter records, so each field is read only if it is there.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub tag: u32,
    level: usize,
    pub data: &'a [u8],
}

/// The records of a stream, and whether they reach its end.
pub fn parse(stream: &[u8]) -> (Vec<Record<'_>>, bool) {
    let mut records = Vec::new();
    let mut rest = stream;
    while let Some((record, after)) = split_record(rest) {
        records.push(record);
        rest = after;
    }
    (records, rest.is_empty())
}

fn split_record(stream: &[u8]) -> Option<(Record<'_>, &[u8])> {
    let (head, mut rest) = stream.split_first_chunk()?;
    let head = u32::from_le_bytes(*head);
    let mut size = (head >> 20) as usize;
    if size == LONG_SIZE {
        let (long, after) = rest.split_first_chunk()?;
        (size, rest) = (u32::from_le_bytes(*long) as usize, after);
    }
    let (data, rest) = rest.split_at_checked(size)?;
    Some((Record { tag: head & 0x3FF, level: (head >> 10 & 0x3FF) as usize, data }, rest))
}

/// Each outermost record, with those that belong to it. A list's paragraphs do, though they have its own level.
pub fn outermost<'a>(mut records: &'a [Record<'a>]) -> impl Iterator<Item = (Record<'a>, &'a [Record<'a>])> {
    std::iter::from_fn(move || {
        let (first, rest) = records.split_first()?;
        let belongs = |next: &&Record<'_>| {
            next.level > first.level || (first.tag == LIST && next.tag == PARAGRAPH && next.level == first.level)
        };
        let (own, after) = rest.split_at(rest.iter().take_while(belongs).count());
        records = after;
        Some((*first, own))
    })
}

impl Record<'_> {
    pub fn u16_at(&self, offset: usize) -> Option<usize> {
        u16_at(self.data, offset).map(usize::from)
    }

    pub fn u32_at(&self, offset: usize) -> Option<usize> {
        u32_at(self.data, offset)
    }

    /// A text that has its length before it, and the offset after it.
    pub fn text_at(&self, offset: usize) -> Option<(String, usize)> {
        let end = offset + 2 + 2 * self.u16_at(offset)?;
        Some((String::from_utf16_lossy(&utf16_units(self.data.get(offset + 2..end)?)), end))
    }

    /// One character, or nothing if it is 0.
    pub fn character_at(&self, offset: usize) -> String {
        let code = self.u16_at(offset).filter(|code| *code != 0);
        String::from_iter(code.and_then(|code| char::from_u32(code as u32)))
    }

    /// The four letters that say what kind of control this is. They are stored backwards.
    pub fn kind(&self) -> [u8; 4] {
        (self.u32_at(0).unwrap_or_default() as u32).to_be_bytes()
    }
}
