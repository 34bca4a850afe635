//! The cells of an XLS. The records are those of [MS-XLS], and of Excel 5 before it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use calamine::{Reader, XlsOptions};
use onputer_base::text::Charset;
use ssfmt::DateSystem;

use super::address::{Address, Area};
use super::binary::{FormulaTexts, address_of, error_value, number_at, short_number_at, u8_at, u16_at, u32_at};
use super::cell_format::{StyleRecord, StyleRecords, Styles};
use super::xls_record::{Record, RecordCursor, records};
use super::xlsx_annotations::header_text;
use super::{Cell, Comment, MAX_CELLS, Sheet, SheetBuilder, SheetName, SheetSource, Value, Workbook};
use crate::{Format, Refusal};

const FORMULA: u32 = 0x0006;
/// Apple's Numbers writes a formula under the types that Excel 3 and 4 had for it.
const OLD_FORMULAS: [u32; 2] = [0x0206, 0x0406];
const END: u32 = 0x000A;
const HEADER: u32 = 0x0014;
const FOOTER: u32 = 0x0015;
const NOTE: u32 = 0x001C;
const DATE_SYSTEM: u32 = 0x0022;
const PASSWORD: u32 = 0x002F;
const FONT: u32 = 0x0031;
const CODE_PAGE: u32 = 0x0042;
const OBJECT: u32 = 0x005D;
const COLUMNS: u32 = 0x007D;
const SHEET: u32 = 0x0085;
const SEVERAL_NUMBERS: u32 = 0x00BD;
const RICH_LABEL: u32 = 0x00D6;
const STYLE: u32 = 0x00E0;
const MERGES: u32 = 0x00E5;
const SHARED_STRINGS: u32 = 0x00FC;
const SHARED_STRING: u32 = 0x00FD;
const OBJECT_TEXT: u32 = 0x01B6;
const NUMBER: u32 = 0x0203;
const LABEL: u32 = 0x0204;
const BOOL_OR_ERROR: u32 = 0x0205;
const FORMULA_TEXT_RESULT: u32 = 0x0207;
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
/// A formula's result is no number if it ends in these bits. Its first byte then says what it is.
const NO_NUMBER: u32 = 0xFFFF;

type LibraryWorkbook<'a> = calamine::Xls<Cursor<&'a [u8]>>;

struct Xls<'a> {
    bytes: &'a [u8],
    stream: Vec<u8>,
    globals: Globals,
    styles: Styles,
    /// The library's reading of the file. It is made for the first sheet that has a formula, and may have failed.
    library: OnceCell<Option<RefCell<LibraryWorkbook<'a>>>>,
}

/// What holds for all the sheets.
#[derive(Default)]
struct Globals {
    /// Each sheet's name, and where its records start.
    sheets: Vec<(String, usize)>,
    strings: Vec<Rc<str>>,
    /// The encoding of a file from before Excel 97, which brought Unicode.
    old_charset: Option<Charset>,
}

fn workbook_stream(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes))?;
    let name = if file.exists("Workbook") { "Workbook" } else { "Book" };
    let mut stream = Vec::new();
    file.open_stream(name)?.read_to_end(&mut stream)?;
    Ok(stream)
}

pub fn open(bytes: &[u8]) -> Result<Workbook<'_>, Refusal> {
    let stream = workbook_stream(bytes).map_err(|cause| Refusal::damaged(Format::Xls, cause))?;
    let mut globals = Globals::default();
    let mut styles = StyleRecords::default();
    let mut sheets = Vec::new();
    for record in records(&stream) {
        let content = record.content;
        match record.kind {
            PASSWORD => return Err(Refusal::password(Format::Xls)),
            BEGINNING if u16_at(content, 0) < EXCEL_97 => globals.old_charset = Charset::of_code_page(1252),
            CODE_PAGE if globals.old_charset.is_some() => {
                globals.old_charset = Charset::of_code_page(u16_at(content, 0) as u16).or(globals.old_charset);
            }
            DATE_SYSTEM if u16_at(content, 0) == 1 => styles.date_system = DateSystem::Date1904,
            FONT => {
                if styles.struck_fonts.len() == SKIPPED_FONT {
                    styles.struck_fonts.push(false);
                }
                styles.struck_fonts.push(u16_at(content, 2) & FONT_IS_STRUCK != 0);
            }
            FORMAT_CODE => {
                styles.codes.insert(u16_at(content, 0), globals.brief_string(&record, 2));
            }
            STYLE => styles.styles.push(StyleRecord { font: u16_at(content, 0) as usize, code_id: u16_at(content, 2) }),
            SHEET => {
                let name = globals.string(&mut record.cursor_at(6), 1).unwrap_or_default();
                globals.sheets.push((name.clone(), u32_at(content, 0) as usize));
                sheets.push(SheetName { name, is_hidden: u8_at(content, 4) != 0 });
            }
            SHARED_STRINGS => {
                let mut cursor = record.cursor_at(8);
                while let Some(string) = globals.string(&mut cursor, 2) {
                    globals.strings.push(string.into());
                }
            }
            END => break,
            _ => {}
        }
    }
    if sheets.is_empty() {
        return Err(Refusal::damaged(Format::Xls, "it lists no sheet"));
    }
    Ok(Workbook {
        sheets,
        source: Box::new(Xls { bytes, stream, globals, styles: Styles::of(&styles), library: OnceCell::new() }),
    })
}

impl Globals {
    /// A string that starts with its length, which takes that many bytes.
    fn string(&self, cursor: &mut RecordCursor<'_>, length_bytes: usize) -> Option<String> {
        let length = cursor.number(length_bytes)?;
        match self.old_charset {
            Some(charset) => Some(charset.decode_lossily(&cursor.bytes(length)).into_owned()),
            None => cursor.string(length),
        }
    }

    /// A string that Excel 5 limited to 255 bytes.
    fn brief_string(&self, record: &Record<'_>, offset: usize) -> String {
        self.string(&mut record.cursor_at(offset), if self.old_charset.is_some() { 1 } else { 2 }).unwrap_or_default()
    }

    fn text(&self, record: &Record<'_>, offset: usize) -> Value {
        Value::Text(self.string(&mut record.cursor_at(offset), 2).unwrap_or_default().into())
    }
}

/// The records of a sheet, without those of the charts on it, each of which has a beginning and an end of its own.
fn sheet_records(stream: &[u8]) -> io::Result<Vec<Record<'_>>> {
    let mut own = Vec::new();
    let mut depth = 0;
    for mut record in records(stream) {
        if OLD_FORMULAS.contains(&record.kind) {
            record.kind = FORMULA;
        }
        match record.kind {
            BEGINNING => depth += 1,
            _ if depth == 0 => break,
            END if depth == 1 => return Ok(own),
            END => depth -= 1,
            _ if depth == 1 => own.push(record),
            _ => {}
        }
    }
    Err(io::Error::other("a sheet's records are cut off"))
}

impl Xls<'_> {
    fn formula_texts(&self, sheet: &str) -> FormulaTexts {
        let library = self.library.get_or_init(|| {
            let mut options = XlsOptions::default();
            options.max_cells = MAX_CELLS;
            calamine::Xls::new_with_options(Cursor::new(self.bytes), options).ok().map(RefCell::new)
        });
        let mut texts = FormulaTexts::default();
        if let Some(library) = library
            && let Ok(formulas) = library.borrow_mut().worksheet_formula(sheet)
        {
            let (top, left) = formulas.start().unwrap_or_default();
            for (row, column, text) in formulas.used_cells() {
                texts.0.insert(address_of(top + row as u32, left + column as u32), text.clone());
            }
        }
        texts
    }

    fn read_cells(
        &self,
        records: &[Record<'_>],
        mut formulas: FormulaTexts,
        builder: &mut SheetBuilder,
    ) -> io::Result<()> {
        for (index, record) in records.iter().enumerate() {
            let content = record.content;
            let address = address_of(u16_at(content, 0), u16_at(content, 2));
            let value = match record.kind {
                NUMBER => number_at(content, 6),
                SHORT_NUMBER => short_number_at(content, 6),
                SEVERAL_NUMBERS => {
                    for (number, column) in content.get(4..).unwrap_or_default().chunks_exact(6).zip(address.column..) {
                        let format = self.styles.get(u16_at(number, 0) as usize);
                        builder.add(
                            address.row,
                            Cell { column, value: short_number_at(number, 2), format, formula: None },
                        )?;
                    }
                    continue;
                }
                LABEL | RICH_LABEL => self.globals.text(record, 6),
                SHARED_STRING => match self.globals.strings.get(u32_at(content, 6) as usize) {
                    Some(string) => Value::Text(string.clone()),
                    None => return Err(io::Error::other(format!("the text of {address} is missing"))),
                },
                BOOL_OR_ERROR if u8_at(content, 7) == 0 => Value::Bool(u8_at(content, 6) != 0),
                BOOL_OR_ERROR => error_value(u8_at(content, 6)),
                FORMULA => self.formula_result(content, &records[index + 1..]),
                _ => continue,
            };
            let formula = if record.kind == FORMULA { Some(formulas.take(address)) } else { None };
            let format = self.styles.get(u16_at(content, 4) as usize);
            builder.add(address.row, Cell { column: address.column, value, format, formula })?;
        }
        Ok(())
    }

    fn formula_result(&self, content: &[u8], following: &[Record<'_>]) -> Value {
        match u8_at(content, 6) {
            _ if u16_at(content, 12) != NO_NUMBER => number_at(content, 6),
            // A text comes in the next record, or after the one that shares the formula with other cells.
            0 => match following.iter().take(2).find(|record| record.kind == FORMULA_TEXT_RESULT) {
                Some(record) => self.globals.text(record, 0),
                None => Value::Empty,
            },
            1 => Value::Bool(u8_at(content, 8) != 0),
            2 => error_value(u8_at(content, 8)),
            _ => Value::Text("".into()),
        }
    }

    /// Reads all that a sheet has beside its cells.
    fn read_layout(&self, records: &[Record<'_>], sheet: &mut Sheet) {
        // Each comment and each text box is an object, and its text comes after the record that gives its id.
        let mut object_texts = BTreeMap::new();
        let mut object = 0;
        for record in records {
            let content = record.content;
            let cell = address_of(u16_at(content, 0), u16_at(content, 2));
            match record.kind {
                ROW if u16_at(content, 12) & ROW_IS_HIDDEN != 0 => sheet.hidden_rows.push(cell.row..=cell.row),
                COLUMNS if u16_at(content, 8) & COLUMN_IS_HIDDEN != 0 => {
                    sheet.hidden_columns.push(u16_at(content, 0) + 1..=u16_at(content, 2) + 1);
                }
                MERGES => {
                    for merge in content.get(2..).unwrap_or_default().chunks_exact(8) {
                        let first = address_of(u16_at(merge, 0), u16_at(merge, 4));
                        sheet.merges.push(Area { first, last: address_of(u16_at(merge, 2), u16_at(merge, 6)) });
                    }
                }
                HEADER | FOOTER => sheet.headers.push(header_text(&self.globals.brief_string(record, 0))),
                OBJECT => object = u16_at(content, 6),
                OBJECT_TEXT if u16_at(content, 10) > 0 => {
                    let text = record.cursor_at(content.len()).string(u16_at(content, 10) as usize);
                    // Some programs give several objects one id.
                    sheet.drawings.extend(object_texts.insert(object, text.unwrap_or_default()));
                }
                NOTE => match self.globals.old_charset {
                    Some(_) => self.add_old_note(record, cell, sheet),
                    None => {
                        let text = object_texts.remove(&u16_at(content, 6)).unwrap_or_default();
                        sheet.comments.push(Comment { cell, text });
                    }
                },
                _ => {}
            }
        }
        sheet.drawings.extend(object_texts.into_values());
    }

    fn add_old_note(&self, record: &Record<'_>, cell: Address, sheet: &mut Sheet) {
        let text = self.globals.string(&mut record.cursor_at(4), 2).unwrap_or_default();
        match sheet.comments.last_mut() {
            Some(last) if u16_at(record.content, 0) == NOTE_GOES_ON => last.text += &text,
            _ => sheet.comments.push(Comment { cell, text }),
        }
    }
}

impl SheetSource for Xls<'_> {
    fn read(&mut self, index: usize, builder: &mut SheetBuilder) -> io::Result<()> {
        let Some((name, offset)) = self.globals.sheets.get(index) else { return Ok(()) };
        let records = sheet_records(self.stream.get(*offset..).unwrap_or_default())?;
        let has_formulas = records.iter().any(|record| record.kind == FORMULA);
        let formulas = if has_formulas { self.formula_texts(name) } else { FormulaTexts::default() };
        self.read_layout(&records, &mut builder.sheet);
        self.read_cells(&records, formulas, builder)
    }
}
