//! PowerPoint's XML, and deleting slides.

use std::collections::HashSet;
use std::io;
use std::ops::Range;

use super::draft::Draft;
use super::markup::{LINE_BREAK, Markup, Node, Protection, ancestor, main_run, xml_without};
use super::rows::{Grid, GridCell};
use super::word::remove_thumbnail;
use super::{Outcome, argument, not_found, not_safe};
use crate::reader::edit::check_unsigned;
use crate::reader::model::Document;
use crate::reader::office_parts::{remove_part, remove_relationship, used_parts};
use crate::reader::package::{Package, parse_xml};
use crate::reader::slides::{read_package, relationship_id};
use crate::reader::source::{child, children, elements, is_true, name, number};
use crate::reader::splice::{Splices, escaped, prefix_of, qualified_name, xml_of};

pub struct Slides;

/// `properties` is the XML of a run's `rPr`.
fn runs_xml(a: &str, properties: &str, text: &str) -> String {
    let run = |line: &str| {
        if line.is_empty() { String::new() } else { format!("<{a}r>{properties}<{a}t>{}</{a}t></{a}r>", escaped(line)) }
    };
    Vec::from_iter(text.split(LINE_BREAK).map(run)).join(&format!("<{a}br>{properties}</{a}br>"))
}

/// How most of a paragraph's text is formatted, or else how text that is typed into it would be.
fn text_properties(paragraph: Node<'_>) -> String {
    let properties = main_run(paragraph, "r").map_or(child(paragraph, &["endParaRPr"]), |run| child(run, &["rPr"]));
    xml_without(properties, |node| name(node).starts_with("hlink")).replace("endParaRPr", "rPr")
}

/// A placeholder that names no kind is one for any content.
fn placeholder_kind(shape: Node<'_>) -> Option<&str> {
    Some(child(shape, &["nvSpPr", "nvPr", "ph"])?.attribute("type").unwrap_or("obj"))
}

pub fn is_in_title(node: Node<'_>) -> bool {
    matches!(ancestor(node, "sp").and_then(placeholder_kind), Some("title" | "ctrTitle"))
}

/// The first placeholder for text on the slide that a node is on.
pub fn body_placeholder(node: Node<'_>) -> Option<Node<'_>> {
    node.document().descendants().find(|shape| matches!(placeholder_kind(*shape), Some("obj" | "body" | "subTitle")))
}

impl Markup for Slides {
    fn read(&self, package: Package<'_>) -> io::Result<Document> {
        read_package(package)
    }

    fn protection(&self, package: &Package<'_>) -> Outcome<Protection> {
        check_unsigned(package)?;
        if child(parse_xml(&package.text(&package.main_part()?)?)?.root_element(), &["modifyVerifier"]).is_some() {
            return not_safe(
                "the presentation has a password against changes; ask the user to remove it in PowerPoint",
            );
        }
        Ok(Protection::None)
    }

    fn text_holder<'a>(&self, piece: Node<'a>) -> Option<Node<'a>> {
        if !piece.is_text() {
            return Some(piece);
        }
        // The text of a date or of a slide's number is in a `fld`, and PowerPoint makes it anew.
        piece.parent().filter(|text| text.children().count() == 1)?.parent().filter(|run| name(*run) == "r")
    }

    fn text_xml(&self, holder: Node<'_>, text: &str) -> String {
        runs_xml(prefix_of(holder), child(holder, &["rPr"]).map_or("", xml_of), text)
    }

    fn paragraph_end_xml(&self, holder: Node<'_>) -> Option<String> {
        let paragraph = holder.parent().filter(|parent| name(*parent) == "p")?;
        Some(format!("</{0}><{0}>{1}", qualified_name(paragraph), child(paragraph, &["pPr"]).map_or("", xml_of)))
    }

    fn paragraph_xml(&self, model: Node<'_>, text: &str) -> String {
        let (a, properties) = (prefix_of(model), text_properties(model));
        // A blank paragraph would otherwise be as high as the default size makes it.
        let content = if text.is_empty() {
            properties.replace(&format!("{a}rPr"), &format!("{a}endParaRPr"))
        } else {
            runs_xml(a, &properties, text)
        };
        format!("<{a}p>{}{content}</{a}p>", child(model, &["pPr"]).map_or("", xml_of))
    }

    fn fill_paragraph(&self, splices: &mut Splices, paragraph: Node<'_>, text: &str) {
        let xml = runs_xml(prefix_of(paragraph), &text_properties(paragraph), text);
        match child(paragraph, &["endParaRPr"]) {
            Some(end) => splices.insert(end.range().start, xml),
            None => splices.append(paragraph, &xml),
        }
    }

    fn grid<'a>(&self, table: Node<'a>) -> Grid<'a> {
        let rows = Vec::from_iter(children(table, "tr"));
        let mut cells = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            for (column, cell) in children(*row, "tc").enumerate() {
                let width = number::<u16>(cell.attribute("gridSpan")).map_or(1, usize::from).max(1);
                let own = GridCell::new(cell, index..index + 1, column..column + width);
                cells.push((GridCell { is_covered: is_true(cell, "hMerge"), ..own }, is_true(cell, "vMerge")));
            }
        }
        let heights = rows.iter().map(|row| number::<u32>(row.attribute("h")).map_or(0, i64::from)).collect();
        Grid { heights, ..Grid::of_rows(table, rows, cells) }
    }

    fn cell_xml(&self, model: &GridCell<'_>, _: usize, _: i64, paragraphs: Option<&str>) -> io::Result<String> {
        let a = prefix_of(model.node);
        let mut attributes = String::new();
        if model.columns.len() > 1 {
            attributes += &format!(" gridSpan=\"{}\"", model.columns.len());
        }
        attributes += if model.is_covered { " hMerge=\"1\"" } else { "" };
        attributes += if paragraphs.is_none() { " vMerge=\"1\"" } else { "" };
        let paragraphs = paragraphs.map_or(format!("<{a}p/>"), str::to_owned);
        let properties = child(model.node, &["tcPr"]).map_or("", xml_of);
        Ok(format!(
            "<{a}tc{attributes}><{a}txBody><{a}bodyPr/><{a}lstStyle/>{paragraphs}</{a}txBody>{properties}</{a}tc>"
        ))
    }

    fn row_xml(&self, model: Node<'_>, cells: &str) -> String {
        format!("<{0} h=\"{1}\">{cells}</{0}>", qualified_name(model), number::<u32>(model.attribute("h")).unwrap_or(0))
    }

    fn mend_cell(&self, splices: &mut Splices, cell: &GridCell<'_>, rows: Range<usize>, _: i64) {
        if rows.len() != cell.rows.len() {
            splices.set_attribute(cell.node, "rowSpan", &rows.len().to_string());
        }
    }

    fn mend_table(&self, splices: &mut Splices, grid: &Grid<'_>, _: &dyn Fn(usize) -> usize, height: i64) {
        if let Some(size) = child(self.table_holder(grid.table), &["xfrm", "ext"])
            && let Some(old) = number::<u32>(size.attribute("cy"))
        {
            splices.set_attribute(size, "cy", &(i64::from(old) + height).max(0).to_string());
        }
    }

    fn table_holder<'a>(&self, table: Node<'a>) -> Node<'a> {
        ancestor(table, "graphicFrame").unwrap_or(table)
    }

    /// An animation names its shape by id, and its paragraphs by their positions. PowerPoint offers to repair a slide
    /// on which they are missing.
    fn check_removal(&self, node: Node<'_>) -> Outcome {
        let shape = node.ancestors().find(|around| matches!(name(*around), "sp" | "graphicFrame"));
        let id = shape.and_then(|shape| child(shape.first_element_child()?, &["cNvPr"])?.attribute("id"));
        let mut targets = children(node.document().root_element(), "timing").flat_map(|timing| timing.descendants());
        if targets.any(|target| {
            name(target) == "spTgt"
                && target.attribute("spid") == id
                && (name(node) == "tbl" || child(target, &["txEl"]).is_some())
        }) {
            return not_safe("that is animated, and its animation would be left without it; ask the user to delete it");
        }
        Ok(())
    }

    fn renew_previews(&self, package: &mut Package<'_>, _: &str) -> io::Result<()> {
        remove_thumbnail(package)
    }
}

/// The slides are counted from 1. What only they use goes with them: notes, comments, charts and pictures.
pub fn delete_slides(draft: &mut Draft<'_>, first: usize, last: usize) -> Outcome {
    let package = &mut draft.package;
    let main = package.main_part().unwrap_or_default();
    let xml = package.text(&main).unwrap_or_default();
    let tree = parse_xml(&xml).ok().filter(|tree| name(tree.root_element()) == "presentation");
    let Some(tree) = tree else { return argument("only a presentation has slides; `at` must be lines such as 5-7") };
    let all = Vec::from_iter(children(tree.root_element(), "sldIdLst").flat_map(elements));
    let Some(slides) = all.get(first.wrapping_sub(1)..last) else {
        return not_found(format!("the presentation has slides 1 to {}", all.len()));
    };
    let own_id = |node: Node<'_>| {
        node.attributes().find(|id| id.name() == "id" && id.namespace().is_none()).map(|id| id.value().to_owned())
    };
    let ids = HashSet::<_>::from_iter(slides.iter().filter_map(|slide| own_id(*slide)));
    let links = HashSet::<_>::from_iter(slides.iter().filter_map(|slide| relationship_id(*slide)));
    let related = package.relationships(&main)?;
    let parts = HashSet::<_>::from_iter(
        related.iter().filter(|slide| links.contains(slide.id.as_str())).map(|slide| slide.target.to_lowercase()),
    );
    let used_before = used_parts(package)?;

    // Sections name a slide by its id, and custom shows and the outline view by a relationship.
    remove_elements(package, &main, |node| match name(node) {
        "sldId" => own_id(node).is_some_and(|id| ids.contains(&id)),
        "sld" => relationship_id(node).is_some_and(|link| links.contains(link)),
        _ => false,
    })?;
    for link in &links {
        remove_relationship(package, &main, link)?;
    }
    for view in related.iter().filter(|related| related.kind == "viewProps") {
        for link in
            package.relationships(&view.target)?.iter().filter(|link| parts.contains(&link.target.to_lowercase()))
        {
            remove_elements(package, &view.target, |node| relationship_id(node) == Some(&link.id))?;
            remove_relationship(package, &view.target, &link.id)?;
        }
    }
    let used = used_parts(package)?;
    if !used.is_disjoint(&parts) {
        return not_safe("another slide links to that one; ask the user to remove the link first");
    }
    for part in used_before.difference(&used) {
        remove_part(package, part)?;
    }
    // The file's properties list the titles of its slides.
    for properties in package.related_parts("", "extended-properties")? {
        remove_elements(package, &properties, |node| {
            matches!(name(node), "TitlesOfParts" | "HeadingPairs" | "Slides")
        })?;
    }
    draft.removed_slides = slides.len();
    Ok(())
}

fn remove_elements(package: &mut Package<'_>, part: &str, is_dropped: impl Fn(Node<'_>) -> bool) -> io::Result<()> {
    let xml = package.text(part)?;
    let tree = parse_xml(&xml)?;
    let mut splices = Splices::default();
    splices.replace(tree.root_element().range(), xml_without(Some(tree.root_element()), is_dropped));
    package.put_text(part, splices.applied_to(&xml)?);
    Ok(())
}
