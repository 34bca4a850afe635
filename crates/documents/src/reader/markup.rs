//! The XML parts of a ZIP-based document, which are mended before a library sees them where it would lose text.

use std::io::{self, Cursor, Read, Write};

use onputer_base::text::Text;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::archive::Archive;

/// XML that is nested more deeply than this is refused, since the libraries recurse. Real documents stay below a
/// hundred levels.
const MAX_DEPTH: usize = 1000;

/// A piece of XML. An empty element is a start and an end, and the end's source is empty.
pub enum Piece<'a> {
    Start(&'a Element<'a>),
    End(&'a str),
    Text,
}

pub struct Element<'a> {
    /// The element's name, without its namespace prefix.
    pub name: &'a str,
    tag: &'a BytesStart<'a>,
}

impl Element<'_> {
    /// The value of an attribute as it is written, with its escapes.
    pub fn attribute(&self, name: &str) -> Option<String> {
        self.attributes(name).next()
    }

    /// The values of the attributes that have this name, with any prefix.
    pub fn attributes(&self, name: &str) -> impl Iterator<Item = String> {
        let named = self.tag.attributes().flatten().filter(move |found| without_prefix(found.key.0) == name);
        named.map(|found| found.value.into_owned())
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.attribute(name)?.parse().ok()
    }
}

pub fn unescaped(source: String) -> String {
    quick_xml::escape::unescape(&source).map(String::from).unwrap_or(source)
}

fn without_prefix(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// Shows `visit` each piece, with its source.
pub fn walk(xml: &str, mut visit: impl FnMut(Piece<'_>, &str)) -> io::Result<()> {
    let mut reader = Reader::from_str(xml);
    let mut depth = 0_usize;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(io::Error::other)?;
        let source = xml.get(start..reader.buffer_position() as usize).unwrap_or_default();
        match &event {
            Event::Start(_) if depth == MAX_DEPTH => return Err(io::Error::other("its XML is nested too deeply")),
            Event::Start(tag) => {
                depth += 1;
                visit(Piece::Start(&Element { name: without_prefix(tag.name().0), tag }), source);
            }
            Event::Empty(tag) => {
                let name = without_prefix(tag.name().0);
                visit(Piece::Start(&Element { name, tag }), source);
                visit(Piece::End(name), "");
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                visit(Piece::End(without_prefix(tag.name().0)), source);
            }
            Event::Text(_) | Event::GeneralRef(_) | Event::CData(_) => visit(Piece::Text, source),
            Event::Eof if depth == 0 => return Ok(()),
            Event::Eof => return Err(io::Error::other("its XML is cut off")),
            Event::Decl(_) | Event::Comment(_) | Event::PI(_) | Event::DocType(_) => {}
        }
    }
}

/// The text of a part, which is empty if the part is not there.
pub fn part(bytes: &[u8], name: &str) -> io::Result<String> {
    let mut content = Vec::new();
    match Archive::new(Cursor::new(bytes))?.by_name(name) {
        Ok(mut part) => {
            part.read_to_end(&mut content)?;
        }
        Err(ZipError::FileNotFound) => {}
        Err(error) => return Err(error.into()),
    }
    let text = Text::decode(&content, None).map_err(|_| io::Error::other(format!("{name} is not text")))?;
    Ok(text.content.into_owned())
}

/// What becomes of a part. Each that is kept says under which name.
pub enum PartAction {
    LeftOut,
    Copied(String),
    Replaced { name: String, xml: String },
}

/// Copies an archive, with each part as `fate_of` decides. Nothing is compressed again: the XML of an empty table
/// compresses so well that the libraries would take it for an attack.
pub fn repack(bytes: &[u8], mut fate_of: impl FnMut(&str) -> io::Result<PartAction>) -> io::Result<Vec<u8>> {
    let mut archive = Archive::new(Cursor::new(bytes))?;
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for index in 0..archive.len() {
        let name = String::from_utf8_lossy(archive.by_index_data(index)?.name_raw()).into_owned();
        match fate_of(&name)? {
            PartAction::LeftOut => {}
            PartAction::Copied(name) => {
                copy.start_file(name, stored)?;
                io::copy(&mut archive.by_index(index)?, &mut copy)?;
            }
            PartAction::Replaced { name, xml } => {
                copy.start_file(name, stored)?;
                copy.write_all(xml.as_bytes())?;
            }
        }
    }
    Ok(copy.finish()?.into_inner())
}
