//! The header of a new HWPX. Text has no formatting of its own there: it refers to a shape in the header, so each
//! look needs a changed copy of its style's shape.

use std::collections::HashMap;
use std::io;

use super::blank::{NO_LINE, SCRIPTS, border_fill};
use super::{PREFIXES, UNITS_PER_POINT};
use crate::reader::create::content::{Alignment, Content, LIST_LEVELS, Look, Role, bullet};
use crate::reader::create::element::Element;
use crate::reader::create::theme::{ACCENT, HEADER_FILL, LINE, LINK, PALE_FILL, heading_scale};
use crate::reader::numerals::Numerals;

const FILLS: &str = "hh:borderFills";
const LETTERS: &str = "hh:charProperties";
const NUMBERINGS: &str = "hh:numberings";
const BULLETS: &str = "hh:bullets";
const PARAGRAPHS: &str = "hh:paraProperties";
const STYLES: &str = "hh:styles";
const LIST_ORDER: [&str; 9] =
    ["hh:fontfaces", FILLS, LETTERS, "hh:tabProperties", NUMBERINGS, BULLETS, PARAGRAPHS, STYLES, "hh:memoProperties"];
const LETTER_ORDER: [&str; 10] = [
    "hh:italic",
    "hh:bold",
    "hh:underline",
    "hh:strikeout",
    "hh:outline",
    "hh:shadow",
    "hh:emboss",
    "hh:engrave",
    "hh:supscript",
    "hh:subscript",
];
const CODE_FONT: &str = "굴림체";
const NUMBERING_LEVELS: usize = 10;

pub struct Shapes {
    header: Element,
    normal: Style,
    /// The size of the body's text, in points.
    pub font_size: f64,
    is_korean: bool,
    styles: HashMap<Role, Style>,
    letters: HashMap<(u64, LetterShape), u64>,
    paragraphs: HashMap<(u64, ParagraphShape), u64>,
    /// The ids of the fills, the bullets and the numberings that were added, by what they hold.
    definitions: HashMap<String, u64>,
}

/// The ids of a style and of its two shapes.
#[derive(Clone, Copy)]
pub struct Style {
    pub id: u64,
    pub paragraph: u64,
    pub letters: u64,
}

/// How a shape differs from the one that it is copied from. Sizes are in Hancom's units.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct LetterShape {
    pub look: Look,
    pub size: Option<u32>,
    pub color: Option<&'static str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ParagraphShape {
    pub alignment: Option<Alignment>,
    /// Its kind, the id of its bullet or numbering, and its level.
    pub head: Option<(&'static str, u64, usize)>,
    /// Where the first line starts, and how much further in the others do.
    pub indent: Option<(i32, i32)>,
    pub before: Option<i32>,
    pub after: Option<i32>,
    pub line_percent: Option<u32>,
    pub fill: Option<u64>,
    /// Whether paragraphs that follow each other are in one frame.
    pub joins_border: bool,
    pub keeps_with_next: bool,
}

impl Shapes {
    pub fn new(mut header: Element, is_korean: bool) -> io::Result<Self> {
        header.declare(&PREFIXES);
        header.set("secCnt", 1);
        // These name the people who changed the old text.
        header.child_or_new("hh:refList", &[]).remove(&["hh:trackChanges", "hh:trackChangeAuthors"]);
        let normal = header.child(&["hh:refList", STYLES, "hh:style"]).and_then(|style| style_in(&header, style));
        let normal = normal.ok_or_else(|| io::Error::other("it has no default style"))?;
        let size = item(&header, LETTERS, normal.letters).and_then(|shape| shape.number::<u16>("height"));
        Ok(Self {
            font_size: size.map_or(10.0, |size| (f64::from(size) / UNITS_PER_POINT).max(1.0)),
            header,
            normal,
            is_korean,
            styles: HashMap::new(),
            letters: HashMap::new(),
            paragraphs: HashMap::new(),
            definitions: HashMap::new(),
        })
    }

    pub fn into_header(self) -> Element {
        self.header
    }

    /// The template's style for a role, which is added if it has none.
    pub fn style(&mut self, role: Role) -> Style {
        if let Some(style) = self.styles.get(&role) {
            return *style;
        }
        let (name, english_name) = match role {
            Role::Body | Role::ListItem | Role::Picture => return self.normal,
            Role::Title => ("제목".to_owned(), "Title".to_owned()),
            Role::Heading(level) => (format!("개요 {level}"), format!("Outline {level}")),
            Role::Quote => ("인용".to_owned(), "Quote".to_owned()),
            Role::Code => ("코드".to_owned(), "Code".to_owned()),
            Role::Caption => ("캡션".to_owned(), "Caption".to_owned()),
            Role::Cell => ("표 내용".to_owned(), "Table Text".to_owned()),
            Role::Note => ("각주".to_owned(), "Footnote".to_owned()),
        };
        let styles = self.header.child(&["hh:refList", STYLES]).into_iter().flat_map(Element::elements);
        let named = styles.filter(|style| style.get("name") == Some(&name) && style.get("type") != Some("CHAR"));
        let own = named.filter_map(|style| style_in(&self.header, style)).next();
        let style = match own {
            Some(own) if matches!(role, Role::Heading(_)) && !self.stands_out(own) => self.with_our_shapes(own, role),
            Some(own) => own,
            None => {
                let style = self.with_our_shapes(self.normal, role);
                let entry =
                    Element::new("hh:style").with("type", "PARA").with("name", name).with("engName", english_name);
                let entry = entry.with("paraPrIDRef", style.paragraph).with("charPrIDRef", style.letters);
                let entry = entry.with("nextStyleIDRef", self.normal.id).with("langID", 1042).with("lockForm", 0);
                Style { id: self.add(STYLES, entry), ..style }
            }
        };
        self.styles.insert(role, style);
        style
    }

    /// Hancom's own outline styles look like the body's text, and most files have left them so.
    fn stands_out(&self, style: Style) -> bool {
        item(&self.header, LETTERS, style.letters).is_some_and(|shape| {
            shape.child(&["hh:bold"]).is_some()
                || shape.number::<f64>("height").is_some_and(|size| size > self.font_size * UNITS_PER_POINT)
        })
    }

    fn with_our_shapes(&mut self, base: Style, role: Role) -> Style {
        let font_size = self.font_size;
        let size = |scale: f64| Some((font_size * scale * 2.0).round() as u32 * 50);
        let sized = |scale: f64| LetterShape { size: size(scale), ..LetterShape::default() };
        let strong = |level| LetterShape {
            look: Look { is_bold: true, ..Look::default() },
            color: Some(ACCENT),
            ..sized(heading_scale(level))
        };
        let plain =
            ParagraphShape { alignment: Some(Alignment::Left), indent: Some((0, 0)), ..ParagraphShape::default() };
        let heading = ParagraphShape { keeps_with_next: true, line_percent: Some(140), ..plain };
        let (paragraph, letters) = match role {
            Role::Title => {
                let fill = Some(self.fill([NO_LINE, NO_LINE, NO_LINE, &line("0.5", ACCENT)], None));
                let alignment = Some(if self.is_korean { Alignment::Center } else { Alignment::Left });
                (ParagraphShape { alignment, after: Some(1200), fill, ..heading }, strong(0))
            }
            Role::Heading(level) => {
                let (head, before) = (Some(("OUTLINE", 0, level - 1)), Some(if level == 1 { 1000 } else { 600 }));
                (ParagraphShape { head, before, after: Some(300), ..heading }, strong(level))
            }
            Role::Quote => {
                let fill = Some(self.fill([&line("0.7", LINE), NO_LINE, NO_LINE, NO_LINE], None));
                let letters = LetterShape { color: Some("404040"), ..LetterShape::default() };
                (ParagraphShape { fill, joins_border: true, indent: Some((1200, 0)), ..plain }, letters)
            }
            Role::Code => {
                let fill = Some(self.fill([NO_LINE; 4], Some(PALE_FILL)));
                let letters = LetterShape { look: Look { is_code: true, ..Look::default() }, ..sized(0.9) };
                (ParagraphShape { fill, joins_border: true, line_percent: Some(140), ..plain }, letters)
            }
            Role::Caption => {
                let letters = LetterShape { color: Some("595959"), ..sized(0.9) };
                (ParagraphShape { alignment: Some(Alignment::Center), ..plain }, letters)
            }
            _ => {
                let paragraph = ParagraphShape { line_percent: Some(130), before: Some(0), after: Some(0), ..plain };
                (paragraph, sized(if role == Role::Note { 0.85 } else { 0.95 }))
            }
        };
        Style {
            id: base.id,
            paragraph: self.paragraph(base.paragraph, paragraph),
            letters: self.letters(base.letters, letters),
        }
    }

    pub fn letters(&mut self, base: u64, change: LetterShape) -> u64 {
        if let Some(id) = self.letters.get(&(base, change)) {
            return *id;
        }
        if change == LetterShape::default() {
            return base;
        }
        let Some(mut shape) = item(&self.header, LETTERS, base).cloned() else { return base };
        let LetterShape { look, size, color } = change;
        if let Some(size) = size {
            shape.set("height", size);
        }
        if let Some(color) = color {
            shape.set("textColor", format!("#{color}"));
        }
        if look.is_code {
            shape.set("shadeColor", format!("#{PALE_FILL}"));
            self.use_code_font(shape.child_or_new("hh:fontRef", &[]));
        }
        let stroke =
            |name| Element::new(name).with("shape", "SOLID").with("color", format!("#{}", color.unwrap_or("000000")));
        let marks = [
            (look.is_italic, Element::new("hh:italic")),
            (look.is_bold, Element::new("hh:bold")),
            (look.is_underlined, stroke("hh:underline").with("type", "BOTTOM")),
            (look.is_struck, stroke("hh:strikeout")),
            (look.is_raised, Element::new("hh:supscript")),
            (look.is_lowered && !look.is_raised, Element::new("hh:subscript")),
        ];
        for (_, mark) in marks.into_iter().filter(|(is_on, _)| *is_on) {
            shape.put(mark, &LETTER_ORDER);
        }
        let id = self.add(LETTERS, shape);
        self.letters.insert((base, change), id);
        id
    }

    pub fn link_letters(&mut self, base: u64, change: LetterShape) -> u64 {
        self.letters(
            base,
            LetterShape { look: Look { is_underlined: true, ..change.look }, color: Some(LINK), ..change },
        )
    }

    fn use_code_font(&mut self, reference: &mut Element) {
        for fonts in self.list("hh:fontfaces").elements_mut() {
            let script = fonts.get("lang").unwrap_or_default().to_lowercase();
            let count = fonts.elements().count();
            let found = fonts.elements().position(|font| font.get("face") == Some(CODE_FONT));
            if found.is_none() {
                fonts.push(
                    Element::new("hh:font")
                        .with("id", count)
                        .with("face", CODE_FONT)
                        .with("type", "TTF")
                        .with("isEmbedded", 0),
                );
                fonts.set("fontCnt", count + 1);
            }
            if SCRIPTS.contains(&script.as_str()) {
                reference.set(&script, found.unwrap_or(count));
            }
        }
    }

    pub fn paragraph(&mut self, base: u64, change: ParagraphShape) -> u64 {
        if let Some(id) = self.paragraphs.get(&(base, change)) {
            return *id;
        }
        if change == ParagraphShape::default() {
            return base;
        }
        let Some(mut shape) = item(&self.header, PARAGRAPHS, base).cloned() else { return base };
        // Margins are stored twice: as they are for newer programs, and doubled for the rest.
        shape.change_all(&mut |element| change.apply(element, 2));
        for case in shape.elements_mut().flat_map(Element::elements_mut).filter(|branch| branch.name == "hp:case") {
            case.change_all(&mut |element| change.apply(element, 1));
        }
        let id = self.add(PARAGRAPHS, shape);
        self.paragraphs.insert((base, change), id);
        id
    }

    pub fn cell_fill(&mut self, is_header: bool) -> u64 {
        self.fill([line("0.12", LINE).as_str(); 4], is_header.then_some(HEADER_FILL))
    }

    pub fn rule_fill(&mut self) -> u64 {
        self.fill([NO_LINE, NO_LINE, NO_LINE, &line("0.2", LINE)], None)
    }

    fn fill(&mut self, sides: [&str; 4], color: Option<&str>) -> u64 {
        let fill = Element::new("hh:borderFill").with("threeD", 0).with("shadow", 0).with("centerLine", "NONE");
        self.add_once(FILLS, fill.with("breakCellSeparateLine", 0).with_xml(border_fill(sides, color)))
    }

    pub fn bullet(&mut self, depth: usize) -> u64 {
        let head = paragraph_head(0, "DIGIT", 50).with("useInstWidth", 0);
        self.add_once(
            BULLETS,
            Element::new("hh:bullet").with("char", bullet(depth)).with("useImage", 0).with_xml(head.to_string()),
        )
    }

    /// Adds each numbering of the content, and gives their ids.
    pub fn add_numberings(&mut self, content: &Content) -> Vec<u64> {
        let mut ids = Vec::new();
        for (index, numbering) in content.numberings.iter().enumerate() {
            let mut list = Element::new("hh:numbering").with("start", numbering.start);
            for level in 0..NUMBERING_LEVELS {
                let (before, numerals, after) = content.number_form(index, level);
                let format = match numerals {
                    Numerals::LowerLetters => "LATIN_SMALL",
                    Numerals::LowerRoman => "ROMAN_SMALL",
                    Numerals::Syllables => "HANGUL_SYLLABLE",
                    _ => "DIGIT",
                };
                let head =
                    paragraph_head(level + 1, format, 50).with("start", if level == 0 { numbering.start } else { 1 });
                list.push(if level < LIST_LEVELS {
                    head.with_xml(format!("{before}^{}{after}", level + 1))
                } else {
                    head
                });
            }
            ids.push(self.add(NUMBERINGS, list));
        }
        ids
    }

    /// A numbering for an outline whose headings show no numbers.
    pub fn add_blank_numbering(&mut self) -> u64 {
        let mut list = Element::new("hh:numbering").with("start", 0);
        for level in 1..=NUMBERING_LEVELS {
            list.push(paragraph_head(level, "DIGIT", 0).with("start", 1));
        }
        self.add(NUMBERINGS, list)
    }

    fn add_once(&mut self, list: &str, entry: Element) -> u64 {
        let xml = entry.to_string();
        if let Some(id) = self.definitions.get(&xml) {
            return *id;
        }
        let id = self.add(list, entry);
        self.definitions.insert(xml, id);
        id
    }

    /// The lists that can be empty are counted from 1.
    fn add(&mut self, list: &str, mut entry: Element) -> u64 {
        let list = self.list(list);
        let id =
            list.elements().filter_map(|other| other.number::<u32>("id")).max().map_or(1, |last| u64::from(last) + 1);
        entry.unset(&["id"]);
        entry.attributes.insert(0, ("id".to_owned(), id.to_string()));
        list.append_counted(entry, "itemCnt");
        id
    }

    fn list(&mut self, name: &str) -> &mut Element {
        self.header.child_or_new("hh:refList", &[]).child_or_new(name, &LIST_ORDER)
    }
}

impl ParagraphShape {
    /// Changes one of the elements that a shape is made of.
    fn apply(self, element: &mut Element, margin_factor: i32) {
        let margin = match element.name.as_str() {
            "hc:left" => self.indent.map(|(left, _)| left),
            "hc:intent" => self.indent.map(|(_, hanging)| -hanging),
            "hc:prev" => self.before,
            "hc:next" => self.after,
            _ => None,
        };
        if let Some(margin) = margin {
            element.set("value", margin * margin_factor);
            element.set("unit", "HWPUNIT");
        }
        match (element.name.as_str(), self) {
            ("hh:align", Self { alignment: Some(alignment), .. }) => {
                element.set("horizontal", alignment.to_string().to_uppercase())
            }
            ("hh:heading", Self { head: Some((kind, id, level)), .. }) => {
                *element = Element::new("hh:heading").with("type", kind).with("idRef", id).with("level", level);
            }
            ("hh:breakSetting", Self { keeps_with_next: true, .. }) => element.set("keepWithNext", 1),
            ("hh:lineSpacing", Self { line_percent: Some(percent), .. }) => {
                element.set("type", "PERCENT");
                element.set("value", percent);
            }
            ("hh:border", Self { fill: Some(fill), .. }) => {
                element.set("borderFillIDRef", fill);
                element.set("offsetLeft", 400);
                element.set("offsetBottom", 200);
                element.set("connect", u8::from(self.joins_border));
            }
            _ => {}
        }
    }
}

fn item<'a>(header: &'a Element, list: &str, id: u64) -> Option<&'a Element> {
    header.child(&["hh:refList", list])?.elements().find(|entry| entry.number("id") == Some(id))
}

/// A style, if the header has both of its shapes.
fn style_in(header: &Element, style: &Element) -> Option<Style> {
    let (paragraph, letters) = (style.number("paraPrIDRef")?, style.number("charPrIDRef")?);
    item(header, PARAGRAPHS, paragraph).and(item(header, LETTERS, letters))?;
    Some(Style { id: style.number("id")?, paragraph, letters })
}

fn line(millimetres: &str, color: &str) -> String {
    format!(r##"type="SOLID" width="{millimetres} mm" color="#{color}""##)
}

/// `gap` is the room after the number, in percent of the font's size.
fn paragraph_head(level: usize, format: &str, gap: usize) -> Element {
    let head = Element::new("hh:paraHead").with("level", level).with("align", "LEFT").with("useInstWidth", 1);
    let head =
        head.with("autoIndent", 1).with("widthAdjust", 0).with("textOffsetType", "PERCENT").with("textOffset", gap);
    head.with("numFormat", format).with("charPrIDRef", u32::MAX).with("checkable", 0)
}
