//! What an XLS says of its cells beside their values. The records are those of [MS-XLS], and of Excel 5 before it.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::iter;

use onputer_base::text::Charset;
use ssfmt::DateSystem;

use super::address::{Address, Area};
use super::binary::{CellStyles, Records, address_of, u16_at, u32_at, utf16_units};
use super::cell_format::{StyleRecord, StyleRecords, Styles};
use super::xlsx_annotations::header_text;
use super::{Comment, Sheet};

const FORMULA: u32 = 0x0006;
const END: u32 = 0x000A;
const HEADER: u32 = 0x0014;
const FOOTER: u32 = 0x0015;
const NOTE: u32 = 0x001C;
const DATE_SYSTEM: u32 = 0x0022;
const FONT: u32 = 0x0031;
const CONTINUATION: u32 = 0x003C;
const CODE_PAGE: u32 = 0x0042;
const OBJECT: u32 = 0x005D;
const COLUMNS: u32 = 0x007D;
const SHEET: u32 = 0x0085;
const SEVERAL_NUMBERS: u32 = 0x00BD;
const STYLE: u32 = 0x00E0;
const MERGES: u32 = 0x00E5;
const SHARED_STRING: u32 = 0x00FD;
const OBJECT_TEXT: u32 = 0x01B6;
const NUMBER: u32 = 0x0203;
const LABEL: u32 = 0x0204;
const ROW: u32 = 0x0208;
const SHORT_NUMBER: u32 = 0x027E;
const FORMAT_CODE: u32 = 0x041E;
const BEGINNING: u32 = 0x0809;

const EXCEL_97: u32 = 0x0600;
const FONT_IS_STRUCK: u32 = 0x0008;
const ROW_IS_HIDDEN: u32 = 0x0020;
const COLUMN_IS_HIDDEN: u32 = 0x0001;
/// No font has this index, so those after it are one further than their place in the file.
const SKIPPED_FONT: usize = 4;
/// A note of Excel 5 with this row goes on with the text of the one before.
const NOTE_GOES_ON: u32 = 0xFFFF;

pub struct XlsRecords {
    stream: Vec<u8>,
    sheet_offsets: Vec<usize>,
    /// The encoding of a file from before Excel 97, which brought Unicode.
    old_charset: Option<Charset>,
    styles: Styles,
}

/// Each record's type and content.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    iter::from_fn(move || {
        let (head, rest) = stream.split_at_checked(4)?;
        let (content, rest) = rest.split_at_checked(u16_at(head, 2) as usize)?;
        stream = rest;
        Some((u16_at(head, 0), content))
    })
}

fn workbook_stream(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes))?;
    let name = if file.exists("Workbook") { "Workbook" } else { "Book" };
    let mut stream = Vec::new();
    file.open_stream(name)?.read_to_end(&mut stream)?;
    Ok(stream)
}

impl XlsRecords {
    pub fn open(bytes: &[u8]) -> io::Result<Self> {
        let stream = workbook_stream(bytes)?;
        let mut workbook =
            Self { stream: Vec::new(), sheet_offsets: Vec::new(), old_charset: None, styles: Styles::default() };
        let mut styles = StyleRecords::default();
        for (kind, record) in records(&stream) {
            match kind {
                BEGINNING if u16_at(record, 0) < EXCEL_97 => workbook.old_charset = Charset::of_code_page(1252),
                CODE_PAGE if workbook.old_charset.is_some() => {
                    workbook.old_charset = Charset::of_code_page(u16_at(record, 0) as u16).or(workbook.old_charset);
                }
                DATE_SYSTEM if u16_at(record, 0) == 1 => styles.date_system = DateSystem::Date1904,
                FONT => {
                    if styles.struck_fonts.len() == SKIPPED_FONT {
                        styles.struck_fonts.push(false);
                    }
                    styles.struck_fonts.push(u16_at(record, 2) & FONT_IS_STRUCK != 0);
                }
                FORMAT_CODE => {
                    styles.codes.insert(u16_at(record, 0), workbook.string(record.get(2..).unwrap_or_default()));
                }
                STYLE => {
                    styles.styles.push(StyleRecord { font: u16_at(record, 0) as usize, code_id: u16_at(record, 2) });
                }
                SHEET => workbook.sheet_offsets.push(u32_at(record, 0) as usize),
                END => break,
                _ => {}
            }
        }
        Ok(Self { stream, styles: Styles::of(&styles), ..workbook })
    }

    /// A string that starts with its length.
    fn string(&self, bytes: &[u8]) -> String {
        match (self.old_charset, bytes) {
            (Some(charset), [length, text @ ..]) => {
                charset.decode_lossily(text.get(..usize::from(*length)).unwrap_or(text)).into_owned()
            }
            (None, [_, _, text @ ..]) => String::from_utf16_lossy(&units(text, u16_at(bytes, 0) as usize)),
            _ => String::new(),
        }
    }
}

/// At most `count` characters. The first byte says whether each takes two bytes or one.
fn units(bytes: &[u8], count: usize) -> Vec<u16> {
    match bytes {
        [flags, text @ ..] if flags & 1 == 1 => utf16_units(text, count).collect(),
        [_, text @ ..] => text.iter().take(count).map(|byte| u16::from(*byte)).collect(),
        [] => Vec::new(),
    }
}

/// The texts of a sheet's comments and text boxes, each of which is an object.
#[derive(Default)]
struct ObjectTexts {
    by_object: BTreeMap<u32, Vec<u16>>,
    present_object: u32,
    /// How many characters of the present object's text are still to come, in the records that follow.
    missing_chars: usize,
}

impl Records for XlsRecords {
    fn styles(&self) -> &Styles {
        &self.styles
    }

    fn read(&self, index: usize, sheet: &mut Sheet) -> io::Result<CellStyles> {
        let stream = self.sheet_offsets.get(index).and_then(|offset| self.stream.get(*offset..)).unwrap_or_default();
        let mut styles = CellStyles::new();
        let mut texts = ObjectTexts::default();
        // A chart on a sheet has a beginning and an end of its own.
        let mut depth = 0;
        for (kind, record) in records(stream) {
            let cell = address_of(u16_at(record, 0), u16_at(record, 2));
            match kind {
                BEGINNING => depth += 1,
                END if depth <= 1 => break,
                END => depth -= 1,
                _ if depth > 1 => {}
                NUMBER | SHORT_NUMBER | FORMULA | LABEL | SHARED_STRING => {
                    styles.insert(cell, u16_at(record, 4) as usize);
                }
                SEVERAL_NUMBERS => {
                    for (number, column) in record.get(4..).unwrap_or_default().chunks_exact(6).zip(cell.column..) {
                        styles.insert(Address { column, ..cell }, u16_at(number, 0) as usize);
                    }
                }
                ROW if u16_at(record, 12) & ROW_IS_HIDDEN != 0 => sheet.hidden_rows.push(cell.row..=cell.row),
                COLUMNS if u16_at(record, 8) & COLUMN_IS_HIDDEN != 0 => {
                    sheet.hidden_columns.push(u16_at(record, 0) + 1..=u16_at(record, 2) + 1);
                }
                MERGES => {
                    for merge in record.get(2..).unwrap_or_default().chunks_exact(8) {
                        let first = address_of(u16_at(merge, 0), u16_at(merge, 4));
                        sheet.merges.push(Area { first, last: address_of(u16_at(merge, 2), u16_at(merge, 6)) });
                    }
                }
                HEADER | FOOTER => sheet.headers.push(header_text(&self.string(record))),
                OBJECT => texts.present_object = u16_at(record, 6),
                OBJECT_TEXT => texts.missing_chars = u16_at(record, 10) as usize,
                CONTINUATION if texts.missing_chars > 0 => {
                    let more = units(record, texts.missing_chars);
                    texts.missing_chars -= more.len();
                    texts.by_object.entry(texts.present_object).or_default().extend(more);
                }
                NOTE => self.add_note(record, &mut texts, sheet),
                _ => {}
            }
        }
        sheet.drawings.extend(texts.by_object.values().map(|text| String::from_utf16_lossy(text)));
        Ok(styles)
    }
}

impl XlsRecords {
    fn add_note(&self, record: &[u8], texts: &mut ObjectTexts, sheet: &mut Sheet) {
        let text = match self.old_charset {
            Some(charset) => charset.decode_lossily(record.get(6..).unwrap_or_default()).into_owned(),
            None => String::from_utf16_lossy(&texts.by_object.remove(&u16_at(record, 6)).unwrap_or_default()),
        };
        match sheet.comments.last_mut() {
            Some(last) if self.old_charset.is_some() && u16_at(record, 0) == NOTE_GOES_ON => last.text += &text,
            _ => sheet.comments.push(Comment { cell: address_of(u16_at(record, 0), u16_at(record, 2)), text }),
        }
    }
}
