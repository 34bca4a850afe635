//! Spreadsheets, a row to a line. A cell shows its stored value, not its display format, except that dates are dates.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::mem;

use calamine::{
    Data, Error, ExcelDateTime, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, Xlsb, Xlsx,
};
use onputer_base::text::PartKind;

use super::{Writer, markup};
use crate::{Format, Refusal};

type Source<'a> = Cursor<&'a [u8]>;
/// A row and a column, counted from 0.
type Position = (u32, u32);

/// Excel keeps this many digits, so that 0.1 + 0.2 shows as 0.3.
const SIGNIFICANT_DIGITS: usize = 15;
const SECONDS_IN_A_DAY: f64 = 86_400.0;

pub fn is_xls(bytes: &[u8]) -> bool {
    matches!(Xls::new(Cursor::new(bytes)), Ok(_) | Err(XlsError::Password))
}

pub fn write(bytes: &[u8], format: Format, writer: &mut Writer) -> Result<(), Refusal> {
    write_workbook(bytes, format, writer).map_err(|error| match error {
        Error::Xls(XlsError::Password) | Error::Ods(OdsError::Password) => Refusal::password(format),
        cause => Refusal::damaged(format, cause),
    })
}

fn write_workbook(bytes: &[u8], format: Format, writer: &mut Writer) -> Result<(), Error> {
    let source = Cursor::new(bytes);
    let mut workbook = match format {
        Format::Xls => Sheets::Xls(Xls::new(source)?),
        Format::Xlsb => Sheets::Xlsb(Xlsb::new(source)?),
        Format::Ods => Sheets::Ods(Ods::new(source)?),
        _ => Sheets::Xlsx(Xlsx::new(source)?),
    };
    // A program that cannot calculate stores 0 for each formula, and asks Excel to do it.
    let settings = if format == Format::Xlsx { markup::part(bytes, "xl/workbook.xml")? } else { String::new() };
    let is_uncalculated = settings.contains(r#"fullCalcOnLoad="1""#);
    for (sheet, number) in workbook.sheets_metadata().to_vec().into_iter().zip(1..) {
        if writer.must_stop() {
            break;
        }
        let remark = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
        writer.begin(PartKind::Sheet, Some(&format!("{}{remark}", sheet.name)));
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let mut rows = Rows { writer, row: 0, cells: Vec::new() };
        let read = match &mut workbook {
            Sheets::Xlsx(workbook) => stream_cells(workbook, &sheet.name, is_uncalculated, &mut rows),
            workbook => load_cells(workbook, &sheet.name, &mut rows),
        };
        rows.end_row();
        match read {
            Ok(()) => {}
            Err(error) if workbook.sheets_metadata().len() == 1 => return Err(error),
            Err(_) => writer.gap(format!("Sheet {number} is damaged, and some or all of it is left out.")),
        }
    }
    Ok(())
}

/// Reads a sheet cell by cell. The library's other way fills a rectangle, which one far cell makes huge.
fn stream_cells(
    workbook: &mut Xlsx<Source<'_>>,
    sheet: &str,
    is_uncalculated: bool,
    rows: &mut Rows<'_>,
) -> Result<(), Error> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell_with_formula()? {
        if rows.writer.must_stop() {
            break;
        }
        match (cell.value.into(), cell.formula) {
            (Data::Empty, Some(formula)) => rows.add(cell.pos, text_of_formula(&formula)),
            (Data::Float(0.0), Some(formula)) if is_uncalculated => rows.add(cell.pos, text_of_formula(&formula)),
            (value, _) => rows.add(cell.pos, text_of(&value)),
        }
    }
    Ok(())
}

fn load_cells(workbook: &mut Sheets<Source<'_>>, sheet: &str, rows: &mut Rows<'_>) -> Result<(), Error> {
    let values = workbook.worksheet_range(sheet)?;
    let formulas = workbook.worksheet_formula(sheet)?;
    let position = |start: Option<Position>, row: usize, column: usize| {
        let (top, left) = start.unwrap_or_default();
        (top + row as u32, left + column as u32)
    };
    let mut unsolved = BTreeMap::new();
    for (row, column, formula) in formulas.used_cells() {
        let at = position(formulas.start(), row, column);
        if values.get_value(at).is_none_or(|value| *value == Data::Empty) {
            unsolved.insert(at, text_of_formula(formula));
        }
    }
    for (row, column, value) in values.used_cells() {
        let at = position(values.start(), row, column);
        while let Some(earlier) = unsolved.first_entry().filter(|entry| *entry.key() < at) {
            let (at, formula) = earlier.remove_entry();
            rows.add(at, formula);
        }
        rows.add(at, text_of(value));
    }
    for (at, formula) in unsolved {
        rows.add(at, formula);
    }
    Ok(())
}

/// Gathers cells, which come in order, into rows.
struct Rows<'a> {
    writer: &'a mut Writer,
    row: u32,
    cells: Vec<(usize, String)>,
}

impl Rows<'_> {
    fn add(&mut self, (row, column): Position, text: String) {
        if row != self.row {
            self.end_row();
            self.row = row;
        }
        if !text.trim().is_empty() {
            self.cells.push((column as usize, text));
        }
    }

    fn end_row(&mut self) {
        if !self.cells.is_empty() {
            self.writer.sheet_row(self.row as usize + 1, mem::take(&mut self.cells));
        }
    }
}

/// ODS starts a formula with `of:=`, and Excel with nothing.
fn text_of_formula(formula: &str) -> String {
    format!("={}", formula.trim_start_matches("of:").trim_start_matches('='))
}

fn text_of(value: &Data) -> String {
    match value {
        Data::Float(number) if number.fract() != 0.0 => {
            let rounded = format!("{number:.*e}", SIGNIFICANT_DIGITS - 1);
            rounded.parse().unwrap_or(*number).to_string()
        }
        Data::Bool(true) => "TRUE".to_owned(),
        Data::Bool(false) => "FALSE".to_owned(),
        Data::DateTime(time) => text_of_time(time),
        Data::DateTimeIso(time) => time.trim_end_matches("T00:00:00").replace('T', " "),
        Data::DurationIso(span) => match span.parse::<jiff::SignedDuration>() {
            Ok(span) => clock(span.as_secs()),
            Err(_) => span.clone(),
        },
        Data::Int(_) | Data::Float(_) | Data::String(_) | Data::Error(_) | Data::Empty => value.to_string(),
    }
}

fn text_of_time(time: &ExcelDateTime) -> String {
    /// The day after 9999-12-31.
    const END_OF_DATES: f64 = 2_958_466.0;
    let days = time.as_f64();
    if time.is_duration() || (0.0..1.0).contains(&days) {
        return clock((days * SECONDS_IN_A_DAY).round() as i64);
    }
    if !(1.0..END_OF_DATES).contains(&days) {
        return days.to_string();
    }
    // A time that a formula has worked out is often a hair below the second that Excel shows.
    let (year, month, day, ..) = time.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    match (days.fract() * SECONDS_IN_A_DAY).round().min(SECONDS_IN_A_DAY - 1.0) as i64 {
        0 => date,
        seconds => format!("{date} {}", clock(seconds)),
    }
}

fn clock(seconds: i64) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    let seconds = seconds.unsigned_abs();
    format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
