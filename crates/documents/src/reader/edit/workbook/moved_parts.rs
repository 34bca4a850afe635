//! Everything outside the cells that names rows follows a shift here: merges, validations, conditional formats, names,
//! tables, comments, pictures, charts and controls.

use std::collections::BTreeSet;

use roxmltree::Node;

use super::book::{Book, Sheets};
use super::frame::{Frame, areas_in};
use super::row_shift::{RelativeRows, RowShift};
use super::{anchors, row_shift};
use crate::EditProblem;
use crate::reader::edit::EditFailure;
use crate::reader::package::parse_xml;
use crate::reader::source::{child, elements, name, number};
use crate::reader::splice::{Splices, escaped};
use crate::reader::workbook::address::{Address, Area};
use crate::reader::workbook::formula::Formula;
use crate::reader::workbook::formula_token::references;

/// The parts of a sheet that may have formulas, which may name any sheet.
const PARTS_WITH_FORMULAS: [&str; 4] = ["drawing", "vmlDrawing", "table", "ctrlProp"];
const PARTS_WITH_ADDRESSES: [&str; 5] =
    ["comments", "threadedComment", "pivotTable", "tableSingleCells", "namedSheetView"];
const FORMULA_ELEMENTS: [&str; 13] = [
    "f",
    "formula",
    "formula1",
    "formula2",
    "calculatedColumnFormula",
    "totalsRowFormula",
    "definedName",
    "nf",
    "FmlaLink",
    "FmlaRange",
    "FmlaTxbx",
    "FmlaGroup",
    "FmlaPict",
];
const FORMULA_ATTRIBUTES: [&str; 7] =
    ["fmlaLink", "fmlaRange", "fmlaTxbx", "fmlaGroup", "textlink", "linkedCell", "listFillRange"];
/// These must not be empty, so each goes with the last of its entries.
const LISTS: [&str; 16] = [
    "singleXmlCells",
    "mergeCells",
    "hyperlinks",
    "dataValidations",
    "conditionalFormattings",
    "rowBreaks",
    "protectedRanges",
    "ignoredErrors",
    "cellWatches",
    "smartTags",
    "scenarios",
    "scenario",
    "sparklines",
    "sparklineGroups",
    "ext",
    "extLst",
];

/// Gives the names that have lost their cells.
pub fn follow(book: &mut Book<'_>, shift: &RowShift) -> Result<Vec<String>, EditFailure> {
    let mut parts = BTreeSet::from([(book.main_part.clone(), None)]);
    parts.extend(book.parts_of_book("pivotCacheDefinition")?.into_iter().map(|part| (part, None)));
    let mut lost_names = Vec::new();
    for sheet in 0..book.sheets.len() {
        let own_kinds = if sheet == shift.sheet { PARTS_WITH_ADDRESSES.as_slice() } else { &[] };
        for kind in PARTS_WITH_FORMULAS.iter().chain(own_kinds) {
            parts.extend(book.parts_of_sheet(sheet, kind)?.into_iter().map(|part| (part, Some(sheet))));
        }
        parts.extend(book.charts_of_sheet(sheet)?.into_iter().map(|part| (part, None)));
        if let Some(xml) = followed(book, shift, &book.sheets[sheet].frame.xml, Some(sheet), &mut lost_names)? {
            book.sheets[sheet].frame = Frame::of(xml)?;
        }
    }
    for (part, home) in parts {
        // Excel writes HTML's line break into the captions of its older controls.
        let xml = book.package.text(&part)?.replace("<br>", "<br/>");
        if let Some(xml) = followed(book, shift, &xml, home, &mut lost_names)? {
            book.package.put_text(&part, xml);
        }
    }
    book.read_definitions()?;
    Ok(lost_names)
}

/// The part's new XML, if anything in it has moved.
fn followed(
    book: &Book<'_>,
    shift: &RowShift,
    xml: &str,
    home: Option<usize>,
    lost_names: &mut Vec<String>,
) -> Result<Option<String>, EditFailure> {
    let tree = parse_xml(xml)?;
    let mut follower = Follower { book, shift, home, splices: Splices::default(), lost_names };
    if name(tree.root_element()) == "singleXmlCells" && follower.is_gone(tree.root_element()) {
        return Err(EditProblem::Unsafe("the sheet's last cell that is mapped to XML would be gone".to_owned()).into());
    }
    follower.visit(tree.root_element(), None)?;
    if follower.splices.is_empty() { Ok(None) } else { Ok(Some(follower.splices.applied_to(xml)?)) }
}

struct Follower<'a> {
    book: &'a Book<'a>,
    shift: &'a RowShift,
    /// The sheet that the part belongs to.
    home: Option<usize>,
    splices: Splices,
    lost_names: &'a mut Vec<String>,
}

/// The formulas of a rule are written for the first of its cells, which may be another after the shift.
#[derive(Clone, Copy)]
struct FirstCell {
    old: Address,
    /// The first of its old cells that is not deleted, by its old address.
    survivor: Address,
    new: Address,
}

/// Where an element names the cells that it applies to.
enum Extent<'a, 'input> {
    Attribute(&'static str),
    Child(Node<'a, 'input>),
}

impl Follower<'_> {
    fn visit(&mut self, element: Node<'_, '_>, mut first_cell: Option<FirstCell>) -> Result<(), EditProblem> {
        if self.home == Some(self.shift.sheet) {
            first_cell = self.move_extent(element).or(first_cell);
            anchors::follow(element, self.shift, &mut self.splices)?;
        }
        self.follow_formulas(element, first_cell)?;
        self.follow_source(element)?;
        let mut removed = 0;
        for inner in elements(element) {
            if self.is_gone(inner) {
                self.splices.remove(inner.range());
                removed += 1;
            } else {
                self.visit(inner, first_cell)?;
            }
        }
        for counter in ["count", "manualBreakCount"] {
            if let (1.., Some(count)) = (removed, number::<usize>(element.attribute(counter))) {
                self.splices.set_attribute(element, counter, &count.saturating_sub(removed).to_string());
            }
        }
        Ok(())
    }

    /// The areas that an element applies to, before and after.
    fn areas<'a, 'input>(&self, element: Node<'a, 'input>) -> Option<(Extent<'a, 'input>, Vec<Area>, Vec<Area>)> {
        let extent = match name(element) {
            "conditionalFormatting" | "dataValidation" | "protectedRange" | "ignoredError" | "sparkline" => {
                child(element, &["sqref"]).map_or(Extent::Attribute("sqref"), Extent::Child)
            }
            "mergeCell" | "hyperlink" | "autoFilter" | "sortState" | "sortCondition" | "table" | "location"
            | "comment" | "threadedComment" | "nsvFilter" => Extent::Attribute("ref"),
            "singleXmlCell" | "cellWatch" | "inputCells" | "cellSmartTags" => Extent::Attribute("r"),
            _ => return None,
        };
        let old = match extent {
            Extent::Attribute(attribute) => areas_in(element.attribute(attribute)?),
            Extent::Child(list) => areas_in(list.text()?),
        };
        let is_in_a_table = element.parent().is_some_and(|parent| name(parent) == "table");
        let moved = |area: &Area| match name(element) {
            "conditionalFormatting" | "dataValidation" | "ignoredError" => self.shift.grown_area(*area),
            "autoFilter" if !is_in_a_table => self.shift.grown_area(*area),
            "mergeCell" => self.shift.area_by_its_rows(*area),
            _ => self.shift.area(*area),
        };
        let new = old.iter().filter_map(moved).collect();
        if old.is_empty() { None } else { Some((extent, old, new)) }
    }

    fn is_gone(&self, element: Node<'_, '_>) -> bool {
        if self.home != Some(self.shift.sheet) {
            return false;
        }
        if let Some((_, old, new)) = self.areas(element) {
            return new.is_empty() || (name(element) == "mergeCell" && new != old && new[0].is_one_cell());
        }
        match name(element) {
            list if LISTS.contains(&list) => {
                elements(element).next().is_some() && elements(element).all(|entry| self.is_gone(entry))
            }
            "sparklineGroup" => child(element, &["sparklines"]).is_some_and(|list| self.is_gone(list)),
            _ => anchors::is_gone(element, self.shift),
        }
    }

    fn move_extent(&mut self, element: Node<'_, '_>) -> Option<FirstCell> {
        let (extent, old, new) = self.areas(element)?;
        if new != old {
            let list = Vec::from_iter(new.iter().map(Area::short_text)).join(" ");
            match extent {
                Extent::Attribute(attribute) => self.splices.set_attribute(element, attribute, &list),
                Extent::Child(child) => self.splices.set_content(child, &list),
            }
        }
        if !["conditionalFormatting", "dataValidation", "table"].contains(&name(element)) {
            return None;
        }
        let (old_first, new_first) = (top_left(&old)?, top_left(&new)?);
        let kept = old.iter().filter(|area| self.shift.area(**area).is_some());
        let row = kept.map(|area| self.shift.first_survivor(area.first.row)).min()?;
        Some(FirstCell { old: old_first, survivor: Address { row, column: new_first.column }, new: new_first })
    }

    fn follow_formulas(&mut self, element: Node<'_, '_>, first_cell: Option<FirstCell>) -> Result<(), EditProblem> {
        if FORMULA_ELEMENTS.contains(&name(element))
            && elements(element).next().is_none()
            && let Some(text) = element.text()
            && let Some(new) = self.followed_formula(element, text, first_cell)?
        {
            self.splices.set_content(element, &escaped(&new));
        }
        for attribute in element.attributes() {
            let is_formula = FORMULA_ATTRIBUTES.contains(&attribute.name())
                || matches!((name(element), attribute.name()), ("cfvo", "val") | ("hyperlink", "location"));
            if is_formula && let Some(new) = self.followed_formula(element, attribute.value(), None)? {
                self.splices.set_attribute(element, attribute.name(), &new);
            }
        }
        Ok(())
    }

    fn followed_formula(
        &mut self,
        element: Node<'_, '_>,
        text: &str,
        first_cell: Option<FirstCell>,
    ) -> Result<Option<String>, EditProblem> {
        let defined_name = if name(element) == "definedName" { element.attribute("name") } else { None };
        let is_a_link_outside = name(element) == "hyperlink" && element.attributes().any(|other| other.name() == "id");
        if is_a_link_outside {
            return Ok(None);
        }
        let grown = match defined_name {
            Some("_xlnm.Print_Area") => self.grown_name(text, RowShift::printed_area),
            Some("_xlnm._FilterDatabase") => self.grown_name(text, RowShift::grown_area),
            _ => None,
        };
        if let Some(grown) = grown {
            return Ok(if grown == text { None } else { Some(grown) });
        }
        let (mut new, relative) = match first_cell {
            Some(FirstCell { old, survivor, .. }) => {
                let distance = i64::from(self.shift.nearest_row(survivor.row)) - i64::from(survivor.row);
                (Formula { text: text.to_owned(), origin: old }.text_at(survivor), RelativeRows::FirstCell(distance))
            }
            None if defined_name.is_some() => (text.to_owned(), RelativeRows::EachReader),
            None => (text.to_owned(), RelativeRows::OwnCell),
        };
        let user = description(element);
        let cannot_follow = |problem: EditProblem| EditProblem::Unsafe(format!("{user} cannot follow: {problem}"));
        if let Some(followed) = self.shift.formula(self.book, &new, self.home, relative).map_err(cannot_follow)? {
            match (followed.is_broken, defined_name) {
                (false, _) => {}
                (true, Some(name)) => self.lost_names.push(name.to_owned()),
                (true, None) if name(element) == "hyperlink" => return Ok(None),
                (true, None) => return Err(EditProblem::Unsafe(format!("{user} reads {text}, which would be gone"))),
            }
            new = followed.text;
        }
        if let Some(FirstCell { survivor, new: first, .. }) = first_cell {
            new = Formula { text: new, origin: Address { row: self.shift.nearest_row(survivor.row), ..survivor } }
                .text_at(first);
        }
        Ok(if new == text { None } else { Some(new) })
    }

    /// What is printed or filtered takes in new rows at its edge. Nothing is given if some of it is gone.
    fn grown_name(&self, text: &str, grow: fn(&RowShift, Area) -> Option<Area>) -> Option<String> {
        let mut splices = Splices::default();
        for reference in references(text) {
            if self.book.sheets_named(reference.sheet, None) == Sheets::One(self.shift.sheet) {
                let grown = grow(self.shift, reference.area())?;
                splices.replace(reference.span.clone(), row_shift::with_rows(&reference, grown));
            }
        }
        splices.applied_to(text).ok()
    }

    /// The source of a pivot table or of a consolidation has its sheet in an attribute of its own.
    fn follow_source(&mut self, element: Node<'_, '_>) -> Result<(), EditProblem> {
        let is_in_this_workbook = !element.attributes().any(|attribute| attribute.name() == "id");
        if ["worksheetSource", "rangeSet", "dataRef"].contains(&name(element))
            && is_in_this_workbook
            && self.book.sheets_named(element.attribute("sheet"), self.home) == Sheets::One(self.shift.sheet)
            && let Some(area) = element.attribute("ref").and_then(Area::parse)
        {
            match self.shift.area(area) {
                Some(moved) if moved == area => {}
                Some(moved) => self.splices.set_attribute(element, "ref", &moved.to_string()),
                None => return Err(EditProblem::Unsafe(format!("a pivot table reads {area}, which would be gone"))),
            }
        }
        Ok(())
    }
}

fn top_left(areas: &[Area]) -> Option<Address> {
    let row = areas.iter().map(|area| area.first.row).min()?;
    Some(Address { row, column: areas.iter().map(|area| area.first.column).min()? })
}

/// What a formula belongs to, in the user's words.
fn description(formula: Node<'_, '_>) -> &'static str {
    for element in formula.ancestors() {
        match name(element) {
            "chartSpace" | "sparkline" => return "a chart",
            "conditionalFormatting" => return "a conditional format",
            "dataValidation" => return "a validation",
            "definedName" => return "a name",
            "table" => return "a table",
            _ => {}
        }
    }
    "a control or a shape"
}
