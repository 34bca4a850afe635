//! The cells of an XLS or an XLSB. The library gives values and formulas, and our own pass over the records gives what it
//! leaves out: each cell's format, what is hidden or merged, and comments.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Cursor};
use std::rc::Rc;

use calamine::{Data, Range, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, Xlsb};

use super::address::Address;
use super::cell_format::Styles;
use super::formula::Formula;
use super::xls::XlsRecords;
use super::xlsb::XlsbRecords;
use super::{Cell, Sheet, SheetBuilder, SheetName, SheetSource, Value, Workbook};
use crate::{Format, Refusal};

/// The index of each cell's style.
pub type CellStyles = HashMap<Address, usize>;

/// Our own pass over a workbook's records.
pub trait Records {
    fn styles(&self) -> &Styles;
    /// Adds to a sheet all but its cells, and gives their styles.
    fn read(&self, index: usize, sheet: &mut Sheet) -> io::Result<CellStyles>;
}

struct BinaryWorkbook<'a> {
    values: Sheets<Cursor<&'a [u8]>>,
    records: Box<dyn Records + 'a>,
}

pub fn is_xls(bytes: &[u8]) -> bool {
    matches!(Xls::new(Cursor::new(bytes)), Ok(_) | Err(XlsError::Password))
}

pub fn open(bytes: &[u8], format: Format) -> Result<Workbook<'_>, Refusal> {
    let source = Cursor::new(bytes);
    let workbook = if format == Format::Xls {
        let values = match Xls::new(source) {
            Ok(values) => Sheets::Xls(values),
            Err(XlsError::Password) => return Err(Refusal::password(format)),
            Err(cause) => return Err(Refusal::damaged(format, cause)),
        };
        let records = XlsRecords::open(bytes).map_err(|cause| Refusal::damaged(format, cause))?;
        BinaryWorkbook { values, records: Box::new(records) }
    } else {
        let values = Sheets::Xlsb(Xlsb::new(source).map_err(|cause| Refusal::damaged(format, cause))?);
        let records = XlsbRecords::open(bytes).map_err(|cause| Refusal::damaged(format, cause))?;
        BinaryWorkbook { values, records: Box::new(records) }
    };
    let mut sheets = Vec::new();
    for sheet in workbook.values.sheets_metadata() {
        sheets.push(SheetName { name: sheet.name.clone(), is_hidden: sheet.visible != SheetVisible::Visible });
    }
    Ok(Workbook { sheets, source: Box::new(workbook) })
}

impl SheetSource for BinaryWorkbook<'_> {
    fn read(&mut self, index: usize, builder: &mut SheetBuilder) -> io::Result<()> {
        let Some(sheet) = self.values.sheets_metadata().get(index).cloned() else { return Ok(()) };
        if !matches!(sheet.typ, SheetType::WorkSheet | SheetType::MacroSheet) {
            return Ok(());
        }
        let cell_styles = self.records.read(index, &mut builder.sheet)?;
        let styles = self.records.styles();
        let values = self.values.worksheet_range(&sheet.name).map_err(io::Error::other)?;
        let formula_texts = self.values.worksheet_formula(&sheet.name).map_err(io::Error::other)?;
        let mut formulas = BTreeMap::new();
        for (origin, text) in used_cells(&formula_texts) {
            formulas.insert(origin, Rc::new(Formula { text: text.clone(), origin }));
        }
        for (address, value) in used_cells(&values) {
            let format = styles.get(cell_styles.get(&address).copied().unwrap_or(usize::MAX));
            let formula = formulas.remove(&address);
            builder.add(address.row, Cell { column: address.column, value: value_of(value), format, formula })?;
        }
        for (address, formula) in formulas {
            let cell =
                Cell { column: address.column, value: Value::Empty, format: Rc::default(), formula: Some(formula) };
            builder.add(address.row, cell)?;
        }
        Ok(())
    }
}

fn used_cells<T: calamine::CellType>(range: &Range<T>) -> impl Iterator<Item = (Address, &T)> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().map(move |(row, column, content)| (address_of(top + row as u32, left + column as u32), content))
}

/// The binary formats count from 0.
pub fn address_of(row: u32, column: u32) -> Address {
    Address { row: row.saturating_add(1), column: column.saturating_add(1) }
}

fn value_of(value: &Data) -> Value {
    match value {
        Data::Empty => Value::Empty,
        Data::Int(number) => Value::Number(*number as f64),
        Data::Float(number) if number.is_finite() => Value::Number(*number),
        Data::Float(_) => Value::Error("#NUM!".into()),
        Data::DateTime(time) => Value::Number(time.as_f64()),
        Data::Bool(truth) => Value::Bool(*truth),
        Data::Error(error) => Value::Error(error.to_string().into()),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => Value::Text(text.as_str().into()),
    }
}

/// The number at an offset in a record, which is 0 where the record is too short.
pub fn u16_at(record: &[u8], offset: usize) -> u32 {
    record.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u16::from_le_bytes(*bytes).into())
}

pub fn u32_at(record: &[u8], offset: usize) -> u32 {
    record.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_le_bytes(*bytes))
}

/// At most `count` UTF-16 units from the start of the bytes.
pub fn utf16_units(bytes: &[u8], count: usize) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().take(count).map(|unit| u16::from_le_bytes(*unit))
}
