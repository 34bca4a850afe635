//! The definitions of a new DOCX's lists, which join those of its template.

use crate::reader::create::content::{BULLET_WIDTH, Content, LIST_LEVELS, LIST_STEP, bullet};
use crate::reader::create::element::Element;
use crate::reader::numerals::Numerals;

const ORDER: [&str; 4] = ["w:numPicBullet", "w:abstractNum", "w:num", "w:numIdMacAtCleanup"];

/// Adds the bullets and then each numbering of the content, and gives the id of the bullets. The others' follow it.
pub fn define(root: &mut Element, content: &Content, twips_per_unit: f64) -> u64 {
    let ids = root.elements().filter_map(|list| list.number::<u32>("w:numId").or(list.number("w:abstractNumId")));
    let first_id = u64::from(ids.max().unwrap_or_default()) + 1;
    let level_xml = |level: usize, start: usize, format: &str, text: &str, depth: usize, hanging: usize| {
        let [left, hanging] =
            [(depth + 1).min(LIST_LEVELS) * LIST_STEP, hanging].map(|units| (units as f64 * twips_per_unit).round());
        format!(
            r#"<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{text}"/><w:lvlJc w:val="left"/><w:pPr><w:ind w:left="{left}" w:hanging="{hanging}"/></w:pPr></w:lvl>"#
        )
    };
    let bullets =
        (0..LIST_LEVELS).map(|level| level_xml(level, 1, "bullet", &bullet(level).to_string(), level, BULLET_WIDTH));
    let mut definitions = vec![String::from_iter(bullets)];
    for (index, numbering) in content.numberings.iter().enumerate() {
        definitions.push(String::from_iter((0..LIST_LEVELS).map(|level| {
            let (before, numerals, after) = content.number_form(index, level);
            let format = match numerals {
                Numerals::LowerLetters => "lowerLetter",
                Numerals::LowerRoman => "lowerRoman",
                Numerals::Syllables => "ganada",
                _ => "decimal",
            };
            let start = if level == 0 { numbering.start } else { 1 };
            level_xml(
                level,
                start,
                format,
                &format!("{before}%{}{after}", level + 1),
                numbering.depth + level,
                LIST_STEP,
            )
        })));
    }
    for (levels, id) in definitions.into_iter().zip(first_id..) {
        let mut definition = Element::new("w:abstractNum").with("w:abstractNumId", id);
        definition.push(Element::setting("w:multiLevelType", "multilevel"));
        root.insert(definition.with_xml(levels), &ORDER);
        let mut list = Element::new("w:num").with("w:numId", id);
        list.push(Element::setting("w:abstractNumId", id));
        root.insert(list, &ORDER);
    }
    first_id
}
