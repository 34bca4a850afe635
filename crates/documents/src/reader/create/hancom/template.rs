//! What a new HWPX takes from its template.

use std::collections::HashSet;
use std::io;

use super::{PREFIXES, UNITS_PER_POINT, blank};
use crate::reader::create::element::Element;
use crate::reader::hancom::part_names::{HEADER, MANIFEST, usual_sections};
use crate::reader::package::Package;

/// These stand in the text, but belong to the page.
const PAGE_CONTROLS: [&str; 4] = ["hp:colPr", "hp:header", "hp:footer", "hp:pageNum"];

pub struct Template {
    pub header: Element,
    /// The root of a section, without content.
    pub section: Element,
    /// The section's `hp:secPr`.
    pub page: Element,
    pub controls: Vec<Element>,
    /// The manifest's entries for the pictures and the master pages that those need.
    pub items: Vec<Element>,
    pub parts: Vec<(String, Vec<u8>)>,
}

impl Template {
    pub fn blank() -> io::Result<Self> {
        Self::of_sections(Element::parse(&blank::header())?, vec![Element::parse(&blank::page())?])
    }

    pub fn read(package: &Package<'_>) -> io::Result<Self> {
        let names = usual_sections(package);
        let sections = names.iter().map(|name| Element::read(package, name)).collect::<io::Result<_>>()?;
        let mut template = Self::of_sections(Element::read(package, HEADER)?, sections)?;
        let mut waiting =
            Vec::from_iter([&template.header, &template.page].into_iter().chain(&template.controls).flat_map(item_ids));
        let manifest = Element::read(package, MANIFEST)?;
        let items = manifest.descendants();
        let mut seen = HashSet::new();
        while let Some(id) = waiting.pop() {
            let item = items.iter().find(|item| item.get("href").is_some() && item.get("id") == Some(&id));
            let Some(&item) = item else { continue };
            if !seen.insert(id.clone()) {
                continue;
            }
            let name = item.get("href").unwrap_or_default();
            // A picture may be linked, and then it is not in the file.
            if package.has(name) {
                if name.ends_with(".xml") {
                    waiting.extend(item_ids(&Element::read(package, name)?));
                }
                template.parts.push((name.to_owned(), package.bytes(name)?));
            }
            template.items.push(item.clone());
        }
        Ok(template)
    }

    /// The page is that of the longest section, since the others are most likely a cover or an appendix.
    fn of_sections(header: Element, mut sections: Vec<Element>) -> io::Result<Self> {
        let longest = (0..sections.len()).max_by_key(|index| sections[*index].text_bytes());
        let longest = longest.ok_or_else(|| io::Error::other("it has no section"))?;
        let page = match sections[longest].descendant("hp:secPr") {
            Some(page) if page.child(&["hp:pagePr"]).is_some() => page.clone(),
            _ => Self::blank()?.page,
        };
        let mut controls: Vec<Element> = Vec::new();
        // A section has the headers and the footers of those before it, unless it has its own.
        for section in sections[..=longest].iter().rev() {
            for control in
                section.descendants().into_iter().filter(|inner| PAGE_CONTROLS.contains(&inner.name.as_str()))
            {
                let pages = control.get("applyPageType");
                if !controls.iter().any(|own| own.name == control.name && own.get("applyPageType") == pages) {
                    controls.push(control.clone());
                }
            }
        }
        let mut section = sections.swap_remove(longest);
        section.retain(|_| false);
        section.declare(&PREFIXES);
        Ok(Self { header, section, page, controls, items: Vec::new(), parts: Vec::new() })
    }

    /// The width of a column of text and its height, in points.
    pub fn text_area(&self) -> (f64, f64) {
        let size = |element: Option<&Element>, attribute: &str| {
            element.and_then(|element| element.number::<u32>(attribute)).map_or(0.0, f64::from)
        };
        let paper = self.page.child(&["hp:pagePr"]);
        let (mut width, mut height) = (size(paper, "width"), size(paper, "height"));
        if paper.is_some_and(|paper| paper.get("landscape") == Some("NARROWLY")) {
            (width, height) = (height, width);
        }
        let margins = self.page.child(&["hp:pagePr", "hp:margin"]);
        width -= ["left", "right", "gutter"].iter().map(|side| size(margins, side)).sum::<f64>();
        height -= ["top", "bottom", "header", "footer"].iter().map(|side| size(margins, side)).sum::<f64>();
        let columns = self.controls.iter().find(|control| control.name == "hp:colPr");
        let count = size(columns, "colCount").max(1.0);
        ((width - size(columns, "sameGap") * (count - 1.0)) / count / UNITS_PER_POINT, height / UNITS_PER_POINT)
    }
}

/// The ids of the manifest's entries that an element refers to.
fn item_ids(element: &Element) -> Vec<String> {
    let ids = element.descendants().into_iter().filter_map(|inner| match inner.name.as_str() {
        "hp:masterPage" => inner.get("idRef"),
        _ => inner.get("binaryItemIDRef"),
    });
    ids.map(str::to_owned).collect()
}
