//! What differs between the two sides of a change, for a person: the lines, cells or pictures, and in words what
//! those cannot show.

use std::io::Cursor;
use std::time::{Duration, Instant};

use onputer_base::error_code::Coded;
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_base::redact::{self, Redactor};
use onputer_base::text::diff::words::{MarkedLine, mark_changes};
use onputer_base::text::diff::{self, Diff, LineChange};
use onputer_base::text::{Charset, Container, Text, TextError, is_document_extension, is_picture};
use onputer_documents::{DocumentError, DocumentReader, Loss};
use onputer_journal::history::History;
use onputer_journal::timeline::RecordedChange;
use onputer_tools::named_encoding;
use onputer_tools::services::Services;
use onputer_workspace::MAX_WRITE_BYTES;
use onputer_workspace::change::{Change, Node};

use super::versions::{self, Version};
use super::workbook_diff::SheetDiff;

const CONTEXT_LINES: usize = 3;
/// The time for finding the changed words of one file.
const MARKING_TIME: Duration = Duration::from_millis(300);

/// How much of a file is compared and shown.
#[derive(Clone, Copy)]
pub struct Extent {
    pub file_bytes: u64,
    lines: usize,
    cells: usize,
    line_chars: usize,
    /// The time for reading all of a page's documents together.
    reading_time: Duration,
}

impl Extent {
    /// The extent for a file that shares its page with others.
    pub const BRIEF: Self =
        Self { file_bytes: 1 << 20, lines: 200, cells: 50, line_chars: 500, reading_time: Duration::from_secs(4) };
    pub const WHOLE: Self = Self {
        file_bytes: MAX_WRITE_BYTES,
        lines: 50_000,
        cells: 10_000,
        line_chars: 1 << 20,
        reading_time: Duration::from_secs(30),
    };

    fn is_brief(self) -> bool {
        self.file_bytes == Self::BRIEF.file_bytes
    }
}

#[derive(Default)]
pub struct Comparison {
    pub notes: Vec<Phrase>,
    /// What a document has less of than before.
    pub losses: Vec<Loss>,
    pub sheets: Vec<SheetDiff>,
    pub lines: Vec<DiffLine>,
    /// The old side and the new, as far as they can be downloaded.
    versions: [Option<Version>; 2],
    /// Whether both sides are plain text, of which the lines show all that there is to see.
    pub is_plain_text: bool,
    pub additions: usize,
    pub deletions: usize,
    /// Whether a wider extent would show more.
    pub is_cut: bool,
}

pub struct DiffLine {
    pub kind: LineKind,
    /// The line's number: in the old text for a removed line, and otherwise in the new.
    pub number: usize,
    pub text: MarkedLine,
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
    workspace: ContentHash,
    deadline: Instant,
    documents: DocumentReader<'a>,
    history: &'a History,
    redactor: &'a Redactor,
}

impl<'a> Comparer<'a> {
    pub fn new(services: &'a Services, workspace: ContentHash, extent: Extent) -> Self {
        let deadline = Instant::now() + extent.reading_time;
        let documents = services.documents.until(deadline, None);
        Self { extent, workspace, deadline, documents, history: &services.history, redactor: &services.redactor }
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
        comparison.versions = [before, after].map(|node| Version::find(self.workspace, entries, node?.content()?));
        if change.sides().any(|side| side.node.size() > self.max_bytes_of(&side.path)) {
            comparison.notes.push(Phrase::new("note-large"));
            comparison.is_cut =
                self.extent.is_brief() && change.sides().all(|side| side.node.size() <= MAX_WRITE_BYTES);
            return comparison;
        }
        let Some([old, new]) = read() else {
            comparison.versions = Default::default();
            comparison.notes.push(Phrase::new("note-not-saved"));
            return comparison;
        };
        for (version, bytes) in comparison.versions.iter_mut().zip([&old, &new]) {
            if let Some(version) = version {
                version.is_picture = is_picture(bytes);
            }
        }
        if comparison.has_picture() {
            return comparison;
        }
        let is_document = [&old, &new].map(|bytes| Container::of(bytes).is_some());
        if is_document == [true, true] {
            self.compare_documents(&old, &new, &mut comparison);
            return comparison;
        }
        let [old_charset, new_charset] = [before, after].map(|node| named_encoding(self.history, entries, node?));
        match (self.decode(&old, old_charset), self.decode(&new, new_charset)) {
            (Ok(old), Ok(new)) => {
                comparison.is_plain_text = is_document == [false, false];
                self.compare_texts(&old, &new, &mut comparison);
                if comparison.says_nothing() {
                    let is_update = before.is_some() && after.is_some();
                    comparison.notes.push(Phrase::new(if is_update { "note-same-text" } else { "note-empty" }));
                }
            }
            (Err(reason), _) | (_, Err(reason)) => self.note_unread(reason, &mut comparison),
        }
        comparison
    }

    /// Ordinary photographs and documents are larger than any text that is worth showing among others.
    fn max_bytes_of(&self, path: &str) -> u64 {
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_often_large = is_document_extension(extension) || versions::is_picture_extension(extension);
        if is_often_large && Instant::now() < self.deadline { MAX_WRITE_BYTES } else { self.extent.file_bytes }
    }

    fn note_unread(&self, reason: Phrase, comparison: &mut Comparison) {
        comparison.notes.push(reason);
        comparison.is_cut |= self.extent.is_brief() && Instant::now() >= self.deadline;
    }

    fn compare_documents(&self, old: &[u8], new: &[u8], comparison: &mut Comparison) {
        let changes = match self.documents.compare(old, new, self.extent.cells) {
            Ok(changes) => changes,
            Err(DocumentError::OutOfTime) => return self.note_unread(unread(&DocumentError::OutOfTime), comparison),
            // Two versions may be too much for one reader, and their texts can still be compared.
            Err(_) => Default::default(),
        };
        comparison.losses = changes.losses;
        if let Some(workbook) = changes.workbook {
            let deadline = Instant::now() + MARKING_TIME;
            let diff = |sheet| SheetDiff::new(sheet, self.redactor, self.extent.line_chars, deadline);
            comparison.sheets = workbook.sheets.into_iter().map(diff).collect();
            comparison.is_cut = comparison.sheets.iter().any(SheetDiff::is_cut);
            let [old, new] = workbook.other_texts.map(|text| Decoded { text, ..Decoded::default() });
            self.compare_texts(&old, &new, comparison);
        } else {
            match (self.decode(old, None), self.decode(new, None)) {
                (Ok(old), Ok(new)) => self.compare_texts(&old, &new, comparison),
                (Err(reason), _) | (_, Err(reason)) => self.note_unread(reason, comparison),
            }
        }
        if comparison.says_nothing() {
            comparison.notes.push(Phrase::new(if changes.is_thorough {
                "note-nothing-lost"
            } else {
                "note-same-text"
            }));
        }
    }

    pub fn decode(&self, bytes: &[u8], charset: Option<Charset>) -> Result<Decoded, Phrase> {
        if let Some(container) = Container::of(bytes) {
            return match self.documents.document(Cursor::new(bytes), bytes.len() as u64, container) {
                Ok(document) => Ok(Decoded { text: document.text, ..Decoded::default() }),
                Err(error) => Err(unread(&error)),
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

    fn compare_texts(&self, old: &Decoded, new: &Decoded, comparison: &mut Comparison) {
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
        let diff = Diff::shown_as([&old_text, &new_text], [&old_shown, &new_shown], CONTEXT_LINES);
        comparison.add_diff(&diff, self.redactor, self.extent);
    }
}

impl Comparison {
    pub fn of_note(id: &'static str) -> Self {
        Self { notes: vec![Phrase::new(id)], ..Self::default() }
    }

    /// The versions that there are, each with the id of its label.
    pub fn labelled_versions(&self) -> Vec<(&'static str, &Version)> {
        let labelled = ["version-before", "version-after"].into_iter().zip(&self.versions);
        labelled.filter_map(|(label, version)| Some((label, version.as_ref()?))).collect()
    }

    pub fn has_picture(&self) -> bool {
        self.versions.iter().flatten().any(|version| version.is_picture)
    }

    fn says_nothing(&self) -> bool {
        self.notes.is_empty() && self.losses.is_empty() && self.sheets.is_empty() && self.lines.is_empty()
    }

    /// Every line of `diff` must end with a newline.
    fn add_diff(&mut self, diff: &Diff<'_>, redactor: &Redactor, extent: Extent) {
        self.additions = diff.count(LineChange::Added);
        self.deletions = diff.count(LineChange::Removed);
        let all_lines: String = diff.hunks().flatten().map(|line| line.text).collect();
        let mut masked_lines = redactor.mask_lines(&all_lines);
        let deadline = Instant::now() + MARKING_TIME;
        for hunk in diff.hunks() {
            if self.lines.len() >= extent.lines {
                self.is_cut = true;
                return;
            }
            if !self.lines.is_empty() {
                self.add_line(LineKind::Gap, 0, MarkedLine::plain("", 0), extent);
            }
            let lines: Vec<_> = hunk.zip(&mut masked_lines).collect();
            let is_same = |line: &diff::DiffLine<'_>| line.change == LineChange::Same;
            for run in lines.chunk_by(|(left, _), (right, _)| is_same(left) == is_same(right)) {
                self.add_run(run, extent, deadline);
            }
        }
    }

    /// Adds some unchanged lines, or some removed lines and those that take their place. Each has its masked text.
    fn add_run(&mut self, run: &[(diff::DiffLine<'_>, String)], extent: Extent, deadline: Instant) {
        let with = |change| run.iter().filter(move |(line, _)| line.change == change).take(extent.lines + 1);
        for (line, text) in with(LineChange::Same) {
            self.add_line(LineKind::Same, line.new_number, MarkedLine::plain(text, extent.line_chars), extent);
        }
        let [old, new] = [LineChange::Removed, LineChange::Added]
            .map(|change| Vec::from_iter(with(change).map(|(_, text)| text.as_str())));
        let [old, new] = mark_changes([&old, &new], extent.line_chars, deadline);
        for ((line, _), text) in with(LineChange::Removed).zip(old) {
            self.add_line(LineKind::Removed, line.old_number, text, extent);
        }
        for ((line, _), text) in with(LineChange::Added).zip(new) {
            self.add_line(LineKind::Added, line.new_number, text, extent);
        }
    }

    fn add_line(&mut self, kind: LineKind, number: usize, text: MarkedLine, extent: Extent) {
        if self.lines.len() >= extent.lines {
            self.is_cut = true;
        } else {
            self.is_cut |= text.is_cut;
            self.lines.push(DiffLine { kind, number, text });
        }
    }
}

fn unread(error: &DocumentError) -> Phrase {
    Phrase::new("note-unread-document").with("code", error.code().as_str())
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
