//! What a sheet says beside its rows: its merges, columns, protection and lists of allowed values.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use roxmltree::Node;

use crate::reader::package::parse_xml;
use crate::reader::source::{child, children, elements, is_true, name, number};
use crate::reader::splice::{Splices, escaped_attribute, prefix_of};
use crate::reader::workbook::address::{Address, Area};

/// The width of a column that has none of its own, in digits, with its padding.
const USUAL_WIDTH: f64 = 9.14;

#[derive(Clone)]
pub struct Frame {
    pub xml: Rc<str>,
    pub merges: Vec<Area>,
    pub is_protected: bool,
    pub lists: Vec<ValueList>,
    columns: Vec<ColumnRun>,
    default_width: f64,
}

/// The values that some cells may take, where they are written out.
#[derive(Clone)]
pub struct ValueList {
    pub areas: Vec<Area>,
    pub values: Vec<String>,
}

#[derive(Clone)]
struct ColumnRun {
    first: u32,
    last: u32,
    width: Option<f64>,
    style: Option<u32>,
}

/// The areas in a list such as `A1:A5 C1`.
pub fn areas_in(list: &str) -> Vec<Area> {
    list.split_whitespace().filter_map(Area::parse).collect()
}

impl Frame {
    pub fn of(xml: String) -> io::Result<Self> {
        let mut frame = Self {
            xml: xml.as_str().into(),
            merges: Vec::new(),
            is_protected: false,
            lists: Vec::new(),
            columns: Vec::new(),
            default_width: USUAL_WIDTH,
        };
        for section in elements(parse_xml(&xml)?.root_element()) {
            match name(section) {
                "sheetProtection" => frame.is_protected = is_true(section, "sheet"),
                "sheetFormatPr" => {
                    frame.default_width = number(section.attribute("defaultColWidth")).unwrap_or(USUAL_WIDTH);
                }
                "cols" => frame.columns.extend(elements(section).filter_map(column_run)),
                "mergeCells" => {
                    frame.merges.extend(elements(section).filter_map(|merge| Area::parse(merge.attribute("ref")?)));
                }
                "dataValidations" => frame.lists.extend(elements(section).filter_map(value_list)),
                _ => {}
            }
        }
        Ok(frame)
    }

    fn column(&self, column: u32) -> Option<&ColumnRun> {
        self.columns.iter().find(|run| (run.first..=run.last).contains(&column))
    }

    pub fn column_style(&self, column: u32) -> Option<u32> {
        self.column(column)?.style
    }

    pub fn column_width(&self, column: u32) -> f64 {
        self.column(column).and_then(|run| run.width).unwrap_or(self.default_width)
    }

    pub fn merge_at(&self, cell: Address) -> Option<Area> {
        self.merges.iter().copied().find(|merge| merge.contains(cell))
    }

    /// The cells of an area that are in a merge, each with that merge.
    pub fn merged_cells(&self, area: Area) -> HashMap<Address, Area> {
        let mut merged = HashMap::new();
        for merge in self.merges.iter().filter(|merge| merge.overlaps(area)) {
            for row in merge.first.row.max(area.first.row)..=merge.last.row.min(area.last.row) {
                for column in merge.first.column.max(area.first.column)..=merge.last.column.min(area.last.column) {
                    merged.insert(Address { row, column }, *merge);
                }
            }
        }
        merged
    }

    /// The sheet must have some merges already.
    pub fn add_merges(&mut self, merges: &[Area]) -> io::Result<()> {
        let tree = parse_xml(&self.xml)?;
        let Some(list) = child(tree.root_element(), &["mergeCells"]) else { return Ok(()) };
        let prefix = prefix_of(list);
        let mut splices = Splices::default();
        splices.set_attribute(list, "count", &(elements(list).count() + merges.len()).to_string());
        splices
            .append(list, &String::from_iter(merges.iter().map(|area| format!("<{prefix}mergeCell ref=\"{area}\"/>"))));
        *self = Self::of(splices.applied_to(&self.xml)?)?;
        Ok(())
    }

    pub fn set_column_width(&mut self, column: u32, width: f64) -> io::Result<()> {
        let tree = parse_xml(&self.xml)?;
        let root = tree.root_element();
        let Some(data) = child(root, &["sheetData"]) else { return Ok(()) };
        let prefix = prefix_of(data);
        let run_xml =
            |first: u32, last: u32, rest: &str| format!("<{prefix}col min=\"{first}\" max=\"{last}\"{rest}/>");
        let own_width = format!(" width=\"{width}\" customWidth=\"1\"");
        let runs = children(root, "cols").flat_map(elements).filter_map(|node| Some((node, column_run(node)?)));
        let mut splices = Splices::default();
        match (Vec::from_iter(runs).into_iter().find(|(_, run)| run.last >= column), child(root, &["cols"])) {
            (Some((node, run)), _) if run.first <= column => {
                let shared = attributes_without(node, &["min", "max"]);
                let own = attributes_without(node, &["min", "max", "width", "customWidth"]) + &own_width;
                let mut xml = if run.first < column { run_xml(run.first, column - 1, &shared) } else { String::new() };
                xml += &run_xml(column, column, &own);
                if column < run.last {
                    xml += &run_xml(column + 1, run.last, &shared);
                }
                splices.replace(node.range(), xml);
            }
            (Some((later, _)), _) => splices.insert(later.range().start, run_xml(column, column, &own_width)),
            (None, Some(list)) => splices.append(list, &run_xml(column, column, &own_width)),
            (None, None) => {
                let list = format!("<{prefix}cols>{}</{prefix}cols>", run_xml(column, column, &own_width));
                splices.insert(data.range().start, list);
            }
        }
        *self = Self::of(splices.applied_to(&self.xml)?)?;
        Ok(())
    }
}

fn attributes_without(element: Node<'_, '_>, names: &[&str]) -> String {
    let kept = element.attributes().filter(|attribute| !names.contains(&attribute.name()));
    kept.map(|attribute| format!(" {}=\"{}\"", attribute.name(), escaped_attribute(attribute.value()))).collect()
}

fn column_run(element: Node<'_, '_>) -> Option<ColumnRun> {
    Some(ColumnRun {
        first: number(element.attribute("min"))?,
        last: number(element.attribute("max"))?,
        width: number(element.attribute("width")),
        style: number(element.attribute("style")),
    })
}

fn value_list(validation: Node<'_, '_>) -> Option<ValueList> {
    let written_out = child(validation, &["formula1"])?.text()?.strip_prefix('"')?.strip_suffix('"')?;
    if validation.attribute("type") != Some("list") {
        return None;
    }
    let values = written_out.split(',').map(|value| value.trim().to_owned()).collect();
    Some(ValueList { areas: areas_in(validation.attribute("sqref")?), values })
}
