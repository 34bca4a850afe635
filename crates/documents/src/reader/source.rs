//! The XML parts that a reader takes its text from. Every text node in them is accounted for: it ends up in the
//! document, or the reader leaves it out on purpose, or there is a warning.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::rc::Rc;
use std::str::FromStr;

use onputer_base::text::{first_chars, printable};
use roxmltree::{Node, NodeId};

use super::model::{Document, Inline, Look, Piece, Place};
use super::package::{Package, Relationship, parse_xml};
use super::symbols::Font;

const MAX_QUOTE_CHARS: usize = 40;
const MAX_NAME_CHARS: usize = 100;
/// A file with many damaged parts would otherwise fill the result with warnings.
const MAX_WARNINGS: usize = 10;

pub struct Source<'a> {
    pub package: Package<'a>,
    /// The text nodes that the document should have.
    expected: RefCell<Vec<Place>>,
    warnings: RefCell<Vec<String>>,
}

/// A part that is being read.
pub struct Part<'a> {
    pub source: &'a Source<'a>,
    name: Rc<str>,
    relationships: Vec<Relationship>,
    left_out: RefCell<HashSet<NodeId>>,
}

impl<'a> Source<'a> {
    pub fn new(package: Package<'a>) -> Self {
        Self { package, expected: RefCell::default(), warnings: RefCell::default() }
    }

    /// Gives `read` a part and its root element.
    pub fn read<T>(&self, name: &str, read: impl FnOnce(&Part<'_>, Node<'_, '_>) -> T) -> io::Result<T> {
        let xml = readable_xml(&self.package, name)?;
        let tree = parse_xml(&xml)?;
        let relationships = self.package.relationships(name)?;
        let part = Part { source: self, name: name.into(), relationships, left_out: RefCell::default() };
        let result = read(&part, tree.root_element());
        part.expect_text_of(tree.root_element());
        Ok(result)
    }

    /// Reads a part that the rest of the document can do without.
    pub fn read_or_warn<T: Default>(&self, name: &str, read: impl FnOnce(&Part<'_>, Node<'_, '_>) -> T) -> T {
        self.read(name, read).unwrap_or_else(|_| {
            self.warn(&format!("Its part {} is damaged, and is left out.", shown(name)));
            T::default()
        })
    }

    /// Reads a part that holds styles or other settings, and none of the document's text.
    pub fn read_settings<T: Default>(&self, name: Option<&str>, read: impl FnOnce(Node<'_, '_>) -> T) -> T {
        let Some(name) = name.filter(|name| self.package.has(name)) else { return T::default() };
        self.read_or_warn(name, |part, root| {
            part.leave_out(root);
            read(root)
        })
    }

    pub fn warn(&self, sentence: &str) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.iter().any(|warning| warning == sentence) {
            warnings.push(sentence.to_owned());
        }
    }

    /// Adds the warnings to the document, with one for each part whose text it does not have in full.
    pub fn finish(self, mut document: Document) -> io::Result<Document> {
        let given: HashSet<&Place> = document.places().into_iter().collect();
        let mut missed = self.expected.take();
        missed.retain(|place| !given.contains(place));
        missed.dedup_by(|later, first| later.part == first.part);
        for place in missed.iter().take(MAX_WARNINGS + 1) {
            let xml = self.package.text(&place.part)?;
            let quote = first_chars(xml.get(place.bytes.clone()).unwrap_or_default().trim(), MAX_QUOTE_CHARS);
            self.warn(&format!("Some text in {} is not read, such as \"{}\".", shown(&place.part), printable(quote)));
        }
        let warnings = self.warnings.take();
        for warning in warnings.iter().take(MAX_WARNINGS) {
            document.warn(warning);
        }
        if warnings.len() > MAX_WARNINGS {
            document.warn("More of its parts are not read in full.");
        }
        Ok(document)
    }
}

/// The text of a part that places are in.
pub fn readable_xml(package: &Package<'_>, name: &str) -> io::Result<String> {
    let xml = package.text(name)?;
    // XML forbids these characters, but programs that fill in forms write them. A space keeps every range true.
    let is_forbidden = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r');
    if xml.bytes().any(is_forbidden) {
        return Ok(xml.replace(|character| u8::try_from(character).is_ok_and(is_forbidden), " "));
    }
    Ok(xml)
}

fn shown(name: &str) -> String {
    printable(first_chars(name, MAX_NAME_CHARS))
}

impl Part<'_> {
    /// The name of the part that a relationship leads to.
    pub fn target(&self, id: Option<&str>) -> Option<&str> {
        let found = self.relationships.iter().find(|related| Some(related.id.as_str()) == id);
        found.map(|related| related.target.as_str())
    }

    /// The names of the parts that relationships of one kind lead to.
    pub fn related(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.relationships.iter().filter(move |related| related.kind == kind).map(|related| related.target.as_str())
    }

    pub fn piece(&self, text_node: Node<'_, '_>, look: Look, font: Font) -> Inline {
        let text = font.decode(text_node.text().unwrap_or_default());
        Inline::Text(Piece { text, look, place: Some(self.place(text_node)) })
    }

    /// What an element such as a tab stands for.
    pub fn character(&self, element: Node<'_, '_>, text: impl Into<String>, look: Look) -> Inline {
        Inline::Text(Piece { text: text.into(), look, place: Some(self.place(element)) })
    }

    /// The text that is directly in an element.
    pub fn pieces(&self, element: Node<'_, '_>, look: Look, font: Font) -> Vec<Inline> {
        element.children().filter(Node::is_text).map(|node| self.piece(node, look, font)).collect()
    }

    pub fn plain_pieces(&self, element: Node<'_, '_>) -> Vec<Inline> {
        self.pieces(element, Look::default(), Font::Ordinary)
    }

    /// Says that the text in a node is not the document's, as with deleted text, a copy or a setting.
    pub fn leave_out(&self, node: Node<'_, '_>) {
        self.left_out.borrow_mut().insert(node.id());
    }

    /// Picks one of the versions in which something is stored for newer and older programs, and leaves out the rest.
    /// The newest comes first, but may hold nothing that is read here.
    pub fn choose<'a, 'input>(&self, versions: Node<'a, 'input>) -> Option<Node<'a, 'input>> {
        let is_read = |node: Node<'_, '_>| matches!(name(node), "t" | "chart" | "relIds");
        let chosen = elements(versions).find(|version| version.descendants().any(is_read));
        let chosen = chosen.or(versions.last_element_child());
        for other in elements(versions).filter(|version| Some(*version) != chosen) {
            self.leave_out(other);
        }
        chosen
    }

    pub fn place(&self, node: Node<'_, '_>) -> Place {
        Place { part: Rc::clone(&self.name), bytes: node.range(), node: node.id() }
    }

    fn expect_text_of(&self, node: Node<'_, '_>) {
        if self.left_out.borrow().contains(&node.id()) {
            return;
        }
        if node.is_text() && node.text().is_some_and(|text| !text.trim().is_empty()) {
            self.source.expected.borrow_mut().push(self.place(node));
        }
        for child in node.children() {
            self.expect_text_of(child);
        }
    }
}

/// An element's name without its namespace, which differs between the versions of a format.
pub fn name<'input>(node: Node<'_, 'input>) -> &'input str {
    node.tag_name().name()
}

pub fn elements<'a, 'input>(parent: Node<'a, 'input>) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(Node::is_element)
}

pub fn children<'a, 'input>(parent: Node<'a, 'input>, wanted: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |node| name(*node) == wanted)
}

/// Follows a path of children's names.
pub fn child<'a, 'input>(parent: Node<'a, 'input>, path: &[&str]) -> Option<Node<'a, 'input>> {
    path.iter().try_fold(parent, |node, wanted| children(node, wanted).next())
}

pub fn descendant<'a, 'input>(root: Node<'a, 'input>, wanted: &str) -> Option<Node<'a, 'input>> {
    root.descendants().find(|node| name(*node) == wanted)
}

/// The `val` of the element at a path, which is how Office writes most settings.
pub fn value<'a>(parent: Node<'a, '_>, path: &[&str]) -> Option<&'a str> {
    child(parent, path)?.attribute("val")
}

pub fn number<T: FromStr>(text: Option<&str>) -> Option<T> {
    text?.trim().parse().ok()
}

pub fn is_true(element: Node<'_, '_>, attribute: &str) -> bool {
    matches!(element.attribute(attribute), Some("1" | "true"))
}

/// Whether an Office setting is on, if it is there at all. One without a value is on.
pub fn switch(parent: Node<'_, '_>, wanted: &str) -> Option<bool> {
    Some(!matches!(child(parent, &[wanted])?.attribute("val"), Some("0" | "false" | "off")))
}
