//! A ZIP's listing. Nothing in it is unpacked.

use std::io::Cursor;

use onputer_base::text::Charset;

use super::Writer;
use crate::{Format, Refusal};

pub type Archive<'a> = zip::ZipArchive<Cursor<&'a [u8]>>;

/// Whether a part of a document is XML, and not a picture or a film.
pub fn is_markup(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(b".xml") || name.ends_with(b".rels")
}

/// Writes a line for each entry. `names` is the encoding of the names that are not UTF-8: Korean Windows writes them in
/// its own code page, with nothing to say so.
pub fn write_listing(bytes: &[u8], names: Option<Charset>, writer: &mut Writer) -> Result<(), Refusal> {
    let damaged = |cause| Refusal::damaged(Format::Zip, cause);
    let archive = Archive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut has_undecoded_name = false;
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(damaged)?;
        let name = match str::from_utf8(entry.name_raw()) {
            Ok(name) => name.into(),
            Err(_) => names.unwrap_or_default().decode_lossily(entry.name_raw()),
        };
        has_undecoded_name |= name.contains(char::REPLACEMENT_CHARACTER);
        let mut line = name.replace(char::is_control, " ");
        if !entry.is_dir() {
            line += &format!(", {} bytes", entry.size());
        }
        if entry.encrypted() {
            line += ", needs a password";
        }
        writer.paragraph(0, &line);
    }
    if has_undecoded_name {
        writer.ask_for_encoding();
    }
    Ok(())
}
