//! A ZIP or a compound file as a list of named parts, and back.

use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

pub type Parts = Vec<(String, Vec<u8>)>;

pub fn of_zip(file: &[u8]) -> Option<Parts> {
    let mut archive = ZipArchive::new(Cursor::new(file)).ok()?;
    let mut parts = Parts::new();
    for index in 0..archive.len() {
        let (mut entry, mut bytes) = (archive.by_index(index).ok()?, Vec::new());
        entry.read_to_end(&mut bytes).ok()?;
        parts.push((entry.name().ok()?.into_owned(), bytes));
    }
    Some(parts)
}

pub fn to_zip(parts: &Parts) -> Option<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
    for (name, bytes) in parts {
        zip.start_file(name, options.compression_method(CompressionMethod::Stored)).ok()?;
        zip.write_all(bytes).ok()?;
    }
    Some(zip.finish().ok()?.into_inner())
}

pub fn of_compound_file(file: &[u8]) -> Option<Parts> {
    let mut file = cfb::CompoundFile::open(Cursor::new(file)).ok()?;
    let mut parts = Parts::new();
    for entry in Vec::from_iter(file.walk().filter(|entry| entry.is_stream())) {
        let mut bytes = Vec::new();
        file.open_stream(entry.path()).ok()?.read_to_end(&mut bytes).ok()?;
        parts.push((entry.path().to_str()?.to_owned(), bytes));
    }
    Some(parts)
}

pub fn to_compound_file(parts: &Parts) -> Option<Vec<u8>> {
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).ok()?;
    for (name, bytes) in parts {
        file.create_storage_all(name.rsplit_once('/')?.0).ok()?;
        file.create_stream(name).ok()?.write_all(bytes).ok()?;
    }
    Some(file.into_inner().into_inner())
}

pub fn is_xml(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| roxmltree::Document::parse(text).is_ok())
}
