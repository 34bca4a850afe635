//! Reading the source files under a path, and parsing those whose bytes have not been seen.

use std::{
    borrow::Cow,
    cmp::Reverse,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::{Condvar, Mutex, RwLock};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::{
    Coverage,
    coverage::{MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES},
    extract::extract,
    facts::Facts,
    graph::LinkCache,
    languages::Language,
};
use crate::{
    error_code::Coded,
    hash::ContentHash,
    parallel,
    workspace::{FileError, WalkOptions, Workspace, WorkspacePath},
};

/// A syntax tree takes some fifty times its source, so only this much source is being parsed at any moment.
const MAX_PARSING_BYTES: usize = 2 * MAX_FILE_BYTES as usize;

/// A smaller file is parsed whole, which serves every later call too.
const MIN_NARROWED_BYTES: usize = 16 * 1024;

/// Facts, or why there are none.
type Parsed = Result<Arc<Facts>, &'static str>;

/// One workspace's memory of what it has parsed.
#[derive(Default)]
pub struct Index {
    files: RwLock<FxHashMap<WorkspacePath, Arc<Version>>>,
    pub(super) links: Mutex<Option<LinkCache>>,
}

struct Version {
    hash: u128,
    /// Two calls that need it at once share one parse.
    parsed: OnceLock<Parsed>,
    /// Until it is parsed whole: the last lookup's sites, and the facts that hold for them.
    narrowed: Mutex<Option<(Vec<usize>, Arc<Facts>)>>,
}

/// The sorted offsets in a file at which the wanted definitions could stand.
type Focus<'a> = &'a (dyn Fn(&Source<'_>) -> Vec<usize> + Sync);

/// One call's use of an index.
#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    pub workspace: &'a Workspace,
    pub index: &'a Index,
    pub deadline: Instant,
    /// With one, the facts of a large file may lack everything else.
    pub focus: Option<Focus<'a>>,
}

/// A source file as it is right now.
pub struct Source<'a> {
    pub path: &'a WorkspacePath,
    pub language: &'static Language,
    bytes: &'a [u8],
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

pub struct Scan<R> {
    /// Every file in path order, with the visitor's result for those that were wanted and parsed.
    pub files: Vec<(WorkspacePath, Option<R>)>,
    pub coverage: Coverage,
}

enum Outcome<R> {
    Passed,
    /// With its size.
    Unparsed(usize),
    Skipped(&'static str),
    Visited(Arc<Facts>, R),
}

impl Analysis<'_> {
    /// Visits the source files under `start` that are wanted.
    pub(super) fn scan<R: Send + Sync>(
        &self,
        start: &WorkspacePath,
        is_wanted: impl Fn(&Source<'_>) -> bool + Sync,
        visit: impl Fn(&Source<'_>, &Arc<Facts>) -> R + Sync,
    ) -> Result<Scan<R>, FileError> {
        let mut walk =
            self.workspace.walk(start, WalkOptions { deadline: Some(self.deadline), ..WalkOptions::default() })?;
        let (seen, read, bytes) = (&AtomicUsize::new(0), &AtomicUsize::new(0), &AtomicU64::new(0));
        let (is_wanted, visit) = (&is_wanted, &visit);
        let new_visitor = || {
            let mut buffer = Vec::new();
            move |entry: crate::workspace::Entry| {
                seen.fetch_add(1, Relaxed);
                let outcome = Language::of(entry.path.as_str()).map_or(Outcome::Passed, |language| {
                    if let Err(error) = entry.read(MAX_FILE_BYTES, &mut buffer) {
                        return Outcome::Skipped(error.code().as_str());
                    }
                    read.fetch_add(1, Relaxed);
                    bytes.fetch_add(buffer.len() as u64, Relaxed);
                    let source = Source { path: &entry.path, language, bytes: &buffer };
                    match is_wanted(&source).then(|| self.version(&source).parsed.get().cloned()) {
                        None => Outcome::Passed,
                        Some(None) => Outcome::Unparsed(buffer.len()),
                        Some(Some(parsed)) => Outcome::of(parsed, |facts| visit(&source, facts)),
                    }
                });
                Some((entry.path, outcome))
            }
        };
        let is_spent = || seen.load(Relaxed) >= MAX_FILES || bytes.load(Relaxed) >= MAX_TOTAL_BYTES;
        let mut files = walk.visit_files(new_visitor, || is_spent() || Instant::now() >= self.deadline);
        self.parse_the_rest(&mut files, visit);

        let mut coverage = Coverage::default();
        (coverage.inventory_files, coverage.analyzed_files) = (files.len(), read.load(Relaxed));
        (coverage.scanned_bytes, coverage.ignored_entries) = (bytes.load(Relaxed), walk.passed.ignored);
        let is_late = files.iter().any(|(_, outcome)| matches!(outcome, Outcome::Unparsed(_)));
        coverage.truncated = is_late || !walk.is_finished() || !walk.passed.unreadable.is_empty();
        if !walk.passed.unreadable.is_empty() {
            coverage.warn(format!("{} folders or names could not be read.", walk.passed.unreadable.len()));
        }
        if is_spent() && !walk.is_finished() {
            coverage.warn("The budget of files or bytes is spent; narrow the call with `path`.");
        } else if is_late || !walk.is_finished() {
            coverage.warn("Time ran short. What was parsed is kept, so call again for the rest.");
        } else if start.as_str().is_empty() {
            self.index.files.write().retain(|path, _| files.binary_search_by(|(known, _)| known.cmp(path)).is_ok());
        }
        let settle = |(path, outcome): (WorkspacePath, Outcome<R>)| {
            match &outcome {
                Outcome::Skipped(reason) => coverage.skip(path.as_str(), reason),
                Outcome::Visited(facts, _) => coverage.count(path.as_str(), facts),
                Outcome::Passed | Outcome::Unparsed(_) => {}
            }
            (path, if let Outcome::Visited(_, result) = outcome { Some(result) } else { None })
        };
        Ok(Scan { files: files.into_iter().map(settle).collect(), coverage })
    }

    /// The largest first, so that no thread is left alone with one at the end.
    fn parse_the_rest<R: Send + Sync>(
        &self,
        files: &mut [(WorkspacePath, Outcome<R>)],
        visit: &(impl Fn(&Source<'_>, &Arc<Facts>) -> R + Sync),
    ) {
        let size = |index: usize| {
            if let Outcome::Unparsed(bytes) = files[index].1 { Some((Reverse(bytes), index)) } else { None }
        };
        let mut waiting: Vec<_> = (0..files.len()).filter_map(size).collect();
        waiting.sort_unstable();
        let outcomes = parallel::map(&waiting, |(Reverse(bytes), index)| match Instant::now() < self.deadline {
            true => self.outcome(&files[*index].0, visit),
            false => Outcome::Unparsed(*bytes),
        });
        waiting.iter().zip(outcomes).for_each(|((_, index), outcome)| files[*index].1 = outcome);
    }

    /// Visits one file, if it is source that can be parsed.
    pub(super) fn examine<R>(
        &self,
        path: &WorkspacePath,
        visit: impl FnOnce(&Source<'_>, &Arc<Facts>) -> R,
    ) -> Option<R> {
        if let Outcome::Visited(_, result) = self.outcome(path, visit) { Some(result) } else { None }
    }

    fn outcome<R>(&self, path: &WorkspacePath, visit: impl FnOnce(&Source<'_>, &Arc<Facts>) -> R) -> Outcome<R> {
        let Some(language) = Language::of(path.as_str()) else { return Outcome::Passed };
        match self.workspace.read(path, MAX_FILE_BYTES) {
            Err(error) => Outcome::Skipped(error.code().as_str()),
            Ok(file) => {
                let source = Source { path, language, bytes: &file.bytes };
                Outcome::of(self.facts(&source), |facts| visit(&source, facts))
            }
        }
    }

    pub(super) fn facts(&self, source: &Source<'_>) -> Parsed {
        let version = self.version(source);
        let is_worth_narrowing = version.parsed.get().is_none() && source.bytes.len() >= MIN_NARROWED_BYTES;
        if let Some(sites) = self.focus.filter(|_| is_worth_narrowing).map(|focus| focus(source)) {
            let mut narrowed = version.narrowed.lock();
            if narrowed.as_ref().is_none_or(|(known, _)| *known != sites) {
                *narrowed = parse_narrowed(source, &sites).map(|facts| (sites, facts));
            }
            if let Some((_, facts)) = &*narrowed {
                return Ok(facts.clone());
            }
        }
        version.narrowed.lock().take();
        version.parsed.get_or_init(|| parse(source)).clone()
    }

    fn version(&self, source: &Source<'_>) -> Arc<Version> {
        let hash = xxh3_128(source.bytes);
        let known = self.index.files.read().get(source.path).filter(|known| known.hash == hash).cloned();
        known.unwrap_or_else(|| {
            let fresh = Arc::new(Version { hash, parsed: OnceLock::new(), narrowed: Mutex::default() });
            self.index.files.write().insert(source.path.clone(), fresh.clone());
            fresh
        })
    }
}

impl<R> Outcome<R> {
    fn of(parsed: Parsed, visit: impl FnOnce(&Arc<Facts>) -> R) -> Self {
        parsed.map_or_else(Self::Skipped, |facts| {
            let result = visit(&facts);
            Self::Visited(facts, result)
        })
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

/// `None` at any sign of trouble, which the whole parse then reports.
fn parse_narrowed(source: &Source<'_>, sites: &[usize]) -> Option<Arc<Facts>> {
    let (text, _, has_foreign_bytes) = encoding_rs::UTF_8.decode(source.bytes);
    let narrowed = (source.language.narrow)(&text, sites).filter(|_| !has_foreign_bytes)?;
    let syntax = (source.language.syntax)(source.path.as_str(), &text).ok()?;
    let _room = ParsingRoom::take(source.bytes.len());
    extract(syntax, &narrowed).ok().filter(|facts| !facts.has_syntax_errors).map(Arc::new)
}

struct ParsingRoom(usize);

static PARSING: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

impl ParsingRoom {
    fn take(bytes: usize) -> Self {
        let mut taken = PARSING.0.lock();
        PARSING.1.wait_while(&mut taken, |taken| *taken + bytes > MAX_PARSING_BYTES);
        *taken += bytes;
        Self(bytes)
    }
}

impl Drop for ParsingRoom {
    fn drop(&mut self) {
        *PARSING.0.lock() -= self.0;
        PARSING.1.notify_all();
    }
}
