//! HWPX. Tracked changes are read as if they had been accepted.

use std::collections::HashMap;
use std::io;

use roxmltree::Node;

use super::fields::{self, Control, OpenFields};
use super::part_names::{HEADER, MANIFEST, usual_sections};
use super::styles::{self, Head, Level, Styles};
use crate::reader::charts;
use crate::reader::model::{
    Aside, AsideKind, Block, Cell, Document, EMBEDDED_OBJECTS, Field, Inline, Look, Piece, Position, SectionKind, Table,
};
use crate::reader::package::Package;
use crate::reader::source::{Part, Source, child, children, descendant, elements, name, number};
use crate::reader::symbols::Font;

/// The elements that are form controls.
pub const CONTROLS: [&str; 6] = ["btn", "checkBtn", "radioBtn", "comboBox", "listBox", "edit"];
/// About as much text as Hancom puts in a file's preview.
pub const PREVIEW_CHARS: usize = 1000;

pub fn read(bytes: &[u8]) -> io::Result<Document> {
    read_package(Package::open(bytes)?)
}

pub fn read_package(package: Package<'_>) -> io::Result<Document> {
    let source = Source::new(package);
    let manifest = source.read_settings(Some(MANIFEST), |root| Manifest::read(&source.package, root));
    let mut sections = manifest.sections;
    if sections.is_empty() {
        sections = usual_sections(&source.package);
    }
    let Some((first, others)) = sections.split_first() else { return Err(io::Error::other("it has no section")) };
    let styles = source.read_settings(Some(HEADER), read_styles);
    let mut reader = Reader { styles, parts: manifest.parts, ..Reader::default() };
    let mut blocks = source.read(first, |part, root| reader.section(part, root))?;
    for name in others {
        blocks.extend(source.read_or_warn(name, |part, root| reader.section(part, root)));
    }
    let mut document = Document { has_pictures: reader.has_pictures, ..Document::default() };
    document.add(SectionKind::Body, blocks);
    source.finish(document)
}

#[derive(Default)]
struct Manifest {
    /// The names of the parts, by their ids.
    parts: HashMap<String, String>,
    sections: Vec<String>,
}

impl Manifest {
    fn read(package: &Package<'_>, root: Node<'_, '_>) -> Self {
        let mut manifest = Self::default();
        for item in children(root, "manifest").flat_map(elements) {
            // Hancom names a part from the top of the file, and other programs from the manifest's own folder.
            let href = item.attribute("href").unwrap_or_default();
            let name = if package.has(href) { href.to_owned() } else { format!("Contents/{href}") };
            manifest.parts.insert(item.attribute("id").unwrap_or_default().to_owned(), name);
        }
        // The spine also lists the header and the scripts.
        for id in children(root, "spine").flat_map(elements).filter_map(|item| item.attribute("idref")) {
            if let Some(name) = manifest.parts.get(id)
                && [id, name].iter().any(|name| name.to_ascii_lowercase().contains("section"))
            {
                manifest.sections.push(name.clone());
            }
        }
        manifest
    }
}

fn read_styles(root: Node<'_, '_>) -> Styles {
    let mut styles = Styles::default();
    for node in root.descendants() {
        let Some(id) = number(node.attribute("id")) else { continue };
        match name(node) {
            "charPr" => {
                styles.looks.insert(id, read_look(node));
            }
            "paraPr" => styles.heads.extend(descendant(node, "heading").and_then(read_head).map(|head| (id, head))),
            "numbering" => {
                let mut levels = Vec::from_iter(node.descendants().filter(|level| name(*level) == "paraHead"));
                levels.sort_by_key(|level| number::<usize>(level.attribute("level")));
                levels.dedup_by_key(|level| number::<usize>(level.attribute("level")));
                styles.numberings.insert(id, levels.into_iter().map(read_level).collect());
            }
            "bullet" => {
                styles.bullets.insert(id, node.attribute("char").unwrap_or_default().to_owned());
            }
            _ => {}
        }
    }
    styles
}

fn read_look(shape: Node<'_, '_>) -> Look {
    let position = match (child(shape, &["supscript"]), child(shape, &["subscript"])) {
        (Some(_), _) => Position::Raised,
        (None, Some(_)) => Position::Lowered,
        (None, None) => Position::Baseline,
    };
    // Hancom writes a 3D line, which it cannot draw through text, for some text that is not struck.
    let line = child(shape, &["strikeout"]).and_then(|line| line.attribute("shape"));
    let is_struck = line.is_some_and(|line| line != "NONE" && !line.contains("3D"))
        || child(shape, &["underline"]).is_some_and(|line| line.attribute("type") == Some("CENTER"));
    Look { position, is_struck, is_hidden: false }
}

fn read_head(heading: Node<'_, '_>) -> Option<Head> {
    let id = number(heading.attribute("idRef")).unwrap_or_default();
    let level = number(heading.attribute("level")).unwrap_or_default();
    match heading.attribute("type")? {
        "OUTLINE" => Some(Head::Outline { level }),
        "NUMBER" => Some(Head::Number { numbering: id, level }),
        "BULLET" => Some(Head::Bullet { id }),
        _ => None,
    }
}

fn read_level(level: Node<'_, '_>) -> Level {
    Level {
        start: number(level.attribute("start")).unwrap_or(1).max(1),
        numerals: styles::numerals_named(level.attribute("numFormat")),
        pattern: level.text().unwrap_or_default().to_owned(),
    }
}

#[derive(Default)]
struct Reader {
    styles: Styles,
    fields: OpenFields,
    /// The names of the parts that have not been read, by their ids.
    parts: HashMap<String, String>,
    /// A deletion is two marks in the text, which need not be in one run or one paragraph.
    is_in_deletion: bool,
    has_pictures: bool,
}

impl Reader {
    fn section(&mut self, part: &Part<'_>, root: Node<'_, '_>) -> Vec<Block> {
        if let Some(outline) = descendant(root, "secPr").and_then(|node| number(node.attribute("outlineShapeIDRef"))) {
            self.styles.outline = outline;
        }
        let blocks = self.blocks(part, root);
        if std::mem::take(&mut self.is_in_deletion) {
            part.source.warn("A tracked deletion has no end, so the rest of its section is left out.");
        }
        blocks
    }

    fn blocks(&mut self, part: &Part<'_>, parent: Node<'_, '_>) -> Vec<Block> {
        let mut blocks = Vec::new();
        for node in elements(parent) {
            match name(node) {
                "p" => {
                    let mut paragraph = self.styles.next_paragraph(number(node.attribute("paraPrIDRef")));
                    paragraph.place = Some(part.place(node));
                    self.add_content(part, node, Look::default(), &mut paragraph.content);
                    blocks.push(Block::Paragraph(paragraph));
                }
                "memo" => blocks.push(Block::of(vec![Inline::aside(AsideKind::Memo, self.blocks(part, node))])),
                "parameters" | "metaTag" => part.leave_out(node),
                _ => blocks.extend(self.blocks(part, node)),
            }
        }
        blocks
    }

    fn add_content(&mut self, part: &Part<'_>, parent: Node<'_, '_>, look: Look, content: &mut Vec<Inline>) {
        for node in parent.children() {
            match name(node) {
                "run" => self.add_content(part, node, self.styles.look(number(node.attribute("charPrIDRef"))), content),
                "t" | "ctrl" => self.add_content(part, node, look, content),
                "deleteBegin" => self.is_in_deletion = true,
                "deleteEnd" => self.is_in_deletion = false,
                "fieldEnd" => self.fields.end(content),
                "fieldBegin" if self.is_in_deletion => {
                    part.leave_out(node);
                    self.fields.begin_unmarked();
                }
                _ if self.is_in_deletion => part.leave_out(node),
                _ if node.is_text() && name(parent) == "t" => {
                    let mut inline = part.piece(node, look, Font::Ordinary);
                    if let Inline::Text(piece) = &mut inline {
                        piece.text = styles::decode(&piece.text);
                    }
                    content.push(inline);
                }
                "tab" => content.push(part.character(node, "\t", look)),
                "lineBreak" => content.push(part.character(node, "\n", Look::default())),
                "fwSpace" | "nbSpace" => content.push(part.character(node, " ", look)),
                // The format's own schema has the second spelling.
                "hyphen" | "hypen" => content.push(part.character(node, "-", look)),
                "compose" => {
                    content
                        .extend(node.attribute("composeText").map(|text| Inline::text(styles::overlaid(text), look)));
                    content.extend(part.pieces(node, look, Font::Ordinary));
                }
                "mainText" => content.extend(part.pieces(node, look, Font::Ordinary)),
                "autoNum" => content.push(Inline::plain(automatic_number(node))),
                "fieldBegin" => self.begin_field(part, node, content),
                "switch" => {
                    if let Some(version) = part.choose(node) {
                        self.add_content(part, version, look, content);
                    }
                }
                _ => self.add_object(part, node, look, content),
            }
        }
    }

    fn add_object(&mut self, part: &Part<'_>, node: Node<'_, '_>, look: Look, content: &mut Vec<Inline>) {
        if let Some(kind) = aside_kind(name(node)) {
            return content.push(Inline::aside(kind, self.blocks(part, node)));
        }
        match name(node) {
            "tbl" => return self.add_table(part, node, content),
            "subText" => content.push(Inline::short_aside(AsideKind::Ruby, part.plain_pieces(node))),
            "script" => content.push(Inline::short_aside(AsideKind::Equation, part.plain_pieces(node))),
            "textart" => {
                // An attribute cannot hold a line break, so Hancom writes the pictures of its two characters.
                let text = node.attribute("text").unwrap_or_default().replace("␍␊", "\n");
                content.push(Inline::short_aside(AsideKind::TextBox, vec![Inline::plain(text)]));
            }
            control if CONTROLS.contains(&control) => add_control(part, node, content),
            "chart" => content.extend(node.attribute("chartIDRef").map(|chart| charts::read(part.source, chart))),
            "masterPage" => {
                if let Some(page) = node.attribute("idRef").and_then(|id| self.parts.remove(id)) {
                    let blocks = part.source.read_or_warn(&page, |part, root| self.blocks(part, root));
                    content.push(Inline::aside(AsideKind::MasterPage, blocks));
                }
            }
            "ole" => part.source.warn(EMBEDDED_OBJECTS),
            "pic" => self.has_pictures = true,
            // A shape's comment is its description for screen readers, which Hancom fills with "사각형입니다".
            "shapeComment" | "parameters" | "parameterset" | "metaTag" | "indexmark" => return part.leave_out(node),
            _ => {}
        }
        self.add_content(part, node, look, content);
    }

    fn begin_field(&mut self, part: &Part<'_>, field: Node<'_, '_>, content: &mut Vec<Inline>) {
        let parameter = |wanted: &str| {
            let mut parameters = children(field, "parameters").flat_map(elements);
            parameters.find(|node| node.attribute("name") == Some(wanted)).and_then(|node| node.text())
        };
        let author = parameter("Author").unwrap_or_default().to_owned();
        let blocks = self.blocks(part, field);
        if !blocks.is_empty() {
            content.push(Inline::Aside(Aside { kind: AsideKind::Memo, author, blocks }));
        }
        if field.attribute("type") == Some("CLICK_HERE") {
            let name = field.attribute("name").unwrap_or_default();
            self.fields.begin_click_here(name, parameter("Command").unwrap_or_default(), content);
            place_at(part, field, content.last_mut());
        } else {
            self.fields.begin_unmarked();
        }
    }

    fn add_table(&mut self, part: &Part<'_>, table: Node<'_, '_>, content: &mut Vec<Inline>) {
        let mut rows = Vec::new();
        for node in elements(table) {
            if name(node) == "tr" {
                rows.push(self.row(part, node));
            } else {
                self.add_object(part, node, Look::default(), content);
            }
        }
        content.push(Inline::Table(Table { rows }));
    }

    fn row(&mut self, part: &Part<'_>, row: Node<'_, '_>) -> Vec<Cell> {
        let mut cells: Vec<Cell> = Vec::new();
        for cell in children(row, "tc") {
            let address = child(cell, &["cellAddr"]).and_then(|address| number::<u16>(address.attribute("colAddr")));
            let column = address.map_or(0, usize::from).max(cells.last().map_or(0, |last| last.column + 1));
            let mut blocks = self.blocks(part, cell);
            if let Some(name) = cell.attribute("name").filter(|name| !name.is_empty()) {
                Field { place: Some(part.place(cell)), ..Field::named(name) }.enclose(&mut blocks);
            }
            cells.push(Cell { column, blocks, place: Some(part.place(cell)) });
        }
        cells
    }
}

fn aside_kind(element: &str) -> Option<AsideKind> {
    match element {
        "header" => Some(AsideKind::Header),
        "footer" => Some(AsideKind::Footer),
        "footNote" | "endNote" => Some(AsideKind::Note),
        "caption" => Some(AsideKind::Caption),
        "hiddenComment" => Some(AsideKind::HiddenComment),
        "drawText" => Some(AsideKind::TextBox),
        _ => None,
    }
}

/// The number of a page, a note, a table, a picture or an equation.
fn automatic_number(node: Node<'_, '_>) -> String {
    let format = |wanted: &str| child(node, &["autoNumFormat"]).and_then(|format| format.attribute(wanted));
    let number = styles::numerals_named(format("type")).spell(number(node.attribute("num")).unwrap_or_default());
    [format("prefixChar").unwrap_or_default(), &number, format("suffixChar").unwrap_or_default()].concat()
}

fn add_control(part: &Part<'_>, node: Node<'_, '_>, content: &mut Vec<Inline>) {
    let is_checked = node.attribute("value") == Some("CHECKED");
    let control = match name(node) {
        "checkBtn" => Control::CheckBox { is_checked },
        "radioBtn" => Control::RadioButton { is_checked },
        _ => Control::Other,
    };
    let mut text = Vec::from_iter(node.attribute("caption").or(node.attribute("selectedValue")).map(Inline::plain));
    text.extend(children(node, "text").flat_map(|typed| part.plain_pieces(typed)));
    let start = content.len();
    fields::add_control(node.attribute("name").unwrap_or_default(), control, text, content);
    place_at(part, node, &mut content[start..]);
}

/// Gives a node's place to the fields and the pieces that were made from it, in the way that HWP shares.
fn place_at<'a>(part: &Part<'_>, node: Node<'_, '_>, made: impl IntoIterator<Item = &'a mut Inline>) {
    for inline in made {
        if let Inline::FieldStart(Field { place, .. }) | Inline::Text(Piece { place, .. }) = inline {
            place.get_or_insert_with(|| part.place(node));
        }
    }
}
