//! The parts of an XLSX or an XLSB, which are laid out alike.

use std::io;

use crate::reader::package::{Package, Relationship};

pub struct WorkbookParts<'a> {
    pub package: Package<'a>,
    /// The part that lists the sheets.
    pub main: String,
    related: Vec<Relationship>,
}

impl<'a> WorkbookParts<'a> {
    pub fn open(bytes: &'a [u8]) -> io::Result<Self> {
        let package = Package::open(bytes)?;
        let main = package.main_part()?;
        let related = package.relationships(&main)?;
        Ok(Self { package, main, related })
    }

    /// The part of the sheet that has this id in the list.
    pub fn of_sheet(&self, id: &str) -> Option<String> {
        self.related.iter().find(|part| part.id == id).map(|part| part.target.clone())
    }

    pub fn shared_strings(&self) -> Option<&str> {
        self.of_kind("sharedStrings")
    }

    pub fn styles(&self) -> Option<&str> {
        self.of_kind("styles")
    }

    fn of_kind(&self, kind: &str) -> Option<&str> {
        let found = self.related.iter().rfind(|part| part.kind == kind && self.package.has(&part.target))?;
        Some(&found.target)
    }
}
