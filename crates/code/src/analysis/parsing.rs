//! Getting the facts of one source file: from the index, or else from a parse.

use std::{borrow::Cow, sync::Arc};

use parking_lot::{Condvar, Mutex};

use onputer_base::hash::ContentHash;
use onputer_workspace::WorkspacePath;

use super::{
    Analysis,
    coverage::MAX_FILE_BYTES,
    extract::{TOO_SLOW, extract},
    facts::Facts,
    index::Parsed,
    languages::Language,
    trigrams::Trigrams,
};

/// A syntax tree takes some fifty times its source, so only this much source is being parsed at any moment.
const MAX_PARSING_BYTES: usize = 2 * MAX_FILE_BYTES as usize;

/// A smaller file is parsed whole, which serves every later call too.
const MIN_NARROWED_BYTES: usize = 16 * 1024;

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
        encoding_rs::UTF_8.decode(self.bytes).0
    }
}

impl Analysis<'_> {
    pub(super) fn facts(&self, source: &Source<'_>) -> Parsed {
        let version = self.index.version(source.path, source.bytes);
        let is_new = version.parsed.get().is_none();
        let is_worth_narrowing = is_new && source.bytes.len() >= MIN_NARROWED_BYTES;
        if is_worth_narrowing && let Some(focus) = self.focus {
            let sites = focus(source);
            let mut narrowed = version.narrowed.lock();
            if narrowed.as_ref().is_none_or(|(known, _)| *known != sites) {
                *narrowed = parse_narrowed(source, &sites).map(|facts| (sites, facts));
            }
            if let Some((_, facts)) = &*narrowed {
                return Ok(facts.clone());
            }
        }
        version.narrowed.lock().take();
        let parsed = version.parsed.get_or_init(|| {
            version.trigrams.get_or_init(|| Trigrams::of(source.bytes));
            parse(source)
        });
        if matches!(parsed, Err(TOO_SLOW)) {
            self.index.note_timeout(source.path, &version);
        }
        if is_new {
            self.index.note_unsaved(source.path);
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

/// Parses only what bears on the definitions at `sites`. It gives `None` at any sign of trouble, which the whole parse
/// then reports.
fn parse_narrowed(source: &Source<'_>, sites: &[usize]) -> Option<Arc<Facts>> {
    let (text, _, has_foreign_bytes) = encoding_rs::UTF_8.decode(source.bytes);
    if has_foreign_bytes {
        return None;
    }
    let narrowed = (source.language.narrow)(&text, sites)?;
    let syntax = (source.language.syntax)(source.path.as_str(), &text).ok()?;
    let _room = ParsingRoom::take(source.bytes.len());
    extract(syntax, &narrowed).ok().filter(|facts| !facts.has_syntax_errors).map(Arc::new)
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
