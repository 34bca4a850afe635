//! A workbook's cell styles, and the new ones that a value needs in order to show as what it is.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use roxmltree::Node;
use ssfmt::DateSystem;

use crate::reader::office_parts;
use crate::reader::package::{Package, parse_xml};
use crate::reader::source::{child, elements, is_true, number};
use crate::reader::splice::{Splices, escaped_attribute, prefix_of, xml_of};
use crate::reader::workbook::cell_format::{CellFormat, FIRST_OWN_FORMAT, StyleRecords, Styles};
use crate::reader::workbook::xlsx::read_styles;

const TEXT_FORMAT: u32 = 49;
const PERCENT_FORMATS: [u32; 2] = [9, 10];
const PLAIN_STYLES: &str = "<styleSheet xmlns=\"http://schemas.openxmlformats.org/spreadsheetml/2006/main\">\
    <fonts count=\"1\"><font><sz val=\"11\"/><name val=\"Calibri\"/></font></fonts><fills count=\"2\">\
    <fill><patternFill patternType=\"none\"/></fill><fill><patternFill patternType=\"gray125\"/></fill></fills>\
    <borders count=\"1\"><border/></borders><cellXfs count=\"1\"><xf/></cellXfs></styleSheet>";

#[derive(Clone)]
pub struct StyleSheet {
    /// A workbook may have none.
    part: Option<String>,
    date_system: DateSystem,
    formats: Rc<Styles>,
    traits: Rc<Vec<StyleTraits>>,
    derived: HashMap<(u32, StyleChange), u32>,
}

#[derive(Clone, Copy, Default)]
pub struct StyleTraits {
    pub is_unlocked: bool,
    pub wraps: bool,
    pub shrinks: bool,
    /// Whether a text stays one when the user edits it.
    pub keeps_text: bool,
    pub code: CodeKind,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum CodeKind {
    #[default]
    General,
    Text,
    Percent,
    Other,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct StyleChange {
    pub format_code: Option<String>,
    pub wraps: bool,
    pub keeps_text: bool,
}

impl StyleSheet {
    pub fn read(package: &Package<'_>, part: Option<String>, date_system: DateSystem) -> io::Result<Self> {
        let mut records = StyleRecords { date_system, ..StyleRecords::default() };
        let mut traits = Vec::new();
        if let Some(part) = &part {
            read_styles(package, part, &mut records)?;
            if let Some(list) = child(parse_xml(&package.text(part)?)?.root_element(), &["cellXfs"]) {
                traits.extend(elements(list).map(|style| traits_of(style, &records)));
            }
        }
        let (formats, traits) = (Rc::new(Styles::of(&records)), Rc::new(traits));
        Ok(Self { part, date_system, formats, traits, derived: HashMap::new() })
    }

    pub fn format(&self, style: u32) -> Rc<CellFormat> {
        self.formats.get(style as usize)
    }

    pub fn traits(&self, style: u32) -> StyleTraits {
        self.traits.get(style as usize).copied().unwrap_or_default()
    }

    /// The index of a style that is like `style` but for the change.
    pub fn derive(&mut self, package: &mut Package<'_>, style: u32, change: StyleChange) -> io::Result<u32> {
        if change == StyleChange::default() {
            return Ok(style);
        }
        if let Some(derived) = self.derived.get(&(style, change.clone())) {
            return Ok(*derived);
        }
        let part = match self.part.clone() {
            Some(part) => part,
            None => add_plain_styles(package)?,
        };
        let xml = package.text(&part)?;
        let tree = parse_xml(&xml)?;
        let list = child(tree.root_element(), &["cellXfs"]).ok_or_else(|| io::Error::other("it has no cell styles"))?;
        let original = elements(list).nth(style as usize).or_else(|| elements(list).next());
        let original = original.ok_or_else(|| io::Error::other("it has no cell styles"))?;
        let mut splices = Splices::default();
        let format_id = change.format_code.as_ref().map(|code| format_id(tree.root_element(), code, &mut splices));
        let changed = changed_style(original, format_id, &change)?;
        let index = match elements(list).position(|listed| xml_of(listed) == changed) {
            Some(index) => index,
            None => {
                let count = elements(list).count();
                splices.set_attribute(list, "count", &(count + 1).to_string());
                splices.append(list, &changed);
                count
            }
        };
        if !splices.is_empty() {
            package.put_text(&part, splices.applied_to(&xml)?);
        }
        let derived = std::mem::take(&mut self.derived);
        *self = Self { derived, ..Self::read(package, Some(part), self.date_system)? };
        self.derived.insert((style, change), index as u32);
        Ok(index as u32)
    }
}

fn traits_of(style: Node<'_, '_>, records: &StyleRecords) -> StyleTraits {
    let id = number(style.attribute("numFmtId")).unwrap_or_default();
    let code = match records.codes.get(&id) {
        Some(code) if code.eq_ignore_ascii_case("General") => CodeKind::General,
        Some(code) if code == "@" => CodeKind::Text,
        Some(code) if code.contains('%') => CodeKind::Percent,
        None if id == 0 => CodeKind::General,
        None if id == TEXT_FORMAT => CodeKind::Text,
        None if PERCENT_FORMATS.contains(&id) => CodeKind::Percent,
        _ => CodeKind::Other,
    };
    let is_aligned = |setting: &str| child(style, &["alignment"]).is_some_and(|alignment| is_true(alignment, setting));
    let locked = child(style, &["protection"]).and_then(|protection| protection.attribute("locked"));
    StyleTraits {
        is_unlocked: matches!(locked, Some("0" | "false")),
        wraps: is_aligned("wrapText"),
        shrinks: is_aligned("shrinkToFit"),
        keeps_text: code == CodeKind::Text || is_true(style, "quotePrefix"),
        code,
    }
}

fn add_plain_styles(package: &mut Package<'_>) -> io::Result<String> {
    const PART: &str = "xl/styles.xml";
    const KIND: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/styles";
    package.put_text(PART, PLAIN_STYLES.to_owned());
    office_parts::declare_part(
        package,
        PART,
        "application/vnd.openxmlformats-officedocument.spreadsheetml.styles+xml",
    )?;
    office_parts::add_relationship(package, &package.main_part()?, KIND, PART)?;
    Ok(PART.to_owned())
}

/// The id of a format, which is added if the workbook lacks it.
fn format_id(root: Node<'_, '_>, code: &str, splices: &mut Splices) -> u32 {
    if code == "General" {
        return 0;
    }
    let list = child(root, &["numFmts"]);
    let id_of = |format: Node<'_, '_>| number::<u32>(format.attribute("numFmtId"));
    let listed = Vec::from_iter(list.into_iter().flat_map(elements));
    if let Some(id) = listed.iter().find(|format| format.attribute("formatCode") == Some(code)).and_then(|f| id_of(*f))
    {
        return id;
    }
    // A conditional format may have a code with an id of its own.
    let highest = root.descendants().filter_map(id_of).max().unwrap_or_default();
    let id = highest.saturating_add(1).max(FIRST_OWN_FORMAT);
    let prefix = prefix_of(root);
    let format = format!("<{prefix}numFmt numFmtId=\"{id}\" formatCode=\"{}\"/>", escaped_attribute(code));
    if let Some(list) = list {
        splices.set_attribute(list, "count", &(listed.len() + 1).to_string());
        splices.append(list, &format);
    } else if let Some(first) = elements(root).next() {
        splices.insert(first.range().start, format!("<{prefix}numFmts count=\"1\">{format}</{prefix}numFmts>"));
    }
    id
}

fn changed_style(style: Node<'_, '_>, format_id: Option<u32>, change: &StyleChange) -> io::Result<String> {
    let mut splices = Splices::default();
    if let Some(id) = format_id {
        splices.set_attribute(style, "numFmtId", &id.to_string());
        splices.set_attribute(style, "applyNumberFormat", "1");
    }
    if change.keeps_text {
        splices.set_attribute(style, "quotePrefix", "1");
    }
    if change.wraps {
        splices.set_attribute(style, "applyAlignment", "1");
        let alignment = format!("<{}alignment wrapText=\"1\"/>", prefix_of(style));
        match (child(style, &["alignment"]), elements(style).next()) {
            (Some(own), _) => splices.set_attribute(own, "wrapText", "1"),
            (None, Some(first)) => splices.insert(first.range().start, alignment),
            (None, None) => splices.append(style, &alignment),
        }
    }
    splices.applied_within(style.document().input_text(), style.range())
}
