//! A new XLSX.

mod layout;
mod styles;
mod totals;

use std::io;

use super::columns::line_count;
use super::content::{Content, Span};
use super::element::{Element, root};
use super::office_file::{OfficeFile, picture_xml};
use super::pictures::{EMUS_PER_POINT, Picture};
use crate::reader::package::Package;
use crate::reader::splice::{escaped, escaped_attribute};
use crate::reader::workbook::Value;
use crate::reader::workbook::address::column_name;
use crate::reader::workbook::rich_text::with_escapes;
use crate::reader::workbook::typed_value::TypedValue;
use layout::{Cell, Row, RowKind};
use styles::{CellStyle, Styles};

pub use layout::{Sheet, lay_out};

const FORMAT: &str = "spreadsheetml";
const WORKBOOK: &str = "xl/workbook.xml";
/// The children of a sheet that say how it is printed, and the drawing that stands among them.
const PRINT_ORDER: [&str; 6] =
    ["printOptions", "pageMargins", "pageSetup", "headerFooter", "drawing", "legacyDrawingHF"];
/// These three are in points.
const MAX_ROW_HEIGHT: f64 = 409.0;
const MAX_PICTURE_HEIGHT: f64 = 300.0;
const ROW_PADDING: f64 = 6.0;
/// How much taller than its font's size a line is.
const LINE_HEIGHT: f64 = 1.4;
/// The width of a unit of a column, in points for each point of the font's size.
const UNIT_WIDTH: f64 = 0.47;
/// A sheet that is wider than this many units is printed on its side.
const MAX_UPRIGHT_WIDTH: f64 = 110.0;
/// More frozen rows than fill this many points would leave too little of a small screen.
const MAX_FROZEN_HEIGHT: f64 = 200.0;

struct Writer<'a> {
    file: OfficeFile<'a>,
    styles: Styles,
    pictures: &'a [Picture],
    picture_parts: Vec<String>,
    /// The name and the root of the template's first sheet.
    model: Option<(String, Element)>,
    body_font_size: f64,
}

/// What a sheet's rows bring with them.
#[derive(Default)]
struct SheetParts {
    part: String,
    drawing_part: String,
    merges: String,
    links: String,
    anchors: Vec<String>,
}

pub fn write(
    content: &Content,
    sheets: &[Sheet],
    pictures: &[Picture],
    template: Option<Package<'_>>,
) -> io::Result<Vec<u8>> {
    let mut file = OfficeFile::new(template)?;
    let styles = Styles::new(file.template_root("styles")?, Element::parse(&styles::blank(content.is_korean))?);
    file.copy_kind(WORKBOOK, "theme")?;
    let mut model = file.first_sheet()?;
    if let Some((name, sheet)) = &mut model {
        sheet.retain(|child| child.name != "drawing" && PRINT_ORDER.contains(&child.name.as_str()));
        // A printer's settings name the computer that the template was made on.
        sheet.elements_mut().filter(|child| child.name == "pageSetup").for_each(|setup| setup.unset(&["r:id"]));
        // The pictures of its header must have their names before ours get theirs.
        file.copy_needed(sheet, name)?;
    }
    let picture_parts = file.add_pictures("xl/media", pictures);
    let body_font_size = styles.font_size(RowKind::Data);
    let mut writer = Writer { file, styles, pictures, picture_parts, model, body_font_size };

    let (mut list, mut print_titles) = (String::new(), String::new());
    for (index, sheet) in sheets.iter().enumerate() {
        let id = writer.add_sheet(sheet, index + 1)?;
        list += &format!(r#"<sheet name="{}" sheetId="{}" r:id="{id}"/>"#, escaped_attribute(&sheet.name), index + 1);
        if let Some(row) = sheet.header_row() {
            let name = escaped(&sheet.name.replace('\'', "''"));
            print_titles += &format!(
                r#"<definedName name="_xlnm.Print_Titles" localSheetId="{index}">'{name}'!${row}:${row}</definedName>"#
            );
        }
    }
    let names = wrapped("definedNames", &print_titles);
    let workbook = root("workbook", &["", "r"])
        .with_xml(format!("<bookViews><workbookView/></bookViews><sheets>{list}</sheets>{names}"));
    let Writer { mut file, styles, .. } = writer;
    file.add_xml(WORKBOOK, "xl/styles.xml", FORMAT, "styles", &styles.into_root());
    file.add_xml("", WORKBOOK, FORMAT, "officeDocument", &workbook);
    file.finish(content)
}

/// Excel refuses a list that is empty.
fn wrapped(name: &str, items: &str) -> String {
    if items.is_empty() { String::new() } else { format!("<{name}>{items}</{name}>") }
}

impl Writer<'_> {
    /// Gives the id of the sheet's relationship.
    fn add_sheet(&mut self, sheet: &Sheet, number: usize) -> io::Result<String> {
        let mut parts = SheetParts {
            part: format!("xl/worksheets/sheet{number}.xml"),
            drawing_part: format!("xl/drawings/drawing{number}.xml"),
            ..SheetParts::default()
        };
        let (mut rows, mut pane, mut height_so_far) = (String::new(), String::new(), 0.0);
        for (row, row_number) in sheet.rows.iter().zip(1..) {
            let (xml, height) = self.row(row, row_number, &sheet.widths, &mut parts);
            rows += &xml;
            height_so_far += height;
            if sheet.header_row() == Some(row_number) && height_so_far <= MAX_FROZEN_HEIGHT {
                pane = format!(
                    r#"<pane ySplit="{row_number}" topLeftCell="A{}" activePane="bottomLeft" state="frozen"/>"#,
                    row_number + 1
                );
            }
        }
        let columns = sheet.widths.iter().zip(1..).map(|(width, column)| {
            format!(r#"<col min="{column}" max="{column}" width="{width:.1}" customWidth="1"/>"#)
        });
        let mut worksheet = root("worksheet", &["", "r"]).with_xml(format!(
            r#"<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr><sheetViews><sheetView showGridLines="0" tabSelected="{}" workbookViewId="0">{pane}</sheetView></sheetViews><cols>{}</cols><sheetData>{rows}</sheetData>{}{}"#,
            u8::from(number == 1),
            String::from_iter(columns),
            wrapped("mergeCells", &parts.merges),
            wrapped("hyperlinks", &parts.links),
        ));
        self.add_print_setup(&mut worksheet, sheet, &parts.part)?;
        if !parts.anchors.is_empty() {
            let drawing = root("xdr:wsDr", &["xdr", "a", "r"]).with_xml(parts.anchors.concat());
            let id = self.file.add_xml(&parts.part, &parts.drawing_part, FORMAT, "drawing", &drawing);
            worksheet.insert(Element::new("drawing").with("r:id", id), &PRINT_ORDER);
        }
        Ok(self.file.add_xml(WORKBOOK, &parts.part, FORMAT, "worksheet", &worksheet))
    }

    fn add_print_setup(&mut self, worksheet: &mut Element, sheet: &Sheet, part: &str) -> io::Result<()> {
        if let Some((name, model)) = &self.model {
            let mut setup = model.clone();
            self.file.adopt(&mut setup, name, part)?;
            setup.elements().for_each(|setting| worksheet.push(setting.clone()));
        } else {
            worksheet.push_xml(r#"<printOptions horizontalCentered="1"/><pageMargins left="0.6" right="0.6" top="0.8" bottom="0.8" header="0.4" footer="0.4"/>"#);
            worksheet.push(Element::new("headerFooter").with_xml("<oddFooter>&amp;C&amp;P / &amp;N</oddFooter>"));
        }
        let is_wide = sheet.widths.iter().sum::<f64>() > MAX_UPRIGHT_WIDTH;
        if worksheet.child(&["pageSetup"]).is_none() {
            let a4 = Element::new("pageSetup").with("paperSize", 9);
            worksheet.insert(a4.with("orientation", if is_wide { "landscape" } else { "portrait" }), &PRINT_ORDER);
        }
        // A template's scale was chosen for other columns.
        let setup = worksheet.child_or_new("pageSetup", &PRINT_ORDER);
        setup.unset(&["scale", "fitToWidth"]);
        setup.set("fitToHeight", 0);
        Ok(())
    }

    /// Gives the row with its height, which is stated since Excel does not fit a row to a merged cell or to a picture.
    fn row(&mut self, row: &Row, number: usize, widths: &[f64], parts: &mut SheetParts) -> (String, f64) {
        let is_text = matches!(row.kind, RowKind::Text { .. });
        let font_size = if is_text { self.styles.font_size(row.kind) } else { self.body_font_size };
        let (mut cells, mut height) = (String::new(), if row.cells.is_empty() { 2.0 } else { font_size * LINE_HEIGHT });
        for (column, cell) in row.cells.iter().enumerate() {
            let address = format!("{}{number}", column_name(column as u32 + 1));
            let width = match row.kind {
                RowKind::Text { indent, .. } => widths.iter().sum::<f64>() - indent as f64,
                _ => widths[column],
            };
            let room = (width - 2.0) * self.body_font_size / font_size;
            let lines = if cell.spans.is_empty() { 0 } else { line_count(&cell.text(), room) };
            let text_height = lines as f64 * font_size * LINE_HEIGHT;
            let pictures_height = self.add_pictures(cell, (column, number - 1), width, parts);
            height = height.max(text_height + pictures_height);
            if let Some(url) = cell.link() {
                parts.links += &format!(r#"<hyperlink ref="{address}" r:id="{}"/>"#, self.file.link(&parts.part, url));
            }
            if is_text && widths.len() > 1 {
                parts.merges +=
                    &format!(r#"<mergeCell ref="{address}:{}{number}"/>"#, column_name(widths.len() as u32));
            }
            cells += &self.cell(cell, &address, row.kind);
        }
        let height = (height + ROW_PADDING).min(MAX_ROW_HEIGHT);
        (format!(r#"<row r="{number}" ht="{height:.1}" customHeight="1">{cells}</row>"#), height)
    }

    fn cell(&mut self, cell: &Cell, address: &str, kind: RowKind) -> String {
        let value = cell.stored_value();
        let whole_look = cell.whole_look();
        let style = self.styles.index(CellStyle {
            kind,
            look: whole_look.unwrap_or_default(),
            is_link: cell.link().is_some(),
            alignment: cell.alignment,
            code: cell.typed.as_ref().and_then(TypedValue::format_code).map(str::to_owned),
            needs_quote: matches!(&value, Value::Text(text) if needs_quote(text)),
            has_picture: !cell.pictures.is_empty(),
        });
        let start = format!(r#"<c r="{address}" s="{style}""#);
        match value {
            Value::Number(number) => {
                format!("{start}>{}<v>{number}</v></c>", wrapped("f", cell.formula.as_deref().unwrap_or_default()))
            }
            Value::Bool(value) => format!(r#"{start} t="b"><v>{}</v></c>"#, u8::from(value)),
            Value::Text(text) => {
                let runs = if whole_look.is_some() {
                    text_xml(&text)
                } else {
                    cell.spans.iter().map(|span| self.run(span, kind)).collect()
                };
                format!(r#"{start} t="inlineStr"><is>{runs}</is></c>"#)
            }
            _ => start + "/>",
        }
    }

    fn run(&self, span: &Span, kind: RowKind) -> String {
        let mut font = self.styles.font(kind, span.look, span.link.is_some());
        font.name = "rPr".to_owned();
        font.elements_mut().filter(|child| child.name == "name").for_each(|name| name.name = "rFont".to_owned());
        format!("<r>{font}{}</r>", text_xml(&span.text))
    }

    /// Puts a cell's pictures below each other, and gives their height. The column and the row are counted from 0.
    fn add_pictures(&mut self, cell: &Cell, (column, row): (usize, usize), width: f64, parts: &mut SheetParts) -> f64 {
        let emus = |points: f64| (points * EMUS_PER_POINT).round();
        let (room, margin) = (width * self.body_font_size * UNIT_WIDTH, ROW_PADDING / 2.0);
        let mut top = 0.0;
        for (index, description) in &cell.pictures {
            let max_height = MAX_PICTURE_HEIGHT / cell.pictures.len() as f64;
            let (width, height) = self.pictures[*index].size_within(room - 2.0 * margin, max_height);
            let size = format!(r#"cx="{}" cy="{}""#, emus(width), emus(height));
            let names = format!(
                r#"id="{}" name="Picture {}" descr="{}""#,
                parts.anchors.len() + 2,
                index + 1,
                escaped_attribute(description)
            );
            let relationship = self.file.relate(&parts.drawing_part, "image", &self.picture_parts[*index]);
            parts.anchors.push(format!(
                "<xdr:oneCellAnchor><xdr:from><xdr:col>{column}</xdr:col><xdr:colOff>{}</xdr:colOff><xdr:row>{row}</xdr:row><xdr:rowOff>{}</xdr:rowOff></xdr:from><xdr:ext {size}/>{}<xdr:clientData/></xdr:oneCellAnchor>",
                emus(margin),
                emus(top + margin),
                picture_xml("xdr", &names, &relationship, &size)
            ));
            top += height;
        }
        top
    }
}

fn text_xml(text: &str) -> String {
    format!(r#"<t xml:space="preserve">{}</t>"#, escaped(&with_escapes(text)))
}

fn needs_quote(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@']) || text.parse::<f64>().is_ok()
}
