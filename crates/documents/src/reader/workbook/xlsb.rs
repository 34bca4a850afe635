//! What an XLSB says of its cells beside their values. The records are those of [MS-XLSB].

use std::io::{self, BufRead, Read};

use ssfmt::DateSystem;

use super::address::{Address, Area};
use super::binary::{CellStyles, Records, address_of, u16_at, u32_at, utf16_units};
use super::cell_format::{StyleRecord, StyleRecords, Styles};
use super::{Comment, Sheet, xlsx_annotations};
use crate::reader::package::Package;

const ROW: u32 = 0;
const FIRST_CELL: u32 = 1;
const LAST_CELL: u32 = 11;
/// These cells leave out their column, which is the next one.
const FIRST_SHORT_CELL: u32 = 12;
const LAST_SHORT_CELL: u32 = 18;
const FONT: u32 = 43;
const FORMAT_CODE: u32 = 44;
const STYLE: u32 = 47;
const COLUMNS: u32 = 60;
const SETTINGS: u32 = 153;
const SHEET: u32 = 156;
const MERGE: u32 = 176;
const PAGE_HEADERS: u32 = 479;
const BEGIN_CELL_STYLES: u32 = 617;
const END_CELL_STYLES: u32 = 618;
const COMMENT: u32 = 635;
const COMMENT_TEXT: u32 = 637;

const COUNTS_FROM_1904: u32 = 0x0001;
const FONT_IS_STRUCK: u32 = 0x0008;
const ROW_IS_HIDDEN: u32 = 0x1000;
const COLUMN_IS_HIDDEN: u32 = 0x0001;
const STYLE_BITS: u32 = 0x00FF_FFFF;

pub struct XlsbRecords<'a> {
    package: Package<'a>,
    sheet_parts: Vec<String>,
    styles: Styles,
}

/// Shows `visit` the type and the content of each record of a part.
fn walk(package: &Package<'_>, part: &str, mut visit: impl FnMut(u32, &[u8])) -> io::Result<()> {
    package.stream_bytes(part, |part| {
        let mut record = Vec::new();
        while !part.fill_buf()?.is_empty() {
            let kind = read_number(part)?;
            let length = read_number(part)?;
            record.clear();
            Read::take(&mut *part, length.into()).read_to_end(&mut record)?;
            visit(kind, &record);
        }
        Ok(())
    })
}

/// A number of up to four bytes, each of which has seven of its bits and says whether another follows.
fn read_number(part: &mut dyn BufRead) -> io::Result<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21] {
        let mut byte = [0];
        part.read_exact(&mut byte)?;
        number |= u32::from(byte[0] & 0x7F) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    Ok(number)
}

/// The string at an offset, and the offset after it.
fn string_at(record: &[u8], offset: usize) -> (String, usize) {
    let length = match u32_at(record, offset) {
        u32::MAX => 0,
        length => length as usize,
    };
    let units = Vec::from_iter(utf16_units(record.get(offset + 4..).unwrap_or_default(), length));
    (String::from_utf16_lossy(&units), offset + 4 + 2 * units.len())
}

fn area_at(record: &[u8], offset: usize) -> Area {
    Area {
        first: address_of(u32_at(record, offset), u32_at(record, offset + 8)),
        last: address_of(u32_at(record, offset + 4), u32_at(record, offset + 12)),
    }
}

impl<'a> XlsbRecords<'a> {
    pub fn open(bytes: &'a [u8]) -> io::Result<Self> {
        let package = Package::open(bytes)?;
        let main = package.main_part()?;
        let related = package.relationships(&main)?;
        let mut sheet_parts = Vec::new();
        let mut styles = StyleRecords::default();
        walk(&package, &main, |kind, record| match kind {
            SETTINGS if u32_at(record, 0) & COUNTS_FROM_1904 != 0 => styles.date_system = DateSystem::Date1904,
            SHEET => {
                let (id, _) = string_at(record, 8);
                sheet_parts.extend(related.iter().find(|part| part.id == id).map(|part| part.target.clone()));
            }
            _ => {}
        })?;
        if let Some(part) = related.iter().find(|part| part.kind == "styles") {
            read_styles(&package, &part.target, &mut styles)?;
        }
        Ok(Self { package, sheet_parts, styles: Styles::of(&styles) })
    }

    fn read_comments(&self, sheet_part: &str, sheet: &mut Sheet) -> io::Result<()> {
        let mut comments = Vec::new();
        for part in self.package.relationships(sheet_part)?.iter().filter(|part| part.kind == "comments") {
            let mut cell = Address::default();
            walk(&self.package, &part.target, |kind, record| match kind {
                COMMENT => cell = area_at(record, 4).first,
                COMMENT_TEXT => comments.push(Comment { cell, text: string_at(record, 1).0 }),
                _ => {}
            })?;
        }
        xlsx_annotations::add_notes(comments, sheet);
        Ok(())
    }
}

fn read_styles(package: &Package<'_>, part: &str, styles: &mut StyleRecords) -> io::Result<()> {
    let mut is_in_cell_styles = false;
    walk(package, part, |kind, record| match kind {
        FORMAT_CODE => {
            styles.codes.insert(u16_at(record, 0), string_at(record, 2).0);
        }
        FONT => styles.struck_fonts.push(u16_at(record, 2) & FONT_IS_STRUCK != 0),
        BEGIN_CELL_STYLES | END_CELL_STYLES => is_in_cell_styles = kind == BEGIN_CELL_STYLES,
        STYLE if is_in_cell_styles => {
            styles.styles.push(StyleRecord { code_id: u16_at(record, 2), font: u16_at(record, 4) as usize });
        }
        _ => {}
    })
}

impl Records for XlsbRecords<'_> {
    fn styles(&self) -> &Styles {
        &self.styles
    }

    fn read(&self, index: usize, sheet: &mut Sheet) -> io::Result<CellStyles> {
        let mut styles = CellStyles::new();
        let Some(part) = self.sheet_parts.get(index) else { return Ok(styles) };
        let mut cell = Address::default();
        walk(&self.package, part, |kind, record| match kind {
            ROW => {
                cell = Address { row: u32_at(record, 0).saturating_add(1), column: 0 };
                if u16_at(record, 10) & ROW_IS_HIDDEN != 0 {
                    sheet.hidden_rows.push(cell.row..=cell.row);
                }
            }
            FIRST_CELL..=LAST_CELL => {
                cell.column = u32_at(record, 0).saturating_add(1);
                styles.insert(cell, (u32_at(record, 4) & STYLE_BITS) as usize);
            }
            FIRST_SHORT_CELL..=LAST_SHORT_CELL => {
                cell.column = cell.column.saturating_add(1);
                styles.insert(cell, (u32_at(record, 0) & STYLE_BITS) as usize);
            }
            COLUMNS if u16_at(record, 16) & COLUMN_IS_HIDDEN != 0 => {
                sheet.hidden_columns.push(u32_at(record, 0).saturating_add(1)..=u32_at(record, 4).saturating_add(1));
            }
            MERGE => sheet.merges.push(area_at(record, 0)),
            PAGE_HEADERS => {
                let mut offset = 2;
                while offset < record.len() {
                    let (codes, next_offset) = string_at(record, offset);
                    sheet.headers.push(xlsx_annotations::header_text(&codes));
                    offset = next_offset;
                }
            }
            _ => {}
        })?;
        xlsx_annotations::read(&self.package, part, sheet)?;
        self.read_comments(part, sheet)?;
        Ok(styles)
    }
}
