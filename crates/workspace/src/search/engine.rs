//! Searching the lines of one file.

use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use onputer_base::error_code::ErrorCode;
use onputer_base::hash::{ContentHash, Hasher};
use onputer_base::text::{self, Charset, Container, Parts, SAMPLE_BYTES, Text, TextError};
use serde::Serialize;

use super::pattern::Pattern;
use crate::lines::{Hashing, decoding};
use crate::{FileError, WorkspacePath, read_whole};

/// A larger file is searched as a stream.
const MAX_BUFFERED_BYTES: u64 = 2 * 1024 * 1024;
/// A line has to fit in memory to be searched.
const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

/// How a search gets the text of a document, which this crate cannot read.
pub trait Extract: Sync {
    /// Gives the text of the document that is in the first `bytes` bytes of a file.
    fn extract(&self, file: &File, bytes: u64, container: Container) -> Result<Extracted, ErrorCode>;
}

pub struct Extracted {
    /// The hash of the file's bytes.
    pub sha256: ContentHash,
    pub text: String,
    pub parts: Arc<dyn AsRef<Parts>>,
    /// Why some of the document is not in the text.
    pub gap: Option<ErrorCode>,
}

#[derive(Clone, Copy)]
pub struct SearchRequest<'a> {
    pub pattern: &'a Pattern,
    pub documents: &'a dyn Extract,
    /// The encoding that the caller named. It holds for every file that has no byte-order mark.
    pub charset: Option<Charset>,
    /// Whether even a file that looks binary is searched.
    pub searches_binary_files: bool,
    pub context_lines: usize,
    /// How much of a line is kept.
    pub line_chars: usize,
    pub with_hashes: bool,
    pub offset: usize,
    pub count: usize,
    pub deadline: Instant,
}

pub struct LineMatch {
    pub path: WorkspacePath,
    pub line: u64,
    /// In a document: its page, slide or sheet, and its row.
    pub part: Option<String>,
    pub row: Option<usize>,
    pub text: Excerpt,
    pub before: Vec<Excerpt>,
    pub after: Vec<Excerpt>,
}

/// A line without its ending, or a part of a long line. It is serialized as its text.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Excerpt {
    pub text: String,
    #[serde(skip)]
    pub is_start_cut: bool,
    #[serde(skip)]
    pub is_end_cut: bool,
}

#[derive(Default)]
pub struct FileMatches {
    pub count: usize,
    pub kept: Vec<LineMatch>,
    pub sha256: Option<ContentHash>,
    /// Whether the file's encoding is unknown, so that only its ASCII was sure to be seen.
    pub is_undecoded: bool,
    /// Why there may be matches that were not found.
    pub gap: Option<ErrorCode>,
}

impl FileMatches {
    /// Whether there is nothing to say of the file.
    pub fn is_blank(&self) -> bool {
        self.count == 0 && self.gap.is_none()
    }
}

#[derive(Clone, Copy)]
enum Decoding {
    /// A byte that does not fit is an error.
    Exact(Option<Charset>),
    Lossy(Charset),
}

/// One file, and which of its matches are wanted.
struct FileSearch<'a> {
    path: &'a WorkspacePath,
    file: File,
    bytes: u64,
    keep: Range<usize>,
    most: usize,
}

/// One thread's searcher and buffer.
pub struct Engine<'a> {
    request: SearchRequest<'a>,
    /// Each thread has a clone of the matcher. A clone has a cache of its own, which spares the threads a lock.
    matcher: RegexMatcher,
    searcher: Searcher,
    buffer: Vec<u8>,
}

impl<'a> Engine<'a> {
    pub fn new(request: SearchRequest<'a>) -> Self {
        let terminator = if request.pattern.is_regex { LineTerminator::crlf() } else { LineTerminator::byte(b'\n') };
        let searcher = SearcherBuilder::new()
            .line_terminator(terminator)
            .bom_sniffing(false)
            .before_context(request.context_lines)
            .after_context(request.context_lines)
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        Self { request, matcher: request.pattern.matcher.clone(), searcher, buffer: Vec::new() }
    }

    /// Counts matching lines up to `most`, and keeps those whose place among them is in `keep`.
    pub fn search(
        &mut self,
        path: &WorkspacePath,
        (file, metadata): (File, Metadata),
        keep: Range<usize>,
        most: usize,
    ) -> Result<FileMatches, FileError> {
        let failed = FileError::io(path.as_str());
        if metadata.len() <= MAX_BUFFERED_BYTES {
            read_whole(&file, &metadata, &mut self.buffer).map_err(&failed)?;
        } else {
            self.buffer.clear();
            (&file).take(SAMPLE_BYTES as u64).read_to_end(&mut self.buffer).map_err(&failed)?;
        }
        let job = FileSearch { path, file, bytes: metadata.len(), keep, most };
        let Some(container) = Container::of(&self.buffer) else { return self.in_plain_file(&job) };
        match self.request.documents.extract(&job.file, job.bytes, container) {
            Ok(document) => self.in_document(&job, document).map_err(failed),
            // An old Word file, for one, holds its text as UTF-16.
            Err(ErrorCode::UnsupportedFormat)
                if self.request.searches_binary_files && self.request.charset.is_some() =>
            {
                self.in_plain_file(&job)
            }
            Err(reason) => Ok(FileMatches { gap: Some(reason), ..FileMatches::default() }),
        }
    }

    fn in_document(&mut self, job: &FileSearch<'_>, document: Extracted) -> io::Result<FileMatches> {
        let mut sink = Collector::new(self.request, &self.matcher, job);
        self.searcher.search_slice(&self.matcher, document.text.as_bytes(), &mut sink)?;
        let parts = (*document.parts).as_ref();
        for found in &mut sink.kept {
            found.part = parts.part_at(found.line as usize).map(ToString::to_string);
            found.row = parts.row_at(found.line as usize);
        }
        let sha256 = if sink.wants_hash() { Some(document.sha256) } else { None };
        Ok(FileMatches { gap: document.gap, ..sink.finish(sha256) })
    }

    fn in_plain_file(&mut self, job: &FileSearch<'_>) -> Result<FileMatches, FileError> {
        let SearchRequest { charset, searches_binary_files, pattern, .. } = self.request;
        match self.pass(job, Decoding::Exact(charset)) {
            Err(FileError::Text(_)) => {}
            result => return result,
        }
        if !searches_binary_files {
            if text::looks_binary(&self.buffer) {
                return Err(FileError::text(job.path.as_str())(TextError::BinaryFile));
            }
            // In a wrong encoding, lines would come out as other letters. In UTF-8, what is wrong becomes U+FFFD.
            if charset.is_some() {
                return Ok(FileMatches { gap: Some(ErrorCode::InvalidEncoding), ..FileMatches::default() });
            }
        }
        let gap = if pattern.is_ascii { None } else { Some(ErrorCode::InvalidEncoding) };
        Ok(FileMatches { is_undecoded: true, gap, ..self.pass(job, Decoding::Lossy(charset.unwrap_or_default()))? })
    }

    fn pass(&mut self, job: &FileSearch<'_>, how: Decoding) -> Result<FileMatches, FileError> {
        let (request, failed) = (self.request, FileError::io(job.path.as_str()));
        let mut sink = Collector::new(request, &self.matcher, job);
        let sha256 = if job.bytes <= MAX_BUFFERED_BYTES {
            let searched = match how {
                Decoding::Exact(charset) => {
                    let text = Text::decode(&self.buffer, charset).map_err(FileError::text(job.path.as_str()))?;
                    self.searcher.search_slice(&self.matcher, text.in_lines().content.as_bytes(), &mut sink)
                }
                Decoding::Lossy(charset) => {
                    self.searcher.search_reader(&self.matcher, charset.lossy_reader(&self.buffer[..]), &mut sink)
                }
            };
            searched.map_err(&failed)?;
            sink.wants_hash().then(|| ContentHash::of(&self.buffer))
        } else {
            let mut hasher = Hasher::default();
            (&job.file).rewind().map_err(&failed)?;
            let file = DeadlineReader(&job.file, request.deadline);
            let file: Box<dyn Read> =
                if request.with_hashes { Box::new(Hashing(file, &mut hasher)) } else { Box::new(file) };
            let mut text: Box<dyn Read> = match how {
                Decoding::Exact(charset) => Box::new(decoding(file, job.bytes, charset)),
                Decoding::Lossy(charset) => Box::new(charset.lossy_reader(file.take(job.bytes))),
            };
            self.searcher.search_reader(&self.matcher, &mut text, &mut sink).map_err(&failed)?;
            if sink.wants_hash() {
                io::copy(&mut text, &mut io::sink()).map_err(&failed)?;
            }
            drop(text);
            sink.wants_hash().then(|| hasher.finish())
        };
        Ok(sink.finish(sha256))
    }
}

/// Fails once the deadline has passed, so that a slow pattern on a huge file cannot outlast its call.
struct DeadlineReader<'a>(&'a File, Instant);

impl Read for DeadlineReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() >= self.1 { Err(io::ErrorKind::TimedOut.into()) } else { self.0.read(buffer) }
    }
}

struct Collector<'a> {
    request: SearchRequest<'a>,
    matcher: &'a RegexMatcher,
    job: &'a FileSearch<'a>,
    count: usize,
    kept: Vec<LineMatch>,
    /// The lines just passed, for the context of the next match.
    recent: VecDeque<Excerpt>,
}

impl<'a> Collector<'a> {
    fn new(request: SearchRequest<'a>, matcher: &'a RegexMatcher, job: &'a FileSearch<'a>) -> Self {
        Self { request, matcher, job, count: 0, kept: Vec::new(), recent: VecDeque::new() }
    }

    fn wants_hash(&self) -> bool {
        self.request.with_hashes && !self.kept.is_empty()
    }

    fn finish(self, sha256: Option<ContentHash>) -> FileMatches {
        FileMatches { count: self.count.min(self.job.most), kept: self.kept, sha256, ..FileMatches::default() }
    }

    /// Notes a line as context, and says whether the search has to go on.
    fn pass(&mut self, bytes: &[u8]) -> bool {
        let context_lines = self.request.context_lines;
        if context_lines > 0 && !self.job.keep.is_empty() {
            let line = excerpt(bytes, 0, self.request.line_chars);
            for open in self.kept.iter_mut().rev().take_while(|kept| kept.after.len() < context_lines) {
                open.after.push(line.clone());
            }
            self.recent.push_back(line);
            self.recent.drain(..self.recent.len().saturating_sub(context_lines));
        }
        self.must_go_on()
    }

    fn must_go_on(&self) -> bool {
        self.count < self.job.most || self.kept.last().is_some_and(|last| last.after.len() < self.request.context_lines)
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let kept = self.job.keep.contains(&self.count).then(|| {
            let focus = self.matcher.find(found.bytes()).ok().flatten().map_or(0, |at| at.start());
            LineMatch {
                path: self.job.path.clone(),
                line: found.line_number().unwrap_or_default(),
                part: None,
                row: None,
                text: excerpt(found.bytes(), focus, self.request.line_chars),
                before: self.recent.iter().cloned().collect(),
                after: Vec::new(),
            }
        });
        self.pass(found.bytes());
        self.kept.extend(kept);
        self.count += 1;
        Ok(self.must_go_on())
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.pass(context.bytes()))
    }
}

/// Keeps at most `chars` characters of a line, from around the byte at `focus`.
fn excerpt(line: &[u8], focus: usize, chars: usize) -> Excerpt {
    // This much of a long line is shown before its match.
    let lead_chars = chars.div_ceil(5);
    let line = String::from_utf8_lossy(line);
    let line = text::split_ending(&line).0;
    let start = text::first_chars(line, chars);
    if start.len() == line.len() || focus < text::first_chars(line, chars - lead_chars).len() {
        return Excerpt { text: start.to_owned(), is_start_cut: false, is_end_cut: start.len() < line.len() };
    }
    let lead = line[..line.floor_char_boundary(focus)].char_indices().rev().nth(lead_chars - 1);
    let from = lead.map_or(0, |(at, _)| at);
    let kept = text::first_chars(&line[from..], chars);
    Excerpt { text: kept.to_owned(), is_start_cut: from > 0, is_end_cut: from + kept.len() < line.len() }
}
