//! The sheets of an XLSX.

use std::io;
use std::rc::Rc;

use ssfmt::DateSystem;

use super::address::Area;
use super::cell_format::{CellFormat, NumberKind, StyleRecord, StyleRecords, Styles};
use super::parts::WorkbookParts;
use super::rich_text::{Marks, RichText, unescaped};
use super::xlsx_cell::CellReader;
use super::xml_stream::{Piece, walk};
use super::{Cell, SheetBuilder, SheetName, SheetSource, Workbook, xlsx_annotations};
use crate::reader::package::Package;

/// What all the sheets of a workbook share.
pub struct Xlsx<'a> {
    pub package: Package<'a>,
    /// The part of each sheet. A module of Excel 5's Basic is listed as a sheet, and has none.
    pub sheet_parts: Vec<Option<String>>,
    pub strings: Vec<Rc<str>>,
    pub date_system: DateSystem,
    /// A program that cannot calculate stores 0 for each formula, and asks Excel to calculate them all.
    pub has_placeholder_zeros: bool,
    styles: Styles,
}

pub fn open(bytes: &[u8]) -> io::Result<Workbook<'_>> {
    let (sheets, source) = Xlsx::open(bytes, Marks::Shown)?;
    Ok(Workbook { sheets, source: Box::new(source) })
}

impl<'a> Xlsx<'a> {
    pub fn open(bytes: &'a [u8], marks: Marks) -> io::Result<(Vec<SheetName>, Self)> {
        let parts = WorkbookParts::open(bytes)?;
        let mut sheets = Vec::new();
        let mut sheet_parts = Vec::new();
        let mut records = StyleRecords::default();
        let mut has_placeholder_zeros = false;
        walk_part(&parts.package, &parts.main, |piece| {
            match piece {
                Piece::Start("sheet", sheet) => {
                    let name = unescaped(&sheet.text("name").unwrap_or_default());
                    let is_hidden = sheet.text("state").is_some_and(|state| state != "visible");
                    sheets.push(SheetName { name, is_hidden });
                    sheet_parts.push(parts.of_sheet(&sheet.text("id").unwrap_or_default()));
                }
                Piece::Start("workbookPr", settings) if settings.is_true("date1904") => {
                    records.date_system = DateSystem::Date1904;
                }
                // An edit asks for a calculation with an id of 0, and the zeros that it leaves are real.
                Piece::Start("calcPr", settings) => {
                    has_placeholder_zeros = settings.is_true("fullCalcOnLoad") && settings.parsed("calcId") != Some(0);
                }
                _ => {}
            }
            Ok(())
        })?;
        let strings = match parts.shared_strings() {
            Some(part) => read_strings(&parts.package, part, marks)?,
            None => Vec::new(),
        };
        if let Some(part) = parts.styles() {
            read_styles(&parts.package, part, &mut records)?;
        }
        let (styles, date_system) = (Styles::of(&records), records.date_system);
        Ok((sheets, Self { package: parts.package, sheet_parts, strings, date_system, has_placeholder_zeros, styles }))
    }
}

pub fn walk_part(package: &Package<'_>, name: &str, visit: impl FnMut(Piece<'_>) -> io::Result<()>) -> io::Result<()> {
    package.stream(name, |part| walk(part, visit))
}

fn read_strings(package: &Package<'_>, part: &str, marks: Marks) -> io::Result<Vec<Rc<str>>> {
    let mut strings = Vec::new();
    let mut text = RichText::new(marks);
    walk_part(package, part, |piece| {
        match piece {
            Piece::End("si") => strings.push(text.take().into()),
            _ => text.feed(&piece),
        }
        Ok(())
    })?;
    Ok(strings)
}

pub fn read_styles(package: &Package<'_>, part: &str, records: &mut StyleRecords) -> io::Result<()> {
    // Named styles and conditional formats have fonts and codes too, in lists of their own.
    let mut list = String::new();
    walk_part(package, part, |piece| {
        match (piece, list.as_str()) {
            (Piece::Start(name @ ("numFmts" | "fonts" | "cellXfs"), _), _) => list = name.to_owned(),
            (Piece::End("numFmts" | "fonts" | "cellXfs"), _) => list.clear(),
            (Piece::Start("numFmt", format), "numFmts") => {
                if let (Some(id), Some(code)) = (format.parsed("numFmtId"), format.text("formatCode")) {
                    records.codes.insert(id, unescaped(&code));
                }
            }
            (Piece::Start("font", _), "fonts") => records.struck_fonts.push(false),
            (Piece::Start("strike", strike), "fonts") => {
                if let Some(is_struck) = records.struck_fonts.last_mut() {
                    *is_struck = strike.is_on();
                }
            }
            (Piece::Start("xf", style), "cellXfs") => records.styles.push(StyleRecord {
                code_id: style.parsed("numFmtId").unwrap_or_default(),
                font: style.parsed("fontId").unwrap_or_default(),
            }),
            _ => {}
        }
        Ok(())
    })
}

impl SheetSource for Xlsx<'_> {
    fn read(&mut self, index: usize, builder: &mut SheetBuilder) -> io::Result<()> {
        let Some(Some(part)) = self.sheet_parts.get(index) else { return Ok(()) };
        let cells = CellReader::new(Marks::Shown);
        let mut reader = SheetReader { workbook: self, builder, cells, header: None };
        walk_part(&self.package, part, |piece| reader.feed(piece))?;
        xlsx_annotations::read(&self.package, part, &mut builder.sheet)
    }
}

struct SheetReader<'a> {
    workbook: &'a Xlsx<'a>,
    builder: &'a mut SheetBuilder,
    cells: CellReader,
    /// The codes of the page's header or footer that is being read.
    header: Option<String>,
}

impl SheetReader<'_> {
    fn feed(&mut self, piece: Piece<'_>) -> io::Result<()> {
        let sheet = &mut self.builder.sheet;
        match piece {
            Piece::Start("c", cell) => self.cells.begin_cell(cell),
            Piece::End("c") => return self.end_cell(),
            _ if self.cells.is_in_cell() => self.cells.feed(piece),
            // The anchor of a form control has a `row` too, with no attributes.
            Piece::Start("row", row) => {
                let number = self.cells.begin_row(row);
                if row.is_true("hidden") {
                    sheet.hidden_rows.push(number..=number);
                }
            }
            Piece::Start("col", columns) if columns.is_true("hidden") => {
                sheet.hidden_columns.push(columns.parsed("min").unwrap_or(1)..=columns.parsed("max").unwrap_or(0));
            }
            Piece::Start("mergeCell", merge) => {
                sheet.merges.extend(Area::parse(&merge.text("ref").unwrap_or_default()))
            }
            Piece::Start(name, _) if is_page_header(name) => self.header = Some(String::new()),
            Piece::Text(more) if let Some(codes) = &mut self.header => *codes += more,
            Piece::End(name) if is_page_header(name) => {
                sheet.headers.extend(self.header.take().map(|codes| xlsx_annotations::header_text(&unescaped(&codes))));
            }
            _ => {}
        }
        Ok(())
    }

    fn end_cell(&mut self) -> io::Result<()> {
        let stored = self.cells.end_cell(self.workbook)?;
        let format = if stored.is_iso_date {
            Rc::new(CellFormat::of_kind(NumberKind::Date, DateSystem::Date1900))
        } else {
            self.workbook.styles.get(stored.style as usize)
        };
        let cell = Cell { column: stored.address.column, value: stored.value, format, formula: stored.formula };
        self.builder.add(stored.address.row, cell)
    }
}

pub fn is_page_header(name: &str) -> bool {
    matches!(name, "oddHeader" | "oddFooter" | "evenHeader" | "evenFooter" | "firstHeader" | "firstFooter")
}
