//! Where the content goes in a workbook. Widths are in half ems, which is about what Excel measures columns in.

use std::collections::HashSet;
use std::ops::Range;

use ssfmt::DateSystem;

use super::totals;
use crate::Refusal;
use crate::reader::create::columns::text_width;
use crate::reader::create::content::{
    Alignment, Block, Content, Inline, Look, Marker, Paragraph, Role, Span, Table, bullet,
};
use crate::reader::create::not_made;
use crate::reader::workbook::address::{MAX_COLUMN, MAX_ROW, column_name};
use crate::reader::workbook::rich_text::unescaped;
use crate::reader::workbook::typed_value::TypedValue;
use crate::reader::workbook::{MAX_CELL_UNITS, Value};

/// Excel counts this in UTF-16.
const MAX_NAME_UNITS: usize = 31;
const MAX_SHEETS: usize = 250;
const MIN_COLUMN_WIDTH: f64 = 9.0;
const MAX_COLUMN_WIDTH: f64 = 50.0;
const PICTURE_COLUMN_WIDTH: f64 = 30.0;
/// Text above and below a table may be this wide, even if the table is narrower.
const PAGE_WIDTH: f64 = 80.0;

#[derive(Default)]
pub struct Sheet {
    pub name: String,
    pub rows: Vec<Row>,
    pub widths: Vec<f64>,
    /// The rows of each table, counted from 0.
    pub tables: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Row {
    pub kind: RowKind,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RowKind {
    /// One cell, across the sheet. `indent` is in half ems.
    Text {
        role: Role,
        indent: usize,
    },
    Header,
    Data,
    Total,
}

#[derive(Default)]
pub struct Cell {
    pub spans: Vec<Span>,
    /// What it holds in place of its text.
    pub typed: Option<TypedValue>,
    pub formula: Option<String>,
    pub alignment: Alignment,
    /// Each has its index and its description.
    pub pictures: Vec<(usize, String)>,
}

impl Default for RowKind {
    fn default() -> Self {
        Self::Text { role: Role::Body, indent: 0 }
    }
}

/// A table gets a sheet of its own if a heading stands between it and the table before.
pub fn lay_out(content: &Content, warnings: &mut Vec<String>) -> Result<Vec<Sheet>, Refusal> {
    let is_heading =
        |block: &Block| matches!(block, Block::Paragraph(Paragraph { role: Role::Title | Role::Heading(_), .. }));
    let mut starts = vec![0];
    let (mut has_table, mut headings_start) = (false, None);
    for (index, block) in content.blocks.iter().enumerate() {
        if let Block::Table(_) = block {
            if let Some(start) = headings_start.take()
                && has_table
            {
                starts.push(start);
            }
            has_table = true;
        } else if is_heading(block) && (index == 0 || !is_heading(&content.blocks[index - 1])) {
            headings_start = Some(index);
        }
    }
    if starts.len() > MAX_SHEETS {
        return Err(not_made(format!("it would have over {MAX_SHEETS} sheets; split it")));
    }
    starts.push(content.blocks.len());
    let mut taken = HashSet::from(["history".to_owned()]);
    let mut sheets = Vec::new();
    for bounds in starts.windows(2) {
        let blocks = &content.blocks[bounds[0]..bounds[1]];
        let heading = match blocks.iter().position(|block| matches!(block, Block::Table(_))) {
            Some(table) => blocks[..table].iter().rfind(|block| is_heading(block)),
            None => blocks.iter().find(|block| is_heading(block)),
        };
        let heading = if let Some(Block::Paragraph(heading)) = heading { heading.text() } else { String::new() };
        let mut sheet = Sheet { name: sheet_name(&heading, &mut taken), ..Sheet::default() };
        for block in blocks {
            match block {
                Block::Paragraph(paragraph) => sheet.add_paragraph(paragraph, marker_text(content, paragraph.marker)),
                Block::Table(table) => sheet.add_table(table, content.is_korean, warnings),
                Block::Rule => sheet.add_gap(),
            }
        }
        if bounds[1] == content.blocks.len() {
            sheet.add_notes(&content.notes);
        }
        sheet.rows.pop_if(|row| row.cells.is_empty());
        sheet.check_limits()?;
        sheet.widen_for_text();
        sheets.push(sheet);
    }
    Ok(sheets)
}

fn marker_text(content: &Content, marker: Option<Marker>) -> String {
    match marker {
        Some(Marker::Bullet { depth }) => format!("{} ", bullet(depth)),
        Some(Marker::Number { numbering, level, number }) => {
            let (before, numerals, after) = content.number_form(numbering, level);
            format!("{before}{}{after} ", numerals.spell(number))
        }
        None => String::new(),
    }
}

/// A name that Excel takes. `taken` has the names so far, in lower case.
fn sheet_name(heading: &str, taken: &mut HashSet<String>) -> String {
    let mut allowed = heading.replace(|letter: char| letter.is_control() || r"\/?*[]:".contains(letter), " ");
    // Excel would read `_x0041_` as an `A`.
    if unescaped(&allowed) != allowed {
        allowed = allowed.replace('_', " ");
    }
    let allowed = Vec::from_iter(allowed.split_whitespace()).join(" ");
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!(" ({number})") };
        let mut units = suffix.len();
        let fitting = String::from_iter(allowed.chars().take_while(|letter| {
            units += letter.len_utf16();
            units <= MAX_NAME_UNITS
        }));
        let name = match fitting.trim_matches(['\'', ' ']) {
            "" => format!("Sheet{number}"),
            stem => format!("{stem}{suffix}"),
        };
        if taken.insert(name.to_lowercase()) {
            return name;
        }
        number += 1;
    }
}

impl Sheet {
    /// The number of the header's row, if the sheet has one table and that has a header.
    pub fn header_row(&self) -> Option<usize> {
        match &self.tables[..] {
            [table] if self.rows[table.start].kind == RowKind::Header => Some(table.start + 1),
            _ => None,
        }
    }

    /// Says where its tables are, for the edits that may follow.
    pub fn summary(&self) -> String {
        let mut summary = format!("sheet {}", self.name);
        for table in &self.tables {
            let last_column = column_name(self.rows[table.start].cells.len() as u32);
            summary += &format!(", table A{}:{last_column}{}", table.start + 1, table.end);
        }
        match self.rows.iter().flat_map(|row| &row.cells).filter(|cell| cell.formula.is_some()).count() {
            0 => summary,
            count => format!("{summary}, totals as SUM formulas: {count}"),
        }
    }

    fn add_gap(&mut self) {
        if self.rows.last().is_some_and(|row| !row.cells.is_empty()) {
            self.rows.push(Row::default());
        }
    }

    fn add_paragraph(&mut self, paragraph: &Paragraph, prefix: String) {
        let follows_heading = matches!(
            self.rows.last(),
            Some(Row { kind: RowKind::Text { role: Role::Title | Role::Heading(_), .. }, .. })
        );
        if matches!(paragraph.role, Role::Heading(_)) && !follows_heading {
            self.add_gap();
        }
        let mut cell = Cell::of(std::slice::from_ref(paragraph));
        // Excel draws nothing for a tab.
        for span in &mut cell.spans {
            span.text = span.text.replace('\t', "    ");
        }
        if !prefix.is_empty() {
            cell.spans.insert(0, Span { link: cell.link().map(Into::into), ..Span::plain(prefix) });
        }
        self.rows
            .push(Row { kind: RowKind::Text { role: paragraph.role, indent: paragraph.indent }, cells: vec![cell] });
    }

    fn add_notes(&mut self, notes: &[Vec<Paragraph>]) {
        self.add_gap();
        for (paragraphs, number) in notes.iter().zip(1..) {
            for (index, paragraph) in paragraphs.iter().enumerate() {
                self.add_paragraph(paragraph, if index == 0 { format!("[{number}] ") } else { String::new() });
            }
        }
    }

    fn add_table(&mut self, table: &Table, is_korean: bool, warnings: &mut Vec<String>) {
        self.add_gap();
        let start = self.rows.len();
        self.widths.resize(self.widths.len().max(table.alignments.len()), MIN_COLUMN_WIDTH);
        let mut first_formula_text = None;
        for (index, row) in table.rows.iter().enumerate() {
            let mut cells = Vec::new();
            for (column, paragraphs) in row.iter().enumerate() {
                let mut cell = Cell { alignment: table.alignment(index, column, is_korean), ..Cell::of(paragraphs) };
                let text = cell.text();
                if !table.is_header(index)
                    && !cell.spans.iter().any(|span| span.look.is_code || span.look.changes_meaning())
                {
                    cell.set_type(&text);
                }
                if text.len() > 1 && text.starts_with('=') {
                    first_formula_text
                        .get_or_insert_with(|| format!("{}{}", column_name(column as u32 + 1), start + index + 1));
                }
                // A number that does not fit shows as ###, so there is room to spare.
                let longest = text.split('\n').map(text_width).max().unwrap_or_default() as f64 * 1.1 + 4.0;
                let width = if cell.pictures.is_empty() { longest } else { longest.max(PICTURE_COLUMN_WIDTH) };
                self.widths[column] = self.widths[column].max(width.min(MAX_COLUMN_WIDTH));
                cells.push(cell);
            }
            self.rows.push(Row { kind: if table.is_header(index) { RowKind::Header } else { RowKind::Data }, cells });
        }
        if let Some(address) = first_formula_text {
            warnings.push(format!(
                "Cells that start with =, as {}!{address} does, are text; edit_document sets a formula.",
                self.name
            ));
        }
        warnings.extend(totals::add_formulas(&mut self.rows[start..], start + 1, &self.name));
        self.tables.push(start..self.rows.len());
        self.add_gap();
    }

    fn check_limits(&self) -> Result<(), Refusal> {
        if self.rows.len() > MAX_ROW as usize || self.widths.len() > MAX_COLUMN as usize {
            return Err(not_made(format!("a sheet holds at most {MAX_ROW} rows and {MAX_COLUMN} columns")));
        }
        if self.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.text().encode_utf16().count() > MAX_CELL_UNITS) {
            return Err(not_made(format!("a cell holds at most {MAX_CELL_UNITS} characters; split the text")));
        }
        Ok(())
    }

    /// Widens the columns alike, if the text or a picture beside the tables needs more room than they take.
    fn widen_for_text(&mut self) {
        let mut needed: f64 = MIN_COLUMN_WIDTH;
        for row in &self.rows {
            if let (RowKind::Text { role, indent }, [cell]) = (row.kind, &row.cells[..]) {
                let width = (indent + text_width(&cell.text())) as f64 * super::styles::font_scale(role) * 1.1 + 3.0;
                needed = needed.max(if cell.pictures.is_empty() { width.min(PAGE_WIDTH) } else { PAGE_WIDTH });
            }
        }
        if self.widths.is_empty() {
            self.widths.push(needed);
        }
        let extra = (needed - self.widths.iter().sum::<f64>()).max(0.0) / self.widths.len() as f64;
        self.widths.iter_mut().for_each(|width| *width += extra);
    }
}

impl Cell {
    fn of(paragraphs: &[Paragraph]) -> Self {
        let mut cell = Self::default();
        for (index, paragraph) in paragraphs.iter().enumerate() {
            if index > 0 {
                cell.spans.push(Span::plain("\n"));
            }
            for inline in &paragraph.inlines {
                match inline {
                    Inline::Text(span) => cell.spans.push(span.clone()),
                    Inline::Picture { index, description } => cell.pictures.push((*index, description.clone())),
                    Inline::Note(index) => cell.spans.push(Span::plain(format!("[{}]", index + 1))),
                }
            }
        }
        // Only a whole cell can be a link, so the address of one that is a part of its text is written out.
        if cell.spans.iter().any(|span| span.link != cell.spans[0].link) {
            let mut following = None;
            for span in cell.spans.iter_mut().rev() {
                let link = span.link.take();
                if let Some(url) = link.as_ref().filter(|url| link != following && !is_spelt_out(url, &span.text)) {
                    span.text += &format!(" ({url})");
                }
                following = link;
            }
        }
        cell
    }

    fn set_type(&mut self, text: &str) {
        match TypedValue::of(text) {
            // It has lost the apostrophe that kept it a text.
            TypedValue::Text(plain) if plain != text => {
                self.spans = vec![Span { text: plain, ..self.spans[0].clone() }]
            }
            TypedValue::Text(_) => {}
            typed => self.typed = Some(typed),
        }
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    pub fn link(&self) -> Option<&str> {
        self.spans.iter().find_map(|span| span.link.as_deref())
    }

    /// The look of all its text, unless that has several.
    pub fn whole_look(&self) -> Option<Look> {
        let first = self.spans.first().map(|span| span.look).unwrap_or_default();
        (self.typed.is_some() || self.spans.iter().all(|span| span.look == first)).then_some(first)
    }

    pub fn stored_value(&self) -> Value {
        match &self.typed {
            Some(TypedValue::Bool(value)) => Value::Bool(*value),
            Some(typed) => typed.stored_number(DateSystem::Date1900).map_or(Value::Empty, Value::Number),
            None if self.spans.iter().all(|span| span.text.is_empty()) => Value::Empty,
            None => Value::Text(self.text().into()),
        }
    }
}

fn is_spelt_out(url: &str, text: &str) -> bool {
    url.trim_start_matches("mailto:").trim_end_matches('/') == text.trim_end_matches('/')
}
