//! What differs between the two sides of a change, for a person: the lines, and in words what lines cannot show.

use std::io::Cursor;
use std::time::{Duration, Instant};

use onputer_base::locale::Phrase;
use onputer_base::redact::{self, Redactor};
use onputer_base::text::diff::{Diff, LineChange};
use onputer_base::text::{Charset, Container, Text, TextError, first_chars};
use onputer_documents::DocumentReader;
use onputer_journal::history::History;
use onputer_journal::timeline::RecordedChange;
use onputer_tools::named_encoding;
use onputer_tools::services::Services;
use onputer_workspace::MAX_WRITE_BYTES;
use onputer_workspace::change::{Change, Node};

const CONTEXT_LINES: usize = 3;

/// How much of a file is compared and shown.
#[derive(Clone, Copy)]
pub struct Extent {
    pub file_bytes: u64,
    lines: usize,
    line_chars: usize,
    /// The time for reading all of a page's documents together.
    reading_time: Duration,
}

impl Extent {
    /// The extent for a file that shares its page with others.
    pub const BRIEF: Self =
        Self { file_bytes: 1 << 20, lines: 200, line_chars: 500, reading_time: Duration::from_secs(2) };
    pub const WHOLE: Self =
        Self { file_bytes: MAX_WRITE_BYTES, lines: 50_000, line_chars: 1 << 20, reading_time: Duration::from_secs(30) };

    fn is_brief(self) -> bool {
        self.file_bytes == Self::BRIEF.file_bytes
    }
}

#[derive(Default)]
pub struct Comparison {
    pub notes: Vec<Phrase>,
    pub lines: Vec<DiffLine>,
    pub additions: usize,
    pub deletions: usize,
    /// Whether a wider extent would show more.
    pub is_cut: bool,
}

pub struct DiffLine {
    pub kind: LineKind,
    /// The line's number: in the old text for a removed line, and otherwise in the new.
    pub number: usize,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    Added,
    Removed,
    Same,
    /// Lines are left out here.
    Gap,
}

/// One side as text, and how it was stored.
#[derive(Default)]
pub struct Decoded {
    pub text: String,
    /// `None` for a document, and for a side that is not there.
    encoding: Option<String>,
    has_bom: bool,
}

pub struct Comparer<'a> {
    pub extent: Extent,
    documents: DocumentReader<'a>,
    history: &'a History,
    redactor: &'a Redactor,
}

impl<'a> Comparer<'a> {
    pub fn new(services: &'a Services, extent: Extent) -> Self {
        let documents = services.documents.until(Instant::now() + extent.reading_time, None);
        Self { extent, documents, history: &services.history, redactor: &services.redactor }
    }

    /// `read` gives the bytes of the old side and of the new, or `None` if one was not saved. `entries` are recorded
    /// changes of the file, whose calls may have named its encoding.
    pub fn compare(
        &self,
        change: &Change<String>,
        entries: &[RecordedChange],
        read: impl FnOnce() -> Option<[Vec<u8>; 2]>,
    ) -> Comparison {
        let [before, after] = [&change.before, &change.after].map(|side| side.as_ref().map(|side| &side.node));
        let mut comparison = Comparison::default();
        if let (Some(old), Some(new)) = (before.and_then(Node::mode), after.and_then(Node::mode))
            && old != new
        {
            comparison.notes.push(changed("note-mode", format!("{old:o}"), format!("{new:o}")));
        }
        if change.is_about_folder() || before.zip(after).is_some_and(|(before, after)| before.has_content_of(after)) {
            return comparison;
        }
        if change.sides().any(|side| matches!(side.node, Node::Link { .. })) {
            comparison.notes.push(Phrase::new("note-link"));
        }
        if change.sides().any(|side| side.node.size() > self.extent.file_bytes) {
            comparison.notes.push(Phrase::new("note-large"));
            comparison.is_cut =
                self.extent.is_brief() && change.sides().all(|side| side.node.size() <= MAX_WRITE_BYTES);
            return comparison;
        }
        let Some([old, new]) = read() else {
            comparison.notes.push(Phrase::new("note-not-saved"));
            return comparison;
        };
        let [old_charset, new_charset] = [before, after].map(|node| named_encoding(self.history, entries, node?));
        match (self.decode(&old, old_charset), self.decode(&new, new_charset)) {
            (Ok(old), Ok(new)) => self.compare_texts(&old, &new, before.is_some() && after.is_some(), &mut comparison),
            (Err(reason), _) | (_, Err(reason)) => comparison.notes.push(reason),
        }
        comparison
    }

    pub fn decode(&self, bytes: &[u8], charset: Option<Charset>) -> Result<Decoded, Phrase> {
        if let Some(container) = Container::of(bytes) {
            return match self.documents.document(Cursor::new(bytes), bytes.len() as u64, container) {
                Ok(document) => Ok(Decoded { text: document.text, ..Decoded::default() }),
                Err(error) => Err(Phrase::new("note-unread-document").with("detail", error.without_advice())),
            };
        }
        match Text::decode(bytes, charset) {
            Ok(_) if bytes.is_empty() => Ok(Decoded::default()),
            Ok(Text { content, charset, has_bom, .. }) => {
                let name = charset.to_string().to_uppercase() + if has_bom { " BOM" } else { "" };
                Ok(Decoded { text: content.into_owned(), encoding: Some(name), has_bom })
            }
            Err(TextError::InvalidEncoding(charset)) => {
                Err(Phrase::new("note-invalid-encoding").with("charset", charset.to_string().to_uppercase()))
            }
            Err(_) => Err(Phrase::new("note-binary")),
        }
    }

    fn compare_texts(&self, old: &Decoded, new: &Decoded, is_update: bool, comparison: &mut Comparison) {
        let notes = &mut comparison.notes;
        // Without a mark, ASCII is as much in one encoding as in another.
        let may_be_same_encoding = !old.has_bom && !new.has_bom && (old.text.is_ascii() || new.text.is_ascii());
        if !may_be_same_encoding
            && let (Some(old), Some(new)) = (&old.encoding, &new.encoding)
            && old != new
        {
            notes.push(changed("note-encoding", old, new));
        }
        if let (Some(old), Some(new)) = (line_endings(&old.text), line_endings(&new.text))
            && old != new
        {
            notes.push(changed("note-line-endings", old, new));
        }
        let [old_text, new_text] = [old, new].map(|side| side.text.replace("\r\n", "\n"));
        if !old_text.is_empty() && !new_text.is_empty() && old_text.ends_with('\n') != new_text.ends_with('\n') {
            let id = if new_text.ends_with('\n') { "note-newline-added" } else { "note-newline-removed" };
            notes.push(Phrase::new(id));
        }
        let [old_text, new_text] = [old_text, new_text].map(ended);
        let [old_shown, new_shown] = [&old_text, &new_text].map(|text| redact::hide_key_lines(text));
        if old_text == new_text && notes.is_empty() {
            notes.push(Phrase::new(if is_update { "note-same-text" } else { "note-empty" }));
        }
        let diff = Diff::shown_as([&old_text, &new_text], [&old_shown, &new_shown], CONTEXT_LINES);
        comparison.add_diff(&diff, self.redactor, self.extent);
    }
}

impl Comparison {
    pub fn of_note(id: &'static str) -> Self {
        Self { notes: vec![Phrase::new(id)], ..Self::default() }
    }

    /// Every line of `diff` must end with a newline.
    fn add_diff(&mut self, diff: &Diff<'_>, redactor: &Redactor, extent: Extent) {
        self.additions = diff.count(LineChange::Added);
        self.deletions = diff.count(LineChange::Removed);
        let all_lines: String = diff.hunks().flatten().map(|line| line.text).collect();
        let mut masked_lines = redactor.mask_lines(&all_lines);
        for hunk in diff.hunks() {
            if !self.lines.is_empty() {
                self.add_line(LineKind::Gap, 0, "", extent);
            }
            for (line, text) in hunk.zip(&mut masked_lines) {
                match line.change {
                    LineChange::Added => self.add_line(LineKind::Added, line.new_number, &text, extent),
                    LineChange::Removed => self.add_line(LineKind::Removed, line.old_number, &text, extent),
                    LineChange::Same => self.add_line(LineKind::Same, line.new_number, &text, extent),
                }
            }
        }
    }

    fn add_line(&mut self, kind: LineKind, number: usize, whole: &str, extent: Extent) {
        if self.lines.len() >= extent.lines {
            self.is_cut = true;
            return;
        }
        let mut text = first_chars(whole, extent.line_chars).to_owned();
        if text.len() < whole.len() {
            self.is_cut = true;
            text.push('…');
        }
        self.lines.push(DiffLine { kind, number, text });
    }
}

fn changed(id: &'static str, old: impl std::fmt::Display, new: impl std::fmt::Display) -> Phrase {
    Phrase::new(id).with("old", old).with("new", new)
}

fn line_endings(text: &str) -> Option<&'static str> {
    match (text.matches("\r\n").count(), text.matches('\n').count()) {
        (_, 0) => None,
        (0, _) => Some("LF"),
        (pairs, all) if pairs == all => Some("CRLF"),
        _ => Some("CRLF + LF"),
    }
}

/// Ends the text with a newline. A note tells of a change to the last newline, so the last line need not be shown as
/// changed for its sake.
fn ended(mut text: String) -> String {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text
}
