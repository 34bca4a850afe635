//! PPTX.

use std::collections::{HashMap, HashSet};
use std::io;

use roxmltree::Node;

use super::model::{Aside, AsideKind, Block, Document, EMBEDDED_OBJECTS, Inline, SectionKind};
use super::package::Package;
use super::source::{Part, Source, child, children, descendant, elements, name};
use super::{charts, drawings};

pub fn read(bytes: &[u8]) -> io::Result<Document> {
    read_package(Package::open(bytes)?)
}

pub fn read_package(package: Package<'_>) -> io::Result<Document> {
    let source = Source::new(package);
    let mut reader = Reader::default();
    source.read(&source.package.main_part()?, |part, root| {
        part.leave_out(root);
        reader.presentation(part, root);
    })?;
    source.finish(reader.document)
}

#[derive(Default)]
struct Reader {
    document: Document,
    /// The names of those who wrote comments, by their ids.
    authors: HashMap<String, String>,
    /// The layouts and masters whose text has been given. It is given once, after the first slide that shows it.
    templates: HashSet<String>,
}

impl Reader {
    fn presentation(&mut self, part: &Part<'_>, root: Node<'_, '_>) {
        for list in part.related("commentAuthors").chain(part.related("authors")) {
            self.authors.extend(part.source.read_settings(Some(list), authors));
        }
        for (slide, number) in children(root, "sldIdLst").flat_map(elements).zip(1..) {
            let target = part.target(relationship_id(slide)).unwrap_or_default();
            if part.source.read(target, |part, root| self.slide(part, root)).is_err() {
                self.document.add(SectionKind::Slide, Vec::new());
                part.source.warn(&format!("Slide {number} is damaged, and is left out."));
            }
        }
    }

    fn slide(&mut self, part: &Part<'_>, root: Node<'_, '_>) {
        self.document.has_pictures |= part.related("image").next().is_some();
        let mut blocks = shapes(part, root, Placeholders::Given);
        for list in part.related("comments") {
            blocks.extend(part.source.read_or_warn(list, |part, root| self.comments(part, root)));
        }
        let kind = if is_off(root, "show") { SectionKind::HiddenSlide } else { SectionKind::Slide };
        self.document.add(kind, blocks);
        let blocks = self.template(part, root, &["slideLayout", "slideMaster"]);
        self.document.add(SectionKind::Template, blocks);
        for notes in part.related("notesSlide") {
            let blocks = part.source.read_or_warn(notes, |part, root| shapes(part, root, Placeholders::Given));
            self.document.add(SectionKind::Notes, blocks);
        }
    }

    /// The fixed text that a slide or a layout shows from above it. `kinds` are the relationships that lead there.
    fn template(&mut self, part: &Part<'_>, root: Node<'_, '_>, kinds: &[&str]) -> Vec<Block> {
        let Some((kind, further)) = kinds.split_first() else { return Vec::new() };
        match part.related(kind).next() {
            Some(above)
                if !is_off(root, "showMasterSp")
                    && part.source.package.has(above)
                    && self.templates.insert(above.to_owned()) =>
            {
                part.source.read_or_warn(above, |part, root| {
                    let mut blocks = shapes(part, root, Placeholders::LeftOut);
                    blocks.extend(self.template(part, root, further));
                    blocks
                })
            }
            _ => Vec::new(),
        }
    }

    /// Older comments have plain text. Newer ones have paragraphs, and replies.
    fn comments(&self, part: &Part<'_>, root: Node<'_, '_>) -> Vec<Block> {
        let mut comments = Vec::new();
        for comment in root.descendants().filter(|node| matches!(name(*node), "cm" | "reply")) {
            let mut blocks = Vec::from_iter(children(comment, "text").map(|text| Block::of(part.plain_pieces(text))));
            blocks.extend(children(comment, "txBody").flat_map(|body| drawings::paragraphs(part, body)));
            let author = comment.attribute("authorId").and_then(|id| self.authors.get(id)).cloned();
            let aside = Aside { kind: AsideKind::Comment, author: author.unwrap_or_default(), blocks };
            comments.push(Block::of(vec![Inline::Aside(aside)]));
        }
        comments
    }
}

/// A slide's entry has two attributes named `id`, and the one with a namespace is the relationship's.
pub fn relationship_id<'a>(entry: Node<'a, '_>) -> Option<&'a str> {
    entry
        .attributes()
        .find(|attribute| attribute.name() == "id" && attribute.namespace().is_some())
        .map(|id| id.value())
}

fn authors(list: Node<'_, '_>) -> Vec<(String, String)> {
    let attribute = |author: Node<'_, '_>, wanted: &str| author.attribute(wanted).unwrap_or_default().to_owned();
    elements(list).map(|author| (attribute(author, "id"), attribute(author, "name"))).collect()
}

fn is_off(node: Node<'_, '_>, attribute: &str) -> bool {
    matches!(node.attribute(attribute), Some("0" | "false"))
}

/// On a layout or a master, a placeholder holds only a prompt such as "Click to add title".
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placeholders {
    Given,
    LeftOut,
}

/// The title, and then the other shapes from back to front, which is the order that PowerPoint reads them aloud in.
fn shapes(part: &Part<'_>, root: Node<'_, '_>, placeholders: Placeholders) -> Vec<Block> {
    let mut blocks = Vec::new();
    add_shapes(part, root, placeholders, &mut blocks);
    blocks.sort_by_key(|block| !block.is_heading());
    blocks
}

fn add_shapes(part: &Part<'_>, parent: Node<'_, '_>, placeholders: Placeholders, blocks: &mut Vec<Block>) {
    for node in elements(parent) {
        match name(node) {
            "txBody" => match child(parent, &["nvSpPr"]).and_then(|properties| descendant(properties, "ph")) {
                Some(_) if placeholders == Placeholders::LeftOut => {
                    part.leave_out(node);
                    if descendant(node, "buAutoNum").is_some() {
                        part.source.warn("The automatic numbers that a slide takes from its layout are not read.");
                    }
                }
                Some(placeholder) if matches!(placeholder.attribute("type"), Some("title" | "ctrTitle")) => {
                    for mut block in drawings::paragraphs(part, node) {
                        if let Block::Paragraph(paragraph) = &mut block {
                            paragraph.heading_level = 1;
                        }
                        blocks.push(block);
                    }
                }
                _ => blocks.extend(drawings::paragraphs(part, node)),
            },
            "tbl" => blocks.push(Block::Table(drawings::table(part, node))),
            "chart" => {
                let chart = part.target(node.attribute("id")).map(|target| charts::read(part.source, target));
                blocks.push(Block::of(Vec::from_iter(chart)));
            }
            "relIds" => blocks.push(Block::of(Vec::from_iter(drawings::diagram(part, node)))),
            "oleObj" | "control" if placeholders == Placeholders::Given => part.source.warn(EMBEDDED_OBJECTS),
            "timing" => part.leave_out(node),
            "AlternateContent" => {
                if let Some(version) = part.choose(node) {
                    add_shapes(part, version, placeholders, blocks);
                }
            }
            _ => add_shapes(part, node, placeholders, blocks),
        }
    }
}
