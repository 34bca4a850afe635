//! The one shape that every format's text takes: a line for each paragraph and each row, `#` before a heading, bars
//! between cells, and a marker before each page, slide or sheet.

use std::time::Instant;

use onputer_base::text::{Part, PartKind, RowRun, first_chars};
use unicode_normalization::UnicodeNormalization;

use super::model::Place;
use super::symbols;
use super::traced_text::{Origin, TracedText, is_line_break};
use super::workbook::address::column_name;
use crate::limits::{MAX_TEXT_BYTES, WORK_TIME};
use crate::protocol::UNREAD_PICTURES;
use crate::{DocumentFacts, Format};

/// A wider gap in a row is marked instead of being filled.
pub const MAX_EMPTY_CELLS: usize = 8;
const MAX_NAME_CHARS: usize = 100;

pub struct Writer {
    facts: DocumentFacts,
    text: String,
    lines: usize,
    deadline: Instant,
    is_cut: bool,
}

impl Writer {
    pub fn new(format: Format) -> Self {
        let facts = DocumentFacts::new(format);
        Self { facts, text: String::new(), lines: 0, deadline: Instant::now() + WORK_TIME, is_cut: false }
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
            self.stop_for_lack_of_time();
        }
        self.is_cut
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn stop_for_lack_of_time(&mut self) {
        self.is_cut = true;
        self.facts.ran_out_of_time = true;
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn line_count(&self) -> usize {
        self.lines
    }

    /// Adds a sentence that says what the text lacks.
    pub fn gap(&mut self, sentence: String) {
        self.facts.gaps.push(sentence);
    }

    /// It must be called after the text has been written.
    pub fn note_pictures(&mut self) {
        if self.is_empty() {
            self.gap(UNREAD_PICTURES.to_owned());
        } else {
            self.facts.has_pictures = true;
        }
    }

    pub fn ask_for_encoding(&mut self) {
        self.facts.needs_encoding = true;
        self.gap("Some names are in another encoding; pass `encoding`, such as \"euc-kr\".".to_owned());
    }

    /// Parts are numbered in the order in which they are begun.
    pub fn begin(&mut self, kind: PartKind, name: Option<&str>) {
        self.begin_numbered(kind, self.facts.parts.list.len() + 1, name);
    }

    /// A range is read without the sheets before it, so a sheet brings its own number.
    pub fn begin_sheet(&mut self, number: usize, name: &str) {
        self.begin_numbered(PartKind::Sheet, number, Some(name));
    }

    fn begin_numbered(&mut self, kind: PartKind, number: usize, name: Option<&str>) {
        let name = name.map(|name| clean(first_chars(name, MAX_NAME_CHARS)));
        let part = Part { kind, number, name, line: self.lines + 1 };
        self.marker(&part.to_string());
        if !self.is_cut {
            self.facts.parts.list.push(part);
        }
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
        let cells = cells.into_iter().map(|(column, text)| (column, TracedText::untraced(text), None));
        self.push(&clean(&row_text(cells).text));
    }

    /// Writes a line of a sheet after its label. If it is a row, notes which one is on this line.
    pub fn sheet_row(&mut self, label: &str, row: Option<usize>, cells: Vec<String>) {
        let mut line = TracedText::untraced(format!("{label}|"));
        for text in cells {
            add_cell(&mut line, &TracedText::untraced(text), None);
        }
        self.push(&clean(&line.text));
        let (Some(row), false) = (row, self.is_cut) else { return };
        match self.facts.parts.row_runs.last_mut() {
            Some(run) if (run.first_line + run.rows, run.first_row + run.rows) == (self.lines, row) => run.rows += 1,
            _ => self.facts.parts.row_runs.push(RowRun { first_line: self.lines, first_row: row, rows: 1 }),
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

/// The line that `Writer::table_row` writes, before it is cleaned.
pub fn row_text<'d>(cells: impl IntoIterator<Item = (usize, TracedText<'d>, Option<&'d Place>)>) -> TracedText<'d> {
    let mut line = TracedText::untraced(String::from("|"));
    let mut next_column = 0;
    for (column, text, place) in cells {
        let skipped = column.saturating_sub(next_column);
        if skipped > MAX_EMPTY_CELLS {
            line.text += &format!(" [column {}]", column_name(column as u32 + 1));
        } else {
            line.text += &" |".repeat(skipped);
        }
        add_cell(&mut line, &text, place);
        next_column = column + 1;
    }
    line
}

/// Adds a cell's text on one line, and the bar that ends it.
fn add_cell<'d>(row: &mut TracedText<'d>, cell: &TracedText<'d>, place: Option<&'d Place>) {
    for (index, line) in cell.lines().enumerate() {
        row.text += if index == 0 { " " } else { "<br>" };
        let line = cell.trimmed(line);
        let mut copied_to = line.start;
        for (bar, _) in cell.text[line.clone()].match_indices('|') {
            row.append_range(cell, copied_to..line.start + bar);
            row.push("\\", Some(Origin::Look));
            copied_to = line.start + bar;
        }
        row.append_range(cell, copied_to..line.end);
    }
    row.push(" |", place.map(Origin::CellEnd));
}

/// One line, spelt as a person would type it into a search. macOS stores Korean letters in pieces, and typesetters
/// use spaces, hyphens and ligatures that no keyboard has.
pub fn clean(text: &str) -> String {
    let plain = text.chars().filter_map(|character| match character {
        '\t' => Some('\t'),
        '\u{2010}' | '\u{2011}' => Some('-'),
        '\u{ad}' | '\u{200b}' | '\u{feff}' => None,
        _ if character.is_whitespace() || character.is_control() => Some(' '),
        _ => Some(character),
    });
    if text.is_ascii() {
        return plain.collect();
    }
    let mut cleaned = String::with_capacity(text.len());
    for character in plain.nfc() {
        match character {
            '\u{fb00}'..='\u{fb06}' => cleaned.extend(character.nfkc()),
            _ => cleaned.push(symbols::from_hancom(character)),
        }
    }
    cleaned
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_a_sheet_knows_its_row() {
        let mut writer = Writer::new(Format::Xlsx);
        for (number, rows) in [(1, [2, 3, 900]), (2, [901, 902, 903])] {
            writer.begin_sheet(number, "");
            for row in rows {
                writer.sheet_row("", Some(row), Vec::new());
            }
        }
        let parts = writer.finish().0.parts;
        let rows = Vec::from_iter((1..=9).map(|line| parts.row_at(line)));
        assert_eq!(rows, [None, Some(2), Some(3), Some(900), None, Some(901), Some(902), Some(903), None]);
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
}
