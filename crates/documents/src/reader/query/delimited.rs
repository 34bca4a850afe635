//! A CSV or a TSV as a sheet. Each row has the number of the line on which it starts.

use std::rc::Rc;
use std::time::Instant;

use csv::{ReaderBuilder, StringRecord};
use onputer_base::text::{Charset, Text, TextError};

use super::header::Header;
use crate::Refusal;
use crate::reader::workbook::address::{Address, Area, MAX_COLUMN};
use crate::reader::workbook::typed_text;
use crate::reader::workbook::{Cell, Sheet, SheetBuilder, Value};

/// Of two that fit a file equally well, the later is taken, since a comma is the likeliest to be a part of the data.
const SEPARATORS: [u8; 4] = *b",|;\t";
const SAMPLE_RECORDS: usize = 200;

pub struct DelimitedFile {
    pub sheet: Sheet,
    pub separator: u8,
    records: Vec<RecordShape>,
    /// The line of the last record, if it has a quote that runs to the end of the file.
    unclosed_record: Option<u32>,
}

struct RecordShape {
    line: u32,
    fields: usize,
    /// The most separators that one line has inside a quoted field of several lines.
    separators_in_quotes: usize,
}

pub fn read(bytes: &[u8], encoding: Option<&str>, deadline: Instant) -> Result<DelimitedFile, Refusal> {
    let charset = encoding.and_then(|label| Charset::try_from(label.to_owned()).ok());
    let decoded = Text::decode(bytes, charset).map_err(|error| match error {
        TextError::InvalidEncoding(charset) => Refusal::Encoding(charset.to_string()),
        _ => Refusal::NoTable("a binary file".to_owned()),
    })?;
    let text = &*decoded.content;
    let start = text.trim_start();
    if start.starts_with('<') && text.contains("</") {
        return Err(Refusal::NoTable("HTML or XML".to_owned()));
    }
    if start.starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
        return Err(Refusal::NoTable("JSON".to_owned()));
    }
    // Excel takes such a first line for the name of the separator.
    let (separator, first_record) = match text.as_bytes() {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => (*separator, 1),
        _ => (likeliest_separator(text), 0),
    };
    let every_line = Area { last: Address { row: u32::MAX, column: MAX_COLUMN }, ..Area::WHOLE_SHEET };
    let mut builder = SheetBuilder::new(every_line, deadline);
    let mut records = Vec::new();
    let outcome = read_records(text, separator, first_record, &mut builder, &mut records);
    let last_record = records.last().filter(|last| last.separators_in_quotes > 0);
    let unclosed_record = if text.matches('"').count() % 2 == 1 { last_record.map(|last| last.line) } else { None };
    Ok(DelimitedFile { sheet: builder.finish(outcome), separator, records, unclosed_record })
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The separator that gives the most records one and the same number of fields.
fn likeliest_separator(text: &str) -> u8 {
    let mut likeliest = SEPARATORS[0];
    let mut most_agreeing = 0;
    for separator in SEPARATORS {
        let mut sample = reader(text, separator);
        let counts = Vec::from_iter(sample.records().take(SAMPLE_RECORDS).flatten().map(|record| record.len()));
        for count in counts.iter().filter(|count| **count > 1) {
            let agreeing = counts.iter().filter(|other| *other == count).count();
            // A stray semicolon in a list of names does not make two columns of it.
            if agreeing >= most_agreeing.max(2) {
                (likeliest, most_agreeing) = (separator, agreeing);
            }
        }
    }
    likeliest
}

fn read_records(
    text: &str,
    separator: u8,
    first_record: u64,
    builder: &mut SheetBuilder,
    shapes: &mut Vec<RecordShape>,
) -> std::io::Result<()> {
    let general = Rc::default();
    let mut lines = LineCounter { text: text.as_bytes(), counted_to: 0, line: 1 };
    let mut reader = reader(text, separator);
    let mut record = StringRecord::new();
    while reader.read_record(&mut record)? {
        let Some(position) = record.position().filter(|position| position.record() >= first_record) else { continue };
        let line = lines.line_of_record(position.byte() as usize);
        let mut separators_in_quotes = 0;
        for (field, column) in record.iter().zip(1..) {
            if field.contains('\n') {
                let counts = field.lines().map(|line| line.matches(char::from(separator)).count());
                separators_in_quotes = counts.fold(separators_in_quotes, usize::max);
            }
            builder.add(line, Cell { column, value: value_of(field), format: Rc::clone(&general), formula: None })?;
        }
        shapes.push(RecordShape { line, fields: record.len(), separators_in_quotes });
    }
    Ok(())
}

fn value_of(field: &str) -> Value {
    // A program that wants Excel to keep a code's zeros writes it as ="06236", or as '06236.
    let field = field.strip_prefix('\'').filter(|rest| rest.parse::<f64>().is_ok()).unwrap_or(field);
    let field = field.strip_prefix("=\"").and_then(|quoted| quoted.strip_suffix('"')).unwrap_or(field);
    match field.parse::<u64>() {
        Ok(number) if !typed_text::is_code(field) && !field.starts_with('+') => Value::Number(number as f64),
        _ if field.is_empty() => Value::Empty,
        _ => Value::Text(field.into()),
    }
}

/// The library's own count leaves out the blank lines before a record, and those that end in a lone CR.
struct LineCounter<'a> {
    text: &'a [u8],
    counted_to: usize,
    line: u32,
}

impl LineCounter<'_> {
    fn line_of_record(&mut self, offset: usize) -> u32 {
        let blank = self.text[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        for at in self.counted_to..offset + blank {
            if self.text[at] == b'\n' || (self.text[at] == b'\r' && self.text.get(at + 1) != Some(&b'\n')) {
                self.line += 1;
            }
        }
        self.counted_to = offset + blank;
        self.line
    }
}

impl DelimitedFile {
    /// Refuses a file in which a missing or a stray quote has moved values into other columns, or swallowed rows.
    pub fn check_fields(&self, header: &Header) -> Result<(), Refusal> {
        let body = &self.records[self.records.partition_point(|record| record.line <= header.last_row)..];
        let Some(expected) = self.records.iter().find(|record| record.line == header.last_row) else { return Ok(()) };
        let separator = char::from(self.separator);
        // Some programs end every line but the header with a separator.
        let all_have_one_more = body.iter().all(|record| record.fields == expected.fields + 1);
        let mut rows = self.sheet.rows.iter().filter(|row| row.number > header.last_row).peekable();
        for record in body {
            let Some(row) = rows.next_if(|row| row.number == record.line) else { continue };
            let is_overfull = row.cells.last().is_some_and(|cell| cell.column as usize > expected.fields);
            if is_overfull || (record.fields > expected.fields && !all_have_one_more) {
                return Err(Refusal::UnclearTable(format!(
                    "has {} fields in line {}, and {} in its header in line {}; a value with a {separator:?} in it may \
                     lack its quotes, or `header_row` may be another",
                    record.fields, record.line, expected.fields, expected.line
                )));
            }
            // With two columns, a comma in a remark of several lines is too common to mean anything.
            let has_rows_in_quotes = expected.fields > 2 && record.separators_in_quotes == expected.fields - 1;
            if has_rows_in_quotes || Some(record.line) == self.unclosed_record {
                return Err(Refusal::UnclearTable(format!(
                    "has a quote in line {} that is not closed there, and takes in the rows after it",
                    record.line
                )));
            }
        }
        Ok(())
    }
}
