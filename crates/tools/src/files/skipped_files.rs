//! What a search says of the files that it could not search.

use onputer_base::error_code::ErrorCode;
use onputer_base::text::is_document_extension;
use onputer_workspace::{split, stem_and_extension};
use schemars::JsonSchema;
use serde::Serialize;

use crate::output::budget;
use crate::output::page::{Page, Show, count};

const MAX_NAMED_PATHS: usize = 20;
const NAMED_PATHS_BYTES: usize = 3000;
const NAMED_DOCUMENTS_BYTES: usize = 1500;
/// Binary files of these kinds hold no text that anyone looks for, so they are only counted.
const WORDLESS_EXTENSIONS: [&str; 44] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "heic", "bmp", "ico", "icns", "tif", "tiff", "psd", "woff", "woff2",
    "ttf", "otf", "eot", "mp3", "mp4", "m4a", "wav", "ogg", "flac", "mov", "avi", "mkv", "webm", "exe", "dll", "so",
    "dylib", "o", "obj", "a", "lib", "rlib", "pdb", "class", "pyc", "wasm", "mo", "node", "ds_store",
];

#[derive(Serialize, JsonSchema)]
pub struct Skipped {
    skipped_files: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped_paths: Vec<String>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    skipped_paths_omitted: usize,
    /// The documents that were not read because time ran out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unread_documents: Vec<String>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    unread_documents_omitted: usize,
}

impl Skipped {
    /// Sums up the skipped files, and gives a hint for each reason that the caller can overcome.
    pub fn report(mut files: Vec<(String, ErrorCode)>) -> (Self, Vec<&'static str>) {
        let unread: Vec<_> = files.extract_if(.., |(_, reason)| *reason == ErrorCode::OutOfTime).collect();
        let named = unread.iter().take(MAX_NAMED_PATHS).map(|(path, _)| path.clone());
        let unread_documents: Vec<_> = budget::take_json(named, NAMED_DOCUMENTS_BYTES).collect();

        let skipped_files = files.len();
        for (path, reason) in &mut files {
            // Downloading a photo would not make it searchable.
            if *reason == ErrorCode::CloudPlaceholder && is_wordless(path) {
                *reason = ErrorCode::BinaryFile;
            }
        }
        files.retain(|(path, reason)| *reason != ErrorCode::BinaryFile || !is_wordless(path));
        for (path, reason) in &mut files {
            // A binary file under a document's name counts as damaged, as in read_file. No encoding would help.
            if *reason == ErrorCode::BinaryFile && is_document_extension(stem_and_extension(path).1) {
                *reason = ErrorCode::DamagedFile;
            }
        }
        // Those that most likely hold what is sought come first.
        files.sort_by_key(|(path, reason)| {
            (matches!(reason, ErrorCode::BinaryFile | ErrorCode::LinkRefused), path.clone())
        });
        let named = files.iter().take(MAX_NAMED_PATHS).map(|(path, reason)| format!("{path} ({})", reason.as_str()));
        let skipped_paths: Vec<_> = budget::take_json(named, NAMED_PATHS_BYTES).collect();
        let mut hints = Vec::new();
        let is_among_reasons = |reason: ErrorCode| files.iter().any(|(_, found)| *found == reason);
        if is_among_reasons(ErrorCode::InvalidEncoding) {
            hints.push("For invalid_encoding, pass the file's `encoding`, such as \"euc-kr\", or none for UTF-8.");
        }
        if is_among_reasons(ErrorCode::BinaryFile) {
            hints.push("A binary_file is searched if it is the `path`; it may need `encoding`: \"utf-16le\".");
        }
        if is_among_reasons(ErrorCode::CloudPlaceholder) {
            hints.push("A cloud_placeholder is downloaded and searched if it is the `path`.");
        }
        if !unread.is_empty() {
            hints.push("Repeat the search to go on with the documents that remain; those that were read are kept.");
        }
        let skipped = Self {
            skipped_files,
            skipped_paths_omitted: files.len() - skipped_paths.len(),
            skipped_paths,
            unread_documents_omitted: unread.len() - unread_documents.len(),
            unread_documents,
        };
        (skipped, hints)
    }

    pub fn has_unread_documents(&self) -> bool {
        self.unread_documents.len() + self.unread_documents_omitted > 0
    }
}

impl Show for Skipped {
    fn show(&self, page: &mut Page) {
        let unnamed = self.skipped_files - self.skipped_paths.len();
        match (&self.skipped_paths[..], unnamed) {
            ([], 0) => {}
            ([], _) => page.warn(format!("skipped {}", count(unnamed, "binary file"))),
            (named, 0) => page.warn(format!("skipped {}", named.join(", "))),
            (named, _) => page.warn(format!("skipped {} and {unnamed} more", named.join(", "))),
        }
        if self.has_unread_documents() {
            page.warn(format!("time ran out before these documents: {}", self.unread_documents.join(", ")));
            page.omitted(self.unread_documents_omitted, "unread document");
        }
    }
}

fn is_wordless(path: &str) -> bool {
    // Office keeps a lock file beside an open document, and macOS its attributes on a foreign disk.
    let is_companion = ["~$", "._"].iter().any(|start| split(path).1.starts_with(start));
    is_companion || WORDLESS_EXTENSIONS.contains(&stem_and_extension(path).1.to_ascii_lowercase().as_str())
}
