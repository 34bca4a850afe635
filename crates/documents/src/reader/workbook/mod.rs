//! A workbook's sheets as typed cells, whatever its format. It knows nothing of how they are written out or questioned.

pub mod address;
mod binary;
pub mod cell_format;
pub mod formula;
pub mod formula_token;
mod ods;
mod parts;
pub mod rich_text;
mod sheet;
pub mod typed_text;
pub mod typed_value;
mod xls;
mod xls_record;
mod xlsb;
pub mod xlsx;
pub mod xlsx_annotations;
pub mod xlsx_cell;
pub mod xml_stream;

use std::io;
use std::time::Instant;

use crate::{Format, Refusal};
use address::Area;

pub use sheet::{Cell, Comment, Cut, MAX_CELLS, Row, Sheet, SheetBuilder, Value};

/// Excel calls a file damaged if a cell holds more UTF-16 units.
pub const MAX_CELL_UNITS: usize = 32_767;

#[derive(Clone)]
pub struct SheetName {
    pub name: String,
    pub is_hidden: bool,
}

/// What each format's reader does.
trait SheetSource {
    fn read(&mut self, index: usize, sheet: &mut SheetBuilder) -> io::Result<()>;
}

pub struct Workbook<'a> {
    pub sheets: Vec<SheetName>,
    source: Box<dyn SheetSource + 'a>,
}

impl<'a> Workbook<'a> {
    pub fn open(bytes: &'a [u8], format: Format) -> Result<Self, Refusal> {
        match format {
            Format::Xls => xls::open(bytes),
            Format::Xlsb => xlsb::open(bytes).map_err(|cause| Refusal::damaged(format, cause)),
            Format::Ods => ods::open(bytes).map_err(|cause| Refusal::damaged(format, cause)),
            _ => xlsx::open(bytes).map_err(|cause| Refusal::damaged(format, cause)),
        }
    }

    /// Reads the cells of a sheet that lie in `area`. A sheet that is not whole says why.
    pub fn read(&mut self, index: usize, area: Area, deadline: Instant) -> Sheet {
        let mut builder = SheetBuilder::new(area, deadline);
        let outcome = self.source.read(index, &mut builder);
        builder.finish(outcome)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        find_sheet(&self.sheets, name)
    }

    /// The sheet that a person sees first.
    pub fn first_visible(&self) -> usize {
        self.sheets.iter().position(|sheet| !sheet.is_hidden).unwrap_or_default()
    }

    pub fn no_such_sheet(&self, name: &str) -> Refusal {
        Refusal::Argument(no_such_sheet(&self.sheets, name))
    }
}

/// Finds a sheet as Excel does, whatever the case. Spaces around a name cannot be seen, so they may be left out.
pub fn find_sheet(sheets: &[SheetName], name: &str) -> Option<usize> {
    let exact = sheets.iter().position(|sheet| sheet.name == name);
    exact.or_else(|| sheets.iter().position(|sheet| folded(&sheet.name) == folded(name)))
}

/// The words follow the name of a workbook.
pub fn no_such_sheet(sheets: &[SheetName], name: &str) -> String {
    let names = Vec::from_iter(sheets.iter().map(|sheet| format!("{:?}", sheet.name)));
    format!("has no sheet {name:?}; it has {}", onputer_base::text::brief_list(&names, 50))
}

fn folded(name: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(name.trim()).collect::<String>().to_lowercase()
}
