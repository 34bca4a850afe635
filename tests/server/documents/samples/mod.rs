//! The smallest files of each format.

mod pdfs;
mod texts;
mod workbooks;

use std::io::{Cursor, Write};

use image::{ImageFormat, Rgb, RgbImage};
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

pub use pdfs::*;
pub use texts::*;
pub use workbooks::*;

const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default().last_modified_time(DateTime::default())).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// In the names and the contents of an archive's parts.
pub fn with_replaced(file: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file)).unwrap();
    let mut parts = Vec::new();
    for index in 0..archive.len() {
        let part = archive.by_index(index).unwrap();
        let name = part.name().unwrap().replace(old, new);
        parts.push((name, std::io::read_to_string(part).unwrap().replace(old, new)));
    }
    zip(&Vec::from_iter(parts.iter().map(|(name, content)| (name.as_str(), content.as_str()))))
}

pub fn compound(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (name, content) in streams {
        if let Some((folder, _)) = name.rsplit_once('/') {
            file.create_storage_all(folder).unwrap();
        }
        file.create_stream(name).unwrap().write_all(content).unwrap();
    }
    file.into_inner().into_inner()
}

/// Each has a type and a target. Their ids are r1, r2 and so on.
fn relationships(targets: &[(&str, &str)]) -> String {
    let each = targets
        .iter()
        .zip(1..)
        .map(|((kind, target), id)| format!(r#"<Relationship Id="r{id}" Type="{OFFICE}/{kind}" Target="{target}"/>"#));
    format!("<Relationships>{}</Relationships>", String::from_iter(each))
}

fn office(main: &str, parts: &[(String, String)]) -> Vec<u8> {
    let top = relationships(&[("officeDocument", main)]);
    let mut all = vec![("[Content_Types].xml", "<Types/>"), ("_rels/.rels", &top)];
    all.extend(parts.iter().map(|(name, content)| (name.as_str(), content.as_str())));
    zip(&all)
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Red on the left, and blue on the right.
pub fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let image = RgbImage::from_fn(width, height, |x, _| Rgb(if x < width / 2 { [255, 0, 0] } else { [0, 0, 255] }));
    let mut bytes = Vec::new();
    image.write_to(&mut Cursor::new(&mut bytes), format).unwrap();
    bytes
}

pub fn png(width: u32) -> Vec<u8> {
    picture(width, 2, ImageFormat::Png)
}
