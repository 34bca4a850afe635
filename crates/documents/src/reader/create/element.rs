//! A template's XML as a tree that can be changed. Whatever prefixes the template has, the names here have the usual
//! ones, so that they can be compared as text and stand beside XML that is written as text.

use std::fmt::{self, Display};
use std::io;
use std::str::FromStr;

use roxmltree::Node;

use crate::reader::package::{Package, parse_xml};
use crate::reader::splice::{escaped, escaped_attribute};

pub const XML_DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>";

const NAMESPACES: [(&str, &str); 22] = [
    ("w", "http://schemas.openxmlformats.org/wordprocessingml/2006/main"),
    ("r", "http://schemas.openxmlformats.org/officeDocument/2006/relationships"),
    ("wp", "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"),
    ("a", "http://schemas.openxmlformats.org/drawingml/2006/main"),
    ("pic", "http://schemas.openxmlformats.org/drawingml/2006/picture"),
    ("xdr", "http://schemas.openxmlformats.org/drawingml/2006/spreadsheetDrawing"),
    ("", "http://schemas.openxmlformats.org/spreadsheetml/2006/main"),
    ("hh", "http://www.hancom.co.kr/hwpml/2011/head"),
    ("hp", "http://www.hancom.co.kr/hwpml/2011/paragraph"),
    ("hc", "http://www.hancom.co.kr/hwpml/2011/core"),
    ("hs", "http://www.hancom.co.kr/hwpml/2011/section"),
    ("ha", "http://www.hancom.co.kr/hwpml/2011/app"),
    ("hp10", "http://www.hancom.co.kr/hwpml/2016/paragraph"),
    ("hhs", "http://www.hancom.co.kr/hwpml/2011/history"),
    ("hm", "http://www.hancom.co.kr/hwpml/2011/master-page"),
    ("hpf", "http://www.hancom.co.kr/schema/2011/hpf"),
    ("ooxmlchart", "http://www.hancom.co.kr/hwpml/2016/ooxmlchart"),
    ("hwpunitchar", "http://www.hancom.co.kr/hwpml/2016/HwpUnitChar"),
    ("dc", "http://purl.org/dc/elements/1.1/"),
    ("epub", "http://www.idpf.org/2007/ops"),
    ("config", "urn:oasis:names:tc:opendocument:xmlns:config:1.0"),
    ("opf", "http://www.idpf.org/2007/opf/"),
];

#[derive(Clone)]
pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    children: Vec<Child>,
}

#[derive(Clone)]
enum Child {
    Element(Element),
    /// Text that is escaped, or markup.
    Xml(String),
}

impl Element {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), attributes: Vec::new(), children: Vec::new() }
    }

    pub fn read(package: &Package<'_>, part: &str) -> io::Result<Self> {
        Self::parse(&transitional(&package.text(part)?))
    }

    pub fn parse(xml: &str) -> io::Result<Self> {
        Ok(Self::of(parse_xml(xml)?.root_element()))
    }

    /// An element that has only a `w:val`, which is how Word writes most settings.
    pub fn setting(name: &str, value: impl Display) -> Self {
        Self::new(name).with("w:val", value)
    }

    fn of(node: Node<'_, '_>) -> Self {
        let mut element = Self::new(&usual_name(node, node.tag_name().namespace(), node.tag_name().name()));
        let parent = node.parent_element();
        for namespace in node.namespaces() {
            if parent.is_some_and(|parent| parent.lookup_namespace_uri(namespace.name()) == Some(namespace.uri())) {
                continue;
            }
            // The template's own prefix stays declared, since attributes such as `mc:Ignorable` name prefixes.
            element.set(&declaration_name(namespace.name().unwrap_or_default()), namespace.uri());
            if let Some(prefix) = usual_prefix(namespace.uri()) {
                element.set(&declaration_name(prefix), namespace.uri());
            }
        }
        for attribute in node.attributes() {
            let name = usual_name(node, attribute.namespace(), attribute.name());
            element.attributes.push((name, attribute.value().to_owned()));
        }
        for child in node.children() {
            if child.is_element() {
                element.push(Self::of(child));
            } else if child.is_text() && !is_indentation(child) {
                element.push_xml(escaped(child.text().unwrap_or_default()));
            }
        }
        element
    }

    /// Declares the namespaces that have these usual prefixes.
    pub fn declare(&mut self, prefixes: &[&str]) {
        for (prefix, uri) in NAMESPACES.iter().filter(|(prefix, _)| prefixes.contains(prefix)) {
            self.set(&declaration_name(prefix), uri);
        }
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == attribute).map(|(_, value)| value.as_str())
    }

    pub fn number<T: FromStr>(&self, attribute: &str) -> Option<T> {
        self.get(attribute)?.trim().parse().ok()
    }

    pub fn set(&mut self, attribute: &str, value: impl Display) {
        match self.attributes.iter_mut().find(|(name, _)| name == attribute) {
            Some((_, old)) => *old = value.to_string(),
            None => self.attributes.push((attribute.to_owned(), value.to_string())),
        }
    }

    pub fn with(mut self, attribute: &str, value: impl Display) -> Self {
        self.set(attribute, value);
        self
    }

    pub fn unset(&mut self, attributes: &[&str]) {
        self.attributes.retain(|(name, _)| !attributes.contains(&name.as_str()));
    }

    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter_map(|child| if let Child::Element(element) = child { Some(element) } else { None })
    }

    pub fn elements_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.children
            .iter_mut()
            .filter_map(|child| if let Child::Element(element) = child { Some(element) } else { None })
    }

    /// Follows a path of children's names.
    pub fn child(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |parent, name| parent.elements().find(|element| element.name == *name))
    }

    /// The `w:val` of the element at a path.
    pub fn value(&self, path: &[&str]) -> Option<&str> {
        self.child(path)?.get("w:val")
    }

    /// The child of that name, which is added if there is none. `order` is as for `insert`.
    pub fn child_or_new(&mut self, name: &str, order: &[&str]) -> &mut Self {
        if self.child(&[name]).is_none() {
            self.insert(Self::new(name), order);
        }
        self.elements_mut().find(|element| element.name == name).expect("it was there, or has just been added")
    }

    /// The element itself and all within it, in the order of their starts.
    pub fn descendants(&self) -> Vec<&Self> {
        let (mut found, mut waiting) = (Vec::new(), vec![self]);
        while let Some(element) = waiting.pop() {
            found.push(element);
            let first = waiting.len();
            waiting.extend(element.elements());
            waiting[first..].reverse();
        }
        found
    }

    pub fn descendant(&self, name: &str) -> Option<&Self> {
        self.descendants().into_iter().find(|element| element.name == name)
    }

    /// Calls `change` on the element itself, and then on all within it.
    pub fn change_all(&mut self, change: &mut impl FnMut(&mut Self)) {
        change(self);
        for element in self.elements_mut() {
            element.change_all(change);
        }
    }

    /// Keeps only the child elements that are wanted.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(&Self) -> bool) {
        self.children.retain(|child| matches!(child, Child::Element(element) if is_wanted(element)));
    }

    pub fn remove(&mut self, names: &[&str]) {
        self.retain(|element| !names.contains(&element.name.as_str()));
    }

    pub fn push(&mut self, element: Self) {
        self.children.push(Child::Element(element));
    }

    /// Adds to a list that states its length in an attribute, and gives the new child's index.
    pub fn append_counted(&mut self, element: Self, count_attribute: &str) -> usize {
        let index = self.elements().count();
        self.push(element);
        self.set(count_attribute, index + 1);
        index
    }

    pub fn push_xml(&mut self, xml: impl Into<String>) {
        self.children.push(Child::Xml(xml.into()));
    }

    pub fn with_xml(mut self, xml: impl Into<String>) -> Self {
        self.push_xml(xml);
        self
    }

    /// Adds a child before the first of those whose names follow its own in `order`, or else at the end.
    pub fn insert(&mut self, element: Self, order: &[&str]) {
        let later = order.iter().position(|name| *name == element.name).map_or(&[][..], |own| &order[own + 1..]);
        let is_later = |child: &Child| matches!(child, Child::Element(other) if later.contains(&other.name.as_str()));
        let place = if later.is_empty() { None } else { self.children.iter().position(is_later) };
        self.children.insert(place.unwrap_or(self.children.len()), Child::Element(element));
    }

    /// As `insert`, in the place of any child of that name.
    pub fn put(&mut self, element: Self, order: &[&str]) {
        self.remove(&[&element.name]);
        self.insert(element, order);
    }

    /// How many bytes of text there are in it.
    pub fn text_bytes(&self) -> usize {
        let bytes = self.children.iter().map(|child| match child {
            Child::Element(element) => element.text_bytes(),
            Child::Xml(text) => text.trim().len(),
        });
        bytes.sum()
    }

    pub fn to_part(&self) -> Vec<u8> {
        format!("{XML_DECLARATION}{self}").into_bytes()
    }
}

impl Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "<{}", self.name)?;
        for (name, value) in &self.attributes {
            write!(formatter, " {name}=\"{}\"", escaped_attribute(value))?;
        }
        if self.children.is_empty() {
            return formatter.write_str("/>");
        }
        formatter.write_str(">")?;
        for child in &self.children {
            match child {
                Child::Element(element) => element.fmt(formatter)?,
                Child::Xml(xml) => formatter.write_str(xml)?,
            }
        }
        write!(formatter, "</{}>", self.name)
    }
}

/// The root of a part that is written here, with the namespaces of these prefixes.
pub fn root(name: &str, prefixes: &[&str]) -> Element {
    let mut root = Element::new(name);
    root.declare(prefixes);
    root
}

/// Strict Office files have namespaces of their own, and one file cannot have both kinds.
pub fn transitional(xml: &str) -> String {
    let mut xml = xml.to_owned();
    for family in ["wordprocessingml", "spreadsheetml", "drawingml", "officeDocument"] {
        let strict = format!("http://purl.oclc.org/ooxml/{family}/");
        if xml.contains(&strict) {
            xml = xml.replace(&strict, &format!("http://schemas.openxmlformats.org/{family}/2006/"));
        }
    }
    xml
}

/// Whether a text only sets the elements around it on lines of their own.
fn is_indentation(node: Node<'_, '_>) -> bool {
    node.has_siblings() && node.text().is_some_and(|text| text.contains('\n') && text.trim().is_empty())
}

fn usual_prefix(uri: &str) -> Option<&'static str> {
    NAMESPACES.iter().find(|(_, known)| *known == uri).map(|(prefix, _)| *prefix)
}

fn usual_name(node: Node<'_, '_>, namespace: Option<&str>, local_name: &str) -> String {
    match namespace.and_then(|uri| usual_prefix(uri).or_else(|| node.lookup_prefix(uri))) {
        None | Some("") => local_name.to_owned(),
        Some(prefix) => format!("{prefix}:{local_name}"),
    }
}

fn declaration_name(prefix: &str) -> String {
    if prefix.is_empty() { "xmlns".to_owned() } else { format!("xmlns:{prefix}") }
}
