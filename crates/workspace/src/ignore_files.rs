//! The rules by which walks pass over a path. The `ignore` crate reads the `.gitignore` syntax.

use std::io::Read;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use onputer_base::text::lossy_text;

use crate::{Dir, relative};

pub const FILE_NAME: &str = ".gitignore";
const GENERATED_FOLDERS: [&str; 4] = ["node_modules", "__pycache__", ".next", ".venv"];
pub(super) const MAX_FILE_BYTES: u64 = 1024 * 1024;
/// Git knows these names inside a class, and the `ignore` crate does not.
const NAMED_CLASSES: [(&str, &str); 7] = [
    ("[:digit:]", "0-9"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:lower:]", "a-z"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9a-fA-F"),
    ("[:space:]", " \t"),
];

/// One folder's `.gitignore`.
pub struct IgnoreFile {
    folder: String,
    rules: Gitignore,
}

impl IgnoreFile {
    pub(super) fn read_source(folder: &Dir) -> Option<Vec<u8>> {
        let (mut file, _) = crate::open_in(folder, FILE_NAME, FILE_NAME, MAX_FILE_BYTES).ok()?;
        let mut source = Vec::new();
        file.read_to_end(&mut source).ok()?;
        Some(source)
    }

    pub(super) fn parse(folder: &str, source: Vec<u8>, ignores_case: bool) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        let _ = builder.case_insensitive(ignores_case);
        builder.allow_unclosed_class(false);
        for line in lossy_text(&source).lines() {
            // Git passes over a line that it cannot read, too.
            let _ = builder.add_line(None, &as_git_reads(line));
        }
        Self { folder: folder.to_owned(), rules: builder.build().unwrap_or_else(|_| Gitignore::empty()) }
    }
}

/// To Git a brace is a plain character, as in the `{{name}}` folders of project templates.
fn as_git_reads(line: &str) -> String {
    let mut pattern = String::with_capacity(line.len());
    let mut is_escaped = false;
    for character in line.chars() {
        if matches!(character, '{' | '}') && !is_escaped {
            pattern.push('\\');
        }
        pattern.push(character);
        is_escaped = character == '\\' && !is_escaped;
    }
    NAMED_CLASSES.iter().fold(pattern, |pattern, (name, members)| pattern.replace(name, members))
}

pub(super) fn is_generated(folder_name: &str) -> bool {
    GENERATED_FOLDERS.contains(&folder_name)
}

/// `files` are those of the folders above the path, outermost first.
pub fn is_ignored<'a>(files: impl DoubleEndedIterator<Item = &'a IgnoreFile>, path: &str, is_folder: bool) -> bool {
    if is_folder && is_generated(relative::split(path).1) {
        return true;
    }
    let mut verdicts =
        files.rev().map(|file| file.rules.matched(path[file.folder.len()..].trim_start_matches('/'), is_folder));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}
