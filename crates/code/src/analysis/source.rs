//! Getting the facts of one source file: from the index, or else from a parse.

use std::borrow::Cow;

use onputer_base::hash::ContentHash;
use onputer_base::text::lossy_text;
use onputer_workspace::WorkspacePath;
use parking_lot::{Condvar, Mutex};

use super::coverage::MAX_FILE_BYTES;
use super::extract::{TOO_SLOW, extract};
use super::facts::Facts;
use super::index::{Index, Parsed};
use super::languages::Language;

/// A syntax tree takes some fifty times its source, so only this much source is being parsed at any moment.
const MAX_PARSING_BYTES: usize = 2 * MAX_FILE_BYTES as usize;

/// A source file as it is right now.
pub struct Source<'a> {
    pub path: &'a WorkspacePath,
    pub language: &'static Language,
    pub(super) bytes: &'a [u8],
}

impl<'a> Source<'a> {
    /// `None` if it is in no language that is parsed.
    pub(super) fn of(path: &'a WorkspacePath, bytes: &'a [u8]) -> Option<Self> {
        Some(Self { path, language: Language::of(path.as_str())?, bytes })
    }

    pub fn sha256(&self) -> ContentHash {
        ContentHash::of(self.bytes)
    }

    pub fn text(&self) -> Cow<'_, str> {
        lossy_text(self.bytes)
    }

    /// Parses the file, unless the index has the facts of the same bytes.
    pub(super) fn facts(&self, index: &Index) -> Parsed {
        let version = index.version(self.path, self.bytes);
        let is_new = version.parsed.get().is_none();
        let parsed = version.parsed.get_or_init(|| parse(self));
        if matches!(parsed, Err(TOO_SLOW)) {
            index.note_timeout(self.path, &version);
        }
        if is_new {
            index.note_unsaved(self.path);
        }
        parsed.clone()
    }
}

fn parse(source: &Source<'_>) -> Parsed {
    let (text, _, has_foreign_bytes) = encoding_rs::UTF_8.decode(source.bytes);
    if has_foreign_bytes && text.contains('\0') {
        return Err("binary");
    }
    let syntax = (source.language.syntax)(source.path.as_str(), &text)?;
    let _room = ParsingRoom::take(source.bytes.len());
    let facts = extract(syntax, &text)?;
    Ok(Facts { has_foreign_bytes, ..facts }.into())
}

/// A share of `MAX_PARSING_BYTES`, which is given back when it is dropped.
struct ParsingRoom(usize);

static BYTES_BEING_PARSED: Mutex<usize> = Mutex::new(0);
static ROOM_WAS_FREED: Condvar = Condvar::new();

impl ParsingRoom {
    fn take(bytes: usize) -> Self {
        let mut taken = BYTES_BEING_PARSED.lock();
        ROOM_WAS_FREED.wait_while(&mut taken, |taken| *taken + bytes > MAX_PARSING_BYTES);
        *taken += bytes;
        Self(bytes)
    }
}

impl Drop for ParsingRoom {
    fn drop(&mut self) {
        *BYTES_BEING_PARSED.lock() -= self.0;
        ROOM_WAS_FREED.notify_all();
    }
}
