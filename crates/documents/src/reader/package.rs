//! The parts of a document that is a ZIP, and the relationships between those of an Office file. Parts can be
//! changed, which is seen by whatever reads them afterwards.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::archive::Archive;
use super::little_endian::u16_at;

/// The part of an Office file that gives the type of each other part.
pub const CONTENT_TYPES: &str = "[Content_Types].xml";
const STREAM_BUFFER_BYTES: usize = 64 * 1024;
/// XML that is nested more deeply than this is refused, since the readers recurse. Real documents stay below a hundred
/// levels.
const MAX_DEPTH: usize = 1000;
/// Some programs write no relationships for the file itself, and give its main part the usual name.
const USUAL_MAIN_PARTS: [&str; 4] = ["word/document.xml", "ppt/presentation.xml", "xl/workbook.xml", "xl/workbook.bin"];

/// These two are in a header of the ZIP's directory.
const NAME_LENGTH_OFFSET: usize = 28;
const NAME_OFFSET: usize = 46;

/// The usual level takes three times as long on a large sheet, for a file that is a tenth smaller.
const COMPRESSION_LEVEL: i64 = 2;

/// A copy is cheap, and does not see the changes that are made after it.
#[derive(Clone)]
pub struct Package<'a> {
    archive: Archive<'a>,
    /// The index of each entry, by its folded name.
    entries: Rc<HashMap<String, usize>>,
    /// These are by their folded names too.
    changes: BTreeMap<String, PartChange>,
}

#[derive(Clone)]
enum PartChange {
    Written { name: String, bytes: Rc<Vec<u8>> },
    Removed,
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
            // A Unicode Path field is meant for a name that ASCII cannot spell. Office ignores the field, so one that
            // swaps names would have us read and change another part than Office shows.
            if entry.name_raw().is_ascii()
                && header_name(bytes, entry.central_header_start()).is_some_and(|own| own != entry.name_raw())
            {
                return Err(io::Error::other(format!("its part {name} has two names")));
            }
            // Office refuses such a file. To read one of the two would hide the other's text.
            if let Some(earlier) = entries.insert(name.clone(), index)
                && archive.by_index_data(earlier)?.crc32() != entry.crc32()
            {
                return Err(io::Error::other(format!("it has two parts named {name}")));
            }
        }
        Ok(Self { archive, entries: Rc::new(entries), changes: BTreeMap::new() })
    }

    /// Gives `read` a part as a stream, for one that may be too large to hold.
    pub fn stream_bytes<T>(&self, name: &str, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> io::Result<T> {
        let key = folded(name);
        let index = match (self.changes.get(&key), self.entries.get(&key)) {
            (Some(PartChange::Written { bytes, .. }), _) => return read(&mut bytes.as_slice()),
            (None, Some(index)) => index,
            _ => return Err(io::Error::new(io::ErrorKind::NotFound, format!("it has no {name}"))),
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

    /// The folded names of the parts that the file had when it was opened.
    pub fn original_names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        let key = folded(name);
        match self.changes.get(&key) {
            Some(change) => matches!(change, PartChange::Written { .. }),
            None => self.entries.contains_key(&key),
        }
    }

    pub fn bytes(&self, name: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream_bytes(name, |part| Read::read_to_end(part, &mut bytes))?;
        Ok(bytes)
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
        let (folder, _) = part.rsplit_once('/').unwrap_or(("", part));
        let list = relationships_part(part);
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

    /// The names of the parts of one kind, such as `styles`, that a part is related to and that the file really has.
    pub fn related_parts(&self, part: &str, kind: &str) -> io::Result<Vec<String>> {
        let related = self.relationships(part)?.into_iter();
        Ok(related.filter(|other| other.kind == kind && self.has(&other.target)).map(|other| other.target).collect())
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

    /// Replaces a part, or adds one.
    pub fn put_bytes(&mut self, name: &str, bytes: Vec<u8>) {
        self.changes.insert(folded(name), PartChange::Written { name: name.to_owned(), bytes: Rc::new(bytes) });
    }

    /// The text is stored as UTF-8, whatever the part was in.
    pub fn put_text(&mut self, name: &str, mut xml: String) {
        if xml.starts_with("<?xml")
            && let Some(end) = xml.find("?>")
            && let Some(start) = xml[..end].to_ascii_uppercase().find("UTF-16")
        {
            xml.replace_range(start..start + "UTF-16".len(), "UTF-8");
        }
        self.put_bytes(name, xml.into_bytes());
    }

    pub fn remove(&mut self, name: &str) {
        self.changes.insert(folded(name), PartChange::Removed);
    }

    pub fn is_part_changed(&self, name: &str) -> bool {
        self.changes.contains_key(&folded(name))
    }

    pub fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }

    /// The file with its changes. Entries keep their order, and those that did not change are copied as they are packed.
    pub fn to_zip(&self) -> io::Result<Vec<u8>> {
        let mut archive = self.archive.clone();
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.set_raw_comment(archive.comment().into())?;
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            match self.changes.get(&folded(&name)) {
                None => zip.raw_copy_file(entry)?,
                Some(PartChange::Written { bytes, .. })
                    if entry.size() == bytes.len() as u64 && self.is_stored_as(index, bytes)? =>
                {
                    zip.raw_copy_file(entry)?;
                }
                Some(PartChange::Written { bytes, .. }) => add_entry(&mut zip, &name, bytes)?,
                Some(PartChange::Removed) => {}
            }
        }
        for (key, change) in &self.changes {
            if let PartChange::Written { name, bytes } = change
                && !self.entries.contains_key(key)
            {
                add_entry(&mut zip, name, bytes)?;
            }
        }
        Ok(zip.finish()?.into_inner())
    }

    fn is_stored_as(&self, index: usize, bytes: &[u8]) -> io::Result<bool> {
        let mut stored = Vec::new();
        self.archive.clone().by_index(index)?.read_to_end(&mut stored)?;
        Ok(stored == bytes)
    }
}

/// The name in the header of the ZIP's directory that is at `start`.
fn header_name(zip: &[u8], start: u64) -> Option<&[u8]> {
    let header = zip.get(usize::try_from(start).ok()?..)?;
    let length = u16_at(header, NAME_LENGTH_OFFSET)?;
    header.get(NAME_OFFSET..NAME_OFFSET + usize::from(length))
}

/// A new file with these entries, in this order.
pub fn zip_of(entries: &[(String, Vec<u8>)]) -> io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        add_entry(&mut zip, name, bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// The entry has no time of its own, as in Office's files, so that the same edit always gives the same bytes.
fn add_entry(zip: &mut ZipWriter<Cursor<Vec<u8>>>, name: &str, bytes: &[u8]) -> io::Result<()> {
    let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
    // Hancom recognizes its files by this entry's bytes, at a fixed place.
    let options = if name == "mimetype" {
        options.compression_method(CompressionMethod::Stored)
    } else {
        options.compression_method(CompressionMethod::Deflated).compression_level(Some(COMPRESSION_LEVEL))
    };
    zip.start_file(name, options)?;
    zip.write_all(bytes)
}

/// The name of the part that lists another's relationships.
pub fn relationships_part(part: &str) -> String {
    match part.rsplit_once('/') {
        Some((folder, name)) => format!("{folder}/_rels/{name}.rels"),
        None => format!("_rels/{part}.rels"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_that_a_unicode_path_renames_is_refused() {
        // The library writes no such field, so the end of a long name is made into one. It has the CRC of "a".
        let mut zip = zip_of(&[("a0123456789".to_owned(), Vec::new())]).unwrap();
        assert!(Package::open(&zip).is_ok());
        let header = memchr::memmem::find(&zip, b"PK\x01\x02").unwrap();
        zip[header + NAME_LENGTH_OFFSET..][..4].copy_from_slice(&[1, 0, 10, 0]);
        zip[header + NAME_OFFSET + 1..][..10].copy_from_slice(b"up\x06\x00\x01\x43\xbe\xb7\xe8b");
        assert_eq!(Package::open(&zip).err().unwrap().to_string(), "its part b has two names");
    }
}
