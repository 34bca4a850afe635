//! The styles of a new DOCX: the template's, and ours for each that it lacks.

use std::collections::HashMap;

use crate::reader::create::content::Role;
use crate::reader::create::element::{Element, root};
use crate::reader::create::theme::{ACCENT, HEADER_FILL, LINE, LINK, PALE_FILL, font_name, heading_scale};

pub const CODE_FONT: &str = r#"<w:rFonts w:ascii="Consolas" w:hAnsi="Consolas"/>"#;
/// Word's size, in half points, where a file names none.
const DEFAULT_FONT_SIZE: f64 = 20.0;

pub struct Styles {
    root: Element,
    /// Word's own styles have the same names in every language, but not the same ids.
    ids_by_name: HashMap<String, String>,
    normal_id: Option<String>,
    /// The size of the body's text, in points.
    pub font_size: f64,
    is_korean: bool,
}

/// The styles of a document that has no template.
pub fn blank(is_korean: bool) -> String {
    let font = font_name(is_korean);
    let (size, line, east_asian) = if is_korean { (21, 252, font) } else { (22, 264, "Malgun Gothic") };
    let defaults = format!(
        r#"<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts w:ascii="{font}" w:eastAsia="{east_asian}" w:hAnsi="{font}"/>
        <w:sz w:val="{size}"/><w:lang w:val="en-US" w:eastAsia="ko-KR"/></w:rPr></w:rPrDefault>
        <w:pPrDefault><w:pPr><w:autoSpaceDE w:val="0"/><w:autoSpaceDN w:val="0"/>
        <w:spacing w:after="120" w:line="{line}" w:lineRule="auto"/></w:pPr></w:pPrDefault></w:docDefaults>
        <w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/></w:style>"#
    );
    root("w:styles", &["w"]).with_xml(defaults).to_string()
}

impl Styles {
    pub fn new(root: Element, is_korean: bool) -> Self {
        let mut ids_by_name = HashMap::new();
        for style in root.elements() {
            if let (Some(name), Some(id)) = (style.value(&["w:name"]), style.get("w:styleId")) {
                ids_by_name.insert(name.to_lowercase(), id.to_owned());
            }
        }
        let normal = root.elements().find(|style| {
            style.get("w:type") == Some("paragraph") && matches!(style.get("w:default"), Some("1" | "true" | "on"))
        });
        let own_size = normal.and_then(|style| style.value(&["w:rPr", "w:sz"]));
        let size = own_size.or(root.value(&["w:docDefaults", "w:rPrDefault", "w:rPr", "w:sz"]));
        let font_size = size.and_then(|size| size.parse::<u8>().ok()).map_or(DEFAULT_FONT_SIZE, f64::from) / 2.0;
        let normal_id = normal.and_then(|style| style.get("w:styleId")).map(str::to_owned);
        Self { root, ids_by_name, normal_id, font_size: font_size.max(1.0), is_korean }
    }

    pub fn into_root(self) -> Element {
        self.root
    }

    /// The id of the style for a role. The body has the default style, which needs none.
    pub fn of_role(&mut self, role: Role) -> Option<String> {
        let size = |scale: f64| format!(r#"<w:sz w:val="{}"/>"#, (self.font_size * scale * 2.0).round());
        let strong = format!(r#"<w:b/><w:color w:val="{ACCENT}"/>"#);
        let (name, paragraph, letters) = match role {
            Role::Body => return None,
            Role::Title => (
                "Title".to_owned(),
                format!(
                    r#"<w:keepNext/><w:pBdr><w:bottom w:val="single" w:sz="12" w:space="6" w:color="{ACCENT}"/></w:pBdr><w:spacing w:after="240"/><w:jc w:val="{}"/>"#,
                    if self.is_korean { "center" } else { "left" }
                ),
                strong + &size(heading_scale(0)),
            ),
            Role::Heading(level) => (
                format!("heading {level}"),
                format!(
                    r#"<w:keepNext/><w:keepLines/><w:spacing w:before="{}" w:after="80"/><w:outlineLvl w:val="{}"/>"#,
                    if level == 1 { 280 } else { 180 },
                    level - 1
                ),
                strong + &size(heading_scale(level)),
            ),
            Role::ListItem => ("List Paragraph".to_owned(), String::new(), String::new()),
            Role::Quote => (
                "Quote".to_owned(),
                format!(
                    r#"<w:pBdr><w:left w:val="single" w:sz="18" w:space="8" w:color="{LINE}"/></w:pBdr><w:ind w:left="240"/>"#
                ),
                r#"<w:color w:val="404040"/>"#.to_owned(),
            ),
            Role::Code => (
                "HTML Preformatted".to_owned(),
                format!(
                    r#"<w:shd w:val="clear" w:color="auto" w:fill="{PALE_FILL}"/><w:spacing w:after="120" w:line="240" w:lineRule="auto"/><w:jc w:val="left"/>"#
                ),
                format!("{CODE_FONT}<w:noProof/>{}", size(0.9)),
            ),
            Role::Picture => (
                "Figure".to_owned(),
                r#"<w:spacing w:before="120" w:line="240" w:lineRule="auto"/><w:ind w:firstLine="0"/><w:jc w:val="center"/>"#
                    .to_owned(),
                String::new(),
            ),
            Role::Caption => (
                "caption".to_owned(),
                r#"<w:spacing w:before="60" w:after="160"/><w:jc w:val="center"/>"#.to_owned(),
                format!(r#"<w:color w:val="595959"/>{}"#, size(0.9)),
            ),
            Role::Cell => (
                "Table Text".to_owned(),
                r#"<w:spacing w:before="40" w:after="40" w:line="240" w:lineRule="auto"/><w:ind w:left="0" w:firstLine="0"/>"#
                    .to_owned(),
                size(0.95),
            ),
            Role::Note => ("footnote text".to_owned(), r#"<w:spacing w:after="0"/>"#.to_owned(), size(0.85)),
        };
        Some(self.id(&name, "paragraph", &format!("<w:pPr>{paragraph}</w:pPr><w:rPr>{letters}</w:rPr>")))
    }

    pub fn hyperlink(&mut self) -> String {
        self.id("Hyperlink", "character", &format!(r#"<w:rPr><w:color w:val="{LINK}"/><w:u w:val="single"/></w:rPr>"#))
    }

    pub fn note_mark(&mut self) -> String {
        self.id("footnote reference", "character", r#"<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>"#)
    }

    pub fn footer(&mut self) -> String {
        let properties =
            r#"<w:pPr><w:spacing w:after="0"/><w:jc w:val="center"/></w:pPr><w:rPr><w:sz w:val="18"/></w:rPr>"#;
        self.id("footer", "paragraph", properties)
    }

    pub fn table(&mut self) -> String {
        let sides = ["top", "left", "bottom", "right", "insideH", "insideV"];
        let borders = sides.map(|side| format!(r#"<w:{side} w:val="single" w:sz="4" w:space="0" w:color="{LINE}"/>"#));
        let properties = format!(
            r#"<w:tblPr><w:tblBorders>{}</w:tblBorders><w:tblCellMar><w:left w:w="108" w:type="dxa"/><w:right w:w="108" w:type="dxa"/></w:tblCellMar></w:tblPr><w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr><w:shd w:val="clear" w:color="auto" w:fill="{HEADER_FILL}"/></w:tcPr></w:tblStylePr>"#,
            borders.concat()
        );
        self.id("Report Table", "table", &properties)
    }

    /// The id of the style of that name, which is added if the template has none.
    fn id(&mut self, name: &str, kind: &str, properties: &str) -> String {
        if let Some(id) = self.ids_by_name.get(&name.to_lowercase()) {
            return id.clone();
        }
        let mut id = name[..1].to_uppercase() + &name[1..].replace(' ', "");
        while self
            .root
            .elements()
            .any(|style| style.get("w:styleId").is_some_and(|taken| taken.eq_ignore_ascii_case(&id)))
        {
            id.push('0');
        }
        let mut style = Element::new("w:style").with("w:type", kind).with("w:styleId", &id);
        style.push(Element::setting("w:name", name));
        if let ("paragraph", Some(normal)) = (kind, &self.normal_id) {
            style.push(Element::setting("w:basedOn", normal));
            if name == "Title" || name.starts_with("heading") {
                style.push(Element::setting("w:next", normal));
            }
            style.push(Element::new("w:qFormat"));
        }
        self.root.push(style.with_xml(properties));
        self.ids_by_name.insert(name.to_lowercase(), id.clone());
        id
    }
}
