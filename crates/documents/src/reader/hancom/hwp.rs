//! Binary HWP 5.

use std::io::{self, Cursor, Read};

use flate2::read::DeflateDecoder;

use super::fields::{self, Control, OpenFields};
use super::records::{self, Record, outermost};
use super::styles::{self, Head, Level, Styles};
use crate::reader::little_endian::{u16_at, utf16_units};
use crate::reader::model::{
    AsideKind, Block, Cell, Document, EMBEDDED_OBJECTS, Field, Inline, Look, Position, SectionKind, Table,
};
use crate::{Format, Refusal};

const SIGNATURE: &[u8] = b"HWP Document File";
const FLAGS_OFFSET: usize = 36;
const COMPRESSED: u16 = 1;
const HAS_PASSWORD: u16 = 1 << 1;
const FOR_DISTRIBUTION: u16 = 1 << 2;
/// These say that the file is locked by document security, by a certificate, or by both.
const LOCKED: u16 = 1 << 4 | 1 << 8 | 1 << 10;

/// A control code that has data takes up this many UTF-16 units of the text, with itself at both ends.
const WIDE_CODE_UNITS: usize = 8;
/// A list of parameters starts with these bytes if its first is the name of a field.
const NAME_PARAMETER: [u8; 10] = [0x1B, 0x02, 1, 0, 0, 0, 0, 0x40, 1, 0];
/// Numberings have seven levels. Newer files add three more at the record's end.
const FIRST_LEVELS: usize = 7;

type File<'a> = cfb::CompoundFile<Cursor<&'a [u8]>>;

pub fn read(bytes: &[u8]) -> Result<Document, Refusal> {
    let damaged = |cause: io::Error| Refusal::damaged(Format::Hwp, cause);
    let mut file = File::open(Cursor::new(bytes)).map_err(damaged)?;
    let header = stream(&mut file, "FileHeader", false).map_err(damaged)?;
    let flags = match u16_at(&header, FLAGS_OFFSET) {
        Some(flags) if header.starts_with(SIGNATURE) => flags,
        _ => return Err(Refusal::damaged(Format::Hwp, "its header is not Hancom's")),
    };
    if flags & HAS_PASSWORD != 0 {
        Err(Refusal::password(Format::Hwp))
    } else if flags & FOR_DISTRIBUTION != 0 {
        // The body of such a file is only a notice for older programs, which would pass for its text.
        Err(Refusal::Distribution)
    } else if flags & LOCKED != 0 {
        Err(Refusal::damaged(Format::Hwp, "it is locked by document security (DRM)"))
    } else {
        read_body(&mut file, flags & COMPRESSED != 0).map_err(damaged)
    }
}

fn stream(file: &mut File<'_>, name: &str, is_compressed: bool) -> io::Result<Vec<u8>> {
    let mut stream = file.open_stream(name)?;
    let mut bytes = Vec::new();
    if is_compressed {
        DeflateDecoder::new(stream).read_to_end(&mut bytes)?;
    } else {
        stream.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn read_body(file: &mut File<'_>, is_compressed: bool) -> io::Result<Document> {
    let styles = read_styles(&records::parse(&stream(file, "DocInfo", is_compressed)?).0);
    let mut reader = Reader { styles, ..Reader::default() };
    let names = file.read_storage("BodyText")?.map(|entry| entry.name().to_owned());
    let mut numbers = Vec::from_iter(names.filter_map(|name| name.strip_prefix("Section")?.parse::<u32>().ok()));
    numbers.sort_unstable();
    if numbers.is_empty() {
        return Err(io::Error::other("it has no section"));
    }
    for (number, position) in numbers.into_iter().zip(1..) {
        let is_whole = match stream(file, &format!("BodyText/Section{number}"), is_compressed) {
            Ok(section) => reader.section(&section),
            Err(cause) if position == 1 => return Err(cause),
            Err(_) => false,
        };
        if !is_whole {
            reader.document.warn(&format!("Section {position} is damaged, and some or all of it is left out."));
        }
    }
    Ok(reader.document)
}

/// A shape's id is its position among those of its kind. Numberings and bullets are counted from 1.
fn read_styles(all: &[Record<'_>]) -> Styles {
    let of_kind = |tag: u32| all.iter().filter(move |record| record.tag == tag);
    let mut styles = Styles::default();
    styles.looks.extend(of_kind(records::CHARACTER_SHAPE).map(read_look).enumerate());
    for (id, shape) in of_kind(records::PARAGRAPH_SHAPE).enumerate() {
        styles.heads.extend(read_head(shape).map(|head| (id, head)));
    }
    styles.numberings.extend((1..).zip(of_kind(records::NUMBERING).map(read_numbering)));
    styles.bullets.extend((1..).zip(of_kind(records::BULLET).map(|bullet| bullet.character_at(12))));
    styles
}

fn read_look(shape: &Record<'_>) -> Look {
    /// Hancom cannot draw the lines from this kind on through text.
    const FIRST_3D_LINE: usize = 13;
    let flags = shape.u32_at(46).unwrap_or_default();
    let position = match flags >> 15 & 3 {
        0 => Position::Baseline,
        2 => Position::Lowered,
        _ => Position::Raised,
    };
    // Older versions strike text with an underline that is in the middle.
    let is_struck = flags >> 2 & 3 == 2 || (flags >> 18 & 1 == 1 && flags >> 26 & 15 < FIRST_3D_LINE);
    Look { position, is_struck, is_hidden: false }
}

fn read_head(shape: &Record<'_>) -> Option<Head> {
    let flags = shape.u32_at(0)?;
    let id = shape.u16_at(30)?;
    // The flags have room for seven levels only, so newer files repeat the level in a field of its own.
    let level = (flags >> 25 & 7).max(shape.u32_at(54).filter(|level| *level < styles::LEVELS).unwrap_or_default());
    match flags >> 23 & 3 {
        1 => Some(Head::Outline { level }),
        2 => Some(Head::Number { numbering: id, level }),
        3 => Some(Head::Bullet { id }),
        _ => None,
    }
}

/// The first levels are followed by the first number of the whole list, and since version 5.0.2.5 by that of each.
fn read_numbering(record: &Record<'_>) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut offset = 0;
    for group in [0..FIRST_LEVELS, FIRST_LEVELS..styles::LEVELS] {
        for _ in group.clone() {
            let Some((pattern, end)) = record.text_at(offset + 12) else { return levels };
            let numerals = styles::numerals_with_code(record.u32_at(offset).unwrap_or_default() >> 5 & 31);
            levels.push(Level { start: 1, numerals, pattern });
            offset = end;
        }
        if group.start == 0 {
            levels[0].start = record.u16_at(offset).unwrap_or(1).max(1);
            offset += 2;
        }
        for level in &mut levels[group] {
            level.start = record.u32_at(offset).unwrap_or(level.start).max(1);
            offset += 4;
        }
    }
    levels
}

#[derive(Default)]
struct Reader {
    document: Document,
    styles: Styles,
    fields: OpenFields,
    /// Memos are at the end of the last section, each as a record and then a list.
    is_memo_next: bool,
    texts_read: usize,
}

impl Reader {
    /// Adds a section, and says whether all of its text was read.
    fn section(&mut self, stream: &[u8]) -> bool {
        let (all, is_whole) = records::parse(stream);
        let definition = all.iter().find(|record| record.tag == records::CONTROL && record.kind() == *b"secd");
        if let Some(outline) = definition.and_then(|definition| definition.u16_at(18)) {
            self.styles.outline = outline;
        }
        self.texts_read = 0;
        let blocks = self.blocks(&all);
        self.document.add(SectionKind::Body, blocks);
        is_whole && self.texts_read == all.iter().filter(|record| record.tag == records::TEXT).count()
    }

    fn blocks(&mut self, all: &[Record<'_>]) -> Vec<Block> {
        let mut blocks = Vec::new();
        for (record, own) in outermost(all) {
            if record.tag == records::PARAGRAPH {
                let mut paragraph = self.styles.next_paragraph(record.u16_at(8));
                self.add_paragraph_content(own, &mut paragraph.content);
                blocks.push(Block::Paragraph(paragraph));
            } else {
                let mut content = Vec::new();
                self.add_object(record, own, AsideKind::MasterPage, &mut content);
                blocks.push(Block::of(content));
            }
        }
        blocks
    }

    /// Each control's record follows the paragraph's text, in which a code stands for it.
    fn add_paragraph_content(&mut self, all: &[Record<'_>], content: &mut Vec<Inline>) {
        let mut units = Vec::new();
        let mut looks = Vec::new();
        let mut controls = Vec::new();
        let mut others = Vec::new();
        for (record, own) in outermost(all) {
            match record.tag {
                records::TEXT => {
                    units.extend(utf16_units(record.data));
                    self.texts_read += 1;
                }
                records::TEXT_SHAPES => {
                    for offset in (0..record.data.len()).step_by(8) {
                        let look = self.styles.look(record.u32_at(offset + 4));
                        looks.extend(record.u32_at(offset).map(|start| (start, look)));
                    }
                }
                records::CONTROL => controls.push((record, own)),
                _ => others.push((record, own)),
            }
        }
        let mut controls = controls.into_iter();
        self.add_text(&units, &looks, &mut controls, content);
        for (control, own) in controls {
            self.add_control(control, own, content);
        }
        for (record, own) in others {
            self.add_object(record, own, AsideKind::MasterPage, content);
        }
    }

    /// Each of `looks` has the position in `units` from which it applies.
    fn add_text<'a>(
        &mut self,
        units: &[u16],
        looks: &[(usize, Look)],
        controls: &mut impl Iterator<Item = (Record<'a>, &'a [Record<'a>])>,
        content: &mut Vec<Inline>,
    ) {
        let mut looks = looks.iter().peekable();
        let mut look = Look::default();
        let mut at = 0;
        while let Some(unit) = units.get(at) {
            while let Some((_, next)) = looks.next_if(|(start, _)| *start <= at) {
                look = *next;
            }
            match unit {
                1..=3 | 11 | 12 | 14..=18 | 21..=23 => {
                    if let Some((control, own)) = controls.next() {
                        self.add_control(control, own, content);
                    }
                }
                4 => self.fields.end(content),
                9 => content.push(Inline::text("\t", look)),
                10 => content.push(Inline::plain("\n")),
                24 => content.push(Inline::text("-", look)),
                30 | 31 => content.push(Inline::text(" ", look)),
                0..32 => {}
                32.. => {
                    let end = looks.peek().map_or(units.len(), |(start, _)| units.len().min(*start));
                    let length = units[at..end].iter().take_while(|unit| **unit >= 32).count();
                    content
                        .push(Inline::text(styles::decode(&String::from_utf16_lossy(&units[at..at + length])), look));
                    at += length;
                    continue;
                }
            }
            at += if matches!(unit, 0 | 10 | 13 | 24..) { 1 } else { WIDE_CODE_UNITS };
        }
    }

    fn add_control(&mut self, control: Record<'_>, own: &[Record<'_>], content: &mut Vec<Inline>) {
        let mut kind = AsideKind::Caption;
        match &control.kind() {
            b"tbl " => return self.add_table(own, content),
            b"head" => kind = AsideKind::Header,
            b"foot" => kind = AsideKind::Footer,
            b"fn  " | b"en  " => kind = AsideKind::Note,
            b"tcmt" => kind = AsideKind::HiddenComment,
            b"secd" => kind = AsideKind::MasterPage,
            b"atno" => {
                let numerals = styles::numerals_with_code(control.u32_at(4).unwrap_or_default() >> 4 & 0xFF);
                let number = numerals.spell(control.u16_at(8).unwrap_or_default());
                content.push(Inline::plain(control.character_at(12) + &number + &control.character_at(14)));
            }
            b"tcps" => content.extend(control.text_at(4).map(|(text, _)| Inline::plain(styles::overlaid(&text)))),
            b"tdut" => {
                if let Some((word, end)) = control.text_at(4) {
                    content.push(Inline::plain(word));
                    content.extend(text_aside(AsideKind::Ruby, control, end));
                }
            }
            b"%clk" => {
                let name = own.iter().find(|record| record.tag == records::CONTROL_DATA);
                let name = name.and_then(|data| field_name(*data, 0)).unwrap_or_default();
                let (command, _) = control.text_at(9).unwrap_or_default();
                self.fields.begin_click_here(&name, &command, content);
            }
            [b'%', ..] => self.fields.begin_unmarked(),
            _ => {}
        }
        for (record, own) in outermost(own) {
            self.add_object(record, own, kind, content);
        }
    }

    /// `kind` is what the record is if it is a list, which only the record's owner can tell.
    fn add_object(&mut self, record: Record<'_>, own: &[Record<'_>], kind: AsideKind, content: &mut Vec<Inline>) {
        match record.tag {
            records::LIST => {
                let kind = if std::mem::take(&mut self.is_memo_next) { AsideKind::Memo } else { kind };
                return content.push(Inline::aside(kind, self.blocks(own)));
            }
            records::MEMO => self.is_memo_next = true,
            records::EQUATION => content.extend(text_aside(AsideKind::Equation, record, 4)),
            records::TEXT_ART => content.extend(text_aside(AsideKind::TextBox, record, 32)),
            records::FORM_CONTROL => add_form_control(record, content),
            records::EMBEDDED_OBJECT => self.document.warn(EMBEDDED_OBJECTS),
            records::PICTURE => self.document.has_pictures = true,
            _ => {}
        }
        for (record, own) in outermost(own) {
            self.add_object(record, own, AsideKind::TextBox, content);
        }
    }

    /// A list before the table's own record is its caption, and each one after it is a cell.
    fn add_table(&mut self, all: &[Record<'_>], content: &mut Vec<Inline>) {
        let mut rows: Vec<Vec<Cell>> = Vec::new();
        let mut last_row = None;
        let mut is_in_cells = false;
        for (record, own) in outermost(all) {
            is_in_cells |= record.tag == records::TABLE;
            if !is_in_cells || record.tag != records::LIST {
                self.add_object(record, own, AsideKind::Caption, content);
                continue;
            }
            let mut blocks = self.blocks(own);
            if let Some(name) = field_name(record, 39).filter(|name| !name.is_empty()) {
                Field::named(&name).enclose(&mut blocks);
            }
            let cell = Cell { column: record.u16_at(8).unwrap_or_default(), blocks, place: None };
            match rows.last_mut() {
                Some(row) if last_row == record.u16_at(10) => row.push(cell),
                _ => rows.push(vec![cell]),
            }
            last_row = record.u16_at(10);
        }
        content.push(Inline::Table(Table { rows }));
    }
}

fn text_aside(kind: AsideKind, record: Record<'_>, offset: usize) -> Option<Inline> {
    Some(Inline::short_aside(kind, vec![Inline::plain(record.text_at(offset)?.0)]))
}

fn field_name(record: Record<'_>, offset: usize) -> Option<String> {
    record.data.get(offset..)?.strip_prefix(&NAME_PARAMETER)?;
    Some(record.text_at(offset + NAME_PARAMETER.len())?.0)
}

fn add_form_control(record: Record<'_>, content: &mut Vec<Inline>) {
    let (settings, _) = record.text_at(12).unwrap_or_default();
    let is_checked = fields::is_set(&settings, "Value");
    let control = match &record.kind() {
        b"+cbt" => Control::CheckBox { is_checked },
        b"+rbt" => Control::RadioButton { is_checked },
        _ => Control::Other,
    };
    let text = fields::text_setting(&settings, "Caption").or(fields::text_setting(&settings, "Text"));
    let name = fields::text_setting(&settings, "Name").unwrap_or_default();
    fields::add_control(&name, control, Vec::from_iter(text.map(Inline::plain)), content);
}
