//! The formats of a new workbook's cells, which are added to those of its template.

use std::collections::HashMap;

use super::layout::RowKind;
use crate::reader::create::content::{Alignment, Look, Role};
use crate::reader::create::element::{Element, root};
use crate::reader::create::theme::{ACCENT, HEADER_FILL, LINE, LINK, PALE_FILL, font_name, heading_scale};
use crate::reader::workbook::cell_format::FIRST_OWN_FORMAT;

const LIST_ORDER: [&str; 11] = [
    "numFmts",
    "fonts",
    "fills",
    "borders",
    "cellStyleXfs",
    "cellXfs",
    "cellStyles",
    "dxfs",
    "tableStyles",
    "colors",
    "extLst",
];
const FONT_ORDER: [&str; 15] = [
    "b",
    "i",
    "strike",
    "condense",
    "extend",
    "outline",
    "shadow",
    "u",
    "vertAlign",
    "sz",
    "color",
    "name",
    "family",
    "charset",
    "scheme",
];
/// The ids of Excel's own styles Title and Heading 1 to 4.
const TITLE_STYLE_ID: usize = 15;
const HEADING_STYLES: usize = 4;

pub struct Styles {
    root: Element,
    /// The indexes of what has been added, by its XML.
    entries: HashMap<String, usize>,
    formats: HashMap<CellStyle, usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CellStyle {
    pub kind: RowKind,
    pub look: Look,
    pub is_link: bool,
    pub alignment: Alignment,
    pub code: Option<String>,
    /// Whether Excel would take its text for a formula or a number, once the user has typed in the cell.
    pub needs_quote: bool,
    /// Its text stands below its pictures.
    pub has_picture: bool,
}

/// The styles of a workbook that has no template. Excel wants these two fills first.
pub fn blank(is_korean: bool) -> String {
    let lists = format!(
        r#"<fonts count="1"><font><sz val="{}"/><name val="{}"/></font></fonts>
        <fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
        <borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
        <cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
        <cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>
        <cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"#,
        if is_korean { 10 } else { 11 },
        font_name(is_korean)
    );
    root("styleSheet", &[""]).with_xml(lists).to_string()
}

pub fn font_scale(role: Role) -> f64 {
    match role {
        Role::Title => 1.6,
        Role::Heading(level) => heading_scale(level),
        Role::Caption | Role::Note => 0.9,
        _ => 1.0,
    }
}

impl Styles {
    /// `blank` gives each list that the template lacks.
    pub fn new(template: Option<Element>, blank: Element) -> Self {
        let mut root = template.unwrap_or_else(|| blank.clone());
        for list in blank.elements() {
            let count = root.child(&[&list.name]).map_or(0, |own| own.elements().count());
            if count < list.elements().count() {
                root.put(list.clone(), &LIST_ORDER);
            }
        }
        Self { root, entries: HashMap::new(), formats: HashMap::new() }
    }

    pub fn into_root(self) -> Element {
        self.root
    }

    /// In points.
    pub fn font_size(&self, kind: RowKind) -> f64 {
        size_of(&self.font(kind, Look::default(), false))
    }

    pub fn font(&self, kind: RowKind, look: Look, is_link: bool) -> Element {
        let role = if let RowKind::Text { role, .. } = kind { role } else { Role::Cell };
        let named_font = self.named_style(kind).and_then(|(_, style)| self.entry("fonts", style.number("fontId")?));
        let mut font = named_font.or(self.entry("fonts", 0)).cloned().unwrap_or_else(|| Element::new("font"));
        let is_own_heading = named_font.is_none() && matches!(role, Role::Title | Role::Heading(_));
        let is_code = look.is_code || role == Role::Code;
        let valued = |name, value: &str| Element::new(name).with("val", value);
        let changes = [
            (look.is_bold || is_own_heading || matches!(kind, RowKind::Header | RowKind::Total), Element::new("b")),
            (look.is_italic, Element::new("i")),
            (look.is_struck, Element::new("strike")),
            (look.is_underlined || is_link, Element::new("u")),
            (look.is_lowered, valued("vertAlign", "subscript")),
            (look.is_raised, valued("vertAlign", "superscript")),
            (named_font.is_none(), valued("sz", &(size_of(&font) * font_scale(role)).round().to_string())),
            (matches!(role, Role::Quote | Role::Caption), color("color", "595959")),
            (is_own_heading, color("color", ACCENT)),
            (is_link, color("color", LINK)),
            (is_code, valued("name", "Consolas")),
        ];
        for (_, change) in changes.into_iter().filter(|(is_on, _)| *is_on) {
            font.put(change, &FONT_ORDER);
        }
        if is_code {
            font.remove(&["scheme"]);
        }
        font
    }

    /// The index of a cell's format.
    pub fn index(&mut self, style: CellStyle) -> usize {
        if let Some(index) = self.formats.get(&style) {
            return *index;
        }
        let CellStyle { kind, look, is_link, alignment, ref code, needs_quote, has_picture } = style;
        let font = self.add("fonts", self.font(kind, look, is_link));
        let named = self.named_style(kind);
        let own = |attribute| named.and_then(|(_, style)| style.number(attribute)).unwrap_or(0);
        let (parent, own_fill, own_border) = (named.map_or(0, |(index, _)| index), own("fillId"), own("borderId"));
        let fill = match kind {
            RowKind::Header => self.fill(HEADER_FILL),
            RowKind::Total | RowKind::Text { role: Role::Code, .. } => self.fill(PALE_FILL),
            _ => own_fill,
        };
        let mut placement = Element::new("alignment").with("horizontal", alignment).with("wrapText", 1);
        placement.set("vertical", if has_picture { "bottom" } else { "center" });
        let border = if let RowKind::Text { indent, .. } = kind {
            placement.set("indent", indent / 3);
            own_border
        } else {
            placement.set("indent", u8::from(alignment == Alignment::Left));
            let sides = ["left", "right", "top", "bottom"]
                .map(|side| format!(r#"<{side} style="thin">{}</{side}>"#, color("color", LINE)));
            self.add("borders", Element::new("border").with_xml(sides.concat() + "<diagonal/>"))
        };
        let number_format = code.as_deref().map_or(0, |code| self.number_format(code));
        let mut format = Element::new("xf").with("numFmtId", number_format).with("fontId", font).with("fillId", fill);
        format = format.with("borderId", border).with("xfId", parent).with("quotePrefix", u8::from(needs_quote));
        for part in ["NumberFormat", "Font", "Fill", "Border", "Alignment"] {
            format.set(&format!("apply{part}"), 1);
        }
        format.push(placement);
        let index = self.add("cellXfs", format);
        self.formats.insert(style, index);
        index
    }

    /// The template's own style for a title or a heading, with its index.
    fn named_style(&self, kind: RowKind) -> Option<(usize, &Element)> {
        let id = match kind {
            RowKind::Text { role: Role::Title, .. } => TITLE_STYLE_ID,
            RowKind::Text { role: Role::Heading(level), .. } => TITLE_STYLE_ID + level.min(HEADING_STYLES),
            _ => return None,
        };
        let index = self
            .root
            .child(&["cellStyles"])?
            .elements()
            .find(|style| style.number("builtinId") == Some(id))?
            .number("xfId")?;
        Some((index, self.entry("cellStyleXfs", index)?))
    }

    fn fill(&mut self, rgb: &str) -> usize {
        let pattern = format!(r#"<patternFill patternType="solid">{}</patternFill>"#, color("fgColor", rgb));
        self.add("fills", Element::new("fill").with_xml(pattern))
    }

    fn number_format(&mut self, code: &str) -> u64 {
        let formats = self.root.child_or_new("numFmts", &LIST_ORDER);
        let id_of = |format: &Element| format.number::<u32>("numFmtId").map(u64::from);
        if let Some(id) = formats.elements().find(|format| format.get("formatCode") == Some(code)).and_then(id_of) {
            return id;
        }
        let id = formats.elements().filter_map(id_of).map(|id| id + 1).fold(FIRST_OWN_FORMAT.into(), u64::max);
        formats.append_counted(Element::new("numFmt").with("numFmtId", id).with("formatCode", code), "count");
        id
    }

    fn entry(&self, list: &str, index: usize) -> Option<&Element> {
        self.root.child(&[list])?.elements().nth(index)
    }

    fn add(&mut self, list: &str, entry: Element) -> usize {
        let list = self.root.child_or_new(list, &LIST_ORDER);
        *self.entries.entry(entry.to_string()).or_insert_with(|| list.append_counted(entry, "count"))
    }
}

fn size_of(font: &Element) -> f64 {
    font.child(&["sz"]).and_then(|size| size.number("val")).filter(|size| (1.0..=200.0).contains(size)).unwrap_or(11.0)
}

fn color(name: &str, rgb: &str) -> Element {
    Element::new(name).with("rgb", format!("FF{rgb}"))
}
