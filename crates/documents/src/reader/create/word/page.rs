//! The page of a new DOCX: its size, its margins, its headers and its footers.

use crate::reader::create::element::Element;

pub const TWIPS_PER_POINT: f64 = 20.0;
pub const A4: &str = r#"<w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1304" w:right="1304" w:bottom="1304" w:left="1304" w:header="680" w:footer="680" w:gutter="0"/>"#;

/// The set-up of the template's longest section, since the others are most likely a cover or an appendix.
pub fn of_template(document: &Element) -> Option<Element> {
    let (mut sections, mut bytes) = (Vec::new(), 0);
    for block in document.child(&["w:body"])?.elements() {
        bytes += block.text_bytes();
        let section = if block.name == "w:sectPr" { Some(block) } else { block.descendant("w:sectPr") };
        if let Some(section) = section {
            sections.push((std::mem::take(&mut bytes), section));
        }
    }
    let longest = (0..sections.len()).max_by_key(|index| sections[*index].0)?;
    let is_reference = |child: &Element| matches!(child.name.as_str(), "w:headerReference" | "w:footerReference");
    let mut page = Element::new("w:sectPr");
    // A section has the headers and the footers of those before it, unless it has its own.
    for (_, section) in sections[..=longest].iter().rev() {
        for reference in section.elements().filter(|child| is_reference(child)) {
            if !page.elements().any(|own| own.name == reference.name && own.get("w:type") == reference.get("w:type")) {
                page.push(reference.clone());
            }
        }
    }
    for setting in sections[longest].1.elements().filter(|child| !is_reference(child)) {
        let mut setting = setting.clone();
        if setting.name == "w:pgNumType" && longest > 0 {
            setting.unset(&["w:start"]);
        }
        page.push(setting);
    }
    page.remove(&["w:type", "w:printerSettings", "w:sectPrChange"]);
    Some(page)
}

/// The width of a column of text and its height, in points. What the page does not say is as in `A4`.
pub fn text_area(page: &Element) -> (f64, f64) {
    let twips = |element: &str, attribute: &str, usual: f64| {
        let given = page.child(&[element]).and_then(|element| element.number::<i32>(attribute));
        given.map_or(usual, |twips| f64::from(twips).abs())
    };
    let margin = |side: &str| twips("w:pgMar", side, 1304.0);
    let width =
        twips("w:pgSz", "w:w", 11906.0) - margin("w:left") - margin("w:right") - twips("w:pgMar", "w:gutter", 0.0);
    let height = twips("w:pgSz", "w:h", 16838.0) - margin("w:top") - margin("w:bottom");
    let columns = twips("w:cols", "w:num", 1.0).max(1.0);
    let column_width = (width - twips("w:cols", "w:space", 720.0) * (columns - 1.0)) / columns;
    (column_width / TWIPS_PER_POINT, height / TWIPS_PER_POINT)
}

/// The content of a footer that has the page's number.
pub fn number_footer(style: &str, is_korean: bool) -> String {
    let dash =
        |text| if is_korean { format!(r#"<w:r><w:t xml:space="preserve">{text}</w:t></w:r>"#) } else { String::new() };
    format!(
        r#"<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{}<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>{}</w:p>"#,
        dash("- "),
        dash(" -")
    )
}
