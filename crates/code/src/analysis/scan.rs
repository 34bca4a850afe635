//! Looking at the source files under a path: which of them have to be read, and which to be parsed.

use std::{
    cmp::Reverse,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use onputer_base::{error_code::Coded, parallel};
use onputer_workspace::{Entry, FileError, Stamp, WalkOptions, Workspace, WorkspacePath};

use super::{
    Coverage, Index,
    coverage::{MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES},
    facts::Facts,
    index::{Parsed, Version},
    languages::Language,
    parsing::Source,
    trigrams::Trigrams,
};

/// With fewer files than this, listing the folders takes too little time to be worth sharing among threads.
const MIN_FILES_TO_WALK_IN_PARTS: usize = 1000;

/// The sorted offsets in a file at which the wanted definitions could stand.
type Focus<'a> = &'a (dyn Fn(&Source<'_>) -> Vec<usize> + Sync);

/// One call's use of an index.
#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    pub workspace: &'a Workspace,
    pub index: &'a Index,
    /// Where indexes are saved.
    pub cache_folder: &'a Path,
    pub deadline: Instant,
    /// If this is given, the facts of a large file may hold only the definitions that it points to.
    pub focus: Option<Focus<'a>>,
}

pub struct Scan<R> {
    /// Every file in path order, with the visitor's result for those that were wanted and parsed.
    pub files: Vec<(WorkspacePath, Option<R>)>,
    pub coverage: Coverage,
}

enum Outcome<R> {
    /// The file is no source, or is not wanted.
    Passed,
    /// The file is wanted, and has this many bytes to parse.
    Unparsed(usize),
    Skipped(&'static str),
    Visited(Arc<Facts>, R),
}

/// What a scan wants of the source files.
struct Errand<'a, R> {
    /// The outcome for a file, if what is remembered of it is enough.
    recall: &'a (dyn Fn(&Language, &Version) -> Option<Outcome<R>> + Sync),
    is_wanted: &'a (dyn Fn(&Source<'_>) -> bool + Sync),
    visit: Visit<'a, R>,
}

type Visit<'a, R> = &'a (dyn Fn(&Source<'_>, &Arc<Facts>) -> R + Sync);

/// How far a scan has come.
#[derive(Default)]
struct Tally {
    files: AtomicUsize,
    sources: AtomicUsize,
    source_bytes: AtomicU64,
    /// The files that are in the index.
    indexed: AtomicUsize,
}

impl Tally {
    fn count_source(&self, bytes: u64, is_indexed: bool) {
        self.sources.fetch_add(1, Relaxed);
        self.source_bytes.fetch_add(bytes, Relaxed);
        self.indexed.fetch_add(is_indexed.into(), Relaxed);
    }

    fn is_spent(&self) -> bool {
        self.files.load(Relaxed) >= MAX_FILES || self.source_bytes.load(Relaxed) >= MAX_TOTAL_BYTES
    }
}

/// One scan, as each of its threads sees it.
struct Pass<'a, R> {
    index: &'a Index,
    errand: &'a Errand<'a, R>,
    tally: Tally,
    began: i64,
    /// A first lookup should be quick, so only from the second scan on is every file remembered.
    remembers_all: bool,
}

impl<R> Pass<'_, R> {
    fn look_at(&self, entry: &Entry, buffer: &mut Vec<u8>) -> Outcome<R> {
        self.tally.files.fetch_add(1, Relaxed);
        let Some(language) = Language::of(entry.path.as_str()) else { return Outcome::Passed };
        let known = self.index.get(&entry.path);
        if let Some(known) = &known
            && let Some(outcome) = (self.errand.recall)(language, known)
            && known.is_current(|| entry.whole_stamp())
        {
            self.tally.count_source(known.size, true);
            return outcome;
        }
        let stamp = match entry.read(MAX_FILE_BYTES, buffer) {
            Ok(stamp) => stamp,
            Err(error) => return Outcome::Skipped(error.code().as_str()),
        };
        let source = Source { path: &entry.path, language, bytes: buffer };
        let is_wanted = (self.errand.is_wanted)(&source);
        let is_remembered = is_wanted || self.remembers_all || known.is_some();
        self.tally.count_source(buffer.len() as u64, is_remembered);
        if !is_remembered {
            return Outcome::Passed;
        }
        let version = self.index.version(source.path, source.bytes);
        let trusted_stamp = if stamp.is_settled(self.began) { Some(stamp) } else { None };
        self.index.note_stamp(source.path, &version, trusted_stamp);
        if self.remembers_all {
            version.trigrams.get_or_init(|| Trigrams::of(source.bytes));
        }
        if !is_wanted {
            return Outcome::Passed;
        }
        match version.parsed.get() {
            Some(parsed) => Outcome::of(parsed.clone(), |facts| (self.errand.visit)(&source, facts)),
            None => Outcome::Unparsed(source.bytes.len()),
        }
    }
}

impl Analysis<'_> {
    /// The facts of every source file under `start`.
    pub(super) fn scan_facts(&self, start: &WorkspacePath) -> Result<Scan<Arc<Facts>>, FileError> {
        let recall = |_: &Language, known: &Version| Some(Outcome::of(known.parsed.get()?.clone(), Arc::clone));
        self.run(start, &Errand { recall: &recall, is_wanted: &|_| true, visit: &|_, facts| facts.clone() })
    }

    /// Visits the source files under `start` that are wanted. One that `may_be_wanted` rules out need not be read.
    pub(super) fn scan<R: Send + Sync>(
        &self,
        start: &WorkspacePath,
        may_be_wanted: impl Fn(&Language, &Trigrams) -> bool + Sync,
        is_wanted: impl Fn(&Source<'_>) -> bool + Sync,
        visit: impl Fn(&Source<'_>, &Arc<Facts>) -> R + Sync,
    ) -> Result<Scan<R>, FileError> {
        let recall = |language: &Language, known: &Version| {
            if may_be_wanted(language, known.trigrams.get()?) { None } else { Some(Outcome::Passed) }
        };
        self.run(start, &Errand { recall: &recall, is_wanted: &is_wanted, visit: &visit })
    }

    fn run<R: Send + Sync>(&self, start: &WorkspacePath, errand: &Errand<'_, R>) -> Result<Scan<R>, FileError> {
        let mut walk =
            self.workspace.walk(start, WalkOptions { deadline: Some(self.deadline), ..WalkOptions::default() })?;
        let remembers_all = self.index.begin_scan(self.workspace, self.cache_folder);
        let pass = &Pass { index: self.index, errand, tally: Tally::default(), began: Stamp::now(), remembers_all };
        let new_visitor = || {
            let mut buffer = Vec::new();
            move |entry: Entry| {
                let outcome = pass.look_at(&entry, &mut buffer);
                Some((entry.path, outcome))
            }
        };
        let tally = &pass.tally;
        let enough = || tally.is_spent() || Instant::now() >= self.deadline;
        let is_whole_workspace = start.as_str().is_empty();
        // A walk in parts that ends early has gaps, so it is only for a workspace that is known to fit the budget.
        let mut files = if is_whole_workspace && self.index.last_file_count.load(Relaxed) >= MIN_FILES_TO_WALK_IN_PARTS
        {
            walk.visit_files_in_parts(new_visitor, enough)
        } else {
            walk.visit_files(new_visitor, enough)
        };
        if is_whole_workspace {
            self.index.last_file_count.store(if walk.is_finished() { files.len() } else { 0 }, Relaxed);
        }
        self.parse_the_rest(&mut files, errand.visit);

        let mut coverage = Coverage::default();
        coverage.inventory_files = files.len();
        coverage.analyzed_files = tally.sources.load(Relaxed);
        coverage.scanned_bytes = tally.source_bytes.load(Relaxed);
        coverage.ignored_entries = walk.passed.ignored;
        let is_late = files.iter().any(|(_, outcome)| matches!(outcome, Outcome::Unparsed(_)));
        coverage.truncated = is_late || !walk.is_finished() || !walk.passed.unreadable.is_empty();
        if !walk.passed.unreadable.is_empty() {
            coverage.warn(format!("{} folders or names could not be read.", walk.passed.unreadable.len()));
        }
        if tally.is_spent() && !walk.is_finished() {
            coverage.warn("The budget of files or bytes is spent; narrow the call with `path`.");
        } else if is_late || !walk.is_finished() {
            coverage.warn("Time ran short. What was parsed is kept, so call again for the rest.");
        } else if is_whole_workspace {
            let is_present = |path: &WorkspacePath| files.binary_search_by(|(known, _)| known.cmp(path)).is_ok();
            self.index.keep_only(tally.indexed.load(Relaxed), is_present);
        }
        self.index.save(self.workspace, self.cache_folder);
        let settle = |(path, outcome): (WorkspacePath, Outcome<R>)| match outcome {
            Outcome::Visited(facts, result) => {
                coverage.count(path.as_str(), &facts);
                (path, Some(result))
            }
            Outcome::Skipped(reason) => {
                coverage.skip(path.as_str(), reason);
                (path, None)
            }
            Outcome::Passed | Outcome::Unparsed(_) => (path, None),
        };
        Ok(Scan { files: files.into_iter().map(settle).collect(), coverage })
    }

    /// The largest files are parsed first, so that no thread is left alone with one at the end.
    fn parse_the_rest<R: Send + Sync>(&self, files: &mut [(WorkspacePath, Outcome<R>)], visit: Visit<'_, R>) {
        let mut waiting = Vec::new();
        for (index, (_, outcome)) in files.iter().enumerate() {
            if let Outcome::Unparsed(bytes) = outcome {
                waiting.push((Reverse(*bytes), index));
            }
        }
        waiting.sort_unstable();
        let outcomes = parallel::map(&waiting, |(Reverse(bytes), index)| {
            if Instant::now() < self.deadline {
                self.outcome(&files[*index].0, visit)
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
        let Some(language) = Language::of(path.as_str()) else { return Outcome::Passed };
        match self.workspace.read_if_downloaded(path, MAX_FILE_BYTES) {
            Err(error) => Outcome::Skipped(error.code().as_str()),
            Ok(file) => {
                let source = Source { path, language, bytes: &file.bytes };
                Outcome::of(self.facts(&source), |facts| visit(&source, facts))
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
