//! A chart's titles, and the values that it was last drawn from. Each list of categories or values is a row.

use std::rc::Rc;

use roxmltree::Node;
use ssfmt::DateSystem;

use super::drawings;
use super::model::{AsideKind, Block, Cell, Inline, Table};
use super::source::{Part, Source, child, children, elements, name, number, value};
use super::workbook::cell_format::{CellFormat, StyleRecord, StyleRecords, Styles, rounded};

/// A chart has a point for each row of a sheet at most.
const MAX_POINTS: usize = 1 << 20;
/// A number with more characters than this has the noise of binary fractions, as in 4.4000000000000004.
const MAX_EXACT_CHARS: usize = 16;

pub fn read(source: &Source<'_>, part_name: &str) -> Inline {
    let blocks = source.read_or_warn(part_name, |part, root| {
        let mut chart = Chart { part, blocks: Vec::new(), rows: Vec::new(), categories: Vec::new() };
        chart.walk(root);
        for shapes in part.related("chartUserShapes") {
            chart.blocks.extend(source.read_or_warn(shapes, |part, root| {
                for corner in root.descendants().filter(|node| matches!(name(*node), "from" | "to")) {
                    part.leave_out(corner);
                }
                drawings::all_paragraphs(part, root)
            }));
        }
        chart.blocks.push(Block::Table(Table { rows: chart.rows }));
        chart.blocks
    });
    Inline::aside(AsideKind::Chart, blocks)
}

struct Chart<'a> {
    part: &'a Part<'a>,
    blocks: Vec<Block>,
    rows: Vec<Vec<Cell>>,
    /// The categories that were last given. Each series repeats them, and they are wanted only once.
    categories: Vec<String>,
}

impl Chart<'_> {
    fn walk(&mut self, parent: Node<'_, '_>) {
        for node in elements(parent) {
            match name(node) {
                "f" | "formatCode" | "separator" | "sqref" | "pivotSource" | "printSettings" => {
                    self.part.leave_out(node)
                }
                "rich" => self.blocks.extend(drawings::paragraphs(self.part, node)),
                // This holds formatting, and in newer charts a copy of a title.
                "txPr" => self.part.leave_out(node),
                "ser" => self.series(node),
                // Newer kinds of chart, such as the waterfall, keep their values apart from their series.
                "strDim" | "numDim" => self.add_rows(Vec::new(), node),
                "v" | "name" => self.blocks.push(Block::of(self.part.plain_pieces(node))),
                _ => self.walk(node),
            }
        }
    }

    fn series(&mut self, series: Node<'_, '_>) {
        for node in elements(series) {
            let axis = match name(node) {
                "cat" => {
                    self.add_categories(node);
                    continue;
                }
                "val" => None,
                "xVal" => Some("x"),
                "yVal" => Some("y"),
                "bubbleSize" => Some("size"),
                "tx" => {
                    self.leave_out_references(node);
                    continue;
                }
                _ => {
                    self.walk(node);
                    continue;
                }
            };
            let mut labels = vec![self.series_name(series)];
            labels.extend(axis.map(|axis| vec![Inline::plain(axis)]));
            self.add_rows(labels, node);
        }
        if !elements(series).any(|node| matches!(name(node), "val" | "yVal")) {
            self.blocks.push(Block::of(self.series_name(series)));
        }
    }

    fn series_name(&self, series: Node<'_, '_>) -> Vec<Inline> {
        let mut content = Vec::new();
        for word in children(series, "tx").flat_map(|text| text.descendants()).filter(|node| name(*node) == "v") {
            content.extend(self.part.plain_pieces(word));
            content.push(Inline::plain(" "));
        }
        content
    }

    fn add_categories(&mut self, list: Node<'_, '_>) {
        let values = list.descendants().filter(|node| name(*node) == "v");
        let categories = Vec::from_iter(values.map(|value| value.text().unwrap_or_default().to_owned()));
        if categories == self.categories {
            self.part.leave_out(list);
        } else {
            self.categories = categories;
            self.add_rows(vec![Vec::new()], list);
        }
    }

    /// Adds a row for each level of a list, with the labels before the first.
    fn add_rows(&mut self, mut labels: Vec<Vec<Inline>>, list: Node<'_, '_>) {
        self.leave_out_references(list);
        let first_column = labels.len();
        for level in list.descendants().filter(|node| child(*node, &["pt"]).is_some()) {
            let mut row = Vec::from_iter(labels.drain(..).enumerate().map(|(column, label)| cell(column, label)));
            let format = format_of(level);
            for (position, point) in children(level, "pt").enumerate() {
                // Points cannot simply be counted, since a blank one is not stored.
                let index = number(point.attribute("idx")).unwrap_or(position).min(MAX_POINTS);
                row.push(cell(first_column + index, self.point(child(point, &["v"]).unwrap_or(point), &format)));
            }
            self.rows.push(row);
        }
        self.blocks.extend(labels.into_iter().take(1).map(Block::of));
    }

    fn point(&self, element: Node<'_, '_>, format: &CellFormat) -> Vec<Inline> {
        let mut content = self.part.plain_pieces(element);
        if let [Inline::Text(piece)] = &mut content[..]
            && let Ok(number) = piece.text.parse::<f64>()
        {
            if let Some(date) = format.date_or_time(number) {
                piece.text = date;
            } else if piece.text.len() > MAX_EXACT_CHARS && piece.text.contains('.') {
                piece.text = rounded(number).to_string();
            }
        }
        content
    }

    fn leave_out_references(&self, list: Node<'_, '_>) {
        for node in list.descendants().filter(|node| matches!(name(*node), "f" | "formatCode" | "sqref")) {
            self.part.leave_out(node);
        }
    }
}

fn cell(column: usize, content: Vec<Inline>) -> Cell {
    Cell { column, blocks: vec![Block::of(content)], place: None }
}

/// A list's numbers are dates or times if its format says so, as in the sheet that they came from.
fn format_of(list: Node<'_, '_>) -> Rc<CellFormat> {
    let code = child(list, &["formatCode"]).and_then(|code| code.text()).or(list.attribute("formatCode"));
    let mut records = StyleRecords { styles: vec![StyleRecord { code_id: 0, font: 0 }], ..StyleRecords::default() };
    records.codes.extend(code.map(|code| (0, code.to_owned())));
    if matches!(value(list.document().root_element(), &["date1904"]), Some("1" | "true")) {
        records.date_system = DateSystem::Date1904;
    }
    Styles::of(&records).get(0)
}
