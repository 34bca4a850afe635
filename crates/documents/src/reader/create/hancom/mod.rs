//! A new HWPX. Its paragraphs have no `linesegarray`, so Hancom lays out their lines when it opens the file.

mod blank;
mod shapes;
mod template;

use std::io;

use onputer_base::text::first_chars;

use super::columns::{self, CELL_PADDING};
use super::content::{Alignment, Block, Content, Inline, Look, Marker, Paragraph, Role, Span, Table};
use super::element::{Element, root};
use super::pictures::{MAX_HEIGHT_SHARE, Picture};
use crate::reader::hancom::hwpx::PREVIEW_CHARS;
use crate::reader::hancom::part_names::{HEADER, MANIFEST, PREVIEW_TEXT};
use crate::reader::package::{Package, zip_of};
use crate::reader::splice::{escaped, escaped_attribute};
use shapes::{LetterShape, ParagraphShape, Shapes, Style};
use template::Template;

const SECTION: &str = "Contents/section0.xml";
/// Hancom declares all of these in each part, whether it uses them or not.
const PREFIXES: [&str; 15] = [
    "ha",
    "hp",
    "hp10",
    "hs",
    "hc",
    "hh",
    "hhs",
    "hm",
    "hpf",
    "dc",
    "opf",
    "ooxmlchart",
    "hwpunitchar",
    "epub",
    "config",
];
const UNITS_PER_POINT: f64 = 100.0;
const UNITS_PER_PIXEL: u32 = 75;
const PARAGRAPH_GAP: i32 = 500;
const CELL_TOP_PADDING: i32 = 340;
/// Hancom gives its objects random ids that are far above this, so these do not meet those in a template's header.
const FIRST_OBJECT_ID: usize = 70_001;
/// The letters `%hlk` as a number, which every link has.
const LINK_FIELD_ID: u32 = 627_600_491;

struct Writer<'a> {
    content: &'a Content,
    shapes: Shapes,
    pictures: &'a [Picture],
    picture_ids: Vec<String>,
    numbering_ids: Vec<u64>,
    last_object_id: usize,
    /// What the next paragraph must start with: the page's set-up, or the number of a footnote.
    opening: String,
    /// In points.
    text_width: f64,
    text_height: f64,
}

/// What a paragraph has from the cell that it stands in. Sizes are in points.
#[derive(Clone, Copy)]
struct CellPlace {
    width: f64,
    alignment: Alignment,
    font_size: Option<f64>,
    is_header: bool,
}

pub fn write(content: &Content, pictures: &[Picture], package: Option<Package<'_>>) -> io::Result<Vec<u8>> {
    let template = package.as_ref().map_or_else(Template::blank, Template::read)?;
    let (text_width, text_height) = template.text_area();
    let Template { header, mut section, mut page, controls, mut items, mut parts } = template;
    let xml_version = escaped_attribute(header.get("version").unwrap_or("1.4"));
    let mut shapes = Shapes::new(header, content.is_korean)?;
    if package.is_none() || content.numbers_its_headings() {
        page.set("outlineShapeIDRef", shapes.add_blank_numbering());
    }
    let mut picture_ids = Vec::new();
    for picture in pictures {
        let is_free = |id: &String| !items.iter().any(|item| item.to_string().contains(id));
        let id = (items.len() + 1..).map(|number| format!("image{number}")).find(is_free).unwrap_or_default();
        let name = format!("BinData/{id}.{}", picture.extension());
        items.push(manifest_item(&id, &name, &format!("image/{}", picture.extension())).with("isEmbeded", 1));
        parts.push((name, picture.bytes.clone()));
        picture_ids.push(id);
    }
    let mut opening = page.to_string();
    opening.extend(controls.iter().map(|control| format!("<hp:ctrl>{control}</hp:ctrl>")));
    let mut writer = Writer {
        content,
        numbering_ids: shapes.add_numberings(content),
        shapes,
        pictures,
        picture_ids,
        last_object_id: FIRST_OBJECT_ID,
        opening,
        text_width,
        text_height,
    };
    section.push_xml(writer.blocks());

    let preview =
        Vec::from_iter(content.paragraphs().into_iter().take(PREVIEW_CHARS).map(Paragraph::text)).join("\r\n");
    let mut entries = vec![("mimetype".to_owned(), b"application/hwp+zip".to_vec())];
    entries.extend(blank::small_parts(&xml_version).map(|(name, xml)| (name.to_owned(), xml.into_bytes())));
    entries.push((HEADER.to_owned(), writer.shapes.into_header().to_part()));
    entries.push((SECTION.to_owned(), section.to_part()));
    entries.push((MANIFEST.to_owned(), manifest(&content.title(), items).to_part()));
    entries.push((PREVIEW_TEXT.to_owned(), first_chars(&preview, PREVIEW_CHARS).into()));
    entries.extend(parts);
    zip_of(&entries)
}

fn manifest(title: &str, items: Vec<Element>) -> Element {
    let mut list = Element::new("opf:manifest");
    list.push(manifest_item("header", HEADER, "application/xml"));
    items.into_iter().for_each(|item| list.push(item));
    list.push(manifest_item("section0", SECTION, "application/xml"));
    list.push(manifest_item("settings", "settings.xml", "application/xml"));
    root("opf:package", &PREFIXES).with("version", "").with("unique-identifier", "").with("id", "").with_xml(format!(
        r#"<opf:metadata><opf:title>{}</opf:title><opf:language>ko</opf:language></opf:metadata>{list}<opf:spine><opf:itemref idref="header" linear="yes"/><opf:itemref idref="section0" linear="yes"/></opf:spine>"#,
        escaped(title)
    ))
}

fn manifest_item(id: &str, name: &str, media_type: &str) -> Element {
    Element::new("opf:item").with("id", id).with("href", name).with("media-type", media_type)
}

fn units(points: f64) -> i32 {
    (points * UNITS_PER_POINT).round() as i32
}

impl Writer<'_> {
    fn blocks(&mut self) -> String {
        let normal = self.shapes.style(Role::Body);
        let mut xml = String::new();
        for block in &self.content.blocks {
            xml += &match block {
                Block::Paragraph(paragraph) => self.paragraph(paragraph, None),
                Block::Table(table) => {
                    let start = self.start_paragraph(normal, ParagraphShape::default());
                    format!("{start}{}</hp:p>", run(normal.letters, &(self.table(table) + "<hp:t/>")))
                }
                Block::Rule => {
                    let fill = Some(self.shapes.rule_fill());
                    let shape = ParagraphShape { fill, after: Some(2 * PARAGRAPH_GAP), ..ParagraphShape::default() };
                    let small =
                        self.shapes.letters(normal.letters, LetterShape { size: Some(300), ..LetterShape::default() });
                    format!("{}{}</hp:p>", self.start_paragraph(normal, shape), run(small, "<hp:t/>"))
                }
            };
        }
        if xml.is_empty() { self.paragraph(&Paragraph::default(), None) } else { xml }
    }

    fn start_paragraph(&mut self, style: Style, shape: ParagraphShape) -> String {
        let shape = self.shapes.paragraph(style.paragraph, shape);
        let start = format!(
            r#"<hp:p id="0" paraPrIDRef="{shape}" styleIDRef="{}" pageBreak="0" columnBreak="0" merged="0">"#,
            style.id
        );
        if self.opening.is_empty() { start } else { start + &run(style.letters, &std::mem::take(&mut self.opening)) }
    }

    fn paragraph(&mut self, paragraph: &Paragraph, cell: Option<CellPlace>) -> String {
        let style = self.shapes.style(paragraph.role);
        let shape = self.paragraph_shape(paragraph, cell);
        let mut xml = self.start_paragraph(style, shape);
        let size = cell.and_then(|cell| cell.font_size).map(|size| units(size).unsigned_abs());
        let is_header = cell.is_some_and(|cell| cell.is_header);
        for inline in &paragraph.inlines {
            xml += &match inline {
                Inline::Text(span) => {
                    let look = Look { is_bold: span.look.is_bold || is_header, ..span.look };
                    self.text(span, style.letters, LetterShape { look, size, color: None })
                }
                Inline::Picture { index, description } => {
                    let width = cell.map_or(self.text_width, |cell| cell.width);
                    run(style.letters, &(self.picture(*index, description, width) + "<hp:t/>"))
                }
                Inline::Note(index) => run(style.letters, &(self.footnote(*index) + "<hp:t/>")),
            };
        }
        if paragraph.inlines.is_empty() {
            xml += &run(style.letters, "<hp:t/>");
        }
        xml + "</hp:p>"
    }

    fn paragraph_shape(&mut self, paragraph: &Paragraph, cell: Option<CellPlace>) -> ParagraphShape {
        let Paragraph { role, marker, indent, hanging, is_tight, .. } = *paragraph;
        let head = marker.map(|marker| match marker {
            Marker::Bullet { depth } => ("BULLET", self.shapes.bullet(depth), 0),
            Marker::Number { numbering, level, .. } => ("NUMBER", self.numbering_ids[numbering], level),
        });
        let width = |half_ems: usize| units(half_ems as f64 * self.shapes.font_size / 2.0);
        let has_own_gap = matches!(role, Role::Title | Role::Heading(_) | Role::Cell | Role::Note);
        let is_centered = matches!(role, Role::Picture | Role::Caption);
        ParagraphShape {
            alignment: cell.map(|cell| cell.alignment).or(is_centered.then_some(Alignment::Center)),
            head,
            // Hancom lets a marker hang by itself.
            indent: (indent + hanging > 0).then(|| (width(indent), if marker.is_some() { 0 } else { width(hanging) })),
            after: (!has_own_gap && !is_tight && cell.is_none()).then_some(PARAGRAPH_GAP),
            keeps_with_next: role == Role::Picture && is_tight,
            ..ParagraphShape::default()
        }
    }

    fn text(&mut self, span: &Span, base: u64, shape: LetterShape) -> String {
        let text = escaped(&span.text)
            .replace('\t', r#"<hp:tab width="4000" leader="0" type="1"/>"#)
            .replace('\n', "<hp:lineBreak/>");
        let text = format!("<hp:t>{text}</hp:t>");
        let Some(url) = &span.link else { return run(self.shapes.letters(base, shape), &text) };
        let id = self.next_object_id();
        let mut command = escaped(&url.replace('\\', "\\\\").replace(';', "%3B"));
        for sign in [':', '?', '#'] {
            command = command.replace(sign, &format!("\\{sign}"));
        }
        let (kind, category) = if url.starts_with("mailto:") { (2, "EMAIL") } else { (1, "URL") };
        let start = format!(
            r#"<hp:ctrl><hp:fieldBegin id="{id}" type="HYPERLINK" name="" editable="0" dirty="1" zorder="-1" fieldid="{LINK_FIELD_ID}"><hp:parameters cnt="6" name=""><hp:integerParam name="Prop">0</hp:integerParam><hp:stringParam name="Command">{command};{kind};0;0;</hp:stringParam><hp:stringParam name="Path">{}</hp:stringParam><hp:stringParam name="Category">HWPHYPERLINK_TYPE_{category}</hp:stringParam><hp:stringParam name="TargetType">HWPHYPERLINK_TARGET_BOOKMARK</hp:stringParam><hp:stringParam name="DocOpenType">HWPHYPERLINK_JUMP_CURRENTTAB</hp:stringParam></hp:parameters></hp:fieldBegin></hp:ctrl>"#,
            escaped(url)
        );
        let end = format!(r#"<hp:ctrl><hp:fieldEnd beginIDRef="{id}" fieldid="{LINK_FIELD_ID}"/></hp:ctrl>"#);
        run(base, &start) + &run(self.shapes.link_letters(base, shape), &text) + &run(base, &end)
    }

    fn footnote(&mut self, index: usize) -> String {
        let number = index + 1;
        self.opening = format!(
            r#"<hp:ctrl><hp:autoNum num="{number}" numType="FOOTNOTE"><hp:autoNumFormat type="DIGIT" userChar="" prefixChar="" suffixChar=")" supscript="0"/></hp:autoNum></hp:ctrl><hp:t> </hp:t>"#
        );
        let paragraphs = self.sub_list(&self.content.notes[index], None);
        let id = self.next_object_id();
        format!(
            r#"<hp:ctrl><hp:footNote number="{number}" suffixChar="41" instId="{id}">{paragraphs}</hp:footNote></hp:ctrl>"#
        )
    }

    fn sub_list(&mut self, paragraphs: &[Paragraph], cell: Option<CellPlace>) -> String {
        format!(
            r#"<hp:subList id="" textDirection="HORIZONTAL" lineWrap="BREAK" vertAlign="{}" linkListIDRef="0" linkListNextIDRef="0" textWidth="0" textHeight="0" hasTextRef="0" hasNumRef="0">{}</hp:subList>"#,
            if cell.is_some() { "CENTER" } else { "TOP" },
            String::from_iter(paragraphs.iter().map(|paragraph| self.paragraph(paragraph, cell)))
        )
    }

    /// The table is not treated as a letter, since Hancom would not continue such a one on the next page.
    fn table(&mut self, table: &Table) -> String {
        let fit = columns::fit(table, self.text_width, self.shapes.font_size);
        let font_size = fit.font_size.unwrap_or(self.shapes.font_size);
        let (body_fill, header_fill) = (self.shapes.cell_fill(false), self.shapes.cell_fill(true));
        let padding = format!(
            r#"left="{0}" right="{0}" top="{CELL_TOP_PADDING}" bottom="{CELL_TOP_PADDING}""#,
            units(CELL_PADDING)
        );
        // This is a row's least height. Hancom makes it as tall as its text needs.
        let height = units(font_size * 1.2) + 2 * CELL_TOP_PADDING;
        let mut rows = String::new();
        for (row, cells) in table.rows.iter().enumerate() {
            let is_header = table.is_header(row);
            rows += "<hp:tr>";
            for (column, cell) in cells.iter().enumerate() {
                let alignment = table.alignment(row, column, self.content.is_korean);
                let width = fit.widths[column];
                let place =
                    CellPlace { width: width - 2.0 * CELL_PADDING, alignment, font_size: fit.font_size, is_header };
                rows += &format!(
                    r#"<hp:tc name="" header="{}" hasMargin="0" protect="0" editable="0" dirty="0" borderFillIDRef="{}">{}<hp:cellAddr colAddr="{column}" rowAddr="{row}"/><hp:cellSpan colSpan="1" rowSpan="1"/><hp:cellSz width="{}" height="{height}"/><hp:cellMargin {padding}/></hp:tc>"#,
                    u8::from(is_header),
                    if is_header { header_fill } else { body_fill },
                    self.sub_list(cell, Some(place)),
                    units(width),
                );
            }
            rows += "</hp:tr>";
        }
        let size = (fit.widths.iter().map(|width| units(*width)).sum(), height.saturating_mul(table.rows.len() as i32));
        format!(
            r#"<hp:tbl {} pageBreak="CELL" repeatHeader="1" rowCnt="{}" colCnt="{}" cellSpacing="0" borderFillIDRef="{body_fill}" noAdjust="0">{}<hp:inMargin {padding}/>{rows}</hp:tbl>"#,
            self.object_attributes("TABLE"),
            table.rows.len(),
            table.alignments.len(),
            placement(size, false)
        )
    }

    fn picture(&mut self, index: usize, description: &str, max_width: f64) -> String {
        let picture = &self.pictures[index];
        let (width, height) = picture.size_within(max_width, self.text_height * MAX_HEIGHT_SHARE);
        let (width, height) = (units(width), units(height));
        let (full_width, full_height) = (picture.pixels.0 * UNITS_PER_PIXEL, picture.pixels.1 * UNITS_PER_PIXEL);
        let matrices = ["trans", "sca", "rot"]
            .map(|kind| format!(r#"<hc:{kind}Matrix e1="1" e2="0" e3="0" e4="0" e5="1" e6="0"/>"#));
        format!(
            r#"<hp:pic {} href="" groupLevel="0" instid="{}" reverse="0"><hp:offset x="0" y="0"/><hp:orgSz width="{width}" height="{height}"/><hp:curSz width="{width}" height="{height}"/><hp:flip horizontal="0" vertical="0"/><hp:rotationInfo angle="0" centerX="{}" centerY="{}" rotateimage="1"/><hp:renderingInfo>{}</hp:renderingInfo><hc:img binaryItemIDRef="{}" bright="0" contrast="0" effect="REAL_PIC" alpha="0"/><hp:imgRect><hc:pt0 x="0" y="0"/><hc:pt1 x="{width}" y="0"/><hc:pt2 x="{width}" y="{height}"/><hc:pt3 x="0" y="{height}"/></hp:imgRect><hp:imgClip left="0" right="{full_width}" top="0" bottom="{full_height}"/><hp:inMargin left="0" right="0" top="0" bottom="0"/><hp:imgDim dimwidth="{full_width}" dimheight="{full_height}"/><hp:effects/>{}<hp:shapeComment>{}</hp:shapeComment></hp:pic>"#,
            self.object_attributes("PICTURE"),
            self.next_object_id(),
            width / 2,
            height / 2,
            matrices.concat(),
            self.picture_ids[index],
            placement((width, height), true),
            escaped(description)
        )
    }

    fn object_attributes(&mut self, kind: &str) -> String {
        let id = self.next_object_id();
        format!(
            r#"id="{id}" zOrder="{}" numberingType="{kind}" textWrap="TOP_AND_BOTTOM" textFlow="BOTH_SIDES" lock="0" dropcapstyle="None""#,
            id - FIRST_OBJECT_ID
        )
    }

    fn next_object_id(&mut self) -> usize {
        self.last_object_id += 1;
        self.last_object_id
    }
}

fn run(letters: u64, content: &str) -> String {
    format!(r#"<hp:run charPrIDRef="{letters}">{content}</hp:run>"#)
}

fn placement((width, height): (i32, i32), is_a_letter: bool) -> String {
    format!(
        r#"<hp:sz width="{width}" widthRelTo="ABSOLUTE" height="{height}" heightRelTo="ABSOLUTE" protect="0"/><hp:pos treatAsChar="{}" affectLSpacing="0" flowWithText="1" allowOverlap="0" holdAnchorAndSO="0" vertRelTo="PARA" horzRelTo="COLUMN" vertAlign="TOP" horzAlign="LEFT" vertOffset="0" horzOffset="0"/><hp:outMargin left="0" right="0" top="0" bottom="{}"/>"#,
        u8::from(is_a_letter),
        if is_a_letter { 0 } else { 2 * PARAGRAPH_GAP }
    )
}
