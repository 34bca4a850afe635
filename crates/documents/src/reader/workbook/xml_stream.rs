//! XML as a stream of pieces, for the parts of a workbook that are too large to hold as a tree.

use std::borrow::Cow;
use std::io::{self, BufRead};
use std::ops::Range;
use std::str::FromStr;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// Names have no namespace prefix. An empty element is a start and an end.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Start(&'a str, Attributes<'a>),
    End(&'a str),
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub struct Attributes<'a>(&'a BytesStart<'a>);

impl<'a> Attributes<'a> {
    pub fn text(self, name: &str) -> Option<Cow<'a, str>> {
        self.values(name).next()
    }

    /// The values of the attributes that have this name, with any prefix.
    pub fn values(self, name: &str) -> impl Iterator<Item = Cow<'a, str>> {
        let mut attributes = self.0.attributes();
        attributes.with_checks(false);
        let named = attributes.flatten().filter(move |attribute| without_prefix(attribute.key.0) == name);
        named.filter_map(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0).ok())
    }

    pub fn parsed<T: FromStr>(self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    pub fn is_true(self, name: &str) -> bool {
        matches!(self.text(name).as_deref(), Some("1" | "true"))
    }

    /// The attributes as XML, each after a space, without those that are named.
    pub fn xml_without(self, names: &[&str]) -> String {
        let mut xml = String::new();
        for attribute in self.0.attributes().with_checks(false).flatten() {
            if !names.contains(&attribute.key.0) {
                xml += &format!(" {}=\"{}\"", attribute.key.0, attribute.value.replace('"', "&quot;"));
            }
        }
        xml
    }

    /// The prefix of their element's name with its colon, or nothing.
    pub fn prefix(self) -> &'a str {
        let name = self.0.name().0;
        &name[..name.len() - without_prefix(name).len()]
    }

    /// Whether an element such as `<strike/>` turns its property on, which it does unless its `val` says otherwise.
    pub fn is_on(self) -> bool {
        !matches!(self.text("val").as_deref(), Some("0" | "false"))
    }
}

fn without_prefix(name: &str) -> &str {
    match name.bytes().position(|byte| byte == b':') {
        Some(colon) => &name[colon + 1..],
        None => name,
    }
}

pub fn walk(source: &mut dyn BufRead, mut visit: impl FnMut(Piece<'_>) -> io::Result<()>) -> io::Result<()> {
    walk_with_ranges(source, |piece, _| visit(piece))
}

/// Gives each piece with the range of its bytes. The end of an element that is written as `<a/>` has an empty range.
pub fn walk_with_ranges(
    source: &mut dyn BufRead,
    mut visit: impl FnMut(Piece<'_>, Range<usize>) -> io::Result<()>,
) -> io::Result<()> {
    let mut reader = Reader::from_reader(source);
    let mut buffer = Vec::new();
    let mut depth = 0_usize;
    loop {
        buffer.clear();
        let start = reader.buffer_position() as usize;
        let event = reader.read_event_into(&mut buffer).map_err(io::Error::other)?;
        let end = reader.buffer_position() as usize;
        match event {
            Event::Start(tag) => {
                depth += 1;
                visit(Piece::Start(without_prefix(tag.name().0), Attributes(&tag)), start..end)?;
            }
            Event::Empty(tag) => {
                let name = without_prefix(tag.name().0);
                visit(Piece::Start(name, Attributes(&tag)), start..end)?;
                visit(Piece::End(name), end..end)?;
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                visit(Piece::End(without_prefix(tag.name().0)), start..end)?;
            }
            Event::Text(text) => visit(Piece::Text(&text.xml10_content()), start..end)?,
            Event::CData(text) => visit(Piece::Text(&text), start..end)?,
            Event::GeneralRef(reference) => match reference.resolve_char_ref().map_err(io::Error::other)? {
                Some(character) => visit(Piece::Text(character.encode_utf8(&mut [0; 4])), start..end)?,
                None => match resolve_xml_entity(&reference) {
                    Some(text) => visit(Piece::Text(text), start..end)?,
                    None => return Err(io::Error::other("its XML uses an entity of its own")),
                },
            },
            Event::Eof if depth == 0 => return Ok(()),
            Event::Eof => return Err(io::Error::other("its XML is cut off")),
            Event::Decl(_) | Event::Comment(_) | Event::PI(_) | Event::DocType(_) => {}
        }
    }
}
