//! What a search says of the files that it could not search.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    budget,
    page::{Page, Show, count},
};
use crate::{error_code::ErrorCode, workspace::stem_and_extension};

const MAX_NAMED_PATHS: usize = 20;
const NAMED_PATHS_CHARS: usize = 3000;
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
    #[serde(skip_serializing_if = "crate::omit::is_zero")]
    skipped_paths_omitted: usize,
}

impl Skipped {
    /// Also gives a hint for each reason that an argument can overcome.
    pub fn report(mut files: Vec<(String, ErrorCode)>) -> (Self, Vec<&'static str>) {
        let skipped_files = files.len();
        files.retain(|(path, reason)| *reason != ErrorCode::BinaryFile || !is_wordless(path));
        // Those that most likely hold what is sought come first.
        files.sort_by_key(|(path, reason)| {
            (matches!(reason, ErrorCode::BinaryFile | ErrorCode::LinkRefused), path.clone())
        });
        let named = files.iter().take(MAX_NAMED_PATHS).map(|(path, reason)| format!("{path} ({})", reason.as_str()));
        let skipped_paths: Vec<_> = budget::take_json(named, NAMED_PATHS_CHARS).collect();
        let mut hints = Vec::new();
        for (reason, hint) in [
            (ErrorCode::InvalidEncoding, "For invalid_encoding, pass `encoding`, such as \"euc-kr\"."),
            (
                ErrorCode::BinaryFile,
                "A binary_file is searched if it is the `path`; it may need `encoding`: \"utf-16le\".",
            ),
        ] {
            if files.iter().any(|(_, found)| *found == reason) {
                hints.push(hint);
            }
        }
        (Self { skipped_files, skipped_paths_omitted: files.len() - skipped_paths.len(), skipped_paths }, hints)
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
    }
}

fn is_wordless(path: &str) -> bool {
    WORDLESS_EXTENSIONS.contains(&stem_and_extension(path).1.to_ascii_lowercase().as_str())
}
