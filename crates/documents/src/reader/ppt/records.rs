//! The records of a PPT. Some hold data, and others are containers of further records.

use std::collections::HashMap;

use crate::reader::little_endian::{u16_at, u32_at, utf16_units};

pub const SLIDE_SETTINGS: u16 = 1007;
pub const NOTES_SETTINGS: u16 = 1009;
pub const LIST_ENTRY: u16 = 1011;
pub const SHOW_SETTINGS: u16 = 1017;
pub const PLACEHOLDER: u16 = 3011;
/// This stands in a shape for a text that is stored in the list of slides.
pub const TEXT_REFERENCE: u16 = 3998;
pub const TEXT_START: u16 = 3999;
pub const WIDE_TEXT: u16 = 4000;
pub const TEXT_STYLES: u16 = 4001;
pub const NARROW_TEXT: u16 = 4008;
/// This holds the settings of a text that PowerPoint 2000 added, such as automatic numbers.
pub const LATER_TEXT_STYLES: u16 = 4012;
pub const FONT: u16 = 4023;
pub const STRING: u16 = 4026;
pub const EMBEDDED_OBJECT: u16 = 4035;
pub const FOOTERS: u16 = 4057;
pub const FOOTER_SETTINGS: u16 = 4058;
pub const LIST: u16 = 4080;
pub const SAVE: u16 = 4085;
/// This holds the records that later versions added, such as comments, though it is not marked as a container.
pub const EXTENSIONS: u16 = 5003;
pub const COMMENT: u16 = 12000;
pub const GROUP: u16 = 0xF003;
pub const SHAPE: u16 = 0xF004;
pub const SHAPE_PROPERTIES: u16 = 0xF00B;
pub const SHAPE_TEXT: u16 = 0xF00D;
pub const PLACE_IN_GROUP: u16 = 0xF00F;
pub const MORE_SHAPE_PROPERTIES: u16 = 0xF122;
/// Each of these says that a star in the text stands for the slide's number, a date, the header or the footer.
pub const STAND_INS: [u16; 6] = [4056, 4087, 4088, 4089, 4090, 4117];

const HEAD_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub kind: u16,
    /// A number whose meaning depends on the kind.
    pub instance: usize,
    pub is_container: bool,
    pub data: &'a [u8],
}

impl<'a> Record<'a> {
    /// The record at the start of some bytes. One that claims to be longer than they are has the rest of them.
    pub fn first(bytes: &'a [u8]) -> Option<Self> {
        let (options, kind, size) = (u16_at(bytes, 0)?, u16_at(bytes, 2)?, u32_at(bytes, 4)?);
        let rest = &bytes[HEAD_BYTES..];
        let is_container = options & 15 == 15 || kind == EXTENSIONS;
        Some(Self { kind, instance: usize::from(options >> 4), is_container, data: rest.get(..size).unwrap_or(rest) })
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        all(if self.is_container { self.data } else { &[] })
    }

    pub fn child(self, kind: u16) -> Option<Self> {
        self.children().find(|child| child.kind == kind)
    }

    /// The records of one kind at any depth.
    pub fn descendants(self, kind: u16) -> impl Iterator<Item = Self> {
        let mut open = vec![self.children()];
        std::iter::from_fn(move || {
            loop {
                match open.last_mut()?.next() {
                    Some(record) if record.kind == kind => return Some(record),
                    Some(record) => open.push(record.children()),
                    None => drop(open.pop()),
                }
            }
        })
    }

    /// The string of one instance among the children.
    pub fn string(self, instance: usize) -> String {
        let found = self.children().find(|child| child.kind == STRING && child.instance == instance);
        found.map(|string| wide_text(string.data)).unwrap_or_default()
    }
}

fn all(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let record = Record::first(bytes)?;
        bytes = &bytes[HEAD_BYTES + record.data.len()..];
        Some(record)
    })
}

/// The presentation and its pages, as the last save left them. A file also keeps those of earlier saves.
pub struct Directory<'a> {
    stream: &'a [u8],
    offsets: HashMap<usize, usize>,
    presentation: usize,
}

impl<'a> Directory<'a> {
    /// Another stream says where the last save is, but some programs fill that in wrongly.
    pub fn read(stream: &'a [u8], last_save: Option<usize>) -> Option<Self> {
        let save_at = |offset: usize| Record::first(stream.get(offset..)?).filter(|record| record.kind == SAVE);
        let last = last_save.and_then(save_at).or_else(|| all(stream).filter(|record| record.kind == SAVE).last())?;
        let mut offsets = HashMap::new();
        let mut save = Some(last);
        let mut limit = stream.len();
        while let Some(Record { data, .. }) = save {
            // Each entry is a first id and a count in one word, and then an offset for each id.
            let listing = Record::first(stream.get(u32_at(data, 12)?..)?)?;
            let mut words = listing.data.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word) as usize);
            while let Some(entry) = words.next() {
                for (id, offset) in (entry & 0xF_FFFF..).zip(words.by_ref().take(entry >> 20)) {
                    offsets.entry(id).or_insert(offset);
                }
            }
            // An earlier save is earlier in the file, so this cannot go round in a circle.
            let earlier = u32_at(data, 8)?;
            save = save_at(earlier).filter(|_| earlier < limit);
            limit = earlier;
        }
        Some(Self { stream, offsets, presentation: u32_at(last.data, 16)? })
    }

    pub fn presentation(&self) -> Option<Record<'a>> {
        self.get(self.presentation)
    }

    pub fn get(&self, id: usize) -> Option<Record<'a>> {
        Record::first(self.stream.get(*self.offsets.get(&id)?..)?).filter(|record| record.is_container)
    }
}

/// UTF-16 up to the first zero.
pub fn wide_text(bytes: &[u8]) -> String {
    String::from_utf16_lossy(utf16_units(bytes).split(|unit| *unit == 0).next().unwrap_or_default())
}
