//! A new DOCX.

mod lists;
mod page;
mod styles;

use std::io;

use super::columns;
use super::content::{Alignment, Block, Content, Inline, Marker, Paragraph, Role, Span, Table};
use super::element::{Element, root};
use super::office_file::OfficeFile;
use super::pictures::{EMUS_PER_POINT, MAX_HEIGHT_SHARE, Picture};
use super::theme::{LINE, PALE_FILL};
use crate::reader::package::Package;
use crate::reader::splice::{escaped, escaped_attribute};
use page::TWIPS_PER_POINT;
use styles::{CODE_FONT, Styles};

const FORMAT: &str = "wordprocessingml";
const DOCUMENT: &str = "word/document.xml";
const FOOTNOTES: &str = "word/footnotes.xml";
const PREFIXES: [&str; 5] = ["w", "r", "wp", "a", "pic"];
/// These settings shape the page or the text. The others are about the old document, as its protection and its mail
/// merge are.
const KEPT_SETTINGS: [&str; 10] = [
    "w:displayBackgroundShape",
    "w:mirrorMargins",
    "w:gutterAtTop",
    "w:defaultTabStop",
    "w:autoHyphenation",
    "w:evenAndOddHeaders",
    "w:characterSpacingControl",
    "w:compat",
    "w:themeFontLang",
    "w:clrSchemeMapping",
];
/// Without this, Word opens the file in its compatibility mode.
const BLANK_SETTINGS: &str = r#"<w:compat><w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>"#;
/// The drawings in a template's headers have ids too, which are small or random.
const FIRST_DRAWING_ID: usize = 70_001;

struct Writer<'a> {
    content: &'a Content,
    file: OfficeFile<'a>,
    styles: Styles,
    pictures: &'a [Picture],
    picture_parts: Vec<String>,
    next_drawing_id: usize,
    bullets_id: u64,
    numbers_its_headings: bool,
    /// The part that is being written.
    part: &'static str,
    /// In points.
    text_height: f64,
}

/// What a paragraph has from where it stands. Sizes are in points.
#[derive(Clone, Copy, Default)]
struct Place {
    width: f64,
    alignment: Option<Alignment>,
    font_size: Option<f64>,
    keeps_with_next: bool,
    follows_table: bool,
    starts_note: bool,
}

pub fn write(content: &Content, pictures: &[Picture], template: Option<Package<'_>>) -> io::Result<Vec<u8>> {
    let mut file = OfficeFile::new(template)?;
    let styles = match file.template_root("styles")? {
        Some(styles) => styles,
        None => Element::parse(&styles::blank(content.is_korean))?,
    };
    let mut styles = Styles::new(styles, content.is_korean);
    let mut numbering = file.template_root("numbering")?.unwrap_or_else(|| root("w:numbering", &["w"]));
    file.adopt_from_kind(&mut numbering, "numbering", "word/numbering.xml")?;
    let bullets_id = lists::define(&mut numbering, content, styles.font_size / 2.0 * TWIPS_PER_POINT);
    file.copy_kind(DOCUMENT, "theme")?;
    file.copy_kind(DOCUMENT, "fontTable")?;
    let (mut document, page) = empty_document(&mut file, &mut styles, content.is_korean)?;
    let (text_width, text_height) = page::text_area(&page);

    let mut writer = Writer {
        content,
        picture_parts: file.add_pictures("word/media", pictures),
        file,
        styles,
        pictures,
        next_drawing_id: FIRST_DRAWING_ID,
        bullets_id,
        numbers_its_headings: content.numbers_its_headings(),
        part: DOCUMENT,
        text_height,
    };
    let mut body = Element::new("w:body").with_xml(writer.blocks(text_width));
    body.push(page);
    document.push(body);
    let footnotes = writer.footnotes(text_width);

    let Writer { mut file, styles, .. } = writer;
    let mut settings = match file.template_root("settings")? {
        Some(settings) => settings,
        None => Element::parse(&root("w:settings", &["w"]).with_xml(BLANK_SETTINGS).to_string())?,
    };
    settings.retain(|setting| KEPT_SETTINGS.contains(&setting.name.as_str()));
    if let Some(footnotes) = footnotes {
        let separators = Element::new("w:footnotePr").with_xml(r#"<w:footnote w:id="-1"/><w:footnote w:id="0"/>"#);
        settings.insert(separators, &["w:footnotePr", "w:compat", "w:themeFontLang", "w:clrSchemeMapping"]);
        file.add_xml(DOCUMENT, FOOTNOTES, FORMAT, "footnotes", &footnotes);
    }
    for (kind, root) in [("styles", styles.into_root()), ("numbering", numbering), ("settings", settings)] {
        file.add_xml(DOCUMENT, &format!("word/{kind}.xml"), FORMAT, kind, &root);
    }
    file.add_xml("", DOCUMENT, FORMAT, "officeDocument", &document);
    file.finish(content)
}

/// The main part without a body, and the set-up of its page.
fn empty_document(file: &mut OfficeFile<'_>, styles: &mut Styles, is_korean: bool) -> io::Result<(Element, Element)> {
    let Some(mut document) = file.main_root()? else {
        let footer = root("w:ftr", &["w"]).with_xml(page::number_footer(&styles.footer(), is_korean));
        let id = file.add_xml(DOCUMENT, "word/footer1.xml", FORMAT, "footer", &footer);
        let page = format!(r#"<w:footerReference w:type="default" r:id="{id}"/>{}"#, page::A4);
        return Ok((root("w:document", &PREFIXES), Element::new("w:sectPr").with_xml(page)));
    };
    let mut page = page::of_template(&document).unwrap_or_else(|| Element::new("w:sectPr").with_xml(page::A4));
    document.retain(|child| child.name == "w:background");
    document.unset(&["w:conformance"]);
    document.declare(&PREFIXES);
    file.adopt_from_main(&mut document, DOCUMENT)?;
    file.adopt_from_main(&mut page, DOCUMENT)?;
    Ok((document, page))
}

impl Writer<'_> {
    fn blocks(&mut self, width: f64) -> String {
        let blocks = &self.content.blocks;
        let mut xml = String::new();
        let mut follows_table = false;
        for block in blocks {
            match block {
                Block::Paragraph(paragraph) => {
                    let keeps_with_next = paragraph.role == Role::Picture && paragraph.is_tight;
                    xml +=
                        &self.paragraph(paragraph, Place { width, keeps_with_next, follows_table, ..Place::default() });
                }
                Block::Table(table) => {
                    // Word joins tables that have no paragraph between them.
                    xml += if follows_table { "<w:p/>" } else { "" };
                    xml += &self.table(table, width);
                }
                Block::Rule => {
                    xml += &format!(
                        r#"<w:p><w:pPr><w:pBdr><w:bottom w:val="single" w:sz="6" w:space="1" w:color="{LINE}"/></w:pBdr><w:spacing w:after="160" w:line="120" w:lineRule="exact"/></w:pPr></w:p>"#
                    );
                }
            }
            follows_table = matches!(block, Block::Table(_));
        }
        if follows_table || blocks.is_empty() {
            xml += "<w:p/>";
        }
        xml
    }

    fn footnotes(&mut self, width: f64) -> Option<Element> {
        if self.content.notes.is_empty() {
            return None;
        }
        self.part = FOOTNOTES;
        let mut notes = root("w:footnotes", &PREFIXES);
        for (id, kind) in [(-1, "separator"), (0, "continuationSeparator")] {
            notes.push_xml(format!(
                r#"<w:footnote w:type="{kind}" w:id="{id}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>"#
            ));
        }
        for (paragraphs, id) in self.content.notes.iter().zip(1..) {
            let mut note = Element::new("w:footnote").with("w:id", id);
            for (index, paragraph) in paragraphs.iter().enumerate() {
                note.push_xml(self.paragraph(paragraph, Place { width, starts_note: index == 0, ..Place::default() }));
            }
            notes.push(note);
        }
        Some(notes)
    }

    fn table(&mut self, table: &Table, width: f64) -> String {
        let fit = columns::fit(table, width, self.styles.font_size);
        let twips = Vec::from_iter(fit.widths.iter().map(|width| (width * TWIPS_PER_POINT) as u32));
        let grid = String::from_iter(twips.iter().map(|width| format!(r#"<w:gridCol w:w="{width}"/>"#)));
        let mut xml = format!(
            r#"<w:tbl><w:tblPr>{}<w:tblW w:w="{}" w:type="dxa"/><w:jc w:val="center"/><w:tblLayout w:type="fixed"/><w:tblLook w:val="{}"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"#,
            Element::setting("w:tblStyle", self.styles.table()),
            twips.iter().sum::<u32>(),
            if table.has_header { "0620" } else { "0600" },
        );
        for (row, cells) in table.rows.iter().enumerate() {
            xml += "<w:tr><w:trPr>";
            // Word cuts off a row that may not be split and is taller than a page.
            if columns::row_height(cells, &fit.widths, self.styles.font_size) < self.text_height / 4.0 {
                xml += "<w:cantSplit/>";
            }
            xml += if table.is_header(row) { "<w:tblHeader/></w:trPr>" } else { "</w:trPr>" };
            for (column, cell) in cells.iter().enumerate() {
                xml += &format!(
                    r#"<w:tc><w:tcPr><w:tcW w:w="{}" w:type="dxa"/><w:vAlign w:val="center"/></w:tcPr>"#,
                    twips[column]
                );
                let place = Place {
                    width: fit.widths[column] - 2.0 * columns::CELL_PADDING,
                    alignment: Some(table.alignment(row, column, self.content.is_korean)),
                    font_size: fit.font_size,
                    keeps_with_next: table.is_header(row),
                    ..Place::default()
                };
                xml.extend(cell.iter().map(|paragraph| self.paragraph(paragraph, place)));
                xml += "</w:tc>";
            }
            xml += "</w:tr>";
        }
        xml + "</w:tbl>"
    }

    fn paragraph(&mut self, paragraph: &Paragraph, place: Place) -> String {
        let mut xml = format!("<w:p><w:pPr>{}</w:pPr>", self.paragraph_properties(paragraph, place));
        if place.starts_note {
            xml += &self.note_mark("<w:footnoteRef/>");
            xml += &self.run(&Span::plain(" "), None);
        }
        for inline in &paragraph.inlines {
            xml += &match inline {
                Inline::Text(span) => self.run(span, place.font_size),
                Inline::Picture { index, description } => self.picture(*index, description, place.width),
                Inline::Note(index) => self.note_mark(&format!(r#"<w:footnoteReference w:id="{}"/>"#, index + 1)),
            };
        }
        xml + "</w:p>"
    }

    fn paragraph_properties(&mut self, paragraph: &Paragraph, place: Place) -> String {
        let Paragraph { role, marker, indent, hanging, is_tight, .. } = *paragraph;
        let mut xml =
            String::from_iter(self.styles.of_role(role).map(|id| Element::setting("w:pStyle", id).to_string()));
        if place.keeps_with_next {
            xml += "<w:keepNext/>";
        }
        let is_heading = matches!(role, Role::Title | Role::Heading(_));
        let list = match marker {
            Some(Marker::Bullet { depth }) => Some((depth, self.bullets_id)),
            Some(Marker::Number { numbering, level, .. }) => Some((level, self.bullets_id + 1 + numbering as u64)),
            None if is_heading && self.numbers_its_headings => Some((0, 0)),
            None => None,
        };
        if let Some((level, id)) = list {
            xml += &format!(r#"<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id}"/></w:numPr>"#);
        }
        if !is_heading && role != Role::Cell && (place.follows_table || is_tight) {
            let before = if place.follows_table { r#" w:before="160""# } else { "" };
            let after = match role {
                _ if !is_tight => "",
                Role::Code | Role::Quote => r#" w:after="0""#,
                _ => r#" w:after="30""#,
            };
            xml += &format!("<w:spacing{before}{after}/>");
        }
        // A template's List Paragraph has an indent of its own, and a marker brings that of its list.
        if marker.is_none() && indent + hanging > 0 {
            let twips = |units: usize| (units as f64 * self.styles.font_size / 2.0 * TWIPS_PER_POINT).round();
            xml += &format!(r#"<w:ind w:left="{}" w:hanging="{}"/>"#, twips(indent + hanging), twips(hanging));
        }
        if let Some(alignment) = place.alignment {
            xml += &format!(r#"<w:jc w:val="{alignment}"/>"#);
        }
        xml
    }

    fn run(&mut self, span: &Span, font_size: Option<f64>) -> String {
        let look = span.look;
        let mut xml = String::from("<w:r><w:rPr>");
        if span.link.is_some() {
            xml += &Element::setting("w:rStyle", self.styles.hyperlink()).to_string();
        }
        let size = font_size.map(|size| format!(r#"<w:sz w:val="{}"/>"#, (size * 2.0).round()));
        let shade = format!(r#"<w:shd w:val="clear" w:color="auto" w:fill="{PALE_FILL}"/>"#);
        let properties = [
            (look.is_code, CODE_FONT),
            (look.is_bold, "<w:b/>"),
            (look.is_italic, "<w:i/>"),
            (look.is_struck, "<w:strike/>"),
            (true, size.as_deref().unwrap_or_default()),
            (look.is_underlined, r#"<w:u w:val="single"/>"#),
            (look.is_code, &shade),
            (look.is_raised, r#"<w:vertAlign w:val="superscript"/>"#),
            (look.is_lowered && !look.is_raised, r#"<w:vertAlign w:val="subscript"/>"#),
        ];
        xml.extend(properties.iter().filter(|(is_on, _)| *is_on).map(|(_, property)| *property));
        const TEXT: &str = r#"<w:t xml:space="preserve">"#;
        let text = escaped(&span.text)
            .replace('\t', &format!("</w:t><w:tab/>{TEXT}"))
            .replace('\n', &format!("</w:t><w:br/>{TEXT}"));
        xml += &format!("</w:rPr>{TEXT}{text}</w:t></w:r>");
        match &span.link {
            Some(url) => format!(r#"<w:hyperlink r:id="{}">{xml}</w:hyperlink>"#, self.file.link(self.part, url)),
            None => xml,
        }
    }

    fn note_mark(&mut self, mark: &str) -> String {
        format!("<w:r><w:rPr>{}</w:rPr>{mark}</w:r>", Element::setting("w:rStyle", self.styles.note_mark()))
    }

    fn picture(&mut self, index: usize, description: &str, max_width: f64) -> String {
        let (width, height) = self.pictures[index].size_within(max_width, self.text_height * MAX_HEIGHT_SHARE);
        let size = format!(r#"cx="{}" cy="{}""#, (width * EMUS_PER_POINT).round(), (height * EMUS_PER_POINT).round());
        let relationship = self.file.relate(self.part, "image", &self.picture_parts[index]);
        let names = format!(
            r#"id="{}" name="Picture {}" descr="{}""#,
            self.next_drawing_id,
            index + 1,
            escaped_attribute(description)
        );
        self.next_drawing_id += 1;
        format!(
            r#"<w:r><w:drawing><wp:inline distT="0" distB="0" distL="0" distR="0"><wp:extent {size}/><wp:docPr {names}/><wp:cNvGraphicFramePr><a:graphicFrameLocks noChangeAspect="1"/></wp:cNvGraphicFramePr><a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/picture">{}</a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"#,
            super::office_file::picture_xml("pic", &names, &relationship, &size)
        )
    }
}
