//! Telling by a file's first bytes that it is something other than plain text. Its name does not count, since files
//! are often misnamed.

use serde::{Deserialize, Serialize};

use super::SAMPLE_BYTES;

/// Viewers look for a PDF's header this far into a file.
const MAX_PREAMBLE_BYTES: usize = 1024;
const DOCUMENT_EXTENSIONS: [&str; 12] =
    ["pdf", "doc", "docx", "xls", "xlsx", "xlsm", "ods", "ppt", "pptx", "hwp", "hwpx", "zip"];

/// The outer form of a document. Which format is inside takes parsing, and so is left to the reader of documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum Container {
    #[strum(to_string = "a PDF")]
    Pdf,
    #[strum(to_string = "an Office, Hancom or ZIP file")]
    Zip,
    /// Microsoft's compound file, which HWP uses too.
    #[strum(to_string = "a binary Office or Hancom file")]
    Compound,
    #[strum(to_string = "an HWP 3 file")]
    OldHancom,
    #[strum(to_string = "a Word 2 file")]
    OldWord,
    #[strum(to_string = "an Excel 3 or 4 file")]
    OldExcel,
}

impl Container {
    /// The container that a file's first bytes show. Ask this before trying any encoding: a PDF can be all ASCII, and
    /// almost anything decodes as UTF-16.
    pub fn of(start: &[u8]) -> Option<Self> {
        // A web server sometimes puts a mark or a blank line before a PDF, and viewers forgive that.
        let trimmed = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
        if trimmed.starts_with(b"%PDF-1.") || trimmed.starts_with(b"%PDF-2.") {
            Some(Self::Pdf)
        } else if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
            Some(Self::Zip)
        } else if start.starts_with(b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1") {
            Some(Self::Compound)
        } else if start.starts_with(b"HWP Document File V3.00 \x1A") {
            Some(Self::OldHancom)
        } else if start.starts_with(b"\xDB\xA5\x2D\0") {
            Some(Self::OldWord)
        } else if matches!(start, [0x09, 0x02 | 0x04, 0x06, 0, _, _, 0x10, 0, ..]) {
            Some(Self::OldExcel)
        } else if is_pdf_after_preamble(start) {
            Some(Self::Pdf)
        } else {
            None
        }
    }
}

/// Whether a PDF starts after something else, such as a converter's messages. Source code and notes may quote a PDF's
/// start and must stay text, so this takes the bytes that are no UTF-8 which a real PDF has after its header.
fn is_pdf_after_preamble(start: &[u8]) -> bool {
    let start = &start[..start.len().min(SAMPLE_BYTES)];
    let Some(header) = memchr::memmem::find(&start[..start.len().min(MAX_PREAMBLE_BYTES)], b"%PDF-") else {
        return false;
    };
    let pdf = &start[header..];
    let mut lines = pdf.split(|byte| matches!(byte, b'\r' | b'\n')).map(<[u8]>::trim_ascii);
    let first_object = lines.find(|line| !line.is_empty() && !line.starts_with(b"%")).unwrap_or_default();
    first_object.first().is_some_and(u8::is_ascii_digit)
        && memchr::memmem::find(first_object, b" obj").is_some()
        && str::from_utf8(pdf).is_err_and(|error| error.error_len().is_some())
        // An archive may hold a PDF as it is.
        && binary_type(start).is_none_or(|mime_type| mime_type == "application/pdf")
}

/// The MIME type of a file that has been found not to be text. Some signatures are as short as `BM`, so a file that may
/// still be text cannot be judged by them.
pub fn binary_type(start: &[u8]) -> Option<&'static str> {
    let known = infer::get(start)?;
    if known.matcher_type() == infer::MatcherType::Text { None } else { Some(known.mime_type()) }
}

/// Whether a file that is not text is a picture of a kind that chats and browsers show.
pub fn is_picture(start: &[u8]) -> bool {
    matches!(binary_type(start), Some("image/png" | "image/jpeg" | "image/gif" | "image/webp"))
}

/// Whether people and programs will take a file with this extension for a document.
pub fn is_document_extension(extension: &str) -> bool {
    DOCUMENT_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
