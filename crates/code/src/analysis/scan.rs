//! Looking at the source files under a path: which of them have to be read, and which to be parsed.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Instant;

use onputer_base::error_code::Coded;
use onputer_base::parallel;
use onputer_workspace::{Entry, FileError, Stamp, Walk, WalkOptions, Workspace, WorkspacePath};

use super::coverage::{MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES};
use super::facts::Facts;
use super::index::Parsed;
use super::languages::Language;
use super::source::Source;
use super::{Coverage, Index};

/// One call's use of an index.
#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    pub workspace: &'a Workspace,
    pub index: &'a Index,
    /// Where indexes are saved.
    pub cache_folder: &'a Path,
    pub deadline: Instant,
}

pub struct Scan<R> {
    /// Every file in path order, with the visitor's result for those that were wanted and parsed.
    pub files: Vec<(WorkspacePath, Option<R>)>,
    pub coverage: Coverage,
}

enum Outcome<R> {
    /// The file is no source, or is not wanted.
    Unwanted,
    /// The file is wanted, and has this many bytes to parse.
    Unparsed(usize),
    Skipped(&'static str),
    Visited(Arc<Facts>, R),
}

/// The files and bytes that a scan has met so far, on all of its threads.
#[derive(Default)]
struct Budget {
    files: AtomicUsize,
    sources: AtomicUsize,
    source_bytes: AtomicU64,
}

impl Budget {
    fn count_source(&self, bytes: u64) {
        self.sources.fetch_add(1, Relaxed);
        self.source_bytes.fetch_add(bytes, Relaxed);
    }

    fn is_spent(&self) -> bool {
        self.files.load(Relaxed) >= MAX_FILES || self.source_bytes.load(Relaxed) >= MAX_TOTAL_BYTES
    }
}

/// A source file that a walk has found.
struct WalkedSource<'a> {
    entry: &'a Entry,
    language: &'static Language,
    /// The thread's buffer, to read the file into.
    buffer: &'a mut Vec<u8>,
    budget: &'a Budget,
}

impl Analysis<'_> {
    /// The facts of every source file under `start`. A file is not read if its stamp shows that it is unchanged.
    pub(super) fn scan_facts(&self, start: &WorkspacePath) -> Result<Scan<Arc<Facts>>, FileError> {
        let visit = |_: &Source<'_>, facts: &Arc<Facts>| facts.clone();
        self.walk_sources(start, visit, |file| {
            if let Some(known) = self.index.get(&file.entry.path)
                && let Some(parsed) = known.parsed.get()
                && known.is_current(|| file.entry.whole_stamp())
            {
                file.budget.count_source(known.size);
                return Outcome::of(parsed.clone(), Arc::clone);
            }
            self.read_and_visit(file, |_| true, visit)
        })
    }

    /// Reads the source files under `start`, and visits those whose text is wanted.
    /// Only these are parsed, so a search for a name costs about what a grep does.
    pub(super) fn scan<R: Send + Sync>(
        &self,
        start: &WorkspacePath,
        is_wanted: impl Fn(&Source<'_>) -> bool + Sync,
        visit: impl Fn(&Source<'_>, &Arc<Facts>) -> R + Sync,
    ) -> Result<Scan<R>, FileError> {
        self.walk_sources(start, &visit, |file| self.read_and_visit(file, &is_wanted, &visit))
    }

    /// Visits a wanted file if the index has its facts, and otherwise leaves it for `parse_the_rest`.
    fn read_and_visit<R>(
        &self,
        WalkedSource { entry, language, buffer, budget }: WalkedSource<'_>,
        is_wanted: impl Fn(&Source<'_>) -> bool,
        visit: impl Fn(&Source<'_>, &Arc<Facts>) -> R,
    ) -> Outcome<R> {
        let read_at = Stamp::now();
        let stamp = match entry.read(MAX_FILE_BYTES, buffer) {
            Ok(stamp) => stamp,
            Err(error) => return Outcome::Skipped(error.code().as_str()),
        };
        budget.count_source(buffer.len() as u64);
        let source = Source { path: &entry.path, language, bytes: buffer };
        if !is_wanted(&source) {
            return Outcome::Unwanted;
        }
        let version = self.index.version(source.path, source.bytes);
        self.index.note_stamp(source.path, &version, stamp.is_settled(read_at).then_some(stamp));
        match version.parsed.get() {
            Some(parsed) => Outcome::of(parsed.clone(), |facts| visit(&source, facts)),
            None => Outcome::Unparsed(source.bytes.len()),
        }
    }

    /// Gives each source file to `examine`, and then parses and visits those that it has left unparsed.
    fn walk_sources<R: Send + Sync>(
        &self,
        start: &WorkspacePath,
        visit: impl Fn(&Source<'_>, &Arc<Facts>) -> R + Sync,
        examine: impl Fn(WalkedSource<'_>) -> Outcome<R> + Sync,
    ) -> Result<Scan<R>, FileError> {
        let mut walk =
            Walk::new(self.workspace, start, WalkOptions { deadline: Some(self.deadline), ..WalkOptions::default() })?;
        self.index.begin_scan(self.workspace, self.cache_folder);
        let budget = &Budget::default();
        let mut files = walk.visit_files(
            Vec::new,
            |buffer, entry| {
                budget.files.fetch_add(1, Relaxed);
                let outcome = match Language::of(entry.path.as_str()) {
                    Some(language) => examine(WalkedSource { entry: &entry, language, buffer, budget }),
                    None => Outcome::Unwanted,
                };
                Some((entry.path, outcome))
            },
            || budget.is_spent() || Instant::now() >= self.deadline,
        );
        self.parse_the_rest(&mut files, visit);

        let mut coverage = Coverage::default();
        coverage.inventory_files = files.len();
        coverage.analyzed_files = budget.sources.load(Relaxed);
        coverage.scanned_bytes = budget.source_bytes.load(Relaxed);
        coverage.ignored_entries = walk.skipped.ignored;
        let is_late = files.iter().any(|(_, outcome)| matches!(outcome, Outcome::Unparsed(_)));
        coverage.truncated = is_late || !walk.is_finished() || !walk.skipped.unreadable.is_empty();
        if !walk.skipped.unreadable.is_empty() {
            coverage.warn(format!("{} folders or names could not be read.", walk.skipped.unreadable.len()));
        }
        if budget.is_spent() && !walk.is_finished() {
            coverage.warn("The budget of files or bytes is spent; narrow the call with `path`.");
        } else if is_late || !walk.is_finished() {
            coverage.warn("Time ran short. What was parsed is kept, so call again for the rest.");
        } else if start.as_str().is_empty() {
            self.index.keep_only(|path| files.binary_search_by(|(known, _)| known.cmp(path)).is_ok());
        }
        self.index.save(self.workspace, self.cache_folder);
        let mut results = Vec::with_capacity(files.len());
        for (path, outcome) in files {
            let result = match outcome {
                Outcome::Visited(facts, result) => {
                    coverage.count(path.as_str(), &facts);
                    Some(result)
                }
                Outcome::Skipped(reason) => {
                    coverage.skip(path.as_str(), reason);
                    None
                }
                Outcome::Unwanted | Outcome::Unparsed(_) => None,
            };
            results.push((path, result));
        }
        Ok(Scan { files: results, coverage })
    }

    /// The largest files are parsed first, so that no thread is left alone with one at the end.
    fn parse_the_rest<R: Send + Sync>(
        &self,
        files: &mut [(WorkspacePath, Outcome<R>)],
        visit: impl Fn(&Source<'_>, &Arc<Facts>) -> R + Sync,
    ) {
        let mut waiting = Vec::new();
        for (index, (_, outcome)) in files.iter().enumerate() {
            if let Outcome::Unparsed(bytes) = outcome {
                waiting.push((Reverse(*bytes), index));
            }
        }
        waiting.sort_unstable();
        let outcomes = parallel::map(&waiting, |(Reverse(bytes), index)| {
            if Instant::now() < self.deadline {
                self.outcome(&files[*index].0, &visit)
            } else {
                Outcome::Unparsed(*bytes)
            }
        });
        for ((_, index), outcome) in waiting.into_iter().zip(outcomes) {
            files[index].1 = outcome;
        }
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
        let Some(language) = Language::of(path.as_str()) else { return Outcome::Unwanted };
        match self.workspace.read_if_downloaded(path, MAX_FILE_BYTES) {
            Err(error) => Outcome::Skipped(error.code().as_str()),
            Ok(file) => {
                let source = Source { path, language, bytes: &file.bytes };
                Outcome::of(source.facts(self.index), |facts| visit(&source, facts))
            }
        }
    }
}

impl<R> Outcome<R> {
    fn of(parsed: Parsed, visit: impl FnOnce(&Arc<Facts>) -> R) -> Self {
        match parsed {
            Ok(facts) => {
                let result = visit(&facts);
                Self::Visited(facts, result)
            }
            Err(reason) => Self::Skipped(reason),
        }
    }
}
