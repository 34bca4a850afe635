//! Which format a container holds, and whether it can be read at all.

use std::io::{self, BufRead, Cursor, Read};

use office_oxide::cfb::CfbReader;
use onputer_base::text::Container;
use quick_xml::events::Event;

use super::archive::{self, Archive};
use super::hancom::part_names;
use super::package::{CONTENT_TYPES, Package};
use crate::{Format, Refusal};

const MIB: u64 = 1024 * 1024;
/// This limits the XML of a text, which is held in memory whole, and then again as a tree that is some ten times as
/// large.
const MAX_TEXT_XML_MIB: u64 = 64;
/// A presentation may have more XML, since only one slide is held at a time.
const MAX_SLIDES_XML_MIB: u64 = 256;
/// A spreadsheet may have more XML, since it is read as a stream.
const MAX_SHEET_XML_MIB: u64 = 2048;
const MAX_MANIFEST_BYTES: u64 = MIB;

const HWPX_TYPE: &str = "application/hwp+zip";
const ODS_TYPE: &str = "application/vnd.oasis.opendocument.spreadsheet";

pub fn format(bytes: &[u8], container: Container) -> Result<Format, Refusal> {
    match container {
        Container::Pdf => Ok(Format::Pdf),
        Container::Zip => in_archive(bytes),
        Container::Compound => in_compound_file(bytes),
        Container::OldHancom => Err(Refusal::unsupported("HWP 3", "HWPX or PDF")),
        Container::OldExcel => Err(Refusal::unsupported("Excel 4 or 3", "XLSX")),
        Container::OldWord => Err(Refusal::unsupported("Word 2", "DOCX or PDF")),
    }
}

fn in_archive(bytes: &[u8]) -> Result<Format, Refusal> {
    let mut archive = Archive::new(Cursor::new(bytes)).map_err(|cause| Refusal::damaged(of_broken(bytes), cause))?;
    let declared = small_part(&mut archive, "mimetype");
    let has = |name: &str| archive.index_for_name(name).is_some();
    let is_office = archive.file_names_raw().any(|name| name.eq_ignore_ascii_case(CONTENT_TYPES.as_bytes()));
    let format = if is_office {
        of_main_part(bytes).map_err(|cause| Refusal::damaged(of_broken(bytes), cause))?
    } else if declared.starts_with(HWPX_TYPE) || has(part_names::MANIFEST) {
        Format::Hwpx
    } else if declared.starts_with(ODS_TYPE) {
        Format::Ods
    } else if declared.starts_with("application/vnd.oasis.opendocument.text") {
        return Err(Refusal::unsupported("ODT", "DOCX or PDF"));
    } else if declared.starts_with("application/vnd.oasis.opendocument.presentation") {
        return Err(Refusal::unsupported("ODP", "PPTX or PDF"));
    } else {
        Format::Zip
    };
    if format != Format::Zip {
        check_document(&mut archive, format)?;
    }
    Ok(format)
}

/// An Office file may hold folders of the other formats, so only its main part says what it is.
fn of_main_part(bytes: &[u8]) -> io::Result<Format> {
    let package = Package::open(bytes)?;
    let main = match package.main_part() {
        Ok(main) => main,
        // Other kinds of file are packed in the same way, such as NuGet's and Visio's.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Format::Zip),
        Err(error) => return Err(error),
    };
    if main.ends_with(".bin") {
        return Ok(Format::Xlsb);
    }
    package.stream(&main, of_root_element)
}

fn of_root_element(xml: &mut dyn BufRead) -> io::Result<Format> {
    let mut reader = quick_xml::Reader::from_reader(xml.take(MAX_MANIFEST_BYTES));
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(io::Error::other)? {
            Event::Start(root) | Event::Empty(root) => {
                return Ok(match root.name().0.rsplit(':').next() {
                    Some("document") => Format::Docx,
                    Some("presentation") => Format::Pptx,
                    Some("workbook") => Format::Xlsx,
                    _ => Format::Zip,
                });
            }
            Event::Eof => return Err(io::Error::other("its main part is empty")),
            _ => {}
        }
    }
}

fn check_document(archive: &mut Archive<'_>, format: Format) -> Result<(), Refusal> {
    if small_part(archive, "META-INF/manifest.xml").contains("encryption-data") {
        return Err(Refusal::password(format));
    }
    let entries = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok());
    let markup = entries.filter(|entry| archive::is_markup(entry.name_raw()));
    let mib = markup.map(|entry| entry.size()).fold(0, u64::saturating_add) / MIB;
    let limit_mib = match format {
        Format::Docx | Format::Hwpx => MAX_TEXT_XML_MIB,
        Format::Pptx => MAX_SLIDES_XML_MIB,
        _ => MAX_SHEET_XML_MIB,
    };
    if mib > limit_mib {
        return Err(Refusal::UnpacksTooLarge { format: format.to_string(), mib, limit_mib });
    }
    Ok(())
}

/// The start of a part as text, which is empty if the part is not there.
fn small_part(archive: &mut Archive<'_>, name: &str) -> String {
    let mut bytes = Vec::new();
    if let Ok(part) = archive.by_name(name) {
        // The parser will report a part that is damaged.
        let _ = part.take(MAX_MANIFEST_BYTES).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Guesses the format of an archive that cannot be opened. One that is cut off has lost its directory, but each part
/// that is left still has its name before it.
fn of_broken(bytes: &[u8]) -> Format {
    let marks = [
        (HWPX_TYPE, Format::Hwpx),
        (part_names::MANIFEST, Format::Hwpx),
        (ODS_TYPE, Format::Ods),
        ("word/", Format::Docx),
        ("ppt/slide", Format::Pptx),
        ("xl/work", Format::Xlsx),
    ];
    let found = marks.iter().find(|(mark, _)| memchr::memmem::find(bytes, mark.as_bytes()).is_some());
    found.map_or(Format::Zip, |(_, format)| *format)
}

fn in_compound_file(bytes: &[u8]) -> Result<Format, Refusal> {
    let file = match cfb::CompoundFile::open(Cursor::new(bytes)) {
        Ok(file) => file,
        Err(cause) => return of_faulty_compound_file(bytes).ok_or(Refusal::damaged("binary Office or Hancom", cause)),
    };
    if file.exists("FileHeader") {
        Ok(Format::Hwp)
    } else if file.exists("Workbook") || file.exists("Book") {
        Ok(Format::Xls)
    } else if file.exists("EncryptedPackage") {
        // The encryption also hides which of the three formats the file has.
        Err(Refusal::Password("DOCX, XLSX or PPTX".to_owned()))
    } else if file.exists("WordDocument") {
        Ok(Format::Doc)
    } else if file.exists("PowerPoint Document") {
        Ok(Format::Ppt)
    } else if file.exists("__properties_version1.0") {
        Err(Refusal::unsupported("MSG (Outlook)", "text or PDF"))
    } else {
        Err(Refusal::unsupported("OLE compound file", "text or PDF, if it is a document"))
    }
}

/// The library that reads DOC and PPT forgives the small faults that many programs write.
fn of_faulty_compound_file(bytes: &[u8]) -> Option<Format> {
    let file = CfbReader::new(Cursor::new(bytes)).ok()?;
    if file.has_root_entry("WordDocument") {
        Some(Format::Doc)
    } else if file.has_root_entry("PowerPoint Document") {
        Some(Format::Ppt)
    } else {
        None
    }
}
