//! One of Excel's own tables, and the cells that a formula means by `표1[금액]`.

use std::io;

use crate::reader::package::{Package, parse_xml};
use crate::reader::source::{child, elements, number};
use crate::reader::workbook::address::Area;
use crate::reader::workbook::rich_text::unescaped;

#[derive(Clone)]
pub struct Table {
    pub part: String,
    pub sheet: usize,
    pub name: String,
    /// With its header and its totals.
    pub area: Area,
    pub has_header: bool,
    pub has_totals: bool,
    pub columns: Vec<String>,
}

impl Table {
    pub fn read(package: &Package<'_>, part: String, sheet: usize) -> io::Result<Self> {
        let xml = package.text(&part)?;
        let tree = parse_xml(&xml)?;
        let root = tree.root_element();
        let area =
            root.attribute("ref").and_then(Area::parse).ok_or_else(|| io::Error::other("a table has no cells"))?;
        let columns = child(root, &["tableColumns"]).into_iter().flat_map(elements);
        Ok(Self {
            name: root.attribute("displayName").or(root.attribute("name")).unwrap_or_default().to_owned(),
            has_header: number(root.attribute("headerRowCount")) != Some(0),
            has_totals: number::<u32>(root.attribute("totalsRowCount")).is_some_and(|count| count > 0),
            columns: columns.map(|column| unescaped(column.attribute("name").unwrap_or_default())).collect(),
            part,
            sheet,
            area,
        })
    }

    pub fn header_row(&self) -> Option<u32> {
        self.has_header.then_some(self.area.first.row)
    }

    pub fn totals_row(&self) -> Option<u32> {
        self.has_totals.then_some(self.area.last.row)
    }

    /// Its cells without the header and the totals.
    pub fn data(&self) -> Area {
        let first = self.area.first.row + u32::from(self.has_header);
        self.area.with_rows(first, (self.area.last.row - u32::from(self.has_totals)).max(first))
    }

    /// The cells that a selector such as `[[#This Row],[금액]]` stands for, in a formula in `own_row`.
    pub fn select(&self, selector: &str, own_row: u32) -> Option<Area> {
        let data = self.data();
        let mut rows = Vec::new();
        let mut columns = Vec::new();
        for item in selector_items(selector) {
            match item {
                SelectorItem::Column(name) => {
                    let index = self.columns.iter().position(|column| column.to_lowercase() == name.to_lowercase())?;
                    columns.push(self.area.first.column + index as u32);
                }
                SelectorItem::Rows(word) => match word.as_str() {
                    "#all" => rows.extend([self.area.first.row, self.area.last.row]),
                    "#data" => rows.extend([data.first.row, data.last.row]),
                    "#headers" => rows.push(self.header_row()?),
                    "#totals" => rows.push(self.totals_row()?),
                    "#this row" if data.has_row(own_row) => rows.push(own_row),
                    _ => return None,
                },
            }
        }
        let mut area = data;
        if let (Some(first), Some(last)) = (rows.iter().min(), rows.iter().max()) {
            area = area.with_rows(*first, *last);
        }
        if let (Some(first), Some(last)) = (columns.iter().min(), columns.iter().max()) {
            (area.first.column, area.last.column) = (*first, *last);
        }
        Some(area)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum SelectorItem {
    /// A word such as `#totals`, in lowercase.
    Rows(String),
    Column(String),
}

pub fn selector_items(selector: &str) -> Vec<SelectorItem> {
    let mut items = Vec::new();
    // The text since the last opening bracket, and whether it starts with a `#` that is not escaped.
    let mut open: Option<(String, bool)> = None;
    let mut characters = selector.chars();
    while let Some(character) = characters.next() {
        match (character, &mut open) {
            ('[', _) => open = Some((String::new(), false)),
            (']', _) => match open.take() {
                Some((word, true)) => items.push(SelectorItem::Rows(word.to_lowercase())),
                Some((name, false)) if !name.is_empty() => items.push(SelectorItem::Column(name)),
                _ => {}
            },
            ('\'', Some((text, _))) => text.extend(characters.next()),
            (_, Some((text, is_word))) => {
                *is_word |= character == '#' && text.is_empty();
                text.push(character);
            }
            (_, None) => {}
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_names_its_cells() {
        let table = Table {
            part: String::new(),
            sheet: 0,
            name: "표1".to_owned(),
            area: Area::parse("B2:D9").unwrap(),
            has_header: true,
            has_totals: true,
            columns: ["품목", "#", "금액[원]"].map(str::to_owned).into(),
        };
        for (selector, expected) in [
            ("[]", Some("B3:D8")),
            ("['#]", Some("C3:C8")),
            ("[#All]", Some("B2:D9")),
            ("[[#This Row],[금액'[원']]]", Some("D5:D5")),
            ("[[#Headers],[#Data],[품목]:['#]]", Some("B2:C8")),
            ("[없음]", None),
        ] {
            assert_eq!(table.select(selector, 5).map(|area| area.to_string()).as_deref(), expected, "{selector}");
        }
    }
}
