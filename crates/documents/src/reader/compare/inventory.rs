//! Counting what a document holds beside its text, so that a loss of it can be named.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead};

use onputer_base::hash::ContentHash;

use super::Losses;
use crate::reader::package::Package;
use crate::reader::workbook::xml_stream::{self, Attributes, Piece};
use crate::{Feature, Format};

#[derive(Default)]
pub struct Inventory {
    counts: BTreeMap<Feature, usize>,
    pictures: HashSet<ContentHash>,
}

impl Inventory {
    /// `None` for a format that is not XML in a ZIP, and for a file of which a part cannot be read.
    pub fn of(bytes: &[u8], format: Format) -> Option<Self> {
        if !matches!(format, Format::Docx | Format::Xlsx | Format::Pptx | Format::Hwpx) {
            return None;
        }
        let package = Package::open(bytes).ok()?;
        let mut inventory = Self::default();
        for name in package.original_names() {
            if name.ends_with(".xml") {
                package.stream(name, |xml| inventory.count_elements(xml, format)).ok()?;
            } else if name.ends_with("vbaproject.bin") {
                inventory.counts.insert(Feature::Macros, 1);
            } else if name.contains("/media/") || name.starts_with("bindata/") {
                inventory.pictures.insert(ContentHash::of(&package.bytes(name).ok()?));
            }
        }
        Some(inventory)
    }

    fn count_elements(&mut self, xml: &mut dyn BufRead, format: Format) -> io::Result<()> {
        // A fallback repeats a drawing for older programs.
        let mut fallback_depth = 0_usize;
        xml_stream::walk(xml, |piece| {
            match piece {
                Piece::Start("Fallback", _) => fallback_depth += 1,
                Piece::End("Fallback") => fallback_depth = fallback_depth.saturating_sub(1),
                Piece::Start(name, attributes) if fallback_depth == 0 => {
                    if let Some(feature) = feature_of(format, name, attributes) {
                        *self.counts.entry(feature).or_default() += 1;
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }

    pub fn losses_in(&self, new: &Self) -> Losses {
        let mut losses = Losses::new();
        for (feature, count) in &self.counts {
            losses.insert(*feature, count.saturating_sub(new.counts.get(feature).copied().unwrap_or_default()));
        }
        let gone = self.pictures.difference(&new.pictures).count();
        let arrived = new.pictures.difference(&self.pictures).count();
        losses.insert(Feature::OriginalPicture, gone.min(arrived));
        losses
    }
}

/// A workbook's sheets, formulas and comments are not among these, since they are compared one by one.
fn feature_of(format: Format, name: &str, attributes: Attributes<'_>) -> Option<Feature> {
    let has = |attribute, value| attributes.text(attribute).as_deref() == Some(value);
    Some(match (format, name) {
        (_, "pic") | (Format::Docx, "imagedata") => Feature::Picture,
        // A chart's own part has an element of this name too, without an id.
        (_, "chart") if attributes.text("id").is_some() => Feature::Chart,
        (_, "tbl" | "tablePart") => Feature::Table,
        (_, "hyperlink" | "hlinkClick") => Feature::Link,
        (_, "oMath" | "equation") => Feature::Equation,
        (_, "OLEObject" | "oleObject" | "oleObj" | "ole") => Feature::EmbeddedObject,
        (_, "footnoteReference" | "endnoteReference" | "footNote" | "endNote") => Feature::Footnote,
        (Format::Docx, "commentReference") | (Format::Pptx, "cm") => Feature::Comment,
        (Format::Docx, "headerReference" | "footerReference") | (Format::Hwpx, "header" | "footer") => {
            Feature::HeaderOrFooter
        }
        (Format::Docx, "wsp")
        | (Format::Xlsx | Format::Pptx, "sp" | "cxnSp")
        | (Format::Hwpx, "rect" | "ellipse" | "polygon" | "line" | "arc" | "curve") => Feature::Shape,
        (Format::Docx, "ins" | "del") => Feature::TrackedChange,
        (Format::Docx, "sdt" | "fldSimple") => Feature::Field,
        (Format::Docx, "fldChar") if has("fldCharType", "begin") => Feature::Field,
        (Format::Docx, "documentProtection") | (Format::Xlsx, "sheetProtection") => Feature::Protection,
        (Format::Hwpx, "fieldBegin") if has("type", "MEMO") => Feature::Comment,
        (Format::Hwpx, "fieldBegin") if has("type", "HYPERLINK") => Feature::Link,
        (Format::Hwpx, "fieldBegin") => Feature::Field,
        // The list of sections names each slide again, by its number alone.
        (Format::Pptx, "sldId") if attributes.values("id").count() > 1 => Feature::Slide,
        (Format::Xlsx, "pivotTableDefinition") if attributes.text("name").is_some() => Feature::PivotTable,
        (Format::Xlsx, "sparkline") => Feature::Chart,
        (Format::Xlsx, "dataValidation") => Feature::Validation,
        (Format::Xlsx, "cfRule") => Feature::ConditionalFormat,
        (Format::Xlsx, "definedName") if !attributes.is_true("hidden") => Feature::DefinedName,
        (Format::Xlsx, "autoFilter" | "slicerCacheDefinition") => Feature::Filter,
        (Format::Xlsx, "mergeCell") => Feature::Merge,
        _ => return None,
    })
}
