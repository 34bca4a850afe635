//! A workbook while it is edited: its sheets, with the names, tables and pivot tables that formulas and edits must
//! respect.

use std::collections::{HashMap, HashSet};
use std::io;
use std::rc::Rc;

use ssfmt::DateSystem;

use super::frame::Frame;
use super::grid::Grid;
use super::sheet_xml;
use super::styles::StyleSheet;
use super::table::Table;
use crate::reader::office_parts::{remove_part, remove_relationship};
use crate::reader::package::{Package, Relationship, parse_xml};
use crate::reader::source::{child, descendant, elements, is_true, name, number};
use crate::reader::splice::{Splices, prefix_of};
use crate::reader::workbook::SheetName;
use crate::reader::workbook::address::{Address, Area};
use crate::reader::workbook::formula_token::unquoted;
use crate::reader::workbook::rich_text::Marks;
use crate::reader::workbook::xlsx::Xlsx;
use crate::reader::workbook::xml_stream::{Piece, walk_with_ranges};

/// What may follow `calcPr` in a workbook's part.
const AFTER_CALCULATION_SETTINGS: [&str; 9] = [
    "oleSize",
    "customWorkbookViews",
    "pivotCaches",
    "smartTagPr",
    "smartTagTypes",
    "webPublishing",
    "fileRecoveryPr",
    "webPublishObjects",
    "extLst",
];

/// A copy is cheap, and does not see later changes.
#[derive(Clone)]
pub struct Book<'a> {
    pub package: Package<'a>,
    pub main_part: String,
    pub sheet_names: Vec<SheetName>,
    pub sheets: Vec<Sheet>,
    pub styles: StyleSheet,
    pub date_system: DateSystem,
    /// The definition of each name, by its sheet, if it has one, and by the name in lowercase.
    pub names: HashMap<(Option<usize>, String), String>,
    pub tables: Vec<Table>,
    pub pivot_tables: Vec<SheetArea>,
    /// Whether Excel rounds each value to the digits that it shows.
    pub calculates_as_shown: bool,
    /// Whether Excel allows formulas that depend on themselves.
    pub iterates: bool,
    pub has_placeholder_zeros: bool,
    pub has_moved_rows: bool,
    /// The index of each sheet, by its name in lowercase.
    sheet_indexes: HashMap<String, usize>,
}

#[derive(Clone)]
pub struct Sheet {
    /// Only an ordinary worksheet can be edited, but the formulas of charts and macros follow too.
    pub is_worksheet: bool,
    pub part: Option<String>,
    pub source: Rc<String>,
    pub grid: Grid,
    pub frame: Frame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub sheet: usize,
    pub address: Address,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SheetArea {
    pub sheet: usize,
    pub area: Area,
}

/// What stands before the `!` of a reference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sheets {
    One(usize),
    /// The first and the last.
    Several(usize, usize),
    /// A sheet of another workbook, or one that is not there.
    Elsewhere,
}

impl<'a> Book<'a> {
    pub fn open(bytes: &'a [u8]) -> io::Result<Self> {
        let (sheet_names, workbook) = Xlsx::open(bytes, Marks::LeftOut)?;
        let package = workbook.package.clone();
        let main_part = package.main_part()?;
        let mut sheets = Vec::new();
        for part in &workbook.sheet_parts {
            let source = match part {
                Some(part) => package.text(part)?,
                None => "<absent/>".to_owned(),
            };
            let (grid, frame) = sheet_xml::split(&source, &workbook)?;
            let is_worksheet = name(parse_xml(&frame)?.root_element()) == "worksheet";
            sheets.push(Sheet {
                is_worksheet,
                part: part.clone(),
                source: source.into(),
                grid,
                frame: Frame::of(frame)?,
            });
        }
        let styles_part = package.related_parts(&main_part, "styles")?.pop();
        let mut book = Self {
            styles: StyleSheet::read(&package, styles_part, workbook.date_system)?,
            sheet_indexes: sheet_names.iter().map(|sheet| sheet.name.to_lowercase()).zip(0..).collect(),
            package,
            main_part,
            sheet_names,
            sheets,
            date_system: workbook.date_system,
            names: HashMap::new(),
            tables: Vec::new(),
            pivot_tables: Vec::new(),
            calculates_as_shown: false,
            iterates: false,
            has_placeholder_zeros: workbook.has_placeholder_zeros,
            has_moved_rows: false,
        };
        // Excel calls such a file damaged, and a reference could mean either sheet.
        if book.sheet_indexes.len() < book.sheets.len() {
            return Err(io::Error::other("two of its sheets have one name"));
        }
        book.read_definitions()?;
        Ok(book)
    }

    /// Reads the names, the tables and the pivot tables, as their parts now have them.
    pub fn read_definitions(&mut self) -> io::Result<()> {
        let xml = self.package.text(&self.main_part)?;
        self.names.clear();
        for element in parse_xml(&xml)?.descendants() {
            if let ("definedName", Some(defined)) = (name(element), element.attribute("name")) {
                let key = (number(element.attribute("localSheetId")), defined.to_lowercase());
                self.names.insert(key, element.text().unwrap_or_default().to_owned());
            } else if name(element) == "calcPr" {
                self.calculates_as_shown = matches!(element.attribute("fullPrecision"), Some("0" | "false"));
                self.iterates = is_true(element, "iterate");
            }
        }
        self.tables.clear();
        self.pivot_tables.clear();
        for sheet in 0..self.sheets.len() {
            for part in self.parts_of_sheet(sheet, "table")? {
                self.tables.push(Table::read(&self.package, part, sheet)?);
            }
            for part in self.parts_of_sheet(sheet, "pivotTable")? {
                let xml = self.package.text(&part)?;
                let tree = parse_xml(&xml)?;
                let area = descendant(tree.root(), "location").and_then(|location| location.attribute("ref"));
                self.pivot_tables.extend(area.and_then(Area::parse).map(|area| SheetArea { sheet, area }));
            }
        }
        Ok(())
    }

    pub fn parts_of_sheet(&self, sheet: usize, kind: &str) -> io::Result<Vec<String>> {
        match &self.sheets[sheet].part {
            Some(part) => self.package.related_parts(part, kind),
            None => Ok(Vec::new()),
        }
    }

    /// The charts that are drawn on a sheet.
    pub fn charts_of_sheet(&self, sheet: usize) -> io::Result<Vec<String>> {
        let mut charts = Vec::new();
        for drawing in self.parts_of_sheet(sheet, "drawing")? {
            charts.extend(self.package.related_parts(&drawing, "chart")?);
            charts.extend(self.package.related_parts(&drawing, "chartEx")?);
        }
        Ok(charts)
    }

    pub fn parts_of_book(&self, kind: &str) -> io::Result<Vec<String>> {
        self.package.related_parts(&self.main_part, kind)
    }

    /// Resolves what a formula has before a `!`. `home` is the sheet that the formula belongs to.
    pub fn sheets_named(&self, prefix: Option<&str>, home: Option<usize>) -> Sheets {
        let Some(prefix) = prefix else { return home.map_or(Sheets::Elsewhere, Sheets::One) };
        let names = unquoted(prefix).to_lowercase();
        // A chart may call its own workbook [0].
        let names = names.strip_prefix("[0]").unwrap_or(&names);
        let (first, last) = names.split_once(':').unwrap_or((names, names));
        let index_of = |name: &str| self.sheet_indexes.get(name.trim_matches('\'')).copied();
        match (index_of(first), index_of(last)) {
            (Some(first), Some(last)) if first == last => Sheets::One(first),
            (Some(first), Some(last)) => Sheets::Several(first.min(last), first.max(last)),
            _ => Sheets::Elsewhere,
        }
    }

    /// A name's definition, as a formula on that sheet sees it.
    pub fn definition(&self, name: &str, sheet: Option<usize>) -> Option<&str> {
        let name = name.to_lowercase();
        self.names.get(&(sheet, name.clone())).or_else(|| self.names.get(&(None, name))).map(String::as_str)
    }

    /// The table with this name, or, if it is empty, the table that a cell is in.
    pub fn table(&self, name: &str, cell: Place) -> Option<&Table> {
        if name.is_empty() {
            return self.tables.iter().find(|table| table.sheet == cell.sheet && table.area.contains(cell.address));
        }
        let name = name.to_lowercase();
        self.tables.iter().find(|table| table.name.to_lowercase() == name)
    }

    /// The style that a cell has, or would take from its row or its column.
    pub fn style_at(&self, place: Place) -> u32 {
        let sheet = &self.sheets[place.sheet];
        let row = sheet.grid.row(place.address.row);
        match row.and_then(|row| row.cell(place.address.column)) {
            Some(cell) => cell.style,
            None => row.and_then(|row| row.style).or(sheet.frame.column_style(place.address.column)).unwrap_or(0),
        }
    }

    pub fn sheet_name(&self, sheet: usize) -> &str {
        &self.sheet_names[sheet].name
    }

    /// A cell as `at` takes it.
    pub fn label(&self, place: Place) -> String {
        format!("{}!{}", self.sheet_name(place.sheet), place.address)
    }

    /// Whether the sheet's part must be written again.
    pub fn is_sheet_changed(&self, sheet: usize, before: &Self) -> bool {
        self.sheets[sheet].grid.is_changed || self.sheets[sheet].frame.xml != before.sheets[sheet].frame.xml
    }

    /// Has Excel calculate every formula when it opens the file.
    pub fn ask_for_calculation(&mut self) -> io::Result<()> {
        // Such a file asks already, and its zeros would pass for real values once its `calcId` is 0.
        if self.has_placeholder_zeros {
            return Ok(());
        }
        let xml = self.package.text(&self.main_part)?;
        let tree = parse_xml(&xml)?;
        let root = tree.root_element();
        let mut splices = Splices::default();
        let settings = format!("<{}calcPr calcId=\"0\" fullCalcOnLoad=\"1\"/>", prefix_of(root));
        if let Some(own) = child(root, &["calcPr"]) {
            splices.set_attribute(own, "calcId", "0");
            splices.set_attribute(own, "fullCalcOnLoad", "1");
        } else if let Some(next) = elements(root).find(|next| AFTER_CALCULATION_SETTINGS.contains(&name(*next))) {
            splices.insert(next.range().start, settings);
        } else {
            splices.append(root, &settings);
        }
        self.package.put_text(&self.main_part, splices.applied_to(&xml)?);
        Ok(())
    }

    /// The new file. `before` is the workbook as it was opened.
    pub fn to_zip(&self, before: &Self) -> io::Result<Vec<u8>> {
        let mut package = self.package.clone();
        let mut have_formulas_moved = false;
        for (index, sheet) in self.sheets.iter().enumerate() {
            if let (true, Some(part)) = (self.is_sheet_changed(index, before), &sheet.part) {
                package.put_text(part, sheet_xml::join(&sheet.grid, &sheet.frame.xml, &sheet.source)?);
                let old_places = before.sheets[index].grid.formulas().map(|(address, _)| address);
                have_formulas_moved |= !sheet.grid.formulas().map(|(address, _)| address).eq(old_places);
            }
        }
        for Relationship { id, kind, target } in package.relationships(&self.main_part)? {
            // Excel calls a file damaged if this list of its formulas is wrong, and makes a new one if there is none.
            if kind == "calcChain" && have_formulas_moved {
                remove_relationship(&mut package, &self.main_part, &id)?;
                remove_part(&mut package, &target)?;
            } else if kind == "sharedStrings" {
                empty_strings(&mut package, &target, &(&before.used_strings() - &self.used_strings()))?;
            }
        }
        package.to_zip()
    }

    fn used_strings(&self) -> HashSet<u32> {
        self.sheets.iter().flat_map(|sheet| sheet.grid.cells()).filter_map(|(_, cell)| cell.string).collect()
    }
}

/// A text that was overwritten must not travel on with the file. Its entry stays, since cells name entries by index.
fn empty_strings(package: &mut Package<'_>, part: &str, indexes: &HashSet<u32>) -> io::Result<()> {
    if indexes.is_empty() {
        return Ok(());
    }
    let xml = package.text(part)?;
    let mut splices = Splices::default();
    let (mut index, mut start, mut prefix) = (0, 0, String::new());
    walk_with_ranges(&mut xml.as_bytes(), |piece, range| {
        match piece {
            Piece::Start("si", attributes) => (start, prefix) = (range.start, attributes.prefix().to_owned()),
            Piece::End("si") => {
                if indexes.contains(&index) {
                    splices.replace(start..range.end, format!("<{prefix}si><{prefix}t/></{prefix}si>"));
                }
                index += 1;
            }
            _ => {}
        }
        Ok(())
    })?;
    package.put_text(part, splices.applied_to(&xml)?);
    Ok(())
}
