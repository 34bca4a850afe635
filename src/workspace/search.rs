//! Searching file contents with ripgrep's engine, and file names.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::{File, Metadata},
    io::{self, Read},
    sync::atomic::{AtomicUsize, Ordering},
    time::Instant,
};

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use unicode_normalization::UnicodeNormalization;

use super::{
    FileError, MAX_READ_BYTES, Workspace, WorkspacePath,
    lines::{Hashing, decoding},
    walk::Walk,
};
use crate::{
    hash::{ContentHash, Hasher},
    text::{self, Text, TextError},
};

/// A larger file is searched as a stream.
const MAX_BUFFERED_BYTES: u64 = 2 * 1024 * 1024;
/// A line has to fit in memory to be searched.
const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;
/// For a page further in than this, matches are counted first and only the page's files are read again.
const MAX_KEPT_MATCHES: usize = 1000;

pub struct Pattern {
    matcher: RegexMatcher,
    is_regex: bool,
}

impl Pattern {
    pub fn new(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, FileError> {
        if query.contains('\n') {
            return Err(FileError::InvalidPattern(
                "a query matches within one line, so it cannot hold a newline".into(),
            ));
        }
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(!is_regex).case_insensitive(!case_sensitive).multi_line(true);
        builder.line_terminator(Some(b'\n')).size_limit(16 << 20).dfa_size_limit(16 << 20);
        if is_regex {
            builder.crlf(true);
        }
        let matcher = builder.build(query).map_err(|error| FileError::InvalidPattern(error.to_string()))?;
        Ok(Self { matcher, is_regex })
    }

    /// Paths are matched in their composed form, with `/`.
    pub fn for_paths(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, FileError> {
        let query: String = query.nfc().collect();
        Self::new(&if cfg!(windows) && !is_regex { query.replace('\\', "/") } else { query }, is_regex, case_sensitive)
    }

    pub fn matches_path(&self, path: &WorkspacePath) -> bool {
        self.matcher.is_match(path.as_str().nfc().collect::<String>().as_bytes()).unwrap_or(false)
    }
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub pattern: &'a Pattern,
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
    pub text: String,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

#[derive(Default)]
pub struct Found {
    pub matches: Vec<LineMatch>,
    /// Of the very bytes that were searched.
    pub hashes: BTreeMap<WorkspacePath, ContentHash>,
    pub binary_files: usize,
    /// Files that may be text but could not be searched.
    pub unreadable: Vec<(WorkspacePath, FileError)>,
}

struct FileMatches {
    count: usize,
    kept: Vec<LineMatch>,
    sha256: Option<ContentHash>,
}

impl Workspace {
    /// Up to `request.count` matching lines, from `request.offset` on, in path order and then line order.
    pub fn search(&self, walk: &mut Walk<'_>, request: Request<'_>) -> Found {
        let needed = request.offset.saturating_add(request.count);
        let keeps_all = needed <= MAX_KEPT_MATCHES;
        let total = AtomicUsize::new(0);
        let new_visitor = || {
            let (mut engine, total) = (Engine::new(request), &total);
            move |entry: super::walk::Entry| {
                let keep = if keeps_all { 0..needed } else { 0..0 };
                let result = entry.open(MAX_READ_BYTES).and_then(|file| engine.search(&entry.path, file, keep, needed));
                match &result {
                    Ok(found) if found.count == 0 => return None,
                    Ok(found) => drop(total.fetch_add(found.count, Ordering::Relaxed)),
                    Err(_) => {}
                }
                Some((entry.path, result))
            }
        };
        let enough = || total.load(Ordering::Relaxed) >= needed || Instant::now() >= request.deadline;

        let mut found = Found::default();
        let mut seen = 0;
        for (path, mut result) in walk.visit_files(new_visitor, enough) {
            if seen >= needed {
                break;
            }
            let wanted = request.offset.saturating_sub(seen)..needed - seen;
            if let Ok(file) = &mut result {
                seen += file.count;
                if keeps_all {
                    file.kept.truncate(wanted.end);
                    file.kept.drain(..wanted.start.min(file.kept.len()));
                } else if wanted.start < file.count {
                    let search = |file| Engine::new(request).search(&path, file, wanted.clone(), wanted.end);
                    result = self.open_file(&path, MAX_READ_BYTES).and_then(search);
                }
            }
            match result {
                Ok(file) => {
                    if let Some(hash) = file.sha256
                        && !file.kept.is_empty()
                    {
                        found.hashes.insert(path, hash);
                    }
                    found.matches.extend(file.kept);
                }
                Err(FileError::Text(error)) if error.problem == TextError::BinaryFile => found.binary_files += 1,
                Err(error) => found.unreadable.push((path, error)),
            }
        }
        found
    }
}

/// One thread's searcher and buffer.
struct Engine<'a> {
    request: Request<'a>,
    /// A clone has a cache of its own, which spares the threads a lock.
    matcher: RegexMatcher,
    searcher: Searcher,
    buffer: Vec<u8>,
}

impl<'a> Engine<'a> {
    fn new(request: Request<'a>) -> Self {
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
    fn search(
        &mut self,
        path: &WorkspacePath,
        (file, metadata): (File, Metadata),
        keep: std::ops::Range<usize>,
        most: usize,
    ) -> Result<FileMatches, FileError> {
        let (request, failed) = (self.request, FileError::io(path.as_str()));
        let mut sink = Collector {
            request,
            matcher: &self.matcher,
            path,
            keep,
            most,
            count: 0,
            kept: Vec::new(),
            recent: VecDeque::new(),
        };
        let wants_hash = |sink: &Collector<'_>| request.with_hashes && !sink.kept.is_empty();
        let sha256 = if metadata.len() <= MAX_BUFFERED_BYTES {
            super::read_whole(file, &metadata, &mut self.buffer).map_err(&failed)?;
            let text = Text::decode(&self.buffer, None).map_err(FileError::text(path.as_str()))?;
            self.searcher.search_slice(&self.matcher, text.content.as_bytes(), &mut sink).map_err(&failed)?;
            wants_hash(&sink).then(|| ContentHash::of(&self.buffer))
        } else {
            let mut hasher = Hasher::default();
            let file = Until(file, request.deadline);
            let file: Box<dyn Read> =
                if request.with_hashes { Box::new(Hashing(file, &mut hasher)) } else { Box::new(file) };
            let mut text = decoding(file, metadata.len(), None);
            self.searcher.search_reader(&self.matcher, &mut text, &mut sink).map_err(&failed)?;
            if wants_hash(&sink) {
                io::copy(&mut text, &mut io::sink()).map_err(&failed)?;
            }
            drop(text);
            wants_hash(&sink).then(|| hasher.finish())
        };
        Ok(FileMatches { count: sink.count.min(most), kept: sink.kept, sha256 })
    }
}

/// Fails once the deadline has passed, so that a slow pattern on a huge file cannot outlast its call.
struct Until(File, Instant);

impl Read for Until {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() >= self.1 { Err(io::ErrorKind::TimedOut.into()) } else { self.0.read(buffer) }
    }
}

struct Collector<'a> {
    request: Request<'a>,
    matcher: &'a RegexMatcher,
    path: &'a WorkspacePath,
    keep: std::ops::Range<usize>,
    most: usize,
    count: usize,
    kept: Vec<LineMatch>,
    /// The lines just passed, for the context of the next match.
    recent: VecDeque<String>,
}

impl Collector<'_> {
    /// Notes a line as context, and says whether the search has to go on.
    fn pass(&mut self, bytes: &[u8]) -> bool {
        let context_lines = self.request.context_lines;
        if context_lines > 0 && !self.keep.is_empty() {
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
        self.count < self.most || self.kept.last().is_some_and(|last| last.after.len() < self.request.context_lines)
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let kept = self.keep.contains(&self.count).then(|| LineMatch {
            path: self.path.clone(),
            line: found.line_number().unwrap_or_default(),
            text: excerpt(
                found.bytes(),
                self.matcher.find(found.bytes()).ok().flatten().map_or(0, |at| at.start()),
                self.request.line_chars,
            ),
            before: self.recent.iter().cloned().collect(),
            after: Vec::new(),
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

/// A line without its ending, or of a long one the part round byte `focus`.
fn excerpt(line: &[u8], focus: usize, chars: usize) -> String {
    // This much of a long line is shown before its match.
    let lead_chars = chars.div_ceil(5);
    let line = String::from_utf8_lossy(line);
    let line = text::split_ending(&line).0;
    let start = text::first_chars(line, chars);
    if start.len() == line.len() || focus < text::first_chars(line, chars - lead_chars).len() {
        return start.to_owned();
    }
    let lead = line[..line.floor_char_boundary(focus)].char_indices().rev().nth(lead_chars - 1);
    text::first_chars(&line[lead.map_or(0, |(at, _)| at)..], chars).to_owned()
}
