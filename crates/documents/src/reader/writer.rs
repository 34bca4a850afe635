//! The one shape that every format's text takes: a line for each paragraph and each row, `#` before a heading, bars
//! between cells, and a marker before each page, slide or sheet.

use std::time::Instant;

use onputer_base::text::{Part, PartKind, Parts, RowRun, first_chars};
use unicode_normalization::UnicodeNormalization;

use crate::limits::{MAX_TEXT_BYTES, WORK_TIME};
use crate::{DocumentFacts, Format};

/// A wider gap in a row, or a longer one between rows, is marked instead of being filled.
const MAX_EMPTY_CELLS: usize = 8;
const MAX_EMPTY_ROWS: usize = 2;
const MAX_NAME_CHARS: usize = 100;

pub struct Writer {
    facts: DocumentFacts,
    text: String,
    lines: usize,
    /// The last row of the present sheet, counted from 1.
    last_row: usize,
    deadline: Instant,
    is_cut: bool,
}

impl Writer {
    pub fn new(format: Format) -> Self {
        let facts = DocumentFacts {
            format,
            parts: Parts::default(),
            gaps: Vec::new(),
            ran_out_of_time: false,
            needs_encoding: false,
        };
        Self { facts, text: String::new(), lines: 0, last_row: 0, deadline: Instant::now() + WORK_TIME, is_cut: false }
    }

    pub fn finish(mut self) -> (DocumentFacts, Vec<u8>) {
        if self.is_cut {
            let limit = if self.facts.ran_out_of_time {
                format!("{} seconds", WORK_TIME.as_secs())
            } else {
                format!("{} MiB of text", MAX_TEXT_BYTES >> 20)
            };
            let place = self.facts.parts.list.last().map(|part| format!(", in {part}")).unwrap_or_default();
            self.gap(format!("Reading stopped at the limit of {limit}{place}; the rest is left out."));
        }
        (self.facts, self.text.into_bytes())
    }

    /// Ask this only when there is more to write, since a yes marks the text as cut.
    pub fn must_stop(&mut self) -> bool {
        if !self.is_cut && Instant::now() >= self.deadline {
            self.is_cut = true;
            self.facts.ran_out_of_time = true;
        }
        self.is_cut
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Adds a sentence that says what the text lacks.
    pub fn gap(&mut self, sentence: String) {
        self.facts.gaps.push(sentence);
    }

    pub fn ask_for_encoding(&mut self) {
        self.facts.needs_encoding = true;
        self.gap("Some names are in another encoding; pass `encoding`, such as \"euc-kr\".".to_owned());
    }

    /// Parts are numbered in the order in which they are begun.
    pub fn begin(&mut self, kind: PartKind, name: Option<&str>) {
        let name = name.map(|name| clean(first_chars(name, MAX_NAME_CHARS)));
        let part = Part { kind, number: self.facts.parts.list.len() + 1, name, line: self.lines + 1 };
        self.marker(&part.to_string());
        if !self.is_cut {
            self.facts.parts.list.push(part);
        }
        self.last_row = 0;
    }

    pub fn marker(&mut self, label: &str) {
        self.push(&format!("--- {label} ---"));
    }

    /// Writes a paragraph, or a heading if the level is above 0. Blank lines are left out.
    pub fn paragraph(&mut self, heading_level: u8, text: &str) {
        if heading_level > 0 && !text.trim().is_empty() {
            return self.push(&format!("{} {}", "#".repeat(heading_level.into()), clean(text).trim()));
        }
        for line in text.split(is_line_break).map(clean) {
            if !line.trim().is_empty() {
                self.push(line.trim_end());
            }
        }
    }

    /// Writes text that stands beside the body under a marker, if there is any.
    pub fn aside(&mut self, label: &str, text: &str) {
        if !text.trim().is_empty() {
            self.marker(label);
            self.paragraph(0, text);
        }
    }

    /// Writes every line, even a blank one, as code needs.
    pub fn verbatim(&mut self, text: &str) {
        for line in text.lines() {
            self.push(&clean(line));
        }
    }

    /// Writes one row. Each cell comes with its column, counted from 0. The columns that a merged cell covers stay
    /// empty.
    pub fn table_row(&mut self, cells: impl IntoIterator<Item = (usize, String)>) {
        let mut line = String::from("|");
        let mut next_column = 0;
        for (column, text) in cells {
            let skipped = column.saturating_sub(next_column);
            if skipped > MAX_EMPTY_CELLS {
                line += &format!(" [column {}]", column_name(column));
            } else {
                line += &" |".repeat(skipped);
            }
            let lines: Vec<_> = text.split(is_line_break).map(str::trim).filter(|line| !line.is_empty()).collect();
            if !lines.is_empty() {
                line.push(' ');
                line += &clean(&lines.join("<br>")).replace('|', "\\|");
            }
            line += " |";
            next_column = column + 1;
        }
        self.push(&line);
    }

    /// Writes a row of a sheet, and notes which line it is on. `row` is counted from 1.
    pub fn sheet_row(&mut self, row: usize, cells: Vec<(usize, String)>) {
        let first_line = self.lines + 1;
        let empty_rows = row.checked_sub(self.last_row + 1).filter(|count| *count <= MAX_EMPTY_ROWS);
        let run = match empty_rows {
            Some(count) => {
                for _ in 0..count {
                    self.push("|");
                }
                RowRun { first_line, first_row: row - count, rows: count + 1 }
            }
            None => {
                self.marker(&format!("row {row}"));
                RowRun { first_line: first_line + 1, first_row: row, rows: 1 }
            }
        };
        self.table_row(cells);
        self.last_row = row;
        match self.facts.parts.row_runs.last_mut() {
            Some(last) if last.first_line + last.rows == run.first_line => last.rows += run.rows,
            _ => self.facts.parts.row_runs.push(run),
        }
    }

    fn push(&mut self, line: &str) {
        self.is_cut |= self.text.len() + line.len() >= MAX_TEXT_BYTES;
        if !self.is_cut {
            self.text.extend([line, "\n"]);
            self.lines += 1;
        }
    }
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{2028}' | '\u{2029}')
}

/// One line, spelt as a person would type it into a search. macOS stores Korean letters in pieces, and typesetters
/// use spaces and hyphens that no keyboard has.
fn clean(text: &str) -> String {
    let plain = text.chars().filter_map(|character| match character {
        '\t' => Some('\t'),
        '\u{2010}' | '\u{2011}' => Some('-'),
        '\u{ad}' | '\u{200b}' | '\u{feff}' => None,
        _ if character.is_whitespace() || character.is_control() => Some(' '),
        _ => Some(character),
    });
    if text.is_ascii() { plain.collect() } else { plain.nfc().collect() }
}

/// A column's name as a spreadsheet has it: A to Z, then AA.
fn column_name(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.to_string() } else { format!("{}{last}", column_name(column / 26 - 1)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_a_sheet_knows_its_row() {
        let mut writer = Writer::new(Format::Xlsx);
        for rows in [[2, 3, 900], [1, 1, 2]] {
            writer.begin(PartKind::Sheet, None);
            for row in rows {
                writer.sheet_row(row, vec![(0, row.to_string())]);
            }
        }
        let (facts, text) = writer.finish();
        let lines = str::from_utf8(&text).unwrap().lines().zip(1..);
        let rows: Vec<_> = lines.map(|(text, line)| (text, facts.parts.row_at(line))).collect();
        let expected = [
            ("--- sheet 1 ---", None),
            ("|", Some(1)),
            ("| 2 |", Some(2)),
            ("| 3 |", Some(3)),
            ("--- row 900 ---", None),
            ("| 900 |", Some(900)),
            ("--- sheet 2 ---", None),
            ("| 1 |", Some(1)),
            ("--- row 1 ---", None),
            ("| 1 |", Some(1)),
            ("| 2 |", Some(2)),
        ];
        assert_eq!(rows, expected);
    }

    #[test]
    fn a_text_that_reaches_a_limit_says_where_it_stops() {
        let mut writer = Writer::new(Format::Pdf);
        writer.begin(PartKind::Page, None);
        writer.push(&"x".repeat(MAX_TEXT_BYTES));
        writer.begin(PartKind::Page, None);
        let (facts, text) = writer.finish();
        assert_eq!(text, b"--- page 1 ---\n");
        assert_eq!(facts.gaps, ["Reading stopped at the limit of 64 MiB of text, in page 1; the rest is left out."]);

        let mut writer = Writer { deadline: Instant::now(), ..Writer::new(Format::Pdf) };
        assert!(writer.must_stop());
        assert_eq!(writer.finish().0.gaps, ["Reading stopped at the limit of 25 seconds; the rest is left out."]);
    }

    #[test]
    fn columns_have_a_spreadsheets_names() {
        assert_eq!([0, 25, 26, 701, 702, 16_383].map(column_name), ["A", "Z", "AA", "ZZ", "AAA", "XFD"]);
    }
}
