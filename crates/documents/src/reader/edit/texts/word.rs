//! Word's XML.

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::Range;

use super::editor::{Editor, FormField};
use super::markup::{
    LINE_BREAK, Markup, Node, Protection, ancestor, has_change, is_within, main_run, tracked_change, xml_without,
};
use super::rows::{Grid, GridCell};
use super::{Outcome, not_safe, word_fields};
use crate::reader::edit::check_unsigned;
use crate::reader::model::Document;
use crate::reader::office_parts::{remove_part, remove_relationship};
use crate::reader::package::{Package, parse_xml};
use crate::reader::source::{child, children, descendant, elements, name, switch, value};
use crate::reader::splice::{Splices, content_range, escaped, prefix_of, qualified_name, xml_of};
use crate::reader::word::{column_span, continues_merge, first_column, read_package, wrapped_children};

/// What comes after `vMerge` in a cell's properties.
const AFTER_MERGE: [&str; 9] =
    ["tcBorders", "shd", "noWrap", "tcMar", "textDirection", "tcFitText", "vAlign", "hideMark", "headers"];

pub struct Word;

fn is_revision(node: Node<'_>) -> bool {
    let name = name(node);
    matches!(name, "ins" | "del" | "cellIns" | "cellDel" | "cellMerge" | "numberingChange")
        || name.starts_with("moveFrom")
        || name.starts_with("moveTo") && node.has_attribute("id")
        || name.ends_with("PrChange")
        || name.ends_with("PrExChange")
}

/// Formatting as new text can have it.
pub fn copied(properties: Option<Node<'_>>) -> String {
    xml_without(properties, |node| {
        is_revision(node) || matches!(name(node), "sectPr" | "vanish" | "tblHeader") || is_prompt_style(node)
    })
}

fn is_prompt_style(node: Node<'_>) -> bool {
    name(node) == "rStyle" && node.attribute("val") == Some("PlaceholderText")
}

/// `beside` is any of Word's elements, and gives the prefix.
pub fn run_xml(beside: Node<'_>, properties: Option<Node<'_>>, text: &str) -> String {
    let w = prefix_of(beside);
    if text.is_empty() { String::new() } else { format!("<{w}r>{}{}</{w}r>", copied(properties), run_content(w, text)) }
}

fn run_content(w: &str, text: &str) -> String {
    let mut xml = String::new();
    for stretch in text.split_inclusive(['\t', LINE_BREAK]) {
        let words = stretch.trim_end_matches(['\t', LINE_BREAK]);
        if !words.is_empty() {
            xml += &format!("<{w}t xml:space=\"preserve\">{}</{w}t>", escaped(words));
        }
        if words.len() < stretch.len() {
            xml += &format!("<{w}{}/>", if stretch.ends_with('\t') { "tab" } else { "br" });
        }
    }
    xml
}

/// How most of a paragraph's text is formatted, or else how text that is typed into it would be.
fn text_properties(paragraph: Node<'_>) -> Option<Node<'_>> {
    match main_run(paragraph, "r").filter(|run| child(*run, &["t"]).is_some()) {
        Some(run) => child(run, &["rPr"]),
        None => child(paragraph, &["pPr", "rPr"]),
    }
}

/// Removes the picture of the first page that an Office file may have.
pub fn remove_thumbnail(package: &mut Package<'_>) -> io::Result<()> {
    for thumbnail in package.relationships("")?.iter().filter(|related| related.kind == "thumbnail") {
        remove_relationship(package, "", &thumbnail.id)?;
        remove_part(package, &thumbnail.target)?;
    }
    Ok(())
}

impl Markup for Word {
    fn read(&self, package: Package<'_>) -> io::Result<Document> {
        read_package(package)
    }

    fn protection(&self, package: &Package<'_>) -> Outcome<Protection> {
        check_unsigned(package)?;
        let settings = package.related_parts(&package.main_part()?, "settings")?;
        let Some(settings) = settings.first() else { return Ok(Protection::None) };
        let xml = package.text(settings)?;
        let tree = parse_xml(&xml)?;
        let root = tree.root_element();
        let enforced = child(root, &["documentProtection"])
            .filter(|node| matches!(node.attribute("enforcement"), Some("1" | "true" | "on")));
        let allowed = enforced.and_then(|node| node.attribute("edit")).unwrap_or("none");
        let needs_password = child(root, &["writeProtection"])
            .is_some_and(|node| node.has_attribute("hash") || node.has_attribute("hashValue"));
        if needs_password || !matches!(allowed, "none" | "forms") {
            return not_safe("the document is protected against changes; ask the user to turn that off in Word");
        }
        if switch(root, "trackRevisions") == Some(true) {
            return not_safe(
                "Track Changes is on, and this edit would not be tracked; ask the user to turn it off in Word",
            );
        }
        Ok(if allowed == "forms" { Protection::FieldsOnly } else { Protection::None })
    }

    fn check_change(&self, node: Node<'_>) -> Outcome {
        let paragraph_end = ancestor(node, "p").and_then(|paragraph| child(paragraph, &["pPr", "rPr"]));
        if node.ancestors().any(is_revision)
            || paragraph_end.is_some_and(|end| elements(end).any(|mark| matches!(name(mark), "del" | "moveFrom")))
        {
            return tracked_change();
        }
        let control = ancestor(node, "sdt");
        if control.is_some_and(|control| {
            matches!(value(control, &["sdtPr", "lock"]), Some("contentLocked" | "sdtContentLocked"))
        }) {
            return not_safe("that is in a content control that is locked; ask the user to unlock it in Word");
        }
        if name(node) == "tr" && control.is_some_and(|control| child(control, &["sdtPr", "dataBinding"]).is_some()) {
            return not_safe("Word makes those rows from data that is stored in the file; ask the user to change them");
        }
        Ok(())
    }

    fn check_removal(&self, node: Node<'_>) -> Outcome {
        if node.descendants().any(is_revision) {
            return tracked_change();
        }
        if node
            .descendants()
            .any(|lock| name(lock) == "lock" && matches!(lock.attribute("val"), Some("sdtLocked" | "sdtContentLocked")))
        {
            return not_safe(
                "that holds a content control that is locked against deletion; ask the user to unlock it in Word",
            );
        }
        Ok(())
    }

    fn text_holder<'a>(&self, piece: Node<'a>) -> Option<Node<'a>> {
        let holder = if piece.is_text() { piece.parent().filter(|text| text.children().count() == 1)? } else { piece };
        // A drawing may have text in PowerPoint's kind of XML, which has the same names.
        let is_in_run = holder.parent().is_some_and(|run| name(run) == "r") && ancestor(holder, "txBody").is_none();
        is_in_run.then_some(holder)
    }

    fn text_xml(&self, holder: Node<'_>, text: &str) -> String {
        run_content(prefix_of(holder), text)
    }

    fn paragraph_end_xml(&self, holder: Node<'_>) -> Option<String> {
        let run = holder.parent()?;
        let paragraph = run.parent().filter(|parent| name(*parent) == "p")?;
        let is_plain_field =
            ancestor(paragraph, "sdt").is_some_and(|control| child(control, &["sdtPr", "text"]).is_some());
        if is_plain_field || paragraph.descendants().any(|node| matches!(name(node), "sectPr" | "ffData")) {
            return None;
        }
        let w = prefix_of(run);
        let run_properties = xml_without(child(run, &["rPr"]), is_revision);
        Some(format!("</{w}r></{w}p><{w}p>{}<{w}r>{run_properties}", copied(child(paragraph, &["pPr"]))))
    }

    fn paragraph_xml(&self, model: Node<'_>, text: &str) -> String {
        let w = prefix_of(model);
        format!("<{w}p>{}{}</{w}p>", copied(child(model, &["pPr"])), run_xml(model, text_properties(model), text))
    }

    fn plain_paragraph_xml(&self, beside: Node<'_>, text: &str) -> String {
        format!("<{0}p>{1}</{0}p>", prefix_of(beside), run_xml(beside, None, text))
    }

    fn fill_paragraph(&self, splices: &mut Splices, paragraph: Node<'_>, text: &str) {
        splices.append(paragraph, &run_xml(paragraph, text_properties(paragraph), text));
    }

    fn insert_paragraphs(&self, splices: &mut Splices, mut after: Node<'_>, mut paragraphs: Vec<String>) -> usize {
        // A section's set-up is in its last paragraph, which the last new one now is.
        if let (Some(section), Some(last)) = (child(after, &["pPr", "sectPr"]), paragraphs.last_mut()) {
            let w = prefix_of(after);
            match last.find(&format!("</{w}pPr>")) {
                Some(end) => last.insert_str(end, xml_of(section)),
                None => {
                    *last = last.replacen(&format!("<{w}pPr/>"), "", 1).replacen(
                        '>',
                        &format!("><{w}pPr>{}</{w}pPr>", xml_of(section)),
                        1,
                    )
                }
            }
            splices.remove(section.range());
        }
        // What follows the last paragraph of a content control is not meant to be part of its value.
        while let Some(control) =
            after.parent().filter(|parent| name(*parent) == "sdtContent").and_then(|content| content.parent())
            && !after.next_siblings().skip(1).any(|next| matches!(name(next), "p" | "tbl" | "sdt"))
            && control.parent().is_some_and(|parent| !matches!(name(parent), "tr" | "tbl"))
            && child(control, &["sdtPr", "docPartObj"]).is_none()
        {
            after = control;
        }
        splices.insert(after.range().end, paragraphs.concat());
        after.range().end
    }

    fn must_stay(&self, element: Node<'_>) -> bool {
        match name(element) {
            "sectPr" | "footnoteRef" | "endnoteRef" | "blip" | "imagedata" | "object" => true,
            "drawing" | "pict" => descendant(element, "txbxContent").is_none(),
            _ => false,
        }
    }

    fn ties<'a>(&self, root: Node<'a>) -> Vec<Vec<Node<'a>>> {
        let mut by_id = HashMap::<_, Vec<_>>::new();
        let (mut fields, mut open) = (Vec::new(), Vec::<Vec<_>>::new());
        // The older version of a text box repeats the newer one's marks, and is made anew from it.
        for node in root.descendants().filter(Node::is_element) {
            let kinds = ["bookmark", "comment", "perm", "customXmlIns", "customXmlDel"];
            let kind = kinds.into_iter().find(|kind| name(node).starts_with(kind) && name(node) != "comment");
            if (kind.is_none() && !matches!(name(node), "fldChar" | "instrText"))
                || ancestor(node, "Fallback").is_some()
            {
                continue;
            }
            if let Some(kind) = kind {
                by_id.entry((kind, node.attribute("id"))).or_default().push(node);
                continue;
            }
            if node.attribute("fldCharType") == Some("begin") {
                open.push(Vec::new());
            }
            if let Some(marks) = open.last_mut() {
                marks.push(node);
            }
            if node.attribute("fldCharType") == Some("end") {
                fields.extend(open.pop());
            }
        }
        fields.into_iter().chain(open).chain(by_id.into_values()).collect()
    }

    fn remove_attachments<'a>(&self, editor: &mut Editor<'a, '_>, removed: &[Node<'a>]) {
        let nodes = removed.iter().flat_map(Node::descendants);
        let referred = HashSet::<_>::from_iter(
            nodes.filter_map(|node| Some((name(node).strip_suffix("Reference")?, node.attribute("id")?))),
        );
        for tree in editor.reading.trees.values() {
            for note in elements(tree.root_element()) {
                if note.attribute("id").is_some_and(|id| referred.contains(&(name(note), id))) {
                    editor.remove(note);
                    editor.draft.has_unknown_moves = true;
                }
            }
        }
    }

    fn stateful_field<'a>(&self, editor: &Editor<'a, '_>, piece: usize) -> Option<FormField<'a>> {
        word_fields::stateful_field(editor, piece)
    }

    fn shared_value_key(&self, field: Node<'_>) -> Option<String> {
        word_fields::binding_key(field)
    }

    fn fill_field<'a>(&self, editor: &mut Editor<'a, '_>, field: FormField<'a>, value: &str) -> Outcome {
        word_fields::fill(editor, field, value)
    }

    fn grid<'a>(&self, table: Node<'a>) -> Grid<'a> {
        let rows = wrapped_children(table, "tr");
        let mut cells = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let mut column = first_column(*row);
            for cell in wrapped_children(*row, "tc") {
                let width = column_span(cell);
                let own = GridCell::new(cell, index..index + 1, column..column + width);
                let is_covered = continues_merge(cell, "hMerge");
                cells.push((GridCell { is_covered, ..own }, continues_merge(cell, "vMerge")));
                column += width;
            }
        }
        Grid::of_rows(table, rows, cells)
    }

    fn cell_xml(&self, model: &GridCell<'_>, _: usize, _: i64, paragraphs: Option<&str>) -> io::Result<String> {
        let w = prefix_of(model.node);
        let properties = children(model.node, "tcPr")
            .flat_map(elements)
            .filter(|node| !is_revision(*node) && name(*node) != "vMerge");
        let (after, before): (Vec<_>, Vec<_>) = properties.partition(|node| AFTER_MERGE.contains(&name(*node)));
        let [before, after] = [before, after].map(|nodes| String::from_iter(nodes.into_iter().map(xml_of)));
        Ok(match paragraphs {
            Some(paragraphs) => format!("<{w}tc><{w}tcPr>{before}{after}</{w}tcPr>{paragraphs}</{w}tc>"),
            None => format!("<{w}tc><{w}tcPr>{before}<{w}vMerge/>{after}</{w}tcPr><{w}p/></{w}tc>"),
        })
    }

    fn row_xml(&self, model: Node<'_>, cells: &str) -> String {
        let tag = qualified_name(model);
        format!("<{tag}>{}{}{cells}</{tag}>", copied(child(model, &["tblPrEx"])), copied(child(model, &["trPr"])))
    }

    /// Word's cells say nothing of their rows.
    fn mend_cell(&self, _: &mut Splices, _: &GridCell<'_>, _: Range<usize>, _: i64) {}

    /// A text box is stored twice, for newer and for older programs, with the same content.
    fn finish_part(&self, root: Node<'_>, splices: &mut Splices) -> io::Result<()> {
        let changed = splices.ranges();
        let mut copies = Vec::new();
        for versions in
            root.descendants().filter(|node| name(*node) == "AlternateContent" && has_change(*node, &changed))
        {
            let boxes = |version: Node<'_>| {
                let own = version.descendants().filter(|node| {
                    name(*node) == "txbxContent" && ancestor(*node, "AlternateContent") == Some(versions)
                });
                Vec::from_iter(own.map(|node| node.id()))
            };
            let all = Vec::from_iter(elements(versions).map(boxes));
            let node = |id| root.document().get_node(id).unwrap_or(root);
            for boxes in &all {
                for (index, original) in
                    boxes.iter().map(|id| node(*id)).enumerate().filter(|(_, node)| has_change(*node, &changed))
                {
                    let content = splices
                        .applied_within(root.document().input_text(), content_range(original).unwrap_or_default())?;
                    for others in all.iter().filter(|others| *others != boxes && !others.is_empty()) {
                        if others.len() != boxes.len() {
                            return Err(io::Error::other("a text box has an older version that differs from it"));
                        }
                        copies.push((node(others[index]), content.clone()));
                    }
                }
            }
        }
        for (copy, content) in copies.into_iter().filter(|(copy, _)| !is_within(*copy, &changed)) {
            splices.set_content(copy, &content);
        }
        Ok(())
    }

    fn renew_previews(&self, package: &mut Package<'_>, _: &str) -> io::Result<()> {
        remove_thumbnail(package)
    }
}
