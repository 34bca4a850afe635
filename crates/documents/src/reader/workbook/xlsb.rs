//! The cells of an XLSB. The records are those of [MS-XLSB].

use std::io::{self, BufRead, Cursor, Read};
use std::rc::Rc;

use calamine::Reader;
use ssfmt::DateSystem;

use super::address::{Address, Area};
use super::binary::{
    FormulaTexts, address_of, error_value, number_at, short_number_at, u8_at, u16_at, u32_at, utf16_units,
};
use super::cell_format::{StyleRecord, StyleRecords, Styles};
use super::parts::WorkbookParts;
use super::{Cell, Comment, Sheet, SheetBuilder, SheetName, SheetSource, Value, Workbook, xlsx_annotations};
use crate::reader::package::Package;

const ROW: u32 = 0;
const BLANK: u32 = 1;
const SHORT_NUMBER: u32 = 2;
const ERROR: u32 = 3;
const BOOL: u32 = 4;
const NUMBER: u32 = 5;
const TEXT: u32 = 6;
const SHARED_TEXT: u32 = 7;
const TEXT_FORMULA: u32 = 8;
const NUMBER_FORMULA: u32 = 9;
const BOOL_FORMULA: u32 = 10;
const ERROR_FORMULA: u32 = 11;
/// These are the kinds from `BLANK` to `SHARED_TEXT` without their column, which is the next one.
const FIRST_SHORT_CELL: u32 = 12;
const LAST_SHORT_CELL: u32 = 18;
const SHARED_STRING: u32 = 19;
const FONT: u32 = 43;
const FORMAT_CODE: u32 = 44;
const STYLE: u32 = 47;
const COLUMNS: u32 = 60;
const RICH_TEXT: u32 = 62;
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

struct Xlsb<'a> {
    package: Package<'a>,
    /// Each sheet's name and part.
    sheets: Vec<(String, String)>,
    strings: Vec<Rc<str>>,
    styles: Styles,
    library: Option<calamine::Xlsb<Cursor<&'a [u8]>>>,
}

/// Shows `visit` the type and the content of each record of a part.
fn walk(package: &Package<'_>, part: &str, mut visit: impl FnMut(u32, &[u8]) -> io::Result<()>) -> io::Result<()> {
    package.stream_bytes(part, |part| {
        let mut record = Vec::new();
        while !part.fill_buf()?.is_empty() {
            let kind = read_number(part)?;
            let length = read_number(part)?;
            record.clear();
            Read::take(&mut *part, length.into()).read_to_end(&mut record)?;
            visit(kind, &record)?;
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

pub fn open(bytes: &[u8]) -> io::Result<Workbook<'_>> {
    let parts = WorkbookParts::open(bytes)?;
    let mut names = Vec::new();
    let mut sheets = Vec::new();
    let mut styles = StyleRecords::default();
    walk(&parts.package, &parts.main, |kind, record| {
        match kind {
            SETTINGS if u32_at(record, 0) & COUNTS_FROM_1904 != 0 => styles.date_system = DateSystem::Date1904,
            SHEET => {
                let (id, name_offset) = string_at(record, 8);
                let (name, _) = string_at(record, name_offset);
                match parts.of_sheet(&id) {
                    Some(part) => sheets.push((name.clone(), part)),
                    // A module of Excel 5's Basic is listed as a sheet, and has no part.
                    None if id.is_empty() => return Ok(()),
                    None => return Err(io::Error::other("a sheet is missing")),
                }
                names.push(SheetName { name, is_hidden: u32_at(record, 0) != 0 });
            }
            _ => {}
        }
        Ok(())
    })?;
    let strings = match parts.shared_strings() {
        Some(part) => read_strings(&parts.package, part)?,
        None => Vec::new(),
    };
    if let Some(part) = parts.styles() {
        read_styles(&parts.package, part, &mut styles)?;
    }
    let library = calamine::Xlsb::new(Cursor::new(bytes)).ok();
    Ok(Workbook {
        sheets: names,
        source: Box::new(Xlsb { package: parts.package, sheets, strings, styles: Styles::of(&styles), library }),
    })
}

fn read_strings(package: &Package<'_>, part: &str) -> io::Result<Vec<Rc<str>>> {
    let mut strings = Vec::new();
    walk(package, part, |kind, record| {
        if kind == SHARED_STRING {
            strings.push(string_at(record, 1).0.into());
        }
        Ok(())
    })?;
    Ok(strings)
}

fn read_styles(package: &Package<'_>, part: &str, styles: &mut StyleRecords) -> io::Result<()> {
    let mut is_in_cell_styles = false;
    walk(package, part, |kind, record| {
        match kind {
            FORMAT_CODE => {
                styles.codes.insert(u16_at(record, 0), string_at(record, 2).0);
            }
            FONT => styles.struck_fonts.push(u16_at(record, 2) & FONT_IS_STRUCK != 0),
            BEGIN_CELL_STYLES | END_CELL_STYLES => is_in_cell_styles = kind == BEGIN_CELL_STYLES,
            STYLE if is_in_cell_styles => {
                styles.styles.push(StyleRecord { code_id: u16_at(record, 2), font: u16_at(record, 4) as usize });
            }
            _ => {}
        }
        Ok(())
    })
}

impl SheetSource for Xlsb<'_> {
    fn read(&mut self, index: usize, builder: &mut SheetBuilder) -> io::Result<()> {
        let Some((name, part)) = self.sheets.get(index).cloned() else { return Ok(()) };
        let mut formulas = self.formula_texts(&name);
        let mut address = Address::default();
        walk(&self.package, &part, |kind, record| {
            let (kind, content) = match kind {
                ROW => {
                    address = Address { row: u32_at(record, 0).saturating_add(1), column: 0 };
                    if u16_at(record, 10) & ROW_IS_HIDDEN != 0 {
                        builder.sheet.hidden_rows.push(address.row..=address.row);
                    }
                    return Ok(());
                }
                BLANK..=ERROR_FORMULA | RICH_TEXT => {
                    address.column = u32_at(record, 0).saturating_add(1);
                    (kind, record.get(4..).unwrap_or_default())
                }
                FIRST_SHORT_CELL..=LAST_SHORT_CELL => {
                    address.column = address.column.saturating_add(1);
                    (kind - FIRST_SHORT_CELL + BLANK, record)
                }
                _ => {
                    read_layout(kind, record, &mut builder.sheet);
                    return Ok(());
                }
            };
            let formula =
                if (TEXT_FORMULA..=ERROR_FORMULA).contains(&kind) { Some(formulas.take(address)) } else { None };
            let format = self.styles.get((u32_at(content, 0) & STYLE_BITS) as usize);
            builder.add(
                address.row,
                Cell { column: address.column, value: self.value_of(kind, content)?, format, formula },
            )
        })?;
        xlsx_annotations::read(&self.package, &part, &mut builder.sheet)?;
        self.read_comments(&part, &mut builder.sheet)
    }
}

impl Xlsb<'_> {
    fn formula_texts(&mut self, sheet: &str) -> FormulaTexts {
        let mut texts = FormulaTexts::default();
        if let Some(library) = &mut self.library
            && let Ok(mut cells) = library.worksheet_cells_reader(sheet)
        {
            for cell in cells.formulas().unwrap_or_default() {
                let (row, column) = cell.get_position();
                texts.0.insert(address_of(row, column), cell.get_value().clone());
            }
        }
        texts
    }

    /// The content of a cell's record starts with four bytes for its style.
    fn value_of(&self, kind: u32, content: &[u8]) -> io::Result<Value> {
        Ok(match kind {
            SHORT_NUMBER => short_number_at(content, 4),
            NUMBER | NUMBER_FORMULA => number_at(content, 4),
            ERROR | ERROR_FORMULA => error_value(u8_at(content, 4)),
            BOOL | BOOL_FORMULA => Value::Bool(u8_at(content, 4) != 0),
            TEXT | TEXT_FORMULA => Value::Text(string_at(content, 4).0.into()),
            RICH_TEXT => Value::Text(string_at(content, 5).0.into()),
            SHARED_TEXT => match self.strings.get(u32_at(content, 4) as usize) {
                Some(string) => Value::Text(string.clone()),
                None => return Err(io::Error::other("the text of a cell is missing")),
            },
            _ => Value::Empty,
        })
    }

    fn read_comments(&self, sheet_part: &str, sheet: &mut Sheet) -> io::Result<()> {
        let mut comments = Vec::new();
        for part in self.package.relationships(sheet_part)?.iter().filter(|part| part.kind == "comments") {
            let mut cell = Address::default();
            walk(&self.package, &part.target, |kind, record| {
                match kind {
                    COMMENT => cell = area_at(record, 4).first,
                    COMMENT_TEXT => comments.push(Comment { cell, text: string_at(record, 1).0 }),
                    _ => {}
                }
                Ok(())
            })?;
        }
        xlsx_annotations::add_notes(comments, sheet);
        Ok(())
    }
}

fn read_layout(kind: u32, record: &[u8], sheet: &mut Sheet) {
    match kind {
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
    }
}
