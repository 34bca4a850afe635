//! The rules by which walks and scans pass over a path. The `ignore` crate reads the `.gitignore` syntax.

use std::io::Read;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Dir, relative};

pub const FILE_NAME: &str = ".gitignore";
const GENERATED_FOLDERS: [&str; 4] = ["node_modules", "__pycache__", ".next", ".venv"];
const MAX_FILE_BYTES: u64 = 1024 * 1024;

/// One folder's `.gitignore`.
pub struct IgnoreFile {
    folder: String,
    pub source: Vec<u8>,
    rules: Gitignore,
}

impl IgnoreFile {
    pub(super) fn read_source(folder: &Dir) -> Option<Vec<u8>> {
        let (mut file, _) = super::open_in(folder, FILE_NAME, FILE_NAME, MAX_FILE_BYTES).ok()?;
        let mut source = Vec::new();
        file.read_to_end(&mut source).ok().map(|_| source)
    }

    pub fn parse(folder: &str, source: Vec<u8>) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        for line in encoding_rs::UTF_8.decode(&source).0.lines() {
            // Git passes over a line that it cannot read, too.
            let _ = builder.add_line(None, line);
        }
        Self { folder: folder.to_owned(), source, rules: builder.build().unwrap_or_else(|_| Gitignore::empty()) }
    }

    pub(super) fn folder(&self) -> &str {
        &self.folder
    }
}

/// `files` are those of the folders above the path, outermost first.
pub fn is_ignored<'a>(files: impl DoubleEndedIterator<Item = &'a IgnoreFile>, path: &str, is_folder: bool) -> bool {
    if is_folder && GENERATED_FOLDERS.contains(&relative::split(path).1) {
        return true;
    }
    let mut verdicts =
        files.rev().map(|file| file.rules.matched(path[file.folder.len()..].trim_start_matches('/'), is_folder));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}
