//! The parts of a document that is a ZIP, and the relationships between those of an Office file.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::archive::Archive;

const STREAM_BUFFER_BYTES: usize = 64 * 1024;
/// XML that is nested more deeply than this is refused, since the readers recurse. Real documents stay below a hundred
/// levels.
const MAX_DEPTH: usize = 1000;
/// Some programs write no relationships for the file itself, and give its main part the usual name.
const USUAL_MAIN_PARTS: [&str; 4] = ["word/document.xml", "ppt/presentation.xml", "xl/workbook.xml", "xl/workbook.bin"];

pub struct Package<'a> {
    archive: Archive<'a>,
    /// The index of each entry, by its folded name.
    entries: HashMap<String, usize>,
}

pub struct Relationship {
    pub id: String,
    /// The last word of its type, such as `worksheet`. Strict and transitional files differ in what comes before that.
    pub kind: String,
    /// The name of the part that it leads to.
    pub target: String,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> io::Result<Self> {
        let archive = Archive::new(Cursor::new(bytes))?;
        let mut entries = HashMap::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            let name = folded(&String::from_utf8_lossy(entry.name_raw()));
            // Office refuses such a file. To read one of the two would hide the other's text.
            if let Some(earlier) = entries.insert(name.clone(), index)
                && archive.by_index_data(earlier)?.crc32() != entry.crc32()
            {
                return Err(io::Error::other(format!("it has two parts named {name}")));
            }
        }
        Ok(Self { archive, entries })
    }

    /// Gives `read` a part as a stream, for one that may be too large to hold.
    pub fn stream_bytes<T>(&self, name: &str, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> io::Result<T> {
        let Some(index) = self.entries.get(&folded(name)) else {
            return Err(io::Error::new(io::ErrorKind::NotFound, format!("it has no {name}")));
        };
        // A copy shares the directory, and has a position of its own.
        let mut archive = self.archive.clone();
        read(&mut BufReader::with_capacity(STREAM_BUFFER_BYTES, archive.by_index(*index)?))
    }

    /// As `stream_bytes`, for a part that is text. It comes as UTF-8.
    pub fn stream<T>(&self, name: &str, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> io::Result<T> {
        self.stream_bytes(name, |bytes| {
            let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
            read(&mut BufReader::with_capacity(STREAM_BUFFER_BYTES, decoded))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&folded(name))
    }

    pub fn text(&self, name: &str) -> io::Result<String> {
        self.stream(name, |part| {
            let mut text = String::new();
            Read::read_to_string(part, &mut text)?;
            Ok(text)
        })
    }

    /// The relationships of a part to others in the file. The file's own are those of the part named "".
    pub fn relationships(&self, part: &str) -> io::Result<Vec<Relationship>> {
        let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
        let list = format!("{folder}/_rels/{name}.rels");
        if !self.has(&list) {
            return Ok(Vec::new());
        }
        let xml = self.text(&list)?;
        let mut relationships = Vec::new();
        for node in parse_xml(&xml)?.descendants() {
            if let (Some(id), Some(kind), Some(target)) =
                (node.attribute("Id"), node.attribute("Type"), node.attribute("Target"))
                && node.attribute("TargetMode") != Some("External")
            {
                let kind = kind.rsplit('/').next().unwrap_or(kind).to_owned();
                relationships.push(Relationship { id: id.to_owned(), kind, target: resolve(folder, target) });
            }
        }
        Ok(relationships)
    }

    /// The name of the part that holds the document, the presentation or the workbook.
    pub fn main_part(&self) -> io::Result<String> {
        match self.relationships("")?.into_iter().find(|related| related.kind == "officeDocument") {
            Some(main) => Ok(main.target),
            None => match USUAL_MAIN_PARTS.iter().find(|name| self.has(name)) {
                Some(name) => Ok((*name).to_owned()),
                None => Err(io::Error::new(io::ErrorKind::NotFound, "it names no main part")),
            },
        }
    }
}

pub fn parse_xml(xml: &str) -> io::Result<roxmltree::Document<'_>> {
    let tree = roxmltree::Document::parse(xml).map_err(|error| match error {
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            io::Error::other("its XML is cut off")
        }
        error => io::Error::other(error),
    })?;
    // These are the ends of the elements that have begun and not ended.
    let mut open = Vec::new();
    for element in tree.descendants().filter(roxmltree::Node::is_element) {
        while open.pop_if(|end| *end <= element.range().start).is_some() {}
        open.push(element.range().end);
        if open.len() > MAX_DEPTH {
            return Err(io::Error::other("its XML is nested too deeply"));
        }
    }
    Ok(tree)
}

/// Office ignores the case of a part's name, and opens files whose writers put backslashes in them.
fn folded(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches('/').to_lowercase()
}

fn resolve(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut names = Vec::new();
    for name in start.split('/').chain(target.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." => {
                names.pop();
            }
            _ => names.push(name),
        }
    }
    names.join("/")
}
