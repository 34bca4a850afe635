//! Telling by a file's first bytes that it is something other than plain text. Its name does not count, since files
//! are often misnamed.

use serde::{Deserialize, Serialize};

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
        } else {
            None
        }
    }
}

/// The MIME type of a file that has been found not to be text. Some signatures are as short as `BM`, so a file that may
/// still be text cannot be judged by them.
pub fn binary_type(start: &[u8]) -> Option<&'static str> {
    let known = infer::get(start)?;
    if known.matcher_type() == infer::MatcherType::Text { None } else { Some(known.mime_type()) }
}

/// Whether people and programs will take a file with this extension for a document.
pub fn is_document_extension(extension: &str) -> bool {
    DOCUMENT_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
